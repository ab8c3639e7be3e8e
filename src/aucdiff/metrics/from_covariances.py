"""R² and Pearson's correlation: functions of the means and covariances of two columns.

They are metrics from means, but their sums are taken about a nearby centre, since raw squares lose
every digit of an outcome that varies little beside its size. Like other sums they merge over parts
of the rows.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from aucdiff.array_types import Floats, Indexes, read_only
from aucdiff.kernels.jit import inlined, kernel, summing_kernel
from aucdiff.kernels.threads import each
from aucdiff.metrics.from_means import in_spans
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import (
    Batch,
    ClassSizes,
    Metric,
    MetricValues,
    ScoredRows,
    TermInfluences,
)


class Covariances(NamedTuple):
    """Of the outcome `y` and a model's `x`, as [column, segment]."""

    weight: Floats
    mean_y: Floats
    mean_x: Floats
    yy: Floats  # weighted sums of products of the distances from those means
    xy: Floats
    xx: Floats
    largest_square: Floats  # of x

    def merged(self, other: "Covariances") -> "Covariances":
        """With those of other rows (Chan, Golub and LeVeque 1979)."""
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1.0)
        dy, dx = other.mean_y - self.mean_y, other.mean_x - self.mean_x
        between = self.weight * share
        return Covariances(
            weight,
            self.mean_y + share * dy,
            self.mean_x + share * dx,
            self.yy + other.yy + between * dy * dy,
            self.xy + other.xy + between * dy * dx,
            self.xx + other.xx + between * dx * dx,
            np.maximum(self.largest_square, other.largest_square),
        )


class Quadratic(NamedTuple):
    """An influence of `yy a^2 + xy a b + xx b^2`, where `a = y - mean_y` and `b = x - centre`."""

    yy: Floats
    xy: Floats
    xx: Floats
    centre: Floats


class CovarianceMetric(Metric):
    of_errors: ClassVar[bool]  # whether x is the prediction's error, or the prediction

    def value(self, found: Covariances) -> Floats:
        raise NotImplementedError

    def influence(self, found: Covariances, value: Floats) -> Quadratic:
        raise NotImplementedError

    def influence_bound(self, found: Covariances, value: Floats) -> Floats:
        raise NotImplementedError

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.zeros_like(sizes.prevalence)


class RSquared(CovarianceMetric):
    of_errors = True

    def value(self, found: Covariances) -> Floats:
        return 1 - (found.xx + found.weight * found.mean_x**2) / found.yy

    def influence(self, found: Covariances, value: Floats) -> Quadratic:
        zero = np.zeros_like(value)
        return Quadratic(yy=(1 - value) / found.yy, xy=zero, xx=-1 / found.yy, centre=zero)

    def influence_bound(self, found: Covariances, value: Floats) -> Floats:
        return found.largest_square * found.weight / found.yy


class Pearson(CovarianceMetric):
    of_errors = False

    def value(self, found: Covariances) -> Floats:
        return found.xy / (np.sqrt(found.yy) * np.sqrt(found.xx))

    def influence(self, found: Covariances, value: Floats) -> Quadratic:
        return Quadratic(
            yy=-value / (2 * found.yy),
            xy=1 / (np.sqrt(found.yy) * np.sqrt(found.xx)),
            xx=-value / (2 * found.xx),
            centre=found.mean_x,
        )

    def influence_bound(self, found: Covariances, value: Floats) -> Floats:
        """Influences shrink as 1 - r^2 does."""
        return self.width * np.maximum(1 - value**2, np.finfo(float).eps)


def sum_products(metric: CovarianceMetric, rows: ScoredRows) -> Covariances:
    def job(column: int, span: slice, weights: Floats, bounds: Indexes, out: Floats) -> None:
        _sum_products(*_columns(rows, column, span), metric.of_errors, weights, bounds, out)

    def merged(a: Floats, b: Floats) -> Covariances:
        return Covariances(*a).merged(Covariances(*b))

    return Covariances(*in_spans(job, rows, [0.0] * len(Covariances._fields), merged))


