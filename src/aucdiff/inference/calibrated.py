"""Intervals and tests that keep their level in small samples. `docs/methods.md` has the formulas.

A variance estimated from few misranked rows is too small just when the area is too high. So each
estimate carries a typical variance for its sample size, whose weight fades as misranked rows mount.
"""

from dataclasses import dataclass

import numpy as np

from aucdiff.inference.distributions import critical, quantile
from aucdiff.kernels.gaps import (
    DF,
    DOUBT,
    FEWEST,
    SHARE,
    TYPICAL,
    VALUE,
    VARIANCE,
    gap_limits,
    gap_spreads,
)

# An area A typically has the variance A (1 - A) (1/positives + 1/negatives) times this.
TYPICAL_VARIANCE = {"roc_auc": 1 / 3, "pr_auc": 1.0}
# The typical variance's weight falls by a factor e with this many misranked rows. A PR area
# hangs on rare negatives at the very top, so it takes longer to trust.
FADE = {"roc_auc": 3.0, "pr_auc": 8.0}


class Areas:
    """Arrays of [model, data set, class, metric], stacked so that they are indexed at once."""

    def __init__(self, stacked: np.ndarray, width: float) -> None:
        self._stacked = stacked
        self.width = width  # the largest possible area
        self.value, self.share = stacked[VALUE], stacked[SHARE]
        self.variance, self.df = stacked[VARIANCE], stacked[DF]  # NaN where there is no interval
        self.fewest = stacked[FEWEST]  # independent units in the smaller class
        self.typical = stacked[TYPICAL]  # the typical variance over A (1 - A)
        self.doubt = stacked[DOUBT]  # its weight

    @classmethod
    def of(
        cls,
        value: np.ndarray,
        variance: np.ndarray,
        df: np.ndarray,
        fewest: np.ndarray,
        typical: np.ndarray,
        fade: np.ndarray,
        width: float,
    ) -> "Areas":
        """From arrays that broadcast."""
        areas = cls(np.empty((DOUBT + 1, *value.shape)), width)
        areas.value[...], areas.variance[...] = value, variance
        areas.fewest[...], areas.typical[...] = fewest, typical
        areas.df[...] = capped(df, areas.fewest)
        areas.share[...] = share = np.minimum(areas.value / width, 1.0)
        areas.doubt[...] = np.exp(areas.fewest * share * (share - 1.0) / fade)
        return areas

    def paired(self, pairs: np.ndarray, axis: int = 0) -> tuple["Areas", "Areas"]:
        """The first and the second of each pair of models, or of data sets."""
        first, second = (self._stacked.take(pairs[:, side], axis + 1) for side in (0, 1))
        return Areas(first, self.width), Areas(second, self.width)

    def variance_if(self, share: np.ndarray) -> np.ndarray:
        """The variance, moved toward the typical one of an area that fills this share."""
        typical = self.typical * share * (1.0 - share) * self.width**2
        return self.variance + self.doubt * np.maximum(typical - self.variance, 0.0)

    def limits(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """A score interval, as Wilson's: the variance at x is taken to go as x (1 - x)."""
        share = self.share
        inside = np.minimum(np.maximum(share, 1e-15), 1 - 1e-15)
        binomial = inside * (1.0 - inside)
        step = self.variance_if(inside) / binomial * (critical(level, self.df) / self.width) ** 2
        half = np.sqrt(step * (binomial + step / 4.0))
        centre, scale = share + step / 2.0, self.width / (1.0 + step)
        lower, upper = (centre - half) * scale, (centre + half) * scale
        lower, upper = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return np.maximum(lower, 0.0), np.minimum(upper, self.width)


@dataclass
class Gaps:
    """Differences between areas, as [pair, data set, class, metric].

    The variance under the hypothesis of a gap x is `std_error` squared at zero and at the observed
    gap, and grows with x elsewhere: a real gap needs rows on which the models differ.
    """

    value: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    std_error: np.ndarray
    growth: np.ndarray
    width: float

    @classmethod
    def between(cls, one: Areas, other: Areas, variance: np.ndarray, df: np.ndarray) -> "Gaps":
        """The gaps between two sets of areas, given their variance."""
        spreads = np.empty((2, *variance.shape))
        flat = (side._stacked.reshape(len(side._stacked), -1) for side in (one, other))
        gap_spreads(*flat, variance.ravel(), one.width, spreads.reshape(2, -1))
        df = capped(df, np.minimum(one.fewest, other.fewest))
        return cls(one.value - other.value, variance, df, spreads[0], spreads[1], one.width)

    def statistic(self, null: float = 0.0) -> np.ndarray:
        """The observed gap's distance from a hypothetical one, in standard errors."""
        at_zero = self.value / self.std_error
        if null == 0:
            return at_zero
        size, toward = np.abs(self.value), np.where(self.value < 0, -null, null)
        between = toward * (1 - toward / np.where(size > 0, size, np.inf))
        extra = np.where(toward > size, toward - size, np.where(toward > 0, between, -toward))
        found = (self.value - null) / np.sqrt(self.std_error**2 + self.growth * extra)
        # What rules out zero rules out everything beyond it.
        return np.where((toward < 0) & (np.abs(at_zero) > np.abs(found)), at_zero, found)

    def limits(self, level: float, power: float) -> np.ndarray:
        """The ends of the gaps that `statistic` does not reject, and the detectable gap."""
        quantiles = critical(level, self.df)
        distances = (quantiles, reach(quantiles, power, self.df))
        stacked = np.array([self.value, self.std_error, self.growth, *distances])
        out = np.empty((3, *self.value.shape))
        gap_limits(stacked.reshape(5, -1), self.width, out.reshape(3, -1))
        return out

    def variance_at(self, gap: float) -> np.ndarray:
        """The variance to expect if the true gap had this size."""
        return self.std_error**2 + self.growth * np.maximum(gap - np.abs(self.value), 0)


def capped(df: np.ndarray, fewest: np.ndarray) -> np.ndarray:
    """No more degrees of freedom than two classes as small as the smaller would give."""
    return np.minimum(df, np.maximum(fewest + fewest, 1.0))


def reach(critical_value: np.ndarray, power: float, df: np.ndarray | float) -> np.ndarray:
    """The standard errors between zero and a gap that is found with this power."""
    return critical_value + quantile(power, df)
