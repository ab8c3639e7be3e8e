"""Cross-validated runs: matching their rows, and testing each against the first."""

from bisect import bisect_right
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np
import pandas as pd

from aucdiff.data.class_columns import require_distinct
from aucdiff.data.containers import Container, check_length, named_columns
from aucdiff.data.grouping import (
    Grouping,
    compact,
    crossed,
    factorize,
    first_rows,
    require_complete,
    stacked,
)
from aucdiff.data.labels import code_labels, find_label, refuse_missing_labels
from aucdiff.data.numbers import Numbers, to_numbers
from aucdiff.data.options import Rules, check_level, check_models, check_power
from aucdiff.data.pairing import Part, pair, refuse_repeated_ids
from aucdiff.data.rows import Rows
from aucdiff.data.wording import Place, listed, option, shown
from aucdiff.errors import InputError, warn
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.designs.folds import MIN_FOLDS, CrossValidated, check_ratio, default_ratio
from aucdiff.inference.problems import places
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.registry import DEFAULT_METRIC, find_metric, implied_outcome
from aucdiff.predictions import Predictions
from aucdiff.results.layout import Layout
from aucdiff.summaries.classic.corrected_t import corrected_tests

COLUMNS = ("row_id", "fold", "label", "score")
# Where fit_runs records, in a frame's attrs, what the columns cannot say.
POSITIVE, RATIO, OUTCOME = "positive", "test_train_ratio", "outcome"
# Where ids recur, unrelated splits agree on the fold by chance: for half the rows, with two folds.
AGREEMENT_OF_SHARED_FOLDS = 2 / 3
_RUNS = f"a mapping of name to a frame with the columns {listed(COLUMNS)}"


def compare_runs(
    runs: Predictions | Mapping[Hashable, object],
    *,
    metric: str | Metric | None = None,
    level: float = 0.95,
    power: float = 0.8,
    test_train_ratio: float | None = None,
    positive: object = None,
) -> pd.DataFrame:
    """Each run minus the first, by Nadeau and Bengio's (2003) corrected t-test over folds.

    Values are means over the folds that have one. The test is two-sided, and not adjusted for the
    number of runs. With fewer than three folds, or no spread between them, it is NaN.

    Parameters
    ----------
    runs
        `Predictions` with folds, or a mapping of name to a frame with the columns `row_id`,
        `fold`, `label` and `score`, as `fit_runs` returns. Each frame is matched to the first on
        `row_id`. Rows that only one of the two scored are left out, with a warning.
    metric
        Any one metric, as for `compare`: by default `"roc_auc"`, or `"rmse"` for regressors.
    level
        The confidence level.
    power
        The chance of finding a gap of the size that is called `detectable`.
    test_train_ratio
        The test rows over the training rows, where the data do not show it.
    positive
        The positive class, if the runs do not hold it.

    Returns
    -------
    DataFrame
        `reference`, `comparison`, `metric`, `reference_score`, `comparison_score`, `difference`,
        `lower`, `upper`, `statistic`, `df`, `p_value`, `detectable`, `n_folds`, `n_rows` and
        `n_dropped`.

    Examples
    --------
    >>> labels, folds = [1, 1, 0, 0] * 3, [1] * 4 + [2] * 4 + [3] * 4
    >>> scores = {"old": [4, 2, 3, 1, 4, 1, 3, 2, 4, 3, 2, 1], "new": [4, 3, 2, 1] * 3}
    >>> table = compare_runs(Predictions(labels, scores, fold=folds))
    >>> table[["comparison", "difference", "p_value"]].round(3)
      comparison  difference  p_value
    0        new        0.25    0.388
    """
    if not isinstance(runs, Predictions | Mapping):
        raise InputError(
            f"compare_runs takes Predictions with folds, or {_RUNS}; got {type(runs).__name__}. "
            "For one table, use Predictions.from_frame(frame, label=..., fold=...)."
        )
    if isinstance(runs, Predictions):
        names, default = runs.models, runs.outcome.default_metrics[0]
    else:
        names, default = tuple(map(str, runs)), "rmse" if _are_numeric(runs) else DEFAULT_METRIC
    if (metric := find_metric(default if metric is None else metric)).best == "ideal":
        raise InputError(f"{metric.name} has an ideal value and no better side. Use compare.")
    options = (metric, check_level(level), check_power(power), check_ratio(test_train_ratio))
    if isinstance(runs, Predictions) and runs.fold is None:
        raise InputError(
            f"compare_runs needs folds, but these predictions have none. Give {option('fold')} "
            "or, for one test set, use compare."
        )
    if len(names) < 2:
        raise InputError(
            f"compare_runs needs at least two runs, but got {len(names)}. "
            "For the areas of one, use compare."
        )
    notes: list[str] = []
    if isinstance(runs, Mapping):
        first, *others = _checked_runs(runs, implied_outcome([metric]))
        pairs = (_as_one([first, run], positive) for run in others)
        table = pd.concat(
            [_against_first(own, *options, notes) for own in pairs], ignore_index=True
        )
    elif positive is None or find_label([runs.positive], positive) is not None:
        table = _against_first(runs, *options, notes)
    else:
        raise InputError("Predictions hold their own positive class: give positive= there.")
    for note in dict.fromkeys(notes):
        warn(note)
    return table


