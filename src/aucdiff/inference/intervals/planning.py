"""How many rows a study needs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from aucdiff.array_types import Flags, Floats
from aucdiff.data.options import check_between, check_level, check_power
from aucdiff.errors import InputError
from aucdiff.inference.distributions import critical, satterthwaite
from aucdiff.inference.estimates import Spread
from aucdiff.inference.intervals.gaps import GapTest

# Below this many of a class, the test is too rough to plan on.
FEWEST_PLANNED = 10
_WIDEST_LOG_GROWTH, _BISECTIONS = 30.0, 36


class SampleSize(NamedTuple):
    rows: int
    positives: int
    negatives: int


def sample_size(
    auc_a: float,
    auc_b: float,
    *,
    prevalence: float,
    correlation: float,
    level: float = 0.95,
    power: float = 0.8,
) -> SampleSize:
    """The test set with which `compare` finds the gap between two ROC areas.

    Scores are taken to be normal with equal spreads, on some scale. With pilot data,
    `Comparison.rows_needed` needs no such assumption.

    Parameters
    ----------
    auc_a, auc_b
        The two models' true ROC areas.
    prevalence
        The share of rows that are positive.
    correlation
        That of the two models' scores within a class. A higher one needs fewer rows, so guess low.
    level
        One minus the chance of a false positive, for one two-sided test.
    power
        The chance of finding the gap.

    Returns
    -------
    SampleSize
        A named tuple of `rows`, `positives` and `negatives`, with at least 10 of each class.

    Examples
    --------
    >>> sample_size(0.85, 0.80, prevalence=0.2, correlation=0.6)
    SampleSize(rows=744, positives=149, negatives=595)
    """
    auc_a, auc_b = (
        check_between(auc_a, "auc_a", 0, 1, 0.85),
        check_between(auc_b, "auc_b", 0, 1, 0.8),
    )
    prevalence = check_between(prevalence, "prevalence", 0, 1, 0.2)
    correlation = check_between(correlation, "correlation", -1, 1, 0.6)
    level, power = check_level(level), check_power(power)
    if auc_a == auc_b:
        raise InputError("auc_a equals auc_b: give the smallest gap that would matter.")

    gap, shares = abs(auc_a - auc_b), np.array([prevalence, 1 - prevalence])
    second, third, fourth = _placement_moments(max(auc_a, auc_b), min(auc_a, auc_b), correlation)
    rows = least = FEWEST_PLANNED / shares.min()
    for _ in range(60):
        inverse = 1 / (rows * shares)
        variance = second * inverse.sum()
        df = satterthwaite(inverse, rows * shares - 1)
        # Near an area of 1, a sample with a small gap has a small standard error too. So the
        # test's margin, gap minus q standard errors, varies less than the gap does.
        skewness = third * (inverse**2).sum() / variance**1.5
        wobble = min((fourth - second**2) * (inverse**3).sum() / variance**2, 1)
        kurtosis = fourth * (inverse**3).sum() / variance**2
        q = float(critical(level, df))
        moments = Spread(*np.array([gap, variance, df, skewness * variance**0.5, 1 / kurtosis]))
        test = GapTest.from_moments(moments, 1.0, least_step=np.zeros(()))
        q *= gap / math.sqrt(variance) / float(test.statistic())
        spread = math.sqrt(max(1 - q * skewness + q * q * wobble / 4, 0))
        needed = q * (1 - wobble / 8) + ndtri(power) * spread
        rows, before = max(rows * needed * math.sqrt(variance) / gap, least), rows
        if abs(rows - before) < 1e-6:
            break
    rows = math.ceil(rows)
    positives = round(rows * prevalence)
    return SampleSize(rows, positives, rows - positives)


def growth_until(is_enough: Callable[[Floats], Flags], shape: tuple[int, ...]) -> Floats:
    """The least factor on a sample's size that is enough, by bisection. NaN where none is."""
    low, high = np.full(shape, -_WIDEST_LOG_GROWTH), np.full(shape, _WIDEST_LOG_GROWTH)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        suffices = is_enough(np.exp(middle))
        low, high = np.where(suffices, low, middle), np.where(suffices, middle, high)
    return np.where(high < _WIDEST_LOG_GROWTH, np.exp(high), np.nan)


def _placement_moments(auc_a: float, auc_b: float, correlation: float) -> list[float]:
    """Central moments 2 to 4 of the gap between a row's two placement values, in either class."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    other = correlation * nodes[:, None] + math.sqrt(1 - correlation**2) * nodes
    shift_a, shift_b = math.sqrt(2) * ndtri([auc_a, auc_b])
    gaps = ndtr(shift_a + nodes[:, None]) - ndtr(shift_b + other) - (auc_a - auc_b)
    return [float(weights @ gaps**power @ weights / (2 * math.pi)) for power in (2, 3, 4)]
