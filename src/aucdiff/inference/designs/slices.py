"""Slices: the same analysis again, with each level of a column as a place of its own.

A slice shares the cut that was found on all rows. It may also share clusters with the rest of the
rows. For those, it keeps its influences on the units of the whole, where they can be added and
subtracted.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, cast

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.grouping import Grouping
from aucdiff.data.keyed_tables import Axis
from aucdiff.inference.copies import with_copies
from aucdiff.inference.designs.classes import with_scores
from aucdiff.inference.designs.follow_up import notes_on_late_horizon, without_verdicts
from aucdiff.inference.designs.one_test_set import spread_of
from aucdiff.inference.distributions import satterthwaite
from aucdiff.inference.estimates import (
    Contrasts,
    Estimates,
    Replicates,
    SampleInformation,
    Spread,
    joined_places,
)
from aucdiff.inference.influences import MetricMoments, measure_rows, measure_values, unit_moments
from aucdiff.inference.pipeline import Pipeline
from aucdiff.inference.problems import Problems, Sizes, both_groups, holds_whole
from aucdiff.inference.units import Units
from aucdiff.kernels.steps import rank_rows
from aucdiff.kernels.sums import CUBES
from aucdiff.kernels.threads import each
from aucdiff.metrics.rate_at_found_cut import RateAtFoundCut
from aucdiff.predictions import Predictions

WHOLE_SLICE = "all"
_NO_PAIRS = np.empty((0, 2), int)


class Breakdown(NamedTuple):
    """The places of one slicing column."""

    places: Grouping  # of each row
    datasets: Indexes  # of each place
    levels: Grouping  # of each row
    level_of_place: Indexes
    axis: Axis  # the keys of the places

    def sliced(self, whole: Pipeline) -> Pipeline:
        """With these places as its data sets, so that one pass serves them all."""
        predictions = copy.copy(whole.problems.predictions)
        predictions.dataset = self.places
        return whole.on(Problems(predictions, censored_too=True), self.datasets)

    def each_level(self, job: Callable[[Flags], Iterable[Estimates]]) -> list[Estimates]:
        """The job gives each metric on every data set, of which a level may be in only some."""
        codes, levels = self.levels.codes, range(len(self.levels.names))
        found = each(lambda level: list(job(codes == level)), levels, len(codes))
        order = self.level_of_place * len(found[0][0].rows) + self.datasets
        return [joined_places(of_metric, order) for of_metric in zip(*found, strict=True)]


class Slicing:
    """Places come by data set; in each, the whole and then each level of each column."""

    def __init__(self, predictions: Predictions) -> None:
        dataset = predictions.dataset
        whole = np.arange(1 if dataset is None else len(dataset.names))
        self.names, self.breakdowns = [WHOLE_SLICE], []

        def axis_of(datasets: Indexes, slices: Indexes) -> Axis:
            axis: Axis = {"slice": np.array(self.names, object)[slices]}
            return axis if dataset is None else {"dataset": dataset.names[datasets], **axis}

        keys = [(whole, np.zeros_like(whole))]
        for column, levels in predictions.slices.items():
            if dataset is None:
                places, of_places = levels, np.arange(len(levels.names))
                datasets = np.zeros_like(of_places)
            else:
                codes, datasets, of_places = both_groups(dataset, levels)
                places = Grouping(codes, of_places)
            keys.append((datasets, len(self.names) + of_places))
            self.names += [f"{column}={level}" for level in levels.names]
            self.breakdowns.append(
                Breakdown(places, datasets, levels, of_places, axis_of(*keys[-1]))
            )
        datasets, slices = np.concatenate(keys, axis=1)
        self.order = np.lexsort([slices, datasets])  # from the whole, and then each breakdown
        self.axis = axis_of(datasets[self.order], slices[self.order])
        self._order_of_slices = self.order[self.order >= len(whole)] - len(whole)
        self.slice_count = len(self._order_of_slices)

    def with_slices(
        self, whole: Pipeline, of_whole: Sequence[Estimates], notes: list[str] | None
    ) -> list[Estimates]:
        """From each metric's estimates on the data sets, those on all the places."""
        pairs, parts = of_whole[0].pairs, {own.metric.name: [own] for own in of_whole}
        for breakdown, own, cuts in self._tasks(whole):
            sliced = breakdown.sliced(own)
            if notes is not None and sliced.is_late is not None:
                late = (sliced.problems, sliced.is_late, sliced.repeats)
                notes += notes_on_late_horizon(*late, breakdown.axis)
            if cuts is None:
                found = sliced.estimates(pairs)
            else:
                found = breakdown.each_level(partial(_at_cuts, own, cuts, pairs))
            for estimates in found:
                parts[estimates.metric.name].append(estimates)
        return [joined_places(own, self.order) for own in parts.values()]

    def between(self, whole: Pipeline) -> list[Estimates]:
        """For each metric: each model in each slice, then in the other rows; and their gaps."""
        parts: dict[str, list[Estimates]] = {metric.name: [] for metric in whole.metrics}
        for breakdown, own, cuts in self._tasks(whole):
            for estimates in breakdown.each_level(partial(_against_the_rest, own, cuts)):
                parts[estimates.metric.name].append(estimates)
        return [joined_places(own, self._order_of_slices) for own in parts.values()]

    def _tasks(self, whole: Pipeline) -> Iterator[tuple[Breakdown, Pipeline, "FoundCuts | None"]]:
        """For each column: each metric whose cut its slices share, and then the others."""
        groups, cuts = whole.problems.predictions.within, {}
        for breakdown in self.breakdowns:
            # Slices that hold whole groups find the same cuts by themselves.
            shares_cuts, others = groups is None or not holds_whole(breakdown.levels, groups), []
            for metric in whole.metrics:
                if shares_cuts and isinstance(metric, RateAtFoundCut):
                    if metric.name not in cuts:
                        cuts[metric.name] = FoundCuts(metric, whole.units)
                    own = cuts[metric.name]
                    yield breakdown, replace(whole, metrics=[own.metric]), own
                else:
                    others.append(metric)
            if others:
                yield breakdown, replace(whole, metrics=others), None