def runs_as_predictions(runs: object, positive: object, outcome: str | None = None) -> Predictions:
    """The rows that every run scored, on the first run's folds."""
    if not isinstance(runs, Mapping) or not runs:
        raise InputError(
            f"compare got {type(runs).__name__}, but no scores. Call compare(labels, scores), "
            f"or pass Predictions (for a table, Predictions.from_frame), or runs: {_RUNS}."
        )
    predictions = _as_one(_checked_runs(runs, outcome), positive)
    if predictions.dropped:
        warn(_dropped(predictions))
    return predictions


@dataclass(eq=False)
class Run:
    """One frame, checked. All runs code their ids alike, so some names may go unused."""

    name: str
    ids: Grouping
    fold: Grouping
    labels: Grouping
    score: Numbers
    repeats: float  # how often a row is held out, on average
    positive: object
    ratio: float | None
    is_numeric: bool


def _are_numeric(frames: Mapping[Hashable, object]) -> bool:
    return any(getattr(frame, "attrs", {}).get(OUTCOME) == "numeric" for frame in frames.values())


def _checked_runs(frames: Mapping[Hashable, object], outcome: str | None) -> list[Run]:
    check_models(len(frames))
    names = [str(name) for name in frames]
    require_distinct(names)
    tables = list(map(_columns, names, frames.values()))
    ids = _coded_alike([table["row_id"] for table in tables])
    recorded = [getattr(frame, "attrs", {}) for frame in frames.values()]
    check = partial(_checked_run, numeric=outcome == "numeric" or _are_numeric(frames))
    return list(map(check, names, tables, ids, recorded))


def _as_one(runs: list[Run], positive: object) -> CrossValidated:
    """The rows that all these runs scored, on the folds of the first."""
    first, rows = runs[0], _paired(runs)
    # Dropped rows hide the size of the splits, so take it from the fullest run that has the same
    # folds. The only note that pairing leaves is that the folds differ.
    alike = [first] if rows.notes else runs
    fullest = max(alike, key=lambda run: (run.ratio is not None, len(run.ids)))
    ratio = fullest.ratio or float(default_ratio(fullest.repeats, len(fullest.fold.names)))
    positive = _positive_class(runs, positive)
    negative: tuple[object, ...] = ()
    if first.is_numeric:
        observed = Numbers(rows.label.names[rows.label.codes])
        numeric = Rows.with_numeric_label("", observed)
        rows = replace(rows, labels=numeric.labels, numbers=numeric.numbers)
    elif any(run.positive is not None for run in runs):  # fit_runs set that class against the rest
        code = find_label(rows.classes, positive)
        negative = tuple(name for k, name in enumerate(rows.classes) if k != code)
    elif len(rows.classes) > 2:
        raise InputError(
            f"The runs have the labels {listed(rows.classes)}, but one column of scores. Recode "
            "the labels to two classes, and remove the rows that are in neither."
        )
    outcome = "numeric" if first.is_numeric else None
    rules = Rules.checked(
        positive=positive, negative=negative or None, missing="drop", outcome=outcome
    )
    predictions = CrossValidated._from_rows(rows, rules)
    assert isinstance(predictions, CrossValidated)
    predictions.test_train_ratio = None if np.isnan(ratio) else ratio
    return predictions


