"""How a metric's interval is built in a small sample. `docs/methods.md` has the formulas.

A variance that rests on a few misjudged rows is too small just when the value is too good. So
each rule takes the variance at the value under test, and not at the one observed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Floats, Range
from aucdiff.kernels.jit import at_each_point, kernel

# With this many misjudged rows, the reference variance's weight has fallen by a factor e.
FADE = 3.0


class SampledValue(NamedTuple):
    """What a rule knows of some values, at one confidence level. Arrays share their shape."""

    value: Floats
    variance: Floats
    range: Range
    critical: Floats  # Student's two-sided quantile
    # The fields of `SampleInformation`.
    effective_n: Floats
    reference_variance: Floats
    max_influence: Floats
    heavy_row_influence: Floats
    # The distances of the score test's limits, where one row can move the value this far.
    score_distances: Callable[[Floats], Floats]
    # The shift that rows of this influence could cause, and yet all be missing from the sample.
    allowance: Callable[[Floats], Floats]
    # Poisson's one-sided lower limit for the mean of these counts.
    least_expected: Callable[[Floats], Floats]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Each method gives the distances from the values down and up to their limits: [2, ...]."""

    # Whether the value counts calls, so that two models differ by whole rows or not at all.
    counts_calls: bool = False
    # Whether the value depends on the size of a small sample, as a mean over many of them shows.
    drifts: bool = False

    @property
    def is_binomial(self) -> bool:
        """Whether, over independent rows, the variance follows from counts and is not estimated."""
        return False

    def distances(self, sampled: SampledValue) -> Floats:
        raise NotImplementedError

    def classic_distances(self, value: Floats, half_width: Floats) -> Floats:
        return np.array([half_width, half_width])

    def unseen_loss(self, allowance: Floats) -> Floats:
        """What rows that the sample lacks could cost, for a gate."""
        return allowance

    def unbounded_influence(self, largest_seen: Floats, units: Floats) -> Floats:
        """How far one more row could move a value that has no bound."""
        return largest_seen


@dataclass(frozen=True, kw_only=True)
class ShareRule(Rule):
    """Wilson's (1927) interval, for a value whose variance vanishes at both ends of its range."""

    # Whether it is one point of a curve, whose variance need not fall toward the nearer end.
    on_a_curve: bool = False

    @property
    def is_binomial(self) -> bool:
        return self.counts_calls and not self.on_a_curve

    def distances(self, sampled: SampledValue) -> Floats:
        given = (
            sampled.value,
            sampled.variance,
            sampled.critical,
            sampled.effective_n,
            sampled.reference_variance,
        )
        found = at_each_point(_wilson, 6, given, *map(float, sampled.range))
        distances, shares, per_binomial, shortfall = found[:2], found[2:4], found[4], found[5]
        if self.on_a_curve:
            plain = sampled.critical * np.sqrt(sampled.variance)
            least = np.maximum(plain, sampled.allowance(sampled.max_influence))
            distances = np.maximum(distances, least)
        else:
            distances = _in_quadrature(
                distances, sampled.allowance(sampled.max_influence * shortfall)
            )
        if self.is_binomial:
            distances = _for_small_counts(sampled, shares, per_binomial, distances)
        # An unseen heavy row can take at most the part of the range that lies on that side.
        heavy_row = sampled.heavy_row_influence * shares
        if self.counts_calls:
            return _in_quadrature(distances, sampled.allowance(heavy_row))  # a call is lost whole
        return _in_quadrature(distances, sampled.critical * heavy_row)


@dataclass(frozen=True, kw_only=True)
class PrecisionRule(ShareRule):
    """For areas under the precision-recall curve."""

    drifts: bool = True

    def unseen_loss(self, allowance: Floats) -> Floats:
        """A false alarm at the very top lowers the precision of every positive after it."""
        return allowance * np.log1p(1 / allowance)


@dataclass(frozen=True, kw_only=True)
class MeanRule(Rule):
    """The score test of a gap, here the gap to a fixed number."""

    def distances(self, sampled: SampledValue) -> Floats:
        heavy_row = sampled.heavy_row_influence
        distances = sampled.score_distances(sampled.max_influence + heavy_row)
        return _in_quadrature(distances, sampled.critical * heavy_row)


