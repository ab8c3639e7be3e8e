"""Sums of powers of influences, for single models and for differences between two."""

import numpy as np
from numpy import uint64

from aucdiff.kernels.jit import kernel, summing_kernel

POSITIVE_SQUARES, SQUARES, FOURTHS = range(3)
MOMENTS = 3
# Units of every model that stay in the cache while all pairs pass over them.
TILE = 1024


@kernel
def gather(table: np.ndarray, cells: np.ndarray, model: int, out: np.ndarray) -> None:
    """Copy each row's `table[cell, metric]`, for one or two metrics, to `out[metric, model]`."""
    first, last = out[0, model], out[-1, model]
    if table.shape[1] == 1:
        flat = table.reshape(-1)
        for row in range(len(cells)):
            first[row] = flat[cells[row]]
    else:
        for row in range(len(cells)):
            first[row], last[row] = table[cells[row], 0], table[cells[row], -1]


@summing_kernel
def add_moments(
    values: np.ndarray,
    is_positive: np.ndarray,
    cuts: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out[segment, pair]` the moments of `values[a] - values[b]`, between the cuts.

    Subtracting first keeps the variance of two nearly equal models, which covariances would lose.
    """
    for segment in range(len(cuts) - 1):
        for start in range(cuts[segment], cuts[segment + 1], TILE):
            stop = min(start + TILE, cuts[segment + 1])
            for pair in range(len(pairs)):
                a, b = uint64(pairs[pair, 0]), uint64(pairs[pair, 1])
                positive_squares = squares = fourths = 0.0
                for unit in range(uint64(start), uint64(stop)):
                    gap = values[a, unit] - values[b, unit]
                    square = gap * gap
                    positive_squares += square * is_positive[unit]
                    squares += square
                    fourths += square * square
                out[segment, pair, POSITIVE_SQUARES] += positive_squares
                out[segment, pair, SQUARES] += squares
                out[segment, pair, FOURTHS] += fourths
