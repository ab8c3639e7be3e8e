"""Lists, NumPy, pandas, polars, Arrow and torch as plain arrays, without importing any of them."""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from aucdiff.data.options import check_rows
from aucdiff.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# A column or a table of any library. Its attributes are used only once `library_of` has named it.
Container: TypeAlias = "pd.Series | pa.Array"
_PLAIN_NUMBER = re.compile(
    r"(bool(ean)?|u?int(8|16|32|64)|(half)?float(16|32|64)?|double)(\[pyarrow\])?"
)


def library_of(values: Container) -> str:
    """The package that defines the container, or its nearest known base class."""
    return _library_of_type(values.__class__)


@lru_cache(maxsize=256)
def _library_of_type(own: type) -> str:
    for kind in own.__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("numpy", "pandas", "polars", "pyarrow", "torch"):
            return package
    return ""


def type_of(values: object) -> "pd.api.extensions.ExtensionDtype | pa.DataType":
    """The container's own type for its values, or None."""
    return getattr(values, "type" if library_of(values) == "pyarrow" else "dtype", None)


def plain_column(values: Container) -> np.ndarray | None:
    """The array of a NumPy or pandas column of numbers, which needs no conversion; else None."""
    if type(values) is not np.ndarray:
        if library_of(values) != "pandas" or not isinstance(type_of(values), np.dtype):
            return None
        values = values.to_numpy()
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        return None
    check_rows(len(values))
    return values


def named_columns(table: Container) -> list[tuple[Hashable, Container]] | None:
    """The names and columns of a frame, mapping or record array. None for anything else."""
    if isinstance(table, np.ndarray):
        names = table.dtype.names
        return [(name, table[name]) for name in names] if names else None
    if isinstance(table, Mapping):
        return list(table.items())
    library = library_of(table)
    if library == "pandas" and table.ndim == 2:
        return list(table.items())
    if library == "polars" and hasattr(table, "get_columns"):
        return [(column.name, column) for column in table.get_columns()]
    if library == "pyarrow" and hasattr(table, "column_names"):
        return list(zip(table.column_names, table.columns, strict=True))
    return None


def only_column(values: Container) -> Container:
    """The column of a frame that has just one. Anything else is returned as it is."""
    columns = named_columns(values)
    if columns and len(columns) == 1 and not isinstance(values, Mapping):
        return columns[0][1]
    return values


