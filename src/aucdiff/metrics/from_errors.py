"""The family of metrics of a numeric prediction that follow from a few sums, and its driver.

All of them share one pass for their values, and one for their influences. Covariances are summed
about a nearby centre, since raw squares lose every digit of an outcome that varies little beside
its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Floats, Indexes, read_only
from aucdiff.kernels.jit import summing_kernel
from aucdiff.metrics.from_means import NOT_KEPT, in_spans
from aucdiff.metrics.metric import (
    Batch,
    ErrorInfluences,
    Metric,
    MetricValues,
    Needs,
    ScoredRows,
    Strata,
)


class ErrorSums(NamedTuple):
    """Of the outcome `y` and a prediction `p`, as [column, segment]. Sums are weighted."""

    weight: Floats
    over: Floats  # the sum of p - y where that is positive
    under: Floats  # and of y - p
    squares: Floats  # the sum of (p - y)^2
    mean_y: Floats
    mean_p: Floats
    yy: Floats  # sums of products of the distances from those means
    yp: Floats
    pp: Floats
    most_over: Floats  # in any one row
    most_under: Floats

    def merged(self, other: "ErrorSums") -> "ErrorSums":
        """With those of other rows (Chan, Golub and LeVeque 1979)."""
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1.0)
        dy, dp = other.mean_y - self.mean_y, other.mean_p - self.mean_p
        between = self.weight * share
        return ErrorSums(
            weight,
            self.over + other.over,
            self.under + other.under,
            self.squares + other.squares,
            self.mean_y + share * dy,
            self.mean_p + share * dp,
            self.yy + other.yy + between * dy * dy,
            self.yp + other.yp + between * dy * dp,
            self.pp + other.pp + between * dp * dp,
            np.maximum(self.most_over, other.most_over),
            np.maximum(self.most_under, other.most_under),
        )


class Form(NamedTuple):
    """An influence: a constant, and a factor on what a row adds to each of these `ErrorSums`."""

    constant: Floats | float = 0.0
    over: Floats | float = 0.0
    under: Floats | float = 0.0
    squares: Floats | float = 0.0
    yy: Floats | float = 0.0
    yp: Floats | float = 0.0
    pp: Floats | float = 0.0
    mean_y: Floats | float = 0.0  # from which the last three measure a row's distances
    mean_p: Floats | float = 0.0


@dataclass(frozen=True, kw_only=True)
class ErrorMetric(Metric):
    needs: Needs = "scores"
    outcomes: tuple[str, ...] = ("numeric",)
    strata: Strata = "any"

    def value(self, sums: ErrorSums) -> Floats:
        raise NotImplementedError

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        raise NotImplementedError

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        raise NotImplementedError

    def baseline_from_sums(self, sums: ErrorSums) -> Floats | None:
        """Each segment's baseline, where the sums settle it."""
        return None


def sum_errors(rows: ScoredRows, out: Floats | None = None) -> ErrorSums:
    """Also keeps the predictions in any `out[column, row]`."""

    def job(column: int, span: slice, weights: Floats, bounds: Indexes, sums: Floats) -> None:
        both = (rows.labels[span], rows.scores(rows.columns[column], span))
        y, p = (read_only(np.asarray(values, np.float64)) for values in both)
        _sum_errors(y, p, weights, bounds, NOT_KEPT if out is None else out[column, span], sums)

    def merged(a: Floats, b: Floats) -> ErrorSums:
        return ErrorSums(*a).merged(ErrorSums(*b))

    return ErrorSums(*in_spans(job, rows, [0.0] * len(ErrorSums._fields), merged))


def batch_from_errors(
    metrics: Sequence[ErrorMetric], sums: ErrorSums, kept: tuple[Floats, Floats] | None
) -> Batch:
    """The findings, and any influences of the rows whose predictions and outcome are `kept`."""
    findings, shape = [], (*sums.weight.shape, len(Form._fields), len(metrics))
    forms = np.empty(shape if kept else 0)
    with np.errstate(divide="ignore", invalid="ignore"):  # an undefined value is NaN
        for index, metric in enumerate(metrics):
            value = metric.value(sums)
            value = np.where(np.isfinite(value), value, np.nan).clip(*metric.range)
            bound = np.zeros((*value.shape, 2))  # no row is positive
            bound[..., 1] = np.where(np.isnan(value), np.nan, metric.influence_bound(sums, value))
            findings.append(MetricValues(value, bound, baseline=metric.baseline_from_sums(sums)))
            if kept is not None:
                for at, own in enumerate(metric.influence(sums, value)):
                    forms[..., at, index] = own
                forms[np.isnan(value), :, index] = np.nan
    if kept is None:
        return Batch(metrics, findings, None)
    predicted, observed = kept[0], read_only(kept[1])
    return Batch(metrics, findings, ErrorInfluences(predicted, forms, observed))


def measure_from_errors(
    metrics: Sequence[ErrorMetric], rows: ScoredRows, influences: bool
) -> Batch:
    if not influences:
        return batch_from_errors(metrics, sum_errors(rows), None)
    predicted = np.empty((len(rows.columns), len(rows.labels)))
    return batch_from_errors(metrics, sum_errors(rows, predicted), (predicted, rows.labels))


@summing_kernel
def _sum_errors(
    y: Floats, p: Floats, weights: Floats, bounds: Indexes, kept: Floats, out: Floats
) -> None:
    """Each segment's `ErrorSums`, about its first row. `p` is copied to `kept`, unless empty."""
    for segment in range(len(bounds) - 1):
        first, last = np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])
        if first == last:
            out[:, segment] = 0
            continue
        y0, p0 = y[first], p[first]
        total = overs = unders = squares = sum_y = sum_p = yy = yp = pp = 0.0
        most_over = most_under = 0  # sizes order as their bits do, whose maximum vectorises
        for row in range(first, last):
            weight = weights[row] if len(weights) else 1.0
            error, dy, dp = p[row] - y[row], y[row] - y0, p[row] - p0
            total += weight
            overs += weight * (error if error > 0 else 0.0)
            unders -= weight * (error if error < 0 else 0.0)
            squares += weight * error * error
            sum_y, sum_p = sum_y + weight * dy, sum_p + weight * dp
            yy += weight * dy * dy
            yp += weight * dy * dp
            pp += weight * dp * dp
            most_over = max(most_over, int(np.float64(error).view(np.int64)))
            most_under = max(most_under, int(np.float64(-error).view(np.int64)))
            if len(kept):
                kept[row] = p[row]
        own = out[:, segment]  # in the order of the fields of `ErrorSums`
        own[0], own[1], own[2], own[3] = total, overs, unders, squares
        own[4], own[5] = y0 + sum_y / total, p0 + sum_p / total
        own[6], own[7] = yy - sum_y * sum_y / total, yp - sum_y * sum_p / total
        own[8] = pp - sum_p * sum_p / total
        own[9], own[10] = (
            np.int64(most_over).view(np.float64),
            np.int64(most_under).view(np.float64),
        )
