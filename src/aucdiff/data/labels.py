"""Labels, and which of them is the positive class."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.containers import (
    Container,
    check_length,
    is_plain_number,
    library_of,
    named_columns,
    to_column,
    to_numpy,
)
from aucdiff.data.grouping import Grouping, factorize, sorted_by_name
from aucdiff.data.options import MAX_CLASSES
from aucdiff.data.wording import (
    Place,
    listed,
    option,
    rows_and_first,
    shown,
)
from aucdiff.errors import InputError
from aucdiff.kernels.sums import flag_ones

_KERNEL_TYPES = frozenset(map(np.dtype, "bBhHiIlLqQfd"))
_DROP = f"Fill it in, or set {option('missing', 'drop')} to leave those rows out."
_MOST_FRACTIONAL_CLASSES = 20  # such as 0.5 for a draw
_MANY_VALUES = 5
_NUMERIC_HINT = "If the label is a number to be predicted, use outcome='numeric' (--metric rmse)."


def _zero_one_flags(labels: np.ndarray, copy: bool) -> np.ndarray | None:
    """Flags for the ones of a 1-D array that holds both 0 and 1 and nothing else; else None."""
    if labels.dtype.kind == "b":
        flags, ones = labels.copy() if copy else labels, np.count_nonzero(labels)
    elif labels.dtype in _KERNEL_TYPES:
        flags = np.empty(len(labels), bool)
        ones = flag_ones(read_only(labels), flags)
    else:
        return None
    return read_only(flags) if 0 < ones < len(labels) else None


def label_columns(values: Container, *, copy: bool = True) -> dict[Hashable, Grouping]:
    """One label, or one for each column of a table. Two one-hot columns are one label."""
    columns = named_columns(values)
    is_nested = isinstance(values, list | tuple) and len(values) and np.ndim(values[0]) == 1
    if columns is None and (is_nested or getattr(values, "ndim", 1) == 2):
        array, missing = to_numpy(values, "the labels")
        table = array if missing is None else np.ma.masked_array(array, missing)
        columns = list(enumerate(table.T)) if array.ndim == 2 else None
    if not columns:
        return {getattr(values, "name", None) or "": code_labels(values, copy=copy)}
    if len(columns) > MAX_CLASSES or len(dict(columns)) < len(columns):
        raise InputError(
            f"Several labels need a column each, with a name of its own, and the limit is "
            f"{MAX_CLASSES:,}. There are {len(columns):,} columns."
        )
    labels = {name: code_labels(column) for name, column in columns}
    for name, label in labels.items():
        check_length(len(label), f"label {shown(name)}", len(columns[0][1]), "the first label")
    return from_one_hot(labels) or labels


def from_one_hot(labels: dict[Hashable, Grouping]) -> dict[Hashable, Grouping] | None:
    if len(labels) != 2 or any(label.names.tolist() != [0, 1] for label in labels.values()):
        return None
    first, second = labels.values()
    if not (first.codes + second.codes == 1).all():
        return None
    return {"": Grouping(second.codes, np.array(list(labels), dtype=object))}


def code_labels(values: Container, *, copy: bool = True) -> Grouping:
    """Labels as codes into their sorted values, -1 where missing. 0/1 labels take a byte a row."""
    if is_plain_number(values) or library_of(values) == "torch":
        array, missing = to_column(values, "the labels")
        if missing is None and (flags := _zero_one_flags(array, copy)) is not None:
            return Grouping(flags.view(np.int8), np.array([0, 1], array.dtype))
        if missing is None:  # refuse scores before coding millions of them
            check_classes(factorize(array[: 2 * MAX_CLASSES], "the labels").names)
    labels = factorize(values, "the labels", sort=False)
    check_classes(labels.names)
    return sorted_by_name(labels)


def check_classes(names: np.ndarray) -> None:
    """Refuse labels that are really scores, ids or measurements."""
    if len(names) > MAX_CLASSES or (
        len(names) > _MOST_FRACTIONAL_CLASSES and _has_fractions(names[:100].tolist())
    ):
        raise InputError(
            f"The labels look like scores or ids, not classes: they include {listed(names[:4])}. "
            f"{_NUMERIC_HINT} Otherwise check {option('label')}; as arrays, labels come first, "
            f"then scores. The limit is {MAX_CLASSES:,} classes."
        )


def _has_fractions(names: list[Hashable]) -> bool:
    return any(isinstance(name, float) and not name.is_integer() for name in names)


def label_key(label: object) -> Hashable:
    """What a label means, however it is spelt: "TRUE", "1.0" and 1 have the same key."""
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    if not isinstance(label, str):
        return label
    text = " ".join(label.split()).casefold()
    if text in ("true", "false"):
        return int(text == "true")
    if text[-1:].isdigit() and "_" not in text:
        for number in (int, float):
            with suppress(ValueError):
                return number(text)
    return text


def find_label(names: list[Hashable], wanted: object) -> int | None:
    """The position of a label: as given, or else in another spelling."""
    if not np.isscalar(wanted) and np.asarray(wanted, object).ndim:
        raise InputError(f"{option('positive')} takes one label, but got {shown(wanted)}.")
    key = label_key(wanted)
    alike = [code for code, name in enumerate(names) if label_key(name) == key]
    # "a" and "A" may be the two classes, but beside "no", "yes" and "Yes " are one misspelt.
    if len(alike) > 1 and len(names) == len(alike) + 1:
        raise InputError(
            f"The labels {listed([names[code] for code in alike])} differ only in spelling. "
            "Spell each class one way."
        )
    exact = [code for code in alike if names[code] == wanted]
    return next(iter(exact or alike), None)


def positive_code(names: list[Hashable], positive: object) -> int:
    """The position of the positive class."""
    if positive is None:
        keys = {label_key(name): code for code, name in enumerate(names)}
        if len(keys) < len(names) or not (keys.keys() <= {0, 1} or keys.keys() <= {-1, 1}):
            raise _no_positive_class(names)
        if 1 in keys:
            return keys[1]
        positive = True if names and isinstance(names[0], bool) else 1
    code = find_label(names, positive)
    if code is None:
        text = f"No row has the positive class {shown(positive)}: the labels are {listed(names)}."
        text += f" Check the labels and {option('positive')}."
        if len(names) == 1:
            text += f" If every row is negative, add {option('negative', names[0])}."
        raise InputError(text)
    return code


def _no_positive_class(names: list[Hashable]) -> InputError:
    if len(names) == 1:
        return InputError(
            f"Every label is {listed(names)}, so there is no second class. For a metric that "
            f"needs only one, name it with {option('positive')} or {option('negative')}."
        )
    text = f"Labels are {listed(names)}: say which is the positive class with {option('positive')}"
    if len(names) == 2:
        return InputError(f"{text}.")
    text += f", and which are negative with {option('negative')}."
    if _has_fractions(names):
        text += f" {_NUMERIC_HINT} If they look like scores, check which column is the label."
    elif len(names) >= _MANY_VALUES and all(isinstance(name, int | float) for name in names):
        text += f" {_NUMERIC_HINT}"
    return InputError(text)


def with_absent_class(
    names: list[Hashable], positive: object, negative: tuple[object, ...]
) -> list[Hashable]:
    """A lone label, followed by the class that no row has if it is clear which that is."""
    if len(names) != 1:
        return names
    if positive is not None and find_label(names, positive) is not None:
        return [*names, *(label for label in negative if find_label(names, label) is None)]
    key, wanted = label_key(names[0]), True if isinstance(names[0], bool) else 1
    if any(find_label(names, label) is not None for label in negative):
        return [*names, "other" if positive is None else positive]
    if key in (0, -1) and (positive is None or label_key(positive) == 1):
        return [*names, wanted]
    return [*names, positive] if key == 1 and label_key(positive) == 0 else names


def two_sides(
    names: list[Hashable], positive: object, negative: tuple[object, ...], one_column: bool
) -> tuple[int, list[int]]:
    """The position of the positive class, and those of the negative ones.

    One column of scores cannot confirm that a third label is a class, and not a mark for
    "unknown", so then the negative ones must be named.
    """
    negatives = [find_label(names, label) for label in negative]
    if None in negatives:
        raise InputError(
            f"No row has the negative class {shown(negative[negatives.index(None)])}: the labels "
            f"are {listed(names)}. Check {option('negative')}."
        )
    others = [code for code in range(len(names)) if code not in negatives]
    inferred = positive is None and negative and len(others) == 1
    code = others[0] if inferred else positive_code(names, positive)
    if code in negatives:
        raise InputError(f"The class {shown(names[code])} is given as both positive and negative.")
    if negative:
        return code, sorted({code for code in negatives if code is not None})
    others.remove(code)
    if one_column and len(others) > 1:
        raise InputError(
            f"Beside the positive class {shown(names[code])}, the labels are "
            f"{listed([names[other] for other in others])}. Name each one that counts as negative "
            f"with {option('negative')}; rows with any other are left out."
        )
    return code, others


def flag_class(labels: Grouping, code: int | None) -> np.ndarray:
    """Which rows have a class, given labels of which none is missing."""
    if code == 1 and len(labels.names) == 2 and labels.codes.dtype == np.int8:
        return read_only(labels.codes.view(bool))
    return read_only(labels.codes == (-1 if code is None else code))


def require_both_classes(flags: np.ndarray, positive: object, when: str = "") -> None:
    count = np.count_nonzero(flags)
    if count in (0, len(flags)):
        absent, rows = ("negative", "every") if count else ("positive", "no")
        raise InputError(
            f"There is no {absent} class{when}: {rows} row has the positive label "
            f"{shown(positive)}. An area needs both classes."
        )


def require_rows(count: int) -> None:
    if count == 0:
        raise InputError("There are no rows.")


def refuse_missing_labels(labels: Grouping, place: Place, way_out: str = _DROP) -> None:
    if labels.codes.min(initial=0) < 0:
        where = rows_and_first(labels.codes < 0, place)
        raise InputError(f"The label is missing {where}. {way_out}")
