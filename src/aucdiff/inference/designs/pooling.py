"""One result over several data sets, whose true values differ.

Arrays are [data set, series], where a series is a model or a pair in one class. A data set whose
value is NaN is left out. `docs/pooling-and-best.md` has the formulas.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from aucdiff.array_types import Flags, Floats, Indexes, Range
from aucdiff.inference.designs.replicates import between_replicates, degrees_of_freedom
from aucdiff.inference.distributions import critical, satterthwaite
from aucdiff.inference.estimates import Estimates, Spread
from aucdiff.inference.intervals.evidence import UNSEEN_BIAS

_BISECTIONS = 20
_FEWEST_DF_OF_TAU = 4.0
_UNBOUNDED = (-np.inf, np.inf)
# A data set's size stays within this factor of the units in its own smaller class.
_SIZE_RANGE = 3.0
# A data set with this many units in its smaller class has its weight halved.
_HALF_CREDIBLE = 5.0
_SKEW_ALLOWANCE = 4.0
_SIDES = {"lower": -1, "upper": 1, "prediction_lower": -1, "prediction_upper": 1}


class Mean(NamedTuple):
    """One number for each series."""

    value: Floats
    variance: Floats
    df: Floats
    between: Floats  # tau squared: the variance of the true values
    new_variance: Floats  # of a new data set's true value around `value`
    new_df: Floats
    shares: Floats  # [data set, series]: the weights, which add up to 1


def classic_mean(value: Floats, variance: Floats) -> Mean:
    """REML, with Hartung and Knapp's variance where it exceeds Wald's."""
    used = np.isfinite(value) & (variance > 0)
    count = used.sum(axis=0)
    value, variance = np.where(used, value, 0.0), np.where(used, variance, np.inf)
    between = _between(value, variance, used.astype(float))
    weight = 1 / (between + variance)
    shares = weight / weight.sum(axis=0)
    mean = (shares * value).sum(axis=0)
    scatter = (weight * (value - mean) ** 2).sum(axis=0) / (count - 1)
    of_mean = np.maximum(scatter, 1.0) / weight.sum(axis=0)
    return Mean(mean, of_mean, count - 1.0, between, between + of_mean, count - 2.0, shares)


def robust_mean(value: Floats, variance: Floats, size: Floats, credibility: Floats) -> Mean:
    """Weights from the sizes, and a variance from the scatter, which holds if they are wrong.

    A small data set's own variance is lowest where its value is luckiest, so it sets no weight.
    It may be NaN. `credibility` weighs down a data set that is too small for these formulas.
    """
    used = ~np.isnan(value)
    lowest, highest = np.fmin.reduce(value), np.fmax.reduce(value)
    value, credibility = np.where(used, value, 0.0), np.where(used, credibility, 0.0)
    credibility = credibility / credibility.max(axis=0)
    known = used & ~np.isnan(variance)
    known_size = np.where(known, size, 0.0)
    of_one_unit = np.nan_to_num(np.nansum(variance * size * known_size, 0) / known_size.sum(axis=0))
    typical = np.where(used, of_one_unit / size, np.inf)
    between = _between(value, typical, credibility)

    # An estimate of tau that is too low lets one large data set decide, so lean the other way.
    total = np.maximum(between + typical, _negligible(value))
    between_error = np.nan_to_num(_error_of_between(1 / total), posinf=0.0)
    weight = np.where(used, credibility / (total + between_error), 0.0)
    shares = weight / weight.sum(axis=0)
    mean = (shares * value).sum(axis=0).clip(lowest, highest)  # so that equal values keep theirs

    scatter = (shares**2 * (value - mean) ** 2 / (1 - shares)).sum(axis=0)
    scatter = np.where(scatter > _negligible(value), scatter, 0.0)
    scatter_df = _scatter_df(shares)
    within = np.where(used, shares**2 * np.where(known, variance, typical), 0.0).sum(axis=0)
    of_mean = np.maximum(scatter, within)
    # The data sets' own errors are better known, but very few data sets cannot rule out a tau.
    mean_df = scatter_df * np.fmin(np.fmax(within / scatter, 1.0) ** 2, scatter_df)
    of_new = np.maximum(between, between_error) + of_mean
    # Noise in the data sets hides tau, which is then less well known than their number says.
    new_df = np.fmin(scatter_df, np.maximum(2 * (of_new / between_error) ** 2, _FEWEST_DF_OF_TAU))
    return Mean(mean, of_mean, mean_df, between, of_new, new_df, shares)


def _negligible(value: Floats) -> Floats:
    """A variance that rounding alone could give."""
    return (1e-14 * np.abs(value).max(axis=0)) ** 2 + 1e-60


def _between(value: Floats, variance: Floats, credibility: Floats) -> Floats:
    """The REML estimate of tau squared, in which each data set counts `credibility` times."""
    highest = np.where(credibility > 0, value, -np.inf).max(axis=0)
    lowest = np.where(credibility > 0, value, np.inf).min(axis=0)
    variance = np.maximum(variance, _negligible(value))

    def slope(tau: Floats) -> Floats:
        """Of the restricted likelihood, in tau squared."""
        weight = credibility / (tau**2 + variance)
        total, squared = weight.sum(axis=0), weight * weight
        residual = value - (weight * value).sum(axis=0) / total
        return (squared * (residual**2 + credibility / total) - credibility * weight).sum(axis=0)

    tau, step = np.zeros(value.shape[1]), np.maximum(highest - lowest, 0.0)
    for _ in range(_BISECTIONS):
        step = step / 2
        tau += step * (slope(tau + step) > 0)
    below, above = slope(tau), slope(tau + step)
    crossing = np.where((below > 0) & (above < 0), below / (below - above), 0.0)
    return (tau + step * crossing) ** 2


def _error_of_between(weight: Floats) -> Floats:
    """The standard error of tau squared, from REML's information."""
    total = weight.sum(axis=0)
    shares = weight / total
    squares = shares**2
    with_itself = (squares * (1 - shares) ** 2).sum(axis=0)
    with_others = (squares * (squares.sum(axis=0) - squares)).sum(axis=0)
    return np.sqrt(2 / (with_itself + with_others)) / total


