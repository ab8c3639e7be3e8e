"""Figures that only some outcomes have: a metric over time, and the errors of a regression."""

from itertools import product
from math import ceil

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from aucdiff.report.document import capital, joined, names, shows
from aucdiff.report.plots import style
from aucdiff.report.plots.style import INK, TEXT_SIZE, LegendKeys, Picture
from aucdiff.report.view import View

_MOST_POINTS, _MOST_TICKS = 5000, 8
_LONGEST_LABEL = 40  # letters


def over_time(view: View, metric: int) -> Picture:
    """Each model's value at each horizon, in the first data set if they are not pooled."""
    horizons, places = np.array(view.places.levels["horizon"], float), view.places.grid[0, :, 0, 0]
    models, title = view.shown_models(style.DISTINCT_LINES), capital(view.titles[metric])

    def draw(figure: FigureBase) -> LegendKeys:
        ax, labels = figure.add_subplot(), style.short_names(view.models)
        unit = view.results.time_unit
        # Side by side, so that one model's interval does not hide another's.
        step = min(0.015 * np.ptp(horizons), np.diff(horizons).min() / (len(models) + 1))
        for index, model in enumerate(models):
            x, look = horizons + step * (index - (len(models) - 1) / 2), style.line_style(index)
            at = model, places, metric
            y, *limits = (view.estimates[column][at] for column in ("value", "lower", "upper"))
            ax.vlines(x, *limits, color=look["color"], linewidth=1)
            ax.plot(x, y, marker=style.marker(index), markersize=4, **look)
        if len(horizons) <= _MOST_TICKS:
            style.set_ticks(ax.xaxis, horizons)
        style.label_axes(ax, f"Horizon ({unit})" if unit else "Horizon", title)
        return [(line, labels[model]) for line, model in zip(ax.lines, models, strict=True)]

    caption = f"{title} at each horizon, with {view.level} confidence intervals."
    caption += view.shows(models)
    caption += shows(1, len(view.places.levels["dataset"]), view.plural["dataset"])
    cells = product(models, places)
    values = [f"{view.label(*at)} {view.estimate(*at, metric).bare}" for at in cells]
    name = f"by-horizon-{view.metrics[metric].name}"
    return Picture(name, f"{title} over time", caption, f"{joined(values)}.", draw, 3.0)


def regression_pictures(view: View) -> list[Picture]:
    """Observed values against predicted ones, and residuals, where predictions are such values."""
    predictions, observed = view.results.predictions, view.results.outcome.observed
    if predictions is None or observed is None or all(m.needs == "ranks" for m in view.metrics):
        return []
    rows = np.random.default_rng(0).choice(len(observed), min(len(observed), _MOST_POINTS), False)
    models, metric = view.shown_models(style.DISTINCT_LINES), view.first_metric
    ending = view.shows(models) + shows(len(rows), len(observed), "rows, chosen at random")
    sources = [view.study.models[model] for model in models]
    if predictions.replicates is not None:
        sources = [next(iter(predictions.replicates[name].values())) for name in sources]
        ending += f" Shows the first {view.noun['replicate']} of each model."
    y, across = observed[rows], min(len(models), 2)
    down = ceil(len(models) / across)
    (label,) = names([predictions.outcome.name or "value"], _LONGEST_LABEL)

    def draw(figure: FigureBase, as_residuals: bool = False) -> LegendKeys:
        """A panel for each model, all on the same scales."""
        axes = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        titles, middle = style.short_names(view.named(models), 42 // across, 2), float(np.median(y))
        opacity = float(np.clip(15 / len(rows) ** 0.5, 0.2, 0.8))
        for index, (ax, source) in enumerate(zip(axes, sources, strict=False)):
            x = predictions.scores[source][0][rows].astype(float)
            heights, slope = (y - x, 0) if as_residuals else (y, 1)
            # As an image, thousands of points keep the file small.
            ax.scatter(x, heights, 7, style.colour(index), alpha=opacity, lw=0, rasterized=True)
            ax.axline((middle, slope * middle), slope=slope, color=INK, linewidth=0.7)
            ax.set_title(titles[index], fontsize=TEXT_SIZE, pad=3)
            style.tidy(ax)
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if not as_residuals:
            limits = (*axes[0].get_xlim(), *axes[0].get_ylim())
            axes[0].set(xlim=(min(limits), max(limits)), ylim=(min(limits), max(limits)))
        for ax in axes[len(models) :]:
            ax.remove()
            axes[len(models) - across].tick_params(labelbottom=True)
        upward = "Observed \N{MINUS SIGN} predicted" if as_residuals else f"Observed {label}"
        figure.supxlabel(style.folded(f"Predicted {label}"), fontsize=TEXT_SIZE)
        figure.supylabel(style.folded(upward, 28), fontsize=TEXT_SIZE)
        return []

    values = [f"{view.models[model]} {view.estimate(model, 0, metric).bare}" for model in models]
    scatter = Picture(
        "predicted-and-observed",
        "Observed against predicted",
        f"Observed against predicted values. On the diagonal, a prediction is exact.{ending}",
        f"A cloud of points for each model. The {view.titles[metric]}: {joined(values)}.",
        draw,
        down * (3.3 / across + 0.25) + 0.6,
    )
    caption = "Residuals (observed minus predicted) against predicted values. "
    caption += f"Above the line, a prediction is too low.{ending}"
    residuals = scatter._replace(name="residuals", title="Residuals", caption=caption)
    return [scatter, residuals._replace(draw=lambda figure: draw(figure, as_residuals=True))]
