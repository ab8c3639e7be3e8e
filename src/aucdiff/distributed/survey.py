"""The first pass: check each partition, and from all of them choose the columns as in memory."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from aucdiff.data.checking import Complete
from aucdiff.data.class_columns import Targets
from aucdiff.data.containers import Container, library_of, taken
from aucdiff.data.grouping import Grouping, compact, factorize, first_rows
from aucdiff.data.labels import check_classes, two_sides, with_absent_class
from aucdiff.data.numbers import Numbers
from aucdiff.data.options import Request, Roles
from aucdiff.data.outcomes.classes import left_out_note, pooling_notes
from aucdiff.data.wording import first_row, row_index
from aucdiff.distributed.partitions import Selection, TextColumns, as_table
from aucdiff.errors import InputError
from aucdiff.reading.columns import Column, tidy_labels
from aucdiff.reading.roles.layout import InputLayout, Labelled, settle_all
from aucdiff.reading.roles.models import ModelColumns
from aucdiff.reading.roles.profiles import FEW_VALUES

_UNCOMMON_SHARE = 1 / 16
# Rows, by a column's value and the label.
Tally = Counter[tuple[Hashable, Hashable]]


@dataclass
class Survey:
    rows: int
    # Returned, not raised, so that the first fault is reported and not the quickest.
    fault: str | None = None
    labels: dict[Hashable, int] = field(default_factory=dict)  # rows, by the label as it is spelt
    tallies: dict[str, Tally] = field(default_factory=dict)  # of other columns with few values
    sample: TextColumns | None = None  # has every label, and is indexed by position
    uncommon: TextColumns | None = None  # the rows of the rarer labels, if they are few
    counted: int = 0  # rows with a label that is not left out
    kept: int = 0  # those that are not dropped either
    weighed: dict[Hashable, int] = field(default_factory=dict)  # those with a weight, by label
    heaviest: float = 0.0
    lightest: float = np.inf  # above 0
    lacking: Counter[str] = field(default_factory=Counter)  # rows, by what they lack
    # Rows that both of two models lack. A model paired with itself gives those that it lacks.
    gaps: Counter[tuple[str, str]] = field(default_factory=Counter)
    extremes: dict[str, np.ndarray] = field(default_factory=dict)
    label_extremes: Sequence[float] = ()  # of a numeric label


def survey(
    partition: object,
    selection: Selection,
    number: int,
    sampled: int = 0,
    most_uncommon: int = 0,
    rows_before: int = 0,
) -> Survey:
    table = as_table(partition, lambda row: row_index(rows_before + row))
    found = Survey(len(table))
    if not found.rows:  # its dtypes mean nothing
        return found
    try:
        rows = selection.labelled(table)
        # Choosing the columns takes these, even if the selection proves faulty.
        labels, sizes = rows.label, _sizes(rows.label)
        found.labels = dict(zip(labels.names.tolist(), sizes.tolist(), strict=True))
        found.sample = _some_rows(table.columns, _sampled(labels, sampled, seed=number))
        if len(sizes) and len(table) - sizes.max() <= min(
            most_uncommon, _UNCOMMON_SHARE * len(table)
        ):
            needed = [table[name] for name in selection.columns] or table.columns
            found.uncommon = _some_rows(needed, np.flatnonzero(labels.codes != int(sizes.argmax())))
        for column in table.columns:
            with suppress(InputError, TypeError):  # a nested column has no values to count
                if column.name != selection.label and (tally := _tally(column, labels)) is not None:
                    found.tallies[column.name] = tally
        _count(found, selection.checked(table, rows))
    except InputError as error:
        found.fault = error.message
    return found


def _sampled(labels: Grouping, count: int, seed: int) -> np.ndarray:
    """Each partition picks other positions, or sorted partitions would all give the same scores."""
    picks = np.random.default_rng(seed).choice(len(labels), min(count, len(labels)), replace=False)
    if len(labels.take(picks).names) < len(labels.names):
        picks = np.append(picks, first_rows(labels))
    return np.unique(picks)


def _count(found: Survey, part: Complete) -> None:
    labels = compact(part.rows.label.codes, part.rows.label.names)  # a label may have lost its rows
    found.counted, found.kept, found.lacking = part.included, len(labels), Counter(part.lacking)
    weighed, found.heaviest = labels, 1.0
    if part.weights is not None:
        weighed = Grouping(labels.codes[part.weights > 0], labels.names)
        found.heaviest = part.weights.max(initial=0)
        found.lightest = part.weights.min(initial=np.inf, where=part.weights > 0)
    found.weighed = dict(zip(labels.names.tolist(), _sizes(weighed).tolist(), strict=True))
    bits = {name: np.packbits(gap) for name, gap in part.missing_scores.items()}
    for a in bits:
        found.gaps.update({(a, b): int(np.bitwise_count(bits[a] & bits[b]).sum()) for b in bits})
    if "label" in part.rows.numbers:
        found.label_extremes = _extremes(part.rows.numbers["label"]).tolist()
    found.extremes = {model: _extremes(own) for model, (own,) in part.parsed.columns.items()}


def _sizes(labels: Grouping) -> np.ndarray:
    if len(labels.names) > 2:
        return labels.sizes()
    return np.array([np.count_nonzero(labels.codes == k) for k in range(len(labels.names))], int)


def _some_rows(columns: list[Column], rows: np.ndarray) -> TextColumns:
    def series(values: Container) -> object:
        if library_of(values) != "pyarrow":
            return getattr(values, "array", values)
        # One gap would otherwise round large integers to floats.
        exact = {
            pa.int64(): pd.Int64Dtype(),
            pa.uint64(): pd.UInt64Dtype(),
            pa.bool_(): pd.BooleanDtype(),
        }
        return values.to_pandas(types_mapper=exact.get).array

    frame = pd.DataFrame({c.name: series(taken(c.values, rows)) for c in columns}, index=rows)
    return TextColumns(frame, columns[0].notation)


def _tally(column: Column, labels: Grouping) -> Tally | None:
    if len(column.take(np.arange(min(len(column), 5 * FEW_VALUES))).groups().names) > FEW_VALUES:
        return None
    groups = column.groups()
    if len(groups.names) > FEW_VALUES:
        return None
    known, width = (groups.codes >= 0) & (labels.codes >= 0), len(labels.names)
    counts = np.bincount((groups.codes.astype(np.int32) * width + labels.codes)[known])
    values, names = groups.names.tolist(), labels.names.tolist()
    return Counter(
        {(values[k // width], names[k % width]): int(counts[k]) for k in np.flatnonzero(counts)}
    )


def _extremes(column: Numbers) -> np.ndarray:
    """The least score, the greatest, and one between them if there is one."""
    scores = column.present().astype(np.float16) if column.is_half else column.present()
    if not len(scores):
        return scores
    low, high = scores.min(), scores.max()
    for part in (scores[:100], scores):
        if (between := (part != low) & (part != high)).any():
            return np.array([low, high, part[first_row(between)]])
    return np.array([low, high])


@dataclass
class ChosenColumns:
    selection: Selection
    layout: InputLayout
    positive: Hashable = None
    positives: frozenset[Hashable] = frozenset()  # its spellings
    notes: Sequence[str] = ()


def choose_columns(
    surveys: list[Survey],
    guess: Selection,
    roles: Roles,
    request: Request,
    source: str,
    unread: list[str],
) -> ChosenColumns:
    starts = np.cumsum([0, *(part.rows for part in surveys)])
    pieces = [(start, p.sample) for start, p in zip(starts, surveys, strict=False) if p.sample]
    frames: list[pd.DataFrame] = [piece.frame for _, piece in pieces]
    positions = np.concatenate(
        [start + f.index for (start, _), f in zip(pieces, frames, strict=True)]
    )
    sample = pd.concat(frames, ignore_index=True)
    sample = sample.astype(dict.fromkeys(frames[0].select_dtypes("category"), "category"))
    table = as_table(
        TextColumns(sample, pieces[0][1].notation), lambda row: row_index(positions[row])
    )
    table = replace(table, source=source, unread=unread)

    rules, total = request.rules, int(starts[-1])

    counts = sum((Counter(part.labels) for part in surveys), Counter[Hashable]())
    is_text = pieces[0][1].notation is not None and rules.has_classes
    spellings, labels = _classes(counts, request, table.names, is_text)
    classes = labels.names.tolist()
    code_of = dict(zip(spellings, labels.codes.tolist(), strict=True))
    sampled = guess.labelled(table).label
    codes = np.array([*(code_of.get(own, -1) for own in sampled.names.tolist()), -1])[sampled.codes]
    targets, tallies = Targets(classes, codes, True), _tallies(surveys, code_of)
    given = Labelled(table, roles, targets, codes, total=total, tallies=tallies)
    layout = InputLayout(settle_all([given], request), "side by side")
    found = layout.tables[0].choice.models
    if not rules.has_classes:
        return ChosenColumns(replace(guess, models=found), layout)

    classes = with_absent_class(classes, rules.positive, rules.negative)
    one_column = any(model.form not in ("by class", "predicted class") for model in found.values())
    code, negatives = two_sides(classes, rules.positive, rules.negative, one_column)
    positive, sides = classes[code], (code, *negatives)
    models = {
        name: ModelColumns("scores", (model.names[model.classes.index(positive)],))
        if model.classes
        else model
        for name, model in found.items()
    }
    forms = {model.form for model in models.values()}
    rest = negatives if "confidence" in forms else [k for k in range(len(classes)) if k != code]
    selection = replace(
        guess,
        models=models,
        unwanted_labels=frozenset(name for name, own in code_of.items() if own not in sides),
        sides=() if forms == {"scores"} else (*(classes[k] for k in rest), positive),
    )
    notes = pooling_notes(positive, [classes[k] for k in negatives])
    counted = sum(counts[spelling] for spelling, own in code_of.items() if own in sides)
    if rules.negative and counted < total:
        others = [name for k, name in enumerate(classes) if k not in sides]
        notes.append(left_out_note(others, total - counted))
    positives = frozenset(spelling for spelling, own in code_of.items() if own == code)
    return ChosenColumns(selection, layout, positive, positives, notes)


def _classes(
    counts: Counter[Hashable], request: Request, headers: list[str], from_text: bool
) -> tuple[list[Hashable], Grouping]:
    """Each spelling of a label, commonest first, and its class."""
    spellings = [spelling for spelling, _ in counts.most_common()]
    labels = factorize(
        np.fromiter(spellings, object, len(spellings)), "the labels", sort=not from_text
    )
    check_classes(labels.names)
    if from_text:
        labels = tidy_labels(labels, request.rules.positive, headers)
        check_classes(labels.names)
    if not len(labels.names):
        raise InputError("The label is missing in every row.")
    return spellings, labels


def _tallies(surveys: list[Survey], code_of: dict[Hashable, int]) -> dict[str, np.ndarray]:
    """[value, class] for each column that has few values in all."""
    parts = [part.tallies for part in surveys if part.rows]
    tallies = {}
    for name in set(parts[0]).intersection(*parts):
        total: Tally = Counter()
        for part in parts:
            total.update(part[name])
        values = {value: k for k, value in enumerate(dict.fromkeys(value for value, _ in total))}
        if 0 < len(values) <= FEW_VALUES and total.total() >= 20:
            tallies[name] = np.zeros((len(values), max(code_of.values()) + 2), int)
            for (value, label), count in total.items():
                tallies[name][values[value], code_of[label]] += count
    return tallies
