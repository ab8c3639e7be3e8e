"""The cells of delimited text as numbers or names, without the rows that are not data."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aucdiff.data.wording import counted, shown
from aucdiff.errors import InputError
from aucdiff.kernels.threads import each
from aucdiff.reading.columns import Column, ColumnTable
from aucdiff.reading.formats.number_text import MISSING_SPELLINGS, NO_FLOAT, Notation, parse_number

_TOTAL = re.compile(r"(?i)(grand |sub ?)?(totals?|sum|summe|gesamt|mean|average|avg|median)\b")
_PADDING = "\ufeff \t\xa0\x1a"
_LAST_ROWS = 10
_FEW_LABELS = 20


def converted(table: ColumnTable, of_names: set[str], label: str | None) -> ColumnTable:
    """`table` has Arrow's columns, of which some may be numbers already."""

    def convert(column: Column) -> Column:
        cells = column.values
        if column.name in of_names:
            cells = as_names(cells)
        elif cells.type == pa.string():
            numbers = as_numbers(cells, column.notation or Notation())
            if column.name != label or numbers.type != pa.string():  # a class may be called NA
                cells = numbers
        return replace(column, values=_series(cells))

    table = _data_rows(table, label) if table.columns else table
    return replace(table, columns=each(convert, table.columns, len(table)))


def as_numbers(cells: pa.ChunkedArray, notation: Notation) -> pa.ChunkedArray:
    """Text as integers, floats or booleans, if Arrow can tell. The rest is for `parse_numbers`."""
    if (integers := _cast(cells, pa.int64())) is not None:
        return integers
    cells = pc.ascii_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_SPELLINGS)), None, cells)
    for kind in (pa.int64(), pa.bool_()):
        if (converted := _cast(cells, kind)) is not None:
            return converted
    dotted = cells
    if notation.mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return cells
        dotted = pc.replace_substring(cells, ",", ".")
    parts = (cells[:100], cells)
    if all(pc.all(pc.match_substring_regex(part, NO_FLOAT), min_count=0).as_py() for part in parts):
        return cells
    return cells if (floats := _cast(dotted, pa.float64())) is None else floats


def as_names(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids or groups as integers, if that loses nothing of their spelling."""
    cells = pc.ascii_trim_whitespace(cells)
    integers = _cast(cells, "int64")
    return integers if integers is not None and integers.cast("string").equals(cells) else cells


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        cells[:100].cast(kind)  # failing on every row is slow
        return cells.cast(kind)
    except ValueError:
        return None


def _series(cells: pa.ChunkedArray) -> pd.Series:
    """In NumPy where that loses nothing: a gap would round large integers to floats."""
    if cells.type == pa.float64() or (cells.type != pa.string() and not cells.null_count):
        # NumPy asks for large pages, so it joins chunks faster than Arrow does.
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks]
        return pd.Series(np.concatenate(chunks or [cells.to_numpy()]), copy=False)
    return pd.Series(pd.arrays.ArrowExtensionArray(cells), copy=False)


def _data_rows(table: ColumnTable, label: str | None) -> ColumnTable:
    """Without blank rows, repeated headers and footnotes. A totals row is an error."""
    columns = [column.values for column in table.columns]
    keep, notes = np.ones(len(table), bool), []
    # A column that parsed as numbers throughout proves that every row is data.
    if all(column.type == pa.string() for column in columns):
        at = len(columns) - 1 if label is None else table.names.index(label)
        trimmed = pc.utf8_trim(columns[at], _PADDING)
        suspects = np.flatnonzero(pc.is_in(trimmed, pa.array(["", table.names[at]])))
        blank, repeated = np.ones((2, len(suspects)), bool)
        for name, column in zip(table.names, columns, strict=True):
            if not (blank | repeated).any():
                break
            texts = _texts(column.take(suspects))
            blank &= texts == ""
            repeated &= texts == ("" if name.startswith("Unnamed: ") else name)
        # Without its label, a row that is empty in the columns read may be a case without a score.
        keep[suspects[repeated | (blank & (label is not None or len(columns) > 1))]] = False
        if label is None and len(columns) > 1 and blank.any():
            notes.append(f"Left out {counted(int(blank.sum()), 'empty row')} of {table.source}.")
    if label is not None or len(columns) > 1:
        notes += _check_last_rows(table, keep, label)
    if keep.all():
        return table
    return replace(table.take(np.flatnonzero(keep)), notes=notes)


def _check_last_rows(table: ColumnTable, keep: np.ndarray, label: str | None) -> list[str]:
    """Refuse totals, and take footnotes out of `keep`."""
    start = max(0, len(keep) - 1000)
    last = (start + np.flatnonzero(keep[start:]))[::-1][:_LAST_ROWS]
    labels = None if label is None else table.columns[table.names.index(label)].values
    recent = Counter([] if labels is None else _texts(labels[start:]))
    has_classes = 0 < len(recent) <= _FEW_LABELS
    notes: list[str] = []
    for row in last.tolist():
        own_label = "" if labels is None else _texts([labels[row]])[0]
        if own_label and recent[own_label] > 1:
            break
        texts = _texts(column.values[row] for column in table.columns)
        filled = [text for text in texts if text]
        if len(filled) == 1 and re.search(r"[^\W\d].* |^#", filled[0]):
            keep[row] = False
            notes.append(f"Left out the text below the table: {shown(filled[0])}.")
            continue
        # Where no odd class gives the row away, the word must stand alone, and only there.
        words = [
            text
            for text, column in zip(texts, table.columns, strict=True)
            if (has_classes and _TOTAL.match(text) and len(text) < 20)
            or (_TOTAL.fullmatch(text) and pc.sum(pc.equal(column.values, text)).as_py() == 1)
        ]
        if words or (has_classes and _sums_the_labels(own_label, _series(labels))):
            raise InputError(
                f"There is a totals row at {table.place(row)} "
                f"({shown(words[0] if words else own_label)}). Remove it."
            )
        if not has_classes:
            break
    return notes


def _sums_the_labels(own_label: str, labels: pd.Series) -> bool:
    """Whether one label is the sum or the mean of all the others."""
    counts = labels.value_counts().rename(str).iloc[:_FEW_LABELS]
    numbers = {name: parse_number(name, ".") for name in counts.index if name.strip()}
    own = numbers.pop(own_label, None)
    others = {name: n for name, n in numbers.items() if n is not None and abs(n) < 1e9}
    rows = sum(int(counts[name]) for name in others)
    if own is None or rows < 10 or own in others.values():
        return False
    total = sum(number * int(counts[name]) for name, number in others.items())
    return own == total or (isinstance(own, float) and abs(own - total / rows) < 0.006)


def _texts(cells: Iterable[pa.Scalar]) -> np.ndarray:
    texts = [str(cell).strip(_PADDING) if cell.is_valid else "" for cell in cells]
    return np.array(texts, dtype=object)
