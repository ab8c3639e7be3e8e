"""Observed over expected positives: below 1 where risks are too high on average."""

import math

import numpy as np

from aucdiff.array_types import Floats, Scores
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.metrics.from_columns import ColumnJob, ColumnMetric, segment_sums, spread_over
from aucdiff.metrics.from_means import AsGiven, ClassSums, MeanMetric
from aucdiff.metrics.interval_rules import RatioRule
from aucdiff.metrics.metric import Metric, ScoredRows


class ObservedOverExpected(MeanMetric):
    def value(self, sums: ClassSums) -> Floats:
        return sums.prevalence / np.where(sums.mean_term.real > 0, sums.mean_term, np.nan)

    def for_outcome(self, outcome: Outcome) -> Metric:
        is_censored = outcome.is_censored_by_horizon()
        return self.in_family(OverAllRisks, reads_times=True) if is_censored else self


class OverAllRisks(ColumnMetric):
    """Events are weighted for censoring. Risks need not be, since censored rows have one too."""

    def job(self, rows: ScoredRows) -> ColumnJob:
        follow_up, bounds = rows.follow_up, rows.bounds
        assert follow_up is not None
        weights = 1.0 if follow_up.weights is None else follow_up.weights
        events = rows.is_positive / np.where(rows.is_positive, follow_up.uncensored, 1.0)
        observed = segment_sums(weights * events, bounds)

        def of_column(risks: Scores, out: Floats | None) -> Floats:
            expected = segment_sums(np.multiply(weights, risks, dtype=np.float64), bounds)
            value = observed / np.where(expected > 0, expected, np.nan)
            if out is not None:
                of_events = events / spread_over(expected, bounds)
                out[:] = of_events - risks * spread_over(value / expected, bounds)
                out += follow_up.censoring_term(np.nan_to_num(weights * of_events, posinf=0.0))
            return value

        return of_column

    def influence_bound(self, rows: ScoredRows) -> float:
        return 1.0


OE_RATIO = ObservedOverExpected(
    name="oe_ratio",
    title="O/E ratio",
    sentence="the ratio of observed to expected positives (O/E ratio)",
    range=(0.0, math.inf),
    best="ideal",
    ideal=1.0,
    needs="probabilities",
    undefined_note="every risk is 0",
    term=AsGiven(),
    rule=RatioRule(),
)
