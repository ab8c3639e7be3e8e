"""The partitions of a frame or of files, and how each becomes clean rows on any worker.

Dask's own readers force every part into the types and the order of columns of the first.
"""

import math
import os
import uuid
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dask.delayed import Delayed
from fsspec.utils import read_block

from aucdiff.array_types import Flags, Floats, Indexes, Scores, read_only
from aucdiff.data.checking import Complete, complete_rows
from aucdiff.data.class_columns import Targets
from aucdiff.data.containers import is_plain_number
from aucdiff.data.grouping import compact
from aucdiff.data.labels import code_labels, refuse_missing_labels
from aucdiff.data.numbers import Numbers, as_precise_as, turned_threshold
from aucdiff.data.options import Request, Rules
from aucdiff.data.outcomes.classes import Binary, positive_columns
from aucdiff.data.outcomes.outcome import Parsed
from aucdiff.data.rows import Origin, Rows, stamp_of
from aucdiff.data.wording import Place, listed, row_index, shown
from aucdiff.errors import InputError
from aucdiff.metrics.metric import ScoredRows
from aucdiff.reading.columns import ColumnTable, table_of
from aucdiff.reading.formats.arrow_files import (
    ParquetPart,
    holds_measurements,
    parts_of,
    schema_of,
    with_keys,
)
from aucdiff.reading.formats.content import Content, Text
from aucdiff.reading.formats.delimited import Dialect, Lines, has_fractions
from aucdiff.reading.formats.number_text import Notation
from aucdiff.reading.request import Wanted
from aucdiff.reading.roles.models import ModelColumns, scores_of
from aucdiff.reading.roles.profiles import hint_of

_SIGN = 2**63 - 1
# A task needs several times the memory of its rows.
BLOCK_BYTES = 1 << 25
BLOCK_ROWS = 1 << 21


class CleanRows(NamedTuple):
    """The rows of a partition that count. A high score means positive."""

    is_positive: Flags
    scores: tuple[Scores, ...]  # by model
    weights: Floats | None  # above 0, and at most 1
    observed: Floats | None = None  # a numeric outcome

    @property
    def as_one_segment(self) -> tuple[Flags, Floats | None, Indexes]:
        return self.is_positive, self.weights, np.array([0, len(self.is_positive)])


class TextColumns(NamedTuple):
    """Columns as they were read, with the notation of the text that they came from."""

    frame: object
    notation: Notation | None


def as_table(partition: object, place: Place = row_index) -> ColumnTable:
    frame, notation = partition if isinstance(partition, TextColumns) else (partition, None)
    columns = table_of(frame).columns
    return ColumnTable(
        [replace(c, place=place, notation=notation, shared=False) for c in columns], place=place
    )


@dataclass(frozen=True)
class Selection:
    """Which columns to take from a partition, and which of its rows."""

    label: str | None
    models: dict[str, ModelColumns]
    weights: str | None
    rules: Rules
    # Spellings of a missing label and, where the negative classes are named, of any other class.
    unwanted_labels: frozenset[Hashable] = frozenset()
    sides: tuple[Hashable, ...] = ()  # the classes, positive last, if a model predicts them

    @property
    def columns(self) -> list[str]:
        scores = [name for model in self.models.values() for name in model.names]
        return list(dict.fromkeys(filter(None, [self.label, *scores, self.weights])))

    def labelled(self, table: ColumnTable) -> Rows:
        """The rows with their labels alone, as they are spelt."""
        if self.label is None:
            return Rows.without_label(len(table), table.place)
        column = table[self.label]
        if not self.rules.has_classes:
            return Rows.with_numeric_label(self.label, column.numbers, table.place)
        return Rows({self.label: code_labels(column.values, copy=False)}, place=table.place)

    def checked(self, table: ColumnTable, rows: Rows) -> Complete:
        """The checks of single rows that memory makes. Those of all rows follow the survey."""
        rules, label = self.rules, rows.label
        rows.models = {name: self._scores(table, model) for name, model in self.models.items()}
        if self.weights is not None:
            rows.numbers["weights"] = table[self.weights].numbers
        is_unwanted = np.array([name in self.unwanted_labels for name in label.names.tolist()])
        if is_unwanted.any():
            label = compact(np.where(is_unwanted[label.codes], -1, label.codes), label.names)
            rows.labels = {rows.label_name: label}
        if rules.needs_every_label:
            refuse_missing_labels(label, rows.place)
        included = label.codes >= 0 if rules.negative else None
        if rules.outcome is None:  # which class is positive is settled over all partitions
            columns = positive_columns(rows, None, logits=False)
            parsed = Parsed(Binary(rows.label_name), label.codes, columns, included)
        else:
            parsed = rules.outcome_type.parse(rows, rules)
        return complete_rows(rows, parsed, rules)

    def _scores(self, table: ColumnTable, model: ModelColumns) -> Numbers:
        scores = scores_of(table, model, Targets(list(self.sides), np.empty(0)), self.rules)
        if isinstance(scores, dict):
            return scores[self.sides[-1]]
        column = table[model.names[0]]
        # Wider numbers may be replaced by their ranks, which hold within one partition only.
        if column.notation is None and not is_plain_number(column.values) and len(scores.present()):
            raise InputError(
                f"On Dask, scores must be floats or integers of up to 64 bits, and those in "
                f"{shown(column.name)} are not. Convert the column with astype."
            )
        return scores


