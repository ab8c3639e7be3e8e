"""From files or a frame, wide or long, to paired rows."""

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller

import numpy as np

from aucdiff.data.class_columns import (
    UNNAMED_MODEL,
    Model,
    Targets,
    columns_of,
    map_columns,
    require_distinct,
)
from aucdiff.data.containers import Container, is_plain_number, library_of, named_columns
from aucdiff.data.grouping import Grouping, members, require_complete, stacked
from aucdiff.data.labels import (
    check_classes,
    code_labels,
    from_one_hot,
    refuse_missing_labels,
    require_rows,
)
from aucdiff.data.numbers import Numbers, end_to_end
from aucdiff.data.options import MAX_CLASSES, Request, Rules, check_models, check_rows
from aucdiff.data.pairing import Part, by_replicate, pair, replicates_of
from aucdiff.data.roles import GROUPS, IDS, NUMBERS
from aucdiff.data.rows import Origin, Rows
from aucdiff.data.wording import first_row, listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import (
    Column,
    ColumnTable,
    table_of,
    tidy_ids,
    tidy_labels,
    tidy_names,
)
from aucdiff.reading.formats.number_text import Notation
from aucdiff.reading.formats.readers import only_wanted, read_table
from aucdiff.reading.paths import matched_files
from aucdiff.reading.request import Wanted, rows_where
from aucdiff.reading.roles.layout import InputLayout, Labelled, TableLayout, settle_all
from aucdiff.reading.roles.models import scores_of
from aucdiff.reading.roles.order import (
    check_order,
    doubts_on_names,
    refuse_other_cases,
    refuse_parts_as_models,
    refuse_sorted_scores,
)
from aucdiff.reading.roles.profiles import RESAMPLING, Profile, hint_of, sampled_rows
from aucdiff.reading.roles.truth import Joined, with_roles

_FOLD_HINT = " If each file is a fold, give a pattern such as 'runs/{model}/{fold}.csv'."
_READER_HINT = " Replicates must score the same cases: nested designs are not supported."


@dataclass(frozen=True)
class Reading:
    rows: Rows
    description: str  # each column's role, and how the rows were paired
    doubts: tuple[str, ...]  # what was guessed, which a gate may not do
    origins: tuple[Origin, ...]
    # For the fields of a pattern, the user's own words: "seed" in "seed_{replicate}.npy".
    path_words: dict[str, str] = field(default_factory=dict)


@dataclass
class Input:
    """A table, and what its path says of it."""

    table: ColumnTable
    owner: str | None = None  # the model that it belongs to
    owner_is_guessed: bool = False
    fields: dict[str, str] = field(default_factory=dict)  # its data set, fold or replicate


def read_files(
    paths: list[str], truth: object, request: Request, meanwhile: Callable[[], object]
) -> Reading:
    matches = matched_files(paths)
    for role in ("model", "replicate"):
        if role in request.roles and any(f"{{{role}}}" in path for path in paths):
            raise InputError(f"Give {{{role}}} in the path or {option(role)}, not both.")
    truth_table, origins = _truth(truth, request)
    wanted = Wanted(
        request,
        with_truth=truth is not None,
        alone=len(matches) == 1 and truth is None,
        meanwhile=meanwhile,
    )
    long = "model" in request.roles
    inputs: list[Input] = []
    for match in matches:
        table, origin = read_table(match.path, wanted)
        origins.insert(len(inputs), origin)
        owner = match.fields.pop("model", None)
        guessed = owner is not None and not (match.named_by_user or request.replicates or long)
        inputs.append(Input(table, None if long else owner, guessed, match.fields))
    refuse_parts_as_models([each.owner or "" for each in inputs if each.owner_is_guessed])
    fields = re.findall(r"([^\W\d_]+)[-_ =]?\{(\w+)\}", " ".join(paths))
    words = {role: word for word, role in fields if hint_of(word) in (*RESAMPLING, "covariate")}
    words.pop("model", None)
    return replace(_assembled(inputs, truth_table, request, origins), path_words=words)


