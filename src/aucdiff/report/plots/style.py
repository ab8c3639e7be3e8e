"""The look that all figures share, set on each artist so that no global setting changes."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Final, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import FigureBase
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from aucdiff.errors import InputError
from aucdiff.report import document
from aucdiff.report.document import breadth

# Inches. At this width a phone shows the text at about its true size.
WIDTH, LINE_HEIGHT = 4.0, 0.165
TEXT_SIZE = 9
INK, FAINT, SHADE = "#222222", "#777777", "#e9e9e9"
# Okabe and Ito's colours for colour-blind readers. Dashes tell the lines apart in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00")
_DASHES = ((), (4, 1.5), (1, 1), (5, 1.2, 1, 1.2), (2.2, 1.2), (7, 1, 1, 1, 1, 1), (9, 3))
DISTINCT_LINES = len(_COLOURS)
_MARKERS = "os^DvX"
_LEGEND_WIDTH = 48  # letters
_MOST_LINES, _MOST_NAMED = 200, 10
# The anchor for axes of a fixed shape. Were they centred, the layout could clip their labels.
BY_THE_LABELS: Final = "SW"


LegendKeys = list[tuple[Artist, str]]  # the entries of a legend


class Picture(NamedTuple):
    """A figure that is not drawn yet."""

    name: str  # for its file
    title: str
    caption: str  # which stands without the title, since a paper's figures have none
    description: str  # for a reader who cannot see it
    draw: Callable[[FigureBase], LegendKeys]  # gives the legend's entries
    height: float  # in inches, without the title and the legend
    width: float = WIDTH


class LineStyle(TypedDict):
    color: str
    dashes: tuple[float, ...]


def line_style(index: int) -> LineStyle:
    return {"color": colour(index), "dashes": _DASHES[index % len(_DASHES)]}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def tidy(ax: Axes, *, y_axis: bool = True) -> None:
    ax.spines[["top", "right"] if y_axis else ["top", "right", "left"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params("x", labelsize=TEXT_SIZE, color=FAINT, length=3)
    ax.tick_params("y", labelsize=TEXT_SIZE, color=FAINT, length=3 if y_axis else 0)


def set_ticks(axis: Axis, ticks: Collection[float]) -> None:
    axis.set_ticks(list(ticks), [f"{tick:g}" for tick in ticks])


def as_written(owner: Artist) -> None:
    """Have its words drawn as they are: not as formulas, and in any script."""
    for text in owner.findobj(Text):
        if words := text.get_text():
            fallbacks = {_family_with(letter) for letter in words if not letter.isascii()}
            text.set_fontfamily([*rcParams["font.family"], *sorted(filter(None, fallbacks))])
            text.set_parse_math(False)
            text.set_usetex(False)


def new_axes(width: float, height: float) -> Axes:
    """On a pyplot figure, which a script can show."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def label_axes(ax: Axes, x: str, y: str = "") -> None:
    """Without a label, the y axis is one of names."""
    tidy(ax, y_axis=bool(y))
    ax.set_xlabel(folded(x), fontsize=TEXT_SIZE)
    ax.set_ylabel(folded(y, 40), fontsize=TEXT_SIZE)


def add_legend(owner: Axes | FigureBase, keys: LegendKeys, **place: object) -> None:
    handles, labels = zip(*keys, strict=True)
    look = {"fontsize": TEXT_SIZE, "frameon": False, "labelspacing": 0.3, "columnspacing": 1.2}
    options = {**look, "handlelength": 2.6, "ncols": _legend_columns(keys), **place}
    owner.legend(handles, labels, **options)  # type: ignore[call-overload]


def legend_beneath(ax: Axes, keys: LegendKeys, title: str | None = None) -> Axes:
    """Under the axis label, where it can cover no data."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    beneath = offset_copy(ax.transAxes, figure, y=-0.42)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": beneath}
    add_legend(ax, keys, title=title, title_fontsize=TEXT_SIZE, **place)
    as_written(ax)
    if figure.get_layout_engine() is None:  # nothing else will make room
        box = ax.get_position(original=True)
        room = (legend_inches(keys) + LINE_HEIGHT * bool(title)) / figure.get_figheight()
        room = min(room, box.height / 2)
        ax.set_position((box.x0, box.y0 + room, box.width, box.height - room))
    return ax


def legend_inches(keys: LegendKeys) -> float:
    lines = np.array([label.count("\n") + 1 for _, label in keys])
    tallest = max(column.sum() for column in np.array_split(lines, _legend_columns(keys)))
    return float(1.06 * LINE_HEIGHT * tallest + 0.15)


def _legend_columns(keys: LegendKeys) -> int:
    longest = max(breadth(line) for _, label in keys for line in label.split("\n"))
    return 3 if longest <= 10 else 2 if longest <= 19 else 1


def named(name: str, numbers: str) -> str:
    """A legend's entry, with its numbers on a line of their own if need be."""
    line = f"{name}: {numbers}"
    fits = max(map(breadth, line.split("\n"))) <= _LEGEND_WIDTH
    # After a name that runs from right to left, the numbers would be drawn out of order.
    return line if fits and name.isascii() else f"{name}:\n{numbers}"


def refuse_too_many(lines: int) -> None:
    if lines > _MOST_LINES:
        raise InputError(
            f"That would be {lines:,} curves in one plot, and the limit is {_MOST_LINES}. Plot "
            "fewer, with Predictions.select for models or Predictions.take for rows."
        )


def line_names(keys: pd.DataFrame) -> list[str]:
    """A name for each row of keys, from those that tell the rows apart."""
    refuse_too_many(len(keys))
    telling = [key for key in keys if keys[key].nunique() > 1] or ["model"]
    columns = []
    for key in telling:
        noun = {"dataset": "data set", "class_name": "class"}.get(str(key), str(key))
        short = short_names(keys[key], 36 // len(telling))
        columns.append([document.with_noun(name, noun) for name in short])
    return [", ".join(names) for names in zip(*columns, strict=True)]


def first_keys(keys: LegendKeys) -> LegendKeys:
    """As many entries as a legend has room for, and a count of the rest."""
    rest = (Line2D([], [], linestyle=""), f"and {len(keys) - _MOST_NAMED} more")
    return keys if len(keys) <= _MOST_NAMED else [*keys[:_MOST_NAMED], rest]


def short_names(names: Iterable[object], width: int = 44, lines: int = 3) -> list[str]:
    """Wrapped at about `width` letters. Only a very long one loses any."""
    return [folded(text, width) for text in document.names(names, (width - 2) * lines)]


def folded(text: str, width: float = 44) -> str:
    """On lines of about `width` letters. Its own line breaks stay."""
    parts = text.replace("\u200e", "").split("\n")
    return "\n".join(line for part in parts for line in document.lines_of(part, width, breadth))


@cache
def _family_with(letter: str) -> str | None:
    """An installed font that has a letter which the default one lacks."""
    if get_font(findfont(FontProperties())).get_char_index(ord(letter)):
        return None
    upright = (f for f in fontManager.ttflist if f.style == "normal" and f.weight == 400)
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None
