"""Pairs the rows of models and replicates that came stacked: in a long table, or a file each."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.class_columns import Model, columns_of, map_columns, require_distinct
from aucdiff.data.grouping import (
    Grouping,
    crossed,
    factorize,
    first_rows,
    members,
    require_complete,
)
from aucdiff.data.numbers import DROP_OR_WORST, Numbers, refuse_missing_scores
from aucdiff.data.options import check_models
from aucdiff.data.roles import BLOCKS, OPTIONS
from aucdiff.data.rows import Replicates, Rows, at_rows
from aucdiff.data.wording import Place, counted, first_row, listed, one_or_several, option, shown
from aucdiff.errors import InputError, warn

_USE_IDS = f"Name the column that identifies a row with {option('row_id')}."


def _crossed_roles(groups: dict[str, Grouping], *roles: str) -> Grouping:
    return crossed([groups[role] for role in roles if role in groups])


def refuse_repeated_ids(groups: dict[str, Grouping], place: Place) -> None:
    ids = groups["row_id"]
    keys = ids.codes
    if others := [groups[role] for role in (*BLOCKS, "fold", "attempt") if role in groups]:
        keys = crossed(others).codes.astype(np.int64) * len(ids.names) + ids.codes
    in_order = np.sort(keys)
    if (in_order[1:] == in_order[:-1]).any():
        cases = factorize(keys, "the ids")
        earlier = first_rows(cases)[cases.codes]
        row = first_row(earlier != np.arange(len(keys)))
        raise InputError(
            f"Duplicate row id {shown(ids.name_at(row))}, at "
            f"{place(int(earlier[row]))} and {place(row)}. An id is unique within one model, data "
            f"set and fold. Say what tells those rows apart with {option('model')}, "
            f"{option('replicate')}, {option('dataset')}, {option('fold')}, "
            f"{option('imputation')} or, for tries at a graded row, {option('attempt')}; "
            f"for several rows of one subject, use {option('cluster')}."
        )


def check_row_ids(rows: Rows) -> None:
    """An id may come again in another fold, but only with the same label."""
    row_id = rows.groups["row_id"]
    if len(row_id.names) == len(row_id):
        return
    refuse_repeated_ids(rows.groups, rows.place)
    same_row = _crossed_roles(rows.groups, *BLOCKS, "row_id")
    earlier = first_rows(same_row)[same_row.codes]
    labels: list[tuple[np.ndarray, Callable[[int], object]]]  # where each differs, and its values
    labels = [(own.codes != own.codes[earlier], own.name_at) for own in rows.labels.values()]
    for role in rows.numbers.keys() - {"weights"}:
        values = rows.numbers[role].with_nan()
        labels.append((_differ(values, values[earlier]), values.item))
    for differs, value_at in labels:
        if differs.any():
            row = first_row(differs)
            raise InputError(
                f"Labels disagree for row id {shown(row_id.name_at(row))}: "
                f"{shown(value_at(earlier[row]))} at {rows.place(int(earlier[row]))}, but "
                f"{shown(value_at(row))} at {rows.place(row)}. "
                f"{option('row_id')} must identify the same row in every fold."
            )


def _differ(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """By more than saving them in single precision would explain."""
    return ~np.isclose(values, others, rtol=1e-6, atol=0, equal_nan=True)


@dataclass
class Part:
    """The rows of the stack that one model or file scored, and its scores for those rows."""

    name: str
    rows: np.ndarray
    models: dict[str, Model]
    replicate: Hashable = None

    @property
    def title(self) -> str:
        if self.replicate is None:
            return shown(self.name)
        own = f"replicate {shown(self.replicate)}"
        return f"{own} of {shown(self.name)}" if self.name else own

    def among(self, place: Place) -> Place:
        """From the places of the stack's rows to those of its own."""
        return lambda row: place(int(self.rows[row]))