def read_frame(frame: object, truth: object, request: Request) -> Reading:
    table = table_of(frame)
    truth_table, origins = _truth(truth, request)
    if truth_table is not None and library_of(frame) == library_of(truth) == "pandas":
        _refuse_other_index(frame, truth, request)
    if request.decimal is not None:
        notation = Notation(request.decimal, True)
        table.columns = [replace(column, notation=notation) for column in table.columns]
    table = only_wanted(table, Wanted(request, with_truth=truth is not None))
    return _assembled([Input(table)], truth_table, request, origins)


def _truth(truth: Container, request: Request) -> tuple[ColumnTable | None, list[Origin]]:
    if truth is None:
        request.require_label()
        return None, []
    if isinstance(truth, str | os.PathLike):
        table, origin = read_table(os.fspath(truth), Wanted(request, for_scores=False, alone=False))
        return table, [origin]
    if named_columns(truth) is None:  # an array or a Series
        name = next(iter(request.roles.get("label", ())), None) or getattr(truth, "name", None)
        truth = {name or "label": np.asarray(truth) if np.ndim(truth) == 2 else truth}
    table = table_of(truth)

    def place(row: int) -> str:
        return f"row index {row} of the truth"

    columns: list[Column] = [replace(column, place=place) for column in table.columns]
    return ColumnTable(columns, "the truth", place), []


def _refuse_other_index(frame: Container, truth: Container, request: Request) -> None:
    ours, theirs = frame.index, truth.index
    if "row_id" not in request.roles and len(ours) == len(theirs) and not ours.equals(theirs):
        raise InputError(
            "The pandas index of the truth differs from that of the frame, so rows could pair by "
            f"index or by position. For the index, name it and pass it as {option('row_id')}; "
            "for position, use reset_index(drop=True) on both."
        )


def _with_path_columns(given: Input) -> ColumnTable:
    zeros = np.zeros(len(given.table), np.int8)
    added = [
        Column(f"{{{role}}}", Grouping(zeros, np.array([name], object)), notation=Notation())
        for role, name in given.fields.items()
    ]
    return replace(given.table, columns=given.table.columns + added)


def _assembled(
    inputs: list[Input], truth: ColumnTable | None, request: Request, origins: list[Origin]
) -> Reading:
    rules = request.rules
    tables = [_with_path_columns(given) for given in inputs]
    for table in tables if truth is None else [*tables, truth]:
        require_rows(len(table))
    tables, truth, selection = rows_where(tables, truth, request)
    joined = with_roles(tables, truth, request, [list(given.fields) for given in inputs])
    tables = [each.table for each in joined]
    starts = np.cumsum([0, *map(len, tables)])
    check_rows(int(starts[-1]))
    spans = list(map(slice, starts, starts[1:]))
    stack = _stacked(joined, rules, starts)

    labelled = [
        Labelled(
            each.table,
            each.roles,
            stack.targets(rules, rows),
            stack.label.codes[rows],
            given.owner,
            each.own,
            in_truth=truth.names[:100] if truth else (),
        )
        for given, each, rows in zip(inputs, joined, spans, strict=True)
    ]
    layouts = settle_all(labelled, request)
    parts: list[Part] = []
    for each, own, rows in zip(labelled, layouts, spans, strict=True):
        parts += _parts(each.table, own, each.targets, rules, rows, alone=len(inputs) == 1)
    parts = _merged(parts)
    if "replicate" in joined[0].roles:
        replicate = _grouped(_columns(joined, "replicate"), "replicate")
        parts = [own for part in parts for own in by_replicate(part, replicate, stack.place)]
        stack.replicates = replicates_of(parts)
        refuse_other_cases(stack, parts)
    names = [name for part in parts for name in part.models]
    check_models(len(names))
    require_distinct(names)

    layout = InputLayout(layouts, "side by side", doubts=doubts_on_names(layouts, parts))
    if truth is not None or len(parts) > 1:
        layout.pairing = "id" if "row_id" in stack.groups else "order"
        layout.truth = None if truth is None else truth.source
    stack.notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    stack.notes += layout.notes()
    if not all(each.confirmed for each in joined):
        refuse_sorted_scores(stack, parts)
    guessed = [given.owner or "" for given in inputs if given.owner_is_guessed]
    paired = _paired(
        stack,
        parts,
        rules,
        partial(check_order, stack, parts, tables, layout, guessed),
        _FOLD_HINT if guessed else "",
    )
    _refuse_stray_label(paired, rules)
    description = layout.sentences() + selection
    return Reading(paired, description, layout.gate_obstacles(), tuple(origins))


