"""One file as a table: the choice of its reader, and those of NumPy, statistics and sheets."""

import csv
import gzip
import hashlib
import io
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported, SheetVisibleEnum

from aucdiff.data.labels import label_key
from aucdiff.data.options import MAX_EMPTY_CELLS
from aucdiff.data.roles import NUMBERS
from aucdiff.data.rows import Origin, stamp_of
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError, import_extra
from aucdiff.reading.columns import ColumnTable, name_key, present, table_of
from aucdiff.reading.formats.content import SUPPORTED, Content, Text
from aucdiff.reading.formats.delimited import read_delimited
from aucdiff.reading.formats.json_rows import read_json
from aucdiff.reading.request import Wanted

if TYPE_CHECKING:
    import pandas as pd

_READSTAT = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_CARD = 80  # bytes, of which a SAS transport file has a whole number


def read_table(path: str, wanted: Wanted) -> tuple[ColumnTable, Origin]:
    source = "standard input" if path == "-" else path
    file = Path(os.path.expanduser(path)).absolute()
    stamp, sha256 = None if path == "-" else stamp_of(str(file)), None
    content, kind = Content(file), "Parquet folder"
    if stamp is None:
        wanted.meanwhile()  # a pipe may keep us waiting
    try:
        if path == "-" or not file.is_dir():
            if stamp is None:  # a pipe can be read only once
                piped = sys.stdin.buffer.read() if path == "-" else file.read_bytes()
                content, sha256 = Content(piped), hashlib.sha256(piped).hexdigest()
            if content.head().startswith(b"\x1f\x8b"):
                with content.open() as stream:
                    content = Content(gzip.decompress(stream.read()))
            kind = content.format()
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        local = " Only local files are read: download it first." if "://" in path else ""
        raise InputError(f"Cannot read {source}: {cause}.{local}") from None
    is_about_sheet = wanted.request.sheet is not None and wanted.for_scores
    if is_about_sheet and kind != "Excel" and not wanted.with_truth:
        raise InputError(f"{option('sheet')} is for spreadsheets, and {source} is not one.")
    if kind not in ("text", "Parquet"):
        wanted.meanwhile()
    try:
        table = _read(kind, content, source, file, wanted)
    except (InputError, ImportError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # each library has its own, and a panic in Rust is no Exception
        if kind == "text":
            raise
        what = "a spreadsheet" if kind == "Excel" else kind
        raise InputError(f"Cannot read {source} as {what}: {error}") from None
    pa.default_memory_pool().release_unused()  # Arrow would keep it from NumPy, which is next
    return table, Origin(path, str(file), len(table), stamp, sha256)


def _read(kind: str, content: Content, source: str, file: Path, wanted: Wanted) -> ColumnTable:
    stem = file.name.partition(".")[0]
    if kind == "text":
        table = read_delimited(Text.of(content), source, wanted)
        if table.names == ["column_0"] and stem and not wanted.landmark:  # a bare list of numbers
            return replace(table, columns=[replace(table.columns[0], name=stem)])
        return table
    if kind == "NumPy":
        return _numpy(content, source, stem, wanted)
    if kind == "Excel":
        return _spreadsheet(content, source, wanted)
    if kind in _READSTAT:
        return _statistics(kind, content, source, wanted)
    if kind == "JSON":
        return read_json(content, source, wanted)
    if kind in ("Parquet", "Parquet folder", "Feather"):
        from aucdiff.reading.formats import arrow_files  # only now, to keep start-up short

        if kind == "Parquet folder":
            return arrow_files.read_folder(file, source, wanted)
        read = arrow_files.read_parquet if kind == "Parquet" else arrow_files.read_feather
        return read(content, source, wanted)
    raise InputError(f"Cannot read {source}: it is {kind}, which is unsupported. {SUPPORTED}")


def _numpy(content: Content, source: str, stem: str, wanted: Wanted) -> ColumnTable:
    ignored: tuple[str, ...] = ()
    with content.open() as stream:
        loaded = np.load(stream, allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            # These are never loaded, so they may have any shape or type.
            ignored = present(loaded.files, wanted.request.roles).get("ignore", ())
            names = [name for name in loaded.files if name not in ignored]
            arrays = {name: array for name in names if (array := loaded[name]).ndim}
        elif loaded.dtype.names:
            arrays = {name: loaded[name] for name in loaded.dtype.names}
        elif wanted.has_labels and not wanted.for_scores and loaded.ndim == 1:
            arrays = {wanted.request.roles["label"][0]: loaded}
        else:
            arrays = {stem or "model": loaded}
    for name, array in arrays.items():
        if array.ndim > 2 or array.ndim == 0:
            remedy = f" Leave it out with {option('ignore')}." if len(arrays) > 1 else ""
            raise InputError(
                f"Expected a row for each case in {source}, but {name!r} has shape "
                f"{array.shape}.{remedy}"
            )
    arrays = {name: a[:, 0] if a.shape[1:] == (1,) else a for name, a in arrays.items()}
    if wanted.for_scores:
        wanted.roles_in(list(arrays), source)  # refuses a file without the label
    return replace(table_of(arrays, source), unread=list(ignored))


def _statistics(kind: str, content: Content, source: str, wanted: Wanted) -> ColumnTable:
    """SPSS, Stata and SAS, which store every number as a float, and may give codes value labels."""
    read = getattr(import_extra("pyreadstat", "readstat"), _READSTAT[kind])
    with tempfile.TemporaryDirectory() as folder:
        path = content.data
        if isinstance(path, bytes):
            (Path(folder) / "table").write_bytes(path)
            path = Path(folder) / "table"
        frame, about = read(str(path))
    if kind == "SAS transport":
        _refuse_cut_transport(content, len(frame), sum(about.variable_storage_width.values()))
    request = wanted.request
    roles = wanted.roles_in(list(frame.columns), source)
    role_of = {name: role for role, names in roles.items() for name in names}
    classes = [request.rules.positive, *request.rules.negative, *request.rules.competing]
    given = dict.fromkeys(roles.get("label", ()), classes)
    for name, values in request.where.items():
        for own in present(list(frame.columns), {"where": (name,)}).get("where", ()):
            given[own] = [*given.get(own, ()), *values]
    groups = {name for role in ("model", "dataset", "slices") for name in roles.get(role, ())}
    for name, column in frame.items():
        if name not in role_of:
            if about.variable_measure.get(name) == "nominal":
                frame[name] = column.astype("category")  # which is never taken for a model
        elif role_of[name] not in ("scores", *NUMBERS):
            words = about.variable_value_labels.get(name, {})
            frame[name] = _decoded(column, words, given.get(name, []), name in groups)
    return wanted.narrowed(table_of(frame, source))


def _decoded(
    column: "pd.Series", words: dict[Hashable, str], given: Iterable[object], is_group: bool
) -> "pd.Series":
    """Value labels for groups, and where the user gave one. A value that is a code stays a code."""
    if column.dtype != float:
        column = column.mask(column == "")
    elif (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    keys = set(map(label_key, given))
    codes = {code for code in column.dropna().unique() if label_key(code) in keys} if words else ()
    taken = set(map(label_key, codes))
    if not words or not (is_group or (keys - taken) & set(map(label_key, words.values()))):
        return column

    def name(code: Hashable) -> str:
        word = words.get(code, str(code))
        if code in codes:
            return str(code)
        return f"{word} (code {code})" if label_key(word) in taken else word

    return column.astype(object).map(name, na_action="ignore")


def _refuse_cut_transport(content: Content, rows: int, row_bytes: int) -> None:
    """Only spaces may follow the last row. From version 8, the header also counts the rows."""
    data = content.mapped()
    start = data.find(b"HEADER RECORD*******OBS") + _CARD
    stated = re.match(rb"HEADER RECORD\*{7}OBSV8[^!]*!{7} +(\d+)", data[start - _CARD : start])
    rest = data[start + rows * row_bytes :][:_CARD]
    is_part_of_row = rest.strip() and b"HEADER RECORD" not in data[start + rows * row_bytes :][:160]
    if len(data) % _CARD or is_part_of_row or (stated and int(stated[1]) > rows):
        raise ValueError(f"it is cut short after {rows:,} rows. Copy or export it again.")


_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?!</)')


def _spreadsheet(content: Content, source: str, wanted: Wanted) -> ColumnTable:
    """By the same rules as delimited text."""
    sheet = wanted.request.sheet if wanted.for_scores else None
    _refuse_stray_cells(content, source)
    with content.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
    name = _named_sheet(book, sheet, source) if sheet is not None else None
    name = name or _sheet_with_label(book, wanted.landmark, source)
    rows = _cells(book, name)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    as_text = Text(text.getvalue().encode())
    return read_delimited(as_text, f"{source}, sheet {shown(name)}", wanted, is_sheet=True)


def _refuse_stray_cells(content: Content, source: str) -> None:
    """A sheet is loaded as one rectangle, which a single far cell can make too large to hold."""
    with content.open() as stream:
        if not zipfile.is_zipfile(stream):
            return
        archive = zipfile.ZipFile(stream)
        for part in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                continue
            cells = _FILLED_CELL.findall(archive.read(part)) or [(b"A", b"1")]
            letters = max({letters for letters, _ in cells}, key=lambda own: (len(own), own))
            width = sum((letter - 64) * 26**k for k, letter in enumerate(letters[::-1]))
            height = int(cells[-1][1])
            if width * height - 10 * len(cells) > MAX_EMPTY_CELLS:
                raise InputError(
                    f"A sheet of {source} reaches to column {letters.decode()} and row {height}, "
                    f"but nearly all of it is empty, and the limit is {MAX_EMPTY_CELLS:,} empty "
                    "cells. Delete the stray cells far from the table, or save it as CSV."
                )


def _cells(book: CalamineWorkbook, name: str) -> list[list[object]]:
    """The sheet from A1. A cell merged down several rows has its value in each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows: list[list] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _named_sheet(book: CalamineWorkbook, sheet: str | int, source: str) -> str:
    for position, name in enumerate(book.sheet_names):
        if sheet == position if isinstance(sheet, int) else name_key(sheet) == name_key(name):
            return name
    raise InputError(
        f"There is no sheet {shown(sheet)} in {source}. Its sheets are {listed(book.sheet_names)}."
    )


def _sheet_with_label(book: CalamineWorkbook, label: str | None, source: str) -> str:
    """The one sheet with the label column. Else the first, whose columns the message lists."""
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = names or book.sheet_names
    if not names:
        raise InputError(f"There is nothing in {source}.")
    if label is None:
        filled = [
            name
            for name in names
            if book.get_sheet_by_name(name, load_merged_cells=False).height > 1
        ]
        if len(filled) > 1:
            raise InputError(
                f"{source} has the sheets {listed(filled)}. Choose one with {option('sheet')}, "
                "or save it as CSV."
            )
        return (filled or names)[0]
    holding = [name for name in names if len(names) > 1 and _has_column(book, name, label)]
    if len(holding) > 1:
        raise InputError(
            f"The sheets {listed(holding)} of {source} each have a column {shown(label)}. "
            f"Choose one with {option('sheet')}."
        )
    return (holding or names)[0]


def _has_column(book: CalamineWorkbook, name: str, label: str) -> bool:
    """Whether the label's name stands above some numbers, as it does not on a sheet of notes."""
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=200)
    for k, row in enumerate(rows):
        if name_key(label) in (name_key(_cell_text(cell)) for cell in row):
            below = (_cell_text(cell) for later in rows[k + 1 : k + 5] for cell in later)
            return any(text[-1:].isdigit() for text in below)
    return False


def _cell_text(cell: object) -> str:
    """One line, so that lines number the rows. A float keeps every digit."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else " ".join(str(cell).split())