def pair(
    stack: Rows,
    parts: list[Part],
    missing: str,
    check: Callable[[np.ndarray], None] | None = None,
    hint: str = "",
) -> Rows:
    """One row per case, in the first part's order. A case that a part lacks has no score there.

    `check` is given the row that each row would pair with. `hint` ends a refusal to pair.
    """
    for role, grouping in stack.groups.items():
        require_complete(grouping, option(role), stack.place)
    if "attempt" in stack.groups:
        return _with_tries_averaged(stack, parts, missing, hint)
    if missing == "error":
        _refuse_missing_scores(stack, parts)
    by_id = "row_id" in stack.groups
    keys = _keys_by_id(stack, parts) if by_id else _keys_by_order(stack, parts, hint)
    # The row of the stack that speaks for each case: that of the first part which has it.
    leader = np.empty(int(keys.max()) + 1, np.int32)
    own_keys = [keys.take(part.rows).astype(np.intp) for part in parts]
    for part, own in zip(parts[::-1], own_keys[::-1], strict=True):
        leader[own] = part.rows
    leads = leader.take(keys)
    if check is not None:
        check(leads)
    kept = np.flatnonzero(leads == np.arange(len(leads), dtype=np.int32))
    paired = _agreed(stack, leads, hint).without_scores(kept)
    if "fold" in stack.groups:
        folds = stack.groups["fold"].codes
        if moved := int(np.count_nonzero(folds != folds[leads])):
            paired.notes.append(
                f"The models' folds differ in {counted(moved, 'row')}, "
                f"so the folds of {parts[0].title} are used for all."
            )
            warn(paired.notes[-1])

    kept_keys = keys.take(kept).astype(np.intp)
    positions = []  # of each case among a part's rows, or -1
    for part, own in zip(parts, own_keys, strict=True):
        by_key = np.full(len(leader), -1, np.int32)
        by_key[own] = np.arange(len(own), dtype=np.int32)
        positions.append(by_key.take(kept_keys))
        if not ((positions[0] >= 0) & (positions[-1] >= 0)).any():
            raise InputError(
                f"{part.title} and {parts[0].title} share no rows. Check that "
                f"{option('row_id')} names the same ids in both, and that their folds and data "
                f"sets have the same names.{hint}"
            )
    for part, position in zip(parts, positions, strict=True):
        paired.models |= _gathered(part, position, paired, missing)
    return paired


def _with_tries_averaged(stack: Rows, parts: list[Part], missing: str, hint: str) -> Rows:
    """One row for each id, whose score is the mean of a model's tries at it."""
    if missing == "error":  # beside another model's, an empty cell is a try that was not made
        _refuse_missing_scores(stack, [part for part in parts if len(part.models) == 1])
    cases = _crossed_roles(stack.groups, *BLOCKS, "fold", "row_id")
    averaged = []
    for part in parts:
        _refuse_repeats_in(stack, part)
        own = cases.take(part.rows)
        models: dict[str, Model] = {
            name: _mean_and_count(columns_of(model)[0], own) for name, model in part.models.items()
        }
        first = first_rows(own)
        in_order = np.argsort(first)
        averaged.append(
            replace(part, rows=part.rows[first[in_order]], models=at_rows(models, in_order))
        )
    groups = {role: grouping for role, grouping in stack.groups.items() if role != "attempt"}
    paired = pair(replace(stack, groups=groups), averaged, missing, hint=hint)
    results = [columns_of(model)[0] for part in parts for model in part.models.values()]
    paired.binary_tries, paired.tries = all(map(Numbers.is_zero_or_one, results)), {}
    for name, model in paired.models.items():
        paired.models[name], count = columns_of(model)
        paired.tries[name] = read_only(np.nan_to_num(count.with_nan()).astype(np.int64))
    return paired