@dataclass(frozen=True, kw_only=True)
class BenefitRule(MeanRule):
    """A true positive and a false one differ in size as the room above and below zero does.

    So an unseen row reaches less far on the side that has less room.
    """

    counts_calls: bool = True

    def distances(self, sampled: SampledValue) -> Floats:
        low, high = sampled.range
        room = np.array([sampled.value - low, high - sampled.value])
        distances = []
        for side, scale in enumerate(room / room.max(axis=0)):
            scaled = sampled._replace(
                max_influence=scale * sampled.max_influence,
                heavy_row_influence=scale * sampled.heavy_row_influence,
            )
            distances.append(super().distances(scaled)[side])
        return np.array(distances)


@dataclass(frozen=True, kw_only=True)
class LogLossRule(MeanRule):
    def unbounded_influence(self, largest_seen: Floats, units: Floats) -> Floats:
        """An outcome with a chance of one in n costs log(n)."""
        return np.maximum(largest_seen, np.log(units) / units)


@dataclass(frozen=True, kw_only=True)
class RatioRule(Rule):
    """Student's interval, on the logarithm."""

    def distances(self, sampled: SampledValue) -> Floats:
        std_error = np.sqrt(sampled.variance + sampled.heavy_row_influence**2)
        return self.classic_distances(sampled.value, sampled.critical * std_error)

    def classic_distances(self, value: Floats, half_width: Floats) -> Floats:
        with np.errstate(over="ignore"):
            factor = np.exp(half_width / np.where(value > 0, value, np.nan))
            return np.array([value - value / factor, value * factor - value])


def _in_quadrature(first: Floats, second: Floats) -> Floats:
    return np.sqrt(first * first + second * second)  # several times as quick as np.hypot


@kernel
def _wilson(given: Floats, out: Floats, low: float, high: float) -> None:
    """The variance at a share x goes as x (1 - x).

    Gives the distances down and up, the shares of the range on those sides, `per_binomial`, and
    how far the variance falls short of the usual one.
    """
    width = high - low
    for at in range(given.shape[1]):
        share = np.minimum(np.maximum((given[0, at] - low) / width, 1e-15), 1 - 1e-15)
        variance, critical = given[1, at] / (width * width), given[2, at]
        effective_n, reference_variance = given[3, at], given[4, at]
        binomial = share * (1 - share)
        # For a proportion this is 1 / n. A value at an end that has a variance would make it inf.
        per_binomial = variance / np.maximum(binomial, math.sqrt(variance) / 4)

        # Until enough rows are misjudged, lean on the variance that is usual for this sample size.
        weight = math.exp(-effective_n * binomial / FADE)
        leaning = per_binomial + weight * np.maximum(reference_variance - per_binomial, 0.0)
        step = leaning * critical * critical
        half_width = math.sqrt(step * (binomial + step / 4))
        inward = step * (0.5 - share)
        out[0, at] = np.maximum(half_width - inward, 0.0) * width / (1 + step)
        out[1, at] = np.maximum(half_width + inward, 0.0) * width / (1 + step)
        out[2, at], out[3, at], out[4, at] = share, 1 - share, per_binomial

        # A value in mid-range has no variance if all rows tie, or none is called, though other rows
        # may differ. This is 0 at either end, and wherever the variance is of the usual size.
        shortfall = np.maximum(1 - per_binomial / reference_variance, 0.0)
        out[5, at] = shortfall * 2 * np.minimum(share, 1 - share)


def _for_small_counts(
    sampled: SampledValue, shares: Floats, per_binomial: Floats, distances: Floats
) -> Floats:
    """Wilson's limit stops too far from an end that only 1 or 2 rows keep the value from.

    Poisson's takes its place (Brown, Cai and DasGupta 2001), and fades out by 3 rows.
    """
    width = sampled.range[1] - sampled.range[0]
    # Where the rows that decide the value are heavier than most, its variance shows fewer of them.
    rows = 1 / np.maximum(1 / sampled.effective_n, per_binomial)
    counts = shares * rows
    is_small = counts < 3
    if not is_small.any():
        return distances
    poisson = np.zeros(counts.shape)
    poisson[is_small] = counts[is_small] - sampled.least_expected(counts[is_small])
    weight = np.clip(3 - counts, 0.0, 1.0)
    excess = np.maximum(poisson * width / rows - distances, 0.0)
    return distances + np.where(is_small, weight * excess, 0.0)
