"""From a column of scores to its curve as a table of steps, and what can be read off that."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy import int64, uint64
from numpy.typing import NDArray

from aucdiff.array_types import WHOLE, Cells, Flags, Floats, Indexes, Keys, Range, Scores, read_only
from aucdiff.kernels import areas, sorting
from aucdiff.kernels.areas import GAP, HIT, NEGATIVE_ROWS, NEGATIVES, POSITIVE_ROWS, POSITIVES
from aucdiff.kernels.jit import inlined, kernel
from aucdiff.kernels.key_lookup import NO_CELLS, rare_class
from aucdiff.kernels.sorting import ALL, ONE, ZERO, sorted_words
from aucdiff.kernels.sums import add_by_code, heaviest_weights, row_power_sums, unseen_weights

Along = Literal["tp", "fp", "rank"]


def partial_range(xlim: Range) -> Range | None:
    """`None` for the whole range, which spares the kernels compiling what a part needs."""
    return None if xlim == WHOLE else xlim


@dataclass(slots=True)
class Steps:
    """One score column's curve in each segment. `kernels.areas` describes the arrays."""

    counts: Floats
    rows: Floats
    bounds: Indexes
    frame: Floats
    # Each row's place in the flattened `counts`, where the ranking kept row numbers.
    cells: Cells | None = None
    # Where it did not, the labels, since each step is then a positive's score.
    is_positive: Flags | None = None
    # With weights: the rows' own; or without `cells`, what `weight_spread` is to give.
    weights: Floats | None = None
    spread: tuple[Floats, Floats] | None = None

    @property
    def positives(self) -> Floats:
        return self.frame[:, POSITIVES]

    @property
    def negatives(self) -> Floats:
        return self.frame[:, NEGATIVES]

    def weight_spread(self) -> tuple[Floats, Floats] | None:
        """The sums of the squared weights, and `unseen_weights`, each as [segment, side]."""
        if self.weights is None or self.cells is None:
            return self.spread
        rows = self.frame[:, POSITIVE_ROWS] + self.frame[:, NEGATIVE_ROWS]
        column = (self.cells % 3 == HIT, self.weights, np.append(0, rows.cumsum()).astype(np.int64))
        return row_power_sums(*column)[2], unseen_weights(heaviest_weights(*column))

    def area(self, curve: Literal["roc", "pr"], xlim: Range = WHOLE, ylim: Range = WHOLE) -> Floats:
        """Each segment's area inside the box; NaN where a class is absent."""
        out = np.empty(len(self.frame))
        steps = (self.counts, self.bounds, self.frame, curve == "pr")
        if ylim == WHOLE:
            areas.area(*steps, partial_range(xlim), out)
            return out
        beyond = np.empty_like(out)
        areas.area_above(*steps, *xlim, ylim[0], out)
        areas.area_above(*steps, *xlim, ylim[1], beyond)
        return np.clip(out - beyond, 0, (xlim[1] - xlim[0]) * (ylim[1] - ylim[0]))

    def average_precisions(self) -> Floats:
        """`ap` and `ap_step` of each segment."""
        out = np.empty((len(self.frame), 2))
        areas.average_precisions(self.counts, self.rows, self.bounds, self.frame, out)
        return out

    def locate(self, axis: Along, targets: Floats, *, last: bool = False) -> Floats:
        """True positives, false positives and step where "tp", "fp" or "rank" meets each target.

        `targets` has a rising row of weights for each segment. Each result has the same shape.
        """
        out = np.empty((*targets.shape, 3))
        per_tp, per_fp = float(axis != "fp"), float(axis != "tp")
        targets = np.ascontiguousarray(targets, dtype=np.float64)
        areas.locate(self.counts, self.bounds, per_tp, per_fp, targets, last, out)
        return np.moveaxis(out, -1, 0)

    def thresholds(self, scores: Scores) -> Scores:
        """Each step's score, from the column that was ranked. A segment's last step has none."""
        found = np.zeros(len(self.counts), scores.dtype)
        if self.cells is None:
            found[:-1] = np.unique(scores[self.is_positive])[::-1]
        else:
            _note_scores(self.cells, read_only(scores), found)
        return found


_FEWEST_TO_LOOK_UP = 100_000  # rows in the mean segment; below it, the sort is as quick
# glibc keeps freed blocks for reuse only up to the largest that it has seen, and getting them back
# from the system costs a quarter of a mid-sized call. This block is never touched.
np.empty(31 << 20, np.uint8)


