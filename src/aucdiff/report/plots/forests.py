"""Forest plots of a result: its gaps or estimates, whole or broken down, and its mean ranks."""

from collections.abc import Sequence
from itertools import combinations
from math import isnan, nan
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from aucdiff.array_types import Floats, Indexes
from aucdiff.report.document import capital, joined, names, shows
from aucdiff.report.plots import style
from aucdiff.report.plots.style import FAINT, INK, SHADE, TEXT_SIZE, LegendKeys, Picture
from aucdiff.report.results import Key
from aucdiff.report.view import Contrast, Estimate, View

# A gap's dot is "clear", "unclear", or "untested". An "estimate" is no gap, the "whole" sums up
# the rows above it, and a "range" has no dot.
Kind = Literal["estimate", "clear", "unclear", "untested", "whole", "range", "heading"]

_IN_LEGEND = {"clear": "clear gap", "unclear": "no clear gap", "untested": "no test"}
_MARKS = {"whole": ("D", INK, 6), "untested": ("o", FAINT, 4), "baseline": ("x", FAINT, 5)}
_MOST_ROWS, _MOST_MODELS, _MOST_APART = 60, 20, 3
# More data sets, slices or classes than this are easier to read in the order of their values.
_MOST_UNSORTED = 15
_LABEL_WIDTH, _PAPER_LABEL_WIDTH, _LONGEST_LABEL = 26, 36, 60  # letters
_PAPER_WIDTH = 6.3  # inches, with a column of numbers


class Row(NamedTuple):
    label: str
    kind: Kind = "heading"
    numbers: str = ""  # the value and its limits, as the tables have them
    value: float = nan
    lower: float = nan
    upper: float = nan
    baseline: float = nan


class Forest(NamedTuple):
    view: View
    metric: int
    name: str
    title: str
    rows: list[Row]
    remarks: str  # for the caption
    gap_label: str = ""  # the axis label, where the rows are differences
    margin: float = 0.0

    def picture(self, *, for_paper: bool) -> Picture:
        """A paper has room for longer labels, and for a column of numbers."""
        view, declared, rows = self.view, self.view.metrics[self.metric], self.rows
        labels, heights = _labels(rows, _PAPER_LABEL_WIDTH if for_paper else _LABEL_WIDTH)
        axis_label = style.folded(self.gap_label or capital(view.titles[self.metric]), 30)
        kinds, has_baseline = {row.kind for row in rows}, not all(isnan(r.baseline) for r in rows)

        def draw(figure: FigureBase) -> LegendKeys:
            ax = figure.add_subplot()
            ax.set_xlabel(axis_label, fontsize=TEXT_SIZE)
            ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
            for row, y in zip(rows, _label_rows(ax, rows, labels, heights), strict=True):
                if row.kind != "heading":
                    _draw_row(ax, row, y, with_numbers=for_paper)
            if (line := 0 if self.gap_label else declared.ideal) is not None:
                ax.axvline(line, color=INK, linewidth=0.8, zorder=1)
            keys: LegendKeys = [(_mark(k), text) for k, text in _IN_LEGEND.items() if k in kinds]
            if has_baseline:
                keys.append((_mark("baseline"), "baseline"))
            if self.margin:
                for edge in (-self.margin, self.margin):
                    dashed = ax.axvline(edge, color=FAINT, linewidth=0.9, dashes=(3, 2), zorder=1)
                keys.append((dashed, f"± margin {self.margin:g}"))
            return keys

        caption = f"{self.title}, with {view.level} confidence intervals."
        if any(row.kind == "unclear" and (row.lower > 0 or row.upper < 0) for row in rows):
            caption += " An interval is for its gap alone; a filled dot allows for the others."
        if has_baseline:
            caption += f" The baseline is {declared.baseline_title}."
        if "range" in kinds:
            caption += " The dotted line is a prediction interval."
        items = [f"{row.label} {row.numbers}".strip() for row in rows]
        description = f"{self.title}, as dots with intervals: {joined(items)}."
        height = style.LINE_HEIGHT * (heights.sum() + axis_label.count("\n")) + 0.6
        size = height, _PAPER_WIDTH if for_paper else style.WIDTH
        return Picture(self.name, self.title, caption + self.remarks, description, draw, *size)


def _labels(rows: list[Row], width: int) -> tuple[list[str], Floats]:
    """Folded; and each row's height in lines. A heading is bold, and so takes more room."""
    is_heading = np.array([row.kind == "heading" for row in rows])
    labels = list(map(style.folded, (r.label for r in rows), np.where(is_heading, 0.87, 1) * width))
    return labels, 1.2 + np.char.count(labels, "\n") + 0.3 * is_heading


