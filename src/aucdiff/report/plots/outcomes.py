"""Figures that only some outcomes have: a metric over time, and the errors of a regression."""

from functools import partial
from math import ceil

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from aucdiff.array_types import Floats
from aucdiff.report.document import capital, joined, names, percent
from aucdiff.report.plots import style
from aucdiff.report.plots.style import INK, TEXT_SIZE, LegendKeys, Picture, shows
from aucdiff.report.view import View

_MOST_POINTS = 5000
_MOST_TICKS = 8
_LONGEST_LABEL = 40  # letters


def over_time(view: View, metric: int) -> Picture:
    """Each model's value at each horizon, in the first data set if they are not pooled."""
    horizons = np.array(view.places.levels["horizon"], float)
    places = view.places.along("horizon")[: len(horizons)]
    models, title = view.shown_models(style.DISTINCT_LINES), view.titles[metric]
    labels = list(style.short_names(view.models, 44).values())

    def draw(figure: FigureBase) -> LegendKeys:
        ax = figure.add_subplot()
        keys: LegendKeys = []
        # Side by side, so that one model's interval does not hide another's.
        step = min(0.015 * np.ptp(horizons), np.diff(horizons).min() / (len(models) + 1))
        for index, model in enumerate(models):
            at = horizons + step * (index - (len(models) - 1) / 2)
            values = (own[model, places, metric] for own in (view.value, view.lower, view.upper))
            value, lower, upper = values
            ax.vlines(at, lower, upper, color=style.colour(index), linewidth=1)
            look = style.line_style(index)
            (line,) = ax.plot(at, value, marker=style.marker(index), markersize=4, **look)
            keys.append((line, labels[model]))
        if len(horizons) <= _MOST_TICKS:
            ax.set_xticks(horizons, [f"{horizon:g}" for horizon in horizons])
        style.label_axes(
            ax,
            f"Horizon ({view.results.time_unit})" if view.results.time_unit else "Horizon",
            capital(title),
        )
        return keys

    level = percent(view.options.level)
    caption = f"{capital(title)} at each horizon, with {level} confidence intervals."
    caption += shows(len(models), len(view.models), "models")
    caption += shows(1, len(view.places.levels["dataset"]), view.nouns("dataset")[1])
    values = [
        f"{view.label(model, place)} {view.number(view.value[model, place, metric], metric)}"
        for model in models
        for place in places
    ]
    name = f"by-horizon-{view.metrics[metric].name}"
    return Picture(name, f"{capital(title)} over time", caption, f"{joined(values)}.", draw, 3.0)


def regression_pictures(view: View) -> list[Picture]:
    """Observed values against predicted ones, and residuals, where predictions are such values."""
    predictions = view.results.predictions
    if predictions is None or predictions.outcome.observed is None:
        return []
    if all(metric.needs == "ranks" for metric in view.metrics):
        return []
    count = min(len(predictions), _MOST_POINTS)
    rows = np.random.default_rng(0).choice(len(predictions), count, replace=False)
    observed, models = predictions.outcome.observed[rows], view.shown_models(style.DISTINCT_LINES)
    columns = 1 if len(models) == 1 else 2
    predicted, metric = {}, view.first_metric
    for model in models:
        name = view.study.models[model]
        column = (
            name
            if predictions.replicates is None
            else next(iter(predictions.replicates[name].values()))
        )
        predicted[view.models[model]] = predictions.scores[column][0][rows].astype(float)
    ending = shows(len(models), len(view.models), "models")
    ending += shows(count, len(predictions), "rows, chosen at random")
    if predictions.replicates is not None:
        ending += f" Shows the first {view.noun('replicate')} of each model."
    values = [f"{view.models[m]} {view.number(view.value[m, 0, metric], metric)}" for m in models]
    description = f"A cloud of points for each model. The {view.titles[metric]}: {joined(values)}."
    height = ceil(len(models) / columns) * (3.3 / columns + 0.25) + 0.6
    (label,) = names([predictions.outcome.name or "value"], _LONGEST_LABEL)
    return [
        Picture(
            "predicted-and-observed",
            "Observed against predicted",
            "Observed against predicted values. On the diagonal, a prediction is exact." + ending,
            description,
            partial(_draw_clouds, predicted, observed, label, columns, as_residuals=False),
            height,
        ),
        Picture(
            "residuals",
            "Residuals",
            "Residuals (observed minus predicted) against predicted values. Above the line, a "
            "prediction is too low." + ending,
            description,
            partial(_draw_clouds, predicted, observed, label, columns, as_residuals=True),
            height,
        ),
    ]


def _draw_clouds(
    predicted: dict[str, Floats],
    observed: Floats,
    label: str,
    columns: int,
    figure: FigureBase,
    *,
    as_residuals: bool,
) -> LegendKeys:
    """A panel for each model, all on the same scales."""
    rows = ceil(len(predicted) / columns)
    axes = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    titles = list(style.short_names(predicted, 42 // columns, 2).values())
    for index, (ax, values) in enumerate(zip(axes, predicted.values(), strict=False)):
        heights = observed - values if as_residuals else observed
        # As an image, thousands of points keep the file small.
        opacity = float(np.clip(15 / len(values) ** 0.5, 0.2, 0.8))
        ax.scatter(values, heights, 7, style.colour(index), alpha=opacity, lw=0, rasterized=True)
        middle = float(np.median(observed))
        through = (middle, 0 if as_residuals else middle)
        ax.axline(through, slope=0 if as_residuals else 1, color=INK, linewidth=0.7)
        ax.set_title(titles[index], fontsize=TEXT_SIZE, pad=3)
        style.tidy(ax)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if not as_residuals:
        limits = (*axes[0].get_xlim(), *axes[0].get_ylim())
        axes[0].set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))
    for ax in axes[len(predicted) :]:
        ax.remove()
        axes[len(predicted) - columns].tick_params(labelbottom=True)
    across = style.folded(f"Predicted {label}", 44)
    upward = "Observed \N{MINUS SIGN} predicted" if as_residuals else f"Observed {label}"
    figure.supxlabel(across, fontsize=TEXT_SIZE)
    figure.supylabel(style.folded(upward, 28), fontsize=TEXT_SIZE)
    return []
