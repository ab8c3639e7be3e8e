"""Estimates for each segment on its own, from the moments of its influences."""

from collections.abc import Sequence

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.inference.designs.classes import class_average
from aucdiff.inference.distributions import satterthwaite
from aucdiff.inference.estimates import Estimates, SampleInformation, Spread
from aucdiff.inference.influences import MetricMoments
from aucdiff.inference.problems import Sizes
from aucdiff.inference.units import MIN_CLUSTERS, SampleCounts, enough_units
from aucdiff.kernels.jit import at_each_point, kernel
from aucdiff.kernels.sums import CUBES, FOURTHS, MOMENTS, POSITIVE_SQUARES, SQUARES, unseen_weights
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, Metric

_ROUNDING = 1e-12
_NOT_BY_SIDE = (np.nan, np.nan)


def on_test_sets(
    measured: MetricMoments, counts: SampleCounts, pairs: Indexes, classic: bool
) -> Estimates:
    """With several classes, their average is the last."""
    metric, sizes, columns = measured.metric, counts.sizes, len(measured.value)
    classes, units = sizes.usable.shape[1], counts.effective_units
    value, noise = _with_gaps(measured.value, pairs), _rounding(measured, sizes)
    testable, (df, by_side) = enough_units(counts, metric), _degrees_of_freedom(metric, counts)
    if measured.groups is not None:
        groups = np.concatenate([measured.groups, measured.groups[pairs].min(axis=1)])
        df, testable = np.maximum(groups - 1, 1), testable & (groups > MIN_CLUSTERS / 2)
    if counts.clustered or measured.groups is not None:
        by_side = _NOT_BY_SIDE
    moments = measured.moments[..., :classes]
    spread = spread_of(value, moments, testable, np.inf if classic else df, by_side, noise)
    if measured.bias is not None and not classic:
        spread.bias = _with_gaps(measured.bias, pairs)
    information = _information(measured, counts, units, spread.variance[:columns])
    baseline = baselines(metric, sizes, measured.baseline)
    if classes > 1:
        most_df = (
            None if classic or not counts.clustered else np.maximum(units - 1, 1).max(axis=(1, 2))
        )
        spread, information = _with_class_average(
            measured, spread, noise, information, sizes, pairs, most_df
        )
    models, gaps = spread.take(slice(columns)), spread.take(slice(columns, None))
    gaps.lacking = _lacking(models.value, pairs, measured.lacking)
    over_rows = not counts.clustered
    return Estimates(
        metric, models, pairs, gaps, information, baseline, sizes.rows, over_rows=over_rows
    )


def _with_gaps(values: Floats, pairs: Indexes) -> Floats:
    of_pairs = values.take(pairs, axis=0)
    return np.concatenate([values, of_pairs[:, 0] - of_pairs[:, 1]])


def _lacking(values: Floats, pairs: Indexes, in_groups: Flags | None) -> Flags:
    undefined = np.isnan(values).take(pairs, axis=0)
    lacking = undefined[:, 0] > undefined[:, 1]
    if in_groups is not None:
        lacking[..., : in_groups.shape[2]] |= in_groups
        lacking[..., -1] |= in_groups.any(axis=2)
    return lacking


def _rounding(measured: MetricMoments, sizes: Sizes) -> Floats:
    """A variance below this, as [segment, 1], is only the rounding errors of equal influences."""
    rows = np.maximum(sizes.rows, 1.0)
    largest = np.fmax.reduce(measured.influence_bound**2 / rows, axis=(0, 2, 3), initial=0.0)
    return _ROUNDING**2 * largest[:, None]


def spread_of(
    value: Floats,
    moments: Floats,
    testable: Flags,
    df: Floats | float,
    by_side: Sequence[Floats | float] = _NOT_BY_SIDE,
    noise: Floats | float = 0.0,
) -> Spread:
    """Given each class's degrees of freedom, `df` rises to Satterthwaite's over the two."""
    found = at_each_point(_spread, 4, (value, testable, df, *by_side, noise, *moments))
    return Spread(value, found[0], found[1], found[2], found[3])


@kernel
def _spread(given: Floats, out: Floats) -> None:
    """The variance, degrees of freedom, skew and dominant units of a `Spread`."""
    first = len(given) - MOMENTS
    for at in range(given.shape[1]):
        value, testable, df = given[0, at], given[1, at], given[2, at]
        df_of_positives, df_of_negatives, noise = given[3, at], given[4, at], given[5, at]
        squares, fourths = given[first + SQUARES, at], given[first + FOURTHS, at]
        variance, skew, dominant = 0.0 if squares < noise else squares, 0.0, np.inf
        if variance > 0:
            share = given[first + POSITIVE_SQUARES, at] / squares
            of_both = 1 / (
                share * share / df_of_positives + (1 - share) * (1 - share) / df_of_negatives
            )
            df = of_both if of_both > df else df
            skew = given[first + CUBES, at] / squares
            dominant = squares / fourths * squares if 0 < fourths < np.inf else np.inf
        out[0, at] = variance if testable and value == value else np.nan
        out[1, at], out[2, at], out[3, at] = df, skew, dominant


