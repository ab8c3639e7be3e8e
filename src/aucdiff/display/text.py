"""A document as plain text, 100 columns wide."""

import re
import textwrap
import unicodedata
from typing import TYPE_CHECKING

from aucdiff.display.content import content
from aucdiff.display.document import Document, Table

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

WIDTH = 100
_INDENT = _GUTTER = "  "
_NARROWEST_NAMES = 12
# Documents hold no control characters, so these can stand in while textwrap counts and breaks.
_SECOND_COLUMN, _GLUE = "\0", "\1"
_KEPT_TOGETHER = re.compile(r"\b(p [=<] |[\d.]+ to (?=[-\d]))")


def to_text(result: "Comparison") -> str:
    return render(content(result))


def render(document: Document) -> str:
    blocks = [wrapped(sentence) for sentence in document.verdict]
    blocks += [[*wrapped(p.heading), *bullets(p.sentences)] for p in document.findings]
    blocks += [_table(table) for table in document.tables]
    blocks += [wrapped(f"{label}: {text}") for label, text in document.background.items()]
    if document.notes:
        blocks.append(["Notes", *bullets(document.notes)])
    return "\n\n".join("\n".join(lines) for lines in blocks)


def columns(text: str) -> int:
    """How wide a terminal draws this."""
    return len(text) if text.isascii() else sum(map(_letter_columns, text))


def _letter_columns(letter: str) -> int:
    if unicodedata.category(letter) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1


def wrapped(text: str, first: str = "", rest: str = "", width: int = WIDTH) -> list[str]:
    if columns(first + text) <= width:
        return [first + text]
    padded = "".join(letter + _SECOND_COLUMN * (_letter_columns(letter) == 2) for letter in text)
    lines = textwrap.wrap(
        _KEPT_TOGETHER.sub(lambda found: found[0].replace(" ", _GLUE), padded),
        width - (padded != text),  # a break may part a wide letter from its second column
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
    )
    return [line.replace(_SECOND_COLUMN, "").replace(_GLUE, " ") for line in lines]


def bullets(sentences: list[str]) -> list[str]:
    return [line for sentence in sentences for line in wrapped(sentence, "  - ", "    ")]


def _table(table: Table) -> list[str]:
    indent = _INDENT * (2 if any(group.heading for group in table.groups) else 1)
    rows = [table.columns, *(row for group in table.groups for row in group.rows)]
    widths = [max(map(columns, cells)) for cells in zip(*rows, strict=True)]
    numbers = sum(widths[1:]) + len(_GUTTER) * (len(widths) - 1)
    widths[0] = min(widths[0], max(WIDTH - len(indent) - numbers, _NARROWEST_NAMES))

    def line(row: list[str]) -> list[str]:
        # A name too long for its column stands above its numbers, whole.
        above = wrapped(row[0], indent, indent) if columns(row[0]) > widths[0] else []
        cells: list[str] = []
        for cell, width, left in zip(row, widths, table.holds_words, strict=True):
            cell = "" if above and not cells else cell
            padding = " " * (width - columns(cell))
            cells.append(cell + padding if left else padding + cell)
        return above + wrapped((indent + _GUTTER.join(cells)).rstrip(), rest=indent * 2)

    lines = [*wrapped(table.title), *line(table.columns)]
    for group in table.groups:
        lines += wrapped(group.heading, _INDENT, _INDENT) if group.heading else []
        lines += [part for row in group.rows for part in line(row)]
    return lines + [part for note in table.footnotes for part in wrapped(note, _INDENT, _INDENT)]
