"""The plots of a risk model: calibration, net benefit, and the risks by outcome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from aucdiff.metrics.risk_measures import OF_LEVEL, OF_SPREAD, benefit_at
from aucdiff.report.document import joined, number, shows
from aucdiff.report.plots import style
from aucdiff.report.plots.style import FAINT, INK, TEXT_SIZE, LegendKeys, Picture
from aucdiff.report.view import View
from aucdiff.report.words.validation import cases_of
from aucdiff.results.findings import RiskFindings

Sides = tuple[str, str]  # the words for positives and negatives

_KEYS = ("model", "dataset", "horizon", "fold", "class_name")
_SIDES = ("positives", "negatives")
# The histograms' least share of the height of the curves, and how many pairs of them fit.
_BENEATH, _MOST_STRIPS = 0.16, 6
_PALE = 0.35
_MOST_BANDS = 3  # more in one plot make a smear
# How far a decision curve's plot reaches below zero, as a share of its height above.
_BELOW = 0.25


class ModelRows(NamedTuple):
    """One model's rows of a table. `number` picks its colour and dashes."""

    number: int
    label: str
    rows: pd.DataFrame


def plot_calibration(points: pd.DataFrame, risks: pd.DataFrame, ax: Axes | None) -> Axes:
    """From the tables of `Calibration`."""
    curves, spreads = _lines(points, risks), _lines(risks)
    ax = ax or style.new_axes(4.4, 5.6)
    keys = _calibration(ax, curves, spreads, _SIDES, "Observed share of positives")
    return style.legend_beneath(ax, keys)


def plot_risks(risks: pd.DataFrame, ax: Axes | None) -> Axes:
    """From `Calibration.risks`."""
    spreads = _lines(risks)
    ax = ax or style.new_axes(4.8, min(1.2 + 1.1 * len(spreads), 12))
    return style.legend_beneath(ax, _risks(ax, spreads, _SIDES, ()))


def plot_decision_curves(points: pd.DataFrame, ax: Axes | None) -> Axes:
    """From `DecisionCurve.points`."""
    curves = _lines(points)
    ax = ax or style.new_axes(4.8, 4.6)
    return style.legend_beneath(ax, _decision_curves(ax, curves, ()))


def _lines(table: pd.DataFrame, every: pd.DataFrame | None = None) -> list[ModelRows]:
    """A line for each combination of keys. Styles and names are those that it has in `every`."""
    keys = [key for key in _KEYS if key in table]
    distinct = (table if every is None else every)[keys].drop_duplicates()
    labels, groups = style.line_names(distinct), dict(iter(table.groupby(keys, sort=False)))
    numbered = enumerate(distinct.itertuples(index=False, name=None))
    return [ModelRows(k, labels[k], groups[key]) for k, key in numbered if key in groups]


def _draw(ax: Axes, line: ModelRows, x: str, y: str, band: bool, as_points: bool) -> Line2D:
    rows, ink, shape = line.rows, style.colour(line.number), style.marker(line.number)
    if as_points:
        if band:
            ax.vlines(rows[x], rows["lower"], rows["upper"], color=ink, linewidth=1)
        return ax.plot(rows[x], rows[y], linestyle="", marker=shape, markersize=4, color=ink)[0]
    if band:
        ax.fill_between(rows[x], rows["lower"], rows["upper"], color=ink, alpha=0.16, linewidth=0)
    return ax.plot(rows[x], rows[y], lw=1.5, label=line.label, **style.line_style(line.number))[0]


