"""Rows of a file that are not data: blank rows, repeated headers, footnotes and totals."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aucdiff.data.columns import Table
from aucdiff.data.number_text import parse_number
from aucdiff.data.wording import shown
from aucdiff.errors import InputError

_TOTAL = re.compile(
    r"(?i)(grand |sub ?)?(totals?|sum|summe|gesamt|mean|average|avg|median)\b.{,12}"
)
_LAST_ROWS = 10


def data_rows(table: Table, label: int) -> Table:
    """The table without the rows that plainly are not data. A totals row is an error."""
    labels = table.columns[label]
    # Only rows with an odd label are looked at, so that a clean file costs nothing.
    odd = [c for c in labels.cat.categories if c.strip("\ufeff \t\x1a") in ("", table.names[label])]
    suspects = np.flatnonzero(labels.isin(odd) | labels.isna() if odd else labels.isna())
    blank, repeated = np.ones((2, len(suspects)), bool)
    for name, column in zip(table.names, table.columns, strict=True):
        texts = _texts(column.iloc[suspects])
        blank &= texts == ""
        repeated &= texts == ("" if name.startswith("Unnamed: ") else name)
    keep = np.ones(len(labels), bool)
    keep[suspects[blank | repeated]] = False
    notes = _check_last_rows(table, label, keep)
    if keep.all():
        return table
    if not keep.any():
        raise InputError(f"There are no rows below the header of {table.source}.")
    kept = np.flatnonzero(keep)
    columns = [column.iloc[kept] for column in table.columns]
    return replace(table, columns=columns, place=lambda row: table.place(kept[row]), notes=notes)


def _check_last_rows(table: Table, label: int, keep: np.ndarray) -> list[str]:
    """Refuse totals, and take footnotes out of `keep`."""
    start = max(0, len(keep) - 1000)
    last = (start + np.flatnonzero(keep[start:]))[::-1][:_LAST_ROWS]
    cells = np.column_stack([_texts(column.iloc[last]) for column in table.columns])
    recent = table.columns[label].iloc[start:].value_counts()
    notes: list[str] = []
    for row, texts in zip(last.tolist(), cells.tolist(), strict=True):
        own_label = table.columns[label].iloc[row]
        if texts[label] and recent[own_label] > 1:
            break
        filled = [text for text in texts if text]
        if len(filled) == 1 and re.search(r"[^\W\d].* |^#", filled[0]):
            keep[row] = False
            notes.append(f"Left out the text below the table: {shown(filled[0])}.")
            continue
        words = [text for text in filled if _TOTAL.fullmatch(text)]
        if words or _sums_the_labels(own_label, table.columns[label].value_counts()):
            raise InputError(
                f"There is a totals row at {table.place(row)} "
                f"({shown(words[0] if words else texts[label])}). Remove it."
            )
    return notes


def _sums_the_labels(own_label: Any, counts: pd.Series) -> bool:
    """Whether one label is the sum or the mean of all the others."""
    numbers = {name: parse_number(name, ".") for name in counts.index[:20] if name.strip()}
    own = numbers.pop(own_label, None)
    others = {name: n for name, n in numbers.items() if n is not None and abs(n) < 1e9}
    rows = sum(int(counts[name]) for name in others)
    if own is None or rows < 10 or own in others.values():
        return False
    total = sum(number * int(counts[name]) for name, number in others.items())
    return own == total or (isinstance(own, float) and abs(own - total / rows) < 0.006)


def _texts(cells: pd.Series) -> np.ndarray:
    texts = ["" if pd.isna(cell) else str(cell).strip("\ufeff \t\xa0\x1a") for cell in cells]
    return np.array(texts, dtype=object)
