"""Metrics that are a sum over steps, from ranges of scores that never see each other's rows.

Rows of one class and one score travel as a single tally. So a score that most rows share sends
two tallies from each task, however many rows have it.

The *outline* is the curve with each range as one tied step. A range's *detail* is what changes
when its own steps replace that one: the value, the influences of its own rows, and by a constant
for each class, the influences of the rows above it and below it. A sum over steps is the outline
plus every detail, and a range finds its detail from just the totals on either side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps, rank_rows, whole_curves
from aucdiff.kernels.sums import add_by_code
from aucdiff.metrics.from_ranking import RankingMetric

# A *block* is some rows taken as one tied step: [ROWS or WEIGHT, side], with the positives first.
ROWS, WEIGHT = range(2)
_SIDES = [HIT, TIED]
# The steps of a range's own outline.
_ABOVE, _OWN, _BELOW = range(3)


class Tallies(NamedTuple):
    scores: Scores
    signed_rows: NDArray[np.signedinteger]  # negated for negatives
    weights: Floats | None

    def take(self, span: slice) -> "Tallies":
        weights = None if self.weights is None else self.weights[span]
        return Tallies(self.scores[span], self.signed_rows[span], weights)

    def sums(self, codes: Indexes, count: int) -> Floats:
        """The rows and the weight that have each code, as [ROWS or WEIGHT, code]."""
        sums = np.zeros((2, count))
        add_by_code(codes, np.abs(self.signed_rows, dtype=np.float64), sums[ROWS])
        if self.weights is None:
            sums[WEIGHT] = sums[ROWS]
        else:
            add_by_code(codes, self.weights, sums[WEIGHT])
        return sums


class RangeTallies(NamedTuple):
    """One model's tallies in one range, and the blocks of the task's rows on either side."""

    tallies: Tallies
    above: Floats
    below: Floats


def tallies_by_range(
    is_positive: Flags, scores: Scores, weights: Floats | None, cuts: Scores, cells: Cells
) -> list[RangeTallies]:
    """From the top down; a score on a cut goes above it. Notes rows' tallies in `cells`."""
    tallies = _tallied(is_positive, scores, weights, cells)
    count, ranges = len(tallies.scores), len(cuts) + 1
    below_cuts = tallies.scores[::-1].searchsorted(cuts[::-1])
    bounds = count - np.r_[count, below_cuts, 0]
    range_and_side = np.repeat(np.arange(0, 2 * ranges, 2, dtype=np.uint32), np.diff(bounds))
    range_and_side += tallies.signed_rows < 0
    blocks = tallies.sums(range_and_side, 2 * ranges).reshape(2, ranges, 2).swapaxes(0, 1)
    spans = map(slice, bounds[:-1].tolist(), bounds[1:].tolist())
    return [
        RangeTallies(tallies.take(span), above, below)
        for span, above, below in zip(spans, sums_before(blocks), sums_after(blocks), strict=True)
    ]


def sums_before(values: Floats) -> Floats:
    """Along the first axis."""
    return np.concatenate([np.zeros_like(values[:1]), values[:-1].cumsum(axis=0)])


def sums_after(values: Floats) -> Floats:
    return sums_before(values[::-1])[::-1]


def _tallied(is_positive: Flags, scores: Scores, weights: Floats | None, cells: Cells) -> Tallies:
    """By falling score."""
    steps = rank_rows(is_positive, scores, every_score=True, out=cells)
    signed_rows, tally_scores = np.empty(len(scores), np.int32), np.empty_like(scores)
    count = _number_filled_cells(steps.rows.reshape(-1), cells, signed_rows)
    tally_scores[cells] = scores
    sums = None
    if weights is not None:
        sums = np.zeros(count)
        add_by_code(cells, weights, sums)
    narrow = np.min_scalar_type(-1 - int(np.abs(signed_rows[:count]).max(initial=0)))
    return Tallies(tally_scores[:count], signed_rows[:count].astype(narrow), sums)