def _paired(
    stack: Rows, parts: list[Part], rules: Rules, check: Callable[[np.ndarray], None], hint: str
) -> Rows:
    if len(parts) == 1 and "attempt" not in stack.groups:
        return replace(stack, models=parts[0].models)
    if rules.needs_every_label:
        for label in stack.labels.values():
            refuse_missing_labels(label, stack.place)  # while its own line can still be named
    return pair(stack, parts, rules.missing, check, _READER_HINT if stack.replicates else hint)


def _stacked(joined: list[Joined], rules: Rules, starts: np.ndarray) -> Rows:
    """The labels and design of all the tables, end to end. `starts` has the first row of each."""

    def place(row: int) -> str:
        k = int(np.searchsorted(starts, row, side="right")) - 1
        return joined[k].table.place(row - int(starts[k]))

    def title(role: str, k: int = 0) -> str:
        column = _columns(joined[:1], role, k)[0]
        return column.title or column.name

    def numbers(role: str) -> Numbers:
        first = _columns(joined, role)[0]
        if role == "time" and Profile(first, sampled_rows(len(first))).kind == "text":
            raise InputError(
                f"Column {shown(first.name)} holds {listed(first.groups().names, 2)}, but "
                f"{option('time')} takes numbers. For dates, subtract the date on which each "
                "row's follow-up began."
            )
        return end_to_end([column.numbers for column in _columns(joined, role)])

    roles = joined[0].roles
    if not rules.has_label:
        rows = Rows.without_label(int(starts[-1]), place)
    elif not rules.has_classes:
        if len(roles["label"]) > 1:
            raise InputError(
                f"A numeric label is one column, not {listed(roles['label'])}. "
                f"Choose with {option('label')}."
            )
        rows = Rows.with_numeric_label(title("label"), numbers("label"), place)
    else:
        labels: dict[Hashable, Grouping] = {
            title("label", k): _labels(_columns(joined, "label", k), rules, joined[0].table.names)
            for k in range(len(roles["label"]))
        }
        if isinstance(rules.positive, str) and rules.positive in labels:  # a one-hot column
            labels = from_one_hot(labels) or labels
        rows = Rows(labels, place=place)
    for role, names in roles.items():
        if role in NUMBERS:
            rows.numbers[role] = numbers(role)
        elif role in GROUPS:
            rows.add_group(
                role, [_grouped(_columns(joined, role, k), role) for k in range(len(names))]
            )
    for k in range(len(roles.get("slices", ()))):
        rows.add_slices(title("slices", k), _grouped(_columns(joined, "slices", k), "slices"))
    return rows


def _columns(joined: list[Joined], role: str, k: int = 0) -> list[Column]:
    """The role's kth column in each table."""
    return [each.table[each.roles[role][k]] for each in joined]


def _labels(columns: list[Column], rules: Rules, headers: list[str]) -> Grouping:
    from_text = any(column.notation for column in columns)
    is_plain = not from_text or all(is_plain_number(c.values) for c in columns)
    if is_plain and all(column.absent is None for column in columns):
        labels = stacked([code_labels(c.values, copy=c.shared) for c in columns], sort=True)
        if not from_text:
            return labels
    else:
        labels = stacked([column.groups(sort=True) for column in columns], sort=True)
    if from_text and len(labels.names) <= MAX_CLASSES:
        labels = tidy_labels(labels, rules.positive, headers)
    check_classes(labels.names)
    return labels


