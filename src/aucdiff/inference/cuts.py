"""A rate's estimates at many cuts of one column of scores, as `compare` would give each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores, read_only
from aucdiff.inference.cut_moments import (
    NEGATIVE,
    POSITIVE,
    SIDE_OF_CELL,
    Cuts,
    RankedRows,
    sums_by_cell,
)
from aucdiff.inference.designs.folds import FoldDesign, over_folds
from aucdiff.inference.designs.follow_up import too_few_at_risk
from aucdiff.inference.designs.imputations import over_imputations
from aucdiff.inference.designs.one_test_set import on_test_sets
from aucdiff.inference.estimates import Estimates, Method
from aucdiff.inference.influences import MetricMoments
from aucdiff.inference.intervals.evidence import weigh
from aucdiff.inference.problems import Problems, Sizes
from aucdiff.inference.units import SampleCounts, Units, inflations
from aucdiff.kernels.areas import HIT, TIED
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps, whole_curves
from aucdiff.kernels.sums import MOMENTS, SQUARES
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.net_benefit import net_benefit
from aucdiff.metrics.rate_at_found_cut import Axis, largest_influence, rate_at_found_cut
from aucdiff.metrics.rate_at_threshold import rate_at_threshold
from aucdiff.metrics.rates import RATES, Calls

# The rates that are the share of right calls in a row or a column of the two-by-two table.
TP, FP, FN, TN = range(4)
SHARES = {"sensitivity": (TP, FN), "specificity": (TN, FP), "precision": (TP, FP), "npv": (TN, FN)}
_BENEFIT = replace(net_benefit("net_benefit", 0.5), range=(0.0, 1.0))
# Up to this many cuts, a pass for each is quicker than a search for each row.
_FEW_CUTS = 4
# Rows whose search for their step stays in the cache.
_TILE = 1024


class Intervals(NamedTuple):
    """The options of `compare` that decide an interval."""

    level: float
    method: Method = "small-sample"
    folds: FoldDesign | None = None  # given these, a value is the mean over a data set's folds

    @property
    def is_classic(self) -> bool:
        return self.method == "classic"

    def of(self, estimates: Estimates) -> Floats:
        """As [value or lower or upper, cut, place]."""
        limits = weigh(estimates, self.method).limits(self.level)
        return np.array([estimates.models.value, *limits])[..., 0]


@dataclass
class CurveSample(RankedRows):
    """One column's curve in each segment, and how its rows were sampled.

    Its estimates are [cut, place, 1]: each cut stands in for a model.
    """

    counts: SampleCounts
    intervals: Intervals
    is_late: Flags | None = None  # the segments with too few rows left at the horizon
    copies: Sequence["CurveSample"] = ()  # the column in each imputation, for Rubin's rules

    @classmethod
    def of(cls, problems: Problems, steps: Steps, intervals: Intervals) -> "CurveSample":
        """For a two-class problem. The steps must have `cells` if `needs_cells(problems)`."""
        units = Units(problems, problems.predictions.cluster)
        sample = cls(steps, units.counts(), intervals, clusters=units if units.clustered else None)
        if problems.censoring is not None:
            repeats = 1.0 if intervals.folds is None else intervals.folds.repeats
            sample.censored = units
            sample.is_late = too_few_at_risk(problems, repeats)[problems.dataset_codes]
        return sample

    @property
    def lacks_a_class(self) -> Flags:
        return ~self.counts.sizes.usable[:, 0]

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        return self.steps.weights is None and self.clusters is None and not self.copies

    def calls(self, cuts: Cuts) -> Calls:
        """The two-by-two table at cuts between steps; over imputations, its mean."""
        if self.copies:
            return Calls(*np.mean([own.calls(cuts) for own in self.copies], axis=0))
        tp, fp = self.called.take(cuts.step + cuts.segment, axis=1)
        positives, negatives = self.steps.positives, self.steps.negatives
        return Calls(tp, fp, positives[cuts.segment] - tp, negatives[cuts.segment] - fp)

    def at_thresholds(self, cuts: Cuts, names: Sequence[str]) -> list[Estimates]:
        """Each of `SHARES`, or "balanced_accuracy", at thresholds that were fixed in advance."""
        if self.copies:
            by_copy = [own.at_thresholds(cuts, names) for own in self.copies]
            return list(map(over_imputations, zip(*by_copy, strict=True)))
        calls, shape = self.calls(cuts), (len(names), *cuts.step.shape)
        values, by_cell = np.zeros(shape), np.zeros((4, *shape))
        for at, name in enumerate(names):
            parts = [name] if name in SHARES else ["sensitivity", "specificity"]
            for right, wrong in map(SHARES.__getitem__, parts):
                total = calls[right] + calls[wrong]
                total[total <= 0] = np.nan
                values[at] += calls[right] / total / len(parts)
                by_cell[right, at] = calls[wrong] / total**2 / len(parts)
                by_cell[wrong, at] = -calls[right] / total**2 / len(parts)
        influence = by_cell.reshape(2, 2, -1, len(cuts.segment))
        every = Cuts(np.tile(cuts.step, (len(names), 1)), cuts.segment)
        moments = np.split(self._moments(every, influence, variance_only=True), len(names), axis=1)
        bounds = np.split(self._bound(every, influence), len(names), axis=1)
        by_name = zip(map(share_metric, names), values, bounds, moments, strict=True)
        return [self._estimates(cuts.segment, *own) for own in by_name]

    def at_found_cuts(self, rate: str, axis: Axis, shares: Floats) -> tuple[Estimates, Indexes]:
        """Where these [cut, segment] shares of the positives ("tp") or negatives are called.

        The step in which each cut falls comes too.
        """
        if self.copies:
            by_copy = [own.at_found_cuts(rate, axis, shares) for own in self.copies]
            return over_imputations([estimates for estimates, _ in by_copy]), by_copy[0][1]
        metric = rate_at_found_cut(rate, RATES[rate], axis, 0.5, "")
        found = metric.at_shares(self.steps, np.where(self.counts.sizes.usable.T, shares, np.nan))
        # What is called of the cut's own step goes to its cells in turn.
        left = np.fmax(found.called - self.called[:, found.step + self.segments], 0)
        partly = np.zeros((3, *shares.shape))
        for cell, side in SIDE_OF_CELL.items():
            inside = self.steps.counts[found.step, cell]
            np.divide(left[side], inside, out=partly[cell], where=inside > 0)
            left[side] -= inside
        cuts = Cuts(found.step, self.segments, partly.clip(0, 1))
        moments = self._moments(cuts, found.influence, variance_only=True)
        return self._estimates(cuts.segment, metric, found.value, found.bound, moments), found.step

    def net_benefits(self, cuts: Cuts, thresholds: Floats) -> Estimates:
        """The model at each [cut, 1] threshold, then treating all at each; and their gaps.

        The range of net benefit depends on the threshold `t`. So that one metric serves for all,
        the values are `t + (1 - t) * net benefit`, which runs from 0 to 1. That is the mean over
        the rows of the outcome, for those that are treated, and of `t` for the others.
        """
        if self.copies:
            return over_imputations([own.net_benefits(cuts, thresholds) for own in self.copies])
        calls, count = self.calls(cuts), len(thresholds)
        rows = self.steps.positives + self.steps.negatives
        rows = np.where(rows > 0, rows, np.nan)
        terms = np.empty((2, 2, count, 1))
        terms[0, POSITIVE], terms[0, NEGATIVE], terms[1] = 1.0, 0.0, thresholds
        value = thresholds + (calls.tp - thresholds * (calls.tp + calls.fp)) / rows
        prevalence = self.steps.positives / rows
        of_model, of_all = (terms - value) / rows, (terms - prevalence) / rows
        bound = self._bound(cuts, np.concatenate([of_model, of_all], axis=2))
        # Treating all calls every row, so its influences are the same at every threshold.
        of_all[1] = of_all[0]
        influence = np.concatenate([of_model, of_all[:, :, :1], of_model - of_all], axis=2)
        every = Cuts(np.vstack([cuts.step, cuts.step[:1], cuts.step]), cuts.segment)
        moments = self._moments(every, influence, variance_only=False)
        own, for_all, gaps = moments[:, :count], moments[:, count, None], moments[:, count + 1 :]
        moments = np.hstack([own, for_all.repeat(count, axis=1), gaps])
        value = np.vstack([value, prevalence[None].repeat(count, axis=0)])
        return self._estimates(cuts.segment, _BENEFIT, value, bound, moments)

    def _bound(self, cuts: Cuts, influence: Floats) -> Floats:
        """As `MetricValues.influence_bound`, with the side first."""
        return largest_influence(influence) * self.counts.sizes.weight[cuts.segment].T

    def _moments(self, cuts: Cuts, influence: Floats, variance_only: bool) -> Floats:
        """As `moments`, once inflated. With clusters, the variance of independent rows follows."""
        factors = inflations(self.counts, 0, cuts.partly is not None, self.intervals.is_classic)
        inflated = [influence * factor[cuts.segment].T[:, None] for factor in factors]
        moments = reduce(np.add, (self.moments(cuts, own, variance_only) for own in inflated))
        if self.clusters is None:
            return moments
        return np.vstack([moments, self.row_moments(cuts, inflated[-1], True)[SQUARES, None]])

    def _estimates(
        self, segment: Indexes, metric: Metric, value: Floats, bound: Floats, moments: Floats
    ) -> Estimates:
        """Any `moments` beyond those of the values are of the first half's gaps to the second."""
        pairs = np.arange(2 * (moments.shape[1] - len(value))).reshape(2, -1).T
        counts, classic = _of_places(self.counts, segment), self.intervals.is_classic
        measured = MetricMoments(
            metric,
            value.clip(*metric.range)[..., None],
            bound.transpose(1, 2, 0)[:, :, None],
            moments[:MOMENTS, ..., None],
            row_variances=moments[MOMENTS, : len(value), :, None] if self.clusters else None,
        )
        found, folds = on_test_sets(measured, counts, pairs, classic), self.intervals.folds
        if folds is not None:
            found = over_folds(found, folds, counts.sizes, classic)
        if self.is_late is not None:
            is_late = self.is_late[segment if folds is None else folds.starts]
            found.models.variance[:, is_late] = found.gaps.variance[:, is_late] = np.nan
        return found


