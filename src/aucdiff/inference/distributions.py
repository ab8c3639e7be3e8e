"""Tails of Student's t, which is the normal at infinite degrees of freedom, and Holm's method."""

import sys

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from aucdiff.array_types import Floats
from aucdiff.kernels.threads import each

# A quantile takes as long as ranking this many rows.
_ROWS_PER_QUANTILE, _QUANTILES_PER_JOB = 40, 2000


def quantile(probability: ArrayLike, df: ArrayLike = np.inf) -> Floats:
    if np.ndim(probability) or not isinstance(df, np.ndarray) or df.size <= _QUANTILES_PER_JOB:
        return stdtrit(df, probability)
    if (df == df.flat[0]).all():
        return np.full(df.shape, stdtrit(df.flat[0], probability))
    pieces = np.array_split(df.ravel(), df.size // _QUANTILES_PER_JOB + 1)
    found = each(lambda piece: stdtrit(piece, probability), pieces, df.size * _ROWS_PER_QUANTILE)
    return np.concatenate(found).reshape(df.shape)


def critical(level: float, df: ArrayLike = np.inf) -> Floats:
    """The half-width, in standard errors, of a two-sided interval."""
    return quantile((1 + level) / 2, df)


def standardised(estimate: Floats, std_error: Floats) -> Floats:
    """The test statistic: NaN where there is no spread, never infinite."""
    return estimate / np.where(std_error > 0, std_error, np.nan)


def p_value(statistic: Floats, df: ArrayLike, alternative: str = "two-sided") -> Floats:
    if alternative == "two-sided":
        tail = 2.0 * stdtr(df, -np.abs(statistic))
    else:
        tail = stdtr(df, -statistic if alternative == "greater" else statistic)
    return np.maximum(tail, sys.float_info.min)  # an underflow is not a certainty


def satterthwaite(variances: Floats, df: Floats) -> Floats:
    """The degrees of freedom of a sum along the first axis. NaN where the sum is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = variances / variances.sum(axis=0)  # whose squares cannot overflow
        return 1 / (shares**2 / df).sum(axis=0)


def adjusted(p_values: Floats, method: str = "holm") -> Floats:
    """Adjust each family along the first axis. A NaN is no test, and does not count."""
    if method == "none" or len(p_values) < 2:
        return p_values
    tests = (~np.isnan(p_values)).sum(axis=0)
    if method == "bonferroni":
        return np.minimum(p_values * tests, 1)
    order = np.argsort(p_values, axis=0)
    earlier = np.arange(len(p_values)).reshape(-1, *[1] * (p_values.ndim - 1))
    stepped = np.take_along_axis(p_values, order, axis=0) * (tests - earlier)
    result = np.empty_like(p_values)
    np.put_along_axis(result, order, np.minimum(np.maximum.accumulate(stepped), 1), axis=0)
    return result
