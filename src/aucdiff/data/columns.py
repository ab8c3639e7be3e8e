"""Tables, and finding in them the columns that the user named."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aucdiff.data.containers import library_of, named_columns
from aucdiff.data.wording import Place, listed, option, row_index, shown
from aucdiff.errors import InputError


@dataclass(frozen=True)
class Roles:
    """What the user said each column is for. `scores` and `fold` may name several."""

    label: Any
    scores: Any = None
    model: Any = None
    row_id: Any = None
    dataset: Any = None
    fold: Any = None
    cluster: Any = None
    weights: Any = None


@dataclass
class Table:
    """Named columns of any container, from a frame or a file."""

    names: list[str]
    columns: list[Any]
    source: str = "the frame"
    place: Place = row_index
    from_text: bool = False  # typed or exported, so spelling may vary
    decimal: str | None = None  # the decimal mark that the file shows
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Any:
        return self.columns[self._positions[name][0]]

    def find(self, wanted: Any, role: str) -> str:
        """A column's name as the table spells it."""
        if len(self._positions.get(str(wanted), ())) == 1:
            return str(wanted)
        return _find_loosely(self.names, wanted, role, self.source)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name, []).append(position)
        return positions


def table_of(frame: Any) -> Table:
    columns = named_columns(frame)
    if columns is None:
        raise InputError(
            f"Expected a pandas, polars or Arrow table, but got {type(frame).__name__}. "
            "For a file, use aucdiff.read; for arrays, Predictions(labels, scores)."
        )
    if library_of(frame) == "pandas":
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        columns += [(name, frame.index.get_level_values(name)) for name in levels]
    return Table([str(name) for name, _ in columns], [values for _, values in columns])


def name_key(name: Any) -> str:
    """A header without its letter case, stray spaces and choice of space, dash or underscore."""
    text = unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "").replace("\u200b", "")
    return re.sub(r"[\s_-]+", " ", text.strip().casefold())


def find_columns(table: Table, roles: Roles) -> dict[str, list[str]]:
    """For each role that was given, its columns as the table spells them."""
    found: dict[str, list[str]] = {}
    for role, wanted in vars(roles).items():
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        wanted = list(wanted) if several else [] if wanted is None else [wanted]
        if len(wanted) > 1 and role not in ("scores", "fold"):
            raise InputError(f"{option(role)} takes one column name, not {len(wanted)} values.")
        if wanted:
            found[role] = [table.find(name, role) for name in wanted]
    if "label" not in found:
        raise InputError(f"Say which column holds the true class with {option('label')}.")
    for role, columns in found.items():
        for name in columns:
            if role != "label" and name in found["label"]:
                raise InputError(
                    f"Column {shown(name)} is given for both {option('label')} and {option(role)}."
                )
    return found


def _find_loosely(names: list[str], wanted: Any, role: str, source: str) -> str:
    wanted = str(wanted) or "Unnamed: 0"
    key = name_key(wanted)
    matches = [name for name in names if name == wanted]
    matches = matches or [name for name in names if name_key(name) == key]
    if len(matches) > 1:
        raise InputError(
            f"{len(matches)} columns of {source} are called {shown(wanted)}. Rename or remove one."
        )
    if not matches:
        by_key = {name_key(name): name for name in names}
        near = difflib.get_close_matches(key, by_key, n=1)
        hint = f" Did you mean {shown(by_key[near[0]])}?" if near else ""
        raise InputError(
            f"There is no column {shown(wanted)} in {source}, for {option(role)}.{hint} "
            f"The columns are {listed(names, most=20) or 'none'}."
        )
    return matches[0]