@cache
def share_metric(name: str) -> Metric:
    """What `compare` declares of one of `RATES`, at any threshold."""
    return rate_at_threshold(name, RATES[name], 0.0)


def _of_places(counts: SampleCounts, segment: Indexes) -> SampleCounts:
    return replace(
        counts,
        sizes=Sizes(counts.sizes.weight[segment], counts.sizes.rows[segment]),
        power_sums=counts.power_sums[:, segment],
        heaviest=counts.heaviest[segment],
        units=counts.units[segment],
    )


def cut_steps(problems: Problems, scores: Scores, cuts: Scores) -> Steps:
    """A step for each falling cut, as if the scores between two were tied, and one for the rest."""
    bounds = np.arange(len(problems.bounds)) * (len(cuts) + 1)
    column = (read_only(scores), read_only(problems.labels), problems.bounds, cuts)
    rows, cells = np.zeros((bounds[-1], 3)), None
    if len(cuts) > _FEW_CUTS or needs_cells(problems):
        cells = np.empty(len(scores), np.uint32)
        _search_cuts(*column, rows.ravel(), cells)
    else:
        _count_cuts(*column, rows)
    counts = rows if problems.weights is None else sums_by_cell(cells, problems.weights, rows)
    return replace(whole_curves(counts, rows, bounds, cells), weights=problems.weights)


