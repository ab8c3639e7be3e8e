"""From files or a frame, wide or long, to paired rows."""

import os
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller

import numpy as np

from aucdiff.data.class_columns import (
    UNNAMED_MODEL,
    Model,
    columns_of,
    map_columns,
    require_distinct,
)
from aucdiff.data.containers import Container, is_plain_number, library_of, named_columns
from aucdiff.data.grouping import Grouping, members, require_complete, stacked
from aucdiff.data.labels import (
    check_classes,
    code_labels,
    from_one_hot,
    refuse_missing_labels,
    require_rows,
)
from aucdiff.data.numbers import Numbers, end_to_end
from aucdiff.data.options import MAX_CLASSES, Request, Roles, Rules, check_models, check_rows
from aucdiff.data.pairing import Part, by_replicate, pair, replicates_of
from aucdiff.data.roles import GROUPS, IDS, NUMBERS
from aucdiff.data.rows import Origin, Rows
from aucdiff.data.wording import first_row, listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import (
    Column,
    ColumnTable,
    table_of,
    tidy_ids,
    tidy_labels,
    tidy_names,
)
from aucdiff.reading.formats.number_text import Notation
from aucdiff.reading.formats.readers import read_table
from aucdiff.reading.paths import matched_files
from aucdiff.reading.request import Wanted, rows_where
from aucdiff.reading.roles.layout import InputLayout, Labelled, settle_all
from aucdiff.reading.roles.models import scores_of
from aucdiff.reading.roles.order import (
    check_order,
    doubts_on_names,
    refuse_other_cases,
    refuse_parts_as_models,
    refuse_sorted_scores,
)
from aucdiff.reading.roles.profiles import RESAMPLING, Profile, hint_of
from aucdiff.reading.roles.truth import with_roles

_FOLD_HINT = " If each file is a fold, give a pattern such as 'runs/{model}/{fold}.csv'."
_READER_HINT = " Replicates must score the same cases: nested designs are not supported."


@dataclass(frozen=True)
class Reading:
    rows: Rows
    description: str  # each column's role, and how the rows were paired
    doubts: tuple[str, ...]  # what was guessed, which a gate may not do
    origins: tuple[Origin, ...] = ()
    # For the fields of a pattern, the user's own words: "seed" in "seed_{replicate}.npy".
    path_words: dict[str, str] = field(default_factory=dict)


def read_files(
    paths: Sequence[str], truth: object, request: Request, meanwhile: Callable[[], object]
) -> Reading:
    matches = matched_files(paths)
    for role in ("model", "replicate"):
        if role in request.roles and any(f"{{{role}}}" in path for path in paths):
            raise InputError(f"Give {{{role}}} in the path or {option(role)}, not both.")
    truth_table, truth_origins = _truth(truth, request, meanwhile)
    alone = len(matches) == 1 and truth is None
    wanted = Wanted(request, with_truth=truth is not None, alone=alone, meanwhile=meanwhile)
    tables, origins, guessed = [], [], []
    for match in matches:
        table, origin = read_table(match.path, wanted)
        owner = match.fields.pop("model", None)
        if owner is not None and "model" not in request.roles:
            table.owner = owner
            if not (match.named_by_user or request.replicates):
                guessed.append(owner)
        tables.append(_with_fields(table, match.fields))
        origins.append(origin)
    refuse_parts_as_models(guessed)
    reading = _assembled(tables, truth_table, request, guessed)
    fields = re.findall(r"([^\W\d_]+)[-_ =]?\{(\w+)\}", " ".join(paths))
    words = {role: word for word, role in fields if hint_of(word) in (*RESAMPLING, "covariate")}
    words.pop("model", None)
    return replace(reading, origins=(*origins, *truth_origins), path_words=words)


def _with_fields(table: ColumnTable, fields: dict[str, str]) -> ColumnTable:
    """With a column for each of the data set, fold and replicate that its path names."""
    zeros = np.zeros(len(table), np.int8)
    added = [
        Column(f"{{{role}}}", Grouping(zeros, np.array([name], object)), notation=Notation())
        for role, name in fields.items()
    ]
    roles: Roles = {role: (f"{{{role}}}",) for role in fields}
    return replace(table, columns=table.columns + added, roles=roles)


def read_frame(frame: object, truth: object, request: Request) -> Reading:
    table = table_of(frame)
    truth_table, origins = _truth(truth, request, lambda: None)
    if truth_table is not None and library_of(frame) == library_of(truth) == "pandas":
        _refuse_other_index(frame, truth, request)
    if request.decimal is not None:
        notation = Notation(request.decimal, True)
        table.columns = [replace(column, notation=notation) for column in table.columns]
    table = Wanted(request, with_truth=truth is not None).narrowed(table)
    return replace(_assembled([table], truth_table, request, []), origins=tuple(origins))


