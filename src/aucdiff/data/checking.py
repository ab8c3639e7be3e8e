"""The checks that all predictions pass, in order, whether from arrays, a frame or files."""

from typing import NamedTuple

import numpy as np

from aucdiff.data.grouping import Grouping, require_complete, widened
from aucdiff.data.labels import refuse_missing_labels, require_rows
from aucdiff.data.numbers import (
    checked_weights,
    gap_notes,
    refuse_missing_scores,
)
from aucdiff.data.options import MAX_SLICES, Rules, check_models
from aucdiff.data.outcomes.classes import Binary, Multiclass, Multilabel
from aucdiff.data.outcomes.outcome import Outcome, Parsed
from aucdiff.data.pairing import Part, check_row_ids, pair
from aucdiff.data.rows import Replicates, Rows, at_rows
from aucdiff.data.wording import listed, option, rows_and_first, shown
from aucdiff.errors import InputError


class Complete(NamedTuple):
    """The rows that count, and what was wrong with the others."""

    rows: Rows
    parsed: Parsed
    weights: np.ndarray | None
    missing_scores: dict[str, np.ndarray]  # flags over the included rows, for columns that lack any
    lacking: dict[str, int]  # how many of them lack each thing, for `gap_notes`
    included: int  # the rows that the options did not leave out
    given: int  # all the rows


def checked(rows: Rows, rules: Rules, kind: type[Outcome] | None = None) -> Complete:
    """The type of outcome is found from the options and the rows, unless `kind` gives it."""
    _require_something(rows, rules)
    if "attempt" in rows.groups:
        rows = pair(rows, [Part("", np.arange(len(rows)), rows.models)], rules.missing)
    found = complete_rows(rows, (kind or _outcome_type(rows, rules)).parse(rows, rules), rules)
    if found.lacking:
        found.rows.notes += gap_notes(found.lacking, found.included, len(found.rows))
    _check_design(found.rows)
    found.parsed.outcome.check(found.parsed.strata, found.weights)
    if found.weights is not None and found.weights.max() == 0:
        raise InputError(f"Every row has weight 0. Check {option('weights')}.")
    return found


def columns_named(
    names: tuple[str, ...], columns: list[str], replicates: Replicates | None
) -> frozenset[str]:
    """The columns of scores that `lower_is_positive` names, on their own or by their model."""
    known = {column: [column] for column in columns}
    known |= {model: list(own.values()) for model, own in (replicates or {}).items()}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"There is no model {shown(unknown[0])}, for {option('lower_is_positive')}. "
            f"The models are {listed(list(replicates or columns))}."
        )
    return frozenset(column for name in names for column in known[name])


def _require_something(rows: Rows, rules: Rules) -> None:
    require_rows(len(rows))
    if not rows.models:
        raise InputError(f"There are no models: {option('scores')} is empty.")
    check_models(len(rows.models))
    if not any(len(label.names) for label in rows.labels.values()):
        raise InputError(f"Every label is missing. Check the labels, or {option('label')}.")
    if rules.needs_every_label:
        for label in rows.labels.values():
            refuse_missing_labels(label, rows.place)


def _outcome_type(rows: Rows, rules: Rules) -> type[Outcome]:
    if rules.outcome is not None:
        if len(rows.labels) > 1:
            raise InputError(
                f"A {rules.outcome} outcome has one column of labels, not {len(rows.labels):,}. "
                f"Check {option('label')}."
            )
        return rules.outcome_type
    if len(rows.labels) > 1:
        return Multilabel
    return Binary if rules.names_a_class or len(Multiclass.classes_of(rows)) < 3 else Multiclass


def complete_rows(rows: Rows, parsed: Parsed, rules: Rules) -> Complete:
    """The checks that look at one row at a time, so that they also serve a part of the rows."""
    given = len(rows)
    if parsed.included is not None and not parsed.included.all():
        rows, parsed = _only(parsed.included, rows, parsed)
    included = len(rows)
    missing_scores = {}
    for name, columns in parsed.columns.items():
        if incomplete := [column.missing for column in columns if column.missing is not None]:
            if rules.missing == "error":
                for column in columns:
                    refuse_missing_scores(column, f"model {shown(name)}", rows.place)
            missing_scores[name] = np.logical_or.reduce(incomplete)
    lacking = {f"score from {name!r}": flags for name, flags in missing_scores.items()}
    drops = rules.missing == "drop"
    if drops and len(rows.labels) == 1 and rows.label.codes.min(initial=0) < 0:
        lacking["label"] = rows.label.codes < 0
    for role, column in rows.numbers.items():
        if column.missing is not None and role not in ("label", "weights"):
            if not drops:
                raise InputError(
                    f"There is no value for {option(role)} "
                    f"{rows_and_first(column.missing, rows.place)}. Fill it in, or set "
                    f"{option('missing', 'drop')}."
                )
            lacking[role] = column.missing
    if drops and lacking:
        rows, parsed = _only(~np.logical_or.reduce(list(lacking.values())), rows, parsed)
    weights = None
    if "weights" in rows.numbers:
        weights = checked_weights(rows.numbers["weights"], rows.place)
    counts = {what: int(flags.sum()) for what, flags in lacking.items()}
    return Complete(rows, parsed, weights, missing_scores, counts, included, given)


def _only(flags: np.ndarray, rows: Rows, parsed: Parsed) -> tuple[Rows, Parsed]:
    kept = np.flatnonzero(flags)
    strata, columns = at_rows((parsed.strata, parsed.columns), kept)
    return rows.without_scores(kept), Parsed(parsed.outcome.take(kept), strata, columns)


def _check_design(rows: Rows) -> None:
    for role, grouping in rows.groups.items():
        require_complete(grouping, option(role), rows.place)
    if "row_id" in rows.groups:
        check_row_ids(rows)
    if "imputation" in rows.groups:
        _check_imputations(rows.groups["imputation"])
    rows.slices = {name: _slice_levels(name, grouping) for name, grouping in rows.slices.items()}


def _check_imputations(imputation: Grouping) -> None:
    names, sizes = imputation.names, imputation.sizes()
    if len(names) < 2:
        raise InputError(
            f"There is only the imputation {listed(names)}, and Rubin's rules need two or more. "
            f"Stack them in one table, or leave out {option('imputation')}."
        )
    if sizes.min() < sizes.max():
        few, many = sizes.argmin(), sizes.argmax()
        raise InputError(
            f"Imputations are copies of the same rows, but {shown(names[few])} has "
            f"{sizes[few]:,} rows and {shown(names[many])} has {sizes[many]:,}. If one is the "
            f"data before imputing, leave it out with {option('where')}."
        )


def _slice_levels(name: str, grouping: Grouping) -> Grouping:
    """Rows without a value are a slice of their own, since they may be where a model fails."""
    if len(grouping.names) > MAX_SLICES:
        raise InputError(
            f"{shown(name)} has {len(grouping.names):,} values, and the limit for "
            f"{option('slices')} is {MAX_SLICES:,}. Put the values in bands."
        )
    if grouping.codes.min() >= 0:
        return widened(grouping)
    codes = np.where(grouping.codes < 0, np.int32(len(grouping.names)), grouping.codes)
    return widened(Grouping(codes, np.array([*grouping.names.tolist(), "(missing)"], object)))