@dataclass(frozen=True)
class Scale:
    """Puts one model's scores in the same dtype in every partition, with high ones positive."""

    dtype: np.dtype  # as the scores came; half precision is stored as single
    turned: bool
    # The least and greatest stored score, where missing ones must rank below them.
    ends: np.ndarray | None = None

    def __call__(self, scores: Numbers) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # what stands in a gap is overwritten
            values = scores.values.astype("f" if self.dtype == "e" else self.dtype, copy=False)
        if self.turned:
            values = 0 - values if self.dtype.kind == "f" else ~values
        if self.ends is None:
            return read_only(values)
        places = ordinals(values) - ordinals(self.ends[:1]) + np.uint64(1)
        if scores.missing is not None:
            places[scores.missing] = 0
        return read_only(places)

    def threshold(self, value: float) -> float:
        value = as_precise_as(self.dtype, value)
        value = turned_threshold(value, self.dtype) if self.turned else value
        if self.ends is None:
            return value
        least, greatest = self.ends.tolist()
        if not least < value <= greatest:
            return 1 if value <= least else math.inf
        is_float = self.dtype.kind == "f"
        exact = np.array([value], float) if is_float else np.array([math.ceil(value)], self.dtype)
        return int((ordinals(exact) - ordinals(self.ends[:1]))[0]) + 1


@dataclass(frozen=True)
class Plan:
    selection: Selection
    positives: frozenset[Hashable]  # each spelling of the positive label
    scales: dict[str, Scale]
    weight_exponent: int

    def clean(self, partition: object) -> CleanRows:
        table = as_table(partition)
        if not len(table):  # its dtypes mean nothing
            scores = tuple(scale(Numbers(np.empty(0))) for scale in self.scales.values())
            weights = None if self.selection.weights is None else read_only(np.empty(0))
            return CleanRows(read_only(np.empty(0, bool)), scores, weights)
        part = self.selection.checked(table, self.selection.labelled(table))
        labels, observed = part.rows.label, part.parsed.outcome.observed
        flags = [name in self.positives for name in labels.names.tolist()]
        if flags == [False, True] and labels.codes.dtype == np.int8:
            is_positive = labels.codes.view(bool)
        else:
            is_positive = np.array(flags, bool).take(labels.codes)
        weights = None if part.weights is None else np.ldexp(part.weights, -self.weight_exponent)
        kept = slice(None) if weights is None or weights.all() else weights > 0
        return CleanRows(
            read_only(is_positive[kept]),
            tuple(
                read_only(scale(part.parsed.columns[name][0])[kept])
                for name, scale in self.scales.items()
            ),
            None if weights is None else read_only(weights[kept]),
            None if observed is None else read_only(observed[kept]),
        )

    def scored(self, rows: CleanRows) -> ScoredRows:
        """As the metrics take them."""
        scores = dict(zip(self.scales, rows.scores, strict=True))
        return ScoredRows(
            *rows.as_one_segment,
            list(scores),
            lambda model, span: scores[model][span],
            lambda model, value: self.scales[model].threshold(value),
            observed=rows.observed,
        )


def ordinals(scores: np.ndarray) -> np.ndarray:
    """Unsigned integers whose differences keep the scores' order and ties, even below -inf."""
    if scores.dtype.kind == "f":
        bits = scores.astype(np.float64, copy=False).view(np.int64)
        scores = np.where(bits < 0, -(bits & _SIGN), bits)
    return scores.view(np.uint64)


@dataclass
class Partitioned:
    """A table in parts, of which nothing has been read but the columns' names and types."""

    names: list[str]
    has_fractions: Callable[[int], bool]
    read: Callable[[list[str]], list[Delayed]]
    source: str = "the frame"
    # The files, given each partition's number of rows.
    origins: Callable[[list[int]], list[Origin]] = lambda _: []


def frame_partitions(frame: dd.DataFrame) -> Partitioned:
    if frame.index.name not in (None, *frame.columns):
        frame = frame.reset_index()
    names = list(map(str, frame.columns))
    if names != list(frame.columns):
        frame = frame.rename(columns=str)
    kinds = [dtype.kind for dtype in frame.dtypes]

    def has_fractions(column: int) -> bool:
        return kinds[column] == "f" and hint_of(names[column]) not in ("fold", "id", "model")

    def read(wanted: list[str]) -> list[Delayed]:
        return frame[frame.columns.intersection(wanted, sort=False).tolist()].to_delayed()

    return Partitioned(names, has_fractions, read)


