"""The moments of a rate's influences at many cuts of one ranking.

A row's influence depends only on its class and on whether it is called. So the moments at every
cut follow from running sums, as does the variance over clusters. The clusters' higher moments cost
a pass over them for each cut. Under censoring, one pass over the rows carries all the cuts.
"""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Floats, Indexes
from aucdiff.inference.units import Units
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import inlined, kernel, summing_kernel
from aucdiff.kernels.steps import Steps
from aucdiff.kernels.sums import (
    CUBES,
    FOURTHS,
    MOMENTS,
    POSITIVE_SQUARES,
    SQUARES,
    add_by_code,
    rows_by_code,
)

POSITIVE, NEGATIVE = 0, 1
SIDE_OF_CELL = {GAP: NEGATIVE, HIT: POSITIVE, TIED: NEGATIVE}
_MOMENT_OF_POWER = {2: SQUARES, 3: CUBES, 4: FOURTHS}
# Where a cut lies, in steps; what being called adds to an influence; and the influence if not.
EDGE, GAIN, BASE = range(3)
# Under censoring, the cuts that share a pass. With clusters they are fewer, since each has a sum.
_CUTS_AT_ONCE, _WITH_CLUSTERS = 256, 32
# Up to this many cuts, a pass over the clusters for each costs less than their running products.
_MOST_SWEPT = 50
# A difference of running sums that is this much smaller than they are is their rounding error.
_ROUNDING = 1e-12


class Cuts(NamedTuple):
    """Points of the curves, as [cut, place]. A place is a segment, and one may come many times."""

    step: Indexes  # the first that is not wholly called
    segment: Indexes  # [place]
    partly: Floats | None = None  # [cell, cut, place]: the share of that step that is called


