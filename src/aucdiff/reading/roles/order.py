"""Whether rows that are paired by their order really are the same cases."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from aucdiff.data.class_columns import columns_of
from aucdiff.data.grouping import Grouping, crossed, stacked
from aucdiff.data.pairing import Part
from aucdiff.data.rows import Rows
from aucdiff.data.wording import Place, first_row, listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import Column, ColumnTable, name_key, tidy_ids
from aucdiff.reading.roles.layout import InputLayout, TableLayout
from aucdiff.reading.roles.profiles import (
    RESAMPLING,
    Profile,
    association,
    has_mixed_labels,
    hint_of,
)

_FEWEST_SCORES = 7  # fewer may be in order by chance


@dataclass
class Shared:
    """A column that each table has, and that tells most rows apart, end to end."""

    name: str
    ids: Grouping
    names_ids: bool  # its name says so


def shared_column(columns: list[Column]) -> Shared | None:
    first = Profile.of(columns[0])
    if first.kind in ("empty", "nested"):
        return None
    if first.hint != "id" and len(first.groups.names) < min(len(first.groups) / 2, 20):
        return None
    try:
        ids = stacked([column.groups() for column in columns], sort=False)
    except InputError:
        return None
    return Shared(first.name, tidy_ids(ids), first.hint == "id")


def agrees(
    column: Shared, ours: np.ndarray, theirs: np.ndarray, place: Place, strict: bool
) -> bool:
    """Whether the column confirms that two lists of rows pair. It is refused if it denies that.

    Values that the other rows hardly have may number the output, or be a model's own. They deny
    the pairing only if `strict`.
    """
    codes = column.ids.codes
    a, b = codes[ours], codes[theirs]
    differs = (a != b) & (a >= 0) & (b >= 0)
    if not differs.any():
        names = np.asarray(column.ids.names[a[:1000]])
        # Each file may have numbered its own rows.
        counts_rows = (
            all(map(str.isdecimal, map(str, names))) and (np.diff(names.astype(float)) > 0).all()
        )
        return not counts_rows and len(np.unique(a[:1000])) > len(names) / 2
    in_ours, in_theirs = (
        np.bincount(side + 1, minlength=len(column.ids.names) + 1)[1:] for side in (a, b)
    )
    common = np.minimum(in_ours, in_theirs).sum() / len(a)
    if (
        common >= 0.95
        or (column.names_ids and (common or strict))
        or (strict and in_ours.max() == 1 and common > 0.5)
    ):
        row = first_row(differs)
        raise InputError(
            f"The value in column {column.name!r} differs between {place(int(ours[row]))} and "
            f"{place(int(theirs[row]))}, which would pair by order. If it identifies a row, pass "
            f"it as {option('row_id')}. If the order is right, pass it to {option('ignore')}."
        )
    return False


def is_sorted(scores: np.ndarray, groups: np.ndarray, beyond_chance: bool) -> bool:
    """Whether the scores only rise or only fall, within each of the groups."""
    order = np.argsort(groups, kind="stable")
    own, values = groups[order], scores[order]
    same = own[1:] == own[:-1]
    rises, falls = same & (values[1:] > values[:-1]), same & (values[1:] < values[:-1])
    if len(np.intersect1d(own[1:][rises], own[1:][falls])):
        return False
    # Ratings have few steps, but their long runs are as unlikely.
    steps, cells = int((rises | falls).sum()), 1 + int((~same).sum())
    return not beyond_chance or (steps >= 2 * cells and len(scores) >= _FEWEST_SCORES * cells)


def sorted_apart(what: str) -> InputError:
    return InputError(
        f"{what} sorted by its own scores, so rows in the same place need not be the same case. "
        f"Name a column that identifies a row with {option('row_id')}; if the order is right, "
        "row numbers will do."
    )


def check_order(
    stack: Rows,
    parts: list[Part],
    tables: list[ColumnTable],
    layout: InputLayout,
    guessed: list[str],
    leads: np.ndarray,
) -> None:
    """`leads` has, for each row of the stack, the first model's row that it would pair with.

    `guessed` are the models' names, if they were taken from the files' paths.
    """
    if "row_id" in stack.groups:
        return
    # Labels that agree confirm the order, if they are numbers or change often.
    is_numeric = "label" in layout.tables[0].roles and len(stack.label.names) == 1
    mixed = is_numeric or has_mixed_labels(stack.label.codes[parts[0].rows])
    confirmed = False
    for shared in filter(None, map(shared_column, _in_every_table(tables, layout.tables))):
        strict = len(tables) > 1 or not (mixed or shared.names_ids)
        answers = [agrees(shared, leads[p.rows], p.rows, stack.place, strict) for p in parts[1:]]
        confirmed |= all(answers)
    if confirmed or layout.truth is not None:
        return
    if sum(_is_sorted(stack, part, by_class=True) for part in parts) > 1:
        raise sorted_apart("Each model is")
    if _are_numbered(guessed) and not mixed and not _correlate(stack, parts, leads):
        raise _files_may_be_parts(guessed)


def refuse_other_cases(stack: Rows, parts: list[Part]) -> None:
    """Readers who each saw their own cases, or their block's, are not replicates of one test."""
    if "row_id" not in stack.groups:
        return
    cases = crossed([stack.groups[role] for role in ("dataset", "row_id") if role in stack.groups])
    seen = np.zeros(len(cases.names) + 1, np.int32)
    for part in parts:
        seen[cases.codes[part.rows]] += 1
    shared = np.count_nonzero(seen[:-1] == len(parts))
    if shared < len(cases.names) / 2 and len({part.replicate for part in parts}) > 1:
        raise InputError(
            f"Only {shared:,} of the {len(cases.names):,} cases were scored by every replicate of "
            "every model. Designs in which readers or seeds each have other cases, such as nested "
            "and split-plot ones, are not supported. To judge each reader on their own cases, pass "
            f"that column as {option('dataset')}; for seeds with their own splits, as "
            f"{option('fold')}."
        )


