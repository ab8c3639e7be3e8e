"""A document as GitHub-flavoured Markdown."""

import html
import re
from collections.abc import Callable, Sequence

from aucdiff.errors import for_command, for_library
from aucdiff.report.document import Document, Strong, Table
from aucdiff.report.results import Results
from aucdiff.report.view import Views
from aucdiff.report.words.outline import with_methods
from aucdiff.results.gate import Gate

# Inline markup, formulas and bare links; then what would start a list at the head of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>|$~&#@]|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |$)")


def to_markdown(results: Results, gate: Gate | None = None, *, on_command: bool = False) -> str:
    document = with_methods(Views(results), gate, folded=True)
    return render(document, for_command if on_command else for_library)


def render(document: Document, spell: Callable[[str], str] = for_command) -> str:
    document = document.spelled(spell)
    blocks = [f"## {_escaped(document.title)}"] if document.title else []
    if document.gate is not None:
        blocks += [f"**{_escaped(document.gate.heading)}**", _bullets(document.gate.sentences)]
    bold = "**" if document.gate is None else ""
    blocks += [f"{bold}{_escaped(sentence)}{bold}" for sentence in document.verdict]
    if document.leaderboard is not None:
        blocks += _table(document.leaderboard)
    blocks.append(_bullets(document.findings))
    for section in document.sections:
        blocks += [f"### {_escaped(section.title)}", _bullets(section.sentences)]
        if section.table.title != section.title:
            blocks.append(f"#### {_escaped(section.table.title)}")
        blocks += _table(section.table)
        for heading, summary, tables in section.folds:
            summary = f"<b>{html.escape(heading)}</b> {html.escape(summary)}".strip()
            inside = [block for table in tables for block in _table(table)]
            blocks += [f"<details><summary>{summary}</summary>", *inside, "</details>"]
    if document.background:
        blocks.append("### About these results")
    blocks += [f"**{label}:** {_escaped(text)}" for label, text in document.background.items()]
    if document.notes:
        blocks += ["### Notes", _bullets(document.notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    plain = _LIST_MARKER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))
    return f"**{plain}**" if isinstance(text, Strong) else plain


def _bullets(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {_escaped(sentence)}" for sentence in sentences)


def _table(table: Table) -> list[str]:
    """Markdown has no cells that span, so a group's heading is a bold row."""
    rows = [list(map(_escaped, table.columns)), [":--" if w else "--:" for w in table.holds_words]]
    for group in table.groups:
        if group.heading:
            rows.append([f"**{_escaped(group.heading)}**", *[""] * (len(table.columns) - 1)])
        rows += [list(map(_escaped, row)) for row in group.rows]
    return ["\n".join(f"| {' | '.join(row)} |" for row in rows), *map(_escaped, table.footnotes)]