class FoundCuts:
    """Each model's cut, found on all the rows of a segment, or of each group in it."""

    def __init__(self, metric: RateAtFoundCut, units: Units) -> None:
        problems, within = units.problems, units.problems.predictions.within
        self.metric = metric.at_given_calls()
        self._pull: Floats | None = None
        if within is not None:  # a group's cut moves only that group, which is the sampled unit
            in_a_list = cast("RateAtFoundCut", metric.within_groups())
            (self.calls,) = _calls(in_a_list, problems.split_by(within)[0], shifts=[0])
            return
        self.calls, *self._ends = _calls(metric, problems, shifts=[0, -1, 1])
        counted, alone = metric.counted_share(), Contrasts(len(problems.models), _NO_PAIRS)
        every_row = problems.part(np.ones(len(self.calls), bool)).at_horizon
        own = units.of(every_row.rescored(self.calls))
        (share,) = measure_rows(own, own.counts(), [counted], alone, classic=False)
        fewer, more = (measure_values(every_row.rescored(end), counted).value for end in self._ends)
        self._span, self._pull = np.where(more > fewer, more - fewer, np.inf), share.by_unit

    def influences(self, units: Units, sizes: Sizes) -> Floats | float:
        """What each unit does to the value of a part by moving the cut: [class, column, unit].

        A unit that raises the share called pushes the cut back as far, along the part's own curve.
        """
        if self._pull is None:
            return 0.0
        problems = units.problems
        fewer, more = (measure_values(problems.rescored(x), self.metric).value for x in self._ends)
        slopes = np.nan_to_num((more - fewer) / self._span).transpose(2, 0, 1)
        found = -units.by_unit(slopes) * self._pull[: problems.class_count]
        if not problems.classes:
            return found
        shares = units.by_unit(np.nan_to_num(sizes.shares(self.metric.average).T))[:, None]
        return np.concatenate([found, (found * shares).sum(axis=0, keepdims=True)])


def _calls(
    metric: RateAtFoundCut, problems: Problems, shifts: list[Literal[-1, 0, 1]]
) -> list[Predictions]:
    """For each shift of the cut, predictions whose scores are each row's share above it."""
    predictions = problems.predictions
    called = np.zeros((len(shifts), len(problems.models), problems.class_count, len(predictions)))

    def fill(model: str, class_index: int) -> None:
        own = problems.of_class(class_index)
        steps = rank_rows(own.labels, own.scores(model), own.weights, own.bounds)
        has_no_cut = own.by_row(np.isnan(metric.value(steps)))
        rows = slice(None) if own.order is None else own.order
        for line, shift in zip(
            called[:, own.models.index(model), class_index], shifts, strict=True
        ):
            shares = metric.shares_called(steps, shift).ravel()[steps.cells]
            line[rows] = np.where(has_no_cut, np.nan, shares)

    problems.map(fill)
    return [with_scores(predictions, zip(problems.models, own, strict=True)) for own in called]


