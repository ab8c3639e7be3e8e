"""The independent units of a test set: rows, or clusters of rows."""

import numpy as np
import pandas as pd

from aucdiff.kernels.tallies import add_by_code
from aucdiff.summaries.problems import Problems


class Units:
    """Units in order of segment. `codes` gives each row's unit, and is `None` for rows."""

    def __init__(self, problems: Problems) -> None:
        self.problems = problems
        self.codes: np.ndarray | None = None
        self.bounds = problems.bounds
        cluster = problems.predictions.cluster
        if cluster is None:
            return
        codes, segments = problems.arranged(cluster.codes), len(problems.bounds) - 1
        if segments == 1 and len(codes) == len(cluster.codes):
            self.codes, self.bounds = codes, np.array([0, len(cluster.names)])
            return
        starts = np.arange(segments + 1) * len(cluster.names)
        # Rows are in order of segment, so first appearances are too.
        codes, used = pd.factorize(problems.by_row(starts[:-1]) + codes)
        self.codes = codes.astype(np.int32)
        self.bounds = np.searchsorted(used // len(cluster.names), np.arange(segments + 1))

    def class_weights(self, is_positive: np.ndarray) -> np.ndarray:
        """The weight that each unit has among the positives, and among the negatives."""
        weights = self.problems.weights
        of_positives = is_positive.astype(np.float64) if weights is None else weights * is_positive
        rows = [of_positives, (1.0 if weights is None else weights) - of_positives]
        if self.codes is None:
            return np.array(rows)
        sums = np.zeros((2, self.bounds[-1]))
        for values, out in zip(rows, sums, strict=True):
            add_by_code(self.codes, values, out)
        return sums

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Sum [..., unit] into [segment, ...]."""
        filled = self.bounds[:-1] < self.bounds[1:]
        sums = np.zeros((*values.shape[:-1], len(filled)))
        sums[..., filled] = np.add.reduceat(values, self.bounds[:-1][filled], axis=-1, dtype=float)
        return sums.T

    def power_sums(self, is_positive: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Sums of the units' weights to the powers 0 to 3, as [power, segment, side]."""
        if self.codes is None and self.problems.weights is None:
            return np.array([rows] * 4)
        weights = self.class_weights(is_positive)
        squares = weights * weights
        return np.array([self.sum(w) for w in (weights > 0, weights, squares, squares * weights)])


def effective_units(power_sums: np.ndarray) -> np.ndarray:
    """How many units of equal weight would tell as much (Kish 1965)."""
    return power_sums[1] ** 2 / np.where(power_sums[0] > 0, power_sums[2], np.inf)


def unbiasing(power_sums: np.ndarray) -> np.ndarray:
    """The factor on influences that repairs their centring: sqrt(n / (n - 1)) for equal weights."""
    count, first, second, third = np.where(power_sums[0] > 1, power_sums, np.nan)
    kept = 1 - 2 * third / (first * second) + second / first**2
    return np.where(count > 1, np.maximum(kept, 1e-12), 1.0) ** -0.5