def _scatter_df(shares: Floats) -> Floats:
    """Bell and McCaffrey's degrees of freedom: k - 1 for equal weights, and fewer otherwise."""
    scaled = shares**2 / (1 - shares)
    with_others = (scaled * (scaled.sum(axis=0) - scaled)).sum(axis=0)
    return 1 / ((shares**2).sum(axis=0) + with_others)


class Averages(NamedTuple):
    """Means over data sets, as [model or pair, group, class]. Limits need two data sets."""

    value: Floats
    std_error: Floats  # 0 for a gap between models that differ nowhere
    df: Floats
    lower: Floats
    upper: Floats
    tau: Floats  # on the logit scale for classic models of a bounded metric
    prediction_lower: Floats  # for a new data set's true value; needs three data sets
    prediction_upper: Floats
    datasets: Floats  # how many were used
    max_influence: Floats  # as `SampleInformation.max_influence`, for the mean
    skew: Floats  # as `Spread.skew`, for the mean


class Pooled(NamedTuple):
    models: Averages
    gaps: Averages
    mean_rank: Floats  # [model, group, class]: 1 is best; over the data sets that all models have
    wins: Floats  # [pair, group, class]: data sets on which model a is the better
    losses: Floats


def over_datasets(estimates: Estimates, groups: Indexes, classic: bool, level: float) -> Pooled:
    """Pool the places that share a number in `groups`, which counts from 0."""
    metric, information, (a, b) = estimates.metric, estimates.information, estimates.pairs.T
    value, bias = estimates.models.value, estimates.models.bias
    effective_n = np.broadcast_to(information.effective_n, value.shape)
    influence = np.broadcast_to(information.max_influence, value.shape)
    # Pooling does not shrink a bias, so the default method adds its square to the variance.
    bias = np.zeros(value.shape) if bias is None or classic else np.nan_to_num(bias * UNSEEN_BIAS)
    rows = np.fmax.reduce(estimates.rows.sum(axis=2), axis=1)

    def averages(spread: Spread, facts: list[Floats], limits: Range) -> Averages:
        arrays = np.broadcast_arrays(spread.value, spread.variance, spread.skew, *facts)
        found = []
        for places in _members(groups):
            series = [x[:, places].swapaxes(0, 1).reshape(len(places), -1) for x in arrays]
            with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
                found.append(_pooled(_Series(*series), rows[places], limits, classic, level))
        shape = (len(found), len(Averages._fields), len(spread.value), value.shape[2])
        return Averages(*np.reshape(found, shape).transpose(1, 2, 0, 3))

    models = averages(estimates.models, [effective_n, influence, bias], metric.range)
    fewer, larger = np.fmin(effective_n[a], effective_n[b]), np.fmax(influence[a], influence[b])
    gaps = averages(estimates.gaps, [fewer, larger, bias[a] - bias[b]], _UNBOUNDED)
    if estimates.replicates is not None:
        # One seed or reader may serve in every data set, and its luck then does not average out.
        replicates, values = estimates.replicates
        of_means = between_replicates(group_means(values, groups), replicates, estimates.pairs)
        apart = between_replicates(values, replicates, estimates.pairs)
        free = degrees_of_freedom(replicates)
        models = _with_shared(models, of_means[0], apart[0], free, groups, level)
        models = models._replace(
            **{end: getattr(models, end).clip(*metric.range) for end in _SIDES}
        )
        of_gaps = of_means[1].sum(axis=0), apart[1].sum(axis=0), np.minimum(free[a], free[b])
        gaps = _with_shared(gaps, *of_gaps, groups, level)

    merit = metric.merit(estimates.models.value)
    ranks = pd.DataFrame(-merit.reshape(len(merit), -1)).rank().to_numpy().reshape(merit.shape)
    mean_rank = group_means(np.where(np.isnan(merit).any(axis=0), np.nan, ranks), groups)
    wins, losses = (
        group_totals(merit[a] > merit[b], groups),
        group_totals(merit[a] < merit[b], groups),
    )
    return Pooled(models, gaps, mean_rank, wins, losses)


