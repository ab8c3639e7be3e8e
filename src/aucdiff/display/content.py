"""What is said about a comparison, in the order that it is said. Every format renders this."""

from typing import TYPE_CHECKING

import numpy as np

from aucdiff.data.wording import counted
from aucdiff.display import sentences, tallies
from aucdiff.display.document import Document, Passage
from aucdiff.display.methods import method_line, scope
from aucdiff.display.phrasing import joined, name, visible
from aucdiff.display.tables import areas_table, differences_table
from aucdiff.display.view import View

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

ROWS_ON_SCREEN = 100
_MOST_DATASETS_NAMED = 3
_MOST_PAIRS_SPELLED_OUT = 3


def content(result: "Comparison", most_rows: int = ROWS_ON_SCREEN) -> Document:
    """`most_rows` bounds each table."""
    view = View(result)
    tables = [areas_table(view, most_rows)]
    if len(view.pairs):
        tables.append(differences_table(view, most_rows))
    return Document(
        verdict=_verdict(view),
        findings=_findings(view) if len(view.pairs) else [],
        tables=tables,
        data=_data(view),
        method=method_line(view),
        notes=[visible(note) for note in result.notes] + _separate_tests(view),
    )


def _main_datasets(view: View) -> list[int | slice]:
    """A few data sets are told one by one. Many are counted."""
    few = view.dataset_count <= _MOST_DATASETS_NAMED
    return list(range(view.dataset_count)) if few else [slice(None)]


def _verdict(view: View) -> list[str]:
    verdict = []
    for dataset in _main_datasets(view):
        counting = isinstance(dataset, slice)
        outcome = tallies.leaders if counting else sentences.standing
        metrics_by_outcome: dict[str, list[str]] = {}
        for index, metric in enumerate(view.metrics):
            told = outcome(view, (dataset, view.main_class, index))
            metrics_by_outcome.setdefault(told, []).append(metric)
        place = _place(view, dataset, view.main_class)
        verdict += [
            f"On {joined(metrics)}{place}, {told}" for told, metrics in metrics_by_outcome.items()
        ]
    return verdict


def _place(view: View, dataset: int | slice, class_index: int | None) -> str:
    place = view.place(None if isinstance(dataset, slice) else dataset, class_index)
    return f" ({place})" if place else ""


def _findings(view: View) -> list[Passage]:
    passages = []
    for dataset in _main_datasets(view):
        for index, metric in enumerate(view.metrics):
            where = (dataset, view.main_class, index)
            if isinstance(dataset, slice):
                told = tallies.by_pair(view, where, "data sets")
            elif np.isnan(view.areas[0][where]):
                continue
            elif len(view.pairs) * view.dataset_count <= _MOST_PAIRS_SPELLED_OUT:
                pairs = view.ordered_pairs(where, len(view.pairs))
                told = [sentences.about_pair(view, *pair, where) for pair in pairs]
            else:
                told = sentences.overview(view, where)
            passages.append(Passage(metric + _place(view, dataset, view.main_class), told))
    if view.design.classes and view.dataset_count == 1:
        for index, metric in enumerate(view.metrics):
            told = tallies.by_pair(view, (0, slice(view.main_class), index), "classes")
            passages.append(Passage(f"{metric}, class by class", told))
    return passages


def _data(view: View) -> str:
    design = view.design
    text = f"{counted(len(view.models), 'model')} on {counted(design.rows, 'row')}"
    if design.datasets:
        text += f" in {counted(view.dataset_count, 'data set')}"
    if design.classes:
        text += f", with {view.main_class:,} classes."
    else:
        positives = int(view.rows[..., 0].sum())
        text += f": {positives:,} positive (label {name(design.positive)}) and "
        text += f"{design.rows - positives:,} negative."
    return " ".join([text, *scope(view)])


def _separate_tests(view: View) -> list[str]:
    many = {"data set": view.dataset_count > _MOST_DATASETS_NAMED, "class": view.class_count > 1}
    places = [place for place, several in many.items() if several]
    return [tallies.chance_findings(view, joined(places))] if places and len(view.pairs) else []
