"""A rate's estimates at many cuts of one column of scores, as `compare` would give each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores, read_only
from aucdiff.inference.cut_moments import NEGATIVE, POSITIVE, SIDE_OF_CELL, Cuts, RankedRows
from aucdiff.inference.designs.folds import FoldDesign, over_folds
from aucdiff.inference.designs.follow_up import too_few_at_risk
from aucdiff.inference.designs.imputations import over_imputations
from aucdiff.inference.designs.one_test_set import on_test_sets
from aucdiff.inference.estimates import Estimates, Method
from aucdiff.inference.influences import MetricMoments
from aucdiff.inference.intervals.evidence import weigh
from aucdiff.inference.problems import Problems, Sizes
from aucdiff.inference.units import SampleCounts, Units, inflations
from aucdiff.kernels.areas import TIED
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps, whole_curves
from aucdiff.kernels.sums import SQUARES, add_by_code
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.net_benefit import net_benefit
from aucdiff.metrics.rate_at_found_cut import Axis, largest_influence, rate_at_found_cut
from aucdiff.metrics.rate_at_threshold import rate_at_threshold
from aucdiff.metrics.rates import RATES, Calls

# The rates that are the share of right calls in a row or a column of the two-by-two table.
TP, FP, FN, TN = range(4)
SHARES = {"sensitivity": (TP, FN), "specificity": (TN, FP), "precision": (TP, FP), "npv": (TN, FN)}
_BENEFIT = replace(net_benefit("net_benefit", 0.5), range=(0.0, 1.0))
_NO_PAIRS = np.empty((0, 2), np.intp)
# Rows whose search for their step stays in the cache.
_TILE = 1024


class Intervals(NamedTuple):
    """The options of `compare` that decide an interval."""

    level: float
    method: Method = "small-sample"
    folds: FoldDesign | None = None  # given these, a value is the mean over a data set's folds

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
        """For a two-class problem. With weights or clusters, the steps must have `cells`."""
        units = Units(problems, problems.predictions.cluster)
        sample = cls(steps, units.counts(), intervals, clusters=units if units.clustered else None)
        if (weights := problems.weights) is not None:
            squares = weights * weights
            powers = (squares, squares * weights, squares * squares)
            sample.powers = [_by_cell(steps.cells, own, steps.rows) for own in powers]
        if problems.censoring is not None:
            repeats = 1.0 if intervals.folds is None else intervals.folds.repeats
            sample.censored = units
            sample.is_late = too_few_at_risk(problems, repeats)[problems.dataset_codes]
        return sample

    @property
    def lacks_a_class(self) -> Flags:
        return ~self.counts.sizes.usable[:, 0]

    def calls(self, cuts: Cuts) -> Calls:
        """The two-by-two table at cuts between steps; over imputations, its mean."""
        if self.copies:
            return Calls(*np.mean([own.calls(cuts) for own in self.copies], axis=0))
        tp, fp = self.called.take(cuts.step + cuts.segment, axis=1)
        positives, negatives = self.steps.positives, self.steps.negatives
        return Calls(tp, fp, positives[cuts.segment] - tp, negatives[cuts.segment] - fp)

    def at_thresholds(self, cuts: Cuts, *shares: str) -> Estimates:
        """At fixed thresholds: one of `SHARES`, or the mean of sensitivity and specificity."""
        if self.copies:
            return over_imputations([own.at_thresholds(cuts, *shares) for own in self.copies])
        calls = self.calls(cuts)
        value, influence = np.zeros(cuts.step.shape), np.zeros((4, *cuts.step.shape))
        for right, wrong in map(SHARES.__getitem__, shares):
            total = calls[right] + calls[wrong]
            total[total <= 0] = np.nan
            value += calls[right] / total
            influence[right], influence[wrong] = calls[wrong] / total**2, -calls[right] / total**2
        metric = share_metric("balanced_accuracy" if shares[1:] else shares[0])
        value, influence = value / len(shares), influence.reshape(2, 2, *value.shape) / len(shares)
        return self._estimates(metric, cuts, value, self._bound(cuts, influence), influence)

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
        return self._estimates(metric, cuts, found.value, found.bound, found.influence), found.step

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
        cuts = Cuts(np.vstack([cuts.step, cuts.step[:1], cuts.step]), cuts.segment)
        own = np.arange(count)
        contrasts = np.concatenate([own, np.full(count, count), own + count + 1])
        value = np.vstack([value, np.broadcast_to(prevalence, value.shape)])
        pairs = np.column_stack([own, own + count])
        return self._estimates(_BENEFIT, cuts, value, bound, influence, pairs, contrasts)

    def _bound(self, cuts: Cuts, influence: Floats) -> Floats:
        """As `MetricValues.influence_bound`, with the side first."""
        return largest_influence(influence) * self.counts.sizes.weight[cuts.segment].T

    def _estimates(
        self,
        metric: Metric,
        cuts: Cuts,
        value: Floats,
        bound: Floats,
        influence: Floats,
        pairs: Indexes = _NO_PAIRS,
        contrasts: Indexes | slice = slice(None),
    ) -> Estimates:
        """`contrasts` picks the cut whose influences are those of each value, then of each pair."""
        counts, classic = _of_places(self.counts, cuts.segment), self.intervals.method == "classic"
        variance_only = not len(pairs)  # as Wilson's interval needs; a gap's test needs more
        factors = inflations(counts, 0, cuts.partly is not None, classic)
        inflated = [influence * factor.T[:, None] for factor in factors]
        moments = np.add.reduce([self.moments(cuts, own, variance_only) for own in inflated])
        of_rows = None
        if self.clusters is not None:
            of_rows = self.row_moments(cuts, inflated[-1], variance_only=True)[SQUARES, contrasts]
        measured = MetricMoments(
            metric,
            value.clip(*metric.range)[..., None],
            bound.transpose(1, 2, 0)[:, :, None],
            moments[:, contrasts, :, None],
            row_variances=None if of_rows is None else of_rows[: len(value), :, None],
        )
        found, folds = on_test_sets(measured, counts, pairs, classic), self.intervals.folds
        if folds is not None:
            found = over_folds(found, folds, counts.sizes, classic)
        if self.is_late is not None:
            is_late = self.is_late[cuts.segment if folds is None else folds.starts]
            found.models.variance[:, is_late] = found.gaps.variance[:, is_late] = np.nan
        return found


@cache
def share_metric(name: str) -> Metric:
    """What `compare` declares of one of `RATES`, at any threshold."""
    return rate_at_threshold(name, RATES[name], 0.0)


def _of_places(counts: SampleCounts, segment: Indexes) -> SampleCounts:
    return counts._replace(
        sizes=Sizes.counted(counts.sizes.weight[segment], counts.sizes.rows[segment]),
        power_sums=counts.power_sums[:, segment],
        heaviest=counts.heaviest[segment],
        units=counts.units[segment],
    )


def cut_steps(problems: Problems, scores: Scores, cuts: Scores) -> Steps:
    """A step for each falling cut, as if the scores between two were tied, and one for the rest."""
    bounds = np.arange(len(problems.bounds)) * (len(cuts) + 1)
    rows, cells = np.zeros((bounds[-1], 3)), np.empty(len(scores), np.uint32)
    _cut(read_only(scores), read_only(problems.labels), problems.bounds, cuts, rows.ravel(), cells)
    counts = rows if problems.weights is None else _by_cell(cells, problems.weights, rows)
    return whole_curves(counts, rows, bounds, cells)


def _by_cell(cells: Cells | None, values: Floats, like: Floats) -> Floats:
    sums = np.zeros(like.shape)
    add_by_code(cells, values, sums.reshape(-1))
    return sums


@kernel
def _cut(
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
