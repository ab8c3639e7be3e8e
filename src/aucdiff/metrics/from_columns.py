"""The family of metrics that need a whole column at once, as those of ranks against ranks do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores, read_only
from aucdiff.kernels.areas import HIT
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import rank_rows
from aucdiff.kernels.sums import add_by_code
from aucdiff.kernels.threads import each
from aucdiff.metrics.metric import Batch, Metric, MetricValues, ScoredRows, TermInfluences

# From a column's scores to each segment's value. Given `out[row]`, it also fills that with how
# far a unit of each row's weight moves the value.
ColumnJob = Callable[[Scores, Floats | None], Floats]


class ColumnMetric(Metric):
    def job(self, rows: ScoredRows) -> ColumnJob:
        """Do the work that all columns share, and give the rest."""
        raise NotImplementedError

    def influence_bound(self, rows: ScoredRows) -> Floats | float:
        """As `MetricValues.influence_bound`. By default, the whole range."""
        return self.width


def measure_from_columns(metric: ColumnMetric, rows: ScoredRows, influences: bool) -> Batch:
    job, shape = metric.job(rows), (len(rows.columns), len(rows.is_positive))
    found = np.empty(shape) if influences else None

    def run(column: int) -> Floats:
        scores = rows.scores(rows.columns[column], slice(None))
        with np.errstate(divide="ignore", invalid="ignore"):  # an undefined value is NaN
            return job(scores, None if found is None else found[column])

    values = np.array(each(run, range(shape[0]), 4 * shape[0] * shape[1])).clip(*metric.range)
    positives = segment_sums(rows.is_positive, rows.bounds)
    has_rows = np.column_stack([positives, np.diff(rows.bounds) - positives]) > 0
    bound = np.broadcast_to(metric.influence_bound(rows) * has_rows, (*values.shape, 2))
    by_row = None if found is None else TermInfluences.as_given(found, values.shape[1])
    return Batch([metric], [MetricValues(values, bound)], by_row)


def segment_sums(values: Floats | Flags, bounds: Indexes) -> Floats:
    """Along the last axis, between each two bounds. `reduceat` would misread an empty segment."""
    if len(bounds) == 2:
        return values[..., bounds[0] : bounds[1]].sum(axis=-1, keepdims=True, dtype=np.float64)
    filled = np.flatnonzero(np.diff(bounds))
    sums = np.zeros((*values.shape[:-1], len(bounds) - 1))
    sums[..., filled] = np.add.reduceat(values, bounds[filled], axis=-1)
    return sums


def spread_over(values: np.ndarray, bounds: Indexes) -> np.ndarray:
    """Each segment's value for each of its rows. Of one segment, it is a view."""
    if len(bounds) == 2:
        return np.broadcast_to(values, bounds[1])
    return values.repeat(np.diff(bounds))


class TiedRuns(NamedTuple):
    """Each segment's distinct values from the highest down, and then one run without rows."""

    of_row: Indexes  # each row's run
    rows: Floats  # in each run
    bounds: Indexes  # of the segments, among the runs

    @classmethod
    def of(cls, values: Scores, bounds: Indexes) -> "TiedRuns":
        cells = np.empty(len(values), np.uint32)
        steps = rank_rows(np.ones(len(values), bool), values, bounds=bounds, out=cells)
        cells //= 3
        return cls(cells.view(np.int32), steps.rows[:, HIT].copy(), steps.bounds)

    def sums(self, values: Floats) -> Floats:
        """From a number for each row to its sum in each run."""
        sums = np.zeros(len(self.rows))
        add_by_code(self.of_row, read_only(np.ascontiguousarray(values, np.float64)), sums)
        return sums

    def above(self, sums: Floats, own_share: float = 0.0) -> Floats:
        """From a number for each run to its total over the higher runs, and a share of its own."""
        out = np.empty(len(sums))
        _totals_above(sums, self.bounds, own_share, out)
        return out


@kernel
def _totals_above(sums: Floats, bounds: Indexes, own_share: float, out: Floats) -> None:
    for segment in range(len(bounds) - 1):
        total = 0.0
        for run in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            out[run] = total + own_share * sums[run]
            total += sums[run]
