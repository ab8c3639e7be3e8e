"""Input after conversion and before checking, which is where arrays, frames and files meet."""

import hashlib
import os
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.class_columns import Model, Targets
from aucdiff.data.containers import check_length
from aucdiff.data.grouping import Grouping, factorize, joined, widened
from aucdiff.data.numbers import Numbers
from aucdiff.data.options import Rules
from aucdiff.data.roles import OPTIONS
from aucdiff.data.wording import Place, option, row_index

_ONE_CLASS = np.array([""], object)

# For each model, the column of scores of each replicate.
Replicates = dict[str, dict[Hashable, str]]
Columns = TypeVar("Columns")


def at_rows(columns: Columns, rows: np.ndarray) -> Columns:
    """Some rows of a column, or of each one in a dict, list or tuple. Other values stay."""
    taken: object = columns
    if isinstance(columns, np.ndarray):
        taken = read_only(columns[rows] if columns.ndim == 1 else columns[:, rows])
    elif isinstance(columns, Grouping | Numbers):
        taken = columns.take(rows)
    elif isinstance(columns, dict):
        taken = {name: at_rows(own, rows) for name, own in columns.items()}
    elif isinstance(columns, list | tuple):
        taken = type(columns)(at_rows(own, rows) for own in columns)
    return cast(Columns, taken)


@dataclass
class Rows:
    """Paired columns of one length. Any value may still be missing."""

    labels: dict[Hashable, Grouping]  # by the label's name; usually there is one
    models: dict[str, Model] = field(default_factory=dict)
    groups: dict[str, Grouping] = field(default_factory=dict)
    numbers: dict[str, Numbers] = field(default_factory=dict)  # by role, and a numeric "label"
    slices: dict[str, Grouping] = field(default_factory=dict)
    replicates: Replicates | None = None
    folds_per_repeat: int | None = None
    place: Place = row_index
    notes: list[str] = field(default_factory=list)
    # Once attempts are averaged: each model's tries at each row, and whether all were 0 or 1.
    tries: dict[str, np.ndarray] | None = None
    binary_tries: bool = False

    @classmethod
    def without_label(cls, count: int, place: Place = row_index) -> "Rows":
        """Graded rows, which all have one nameless class."""
        return cls({"": Grouping(np.zeros(count, np.int8), _ONE_CLASS)}, place=place)

    @classmethod
    def with_numeric_label(cls, name: Hashable, label: Numbers, place: Place = row_index) -> "Rows":
        """Rows that have one nameless class, unless their label is missing."""
        codes = np.zeros(len(label.values), np.int8)
        if label.missing is not None:
            codes[label.missing] = -1
        return cls({name: Grouping(codes, _ONE_CLASS)}, numbers={"label": label}, place=place)

    def __len__(self) -> int:
        return len(self.label.codes)

    @property
    def label(self) -> Grouping:
        """The first label, or the only one."""
        return next(iter(self.labels.values()))

    @property
    def label_name(self) -> str:
        return str(next(iter(self.labels)))

    @property
    def classes(self) -> list[Hashable]:
        """What a model with several columns has a column for: each class, or each label."""
        return list(self.labels) if len(self.labels) > 1 else self.label.names.tolist()

    def targets(self, rules: Rules, rows: slice = slice(None)) -> Targets:
        codes = None if len(self.labels) > 1 else self.label.codes[rows]
        return Targets(self.classes, codes, rules.names_a_class, rules.logits)

    def without_scores(self, kept: np.ndarray) -> "Rows":
        """Some rows' labels and design. Labels keep all their names."""
        return replace(
            self,
            labels={
                name: Grouping(label.codes[kept], label.names)
                for name, label in self.labels.items()
            },
            models={},
            groups=at_rows(self.groups, kept),
            numbers=at_rows(self.numbers, kept),
            slices=at_rows(self.slices, kept),
            place=lambda row: self.place(int(kept[row])),
            notes=list(self.notes),
        )

    def add_group(self, role: str, columns: list[object]) -> None:
        """Several columns are crossed."""
        parts = [self.grouped(column, role, sort=not OPTIONS[role].ids) for column in columns]
        self.groups[role] = widened(joined(parts))
        if role == "fold" and len(parts) > 1:
            self.folds_per_repeat = len(parts[-1].names)

    def add_slices(self, name: str, column: object) -> None:
        self.slices[name] = self.grouped(column, "slices")

    def grouped(self, column: object, role: str, *, sort: bool = True) -> Grouping:
        what = option(role)
        grouping = factorize(column, what, sort=sort)
        check_length(len(grouping), what, len(self))
        return grouping


@dataclass(frozen=True)
class Origin:
    """A file that rows came from, so that a result can say exactly what it was run on."""

    name: str  # as the user gave it
    path: str
    rows: int
    stamp: tuple[int, int] | None = None  # the file's size and time of change, when it was read
    sha256: str | None = None  # known at once only for a pipe, which cannot be read again

    def record(self) -> dict[str, object]:
        sha256 = self.sha256
        if sha256 is None and self.stamp is not None and stamp_of(self.path) == self.stamp:
            with open(self.path, "rb") as stream:
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        return {"name": self.name, "rows": self.rows, "sha256": sha256}


def stamp_of(path: str) -> tuple[int, int] | None:
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def records_of(origins: tuple[Origin, ...]) -> list[dict[str, object]]:
    return [origin.record() for origin in origins]
