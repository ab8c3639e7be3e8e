"""Long columns of text, or of any fixed-width values, coded by their bytes."""

import sys
from functools import partial
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from aucdiff.data.containers import library_of, read_only
from aucdiff.kernels import hashing
from aucdiff.kernels.threads import each

_ROWS_PER_JOB = 1 << 17


class Strings(NamedTuple):
    """Row `k` is `data[offsets[k] : offsets[k + 1]]`."""

    data: Any
    offsets: np.ndarray

    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, in order of appearance, and each code's first row."""
        data = np.frombuffer(self.data if len(self.data) > 8 else bytes(self.data) + bytes(9), "u1")
        words = np.ndarray(len(data) - 7, np.uint64, read_only(data), strides=1)
        offsets = read_only(self.offsets.astype(np.int64, copy=False))
        # Codes come from hashes, and are then checked against the bytes.
        return next(filter(None, (_coded(words, offsets, seed) for seed in count())))


def _coded(
    words: np.ndarray, offsets: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    size = len(offsets) - 1
    spans = list(pairwise([*range(0, size, _ROWS_PER_JOB), size]))
    hashes = np.empty(size, np.uint64)
    each(
        lambda s: hashing.hash_strings(words, offsets[s[0] :], seed, hashes[slice(*s)]), spans, size
    )
    codes, first_rows = np.empty(size, np.int32), np.empty(size, np.int32)
    slots = np.zeros(1 << (size * 5 // 4).bit_length(), np.uint64)
    first_rows = first_rows[: hashing.number_hashes(hashes, slots, codes, first_rows)]
    if len(first_rows) == size or all(
        each(partial(hashing.match_first_rows, words, offsets, codes, first_rows), spans, size)
    ):
        return codes, first_rows
    return None


def of_fixed_width(array: np.ndarray) -> Strings:
    data = np.ascontiguousarray(array).view(np.uint8)
    return Strings(data, np.arange(0, len(data) + 1, array.itemsize))


def of_objects(values: list[Any]) -> Strings | None:
    """None unless all are text. Each string keeps the separator that follows it."""
    try:
        data = ("\0".join(values) + "\0").encode(errors="surrogatepass")
    except TypeError:
        return None
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    return Strings(data, np.append(0, ends + 1)) if len(ends) == len(values) else None


def of_column(values: Any) -> Strings | None:
    """The text that a polars or Arrow column holds, pandas' included. None if some is missing."""
    if library_of(values) == "polars":
        if values.null_count():
            return None
        lengths = values.str.len_bytes().to_numpy()
        offsets = np.append(0, lengths.cumsum(dtype=np.int64))
        return Strings(values.str.join("").cast(bytes).item(), offsets)
    arrow = sys.modules["pyarrow"]
    column = values if library_of(values) == "pyarrow" else arrow.array(values)
    if column.null_count:
        return None
    column = column.cast(arrow.large_string())
    if isinstance(column, arrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, offsets, data = column.buffers()
    return Strings(
        data or b"", np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset)
    )