class _Part(NamedTuple):
    """Each metric in each segment, from some of its rows."""

    pipeline: Pipeline
    sizes: Sizes
    measured: list[MetricMoments]
    found: list[Estimates]

    @classmethod
    def of(
        cls, whole: Pipeline, cuts: FoundCuts | None, is_inside: Flags, pairs: Indexes
    ) -> "_Part":
        shares_units = cuts is not None or whole.units.clustered
        own, contrasts = (
            whole.on(whole.problems.part(is_inside, shares_units)),
            whole.contrasts(pairs),
        )
        rows = own.rows if cuts is None else own.rows.rescored(cuts.calls)
        units = whole.units.of(rows) if shares_units else own.units
        counts = units.counts()
        measured, found = own.measure(units, counts, contrasts)
        if cuts is not None:
            (moments,), (estimates,) = measured, found
            assert moments.by_unit is not None
            moments.by_unit = moments.by_unit + cuts.influences(units, counts.sizes)
            found = [_respread(estimates, _moments(moments.by_unit, units.bounds, contrasts))]
        return cls(own, counts.sizes, measured, found)


def _at_cuts(whole: Pipeline, cuts: FoundCuts, pairs: Indexes, is_inside: Flags) -> list[Estimates]:
    part = _Part.of(whole, cuts, is_inside, pairs)
    found = [part.pipeline.over_segments(part.found[0], part.sizes, pairs)]
    return with_copies(found, whole.problems) if whole.replicates is None else found


def _moments(by_unit: Floats, bounds: Indexes, contrasts: Contrasts) -> Floats:
    """As `MetricMoments.moments`."""
    no_sides = np.zeros(by_unit.shape[-1], bool)
    return np.moveaxis(unit_moments(by_unit, no_sides, bounds, contrasts), 0, -1)


def _respread(estimates: Estimates, moments: Floats) -> Estimates:
    """The same values and degrees of freedom, with the spread of other influences."""

    def anew(old: Spread, moments: Floats) -> Spread:
        new = spread_of(old.value, moments, ~np.isnan(old.variance), old.df)
        return replace(old, variance=new.variance, skew=new.skew, dominant=new.dominant)

    of_models, of_gaps = np.split(moments, [len(estimates.models.value)], axis=1)
    models, gaps = anew(estimates.models, of_models), anew(estimates.gaps, of_gaps)
    return replace(estimates, models=models, gaps=gaps)


def _against_the_rest(
    whole: Pipeline, cuts: FoundCuts | None, is_inside: Flags
) -> Iterator[Estimates]:
    inside, outside = (_Part.of(whole, cuts, own, _NO_PAIRS) for own in (is_inside, ~is_inside))
    # Each model comes twice, in the slice and in the rest, with the same seeds or readers.
    both, replicates = inside.pipeline, whole.replicates
    pairs = np.arange(2 * len(whole.problems.predictions.models)).reshape(2, -1).T
    contrasts = Contrasts(pairs.size, pairs)
    if replicates is not None:
        members = [*replicates.members, *(own + replicates.columns for own in replicates.members)]
        both.replicates = Replicates(members, np.tile(replicates.panel, 2))
        contrasts = both.replicates.contrasts(pairs)
    for index, (a, b) in enumerate(zip(inside.measured, outside.measured, strict=True)):
        # Each part has its columns and then their averages, but contrasts put all columns first.
        first, second = np.arange(2 * len(a.value)).reshape(2, -1)
        columns = contrasts.columns // 2
        order = np.concatenate(
            [first[:columns], second[:columns], first[columns:], second[columns:]]
        )
        if a.by_unit is None or b.by_unit is None:  # the parts share no unit, so moments add
            moments = a.moments + b.moments
            moments[CUBES] -= 2 * b.moments[CUBES]
            moments = moments[:, order[contrasts.pairs[:, 0]]]
        else:
            by_unit = np.concatenate([a.by_unit, b.by_unit], axis=1)
            moments = _moments(by_unit, whole.units.bounds, contrasts)[:, len(order) :]
        found = _side_by_side(
            [inside.found[index], outside.found[index]], order, contrasts.pairs, moments
        )
        found = both.over_segments(found, inside.sizes, pairs)
        yield without_verdicts(found, outside.pipeline.is_late)


def _side_by_side(
    parts: Sequence[Estimates], order: Indexes, pairs: Indexes, moments: Floats
) -> Estimates:
    """The models of two parts in this order, and the gaps whose influences have these moments."""
    models = Spread.joined([own.models for own in parts], axis=0).take(order)
    information = SampleInformation.joined([own.information for own in parts], axis=0).take(order)
    a, b = (models.take(side) for side in pairs.T)
    variances, dfs = np.array([a.variance, b.variance]), np.array([a.df, b.df])
    df = np.fmax(satterthwaite(variances, dfs), dfs.min(axis=0))
    gaps = spread_of(a.value - b.value, moments, ~np.isnan(variances.sum(axis=0)), df)
    bias = None if a.bias is None or b.bias is None else a.bias - b.bias
    gaps = replace(gaps, bias=bias, lacking=np.isnan(a.value) & ~np.isnan(b.value))
    return replace(parts[0], models=models, pairs=pairs, gaps=gaps, information=information)
