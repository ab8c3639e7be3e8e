"""A rate at a cut that is found in the data: where the curve calls a given share of some rows.

The cut is read off the interpolated curve, so a tied group is split evenly. A row moves the rate
directly, and also by moving the cut along the curve.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy import uint64

from aucdiff.array_types import Floats, Indexes
from aucdiff.kernels.areas import GAP, HIT, NEGATIVE_ROWS, POSITIVE_ROWS, TIED
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps
from aucdiff.metrics.from_means import AsGiven, ClassSums, influence_line, value_of
from aucdiff.metrics.from_ranking import RankingMetric
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import ClassSizes, Metric, Strata
from aucdiff.metrics.rate_at_threshold import RateAtThreshold
from aucdiff.metrics.rates import SHARE, Calls, Rate

Axis = Literal["tp", "fp", "rank"]

# Whether the positives, and the negatives, count toward a cut.
_COUNTED = {"tp": np.array([1.0, 0.0]), "fp": np.array([0.0, 1.0]), "rank": np.array([1.0, 1.0])}
_STRATA: dict[Axis, Strata] = {"tp": "positives", "fp": "negatives", "rank": "any"}
# A cut meets a count that it equals on paper, as a specificity of 0.9 does 7 rows of 70.
_ROUNDING = 1e-12
# The curve's slope is that of a chord over this many standard errors of the cut, each way.
_CHORD = 1.96


class RateAtCuts(NamedTuple):
    """A rate at several cuts of each curve. Arrays end with the axes [cut, segment]."""

    called: Floats  # [side, ...]: the weight above the cut
    step: Indexes  # in which the cut falls
    value: Floats
    influence: Floats  # [called or not, side, ...]: of a unit of weight, with the cut's own part
    bound: Floats  # [side, ...]: as `MetricValues.influence_bound`


@dataclass(frozen=True, kw_only=True)
class RateAtFoundCut(RankingMetric):
    reads = "points"

    rate: Rate
    axis: Axis
    share: float  # of the counted weight that is called; `top_rows` takes its place
    # Whether a list shorter than `top_rows` is filled up with negatives. If not, it has no value.
    fills_lists: bool = False

    def value(self, steps: Steps) -> Floats:
        called, _ = self._locate(steps, self._own_share(steps)[None])
        return value_of(self._formula, self._sums(steps, called[:, 0])).clip(*self.range)

    def influence_bound(self, steps: Steps) -> Floats:
        return self.at_shares(steps, self._own_share(steps)).bound[:, 0].T

    def influence(self, steps: Steps, value: Floats, out: Floats) -> None:
        self.measure(steps, out)

    def measure(self, steps: Steps, out: Floats) -> tuple[Floats, Floats]:
        found = self.at_shares(steps, self._own_share(steps))
        by_side = np.array([found.called, *found.influence])[:, :, 0]
        _by_share_called(steps.counts, steps.bounds, by_side, out)
        return found.value[0], found.bound[:, 0].T

    def at_shares(self, steps: Steps, shares: Floats) -> RateAtCuts:
        """The same rate at other [cut, segment] shares, as a curve's band needs it."""
        rows = self._effective_rows(steps)
        wanted = _with_chord(shares, rows)
        points, step = self._locate(steps, wanted)  # [side, cut or either end, cut, segment]
        sums = self._sums(steps, points[:, 0])
        line = influence_line(self._formula, sums)
        slope, offset = np.swapaxes(line, 1, 2).reshape(2, 2, *shares.shape)  # each [side, ...]
        counted = _COUNTED[self.axis][:, None, None]

        def along(ends: Floats) -> Floats:
            """The influences, if the cut moves along the chord between these ends."""
            chord = ends[:, 1] - ends[:, 0]
            # What the rate gains as the cut moves on by one unit of the counted weight.
            gain = (slope * chord).sum(axis=0) / (counted * chord).sum(axis=0)
            # A counted row uses up `called - share` of that weight, so the cut moves back as far.
            moved = offset + gain * counted * shares
            return np.array([moved + slope - gain * counted, moved])

        # Past the last counted row, the cut could lie anywhere up to the curve's corner.
        ends, weight = points[:, 1:], np.reshape(sums[:2], slope.shape)
        past = np.minimum(np.abs(wanted[1:] - wanted[1:].clip(0, 1)) * rows, 1)
        corners = np.multiply.outer([[0.0], [1.0]], [steps.positives, steps.negatives])
        at_worst = along(ends + past * (corners.transpose(2, 0, 1, 3) - ends))
        direct = np.array([slope + offset, offset])
        largest = np.maximum(largest_influence(at_worst), largest_influence(direct))
        value = value_of(self._formula, sums).clip(*self.range).reshape(shares.shape)
        return RateAtCuts(points[:, 0], step[0], value, along(ends), largest * weight)

    def within_groups(self) -> Metric:
        return replace(self, fills_lists=True) if self.top_rows else self

    def shares_called(self, steps: Steps, shift: Literal[-1, 0, 1] = 0) -> Floats:
        """The share of each [step, cell] above the cut, or above either end of its chord."""
        wanted = _with_chord(self._own_share(steps), self._effective_rows(steps))
        called = self._locate(steps, wanted)[0][:, (0, -1, 1).index(shift), 0]
        by_side = np.array([called, np.ones(called.shape), np.zeros(called.shape)])
        out = np.empty(steps.counts.shape)
        _by_share_called(steps.counts, steps.bounds, by_side, out)
        return out

    def at_given_calls(self) -> RateAtThreshold:
        """The same rate, for scores that are the share of each row that is called."""
        rate, term = self.rate, AsGiven(bound=1.0)
        return self.in_family(RateAtThreshold, rate=rate, term=term, strata=rate.strata, top_rows=0)

    def counted_share(self) -> RateAtThreshold:
        """On those scores, the share that the cut fixes."""
        share = Rate("share called", partial(_counted_share, self.axis), "high", SHARE)
        name = f"share called for {self.name}"
        return replace(
            self.at_given_calls(), name=name, rate=share, range=SHARE, strata=_STRATA[self.axis]
        )

    def baseline(self, sizes: ClassSizes) -> Floats:
        rows = sizes.positive_rows + sizes.negative_rows
        filled = rows + self._filling(rows)
        prevalence = sizes.prevalence * rows / np.maximum(filled, 1)
        return self.rate.at(Calls.at_random(prevalence, self._share(rows)))

    def by_chance(self, sizes: ClassSizes) -> Floats:
        if self.axis == "rank":
            return self.baseline(sizes)
        # The rows of the counted class cut the other into equal runs, of which whole ones count.
        prevalence, share = sizes.prevalence, self.share
        if self.axis == "fp":
            runs = np.floor(share * sizes.negative_rows * (1 + _ROUNDING)) + 1
            called = (runs / (sizes.negative_rows + 1), share)
        else:
            runs = np.ceil(share * sizes.positive_rows * (1 - _ROUNDING))
            called = (share, runs / (sizes.positive_rows + 1))
        sides = (prevalence, 1 - prevalence)
        return value_of(self._formula, ClassSums(*sides, *map(np.multiply, sides, called)))

    def _formula(self, sums: ClassSums) -> Floats:
        return self.rate.formula(Calls.of(sums))

    def _own_share(self, steps: Steps) -> Floats:
        return self._share(self._counted(steps)[1])[None]

    def _share(self, rows: Floats) -> Floats:
        """The share of the counted rows that is called. NaN where there are too few."""
        if not self.top_rows:
            return np.where(rows > 0, self.share, np.nan)
        rows = rows + self._filling(rows)
        return self.top_rows / np.where(rows >= self.top_rows, rows, np.nan)

    def _filling(self, rows: Floats) -> Floats | float:
        return np.maximum(self.top_rows - rows, 0) if self.fills_lists else 0.0

    def _counted(self, steps: Steps) -> tuple[Floats, Floats]:
        """The weight, and the number, of the rows that count toward the cut."""
        positives, negatives = _COUNTED[self.axis]
        weight = positives * steps.positives + negatives * steps.negatives
        rows = positives * steps.frame[:, POSITIVE_ROWS] + negatives * steps.frame[:, NEGATIVE_ROWS]
        return weight, rows

    def _effective_rows(self, steps: Steps) -> Floats:
        """Kish's number of counted rows, lest the chord lie within one heavy row.

        It allows for one that the sample missed, which changes nothing at equal weights.
        """
        weight, rows = self._counted(steps)
        if (spread := steps.weight_spread()) is None:
            return rows
        squares, unseen = spread
        heavy = (unseen * _COUNTED[self.axis]).max(axis=1)
        with np.errstate(invalid="ignore"):
            with_it = (weight + heavy) ** 2 / (squares @ _COUNTED[self.axis] + heavy**2)
        return np.fmin(np.maximum(with_it - 1, 1), rows)

    def _locate(self, steps: Steps, shares: Floats) -> tuple[Floats, Indexes]:
        """The [side, ...] weight called, and the step, at shares as `_with_chord` stacks them.

        On a flat or upright run of the curve, that is its best point.
        """
        targets = shares.clip(0, 1) * self._counted(steps)[0]
        if self.top_rows:
            targets[0] = targets[0].round()
        nudge = {"tp": 1 - _ROUNDING, "fp": 1 + _ROUNDING, "rank": 1.0}[self.axis]
        known = np.fmax(targets, 0).reshape(-1, len(steps.frame)).T * nudge
        rising = (np.arange(len(known))[:, None], known.argsort(axis=1))
        found = np.empty((3, *known.shape))
        found[:, *rising] = steps.locate(self.axis, known[rising], last=self.axis == "fp")
        found = found.swapaxes(1, 2).reshape(3, *shares.shape)
        if self.axis != "rank":
            found[int(self.axis == "fp")] = targets
        return np.where(np.isnan(targets), np.nan, found[:2]), found[2].astype(np.intp)

    def _sums(self, steps: Steps, called: Floats) -> ClassSums:
        """From [side, cut, segment] weight, flattened."""
        sums = np.empty((4, *called.shape[1:]))
        sums[0], sums[1], sums[2:] = steps.positives, steps.negatives, called
        sums[1::2] += self._filling(self._counted(steps)[1])
        return ClassSums(*sums.reshape(4, -1))


