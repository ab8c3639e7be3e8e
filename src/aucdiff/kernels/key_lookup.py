"""Where a class is rare, sort it alone and look every row up in it to find the row's cell.

The keys' range is cut into equal bins, and each bin into a few slots for each key that it holds.
A row's *place* is the number of keys less than its own. Most slots hold no key, and so settle the
place; the others leave a comparison or two or, where clumped keys crowd them, a binary search.

`slots[slot]` is twice the number of keys before the slot, plus one if it holds any.
"""

from dataclasses import dataclass

import numpy as np
from numpy import int64, uint32, uint64
from numpy.typing import NDArray

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Keys, Scores, read_only
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import inlined, kernel
from aucdiff.kernels.sorting import LONG, ONE, ZERO, bit_length, key, sort_segments
from aucdiff.kernels.threads import each, thread_parts

BIN_BITS = 12
# The halves of `bins`. A key's slot is OFFSET + (its distance from the least key >> SHIFT).
_OFFSET, _SHIFT = uint64(0), uint64(1 << BIN_BITS)
# Rows go through each stage together, so that their reads from memory overlap.
_BATCH = 256


@kernel
def fill_keys(scores: Scores, keys: Keys) -> None:
    for row in range(uint64(len(scores))):
        keys[row] = key(scores[row])


@kernel
def cut_bins(keys: Keys, bin_shift: int, bins: NDArray[np.uint64]) -> int:
    """Give each bin a power of two of slots, and count them all. `bins` comes in as zeros."""
    for at in range(uint64(len(keys))):
        bins[(keys[at] - keys[0]) >> uint64(bin_shift)] += ONE
    slot_count = uint64(0)
    for own in range(uint64(1 << BIN_BITS)):
        bits = uint64(min(bit_length(bins[own] + bins[own]), bin_shift))
        bins[_OFFSET + own] = slot_count - (own << bits)
        bins[_SHIFT + own] = uint64(bin_shift) - bits
        slot_count += ONE << bits
    return int(int64(slot_count))


@inlined
def _slot(distance: uint64, bin_shift: int, bins: NDArray[np.uint64]) -> uint64:
    own = distance >> uint64(bin_shift)
    return bins[_OFFSET + own] + (distance >> bins[_SHIFT + own])


@kernel
def fill_slots(
    keys: Keys, bin_shift: int, bins: NDArray[np.uint64], slots: NDArray[np.uint32]
) -> None:
    """`slots` comes in as zeros, with one to spare at the end."""
    for at in range(uint64(len(keys))):
        slots[_slot(keys[at] - keys[0], bin_shift, bins)] += 1
    before = 0
    for slot in range(uint64(len(slots))):
        held = slots[slot]
        slots[slot] = 2 * before + (held > 0)
        before += held


@inlined
def _search(keys: Keys, own: uint64, before: uint64, end: uint64) -> uint64:
    """The place of a key that lies above `keys[before]`, and not above `keys[end]`."""
    span = end - before
    while span > ONE:
        half = span >> ONE
        before += half * uint64(keys[before + half] < own)
        span -= half
    return before + ONE


@kernel
def look_up(
    is_positive: Flags,
    scores: Scores,
    keys: Keys,
    bin_shift: int,
    bins: NDArray[np.uint64],
    slots: NDArray[np.uint32],
    layout: NDArray[np.uint32],
    cells: Cells,
    rows: NDArray[np.uint32],
) -> int:
    """Note each row's cell in `cells`, and count it in `rows`. Either may be empty, to skip that.

    `keys` are distinct, and one more follows them that no key exceeds. A row's cell is
    `stride * place` plus an offset for its kind; `layout` holds the stride, then the four offsets.
    Returns how many rows needed the binary search.
    """
    stride, negative, positive = layout[0], layout[1], layout[2]
    tied_negative, tied_positive = layout[3], layout[4]
    size, key_count = uint64(len(scores)), uint64(len(keys) - 1)
    low, high = keys[0], keys[key_count - ONE]
    own_keys, distances = np.empty(_BATCH, uint64), np.empty(_BATCH, uint64)
    found, unsettled, searched = np.empty(_BATCH, uint32), np.empty(_BATCH, uint64), 0
    for first in range(uint64(0), size, uint64(_BATCH)):
        batch, waiting = min(size - first, uint64(_BATCH)), uint64(0)
        for at in range(batch):
            own_keys[at] = own = key(scores[first + at])
            distances[at] = min(max(own, low), high) - low
        for at in range(batch):
            found[at] = slots[_slot(distances[at], bin_shift, bins)]
        # Listing the rows whose slots hold keys saves a branch that cannot be predicted.
        for at in range(batch):
            unsettled[waiting] = at
            waiting += uint64(found[at]) & ONE
        for turn in range(waiting):
            at = unsettled[turn]
            own, place = own_keys[at], uint64(found[at]) >> ONE
            place += uint64(keys[place] < own)
            place += uint64(keys[place] < own)
            if keys[place] < own:
                end = uint64(slots[_slot(distances[at], bin_shift, bins) + ONE]) >> ONE
                place = _search(keys, own, place, end)
                searched += 1
            found[at] = place + place + uint64((keys[place] == own) & (place < key_count))
        # Each is now twice the place, plus one for a tie.
        for at in range(batch):
            untied = positive if is_positive[first + at] else negative
            tied = tied_positive if is_positive[first + at] else tied_negative
            found[at] = stride * (found[at] >> 1) + (tied if found[at] & 1 else untied)
        for at in range(batch if len(cells) else uint64(0)):
            cells[first + at] = found[at]
        for at in range(batch if len(rows) else uint64(0)):
            rows[found[at]] += 1
    return searched


