"""Text and other wide values as codes. Long columns are coded by their bytes.

Each function gives every row's code, in order of appearance, and the name of each code.
"""

import sys
from functools import partial
from itertools import count, pairwise
from typing import Any

import numpy as np

from aucdiff.data.containers import is_missing, read_only
from aucdiff.data.limits import MAX_CLASSES
from aucdiff.errors import InputError
from aucdiff.kernels import hashing
from aucdiff.kernels.threads import each

Coded = tuple[np.ndarray, np.ndarray]

# Rows from which the kernels repay loading them: sooner, the slower the container's own way is.
LONG_NUMPY_TEXT, LONG, LONG_ARROW = 1_000, 20_000, 100_000
_ROWS_PER_JOB = 1 << 17


def code_fixed_width(array: np.ndarray) -> Coded:
    codes, first_rows = _code_items(array)
    return codes, array[first_rows]


def code_objects(array: np.ndarray) -> Coded:
    """A missing value gets the code -1."""
    if len(array) >= LONG_NUMPY_TEXT and len(set(map(id, array[:: len(array) // 100]))) < 50:
        # A few objects recur, so their addresses, which are the array's bytes, stand for them.
        codes, first_rows = _code_items(np.frombuffer(array.tobytes(), np.intp))
        if len(first_rows) < len(array) // 2:
            new_codes, names = code_objects(array[first_rows])
            in_order = np.array_equal(new_codes, np.arange(len(new_codes)))
            return codes if in_order else new_codes.take(codes), names
    values = array.tolist()
    if len(array) >= LONG and (joined := _joined(values)):
        codes, first_rows = _code_bytes(*joined)
        return codes, array[first_rows]
    try:
        code_of: dict[Any, int] = dict.fromkeys(values, -1)
    except TypeError as error:
        raise InputError(f"Labels and ids must be numbers or text: {error}.") from None
    all_text = set(map(type, code_of)) == {str}
    present = [name for name in code_of if all_text or not is_missing(name)]
    code_of.update(zip(present, range(len(present)), strict=True))
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
    return codes, np.fromiter(present, object, len(present))


def code_pandas(array: Any) -> Coded:
    """A pandas array of text. A missing value gets the code -1."""
    if array.dtype.storage == "python":
        return code_objects(np.asarray(array))
    if len(array) < LONG_ARROW or array.isna().any():
        codes, names = array.factorize()
    else:
        codes, first_rows = _code_arrow_bytes(sys.modules["pyarrow"].array(array))
        names = array.take(first_rows)
    # Ids are only counted, and making a Python string of each costs more than all the rest.
    return codes, names if len(names) > MAX_CLASSES else np.asarray(names, object)


def code_arrow(column: Any) -> Coded:
    """An Arrow column of text, with none missing."""
    codes, first_rows = _code_arrow_bytes(column)
    return codes, np.asarray(column.take(first_rows))


def code_polars(series: Any) -> Coded:
    """A polars column of text, with none missing."""
    # For two labels, polars compares faster than it hands over its bytes.
    second = series[(differs := series != series[0]).arg_max()]
    if differs.any() and (series == second).equals(differs):
        return differs.to_numpy().astype(np.int8), np.array([series[0], second], object)
    if len(series) < LONG:
        return code_objects(series.to_numpy())
    offsets = np.append(0, series.str.len_bytes().to_numpy().cumsum(dtype=np.int64))
    codes, first_rows = _code_bytes(series.str.join("").cast(bytes).item(), offsets)
    return codes, series.gather(first_rows).to_numpy()


def _joined(values: list[Any]) -> tuple[bytes, np.ndarray] | None:
    """The bytes and offsets of strings, each with a zero after it. None unless all are such."""
    try:
        data = ("\0".join(values) + "\0").encode(errors="surrogatepass")
    except TypeError:
        return None
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    return (data, np.append(0, ends + 1)) if len(ends) == len(values) else None


def _code_items(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    data = np.ascontiguousarray(array).view(np.uint8)
    return _code_bytes(data, np.arange(0, len(data) + 1, array.itemsize))


def _code_arrow_bytes(column: Any) -> tuple[np.ndarray, np.ndarray]:
    column = column.cast("large_string")
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, data = column.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
    return _code_bytes(data or b"", offsets)


def _code_bytes(data: Any, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes, and their first rows, where row `k` is `data[offsets[k] : offsets[k + 1]]`."""
    data = read_only(np.frombuffer(data if len(data) > 8 else bytes(data) + bytes(9), np.uint8))
    strings = np.ndarray(len(data) - 7, np.uint64, data, strides=1), read_only(offsets)
    size = len(offsets) - 1
    spans = list(pairwise([*range(0, size, _ROWS_PER_JOB), size]))
    # Two labels need comparisons only, which are several times faster than hashing.
    flags = np.empty(size, np.int8)
    second = hashing.match_two(*strings, 0, flags, (0, size))
    if second and not any(each(partial(hashing.match_two, *strings, second, flags), spans, size)):
        return flags, np.array([0, second])
    hashes, codes, firsts = (np.empty(size, kind) for kind in (np.uint64, np.int32, np.int32))
    for seed in count():  # until no two strings collide
        each(partial(hashing.hash_strings, *strings, seed, hashes), spans, size)
        slots = np.zeros(1 << (size * 5 // 4).bit_length(), np.uint64)
        distinct = hashing.number_hashes(hashes, slots, codes, firsts)
        matches = partial(hashing.match_first_rows, *strings, codes, firsts)
        if distinct == size or all(each(matches, spans, size)):
            break
    return codes, firsts[:distinct]
