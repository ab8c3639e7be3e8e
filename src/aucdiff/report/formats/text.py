"""A document as plain text, 100 columns wide."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from itertools import zip_longest

from aucdiff.errors import for_command, for_library
from aucdiff.report.document import Document, Table, lines_of
from aucdiff.report.results import Results
from aucdiff.report.view import View, Views
from aucdiff.report.words import outline
from aucdiff.report.words.verdicts import gate_words
from aucdiff.results.gate import Gate

WIDTH = 100
BRIEF_LINES, _MODELS_THAT_FIT = 30, 5
_INDENT = _GUTTER = "  "
_NARROWEST_WORDS, _SHORT_HEADING = 16, 8
# Documents hold no control characters, so these can stand in while textwrap counts and breaks.
_SECOND_COLUMN, _GLUE = "\0", "\1"
_NOT_ASCII = re.compile(r"[^ -~]")
_KEPT_TOGETHER = re.compile(r"\b(p [=<] |[\d.]+ to (?=[-\d])|\d+% CI)")


def to_text(
    results: Results, gate: Gate | None = None, *, verbose: bool = False, on_command: bool = False
) -> str:
    """`on_command` spells options as the command does."""
    views, spell = Views(results), for_command if on_command else for_library
    if verbose:
        return render(outline.with_methods(views, gate, folded=False), spell)
    # A further model takes a line in the leaderboard, and one among the gaps.
    further = min(len(views.main.models), outline.MODELS_IN_BRIEF) - _MODELS_THAT_FIT
    most = BRIEF_LINES + 2 * max(further, 0)
    more = "--verbose" if on_command else "to_text(verbose=True)"
    fitting = outline.brief(views, gate, lambda own: render(own, spell).count("\n") < most, more)
    return render(fitting, spell)


def gate_text(results: Results, gate: Gate) -> str:
    """For the command, where its output is not text."""
    return render(Document(gate=gate_words(View(results), gate)))


def render(document: Document, spell: Callable[[str], str] = for_command) -> str:
    document, blocks = document.spelled(spell), []
    if document.gate is not None:
        blocks.append(wrapped(document.gate.heading) + bullets(document.gate.sentences))
    blocks.append([line for sentence in document.verdict for line in wrapped(sentence)])
    if document.leaderboard is not None:
        blocks.append([document.leaderboard.title, *_table(document.leaderboard)])
    blocks.append(bullets(document.findings, ""))
    for section in document.sections:
        heading = wrapped(section.table.title) + bullets(section.sentences)
        lines = _table(section.table)
        blocks += [heading, lines] if section.sentences else [heading + lines]
    paragraphs = [f"Note: {note}" for note in document.notes]
    paragraphs += [f"{label}: {text}" for label, text in document.background.items()]
    blocks.append([line for text in paragraphs for line in wrapped(text, rest=_INDENT)])
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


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
    padded = _NOT_ASCII.sub(lambda c: c[0].ljust(columns(c[0]), _SECOND_COLUMN), text)
    lines = textwrap.wrap(
        _KEPT_TOGETHER.sub(lambda found: found[0].replace(" ", _GLUE), padded),
        width - (padded != text),  # a break may part a wide letter from its second column
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
    )
    return [line.replace(_SECOND_COLUMN, "").replace(_GLUE, " ") for line in lines]


def bullets(sentences: Sequence[str], indent: str = _INDENT) -> list[str]:
    return [line for text in sentences for line in wrapped(text, f"{indent}- ", f"{indent}  ")]


def _table(table: Table) -> list[str]:
    """Names and headings wrap. If that is not enough, the columns go on below."""
    indent = _INDENT * (2 if any(group.heading for group in table.groups) else 1)
    for count in range(1, len(table.columns)):
        parts = table.split(count) if count > 1 else [table]
        widths = [_widths(part, WIDTH - len(indent)) for part in parts]
        if all(len(indent) + _total(part) <= WIDTH for part in widths):
            break
    lines: list[str] = []
    for part, part_widths in zip(parts, widths, strict=True):
        layout = list(zip(part_widths, part.holds_words, strict=True))
        if lines:
            lines.append("")
        lines += _row(part.columns, layout, indent, "")
        for group in part.groups:
            lines += wrapped(group.heading, _INDENT, _INDENT) if group.heading else []
            lines += [line for row in group.rows for line in _row(row, layout, indent, _INDENT)]
    return lines + [line for note in table.footnotes for line in wrapped(note, _INDENT, _INDENT)]


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GUTTER) * (len(widths) - 1)


def _widths(table: Table, room: int) -> list[int]:
    """Headings wrap first, then the columns of words, and only then are words broken."""
    needs = []  # for each column, its width at each of these stages
    for (title, *cells), words in zip(table.by_column, table.holds_words, strict=True):
        whole, heading = max(map(columns, cells), default=0), _longest_word([title])
        heading = max(heading, min(columns(title), _SHORT_HEADING))
        unbroken = min(_longest_word(cells) + len(_INDENT), whole) if words else whole
        broken = min(whole, _NARROWEST_WORDS) if words else whole
        stages = [max(whole, columns(title)), max(whole, heading), max(unbroken, heading)]
        needs.append([*stages, max(broken, min(heading, _NARROWEST_WORDS))])
    widths, *floors = map(list, zip(*needs, strict=True))
    for least in floors:
        while _total(widths) > room:
            loose = [index for index, width in enumerate(widths) if width > least[index]]
            if not loose:
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _longest_word(texts: list[str]) -> int:
    return max((columns(word) for text in texts for word in text.split()), default=0)


def _row(cells: list[str], layout: list[tuple[int, bool]], indent: str, hang: str) -> list[str]:
    pieces = []
    for cell, (width, _) in zip(cells, layout, strict=True):
        fits = columns(cell) <= width
        first, *rest = [cell] if fits else lines_of(cell, width - len(hang), columns)
        pieces.append([first, *(hang + line for line in rest)])
    lines = []
    for parts in zip_longest(*pieces, fillvalue=""):
        padded = []
        for part, (width, left) in zip(parts, layout, strict=True):
            padding = " " * (width - columns(part))
            padded.append(part + padding if left else padding + part)
        lines.append((indent + _GUTTER.join(padded)).rstrip())
    return lines
