"""Slices: the same analysis again, with each level of a column as a place of its own.

A slice shares the cut that was found on all rows. It may also share clusters with the rest of the
rows. For those, it keeps its influences on the units of the whole, where they can be added and
subtracted.

For the gap between a slice and the rest, the two are set side by side as twice the models, so that
folds and replicates apply to it as to any other.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Literal, NamedTuple, Self, cast

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Floats, Indexes
from aucdiff.data.grouping import Grouping
from aucdiff.data.keyed_tables import Axis
from aucdiff.inference.copies import with_copies
from aucdiff.inference.designs.classes import with_scores
from aucdiff.inference.designs.follow_up import notes_on_late_horizon, withhold_verdicts
from aucdiff.inference.designs.one_test_set import on_test_sets, spread_of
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
from aucdiff.inference.units import SampleCounts, Units, unbiasing
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import kernel, summing_kernel
from aucdiff.kernels.steps import Steps, rank_rows, whole_curves
from aucdiff.kernels.sums import CUBES, FOURTHS, MOMENTS, POSITIVE_SQUARES, SQUARES, rows_by_code
from aucdiff.kernels.threads import each
from aucdiff.metrics.from_ranking import RankingMetric, allow_merged_runs, measure_steps
from aucdiff.metrics.rate_at_found_cut import RateAtFoundCut
from aucdiff.predictions import Predictions

WHOLE_SLICE = "all"
_NO_PAIRS = np.empty((0, 2), int)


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
        whole: Indexes = np.arange(1 if dataset is None else len(dataset.names))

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
            shares_cuts = groups is None or not holds_whole(breakdown.levels, groups)
            others = []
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
        # The ends are the calls at a slightly stricter cut, and at a slightly laxer one.
        self.calls, *self._ends = _calls(metric, problems, shifts=[0, -1, 1])
        counted, alone = metric.counted_share(), Contrasts(len(problems.models), _NO_PAIRS)
        every_row = problems.part(np.arange(len(problems.whole.labels))).at_horizon
        own = units.of(every_row.rescored(self.calls))
        (share,) = measure_rows(own, own.counts(), [counted], alone, classic=False)
        fewer, more = (measure_values(every_row.rescored(end), counted).value for end in self._ends)
        self._span = np.where(more > fewer, more - fewer, np.inf)  # of the share that is called
        self._pull = share.by_unit  # each unit's influence on that share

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
        lines = called[:, own.models.index(model), class_index]
        for line, shift in zip(lines, shifts, strict=True):
            shares = metric.shares_called(steps, shift).ravel()[steps.cells]
            line[rows] = np.where(has_no_cut, np.nan, shares)

    problems.map(fill)
    return [with_scores(predictions, zip(problems.models, own, strict=True)) for own in called]


class _Part(NamedTuple):
    """Each metric in each segment, from some of its rows."""

    pipeline: Pipeline
    counts: SampleCounts
    measured: list[MetricMoments]
    found: list[Estimates]

    @classmethod
    def of(cls, whole: Pipeline, cuts: FoundCuts | None, inside: Indexes, pairs: Indexes) -> Self:
        shares_units, contrasts = cuts is not None or whole.units.clustered, whole.contrasts(pairs)
        own = whole.on(whole.problems.part(inside, shares_units))
        rows = own.rows if cuts is None else own.rows.rescored(cuts.calls)
        units = whole.units.of(rows) if shares_units else own.units
        counts = units.counts()
        measured, found = own.measure(units, counts, contrasts)
        if cuts is not None:  # the values and degrees of freedom stay, but the cut adds spread
            assert measured[0].by_unit is not None
            measured[0].by_unit += cuts.influences(units, counts.sizes)
            moments = _moments(measured[0].by_unit, units.bounds, contrasts)
            of_models, of_gaps = np.split(moments, [contrasts.all_columns], axis=1)
            for old, moments in (found[0].models, of_models), (found[0].gaps, of_gaps):
                new = spread_of(old.value, moments, ~np.isnan(old.variance), old.df)
                old.variance, old.skew, old.dominant = new.variance, new.skew, new.dominant
        return cls(own, counts, measured, found)


def _at_cuts(whole: Pipeline, cuts: FoundCuts, pairs: Indexes, inside: Indexes) -> list[Estimates]:
    part = _Part.of(whole, cuts, inside, pairs)
    found = [part.pipeline.over_segments(part.found[0], part.counts.sizes, pairs)]
    return with_copies(found, whole.problems) if whole.replicates is None else found


def _moments(by_unit: Floats, bounds: Indexes, contrasts: Contrasts) -> Floats:
    """As `MetricMoments.moments`."""
    no_sides = np.zeros(by_unit.shape[-1], bool)
    return np.moveaxis(unit_moments(by_unit, no_sides, bounds, contrasts), 0, -1)


def between_slices(whole: Pipeline) -> list[Estimates]:
    """For each metric: each model in each slice, then in the other rows; and their gaps."""
    parts: dict[str, list[Estimates]] = {metric.name: [] for metric in whole.metrics}
    slicing, curves = Slicing(whole.problems.predictions), _curves(whole)
    for breakdown, own, cuts in slicing.tasks(whole):
        for estimates in breakdown.each_level(own, partial(_against_the_rest, own, cuts, curves)):
            parts[estimates.metric.name].append(estimates)
    return [joined_places(own, slicing.order_of_slices) for own in parts.values()]


def _curves(whole: Pipeline) -> list[Steps] | None:
    """Each model's on all the rows, where those alone settle every metric and its moments."""
    rows, metrics = whole.rows, [x for x in whole.metrics if isinstance(x, RankingMetric)]
    sums_units = rows.classes or whole.replicates or whole.units.clustered
    if sums_units or rows.weights is not None or len(metrics) < len(whole.metrics):
        return None
    return rows.map(partial(rows.steps, cells=True, merge_runs=allow_merged_runs(metrics, False)))


