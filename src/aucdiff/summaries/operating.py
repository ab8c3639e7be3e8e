"""The two-by-two table at thresholds that are given, or chosen from the data."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.data.keyed_tables import ragged_table
from aucdiff.data.options import check_between, check_choice
from aucdiff.data.wording import listed, shown
from aucdiff.errors import InputError, warn
from aucdiff.inference.best_cutoff import best_cuts
from aucdiff.inference.cut_moments import Cuts
from aucdiff.inference.cutoffs import RATIOS, Rates, corrected, predictive_values, rates_at, ratio
from aucdiff.inference.cuts import SHARES, CurveSample, Intervals
from aucdiff.inference.estimates import Method
from aucdiff.inference.problems import Problems
from aucdiff.kernels.threads import each
from aucdiff.metrics.rates import RATES as FORMULAS
from aucdiff.predictions import Predictions, as_predictions
from aucdiff.summaries.score_columns import (
    Column,
    ScoreColumn,
    checked_intervals,
    for_each_horizon,
    in_threshold_units,
    map_columns,
    numbers,
    thresholds_by_column,
    whole_problems,
)

RATES = (*SHARES, *RATIOS)
# The rate that a target leaves to be estimated.
FREE_RATE = {"sensitivity": "specificity", "specificity": "sensitivity"}
_SUFFIXES = ("", "_lower", "_upper")
# Rows of a long table whose arithmetic stays in the cache.
_BLOCK = 1 << 15
# With censoring, the work is the thresholds times the rows.
_MOST_CENSORED_WORK = 10**9
# Rates that are equal on paper differ by less than this.
_ROUNDING = 1e-9


class _ColumnRows(NamedTuple):
    """One score column's rows of the table."""

    lacks_a_class: Flags  # for each segment
    lengths: Indexes  # how many rows each segment has
    columns: dict[str, Column]


@for_each_horizon
def operating_points(
    predictions: Predictions,
    *,
    threshold: ArrayLike | Mapping[str, ArrayLike] | None = None,
    sensitivity: ArrayLike | None = None,
    specificity: ArrayLike | None = None,
    best: Literal["youden"] | None = None,
    prevalence: float | None = None,
    level: float = 0.95,
    method: Method = "small-sample",
    seed: int = 0,
) -> pd.DataFrame:
    """The two-by-two table and its rates, with intervals, at thresholds on the scores.

    A row is called positive at `score >= threshold`, or at `score <= threshold` for a model in
    `lower_is_positive`. Give one of `threshold`, `sensitivity`, `specificity` and `best`, or none
    of them for every distinct score. Weights and clusters are honoured, and a rate's limits are
    those that `compare` gives it at the same threshold or target.

    Parameters
    ----------
    predictions
        The labels and scores.
    threshold
        A number or a list, or a mapping or Series from each model to its own. They are in the
        scores' units, or are probabilities if the scores are logits.
    sensitivity
        A target or a list. Each gets the strictest threshold that reaches it.
    specificity
        A target or a list. Each gets the strictest of the most sensitive thresholds that reach it.
    best
        `"youden"` picks the threshold with the largest sum of sensitivity and specificity.
    prevalence
        Gives the predictive values for a population with this share of positives.
    level
        The confidence level.
    method
        As for `compare`.
    seed
        For the resampling that corrects the rates at the `best` threshold.

    Returns
    -------
    pandas.DataFrame
        The keys and `threshold`; then `sensitivity`, `specificity`, `precision`, `npv`,
        `lr_positive` and `lr_negative`, each with `_lower` and `_upper`; then `tp`, `fp`, `fn` and
        `tn`, which are sums of any weights.

        A target adds `target`, and the other rate on the curve at exactly that target:
        `sensitivity_interpolated` or `specificity_interpolated`, with limits. Where only calling
        no row meets a target, `threshold` is NaN.

        `best` adds `threshold_lower` and `threshold_upper`, and `sensitivity_corrected` and
        `specificity_corrected`: what to expect of that threshold on new rows.

    Examples
    --------
    >>> marker = Predictions([1, 1, 0, 1, 0, 0], [9, 7, 6, 4, 3, 1])
    >>> operating_points(marker, sensitivity=1)[["threshold", "precision", "npv", "tp", "fp"]]
       threshold  precision  npv  tp  fp
    0        4.0       0.75  1.0   3   1
    """
    if prevalence is not None:
        prevalence = check_between(prevalence, "prevalence", 0, 1, 0.05)
    intervals = checked_intervals(level, method)
    targets = {"sensitivity": sensitivity, "specificity": specificity}
    rules = {"threshold": threshold, **targets, "best": best}
    if len(given := [name for name, value in rules.items() if value is not None]) > 1:
        raise InputError(f"Got {listed(given)}: give one of them in each call.")
    predictions = in_threshold_units(as_predictions(predictions, "operating_points"), threshold)
    problems = whole_problems(predictions, "operating_points", pools=threshold is not None)
    job: Callable[[Intervals, ScoreColumn], _ColumnRows] = _at_every_score
    if threshold is not None:
        job = partial(_at_thresholds, thresholds_by_column(predictions, threshold))
    elif best is not None:
        check_choice(best, "best", ["youden"])
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"seed must be a whole number from 0 up; got {shown(seed)}.")
        job = partial(_at_best, seed)
    elif given:
        job = partial(_at_targets, given[0], _checked_targets(targets[given[0]], given[0]))
    lacking, lengths, parts = zip(*map_columns(problems, partial(job, intervals)), strict=True)
    table = ragged_table(problems.axes(), lengths, parts)
    _warn_of_gaps(problems, np.transpose(lacking[: problems.class_count]), table)
    if prevalence is not None:
        ratios = (table[[name + end for end in _SUFFIXES]].to_numpy().T for name in RATIOS)
        table = table.assign(**_flat(predictive_values(prevalence, *ratios)))
    return table