NO_CELLS = np.empty(0, np.uint32)
# Cells for each key; then where a negative and a positive go before the key, and when tied with it.
_GAP_AND_STEP = np.array([3, GAP, GAP, TIED, HIT], np.uint32)
_RUN_AND_STEP = np.array([6, TIED, HIT, 3 + TIED, 3 + HIT], np.uint32)


@dataclass(frozen=True, slots=True)
class ScoreIndex:
    """The keys of one class, and the tables for looking a row up in them.

    With the score of `every_positive`, the cells are those that a sort gives. Otherwise each key
    has two steps: the run of rows since the last key, taken as tied, and then its own rows.
    """

    every_positive: bool
    keys: Keys
    bin_shift: int
    bins: NDArray[np.uint64]
    slots: NDArray[np.uint32]

    @classmethod
    def of(cls, scores: Scores, *, every_positive: bool) -> "ScoreIndex":
        """From one score or more, in any order and with any repeats."""
        keys = np.empty(len(scores), np.uint64)
        fill_keys(read_only(scores), keys)
        if len(keys) > LONG:
            keys.sort()
        else:
            sort_segments(keys, np.array([0, len(keys)]), 0)
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
        span = int(keys[-1] - keys[0])
        bin_shift = max(span.bit_length() - BIN_BITS, 0)
        bins = np.zeros(2 << BIN_BITS, np.uint64)
        slots = np.zeros(cut_bins(keys, bin_shift, bins) + 1, np.uint32)
        fill_slots(keys, bin_shift, bins, slots)
        return cls(every_positive, np.append(keys, ~np.uint64(0)), bin_shift, bins, slots)

    @property
    def step_count(self) -> int:
        return len(self.keys) * (1 if self.every_positive else 2)

    def look_up(
        self, is_positive: Flags, scores: Scores, cells: Cells = NO_CELLS, rows: Cells = NO_CELLS
    ) -> int:
        """Note each row's cell in any `cells`, and add one to that cell of any flat `rows`.

        Returns how many rows fell among clumped keys, and so were slow to find.
        """
        layout = _GAP_AND_STEP if self.every_positive else _RUN_AND_STEP
        index = (read_only(self.keys), self.bin_shift, read_only(self.bins), read_only(self.slots))
        column = (read_only(is_positive), read_only(scores))
        return look_up(*column, *index, layout, cells, rows)

    def count(self, is_positive: Flags, scores: Scores, cells: Cells = NO_CELLS) -> Floats:
        """The rows in each [step, cell], found on threads. Also fills any `cells`."""

        def run(own: slice) -> Cells:
            rows = np.zeros(3 * self.step_count, np.uint32)
            self.look_up(is_positive[own], scores[own], cells[own], rows)
            return rows

        by_part = each(run, thread_parts(len(scores)), len(scores))
        return sum(by_part[1:], by_part[0]).astype(np.float64).reshape(-1, 3)


@kernel
def _list_rows(is_positive: Flags, wanted: bool, out: Indexes) -> None:
    """As `np.flatnonzero`, without a branch for each row. `out` has one place to spare."""
    count = ZERO
    for first in range(0, len(is_positive), 128):
        block, found = is_positive[first : first + 128], False
        for at in range(uint64(len(block))):
            found |= block[at] == wanted
        for at in range(uint64(len(block)) if found else ZERO):
            out[count] = uint64(first) + at
            count += uint64(block[at] == wanted)


# The lookup's measured limits. Past them, the sort is quicker.
_MOST_SHARE, _KEYS_IN_CACHE, _MOST_SHARE_PAST_CACHE = 0.12, 300_000, 0.02
_SETTING_UP = 8000  # keys that cost as much as an empty index
_MOST_SEARCHED, _SAMPLE = 0.1, 4096


def rare_class(is_positive: Flags, scores: Scores, *, merge_runs: bool) -> ScoreIndex | None:
    """The class to look these rows up in, if that is quicker than to sort them."""
    size = len(scores)
    positives = int(np.count_nonzero(is_positive))
    positive = not merge_runs or 2 * positives < size
    count = positives if positive else size - positives
    most_share = _MOST_SHARE if count <= _KEYS_IN_CACHE else _MOST_SHARE_PAST_CACHE
    if not 0 < count <= most_share * size - _SETTING_UP:
        return None
    members = np.empty(count + 1, np.int64)
    _list_rows(read_only(is_positive), positive, members)
    rare = ScoreIndex.of(scores.take(members[:-1]), every_positive=positive)
    sample = slice(None, None, size // _SAMPLE + 1)
    searched = rare.look_up(is_positive[sample], scores[sample])
    return rare if searched <= _MOST_SEARCHED * _SAMPLE else None
