"""The rules that all predictions obey, whether they came from arrays, a frame or files."""

from typing import Any

import numpy as np

from aucdiff.data.class_columns import Model, refuse_other_class
from aucdiff.data.containers import read_only
from aucdiff.data.grouping import Grouping, crossed, first_rows, require_complete
from aucdiff.data.labels import (
    flag_class,
    positive_code,
    refuse_missing_labels,
    require_both_classes,
    require_rows,
)
from aucdiff.data.limits import check_models
from aucdiff.data.numbers import (
    Numbers,
    checked_weights,
    missing_ranked_worst,
    refuse_missing_scores,
    require_weight_in_each_class,
)
from aucdiff.data.rows import GROUPS, Rows
from aucdiff.data.wording import Place, counted, first_row, listed, option, shown
from aucdiff.errors import InputError

DROP_OR_WORST = (
    'Set missing="drop" (--missing drop) to leave those rows out for every model, '
    'or missing="worst" (--missing worst) to rank them last.'
)


def check_missing_rule(missing: Any) -> None:
    if not isinstance(missing, str) or missing not in ("error", "drop", "worst"):
        raise InputError(
            f"{option('missing')} must be 'error', 'drop' or 'worst', but got {shown(missing)}."
        )


def checked_fields(rows: Rows, positive: Any, missing: str) -> dict[str, Any]:
    """The attributes of Predictions, or an InputError."""
    check_missing_rule(missing)
    require_rows(len(rows.labels))
    if not rows.models:
        raise InputError(f"There are no models: {option('scores')} is empty.")
    check_models(len(rows.models))
    if len(rows.labels.names) == 0:
        raise InputError(f"Every label is missing. Check the labels, or {option('label')}.")
    if missing != "drop":
        refuse_missing_labels(rows.labels, rows.place)

    names, notes = rows.labels.names.tolist(), list(rows.notes)
    classes = _classes(rows.models, names) if positive is None else None
    code = None
    if classes is None:
        code = positive_code(names, positive)
        positive = names[code]
        notes += pooling_notes(names, positive)
    columns = {
        name: _columns_used(name, model, names, classes, positive)
        for name, model in rows.models.items()
    }

    labels, groups, weights, place = rows.labels, rows.groups, rows.weights, rows.place
    kept = _apply_missing_rule(labels, columns, missing, place, notes)
    if kept is not None:
        labels = Grouping(labels.codes[kept], labels.names)
        columns = {name: [c.take(kept) for c in used] for name, used in columns.items()}
        groups = {role: grouping.take(kept) for role, grouping in groups.items()}
        weights = None if weights is None else weights.take(kept)
        place = lambda row: rows.place(int(kept[row]))  # noqa: E731
    for role, grouping in groups.items():
        require_complete(grouping, option(role), place)
    _check_row_ids(labels, groups, place)

    when = "" if kept is None else " once incomplete rows are dropped"
    if classes is None:
        coded = flag_class(labels, code)
        require_both_classes(coded, positive, when)
    else:
        coded = read_only(labels.codes.astype(np.int32, copy=False))
        if coded.min() == coded.max():
            only = shown(labels.name_at(0))
            raise InputError(f"Every label is {only}{when}: an area needs a second class.")
    row_weights = None if weights is None else checked_weights(weights, place)
    if row_weights is not None:
        require_weight_in_each_class(row_weights, coded, classes)
    return {
        "classes": classes,
        "labels": coded,
        "positive": positive,
        "scores": {name: tuple(map(missing_ranked_worst, used)) for name, used in columns.items()},
        **{role: groups.get(role) for role in GROUPS},
        "folds_per_repeat": rows.folds_per_repeat,
        "weights": row_weights,
        "dropped": len(rows.labels) - len(labels),
        "notes": tuple(notes),
    }


def repeated_rows(keys: Grouping) -> tuple[int, int] | None:
    """The first two rows that share a key."""
    if len(keys.names) == len(keys):
        return None
    earlier = first_rows(keys)[keys.codes]
    row = first_row(earlier != np.arange(len(keys)))
    return int(earlier[row]), row


