"""The columns that the user named, in each table of scores or in a table of labels joined to it."""

from dataclasses import replace

import numpy as np

from aucdiff.data.grouping import Grouping, crossed, require_complete, stacked
from aucdiff.data.numbers import DROP_OR_WORST
from aucdiff.data.options import Request, Roles
from aucdiff.data.pairing import refuse_repeated_ids
from aucdiff.data.roles import BLOCKS, COPIES, DESIGN
from aucdiff.data.wording import Place, counted, first_row, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import (
    ColumnTable,
    find_columns,
    name_key,
    no_such_column,
    present,
    tidy_ids,
    tidy_labels,
    tidy_names,
)
from aucdiff.reading.roles.order import agrees, shared_column
from aucdiff.reading.roles.profiles import Profile


def with_roles(
    tables: list[ColumnTable], truth: ColumnTable | None, request: Request
) -> tuple[list[ColumnTable], bool]:
    """Each table with its roles, and the truth's columns.

    The flag is False if nothing but their order pairs the rows with their labels.
    """
    wanted, is_confirmed = request.roles, True
    anywhere: Roles = {role: wanted[role] for role in ("scores", "ignore") if role in wanted}
    every_table = tables if truth is None else [*tables, truth]
    every_name = list(dict.fromkeys(n for table in every_table for n in table.names + table.unread))
    find_columns(every_name, anywhere, tables[0].source)
    if truth is not None:
        tables, is_confirmed = _joined_to_truth(tables, truth, request)
    else:
        required = {role: names for role, names in wanted.items() if role not in anywhere}
        for table in tables:
            own = find_columns(table.names, required | present(table.names, anywhere), table.source)
            from_path = {role: names + own.get(role, ()) for role, names in table.roles.items()}
            table.roles = own | from_path
    counts = {len(table.roles.get("scores", ())) for table in tables}
    if counts not in ({len(wanted.get("scores", ()))}, {1}):  # all of them, or its own one
        for table in tables:
            find_columns(table.names, {"scores": wanted["scores"]}, table.source)
    return tables, is_confirmed


def _joined_to_truth(
    tables: list[ColumnTable], truth: ColumnTable, request: Request
) -> tuple[list[ColumnTable], bool]:
    truth = _with_flat_columns(truth)
    truth.roles = _truth_roles(truth, request)
    scored = np.zeros(len(truth), bool)
    joined, is_confirmed = [], True
    for table in tables:
        table.roles = _own_roles(table, truth, request) | table.roles
        if "row_id" in table.roles:
            rows = _rows_by_id(table, truth, request)
        else:
            rows = _rows_by_order(table, truth)
            is_confirmed &= _check_order(table, truth, rows)
        table = table.without(_copies_of_labels(table, truth, rows))
        if not table.roles.keys() & {"model", "replicate", "attempt", "fold", *BLOCKS}:
            table, rows = _with_unscored_rows(table, truth, rows, request)
            if rows.min() >= 0:
                ids = table.roles.pop("row_id", ())  # the truth has them all
                table = table.without(ids) or table
        scored[rows[rows >= 0]] = True
        joined.append(_side_by_side(table, truth, rows))
    if not scored.all():
        fault = f"{counted(int((~scored).sum()), 'row')} of {truth.source} that no model scored"
        if request.rules.missing != "drop":
            raise InputError(
                f"There are {fault}, first at {truth.place(first_row(~scored))}. "
                f"Set {option('missing', 'drop')} to leave them out."
            )
        joined[0].notes.append(f"Dropped {fault}.")
    return joined, is_confirmed


def _side_by_side(table: ColumnTable, truth: ColumnTable, rows: np.ndarray) -> ColumnTable:
    # The scores may be under the label's name, as in a competition's submission.
    renamed = {n: f"{n} of {truth.source}" if n in table.names else n for n in truth.names}
    needed = {name for role, own in truth.roles.items() if role not in table.roles for name in own}
    added = [
        replace(column.take(rows), name=renamed[column.name], title=column.name)
        for column in truth.columns
        if column.name in needed or column.name not in table.names
    ]
    roles = {role: tuple(renamed[name] for name in own) for role, own in truth.roles.items()}
    ignored = table.roles.get("ignore", ()) + roles.get("ignore", ())
    roles |= table.roles | {"ignore": ignored}
    return replace(table, columns=table.columns + added, roles=roles)


