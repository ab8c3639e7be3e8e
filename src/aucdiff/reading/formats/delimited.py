"""Splits delimited text into columns.

Arrow takes only rows of one length. Any other text is split by the csv module, row by row.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from aucdiff.data.roles import NUMBERS
from aucdiff.data.wording import shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import Column, ColumnTable, others
from aucdiff.reading.formats.content import LONG_TEXT, SUPPORTED, Text, beside
from aucdiff.reading.formats.header import SEPARATORS, Header, Record, find_header, records
from aucdiff.reading.formats.number_text import (
    MISSING_SPELLINGS,
    Notation,
    are_floats,
    decimal_mark,
    parse_number,
)
from aucdiff.reading.request import Wanted

_HEAD_CHARACTERS = 1 << 16
_BATCH_ROWS = 1 << 14
_NUMERIC_ROLES = ("label", "scores", *NUMBERS)


@dataclass(frozen=True)
class Dialect:
    """How one file is written, as its first rows show. Any block of its lines parses by it."""

    header: Header
    kept: list[int]  # the positions of the columns to read
    of_names: set[str]  # the columns of ids and groups, where 007 is not 7
    notation: Notation
    label: str | None

    @classmethod
    def of(cls, text: Text, source: str, wanted: Wanted, is_sheet: bool = False) -> "Dialect":
        _refuse_nul(text, source, _HEAD_CHARACTERS)
        with text.open() as stream:
            lines = stream.readlines(_HEAD_CHARACTERS) + list(islice(stream, 10))
        header = find_header(lines, wanted.landmark, "," if is_sheet else SEPARATORS)
        if not header.names:
            raise InputError(f"There is nothing in {source}.")
        if header.is_missing and wanted.landmark not in (None, *header.names):
            raise InputError(
                f"There is no header in {source}: its first row holds data. Add a row of names, "
                "or call the columns 'column_0', 'column_1' and so on."
            )
        roles = wanted.roles_in(header.names, source)
        is_all = len(lines) <= header.last_line + 1
        if is_all and not header.sample and not any(map(str.strip, lines[header.last_line :])):
            raise InputError(f"There are no rows below the header of {source}.")
        named = set(chain(*roles.values()))
        kept = [
            k
            for k in wanted.positions(header.names, source, partial(has_fractions, header))
            if header.names[k] in named or not _is_long_text(header.cells(k))
        ]
        of_names = named.difference(*(roles.get(role, ()) for role in _NUMERIC_ROLES))
        given = wanted.request.decimal
        mark = given or decimal_mark(cell for row in header.sample for cell in row[:50])
        notation = Notation(mark, is_sheet or given is not None)
        return cls(header, kept, of_names, notation, roles.get("label", [None])[0])

    def likely_type(self, column: int) -> pa.DataType:
        """The type that the first rows suggest, if Arrow can parse it without a doubt."""
        name, cells = self.header.names[column], self.header.cells(column)
        if name in self.of_names:
            return pa.string()
        if name == self.label and set(cells) <= {"0", "1", "-1"}:
            return pa.int8()
        # Whole numbers are read as text, since fractions or gaps may come later.
        return pa.float64() if are_floats(cells, self.notation.mark or ".") else pa.string()


def _refuse_nul(text: Text, source: str, end: int) -> None:
    if (nul := text.data.find(b"\0", 0, end)) >= 0:
        line = text.data[:nul].count(b"\n") + 1
        raise InputError(
            f"Cannot read {source}: line {line} holds a NUL byte, so it is damaged, or is not "
            f"text nor any format that is supported. {SUPPORTED}"
        )


def has_fractions(header: Header, column: int) -> bool:
    cells = set(header.cells(column)[:20])
    return len(cells) > 4 and decimal_mark(cells) is not None


def _is_long_text(cells: list[str]) -> bool:
    if max(map(len, cells), default=0) <= LONG_TEXT:
        return False
    return 2 * sum(map(_is_numeral, cells)) < len(cells)


def _is_numeral(cell: str) -> bool:
    """A number in digits, and not a word for a missing one."""
    return any(map(str.isdigit, cell[:20])) and parse_number(cell, ".") is not None


def _are_rows(lines: bytes, count: int, separator: str) -> bool:
    """Whether each line is one of `count` rows, and the last leaves no quote open."""
    lines = lines.rstrip(b"\r\n")
    if np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1 != count:
        return False
    last = lines[lines.rfind(b"\n") + 1 :].decode()
    return len(list(records([*io.StringIO(last, newline=""), "\0"], separator))) == 2


def read_delimited(text: Text, source: str, wanted: Wanted, is_sheet: bool = False) -> ColumnTable:
    dialect = Dialect.of(text, source, wanted, is_sheet)
    unit = "row" if is_sheet else "line"
    return Lines(text, dialect, source, dialect.header.last_line, unit).table(wanted.meanwhile)


@dataclass(frozen=True)
class Lines:
    """The lines of a text, of which the first `skipped` are not data."""

    text: Text
    dialect: Dialect
    source: str
    skipped: int
    unit: str = "line"

    def table(self, meanwhile: Callable[[], object] = lambda: None) -> ColumnTable:
        dialect, names = self.dialect, self.dialect.header.names
        parsed = zip(dialect.kept, self._by_arrow(meanwhile) or self._by_rows(), strict=True)
        columns = [Column(names[k], cells, self.place, dialect.notation) for k, cells in parsed]
        table = ColumnTable(columns, self.source, self.place, others(names, dialect.kept))
        # Only now, since it imports pandas, which need not delay the parse.
        from aucdiff.reading.formats.text_cells import converted

        return converted(table, dialect.of_names, dialect.label)

    def place(self, row: int) -> str:
        line, _ = next(islice(self._records(), row, None), (self.skipped + row + 1, None))
        return f"{self.unit} {line} of {self.source}"

    def _by_arrow(self, meanwhile: Callable[[], object]) -> list[pa.ChunkedArray] | None:
        """The columns, or None if a row needs a closer look."""
        if not (spans := self.text.pieces(self.text.end_of(self.skipped))):
            return None
        texts = dict.fromkeys(self.dialect.kept, pa.string())
        likely = {k: self.dialect.likely_type(k) for k in self.dialect.kept}
        for types in [likely, texts] if likely != texts else [texts]:
            jobs = [partial(self._parse, start, end, types) for start, end in spans]
            with suppress(pa.ArrowInvalid):
                pieces = beside(meanwhile, jobs, self.text.likely_rows)
                columns = pa.concat_tables(pieces).columns[: len(types)]
                # Only the text tells a blank row from one that has NA in every cell.
                numeric = [column for column in columns if column.type != pa.string()]
                if not numeric or not all(column.null_count for column in numeric):
                    return columns
        return None

    def _parse(self, start: int, end: int, types: dict[int, pa.DataType]) -> pa.Table:
        """Some whole lines. Arrow's own threads would hold every cell of the file at once."""
        header, data = self.dialect.header, self.text.data

        def has(marks: bytes) -> bool:
            return data.find(marks, max(start - 1, 0), end) >= 0

        has_quotes = has(b'"')
        # Arrow does not skip spaces, so here it would find other cells than the csv module.
        spaces = [b' "'] if has_quotes and header.separator != " " else []
        if header.separator == " " or len(header.names) == 1:
            spaces += [b"  ", b"\n ", b" \n", b" \r"]
        if has(b"\0") or (spaces and has(b" ") and any(map(has, spaces))):
            raise pa.ArrowInvalid("stray characters")
        width = max(len(header.names), len(header.sample[0]) if header.sample else 0)
        types = types | dict.fromkeys(range(len(header.names), width), pa.null())  # trailing commas
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:end]),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=list(map(str, range(width)))),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={str(k): kind for k, kind in types.items()},
                null_values=MISSING_SPELLINGS,
                decimal_point=self.dialect.notation.mark or ".",
                include_columns=list(map(str, types)),
            ),
        )
        if has_quotes and not _are_rows(data[start:end], len(table), header.separator):
            raise pa.ArrowInvalid("a quote spans lines, and may be a stray one")
        return table

    def _by_rows(self) -> list[pa.ChunkedArray]:
        _refuse_nul(self.text, self.source, len(self.text.data))
        rows = (self._checked(line, cells) for line, cells in self._records())
        chunks: list[list[pa.Array]] = [[] for _ in self.dialect.kept]
        while batch := list(islice(rows, _BATCH_ROWS)):
            for own, cells in zip(chunks, zip(*batch, strict=True), strict=True):
                own.append(pa.array(cells, pa.string()))
        return [pa.chunked_array(own, pa.string()) for own in chunks]

    def _records(self) -> Iterator[Record]:
        with self.text.open() as stream:
            # No text holds a NUL, so a last row of one shows whether a quote was left open.
            below = chain(islice(stream, self.skipped, None), ["\0"])
            for line, cells in records(below, self.dialect.header.separator):
                if cells == ["\0"]:
                    return
                if cells[-1].endswith("\0"):
                    opened = self.skipped + line - len(cells[-1][:-1].splitlines() or [""])
                    raise InputError(
                        f"A quote at {self.unit} {opened} of {self.source} is never closed. "
                        "Close or remove it."
                    )
                yield self.skipped + line, cells

    def _checked(self, line: int, cells: list[str]) -> list[str]:
        """The kept cells of a row."""
        header = self.dialect.header
        separator, width = header.separator, len(header.names)
        if "\n" in "".join(cells):
            self._refuse_swallowed_rows(line, cells)
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"There are {len(cells)} cells at {self.unit} {line} of {self.source}, but "
                f"{width} in the header. Name every column, and quote any value that holds "
                f"{shown(separator)}."
            )
        count = len(cells) - (separator == " " and cells[-1] == "")
        if count < width:
            if (separator == " " or header.has_row_names) and any(map(_is_numeral, cells)):
                raise InputError(
                    f"There are {count} cells at {self.unit} {line} of {self.source}, but "
                    f"{width} in the other rows, and nothing shows which is missing. Write NA for "
                    "a missing value."
                )
            cells += [""] * (width - len(cells))
        return [cells[k] for k in self.dialect.kept]

    def _refuse_swallowed_rows(self, line: int, cells: list[str]) -> None:
        """Text may span lines, but not lines that mostly are whole rows once the quotes go."""
        separator, width = self.dialect.header.separator, len(self.dialect.header.names)
        unquoted = separator.join(c if "\n" in c else c.replace(separator, "") for c in cells)
        lines = [own for own in unquoted.split("\n") if own.strip()]
        # Prose has a space after its commas. A file that does too has one in its header.
        is_spaced = f"{separator} ".encode() in self.text.data[: self.text.end_of(self.skipped)]
        rows = [own.split(separator) for own in lines if is_spaced or f"{separator} " not in own]
        whole = [row for row in rows if len(row) >= width and not "".join(row[width:]).strip()]
        if len(lines) > 1 and 2 * sum(any(map(_is_numeral, row)) for row in whole) > len(lines):
            first = line - unquoted.count("\n")
            raise InputError(
                f"A quote at {self.unit} {first} of {self.source} is closed only at {self.unit} "
                f"{line}, so it swallows the rows between. Remove it, or quote that whole cell "
                "and double the quotes inside it."
            )
