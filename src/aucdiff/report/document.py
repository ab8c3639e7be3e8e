"""What every format renders, and the plain names, numbers and lists that go into it."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple, TypeVar

from aucdiff.data.wording import in_words

Item = TypeVar("Item")
Label = TypeVar("Label")
_NUMBERS = re.compile(
    r"(?:[-+<>≤≥\d.,%()*/ ]|\bto\b|n/a|\N{INFINITY}|\(better\)|\(worse\)|(?<=\d)e)*"
)


class Strong(str):
    """A cell to set in bold: a model that could be the best, or a clear verdict."""

    __slots__ = ()


class GateWords(NamedTuple):
    met: bool
    heading: str
    sentences: list[str]


@dataclass(frozen=True)
class Group:
    """Rows of a table under one heading, which may be empty."""

    heading: str
    rows: list[list[str]]


@dataclass(frozen=True)
class Table:
    """The first column holds names. The others hold numbers, or a few words."""

    title: str
    columns: list[str]
    groups: list[Group]
    footnotes: list[str]
    caption: str = ""  # for a paper, where the title alone would not do

    @property
    def rows(self) -> list[list[str]]:
        return [row for group in self.groups for row in group.rows]

    @cached_property
    def holds_words(self) -> list[bool]:
        """For each column, whether it is set to the left and may wrap."""
        return [True, *(not all(map(_NUMBERS.fullmatch, own[1:])) for own in self.by_column[1:])]

    @cached_property
    def by_column(self) -> list[tuple[str, ...]]:
        """Each column's title, and then its cells."""
        return list(zip(self.columns, *self.rows, strict=True))

    def split(self, count: int) -> list["Table"]:
        """Tables of about equal width, which each repeat the names. The last has the footnotes."""
        others, parts = len(self.columns) - 1, []
        for start, stop in pairwise(1 + math.ceil(others * k / count) for k in range(count + 1)):
            groups = [
                Group(group.heading, [[row[0], *row[start:stop]] for row in group.rows])
                for group in self.groups
            ]
            columns = [self.columns[0], *self.columns[start:stop]]
            notes = self.footnotes if stop > others else []
            parts.append(Table(self.title, columns, groups, notes))
        return parts


class Fold(NamedTuple):
    """Detail that stays closed until a reader asks for it. Plain text leaves it out."""

    heading: str
    summary: str
    tables: list[Table]


class Section(NamedTuple):
    key: str  # for links, and to place figures
    title: str
    table: Table
    sentences: Sequence[str] = ()
    folds: Sequence[Fold] = ()


def section(key: str, table: Table) -> Section:
    return Section(key, table.title, table)


@dataclass(frozen=True)
class Document:
    title: str = ""
    gate: GateWords | None = None
    verdict: list[str] = field(default_factory=list)
    leaderboard: Table | None = None
    findings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    background: dict[str, str] = field(default_factory=dict)  # short paragraphs, by their labels
    notes: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[Table]:
        """All that are not folded away."""
        first = [] if self.leaderboard is None else [self.leaderboard]
        return first + [section.table for section in self.sections]

    def spelled(self, spell: Callable[[str], str]) -> "Document":
        """With one of the two spellings of each option: the library's, or the command's."""
        return replace(
            self,
            gate=self.gate and self.gate._replace(sentences=list(map(spell, self.gate.sentences))),
            verdict=list(map(spell, self.verdict)),
            background={label: spell(text) for label, text in self.background.items()},
            notes=list(map(spell, self.notes)),
        )


UNDEFINED = "n/a"
MOST_NAMED, FEW_NAMES = 8, 3  # in a list, and in a sentence that has more to say
SCIENTIFIC = -1  # in place of a number of decimals

_LONGEST_NAME, _LONGEST_MODEL = 120, 70
_SMALLEST_P = 0.0001
_MOST_DECIMALS = 12  # beyond this, a gap is rounding error
# Line breaks, terminal escapes, direction overrides, half characters, and what XML forbids.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAKS = (r".+?(?: +|$)", r".+?(?:[_/,=-]+ *|\.{3}|$)", r".")
_LEFT_TO_RIGHT_MARK = "\u200e"


