"""Sorting rows by their scores.

A word holds, from the top: the leading bits of the score's key, a bit that is set for a negative,
and any row number. So words sort by falling score, with positives first among ties.

The sort is a radix sort on just enough of the top bits to leave few words out of order. It takes
linear time on any input, and thousands of segments in one call. `np.sort` does neither, and is
slow on processors whose AVX-512 stores are (AMD's Zen 4).
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from aucdiff.array_types import Flags, Indexes, Keys, Scores, read_only
from aucdiff.kernels.jit import inlined, kernel, pasted
from aucdiff.kernels.threads import each, segment_runs, thread_parts

ZERO, ONE, _SIGN, ALL = uint64(0), uint64(1), uint64(1 << 63), ~uint64(0)
Bins = NDArray[np.uint32]
Spans = NDArray[np.uint32]  # [span, its start or its stop]
# How keys go into words: the unused keys on each side of zero, the least key once those are left
# out, the key's last bits that find no room, the bits of the row number, and those of the lead.
Packing = tuple[int64, int64, int, int, int]
# A digit's shift, least value and mask; then the label's bit, and 1 if that is to be the last bit.
Digit = tuple[uint64, uint64, uint64, uint64, uint64]


@inlined
def key(score: float | np.generic) -> uint64:
    # numba keeps only the branch that fits the dtype.
    if isinstance(score, uint64):  # type: ignore[misc]
        return ~score
    if isinstance(score, int64):  # type: ignore[misc]
        return uint64(~score) ^ _SIGN
    bits = np.float64(score).view(int64)
    size = bits & 0x7FFFFFFFFFFFFFFF
    return uint64(size if bits < 0 else -size) ^ _SIGN  # -0.0 ties with 0.0


@inlined
def bit_length(value: uint64) -> int:
    """One too many just below a large power of two, which does no harm here."""
    return math.frexp(float(value))[1]


@pasted
def _closed_up(own: uint64, unused: uint64) -> uint64:
    return own - unused if own > _SIGN else own + unused if own < _SIGN else own


@kernel
def plan_packing(scores: Scores, with_rows: bool) -> tuple[Packing, bool]:
    """Also says whether the dropped bits tell any scores apart, which calls for `refine`."""
    low, high, unused, any_set = ALL, ZERO, ALL, ZERO
    for row in range(uint64(len(scores))):
        own = key(scores[row])
        low = own if own < low else low
        high = own if own > high else high
        between = (own - _SIGN if own > _SIGN else _SIGN - own) - ONE  # it and the key of zero
        unused = between if between < unused else unused
        any_set |= own
    # Half of all floats are nearer zero than any score. Leaving out their exponents frees the bits
    # that scores of both signs would waste.
    unused = unused >> uint64(52) << uint64(52)
    low = _closed_up(low, unused)
    key_bits = bit_length(_closed_up(high, unused) - low)
    row_bits = bit_length(uint64(len(scores))) if with_rows or key_bits > 63 else 0
    dropped_bits = max(key_bits + 1 + row_bits - 64, 0)
    is_lossy = any_set & ((ONE << uint64(dropped_bits)) - ONE) != 0
    return (int64(unused), int64(low), dropped_bits, row_bits, key_bits - dropped_bits), is_lossy


@kernel
def pack(is_positive: Flags, scores: Scores, first_row: int, packing: Packing, words: Keys) -> None:
    unused, low = uint64(packing[0]), uint64(packing[1])
    dropped_bits, row_bits = uint64(packing[2]), uint64(packing[3])
    row_mask = (ONE << row_bits) - ONE
    for at in range(uint64(len(scores))):
        lead = (_closed_up(key(scores[at]), unused) - low) >> dropped_bits
        labelled = (lead << ONE) | uint64(is_positive[at] == 0)
        words[at] = (labelled << row_bits) | ((uint64(first_row) + at) & row_mask)


@inlined
def _value(word: uint64, digit: Digit) -> uint64:
    shift, least, mask, label_bit, with_label = digit
    return ((word >> shift) - least) & mask | (word >> label_bit) & with_label


@pasted
def _top_digit(shift: int, low: uint64) -> Digit:
    return uint64(shift), low >> uint64(shift), ALL, ZERO, ZERO


@pasted
def _tally(words: Keys, digit: Digit, bins: Bins) -> uint64:
    """Note where each value of a digit starts in sorted order. Gives the sum of squared counts."""
    for value in range(uint64(len(bins))):
        bins[value] = 0
    for at in range(uint64(len(words))):
        bins[_value(words[at], digit)] += 1
    start = squares = ZERO
    for value in range(uint64(len(bins))):
        count = uint64(bins[value])
        bins[value] = start
        start += count
        squares += count * count
    return squares


@pasted
def _deal(words: Keys, digit: Digit, bins: Bins, out: Keys) -> None:
    """Put the words in order of a digit, keeping their order within it."""
    for at in range(uint64(len(words))):
        word = words[at]
        value = _value(word, digit)
        place = bins[value]
        out[place] = word
        bins[value] = place + 1


# Spans of up to this many words are sorted by insertion, and from this many on leave the cache.
SHORT, LONG = 24, 400_000
_OCTILE_BITS, _TOP_BITS, _LOW_BITS = 7, 14, 13
# Digits cut a span into about 2 ** this many parts for each word, where the words are densest.
_SPARE_BITS = 5


@kernel
def sort_spans(
    words: Keys, spans: Spans, count: int, row_bits: int, work: Keys, bins: Bins
) -> None:
    """Sort the first `count` spans by all but the row numbers. `room_to_sort` gives the space."""
    label_bit = uint64(row_bits)
    row_mask = (ONE << label_bit) - ONE
    while count:
        count -= 1
        start = uint64(spans[count, 0])
        own = words[start : spans[count, 1]]
        size = uint64(len(own))
        if size <= SHORT:
            for at in range(ONE, size):
                word = own[at]
                for before in range(at):  # no branch, since none could be predicted
                    other = own[before]
                    own[before] = other if other < word else word
                    word = word if other < word else other
                own[at] = word
            continue

        low, high = ALL, ZERO
        for at in range(size):
            word = own[at]
            low = word if word < low else low
            high = word if word > high else high
        if low >> label_bit == high >> label_bit:
            continue

        # The top digit is dealt last. One digit comes before it, or three if its bins are crowded.
        size_bits = bit_length(size)
        shift = max(bit_length(high - low) - min(size_bits // 2 + 4, _TOP_BITS), row_bits)
        top = _top_digit(shift, low)
        top_bins = bins[: _value(high, top) + ONE]
        wanted = bit_length(_tally(own, top, top_bins) // size) + _SPARE_BITS
        bits = min(min(wanted, size_bits), min(_LOW_BITS, shift - row_bits + 1))
        digits = 1 if min(wanted - 2, shift - row_bits) <= bits else 3
        least_bit = max(shift - digits * bits, row_bits)
        low_bins, mask = bins[len(top_bins) :][: 1 << bits], uint64((1 << bits) - 1)
        source, target = own, work[:size]
        if shift == row_bits:  # the top digit is the only one
            for at in range(size):
                work[at] = own[at]
            source, digits = target, 0
        for place in range(digits):
            # The label stands in for the least bit, so that ties come out in order.
            with_label, own_shift = uint64(place == 0), uint64(min(least_bit + place * bits, shift))
            digit = (own_shift, ZERO, mask - with_label, label_bit, with_label)
            _tally(source, digit, low_bins)
            _deal(source, digit, low_bins, target)
            source, target = target, source
        _deal(source, top, top_bins, own)

        # Words that agree in all those digits, and are out of order, make a new span.
        seen, unsorted = ONE, uint64(min(least_bit + 1, shift))
        while seen < size:
            fall = end = seen + uint64(128) if seen + uint64(128) < size else size
            for ahead in range(seen, end):  # a search that vectorises
                found = uint64(ahead) if own[ahead] | row_mask < own[ahead - ONE] else end
                fall = found if found < fall else fall
            seen = fall
            if fall < end:
                first, lead = seen - ONE, own[seen] >> unsorted
                while first and own[first - ONE] >> unsorted == lead:
                    first -= ONE
                while seen < size and own[seen] >> unsorted == lead:
                    seen += ONE
                spans[count, 0], spans[count, 1] = start + first, start + seen
                count += 1


def room_to_sort(size: int, segments: int) -> tuple[Spans, Keys, Bins]:
    spans = np.empty((segments + size // 2, 2), np.uint32)
    return spans, np.empty(size, np.uint64), np.empty(2 << _TOP_BITS, np.uint32)


def sort_segments(words: Keys, bounds: Indexes, row_bits: int) -> None:
    """Sort each segment, on threads. It is quick on those that are not LONG."""

    def sort(segments: slice) -> None:
        cuts, count = bounds[segments.start : segments.stop + 1], segments.stop - segments.start
        spans, work, bins = room_to_sort(int(cuts[-1] - cuts[0]), count)
        spans[:count, 0], spans[:count, 1] = cuts[:-1], cuts[1:]
        sort_spans(words, spans, count, row_bits, work, bins)

    each(sort, segment_runs(bounds), len(words))


def _pack_into_bins(
    is_positive: Flags, scores: Scores, first: int, last: int, packing: Packing, words: Keys
) -> Indexes:
    """Pack a long segment into bins that fit the cache. Gives their stops."""
    octiles = _octiles(is_positive[first:last], scores[first:last], packing)
    parts = [slice(first + own.start, first + own.stop) for own in thread_parts(last - first)]
    bins = np.zeros((len(parts), 8 << _OCTILE_BITS), np.uint32)

    def run(out: Keys, k: int) -> None:
        rows = parts[k]
        _deal_rows(is_positive[rows], scores[rows], rows.start, packing, octiles, bins[k], out)

    each(partial(run, words[:0]), range(len(parts)), last - first)
    # Within a bin, each part's words follow those of the parts before it.
    stops = first + bins.T.cumsum(dtype=np.int64).reshape(-1, len(parts)).T
    bins[:] = stops - bins
    each(partial(run, words), range(len(parts)), last - first)
    return stops[-1]


def _octiles(is_positive: Flags, scores: Scores, packing: Packing) -> Keys:
    """Each eighth of a sample's least word, and the shift that cuts its range into bins.

    However the scores crowd, no bin then holds much more than an eighth of them, but for ties.
    """
    step, tail_bits = len(scores) // 256 + 1, packing[3] + 1
    sample = np.zeros(len(scores[::step]) + 1, np.uint64)  # a segment may be empty
    pack(read_only(is_positive[::step]), read_only(scores[::step]), 0, packing, sample)
    leads = np.sort(sample)[np.arange(1, 8) * len(sample) // 8] >> uint64(tail_bits)
    edges = [0, *leads.tolist(), 1 << packing[4]]
    shifts = [max((high - low).bit_length() - _OCTILE_BITS, 0) for low, high in pairwise(edges)]
    lows = np.array(edges[:-1], np.uint64) << uint64(tail_bits)
    return np.array([lows, np.array(shifts, np.uint64) + uint64(tail_bits)])


@kernel
def _deal_rows(
    is_positive: Flags,
    scores: Scores,
    first_row: int,
    packing: Packing,
    octiles: Keys,
    bins: Bins,
    out: Keys,
) -> None:
    """Put each row's word at the next place of its bin. Without `out`, just count the bins."""
    tile, own_bins = np.empty(1024, uint64), np.empty(1024, uint64)
    for first in range(0, len(scores), len(tile)):
        rows, words = slice(first, first + len(tile)), tile[: len(scores) - first]
        pack(is_positive[rows], scores[rows], first_row + first, packing, words)
        for at in range(uint64(len(words))):
            word, low, shift, octile = words[at], ZERO, octiles[1, 0], ZERO
            for k in range(1, 8):
                edge, own_shift = octiles[0, k], octiles[1, k]
                low = edge if word >= edge else low
                shift = own_shift if word >= edge else shift
                octile += uint64(word >= edge)
            own_bins[at] = (octile << uint64(_OCTILE_BITS)) + ((word - low) >> shift)
        for at in range(uint64(len(words))):
            place = bins[own_bins[at]]
            bins[own_bins[at]] = place + 1
            if len(out):
                out[place] = words[at]


