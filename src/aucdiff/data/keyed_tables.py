"""Arrays of results as frames, whose rows are keyed by model, data set, class and so on."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray

from aucdiff.kernels.threads import each

# The key columns of one axis of a result: each name has a value for each position.
Keys: TypeAlias = pd.Index  # or a sequence or array, of which pandas makes one
Axis = dict[str, Keys]
_Column: TypeAlias = np.ndarray | ExtensionArray

_HAS_BLOCKS = hasattr(pd.api, "internals")  # from pandas 3
_MISSING, _ONLY_FLOAT = np.array(np.nan), {np.dtype(float)}
_SHORT = 256


def keyed_table(
    axes: Sequence[Axis], columns: Mapping[str, ArrayLike], first: str = ""
) -> pd.DataFrame:
    """A row for each combination of the axes, the last varying fastest. Columns broadcast."""
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    return stacked_table([*axes, {}], [arrays], first)


def stacked_table(
    axes: Sequence[Axis], parts: Sequence[Mapping[str, np.ndarray]], first: str = ""
) -> pd.DataFrame:
    """As `keyed_table`, from a part for each position on the last axis.

    A column that only some parts have is NaN for the others.
    """
    shape = _shape(axes)
    table: dict[str, _Column | None] = {first: None} if first else {}
    table.update(_key_columns(axes, shape))
    names = {name: None for part in parts for name in part}
    floats, count = np.empty((len(names), *shape)), 0
    for name in names:
        by_part = [part.get(name, _MISSING) for part in parts]
        dtypes = {values.dtype for values in by_part}
        if dtypes == _ONLY_FLOAT:
            column, count = floats[count], count + 1
        else:
            column = np.empty(shape, np.result_type(*dtypes))
        for at, values in enumerate(by_part):
            column[..., at] = values
        table[name] = None if dtypes == _ONLY_FLOAT else _column(column.ravel())
    return _frame(table, floats[:count].reshape(count, prod(shape)))


def ragged_table(
    axes: Sequence[Axis], lengths: Sequence[np.ndarray], parts: Sequence[dict[str, np.ndarray]]
) -> pd.DataFrame:
    """As `keyed_table`, where each problem has its own number of rows.

    The axes are model, segment, class and any others. There is a part for each combination of
    all but the segment. It has the segments' rows end to end, and `lengths` counts them.
    The parts are emptied column by column, so that a long table is not held twice.
    """
    shape = _shape(axes)
    counts = np.array(lengths).reshape(shape[0], -1, shape[1])
    by_segment = counts.swapaxes(1, 2).ravel()
    table = {name: keys.repeat(by_segment) for name, keys in _key_columns(axes, shape).items()}
    order = None
    if min(counts.shape[1:]) > 1:
        starts = (np.cumsum(counts) - counts.ravel()).reshape(counts.shape).swapaxes(1, 2).ravel()
        order = np.repeat(starts - (np.cumsum(by_segment) - by_segment), by_segment)
        order += np.arange(len(order))

    def column(name: str) -> _Column:
        joined = _joined([part.pop(name) for part in parts])
        return joined if order is None else joined.take(order)

    names = list(parts[0])
    table.update(zip(names, each(column, names, counts.sum()), strict=True))
    return _frame(table, np.empty((0, counts.sum())))


def _frame(table: Mapping[str, _Column | None], floats: np.ndarray) -> pd.DataFrame:
    """The columns that are `None` are the lines of `floats`, in order."""
    header, positions = _header(tuple(table)).view(), np.arange(len(table))
    blocks, of_floats = [], []
    for at, column in enumerate(table.values()):
        if column is None:
            of_floats.append(at)
        elif isinstance(column, np.ndarray):
            blocks.append((column[None], positions[at : at + 1]))
        elif isinstance(column.dtype, pd.StringDtype):
            blocks.append((column, positions[at : at + 1]))
    # The ordinary constructor takes longer than all the statistics of a small comparison.
    if _HAS_BLOCKS and table and len(blocks) + len(of_floats) == len(table):
        if of_floats:
            blocks.append((floats, np.array(of_floats)))
        index = pd.RangeIndex(floats.shape[1])
        return pd.api.internals.create_dataframe_from_blocks(blocks, index, header)
    lines = iter(floats)
    columns = [next(lines) if column is None else column for column in table.values()]
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = header
    return frame


def _shape(axes: Sequence[Axis]) -> tuple[int, ...]:
    return tuple([len(next(iter(axis.values()))) if axis else 1 for axis in axes])


def _key_columns(axes: Sequence[Axis], shape: tuple[int, ...]) -> dict[str, _Column]:
    columns, rows, outer = {}, prod(shape), 1
    for axis, length in zip(axes, shape, strict=True):
        inner = rows // max(outer * length, 1)
        for name, names in axis.items():
            if 0 < rows <= _SHORT and set(map(type, names)) == {str}:  # spares a take
                columns[name] = _short_text(tuple(names), inner, outer).copy()
            else:
                positions = np.tile(np.arange(length).repeat(inner), outer)
                columns[name] = _column(names).take(positions)
        outer *= length
    return columns


def _column(values: Sequence[object] | np.ndarray) -> _Column:
    """Values as pandas would store them."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return values
    if 0 < len(values) <= _SHORT and set(map(type, values)) == {str}:
        return _short_text(tuple(values)).copy()
    index = pd.Index(values)
    is_numeric = isinstance(index.dtype, np.dtype) and index.dtype.kind in "biuf"
    return np.array(index) if is_numeric else index.array.copy()


@lru_cache(maxsize=64)
def _short_text(texts: tuple[object, ...], inner: int = 1, outer: int = 1) -> _Column:
    """The same few names and verdicts fill most small tables, and are slow to convert."""
    index = pd.Index([text for text in texts for _ in range(inner)] * outer)
    return index.to_numpy() if index.dtype == object else index.array


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _joined(pieces: list[np.ndarray]) -> _Column:
    if len(pieces) == 1:
        return pieces[0]
    kinds = {piece.dtype.kind for piece in pieces}
    if len(kinds) == 1 and all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    # Models whose scores differ in kind have no dtype that holds all their thresholds exactly.
    series = [pd.Series(piece, dtype=object if len(kinds) > 1 else None) for piece in pieces]
    return pd.concat(series, ignore_index=True).array
