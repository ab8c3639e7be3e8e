"""A document as HTML: a fragment for notebooks, and the report as one offline page."""

import base64
import io
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2

from aucdiff import __version__
from aucdiff.display.content import content
from aucdiff.display.methods import methods_paragraph
from aucdiff.display.phrasing import visible
from aucdiff.display.saving import AnyPath, report_target, write_atomically
from aucdiff.display.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aucdiff.comparison.result import Comparison

MOST_BYTES = 1_000_000
_ROWS_IN_REPORT = 300
_BYTES_AROUND_FIGURES = 1_000  # of markup for each, and of the line on those left out

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("aucdiff.display"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Picture(NamedTuple):
    caption: str
    address: str


def to_fragment(result: "Comparison") -> str:
    return _TEMPLATES.get_template("fragment.html").render(document=content(result))


def to_html(result: "Comparison", path: AnyPath | None = None) -> str:
    from aucdiff.display.figures import report_figures

    target = None if path is None else report_target(path, result._design.sources)
    methods, references = methods_paragraph(View(result))
    parts: dict[str, Any] = {
        "document": content(result, _ROWS_IN_REPORT),
        "methods": methods,
        "references": references,
        "version": __version__,
    }
    template = _TEMPLATES.get_template("report.html")
    room = MOST_BYTES - len(template.render(parts, pictures=[], left_out=0).encode())
    figures, pictures = report_figures(result), []
    for caption, figure in figures:
        picture = _picture(visible(caption), figure)
        size = len(picture.address) + 12 * len(picture.caption) + _BYTES_AROUND_FIGURES
        if size < room:
            pictures.append(picture)
            room -= size
    page = template.render(parts, pictures=pictures, left_out=len(figures) - len(pictures))
    if target is not None:
        write_atomically(target, page)
    return page


def _picture(caption: str, figure: "Figure") -> Picture:
    """As an image of its own, an SVG shares no ids or styles with the page, and can be saved."""
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    address = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    return Picture(caption, address)