def _with_flat_columns(truth: ColumnTable) -> ColumnTable:
    columns = []
    for column in truth.columns:
        if isinstance(column.values, np.ndarray) and column.values.ndim == 2:
            columns += [
                replace(column, name=str(k), values=v) for k, v in enumerate(column.values.T)
            ]
        else:
            columns.append(column)
    return replace(truth, columns=columns)


def _truth_roles(truth: ColumnTable, request: Request) -> Roles:
    wanted = {r: names for r, names in request.roles.items() if r in (*DESIGN, "row_id", "ignore")}
    roles = present(truth.names, wanted)
    required: Roles = {
        role: request.roles[role] for role in ("label", "row_id") if role in request.roles
    }
    roles |= find_columns(truth.names, required, truth.source)
    if "label" in roles or not request.rules.has_label:
        return roles
    rest = map(Profile.of, replace(truth, roles=roles).without_role())
    labels = [profile for profile in rest if profile.hint != "row"]
    for profile in labels:
        if len(labels) > 1 and profile.kind != "nested" and len(profile.groups.names) > 3:
            raise InputError(
                f"Without {option('label')}, each column of {truth.source} is a label, but "
                f"{shown(profile.name)} has {len(profile.groups.names):,} values. Name the "
                f"labels, or pass that column as {option('row_id')} or to {option('ignore')}."
            )
    if not labels:
        raise InputError(f"There is no column of labels in {truth.source}.")
    return roles | {"label": tuple(profile.name for profile in labels)}


def _own_roles(table: ColumnTable, truth: ColumnTable, request: Request) -> Roles:
    """The roles that the table of scores fills. A design's columns may be in either table."""
    required, optional = {}, {}
    for role, names in request.roles.items():
        elsewhere = role == "ignore" or (
            role in DESIGN and len(truth.roles.get(role, ())) == len(names)
        )
        if role == "scores" or elsewhere:
            optional[role] = names
        elif role != "label":
            required[role] = names
    own = find_columns(table.names, required, table.source)
    for role, names in present(table.names, optional).items():
        if role in ("scores", "ignore") or (
            role in (*BLOCKS, "fold") and len(names) == len(optional[role])
        ):
            own[role] = names
    if "scores" in optional and "scores" not in own:
        raise no_such_column(optional["scores"][0], "scores", table.names, table.source)
    return own


def _keys(table: ColumnTable, truth: ColumnTable, roles: tuple[str, ...]) -> dict[str, Grouping]:
    """The truth's rows and then the table's, by each of the roles that both have."""
    keys = {}
    for role in roles:
        if role in table.roles and len(table.roles[role]) == len(truth.roles.get(role, ())):
            pairs = zip(truth.of_role(role), table.of_role(role), strict=True)
            both = [stacked([column.groups() for column in pair], sort=False) for pair in pairs]
            tidied = [tidy_ids(own) if role == "row_id" else tidy_names(own, role) for own in both]
            keys[role] = crossed(tidied)
            require_complete(keys[role], option(role), _end_to_end(truth, table))
    return keys


def _rows_by_id(table: ColumnTable, truth: ColumnTable, request: Request) -> np.ndarray:
    """For each row of the table, its row of the truth, or -1."""
    size, keys = len(truth), _keys(table, truth, (*BLOCKS, "row_id"))
    refuse_repeated_ids({role: key.take(slice(size)) for role, key in keys.items()}, truth.place)
    key = crossed(list(keys.values()))
    row_of = np.full(len(key.names), -1)
    row_of[key.codes[:size]] = np.arange(size)
    rows = row_of[key.codes[size:]]
    if rows.min() < 0 and (request.rules.missing != "drop" or rows.max() < 0):
        row = first_row(rows < 0)
        raise InputError(
            f"There is no label in {truth.source} for {counted(int((rows < 0).sum()), 'row')}, "
            f"first row id {shown(keys['row_id'].name_at(size + row))} at {table.place(row)}. "
            f"Check the ids, or set {option('missing', 'drop')} to leave those rows out."
        )
    return rows


