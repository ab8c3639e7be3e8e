"""Pairs of models that order the rows alike, or all but alike, as a copy at half precision does.

A *copy* moves no row by more than 1% of the rows in rank and, for a metric that reads the scores'
values, changes no score by more than 0.01.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.inference.estimates import Estimates
from aucdiff.inference.problems import Problems
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import rank_rows

MOST_RANK_MOVE, MOST_SCORE_MOVE = 0.01, 0.01
_FEWEST_GLANCED, _MOST_GLANCED = 32, 1024


def with_copies(estimates: Sequence[Estimates], problems: Problems) -> list[Estimates]:
    pairs, within = estimates[0].pairs, problems.predictions.within
    moves = _moves_by_dataset(problems, pairs) if len(pairs) else None
    if moves is not None and within is not None:
        # Groups that lie far apart keep their ranks over all rows, whatever happens inside them.
        groups, starts = problems.split_by(within)
        in_groups = _moves_by_dataset(groups, pairs, starts[problems.dataset_starts])
        moves = None if in_groups is None else np.maximum(moves, in_groups)
    return [own if moves is None else with_moves(own, *moves) for own in estimates]


def _moves_by_dataset(
    problems: Problems, pairs: Indexes, starts: Indexes | None = None
) -> Floats | None:
    """In rank and in score, as [2, pair, data set, class]. None if a glance finds no copies."""
    by_class = map(problems.of_class, range(problems.class_count))
    glances = [_close_at_a_glance(own, pairs) for own in by_class]
    if not any(map(np.count_nonzero, glances)):
        return None
    found = [_largest_moves(problems.of_class(own), pairs, x) for own, x in enumerate(glances)]
    # A data set's move is the largest of its folds', and an average's the largest of its classes'.
    # The padding is for a last data set without groups.
    moves = np.pad(np.stack(found, axis=-1), [(0, 0), (0, 0), (0, 1), (0, 0)])
    moves = np.maximum.reduceat(
        moves, problems.dataset_starts if starts is None else starts, axis=2
    )
    if problems.classes:
        moves = np.concatenate([moves, moves.max(axis=-1, keepdims=True)], axis=-1)
    return moves


def with_moves(estimates: Estimates, in_rank: Floats, in_score: Floats) -> Estimates:
    """Mark the copies, from the largest moves of each [pair, place, class]."""
    is_copy = (in_rank <= MOST_RANK_MOVE) & ~np.isnan(estimates.gaps.value)
    if estimates.metric.needs == "ranks":
        return replace(estimates, is_copy=is_copy, same_ranking=is_copy & (in_rank == 0))
    # Without two classes the scores have units of their own, so only an exact copy is one.
    most = MOST_SCORE_MOVE if estimates.rows[..., 0].any() else 0.0
    return replace(estimates, is_copy=is_copy & (in_score <= most))


def _largest_moves(problems: Problems, pairs: Indexes, is_close: Flags) -> Floats:
    """In rank, as a share of the rows, and then in score: [2, pair, segment].

    Both are infinite where a glance shows that the two models are no copies.
    """
    sizes = np.diff(problems.bounds)
    moves = np.zeros((2, len(pairs), len(sizes)))
    moves[:, ~is_close] = np.inf
    in_question = np.asarray(is_close.any(axis=0))
    ranked = np.flatnonzero(in_question & (sizes > 0))
    if not len(ranked):
        return moves
    rows = np.flatnonzero(problems.by_row(in_question))
    bounds = np.append(0, sizes[ranked].cumsum())

    @cache
    def columns(model: int) -> tuple[Floats, Scores]:
        scores = problems.scores(problems.models[model]).take(rows)
        return _midranks(scores, bounds), scores

    for pair in np.flatnonzero(is_close.any(axis=1)):
        for kind, (a, b) in enumerate(zip(*map(columns, pairs[pair]), strict=True)):
            # Scores that were ranked last are infinite, and have not moved if both are.
            moved = np.abs(np.subtract(a, b, out=np.zeros(len(a)), where=a != b, dtype=float))
            moves[kind, pair, ranked] = np.maximum.reduceat(moved, bounds[:-1])
        moves[0, pair, ranked] /= sizes[ranked]
    return moves


def _midranks(scores: Scores, bounds: Indexes) -> Floats:
    steps = rank_rows(np.ones(len(scores), bool), scores, bounds=bounds)
    assert steps.cells is not None
    tied = steps.rows.ravel()
    return (tied.cumsum() - tied / 2).take(steps.cells)


def _close_at_a_glance(problems: Problems, pairs: Indexes) -> Flags:
    """Rank a few evenly spaced rows of each segment, which rules out nearly every [pair, segment].

    In a copy, a row changes places only with those within 2% of it in rank.
    """
    starts, total = problems.bounds[:-1, None], len(problems.labels)
    sizes = problems.bounds[1:, None] - starts
    is_close = np.ones((len(pairs), len(sizes)), bool)
    most = min(max(total // (8 * len(sizes)), _FEWEST_GLANCED), _MOST_GLANCED)
    for count in sorted({_FEWEST_GLANCED, most}) if total else ():
        rows = np.minimum(starts + np.arange(count) * sizes // count, total - 1)
        scores = [_as_floats(problems.scores(model, rows=rows)) for model in problems.models]
        # So many glanced rows are expected that near, and chance adds less than the rest of this.
        expected = 2 * MOST_RANK_MOVE * count
        _rule_out(np.array(scores, float), pairs.copy(), expected + 4 * expected**0.5 + 3, is_close)
        if not np.count_nonzero(is_close):
            break
    return is_close


def _as_floats(scores: Scores) -> Scores:
    """Whole numbers become ranks, since floats might not tell them apart."""
    return scores if scores.dtype.kind == "f" else np.sort(scores, axis=None).searchsorted(scores)


@kernel
def _rule_out(scores: Floats, pairs: Indexes, most_move: float, is_close: Flags) -> None:
    """Clear `is_close` where some midrank among `scores[model, segment]` moves by more."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for segment in range(scores.shape[1]):
            row = 0
            while is_close[pair, segment] and row < scores.shape[2]:
                own_a, own_b, twice_moved = scores[a, segment, row], scores[b, segment, row], 0
                for other in range(scores.shape[2]):
                    of_a, of_b = scores[a, segment, other], scores[b, segment, other]
                    twice_moved += (of_a < own_a) - (of_a > own_a) - (of_b < own_b) + (of_b > own_b)
                is_close[pair, segment] = -2 * most_move <= twice_moved <= 2 * most_move
                row += 1
