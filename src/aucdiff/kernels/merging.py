"""Steps without row numbers: split the scores by class, sort each, and merge."""

import numpy as np
from numpy import uint64

from aucdiff.kernels.jit import kernel


@kernel
def split(scores: np.ndarray, is_positive: np.ndarray, out: np.ndarray) -> int:
    """Fill `out` with negatives from the front and positives from the back; count the former."""
    front, back = 0, len(scores) - 1
    for row in range(len(scores)):
        # Writing to both ends saves a branch that cannot be predicted.
        score, positive = scores[row], int(is_positive[row] != 0)
        out[uint64(front)] = score
        out[uint64(back)] = score
        front += 1 - positive
        back -= positive
    return front


@kernel
def merge(positives: np.ndarray, negatives: np.ndarray, counts: np.ndarray) -> int:
    """Add sorted negatives to the steps of the sorted positives, and count the steps."""
    step, hit, left = 0, len(positives), len(negatives)
    while hit:
        score, start = positives[uint64(hit - 1)], hit
        while hit and positives[uint64(hit - 1)] == score:
            hit -= 1
        counts[step, 1] = start - hit
        start = left
        while left >= 16 and negatives[uint64(left - 16)] > score:
            left -= 16
        if left >= 16:
            above = 0
            for back in range(16):
                above += negatives[uint64(left - 16 + back)] > score
            left -= above
        while left and negatives[uint64(left - 1)] > score:
            left -= 1
        counts[step, 0] += start - left
        start = left
        while left and negatives[uint64(left - 1)] == score:
            left -= 1
        counts[step, 2] += start - left
        step += 1
    counts[step, 0] += left
    return step + 1