def at_given_thresholds(
    problems: Problems, thresholds: list[float], intervals: Intervals
) -> pd.DataFrame:
    """As `operating_points`, without its checks and warnings."""
    job = partial(_at_thresholds, dict.fromkeys(problems.models, thresholds), intervals)
    _, lengths, parts = zip(*map_columns(problems, job), strict=True)
    return ragged_table(problems.axes(), lengths, parts)


def _checked_targets(given: ArrayLike | None, name: str) -> Floats:
    values = numbers(given, name)
    if outside := [value for value in values if not 0 <= value <= 1]:
        raise InputError(f"{name} must lie within [0, 1], such as 0.9; got {shown(outside[0])}.")
    return np.array(values, float)


def _warn_of_gaps(problems: Problems, lacking: Flags, table: pd.DataFrame) -> None:
    if lacking.any():
        places = problems.places(lacking)
        warn(f"Some rates are NaN for {places}, for want of both positives and negatives.")
    if "sensitivity_interpolated" in table:
        unmet = (table["sensitivity"].to_numpy() == 0) & (table["target"].to_numpy() < 1)
        if unmet.any():
            warn(
                f"For {listed(table['model'][unmet].unique())}, no threshold that finds a positive "
                f"reaches a specificity of {table['target'][unmet].min():g}. The column "
                "sensitivity_interpolated has the value on the curve."
            )


def _at_every_score(intervals: Intervals, column: ScoreColumn) -> _ColumnRows:
    sample = column.curve(intervals, every_score=True)
    steps, lengths = sample.steps, np.diff(sample.steps.bounds) - 1
    size, scores = lengths.sum(), steps.thresholds(column.scores)
    if sample.censored and size * len(column.problems.followed.labels) > _MOST_CENSORED_WORK:
        raise InputError(
            f"With censoring, intervals at all {size:,} distinct scores would take too long. "
            "Give the thresholds that you need, or use curves for the points alone."
        )
    segments = sample.segments.repeat(lengths)

    def block(start: int) -> dict[str, Scores]:
        segment = segments[start : start + _BLOCK]
        step = np.arange(start, start + len(segment)) + segment  # a last step has no score
        cuts = Cuts(step[None] + 1, segment)
        if segment[0] == segment[-1]:  # with weights or clusters, each place has its cost
            cuts = Cuts(step[:, None] + 1, segment[:1])
        return {"threshold": scores[step], **_columns(column, sample, cuts, rates_at(sample, cuts))}

    first = block(0)
    table = {name: np.empty(size, values.dtype) for name, values in first.items()}

    def fill(start: int) -> None:
        for name, values in (block(start) if start else first).items():
            table[name][start : start + _BLOCK] = values

    each(fill, range(0, size, _BLOCK), len(table) * size)
    thresholds = column.shown(table["threshold"], np.zeros(size, bool))
    return _ColumnRows(sample.lacks_a_class, lengths, {**table, "threshold": thresholds})