def _calibration(
    ax: Axes, curves: list[ModelRows], spreads: list[ModelRows], sides: Sides, observed: str
) -> LegendKeys:
    end = max(line.rows["end"].max() for line in spreads)
    highest = np.nanmax([0, *(line.rows["observed"].max() for line in curves)])
    top, band = min(max(end, 1.1 * highest), 1), len(curves) <= _MOST_BANDS
    (ideal,) = ax.plot((0, end), (0, end), color=FAINT, linewidth=0.7)
    keys: LegendKeys = []
    for line in curves:
        drawn = [
            _draw(ax, line._replace(rows=rows), "predicted", "observed", band, bool(is_counted))
            for is_counted, rows in line.rows.groupby(~line.rows["smoothed"])
        ]
        keys += [(artist, line.label) for artist in drawn[:1]]

    strips = spreads if len(spreads) <= _MOST_STRIPS else []
    height = top * (_BENEATH + 0.04 * len(strips)) if strips else 0
    _draw_strips(ax, strips, -0.04 * top, height / max(len(strips), 1))
    style.set_ticks(ax.yaxis, [y for y in MaxNLocator(5).tick_values(0, top) if y <= top * 1.001])
    if strips:
        ax.set_yticks([-0.04 * top - height / 2], [f"{sides[0]} ↑\n{sides[1]} ↓"], minor=True)
        ax.tick_params(axis="y", which="minor", length=0, labelsize=TEXT_SIZE - 1.5)
    ax.spines["left"].set_bounds(0, top)
    ax.set_ylim(-0.05 * top - height, 1.02 * top)
    ax.set_box_aspect(1.03 + height / top)
    _risk_axis(ax, end, observed)
    ax.yaxis.set_label_coords(-0.13, 0.6)
    return [*style.first_keys(keys), (ideal, "ideal")]


def _risks(ax: Axes, spreads: list[ModelRows], sides: Sides, marked: Sequence[float]) -> LegendKeys:
    """A pair of histograms for each line, the first at the top."""
    end, labels = max(line.rows["end"].max() for line in spreads), [line.label for line in spreads]
    _draw_strips(ax, spreads, 0.5, 1)
    _risk_axis(ax, end, "")
    ax.set_yticks(-np.arange(len(spreads)), labels)
    ax.set_ylim(0.45 - len(spreads), 0.55)
    dark, pale = Patch(color=INK), Patch(color=INK, alpha=_PALE, lw=0)
    return [(dark, sides[0]), (pale, sides[1]), *_mark(ax, [at for at in marked if at <= end])]


def _draw_strips(ax: Axes, lines: Sequence[ModelRows], top: float, height: float) -> None:
    """From `top` down, a strip for each line: positives above its middle, and negatives below."""
    for index, line in enumerate(lines):
        middle, ink = top - height * (index + 0.5), style.colour(line.number)
        edges = np.r_[line.rows["start"], line.rows["end"].iloc[-1]]
        shares = line.rows[list(_SIDES)].fillna(0).to_numpy().T
        up, down = shares * 0.46 * height / (shares.max() or 1)
        for ends, opacity in ((middle + up, 1.0), (middle - down, _PALE)):
            ax.stairs(ends, edges, baseline=middle, fill=True, color=ink, alpha=opacity, lw=0)
        ax.hlines(middle, 0, edges[-1], color=FAINT, linewidth=0.5)


def _risk_axis(ax: Axes, end: float, y_label: str) -> None:
    style.set_ticks(ax.xaxis, np.linspace(0, end, 6 if f"{end:e}"[0] != "2" else 5))
    ax.set_xlim(-0.02 * end, 1.02 * end)
    style.label_axes(ax, "Predicted risk", y_label)


def _mark(ax: Axes, thresholds: Sequence[float]) -> LegendKeys:
    marks = [ax.axvline(at, color=FAINT, linewidth=0.7, dashes=(3, 3)) for at in thresholds]
    return [(mark, "threshold") for mark in marks[:1]]


def _decision_curves(ax: Axes, curves: list[ModelRows], marked: Sequence[float]) -> LegendKeys:
    curves = [line._replace(rows=line.rows.sort_values("threshold")) for line in curves]
    points = pd.concat([line.rows for line in curves])
    is_point, band = points["threshold"].nunique() == 1, len(curves) <= _MOST_BANDS
    # Models that share their rows share the line of treating all.
    for rows in {tuple(line.rows["treat_all"].fillna(0)): line.rows for line in curves}.values():
        x, y, shape = rows["threshold"], rows["treat_all"], "_" if is_point else ""
        (treat_all,) = ax.plot(x, y, color=FAINT, alpha=0.6, linewidth=2.2, marker=shape)
    treat_none = ax.axhline(0, color=INK, linewidth=0.6)
    keys: LegendKeys = []
    reached = [*points["threshold"][points["treat_all"] > 0], *marked]
    for line in curves:
        line = line if is_point else line._replace(rows=line.rows[line.rows["treated"] > 0])
        reached += line.rows["threshold"].tolist()
        keys.append((_draw(ax, line, "threshold", "net_benefit", band, is_point), line.label))

    # A band can flare at high thresholds, so only those at the lowest set the height.
    lowest = points[points["threshold"] == points["threshold"].min()]
    top = np.nanmax([0, points["net_benefit"].max(), *lowest[["upper", "treat_all"]].max()])
    top = 1.05 * top if top > 0 else 0.01
    # A harmful model stays in view at a marked threshold, or if it is nowhere of use.
    watched = points["net_benefit"][points["threshold"].isin(marked)].tolist()
    watched += [line.rows["net_benefit"].max() for line in curves]
    ax.set_ylim(min([-_BELOW * top, *(1.2 * value for value in watched)]), top)
    if not is_point:
        start, end = points["threshold"].min(), points["threshold"].max()
        end = min(1.04 * max(reached, default=end), end)
        ax.set_xlim(0 if start <= 0.1 * end else start, end)
    style.label_axes(ax, "Risk threshold", "Net benefit")
    defaults: LegendKeys = [(treat_all, "treat all"), (treat_none, "treat none")]
    return style.first_keys(keys) + defaults + _mark(ax, marked)


