"""Curves as points, thinned for drawing, with pointwise confidence bands.

The limits at `x` are those of `compare` for `recall@fpr=x`, or on a PR curve `precision@recall=x`.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from aucdiff.array_types import WHOLE, Floats, Indexes, Range
from aucdiff.data.keyed_tables import Axis, ragged_table
from aucdiff.inference.cuts import CurveSample, Intervals
from aucdiff.inference.designs.folds import FoldDesign
from aucdiff.inference.problems import Problems
from aucdiff.inference.units import SampleCounts
from aucdiff.kernels import curves
from aucdiff.kernels.steps import Steps
from aucdiff.kernels.sums import unseen_weights
from aucdiff.kernels.threads import WORTH_THREADS, each
from aucdiff.predictions import Predictions
from aucdiff.summaries.score_columns import ScoreColumn, columns_of, for_each_horizon

# The most pairs of data set and class that a figure can show, and the most lines for a model.
MOST_PANELS, MOST_REPLICATES = 15, 10
CURVES = ("roc", "pr")
# Half the width of a drawn line, as a share of its axes.
SPACING = 1 / 400
_GRID = np.linspace(0, 1, round(1 / SPACING) + 1)
# Precision at no recall is the limit from the right.
_LEAST_RECALL = 1e-9
# What estimating the censoring adds takes a pass over the rows for each point. It narrows a band by
# too little to see on more rows than this.
_MOST_ROWS_WITH_CENSORING = 20_000


class Trace(NamedTuple):
    """Each segment's points, end to end."""

    lengths: Indexes
    x: Floats
    y: Floats
    ends: Indexes  # the step that a point completes, or -1


def trace(
    steps: Steps, curve: str, xlim: Range = WHOLE, ylim: Range = WHOLE, *, thin: bool = False
) -> Trace:
    """Points that straight lines may join: every corner or, with `thin`, those that would show."""
    bounds = np.zeros(len(steps.bounds), np.int64)
    room = int(4 / SPACING) + (0 if thin else 2 * len(steps.counts))  # untouched pages are free
    while True:
        xy, ends = np.empty((2, room)), np.empty(room, np.int64)
        shape = (curve == "pr", (*xlim, *ylim), SPACING, thin)
        curves.trace(steps.counts, steps.bounds, steps.frame, *shape, xy, ends, bounds)
        if bounds[-1] <= room:
            break
        room = bounds[-1]
    x, y = xy[:, : bounds[-1]]
    return Trace(np.diff(bounds), x.clip(*xlim, out=x), y.clip(*ylim, out=y), ends[: bounds[-1]])


class Band(NamedTuple):
    """Several curves end to end. `lengths` has the number of points in each."""

    lengths: Indexes
    x: Floats
    y: Floats
    lower: Floats
    upper: Floats


@for_each_horizon
def curve_bands(
    predictions: Predictions, level: float, folds: FoldDesign | None = None, classic: bool = False
) -> pd.DataFrame:
    """Keys but `fold`, `curve`, `x`, `y`, `lower` and `upper`, for the first `MOST_PANELS`.

    Over folds it is the mean curve. With replicates, `replicate` follows `model`; where it is
    missing, the rows are the model's ROC curve averaged over all of them, which has no band.
    """
    classes = min(len(predictions.classes or [None]), MOST_PANELS)
    dataset, datasets = predictions.dataset, MOST_PANELS // classes
    if dataset is not None and len(dataset.names) > datasets:
        predictions = predictions.take(dataset.codes < datasets)
    if predictions.outcome.has_times and not predictions.outcome.horizons:
        return pd.DataFrame(columns=["model", "curve", *Band._fields[1:]])
    problems = Problems(predictions)
    if folds is not None:
        folds = folds.for_slices(problems, np.unique(problems.dataset_codes))
    intervals = Intervals(level, "classic" if classic else "small-sample", folds)
    column_of = columns_of(problems)

    def bands(place: tuple[Sequence[str], int]) -> list[Band]:
        columns = [column_of(name, place[1]) for name in place[0]]
        if len(columns) > 1:
            return _averaged_over_replicates(columns)
        # With cells, a small report needs no sort but the one that its comparison compiled.
        sample = columns[0].curve(intervals, cells=len(problems.labels) < WORTH_THREADS)
        is_mean = folds is not None or predictions.imputation is not None
        band = mean_band if is_mean else pointwise_band
        return [band(sample, curve) for curve in CURVES]

    names, first_axis = _drawn_columns(predictions)
    places = list(product(names, range(classes)))
    found = each(bands, places, len(problems.labels) * len(places))
    axes: list[Axis] = [
        first_axis,
        {} if predictions.dataset is None else {"dataset": predictions.dataset.names},
        {name: names[:classes] for name, names in problems.class_axis().items()},
    ]
    return _band_table(axes, [band for pair in found for band in pair])