def _against_the_rest(
    whole: Pipeline, cuts: FoundCuts | None, curves: list[Steps] | None, rows: Indexes
) -> Iterator[Estimates]:
    inside = _Part.of(whole, cuts, rows, _NO_PAIRS)
    if curves is None or cuts is not None:
        is_other = np.ones(len(whole.problems.labels), bool)
        is_other[rows] = False
        outside = _Part.of(whole, cuts, np.flatnonzero(is_other), _NO_PAIRS)
    else:
        outside = _rest_of_curves(whole, curves, rows, inside)
    both, replicates = inside.pipeline, whole.replicates
    pairs = np.arange(2 * len(whole.problems.predictions.models)).reshape(2, -1).T
    contrasts = Contrasts(pairs.size, pairs)
    if replicates is not None:  # both parts have the same seeds or readers
        members = [*replicates.members, *(own + replicates.columns for own in replicates.members)]
        both.replicates = Replicates(members, np.tile(replicates.panel, 2))
        contrasts = both.replicates.contrasts(pairs)
    for index in range(len(whole.metrics)):
        found = _side_by_side([inside, outside], index, whole.units.bounds, contrasts)
        found = both.over_segments(found, inside.counts.sizes, pairs)
        withhold_verdicts(found, outside.pipeline.is_late)
        yield found


def _side_by_side(
    parts: list[_Part], metric: int, bounds: Indexes, contrasts: Contrasts
) -> Estimates:
    """The columns of two parts, and then their averages, as the models of one set of estimates."""
    found, columns = [own.found[metric] for own in parts], contrasts.columns // 2
    first, second = np.arange(contrasts.all_columns).reshape(2, -1)
    order = np.concatenate([first[:columns], second[:columns], first[columns:], second[columns:]])
    models = Spread.joined([own.models for own in found], axis=0).take(order)
    information = SampleInformation.joined([own.information for own in found], axis=0).take(order)

    inside, outside = (own.measured[metric] for own in parts)
    if inside.by_unit is None or outside.by_unit is None:  # they share no unit, so moments add
        moments = inside.moments + outside.moments
        moments[CUBES] = inside.moments[CUBES] - outside.moments[CUBES]
        moments = moments[:, order[contrasts.pairs[:, 0]]]
    else:
        by_unit = np.concatenate([inside.by_unit, outside.by_unit], axis=1)
        moments = _moments(by_unit, bounds, contrasts)[:, len(order) :]
    a, b = (models.take(side) for side in contrasts.pairs.T)
    variances, dfs = np.array([a.variance, b.variance]), np.array([a.df, b.df])
    df = np.fmax(satterthwaite(variances, dfs), dfs.min(axis=0))
    gaps = spread_of(a.value - b.value, moments, ~np.isnan(variances.sum(axis=0)), df)
    gaps.bias = None if a.bias is None or b.bias is None else a.bias - b.bias
    gaps.lacking = np.isnan(a.value) & ~np.isnan(b.value)
    return replace(
        found[0], models=models, pairs=contrasts.pairs, gaps=gaps, information=information
    )