def _grouped(columns: list[Column], role: str) -> Grouping:
    are_ids = role in IDS
    sort = not are_ids and role != "model"
    grouping = stacked([column.groups(sort=sort) for column in columns], sort=sort)
    if not any(column.notation for column in columns):
        return grouping
    return tidy_ids(grouping) if are_ids else tidy_names(grouping, role)


def _refuse_stray_label(rows: Rows, rules: Rules) -> None:
    """Two classes and a few one-off labels, which are more likely typos than classes."""
    labels, by_class = rows.label, isinstance(next(iter(rows.models.values())), dict)
    if len(labels.names) < 3 or len(labels) < 20 or by_class or rules.negative or rules.competing:
        return
    once = labels.sizes() == 1
    if np.count_nonzero(~once) == 2:
        row = first_row(np.append(once, False)[labels.codes])
        raise InputError(
            f"The label {shown(labels.name_at(row))} occurs only at {rows.place(row)}; the "
            f"classes are {listed(labels.names[~once])}. Correct it, or name the labels that "
            f"count with {option('positive')} and {option('negative')}."
        )


def _parts(
    table: ColumnTable,
    layout: TableLayout,
    targets: Targets,
    rules: Rules,
    rows: slice,
    alone: bool,
) -> list[Part]:
    """The table's rows by model, in the order in which the models first appear."""
    models = {
        name: scores_of(table, own, targets, rules) for name, own in layout.choice.models.items()
    }
    if "model" not in layout.roles:
        labels = [table[name].title for name in layout.roles.get("label", ())]
        if layout.owner is None and list(models) == labels[:1]:
            models = {UNNAMED_MODEL: next(iter(models.values()))}  # not after the label
        if owner := layout.owner:
            models = {
                f"{owner}/{name}" if len(models) > 1 else owner: models[name] for name in models
            }
        # Rows that will not be paired need no numbers.
        unpaired = alone and not layout.roles.keys() & {"replicate", "attempt"}
        numbers = np.arange(0) if unpaired else np.arange(rows.start, rows.stop)
        return [Part(owner or next(iter(models)), numbers, models)]
    if len(models) > 1:
        raise InputError(
            f"With {option('model')}, the scores are one column, or one per class, but "
            f"{table.source} has {listed(list(models))}. Choose with {option('scores')}."
        )
    (scores,) = models.values()
    owners = _grouped([table[layout.roles["model"][0]]], "model")
    require_complete(owners, option("model"), table.place)
    check_models(len(owners.names))
    parts = [
        Part(name, own + rows.start, {name: map_columns(methodcaller("take", own), scores)})
        for name, own in zip(map(str, owners.names), members(owners), strict=True)
    ]
    return sorted(parts, key=lambda part: part.rows[0])


def _merged(parts: list[Part]) -> list[Part]:
    """One part for each model, from the files that hold its folds, data sets or replicates."""
    by_name: dict[str, list[Part]] = {}
    for part in parts:
        by_name.setdefault(part.name, []).append(part)
    return [own[0] if len(own) == 1 else _as_one(own) for own in by_name.values()]


def _as_one(parts: list[Part]) -> Part:
    def shape(part: Part) -> dict[str, object]:
        return {name: isinstance(m, dict) and list(m) for name, m in part.models.items()}

    if any(shape(part) != shape(parts[0]) for part in parts):
        raise InputError(
            f"The files of {shown(parts[0].name)} do not all have the same columns of scores. "
            f"Name the columns with {option('scores')}."
        )
    models: dict[str, Model] = {}
    for name, first in parts[0].models.items():
        pieces = zip(*(columns_of(part.models[name]) for part in parts), strict=True)
        columns = [end_to_end(list(own)) for own in pieces]
        models[name] = (
            dict(zip(first, columns, strict=True)) if isinstance(first, dict) else columns[0]
        )
    return Part(parts[0].name, np.concatenate([part.rows for part in parts]), models)
