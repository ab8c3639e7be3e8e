"""Intervals and tests that keep their level in small samples. `docs/methods.md` has the formulas."""

from typing import NamedTuple

import numpy as np

from aucdiff.inference.distributions import critical, p_value, quantile
from aucdiff.inference.evidence import Estimate


def area_limits(area: Estimate, is_roc: np.ndarray, width: float, level: float) -> tuple:
    half = critical(level, area.df) * np.sqrt(area.variance)
    return np.maximum(area.value - half, 0), np.minimum(area.value + half, width)


class GapTest(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray
    std_error: np.ndarray
    statistic: np.ndarray
    p_value: np.ndarray
    detectable: np.ndarray


def gap_statistic(gap: Estimate, null: float, width: float) -> np.ndarray:
    return (gap.value - null) / np.sqrt(np.maximum(gap.variance, 1e-12))


def gap_test(gap: Estimate, width: float, level: float, power: float) -> GapTest:
    std_error = np.sqrt(gap.variance)
    half, statistic = critical(level, gap.df) * std_error, gap_statistic(gap, 0, width)
    detectable = half + quantile(power, gap.df) * std_error
    limits = (gap.value - half, gap.value + half)
    return GapTest(*limits, std_error, statistic, p_value(statistic, gap.df), detectable)