def _mean_and_count(results: Numbers, cases: Grouping) -> Model:
    """As two columns of one model, so that pairing moves them together."""
    codes = cases.codes if results.missing is None else cases.codes[~results.missing]
    count = np.bincount(codes, minlength=len(cases.names))
    total = np.bincount(codes, results.present(), minlength=len(cases.names))
    untried = None if count.all() else count == 0
    return {"mean": Numbers(total / np.maximum(count, 1), untried), "tries": Numbers(count)}


def _refuse_missing_scores(stack: Rows, parts: list[Part]) -> None:
    """Before pairing, while a message can still name the line of the missing score."""
    for part in parts:
        for name, model in part.models.items():
            for column in columns_of(model):
                refuse_missing_scores(column, f"model {shown(name)}", part.among(stack.place))


def _keys_by_id(stack: Rows, parts: list[Part]) -> np.ndarray:
    """Ids pair on their own where no part repeats one, and otherwise within each fold."""
    for roles in (("row_id",), ("fold", "row_id")):
        keys = _crossed_roles(stack.groups, *BLOCKS, *roles).codes
        repeating = [part for part in parts if np.bincount(keys[part.rows]).max() > 1]
        if not repeating:
            return keys
    _refuse_repeats_in(stack, repeating[0])
    raise AssertionError("a repeated id is refused above")


def _refuse_repeats_in(stack: Rows, part: Part) -> None:
    refuse_repeated_ids(at_rows(stack.groups, part.rows), part.among(stack.place))


def _keys_by_order(stack: Rows, parts: list[Part], hint: str) -> np.ndarray:
    """The nth row of a model in a data set and fold pairs with the nth of the others."""
    groups = [stack.groups[role] for role in (*BLOCKS, "fold") if role in stack.groups]
    cells = crossed(groups).codes if groups else np.zeros(len(stack), np.int8)
    keys = np.empty(len(cells), np.int32)
    count = int(cells.max()) + 1
    expected = np.bincount(cells[parts[0].rows], minlength=count)
    for part in parts:
        sizes = np.bincount(cells[part.rows], minlength=count)
        if (sizes != expected).any():
            cell = first_row(sizes != expected)
            names = [str(grouping.name_at(first_row(cells == cell))) for grouping in groups]
            where = f" in {shown('/'.join(names))}" if names else ""
            raise InputError(
                f"{parts[0].title} has {counted(expected[cell], 'row')}{where} and "
                f"{part.title} has {sizes[cell]:,}, so they cannot pair by order. {_USE_IDS}{hint}"
            )
        keys[part.rows[np.argsort(cells[part.rows], kind="stable")]] = np.arange(len(part.rows))
    return keys


def _agreed(stack: Rows, leads: np.ndarray, hint: str) -> Rows:
    """Rows that pair must agree in all that describes the case, though their folds may differ.

    A case lacks its label, or a number such as its time, if any of its rows does.
    """
    labels = {name: _agreed_label(own, stack, leads, hint) for name, own in stack.labels.items()}
    groups = {f"value in column {name!r}": own for name, own in stack.slices.items()}
    for role in stack.groups.keys() - {*BLOCKS, "fold", "row_id"}:
        groups[OPTIONS[role].noun or f"value for {option(role)}"] = stack.groups[role]
    differing = {what: own.codes != own.codes[leads] for what, own in groups.items()}
    numbers = {}
    for role, column in stack.numbers.items():
        absent = None if column.missing is None else np.isin(leads, leads[column.missing])
        numbers[role] = column.without(absent)
        values = numbers[role].with_nan()
        differing["weight" if role == "weights" else role] = _differ(values, values[leads])
    for what, differs in sorted(differing.items()):
        if differs.any():
            row = first_row(differs)
            raise InputError(
                f"The {what} differs between {stack.place(int(leads[row]))} and "
                f"{stack.place(row)}, which are paired as one row. "
                f"{'Correct one.' if 'row_id' in stack.groups else _USE_IDS}"
            )
    return replace(stack, labels=labels, numbers=numbers)


