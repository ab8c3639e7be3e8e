"""The standard error and limits of each gap between two areas: see `inference.calibrated`."""

import math

import numpy as np

from aucdiff.kernels.jit import inlined, kernel

# The rows of a stack of areas.
VALUE, SHARE, VARIANCE, DF, FEWEST, TYPICAL, DOUBT = range(7)
# Two unrelated models differ by at least this much on the placement of some one row.
LEAST_DISAGREEMENT = 0.4


@kernel
def gap_spreads(
    one: np.ndarray, other: np.ndarray, variances: np.ndarray, width: float, out: np.ndarray
) -> None:
    """Each gap's standard error, and the growth of its variance with a hypothetical gap."""
    for at in range(len(variances)):
        variance, apart = variances[at], one[VARIANCE, at] + other[VARIANCE, at]
        unrelated = variance / apart if 0 < variance < apart else 1.0
        fewest = min(one[FEWEST, at], other[FEWEST, at])
        floor = LEAST_DISAGREEMENT * width * unrelated * unrelated / fewest
        plain = math.sqrt(variance)
        out[0, at] = floor if floor > plain else plain
        doubted = max(one[DOUBT, at] * one[TYPICAL, at], other[DOUBT, at] * other[TYPICAL, at])
        out[1, at] = doubted * width / 2


@inlined
def _root(a: float, b: float, c: float) -> float:
    """The larger x with a x^2 = b x + c."""
    return (b + math.sqrt(b * b + 4 * a * c)) / (2 * a)


@kernel
def gap_limits(gaps: np.ndarray, width: float, out: np.ndarray) -> None:
    """The lower and upper limits, and the detectable gap.

    `gaps` stacks the value, standard error and growth; then the standard errors from a gap to its
    limit, and those from zero to a detectable gap.
    """
    for at in range(gaps.shape[1]):
        value, variance, growth = gaps[0, at], gaps[1, at] * gaps[1, at], gaps[2, at]
        size, critical, reach = abs(value), gaps[3, at], gaps[4, at]
        plain, step = critical * critical * variance, critical * critical * growth
        far = size + _root(1.0, step, plain)
        if size * size > plain:
            near = size - _root(1 + step / size, step, plain)
        else:
            near = -_root(1.0, step - 2 * size, plain - size * size)
        lower, upper = (-far, -near) if value < 0 else (near, far)
        out[0, at] = -width if lower < -width else lower
        out[1, at] = width if upper > width else upper
        plain, step = reach * reach * variance, reach * reach * growth
        if size * size > plain:
            out[2, at] = math.sqrt(plain)
        else:
            out[2, at] = size + _root(1.0, step - 2 * size, plain - size * size)
