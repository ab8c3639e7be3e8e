"""The family of metrics that are a coefficient of a logistic fit, and its drivers.

The estimating equations are `sum(weight * terms * (label - risk)) = 0`, where a row's fitted
`risk` has the logit `offset + coefficients @ terms`. A metric writes its terms and its offset.

On Dask, one pass outlines each part of the rows. From the outlines, `solve` asks for one or two
passes of `part_sums`, and a last pass can take the `part_influences`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.kernels.sums import row_power_sums
from aucdiff.kernels.threads import each, segment_runs
from aucdiff.metrics.logistic import SPAN, Regression, binned, fit, inverse, logits, risks_of
from aucdiff.metrics.metric import Batch, Metric, MetricValues, ScoredRows, TermInfluences

_WORTH_BINNING = 20_000  # rows
# What remains after a step of Newton's method is about its square.
_LAST_STEP, _LAST_STEP_IN_PARTS = 3e-5, 1e-4


@dataclass(frozen=True, kw_only=True)
class FitMetric(Metric):
    """The coefficient of the last term."""

    cap_note: str = (
        "a risk of exactly 0 or 1. Such a risk has no logit, so the calibration intercept and "
        "slope leave those rows out"
    )
    undefined_note: str = "a class has no risks but 0 and 1"

    def terms(self, logits: Floats) -> list[Floats]:
        """Beside the constant, which every fit has."""
        return []

    def offset(self, logits: Floats) -> Floats | None:
        return None

    def is_finite(self, lowest: Floats, highest: Floats) -> Flags:
        """Whether the equations have a root, given each class's extreme logits as [side, any]."""
        return (lowest[0] <= highest[0]) & (lowest[1] <= highest[1])

    def design(self, logits: Floats) -> Floats:
        return np.array([np.ones(len(logits)), *self.terms(logits)])

    def regression(self, rows: "_LogitRows", bounds: Indexes | None = None) -> Regression:
        logits, is_positive, weights = rows
        trials = np.ones(len(logits)) if weights is None else weights
        bounds = np.array([0, len(logits)]) if bounds is None else bounds
        return Regression(
            self.design(logits), trials * is_positive, trials, bounds, self.offset(logits)
        )

    def fit(self, regression: Regression) -> Floats:
        """From the coefficients that a faultless model has."""
        start = np.zeros((len(regression.bounds) - 1, len(regression.design)))
        start[:, -1] = self.ideal or 0
        return fit(regression, start)


class _LogitRows(NamedTuple):
    logits: Floats
    is_positive: np.ndarray  # a flag or, for a bin of rows, their share
    weights: Floats | None

    def take(self, rows: slice | Indexes | Flags) -> "_LogitRows":
        weights = None if self.weights is None else self.weights[rows]
        return _LogitRows(self.logits[rows], self.is_positive[rows], weights)

    def binned(self) -> "_LogitRows":
        bins = binned(*self)
        return _LogitRows(bins.logits, bins.events / bins.trials, bins.trials)

    def extremes(self, starts: Indexes | Sequence[int] = (0,)) -> Floats:
        """Each class's lowest and highest logit, as [end, side, segment]; NaN where it has none."""
        sides = np.full((2, len(self.logits) + 1), np.nan)  # a segment may start at the end
        sides[:, :-1] = np.where([self.is_positive > 0, self.is_positive < 1], self.logits, np.nan)
        return np.array([end.reduceat(sides, starts, axis=1) for end in (np.fmin, np.fmax)])