def to_numpy(values: Container, what: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The values in their own dtype, and which of them the container marks as missing."""
    library = library_of(values)
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(values.data), np.ma.getmaskarray(values)
    if library == "torch":
        narrow = values.is_floating_point() and values.element_size() < 4
        narrow = narrow and str(values.dtype) != "torch.float16"  # which NumPy has too
        return (values.float() if narrow else values).numpy(force=True), None
    if library == "polars" and hasattr(values, "null_count") and hasattr(values, "dtype"):
        if "128" in str(values.dtype):  # NumPy has no integers that wide
            return np.array(values.to_list(), dtype=object), None
        if values.null_count():
            return _with_missing(values.drop_nulls(), values.is_null(), what)
    elif library == "pyarrow" and hasattr(getattr(values, "type", None), "index_type"):
        return to_numpy(values.cast(values.type.value_type), what)  # a dictionary may hold nulls
    elif library == "pyarrow" and getattr(values, "null_count", None):
        return _with_missing(values.drop_null(), values.is_null(), what)
    elif library == "pandas" and values.ndim == 1 and not isinstance(values.dtype, np.dtype):
        if (missing := values.isna()).any():
            return _with_missing(values.dropna(), missing, what)
    elif isinstance(values, list | tuple):
        return _from_list(values, what), None
    array = np.asarray(values)
    if array.dtype == object and array.ndim == 1 and len(array) and np.ndim(array[0]):
        return _from_list(array.tolist(), what), None  # a column of lists is a table
    return array, None


def to_column(values: Container, what: str) -> tuple[np.ndarray, np.ndarray | None]:
    """As to_numpy, for one value per row."""
    if (array := plain_column(values)) is not None:
        return array, None
    array, missing = to_numpy(only_column(values), what)
    if array.ndim == 0:
        raise InputError(
            f"Expected a list or array with one value per row for {what}, "
            f"but got {type(values).__name__}. To name columns, use Predictions.from_frame."
        )
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"Expected one value per row for {what}, but got shape {array.shape}.")
    check_rows(len(array))
    return array.reshape(-1), None if missing is None else missing.reshape(-1)


def ranks_of_ordered(values: Container) -> Container:
    """Ordered categories as their ranks, or as themselves if they are rising numbers."""
    library = library_of(values)
    kind = type_of(values)
    if library == "polars" and str(kind).startswith("Enum"):
        return values.to_physical()
    if not getattr(kind, "ordered", False):
        return values
    if library == "pandas":
        ranks, levels = getattr(values, "array", values).codes, np.asarray(kind.categories)
        missing = ranks < 0
    else:
        if hasattr(values, "chunks"):
            values = values.unify_dictionaries().combine_chunks()
        ranks, levels = np.asarray(values.indices.fill_null(0)), np.asarray(values.dictionary)
        missing = np.asarray(values.cast(kind.value_type).is_null())
    rising = levels.dtype.kind in "iuf" and (levels[1:] > levels[:-1]).all()
    return values if rising else np.ma.masked_array(ranks, missing)


def is_categorical(values: object) -> bool:
    """Whether the container says that its values are categories in no order."""
    return getattr(type_of(values), "ordered", None) is False


def is_plain_number(values: object) -> bool:
    """Whether the container's own type is boolean, or a number of up to 64 bits."""
    kind = type_of(values)
    if isinstance(kind, np.dtype):  # which is slow to spell
        return kind.kind in "biuf" and kind.itemsize <= 8
    return bool(_PLAIN_NUMBER.fullmatch(str(kind).lower()))


def taken(values: Container, rows: np.ndarray) -> Container:
    """Rows by position, in the same kind of container."""
    if isinstance(values, list | tuple):
        return [values[row] for row in rows.tolist()]
    if isinstance(values, range):
        return values.start + values.step * rows
    in_brackets = (
        isinstance(values, np.ndarray)
        or not hasattr(values, "take")
        or library_of(values) == "torch"
    )
    return values[rows] if in_brackets else values.take(rows)


def sliced(values: Container, rows: slice) -> Container:
    """Rows by position, without converting the rest."""
    return getattr(values, "iloc", values)[rows]


def is_missing(value: object) -> bool:
    """Whether one Python object is None, NaN, or a pandas or NumPy marker for no value."""
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return True
    return bool(value != value)


def aligned(inputs: dict[str, Container]) -> dict[str, Container]:
    """Put pandas inputs in the order of the first input, the labels. Keys are for messages."""
    indexed = [
        k for k, own in inputs.items() if hasattr(own, "iloc") and library_of(own) == "pandas"
    ]
    result = dict(inputs)
    for what in indexed[1:]:
        wanted, index = inputs[indexed[0]].index, inputs[what].index
        if index.equals(wanted):
            continue
        check_length(len(index), what, len(wanted), indexed[0])
        comparable = index.is_unique and wanted.is_unique and index.nlevels == wanted.nlevels
        rows = index.get_indexer(wanted) if comparable else None
        # Labels without an index do not say which of two orders they are in.
        if rows is None or rows.min() < 0 or indexed[0] != next(iter(inputs)):
            raise InputError(
                f"The pandas index of {what} differs from that of {indexed[0]}, so the rows "
                "cannot be paired. Give the labels and scores one index, or pass .to_numpy() "
                "of each to pair rows by position."
            )
        if np.array_equal(index, np.arange(len(index))):
            raise InputError(
                f"The pandas index of the labels is shuffled, and that of {what} counts from 0, "
                "as a new Series does. Rows could pair by index or by position. For position, "
                "pass .to_numpy() of each; for the index, pass .loc[labels.index] of the latter."
            )
        result[what] = inputs[what].iloc[rows]
    return result


def check_length(length: int, what: str, expected: int, other: str = "the labels") -> None:
    if length != expected:
        raise InputError(
            f"Lengths differ: {expected:,} for {other}, but {length:,} for {what}. "
            "Each needs one value per row."
        )


def _with_missing(
    present: Container, missing: Container, what: str
) -> tuple[np.ndarray, np.ndarray]:
    """Convert around the missing values, which would otherwise turn large integers into floats."""
    values, flags = to_numpy(present, what)[0], np.asarray(missing, dtype=bool)
    array = np.zeros((len(flags), *values.shape[1:]), values.dtype)
    array[~flags] = values
    return array, flags if array.ndim == 1 else np.repeat(flags[:, None], array.shape[1], axis=1)


def _from_list(values: list[object] | tuple[object, ...], what: str) -> np.ndarray:
    if values and isinstance(values[0], str):
        return np.fromiter(values, object, len(values))
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {what} differ in length.") from None
    # NumPy spells NaN as "nan" beside text, and rounds large integers beside floats.
    rounded = array.dtype == np.float64 and (np.abs(array) >= 2**53).any()
    return np.array(values, dtype=object) if rounded or array.dtype.kind in "US" else array