def largest_influence(influence: Floats) -> Floats:
    """Of [called or not, ...] influences. A row could also pass from the one to the other."""
    if_called, if_not = influence
    return np.abs([if_called, if_not, if_called - if_not]).max(axis=0)


def _with_chord(shares: Floats, rows: Floats) -> Floats:
    """The shares, then the ends: half a row further out, since a cut falls between rows."""
    half_width = _CHORD * np.sqrt(shares * (1 - shares) / rows) + 0.5 / np.maximum(rows, 1)
    return np.array([shares, shares - half_width, shares + half_width])


def _counted_share(axis: Axis, calls: Calls) -> Floats:
    positives, negatives = _COUNTED[axis]
    called = positives * calls.tp + negatives * calls.fp
    return called / (called + positives * calls.fn + negatives * calls.tn)


def rate_at_found_cut(
    name: str, rate: Rate, axis: Axis, amount: float, words: str
) -> RateAtFoundCut:
    return RateAtFoundCut(
        name=name,
        title=f"{rate.title} {words}",
        sentence=f"{rate.title} {words} (read off the interpolated curve)",
        range=rate.range,
        best=rate.best,
        top_rows=int(amount),
        group_weights="equal" if axis == "rank" else "rows",
        undefined_note="there are too few rows",
        rate=rate,
        axis=axis,
        share=amount,
        rule=rate.rule(ShareRule(counts_calls=True, on_a_curve=True, drifts=True)),
    )


@kernel
def _by_share_called(counts: Floats, bounds: Indexes, by_side: Floats, out: Floats) -> None:
    """Each cell's influence, from the share of it above the cut.

    `by_side[:, side, segment]` has the weight called, and the influence if called and if not.
    """
    for segment in range(len(bounds) - 1):
        for side, first in enumerate((HIT, GAP)):
            called, if_called, if_not = by_side[:, side, segment]
            before = 0.0
            for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
                for cell in range(first, TIED + 1, 2):  # HIT alone, or GAP and TIED
                    weight = counts[step, cell]
                    share = min(max((called - before) / weight, 0.0), 1.0) if weight > 0 else 0.0
                    out[step, cell] = if_not + share * (if_called - if_not)
                    before += weight
