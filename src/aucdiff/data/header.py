"""Where a delimited table starts and how it is split, found from the label column's name."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from aucdiff.data.columns import name_key
from aucdiff.data.number_text import parse_number

SEPARATORS = ",;\t| "
_SAMPLE_ROWS = 200


@dataclass
class Header:
    separator: str
    names: list[str]
    last_line: int  # of the header, counted from 1
    sample: list[list[str]]  # the first rows of data
    width: int  # of the widest row near the top, empty cells included


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line number and cells, without the blank lines that pandas skips too."""
    text = ""

    def remembered() -> Iterator[str]:
        nonlocal text
        for text in lines:  # noqa: UP028
            yield text

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True)
    blank = " \t\r\n" if separator == " " else " \t\r\n".replace(separator, "")
    try:
        for cells in reader:
            if text.strip(blank):
                yield reader.line_num, cells
    except csv.Error:  # an unclosed quote; the full read reports it
        return


def find_header(lines: list[str], label: str, separators: str = SEPARATORS) -> Header:
    """The first row that holds the label column and heads a table.

    If there is none, the likeliest header, so that the message can list its columns.
    """
    best: tuple[tuple[int, ...], str, list[tuple[int, list[str]]], int] | None = None
    key = name_key(label)
    for separator in separators:
        rows = list(islice(records(lines, separator), 2 * _SAMPLE_ROWS))
        rows = [row for row in rows if _filled(row[1])]
        widths = Counter(_filled(cells) for _, cells in rows[-_SAMPLE_ROWS:])
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        for k, (_, cells) in enumerate(rows[:_SAMPLE_ROWS]):
            has_label = key in map(name_key, cells)
            if not has_label and k > 30:
                continue
            wide = usual > 1 and _filled(cells) >= max(2, usual - 1)
            # A title or a note may hold the label's name, but no numbers follow it.
            heads = wide and any(_numbers(below) for _, below in rows[k + 1 : k + 2])
            fits = has_label and (separator != " " or wide)
            rank = (fits and heads, fits, wide, separator != " ", heads, -rows[k][0], usual)
            if best is None or rank > best[0]:
                best = rank, separator, rows, k
            if fits and heads:
                break
    if best is None:
        return Header(separators[0], [], 0, [], 0)
    _, separator, rows, k = best
    sample = [cells for _, cells in rows[k + 1 : k + 1 + _SAMPLE_ROWS]]
    last_line, names = rows[k][0], _names(rows[k][1], sample, separator)
    below = islice(records(lines[last_line:], separator), _SAMPLE_ROWS)
    width = max([len(names), *(len(cells) for _, cells in below)])
    return Header(separator, names, last_line, sample, width)


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _numbers(cells: list[str]) -> bool:
    return any(cell.strip() and parse_number(cell, ".") is not None for cell in cells)


def _names(cells: list[str], sample: list[list[str]], separator: str) -> list[str]:
    names = [" ".join(cell.replace("\ufeff", "").split()) for cell in cells]
    # R's write.table gives the column of row names no cell in the header.
    one_longer = [row for row in sample if len(row) == len(names) + 1]
    row_names = len({row[0] for row in one_longer}) == len(one_longer) > len(sample) / 2
    if separator == ",":  # an unquoted decimal comma also adds a cell
        row_names = row_names and any("." in cell for row in one_longer for cell in row)
    if row_names and any(row[-1].strip() for row in one_longer):
        names.insert(0, "")
    return [name or f"Unnamed: {k}" for k, name in enumerate(names)]