def _agreed_label(labels: Grouping, stack: Rows, leads: np.ndarray, hint: str) -> Grouping:
    codes = labels.codes
    leading = codes.take(leads)
    differs = (codes != leading) & (codes >= 0) & (leading >= 0)
    if differs.any():
        row = first_row(differs)
        which, remedy = "between rows paired by order", _USE_IDS
        if (ids := stack.groups.get("row_id")) is not None:
            which, remedy = f"for row id {shown(ids.name_at(row))}", "Correct the label or the id."
        raise InputError(
            f"Labels disagree {which}: {shown(labels.name_at(leads[row]))} at "
            f"{stack.place(int(leads[row]))}, but {shown(labels.name_at(row))} at "
            f"{stack.place(row)}. {remedy}{hint}"
        )
    agreed = codes.copy()
    agreed[leads[codes < 0]] = -1
    return Grouping(agreed, labels.names)


def _gathered(part: Part, position: np.ndarray, paired: Rows, missing: str) -> dict[str, Model]:
    lacking = position < 0
    if missing == "error" and lacking.any():
        row = first_row(lacking)
        raise InputError(
            f"{'Model' if part.replicate is None else 'The'} {part.title} lacks "
            f"{counted(int(lacking.sum()), 'row')} that another has, "
            f"first row id {shown(paired.groups['row_id'].name_at(row))} at "
            f"{paired.place(row)}. {DROP_OR_WORST}"
        )
    absent = lacking if lacking.any() else None
    return {
        name: map_columns(lambda column: column.take(position).without(absent), model)
        for name, model in part.models.items()
    }


def by_replicate(part: Part, replicate: Grouping, place: Place) -> list[Part]:
    """The part's rows for each replicate. `replicate` and `place` are of the whole stack."""
    owners = replicate.take(part.rows)
    if not len(owners.names):  # a fixed model, beside one that has replicates
        owners = Grouping(np.zeros(len(part.rows), np.int8), np.ones(1, int))
    require_complete(owners, option("replicate"), part.among(place))
    check_models(len(owners.names) * len(part.models))
    parts = []
    for name, rows in zip(owners.names.tolist(), members(owners), strict=True):
        models = {f"{model}/{name}": at_rows(own, rows) for model, own in part.models.items()}
        parts.append(Part(part.name, part.rows[rows], models, name))
    return parts


def replicates_of(parts: list[Part]) -> Replicates:
    replicates: Replicates = {}
    for part in parts:
        for column in part.models:
            model = column.removesuffix(f"/{part.replicate}")
            replicates.setdefault(model, {})[part.replicate] = column
    return replicates


def named_replicates(given: object, columns: list[str]) -> Replicates:
    """The option `replicates`, with every other column as a fixed model."""
    if not isinstance(given, Mapping):
        raise InputError(
            f"{option('replicates')} maps each model to its columns, as in "
            "{'cnn': ['cnn_1', 'cnn_2']}. For a column that names the replicate, "
            f"use {option('replicate')}."
        )
    owner: dict[str, str] = {}
    replicates: Replicates = {}
    for model, own in given.items():
        named: dict[Hashable, str] = (
            {name: str(column) for name, column in own.items()}
            if isinstance(own, Mapping)
            else {str(column): str(column) for column in one_or_several(own)}
        )
        if not named:
            raise InputError(f"{option('replicates')} has no column for {shown(model)}.")
        for column in named.values():
            if column not in columns or column in owner:
                fault = "twice" if column in owner else f"but the scores are {listed(columns)}"
                raise InputError(f"{option('replicates')} names {shown(column)} {fault}.")
            owner[column] = str(model)
        replicates[str(model)] = named
    fixed = [column for column in columns if column not in owner]
    require_distinct([*replicates, *fixed])
    replicates |= {column: {column: column} for column in fixed}
    return {model: replicates[model] for model in dict.fromkeys(owner.get(c, c) for c in columns)}