def measure_from_fit(metric: FitMetric, rows: ScoredRows, influences: bool) -> Batch:
    """Risks of 0 and 1 have no logit. Their rows are left out, and counted in `capped_rows`."""
    values, per_row = found = np.empty((2, len(rows.columns), len(rows.bounds) - 1))
    by_row = np.empty((len(rows.columns), len(rows.is_positive)))

    def run(task: tuple[int, slice]) -> int:
        column, segments = task
        bounds = rows.bounds[segments.start : segments.stop + 1]
        span = slice(bounds[0], bounds[-1])
        weights = None if rows.weights is None else rows.weights[span]
        given = logits(rows.scores(rows.columns[column], span))
        own, out = _LogitRows(given, rows.is_positive[span], weights), by_row[column, span]
        if (is_finite := np.isfinite(given)).all():
            found[:, column, segments] = _solve(metric, own, bounds - bounds[0], out)
            return 0
        used = np.flatnonzero(is_finite)
        part, bounds = np.empty(len(used)), used.searchsorted(bounds - bounds[0])
        found[:, column, segments] = _solve(metric, own.take(used), bounds, part)
        out[:], out[used] = 0, part
        return len(given) - len(used)

    tasks = product(range(len(values)), segment_runs(rows.bounds))
    left_out = np.reshape(each(run, tasks, by_row.size), (len(values), -1))
    weight = row_power_sums(rows.is_positive, rows.weights, rows.bounds)[1]
    findings = MetricValues(values, per_row[..., None] * weight, capped_rows=left_out.sum(axis=1))
    as_given = TermInfluences.as_given(by_row, len(weight)) if influences else None
    return Batch([metric], [findings], as_given)


def _solve(metric: FitMetric, rows: _LogitRows, bounds: Indexes, out: Floats) -> Floats:
    """Each segment's coefficient, or NaN, and its `_row_influence`: [2, segment].

    `out[row]` gets a unit of weight's influence.
    """
    found, sizes = np.full((2, len(bounds) - 1), np.nan), bounds[1:] - bounds[:-1]
    for segment in np.flatnonzero(sizes > _WORTH_BINNING):
        own = slice(*bounds[segment : segment + 2])
        found[:, segment] = _from_bins(metric, rows.take(own), out[own])
    if (waiting := np.isnan(found[0]) & (sizes > 0)).any():
        out[waiting.repeat(sizes)] = 0
        waiting &= metric.is_finite(*rows.extremes(bounds[:-1]))
    if waiting.any():
        used = waiting.repeat(sizes)
        found[:, waiting], out[used] = _from_rows(metric, rows.take(used), sizes[waiting])
    return found


def _from_rows(metric: FitMetric, rows: _LogitRows, sizes: Indexes) -> tuple[Floats, Floats]:
    """What `_solve` gives for segments of these sizes, and the rows' influences."""
    regression = metric.regression(rows, np.append(0, sizes.cumsum()))
    coefficients = metric.fit(regression)
    risks = risks_of(regression.fitted_logits(coefficients))
    per_score = inverse(regression.information(risks))[:, -1]
    found = np.array([coefficients[:, -1], _row_influence(regression, per_score)])
    return found, regression.combined(per_score) * (rows.is_positive - risks)


def _from_bins(metric: FitMetric, rows: _LogitRows, out: Floats) -> tuple[float, float]:
    """One segment, by a fit to its binned rows and one step of Newton's method on all of them.

    That step is the sum of the influences. The result is NaN where the bins prove too coarse.
    """
    bins = rows.binned()
    if not metric.is_finite(*bins.extremes()):
        return np.nan, np.nan
    coarse = metric.regression(bins)
    start = metric.fit(coarse)
    per_score = inverse(coarse.information(risks_of(coarse.fitted_logits(start))))[:, -1]
    for begin in range(0, len(out), SPAN):
        span = slice(begin, begin + SPAN)
        out[span] = _influences(metric, start, per_score, rows.logits[span], rows.is_positive[span])
    step = out.sum() if rows.weights is None else np.einsum("r,r", out, rows.weights)
    per_row = _row_influence(coarse, per_score).item()
    return float(start[0, -1] + step) if abs(step) < _LAST_STEP else np.nan, per_row


def _influences(
    metric: FitMetric, coefficients: Floats, per_score: Floats, logits: Floats, is_positive: Flags
) -> Floats:
    """Of a unit of each row's weight, in one segment."""
    rows = metric.regression(_LogitRows(logits, is_positive, None))
    return rows.combined(per_score) * (rows.events - risks_of(rows.fitted_logits(coefficients)))


