"""Values as integer codes: data sets, folds, clusters, row ids and labels."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.containers import (
    Container,
    is_missing,
    library_of,
    only_column,
    to_column,
    type_of,
)
from aucdiff.data.options import MAX_CLASSES, check_rows
from aucdiff.data.wording import Place, first_row, row_index, rows_and_first
from aucdiff.errors import InputError

_LONG = 20_000  # rows from which pandas is worth importing


@dataclass(frozen=True, eq=False)
class Grouping:
    """Row `i` belongs to the group `names[codes[i]]`, and every name is used.

    In Predictions, codes are int32. While input is being checked they may be narrower, and -1
    marks a missing value. Many thousands of unsorted ids may have a pandas array for `names`.
    """

    codes: np.ndarray
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray | slice) -> "Grouping":
        """The grouping of some rows, without the names that they do not use."""
        return compact(self.codes[rows], self.names)

    def sizes(self) -> np.ndarray:
        """The number of rows in each group."""
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def name_at(self, row: int) -> Hashable:
        return self.names[self.codes[row]]


def group(values: Container, what: str, *, sort: bool = True) -> Grouping:
    """Group rows by value. Names are sorted, or in a categorical's order; none may be missing."""
    grouping = factorize(values, what, sort=sort)
    require_complete(grouping, what, row_index)
    return widened(grouping)


def widened(grouping: Grouping) -> Grouping:
    return Grouping(read_only(grouping.codes.astype(np.int32, copy=False)), grouping.names)


def require_complete(grouping: Grouping, what: str, place: Place) -> None:
    if len(grouping) and grouping.codes.min() < 0:
        where = rows_and_first(grouping.codes < 0, place)
        raise InputError(f"There is no value for {what} {where}. Fill in or remove those rows.")


def factorize(values: Container, what: str, *, sort: bool = True) -> Grouping:
    """As group, but a missing value gets the code -1."""
    if isinstance(values, Grouping):
        return values
    values = only_column(values)
    codes, names, in_order = _encode_natively(values, what) or _encode(*to_column(values, what))
    check_rows(len(codes))
    grouping = Grouping(_stored(codes), names)
    return sorted_by_name(grouping) if sort and not in_order else grouping


def sorted_by_name(grouping: Grouping) -> Grouping:
    names = np.asarray(grouping.names)
    try:
        order = np.argsort(names, kind="stable")
    except TypeError:  # numbers beside text
        order = np.argsort([str(name) for name in names], kind="stable")
    new_codes = np.empty(len(order), np.int32)
    new_codes[order] = np.arange(len(order))
    return Grouping(recode(grouping.codes, new_codes), names[order])