def _columns(name: str, frame: object) -> dict[Hashable, Container]:
    what, found = f"run {shown(name)}", named_columns(frame)
    if found is None:
        raise InputError(
            f"Expected a frame with the columns {listed(COLUMNS)} for {what}, but got "
            f"{type(frame).__name__}. For arrays of scores, use compare(labels, scores)."
        )
    columns = dict(found)
    if absent := [column for column in COLUMNS if column not in columns]:
        raise InputError(
            f"A run needs the columns {listed(COLUMNS)}, but {what} lacks {listed(absent)}. "
            "Rename its columns, or use Predictions.from_frame."
        )
    return columns


def _checked_run(
    name: str, columns: dict[Hashable, Container], ids: Grouping, recorded: dict, numeric: bool
) -> Run:
    what, place = f"run {shown(name)}", _place(name)
    if not len(ids):
        raise InputError(f"There are no rows in {what}. Leave it out.")
    if numeric:  # coded like classes, so that runs are matched in one way
        labels = factorize(
            to_numbers(columns["label"], f"the labels of {what}", place).with_nan(), what
        )
    else:
        labels = code_labels(columns["label"])
    fold = factorize(columns["fold"], f"the folds of {what}")
    score = to_numbers(columns["score"], f"the scores of {what}", place)
    for column, values in (("fold", fold), ("label", labels), ("score", score.values)):
        check_length(len(values), f"{shown(column)} of {what}", len(ids), "'row_id'")
    refuse_missing_labels(labels, place, "Remove those rows.")
    require_complete(ids, "'row_id'", place)
    require_complete(fold, "'fold'", place)
    seen = np.zeros(len(ids.names), bool)
    seen[ids.codes] = True
    repeats = len(ids) / int(np.count_nonzero(seen))
    if repeats > 1:
        refuse_repeated_ids({"fold": fold, "row_id": ids}, place)
    ratio = check_ratio(recorded.get(RATIO))
    return Run(name, ids, fold, labels, score, repeats, recorded.get(POSITIVE), ratio, numeric)


def _place(name: str) -> Place:
    return lambda row: f"row index {row} of run {shown(name)}"


def _coded_alike(columns: list[Container]) -> list[Grouping]:
    what = "the row ids"
    if not all(isinstance(ids, pd.Series) and ids.dtype == columns[0].dtype for ids in columns):
        together = stacked([factorize(ids, what, sort=False) for ids in columns], sort=False)
    else:  # coding them at once spares a second pass over as many names as there are rows
        together = factorize(pd.concat(columns, ignore_index=True), what, sort=False)
    parts = np.split(together.codes, np.cumsum(list(map(len, columns)))[:-1])
    return [Grouping(codes, together.names) for codes in parts]


def _positive_class(runs: list[Run], positive: object) -> object:
    """The class asked for, or else the one that fit_runs scored."""
    for run in runs:
        positive = run.positive if positive is None else positive
        if run.positive is not None and find_label([run.positive], positive) is None:
            raise InputError(
                f"The scores of run {shown(run.name)} are for the class {shown(run.positive)}, "
                f"not {shown(positive)}. Give fit_runs the positive= that you want, for every run."
            )
    return positive


