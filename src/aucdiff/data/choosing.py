"""Which columns of a table are models."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from aucdiff.data.class_columns import Model, class_models, models_in_table, require_distinct
from aucdiff.data.columns import Table
from aucdiff.data.grouping import factorize
from aucdiff.data.labels import label_key
from aucdiff.data.number_text import holds_numbers, parse_numbers
from aucdiff.data.numbers import Numbers
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError

_ID_WORDS = {"id", "ids", "uid", "uuid", "idx", "mrn"}
_ROW_WORDS = {"row", "rows", "rowid", "rowname", "rownames", "rownum", "index", "key", "name"}
_ROW_WORDS |= {"patient", "subject", "sample", "case", "participant", "record", "obs"}
_COUNTER_WORDS = {"no", "nr", "num", "number"}
_FOLD_WORDS = {"fold", "folds", "kfold", "cv", "resample", "repeat", "rep", "iteration", "iter"}
_GROUP_WORDS = {"split", "seed", "run", "site", "center", "centre", "group", "cluster", "batch"}
_GROUP_WORDS |= {"dataset", "dsid", "task", "year", "date", "timestamp", "epoch"}
_CLASS_WORDS = {"label", "labels", "class", "response", "truth", "target"}
_SCORE_WORDS = {"score", "scores", "prob", "proba", "probability", "logit", "rank", "risk"}
_PREDICTION_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "hat", "yhat"}
_WEIGHTS = re.compile(r"((sample|sampling|case|row) )?weights?")


@dataclass
class Choice:
    """The models of a table, and what to tell the user about the other columns."""

    models: dict[str, Model]
    columns: dict[str, str | dict[Any, str]]  # per model: its column, or one for each class
    notes: list[str]


def choose_scores(
    table: Table, found: dict[str, list[str]], classes: list[Any], positive: Any
) -> Choice:
    """Take the columns named in `found["scores"]`, or else those that can only be scores."""
    named = "scores" in found
    left_out: dict[str, str] = {}
    if named:
        require_distinct(found["scores"])
        numbers = {name: column_numbers(table, name) for name in found["scores"]}
    else:
        numbers = _numeric_columns(table, found, left_out)
    sets, singles = class_models(numbers, classes, every_column=named)

    notes = []
    if not named:
        every_class = positive is None and len(classes) > 2
        for name in singles:
            if reason := _not_a_model(name, numbers[name], classes):
                left_out[name] = reason
            elif sets and (every_class or not _looks_like_probabilities(numbers[name])):
                left_out[name] = "not named after a class"  # such as a tuning parameter
        singles = [name for name in singles if name not in left_out]
        notes = [_left_out_note(table, left_out)] if left_out else []
        notes += [
            f"Column {shown(name)} is taken for a model, though it holds whole numbers that never "
            f"repeat. If they are ids, name the models with {option('scores')}."
            for name in singles
            if _could_be_ids(name, numbers[name])
        ]
        if not sets and not singles:
            raise InputError(" ".join([f"There is no column of scores in {table.source}.", *notes]))
    models = models_in_table(numbers, sets, singles)
    return Choice(models, {name: sets.get(name, name) for name in models}, notes)


def column_numbers(table: Table, name: str) -> Numbers:
    return parse_numbers(table[name], f"column {shown(name)}", table.place, table.decimal)


def words_of(name: str) -> set[str]:
    """The words of a header, be it rowIndex, .row or PATIENT_ID."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)}


def names_an_id(name: str) -> bool:
    words = words_of(name)
    only_row_words = bool(words & _ROW_WORDS) and words <= _ROW_WORDS | _COUNTER_WORDS
    return only_row_words or bool(words & _ID_WORDS)


def names_a_fold(name: str) -> bool:
    words = words_of(name)
    return bool(words & {"fold", "cv"}) or (
        bool(words & _FOLD_WORDS) and words <= _FOLD_WORDS | _ID_WORDS
    )


