"""Number the distinct strings among millions, with no Python object for each.

String `k` is the bytes from `offsets[k]` up to `offsets[k + 1]`. `words[at]` is the eight bytes
from `at` on, so a string is read in a step or two.
"""

import numpy as np
from numpy import int64, uint64

from aucdiff.kernels.jit import inlined, kernel

ONE, EIGHT, HALF = uint64(1), uint64(8), uint64(32)
_BATCH = 256


@inlined
def _word(words: np.ndarray, at: uint64, end: uint64) -> uint64:
    """Up to eight bytes before `end`. The last few bytes are read from further back."""
    start = min(at, uint64(len(words) - 1))
    unwanted = EIGHT * (EIGHT - min(end - at, EIGHT))
    return words[start] >> (EIGHT * (at - start)) << unwanted


@kernel
def match_two(
    words: np.ndarray, offsets: np.ndarray, second: int, codes: np.ndarray, rows: tuple
) -> int:
    """Code as 0 the strings that equal the first, and as 1 those that equal the `second`.

    Stops at the first other string and gives its row, or else 0.
    """
    one, two = uint64(offsets[1] - offsets[0]), uint64(offsets[second + 1] - offsets[second])
    wanted = np.zeros((int64(max(one, two)) // 8 + 1, 2), uint64)
    for side in range(2):
        start, stop = offsets[side * second], offsets[side * second + 1]
        for place in range(start, stop, 8):
            wanted[(place - start) // 8, side] = _word(words, uint64(place), uint64(stop))
    for row in range(uint64(rows[0]), uint64(rows[1])):
        at, end, index = uint64(offsets[row]), uint64(offsets[row + ONE]), uint64(0)
        unlike_one, unlike_two = (end - at) ^ one, (end - at) ^ two
        while at < end and index < uint64(len(wanted)):
            word = _word(words, at, end)
            unlike_one |= word ^ wanted[index, 0]
            unlike_two |= word ^ wanted[index, 1]
            at, index = at + EIGHT, index + ONE
        if (unlike_one != 0) & (unlike_two != 0):
            return int(int64(row))
        codes[row] = unlike_one != 0
    return 0


@kernel
def hash_strings(
    words: np.ndarray, offsets: np.ndarray, seed: int, hashes: np.ndarray, rows: tuple
) -> None:
    factor = uint64(0x9E3779B97F4A7C15) + uint64(2 * seed)
    for row in range(uint64(rows[0]), uint64(rows[1])):
        at, end = uint64(offsets[row]), uint64(offsets[row + ONE])
        mixed = (end - at) * factor
        while at < end:
            # With one round, some pairs of strings would collide under every seed.
            mixed = (mixed ^ _word(words, at, end)) * factor
            mixed = (mixed ^ (mixed >> HALF)) * factor
            mixed ^= mixed >> HALF
            at += EIGHT
        hashes[row] = mixed


@kernel
def number_hashes(
    hashes: np.ndarray, slots: np.ndarray, codes: np.ndarray, first_rows: np.ndarray
) -> int:
    """Number the hashes as they appear, and count them. Rarely, two that differ share a number.

    `slots` is zeroed, and its size is a power of two above the number of rows. A used slot holds
    half of a hash, then one more than its number.
    """
    mask, count = uint64(len(slots) - 1), uint64(0)
    for start in range(0, len(hashes), _BATCH):
        rows = range(uint64(start), uint64(min(start + _BATCH, len(hashes))))
        for row in rows:  # with no branch to mispredict, these reads overlap and warm the cache
            codes[row] = slots[hashes[row] & mask]
        for row in rows:
            at, half = hashes[row] & mask, hashes[row] >> HALF
            while slots[at] and slots[at] >> HALF != half:
                at = (at + ONE) & mask
            if not slots[at]:
                first_rows[count] = row
                count += ONE
                slots[at] = (half << HALF) | count
            codes[row] = slots[at] - ONE
    return int(count)


@kernel
def match_first_rows(
    words: np.ndarray, offsets: np.ndarray, codes: np.ndarray, first_rows: np.ndarray, rows: tuple
) -> bool:
    """Whether each string in a range of rows equals the first that has its code."""
    unlike, others = uint64(0), np.empty((_BATCH, 3), uint64)
    for start in range(uint64(rows[0]), uint64(rows[1]), uint64(_BATCH)):
        batch = range(uint64(min(_BATCH, rows[1] - int64(start))))
        # Each read needs the one before, so each has a short loop in which many can overlap.
        for k in batch:
            others[k, 0] = first_rows[uint64(codes[start + k])]
        for k in batch:
            others[k, 0], others[k, 1] = offsets[others[k, 0]], offsets[others[k, 0] + ONE]
        for k in batch:
            others[k, 2] = words[min(others[k, 0], uint64(len(words) - 1))]
        for k in batch:
            at, end = uint64(offsets[start + k]), uint64(offsets[start + k + ONE])
            other, other_end = others[k, 0], others[k, 1]
            if end - at != other_end - other:
                return False
            while at < end:
                unlike |= _word(words, at, end) ^ _word(words, other, other_end)
                at, other = at + EIGHT, other + EIGHT
    return not unlike