@dataclass
class RankedRows:
    """Each `influence` is that of a unit of weight, as [called or not, side, cut, place]."""

    steps: Steps
    _: KW_ONLY
    squares: Floats | None = None  # of the weights by cell, where `steps` has not the rows' own
    clusters: Units | None = None
    censored: Units | None = None  # where estimating the censoring adds to the influences

    @property
    def segments(self) -> Indexes:
        return np.arange(len(self.steps.frame))

    @cached_property
    def called(self) -> Floats:
        """The weight before each step, as [side, step + segment]. A segment ends with its total."""
        return self._running(self.steps.counts)

    def moments(self, cuts: Cuts, influence: Floats, variance_only: bool) -> Floats:
        """As [moment, cut, place]. With `variance_only`, the third and fourth may be left at 0."""
        if self.censored is not None:
            return self._censored_moments(self.censored, cuts, influence)
        if self.clusters is None:
            return self.row_moments(cuts, influence, variance_only)
        is_few = len(cuts.step) <= _MOST_SWEPT and len(cuts.segment) == len(self.segments)
        if variance_only and cuts.partly is None and not is_few:
            return self._cluster_variances(cuts, influence)
        return self._cluster_moments(self.clusters, cuts, influence)

    def row_moments(self, cuts: Cuts, influence: Floats, variance_only: bool) -> Floats:
        """As if the rows were independent."""
        if_called, if_not = influence
        end = self.steps.bounds[cuts.segment + 1] + cuts.segment
        moments = np.zeros((MOMENTS, *cuts.step.shape))
        for power in [2] if variance_only else _MOMENT_OF_POWER:
            by_cell, running = self._squares if power == 2 else self._weights_to(power)
            above = running.take(cuts.step + cuts.segment, axis=1)
            below = running[:, None, end] - above
            by_side = above * _raised(if_called, power)
            for cell, share in enumerate(() if cuts.partly is None else cuts.partly):
                inside, side = by_cell[cuts.step, cell], SIDE_OF_CELL[cell]
                mixed = share * if_called[side] + (1 - share) * if_not[side]
                by_side[side] += inside * _raised(mixed, power)
                below[side] -= inside
            by_side += np.maximum(below, 0) * _raised(if_not, power)
            moments[_MOMENT_OF_POWER[power]] = by_side[POSITIVE] + by_side[NEGATIVE]
            if power == 2:
                moments[POSITIVE_SQUARES] = by_side[POSITIVE]
        return moments

    def _cluster_variances(self, cuts: Cuts, influence: Floats) -> Floats:
        """A cluster's influence is linear in its four sums, so the variance is a quadratic form."""
        gain, base = influence[0] - influence[1], influence[1]
        end = self.steps.bounds[cuts.segment + 1] + cuts.segment
        here = self._cluster_products.take(cuts.step + cuts.segment, axis=2)
        of_called = (gain[:, None] * here[:, :2] * gain).sum(axis=(0, 1))
        across = (gain[:, None] * here[:, 2:] * base).sum(axis=(0, 1))
        of_all = (base[:, None] * self._cluster_products[:, :2, None, end] * base).sum(axis=(0, 1))
        moments, variance = np.zeros((MOMENTS, *cuts.step.shape)), of_called + 2 * across + of_all
        moments[SQUARES] = np.where(variance < _ROUNDING * (of_called + of_all), 0.0, variance)
        return moments

    def _cluster_moments(self, clusters: Units, cuts: Cuts, influence: Floats) -> Floats:
        """With each cluster's influences summed first."""
        *ranked, whole = self._clusters_by_rank
        step, segment = cuts.step.ravel(), np.tile(cuts.segment, len(cuts.step))
        partly = np.zeros((3, len(step))) if cuts.partly is None else cuts.partly.reshape(3, -1)
        where = (step.argsort(), step, partly, clusters.bounds[[segment, segment + 1]])
        moments = np.zeros((MOMENTS, len(step)))
        _sweep_clusters(*ranked, whole, *where, influence.reshape(4, -1).copy(), moments)
        return moments.reshape(MOMENTS, *cuts.step.shape)

    def _censored_moments(self, units: Units, cuts: Cuts, influence: Floats) -> Floats:
        if not np.array_equal(cuts.segment, self.segments):
            # Each point becomes a cut of all the segments, with no influence in those of others.
            is_own = np.tile(cuts.segment, len(cuts.step))[:, None] == self.segments
            of_all = Cuts(np.broadcast_to(cuts.step.reshape(-1, 1), is_own.shape), self.segments)
            moments = self._censored_moments(units, of_all, influence.reshape(2, 2, -1, 1) * is_own)
            return moments[:, is_own].reshape(MOMENTS, *cuts.step.shape)
        edge = cuts.step + (np.zeros((3, 1, 1)) if cuts.partly is None else cuts.partly)
        if_called, if_not = np.nan_to_num(influence)[:, list(SIDE_OF_CELL.values())]
        by_cut = np.array([edge, if_called - if_not, if_not]).transpose(3, 1, 0, 2)
        rows, clusters = self._rows_by_time(units), units.bounds[-1] if units.clustered else 0
        parts = []
        at_once = _WITH_CLUSTERS if clusters else _CUTS_AT_ONCE
        for first in range(0, len(cuts.step), at_once):
            some = by_cut[..., first : first + at_once].copy()
            found = np.zeros((len(self.segments), 2, 3, some.shape[3]))
            by_cluster = np.zeros((clusters, some.shape[3]))
            _sweep_times(*rows, some, units.bounds, by_cluster, found)
            parts.append(np.array([found[:, POSITIVE, 0], *found.sum(axis=1).swapaxes(0, 1)]))
        return np.concatenate(parts, axis=2).swapaxes(1, 2)

    def _rows_by_time(self, units: Units) -> tuple[np.ndarray | None, ...]:
        """The arguments of `_sweep_times` that are the same for every cut."""
        followed, censoring = units.problems.followed, units.problems.censoring
        assert censoring is not None
        # A censored row is in no cell of the curve, so it gets one that tells its segment.
        cells = followed.by_row((3 * self.steps.bounds[:-1]).astype(np.uint32))
        cells[units.problems.among_followed] = self.steps.cells
        order, starts = rows_by_code(censoring.cells, 3 * len(censoring.later))
        by_row = (cells, followed.weights, units.of(followed).codes)
        by_time = [None if own is None else own.take(order) for own in by_row]
        segments = self.segments.repeat(3 * np.diff(self.steps.bounds))
        return *by_time, starts, censoring.bounds, censoring.hazard, censoring.later, segments

    @cached_property
    def _squares(self) -> tuple[Floats, Floats]:
        return self._weights_to(2)

    def _weights_to(self, power: int) -> tuple[Floats, Floats]:
        """The sums by cell of the weights to this power, and their running totals."""
        weights, by_cell = self.steps.weights, self.squares
        if weights is not None:
            by_cell = sums_by_cell(self.steps.cells, _raised(weights, power), self.steps.rows)
        if by_cell is None:
            return self.steps.counts, self.called
        return by_cell, self._running(by_cell)

    @cached_property
    def _clusters_by_rank(self) -> tuple[Indexes, Indexes, Floats, Floats]:
        """Where each cell's rows start, their clusters and weights, and [side, cluster] totals."""
        assert self.clusters is not None and self.steps.cells is not None
        problems, codes = self.clusters.problems, self.clusters.row_units()
        order, starts = rows_by_code(self.steps.cells, self.steps.counts.size)
        weights = np.ones(len(order)) if problems.weights is None else problems.weights[order]
        whole = np.bincount(
            2 * codes + ~problems.labels, problems.weights, 2 * self.clusters.bounds[-1]
        )
        return starts, codes.take(order), weights, whole.reshape(-1, 2).T.astype(float, order="C")

    @cached_property
    def _cluster_products(self) -> Floats:
        """As `_running_products` leaves them."""
        *ranked, whole = self._clusters_by_rank
        products = np.zeros((2, 4, len(self.steps.counts) + len(self.segments)))
        sums = np.column_stack([*np.zeros(whole.shape), *whole])
        _running_products(*ranked, self.steps.bounds, sums, products)
        return products

    def _running(self, table: Floats) -> Floats:
        out = np.empty((2, len(table) + len(self.segments)))
        _running_totals(table, self.steps.bounds, out)
        return out