@kernel
def _number_filled_cells(rows: Floats, cells: Cells, signed_rows: NDArray[np.int32]) -> int:
    """Each cell that holds rows becomes a tally, whose number replaces it in `cells`."""
    numbers = rows.view(np.uint32)  # written behind the cell being read, to save an array
    count = 0
    for cell in range(len(rows)):
        size = rows[cell]
        if size:
            signed_rows[count] = size if cell % 3 == HIT else -size
        numbers[cell] = count
        count += size > 0
    for row in range(len(cells)):
        cells[row] = numbers[cells[row]]
    return count


class Detail(NamedTuple):
    """Of one range and one model."""

    block: Floats
    value: Floats  # [metric]
    above: Floats  # [side, metric]
    below: Floats


def range_detail(
    pieces: Sequence[RangeTallies], metrics: Sequence[RankingMetric]
) -> tuple[Detail, Floats]:
    """Also the detail in each tally's influence, as [tally, metric]."""
    tallies = _joined([piece.tallies for piece in pieces])
    is_positive = tallies.signed_rows > 0
    ranked = rank_rows(is_positive, tallies.scores)
    assert ranked.cells is not None
    # A step above the range's own, a step below them, and the empty one that ends a curve.
    cells, step_count = ranked.cells + np.uint32(3), len(ranked.rows) + 3
    sums = tallies.sums(cells, 3 * step_count).reshape(2, step_count, 3)
    own = sums.sum(axis=1)
    block = np.column_stack([own[:, HIT], own[:, GAP] + own[:, TIED]])
    above = sums[:, 0, _SIDES] = np.sum([piece.above for piece in pieces], axis=0)
    below = sums[:, -2, _SIDES] = np.sum([piece.below for piece in pieces], axis=0)

    value, fine = _evaluated(whole_curves(sums[WEIGHT], sums[ROWS]), metrics)
    coarse_value, coarse = _evaluated(_outline(np.array([above, block, below])), metrics)
    detail = Detail(
        block,
        value - coarse_value,
        above=fine[0, _SIDES] - coarse[_ABOVE, _SIDES],
        below=fine[-2, _SIDES] - coarse[_BELOW, _SIDES],
    )
    fine -= coarse[_OWN, [TIED, HIT, TIED]]  # in the outline, a gap's negatives are tied
    return detail, fine.reshape(-1, len(metrics)).take(cells, axis=0)


def assembled(
    details: Sequence[Detail], metrics: Sequence[RankingMetric]
) -> tuple[Floats, Floats, Floats]:
    """One model's value and influence bound for each metric, from its details from the top down.

    Also what the tallies' influences still lack, as [range, side, metric].
    """
    blocks, changes, above, below = map(np.array, zip(*details, strict=True))
    outline = _outline(blocks)
    values, influences = _evaluated(outline, metrics)
    values += changes.sum(axis=0)
    # A perfect ranking must reach the end of its range exactly, though each part was rounded.
    low, high = np.transpose([metric.range for metric in metrics])
    rounding = np.finfo(float).eps * (4 + len(details) ** 0.5)
    values = np.select([values > high - rounding, values < low + rounding], [high, low], values)
    bounds = np.array([metric.influence_bound(outline) for metric in metrics])
    return values, bounds, influences[:-1, _SIDES] + sums_before(below) + sums_after(above)


def _joined(parts: Sequence[Tallies]) -> Tallies:
    scores, signed_rows, weights = zip(*parts, strict=True)
    joined_weights = None if weights[0] is None else np.concatenate(weights)
    return Tallies(np.concatenate(scores), np.concatenate(signed_rows), joined_weights)


def _outline(blocks: Floats) -> Steps:
    sums = np.zeros((2, len(blocks) + 1, 3))
    sums[:, :-1, _SIDES] = blocks.swapaxes(0, 1)
    return whole_curves(sums[WEIGHT], sums[ROWS])


def _evaluated(steps: Steps, metrics: Sequence[RankingMetric]) -> tuple[Floats, Floats]:
    """Each metric's value, and the influences as [step, cell, metric]."""
    values = np.array([metric.value(steps) for metric in metrics])
    influences = np.empty((*steps.counts.shape, len(metrics)))
    for index, metric in enumerate(metrics):
        metric.influence(steps, values[index], influences[..., index])
    return values[:, 0], influences