def _paired(runs: list[Run]) -> Rows:
    """Every row of any run, with no score where a run lacks it."""
    starts = [0, *accumulate(len(run.ids) for run in runs)]
    parts = [
        Part(run.name, np.arange(start, start + len(run.ids)), {run.name: run.score})
        for run, start in zip(runs, starts, strict=False)
    ]

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return _place(runs[index].name)(row - starts[index])

    ids = compact(np.concatenate([run.ids.codes for run in runs]), runs[0].ids.names)
    fold = stacked([run.fold for run in runs], sort=True)
    labels = stacked([run.labels for run in runs], sort=True)
    stack = Rows({"": labels}, {}, {"fold": fold, "row_id": ids}, place=place)
    if all(run.repeats == 1 for run in runs) or _share_splits(ids, fold, parts):
        return pair(stack, parts, "drop")
    # The splits differ, so an id's first appearance pairs with its first, and so on.
    run_of_row = np.repeat(np.arange(len(runs)), np.diff(starts))
    turn = pd.Series(fold.codes).groupby([run_of_row, ids.codes]).rank()
    keys = crossed([ids, factorize(turn, "the repeats")])
    stack.groups["row_id"] = Grouping(keys.codes, ids.names[ids.codes[first_rows(keys)]])
    rows = pair(stack, parts, "drop")
    keys = rows.groups["row_id"]
    rows.groups["row_id"] = factorize(keys.names[keys.codes], "the ids", sort=False)
    return rows


def _share_splits(ids: Grouping, fold: Grouping, parts: list[Part]) -> bool:
    """Whether each run holds most of its recurring ids out in the same folds as the first."""

    def in_common(keys: Grouping) -> np.ndarray:
        counts = (np.bincount(keys.codes[part.rows], minlength=len(keys.names)) for part in parts)
        first = next(counts)
        return np.array([np.minimum(first, other).sum() for other in counts])

    agreeing = in_common(crossed([ids, fold]))
    return bool((agreeing >= AGREEMENT_OF_SHARED_FOLDS * in_common(ids)).all())


def _dropped(predictions: Predictions) -> str:
    return (
        f"Dropped {predictions.dropped:,} of {len(predictions) + predictions.dropped:,} rows, "
        f"which are incomplete in at least one of {listed(predictions.models)}."
    )


def _against_first(
    predictions: Predictions,
    metric: Metric,
    level: float,
    power: float,
    ratio: float | None,
    notes: list[str],
) -> pd.DataFrame:
    if predictions.replicates is not None or predictions.slices or predictions.within:
        raise InputError("compare_runs knows no replicates, slices or groups. Use compare.")
    analysis = Analysis(predictions, [metric], "classic", ratio)
    design, models = analysis.folds, predictions.models
    assert design is not None
    values = analysis.fold_values(notes)
    if np.isnan(values).all():
        raise InputError(
            f"No fold has a value, which for an area takes both classes, and the test needs "
            f"{MIN_FOLDS}. Check {option('fold')}, or cross-validate with larger, stratified folds."
        )
    scores = design.means(values)[0]
    mean, variance, count = design.means(values[1:] - values[:1])
    test = corrected_tests(mean, variance, count, level, power)
    std_error = test.pop("std_error")
    rows = np.add.reduceat(np.diff(analysis.problems.bounds), design.starts)
    columns = {
        "reference_score": np.broadcast_to(scores[:1], mean.shape),
        "comparison_score": scores[1:],
        **test,
        "n_folds": count,
        "n_rows": rows[:, None],
    }
    layout = Layout(models, design.axis, predictions.classes or ())
    axes = [{"comparison": models[1:]}, design.axis, layout.class_axis(mean.shape[2])]
    table = layout.table(axes[0], {metric.name: columns})
    table.insert(0, "reference", models[0])
    reference = shown(models[0])
    untested = {
        f"fewer than {MIN_FOLDS} folds have a value, which for an area takes both classes. "
        "Cross-validate with more, stratified folds": count < MIN_FOLDS,
        f"the gap to {reference} is the same in every fold, which leaves no spread to judge it "
        "by": std_error == 0,
    }
    for cause, flags in untested.items():
        if flags.any():
            notes.append(f"No test is given for {places(axes, flags)}: {cause}.")
    several = predictions.dataset is not None and len(predictions.dataset.names) > 1
    # Predictions count their dropped rows over all data sets together.
    table["n_dropped"] = np.nan if several and predictions.dropped else predictions.dropped
    if predictions.dropped:
        notes.append(_dropped(predictions))
    return table