def refuse_repeated_ids(groups: dict[str, Grouping], place: Place) -> None:
    within = [groups[role] for role in ("dataset", "fold") if role in groups]
    if repeat := repeated_rows(crossed([*within, groups["row_id"]])):
        raise InputError(
            f"Duplicate row id {shown(groups['row_id'].name_at(repeat[0]))}, at "
            f"{place(repeat[0])} and {place(repeat[1])}. An id is unique within one model, data "
            f"set and fold. Say what tells those rows apart with {option('model')}, "
            f"{option('dataset')} or {option('fold')}; for several rows of one subject, "
            f"use {option('cluster')}."
        )


def _check_row_ids(labels: Grouping, groups: dict[str, Grouping], place: Place) -> None:
    row_id = groups.get("row_id")
    if row_id is None or len(row_id.names) == len(row_id):
        return
    refuse_repeated_ids(groups, place)
    same_row = crossed([groups[role] for role in ("dataset", "row_id") if role in groups])
    earlier = first_rows(same_row)[same_row.codes]
    if (differs := labels.codes != labels.codes[earlier]).any():
        row = first_row(differs)
        raise InputError(
            f"Labels disagree for row id {shown(row_id.name_at(row))}: "
            f"{shown(labels.name_at(earlier[row]))} at {place(int(earlier[row]))}, but "
            f"{shown(labels.name_at(row))} at {place(row)}. "
            f"{option('row_id')} must identify the same row in every fold."
        )


def _classes(models: dict[str, Model], names: list[Any]) -> tuple[Any, ...] | None:
    """The classes if there are more than two: those of the labels, then those without rows."""
    tables = [model for model in models.values() if isinstance(model, dict)]
    if not tables:
        return None
    classes = (*names, *(c for c in tables[0] if all(c in table for table in tables)))
    classes = tuple(dict.fromkeys(classes))
    return classes if len(classes) > 2 else None


def _columns_used(
    name: str, model: Model, names: list[Any], classes: tuple[Any, ...] | None, positive: Any
) -> list[Numbers]:
    wanted = classes or (positive,)
    if isinstance(model, dict) and all(label in model for label in wanted):
        return [model[label] for label in wanted]
    if isinstance(model, dict) or classes is not None:
        raise InputError(
            f"Model {shown(name)} needs a column of scores for each of {listed(wanted)}. "
            f"Add them, or evaluate one class with {option('positive')}."
        )
    refuse_other_class(name, names, positive)
    return [model]


def _apply_missing_rule(
    labels: Grouping, columns: dict[str, list[Numbers]], rule: str, place: Place, notes: list[str]
) -> np.ndarray | None:
    """Refuse or note what is missing. Returns the rows to keep, if some must go."""
    gaps: dict[str | None, np.ndarray] = {}
    for name, used in columns.items():
        if masks := [column.missing for column in used if column.missing is not None]:
            for column in used if rule == "error" else ():
                refuse_missing_scores(column, f"model {shown(name)}", place, DROP_OR_WORST)
            gaps[name] = np.logical_or.reduce(masks)
    if rule == "drop" and labels.codes.min() < 0:  # other rules have refused missing labels
        gaps[None] = labels.codes < 0
    if not gaps:
        return None
    kept = np.flatnonzero(~np.logical_or.reduce(list(gaps.values()))) if rule == "drop" else None
    counts = {name: int(gap.sum()) for name, gap in gaps.items()}
    notes += gap_notes(counts, len(labels), len(labels if kept is None else kept))
    return kept


def gap_notes(counts: dict[str | None, int], rows: int, kept: int) -> list[str]:
    """What became of each model's missing scores and, under None, of the missing labels."""
    gaps = [
        (count, "label" if name is None else f"score from {shown(name)}")
        for name, count in counts.items()
        if count
    ]
    if kept == rows:
        return [f"Ranked last, all tied: {counted(n, 'row')} with no {what}." for n, what in gaps]
    causes = ", ".join(f"{count:,} with no {what}" for count, what in gaps)
    if not kept:
        raise InputError(f"No rows are left once incomplete ones are dropped: {causes}.")
    return [f"Dropped {rows - kept:,} of {rows:,} rows for every model: {causes}."]


def pooling_notes(classes: list[Any], positive: Any) -> list[str]:
    rest = [name for name in classes if name != positive]
    if len(rest) < 2:
        return []
    return [f"Class {shown(positive)} is set against the rest: {listed(rest)}."]
