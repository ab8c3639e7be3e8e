"""Which figures a result has, and turning them into matplotlib figures and files."""

import re
import warnings
from contextlib import AbstractContextManager
from io import BytesIO
from textwrap import fill
from typing import Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure, FigureBase

from aucdiff.report.plots import forests, style
from aucdiff.report.plots.curves import curve_pictures
from aucdiff.report.plots.forests import Forest
from aucdiff.report.plots.outcomes import over_time, regression_pictures
from aucdiff.report.plots.risk import validation_pictures
from aucdiff.report.plots.style import LINE_HEIGHT, TEXT_SIZE, WIDTH, Picture
from aucdiff.report.results import Results
from aucdiff.report.view import Views

# The vertices in a picture of curves, and the metrics drawn. The report has a size to keep to.
_PAPER_VERTICES, _REPORT_VERTICES = 40_000, 4000
_MOST_METRICS_IN_REPORT = 6
_MOST_COLUMNS = 3
_TITLE_WIDTH = 48  # letters
_DOTS_PER_INCH = 300


def _settings() -> AbstractContextManager[None]:
    """To draw and save under: no LaTeX, and text that journals can edit."""
    return rc_context(
        {
            "text.usetex": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "aucdiff",
            "pdf.fonttype": 42,
        }
    )


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def __init__(self) -> None:
        super().__init__(layout="constrained", dpi=150)

    def _repr_png_(self) -> bytes:
        return saved(self, "png", 150)


def pictures(views: Views, *, for_paper: bool = False) -> dict[str, list[Picture]]:
    """By the key of the section that they belong to, in a paper's order."""
    main = views.main
    places, most = main.leading_places, None if for_paper else _MOST_METRICS_IN_REPORT
    ranked = [metric for metric in main.featured if metric in main.ranked][:most]
    featured = main.featured[:most]
    leading: list[Picture | Forest] = [
        *curve_pictures(views.apart, _PAPER_VERTICES if for_paper else _REPORT_VERTICES),
        *regression_pictures(main),
    ]
    found = {"figures" if views.validation is None else "validation": leading}
    if views.validation is not None:
        leading += validation_pictures(main, views.validation)
    elif places and main.has_pairs:
        found["gaps"] = [forests.gaps(main, metric) for metric in ranked]
    if views.cutoffs is not None and main.has_pairs:
        found["cutoff_gaps"] = [forests.cutoff_gaps(views.rates)]
    if views.results.replicates is not None:
        found["replicates"] = [forests.replicates(views.apart, m) for m in featured]
    if main.results.is_pooled and main.marks_best:
        has_ranks = ~np.isnan(main.estimates["mean_rank"][:, 0].sum(axis=0))
        found["pooled"] = [forests.mean_ranks(main, m) for m in ranked if has_ranks[m]]
    for key, view in views.broken_down.items():
        present = view.metrics_at(view.places.along(key))[:most]
        if key == "horizon":
            found[key] = [over_time(view, metric) for metric in present]
        else:
            found[key] = [forests.broken_down(main, view, key, m) for m in present]
    if views.apart.between_slices:
        first = featured[:_MOST_COLUMNS]
        found["between_slices"] = [forests.between_slices(views.apart, metric) for metric in first]
    shows_values = bool(leading) or "horizon" in found
    if places and not shows_values and (len(main.models) > 1 or not any(found.values())):
        leading += [forests.estimates(main, metric) for metric in featured]

    def finished(own: Picture | Forest) -> Picture:
        picture = own.picture(for_paper=for_paper) if isinstance(own, Forest) else own
        counted = f" Events are counted{main.horizon}." if main.horizon else ""
        return picture._replace(caption=picture.caption + counted)

    return {key: list(map(finished, some)) for key, some in found.items() if some}


def comparison_figure(results: Results) -> Figure:
    """The leading pictures in one figure: a row of each kind, and a column for each metric."""
    found = pictures(Views(results))
    if "validation" in found:
        rows = [found["validation"][:2], found["validation"][2:]]
    else:
        keys = list(found)
        if "dataset" in found and results.cutoffs is None:
            keys = ["pooled", "horizon", "dataset"]
        rows = [found[key][:_MOST_COLUMNS] for key in keys if key in found][:2]
    columns = max(map(len, rows))
    captions = " ".join(picture.caption for row in rows for picture in row)
    note = fill(" ".join(dict.fromkeys(re.findall(r"Shows \d[^.]*\.", captions))), 62 * columns)
    with _settings():
        figure = NotebookFigure()
        grid = figure.add_gridspec(len(rows) + bool(note), columns)
        heights = []
        for row, some in enumerate(rows):
            cells = (figure.add_subfigure(grid[row, column]) for column in range(columns))
            heights.append(max(map(_render, some, cells)))
        if note:
            foot = figure.add_subfigure(grid[-1, :])
            foot.text(0.01, 0.5, note, va="center", color=style.FAINT, fontsize=TEXT_SIZE - 1)
            heights.append(LINE_HEIGHT * len(note.splitlines()))
        grid.set_height_ratios(heights)
        figure.set_size_inches(WIDTH * columns, sum(heights))
    return figure


def figure_of(picture: Picture, *, titled: bool = True) -> Figure:
    with _settings():
        figure = NotebookFigure()
        figure.set_size_inches(picture.width, _render(picture, figure, titled=titled))
    return figure


def _render(picture: Picture, figure: FigureBase, *, titled: bool = True) -> float:
    """Draw it with its legend beneath, where that covers no data, and give the inches needed."""
    height = picture.height
    if keys := picture.draw(figure):
        style.add_legend(figure, keys, loc="outside lower center")
        height += style.legend_inches(keys)
    if titled:
        title = style.folded(picture.title, _TITLE_WIDTH)
        figure.suptitle(title, fontsize=TEXT_SIZE + 1)
        height += 1.1 * LINE_HEIGHT * len(title.splitlines()) + 0.08
    style.as_written(figure)
    return height


def saved(figure: Figure, kind: Literal["svg", "pdf", "png"], dpi: int = _DOTS_PER_INCH) -> bytes:
    """Without a date, so that the same result gives the same file."""
    file = BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}[kind]
    with _settings(), warnings.catch_warnings():
        if kind == "svg":  # which holds text, for the viewer's own fonts to draw
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format=kind, metadata=undated, dpi=dpi)
    return file.getvalue()
