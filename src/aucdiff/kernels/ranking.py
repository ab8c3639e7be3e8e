"""Rank rows by sorting one packed word a row, and count them into steps.

A word holds, from the top: the leading bits of the score's key, a bit that is set for a negative,
and the row number. So words sort by falling score, with positives first among ties.
"""

import numpy as np
from numpy import int64, uint64

from aucdiff.kernels.jit import inlined, kernel

# Up to here an insertion sort beats a call to NumPy.
SHORT = 24
ONE = uint64(1)


@inlined
def _key(bits: int, magnitude: int, flip: int) -> int64:
    """An integer that rises as the score falls. `magnitude` masks a float's sign; 0 for ints."""
    size = int64(bits) & magnitude
    as_float = size if bits < 0 else -size  # -0.0 ties with 0.0
    return int64(as_float if magnitude else int64(bits) ^ flip)


@kernel
def key_range(bits: np.ndarray, magnitude: int, flip: int) -> tuple[int64, int64, int64]:
    """The least and the greatest key, and the bits in which any two keys differ."""
    first = low = high = _key(bits[0], magnitude, flip)
    varying = int64(0)
    for row in range(len(bits)):
        key = _key(bits[row], magnitude, flip)
        low = key if key < low else low
        high = key if key > high else high
        varying |= key ^ first
    return low, high, varying


@kernel
def pack(
    bits: np.ndarray,
    magnitude: int,
    flip: int,
    low: int,
    dropped_bits: int,
    row_bits: int,
    is_positive: np.ndarray,
    words: np.ndarray,
) -> None:
    for row in range(len(bits)):
        lead = (uint64(_key(bits[row], magnitude, flip)) - uint64(low)) >> uint64(dropped_bits)
        negative = uint64(not is_positive[row])
        words[row] = (((lead << ONE) | negative) << uint64(row_bits)) | uint64(row)


@kernel
def sort_short(words: np.ndarray, spans: np.ndarray) -> int:
    """Sort the short spans. Move the others to the front of `spans`, and count them."""
    left = 0
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        if stop - start > SHORT:
            spans[left, 0], spans[left, 1] = start, stop
            left += 1
            continue
        for at in range(start + 1, stop):
            word = words[at]
            while at > start and words[at - 1] > word:
                words[at] = words[at - 1]
                at -= 1
            words[at] = word
    return left


@kernel
def refine(
    bits: np.ndarray,
    magnitude: int,
    flip: int,
    low: int,
    dropped_bits: int,
    row_bits: int,
    words: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
) -> int:
    """In each run of equal leading bits, put the dropped bits in their place.

    Lists in `spans` the runs that this leaves out of order, and counts them.
    """
    shift = uint64(row_bits + 1)
    row_mask = (ONE << uint64(row_bits)) - ONE
    tail_mask = (ONE << shift) - ONE
    dropped_mask = (ONE << uint64(dropped_bits)) - ONE
    top = uint64(62)
    found = 0
    for segment in range(len(bounds) - 1):
        at, end = uint64(bounds[segment]) + ONE, uint64(bounds[segment + 1])
        while at < end:
            lead = words[at - ONE] >> shift
            if words[at] >> shift != lead:
                at += ONE
                continue
            start = at - ONE
            while at < end and words[at] >> shift == lead:
                at += ONE
            # Two top bits unlike either neighbour's keep the run from tying with them.
            before = words[start - ONE if start else start] >> top
            after = words[at if at < end else start] >> top
            tag = uint64(0)
            while tag == before or tag == after:  # noqa: SIM109 (numba compiles `in` slowly)
                tag += ONE
            previous, disordered = uint64(0), False
            for member in range(start, at):
                word = words[member]
                key = uint64(_key(bits[word & row_mask], magnitude, flip))
                rest = (key - uint64(low)) & dropped_mask
                word = (tag << top) | (rest << shift) | (word & tail_mask)
                disordered |= word < previous
                words[member] = previous = word
            if disordered:
                spans[found, 0], spans[found, 1] = start, at
                found += 1
            at += ONE
    return found


@kernel
def count_steps(
    words: np.ndarray,
    bounds: np.ndarray,
    row_bits: int,
    every_score: bool,
    counts: np.ndarray,
    step_bounds: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Count sorted words into the flat `counts`, and note each row's place there in `cells`."""
    row_mask = (ONE << uint64(row_bits)) - ONE
    gap = 0  # the cell of the negatives that follow the last step
    for segment in range(len(bounds) - 1):
        last_lead, last_cell, count, in_step = -1, -1, 0, 0
        # Arithmetic in place of branches: the next label cannot be predicted.
        for at in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            word = words[at]
            lead = int64(word >> uint64(row_bits + 1))
            negative = int64(word >> uint64(row_bits)) & 1
            fresh = int64(lead != last_lead)
            opens = fresh & ((negative ^ 1) | int64(every_score))
            in_step = opens | (in_step & (fresh ^ 1))
            gap += 3 * opens
            cell = gap - (-in_step & (2 - negative))
            count = (count & -int64(cell == last_cell)) + 1
            counts[uint64(cell)] = count
            cells[word & row_mask] = cell
            last_lead, last_cell = lead, cell
        gap += 3
        step_bounds[segment + 1] = gap // 3