def _degrees_of_freedom(
    metric: Metric, counts: SampleCounts
) -> tuple[Floats, Sequence[Floats | float]]:
    """Those of the class that has fewer units, and then those of each."""
    units = counts.effective_units
    free = np.maximum(units - 1.0, 1.0)
    if metric.strata == "any":
        least = np.where(units > 0, free, free.max(axis=2, keepdims=True)).min(axis=2)
    else:
        least = metric.needed(free)
    return least, (free[..., 0], free[..., 1])


def _information(
    measured: MetricMoments, counts: SampleCounts, units: Floats, variance: Floats
) -> SampleInformation:
    sizes, bound = counts.sizes, measured.influence_bound
    if counts.clustered:
        units = _effective_sample_size(units, sizes.rows, measured.row_variances, variance)
    found = np.zeros((4, *measured.value.shape))
    with np.errstate(divide="ignore", invalid="ignore"):
        by_side = bound / units
        largest = np.fmax(by_side[..., 0], by_side[..., 1])
        odds = sizes.weight[..., 0] / sizes.weight[..., 1]
        sample = EffectiveSample(units[..., 0], units[..., 1], odds, largest, measured.value)
        found[0], found[1], found[2] = measured.metric.information(sample)
        if counts.is_weighted:
            found[3] = np.fmax.reduce(bound * _excess_share(counts), axis=-1, initial=0.0)
    return SampleInformation(*np.where(np.isnan(measured.value), np.nan, found))


def _excess_share(counts: SampleCounts) -> Floats:
    """What a heavy row that the sample missed would count for, beyond an equal share."""
    weight = unseen_weights(counts.heaviest)
    excess = weight / (counts.sizes.weight + weight) - 1 / (counts.sizes.rows + 1)
    return np.where(excess < _ROUNDING, 0.0, excess)


def _effective_sample_size(
    clusters: Floats, rows: Floats, row_variances: Floats | None, variance: Floats
) -> Floats:
    """Clusters count for more units than their number, the less alike their rows are.

    The design effect says how many, but is too small when misranked rows are few. So the count of
    clusters keeps a third of the say.
    """
    effective = rows
    if row_variances is not None:
        effective = rows * (row_variances / np.where(variance > 0, variance, np.inf))[..., None]
    return np.cbrt(clusters * np.minimum(np.maximum(effective, clusters), rows) ** 2)


def baselines(metric: Metric, sizes: Sizes, by_class: Floats | None = None) -> Floats:
    """As [segment, class], with any average last. `by_class` are those that the rows gave."""
    of_classes = ClassSizes.of(sizes.weight, sizes.rows)
    found = metric.baseline(of_classes) if by_class is None else by_class
    if found.shape[1] == 1:
        return found
    shares = sizes.shares(metric.average)
    if metric.average == "micro":
        weight = sizes.weight.sum(axis=2)
        shares = weight / np.where(weight.any(axis=1), weight.sum(axis=1), np.nan)[:, None]
    average = metric.baseline_of_average(of_classes, shares)
    if average is None:
        average = (np.where(shares == 0, 0.0, found) * shares).sum(axis=1)
    return np.column_stack([found, average])


def _with_class_average(
    measured: MetricMoments,
    spread: Spread,
    noise: Floats,
    information: SampleInformation,
    sizes: Sizes,
    pairs: Indexes,
    most_df: Floats | None,
) -> tuple[Spread, SampleInformation]:
    """Append the average to each last axis. `spread` is of the columns, and then of the pairs.

    The moments of its influences allow for the rows that classes share.
    `most_df[segment]` is for classes that share their clusters too.
    """
    metric, moments = measured.metric, measured.moments[..., -1:]
    shares, columns = sizes.shares(metric.average), len(spread.value) - len(pairs)

    def total(values: Floats, power: int) -> Floats:
        """Over the classes that have a value, each times a power of its share."""
        has_value = sizes.usable & ~np.isnan(spread.value[: len(values)])
        return (np.where(has_value, values, 0.0) * shares**power).sum(axis=-1, keepdims=True)

    testable = sizes.usable & ~np.isnan(spread.variance)
    parts = np.where(testable, spread.variance * shares**2, 0.0)
    df = satterthwaite(np.moveaxis(parts, -1, 0), np.moveaxis(spread.df, -1, 0))
    df = np.fmax(df, np.where(testable, spread.df, np.inf).min(axis=-1))
    df = df if most_df is None else np.minimum(df, most_df)

    value = _with_gaps(class_average(metric, spread.value[:columns], sizes), pairs)
    has_test = np.asarray(testable.any(axis=-1, keepdims=True))
    average = spread_of(value, moments, has_test, df[..., None], noise=noise)
    average.bias = None if spread.bias is None else total(spread.bias, 1)
    # A class too small for an interval of its own counts with the largest variance it could have.
    largest = np.full((len(value), 1, 1), metric.width**2 / 4 if metric.width < np.inf else np.nan)
    largest[columns:] *= 2
    average.variance += total(np.where(testable, 0.0, largest), 2)

    per_unit = total(1 / information.effective_n, 2)
    own = SampleInformation(
        1 / np.where(per_unit > 0, per_unit, np.nan),
        total(information.reference_variance, 2),
        total(information.max_influence, 2),
        total(information.heavy_row_influence, 2),
    )
    return Spread.joined([spread, average], -1), SampleInformation.joined([information, own], -1)
