"""A document as GitHub-flavoured Markdown."""

import re
from typing import TYPE_CHECKING

from aucdiff.display.content import content
from aucdiff.display.document import Document, Table

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

# Inline markup, formulas and bare links; then what would start a list at the head of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>|$~&#@]|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?= |$)")


def to_markdown(result: "Comparison") -> str:
    return render(content(result))


def render(document: Document) -> str:
    blocks = [f"**{_escaped(sentence)}**" for sentence in document.verdict]
    for passage in document.findings:
        blocks += [f"### {_escaped(passage.heading)}", _bullets(passage.sentences)]
    for table in document.tables:
        blocks += [f"### {_escaped(table.title)}", *_table(table)]
    blocks += [f"**{label}:** {_escaped(text)}" for label, text in document.background.items()]
    if document.notes:
        blocks += ["### Notes", _bullets(document.notes)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text.strip()))


def _bullets(sentences: list[str]) -> str:
    return "\n".join(f"- {_escaped(sentence)}" for sentence in sentences)


def _table(table: Table) -> list[str]:
    """Markdown has no cells that span, so each group is a table of its own."""
    rule = "|" + "|".join(":--" if left else "--:" for left in table.holds_words) + "|"
    blocks = []
    for group in table.groups:
        header, *rows = (
            f"| {' | '.join(map(_escaped, r))} |" for r in [table.columns, *group.rows]
        )
        blocks += [_escaped(group.heading), "\n".join([header, rule, *rows])]
    return [block for block in blocks + list(map(_escaped, table.footnotes)) if block]
