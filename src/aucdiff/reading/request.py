"""The columns and rows of a table that a request needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.data.grouping import stacked
from aucdiff.data.labels import label_key
from aucdiff.data.options import MAX_COLUMNS, MAX_UNUSED_COLUMNS, Request, Roles
from aucdiff.data.roles import NUMBERS
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import (
    ColumnTable,
    find_columns,
    no_such_column,
    others,
    present,
    tidy_ids,
)
from aucdiff.reading.roles.profiles import DESIGN_HINTS, hint_of, is_time_of


@dataclass(frozen=True)
class Wanted:
    request: Request
    for_scores: bool = True  # False for a file of labels
    with_truth: bool = False
    alone: bool = True  # no other file's rows will be paired with these
    # Is done before any slow reader starts, or on a thread beside Arrow.
    meanwhile: Callable[[], object] = lambda: None

    @property
    def has_labels(self) -> bool:
        return not (self.for_scores and self.with_truth) and "label" in self.request.roles

    @property
    def landmark(self) -> str | None:
        """The name of a column that the header must hold, if one is known."""
        roles = self.request.roles
        if self.has_labels:
            return roles["label"][0]
        names = roles.get("row_id") or (roles.get("model") if self.for_scores else None)
        return names[0] if names else None

    def roles_in(self, names: Sequence[str], source: str) -> Roles:
        roles = self.request.roles | {"where": tuple(self.request.where)}
        if self.has_labels:
            find_columns(names, {"label": roles["label"]}, source)
        else:
            roles.pop("label", None)
        return present(names, roles)

    def narrowed(self, table: ColumnTable) -> ColumnTable:
        """For a table that is in memory already."""
        kept = self.positions(table.names, table.source, lambda _: False)
        columns = [table.columns[k] for k in kept]
        return replace(table, columns=columns, unread=others(table.names, kept))

    def positions(
        self, names: Sequence[str], source: str, has_fractions: Callable[[int], bool]
    ) -> list[int]:
        """Columns with a role, and those that could be models or show a design that was lost."""
        roles = self.roles_in(names, source)
        used = {name for role, own in roles.items() if role != "ignore" for name in own}
        ignored = set(roles.get("ignore", ())) - used
        spare = [k for k, name in enumerate(names) if name not in used and name not in ignored]
        if "scores" in roles if self.for_scores else self.has_labels:
            if len(spare) > MAX_UNUSED_COLUMNS:  # a table of features
                telling = (*NUMBERS, *DESIGN_HINTS)
                spare = [k for k in spare if hint_of(names[k]) in telling][:MAX_UNUSED_COLUMNS]
            elif self.alone and "model" not in roles:
                spare = [
                    k
                    for k in spare
                    if hint_of(names[k]) in NUMBERS
                    or is_time_of(names[k], roles.get("label", ()))
                    or not has_fractions(k)
                ]
        elif len(spare) > MAX_COLUMNS:
            raise InputError(
                f"There are {len(spare):,} columns without a role in {source}, and the limit is "
                f"{MAX_COLUMNS:,}. Name the ones to use with "
                f"{option('scores' if self.for_scores else 'label')}."
            )
        return sorted([*spare, *(k for k, name in enumerate(names) if name in used)])


def rows_where(
    tables: list[ColumnTable], truth: ColumnTable | None, request: Request
) -> tuple[list[ColumnTable], ColumnTable | None, str]:
    """The rows that `where` keeps, and a sentence that says so. A column may be on either side."""
    conditions = []
    for name, values in request.where.items():
        every = tables if truth is None else [*tables, truth]
        kept = _flags(every, name, values, truth is not None)
        flags = list(kept)
        if truth is not None:
            for k in range(len(tables)):
                if kept[k] is None and kept[-1] is not None:
                    flags[k] = _carried_over(kept[-1], truth, tables[k], request)
                elif (own := kept[k]) is not None and flags[-1] is None:
                    flags[-1] = _carried_over(own, tables[k], truth, request)
        every = [
            _kept_rows(table, own, name, request) for table, own in zip(every, flags, strict=True)
        ]
        tables, truth = every[: len(tables)], None if truth is None else every[-1]
        conditions.append(f"{shown(name)} is {' or '.join(map(shown, values))}")
    sentence = f" Kept only the rows where {' and '.join(conditions)}." if conditions else ""
    return tables, truth, sentence


def _flags(
    tables: list[ColumnTable], name: str, values: tuple[object, ...], has_truth: bool
) -> list[np.ndarray | None]:
    """For each table, which rows have one of the values; None if it lacks the column."""
    found = [present(table.names, {"where": (name,)}).get("where") for table in tables]
    for table, own in zip(tables, found, strict=True):
        if not own and not (has_truth and (found[-1] or all(found[:-1]))):
            raise no_such_column(name, "where", table.names + table.unread, table.source)
    groups = [own and table[own[0]].groups() for table, own in zip(tables, found, strict=True)]
    names = stacked([own for own in groups if own], sort=False).names.tolist()
    chosen: set[str] = set()
    for value in values:
        # Ids such as "01" and "1" differ, so another spelling counts only if the same is absent.
        same = [own for own in names if str(own) == str(value)]
        same = same or [own for own in names if label_key(own) == label_key(value)]
        if not same:
            raise InputError(
                f"No row has {shown(value)} in column {shown(name)}, for {option('where')}. "
                f"Its values are {listed(names) or 'all missing'}."
            )
        chosen.update(map(str, same))
    return [
        np.array([*(str(value) in chosen for value in own.names.tolist()), False])[own.codes]
        if own
        else None
        for own in groups
    ]


def _carried_over(
    kept: np.ndarray, source: ColumnTable, target: ColumnTable, request: Request
) -> np.ndarray | None:
    """Which rows of `target` are not among those that `source` loses."""
    if "row_id" not in request.roles:
        return kept if len(target) == len(source) else None
    wanted = {"row_id": request.roles["row_id"]}
    ids = [
        t[find_columns(t.names, wanted, t.source)["row_id"][0]].groups() for t in (source, target)
    ]
    theirs, ours = np.split(tidy_ids(stacked(ids, sort=False)).codes, [len(source)])
    return np.isin(ours, theirs[kept]) | ~np.isin(ours, theirs)


def _kept_rows(
    table: ColumnTable, kept: np.ndarray | None, name: str, request: Request
) -> ColumnTable:
    """Without the other rows, and without the column `name` unless it has a role as well."""
    if kept is None:
        return table
    if not kept.any():
        raise InputError(f"{option('where')} leaves no row of {table.source}.")
    roles = present(table.names, request.roles | {"where": (name,)})
    spent = set(roles.pop("where", ())).difference(*roles.values())
    return table.without(spent).take(np.flatnonzero(kept))
