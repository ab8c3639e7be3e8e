"""Slices: the same analysis again, with each level of a column as a place of its own.

A slice shares the cut that was found on all rows. It may also share clusters with the rest of the
rows. For those, it keeps its influences on the units of the whole, where they can be added and
subtracted.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple, cast

import numpy as np

from aucdiff.array_types import Floats, Indexes
from aucdiff.data.grouping import Grouping
from aucdiff.data.keyed_tables import Axis
from aucdiff.inference.copies import with_copies
from aucdiff.inference.designs.classes import with_scores
from aucdiff.inference.designs.follow_up import notes_on_late_horizon
from aucdiff.inference.designs.one_test_set import spread_of
from aucdiff.inference.estimates import (
    Contrasts,
    Estimates,
    joined_places,
)
from aucdiff.inference.influences import MetricMoments, measure_rows, measure_values, unit_moments
from aucdiff.inference.pipeline import Pipeline
from aucdiff.inference.problems import Problems, Sizes, both_groups, holds_whole
from aucdiff.inference.units import SampleCounts, Units
from aucdiff.kernels.steps import rank_rows
from aucdiff.kernels.sums import rows_by_code
from aucdiff.kernels.threads import each
from aucdiff.metrics.rate_at_found_cut import RateAtFoundCut
from aucdiff.predictions import Predictions

WHOLE_SLICE = "all"
NO_PAIRS = np.empty((0, 2), int)


class Breakdown(NamedTuple):
    """The places of one slicing column."""

    places: Grouping  # of each row, named by their levels' codes
    datasets: Indexes  # of each place
    levels: Grouping  # of each row
    axis: Axis  # the keys of the places

    def sliced(self, whole: Pipeline) -> Pipeline:
        """With these places as its data sets, so that one pass serves them all."""
        predictions = copy.copy(whole.problems.predictions)
        predictions.dataset = self.places
        return whole.on(Problems(predictions, censored_too=True), self.datasets)

    def each_level(
        self, whole: Pipeline, job: Callable[[Indexes], Iterable[Estimates]]
    ) -> list[Estimates]:
        """From a level's rows, the job gives each metric on all data sets, even those without."""
        codes = whole.problems.arranged(self.levels.codes)
        rows, bounds = rows_by_code(codes, len(self.levels.names))
        found = each(lambda own: list(job(own)), np.split(rows, bounds[1:-1]), len(rows))
        order = self.places.names * len(found[0][0].rows) + self.datasets
        return [joined_places(of_metric, order) for of_metric in zip(*found, strict=True)]


class Slicing:
    """Places come by data set; in each, the whole and then each level of each column."""

    def __init__(self, predictions: Predictions) -> None:
        dataset, names = predictions.dataset, np.array(slice_names(predictions), object)
        whole = np.arange(1 if dataset is None else len(dataset.names))

        def axis_of(datasets: Indexes, slices: Indexes) -> Axis:
            axis: Axis = {"slice": names[slices]}
            return axis if dataset is None else {"dataset": dataset.names[datasets], **axis}

        self.breakdowns, keys, first = [], [(whole, np.zeros_like(whole))], 1
        for levels in predictions.slices.values():
            codes, datasets, of_places = both_groups(dataset, levels)
            keys.append((datasets, first + of_places))
            places = Grouping(codes, of_places)
            self.breakdowns.append(Breakdown(places, datasets, levels, axis_of(*keys[-1])))
            first += len(levels.names)
        datasets, slices = np.concatenate(keys, axis=1)
        self.order = np.lexsort([slices, datasets])  # from the whole, and then each breakdown
        self.axis = axis_of(datasets[self.order], slices[self.order])
        self.order_of_slices = self.order[self.order >= len(whole)] - len(whole)

    def tasks(self, whole: Pipeline) -> Iterator[tuple[Breakdown, Pipeline, "FoundCuts | None"]]:
        """For each column: each metric whose cut its slices share, and then the others."""
        groups, cuts_of = whole.problems.predictions.within, cache(partial(FoundCuts, whole.units))
        for breakdown in self.breakdowns:
            # Slices that hold whole groups find the same cuts by themselves.
            shares_cuts, others = groups is None or not holds_whole(breakdown.levels, groups), []
            for metric in whole.metrics:
                if shares_cuts and isinstance(metric, RateAtFoundCut):
                    cuts = cuts_of(metric)
                    yield breakdown, replace(whole, metrics=[cuts.metric]), cuts
                else:
                    others.append(metric)
            if others:
                yield breakdown, replace(whole, metrics=others), None


