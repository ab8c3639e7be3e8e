"""Whole tables at full precision, for programs and spreadsheets: JSON and CSV."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from aucdiff import __version__
from aucdiff.data.wording import option, plain
from aucdiff.errors import InputError
from aucdiff.report.document import visible
from aucdiff.report.results import Results
from aucdiff.report.view import View
from aucdiff.report.words import validation
from aucdiff.report.words.verdicts import gate_words
from aucdiff.results.gate import Gate

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"\s*(?![-+]?[\d.]+$)[-+=@]")
# A row of a record takes over two kilobytes while it is made.
MOST_RECORDED_GAPS = 500_000
_UNRECORDED = ("inputs", "sources", "datasets_share_ids", "bare_outcome")  # of a `Study`
_TABLES: dict[str, Callable[[Results], pd.DataFrame | None]] = {
    "areas": lambda results: results.tables.areas(),
    "estimates": lambda results: results.tables.estimates(),
    "differences": lambda results: results.tables.differences(),
    "best": lambda results: results.tables.best(),
    "replicates": lambda results: results.replicates,
    "between_slices": lambda results: results.between_slices,
    "follow_up": lambda results: results.follow_up,
    "alone_right": lambda results: None if results.is_pooled else results.alone_right,
    "operating_points": lambda results: results.cutoffs and results.cutoffs.points,
    "cutoff_differences": lambda own: own.cutoffs and own.cutoffs.rates.tables.differences(),
}


def whole_tables(results: Results, but: str = "") -> dict[str, pd.DataFrame]:
    """Those that this result has."""
    tables = {title: make(results) for title, make in _TABLES.items() if title != but}
    return {title: table for title, table in tables.items() if table is not None}


def chosen_table(results: Results, title: str | None) -> pd.DataFrame:
    """By default the differences; without any, the areas if they are all, or else the estimates."""
    metrics = results.tables.settings.metrics
    if title is None and results.cutoffs is not None:
        title = "operating_points"
    if title is None and len(results.study.models) > 1 and any(m.best != "ideal" for m in metrics):
        title = "differences"
    title = title or ("areas" if all(metric.in_areas_table for metric in metrics) else "estimates")
    if (table := _TABLES[title](results)) is None:
        raise InputError(f"This result has no table of {title.replace('_', ' ')}.")
    return table


def to_json(results: Results, gate: Gate | None = None) -> str:
    """A full record of the run: what went in, what was asked, and all that came out."""
    _check_size(results)
    settings, pooled = results.tables.settings, results.pooled
    asked = vars(settings) | vars(results.study)
    options = {key: value for key, value in asked.items() if key not in _UNRECORDED}
    metrics = [metric.name for metric in settings.metrics]
    record: dict[str, object] = {
        "version": __version__,
        "inputs": results.study.inputs(),
        "settings": {**options, "metrics": metrics, "columns": results.role_columns},
        **whole_tables(results),
        "notes": results.notes,
        "pooled": pooled and {**whole_tables(pooled), "notes": pooled.notes},
    }
    if results.validation is not None:
        view, found = View(results.leading, validating=True), results.validation()
        record["validation"] = {
            "verdict": validation.verdict(view, found),
            "findings": validation.findings(view, found),
            "tables": [asdict(validation.decision_table(view, found))],
            "faults": found.faults,
            "calibration_curve": found.curve,
            "calibration_errors": found.errors,
            "decision_curve": found.benefits,
            "operating_points": found.counts,
        }
    if results.cutoffs is not None:
        record["cutoffs"] = {"rule": results.cutoffs.rule, "prevalence": results.cutoffs.prevalence}
    if gate is not None:
        words = gate_words(View(results), gate)
        record["gate"] = {
            "requirement": gate.requirement,
            "met": words.met,
            "summary": words.heading,
            "reasons": words.sentences,
            "obstacles": gate.obstacles,
            "tests": gate.tests,
        }
    return json.dumps(record, allow_nan=False, default=_as_json)


def _check_size(results: Results) -> None:
    """Before any pair is tested."""
    pairs = len(results.study.models) - 1
    remedy = "Take one table at a time (--format csv --table best)"
    if results.tables.settings.reference is None:
        pairs = math.comb(len(results.study.models), 2)
        remedy += f"; or compare each model with one {option('reference')} and not all pairs"
    estimates = [own.estimates for own in results.tables.evidence]
    cells = sum(own.baseline.size for own in estimates if own.metric.best != "ideal")
    if pairs * cells > MOST_RECORDED_GAPS:
        raise InputError(
            f"The record would hold {pairs * cells:,} differences, and the limit is "
            f"{MOST_RECORDED_GAPS:,}. {remedy}."
        )


def tables_json(tables: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> str:
    return json.dumps({**tables, "notes": notes}, allow_nan=False, default=_as_json)


def _as_json(value: object) -> object:
    """A table as rows, with null for what is missing or not finite. Names may be of any type."""
    if not isinstance(value, pd.DataFrame):
        return plain(value) if isinstance(value, np.number | np.bool_) else str(value)
    titles, cells = list(value), value.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    cells[(cells == np.inf) | (cells == -np.inf)] = None
    return [dict(zip(titles, row, strict=True)) for row in cells.tolist()]


def to_csv(table: pd.DataFrame) -> str:
    """Names are kept from acting as formulas or terminal escapes. NaN is an empty cell."""
    safe = table.copy(deep=False)
    # By position, since a model may share its name with another column.
    for index, (_, cells) in enumerate(table.items()):
        if cells.dtype.kind == "O":
            texts = {value: _as_cell(value) for value in cells.unique()}
            safe.isetitem(index, cells.map(texts.__getitem__))
    return safe.to_csv(index=False, header=list(map(_as_cell, table)), lineterminator="\n")


def _as_cell(value: object) -> str:
    text = visible(str(value))
    return f"'{text}" if _FORMULA.match(text) else text
