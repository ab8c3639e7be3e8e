"""Means of a numeric prediction's errors, R² and Pearson's correlation."""

import math
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import Floats
from aucdiff.errors import InputError
from aucdiff.metrics.from_columns import TiedRuns, segment_sums, spread_over
from aucdiff.metrics.from_errors import ErrorMetric, ErrorSums, Form, sum_errors
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import Best, ClassSizes, ScoredRows


@dataclass(frozen=True, kw_only=True)
class MeanError(ErrorMetric):
    """Its baseline is the error of the best constant prediction."""

    range: tuple[float, float] = (0.0, math.inf)
    best: Best = "low"
    baseline_title: str = "the best constant prediction"

    @property
    def is_plain_mean(self) -> bool:
        return not isinstance(self, RootMeanSquaredError)


@dataclass(frozen=True, kw_only=True)
class MeanLinearError(MeanError):
    over: float  # the loss for each unit by which a prediction is too high
    under: float

    def value(self, sums: ErrorSums) -> Floats:
        return (self.over * sums.over + self.under * sums.under) / sums.weight

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        return Form(-value / sums.weight, self.over / sums.weight, self.under / sums.weight)

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        ends = self.over * sums.most_over, self.under * sums.most_under
        return np.maximum(*ends) - np.minimum(ends[1], 0.0)

    def baseline_from_rows(self, rows: ScoredRows) -> Floats | None:
        if self.best == "ideal":
            return None
        best = spread_over(_quantiles(rows, self.under / (self.over + self.under)), rows.bounds)
        sums = sum_errors(rows._replace(columns=[""], scores=lambda _, span: best[span]))
        with np.errstate(invalid="ignore"):
            return self.value(sums)[0]


class MeanSquaredError(MeanError):
    def value(self, sums: ErrorSums) -> Floats:
        return sums.squares / sums.weight

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        return Form(-value / sums.weight, squares=1 / sums.weight)

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        return _largest_square(sums)

    def baseline_from_sums(self, sums: ErrorSums) -> Floats:
        return self.value(sums._replace(squares=sums.yy))[0]


class RootMeanSquaredError(MeanSquaredError):
    def value(self, sums: ErrorSums) -> Floats:
        return np.sqrt(sums.squares / sums.weight)

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        return Form(-value / (2 * sums.weight), squares=_slope_of_root(value) / sums.weight)

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        return _largest_square(sums) * _slope_of_root(value)


class RSquared(ErrorMetric):
    def value(self, sums: ErrorSums) -> Floats:
        return 1 - sums.squares / sums.yy

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        return Form(squares=-1 / sums.yy, yy=(1 - value) / sums.yy, mean_y=sums.mean_y)

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        return _largest_square(sums) * sums.weight / sums.yy

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.zeros_like(sizes.prevalence)


class Pearson(ErrorMetric):
    def value(self, sums: ErrorSums) -> Floats:
        r = sums.yp / (np.sqrt(sums.yy) * np.sqrt(sums.pp))
        # On an exact line, a test would otherwise set rounding errors against each other.
        return np.where(np.abs(np.abs(r) - 1) < 1e-14, np.sign(r), r)

    def influence(self, sums: ErrorSums, value: Floats) -> Form:
        scatters = np.abs(value) < 1
        yp, half = scatters / (np.sqrt(sums.yy) * np.sqrt(sums.pp)), scatters * value / 2
        yy, pp = -half / sums.yy, -half / sums.pp
        return Form(yy=yy, yp=yp, pp=pp, mean_y=sums.mean_y, mean_p=sums.mean_p)

    def influence_bound(self, sums: ErrorSums, value: Floats) -> Floats:
        """Influences shrink as 1 - r^2 does."""
        return self.width * np.maximum(1 - value**2, np.finfo(float).eps)

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.zeros_like(sizes.prevalence)


def _largest_square(sums: ErrorSums) -> Floats:
    return np.maximum(sums.most_over, sums.most_under) ** 2


def _slope_of_root(root: Floats) -> Floats:
    """0 where no row has an error, and so none has influence."""
    return np.where(root > 0, 0.5 / root, 0.0)


def _quantiles(rows: ScoredRows, quantile: float) -> Floats:
    """In each segment, an observed value that leaves at most these shares below and above it."""
    observed = rows.labels
    if rows.weights is None and len(rows.bounds) < 20 + len(observed) // 200:
        found = np.zeros(len(rows.bounds) - 1)  # so few segments are quicker one by one, unsorted
        for segment, own in enumerate(np.split(observed, rows.bounds[1:-1])):
            rank = int(quantile * len(own))
            found[segment] = np.partition(own, rank)[rank] if len(own) else 0.0
        return found
    runs = TiedRuns.of(observed, rows.bounds)
    weight = runs.rows if rows.weights is None else runs.sums(rows.weights)
    allowed = spread_over((1 - quantile) * segment_sums(weight, runs.bounds), runs.bounds)
    passed = segment_sums((runs.above(weight) <= allowed) & (runs.rows > 0), runs.bounds)
    values = np.zeros(len(weight))
    values[runs.of_row] = observed
    return values[runs.bounds[:-1] + np.maximum(passed.astype(int) - 1, 0)]


MSE = MeanSquaredError(name="mse", title="MSE", sentence="the mean squared error (MSE)")
RMSE = RootMeanSquaredError(
    name="rmse", title="RMSE", sentence="the root mean squared error (RMSE)"
)
MAE = MeanLinearError(
    name="mae", title="MAE", sentence="the mean absolute error (MAE)", over=1.0, under=1.0
)
BIAS = MeanLinearError(
    name="bias",
    title="bias",
    sentence="the bias (the mean of predicted minus observed)",
    range=(-math.inf, math.inf),
    best="ideal",
    ideal=0.0,
    over=1.0,
    under=-1.0,
)
R_SQUARED = RSquared(
    name="r2",
    title="R²",
    sentence="R² (one minus the mean squared error over the variance of the outcome)",
    range=(-math.inf, 1.0),
    baseline_title="the best constant prediction",
    undefined_note="the label is constant",
)
PEARSON = Pearson(
    name="pearson",
    title="Pearson correlation",
    sentence="Pearson's correlation between predicted and observed values",
    range=(-1.0, 1.0),
    baseline_title="an unrelated prediction",
    undefined_note="the label or the prediction is constant",
    rule=ShareRule(),
)


def pinball(name: str, quantile: float) -> MeanLinearError:
    if not 0 < quantile < 1:
        raise InputError(f"The quantile of {name!r} must be above 0 and below 1, such as 0.9.")
    title = f"pinball loss at quantile {quantile:.15g}"
    return replace(
        MAE, name=name, title=title, sentence=f"the {title}", over=1 - quantile, under=quantile
    )