def values_from_products(metric: CovarianceMetric, found: Covariances) -> MetricValues:
    with np.errstate(divide="ignore", invalid="ignore"):
        value = metric.value(found)
        value = np.where(np.isfinite(value), value, np.nan).clip(*metric.range)
        bound = np.where(np.isnan(value), np.nan, metric.influence_bound(found, value))
    return MetricValues(value, np.stack([np.zeros_like(bound), bound], axis=-1))


def influences_from_products(
    metric: CovarianceMetric, found: Covariances, rows: ScoredRows
) -> TermInfluences:
    """For any of the rows that gave `found`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = values_from_products(metric, found).value
        forms = np.stack([*metric.influence(found, value), found.mean_y], axis=-1)
    forms[np.isnan(value)] = np.nan
    out = np.empty((len(rows.columns), len(rows.labels)))

    def run(column: int) -> None:
        own = _columns(rows, column, slice(None))
        _quadratic(*own, metric.of_errors, rows.bounds, forms[column], out[column])

    each(run, range(len(out)), out.size // 4)
    return TermInfluences.as_given(out, len(rows.bounds) - 1)


def measure_from_covariances(metric: CovarianceMetric, rows: ScoredRows, influences: bool) -> Batch:
    found = sum_products(metric, rows)
    by_row = influences_from_products(metric, found, rows) if influences else None
    return Batch([metric], [values_from_products(metric, found)], by_row)


def _columns(rows: ScoredRows, column: int, span: slice) -> list[Floats]:
    both = (rows.labels[span], rows.scores(rows.columns[column], span))
    return [read_only(np.ascontiguousarray(values, np.float64)) for values in both]


@inlined
def _x(y: float, predicted: float, of_errors: bool) -> float:
    return predicted - y if of_errors else predicted


@summing_kernel
def _sum_products(
    y: Floats, predicted: Floats, of_errors: bool, weights: Floats, bounds: Indexes, out: Floats
) -> None:
    """Each segment's `Covariances`, from sums about its first row. Empty `weights` are all 1."""
    for segment in range(len(bounds) - 1):
        first, last = np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])
        if first == last:
            out[:, segment] = 0
            continue
        y0, x0 = y[first], _x(y[first], predicted[first], of_errors)
        total = sum_a = sum_b = aa = ab = bb = 0.0
        largest = 0  # squares order as their bits do, whose maximum vectorises
        for row in range(first, last):
            weight, x = weights[row] if len(weights) else 1.0, _x(y[row], predicted[row], of_errors)
            a, b = y[row] - y0, x - x0
            total += weight
            sum_a, sum_b = sum_a + weight * a, sum_b + weight * b
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            largest = max(largest, int(np.float64(x * x).view(np.int64)))
        out[0, segment] = total
        out[1, segment], out[2, segment] = y0 + sum_a / total, x0 + sum_b / total
        out[3, segment] = aa - sum_a * sum_a / total
        out[4, segment] = ab - sum_a * sum_b / total
        out[5, segment] = bb - sum_b * sum_b / total
        out[6, segment] = np.int64(largest).view(np.float64)


@kernel
def _quadratic(
    y: Floats, predicted: Floats, of_errors: bool, bounds: Indexes, forms: Floats, out: Floats
) -> None:
    """`forms[segment]` is a `Quadratic`, and then the mean of y."""
    for segment in range(len(bounds) - 1):
        yy, xy, xx = forms[segment, 0], forms[segment, 1], forms[segment, 2]
        centre, mean_y = forms[segment, 3], forms[segment, 4]
        for row in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            a, b = y[row] - mean_y, _x(y[row], predicted[row], of_errors) - centre
            out[row] = yy * a * a + xy * a * b + xx * b * b


R_SQUARED = RSquared(
    name="r2",
    title="R²",
    sentence="R² (one minus the mean squared error over the variance of the outcome)",
    range=(-math.inf, 1.0),
    needs="scores",
    outcomes=("numeric",),
    strata="any",
    baseline_title="the best constant prediction",
    undefined_note="the label is constant",
)
PEARSON = Pearson(
    name="pearson",
    title="Pearson correlation",
    sentence="Pearson's correlation between predicted and observed values",
    range=(-1.0, 1.0),
    needs="scores",
    outcomes=("numeric",),
    strata="any",
    baseline_title="an unrelated prediction",
    undefined_note="the label or the prediction is constant",
    rule=ShareRule(),
)
