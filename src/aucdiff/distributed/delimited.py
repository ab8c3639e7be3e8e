"""Delimited text as a Dask DataFrame.

Dask's own reader forces every block into the dtypes of the first rows, and every file into the
first one's order of columns.
"""

import io
import os
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from fsspec.utils import read_block

from aucdiff.data.columns import Roles, Table, find_columns
from aucdiff.data.delimited import EXACT_FLOATS, NA_VALUES
from aucdiff.data.grouping import Grouping, factorize
from aucdiff.data.header import find_header
from aucdiff.data.labels import check_classes
from aucdiff.data.limits import MAX_CLASSES
from aucdiff.data.mistakes import refuse_stray_label
from aucdiff.data.number_text import decimal_mark
from aucdiff.data.spelling import tidy_labels
from aucdiff.data.wording import listed
from aucdiff.distributed.choosing import Compute
from aucdiff.distributed.exchange import opened, written
from aucdiff.errors import InputError

BLOCK_BYTES = 1 << 25
_HEAD_LINES = 300
_STRAY_BYTES = "backslashreplace"


@dataclass(frozen=True)
class Block:
    """The whole lines that start in a span of bytes."""

    path: str
    offset: int
    length: int
    names: list[str]
    header_lines: int
    separator: str
    decimal: str


def text_blocks(files: list[str], roles: Roles) -> list[Block]:
    blocks: list[Block] = []
    for path in files:
        with open(path, encoding="utf_8_sig", errors=_STRAY_BYTES) as text:
            lines = list(islice(text, _HEAD_LINES))
        if any("\0" in line for line in lines):
            raise InputError(
                f"Cannot read {path}: with --dask, the files are all Parquet, or all uncompressed "
                "UTF-8 text."
            )
        header = find_header(lines, str(roles.label))
        if not header.names:
            continue
        find_columns(Table(header.names, [], path), roles)
        if blocks and sorted(header.names) != sorted(blocks[0].names):
            raise InputError(
                f"With --dask, files are the parts of one table, but {path} has the columns "
                f"{listed(header.names)}, and {blocks[0].path} has {listed(blocks[0].names)}."
            )
        decimal = decimal_mark(cell for row in header.sample for cell in row) or "."
        layout = (header.names, header.last_line, header.separator, decimal)
        offsets = range(0, os.path.getsize(path), BLOCK_BYTES)
        blocks += [Block(path, offset, BLOCK_BYTES, *layout) for offset in offsets]
    if not blocks:
        raise InputError(f"There is nothing in {listed(files)}.")
    return blocks


def read_blocks(blocks: list[Block], roles: Roles, positive: Any, compute: Compute) -> Any:
    """Takes a pass over the labels, since which spellings are one class depends on them all."""
    names = blocks[0].names
    label = Table(names, []).find(roles.label, "label")

    def frame(columns: list[str], classes: dict[str, Any] | None) -> Any:
        read = partial(_read, columns, label, classes)
        meta = pd.DataFrame(columns=columns, dtype=float)
        return dd.from_map(read, blocks, meta=meta, enforce_metadata=False)

    def count(table: pd.DataFrame, _: int) -> list[pd.Series]:
        return [table[label].value_counts().iloc[: MAX_CLASSES + 1]]

    counts = pd.concat(opened(compute(written(frame([label], None), count))))
    counts = counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
    spellings = factorize(counts.index.to_numpy(object), "the labels", sort=False)
    check_classes(spellings.names)
    tidy = tidy_labels(spellings, positive, names)
    check_classes(tidy.names)
    # Ten rows of a class are as good as all of them for telling a stray label from it.
    some_rows = Grouping(np.repeat(tidy.codes, np.minimum(counts.to_numpy(), 10)), tidy.names)
    refuse_stray_label(some_rows, positive, lambda _: "one row")
    values = [*tidy.names.tolist(), None]
    return frame(names, dict(zip(counts.index, (values[c] for c in tidy.codes), strict=True)))


def _read(
    names: list[str], label: str, classes: dict[str, Any] | None, block: Block
) -> pd.DataFrame:
    with open(block.path, "rb") as stream:
        lines = read_block(stream, block.offset, block.length, b"\n")
    try:
        table = pd.read_csv(
            io.BytesIO(lines),
            sep=block.separator,
            decimal=block.decimal,
            skiprows=0 if block.offset else block.header_lines,
            names=block.names,
            # Told which columns to use, pandas no longer notices a row that has too many.
            usecols=names if len(names) < len(block.names) else None,
            dtype={label: str},
            na_values={name: NA_VALUES for name in names if name != label},
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
            encoding_errors=_STRAY_BYTES,
            dtype_backend="numpy_nullable",  # or one gap would round large integers to floats
            **EXACT_FLOATS,
        )
    except ValueError as error:
        raise InputError(f"Cannot read {block.path} from byte {block.offset:,}: {error}") from None
    if len(table) and not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"A row of {block.path} has more cells than the header.")
    if classes is not None:
        codes, spellings = table[label].factorize()
        table[label] = pd.Categorical([*map(classes.get, spellings), None]).take(codes)
    return table[names]
