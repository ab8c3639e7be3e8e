"""The family of metrics that are read off the ranking, and its driver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Literal

import numpy as np

from aucdiff.array_types import Floats
from aucdiff.kernels.areas import HIT, POSITIVE_ROWS
from aucdiff.kernels.steps import Steps, count_steps, most_steps, rank_rows
from aucdiff.kernels.threads import WORTH_THREADS, each, segment_runs
from aucdiff.metrics.metric import Batch, CellInfluences, Metric, MetricValues, ScoredRows


@dataclass(frozen=True, kw_only=True)
class RankingMetric(Metric):
    # Its influences are leave-one-out values, whose sum shows a bias that averaging keeps.
    biased: bool = False
    # What lets Dask work with part of the curve at a time. "sum": the value is a sum over steps,
    # each of which needs only the totals before it. "points": it needs only `Steps.locate`.
    reads: ClassVar[Literal["whole", "sum", "points"]] = "whole"

    def value(self, steps: Steps) -> Floats:
        """Each segment's value; NaN where it is undefined."""
        raise NotImplementedError

    def influence(self, steps: Steps, value: Floats, out: Floats) -> None:
        """Fill `out[step, cell]` with how far a unit of weight in each cell moves the value."""
        raise NotImplementedError

    def influence_bound(self, steps: Steps) -> Floats:
        """As `MetricValues.influence_bound`. By default, the whole range."""
        return np.full((len(steps.frame), 2), self.width)

    def measure(self, steps: Steps, out: Floats) -> tuple[Floats, Floats]:
        """The value and the influence bound, with the influences in `out`."""
        value = self.value(steps)
        self.influence(steps, value, out)
        return value, self.influence_bound(steps)

    def allows_merged_runs(self, weighted: bool) -> bool:
        """Whether nothing changes if positives with no negative between them share a step."""
        return False


def allow_merged_runs(metrics: Sequence[RankingMetric], weighted: bool) -> bool:
    return all(metric.allows_merged_runs(weighted) for metric in metrics)


def _merges_runs(metrics: Sequence[RankingMetric], rows: ScoredRows) -> bool:
    """It lets one metric's presence move another's last digits, so short columns do without."""
    is_long = len(rows.is_positive) >= WORTH_THREADS
    return is_long and allow_merged_runs(metrics, rows.weights is not None)


def values_from_ranking(metrics: Sequence[RankingMetric], rows: ScoredRows) -> Batch:
    """The values alone, for which a row's place in the ranking need not be kept."""
    shape = (len(metrics), len(rows.columns), len(rows.bounds) - 1)
    values, influence_bounds = np.empty(shape), np.empty((*shape, 2))
    merge_runs = _merges_runs(metrics, rows)

    def run(task: tuple[int, slice]) -> None:
        column, segments = task
        bounds = rows.bounds[segments.start : segments.stop + 1]
        span = slice(bounds[0], bounds[-1])
        scores = rows.scores(rows.columns[column], span)
        weights = None if rows.weights is None else rows.weights[span]
        own = (rows.is_positive[span], scores, weights, bounds - bounds[0])
        steps = count_steps(*own, merge_runs=merge_runs)
        for index, metric in enumerate(metrics):
            values[index, column, segments] = metric.value(steps)
            influence_bounds[index, column, segments] = metric.influence_bound(steps)

    tasks = product(range(len(rows.columns)), segment_runs(rows.bounds))
    each(run, tasks, len(rows.is_positive) * len(rows.columns))
    return Batch(
        metrics, list(map(MetricValues, values, influence_bounds)), None, centred_by_class=True
    )


def influences_from_ranking(
    metrics: Sequence[RankingMetric], rows: ScoredRows, with_bias: bool
) -> Batch:
    merge_runs = _merges_runs(metrics, rows)
    cells = np.empty((len(rows.columns), len(rows.is_positive)), np.uint32)
    # With ties or merged runs, most of this is never touched, and so takes no memory.
    tables = np.empty((len(cells), 3 * most_steps(rows.is_positive, rows.bounds), len(metrics)))

    def run(column: int) -> list[MetricValues]:
        scores = rows.scores(rows.columns[column], slice(None))
        own = (rows.is_positive, scores, rows.weights, rows.bounds)
        steps = rank_rows(*own, merge_runs=merge_runs, out=cells[column])
        table = tables[column, : steps.counts.size].reshape(-1, 3, len(metrics))
        return measure_steps(metrics, steps, with_bias, table)

    findings = []
    for by_column in zip(*each(run, range(len(cells)), cells.size), strict=True):
        values, influence_bounds, biases, *_ = zip(*by_column, strict=True)
        bias = None if biases[0] is None else np.array(biases)
        findings.append(MetricValues(np.array(values), np.array(influence_bounds), bias))
    return Batch(metrics, findings, CellInfluences(tables, cells), centred_by_class=True)


def measure_steps(
    metrics: Sequence[RankingMetric], steps: Steps, with_bias: bool, table: Floats
) -> list[MetricValues]:
    """Each metric by segment, for one column. Fills `table[step, cell, metric]` with influences."""
    findings = []
    for index, metric in enumerate(metrics):
        value, influence_bound = metric.measure(steps, table[..., index])
        bias = _bias(steps, table[..., index]) if with_bias and metric.biased else None
        findings.append(MetricValues(value, influence_bound, bias))
    return findings


def _bias(steps: Steps, influences: Floats) -> Floats:
    """The mean change in each segment's value on leaving out a row, times the rows."""
    by_cell, starts = steps.counts * influences, steps.bounds[:-1]
    of_all = np.add.reduceat(by_cell.ravel(), 3 * starts)
    of_positives = np.add.reduceat(by_cell[:, HIT], starts)
    positives = steps.frame[:, POSITIVE_ROWS]
    return -of_all - of_positives * (positives / np.maximum(positives - 1, 1) - 1)


@dataclass(frozen=True, kw_only=True)
class CurveArea(RankingMetric):
    reads = "sum"

    curve: Literal["roc", "pr"]
    along: str  # what runs along x, in words
    xlim: tuple[float, float] = (0.0, 1.0)
    in_areas_table: bool = True

    def value(self, steps: Steps) -> Floats:
        return steps.area(self.curve, self.xlim)

    def over_range(self, xlim: tuple[float, float]) -> "CurveArea":
        if xlim == self.xlim:
            return self
        left, right = xlim
        return replace(
            self,
            title=f"partial {self.title}",
            sentence=f"{self.sentence}, over {self.along} from {left:g} to {right:g}",
            range=(0.0, right - left),
            xlim=xlim,
        )