def _rows_by_order(table: ColumnTable, truth: ColumnTable) -> np.ndarray:
    """The nth row of each model and replicate, in each data set and fold, is the truth's nth."""
    size = len(truth)
    whole = Grouping(np.zeros(size + len(table), np.int8), np.zeros(1))
    cells = crossed([whole, *_keys(table, truth, (*BLOCKS, "fold")).values()])
    owners = [table.of_role(role)[0].groups() for role in COPIES if role in table.roles]
    runs = crossed([cells.take(slice(size, None)), *owners])
    require_complete(runs, f"{option('model')} or {option('replicate')}", table.place)
    available = np.bincount(cells.codes[:size], minlength=len(cells.names))
    expected, found = available[cells.codes[size:]], runs.sizes()[runs.codes]
    if (expected != found).any():
        row = first_row(expected != found)
        raise InputError(
            f"{table.source} has {counted(found[row], 'row')} where {truth.source} has "
            f"{expected[row]:,}, so they cannot pair by order. Name a column that identifies a "
            f"row in both with {option('row_id')}."
        )
    order = np.argsort(runs.codes, kind="stable")
    nth = np.empty(len(table), np.intp)
    nth[order] = np.arange(len(table)) - (np.cumsum(runs.sizes()) - runs.sizes())[runs.codes[order]]
    by_cell = np.argsort(cells.codes[:size], kind="stable")
    return by_cell[(np.cumsum(available) - available)[cells.codes[size:]] + nth]


def _check_order(table: ColumnTable, truth: ColumnTable, rows: np.ndarray) -> bool:
    """Whether a column of both tables confirms the order. One that denies it is refused."""
    skipped = {*truth.roles.get("label", ()), *truth.roles.get("ignore", ())}
    skipped.update(table.roles.get("scores", ()))
    theirs = {name_key(column.name): column for column in truth.without(skipped).columns}
    pairs = [[theirs[key], c] for c in table.columns if (key := name_key(c.name)) in theirs]
    ours, place = len(truth) + np.arange(len(table)), _end_to_end(truth, table)
    answers = [
        agrees(shared, rows, ours, place, strict=True)
        for shared in map(shared_column, pairs)
        if shared
    ]
    return any(answers)


def _copies_of_labels(table: ColumnTable, truth: ColumnTable, rows: np.ndarray) -> list[str]:
    """Columns that repeat the labels beside the scores. They must agree with the truth."""
    labels, free = truth.roles.get("label", ()), list(map(Profile.of, table.without_role()))
    copies = [p.name for p in free if p.name in labels and p.kind in ("whole", "text")]
    has_fractions = (p.kind == "fractions" for p in free if p.name not in labels)
    if "scores" not in table.roles and not any(has_fractions):
        return []
    for name in copies:
        both = stacked([truth[name].take(rows).groups(), table[name].groups()], sort=False)
        theirs, ours = np.split(tidy_labels(both, None, []).codes, 2)
        if (differs := (ours != theirs) & (ours >= 0) & (theirs >= 0)).any():
            row = first_row(differs)
            raise InputError(
                f"Column {shown(name)} differs between {table.place(row)} and "
                f"{truth.place(int(rows[row]))}. If it holds labels, check them and "
                f"{option('row_id')}. If it holds predictions, name it with {option('scores')}, "
                "or rename it."
            )
    return copies


def _with_unscored_rows(
    table: ColumnTable, truth: ColumnTable, rows: np.ndarray, request: Request
) -> tuple[ColumnTable, np.ndarray]:
    """The table, with an empty row for each row of the truth that it lacks."""
    unscored = np.ones(len(truth), bool)
    unscored[rows[rows >= 0]] = False
    if not unscored.any():
        return table, rows
    lacking = np.flatnonzero(unscored)
    if request.rules.missing == "error":
        raise InputError(
            f"{table.source} lacks {counted(len(lacking), 'row')} of {truth.source}, first the "
            f"one at {truth.place(int(lacking[0]))}. {DROP_OR_WORST}"
        )
    own = np.r_[np.flatnonzero(rows >= 0), np.full(len(lacking), -1)]
    if unlabelled := int((rows < 0).sum()):
        table.notes.append(f"Dropped {counted(unlabelled, 'row')} of {table.source} with no label.")
    all_rows = np.r_[rows[rows >= 0], lacking]

    def place(row: int) -> str:
        return table.place(int(own[row])) if own[row] >= 0 else truth.place(int(all_rows[row]))

    return replace(table.take(own), place=place), all_rows


def _end_to_end(truth: ColumnTable, table: ColumnTable) -> Place:
    return lambda row: truth.place(row) if row < len(truth) else table.place(row - len(truth))
