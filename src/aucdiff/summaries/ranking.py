"""One sort, from a score column to its steps. Never an argsort: `np.sort` is far faster."""

import numpy as np

from aucdiff.kernels import areas, merging, ranking
from aucdiff.kernels.tallies import add_by_code
from aucdiff.kernels.threads import each, thread_count
from aucdiff.summaries.steps import Steps

# The signed integer to view each dtype as, the mask of a float's magnitude, and an int's flip.
_KEYS = {
    np.dtype(np.float64): (np.int64, 2**63 - 1, 0),
    np.dtype(np.float32): (np.int32, 2**31 - 1, 0),
    np.dtype(np.int64): (np.int64, 0, -1),
    np.dtype(np.uint64): (np.int64, 0, 2**63 - 1),
}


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
) -> Steps:
    """The steps of each segment, with each row's cell. Weights must be above zero.

    With `every_score`, each distinct score is a step, not only those of positives.
    """
    size = len(scores)
    bounds = np.array([0, size]) if bounds is None else bounds
    row_bits = max(size - 1, 1).bit_length()
    words = _sorted_words(is_positive, scores, bounds, row_bits)
    most_steps = (size if every_score else np.count_nonzero(is_positive)) + len(bounds) - 1
    rows, cells = np.zeros(3 * most_steps), np.empty(size, np.uint32)
    step_bounds = np.zeros(len(bounds), np.int64)
    ranking.count_steps(words, bounds, row_bits, every_score, rows, step_bounds, cells)
    del words
    counts = rows = rows[: 3 * step_bounds[-1]].reshape(-1, 3)
    frame = np.zeros((len(bounds) - 1, areas.FRAME_WIDTH))
    if weights is not None:
        counts = np.zeros(rows.shape)
        add_by_code(cells, weights, counts.reshape(-1))
    areas.totals(counts, rows, step_bounds, frame)
    return Steps(counts, rows, step_bounds, frame, cells)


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
    signed, magnitude, flip = _KEYS[scores.dtype]
    keys = (_read_only(scores, signed), magnitude, flip)
    low, high, varying = ranking.key_range(*keys)
    dropped_bits = max(0, (high - low).bit_length() - (63 - row_bits))
    ranking.pack(*keys, low, dropped_bits, row_bits, _read_only(is_positive, np.bool_), words)
    spans = np.empty((len(bounds) - 1, 2), np.int64)
    spans[:, 0], spans[:, 1] = bounds[:-1], bounds[1:]
    _sort_spans(words, spans)
    if varying % (1 << dropped_bits):
        spans = np.empty((len(words) // 2, 2), np.int64)  # untouched pages cost nothing
        found = ranking.refine(*keys, low, dropped_bits, row_bits, words, bounds, spans)
        _sort_spans(words, spans[:found])
    return words


def _read_only(values: np.ndarray, dtype: type) -> np.ndarray:
    """One array type for numba to compile, whether or not the caller's was writable."""
    view: np.ndarray = values.view(dtype)
    view.setflags(write=False)
    return view


def _sort_spans(words: np.ndarray, spans: np.ndarray) -> None:
    for start, stop in spans[: ranking.sort_short(words, spans)].tolist():
        words[start:stop].sort()


def _merge_classes(is_positive: np.ndarray, scores: np.ndarray) -> Steps:
    size = len(scores)
    parts = thread_count(size)
    if parts == 1:
        positives, sorted_negatives = _split(is_positive, scores)
        negatives = [sorted_negatives]
    else:
        cuts = [slice(size * part // parts, size * (part + 1) // parts) for part in range(parts)]
        halves = each(lambda cut: _split(is_positive[cut], scores[cut]), cuts, size)
        positives = np.concatenate([half[0] for half in halves])
        negatives = [half[1] for half in halves]
    positives.sort()
    counts = np.zeros((len(positives) + 1, 3))
    for part in negatives:
        steps = merging.merge(positives, part, counts)
    counts, bounds, frame = counts[:steps], np.array([0, steps]), np.zeros((1, areas.FRAME_WIDTH))
    areas.totals(counts, counts, bounds, frame)
    return Steps(counts, counts, bounds, frame, None, positives)


def _split(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positives' scores, and the negatives' in order."""
    both = np.empty(len(scores), scores.dtype)
    cut = merging.split(scores, is_positive, both)
    negatives = both[:cut]
    negatives.sort()
    return both[cut:], negatives
