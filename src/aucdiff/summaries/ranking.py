"""One sort, from a score column to its steps. Never an argsort, which is far slower."""

import numpy as np

from aucdiff.data.containers import read_only
from aucdiff.kernels import areas, merging, ranking
from aucdiff.kernels.sorting import sort_span, work_size
from aucdiff.kernels.tallies import add_by_code
from aucdiff.kernels.threads import each, thread_count
from aucdiff.summaries.steps import Steps

# Each part of a column that is sorted on its own thread costs one more merge.
_MOST_PARTS = 4


def count_steps(
    is_positive: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None = None,
    bounds: np.ndarray | None = None,
) -> Steps:
    """The steps of each segment, by the quickest way."""
    if weights is None and (bounds is None or len(bounds) == 2):
        return _merge_classes(is_positive, scores)
    return rank_rows(is_positive, scores, weights, bounds)


def rank_rows(
    is_positive: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray | None = None,
    bounds: np.ndarray | None = None,
    *,
    every_score: bool = False,
    out: np.ndarray | None = None,
) -> Steps:
    """The steps of each segment, with each row's cell, in any `out`. Weights must be above zero.

    With `every_score`, each distinct score is a step, not only those of positives.
    """
    size = len(scores)
    bounds = np.array([0, size]) if bounds is None else bounds
    row_bits = max(size - 1, 1).bit_length()
    words = _sorted_words(is_positive, scores, bounds, row_bits)
    tally = np.zeros(3 * most_steps(is_positive, bounds, every_score))
    cells = np.empty(size, np.uint32) if out is None else out
    step_bounds = np.zeros(len(bounds), np.int64)
    ranking.count_steps(words, bounds, row_bits, every_score, tally, step_bounds, cells)
    del words
    counts = rows = tally[: 3 * step_bounds[-1]].reshape(-1, 3)
    frame = np.zeros((len(bounds) - 1, areas.FRAME_WIDTH))
    if weights is not None:
        counts = np.zeros(rows.shape)
        add_by_code(cells, weights, counts.reshape(-1))
    areas.totals(counts, rows, step_bounds, frame)
    return Steps(counts, rows, step_bounds, frame, cells)


def most_steps(is_positive: np.ndarray, bounds: np.ndarray, every_score: bool = False) -> int:
    scores = len(is_positive) if every_score else int(np.count_nonzero(is_positive))
    return scores + len(bounds) - 1


def usable_weights(weights: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """The rows that have weight (`None` for all), and their weights at a scale safe to square."""
    scaled = np.ldexp(weights, -np.frexp(weights.max())[1])
    if scaled.min() > 0:
        return None, scaled
    kept = np.flatnonzero(scaled)
    return kept, scaled[kept]


def _sorted_words(
    is_positive: np.ndarray, scores: np.ndarray, bounds: np.ndarray, row_bits: int
) -> np.ndarray:
    words = np.empty(len(scores), np.uint64)
    if not len(scores):
        return words
    scores, is_positive = read_only(scores), read_only(is_positive)
    low, high, varying = ranking.key_range(scores)
    dropped_bits = max(0, (high - low).bit_length() - (63 - row_bits))
    work = np.empty(work_size(len(scores)), np.uint64)
    arguments = (bounds, np.uint64(low), dropped_bits, row_bits, words, work)
    ranking.sort_words(scores, is_positive, *arguments)
    if varying % (1 << dropped_bits):
        ranking.refine(scores, *arguments)
    return words


def _merge_classes(is_positive: np.ndarray, scores: np.ndarray) -> Steps:
    size = len(scores)
    parts = min(thread_count(size), _MOST_PARTS)

    def split(part: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(size * part // parts, size * (part + 1) // parts)
        labels, own = read_only(is_positive[rows]), read_only(scores[rows])
        keys = np.empty(len(own), np.uint64)
        cut = merging.split(labels, own, keys, np.empty(work_size(len(own)), np.uint64))
        return keys[:cut], keys[cut:]

    halves = each(split, range(parts), size)
    positives = np.concatenate([half[0] for half in halves])
    if parts > 1:
        sort_span(positives, 0, len(positives), 0, np.empty(work_size(len(positives)), np.uint64))
    counts = np.zeros((len(positives) + 1, 3))
    for _, negatives in halves:
        steps = merging.merge(positives, negatives, counts)
    counts, bounds, frame = counts[:steps], np.array([0, steps]), np.zeros((1, areas.FRAME_WIDTH))
    areas.totals(counts, counts, bounds, frame)
    return Steps(counts, counts, bounds, frame, None, positives)