def _row_influence(rows: Regression, per_score: Floats) -> Floats:
    """How far a unit of weight that is wholly misjudged moves the value: its root mean square."""
    return np.sqrt(rows.sums(rows.trials * rows.combined(per_score) ** 2) / rows.sums(rows.trials))


class Outline(NamedTuple):
    """Some rows of one column, in a few thousand bins. It serves every metric of the family."""

    bins: _LogitRows
    lowest: Floats  # each class's extreme logits, as [side, 1]
    highest: Floats
    left_out: int  # rows with a risk of 0 or 1


class Solution(NamedTuple):
    value: float  # NaN where there is none
    coefficients: Floats
    per_score: Floats  # how far a unit of each equation moves the value
    influence_bound: Floats  # as that of `MetricValues`: [side]


def _with_logits(is_positive: Flags, scores: Scores, weights: Floats | None) -> _LogitRows:
    given = logits(scores)
    return _LogitRows(given, is_positive, weights).take(np.isfinite(given))


def outline(is_positive: Flags, scores: Scores, weights: Floats | None) -> Outline:
    rows = _with_logits(is_positive, scores, weights)
    lowest, highest = rows.extremes()
    return Outline(rows.binned(), lowest, highest, len(scores) - len(rows.logits))


def merged(outlines: Sequence[Outline]) -> Outline:
    bins, lowest, highest, left_out = zip(*outlines, strict=True)
    joined = _LogitRows(*np.concatenate(bins, axis=1)).binned()
    return Outline(joined, np.fmin.reduce(lowest), np.fmax.reduce(highest), sum(left_out))


def part_sums(
    metric: FitMetric,
    coefficients: Floats,
    is_positive: Flags,
    scores: Scores,
    weights: Floats | None,
) -> Floats:
    """The log-likelihood, its gradient and the information, flat. They add up over parts."""
    rows, terms = metric.regression(_with_logits(is_positive, scores, weights)), coefficients.size
    if not len(rows.trials):
        return np.zeros(1 + terms + terms**2)
    return np.concatenate([rows.log_likelihood(coefficients), *rows.equations(coefficients)], None)


def solve(metric: FitMetric, whole: Outline, total: Callable[[Floats], Floats]) -> Solution:
    """`total(coefficients)` is the sum of `part_sums` over all parts."""
    ends = metric.design(np.array([whole.lowest.min(), whole.highest.max()]))
    start = np.zeros((1, len(ends)))
    if not metric.is_finite(whole.lowest, whole.highest):
        return Solution(np.nan, start, start, np.full(2, np.nan))
    coarse = metric.regression(whole.bins)
    if metric.is_finite(*whole.bins.extremes()):
        start = metric.fit(coarse)
    passes = _Passes(total, np.abs(ends).max(axis=1)[None])
    coefficients = fit(passes, start, _LAST_STEP_IN_PARTS)
    per_score = inverse(passes.information)[:, -1]
    weight = np.sum([coarse.events, coarse.trials - coarse.events], axis=1)
    bound = _row_influence(coarse, per_score) * weight
    return Solution(coefficients[0, -1], coefficients, per_score, bound)


def part_influences(
    metric: FitMetric, solution: Solution, is_positive: Flags, scores: Scores
) -> Floats:
    given = logits(scores)
    found, used = np.zeros(len(given)), np.isfinite(given)
    found[used] = _influences(
        metric, solution.coefficients, solution.per_score, given[used], is_positive[used]
    )
    return found


class _Passes:
    """A `Likelihood` that reads all the parts once for each set of coefficients."""

    def __init__(self, total: Callable[[Floats], Floats], extent: Floats) -> None:
        self._sums, self._extent = cache(lambda *at: total(np.array([at]))), extent

    def equations(self, coefficients: Floats) -> tuple[Floats, Floats]:
        terms, sums = coefficients.size, self._sums(*coefficients[0])
        self.information = sums[1 + terms :].reshape(1, terms, terms)
        return sums[None, 1 : 1 + terms], self.information

    def log_likelihood(self, coefficients: Floats) -> Floats:
        return self._sums(*coefficients[0])[:1]

    def extent(self) -> Floats:
        return self._extent
