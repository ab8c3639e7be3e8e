"""Censoring: the weights that make up for it, and what estimating them adds to each influence.

`G` is the Kaplan-Meier curve of censoring, on which events leave before tied censorings. A row
whose status at the horizon is known weighs `1 / G` just before that became known.

Ranking the rows by time, with those censored by the horizon as the positives, gives a step for each
time of censoring. Its cells are the rows that left since the last step (GAP), those censored at it
(HIT), and the events tied with those (TIED). So memory grows with the rows alone.
"""

from itertools import chain

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Flags, Floats, Indexes, read_only
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps, rank_rows
from aucdiff.kernels.sums import row_power_sums
from aucdiff.kernels.threads import each


class Censoring:
    """`G` within each group of rows, up to a horizon.

    `bounds` cuts the rows into groups, once they are put in any `order`.
    """

    def __init__(
        self,
        time: Floats,
        is_censored: Flags,
        weights: Floats | None,
        horizon: float,
        bounds: Indexes,
        order: Indexes | None = None,
    ) -> None:
        self.time, self.is_censored = time, is_censored
        self._weights = None if weights is None else read_only(weights)
        rows = slice(None) if order is None else order
        weights = None if weights is None else weights[rows]
        steps, self.cells = _by_time(time[rows], is_censored[rows], weights, horizon, bounds)
        if order is not None:
            self.cells[order] = self.cells.copy()
        self.bounds = steps.bounds
        # For each step: the weight that outlasts it, and the share that is censored at it.
        self.later, self.hazard = np.empty((2, len(steps.counts)))
        self.final = np.ones(len(bounds) - 1)  # each group's `G` after its last censoring
        _fill_hazards(steps.counts, steps.bounds, self.later, self.hazard, self.final)

    def _curves(self) -> Floats:
        """`G` and the cumulative hazard before each step. Keeping them costs more than this."""
        curves = np.empty((2, len(self.hazard)))
        _kaplan_meier(self.hazard, self.bounds, *curves)
        return curves

    @property
    def groups(self) -> Indexes:
        """Each row's group."""
        return self.bounds.searchsorted(self.cells // 3, "right") - 1

    def before(self, rows: Indexes | slice = slice(None)) -> Floats:
        """`G` just before each row's time, or at the horizon if that comes first."""
        return self._curves()[0].take(self.cells[rows] // 3)

    def weights(self, rows: Indexes) -> Floats:
        """For rows whose status is known: their own weights over `before`."""
        found = np.empty(len(rows))
        _fill_weights(rows, self.cells, self._curves()[0], self._weights, found)
        return found

    def cumulative_hazard(self, rows: Indexes | slice) -> Floats:
        """Of censoring, over the times at which each row was at risk of it."""
        return self._curves()[1][self.cells[rows] // 3 + self.is_censored[rows]]

    @property
    def median_times(self) -> Floats:
        """The first time at which each group's `G` is a half or less; NaN if it never is."""
        censored = np.flatnonzero(self.is_censored)
        times = np.full(len(self.hazard), np.nan)
        times[self.cells[censored] // 3] = self.time[censored]
        times[self._curves()[0] * (1 - self.hazard) > 0.5 + 1e-12] = np.nan
        return np.fmin.reduceat(times, self.bounds[:-1])

    def term(self, influences: Floats) -> Floats:
        """What estimating `G` adds to each row's influence, for a unit of its sampling weight."""
        found = np.zeros(len(influences))
        self._add_term(np.ascontiguousarray(influences), None, found)
        return found

    def add_terms(self, influences: Floats) -> None:
        """Add that term to [metric, column, row] influences, which hold their weights."""
        lines = list(chain(*influences))
        each(lambda own: self._add_term(own, self._weights, own), lines, influences.size)

    def _add_term(self, influences: Floats, weights: Floats | None, out: Floats) -> None:
        curve = (self.cells, self.bounds, self.hazard, self.later)
        _add_term(read_only(influences), *curve, weights, np.zeros(3 * len(self.later)), out)


def _by_time(
    time: Floats, is_censored: Flags, weights: Floats | None, horizon: float, bounds: Indexes
) -> tuple[Steps, Cells]:
    """The rows that outlast the horizon need no ranking: they are in their group's last cell."""
    is_early = time <= horizon
    early = np.flatnonzero(is_early)
    own = None if weights is None else weights.take(early)
    steps = rank_rows(is_censored.take(early), -time.take(early), own, early.searchsorted(bounds))
    assert steps.cells is not None
    last = steps.bounds[1:] - 1
    steps.counts[last, GAP] += row_power_sums(is_early, weights, bounds)[1, :, 1]
    cells = (3 * last + GAP).astype(np.uint32).repeat(np.diff(bounds))
    cells[early] = steps.cells
    return steps, cells


@kernel
def _fill_weights(
    rows: Indexes, cells: Cells, before: Floats, weights: Floats | None, out: Floats
) -> None:
    for at in range(len(rows)):
        row = uint64(rows[at])
        out[at] = (1.0 if weights is None else weights[row]) / before[
            uint64(cells[row]) // uint64(3)
        ]


@kernel
def _fill_hazards(
    counts: Floats, bounds: Indexes, later: Floats, hazard: Floats, final: Floats
) -> None:
    for group in range(len(bounds) - 1):
        remaining = 0.0
        for step in range(bounds[group + 1] - 1, bounds[group] - 1, -1):
            censored = counts[step, HIT]
            later[step] = remaining
            hazard[step] = censored / (censored + remaining) if censored else 0.0
            final[group] *= 1 - hazard[step]
            remaining += counts[step, GAP] + censored + counts[step, TIED]


@kernel
def _kaplan_meier(hazard: Floats, bounds: Indexes, before: Floats, cumulative: Floats) -> None:
    for group in range(len(bounds) - 1):
        uncensored, total = 1.0, 0.0
        for step in range(bounds[group], bounds[group + 1]):
            before[step], cumulative[step] = uncensored, total
            uncensored *= 1 - hazard[step]
            total += hazard[step]


@kernel
def _add_term(
    influences: Floats,
    cells: Cells,
    bounds: Indexes,
    hazard: Floats,
    later: Floats,
    weights: Floats | None,
    by_cell: Floats,
    out: Floats,
) -> None:
    """`by_cell` comes in as zeros.

    `a` is the mean influence of the rows that outlast a step. A row gains it where it is censored,
    and loses it times the hazard at each step at which it could have been.
    """
    for row in range(len(cells)):
        by_cell[cells[row]] += influences[row]
    for group in range(len(bounds) - 1):
        of_later = 0.0
        for step in range(bounds[group + 1] - 1, bounds[group] - 1, -1):
            at = uint64(3 * step)
            own = by_cell[at + uint64(GAP)] + by_cell[at + uint64(TIED)]
            by_cell[at + uint64(HIT)] = of_later / later[step] if later[step] else 0.0
            of_later += own
        lost = 0.0
        for step in range(bounds[group], bounds[group + 1]):
            at = uint64(3 * step)
            a = by_cell[at + uint64(HIT)]
            by_cell[at + uint64(GAP)] = by_cell[at + uint64(TIED)] = -lost
            lost += a * hazard[step]
            by_cell[at + uint64(HIT)] = a - lost
    for row in range(len(cells)):
        out[row] += by_cell[cells[row]] * (1.0 if weights is None else weights[row])
