"""What every format renders: plain strings, with no markup and no control characters."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Passage:
    heading: str
    sentences: list[str]


@dataclass(frozen=True)
class Group:
    """Rows of a table under one heading, which may be empty."""

    heading: str
    rows: list[list[str]]


@dataclass(frozen=True)
class Table:
    """The first column holds names, and may wrap. The others hold numbers, or a verdict."""

    title: str
    columns: list[str]
    groups: list[Group]
    footnotes: list[str]

    @property
    def holds_words(self) -> list[bool]:
        """For each column, whether it is set to the left."""
        return [index == 0 or column == "verdict" for index, column in enumerate(self.columns)]


@dataclass(frozen=True)
class Document:
    verdict: list[str] = field(default_factory=list)
    findings: list[Passage] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    data: str = ""
    method: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def background(self) -> dict[str, str]:
        parts = {"Data": self.data, "Method": self.method}
        return {label: text for label, text in parts.items() if text}
