"""Reads Parquet files, folders of them, and Feather."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

from aucdiff.data.wording import listed, shown
from aucdiff.errors import InputError
from aucdiff.kernels.threads import thread_count
from aucdiff.reading.columns import RANGE_INDEX, ColumnTable, others, table_of
from aucdiff.reading.formats.content import LONG_TEXT, Content, beside
from aucdiff.reading.request import Wanted
from aucdiff.reading.roles.profiles import hint_of

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ParquetPart:
    """One file of a table. Arrow's own reader would cast it to the types of the first file."""

    path: str
    keys: dict[str, pa.Array]  # the one value of each key in the names of its folders

    def read(self, names: list[str], row_groups: list[int] | None = None) -> pa.Table:
        """Those of the columns that it has. Keys are categories, so never taken for models."""
        with pq.ParquetFile(self.path) as file:
            groups = range(file.num_row_groups) if row_groups is None else row_groups
            stored = [name for name in names if name in file.schema_arrow.names]
            table = file.read_row_groups(groups, stored, use_threads=row_groups is None)
            zeros = np.zeros(sum(file.metadata.row_group(k).num_rows for k in groups), np.int32)
        columns = {name: table[name] for name in stored}
        for name in self.keys.keys() & names:
            cells = columns[name] if name in columns else self.keys[name].take(zeros)
            columns[name] = cells.dictionary_encode()
        return pa.table(columns)


def parts_of(folder: Path, source: str) -> list[ParquetPart]:
    """The files below a folder, but for the hidden ones and those such as _SUCCESS."""
    below = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [path for path in below if not any(part[0] in "._" for part in path.parts)]
    if not paths or Content(folder / paths[0]).format() != "Parquet":
        raise InputError(
            f"Cannot read {source}: it is a folder with other files than Parquet, or none. Give "
            "its files, or a pattern such as 'runs/{model}/{fold}.csv'."
        )
    return with_keys(folder, paths)


def with_keys(folder: Path, paths: list[Path]) -> list[ParquetPart]:
    """Each file below the folder, with the keys that folders such as site=01 give it."""
    from aucdiff.reading.formats.text_cells import as_names  # which imports pandas

    splits = [[part.partition("=") for part in path.parent.parts] for path in paths]
    spelt = [{unquote(key): unquote(value) for key, sign, value in own if sign} for own in splits]
    keys = {}
    for name in dict.fromkeys(name for own in spelt for name in own):
        texts = [None if own.get(name) == _NULL_KEY else own.get(name) for own in spelt]
        keys[name] = as_names(pa.chunked_array([texts], pa.string())).combine_chunks()
    return [
        ParquetPart(str(folder / path), {name: values[k : k + 1] for name, values in keys.items()})
        for k, path in enumerate(paths)
    ]


def schema_of(parts: list[ParquetPart]) -> pa.Schema:
    """Every column of any part, with its type in the first part that has it."""
    fields: dict[str, pa.Field] = {}
    for part in parts:
        for own in pq.read_schema(part.path):
            fields.setdefault(own.name, own)
    keys = {name: pa.field(name, values.type) for name, values in parts[0].keys.items()}
    return pa.schema((fields | keys).values())


def read_folder(folder: Path, source: str, wanted: Wanted) -> ColumnTable:
    parts = parts_of(folder, source)

    def read(names: list[str]) -> pa.Table:
        tables = [part.read(names) for part in parts]
        for name in names:
            own = [table.select([name]).schema for table in tables if name in table.column_names]
            try:
                pa.unify_schemas(own, promote_options="permissive")
            except pa.ArrowException:
                kinds = list(dict.fromkeys(str(schema[0].type) for schema in own))
                raise InputError(
                    f"Column {shown(name)} has the types {listed(kinds)} in the files of "
                    f"{source}. Save it with one type, or ignore it."
                ) from None
        return pa.concat_tables(tables, promote_options="permissive").select(names)

    long_texts = _long_texts(pq.read_metadata(parts[0].path))
    return _table(schema_of(parts), read, None, source, wanted, long_texts)


def read_parquet(content: Content, source: str, wanted: Wanted) -> ColumnTable:
    with pq.ParquetFile(pa.BufferReader(pa.py_buffer(content.mapped()))) as file:
        rows, long_texts = file.metadata.num_rows, _long_texts(file.metadata)

        def read(names: list[str]) -> pa.Table:
            whole = partial(file.read, names, use_threads=thread_count(rows) > 1)
            return beside(wanted.meanwhile, [whole], rows)[0]

        return _table(file.schema_arrow, read, rows, source, wanted, long_texts)


def read_feather(content: Content, source: str, wanted: Wanted) -> ColumnTable:
    with content.open() as stream:
        whole = pyarrow.feather.read_table(stream)
    return _table(whole.schema, whole.select, len(whole), source, wanted, set())


def _long_texts(metadata: pq.FileMetaData) -> set[str]:
    """The columns whose values are long on average in the first group of rows."""
    columns = range(metadata.num_columns if metadata.num_row_groups else 0)
    return {
        chunk.path_in_schema
        for chunk in (metadata.row_group(0).column(k) for k in columns)
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.total_uncompressed_size > LONG_TEXT * chunk.num_values + 1000
    }


def _table(
    schema: pa.Schema,
    read: Callable[[list[str]], pa.Table],
    rows: int | None,
    source: str,
    wanted: Wanted,
    long_texts: set[str],
) -> ColumnTable:
    # pandas saves an index that counts evenly as three numbers, and not as a column.
    ranges = {
        index["name"] or RANGE_INDEX: range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(index, dict) and (index["name"] or not wanted.alone)
    }
    stored = schema.names
    names = stored + [
        name for name, index in ranges.items() if len(index) == rows and name not in stored
    ]
    kept = wanted.positions(names, source, partial(holds_measurements, schema))
    unused = long_texts.difference(*wanted.roles_in(names, source).values())
    kept = [k for k in kept if names[k] not in unused]
    table = table_of(read([names[k] for k in kept if k < len(stored)]), source)
    indexes = table_of({names[k]: ranges[names[k]] for k in kept if k >= len(stored)}, source)
    return replace(table, columns=table.columns + indexes.columns, unread=others(names, kept))


def holds_measurements(schema: pa.Schema, column: int) -> bool:
    """Whole numbers with a gap are saved as floats too, and only the name can hint at that."""
    if column >= len(schema) or not re.match("float|double|half", str(schema.field(column).type)):
        return False
    return hint_of(schema.field(column).name) not in ("fold", "id", "model")