def sums_by_cell(cells: Cells | None, values: Floats, like: Floats) -> Floats:
    sums = np.zeros(like.shape)
    add_by_code(cells, values, sums.reshape(-1))
    return sums


def _raised(values: Floats, power: int) -> Floats:
    """NumPy's power is many times as slow above 2."""
    return values * values if power == 2 else values * _raised(values, power - 1)


@kernel
def _running_totals(table: Floats, bounds: Indexes, out: Floats) -> None:
    """Over a segment's positives, and its negatives, before each step and after the last."""
    for segment in range(len(bounds) - 1):
        positives = negatives = 0.0
        out[0, bounds[segment] + segment] = out[1, bounds[segment] + segment] = 0.0
        for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
            positives += table[step, HIT]
            negatives += table[step, GAP] + table[step, TIED]
            after = step + uint64(segment + 1)
            out[0, after], out[1, after] = positives, negatives


@kernel
def _running_products(
    starts: Indexes, clusters: Indexes, weights: Floats, bounds: Indexes, sums: Floats, out: Floats
) -> None:
    """Before each step, the sums over clusters of each class's called weight times each of `sums`.

    A cluster's `sums` are its called positives and negatives, at first none, and then all its
    positives and negatives. `out` is [side, sum, step + segment].
    """
    for segment in range(len(bounds) - 1):
        for step in range(bounds[segment], bounds[segment + 1]):
            after = step + segment + 1
            for side in range(2):
                for other in range(4):
                    out[side, other, after] = out[side, other, after - 1]
            for cell in range(3 * step, 3 * step + 3):
                side = int(cell % 3 != HIT)
                for at in range(starts[cell], starts[cell + 1]):
                    for other in range(4):
                        out[side, other, after] += weights[at] * sums[clusters[at], other]
                    sums[clusters[at], side] += weights[at]
                    for other in range(2):
                        out[other, side, after] += weights[at] * sums[clusters[at], other]


@summing_kernel
def _sweep_clusters(
    starts: Indexes,
    clusters: Indexes,
    weights: Floats,
    whole: Floats,
    order: Indexes,
    steps: Indexes,
    partly: Floats,
    spans: Indexes,
    influence: Floats,
    moments: Floats,
) -> None:
    """Go down the ranking, keeping each cluster's called weight, and stop at each cut in `order`.

    `spans[:, cut]` are the bounds of the clusters of the cut's segment.
    """
    called, share_called, reached = np.zeros(whole.shape), np.zeros(len(starts)), 0
    for cut in order:
        for cell in range(3 * reached, 3 * steps[cut] + 3):
            share = 1.0 if cell // 3 < steps[cut] else partly[cell % 3, cut]
            more, share_called[cell] = share - share_called[cell], share
            for at in range(starts[cell], starts[cell + 1] if more else 0):
                called[int(cell % 3 != HIT), clusters[at]] += more * weights[at]
        reached = steps[cut]
        of_tp, of_fp, of_fn, of_tn = influence[:, cut]
        squares = cubes = fourths = 0.0
        for cluster in range(uint64(spans[0, cut]), uint64(spans[1, cut])):
            own = (of_tp - of_fn) * called[0, cluster] + of_fn * whole[0, cluster]
            own += (of_fp - of_tn) * called[1, cluster] + of_tn * whole[1, cluster]
            squares += own * own
            cubes += own * own * own
            fourths += own * own * own * own
        moments[SQUARES, cut], moments[CUBES, cut], moments[FOURTHS, cut] = squares, cubes, fourths


