"""A document as HTML: a fragment for notebooks, and the report as one offline page."""

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from aucdiff import __version__
from aucdiff.report.document import Strong, Table, breadth, file_name
from aucdiff.report.formats.saving import AnyPath, report_target, write_atomically
from aucdiff.report.results import Results
from aucdiff.report.view import Views
from aucdiff.report.words.methods import methods_paragraph
from aucdiff.report.words.outline import content, for_readers
from aucdiff.results.gate import Gate

if TYPE_CHECKING:
    from aucdiff.report.plots.style import Picture

MOST_BYTES = 1_000_000
_DOTS_PER_INCH = 120  # of a cloud of points, the one part of a figure that is an image
_BYTES_AROUND_FIGURES = 1_000  # of markup for each, and of the line on those left out

# A longer name may wrap after punctuation or between words in camel case. Only a run of letters
# that is too long for any word breaks elsewhere.
_SHORT_NAME = 12
_PIECES = re.compile(r"\S{1,20}?(?:[_/=]+|[.,]+(?=\D)|(?<=[a-z])(?=[A-Z])|$)|\S{1,10}")
# The widths, in letters, below which the style sheet can stack a table's cells.
_BREAKPOINTS = (30, 36, 42, 48, 56, 68, 84, 110)


def _pieces(word: str) -> list[str]:
    return _PIECES.findall(word) if len(word) > _SHORT_NAME else [word]


def _breakable(text: str) -> Markup:
    return Markup(" ").join(Markup("<wbr>").join(_pieces(word)) for word in text.split())


def _letters_needed(table: Table) -> int:
    """The breakpoint at which the columns fit side by side, with every cell wrapped."""
    letters = 0.0
    for cells in table.by_column:
        pieces = {piece for cell in cells for word in cell.split() for piece in _pieces(word)}
        letters += max(map(breadth, pieces), default=0) + 1
    return next((width for width in _BREAKPOINTS if width >= letters), 1000)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("aucdiff.report.formats"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(breakable=_breakable, letters_needed=_letters_needed, file_name=file_name)
_TEMPLATES.tests["strong"] = lambda cell: isinstance(cell, Strong)
_TEMPLATES.globals |= {"breakpoints": _BREAKPOINTS, "version": __version__}


def to_fragment(results: Results) -> str:
    template = _TEMPLATES.get_template("fragment.html")
    return template.render(document=content(Views(results)))


def to_html(results: Results, path: AnyPath | None = None, gate: Gate | None = None) -> str:
    from aucdiff.report.plots.figures import pictures

    target = None if path is None else report_target(path, results.study.sources)
    views = Views(results)
    methods, references = methods_paragraph(views, gate)
    parts: dict[str, object] = {"methods": methods, "references": references}
    template = _TEMPLATES.get_template("report.html")
    # The figures matter more than the folded detail.
    for folded in (True, False):
        parts["document"] = for_readers(content(views, gate, folded=folded))
        room = MOST_BYTES - len(template.render(parts, images={}, left_out=0).encode())
        if room > MOST_BYTES / 2:
            break
    found = pictures(views)
    # Each section's first figure comes before any section's second, should room run out.
    queue = [(rank, key, p) for key, some in found.items() for rank, p in enumerate(some)]
    images: dict[str, list[tuple[Picture, str]]] = {}
    for _, key, picture in sorted(queue, key=lambda entry: entry[0]):
        address, words = _address(picture), len(picture.caption) + len(picture.description)
        if (size := 2 * len(address) + 6 * words + _BYTES_AROUND_FIGURES) < room:
            images.setdefault(key, []).append((picture, address))
            room -= size
    left_out = len(queue) - sum(map(len, images.values()))
    page = template.render(parts, images=images, left_out=left_out)
    if target is not None:
        write_atomically(target, page.encode())
    return page


def _address(picture: "Picture") -> str:
    """As an image of its own, an SVG shares no ids or styles with the page, and can be saved."""
    from aucdiff.report.plots.figures import figure_of, saved

    drawing = saved(figure_of(picture), "svg", _DOTS_PER_INCH).decode()
    drawing = re.sub(r"\s*\n\s*", " ", drawing[drawing.index("<svg") :])
    # A hundredth of a point is too fine to see.
    drawing = re.sub(r' d="[^"<>]*"', lambda path: re.sub(r"(\.\d\d)\d+", r"\1", path[0]), drawing)
    return f"data:image/svg+xml;charset=utf-8,{quote(drawing, safe=' =:/;,()')}"
