"""Values, and the moments of their influences, for every contrast, segment and class.

Moments are indexed [metric, moment, contrast, segment], and those of different rows add up.

Differences and averages are linear in the influences, weights scale them, and clusters sum them,
so this one pass serves every design.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, read_only
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.inference.designs.classes import influence_of_shares
from aucdiff.inference.estimates import Contrasts
from aucdiff.inference.problems import Problems
from aucdiff.inference.units import SampleCounts, Units, inflations
from aucdiff.kernels.sums import (
    EXTRA_LINES,
    MOMENTS,
    SQUARES,
    TILE,
    TILE_ROOM,
    ZEROS,
    add_moments,
)
from aucdiff.kernels.threads import each, row_spans
from aucdiff.metrics.metric import (
    CellInfluences,
    FollowUp,
    Influences,
    Metric,
    MetricValues,
    ScoredRows,
    TermInfluences,
)
from aucdiff.metrics.registry import batches

_VALUES_PER_JOB, _FEWEST_ROWS_PER_JOB, _MOST_JOBS = 1 << 17, 1 << 12, 64
# Many short classes run in lots, a thread for each. Long ones use the threads for their columns.
_LOTS, _MOST_IN_LOTS = 8, 1 << 20
# Empty arrays stand for what is absent, so that the kernel need not compile again.
_NO_WEIGHTS, _NO_UNITS, _NO_SUMS = np.empty(0), np.empty(0, np.int32), np.empty((0, 0, 0))
_SOURCES = ("tables", "cells", "terms", "slopes", "offsets", "observed")
_NO_PAIRS = np.empty((0, 2), int)
_ALONE = Contrasts(1, _NO_PAIRS)


class WeightedRows(NamedTuple):
    """The rows that carry influences, in order of segment."""

    is_positive: Flags
    weights: Floats | None
    bounds: Indexes
    inflation: Floats  # [segment, side]: a factor on each influence


def row_moments(
    influences: Influences,
    rows: WeightedRows,
    contrasts: Contrasts,
    places: Indexes = _NO_UNITS,
    sums: Floats = _NO_SUMS,
) -> Floats:
    """Over independent rows, each also added to any `sums[metric, column, places[row]]`."""
    size, pairs = len(rows.is_positive), contrasts.as_pairs
    jobs = size // max(_VALUES_PER_JOB // contrasts.columns, _FEWEST_ROWS_PER_JOB) + 1
    spans = row_spans(rows.bounds, size // min(jobs, _MOST_JOBS) + 1)

    def run(span: tuple[slice, Indexes]) -> Floats:
        return _moments(influences, rows, span, 0, contrasts, places, sums)

    if len(spans) == 1:
        return run(spans[0])
    total = np.zeros((_metric_count(influences), MOMENTS, len(pairs), len(rows.bounds) - 1))
    # A few spans at a time, since the moments of many pairs take room.
    at_once = max((1 << 24) // (total.size // total.shape[-1]), 2)
    for first in range(0, len(spans), at_once):
        some = spans[first : first + at_once]
        for (segments, _), part in zip(
            some, each(run, some, size * contrasts.columns), strict=True
        ):
            total[..., segments] += part
    return total


def sums_by_unit(
    influences: Influences, rows: WeightedRows, codes: Indexes, units: int
) -> tuple[Floats, Floats]:
    """Influences as [metric, column, unit], and each column's moments over its rows."""
    columns, every_row = len(influences[0]), (slice(0, len(rows.bounds) - 1), rows.bounds)
    sums = np.zeros((_metric_count(influences), columns, units))

    def run(column: int) -> Floats:
        return _moments(influences, rows, every_row, column, _ALONE, codes, sums)

    return sums, np.concatenate(each(run, range(columns), columns * len(codes)), axis=2)