def _label_rows(ax: Axes, rows: list[Row], labels: list[str], heights: Floats) -> Floats:
    """Name the rows down the side, and give where each is."""
    at = np.cumsum(heights) - heights / 2
    style.tidy(ax, y_axis=False)
    ax.set_yticks(at, labels)
    ax.set_ylim(heights.sum() + 0.2, -0.2)
    for row, text in zip(rows, ax.get_yticklabels(), strict=True):
        text.set_fontweight("bold" if row.kind == "heading" else "normal")
    return at


def _draw_row(ax: Axes, row: Row, y: float, *, with_numbers: bool) -> None:
    across = ax.get_yaxis_transform()
    ax.axhline(y, color=SHADE, linewidth=0.6, zorder=0.5)
    if isnan(row.lower if row.kind == "range" else row.value):
        ax.text(0.02, y, "undefined", va="center", color=FAINT, size=TEXT_SIZE, transform=across)
    else:
        ink = INK if row.kind in ("whole", "range") else style.colour(0)
        dashes = (1.5, 1) if row.kind == "range" else ()
        ax.plot([row.lower, row.upper], [y, y], color=ink, linewidth=1.5, dashes=dashes)
        for kind, x in (("baseline", row.baseline), (row.kind, row.value)):
            if np.isfinite(x):
                ax.add_line(_mark(kind, [x], [y]))
    if with_numbers:
        text = row.numbers.replace("-", "\N{MINUS SIGN}")
        weight = "bold" if row.kind == "whole" else "normal"
        ax.text(1.04, y, text, transform=across, va="center", size=8.5, weight=weight)


def _mark(kind: str, x: Sequence[float] = (), y: Sequence[float] = ()) -> Line2D:
    shape, ink, size = _MARKS.get(kind, ("o", style.colour(0), 5))
    face = "white" if kind == "unclear" else ink
    return Line2D(x, y, linestyle="", marker=shape, color=ink, markersize=size, mfc=face)


def _row(label: str, own: Estimate, kind: Kind = "estimate") -> Row:
    """A gap is clear by the tables' verdict, never by its interval."""
    if kind == "estimate" and len(own.models) == 2:
        kind = "clear" if own.is_clear else "untested" if isnan(own.lower) else "unclear"
    return Row(label, kind, str(own), own.value, own.lower, own.upper, own.baseline)


def _direction(view: View, metric: int, pairs: list[Contrast]) -> str:
    firsts, seconds = map(view.named, zip(*pairs, strict=True))
    words = "the first is better"
    if len(set(firsts)) == 1:
        words = f"{firsts[0]} is better"
    elif len(set(seconds)) == 1:
        words = f"better than {seconds[0]}"
    return f"{words}\u00a0→" if view.metrics[metric].sign > 0 else f"←\u00a0{words}"


def _minus(view: View, models: Contrast) -> str:
    return " \N{MINUS SIGN}\u00a0".join(view.named(models))


def gaps(view: View, metric: int) -> Forest:
    blocks = {view.places.label(place): (place, metric) for place in view.leading_places}
    kind = "Mean difference" if view.results.is_pooled else "Difference"
    title = f"{kind} in {view.titles[metric]}"
    return _in_blocks(view, f"gaps-{view.metrics[metric].name}", title, title, blocks, _MOST_MODELS)