def refuse_sorted_scores(stack: Rows, parts: list[Part]) -> None:
    """Where labels come apart, nothing else would show that the scores were sorted."""
    for part in parts:
        if _is_sorted(stack, part, by_class=False):
            raise sorted_apart(f"Model {part.title} is")


def refuse_parts_as_models(names: list[str]) -> None:
    """File names such as "fold_1" and "seed=2" are not those of models."""
    stems = Counter(re.sub(r"\d+", "", name) for name in names)
    for stem in (stem for stem, count in stems.items() if count > 1):
        alike = [name for name in names if re.sub(r"\d+", "", name) == stem]
        counters = [re.findall(r"([^\W\d_]*)[-_ =]?(\d+)", name) for name in alike]
        for own in zip(*counters, strict=False):
            word = own[0][0].lower()
            if len(set(own)) > 1 and (hint_of(word) in RESAMPLING or word in ("part", "shard")):
                raise _files_may_be_parts(names)
    keys = {name.partition("=")[0] if "=" in name else "" for name in names}
    if len(keys) == 1 and hint_of(min(keys)) in (*RESAMPLING, "covariate", "attempt", "date"):
        raise _files_may_be_parts(names)  # the folders of a partition


def doubts_on_names(layouts: list[TableLayout], parts: list[Part]) -> list[str]:
    """A file's name stands for its one numeric column, which need not be a model's scores."""
    lone = {
        layout.owner: next(iter(layout.choice.models.values()))
        for layout in layouts
        if layout.owner and "scores" not in layout.roles and len(layout.choice.models) == 1
    }
    columns = {owner: model.names[0] for owner, model in lone.items() if model.form == "scores"}
    if len(set(map(name_key, columns.values()))) < 2 and len(columns) == len(lone):
        return []
    doubts = []
    for part in parts:
        column = columns.get(part.name)
        if column is None or name_key(column) == name_key(part.name) or hint_of(column) == "scores":
            continue
        values = columns_of(next(iter(part.models.values())))[0].present()
        if len(values) and not 0 <= values.min() <= values.max() <= 1:
            doubts.append(
                f"Column {shown(column)} was taken for the scores of {shown(part.name)}, but may "
                f"be a covariate. Name each file's column with {option('scores')}."
            )
    return list(dict.fromkeys(doubts))


def _in_every_table(tables: list[ColumnTable], layouts: list[TableLayout]) -> list[list[Column]]:
    """The unused columns that every table has, however each spells them."""
    unused = []
    for table, layout in zip(tables, layouts, strict=True):
        models = layout.choice.models.values()
        if len(models) == 1 or len(tables) == 1:  # else some may be covariates
            table = table.without({name for model in models for name in model.names})
        columns = table.without_role()[:1000]
        keys = [name_key(column.name) for column in columns]
        unused.append({k: c for k, c in zip(keys, columns, strict=True) if keys.count(k) == 1})
    return [[own[key] for own in unused] for key in unused[0] if all(key in own for own in unused)]


def _is_sorted(stack: Rows, part: Part, by_class: bool) -> bool:
    groups = [stack.groups[role] for role in ("dataset", "fold") if role in stack.groups]
    if by_class:
        groups.append(stack.label)
    columns = [column for model in part.models.values() for column in columns_of(model)]
    for rows in (slice(1000), slice(None)):  # most fail at once
        own = part.rows[rows] if len(part.rows) else np.arange(len(stack))[rows]
        cells = (
            crossed([g.take(own) for g in groups]).codes if groups else np.zeros(len(own), np.int8)
        )
        columns = [c for c in columns[:20] if is_sorted(c.values[rows], cells, rows.stop is None)]
        if not columns:
            return False
    return True


def _are_numbered(names: list[str]) -> bool:
    """Whether names differ only in a count, such as "part1" and "part2"."""
    numbers = [re.findall(r"\d{1,9}", name) for name in names]
    if len(names) < 2 or not all(numbers):
        return False
    stems = {re.sub(r"\d+", "", name) for name in names}
    counts = {int(own[-1]) for own in numbers}
    of_models = any(hint_of(stem) == "model" or stem.lower() in ("m", "v") for stem in stems)
    return len(stems) < len(names) and max(counts) - min(counts) < len(counts) and not of_models


def _correlate(stack: Rows, parts: list[Part], leads: np.ndarray) -> bool:
    """Whether two models find the same cases hard, as they could not if the cases differed."""
    first, second = (columns_of(next(iter(p.models.values())))[-1].with_nan() for p in parts[:2])
    first = first[np.searchsorted(parts[0].rows, leads[parts[1].rows])]
    codes = stack.label.codes[parts[1].rows].astype(np.intp) + 1
    sizes = np.maximum(np.bincount(codes), 1)
    clipped = [np.clip(np.nan_to_num(scores), -1e50, 1e50) for scores in (first, second)]
    return association(*(x - (np.bincount(codes, x) / sizes)[codes] for x in clipped)) > 3


def _files_may_be_parts(names: list[str]) -> InputError:
    return InputError(
        f"The files would be taken for the models {listed(names, 4)}, but may be the folds or "
        "seeds of one. Give a pattern, in quotes, with {fold}, {replicate}, {dataset} or {model} "
        "where the paths differ, such as 'runs/{model}/{fold}.csv'."
    )