def _truth(
    truth: Container, request: Request, meanwhile: Callable[[], object]
) -> tuple[ColumnTable | None, list[Origin]]:
    if truth is None:
        request.require_label()
        return None, []
    if isinstance(truth, str | os.PathLike):
        wanted = Wanted(request, for_scores=False, alone=False, meanwhile=meanwhile)
        table, origin = read_table(os.fspath(truth), wanted)
        return table, [origin]
    if named_columns(truth) is None:  # an array or a Series
        name = next(iter(request.roles.get("label", ())), None) or getattr(truth, "name", None)
        truth = {name or "label": np.asarray(truth) if np.ndim(truth) == 2 else truth}
    table = table_of(truth)

    def place(row: int) -> str:
        return f"row index {row} of the truth"

    columns: list[Column] = [replace(column, place=place) for column in table.columns]
    return ColumnTable(columns, "the truth", place), []


def _refuse_other_index(frame: Container, truth: Container, request: Request) -> None:
    ours, theirs = frame.index, truth.index
    if "row_id" not in request.roles and len(ours) == len(theirs) and not ours.equals(theirs):
        raise InputError(
            "The pandas index of the truth differs from that of the frame, so rows could pair by "
            f"index or by position. For the index, name it and pass it as {option('row_id')}; "
            "for position, use reset_index(drop=True) on both."
        )


def _assembled(
    tables: list[ColumnTable], truth: ColumnTable | None, request: Request, guessed: list[str]
) -> Reading:
    """`guessed` are the models' names, if they were taken from the files' paths."""
    rules = request.rules
    for table in tables if truth is None else [*tables, truth]:
        require_rows(len(table))
    tables, truth, selection = rows_where(tables, truth, request)
    tables, is_confirmed = with_roles(tables, truth, request)
    starts = np.cumsum([0, *map(len, tables)])
    check_rows(int(starts[-1]))
    spans = list(map(slice, starts, starts[1:]))
    stack = _stacked(tables, rules, starts)

    in_truth = truth.names[:100] if truth else ()
    labelled = [
        Labelled(table, table.roles, stack.targets(rules, rows), stack.label.codes[rows], in_truth)
        for table, rows in zip(tables, spans, strict=True)
    ]
    layouts = settle_all(labelled, request)
    parts: list[Part] = []
    for given, own, rows in zip(labelled, layouts, spans, strict=True):
        models = {
            name: scores_of(given.table, model, given.targets, rules)
            for name, model in own.choice.models.items()
        }
        parts += _parts(given.table, models, rows, alone=len(tables) == 1)
    parts = _merged(parts)
    if "replicate" in tables[0].roles:
        replicate = _grouped(_columns(tables, "replicate")[0], "replicate")
        parts = [own for part in parts for own in by_replicate(part, replicate, stack.place)]
        stack.replicates = replicates_of(parts)
        refuse_other_cases(stack, parts)
    names = [name for part in parts for name in part.models]
    check_models(len(names))
    require_distinct(names)

    layout = InputLayout(layouts, "side by side", doubts=doubts_on_names(layouts, parts))
    if truth is not None or len(parts) > 1:
        layout.pairing = "id" if "row_id" in stack.groups else "order"
        layout.truth = None if truth is None else truth.source
    stack.notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    stack.notes += layout.notes()
    if not is_confirmed:
        refuse_sorted_scores(stack, parts)
    if len(parts) == 1 and "attempt" not in stack.groups:
        paired = replace(stack, models=parts[0].models)
    else:
        for label in stack.labels.values() if rules.needs_every_label else ():
            refuse_missing_labels(label, stack.place)  # while its own line can still be named
        check = partial(check_order, stack, parts, tables, layout, guessed)
        hint = _READER_HINT if stack.replicates else _FOLD_HINT if guessed else ""
        paired = pair(stack, parts, rules.missing, check, hint)
    _refuse_stray_label(paired, rules)
    return Reading(paired, layout.sentences() + selection, layout.gate_obstacles())


def _stacked(tables: list[ColumnTable], rules: Rules, starts: np.ndarray) -> Rows:
    """The labels and design of all the tables, end to end. `starts` has the first row of each."""

    def place(row: int) -> str:
        k = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[k].place(row - int(starts[k]))

    def by_title(role: str) -> dict[str, Sequence[Column]]:
        return {own[0].title or own[0].name: own for own in _columns(tables, role)}

    if not rules.has_label:
        rows = Rows.without_label(int(starts[-1]), place)
    elif not rules.has_classes:
        if len(tables[0].roles["label"]) > 1:
            raise InputError(
                f"A numeric label is one column, not {listed(tables[0].roles['label'])}. "
                f"Choose with {option('label')}."
            )
        ((title, own),) = by_title("label").items()
        rows = Rows.with_numeric_label(title, _numbers(own, "label"), place)
    else:
        labels: dict[Hashable, Grouping] = {
            title: _labels(own, rules, tables[0].names) for title, own in by_title("label").items()
        }
        if isinstance(rules.positive, str) and rules.positive in labels:  # a one-hot column
            labels = from_one_hot(labels) or labels
        rows = Rows(labels, place=place)
    for role in tables[0].roles:
        if role in NUMBERS:
            rows.numbers[role] = _numbers(_columns(tables, role)[0], role)
        elif role in GROUPS:
            rows.add_group(role, [_grouped(own, role) for own in _columns(tables, role)])
    for title, own in by_title("slices").items():
        rows.add_slices(title, _grouped(own, "slices"))
    return rows


