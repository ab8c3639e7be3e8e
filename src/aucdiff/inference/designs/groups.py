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
    lacking_parts,
    over_classes,
    scored_rows,
    total_for,
    unit_moments,
)
from aucdiff.inference.problems import sampled_units as sampled_units
from aucdiff.inference.units import SampleCounts, Units, row_power_sums, unbiasing
from aucdiff.metrics.families import batches
from aucdiff.metrics.from_columns import segment_sums
from aucdiff.metrics.metric import ClassSizes, GroupWeights, Metric, MetricValues, ScoredRows
from aucdiff.metrics.ranked_lists import ListMetric
from aucdiff.metrics.rate_at_threshold import RateAtThreshold


def measure_within(
    units: Units,
    counts: SampleCounts,
    metrics: Sequence[Metric],
    contrasts: Contrasts,
    group_weights: GroupWeights | None = None,
) -> list[MetricMoments]:
    problems, within = units.problems, units.problems.predictions.within
    assert within is not None and units.codes is not None
    groups, starts = problems.split_by(within)
    unit_of_group, count = np.zeros(starts[-1], np.intp), int(units.bounds[-1])
    groups_are_units = problems.predictions.cluster is None
    if not groups_are_units:
        unit_of_group[problems.numbered(within)[0]] = units.codes

    def by_unit(values: Floats) -> Floats:
        if groups_are_units:
            return values
        return np.array([np.bincount(unit_of_group, own, count) for own in values])

    def averaged(
        metric: Metric, of_groups: MetricValues, weight: Floats, totals: Totals | None
    ) -> tuple[ClassMoments, Floats]:
        """Also gives each [column, group]'s share."""
        defined = ~np.isnan(of_groups.value)
        counted = _like_with_like(defined, starts)
        findings, shares, influences = _mean(of_groups, weight * counted, starts)
        unit_shares = by_unit(shares)
        squares = unit_shares**2
        powers = (np.sign(unit_shares), unit_shares, squares, squares * unit_shares)
        power_sums = np.array([segment_sums(power, units.bounds) for power in powers])
        factors = unbiasing(power_sums).repeat(np.diff(units.bounds), axis=1)
        sums = (by_unit(influences) * factors)[None]
        if (total := total_for(totals, (metric.name,), 0, contrasts, units)) is not None:
            total += sums
        return ClassMoments(
            findings,
            unit_moments(sums, np.zeros(count, bool), units.bounds, contrasts)[0],
            groups=1 / np.where(power_sums[0], power_sums[2], np.inf),
            groups_left_out=int((~counted & (weight > 0)).sum(axis=1).max()),
            lacking=lacking_parts(defined, contrasts, starts),
        ), shares

    def of_class(class_index: int, totals: Totals | None) -> dict[str, ClassMoments]:
        rows, found = scored_rows(groups.of_class(class_index)), {}
        power_sums = row_power_sums(rows.is_positive, rows.weights, rows.bounds)
        rows_by_side, weight_by_side = power_sums[:2]
        sizes, weight = ClassSizes.of(weight_by_side, rows_by_side), weight_by_side.sum(axis=1)
        # With sampling weights, groups that count equally weigh as their mean row does.
        weights = {"rows": weight, "equal": weight / np.maximum(rows_by_side.sum(axis=1), 1)}
        for batch in batches([own.within_groups() for own in metrics], rows, influences=False):
            for metric, of_groups in zip(batch.metrics, batch.findings, strict=True):
                if metric.strata == "positives":  # F1 would count only the models that call a row
                    of_groups.value[:, sizes.positive_rows == 0] = np.nan
                own = weights[group_weights or metric.group_weights]
                moments, shares = averaged(metric, of_groups, own, totals)
                baseline = _baseline(metric, rows, sizes, shares.max(axis=0), starts)
                if isinstance(metric, ListMetric):  # a list is one unit, however long it is
                    moments = moments._replace(row_variances=np.zeros_like(moments.findings.value))
                found[metric.name] = moments._replace(baseline=baseline)
        return found

    return over_classes(of_class, units, counts, metrics, contrasts)


def _like_with_like(defined: Flags, starts: Indexes) -> Flags:
    """The [column, group] that count. A column with no value in a segment blanks no other."""
    has_any = (segment_sums(defined, starts) > 0).repeat(np.diff(starts), axis=1)
    return defined & (defined | ~has_any).all(axis=0)


def _baseline(
    metric: Metric, rows: ScoredRows, sizes: ClassSizes, shares: Floats, starts: Indexes
) -> Floats:
    """What a model that knows nothing scores, on the groups and with the shares that count."""
    has_groups = segment_sums(shares, starts) > 0

    def mean(of_groups: Floats) -> Floats:
        total = segment_sums(np.where(shares > 0, shares * of_groups, 0.0), starts)
        return np.where(has_groups, total, np.nan)

    if (of_groups := metric.baseline_from_rows(rows)) is not None:
        return mean(of_groups)
    if metric.needs == "ranks":
        return mean(metric.by_chance(sizes))
    if isinstance(metric, RateAtThreshold) and not metric.rate.one_sided:
        return metric.rate.best_of([mean(own) for own in metric.constant_calls(sizes.prevalence)])
    return metric.baseline(ClassSizes(*map(mean, sizes)))


def _mean(
    of_groups: MetricValues, weight: Floats, starts: Indexes
) -> tuple[MetricValues, Floats, Floats]:
    """Each segment's mean; and each [column, group]'s share of it, and influence on it."""

    by_group = partial(np.repeat, repeats=np.diff(starts), axis=1)
    values = np.where(weight > 0, of_groups.value, 0.0)
    total = segment_sums(weight, starts)
    shares = weight / by_group(np.where(total > 0, total, np.inf))
    mean = segment_sums(weight * values, starts) / np.where(total > 0, total, np.inf)
    influences = shares * (values - by_group(mean))
    sides = [
        segment_sums(shares * np.fmax(of_groups.influence_bound[..., side], 0.0), starts)
        for side in (0, 1)
    ]
    mean[total == 0] = np.nan
    findings = MetricValues(mean, np.stack(sides, axis=-1), capped_rows=of_groups.capped_rows)
    return findings, shares, influences
