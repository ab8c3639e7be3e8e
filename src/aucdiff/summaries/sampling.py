"""How much the rows above a threshold tell, when they have weights or come in clusters.

Every interval here is Wilson's on an effective number of rows, which is taken at the threshold
itself: weights that depend on the score make one number for the whole curve too hopeful.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from aucdiff.kernels import rates
from aucdiff.kernels.areas import POSITIVE_ROWS, POSITIVES
from aucdiff.kernels.rates import BY_WHOLE, MIXED, MOMENTS, SQUARES
from aucdiff.kernels.tallies import add_by_code, rows_by_code
from aucdiff.summaries.problems import Problems
from aucdiff.summaries.steps import Steps

POSITIVE, NEGATIVE = 0, 1


def wilson(rate: np.ndarray, size: np.ndarray, z: float) -> np.ndarray:
    """The lower and the upper limits, along a new first axis."""
    rate, size = np.broadcast_arrays(rate, size)
    out = np.empty((2, rate.size))
    rates.wilson(*(np.require(a.ravel(), float, "CW") for a in (rate, size)), z, out)
    return out.reshape(2, *rate.shape)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient that is quietly NaN for 0/0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return top / bottom


@dataclass
class Sampling:
    """A curve, and how its rows were sampled. Methods take arrays of steps and their segments."""

    steps: Steps
    level: float
    # The sums of the squared weights, shaped as `steps.counts`. None for equal weights.
    squares: np.ndarray | None = None
    # From `kernels.rates.cluster_moments`. None for independent rows.
    moments: np.ndarray | None = None
    members: np.ndarray | None = None

    @classmethod
    def of(cls, problems: Problems, steps: Steps, level: float) -> "Sampling":
        """The steps must have `cells` if `needs_cells(problems)`."""
        sampling, weights, cluster = (
            cls(steps, level),
            problems.weights,
            problems.predictions.cluster,
        )
        if weights is not None:
            sampling.squares = np.zeros(steps.counts.shape)
            add_by_code(steps.cells, weights * weights, sampling.squares.reshape(-1))
        if cluster is not None:
            assert steps.cells is not None
            sampling.moments = np.zeros((MOMENTS, len(steps.counts)))
            sampling.members = np.zeros((2, len(steps.frame)))
            rates.cluster_moments(
                *rows_by_code(steps.cells, steps.counts.size),
                steps.bounds,
                np.require(problems.arranged(cluster.codes), requirements="W"),
                np.empty(0) if weights is None else weights,
                np.zeros((len(cluster.names), 4)),
                sampling.moments,
                sampling.members,
            )
        return sampling

    @cached_property
    def z(self) -> float:
        return float(ndtri((1 + self.level) / 2))

    @cached_property
    def called(self) -> np.ndarray:
        """The true and the false positives at the end of each step."""
        return self._running(self.steps.counts)

    def total(self, side: int, segment: np.ndarray) -> np.ndarray:
        return self.steps.frame[:, POSITIVES + side][segment]

    def last_step(self, segment: np.ndarray) -> np.ndarray:
        return self.steps.bounds[1:][segment] - 1

    def size(self, side: int, step: np.ndarray, segment: np.ndarray) -> np.ndarray:
        """The independent rows of equal weight that would tell as much about one class's rate."""
        size = self.steps.frame[:, POSITIVE_ROWS + side][segment]
        if self.squares is None and self.moments is None:
            return size
        total, last = self.total(side, segment), self.last_step(segment)
        rate = ratio(self.called[side, step], total)

        def equivalent(squares: np.ndarray, by_whole: np.ndarray) -> np.ndarray:
            spread = squares[step] - 2 * rate * by_whole[step] + rate**2 * squares[last]
            # A rate of 0 or 1 shows no spread, so each unit counts as a whole (Kish 1965).
            local = ratio(rate * (1 - rate), np.maximum(spread, 0))
            return total**2 * np.where(rate * (1 - rate) > 0, local, ratio(1.0, squares[last]))

        with np.errstate(invalid="ignore"):
            if self.squares is not None:
                squares = self._called_squares[side]
                size = np.minimum(equivalent(squares, squares), total**2 / squares[last])
            if self.moments is not None:
                clusters = equivalent(self.moments[SQUARES + side], self.moments[BY_WHOLE + side])
                size = np.minimum(size, clusters) / self._penalty[side, segment]
        return size

    def precision_limits(
        self, tp: np.ndarray, fp: np.ndarray, step: np.ndarray, segment: np.ndarray
    ) -> np.ndarray:
        """Limits for the precision at a fixed threshold."""
        if self.squares is None and self.moments is None:
            return wilson(ratio(tp, tp + fp), tp + fp, self.z)
        # Each class is counted in its own unit of weight, so that no false positive among a few
        # heavy negatives is not taken for none among many.
        units = self._units_of_weight(step, segment)
        hits, misses = tp / units[0], fp / units[1]
        limits = wilson(ratio(hits, hits + misses), hits + misses, self.z)
        return limits * units[0] / (limits * units[0] + (1 - limits) * units[1])

    def _units_of_weight(self, step: np.ndarray, segment: np.ndarray) -> np.ndarray:
        """The variance over the mean, of the true and of the false positives."""
        step, segment = np.broadcast_arrays(step, segment)
        last, called = self.last_step(segment), self.called[:, step]

        def dispersion(squares: np.ndarray) -> np.ndarray:
            overall = ratio(squares[:, last], self.called[:, last])
            return np.where(called > 0, ratio(squares[:, step], called), overall)

        units = np.ones(called.shape)
        if self.squares is not None:
            units = dispersion(self._called_squares)
        if self.moments is not None:
            clusters = dispersion(self.moments[SQUARES : SQUARES + 2])
            # Counts that rise and fall together, cluster by cluster, leave their ratio alone.
            shared = ratio(2 * self.moments[MIXED, step], (clusters * called[::-1]).sum(axis=0))
            units = np.maximum(units, clusters * (1 - np.nan_to_num(shared)))
            units *= self._penalty[:, segment]
        return units

    @cached_property
    def _called_squares(self) -> np.ndarray:
        assert self.squares is not None
        return self._running(self.squares)

    @cached_property
    def _penalty(self) -> np.ndarray:
        """What estimating a variance from a few clusters costs: NaN for fewer than two."""
        assert self.members is not None
        df = np.where(self.members > 1, self.members - 1, np.nan)
        return (stdtrit(df, (1 + self.level) / 2) / self.z) ** 2 * self.members / df

    def _running(self, table: np.ndarray) -> np.ndarray:
        out = np.empty((2, len(table)))
        rates.running_totals(table, self.steps.bounds, out)
        return out


def needs_cells(problems: Problems) -> bool:
    return problems.weights is not None or problems.predictions.cluster is not None
