"""Spearman's correlation: Pearson's, of the mid-ranks of the outcome and of the prediction."""

from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Floats, Scores
from aucdiff.metrics.from_columns import (
    ColumnJob,
    ColumnMetric,
    TiedRuns,
    segment_sums,
    spread_over,
)
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import ClassSizes, ScoredRows


class _Ranks(NamedTuple):
    """Mid-ranks as shares of each segment's weight, less a half."""

    runs: TiedRuns
    of_row: Floats
    weighted: Floats  # each row's, times its weight
    variance: Floats  # [segment]
    # What a row of each run adds to that: by its own rank, and by raising the ranks above it.
    spread: Floats

    @classmethod
    def of(cls, values: Scores, rows: ScoredRows, total: Floats) -> "_Ranks":
        runs = TiedRuns.of(values, rows.bounds)
        weights = runs.rows if rows.weights is None else runs.sums(rows.weights)
        shares = weights / spread_over(total, runs.bounds)
        of_run = 0.5 - runs.above(shares, 0.5)
        of_run[spread_over(np.diff(runs.bounds) <= 2, runs.bounds)] = 0.0  # all are tied
        of_row = of_run.take(runs.of_row)
        weighted = of_row if rows.weights is None else of_row * rows.weights
        variance = segment_sums(of_row * weighted, rows.bounds) / total
        spread = of_run**2 + 2 * runs.above(shares * of_run, 0.5)
        return cls(runs, of_row, weighted, variance, spread)


class Spearman(ColumnMetric):
    def job(self, rows: ScoredRows) -> ColumnJob:
        bounds, weights = rows.bounds, rows.weights
        total = np.diff(bounds) if weights is None else segment_sums(weights, bounds)
        with np.errstate(invalid="ignore"):  # a segment may be empty
            observed = _Ranks.of(rows.labels, rows, total)

        def of_column(scores: Scores, out: Floats | None) -> Floats:
            x, y = _Ranks.of(scores, rows, total), observed
            scale = np.sqrt(x.variance * y.variance)
            value = segment_sums(x.of_row * y.weighted, bounds) / total / scale
            if out is not None:
                # The covariance and the two variances give terms whose means cancel.
                np.multiply(x.of_row, y.of_row, out=out)
                out /= spread_over(scale * total, bounds)
                for own, other in (x, y), (y, x):
                    by_run = own.runs.above(own.runs.sums(other.weighted), 0.5)
                    by_run /= spread_over(scale * total * total, own.runs.bounds)
                    slope = value / (2 * total * own.variance)
                    by_run -= spread_over(slope, own.runs.bounds) * own.spread
                    out += by_run.take(own.runs.of_row)
            return value

        return of_column

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.zeros_like(sizes.prevalence)


SPEARMAN = Spearman(
    name="spearman",
    title="Spearman correlation",
    sentence="Spearman's rank correlation between predicted and observed values",
    range=(-1.0, 1.0),
    outcomes=("numeric",),
    strata="any",
    undefined_note="the label or the prediction is constant",
    rule=ShareRule(),
)
