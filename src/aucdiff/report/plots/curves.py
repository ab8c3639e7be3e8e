"""ROC and precision-recall curves: those of `Curves.plot`, and those of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle
from matplotlib.path import Path

from aucdiff.array_types import WHOLE, Floats, Range
from aucdiff.report.document import joined, percent, shows
from aucdiff.report.plots import style
from aucdiff.report.plots.style import DISTINCT_LINES, FAINT, SHADE, TEXT_SIZE, LegendKeys, Picture
from aucdiff.report.view import View

Box = tuple[Range, Range]

_TITLES = {"roc": "ROC", "pr": "Precision-recall"}
_AXIS_LABELS = {"roc": ("False-positive rate", "True-positive rate"), "pr": ("Recall", "Precision")}
_CHANCE_WIDTH = 0.7
# Among more lines than this, dashes alone are hard to follow in grey.
_FEW_LINES = 3
# Paths are simplified to half a pixel, as if the axes' width in pixels were between these.
_FINEST, _COARSEST = 2000, 25
# Over all the panels of one figure, since small panels have room for fewer each.
_MOST_LINES, _MOST_PANELS = 45, 15
_MOST_BANDS = 2


class Line(NamedTuple):
    number: int  # picks its colour and dashes
    label: str  # none for a single replicate, which is drawn thin
    points: Floats  # rows of x and y, then any lower and upper


def draw_curves(
    ax: Axes,
    curve: str,
    lines: Sequence[Line],
    prevalences: Sequence[float],
    box: Box,
    *,
    small: bool = False,
    most_points: int = 2000,
) -> None:
    """Draw the lines over their bands, the chance line and the shaded box."""
    (left, right), (bottom, top) = box
    if box != (WHOLE, WHOLE):
        size = (right - left, top - bottom)
        ax.add_patch(Rectangle((left, bottom), *size, color=SHADE, linewidth=0, zorder=0))
    for heights in [(0, 1)] if curve == "roc" else [(value, value) for value in prevalences]:
        ax.plot((0, 1), heights, zorder=1.5, color=FAINT, linewidth=_CHANCE_WIDTH)
    count = sum(bool(line.label) for line in lines)
    for index, label, (x, y, *band) in lines:
        look, points = style.line_style(index), _simplified(x, y, most_points).T
        if not label:
            ax.plot(*points, linewidth=0.7, alpha=0.4 if count else 1, zorder=1.8, **look)
            continue
        if band and not np.isnan(band[0]).any():
            lower, upper = (_simplified(x, limit, most_points // 2) for limit in band)
            outline = np.concatenate([lower, upper[::-1]])
            opacity = 0.2 if count < 3 else 0.45 / count
            # Not add_patch, which visits each vertex for limits that are set below.
            ax.add_artist(Polygon(outline, color=look["color"], alpha=opacity, linewidth=0))
        ax.plot(*points, linewidth=1.1 if small else 1.5, label=label, **look)
        if count > _FEW_LINES and not small:
            x, y = _spaced(points, index)
            ax.scatter(x, y, 25, "white", marker=style.marker(index), ec=look["color"], zorder=3)
    style.label_axes(ax, *_AXIS_LABELS[curve])
    for axis in (ax.xaxis, ax.yaxis):
        style.set_ticks(axis, (0, 0.5, 1) if small else (0, 0.2, 0.4, 0.6, 0.8, 1))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), box_aspect=1)


def _simplified(x: Floats, y: Floats, most_points: int) -> Floats:
    """The vertices that matter, at the finest resolution that needs at most so many."""
    pixels = float(_FINEST)
    while True:
        path = Path(np.column_stack([x, y]) * pixels)
        path.simplify_threshold = 0.5
        path.should_simplify = True
        cleaned = path.cleaned(simplify=True)
        vertices = np.asarray(cleaned.vertices)[cleaned.codes != Path.STOP]
        if len(vertices) <= most_points or pixels < _COARSEST:
            return vertices / pixels
        pixels /= 1.5


def _spaced(points: Floats, index: int) -> list[Floats]:
    """Four points at equal distances along a line, staggered from those of other styles."""
    along = np.append(0, np.hypot(*np.diff(points)).cumsum())
    shares = (np.arange(4) + (0.5 + index % DISTINCT_LINES) / DISTINCT_LINES) / 4
    return [np.interp(shares * along[-1], along, coordinate) for coordinate in points]


def _draw_cutoffs(ax: Axes, index: int, points: pd.DataFrame) -> None:
    """From `operating_points`."""
    x, y, ink = 1 - points["specificity"], points["sensitivity"], style.colour(index)
    ax.hlines(y, 1 - points["specificity_upper"], 1 - points["specificity_lower"], ink, lw=0.7)
    ax.vlines(x, points["sensitivity_lower"], points["sensitivity_upper"], ink, lw=0.7)
    ax.plot(x, y, "o", color=ink, markersize=6, markeredgecolor="white", zorder=4)


def _line_keys(labels: dict[int, str], *, small: bool = False) -> LegendKeys:
    keys: LegendKeys = []
    for index, label in labels.items():
        shape = style.marker(index) if len(labels) > _FEW_LINES and not small else ""
        look = style.line_style(index)
        keys.append((Line2D([], [], lw=1.5, marker=shape, ms=5, mfc="white", **look), label))
    return keys


def _background_keys(box: Box) -> LegendKeys:
    keys: LegendKeys = [(Line2D([], [], color=FAINT, linewidth=_CHANCE_WIDTH), "chance")]
    return keys if box == (WHOLE, WHOLE) else [*keys, (Patch(color=SHADE), "partial region")]


@dataclass(frozen=True)
class Traced:
    """What `Curves.plot` draws: a line for each model and class, maybe a mean over test sets."""

    curve: str  # "roc" or "pr"
    keys: pd.DataFrame  # a row for each line: `model`, and any `class_name` and `dataset`
    points: list[Floats]  # for each line, rows of x and y, then any lower and upper; may be empty
    areas: Floats  # for each line, inside the box
    prevalences: Floats  # NaN and repeats do no harm
    box: Box
    mean_over: Literal["", "folds", "data sets"] = ""
    level: float = 0.95


def plot_traced(traced: Traced, ax: Axes | None) -> Axes:
    """Draw on `ax`, or else on a new pyplot figure."""
    kind = "AUC" if traced.box == (WHOLE, WHOLE) else "pAUC"
    parts = zip(style.line_names(traced.keys), traced.areas, traced.points, strict=True)
    lines = [
        Line(index, f"{name} ({kind} {area:.3f})", points)
        for index, (name, area, points) in enumerate(parts)
        if points.size
    ]
    keys = style.first_keys(_line_keys({line.number: line.label for line in lines}))
    keys += _background_keys(traced.box)
    ax = ax or style.new_axes(4.8, 4.8 + style.legend_inches(keys))
    prevalences = np.unique(traced.prevalences[np.isfinite(traced.prevalences)])
    draw_curves(ax, traced.curve, lines, prevalences.tolist(), traced.box)
    title = f"Mean over {traced.mean_over}, {percent(traced.level)} band"
    return style.legend_beneath(ax, keys, title if traced.mean_over else None)


def curve_pictures(view: View, vertices: int) -> list[Picture]:
    """One for each curve whose area was asked for, in at most about so many vertices."""
    curves = [metric.curve for metric in view.metrics]
    if view.results.curves is None or not any(curves) or (points := view.results.curves()).empty:
        return []
    models, places = view.cells(points)
    points = points.assign(model=models, place=places, replicate=points.get("replicate"))
    return [
        _panels(view, curve, curves.index(curve), points[points["curve"] == curve], vertices)
        for curve in dict.fromkeys(curves)
        if curve is not None and models.min() >= 0
    ]


def _panels(view: View, curve: str, metric: int, points: pd.DataFrame, vertices: int) -> Picture:
    """One curve of each leading model: in one panel, or a small one for each place."""
    possible = view.places.along("class_name") if view.study.classes else view.places.main
    # A place that has only one class keeps its panel, to say so.
    has_panel = np.isin(possible, points["place"]) | np.isnan(view.value[0, possible, metric])
    places = possible[has_panel][:_MOST_PANELS]
    is_small, across = len(places) > 1, min(len(places), 2 if len(places) <= 4 else 3)
    titles = style.short_names(map(view.places.label, places), 42 // across, 2)
    down, box = ceil(len(places) / across), (view.options.xlim or WHOLE, WHOLE)
    models = view.shown_models(int(np.clip(_MOST_LINES // len(places), 2, DISTINCT_LINES)))
    points, names = points[points["model"].isin(models)], style.short_names(view.models)
    areas = {model: str(view.estimate(model, places[0], metric)) for model in models}

    caption = f"{_TITLES[curve]} curves{', as means over folds' if view.study.folds else ''}."
    banded, cutoffs = [], None
    if view.most_replicates > 1:  # one replicate's band would leave out their spread
        means = ", and thick lines their mean" if points["replicate"].isna().any() else ""
        drawn, many = points.groupby("model")["replicate"].nunique().max(), view.plural["replicate"]
        caption += f" Thin lines are single {many}{means}."
        caption += shows(drawn, view.most_replicates, many)
    elif view.results.cutoffs is not None:
        cutoffs = view.results.cutoffs.points
        caption += " Dots mark the cut-offs, and crosses the "
        caption += f"{view.level} intervals of their rates."
    elif len(models) > _MOST_BANDS:
        banded = [min(models, key=view.ranking(metric).index)]
        caption += f" The shade is the pointwise {view.level} band of {view.models[banded[0]]}."
    else:
        banded, one = models, f" The shade is a pointwise {view.level} band."
        both = f" Shades are pointwise {view.level} bands, whose overlap is no test of a gap."
        caption += one if len(models) == 1 else both
    if not is_small:
        caption += f" The legend gives the {view.titles[metric]} ({view.level} CI)."
    if view.options.xlim is not None:
        caption += " The areas are those in the grey region."
    caption += view.shows(models) + shows(len(places), len(possible), "panels")

    def draw_panel(ax: Axes, place: int) -> None:
        here, lines = points[points["place"] == place], []
        for index, model in enumerate(models):
            lines += _lines_of(index, names[model], here[here["model"] == model], model in banded)
        most = vertices // (len(places) * (len(lines) + len(banded)) + 1)
        prevalence = view.baseline[place, metric] / (box[0][1] - box[0][0])
        draw_curves(ax, curve, lines, [prevalence], box, small=is_small, most_points=most)
        if cutoffs is not None:
            for index, model in enumerate(models):
                _draw_cutoffs(ax, index, view.rows(cutoffs, model, place))
        if not lines:
            ax.text(0.5, 0.8, "one class", ha="center", color=FAINT, fontsize=TEXT_SIZE)

    def draw(figure: FigureBase) -> LegendKeys:
        grid = figure.add_gridspec(down, across)
        for index, place in enumerate(places):
            draw_panel(ax := figure.add_subplot(grid[index]), place)
            if index % across:
                ax.set(ylabel="", yticklabels=[])
            if index + across < len(places):
                ax.set(xlabel="", xticklabels=[])
            if is_small:
                ax.set_title(titles[index], fontsize=TEXT_SIZE - 1, pad=3)
                for axis in (ax.xaxis, ax.yaxis):
                    axis.label.set_fontsize(TEXT_SIZE - 1)
            else:
                ax.set_anchor(style.BY_THE_LABELS)
                if curve == "roc":
                    ax.xaxis.label.set_text("False-positive rate (1 \N{MINUS SIGN} specificity)")
                    ax.yaxis.label.set_text("True-positive rate (sensitivity)")
        labels = [names[m] if is_small else style.named(names[m], areas[m]) for m in models]
        keys = _line_keys(dict(enumerate(labels)), small=is_small)
        if cutoffs is not None:
            dot = Line2D([], [], ls="", marker="o", color=style.INK, markersize=5)
            keys.append((dot, "cut-off"))
        return keys + _background_keys(box)

    side, where = (style.WIDTH - 0.65) / across, ""
    if is_small:
        side += style.LINE_HEIGHT * max(text.count("\n") + 1 for text in titles)
        where = f" in {view.places.label(places[0], with_nouns=True)}"
    listed = joined([f"{view.models[model]} {area}" for model, area in areas.items()])
    description = f"{_TITLES[curve]} curves. The {view.titles[metric]}{where}: {listed}."
    return Picture(f"curves-{curve}", _TITLES[curve], caption, description, draw, down * side + 0.7)


def _lines_of(index: int, name: str, points: pd.DataFrame, with_band: bool) -> list[Line]:
    """A model's own curve belongs to no replicate: with several, it is their mean."""
    wanted = ["x", "y", "lower", "upper"] if with_band else ["x", "y"]
    values = np.array([points[key] for key in wanted])
    replicate, _ = pd.factorize(points["replicate"])  # -1 for none
    codes = np.unique(replicate)
    return [
        Line(index, name if code < 0 or len(codes) == 1 else "", values[:, replicate == code])
        for code in codes
    ]
