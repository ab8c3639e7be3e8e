"""The cut-off with the largest Youden index: its limits, and how far choosing it flatters it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aucdiff.array_types import Floats, Indexes
from aucdiff.inference.cut_moments import NEGATIVE, POSITIVE, Cuts
from aucdiff.inference.cutoffs import ratio, share_limits
from aucdiff.inference.cuts import CurveSample, Intervals
from aucdiff.inference.distributions import critical
from aucdiff.inference.problems import Problems
from aucdiff.kernels.areas import HIT

_RESAMPLES = 500
# Beyond these, units are merged at random and thresholds are thinned. Neither changes the optimism
# by as much as the resampling's own error, and they bound its cost.
_MOST_UNITS, _MOST_CANDIDATES = 128, 128
# More rows than this are dealt into those units by their counts, and not one by one.
_MOST_SHUFFLED = 1 << 14
# No resample chooses a threshold that is this many standard errors worse than the best.
_OUT_OF_REACH = 6.0
# Indexes that are equal on paper differ by less than this.
_ROUNDING = 1e-12
# The true index falls away from its peak, so a sample's best beats the peak by less than chance
# alone would let it. This is taken off the normal quantile; it was chosen by simulation.
_FOR_THE_PEAK = 0.35


class BestCuts(NamedTuple):
    """The step with each segment's largest Youden index. Steps run from high scores to low."""

    best: Indexes
    first: Indexes  # of the steps that could hold the population's best threshold, or -1
    last: Indexes
    optimism: Floats  # [side, segment]: by how much each class's rate flatters that threshold


def best_cuts(problems: Problems, sample: CurveSample, seed: int) -> BestCuts:
    """The steps must have every score."""
    steps, segments = sample.steps, sample.segments
    first, last = np.full((2, len(segments)), -1)
    found = BestCuts(steps.bounds[:-1].copy(), first, last, np.zeros((2, len(segments))))
    indexes = {}
    for segment in np.flatnonzero(sample.counts.sizes.usable[:, 0]).tolist():
        # The calls down to the end of each step, but for the last, which has no score.
        tp, fp = sample.called[
            :, steps.bounds[segment] + segment + 1 : steps.bounds[segment + 1] + segment
        ]
        indexes[segment] = index = tp / steps.positives[segment] - fp / steps.negatives[segment]
        found.best[segment] += np.argmax(index >= index.max() - _ROUNDING)
    sizes = _effective_sizes(sample, Cuts(found.best[None] + 1, segments))
    needed = max(critical(sample.intervals.level) - _FOR_THE_PEAK, 0)
    for segment, index in indexes.items():
        start, best, size = steps.bounds[segment], found.best[segment], sizes[:, segment]
        largest_error = np.sqrt((1 / size).sum())
        near = start + np.flatnonzero(index >= index[best - start] - _OUT_OF_REACH * largest_error)
        if not len(near):
            found.optimism[:, segment] = np.nan
            continue
        # Between a threshold and the best, the two classes' shares are equal if both are as good.
        between = sample.called[:, near + segment + 1] - sample.called[:, [best + segment + 1]]
        shares = np.abs(between) / [[steps.positives[segment]], [steps.negatives[segment]]]
        error = np.sqrt(size @ shares / size.sum()) * largest_error
        shortfall = index[best - start] - index[near - start] - _ROUNDING
        plausible = near[shortfall <= needed * error]
        found.first[segment], found.last[segment] = plausible[0], plausible[-1]
        candidates = near[(shortfall <= _OUT_OF_REACH * error) & (steps.rows[near, HIT] > 0)]
        out_of_bag = _out_of_bag_index(problems, sample, segment, candidates, seed)
        # Each class brings optimism in proportion to the variance of its rate.
        optimism = np.maximum(index[best - start] - out_of_bag, 0)
        found.optimism[:, segment] = optimism * size[::-1] / size.sum()
    return found


def _effective_sizes(sample: CurveSample, cuts: Cuts) -> Floats:
    """The rows for which Wilson's interval would be as wide as each rate's, as [side, segment]."""
    level = sample.intervals.level
    # Under either method: a classic interval has no width at a rate of 1.
    rates = share_limits(sample, cuts, ["sensitivity", "specificity"], Intervals(level))
    value, *limits = np.stack(list(rates.values()), axis=1)[:, :, 0]
    sizes = sample.counts.sizes.rows[:, 0].T
    for limit in limits:
        # At a limit x, the distance is z sqrt(x (1 - x) / n). An end of the range tells nothing.
        size = ratio(critical(level) ** 2 * limit * (1 - limit), (limit - value) ** 2)
        sizes = np.fmin(sizes, np.where(size > 1e-3, size, np.nan))
    return sizes