def validation_pictures(view: View, found: RiskFindings) -> list[Picture]:
    cases = sorted(cases_of(view, found), key=lambda case: found.models.index(case.model))
    cases, threshold = cases[: style.DISTINCT_LINES], found.thresholds[0]
    curves, benefits, spreads = [], [], []
    of_curves, of_benefits, of_spreads = [], [], []  # for the descriptions
    for index, case in enumerate(cases):
        name, risks = style.folded(case.name), case.rows(found.risks)
        ratio, slope, benefit = map(case.estimate, (OF_LEVEL, OF_SPREAD, benefit_at(threshold)))
        figures = f"O/E {ratio}\nslope {slope}"
        curves.append(ModelRows(index, style.named(name, figures), case.curve))
        benefits.append(ModelRows(index, style.named(name, str(benefit)), case.benefits))
        spreads.append(ModelRows(index, style.folded(case.name, 16), risks))
        middles = (risks["start"] + risks["end"]) / 2
        medians = (number(middles[risks[side].cumsum() >= 0.5].min(), 2) for side in _SIDES)
        of_curves.append(f"{case.name} O/E {ratio} slope {slope}")
        of_benefits.append(f"{case.name} {benefit}")
        of_spreads.append(f"{case.name} {'/'.join(medians)}")
    ending = shows(len(cases), len(view.models) * len(view.places.main), "curves")
    bands = f", with pointwise {view.level} bands" if len(cases) <= _MOST_BANDS else ""
    sides, counted = (view.plural["positive"], view.plural["negative"]), ""
    observed = f"Observed risk{view.horizon}"
    if not found.curve["smoothed"].all():
        counted = " Points mark shares that were counted, not smoothed."
    both = f"{sides[0]} (upward) and {sides[1]} (downward)"
    calibration = Picture(
        "calibration",
        "Calibration",
        f"Calibration curves{bands}. Below the diagonal, predicted risks are too high. The "
        f"histograms show the risks of {both}. The legend gives the ratio of observed to expected "
        f"events (O/E) and the calibration slope ({view.level} CI).{counted}{ending}",
        f"Observed against predicted risk: {joined(of_curves)}.",
        lambda figure: _calibration(
            figure.add_subplot(anchor=style.BY_THE_LABELS), curves, spreads, sides, observed
        ),
        4.0 + 0.13 * len(cases),
    )
    decisions = Picture(
        "decision-curve",
        "Decision curve",
        f"Decision curves{bands}. A model is of use where it is above both treating all and "
        "treating none, and its curve ends where it would treat nobody. The legend gives the "
        f"net benefit at a threshold of {threshold:g} ({view.level} CI).{ending}",
        f"Net benefit against the risk threshold. At {threshold:g}: {joined(of_benefits)}.",
        lambda figure: _decision_curves(figure.add_subplot(), benefits, found.thresholds),
        3.4,
    )
    histograms = Picture(
        "risks-by-outcome",
        "Risks by outcome",
        f"Predicted risks of {both}, as shares of each.{ending}",
        f"Histograms of predicted risk. The median risks of {sides[0]} and {sides[1]} are about: "
        f"{joined(of_spreads)}.",
        lambda figure: _risks(figure.add_subplot(), spreads, sides, found.thresholds),
        0.7 + len(cases) ** 0.85,
    )
    return [calibration, decisions, histograms]