def needs_cells(problems: Problems) -> bool:
    return problems.weights is not None or problems.predictions.cluster is not None


@kernel
def _search_cuts(
    scores: Scores, is_positive: Flags, bounds: Indexes, cuts: Scores, rows: Floats, cells: Cells
) -> None:
    """A binary search, of which many rows take each round together, so that none waits."""
    for segment in range(len(bounds) - 1):
        for start in range(bounds[segment], bounds[segment + 1], _TILE):
            tile = range(uint64(start), uint64(min(start + _TILE, bounds[segment + 1])))
            for row in tile:
                cells[row] = 0
            left = len(cuts)
            while left:
                half, left = (left + 1) // 2, left // 2
                for row in tile:
                    cells[row] += half * (scores[row] < cuts[uint64(cells[row] + half - 1)])
            for row in tile:
                cells[row] = 3 * (segment * (len(cuts) + 1) + cells[row]) + TIED - is_positive[row]
                rows[cells[row]] += 1


@kernel
def _count_cuts(
    scores: Scores, is_positive: Flags, bounds: Indexes, cuts: Scores, rows: Floats
) -> None:
    """A pass for each cut, which vectorises. A step has what its cut calls, less the last's."""
    for segment in range(len(bounds) - 1):
        tp = called = 0
        for at in range(len(cuts) + 1):
            step = segment * (len(cuts) + 1) + at
            rows[step, HIT], rows[step, TIED] = -tp, tp - called
            tp = called = 0
            for row in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
                reaches = at == len(cuts) or scores[row] >= cuts[at]
                called += reaches
                tp += reaches & is_positive[row]
            rows[step, HIT] += tp
            rows[step, TIED] += called - tp