def recode(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    """Look each code up in `new_codes`. -1 stays -1."""
    if np.array_equal(new_codes, np.arange(len(new_codes))):
        return _stored(codes)
    return read_only(np.append(new_codes, -1).astype(np.int32).take(codes))


def compact(codes: np.ndarray, names: np.ndarray) -> Grouping:
    """Leave out the names that no row uses."""
    if len(names) > 16 * len(codes):  # a few rows of many ids must not cost a pass over all ids
        kept = np.unique(codes[codes >= 0])
        new_codes = np.where(codes < 0, -1, np.searchsorted(kept, codes))
        return Grouping(read_only(new_codes.astype(np.int32)), names[kept])
    used = np.zeros(len(names) + 1, bool)
    used[codes[:: len(codes) // 10_000 + 1]] = True
    if np.count_nonzero(used[:-1]) < len(names):  # a few names all show in a sample
        used[codes] = True
    used = used[:-1]
    if np.count_nonzero(used) == len(names):
        return Grouping(_stored(codes), names)
    return Grouping(recode(codes, np.cumsum(used, dtype=np.int32) - 1), names[used])


def crossed(groupings: Sequence[Grouping]) -> Grouping:
    """One group per combination that occurs, in order of the first grouping, then the next."""
    result = groupings[0]
    for grouping in groupings[1:]:
        pairs = result.codes.astype(np.int64) * len(grouping.names) + grouping.codes
        missing = (result.codes < 0) | (grouping.codes < 0)
        result = factorize(np.ma.masked_array(pairs, missing), "the groups")
    return result


def joined(groupings: Sequence[Grouping]) -> Grouping:
    """As crossed, with names such as "Repeat1/Fold2"."""
    if len(groupings) == 1:
        return groupings[0]
    combined = crossed(groupings)
    rows = first_rows(combined)
    parts = [map(str, grouping.names[grouping.codes[rows]]) for grouping in groupings]
    names = ["/".join(part) for part in zip(*parts, strict=True)]
    return Grouping(combined.codes, np.array(names, dtype=object))


def stacked(groupings: Sequence[Grouping], *, sort: bool) -> Grouping:
    """The rows of each grouping in turn, with equal names merged."""
    if len(groupings) == 1:
        return groupings[0]
    names = [np.asarray(grouping.names) for grouping in groupings]
    if len({array.dtype for array in names}) > 1:
        # One id such as "7b" makes a whole file's ids text, and "7" must still pair with 7.
        text = any(isinstance(name, str) for array in names for name in array[:1])
        names = [(array.astype(str) if text else array).astype(object) for array in names]
    merged = factorize(np.concatenate(names), "the groups", sort=sort)
    new_codes = np.split(merged.codes, np.cumsum([len(array) for array in names])[:-1])
    codes = [recode(part.codes, new) for part, new in zip(groupings, new_codes, strict=True)]
    return Grouping(read_only(np.concatenate(codes)), merged.names)


def first_rows(grouping: Grouping) -> np.ndarray:
    """The first row of each group."""
    rows = np.full(len(grouping.names) + 1, len(grouping), np.int32)
    np.minimum.at(rows, grouping.codes, np.arange(len(grouping), dtype=np.int32))
    return rows[:-1]


def members(grouping: Grouping) -> list[np.ndarray]:
    """The rows of each of a few groups, in their order. No value may be missing."""
    by_group = np.argsort(grouping.codes.astype(np.int16), kind="stable")  # a radix sort
    return np.split(by_group, np.cumsum(grouping.sizes())[:-1])


def _stored(codes: np.ndarray) -> np.ndarray:
    return read_only(codes.astype(np.int32) if codes.itemsize > 4 else codes)


# Codes, names, and whether the names are already in their final order.
_Encoded = tuple[np.ndarray, np.ndarray, bool]


def _encode_natively(values: Container, what: str) -> _Encoded | None:
    """Let the container code its own text and categories, with no Python object per row."""
    library, own_type = library_of(values), type_of(values)
    if own_type is None or isinstance(own_type, np.dtype):
        return None
    kind = re.split(r"[(<[]", str(own_type).lower())[0]
    is_text = kind in ("str", "string", "large_string", "string_view")
    if library == "pandas" and kind == "category":
        categorical = getattr(values, "array", values)
        used = compact(categorical.codes.copy(), np.asarray(categorical.categories))
        return used.codes, used.names, True
    if library == "pandas" and is_text and own_type.storage != "python":
        codes, names = getattr(values, "array", values).factorize()
        # Ids are only counted, and making a Python string of each costs more than all the rest.
        return codes, names if len(names) > MAX_CLASSES else np.asarray(names, object), False
    if library == "polars" and is_text and not values.null_count():
        names = values.head(100).unique(maintain_order=True)
        if len(names) == 2:  # comparing is faster than hashing
            is_second = values == names[1]
            if (is_second | (values == names[0])).all():
                return is_second.to_numpy().astype(np.int8), names.to_numpy(), False
    if library == "polars" and (is_text or kind in ("categorical", "enum")):
        return _encode_with_arrow(values.to_arrow(), what, in_order=kind == "enum")
    if library == "pyarrow" and (is_text or kind == "dictionary"):
        return _encode_with_arrow(values, what, getattr(own_type, "ordered", False))
    return None


def _encode_with_arrow(values: Container, what: str, in_order: bool) -> _Encoded:
    encoded = values.dictionary_encode()
    if hasattr(encoded, "chunks"):
        encoded = encoded.unify_dictionaries().combine_chunks()
    codes = np.array(encoded.indices.cast("int32").fill_null(-1))
    entries, missing = to_column(encoded.dictionary, what)
    if encoded.type != values.type:
        return codes, entries, False
    # A dictionary that was given may hold nulls, unused values, and a value twice.
    new_codes, names, _ = _encode(entries, missing)
    if not in_order or len(names) < len(entries):
        codes, entries = recode(codes, new_codes), names
    used = compact(codes, entries)
    return used.codes, used.names, in_order


def _encode(array: np.ndarray, missing: np.ndarray | None) -> _Encoded:
    if array.dtype.kind in "fmM":
        missing = np.isnan(array) if missing is None else missing | np.isnan(array)
    if missing is not None and missing.any():
        present, names, in_order = _encode(array[~missing], None)
        codes: np.ndarray = np.full(len(array), -1, np.int32)
        codes[~missing] = present
        return codes, names, in_order
    if array.dtype.kind in "iu" and len(array):
        low, high = int(array.min()), int(array.max())
        if high - low <= 4 * len(array) and high < 2**63 - 1:
            offsets = array.astype(np.int64, copy=False)
            offsets = offsets - low if low else offsets
            used = compact(offsets, np.arange(low, high + 1, dtype=np.int64))
            return used.codes, used.names, True
    if array.dtype.kind not in "OUST":
        suits_pandas = array.dtype.isnative and array.dtype not in (np.longdouble, np.clongdouble)
        if len(array) < _LONG or not suits_pandas:
            names, codes = np.unique(array, return_inverse=True)
            return codes, names, True
    elif two := _two_texts(array):
        return two
    try:
        return _encode_by_hashing(array)
    except TypeError as error:
        raise InputError(f"Labels and ids must be numbers or text: {error}.") from None


def _two_texts(array: np.ndarray) -> _Encoded | None:
    """Two labels need comparisons only, which are several times faster than hashing."""
    head = array[:100].tolist()
    is_text = all(issubclass(kind, str | bytes) for kind in set(map(type, head)))
    if len(array) < 1000 or not is_text or len(set(head)) > 2:
        return None
    with suppress(TypeError, ValueError):  # pandas.NA is neither equal nor unequal
        differs = array != array[:1]
        second = first_row(differs)
        if (
            second
            and isinstance(array[second], str | bytes)
            and (array[differs] == array[second : second + 1]).all()
        ):
            return differs.view(np.int8), array[[0, second]], False
    return None


def _encode_by_hashing(array: np.ndarray) -> _Encoded:
    if array.dtype.kind in "UST":
        array = array.astype(object)
    if len(array) >= _LONG:
        import pandas as pd

        # Among nothing but strings, pandas 2 would compare each only up to its first NUL.
        codes, names = pd.factorize(
            np.append(array, np.array([None])) if array.dtype == object else array
        )
        return codes[: len(array)], names, False
    values = array.tolist()
    code_of: dict[object, int] = dict.fromkeys(values, -1)
    present = [name for name in code_of if type(name) is str or not is_missing(name)]
    code_of.update(zip(present, range(len(present)), strict=True))
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    return codes, np.fromiter(present, object, len(present)), False