def _with_shared(
    averages: Averages, of_means: Floats, apart: Floats, free: Floats, groups: Indexes, level: float
) -> Averages:
    """Add the replicates' variance that the data sets have in common."""
    counted = group_means(apart, groups) / np.maximum(averages.datasets, 1)
    shared = np.fmax(of_means - counted, 0.0)
    parts = np.array([averages.std_error**2, shared])
    df = satterthwaite(parts, np.array(np.broadcast_arrays(averages.df, free)))
    df, std_error = np.where(shared > 0, df, averages.df), np.sqrt(parts.sum(axis=0))
    half = critical(level, df) * std_error
    half_before = critical(level, averages.df) * averages.std_error
    extra, value = np.sqrt(np.maximum(half**2 - half_before**2, 0.0)), averages.value
    limits = {
        name: value + side * np.hypot(getattr(averages, name) - value, extra)
        for name, side in _SIDES.items()
    }
    return averages._replace(std_error=std_error, df=df, **limits)


class _Series(NamedTuple):
    """One group's numbers, as [data set, series]. A series is a model or a pair in one class."""

    value: Floats
    variance: Floats
    skew: Floats
    effective_n: Floats
    max_influence: Floats
    bias: Floats


def _pooled(series: _Series, rows: Floats, limits: Range, classic: bool, level: float) -> Averages:
    """With one number for each series."""
    scale = _Scale(*limits)
    textbook = classic and not np.isnan(series.effective_n).all()
    if classic and not (textbook and np.isfinite(limits).all()):
        scale = _Scale(*_UNBOUNDED)
    if textbook:
        variance = series.variance * scale.slope(series.value) ** 2
        mean = classic_mean(scale.forth(series.value), variance)
        value, to_scale = scale.back(mean.value), np.ones(len(mean.value))
        # Where no data set has a variance, as between equal models, there is still a mean.
        plain = np.nansum(series.value, axis=0) / (~np.isnan(series.value)).sum(axis=0)
        value = np.where(np.isnan(value), plain, value)
    else:
        mean = robust_mean(series.value, series.variance, *_size_and_credibility(series, rows))
        value, to_scale = mean.value, scale.slope(mean.value)
        if scale != _UNBOUNDED:
            # Values that spread widely near an end are skewed, and a few data sets miss the tail.
            skewed = mean.between * to_scale**2 * _SKEW_ALLOWANCE / mean.df
            to_scale = to_scale * np.sqrt(1 + skewed)

    shares = np.nan_to_num(mean.shares)
    datasets = (shares > 0).sum(axis=0).astype(float)
    df = np.where(datasets > 1, mean.df, np.nan)
    bias = (shares * series.bias).sum(axis=0)
    max_influence = np.nansum(shares**2 * series.max_influence, axis=0)
    # Without scatter, only the number of rows can bound the error.
    is_known = (datasets > 1) & ((mean.variance > 0) | (max_influence > 0))
    error = np.where(is_known, np.sqrt(mean.variance + bias**2), np.nan)
    new_error = np.where(is_known, np.sqrt(mean.new_variance + bias**2), np.nan)
    cubes = np.nansum(shares**3 * series.variance * series.skew, axis=0)
    skew = np.where(error > 0, cubes / error**2, 0.0)

    # Perfect values have no scatter, yet a few rows not yet seen could spoil them.
    width = limits[1] - limits[0]
    least = 0.0 if classic or np.isinf(width) else width * max_influence * -np.log(1 - level)
    ends = []
    for spread, free in ((error, df), (new_error, np.where(datasets > 2, mean.new_df, np.nan))):
        reach = critical(level, free) * spread
        lower, upper = scale.around(value, reach * to_scale, reach)
        lower, upper = np.minimum(lower, value - least), np.maximum(upper, value + least)
        ends.append(np.clip([lower, upper], *limits))
    (lower, upper), (prediction_lower, prediction_upper) = ends
    return Averages(
        value=value,
        std_error=error / scale.slope(value) if textbook else error,
        df=df,
        lower=lower,
        upper=upper,
        tau=np.where(datasets > 1, np.sqrt(mean.between), np.nan),
        prediction_lower=prediction_lower,
        prediction_upper=prediction_upper,
        datasets=datasets,
        max_influence=max_influence,
        skew=skew,
    )


