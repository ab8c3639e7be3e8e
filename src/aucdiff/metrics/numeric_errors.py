"""Means of the errors of a numeric prediction, with the best constant's as their baseline."""

import math
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import Floats, Scores
from aucdiff.errors import InputError
from aucdiff.metrics.from_columns import TiedRuns, segment_sums, spread_over
from aucdiff.metrics.from_means import ClassSums, MeanMetric, Term
from aucdiff.metrics.metric import ScoredRows


class Error(Term):
    def __call__(self, observed: np.ndarray, predicted: Scores) -> Floats:
        return np.subtract(predicted, observed, dtype=np.float64)


class SquaredError(Error):
    def __call__(self, observed: np.ndarray, predicted: Scores) -> Floats:
        errors = super().__call__(observed, predicted)
        return np.square(errors, out=errors)


class AbsoluteError(Error):
    def __call__(self, observed: np.ndarray, predicted: Scores) -> Floats:
        errors = super().__call__(observed, predicted)
        return np.abs(errors, out=errors)


@dataclass(frozen=True, kw_only=True)
class PinballLoss(Error):
    quantile: float

    def __call__(self, observed: np.ndarray, predicted: Scores) -> Floats:
        errors = super().__call__(observed, predicted)
        return np.maximum((1 - self.quantile) * errors, -self.quantile * errors)


@dataclass(frozen=True, kw_only=True)
class MeanError(MeanMetric):
    term: Error
    quantile: float | None = None  # of the outcome, that is the best constant; else its mean is

    def baseline_from_rows(self, rows: ScoredRows) -> Floats:
        constants = (
            _means(rows.labels, rows) if self.quantile is None else _quantiles(rows, self.quantile)
        )
        mean_term = _means(self.term(rows.labels, spread_over(constants, rows.bounds)), rows)
        none, one = np.zeros_like(mean_term), np.ones_like(mean_term)
        return self.value(ClassSums(none, one, none, mean_term))


class RootMeanError(MeanError):
    def value(self, sums: ClassSums) -> Floats:
        return np.sqrt(sums.mean_term)


def _means(values: Floats, rows: ScoredRows) -> Floats:
    """In each segment; NaN without rows."""
    if rows.weights is None:
        total, weight = segment_sums(values, rows.bounds), rows.bounds[1:] - rows.bounds[:-1]
    else:
        total, weight = (
            segment_sums(x, rows.bounds) for x in (rows.weights * values, rows.weights)
        )
    return total / np.where(weight > 0, weight, np.nan)


def _quantiles(rows: ScoredRows, quantile: float) -> Floats:
    """In each segment, an observed value that leaves at most these shares below and above it."""
    observed = rows.labels
    if rows.weights is None and len(rows.bounds) == 2 and len(observed):
        rank = int(quantile * len(observed))
        return np.partition(observed, rank)[rank : rank + 1]
    runs = TiedRuns.of(observed, rows.bounds)
    weight = runs.rows if rows.weights is None else runs.sums(rows.weights)
    allowed = spread_over((1 - quantile) * segment_sums(weight, runs.bounds), runs.bounds)
    passed = segment_sums((runs.above(weight) <= allowed) & (runs.rows > 0), runs.bounds)
    values = np.zeros(len(weight))
    values[runs.of_row] = observed
    return values[runs.bounds[:-1] + np.maximum(passed.astype(int) - 1, 0)]


MSE = MeanError(
    name="mse",
    title="MSE",
    sentence="the mean squared error (MSE)",
    range=(0.0, math.inf),
    best="low",
    needs="scores",
    outcomes=("numeric",),
    strata="any",
    baseline_title="the best constant prediction",
    term=SquaredError(),
)
RMSE = MSE.in_family(
    RootMeanError,
    name="rmse",
    title="RMSE",
    sentence="the root mean squared error (RMSE)",
    term=MSE.term,
)
MAE = replace(
    MSE,
    name="mae",
    title="MAE",
    sentence="the mean absolute error (MAE)",
    term=AbsoluteError(),
    quantile=0.5,
)
BIAS = MeanMetric(
    name="bias",
    title="bias",
    sentence="the bias (the mean of predicted minus observed)",
    range=(-math.inf, math.inf),
    best="ideal",
    ideal=0.0,
    needs="scores",
    outcomes=("numeric",),
    strata="any",
    term=Error(),
)


def pinball(name: str, quantile: float) -> MeanError:
    if not 0 < quantile < 1:
        raise InputError(f"The quantile of {name!r} must be above 0 and below 1, such as 0.9.")
    title = f"pinball loss at quantile {quantile:.15g}"
    term = PinballLoss(quantile=quantile)
    return replace(
        MSE, name=name, title=title, sentence=f"the {title}", term=term, quantile=quantile
    )
