"""Single passes that input checks need."""

import numpy as np

from aucdiff.kernels.jit import kernel


@kernel
def count_nan(values: np.ndarray) -> int:
    count = 0
    for row in range(values.size):
        count += values[row] != values[row]
    return count


@kernel
def flag_ones(labels: np.ndarray, flags: np.ndarray) -> int:
    """Flag the labels that are 1 and count them. -1 if some label is neither 0 nor 1."""
    ones = 0
    zeros = 0
    for row in range(labels.size):
        flags[row] = labels[row] == 1
        ones += labels[row] == 1
        zeros += labels[row] == 0
    return ones if ones + zeros == labels.size else -1


@kernel
def code_by_hash(words: np.ndarray, slots: np.ndarray, codes: np.ndarray) -> int:
    """Number the distinct rows of `words` as they appear, and return how many there are.

    `slots` is a zeroed hash table whose size is a power of two above the number of rows.
    A used slot holds one more than the first row that has its value.
    """
    mask = np.uint64(slots.size - 1)
    count = 0
    for row in range(words.shape[0]):
        mixed = np.uint64(0)
        for k in range(words.shape[1]):
            mixed = (mixed ^ np.uint64(words[row, k])) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        while True:
            first = slots[mixed & mask] - 1
            if first < 0:
                slots[mixed & mask] = row + 1
                codes[row] = count
                count += 1
                break
            same = True
            for k in range(words.shape[1]):
                same &= words[row, k] == words[first, k]
            if same:
                codes[row] = codes[first]
                break
            mixed += np.uint64(1)
    return count