def _rest_of_curves(whole: Pipeline, curves: list[Steps], rows: Indexes, inside: _Part) -> _Part:
    """The other rows, without a pass over them: their curve is the whole one, less these rows.

    Rows of equal weight in one cell share their influence, so the moments are sums over cells.
    """
    metrics = [metric for metric in whole.metrics if isinstance(metric, RankingMetric)]
    power_sums = whole.units.counts().power_sums - inside.counts.power_sums
    counts = SampleCounts.of_rows(power_sums, inside.counts.heaviest)
    inflation = unbiasing(power_sums[:, :, 0])
    with_bias = any(own.bias is not None for own in inside.measured)
    moments, by_column = np.zeros((len(metrics), MOMENTS, len(curves), len(inflation))), []
    for column, steps in enumerate(curves):
        left, bounds = steps.rows.copy(), steps.bounds.copy()
        _remove_rows(steps.cells, rows, left, bounds)
        left = left[: bounds[-1]]
        table = np.empty((*left.shape, len(metrics)))
        by_column.append(measure_steps(metrics, whole_curves(left, left, bounds), with_bias, table))
        _fill_moments(table, left, bounds, inflation, moments[:, :, column])
    measured = []
    for metric, own, findings in zip(metrics, moments, zip(*by_column, strict=True), strict=True):
        values, influence_bounds, biases, *_ = zip(*findings, strict=True)
        value, bound = (np.array(x)[:, :, None] for x in (values, influence_bounds))
        bias = None if biases[0] is None else np.array(biases)[..., None]
        measured.append(MetricMoments(metric, value, bound, own[..., None], bias))
    found = [on_test_sets(own, counts, _NO_PAIRS, whole.classic) for own in measured]
    return _Part(whole, counts, measured, found)


@kernel
def _remove_rows(cells: Cells, rows: Indexes, counts: Floats, bounds: Indexes) -> None:
    """In place. The negatives of a step that is left with no positive join the next one's gap."""
    for at in range(len(rows)):
        counts.flat[cells[uint64(rows[at])]] -= 1
    first = kept = 0
    for segment in range(1, len(bounds)):
        last, gap = bounds[segment], 0.0
        for step in range(first, last):
            gap, hit, tied = gap + counts[step, GAP], counts[step, HIT], counts[step, TIED]
            if hit or step == last - 1:
                counts[kept, GAP], counts[kept, HIT], counts[kept, TIED] = gap, hit, tied
                kept, gap = kept + 1, 0.0
            else:
                gap += tied
        first, bounds[segment] = last, kept


@summing_kernel
def _fill_moments(
    table: Floats, counts: Floats, bounds: Indexes, inflation: Floats, out: Floats
) -> None:
    """Fill `out[metric, moment, segment]` from the influences in `table[step, cell, metric]`."""
    for segment in range(len(inflation)):
        for metric in range(len(out)):
            of_positives = squares = cubes = fourths = 0.0
            for step in range(uint64(bounds[segment]), uint64(bounds[segment + 1])):
                for cell in range(3):
                    rows, side = counts[step, cell], int(cell != HIT)
                    u = table[step, cell, metric] * inflation[segment, side] if rows else 0.0
                    of_positives += rows * u**2 if cell == HIT else 0.0
                    squares += rows * u**2
                    cubes += rows * u**3
                    fourths += rows * u**4
            own = out[metric, :, segment]
            own[POSITIVE_SQUARES], own[SQUARES] = of_positives, squares
            own[CUBES], own[FOURTHS] = cubes, fourths