def _at_thresholds(
    by_column: dict[str, list[float]], intervals: Intervals, column: ScoreColumn
) -> _ColumnRows:
    thresholds = by_column[column.name]
    sample, cuts = column.at_thresholds(thresholds, intervals)
    as_given, segments = np.array(thresholds), len(sample.segments)
    if as_given.tolist() != thresholds:
        as_given = np.array(thresholds, object)
    columns = {
        "threshold": np.tile(as_given, segments),
        **_columns(column, sample, cuts, rates_at(sample, cuts)),
    }
    return _ColumnRows(sample.lacks_a_class, np.full(segments, len(thresholds)), columns)


def _at_targets(
    fixed: str, targets: Floats, intervals: Intervals, column: ScoreColumn
) -> _ColumnRows:
    sample = column.curve(intervals)
    steps, segments = sample.steps, sample.segments
    wanted = targets[:, None].repeat(len(segments), axis=1)
    # The threshold that reaches the target is at the end of the cut's step, or before its start.
    if fixed == "sensitivity":
        estimates, step = sample.at_found_cuts("specificity", "tp", wanted)
        step = np.where(wanted > 0, step + 1, steps.bounds[:-1])
    else:
        estimates, step = sample.at_found_cuts("sensitivity", "fp", 1 - wanted)
    free, cuts, on_curve = FREE_RATE[fixed], Cuts(step, segments), intervals.of(estimates)
    # The two are one quantity, unless the target splits tied positives and negatives. Then no
    # threshold is at that point of the curve, and the level that is reported stands on its own.
    is_attained = np.abs(FORMULAS[free].at(sample.calls(cuts)) - on_curve[0]) < _ROUNDING
    optimism = None
    if fixed == "specificity":
        # The threshold stops on a positive and short of a negative, so half of each is luck.
        optimism = np.where(is_attained, ratio(0.5, sample.counts.sizes.rows.T), 0.0)
    rates = rates_at(sample, cuts, optimism)
    rates[free][1:] = np.where(is_attained, on_curve[1:], rates[free][1:])
    rates[f"{free}_interpolated"] = on_curve

    lacking = sample.lacks_a_class.repeat(len(targets))
    calls_none = (step == steps.bounds[:-1]).T.ravel()
    scores = steps.thresholds(column.scores)[step.T.ravel() - 1]
    columns = {
        "threshold": column.shown(scores, lacking | calls_none),
        **_blanked(_columns(column, sample, cuts, rates), lacking),
        "target": wanted.T.ravel(),
    }
    return _ColumnRows(sample.lacks_a_class, np.full(len(segments), len(targets)), columns)


def _at_best(seed: int, intervals: Intervals, column: ScoreColumn) -> _ColumnRows:
    sample = column.curve(intervals, every_score=True)
    best = best_cuts(column.problems, sample, seed)
    cuts = Cuts(best.best[None] + 1, sample.segments)
    found = _columns(column, sample, cuts, rates_at(sample, cuts, best.optimism))
    expected = corrected(sample.calls(cuts), best.optimism)
    found |= {f"{rate}_corrected": FORMULAS[rate].at(expected)[0] for rate in FREE_RATE}

    scores, lacking = sample.steps.thresholds(column.scores), sample.lacks_a_class
    is_turned = column.name in column.problems.predictions.lower_is_positive
    lower, upper = (best.first, best.last) if is_turned else (best.last, best.first)
    columns = {
        "threshold": column.shown(scores[best.best], lacking),
        "threshold_lower": column.shown(scores[lower], lower < 0),
        "threshold_upper": column.shown(scores[upper], upper < 0),
        **_blanked(found, lacking),
    }
    return _ColumnRows(lacking, np.ones(len(lacking), np.intp), columns)


def _columns(
    column: ScoreColumn, sample: CurveSample, cuts: Cuts, rates: Rates
) -> dict[str, Scores]:
    calls = sample.calls(cuts)._asdict()
    return _flat(rates) | {name: column.counted(own.T.ravel()) for name, own in calls.items()}


def _flat(rates: Rates) -> dict[str, Floats]:
    return {
        name + suffix: values.T.ravel()
        for name, rate in rates.items()
        for suffix, values in zip(_SUFFIXES, rate, strict=True)
    }


def _blanked(columns: dict[str, Scores], rows: Flags) -> dict[str, Scores]:
    if not rows.any():
        return columns
    return {name: np.where(rows, np.nan, values) for name, values in columns.items()}
