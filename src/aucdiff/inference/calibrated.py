"""Intervals and tests that keep their level in small samples. `docs/methods.md` has the formulas.

A variance estimated from few misranked rows is too small just when the area is too high. So each
estimate carries a typical variance for its sample size, whose weight fades as misranked rows mount.
"""

from dataclasses import dataclass

import numpy as np

from aucdiff.inference.distributions import critical, quantile

# An area A typically has the variance A (1 - A) (1/positives + 1/negatives) times this.
TYPICAL_VARIANCE = {"roc_auc": 1 / 3, "pr_auc": 1.0}
# The typical variance's weight falls by a factor e with this many misranked rows. A PR area
# hangs on rare negatives at the very top, so it takes longer to trust.
FADE = {"roc_auc": 3.0, "pr_auc": 8.0}
# Two unrelated models differ by at least this much on the placement of some one row.
LEAST_DISAGREEMENT = 0.4


@dataclass
class Areas:
    """Arrays that broadcast to [model, data set, class, metric]."""

    value: np.ndarray
    variance: np.ndarray  # NaN where there can be no interval
    df: np.ndarray
    fewest: np.ndarray  # independent units in the smaller class
    typical: np.ndarray  # the typical variance over A (1 - A)
    fade: np.ndarray  # by metric
    width: float  # the largest possible area

    def __getitem__(self, index: tuple | np.ndarray) -> "Areas":
        stacked = np.empty((5, *self.value.shape))
        stacked[0], stacked[1], stacked[2] = self.value, self.variance, self.df
        stacked[3], stacked[4] = self.fewest, self.typical
        value, variance, df, fewest, typical = (array[index] for array in stacked)
        return Areas(value, variance, df, fewest, typical, self.fade, self.width)

    @property
    def share(self) -> np.ndarray:
        return np.minimum(self.value / self.width, 1)

    @property
    def doubt(self) -> np.ndarray:
        """The weight of the typical variance."""
        share = self.share
        return np.exp(self.fewest * share * (share - 1) / self.fade)

    def variance_if(self, share: np.ndarray) -> np.ndarray:
        """The variance, moved toward the typical one of an area that fills this share."""
        typical = self.typical * share * (1 - share) * self.width**2
        return self.variance + self.doubt * np.maximum(typical - self.variance, 0)

    def limits(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """A score interval, as Wilson's: the variance at x is taken to go as x (1 - x)."""
        share = self.share
        inside = np.minimum(np.maximum(share, 1e-15), 1 - 1e-15)
        binomial = inside * (1 - inside)
        step = self.variance_if(inside) / binomial * (critical(level, self.df) / self.width) ** 2
        half = np.sqrt(step * (binomial + step / 4))
        centre, scale = share + step / 2, self.width / (1 + step)
        lower, upper = (centre - half) * scale, (centre + half) * scale
        lower, upper = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return np.maximum(lower, 0), np.minimum(upper, self.width)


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
    def between(
        cls,
        areas: Areas,
        a: tuple | np.ndarray,
        b: tuple | np.ndarray,
        variance: np.ndarray,
        df: np.ndarray,
    ) -> "Gaps":
        """The gaps between the areas at two indexes, given their variance."""
        one, other = areas[a], areas[b]
        apart = one.variance + other.variance
        unrelated = np.fmin(variance / np.where(apart > 0, apart, np.nan), 1)
        unrelated[variance == 0] = 1
        fewest = np.minimum(one.fewest, other.fewest)
        floor = LEAST_DISAGREEMENT * areas.width * unrelated**2 / fewest
        growth = np.maximum(one.doubt * one.typical, other.doubt * other.typical) * areas.width / 2
        std_error = np.maximum(np.sqrt(variance), floor)
        return cls(
            one.value - other.value, variance, capped(df, fewest), std_error, growth, areas.width
        )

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

    def limits(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The gaps that `statistic` does not reject."""
        squared = critical(level, self.df) ** 2
        size, plain, step = np.abs(self.value), squared * self.std_error**2, squared * self.growth
        far = size + _root(1, step, plain)
        short_of_zero = size - _root(1 + step / np.maximum(size, 1e-100), step, plain)
        past_zero = -_root(1, step - 2 * size, np.maximum(plain - size**2, 0))
        near = np.where(size**2 > plain, short_of_zero, past_zero)
        lower, upper = np.where(self.value < 0, (-far, -near), (near, far))
        return np.maximum(lower, -self.width), np.minimum(upper, self.width)

    def variance_at(self, gap: float) -> np.ndarray:
        """The variance to expect if the true gap had this size."""
        return self.std_error**2 + self.growth * np.maximum(gap - np.abs(self.value), 0)

    def detectable(self, level: float, power: float) -> np.ndarray:
        """The true gap that the test finds with this probability."""
        squared = reach(level, power, self.df) ** 2
        size, plain, step = np.abs(self.value), squared * self.std_error**2, squared * self.growth
        beyond = size + _root(1, step - 2 * size, np.maximum(plain - size**2, 0))
        return np.where(size**2 > plain, np.sqrt(plain), beyond)


def capped(df: np.ndarray, fewest: np.ndarray) -> np.ndarray:
    """No more degrees of freedom than two classes as small as the smaller would give."""
    return np.minimum(df, np.maximum(2 * fewest, 1))


def reach(level: float, power: float, df: np.ndarray | float) -> np.ndarray:
    """The standard errors between zero and a gap that is found with this power."""
    return critical(level, df) + quantile(power, df)


def _root(a: np.ndarray | float, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The larger x with a x^2 = b x + c."""
    return (b + np.sqrt(b * b + 4 * a * c)) / (2 * a)
