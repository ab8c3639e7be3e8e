"""The look that all figures share, set on each artist so that no global setting changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from io import BytesIO
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.legend import Legend

TEXT_SIZE, TITLE_SIZE = 9, 10
INK, FAINT, SHADE = "#222222", "#777777", "#e9e9e9"
# Okabe and Ito's colours for colour-blind readers. Dashes tell the lines apart in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00")
_DASHES = ((), (4, 1.5), (1, 1), (5, 1.2, 1, 1.2), (2.2, 1.2), (7, 1, 1, 1, 1, 1), (9, 3))
DISTINCT_LINES = len(_COLOURS)


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{"layout": "constrained", "dpi": 150, **options})

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def line_style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "dashes": _DASHES[index % len(_DASHES)]}


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(labelsize=TEXT_SIZE, color=FAINT, length=3)


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that draw names as they are: not as formulas, and in any script."""
    fallbacks = {_family_with(letter) for letter in set("".join(texts)) if not letter.isascii()}
    families = [*rcParams["font.family"], *sorted(filter(None, fallbacks))]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def add_legend(
    owner: Axes | FigureBase, entries: Sequence[tuple[Any, str]], **place: Any
) -> Legend:
    handles, labels = zip(*entries, strict=True)
    look = {"fontsize": TEXT_SIZE, "frameon": False, "handlelength": 2.6, "labelspacing": 0.3}
    legend = owner.legend(handles, labels, **{**look, "columnspacing": 1.2, **place})
    for text in legend.get_texts():
        text.set(**literal(labels))
    return legend


def short_names(names: Iterable[Any], width: int) -> dict[Any, str]:
    """Each distinct name on one line of about `width` letters, and still unlike the others."""
    short = {name: _shortened(" ".join(str(name).split()), width) for name in names}
    uses = Counter(short.values())
    return {
        name: text if uses[text] == 1 else f"{_shortened(text, width - 4)} #{number}"
        for number, (name, text) in enumerate(short.items(), 1)
    }


def with_noun(key: str, name: str) -> str:
    """A bare number does not say whether it names a data set or a class."""
    noun = {"dataset": "data set ", "class_name": "class "}.get(key, "")
    return noun + name if name.lstrip("-").replace(".", "").isdigit() else name


def _shortened(text: str, width: int) -> str:
    text = "".join(filter(str.isprintable, text))
    widths = [2 if east_asian_width(c) in "WF" else 1.4 if c.isupper() else 1 for c in text]
    if sum(widths) <= width:
        return text
    # Names of runs tend to differ at the end, so both ends stay.
    head, tail = (sum(w < width / 2 for w in accumulate(part)) for part in (widths, widths[::-1]))
    return f"{text[:head]}…{text[len(text) - tail :]}"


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
