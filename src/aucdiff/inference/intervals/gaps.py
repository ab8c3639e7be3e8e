"""The test of any hypothetical gap, and the interval of those that it does not reject.

The rows' influences are stood in for by wins and losses of one size that have the same moments.
The score test for wins minus losses (Tango 1998, in its Poisson limit) is then inverted.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from aucdiff.array_types import Floats, Indexes
from aucdiff.inference.distributions import critical, quantile
from aucdiff.inference.estimates import Spread
from aucdiff.kernels.jit import at_each_point, kernel

# Two unrelated models differ on some row by at least the root of this share of a row's reach.
DISAGREEMENT = 0.1


class GapResults(NamedTuple):
    statistic: Floats
    lower: Floats
    upper: Floats
    # The gap that the test finds with the power asked for, were its wins and losses not skewed.
    detectable: Floats


@dataclass
class GapTest:
    """Gaps between two values, as [pair, place, class]. By default, a plain t test."""

    value: Floats
    variance: Floats
    df: Floats
    width: float  # the largest possible gap
    third_moment: Floats | float = 0.0  # the sum of the cubed influences
    step: Floats | float = 0.0  # the size of one win or loss
    is_score_test: bool = False

    @classmethod
    def from_moments(cls, gaps: Spread, width: float, least_step: Floats) -> Self:
        # Normal influences would have a fourth moment of 3 variance^2 / df, and count as no step.
        from_kurtosis = gaps.variance * (1 / gaps.dominant - 3 / gaps.df)
        step = np.sqrt(np.fmax(np.maximum(from_kurtosis, gaps.skew**2), least_step**2))
        third_moment = gaps.skew * gaps.variance
        return cls(gaps.value, gaps.variance, gaps.df, width, third_moment, step, True)

    def statistic(self, null: float = 0.0) -> Floats:
        """The observed gap's distance from a hypothetical one, on the scale of Student's t."""
        return self._solved(self.value - null, 0.0, 0.0)[0]

    def distances(self, needed: Floats) -> Floats:
        """How far below and above the gap `statistic` reaches `needed`."""
        return self._solved(self.value, needed, 0.0)[1:3]

    def limits(self, level: float) -> tuple[Floats, Floats]:
        return self._within_range(self.distances(critical(level, self.df)))

    def results(self, level: float, power: float) -> GapResults:
        needed, by_luck = critical(level, self.df), quantile(power, self.df)
        solved = self._solved(self.value, needed, by_luck)
        return GapResults(solved[0], *self._within_range(solved[1:3]), solved[3])

    def gathered(self, pair: Indexes, sign: Floats) -> Self:
        """For each [any, place, class], the test of that pair, turned round by a sign of -1."""

        def taken(values: Floats | float) -> Floats:
            return np.take_along_axis(np.broadcast_to(values, self.value.shape), pair, axis=0)

        return replace(
            self,
            value=sign * taken(self.value),
            variance=taken(self.variance),
            df=taken(self.df),
            third_moment=sign * taken(self.third_moment),
            step=taken(self.step),
        )

    def grown(self, growth: Floats, fixed_df: bool) -> Self:
        """The same gap, from a sample that is `growth` times as large."""
        df = self.df if fixed_df else np.maximum((self.df + 1) * growth - 1, 1.0)
        return replace(
            self,
            variance=self.variance / growth,
            df=df,
            third_moment=self.third_moment / growth**2,
            step=self.step / growth,
        )

    def _solved(self, gap: Floats, needed: Floats | float, by_luck: Floats | float) -> Floats:
        given = (gap, self.variance, self.third_moment, self.step, needed, by_luck)
        return at_each_point(_solve, 4, given, self.is_score_test)

    def _within_range(self, distances: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.value - distances[0], self.value + distances[1]
        return np.maximum(lower, -self.width), np.minimum(upper, self.width)


@kernel
def _solve(given: Floats, out: Floats, is_score_test: bool) -> None:
    """The statistic against no gap, the distances down and up, and the detectable gap."""
    for at in range(given.shape[1]):
        gap, variance, third_moment, step = given[0, at], given[1, at], given[2, at], given[3, at]
        needed, by_luck = given[4, at], given[5, at]

        # The variance if the true gap were 0.
        half = variance / 2
        squared = half * half - third_moment * gap + (step * gap) * (step * gap)
        at_null = np.maximum(variance, half + math.sqrt(np.maximum(squared, 0.0)))
        out[0, at] = gap / math.sqrt(at_null)
        if at_null == 0 and not is_score_test:
            out[0, at] = math.nan  # the textbooks have no test then
        elif at_null == 0 and gap == 0:
            out[0, at] = 0.0

        # The limits are two roots of a cubic.
        at_limit = variance + (needed * step) * (needed * step)
        scale = math.sqrt(at_limit / 3)
        cosine = needed * third_moment / (2 * scale * scale * scale) if scale > 0 else 0.0
        angle = math.acos(np.minimum(np.maximum(cosine, -1.0), 1.0))
        std_error = math.sqrt(variance)
        out[1, at] = needed * np.maximum(2 * scale * math.cos((math.pi - angle) / 3), std_error)
        out[2, at] = needed * np.maximum(2 * scale * math.cos(angle / 3), std_error)
        out[3, at] = (needed + by_luck) * math.sqrt(at_limit)


def allowance(influence: Floats, width: float, level: float) -> Floats:
    """The shift that rows of this influence could cause, and yet all be missing from a sample.

    It is the exact limit for no events, or rule of three: 3.7 rows at a two-sided 95%.
    """
    exponent = math.log((1 - level) / 2) * influence
    return -exponent if math.isinf(width) else -width * np.expm1(exponent / width)