def _out_of_bag_index(
    problems: Problems, sample: CurveSample, segment: int, candidates: Indexes, seed: int
) -> float:
    """The mean index of a resample's best threshold, on the units that the resample left out."""
    if not len(candidates):
        return np.nan
    if len(candidates) > _MOST_CANDIDATES:
        candidates = candidates[np.linspace(0, len(candidates) - 1, _MOST_CANDIDATES).astype(int)]
    random = np.random.default_rng(seed)
    if sample.is_plain:
        called = _deal_counts(sample, segment, candidates, random).cumsum(axis=2)
    else:
        called = _deal_rows(problems, sample, segment, candidates, random).cumsum(axis=2)
    units = called.shape[1]
    drawn = random.integers(units, size=(_RESAMPLES, units))
    drawn += units * np.arange(_RESAMPLES)[:, None]
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)

    sums = times @ called  # [side, resample, candidate, then the whole class]
    tpr, fpr = ratio(sums[..., :-1], sums[..., -1:])
    in_bag = tpr - fpr
    chosen = (in_bag >= in_bag.max(axis=1, keepdims=True) - _ROUNDING).argmax(axis=1)
    left_out = 1.0 * (times == 0)
    at_chosen = np.einsum("ru,sru->sr", left_out, called.swapaxes(1, 2)[:, chosen])
    tpr, fpr = ratio(at_chosen, called[..., -1] @ left_out.T)
    found = (tpr - fpr)[~np.isnan(tpr + fpr + in_bag[:, 0])]
    return found.mean() if len(found) else np.nan


def _deal_counts(
    sample: CurveSample, segment: int, candidates: Indexes, random: np.random.Generator
) -> Floats:
    """As `_deal_rows`, for independent rows of equal weight, which need only be counted."""
    ends = np.append(candidates + 1, sample.steps.bounds[segment + 1]) + segment
    counts = np.diff(sample.called[:, ends], prepend=0).astype(np.int64)
    if counts.sum() > _MOST_SHUFFLED:
        dealt = random.multinomial(counts, np.full(_MOST_UNITS, 1 / _MOST_UNITS))
        return dealt.swapaxes(1, 2).astype(float)
    side, column = np.divmod(np.arange(counts.size).repeat(counts.ravel()), len(ends))
    return _by_unit(side, _shuffled_by_class(side, random), column, None, len(ends))


def _deal_rows(
    problems: Problems,
    sample: CurveSample,
    segment: int,
    candidates: Indexes,
    random: np.random.Generator,
) -> Floats:
    """The weight that each candidate adds, and then the rest, as [side, unit, candidate]."""
    assert sample.steps.cells is not None
    rows = slice(*problems.bounds[segment : segment + 2])
    cells = sample.steps.cells[rows]
    weights = None if problems.weights is None else problems.weights[rows]
    # In order of score, the same rows fall into the same units however they were listed.
    order = np.argsort(cells) if weights is None else np.lexsort((weights, cells))
    step, kind = np.divmod(cells[order], 3)
    side = np.where(kind == HIT, POSITIVE, NEGATIVE)
    if sample.clusters is None:
        unit = _shuffled_by_class(side, random)
    else:
        unit, names = pd.factorize(sample.clusters.row_units()[rows][order])
        unit = random.permutation(len(names))[unit]
    weights = None if weights is None else weights[order]
    return _by_unit(side, unit, candidates.searchsorted(step), weights, len(candidates) + 1)


def _shuffled_by_class(side: Indexes, random: np.random.Generator) -> Indexes:
    """A number for each row, the positives' first, so that merged units share each class evenly."""
    positives = np.count_nonzero(side == POSITIVE)
    unit = np.empty(len(side), np.intp)
    unit[side == POSITIVE] = random.permutation(positives)
    unit[side == NEGATIVE] = random.permutation(len(side) - positives) + positives
    return unit


def _by_unit(
    side: Indexes, unit: Indexes, column: Indexes, weights: Floats | None, columns: int
) -> Floats:
    units = min(int(unit.max()) + 1, _MOST_UNITS)
    place = (side * units + unit % units) * columns + column
    return np.bincount(place, weights, 2 * units * columns).reshape(2, units, columns).astype(float)
