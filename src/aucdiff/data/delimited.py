"""Reads delimited text into a table."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from aucdiff.data.columns import Roles, Table, find_columns
from aucdiff.data.header import SEPARATORS, Header, find_header, records
from aucdiff.data.labels import check_classes, label_key
from aucdiff.data.number_text import MISSING_WORDS, decimal_mark, parse_number
from aucdiff.data.other_rows import data_rows
from aucdiff.data.spelling import is_plain_integer
from aucdiff.data.wording import shown
from aucdiff.errors import InputError

_HEAD_CHARACTERS = 1 << 16
# Before pandas 3.1 the default parser is off by a bit, which makes ties. Since, it is exact.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
# From 3.1, pandas parses text several times faster into Arrow than into its other types.
_ARROW = _PANDAS >= (3, 1) and pd.StringDtype().storage == "pyarrow"
_TEXT = "large_string[pyarrow]" if _ARROW else object
NA_VALUES = sorted({w for word in MISSING_WORDS for w in (word, word.upper(), word.title())})
NA_VALUES.append("NaN")


def read_delimited(
    open_text: Callable[[], TextIO],
    source: str,
    roles: Roles,
    *,
    separators: str = SEPARATORS,
    unit: str = "line",
    utf8_file: Path | None = None,
) -> Table:
    """`open_text` starts the text afresh, so that none of it is kept just to number lines.

    `utf8_file` holds the same text. Given a path, pandas parses on several threads.
    """
    with open_text() as text:
        lines = text.readlines(_HEAD_CHARACTERS) + list(islice(text, 10))
        header = find_header(lines, str(roles.label), separators)
        if header.last_line != 1 or text.newlines not in ("\n", "\r\n"):
            utf8_file = None  # pandas would count the lines above the data another way
    if not header.names:
        raise InputError(f"There is nothing in {source}.")
    found = find_columns(Table(header.names, [], source), roles)
    if not header.sample:
        raise InputError(f"There are no rows below the header of {source}.")

    def rows_below() -> Iterator[tuple[int, list[str]]]:
        with open_text() as text:
            for line, cells in records(islice(text, header.last_line, None), header.separator):
                yield header.last_line + line, cells

    def place(row: int) -> str:
        line, _ = next(islice(rows_below(), row, None), (header.last_line + row + 1, None))
        return f"{unit} {line} of {source}"

    def refuse_extra_cells() -> None:
        for line, cells in rows_below():
            if any(map(str.strip, cells[len(header.names) :])):
                raise InputError(
                    f"There are {len(cells)} cells at {unit} {line} of {source}, but "
                    f"{len(header.names)} in the header. Name every column, and quote any "
                    f"value that holds {shown(header.separator)}."
                )

    def parse(width: int, ignore_rest: bool = False) -> list[pd.Series]:
        if utf8_file:
            with suppress(UnicodeDecodeError):  # only open_text puts up with stray bytes
                return _parse(utf8_file, header, found, decimal, width, ignore_rest)
        with open_text() as text:
            for _ in range(header.last_line):
                text.readline()
            return _parse(text, header, found, decimal, width, ignore_rest)

    label = header.names.index(found["label"][0])
    _refuse_scores_as_labels(_sampled(header, label))
    decimal = decimal_mark(cell for row in header.sample for cell in row[:50])
    try:
        columns = parse(header.width)
    except pd.errors.ParserError:  # a longer row, which is harmless if the rest of it is empty
        refuse_extra_cells()
        try:
            columns = parse(len(header.names), ignore_rest=True)
        except ValueError:
            raise InputError(f"A quote in {source} is never closed. Close or remove it.") from None
    if any(column.notna().any() for column in columns[len(header.names) :]):
        refuse_extra_cells()
    columns[label] = columns[label].cat.rename_categories(str)
    table = Table(header.names, columns[: len(header.names)], source, place, True, decimal)
    return data_rows(table, label)


def _parse(
    text: TextIO | Path,
    header: Header,
    found: dict[str, list[str]],
    decimal: str | None,
    width: int,
    ignore_rest: bool,
) -> list[pd.Series]:
    role_of = {name: role for role, names in found.items() for name in names}
    dtypes: dict[int, Any] = {}
    na_values = dict.fromkeys(range(width), NA_VALUES)
    for k, name in enumerate(header.names):
        role = role_of.get(name, "scores")
        if role in ("scores", "weights"):
            if any(re.fullmatch(r"-?\d{16,}", cell) for cell in _sampled(header, k)):
                dtypes[k] = object  # one gap would round them all to floats
            continue
        na_values[k] = []  # a class may be called NA
        cells = _sampled(header, k)
        integers = all(map(is_plain_integer, cells))
        if role in ("row_id", "cluster"):
            dtypes |= {} if integers else {k: _TEXT}  # 007 is not 7
        else:
            # pandas reads categories that all look numeric as numbers, but 1.10 is not 1.1.
            words = not _ARROW and any(parse_number(cell, ".") is None for cell in cells)
            dtypes[k] = "category" if role == "label" or integers or words else _TEXT
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are parsed later
        frame = pd.read_csv(
            text,
            sep=header.separator,
            header=None,
            skiprows=int(isinstance(text, Path)),
            compression=None,
            names=range(width),
            index_col=False,
            usecols=range(width) if ignore_rest else None,
            dtype=dtypes,
            na_values=na_values,
            keep_default_na=False,
            skipinitialspace=True,
            decimal=decimal or ".",
            **EXACT_FLOATS,
        )
    return [frame[k] for k in range(width)]


def _sampled(header: Header, column: int) -> list[str]:
    return [row[column].strip() for row in header.sample if column < len(row)]


def _refuse_scores_as_labels(cells: list[str]) -> None:
    """On the first rows, before millions of them are read as classes."""
    keys = {label_key(cell.replace(",", ".")) for cell in cells}
    fractions = [key for key in keys if isinstance(key, float) and not key.is_integer()]
    if len(fractions) > 20:
        check_classes(np.sort(fractions))
