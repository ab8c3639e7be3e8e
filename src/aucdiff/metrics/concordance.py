"""Concordance: of the pairs whose order is known, the share that a model orders rightly.

In a pair, the *early* row has its event by the horizon, and the *late* row is seen to outlast it.
For a numeric outcome, the higher value is the early one. Tied scores count a half.

A row's influence is its concordant pairs less C times its pairs, over all pairs. One sweep from the
latest time to the earliest counts each row's pairs as the early one, and one sweep back the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Flags, Floats, Indexes, Keys, Scores
from aucdiff.data.outcomes.time_to_event import COMPETING, EVENT
from aucdiff.kernels.areas import GAP
from aucdiff.kernels.jit import inlined, summing_kernel
from aucdiff.kernels.steps import rank_rows, sorted_words
from aucdiff.metrics.from_columns import ColumnJob, ColumnMetric, segment_sums, spread_over
from aucdiff.metrics.metric import (
    ClassSizes,
    EffectiveSample,
    FollowUp,
    Information,
    ScoredRows,
)
from aucdiff.metrics.roc_area import ROC_AREA


class Pairs(NamedTuple):
    """Pairs that each weigh their early row's `early` times their late row's `late`.

    Rows are in `order`, which runs through each segment from the latest time to the earliest.
    """

    order: Indexes
    is_early: Flags
    early: Floats
    late: Floats
    ties_last: Flags  # whether a row and the one before are early at one time, and so no pair
    bounds: Indexes

    @classmethod
    def of(
        cls, time: Floats, early: Floats | Flags, late: Floats | None, bounds: Indexes
    ) -> "Pairs":
        """A row that is not early outlasts an early one of the same time.

        Without `late`, every weight is 1.
        """
        unsigned, row_bits = sorted_words(early == 0, time, bounds, with_rows=True)
        words = unsigned.view(np.int64)
        order, keys = words & ((1 << row_bits) - 1), words >> row_bits
        is_early, ties_last = (keys & 1).astype(bool), np.zeros(len(time) + 1, bool)
        ties_last[1:-1] = is_early[1:] & (keys[1:] == keys[:-1])
        ties_last[bounds] = False
        if late is None:
            return cls(order, is_early, is_early * 1.0, np.ones(len(time)), ties_last, bounds)
        return cls(order, is_early, early[order].astype(float), late[order], ties_last, bounds)

    def partners(self, scores: Scores, both_ways: bool) -> Floats:
        """The weight of each row's partners, as [early or late, concordant or all, row]."""
        steps = rank_rows(self.is_early, scores.take(self.order), bounds=self.bounds)
        assert steps.cells is not None
        # Only the early rows' scores need ranks of their own. The others share those between.
        step = steps.cells // 3
        ranks, rank_bounds = 2 * step + (steps.cells - 3 * step != GAP), 2 * steps.bounds
        found = np.empty((1 + both_ways, 2, len(scores)))
        tree = np.empty(2 * int(np.diff(rank_bounds).max(initial=0)) + _BRANCHES * _MOST_LEVELS * 2)
        tree = tree[-tree.ctypes.data // 8 % 8 :]  # so that a node is one line of the cache
        places = (ranks, rank_bounds, self.ties_last, self.bounds, tree)
        _sweep(self.early, self.late, False, *places, found[0])
        if both_ways:
            _sweep(self.late, self.early, True, *places, found[1])
        return found


class Harrell(ColumnMetric):
    def job(self, rows: ScoredRows) -> ColumnJob:
        follow_up = rows.follow_up
        if follow_up is None:
            time, weights = np.negative(rows.labels), rows.weights
            is_early = np.ones(len(time), bool)
        else:
            # After a competing event, the event of interest never comes (Wolbers et al. 2009).
            time = np.where(follow_up.status == COMPETING, np.inf, follow_up.time)
            weights, is_early = follow_up.weights, _has_event(follow_up)
        early = is_early if weights is None else is_early * weights
        pairs = Pairs.of(time, early, weights, rows.bounds)

        def of_column(scores: Scores, out: Floats | None) -> Floats:
            found = pairs.partners(scores, both_ways=out is not None)
            concordant, total = (segment_sums(own * pairs.early, rows.bounds) for own in found[0])
            value = concordant / total
            if out is not None:
                own, own_total = np.add(found[0], found[1], out=found[0])
                own_total *= spread_over(value, rows.bounds)
                own -= own_total
                own /= spread_over(total, rows.bounds)
                out[pairs.order] = own
            return value

        return of_column

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.full_like(sizes.prevalence, 0.5)

    def information(self, sample: EffectiveSample) -> Information:
        # The positives are the events. A numeric outcome has none, and any row can be early.
        units = sample.positives + sample.negatives
        early = np.where(sample.positives > 0, sample.positives, units / 2)
        largest = np.maximum(sample.value, 1 - sample.value) / early
        return Information(early, (1 / early + 1 / units) / 3, largest)


class Uno(Harrell):
    """Each pair weighs the inverse of the chance that censoring left its order known."""

    def job(self, rows: ScoredRows) -> ColumnJob:
        follow_up, bounds = rows.follow_up, rows.bounds
        assert follow_up is not None
        time, has_event = follow_up.time, _has_event(follow_up)
        weights = np.ones(len(time)) if follow_up.weights is None else follow_up.weights
        competes = (follow_up.status == COMPETING) & (time <= follow_up.horizon)
        inverse = 1 / np.where(has_event | competes, follow_up.uncensored, 1.0)
        # Each kind of pair, with the power of 1 / G in the weight of its early and its late row.
        kinds = [(Pairs.of(time, weights * has_event * inverse**2, weights, bounds), 2, 0)]
        if competes.any():
            # A competing event before the event is known from its own time (Wolbers et al. 2014).
            backwards = -np.where(competes, np.nextafter(time, np.inf), time)
            sides = (weights * has_event * inverse, weights * competes * inverse)
            kinds.append((Pairs.of(backwards, *sides, bounds), 1, 1))

        def of_column(scores: Scores, out: Floats | None) -> Floats:
            # Each row's pairs, and the same counted once for each 1 / G of its own that they hold.
            own, through_censoring = np.zeros((2, 2, len(scores)))
            for pairs, *powers in kinds:
                counted = pairs.partners(scores, both_ways=True)
                for found, side, power in zip(
                    counted, (pairs.early, pairs.late), powers, strict=True
                ):
                    by_row = np.empty_like(found)
                    by_row[:, pairs.order] = found * side
                    own += by_row
                    through_censoring += power * by_row
            concordant, total = segment_sums(own, bounds) / 2  # a pair has two rows
            value = concordant / total
            if out is not None:
                c, all_pairs = spread_over(value, bounds), spread_over(total, bounds)
                out[:] = (own[0] - c * own[1]) / all_pairs / weights
                indirect = (through_censoring[0] - c * through_censoring[1]) / all_pairs
                out += follow_up.censoring_term(np.nan_to_num(indirect))
            return value

        return of_column


def _has_event(follow_up: FollowUp) -> Flags:
    return (follow_up.status == EVENT) & (follow_up.time <= follow_up.horizon)


# A tree of running sums, as Fenwick's, but with wide nodes that one vector addition updates.
_BITS, _MOST_LEVELS = 3, 11
_AHEAD = 128  # rows
_BRANCHES = 1 << _BITS
# [is a leaf, the branch of a new row, any branch]: how much of the row lies below that branch.
_SHARES = np.array([np.tri(_BRANCHES, k=-1).T, np.tri(_BRANCHES, k=-1).T + np.eye(_BRANCHES) / 2])


@inlined
def _add(tree: Floats, starts: Keys, levels: int, rank: uint64, weight: float) -> None:
    for level in range(levels):
        place = rank >> uint64(_BITS * level)
        branch = place & uint64(_BRANCHES - 1)
        node, is_leaf = starts[level] + place - branch, uint64(1 if level == 0 else 0)
        for other in range(uint64(_BRANCHES)):
            tree[node + other] += weight * _SHARES[is_leaf, branch, other]


@inlined
def _total_below(tree: Floats, starts: Keys, levels: int, rank: uint64) -> float:
    """With half the weight of the rank itself."""
    total = 0.0
    for level in range(levels):
        total += tree[starts[level] + (rank >> uint64(_BITS * level))]
    return total


@summing_kernel
def _sweep(
    asks: Floats,
    gives: Floats,
    from_earliest: bool,
    ranks: Indexes,
    rank_bounds: Indexes,
    ties_last: Flags,
    bounds: Indexes,
    tree: Floats,
    out: Floats,
) -> None:
    """For each row that asks, the weight given by the rows before it: concordant, and in all.

    Ranks count from the highest score. A partner is concordant if it has the lower score when the
    sweep starts from the latest time, and the higher when from the earliest. Rows that give nothing
    are added all the same, which costs less than a branch that cannot be predicted.
    """
    starts = np.zeros(_MOST_LEVELS + 1, np.uint64)  # of each level in the tree
    for segment in range(len(bounds) - 1):
        lowest = rank_bounds[segment]
        nodes, levels = rank_bounds[segment + 1] - lowest, 0
        while levels == 0 or nodes > 1:
            nodes = (nodes + _BRANCHES - 1) >> _BITS
            starts[levels + 1] = starts[levels] + uint64(nodes * _BRANCHES)
            levels += 1
        for at in range(starts[levels]):
            tree[at] = 0.0
        step = -1 if from_earliest else 1
        first = bounds[segment + 1] - 1 if from_earliest else bounds[segment]
        added, given = 0, 0.0
        size = bounds[segment + 1] - bounds[segment]
        for seen in range(size):
            if seen % _AHEAD == 0:  # a tight loop fetches many leaves into the cache at once
                for ahead in range(seen, min(seen + _AHEAD, size)):
                    own = uint64(first + step * ahead)
                    leaf = uint64(ranks[own] - lowest)
                    out[0, own] = (
                        tree[leaf] + tree[starts[1 if levels > 1 else 0] + (leaf >> uint64(_BITS))]
                    )
            row = uint64(first + step * seen)
            higher = _total_below(tree, starts, levels, uint64(ranks[row] - lowest))
            concordant = higher if from_earliest else given - higher
            out[0, row], out[1, row] = concordant * (asks[row] > 0), given * (asks[row] > 0)
            if ties_last[row + uint64(0 if from_earliest else 1)]:
                continue  # it waits until the last of its ties has asked
            while added <= seen:
                own = uint64(first + step * added)
                _add(tree, starts, levels, uint64(ranks[own] - lowest), gives[own])
                given += gives[own]
                added += 1


HARRELL_C = Harrell(
    name="harrell_c",
    title="Harrell's C",
    sentence="Harrell's concordance index (Harrell et al. 1982)",
    papers=(
        "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA (1982). Evaluating the yield of "
        "medical tests. JAMA 247(18), 2543-2546.",
    ),
    outcomes=("time", "numeric"),
    strata="any",
    reads_times=True,
    weighs_censoring=False,
    undefined_note="no two rows have a known order",
    rule=ROC_AREA.rule,
)
UNO_C = Uno(
    name="uno_c",
    title="Uno's C",
    sentence="the concordance index weighted for censoring (Uno et al. 2011)",
    papers=(
        "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the C-statistics for "
        "evaluating overall adequacy of risk prediction procedures with censored survival data. "
        "Statistics in Medicine 30(10), 1105-1117.",
    ),
    outcomes=("time",),
    strata="any",
    reads_times=True,
    undefined_note=HARRELL_C.undefined_note,
    rule=ROC_AREA.rule,
)
