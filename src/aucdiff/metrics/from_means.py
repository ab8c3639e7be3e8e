"""The family of metrics that are a function of a few sums over rows, and its driver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from aucdiff.array_types import Flags, Floats, Indexes, Scores, read_only
from aucdiff.kernels.jit import inlined, summing_kernel
from aucdiff.kernels.threads import each, row_spans
from aucdiff.metrics.metric import Batch, Metric, MetricValues, ScoredRows, TermInfluences

# Small enough that its square vanishes beside any sum.
_STEP = 1e-100
_NUDGES = 1j * _STEP * np.eye(4)


class ClassSums(NamedTuple):
    """Sums over each segment's rows. For a rate, the term is 1 for a row that is called."""

    positives: Floats  # their weight
    negatives: Floats
    positive_terms: Floats  # their weights times their terms
    negative_terms: Floats

    @property
    def weight(self) -> Floats:
        return self.positives + self.negatives

    @property
    def prevalence(self) -> Floats:
        return self.positives / self.weight

    @property
    def mean_term(self) -> Floats:
        return (self.positive_terms + self.negative_terms) / self.weight


class InfluenceLine(NamedTuple):
    """A unit of a row's weight moves the value by `slope * term + offset`: [..., side]."""

    slope: Floats
    offset: Floats

    def influence_bound(
        self, sums: ClassSums, low: Floats | float = 0.0, high: Floats | float = 1.0
    ) -> Floats:
        """As `MetricValues.influence_bound`, for terms from `low` to `high`."""
        least, most = (self.offset + self.slope * np.asarray(end)[..., None] for end in (low, high))
        largest = np.maximum(np.maximum(np.abs(least), np.abs(most)), np.abs(most - least))
        return largest * _first_axis_last(np.array(sums[:2]))


def _first_axis_last(values: Floats) -> Floats:
    return values.transpose(*range(1, values.ndim), 0)


Formula = Callable[[ClassSums], Floats]


def value_of(formula: Formula, sums: ClassSums) -> Floats:
    """NaN wherever the formula divides by zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = formula(sums)
    return np.where(np.isfinite(value), value, np.nan)


def influence_line(formula: Formula, sums: ClassSums) -> InfluenceLine:
    """The formula's gradient, exact to rounding by a complex step (Squire and Trapp 1998).

    So a formula may use arithmetic, roots and logarithms, but not `abs` or `maximum`.
    """
    nudged = np.array(sums)[:, None] + _NUDGES.reshape(4, 4, *[1] * sums.positives.ndim)
    with np.errstate(all="ignore"):
        gradient = formula(ClassSums(*nudged)).imag / _STEP
        gradient = _first_axis_last(np.where(np.isfinite(formula(sums)), gradient, np.nan))
    return InfluenceLine(slope=gradient[..., 2:], offset=gradient[..., :2])


# The terms of this many rows stay in the cache until they are summed.
_SPAN = 1 << 17
_NO_WEIGHTS, NOT_KEPT = np.empty(0), np.empty(0)
_MAGNITUDE = 0x7FFFFFFFFFFFFFFF


@dataclass(frozen=True, kw_only=True)
class Term:
    """A number for each row. Metrics whose terms are equal share one pass."""

    # Terms run from 0 to this. Without it, the range that is seen stands in.
    bound: float | None = None
    # Whether 0 is a term that any row could have, as with a loss, and so belongs to that range.
    from_zero: bool = True
    # A term that would be infinite is cut off here, and its rows are counted.
    cap: float | None = None
    # Flags take an eighth of the memory, and so less time to keep and to read again.
    kept_as: ClassVar[type] = np.float64

    def __call__(self, labels: np.ndarray, scores: Scores, /) -> ArrayLike:
        """`labels` are flags for the positive rows, or a numeric outcome."""
        raise NotImplementedError

    def of_rows(self, rows: ScoredRows, column: str, span: slice) -> ArrayLike:
        """For a term that needs more than labels and scores."""
        return self(rows.labels[span], rows.scores(column, span))


class AsGiven(Term):
    def __call__(self, labels: np.ndarray, scores: Scores) -> Scores:
        return scores


class OverClasses(NamedTuple):
    """A metric's one value for more than two classes: the mean of a term a row."""

    # From each row's class, and a column of scores for each class.
    terms: Callable[[Indexes, Sequence[Scores]], Scores]
    baseline: Callable[[Floats], Floats]  # from the shares of the classes, as [segment, class]
    range: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class MeanMetric(Metric):
    term: Term
    over_classes: OverClasses | None = None
    # With more than two classes, a row's score for a class is then 1 if no other is higher.
    at_predicted_class: bool = False

    @property
    def centred_by_class(self) -> bool:
        """As in `Batch`."""
        return False

    @property
    def is_plain_mean(self) -> bool:
        return type(self).value is MeanMetric.value

    def value(self, sums: ClassSums) -> Floats:
        """The formula. Scaling all four sums alike must not change it."""
        return sums.mean_term


class TermSums(NamedTuple):
    """What a pass over rows finds, as [column, segment]. It begins as `ClassSums` does."""

    positives: Floats
    negatives: Floats
    positive_terms: Floats
    negative_terms: Floats
    capped_rows: Floats
    lowest: Floats  # the extreme terms; NaN without rows
    highest: Floats

    def merged(self, other: "TermSums") -> "TermSums":
        """With those of other rows of the same segments."""
        ends = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return TermSums._make([*np.add(self[:-2], other[:-2]), *ends])