def _size_and_credibility(series: _Series, rows: Floats) -> tuple[Floats, Floats]:
    """The size is the units that the smaller class would have at the overall prevalence.

    Its own count would bias the mean of any metric that rises with the prevalence.
    """
    counted = (series.effective_n > 0) & np.isfinite(series.effective_n)
    effective_n = np.where(counted, series.effective_n, 0.0)
    rows = np.where(counted, rows[:, None], 0.0)
    expected = rows * effective_n.sum(axis=0) / rows.sum(axis=0)
    size = np.fmax(expected.clip(effective_n / _SIZE_RANGE, effective_n * _SIZE_RANGE), 1.0)
    units = np.fmax(np.minimum(np.maximum(size, effective_n), rows / 2), 1.0)
    return size, 1 / (1 + (_HALF_CREDIBLE / units) ** 6)


class _Scale(NamedTuple):
    """Stretches a range over all numbers: by the logit for two ends, and the log for one."""

    low: float
    high: float

    def forth(self, value: Floats) -> Floats:
        if np.isfinite(self.low) and np.isfinite(self.high):
            return logit((value - self.low) / (self.high - self.low))
        if np.isfinite(self.low):
            return np.log(value - self.low)
        return -np.log(self.high - value) if np.isfinite(self.high) else value

    def back(self, stretched: Floats) -> Floats:
        if np.isfinite(self.low) and np.isfinite(self.high):
            return self.low + (self.high - self.low) * expit(stretched)
        if np.isfinite(self.low):
            return self.low + np.exp(stretched)
        return self.high - np.exp(-stretched) if np.isfinite(self.high) else stretched

    def slope(self, value: Floats) -> Floats:
        if self == _UNBOUNDED:
            return np.ones(value.shape)
        return 1 / (value - self.low) + 1 / (self.high - value)

    def around(self, value: Floats, stretched: Floats, plain: Floats) -> tuple[Floats, Floats]:
        """Limits at a distance on this scale; for a value at an end, at a plain distance."""
        centre = self.forth(value)
        inside = np.isfinite(centre)
        return (
            np.where(inside, self.back(centre - stretched), value - plain),
            np.where(inside, self.back(centre + stretched), value + plain),
        )


def _members(groups: Indexes) -> list[Indexes]:
    return [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]


def group_totals(values: Floats | Flags, groups: Indexes) -> Floats:
    """The sum of [any, place, class] over each group's places, without the NaNs."""
    known = np.nan_to_num(values)
    return np.stack([known[:, own].sum(axis=1, dtype=float) for own in _members(groups)], axis=1)


def group_means(values: Floats, groups: Indexes) -> Floats:
    count = group_totals(~np.isnan(values), groups)
    return group_totals(values, groups) / np.where(count > 0, count, np.nan)