def unit_moments(
    sums: Iterable[Floats], is_positive: Flags, bounds: Indexes, contrasts: Contrasts
) -> Floats:
    """From each unit's own [metric, column, unit] influences."""
    segments = len(bounds) - 1
    units = WeightedRows(is_positive, None, bounds, np.ones((segments, 2)))
    given = (TermInfluences.as_given(np.ascontiguousarray(own), segments) for own in sums)
    return np.concatenate([row_moments(own, units, contrasts) for own in given])


def _metric_count(influences: Influences) -> int:
    by_metric = influences.tables if isinstance(influences, CellInfluences) else influences.slopes
    return int(by_metric.shape[-1])


def _moments(
    influences: Influences,
    rows: WeightedRows,
    span: tuple[slice, Indexes],
    first_column: int,
    contrasts: Contrasts,
    units: Indexes,
    sums: Floats,
) -> Floats:
    (segments, cuts), metrics = span, _metric_count(influences)
    source = map(influences._asdict().get, _SOURCES)  # None for the fields of other kinds
    weights = _NO_WEIGHTS if rows.weights is None else rows.weights
    weighted = (read_only(rows.is_positive), read_only(weights), read_only(rows.inflation))
    lines, pairs = contrasts.all_columns, contrasts.as_pairs
    chosen = (segments.start, cuts, first_column, contrasts.columns, contrasts.memberships, pairs)
    tile = np.empty((metrics, lines + EXTRA_LINES, TILE_ROOM))
    tile[:, lines + ZEROS] = 0
    out = np.zeros((metrics, MOMENTS, len(pairs), len(cuts) - 1))
    add_moments(*source, *weighted, *chosen, read_only(units), sums, tile, np.empty(TILE), out)
    return out


@dataclass
class MetricMoments:
    """One metric. `column` includes any averages of columns, and `contrast` adds the pairs."""

    metric: Metric
    value: Floats  # [column, segment, class]
    influence_bound: Floats  # [column, segment, class, side]
    moments: Floats  # [moment, contrast, segment, class]; with classes, their average is last
    bias: Floats | None = None  # as `value`
    row_variances: Floats | None = None  # as `value`: with clusters, if rows were independent
    groups: Floats | None = None  # as `value`: within groups, the effective number that count
    capped_rows: Indexes | None = None  # [column]
    groups_left_out: int = 0  # the most that any column and class has
    baseline: Floats | None = None  # [segment, class]: within groups, that of a random ranking
    lacking: Flags | None = None  # [pair, segment, class]: within groups, as `Spread.lacking`
    # For a part of the rows: each unit's influence, as [class, column, unit], any average last.
    by_unit: Floats | None = None


class ClassMoments(NamedTuple):
    """One metric's `MetricMoments` for one class, before the averages of columns."""

    findings: MetricValues
    moments: Floats
    row_variances: Floats | None = None
    groups: Floats | None = None
    groups_left_out: int = 0
    baseline: Floats | None = None
    lacking: Flags | None = None


# Each unit's influences, summed over classes toward their average: [metric, column, unit]. The key
# holds the metrics' names, and the number of one of their `inflations`.
Totals = dict[tuple[tuple[str, ...], int], Floats]
ClassJob = Callable[[int, Totals | None], dict[str, ClassMoments]]


def scored_rows(problem: Problems) -> ScoredRows:
    """Of a two-class problem, or of an outcome without classes."""
    outcome = problem.predictions.outcome
    rows = ScoredRows(
        problem.labels,
        problem.weights,
        problem.bounds,
        problem.models,
        problem.scores,
        problem.predictions.stored_threshold,
        observed=None if outcome.observed is None else problem.arranged(outcome.observed),
        outcome_columns={name: problem.arranged(own) for name, own in outcome.columns.items()},
    )
    if isinstance(outcome, TimeToEvent) and problem.followed is problem:
        censoring = problem.censoring
        follow_up = FollowUp(
            problem.arranged(outcome.time),
            problem.arranged(outcome.status),
            outcome.horizons[0] if outcome.horizons else np.inf,
            problem.weights,
            np.ones(len(problem.labels)) if censoring is None else censoring.before(),
            np.zeros_like if censoring is None else censoring.term,
        )
        return rows._replace(follow_up=follow_up)
    return rows