def slice_names(predictions: Predictions) -> tuple[str, ...]:
    columns = predictions.slices.items()
    return WHOLE_SLICE, *(f"{column}={level}" for column, own in columns for level in own.names)


def with_slices(whole: Pipeline, pairs: Indexes, notes: list[str] | None) -> list[Estimates]:
    """As `Pipeline.estimates`, on all the places of its `Slicing`."""
    slicing = Slicing(whole.problems.predictions)
    parts = {own.metric.name: [own] for own in whole.estimates(pairs, notes)}
    for breakdown, own, cuts in slicing.tasks(whole):
        sliced = breakdown.sliced(own)
        if notes is not None and sliced.is_late is not None:
            late = (sliced.problems, sliced.is_late, sliced.repeats)
            notes += notes_on_late_horizon(*late, breakdown.axis)
        if cuts is None:
            found = sliced.estimates(pairs)
        else:
            found = breakdown.each_level(own, partial(_at_cuts, own, cuts, pairs))
        for estimates in found:
            parts[estimates.metric.name].append(estimates)
    return [joined_places(own, slicing.order) for own in parts.values()]


class FoundCuts:
    """Each model's cut, found on all the rows of a segment, or of each group in it."""

    def __init__(self, units: Units, metric: RateAtFoundCut) -> None:
        problems, within = units.problems, units.problems.predictions.within
        self.metric = metric.at_given_calls()
        self._pull: Floats | None = None
        if within is not None:  # a group's cut moves only that group, which is the sampled unit
            in_a_list = cast("RateAtFoundCut", metric.within_groups())
            (self.calls,) = _calls(in_a_list, problems.split_by(within)[0], shifts=[0])
            return
        self.calls, *self._ends = _calls(metric, problems, shifts=[0, -1, 1])
        counted, alone = metric.counted_share(), Contrasts(len(problems.models), NO_PAIRS)
        every_row = problems.part(np.arange(len(problems.whole.labels))).at_horizon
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


class Part(NamedTuple):
    """Each metric in each segment, from some of its rows."""

    pipeline: Pipeline
    counts: SampleCounts
    measured: list[MetricMoments]
    found: list[Estimates]

    @classmethod
    def of(cls, whole: Pipeline, cuts: FoundCuts | None, inside: Indexes, pairs: Indexes) -> "Part":
        shares_units, contrasts = cuts is not None or whole.units.clustered, whole.contrasts(pairs)
        own = whole.on(whole.problems.part(inside, shares_units))
        rows = own.rows if cuts is None else own.rows.rescored(cuts.calls)
        units = whole.units.of(rows) if shares_units else own.units
        counts = units.counts()
        measured, found = own.measure(units, counts, contrasts)
        if cuts is not None:  # the values and degrees of freedom stay, but the cut adds spread
            assert measured[0].by_unit is not None
            by_unit = measured[0].by_unit = measured[0].by_unit + cuts.influences(
                units, counts.sizes
            )
            moments = moments_by_class(by_unit, units.bounds, contrasts)
            of_models, of_gaps = np.split(moments, [contrasts.all_columns], axis=1)
            for old, moments in (found[0].models, of_models), (found[0].gaps, of_gaps):
                new = spread_of(old.value, moments, ~np.isnan(old.variance), old.df)
                old.variance, old.skew, old.dominant = new.variance, new.skew, new.dominant
        return cls(own, counts, measured, found)


def _at_cuts(whole: Pipeline, cuts: FoundCuts, pairs: Indexes, inside: Indexes) -> list[Estimates]:
    part = Part.of(whole, cuts, inside, pairs)
    found = [part.pipeline.over_segments(part.found[0], part.counts.sizes, pairs)]
    return with_copies(found, whole.problems) if whole.replicates is None else found


def moments_by_class(by_unit: Floats, bounds: Indexes, contrasts: Contrasts) -> Floats:
    """As `MetricMoments.moments`."""
    no_sides = np.zeros(by_unit.shape[-1], bool)
    return np.moveaxis(unit_moments(by_unit, no_sides, bounds, contrasts), 0, -1)
