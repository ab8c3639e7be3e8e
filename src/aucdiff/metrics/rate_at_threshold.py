"""A rate when the rows whose score reaches a given threshold are called positive."""

import math
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import Flags, Floats, Scores
from aucdiff.data.numbers import as_precise_as
from aucdiff.metrics.from_means import ClassSums, MeanMetric, Term
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, Information, ScoredRows
from aucdiff.metrics.rates import SHARE, Calls, Rate, matthews_correlation

# The rule for a share of rows that are each right or wrong.
COUNTED_CALLS = ShareRule(counts_calls=True)


@dataclass(frozen=True, kw_only=True)
class Called(Term):
    threshold: float
    bound: float | None = 1.0
    kept_as = np.uint8

    def __call__(self, is_positive: Flags, scores: Scores) -> Flags:
        if scores.dtype.kind == "f" or math.isinf(self.threshold):
            return scores >= np.float64(as_precise_as(scores.dtype, self.threshold))
        # NumPy would round large whole scores to a float threshold.
        return scores >= math.ceil(self.threshold)

    def of_rows(self, rows: ScoredRows, column: str, span: slice) -> Flags:
        stored = Called(threshold=rows.stored_threshold(column, self.threshold))
        return stored(rows.is_positive[span], rows.scores(column, span))


@dataclass(frozen=True, kw_only=True)
class RateAtThreshold(MeanMetric):
    rate: Rate
    exclusive: bool = False  # whether each row is called as exactly one of several classes

    @property
    def centred_by_class(self) -> bool:
        """Each of many small classes loses a degree of freedom, which their average would show."""
        return self.exclusive and self.rate.one_sided

    def value(self, sums: ClassSums) -> Floats:
        return self.rate.formula(Calls.of(sums))

    def baseline(self, sizes: ClassSizes) -> Floats:
        if self.rate.one_sided:
            return super().baseline(sizes)
        return self.rate.best_of(self.constant_calls(sizes.prevalence))

    def information(self, sample: EffectiveSample) -> Information:
        if self.rate.formula is matthews_correlation:
            # From no calls it rises as a root, which has no slope. So take the step of one call.
            rarer, other = np.sort([sample.positives, sample.negatives], axis=0)
            one_call = np.sqrt(other / (rarer * (rarer + other)))
            largest = np.where(sample.value == 0, one_call, sample.max_influence)
            sample = sample._replace(max_influence=largest)
        return super().information(sample)

    def baseline_of_average(self, sizes: ClassSizes, shares: Floats) -> Floats | None:
        if not self.exclusive and (self.average != "micro" or self.rate.one_sided):
            return None
        prevalence = np.where(shares > 0, sizes.prevalence, 0.0).T  # [class, segment]
        if self.average != "micro":
            # Always calling one class means never calling the others.
            none, every = np.nan_to_num(self.constant_calls(prevalence)) * shares.T
            by_call = none.sum(axis=0) - none + every
            return self.rate.best_of(np.where(shares.T > 0, by_call, np.nan))
        # The calls of all classes are counted together. Of several labels, call the commonest few.
        positives, called = prevalence * shares.T, shares.T
        total = positives.sum(axis=0)
        if not self.exclusive:
            order = np.argsort(-prevalence, axis=0)
            by_prevalence = np.take_along_axis(np.array([positives, called]), order[None], axis=1)
            positives, called = np.pad(by_prevalence, [(0, 0), (1, 0), (0, 0)]).cumsum(axis=1)
        calls = Calls.of(ClassSums(total, 1 - total, positives, called - positives))
        return self.rate.best_of(self.rate.at(calls))

    def constant_calls(self, prevalence: Floats) -> Floats:
        """The rate on calling no row, and on calling every row."""
        return np.array([self.rate.at(Calls.at_random(prevalence, share)) for share in (0, 1)])


def rate_at_threshold(name: str, rate: Rate, threshold: float) -> RateAtThreshold:
    title = f"{rate.title} at a threshold of {threshold:.15g}"
    return RateAtThreshold(
        name=name,
        title=title,
        sentence=title,
        range=rate.range,
        best=rate.best,
        needs="scores",
        strata=rate.strata,
        baseline_title="the best constant call",
        # As scikit-learn does with the precision of a class that is never called.
        undefined_counts_as=0.0 if (rate.best, rate.range) == ("high", SHARE) else None,
        rate=rate,
        term=Called(threshold=threshold),
        rule=rate.rule(COUNTED_CALLS),
    )


def rate_at_predicted_class(name: str, rate: Rate) -> RateAtThreshold:
    """At a probability of a half or, with more classes, for the class that scores highest."""
    return replace(
        rate_at_threshold(name, rate, 0.5),
        title=rate.title,
        sentence=f"the {rate.title} of the predicted class",
        needs="probabilities",
        at_predicted_class=True,
    )