class _Block(NamedTuple):
    """A part of a file."""

    path: str
    read: Callable[[list[str]], object]  # these columns


def _read_text(path: str, offset: int, length: int, dialect: Dialect, names: list[str]) -> object:
    """The whole lines that start in a span of bytes."""
    with open(path, "rb") as stream:
        text = Text.of(Content(read_block(stream, offset, length, b"\n")))
    dialect = replace(dialect, kept=sorted(map(dialect.header.names.index, names)))
    source = f"{path}, counted from byte {offset:,}" if offset else path
    table = Lines(text, dialect, source, 0 if offset else dialect.header.last_line).table()
    return TextColumns({name: table[name].values for name in names}, dialect.notation)


def _read_row_groups(part: ParquetPart, groups: range, names: list[str]) -> pa.Table:
    return part.read(names, list(groups)).select(names)


def joined_up_to(most: int, sizes: Sequence[int]) -> list[range]:
    """Runs of neighbours whose sizes add up to at most this, unless one alone is larger."""
    starts: list[int] = []
    total = 0
    for number, size in enumerate(sizes):
        if not starts or (total and size and total + size > most):
            starts.append(number)
            total = 0
        total += size
    return list(map(range, starts, [*starts[1:], len(sizes)]))


def file_partitions(files: list[str], request: Request) -> Partitioned:
    """A folder on its own is a Parquet data set."""
    if len(files) == 1 and os.path.isdir(files[0]):
        return _parquet(parts_of(Path(files[0]), files[0]))
    if Content(Path(files[0])).format() == "Parquet":
        return _parquet(with_keys(Path(), list(map(Path, files))))
    blocks, headers = [], {}
    for path in files:
        content = Content(Path(path))
        if content.format() != "text" or b"\0" in (head := content.head()):
            raise InputError(
                f"Cannot read {path}: with --dask, the files are all Parquet, or all uncompressed "
                "delimited text in UTF-8 or Windows-1252."
            )
        if not head.strip():
            continue
        with content.open() as stream:
            start = b"".join(stream.readlines(1 << 16) + [stream.readline() for _ in range(10)])
        dialect = Dialect.of(Text.of(Content(start)), path, Wanted(request))
        headers[path] = dialect.header
        for offset in range(0, os.path.getsize(path), BLOCK_BYTES):
            blocks.append(_Block(path, partial(_read_text, path, offset, BLOCK_BYTES, dialect)))
    if not blocks:
        raise InputError(f"There is nothing in {listed(files)}.")
    names = _same_columns({path: header.names for path, header in headers.items()})
    return _of_blocks(blocks, names, partial(has_fractions, headers[blocks[0].path]))


def _parquet(parts: list[ParquetPart]) -> Partitioned:
    names, blocks = _same_columns({part.path: schema_of([part]).names for part in parts}), []
    for part in parts:
        metadata = pq.read_metadata(part.path)
        sizes = [metadata.row_group(k).num_rows for k in range(metadata.num_row_groups)]
        for groups in joined_up_to(BLOCK_ROWS, sizes):
            blocks.append(_Block(part.path, partial(_read_row_groups, part, groups)))
    if not blocks:
        raise InputError("There are no rows of Parquet in these files.")
    return _of_blocks(blocks, names, partial(holds_measurements, schema_of(parts[:1])))


def _of_blocks(
    blocks: list[_Block], names: list[str], fractions: Callable[[int], bool]
) -> Partitioned:
    stamps = {block.path: stamp_of(block.path) for block in blocks}

    def read(wanted: list[str]) -> list[Delayed]:
        return [
            dask.delayed(partial(block.read, wanted), name=f"read-{uuid.uuid4().hex}")()
            for block in blocks
        ]

    def origins(sizes: list[int]) -> list[Origin]:
        rows = Counter[str]()
        for block, size in zip(blocks, sizes, strict=True):
            rows[block.path] += size
        return [Origin(path, path, rows[path], stamp) for path, stamp in stamps.items()]

    source = blocks[0].path if len(stamps) == 1 else "the files"
    return Partitioned(names, fractions, read, source, origins)


def _same_columns(by_path: dict[str, list[str]]) -> list[str]:
    (first, expected), *others = by_path.items()
    for path, names in others:
        if sorted(names) != sorted(expected):
            raise InputError(
                f"With --dask, files are the parts of one table, but {path} has the columns "
                f"{listed(names)}, and {first} has {listed(expected)}."
            )
    return expected
