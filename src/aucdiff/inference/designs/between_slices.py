"""Each model in a slice against the same model in all the other rows.

The two parts are set side by side as twice the models, so that folds and replicates apply to the
gap between them as to any other.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy import uint64

from aucdiff.array_types import Cells, Floats, Indexes
from aucdiff.inference.designs.follow_up import withhold_verdicts
from aucdiff.inference.designs.one_test_set import on_test_sets, spread_of
from aucdiff.inference.designs.slices import NO_PAIRS, FoundCuts, Part, Slicing, moments_by_class
from aucdiff.inference.distributions import satterthwaite
from aucdiff.inference.estimates import (
    Contrasts,
    Estimates,
    Replicates,
    SampleInformation,
    Spread,
    joined_places,
)
from aucdiff.inference.influences import MetricMoments
from aucdiff.inference.pipeline import Pipeline
from aucdiff.inference.units import SampleCounts, unbiasing
from aucdiff.kernels.areas import GAP, HIT, TIED
from aucdiff.kernels.jit import kernel, summing_kernel
from aucdiff.kernels.steps import Steps, whole_curves
from aucdiff.kernels.sums import CUBES, FOURTHS, MOMENTS, POSITIVE_SQUARES, SQUARES
from aucdiff.metrics.from_ranking import RankingMetric, allow_merged_runs, measure_steps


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
    is_plain = rows.weights is None and not (
        rows.classes or whole.replicates or whole.units.clustered
    )
    if not is_plain or len(metrics) < len(whole.metrics):
        return None
    return rows.map(partial(rows.steps, cells=True, merge_runs=allow_merged_runs(metrics, False)))


def _against_the_rest(
    whole: Pipeline, cuts: FoundCuts | None, curves: list[Steps] | None, rows: Indexes
) -> Iterator[Estimates]:
    inside = Part.of(whole, cuts, rows, NO_PAIRS)
    if curves is None or cuts is not None:
        is_other = np.ones(len(whole.problems.labels), bool)
        is_other[rows] = False
        outside = Part.of(whole, cuts, np.flatnonzero(is_other), NO_PAIRS)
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
    parts: list[Part], metric: int, bounds: Indexes, contrasts: Contrasts
) -> Estimates:
    """The columns of two parts, and then their averages, as the models of one set of estimates."""
    found, (inside, outside) = [x.found[metric] for x in parts], (x.measured[metric] for x in parts)
    columns, (first, second) = (
        contrasts.columns // 2,
        np.arange(contrasts.all_columns).reshape(2, -1),
    )
    order = np.concatenate([first[:columns], second[:columns], first[columns:], second[columns:]])
    models = Spread.joined([own.models for own in found], axis=0).take(order)
    information = SampleInformation.joined([own.information for own in found], axis=0).take(order)

    if inside.by_unit is None or outside.by_unit is None:  # they share no unit, so moments add
        moments = inside.moments + outside.moments
        moments[CUBES] = inside.moments[CUBES] - outside.moments[CUBES]
        moments = moments[:, order[contrasts.pairs[:, 0]]]
    else:
        by_unit = np.concatenate([inside.by_unit, outside.by_unit], axis=1)
        moments = moments_by_class(by_unit, bounds, contrasts)[:, len(order) :]
    a, b = (models.take(side) for side in contrasts.pairs.T)
    variances, dfs = np.array([a.variance, b.variance]), np.array([a.df, b.df])
    df = np.fmax(satterthwaite(variances, dfs), dfs.min(axis=0))
    gaps = spread_of(a.value - b.value, moments, ~np.isnan(variances.sum(axis=0)), df)
    gaps.bias = None if a.bias is None or b.bias is None else a.bias - b.bias
    gaps.lacking = np.isnan(a.value) & ~np.isnan(b.value)
    return replace(
        found[0], models=models, pairs=contrasts.pairs, gaps=gaps, information=information
    )


def _rest_of_curves(whole: Pipeline, curves: list[Steps], rows: Indexes, inside: Part) -> Part:
    """The other rows, without a pass over them: their curve is the whole one, less these rows.

    Rows of equal weight in one cell share their influence, so the moments are sums over cells.
    """
    metrics = [metric for metric in whole.metrics if isinstance(metric, RankingMetric)]
    power_sums = whole.units.counts().power_sums - inside.counts.power_sums
    counts = SampleCounts.of_rows(power_sums, inside.counts.heaviest)
    inflation, with_bias = (
        unbiasing(power_sums[:, :, 0]),
        any(x.bias is not None for x in inside.measured),
    )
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
    found = [on_test_sets(own, counts, NO_PAIRS, whole.classic) for own in measured]
    return Part(whole, counts, measured, found)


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