@kernel
def _note_scores(cells: Cells, scores: Scores, found: Scores) -> None:
    """Give each step the score of the rows that are at it."""
    for row in range(uint64(len(cells))):
        if cells[row] % 3 != GAP:
            found[uint64(cells[row] // 3)] = scores[row]


@kernel
def count_words(
    words: Keys,
    bounds: Indexes,
    row_bits: int,
    every_score: bool,
    merge_runs: bool,
    counts: Floats,
    step_bounds: Indexes,
    cells: Cells,
    starts_run: NDArray[np.uint8],
    runs: NDArray[np.uint32],
) -> None:
    """Count sorted words into the flat `counts`, and note each row's place there in any `cells`.

    Neighbours that must share a cell are counted as one run. No loop branches on a label, which
    cannot be predicted. The last two arrays are scratch space, each one longer than the words.
    """
    size, shift = uint64(len(words)), uint64(row_bits)
    step_count = 2 * len(bounds)  # at most
    for at in range(uint64(2), size - ONE if size else size):
        earlier, behind = words[at - ONE - ONE] >> shift, words[at - ONE] >> shift
        own, ahead = words[at] >> shift, words[at + ONE] >> shift
        turns = (own ^ behind) & ONE != 0
        has_own_step = every_score | ((own & ONE == 0) & (not merge_runs))
        beside_tie = (earlier ^ behind <= ONE) | (own ^ ahead <= ONE)
        starts_run[at] = starts = (own != behind) & (turns | has_own_step | beside_tie)
        step_count += starts & (every_score | (own & ONE == 0))
    starts_run[ONE if size else size] = starts_run[size - ONE if size else size] = 1
    for segment in range(len(bounds)):
        starts_run[bounds[segment]] = 1
    run_count = ZERO
    for at in range(size + ONE):
        runs[run_count] = at
        run_count += uint64(starts_run[at])

    for at in range(uint64(min(3 * step_count, len(counts)))):
        counts[at] = 0.0
    run, gap = ZERO, int64(0)  # the cell of the negatives that follow the last step
    for segment in range(len(bounds) - 1):
        last_lead, in_step = int64(-1), int64(0)
        while runs[run] < bounds[segment + 1]:
            first, last = uint64(runs[run]), uint64(runs[run + ONE]) - ONE
            word = words[first] >> shift
            lead, negative = int64(word >> ONE), int64(word & ONE)
            fresh = int64(lead != last_lead)
            opens = fresh & ((negative ^ 1) | int64(every_score))
            in_step = opens | (in_step & (fresh ^ 1))
            gap += 3 * opens
            cell = gap - (-in_step & (2 - negative))
            counts[uint64(cell)] += int64(last - first) + 1
            runs[run], last_lead = cell, int64(words[last] >> shift >> ONE)
            run += ONE
        gap += 3
        step_bounds[segment + 1] = gap // 3

    run, row_mask = ALL, (ONE << shift) - ONE
    for at in range(uint64(len(cells))):
        run += uint64(starts_run[at])
        cells[words[at] & row_mask] = runs[run]


def most_steps(is_positive: Flags, bounds: Indexes, every_score: bool = False) -> int:
    scores = len(is_positive) if every_score else int(np.count_nonzero(is_positive))
    return scores + len(bounds) - 1


def count_steps(
    is_positive: Flags,
    scores: Scores,
    weights: Floats | None = None,
    bounds: Indexes | None = None,
    *,
    every_score: bool = False,
    merge_runs: bool = False,
) -> Steps:
    """As `rank_rows`, by the quickest way, which may not give the rows' cells."""
    is_plain = weights is None and not every_score and (bounds is None or len(bounds) == 2)
    column, out = (is_positive, scores, weights, bounds), NO_CELLS if is_plain else None
    return rank_rows(*column, every_score=every_score, merge_runs=merge_runs, out=out)


def rank_rows(
    is_positive: Flags,
    scores: Scores,
    weights: Floats | None = None,
    bounds: Indexes | None = None,
    *,
    every_score: bool = False,
    merge_runs: bool = False,
    out: Cells | None = None,
) -> Steps:
    """The steps of each segment, with each row's cell, in any `out`. Weights must be above zero.

    With `every_score`, each distinct score is a step, not only those of positives.

    With `merge_runs`, positives that have no negative between them may share a step. The curve
    keeps its shape but not its thresholds, in far fewer steps. Rare negatives then need no sort.
    """
    bounds = np.array([0, len(scores)]) if bounds is None else bounds
    cells = np.empty(len(scores), np.uint32) if out is None else out
    may_look_up = not every_score and len(scores) >= _FEWEST_TO_LOOK_UP * (len(bounds) - 1) > 0
    if may_look_up and (found := _look_up_rows(is_positive, scores, bounds, merge_runs, cells)):
        rows, step_bounds = found
    else:
        words, row_bits = sorted_words(is_positive, scores, bounds, with_rows=len(cells) > 0)
        flat = np.empty(3 * most_steps(is_positive, bounds, every_score))
        step_bounds = np.zeros(len(bounds), np.int64)
        scratch = np.empty(len(words) + 1, np.uint8), np.empty(len(words) + 1, np.uint32)
        outputs = (flat, step_bounds, cells, *scratch)
        count_words(words, bounds, row_bits, every_score, merge_runs, *outputs)
        rows = flat[: 3 * step_bounds[-1]].reshape(-1, 3)
        del words, scratch, outputs  # the weights' table can then take their memory
    counts = rows
    if weights is not None:
        counts = np.zeros(rows.shape)
        add_by_code(cells, weights, counts.reshape(-1))
    steps = whole_curves(counts, rows, step_bounds, None if cells is NO_CELLS else cells)
    steps.is_positive, steps.weights = is_positive, weights
    return steps


def whole_curves(
    counts: Floats, rows: Floats, bounds: Indexes | None = None, cells: Cells | None = None
) -> Steps:
    """Steps from the weight and the rows in each [step, cell]. One segment, without `bounds`."""
    bounds = np.array([0, len(rows)]) if bounds is None else bounds
    frame = np.empty((len(bounds) - 1, areas.FRAME_WIDTH))
    areas.totals(counts, rows, bounds, frame)
    return Steps(counts, rows, bounds, frame, cells)


def usable_weights(weights: Floats) -> tuple[Indexes | None, Floats]:
    """The rows that have weight (`None` for all), and their weights at a scale safe to square."""
    scaled = np.ldexp(weights, -np.frexp(weights.max())[1])
    if scaled.min() > 0:
        return None, scaled
    kept = np.flatnonzero(scaled)
    return kept, scaled[kept]


def _look_up_rows(
    is_positive: Flags, scores: Scores, bounds: Indexes, merge_runs: bool, cells: Cells
) -> tuple[Floats, Indexes] | None:
    """The rows in each [step, cell], and their bounds, if every segment has a rare class."""
    segments = []
    for first, last in pairwise(bounds):
        own = slice(first, last)
        rare = rare_class(is_positive[own], scores[own], merge_runs=merge_runs)
        if rare is None:
            return None
        segments.append((own, rare))
    step_bounds = np.cumsum([0, *(rare.step_count for _, rare in segments)])
    rows = np.empty((step_bounds[-1], 3))
    for (own, rare), (first, last) in zip(segments, pairwise(step_bounds.tolist()), strict=True):
        rows[first:last] = rare.count(is_positive[own], scores[own], cells[own])
        if first:
            cells[own] += 3 * first
    return rows, step_bounds


_room_to_sort = inlined(sorting.room_to_sort)


@kernel
def whole_area(labels: Flags | Scores, scores: Scores, weights: Floats | None, pr: bool) -> float:
    """`count_steps` and `Steps.area` in one call, since on short arrays calls cost the most.

    It checks its own input, and gives NaN unless that is clean, with 0/1 labels of both kinds.
    """
    size, positives, faults = len(scores), 0, 0
    for row in range(size):
        positives += labels[row] != 0
        faults += (scores[row] != scores[row]) | ((labels[row] != 0) & (labels[row] != 1))
        if weights is not None:
            faults += not ((weights[row] == 0) | ((weights[row] > 1e-100) & (weights[row] < 1e100)))
    if faults:
        return math.nan

    packing, is_lossy = sorting.plan_packing(scores, np.bool_(weights is not None))
    words, row_bits = np.empty(size, uint64), packing[3]
    bounds, step_bounds = np.array([0, size]), np.zeros(2, int64)
    sorting.pack(labels, scores, int64(0), packing, words)
    spans, work, bins = _room_to_sort(size + 2, 1)
    spans[0, 0], spans[0, 1] = 0, size
    sorting.sort_spans(words, spans, int64(1), row_bits, work, bins)
    if is_lossy:
        count = sorting.refine(scores, bounds, packing, words, spans)
        sorting.sort_spans(words, spans, count, row_bits, work, bins)
    flat, cells = np.empty(3 * positives + 3), np.empty(0 if weights is None else size, np.uint32)
    options = (row_bits, np.bool_(False), np.bool_(True))
    scratch = work[size // 2 + 1 :].view(np.uint8), work.view(np.uint32)
    count_words(words, bounds, *options, flat, step_bounds, cells, *scratch)
    if weights is not None:
        flat[: 3 * step_bounds[1]] = 0.0
        add_by_code(cells, weights, flat)

    counts, frame, out = flat.reshape(-1, 3), np.empty((1, areas.FRAME_WIDTH)), np.empty(1)
    areas.totals(counts, counts, step_bounds, frame)
    areas.area(counts, step_bounds, frame, pr, None, out)
    return out[0]