def step_bands(
    steps: Steps, level: float, powers: Sequence[Floats] | None, counts: SampleCounts
) -> pd.DataFrame:
    """`curve`, `x`, `y`, `lower` and `upper` for one whole curve, whose steps may be coarsened.

    With weights, `powers` starts with `steps.counts` for their squares.
    """
    if powers is not None:
        spread = (counts.power_sums[2, :, 0], unseen_weights(counts.heaviest[:, 0]))
        steps = replace(steps, spread=spread)
    sample = CurveSample(steps, counts, Intervals(level), squares=powers[0] if powers else None)
    return _band_table([{}, {}, {}], [pointwise_band(sample, curve) for curve in CURVES])


def pointwise_band(sample: CurveSample, curve: str) -> Band:
    """Each segment's curve, with limits for its true height at each x."""
    lengths, x, y, _ = trace(sample.steps, curve, thin=True)
    is_listed = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    shares = np.ones(is_listed.shape)
    shares[is_listed] = x
    _, lower, upper = heights_at(sample, curve, shares.T).swapaxes(1, 2)[:, is_listed]
    # On a vertical run, the limits are those of its top.
    return Band(lengths, x, y, np.minimum(lower, y), np.maximum(upper, y))


def mean_band(sample: CurveSample, curve: str) -> Band:
    """The mean height at each x over each data set's folds, or over imputations."""
    shares = np.tile(_GRID[:, None], len(sample.segments))
    heights = heights_at(sample, curve, shares).swapaxes(1, 2)
    return _on_grid(heights, from_origin=curve == "roc")


def heights_at(sample: CurveSample, curve: str, shares: Floats) -> Floats:
    """At [point, segment] values of x, as [value or lower or upper, point, place]."""
    if sample.censored and len(sample.censored.problems.labels) > _MOST_ROWS_WITH_CENSORING:
        sample = replace(sample, censored=None)
    if curve == "roc":
        return sample.intervals.of(sample.at_found_cuts("recall", "fp", shares)[0])
    shares = np.maximum(shares, _LEAST_RECALL)
    return sample.intervals.of(sample.at_found_cuts("precision", "tp", shares)[0])


def _averaged_over_replicates(columns: Sequence[ScoreColumn]) -> list[Band]:
    """The mean sensitivity at each specificity, whose area is the mean of the areas."""
    datasets, heights = columns[0].problems.dataset_codes, []
    for column in columns:
        steps = column.problems.steps(column.name, 0)
        tp = steps.locate("fp", np.outer(steps.negatives, _GRID), last=True)[0]
        positives = np.where(steps.negatives > 0, steps.positives, 0)[:, None]
        heights.append(tp / np.where(positives > 0, positives, np.nan))
    mean = pd.DataFrame(np.mean(heights, axis=0)).groupby(datasets).mean().to_numpy()
    no_limits = np.full(mean.shape, np.nan)
    roc = _on_grid(np.array([np.minimum(mean, 1), no_limits, no_limits]), from_origin=True)
    return [roc, Band(np.zeros(len(mean), np.intp), *np.empty((4, 0)))]


def _on_grid(heights: Floats, from_origin: bool) -> Band:
    """From [value or lower or upper, curve, x]. A curve without values has no points."""
    is_kept = ~np.isnan(heights[0]).all(axis=1)
    points = np.array(np.broadcast_arrays(_GRID, *heights[:, is_kept]))
    if from_origin:  # a ROC curve rises before it meets a negative
        origin = points[..., :1].copy()
        origin[1], origin[2] = 0, np.minimum(origin[2], 0)
        points = np.concatenate([origin, points], axis=-1)
    return Band(is_kept * points.shape[-1], *points.reshape(4, -1))


def _drawn_columns(predictions: Predictions) -> tuple[Sequence[Sequence[str]], Axis]:
    """The columns of scores that go into each curve, and the curves' keys."""
    if predictions.replicates is None:
        return [[model] for model in predictions.models], {"model": predictions.models}
    drawn: list[tuple[Sequence[str], str, str | None]] = []
    for model, own in predictions.replicates.items():
        first = islice(own.items(), MOST_REPLICATES)
        drawn += [([column], model, str(replicate)) for replicate, column in first]
        if len(own) > 1:
            drawn.append((list(own.values()), model, None))
    columns, models, replicates = zip(*drawn, strict=True)
    return columns, {"model": models, "replicate": replicates}


def _band_table(axes: Sequence[Axis], bands: Sequence[Band]) -> pd.DataFrame:
    """The bands of each model, class and curve, in that order, as one table."""
    columns = [dict(zip(Band._fields[1:], band[1:], strict=True)) for band in bands]
    return ragged_table([*axes, {"curve": CURVES}], [band.lengths for band in bands], columns)
