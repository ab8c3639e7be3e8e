"""Concordance: of the pairs whose order is known, the share that a model orders rightly.

In a pair, the *early* row has its event by the horizon, and the *late* row is seen to outlast it.
For a numeric outcome, the higher value is the early one. Tied scores count a half.

A row's influence is its concordant pairs less C times its pairs, over all pairs. One sweep from the
latest time to the earliest counts each row's pairs as the early one, and one sweep back the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores
from aucdiff.data.outcomes.time_to_event import COMPETING, EVENT
from aucdiff.kernels.jit import inlined, kernel
from aucdiff.kernels.sorting import sorted_words
from aucdiff.kernels.steps import rank_rows
from aucdiff.kernels.sums import add_by_code, prefetch
from aucdiff.metrics.from_columns import ColumnJob, ColumnMetric, spread_over
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, FollowUp, Information, ScoredRows
from aucdiff.metrics.roc_area import ROC_AREA


class Pairs(NamedTuple):
    """Pairs that each weigh their early row's `early` times their late row's `late`.

    All but `is_early` are in `order`, which runs through each segment from the latest time to the
    earliest.
    """

    is_early: Flags
    order: Indexes
    early: Floats | Flags
    late: Floats | Flags
    ties_last: Flags  # whether a row and the one before are early at one time, and so no pair
    bounds: Indexes

    @classmethod
    def of(
        cls, time: Floats, early: Floats | Flags, late: Floats | None, bounds: Indexes
    ) -> "Pairs":
        """A row that is not early outlasts an early one of the same time.

        Without `late`, every weight is 1.
        """
        is_early = early.astype(bool)
        words, row_bits = sorted_words(~is_early, time, bounds, with_rows=True)
        order = words.view(np.int64) & ((1 << row_bits) - 1)
        words >>= row_bits  # which leaves the time, and a last bit for an early row
        sorted_early, ties_last = words.astype(np.uint8) & 1 == 1, np.zeros(len(time) + 1, bool)
        ties_last[1:-1] = sorted_early[1:] & (words[1:] == words[:-1])
        ties_last[bounds] = False
        if late is None:
            return cls(is_early, order, sorted_early, np.ones(len(time), bool), ties_last, bounds)
        return cls(is_early, order, early.take(order), late.take(order), ties_last, bounds)

    def ranks(self, scores: Scores) -> tuple[Cells, Indexes]:
        """Each row's rank from the highest score, and the segments' bounds among the ranks."""
        # Only the early rows' scores need ranks of their own. The others share those between.
        steps = rank_rows(self.is_early, scores, bounds=self.bounds)
        assert steps.cells is not None
        # A step's GAP is one rank, and its HIT and TIED are the next.
        return (2 * steps.cells.take(self.order) + 1) // 3, 2 * steps.bounds

    def weigh(
        self, ranks: tuple[Cells, Indexes], as_early: Floats, as_late: Floats | None
    ) -> Floats:
        """The weight of the pairs, as [concordant or all, segment].

        Adds the weight of each row's partners to the two arrays of [concordant or all, row].
        """
        # The levels above the leaves add a seventh, and each is rounded up to whole nodes.
        leaves = int(np.diff(ranks[1]).max(initial=0))
        tree = np.empty(leaves + leaves // (_BRANCHES - 1) + 2 * _BRANCHES * _MOST_LEVELS)
        tree = tree[-tree.ctypes.data // 8 % 8 :]  # so that a node is one line of the cache
        places = (*ranks, self.ties_last, self.bounds, tree, 1)
        totals = np.empty((2, len(self.bounds) - 1))
        if as_late is not None:
            _sweep(self.late, self.early, True, *places, as_late, totals)
        _sweep(self.early, self.late, False, *places, as_early, totals)
        return totals

    def influences(self, partners: Floats, value: Floats, total: Floats) -> Floats:
        """Concordant partners less C times all, over all pairs. It overwrites `partners`."""
        concordant, every = partners
        every *= spread_over(value, self.bounds)
        concordant -= every
        concordant /= spread_over(total, self.bounds)
        return concordant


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
            ranks, partners = pairs.ranks(scores), np.zeros((2, len(scores)))
            concordant, total = pairs.weigh(ranks, partners, None if out is None else partners)
            value = concordant / total
            if out is not None:
                out[pairs.order] = pairs.influences(partners, value, total)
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
            partners = np.zeros((len(kinds), 2, 2, len(scores)))
            concordant, total = totals = np.zeros((2, len(bounds) - 1))
            for (pairs, *_), own in zip(kinds, partners, strict=True):
                totals += pairs.weigh(pairs.ranks(scores), *own)
            value = concordant / total
            if out is not None:
                # Each row's whole influence, and the same once for each 1 / G of its own in it.
                direct, indirect = np.zeros((2, len(scores)))
                for (pairs, early_power, late_power), own in zip(kinds, partners, strict=True):
                    as_early = pairs.early * pairs.influences(own[0], value, total)
                    as_late = pairs.late * pairs.influences(own[1], value, total)
                    add_by_code(pairs.order, as_early + as_late, direct)
                    add_by_code(
                        pairs.order, early_power * as_early + late_power * as_late, indirect
                    )
                indirect[np.isnan(indirect)] = 0.0
                out[:] = direct / weights + follow_up.censoring_term(indirect)
            return value

        return of_column


def _has_event(follow_up: FollowUp) -> Flags:
    return (follow_up.status == EVENT) & (follow_up.time <= follow_up.horizon)


# A tree of running sums, as Fenwick's, but with wide nodes that one vector addition updates.
_BITS, _MOST_LEVELS = 3, 11
_AHEAD = 32  # rows
_BRANCHES = 1 << _BITS


@inlined
def _add(tree: Floats, start: uint64, place: uint64, tied: float, weight: float, one: int) -> None:
    """Add `tied` to a place of one level, and `weight` to the later places of its node.

    `one` hides the loop's length from numba, which would unroll it and not vectorise it.
    """
    branch = place & uint64(_BRANCHES - 1)
    for other in range(uint64(one * _BRANCHES)):
        added = weight if other > branch else tied if other == branch else 0.0
        tree[start + place - branch + other] += added


@kernel
def _sweep(
    asks: Floats | Flags,
    gives: Floats | Flags,
    from_earliest: bool,
    ranks: Cells,
    rank_bounds: Indexes,
    ties_last: Flags,
    bounds: Indexes,
    tree: Floats,
    one: int,
    out: Floats,
    totals: Floats,
) -> None:
    """To each row that asks, add the weight given by the rows before it: concordant, and in all.

    Ranks count from the highest score. A partner is concordant if it has the lower score when the
    sweep starts from the latest time, and the higher when from the earliest.
    """
    starts, bits = np.zeros(_MOST_LEVELS + 1, np.uint64), uint64(_BITS)  # of each level in the tree
    for segment in range(len(bounds) - 1):
        lowest = uint64(rank_bounds[segment])
        nodes, levels = rank_bounds[segment + 1] - rank_bounds[segment], 0
        while levels == 0 or nodes > 1:
            nodes = (nodes + _BRANCHES - 1) >> _BITS
            starts[levels + 1] = starts[levels] + uint64(nodes * _BRANCHES)
            levels += 1
        tree[: starts[levels]] = 0.0
        step = -1 if from_earliest else 1
        first = bounds[segment + 1] - 1 if from_earliest else bounds[segment]
        size = bounds[segment + 1] - bounds[segment]
        added, given, all_concordant, all_pairs = 0, 0.0, 0.0, 0.0
        for seen in range(size):
            leaf = ranks[uint64(first + step * min(seen + _AHEAD, size - 1))] - lowest
            prefetch(tree.ctypes.data + uint64(tree.itemsize) * leaf)
            prefetch(tree.ctypes.data + uint64(tree.itemsize) * (starts[1] + (leaf >> bits)))
            row = uint64(first + step * seen)
            higher, place = 0.0, ranks[row] - lowest
            for level in range(levels):
                higher += tree[starts[level] + place]
                place >>= bits
            concordant, does_ask = higher if from_earliest else given - higher, asks[row] > 0
            out[0, row] += concordant * does_ask
            out[1, row] += given * does_ask
            all_concordant += asks[row] * concordant
            all_pairs += asks[row] * given
            if ties_last[row + uint64(0 if from_earliest else 1)]:
                continue  # it waits until the last of its ties has asked
            while added <= seen:
                own = uint64(first + step * added)
                place, weight = ranks[own] - lowest, np.float64(gives[own])
                _add(tree, starts[0], place, weight / 2, weight, one)  # a tied score counts a half
                for level in range(1, levels if weight else 0):
                    place >>= bits
                    _add(tree, starts[level], place, 0.0, weight, one)
                given += weight
                added += 1
        totals[0, segment], totals[1, segment] = all_concordant, all_pairs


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
