"""A metric taken inside each group, such as a user or a query, and then averaged.

The groups are the sampled units: one's influence is its share times its distance from the mean.
A group in which the metric is undefined for some model has no share for any.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.inference.estimates import Contrasts
from aucdiff.inference.influences import (
    ClassMoments,
    MetricMoments,
    Totals,
    over_classes,
    scored_rows,
    total_for,
    unit_moments,
)
from aucdiff.inference.units import SampleCounts, Units, unbiasing
from aucdiff.kernels.sums import row_power_sums
from aucdiff.kernels.threads import each
from aucdiff.metrics.from_columns import segment_sums, spread_over
from aucdiff.metrics.metric import ClassSizes, GroupWeights, Metric, MetricValues, ScoredRows
from aucdiff.metrics.ranked_lists import ListMetric
from aucdiff.metrics.rate_at_threshold import RateAtThreshold
from aucdiff.metrics.registry import batches


def measure_within(
    units: Units,
    counts: SampleCounts,
    metrics: Sequence[Metric],
    contrasts: Contrasts,
    group_weights: GroupWeights | None = None,
) -> list[MetricMoments]:
    problems, within = units.problems, units.problems.predictions.within
    assert within is not None
    groups, starts = problems.split_by(within)
    no_sides, unit_of_group = np.zeros(units.bounds[-1], bool), None
    if problems.predictions.cluster is not None:
        unit_of_group = np.zeros(starts[-1], np.intp)
        unit_of_group[problems.numbered(within)[0]] = units.codes

    def by_unit(values: Floats) -> Floats:
        if unit_of_group is None:
            return values
        add_up = partial(np.bincount, unit_of_group, minlength=len(no_sides))
        return np.apply_along_axis(add_up, -1, values)

    def of_class(class_index: int, totals: Totals | None) -> dict[str, ClassMoments]:
        rows = scored_rows(groups.of_class(class_index))
        row_counts, weight_by_side, *_ = row_power_sums(rows.is_positive, rows.weights, rows.bounds)
        sizes = ClassSizes.of(weight_by_side, row_counts)

        def averaged(metric: Metric, of_groups: MetricValues) -> tuple[str, ClassMoments]:
            weight, defined = np.add(*weight_by_side.T), ~np.isnan(of_groups.value)
            if (group_weights or metric.group_weights) == "equal":
                # With sampling weights, groups that count equally weigh as their mean row does.
                weight /= np.maximum(np.diff(rows.bounds), 1)
            if metric.strata == "positives":  # F1 would count only the models that call a row
                defined &= sizes.positive_rows > 0
            counted = _like_with_like(defined & (weight > 0), starts)
            findings, shares, influences = _mean(of_groups, counted, weight, starts)
            power_sums = row_power_sums(no_sides, by_unit(shares), units.bounds)[..., 1]
            sums = by_unit(influences)[None] * spread_over(unbiasing(power_sums), units.bounds)
            if (total := total_for(totals, (metric.name,), 0, contrasts, units)) is not None:
                total += sums
            effective = 1 / np.where(power_sums[0], power_sums[2], np.inf)
            return metric.name, ClassMoments(
                findings,
                unit_moments(sums, no_sides, units.bounds, contrasts)[0],
                # A list is one unit, however long it is.
                np.zeros_like(findings.value) if isinstance(metric, ListMetric) else None,
                groups=np.where(np.isnan(findings.value), 0.0, effective),
                groups_left_out=int(np.count_nonzero(weight) - min(map(np.count_nonzero, counted))),
                baseline=_baseline(metric, of_groups.baseline, rows, sizes, shares, starts),
                lacking=_lacking(defined, contrasts, starts),
            )

        found = batches([own.within_groups() for own in metrics], rows, influences=False)
        tasks = [own for batch in found for own in zip(batch.metrics, batch.findings, strict=True)]
        return dict(each(lambda own: averaged(*own), tasks, starts[-1] * len(tasks)))

    return over_classes(of_class, units, counts, metrics, contrasts)


def _like_with_like(defined: Flags, starts: Indexes) -> Flags:
    """The [column, group] that count. A column with no value in a segment blanks no other."""
    has_any = (segment_sums(defined, starts) > 0).repeat(np.diff(starts), axis=1)
    return defined & (defined | ~has_any).all(axis=0)


def _lacking(defined: Flags, contrasts: Contrasts, starts: Indexes) -> Flags:
    """As `Spread.lacking`, by [pair, segment], from which [column, group] have a value."""
    found = np.zeros((len(contrasts.pairs), len(starts) - 1), bool)
    if (defined != defined[0]).any():
        undefined = contrasts.with_averages(np.where(defined, 0.0, 1.0)) > 0
        for own, (a, b) in zip(found, contrasts.pairs, strict=True):
            own[:] = np.diff(np.flatnonzero(undefined[a] & ~undefined[b]).searchsorted(starts))
    return found


def _baseline(
    metric: Metric,
    found: Floats | None,
    rows: ScoredRows,
    sizes: ClassSizes,
    shares: Floats,
    starts: Indexes,
) -> Floats:
    """What a model that knows nothing scores, on the groups and with the shares that count."""
    counted = np.flatnonzero(shares > 0)
    shares, starts = shares[counted], counted.searchsorted(starts)

    def mean(of_groups: Floats) -> Floats:
        total = segment_sums(shares * of_groups[counted], starts)
        return np.where(np.diff(starts), total, np.nan)

    if found is not None or (found := metric.baseline_from_rows(rows)) is not None:
        return mean(found)
    if metric.needs == "ranks":
        return mean(metric.by_chance(sizes))
    if isinstance(metric, RateAtThreshold) and not metric.rate.one_sided:
        return metric.rate.best_of([mean(own) for own in metric.constant_calls(sizes.prevalence)])
    return metric.baseline(ClassSizes(*map(mean, sizes)))


def _mean(
    of_groups: MetricValues, counted: Flags, weight: Floats, starts: Indexes
) -> tuple[MetricValues, Floats, Floats]:
    """Each segment's mean; each group's share of it; and each [column, group]'s influence on it."""
    weight, values = weight * counted.any(axis=0), np.where(counted, of_groups.value, 0.0)
    total = segment_sums(weight, starts)
    total[total == 0] = np.inf
    shares, mean = (
        weight / spread_over(total, starts),
        segment_sums(weight * values, starts) / total,
    )
    influences = shares * (values - mean.repeat(np.diff(starts), axis=1))
    by_side = np.fmax(of_groups.influence_bound.swapaxes(1, 2), 0.0, order="C")
    bound = segment_sums(shares * by_side, starts).swapaxes(1, 2)
    mean[segment_sums(counted, starts) == 0] = np.nan
    return MetricValues(mean, bound, capped_rows=of_groups.capped_rows), shares, influences
