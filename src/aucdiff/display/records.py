"""Whole tables at full precision, for programs and spreadsheets: JSON and CSV."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aucdiff.data.wording import plain
from aucdiff.display.phrasing import visible

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"\s*(?![-+]?[\d.]+$)[-+=@]")


def to_json(result: "Comparison") -> str:
    return tables_json({"areas": result.areas, "differences": result.differences}, result.notes)


def tables_json(tables: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> str:
    """One strict object: each table as a list of records, with null for what is not finite."""
    records = {title: _records(table) for title, table in tables.items()}
    return json.dumps({**records, "notes": list(notes)}, allow_nan=False, default=_as_json)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = [
        (cells.astype(object).where(np.isfinite(cells), None) if cells.dtype.kind == "f" else cells)
        for _, cells in table.items()
    ]
    names, rows = list(table), zip(*(cells.tolist() for cells in columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _as_json(value: Any) -> Any:
    """Names may be NumPy scalars, or dates."""
    return plain(value) if isinstance(value, np.number | np.bool_) else str(value)


def to_csv(table: pd.DataFrame) -> str:
    """Names are kept from acting as formulas or terminal escapes. NaN is an empty cell."""
    safe = {
        title: cells.map({value: _as_cell(value) for value in cells.unique()}.__getitem__)
        for title, cells in table.items()
        if cells.dtype.kind == "O"
    }
    return table.assign(**safe).to_csv(index=False, lineterminator="\n")


def _as_cell(value: Any) -> str:
    text = visible(str(value))
    return f"'{text}" if _FORMULA.match(text) else text