@kernel
def _has_false_ties(scores: Scores, row_bits: int, words: Keys) -> bool:
    """Whether unequal scores share a lead. It is rare in short columns, which spares compiling."""
    row_mask = (ONE << uint64(row_bits)) - ONE
    for at in range(ONE, uint64(len(words))):
        own, behind = words[at], words[at - ONE]
        if (own ^ behind) >> ONE <= row_mask and scores[own & row_mask] != scores[
            behind & row_mask
        ]:
            return True
    return False


@kernel
def refine(scores: Scores, bounds: Indexes, packing: Packing, words: Keys, spans: Spans) -> int:
    """In each run of equal leading bits, put the dropped bits in their place.

    Lists the runs that are then out of order in `spans`, and counts them.
    """
    low, row_bits = uint64(packing[1]), uint64(packing[3])
    shift, top, count = row_bits + ONE, uint64(62), 0
    row_mask, tail_mask = (ONE << row_bits) - ONE, (ONE << shift) - ONE
    dropped_mask = (ONE << uint64(packing[2])) - ONE
    for segment in range(len(bounds) - 1):
        at, end = uint64(bounds[segment]) + ONE, uint64(bounds[segment + 1])
        while at < end:
            if words[at] ^ words[at - ONE] > tail_mask:
                at += ONE
                continue
            start, lead = at - ONE, words[at] >> shift
            while at < end and words[at] >> shift == lead:
                at += ONE
            # Two top bits unlike either neighbour's keep the run from tying with them.
            before = words[start - ONE if start else start] >> top
            after = words[at if at < end else start] >> top
            tag = ZERO
            while tag == before or tag == after:  # noqa: SIM109 (numba compiles `in` slowly)
                tag += ONE
            previous, disordered = ZERO, False
            for member in range(start, at):
                word = words[member]
                rest = (key(scores[word & row_mask]) - low) & dropped_mask
                word = (tag << top) | (rest << shift) | (word & tail_mask)
                disordered |= word | row_mask < previous
                words[member] = previous = word
            if disordered:
                spans[count, 0], spans[count, 1] = start, at
                count += 1
            at += ONE
    return count


def sorted_words(
    is_positive: Flags, scores: Scores, bounds: Indexes, *, with_rows: bool
) -> tuple[Keys, int]:
    """Each segment's words in order, and the bits of their row numbers."""
    is_positive, scores, size = read_only(is_positive), read_only(scores), len(scores)
    packing, is_lossy = plan_packing(scores, with_rows)
    words, row_bits = np.empty(size, np.uint64), packing[3]
    if size > LONG * (len(bounds) - 1):
        stops = [
            _pack_into_bins(is_positive, scores, *own, packing, words)
            for own in pairwise(bounds.tolist())
        ]
        sort_segments(words, np.concatenate([[0], *stops]), row_bits)
    else:
        pack(is_positive, scores, 0, packing, words)
        sort_segments(words, bounds, row_bits)
    if is_lossy and _has_false_ties(scores, row_bits, words):
        spans = np.empty((size // 2, 2), np.uint32)
        if count := refine(scores, bounds, packing, words, spans):
            _, work, bins = room_to_sort(int(np.diff(spans[:count]).max()), 0)
            sort_spans(words, spans, count, row_bits, work, bins)
    return words, row_bits