@inlined
def _own_influence(by_cut: Floats, segment: int, cell: uint64, cut: uint64) -> float:
    step, kind = cell // uint64(3), cell % uint64(3)
    share_called = min(max(by_cut[segment, kind, EDGE, cut] - step, 0.0), 1.0)
    return share_called * by_cut[segment, kind, GAIN, cut] + by_cut[segment, kind, BASE, cut]


@inlined
def _add_powers(out: Floats, segment: int, side: int, cut: uint64, influence: float) -> None:
    square = influence * influence
    out[segment, side, 0, cut] += square
    out[segment, side, 1, cut] += square * influence
    out[segment, side, 2, cut] += square * square


@summing_kernel
def _sweep_times(
    cells: Cells,
    weights: Floats | None,
    clusters: Indexes | None,
    starts: Indexes,
    groups: Indexes,
    hazard: Floats,
    later: Floats,
    segments: Indexes,
    by_cut: Floats,
    cluster_bounds: Indexes,
    by_cluster: Floats,
    out: Floats,
) -> None:
    """Sum the influences' powers, with the term of `Censoring`, by [segment, side, power, cut].

    Rows come in order of time, and `starts` cuts them into the censoring's cells. `cells` are
    those of the curve, whose `segments` are given. `by_cut` is [segment, cell of a step, `EDGE` or
    `GAIN` or `BASE`, cut].

    The innermost loops run over the cuts, so they vectorise.
    """
    cuts, by_cell = uint64(by_cut.shape[3]), np.zeros(len(segments))
    for group in range(len(groups) - 1):
        steps, uncensored = range(groups[group], groups[group + 1]), 1.0
        for step in steps:
            for kind in range(GAP, TIED + 1, TIED - GAP):
                for row in range(starts[3 * step + kind], starts[3 * step + kind + 1]):
                    by_cell[cells[row]] += (1.0 if weights is None else weights[row]) / uncensored
            uncensored *= 1 - hazard[step]
        # The influence of the rows that are still at risk, and what a row has lost so far.
        remaining, lost, uncensored = np.zeros(cuts), np.zeros(cuts), 1.0
        for row in range(starts[3 * steps.start], starts[3 * steps.stop]):
            cell, segment = cells[row], segments[cells[row]]
            weight, by_cell[cell] = by_cell[cell], 0.0
            for cut in range(cuts if weight else uint64(0)):
                remaining[cut] += weight * _own_influence(by_cut, segment, cell, cut)
        for step in steps:
            per_row, share_censored = 1 / later[step] if later[step] else 0.0, hazard[step]
            for kind in (GAP, TIED, HIT):  # events leave before tied censorings
                for cut in range(cuts if kind == HIT else uint64(0)):
                    lost[cut] += remaining[cut] * per_row * share_censored
                for row in range(starts[3 * step + kind], starts[3 * step + kind + 1]):
                    cell, weight = cells[row], 1.0 if weights is None else weights[row]
                    segment, side, inverse = segments[cell], int(cell % 3 != HIT), 1 / uncensored
                    unit = 0 if clusters is None else clusters[row]
                    for cut in range(cuts):
                        if kind == HIT:
                            own = remaining[cut] * per_row
                        else:
                            own = _own_influence(by_cut, segment, cell, cut) * inverse
                            remaining[cut] -= weight * own
                        if clusters is None:
                            _add_powers(out, segment, side, cut, weight * (own - lost[cut]))
                        else:
                            by_cluster[unit, cut] += weight * (own - lost[cut])
            uncensored *= 1 - hazard[step]
    for segment in range(0 if clusters is None else len(out)):
        for cluster in range(cluster_bounds[segment], cluster_bounds[segment + 1]):
            for cut in range(cuts):
                _add_powers(out, segment, NEGATIVE, cut, by_cluster[cluster, cut])