def visible(text: str) -> str:
    """Control characters spelled out, so that they cannot act."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def name(value: object) -> str:
    """A model, data set, fold or class, fit to stand in a sentence or a table."""
    return names([value])[0]


def names(values: Iterable[object], longest: int = _LONGEST_NAME) -> list[str]:
    """Several such names. One that is too long keeps its ends, and what sets it apart."""
    whole = [visible(str(value)) for value in values]
    shared = dict.fromkeys(whole, 0)
    if max(map(len, whole), default=0) > longest:
        for a, b in pairwise(sorted(shared)):
            length = _shared_start([a, b])
            shared[a], shared[b] = max(shared[a], length), length
    short = {text: _elided(text, length, longest) for text, length in shared.items()}
    uses = Counter(short.values())
    return [_set_apart(short[text] if uses[short[text]] == 1 else text) for text in whole]


def model_names(models: Sequence[str], noun: str = "model") -> list[str]:
    """Names to repeat in every sentence and row: long ones lose the words that they all share."""
    # Nested fields, such as a.is_correct and b.is_correct.
    fields = [model.rpartition(".") for model in models]
    if len(models) > 1 and len({end for *_, end in fields}) == 1 and fields[0][2].isidentifier():
        models = [start or end for start, _, end in fields]
    words = [re.findall(r"[^ _/-]*[ _/-]?", model)[:-1] for model in models]
    if len(models) > 1 and max(map(len, models)) > _LONGEST_MODEL:
        # One shared word stays in front, since it often says what differs.
        head = max(_shared_start(words) - 1, 0)
        tail = _shared_start([own[:head:-1][:-1] for own in words])
        before, after = "..." if head else "", "..." if tail else ""
        models = [before + "".join(own[head : len(own) - tail]) + after for own in words]
    short = names(models, _LONGEST_MODEL + 6)
    plain = [with_noun(text, noun) for text in short]
    return plain if len(set(plain)) == len(plain) else short


def with_noun(text: str, noun: str) -> str:
    """A bare number gets its noun: "2 is better than 1" would read as arithmetic."""
    return text if any(map(str.isalpha, text)) else f"{noun} {text}"


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def several(count: float, noun: str) -> str:
    """As in: 1 class, or: 1,200 classes."""
    return f"{count:,.0f} {noun if count == 1 else plural(noun)}"


def _shared_start(sequences: Sequence[Sequence[str]]) -> int:
    alike = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return sum(1 for _ in alike)


def _elided(text: str, first_difference: int, longest: int) -> str:
    if len(text) <= longest:
        return text
    half, third = (longest - 3) // 2, (longest - 6) // 3
    if not half <= first_difference < len(text) - half:
        return f"{text[:half]}...{text[-half:]}"
    start = first_difference - third // 2
    return f"{text[:third]}...{text[start : start + third]}...{text[-third:]}"


def _set_apart(text: str) -> str:
    if not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in text):
        text += _LEFT_TO_RIGHT_MARK  # or the numbers after it would join its direction
    return text if text.strip() else repr(text)


def lines_of(text: str, width: float, breadth: Callable[[str], float]) -> list[str]:
    """Broken after a space if that is enough, else after punctuation, else anywhere."""

    def pieces(part: str, patterns: Sequence[str]) -> list[str]:
        if not patterns or breadth(part.rstrip()) <= width:
            return [part]
        return [p for found in re.findall(patterns[0], part) for p in pieces(found, patterns[1:])]

    lines = [""]
    for piece in pieces(text, _BREAKS):
        if lines[-1] and breadth((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def agreeing(subjects: Sequence[str], one: str, several: str) -> str:
    """As in: a is, or: a and b are."""
    return f"{joined(subjects)} {one if len(subjects) == 1 else several}"


def joined(words: Sequence[str], most: int = MOST_NAMED) -> str:
    """As in: a, b and c. Words beyond `most` are only counted."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) > 2 and any(", " in word for word in words):
        return f"{'; '.join(words[:-1])}; and {words[-1]}"
    return in_words(words)


def gathered(items: Iterable[Item], label: Callable[[Item], Label]) -> dict[Label, list[Item]]:
    """So that what holds for several things is said once."""
    found: dict[Label, list[Item]] = {}
    for item in items:
        found.setdefault(label(item), []).append(item)
    return found


def shows(shown: int, total: int, things: str) -> str:
    """The ending of a footnote or caption, if some were left out."""
    return f" Shows {shown:,} of {total:,} {things}." if shown < total else ""


def footnotes(text: str) -> list[str]:
    return [text.strip()] if text else []


def transposed(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [list(column) for column in zip(*rows, strict=True)]


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def decimals_for(uncertainty: float) -> int:
    """Three decimals, or as many as show a difference of this size; fewer if it is large."""
    if uncertainty >= 3:
        return 0 if uncertainty >= 30 else 1
    if not uncertainty > 10**-_MOST_DECIMALS:
        return 3
    return min(max(3, math.ceil(math.log10(3 / uncertainty))), _MOST_DECIMALS)


def number(value: float, decimals: int = 3) -> str:
    """Rounded, but never to a zero that it is not. `decimals` may be `SCIENTIFIC`."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return f"{value}".replace("inf", "\N{INFINITY}")
    if decimals == SCIENTIFIC:
        return f"{value:.3e}" if value else "0"
    if abs(value) < 10**-_MOST_DECIMALS:
        return f"{0:.{decimals}f}"
    if round(value, decimals) == 0:
        decimals = math.ceil(-math.log10(abs(value)))
    return f"{value:.{decimals}f}"


def span(lower: float, upper: float, decimals: int) -> str:
    if math.isnan(lower) or math.isnan(upper):
        return UNDEFINED
    return f"{number(lower, decimals)} to {number(upper, decimals)}"


def with_span(value: float, lower: float, upper: float, decimals: int) -> str:
    """As in: 0.81 (0.75 to 0.86)."""
    if math.isnan(value) or math.isnan(lower) or math.isnan(upper) or lower == math.inf:
        return number(value, decimals)
    return f"{number(value, decimals)} ({span(lower, upper, decimals)})"


def probability(p: float, alpha: float) -> str:
    """Two digits, or as many as keep a p-value on its own side of alpha. Never zero."""
    if math.isnan(p):
        return UNDEFINED
    if p < _SMALLEST_P:
        return f"<{_SMALLEST_P}"
    texts = (f"{p:#.{digits}g}" for digits in range(2, 18))
    # 1 - 0.95 is a shade above 0.05, which must not let 0.0496 pass as 0.050.
    return next((t for t in texts if (float(t) < round(alpha, 12)) == (p < alpha)), f"{p:.2g}")


def p_equals(p: float, alpha: float) -> str:
    text = probability(p, alpha)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def file_name(text: str) -> str:
    """Safe on every system, and in LaTeX."""
    return re.sub("[^a-z0-9_]+", "-", text.lower()).strip("-")[:80]


def breadth(text: str) -> float:
    """In ordinary letters of a proportional font."""

    def of(letter: str) -> float:
        if letter in "MW@" or unicodedata.east_asian_width(letter) in "WF":
            return 1.8
        return 1.25 if letter.isupper() else 1

    return sum(map(of, text))