def measure_values(problems: Problems, metric: Metric) -> MetricMoments:
    """Without influences, and so without moments."""

    def of_class(class_index: int) -> ClassMoments:
        (batch,) = batches([metric], scored_rows(problems.of_class(class_index)), influences=False)
        return ClassMoments(batch.findings[0], np.empty((0, 0, 0)))

    count, columns = problems.class_count, len(problems.models)
    by_class = each(of_class, range(count), len(problems.labels) * columns * count)
    return stacked(metric, by_class, Contrasts(columns, _NO_PAIRS), None)


def measure_rows(
    units: Units,
    counts: SampleCounts,
    metrics: Sequence[Metric],
    contrasts: Contrasts,
    classic: bool,
) -> list[MetricMoments]:
    """Where each metric is taken over all the rows of a segment."""
    problems = units.problems
    is_averaged = problems.classes or problems.predictions.fold or problems.predictions.dataset
    # Obuchowski's variance is no plain sum of squares, so it has no one influence to keep.
    classic = classic and not problems.is_part

    def of_class(class_index: int, totals: Totals | None) -> dict[str, ClassMoments]:
        own, found = units.of_class(class_index), {}
        rows = scored_rows(own.problems)
        for batch in batches(metrics, rows, influences=True, with_bias=bool(is_averaged)):
            assert batch.influences is not None
            names, parts = tuple(metric.name for metric in batch.metrics), []
            factors = inflations(counts, class_index, batch.centred_by_class, classic)
            for number, factor in enumerate(factors):
                weighted = WeightedRows(rows.is_positive, rows.weights, rows.bounds, factor)
                total = total_for(totals, names, number, contrasts, units)
                moments, row_variances = _moments_of_units(
                    batch.influences, weighted, own, contrasts, total
                )
                parts.append(moments)
            moments = sum(parts[1:], parts[0])
            for index, metric in enumerate(batch.metrics):
                found[metric.name] = ClassMoments(
                    batch.findings[index],
                    moments[index],
                    None if row_variances is None else row_variances[index],
                    baseline=metric.baseline_from_rows(rows),
                )
            del batch  # so that the next one can use its memory
        return found

    return over_classes(of_class, units, counts, metrics, contrasts)


def _moments_of_units(
    influences: Influences,
    rows: WeightedRows,
    units: Units,
    contrasts: Contrasts,
    total: Floats | None,
) -> tuple[Floats, Floats | None]:
    """The moments; and with clusters, the variances if rows were independent.

    Each unit's influences are also added to any `total[metric, column, unit]`.
    """
    problems, followed = units.problems, units.problems.followed
    if problems.among_followed is not None:
        assert followed.censoring is not None
        sums, of_rows = sums_by_unit(
            influences, rows, problems.among_followed, len(followed.labels)
        )
        followed.censoring.add_terms(sums)  # to each row, before clusters are summed
        sums = units.of(followed).summed(sums)
    elif units.clustered:
        sums, of_rows = sums_by_unit(influences, rows, units.row_units(), int(units.bounds[-1]))
    else:
        into = () if total is None else (units.row_units(), total)
        return row_moments(influences, rows, contrasts, *into), None
    if total is not None:
        total += sums
    moments = unit_moments(sums, units.is_positive, units.bounds, contrasts)
    return moments, of_rows[:, SQUARES] if units.clustered else None


def total_for(
    totals: Totals | None, names: tuple[str, ...], number: int, contrasts: Contrasts, units: Units
) -> Floats | None:
    if totals is None:
        return None
    if (names, number) not in totals:
        totals[names, number] = np.zeros((len(names), contrasts.columns, units.bounds[-1]))
    return totals[names, number]