# Takes a column's number, some rows, their weights, and their segments' bounds among them.
# It fills `out[field, segment]`.
SpanJob = Callable[[int, slice, Floats, Indexes, Floats], None]
Merge = Callable[[Floats, Floats], ArrayLike]


def in_spans(job: SpanJob, rows: ScoredRows, of_no_rows: Sequence[float], merged: Merge) -> Floats:
    """One pass, for [field, column, segment] sums. The job's weights are empty if all are 1."""
    weights = _NO_WEIGHTS if rows.weights is None else rows.weights
    spans, shape = row_spans(rows.bounds, _SPAN), (len(rows.columns), len(of_no_rows))
    parts = [np.empty((*shape, len(cuts) - 1)) for _, cuts in spans]

    def run(task: tuple[int, int]) -> None:
        index, column = task
        cuts = spans[index][1]
        span = slice(cuts[0], cuts[-1])
        job(column, span, read_only(weights[span]), cuts - cuts[0], parts[index][column])

    each(run, product(range(len(spans)), range(shape[0])), len(rows.is_positive) * shape[0] // 4)
    if len(spans) == 1:
        return parts[0].swapaxes(0, 1)
    total = np.tile(np.reshape(of_no_rows, (-1, 1, 1)), (1, shape[0], len(rows.bounds) - 1))
    for (segments, _), part in zip(spans, parts, strict=True):
        total[..., segments] = merged(total[..., segments], part.swapaxes(0, 1))
    return total


def sum_terms(term: Term, rows: ScoredRows, out: Floats | None = None) -> TermSums:
    """Also keeps the terms in any `out[column, row]`."""
    cap = np.nan if term.cap is None else term.cap

    def job(column: int, span: slice, weights: Floats, bounds: Indexes, sums: Floats) -> None:
        terms = read_only(np.asarray(term.of_rows(rows, rows.columns[column], span), np.float64))
        kept = NOT_KEPT if out is None else out[column, span]
        _sum_by_class(terms, read_only(rows.is_positive[span]), weights, cap, bounds, kept, sums)

    of_no_rows = (0.0, 0.0, 0.0, 0.0, 0.0, np.nan, np.nan)
    return TermSums(
        *in_spans(job, rows, of_no_rows, lambda a, b: TermSums(*a).merged(TermSums(*b)))
    )


def batch_from_sums(metrics: Sequence[MeanMetric], found: TermSums, terms: Floats | None) -> Batch:
    """The findings of metrics that share a term, and their influences if `terms` were kept."""
    sums, term = ClassSums(*found[:4]), metrics[0].term
    low, high, capped_rows = found.lowest, found.highest, found.capped_rows.sum(axis=1, dtype=int)
    if term.from_zero:
        low, high = np.fmin(low, 0.0), np.fmax(high, term.bound or 0.0)
    slopes, offsets = np.empty((2, *low.shape, 2, len(metrics)))
    findings = []
    for index, metric in enumerate(metrics):
        value = value_of(metric.value, sums).clip(*metric.range)
        slopes[..., index], offsets[..., index] = line = influence_line(metric.value, sums)
        findings.append(
            MetricValues(value, line.influence_bound(sums, low, high), None, capped_rows)
        )
    influences = None if terms is None else TermInfluences(terms, slopes, offsets)
    return Batch(metrics, findings, influences, metrics[0].centred_by_class)


def measure_from_means(metrics: Sequence[MeanMetric], rows: ScoredRows, influences: bool) -> Batch:
    """For metrics that share a term."""
    term, shape = metrics[0].term, (len(rows.columns), len(rows.is_positive))
    terms: Floats | None = np.empty(shape, term.kept_as) if influences else None
    return batch_from_sums(metrics, sum_terms(term, rows, terms), terms)


@inlined
def _in_order(bits: int) -> int:
    """From a float's bits to an integer that sorts as the float does, and back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@summing_kernel
def _sum_by_class(
    terms: Floats,
    is_positive: Flags,
    weights: Floats,
    cap: float,
    bounds: Indexes,
    kept: Floats,
    out: Floats,
) -> None:
    """Each segment's `TermSums`. The terms are copied to `kept`, unless that is empty."""
    for segment in range(len(bounds) - 1):
        positives = negatives = positive_terms = negative_terms = capped = 0.0
        lowest, highest = _MAGNITUDE, -_MAGNITUDE  # both stand for NaN
        for row in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            term, weight = terms[row], weights[row] if len(weights) else 1.0
            as_positive = weight * is_positive[row]
            as_negative = weight - as_positive
            positives += as_positive
            negatives += as_negative
            positive_terms += as_positive * term
            negative_terms += as_negative * term
            capped += 1.0 if term >= cap else 0.0
            # The extremes of integers vectorise, and those of floats do not.
            key = _in_order(np.float64(term).view(np.int64))
            lowest, highest = min(lowest, key), max(highest, key)
            if len(kept):
                kept[row] = term
        out[0, segment], out[1, segment] = positives, negatives
        out[2, segment], out[3, segment] = positive_terms, negative_terms
        out[4, segment] = capped
        out[5, segment] = np.int64(_in_order(lowest)).view(np.float64)
        out[6, segment] = np.int64(_in_order(highest)).view(np.float64)