def _columns(tables: list[ColumnTable], role: str) -> list[tuple[Column, ...]]:
    """[nth column of the role][table]"""
    return list(zip(*(table.of_role(role) for table in tables), strict=True))


def _numbers(columns: Sequence[Column], role: str) -> Numbers:
    first = columns[0]
    if role == "time" and Profile.of(first).kind == "text":
        raise InputError(
            f"Column {shown(first.name)} holds {listed(first.groups().names, 2)}, but "
            f"{option('time')} takes numbers. For dates, subtract the date on which each "
            "row's follow-up began."
        )
    return end_to_end([column.numbers for column in columns])


def _labels(columns: Sequence[Column], rules: Rules, headers: list[str]) -> Grouping:
    from_text = any(column.notation for column in columns)
    if all(c.absent is None and (not from_text or is_plain_number(c.values)) for c in columns):
        labels = stacked([code_labels(c.values, copy=c.shared) for c in columns], sort=True)
    else:
        labels = stacked([column.groups(sort=True) for column in columns], sort=True)
    if from_text and len(labels.names) <= MAX_CLASSES:
        labels = tidy_labels(labels, rules.positive, headers)
    check_classes(labels.names)
    return labels


def _grouped(columns: Sequence[Column], role: str) -> Grouping:
    are_ids = role in IDS
    sort = not are_ids and role != "model"
    grouping = stacked([column.groups(sort=sort) for column in columns], sort=sort)
    if not any(column.notation for column in columns):
        return grouping
    return tidy_ids(grouping) if are_ids else tidy_names(grouping, role)


def _refuse_stray_label(rows: Rows, rules: Rules) -> None:
    """Two classes and a few one-off labels, which are more likely typos than classes."""
    labels, by_class = rows.label, isinstance(next(iter(rows.models.values())), dict)
    if len(labels.names) < 3 or len(labels) < 20 or by_class or rules.negative or rules.competing:
        return
    once = labels.sizes() == 1
    if np.count_nonzero(~once) == 2:
        row = first_row(np.append(once, False)[labels.codes])
        raise InputError(
            f"The label {shown(labels.name_at(row))} occurs only at {rows.place(row)}; the "
            f"classes are {listed(labels.names[~once])}. Correct it, or name the labels that "
            f"count with {option('positive')} and {option('negative')}."
        )


def _parts(table: ColumnTable, models: dict[str, Model], rows: slice, alone: bool) -> list[Part]:
    """The table's rows by model, in the order in which the models first appear."""
    owner = table.owner
    if "model" not in table.roles:
        if owner and len(models) > 1:
            models = {f"{owner}/{name}": model for name, model in models.items()}
        elif owner or list(models) == [label.title for label in table.of_role("label")[:1]]:
            models = {owner or UNNAMED_MODEL: next(iter(models.values()))}  # not after the label
        # Rows that will not be paired need no numbers.
        unpaired = alone and not table.roles.keys() & {"replicate", "attempt"}
        numbers = np.arange(0) if unpaired else np.arange(rows.start, rows.stop)
        return [Part(owner or next(iter(models)), numbers, models)]
    if len(models) > 1:
        raise InputError(
            f"With {option('model')}, the scores are one column, or one per class, but "
            f"{table.source} has {listed(list(models))}. Choose with {option('scores')}."
        )
    (scores,) = models.values()
    owners = _grouped(table.of_role("model"), "model")
    require_complete(owners, option("model"), table.place)
    check_models(len(owners.names))
    parts = [
        Part(name, own + rows.start, {name: map_columns(methodcaller("take", own), scores)})
        for name, own in zip(map(str, owners.names), members(owners), strict=True)
    ]
    return sorted(parts, key=lambda part: part.rows[0])


def _merged(parts: list[Part]) -> list[Part]:
    """One part for each model, from the files that hold its folds, data sets or replicates."""
    by_name: dict[str, list[Part]] = {}
    for part in parts:
        by_name.setdefault(part.name, []).append(part)
    return [own[0] if len(own) == 1 else _as_one(own) for own in by_name.values()]


def _as_one(parts: list[Part]) -> Part:
    def shape(part: Part) -> dict[str, object]:
        return {name: isinstance(m, dict) and list(m) for name, m in part.models.items()}

    if any(shape(part) != shape(parts[0]) for part in parts):
        raise InputError(
            f"The files of {shown(parts[0].name)} do not all have the same columns of scores. "
            f"Name the columns with {option('scores')}."
        )
    models: dict[str, Model] = {}
    for name, first in parts[0].models.items():
        pieces = zip(*(columns_of(part.models[name]) for part in parts), strict=True)
        columns = [end_to_end(list(own)) for own in pieces]
        models[name] = (
            dict(zip(first, columns, strict=True)) if isinstance(first, dict) else columns[0]
        )
    return Part(parts[0].name, np.concatenate([part.rows for part in parts]), models)