def cutoff_gaps(rates: View) -> Forest:
    """Every rate under a heading of its own, at the first place."""
    blocks = {capital(title): (0, metric) for metric, title in enumerate(rates.titles)}
    title = f"Differences at the cut-offs{rates.places.where(0)}"
    return _in_blocks(rates, "gaps-at-cut-offs", title, "Difference", blocks, _MOST_ROWS // 2)


def _in_blocks(
    view: View, name: str, title: str, quantity: str, blocks: dict[str, tuple[int, int]], most: int
) -> Forest:
    """The gaps at each heading's place and metric. A model that all pairs share is in the title."""
    shown = {h: view.pairs(m, place)[: most // len(blocks)] for h, (place, m) in blocks.items()}
    pairs, rows = list(dict.fromkeys(pair for own in shown.values() for pair in own)), []
    (firsts, seconds), labelled = map(view.named, zip(*pairs, strict=True)), slice(2)
    if len(pairs) > 1 and len(set(seconds)) == 1:
        title, labelled = f"{title}, each minus {seconds[0]}", slice(1)
    elif len(pairs) > 1 and len(set(firsts)) == 1:
        title, labelled = f"{title}, {firsts[0]} minus each other", slice(1, 2)
    for heading, (place, metric) in blocks.items():
        if len(blocks) > 1:
            rows.append(Row(heading))
        for pair in shown[heading]:
            rows.append(_row(_minus(view, pair[labelled]), view.gaps.of(pair, place, metric)))
    label, remarks = f"{quantity}\n{_direction(view, metric, pairs)}", view.shows(np.unique(pairs))
    return Forest(view, metric, name, title, rows, remarks, label, view.margins[metric])


def estimates(view: View, metric: int) -> Forest:
    models, rows = view.shown_models(2 * _MOST_MODELS // len(view.leading_places)), []
    for place in view.leading_places:
        if len(view.leading_places) > 1:
            rows.append(Row(view.places.label(place)))
        rows += [_row(view.models[model], view.estimate(model, place, metric)) for model in models]
    name, title = f"estimates-{view.metrics[metric].name}", capital(view.titles[metric])
    return Forest(view, metric, name, title, rows, view.shows(models))


def broken_down(main: View, view: View, key: Key, metric: int) -> Forest:
    """A row for each place, and then the whole: for the leading pairs, or else for each model."""
    places, noun, rows = view.places.along(key), view.noun[key], []
    of_gaps = view.has_pairs and metric in view.ranked and not (view.validating or view.by_leader)
    every: list[Contrast] = [(model,) for model in view.order]
    if of_gaps:
        every = [pair for pair in view.pairs(metric) if view.anchor(metric) in pair]
    shown = every[: np.clip(_MOST_ROWS // (len(places) + 3), 1, _MOST_APART)]
    labels, remarks = _place_labels(view, key, places, metric)
    for models in shown:
        if len(shown) > 1:
            rows.append(Row(_minus(view, models)))
        own = [_row(label, view.contrast(models, place, metric)) for place, label in labels.items()]
        if len(own) > _MOST_UNSORTED:
            own.sort(key=lambda row: (isnan(row.value), -row.value))
        rows += own
        if len(main.places.main) > 1:
            continue
        if not isnan((whole := main.contrast(models, 0, metric)).value):
            label = {"dataset": "pooled", "slice": "overall", "class_name": "average"}[key]
            rows.append(_row(label, whole, "whole"))
        if key == "dataset" and (lower := whole.prediction_lower) <= (
            upper := whole.prediction_upper
        ):
            rows.append(Row(f"a new {noun}", "range", whole.prediction, nan, lower, upper))
    quantity = f"Difference in {view.titles[metric]}" if of_gaps else capital(view.titles[metric])
    name, title = f"by-{noun}-{view.metrics[metric].name}", f"{quantity} by {noun}"
    if len(shown) == 1:
        title += f": {view.minus(shown[0])}"
    remarks += shows(len(shown), len(every), "leading pairs" if of_gaps else "models")
    if not of_gaps:
        return Forest(view, metric, name, title, rows, remarks)
    label = f"{quantity}\n{_direction(view, metric, shown)}"
    return Forest(view, metric, name, title, rows, remarks, label, view.margins[metric])


def _place_labels(view: View, key: Key, places: Indexes, metric: int) -> tuple[dict[int, str], str]:
    """The places that there is room for, with their names and sizes; and the caption's remarks."""
    shown = view.worst_places(places, _MOST_ROWS, metric)
    labels = dict(zip(shown, names(map(view.places.label, shown), _LONGEST_LABEL), strict=True))
    remarks = shows(len(shown), len(places), view.plural[key])
    counts = {view.plural[thing]: own for thing, own in reversed(view.sizes.items())}
    if key == "class_name" or any(np.isnan(own[shown]).any() for own in counts.values()):
        return labels, remarks
    for place in shown:
        labels[place] += f" ({'/'.join(f'{own[place]:,.0f}' for own in counts.values())})"
    return labels, f" In brackets: {'/'.join(counts)}.{remarks}"


def replicates(view: View, metric: int) -> Forest:
    """Each reader's or seed's own result, and then each model's mean. At the first place."""
    noun, many, found = view.noun["replicate"], view.plural["replicate"], view.replicates(0, metric)
    models, rows = view.shown_models(max(_MOST_ROWS // (view.most_replicates + 2), 2)), []
    for model in models:
        own = [_row(label, estimate) for (k, label), estimate in found.items() if k == model]
        rows += [Row(view.models[model]), *own[: _MOST_ROWS // 2]]
        if len(own) > 1:
            mean = _row("mean", view.estimate(model, 0, metric), "whole")
            rows.append(mean._replace(baseline=nan))
    title = f"{capital(view.titles[metric])} by {noun}{view.places.where(0)}"
    remarks = f" That of a mean allows for other {many} as well."
    remarks += shows(_MOST_ROWS // 2, view.most_replicates, many) + view.shows(models)
    return Forest(view, metric, f"by-{noun}-{view.metrics[metric].name}", title, rows, remarks)


def between_slices(view: View, metric: int) -> Forest:
    """Each slice minus all other rows, for each leading model."""
    places, quantity, rows = view.distinct_slices(), view.titles[metric], []
    models = view.shown_models(np.clip(_MOST_ROWS // (len(places) + 1), 1, _MOST_APART))
    labels, remarks = _place_labels(view, "slice", places, metric)
    for model in models:
        rows.append(Row(view.models[model]))
        for place, label in labels.items():
            gap = view.estimate(model, place, metric, view.between_slices)
            kind: Kind = "clear" if gap.p_adjusted < view.alpha else "unclear"
            rows.append(_row(label, gap, "untested" if isnan(gap.p_adjusted) else kind))
    name = f"between-{view.plural['slice']}-{view.metrics[metric].name}"
    others = f"all other {view.plural['row']}"
    title = f"{capital(quantity)} in each {view.noun['slice']} minus that in {others}"
    remarks += view.shows(models)
    return Forest(view, metric, name, title, rows, remarks, f"Difference in {quantity}")


def _alike_groups(view: View, metric: int, models: list[int]) -> list[Contrast]:
    """The largest sets of models in which no pair's gap is clear."""
    groups: list[Contrast] = []
    clear = list(map(set, view.gaps.wins(0, metric)))
    for size in range(len(models), 1, -1):
        for group in combinations(models, size):
            is_alike = not any(pair <= set(group) for pair in clear)
            if is_alike and not any(set(group) < set(larger) for larger in groups):
                groups.append(group)
    return sorted(groups, key=lambda group: models.index(group[0]))


def mean_ranks(view: View, metric: int) -> Picture:
    """For a pooled result. Bars follow the verdicts on mean gaps, which need not follow ranks."""
    ranks = view.estimates["mean_rank"][:, 0, metric]
    models = sorted(view.ranking(metric)[:_MOST_MODELS], key=ranks.__getitem__)
    if view.by_leader:
        groups = [tuple(model for model in models if view.could_be_best[model, 0, metric])]
        meaning = "could be the best"
        caption = "Squares mark the models whose mean could be the best."
    else:
        groups, meaning = _alike_groups(view, metric, models), "no clear gap"
        caption = "Joined squares mark models between which no mean gap is clear."
    rows, bar_count = [Row(view.models[model], "estimate") for model in models], max(len(groups), 1)
    labels, heights = _labels(rows, _LABEL_WIDTH)

    def draw(figure: FigureBase) -> LegendKeys:
        bars, ax = figure.subplots(1, 2, sharey=True, width_ratios=[0.06 * bar_count, 1])
        at = _label_rows(bars, rows, labels, heights)
        for column, group in enumerate(groups):
            x, y = [column] * len(group), at[list(map(models.index, group))]
            bars.plot(x, y, marker="s", markersize=4.5, color=INK, linewidth=1)
        bars.set(xlim=(-0.6, bar_count - 0.4), xticks=[])
        bars.spines[:].set_visible(False)
        for y, rank in zip(at, ranks[models], strict=True):
            ax.hlines(y, 0, rank, color=SHADE, linewidth=0.6, zorder=0.5)
            ax.text(rank, y, f"  {rank:.2f}", va="center", color=FAINT, size=TEXT_SIZE - 1)
        ax.plot(ranks[models], at, "o", color=style.colour(0), markersize=5)
        reach = max(np.nanmax(ranks[models]), len(models)) - 1
        ax.set_xlim(1 - 0.05 * reach, 1 + 1.2 * reach)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        style.label_axes(ax, "Mean rank (1 is the best)")
        return [(bar, meaning) for bar in bars.lines[:1]]

    title = f"Mean rank on {view.titles[metric]}, over {view.datasets}"
    caption = f"{title}. {caption if groups else 'The mean gap of every pair is clear.'}"
    caption += view.shows(models)
    description = f"{title}: {joined([f'{view.models[m]} {ranks[m]:.2f}' for m in models])}."
    if groups:
        description += f" {capital(meaning)}: {'; '.join(joined(view.named(g)) for g in groups)}."
    height = style.LINE_HEIGHT * heights.sum() + 0.65
    return Picture(f"ranks-{view.metrics[metric].name}", title, caption, description, draw, height)
