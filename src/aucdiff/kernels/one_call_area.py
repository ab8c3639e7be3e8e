"""From arrays to one area in a single call, since on small arrays calls cost more than the work."""

import math

import numpy as np
from numpy import int64, uint64

from aucdiff.array_types import Flags, Floats, Scores
from aucdiff.kernels.areas import FRAME_WIDTH, area, totals
from aucdiff.kernels.jit import inlined, kernel
from aucdiff.kernels.sorting import pack, plan_packing, refine, room_to_sort, sort_spans
from aucdiff.kernels.steps import count_words
from aucdiff.kernels.sums import add_by_code

_room_to_sort = inlined(room_to_sort)


@kernel
def whole_area(labels: Flags | Scores, scores: Scores, weights: Floats | None, pr: bool) -> float:
    """Checks its own input, and gives NaN unless that is clean, with 0/1 labels of both kinds."""
    size, positives, faults = len(scores), 0, 0
    for row in range(size):
        positives += labels[row] != 0
        faults += (scores[row] != scores[row]) | ((labels[row] != 0) & (labels[row] != 1))
        if weights is not None:
            faults += not ((weights[row] == 0) | ((weights[row] > 1e-100) & (weights[row] < 1e100)))
    if faults:
        return math.nan

    # As `steps.sort_rows`, on one thread.
    packing, is_lossy = plan_packing(scores, np.bool_(weights is not None))
    words, row_bits = np.empty(size, uint64), packing[3]
    bounds, step_bounds = np.array([0, size]), np.zeros(2, int64)
    pack(labels, scores, int64(0), packing, words)
    spans, work, bins = _room_to_sort(size + 2, 1)
    spans[0, 0], spans[0, 1] = 0, size
    sort_spans(words, spans, int64(1), row_bits, work, bins)
    if is_lossy:
        sort_spans(
            words, spans, refine(scores, bounds, packing, words, spans), row_bits, work, bins
        )
    flat, cells = np.empty(3 * positives + 3), np.empty(0 if weights is None else size, np.uint32)
    starts_run, runs = work[size // 2 + 1 :].view(np.uint8), work.view(np.uint32)
    options = (np.bool_(False), np.bool_(True))
    count_words(words, bounds, row_bits, *options, starts_run, runs, flat, step_bounds, cells)
    if weights is not None:
        flat[: 3 * step_bounds[1]] = 0.0
        add_by_code(cells, weights, flat)

    counts, frame, out = flat.reshape(-1, 3), np.empty((1, FRAME_WIDTH)), np.empty(1)
    totals(counts, counts, step_bounds, frame)
    area(counts, step_bounds, frame, pr, 0.0, 1.0, out)
    return out[0]