def over_classes(
    job: ClassJob,
    units: Units,
    counts: SampleCounts,
    metrics: Sequence[Metric],
    contrasts: Contrasts,
) -> list[MetricMoments]:
    """Run the job for each class, and add the moments of the classes' average."""
    problems = units.problems
    if not problems.classes:
        kept: Totals = {}
        only = job(0, kept if problems.is_part else None)
        measured = [stacked(metric, [only[metric.name]], contrasts, None) for metric in metrics]
        for own in measured if problems.is_part else ():
            own.by_unit = np.array(_of_metric(kept, own.metric))
        return measured
    shares = np.nan_to_num(counts.sizes.shares(metrics[0].average))  # [segment, class]
    largest = shares.max(axis=1)
    relative = shares.T / np.where(largest > 0, largest, 1.0)
    found: dict[int, dict[str, ClassMoments]] = {}
    of_classes: dict[int, Totals] = {}

    def run(lot: range) -> Totals:
        totals = Totals()
        for index in lot:
            if not problems.is_part and (relative[index] == 1).all():  # the usual case saves a pass
                found[index] = job(index, totals)
                continue
            found[index] = job(index, own := Totals())
            for key, sums in own.items():
                totals[key] = totals.get(key, 0.0) + sums * units.by_unit(relative[index])
            if problems.is_part:
                of_classes[index] = own
        return totals

    classes, work = range(len(relative)), len(problems.labels) * contrasts.columns
    lots = _LOTS if len(classes) >= _LOTS and work <= _MOST_IN_LOTS else 1
    totals, *others = each(run, [classes[lot::lots] for lot in range(lots)], work * len(classes))
    for other, key in product(others, totals):
        totals[key] += other[key]
    measured, scale, no_sides = [], units.by_unit(largest), np.zeros(units.bounds[-1], bool)
    for metric in metrics:
        by_class = [found[index][metric.name] for index in classes]
        average = [np.multiply(sums, scale, out=sums) for sums in _of_metric(totals, metric)]
        if metric.average == "weighted":
            values = np.stack([own.findings.value for own in by_class], axis=-1)
            average[0] += influence_of_shares(metric, values, units, counts.sizes)
        moments = unit_moments(average, no_sides, units.bounds, contrasts).sum(axis=0)
        measured.append(stacked(metric, by_class, contrasts, moments))
        if problems.is_part:
            measured[-1].by_unit = np.concatenate(
                [*(_of_metric(of_classes[x], metric) for x in classes), average]
            )
    return measured


def _of_metric(totals: Totals, metric: Metric) -> list[Floats]:
    """Its [column, unit] influences under each of the `inflations`. A part has only one."""
    return [
        sums[names.index(metric.name)]
        for (names, _), sums in totals.items()
        if metric.name in names
    ]


def stacked(
    metric: Metric,
    by_class: Sequence[ClassMoments],
    contrasts: Contrasts,
    of_average: Floats | None,
) -> MetricMoments:
    def by_column(parts: Sequence[Floats | None]) -> Floats | None:
        if parts[0] is None:
            return None
        return contrasts.with_averages(np.array(parts).swapaxes(0, 1).swapaxes(1, 2))

    findings, moments, row_variances, groups, left_out, baselines, lacking = zip(
        *by_class, strict=True
    )
    values, influence_bounds, biases, capped, from_sums = zip(*findings, strict=True)
    baselines = from_sums if baselines[0] is None else baselines
    value, influence_bound = by_column(values), by_column(influence_bounds)
    assert value is not None and influence_bound is not None
    moments += () if of_average is None else (of_average,)
    return MetricMoments(
        metric,
        value,
        influence_bound,
        np.array(moments).transpose(1, 2, 3, 0),
        by_column(biases),
        by_column(row_variances),
        by_column(groups),
        None if capped[0] is None else sum(capped[1:], capped[0]),
        max(left_out),
        None if baselines[0] is None else np.column_stack(baselines),
        None if lacking[0] is None else np.stack(lacking, axis=-1),
    )