def _numeric_columns(
    table: Table, found: dict[str, list[str]], left_out: dict[str, str]
) -> dict[str, Numbers]:
    taken = {name for names in found.values() for name in names}
    numbers = {}
    for name, values in zip(table.names, table.columns, strict=True):
        if name in taken:
            continue
        try:
            numeric = holds_numbers(values, f"column {shown(name)}")
        except InputError:  # nested, as a column of embeddings is
            numeric = False
        if not numeric:
            left_out[name] = "not numbers"
            continue
        try:
            column = column_numbers(table, table.find(name, "scores"))
        except InputError as error:
            if not (words_of(name) & _ID_WORDS or name == "Unnamed: 0"):
                raise InputError(
                    f"{error} If that column is not a model, "
                    f"name the models with {option('scores')}."
                ) from None
            left_out[name] = "ids"
            continue
        if column.missing is None or not column.missing.all():
            numbers[name] = column
        elif not name.startswith("Unnamed: "):
            left_out[name] = "empty"
    return numbers


def _not_a_model(name: str, column: Numbers, classes: list[Any]) -> str | None:
    """Why a numeric column is not taken for a model, if it is not."""
    words = words_of(name)
    if _WEIGHTS.fullmatch(re.sub(r"[\W_]+", " ", name).strip().lower()):
        return f"weights? see {option('weights')}"
    if not _whole(column):
        return None
    if name.startswith(("Unnamed: ", "__index_level_")):
        return "row numbers"
    if not words & _SCORE_WORDS:
        if names_a_fold(name):
            return "folds"
        if names_an_id(name):
            return "ids"
        if words & _GROUP_WORDS and words <= _GROUP_WORDS | _COUNTER_WORDS:
            return "groups"
    present = column.present()
    distinct = factorize(present, name).names
    if words & _SCORE_WORDS or len(distinct) == 1:
        return None
    if len(distinct) <= max(2, len(classes)):
        values, labels = set(distinct.tolist()), set(map(label_key, classes))
        says_class = words & (_CLASS_WORDS | _PREDICTION_WORDS)
        clues = [values <= labels, bool(says_class), len(values) == 2]
        if values <= {0, 1} or sum(clues) >= 2:
            return "classes, not scores"
    if len(distinct) == len(present) and not words & _PREDICTION_WORDS:
        return _why_ids(present, distinct)
    return None


def _why_ids(values: np.ndarray, distinct: np.ndarray) -> str | None:
    """Whole numbers that never repeat are ids, unless a measurement would plausibly do that."""
    count, low, high = len(values), float(distinct.min()), float(distinct.max())
    if (values[1:] > values[:-1]).all() and (count >= 8 or (low in (0, 1) and high - low < count)):
        return "row numbers"
    chance_ties = count * (count - 1) / 2 / (high - low + 1)
    fixed_width = count >= 20 and low >= 10_000 and high < 2 * low
    return "ids: no value repeats" if chance_ties > 7 or fixed_width else None


def _could_be_ids(name: str, column: Numbers) -> bool:
    if words_of(name) & (_SCORE_WORDS | _PREDICTION_WORDS) or not _whole(column):
        return False
    head = column.take(slice(100_000)).present()
    return len(np.unique(head)) == len(head) >= 10


def _whole(column: Numbers) -> bool:
    parts = (column.take(slice(stop)).present() for stop in (1000, None))  # most fail at once
    return column.values.dtype.kind != "f" or all(
        ((part == np.floor(part)) & (part < np.inf)).all() for part in parts
    )


def _looks_like_probabilities(column: Numbers) -> bool:
    values = column.take(slice(1000)).present()
    varied = len(np.unique(values)) > min(10, len(values) // 2)
    return varied and values.min() >= 0 and values.max() <= 1


def _left_out_note(table: Table, reasons: dict[str, str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for name in filter(reasons.__contains__, dict.fromkeys(table.names)):
        by_reason.setdefault(reasons[name], []).append(name)
    parts = "; ".join(f"{listed(names, 12)} ({reason})" for reason, names in by_reason.items())
    return f"Columns left out: {parts}. To choose the models, use {option('scores')}."
