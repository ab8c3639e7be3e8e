"""A file's bytes and text, mapped so that large files stay on disk, and what kind of file it is."""

import io
import json
import mmap
import re
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import pyarrow as pa

from aucdiff.kernels.threads import each

LONG_TEXT = 200  # characters, beyond which a column of text that no option names is not read
SUPPORTED = "Save it as CSV, Parquet, Feather, JSON, JSON Lines, xlsx, npy or npz."
_HEAD_BYTES = 1 << 16
_PIECE_BYTES = 1 << 23
_LINE = re.compile(rb"[^\r\n]*(\r\n|\r|\n|\Z)")
# By the start of the file.
_FORMATS = {
    "Parquet": rb"PAR1\x15",
    "Feather": rb"ARROW1\0|FEA1",
    "NumPy": rb"\x93NUMPY",
    "zip": rb"PK\x03\x04",
    "Excel": rb"\xd0\xcf\x11\xe0",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "a pickle": rb"\x80[\x02-\x05]",
    "HDF5": rb"\x89HDF",
    "R data": rb"RD[ABX][23]\n|X\n\0\0\0",
    "MATLAB": rb"MATLAB \d",
    "SQLite": rb"SQLite format 3\0",
    "ORC": rb"ORC[\0-\x1f]",
    "Avro": rb"Obj\x01",
    "PDF": rb"%PDF-",
    "compressed by bzip2": rb"BZh\d1AY",
    "compressed by xz": rb"\xfd7zXZ",
    "compressed by Zstandard": rb"\x28\xb5\x2f\xfd",
    "XML or HTML": rb"(?i)\s*<(\?xml|!doctype|html|table)",
    "ARFF": rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s",
}
_JSON = r'\s*(\{\s*"|\[\s*[\[{]|\[[-\d.,\se]*(\]\s*)?\Z)'


@dataclass(frozen=True)
class Content:
    data: Path | bytes

    def open(self) -> BinaryIO:
        return self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data)

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def mapped(self) -> bytes | mmap.mmap:
        """All the bytes, without a copy of them."""
        if isinstance(self.data, bytes) or not self.data.stat().st_size:
            return self.data if isinstance(self.data, bytes) else b""
        with self.data.open("rb") as stream:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)

    def format(self) -> str:
        """Its first bytes, not its name, say what kind of file it is."""
        head = self.head()
        kind = next((name for name, start in _FORMATS.items() if re.match(start, head)), None)
        if kind == "zip":
            return self._zip_holds()
        is_json = re.match(_JSON, head.decode(json.detect_encoding(head), "ignore"))
        return kind or ("JSON" if is_json else "text")

    def _zip_holds(self) -> str:
        with self.open() as stream:
            if not zipfile.is_zipfile(stream):
                return "Excel"  # whose reader says what is wrong
            names = zipfile.ZipFile(stream).namelist()
        if all(name.endswith(".npy") for name in names):
            return "NumPy"
        if any(name.startswith("xl/") or name == "content.xml" for name in names):
            return "Excel"
        return "a pickle" if any(name.endswith(".pkl") for name in names) else "a zip archive"


@dataclass(frozen=True)
class Text:
    data: bytes | mmap.mmap  # in UTF-8

    @classmethod
    def of(cls, content: Content) -> "Text":
        text = cls(content.mapped())
        with suppress(pa.ArrowInvalid):
            each(text._validate, text.pieces(0), text.likely_rows)
            return text
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(text.data[:], user_encodings=["utf-8", "windows-1252"])
        return cls((decoded.unicode_markup or "").encode())

    def _validate(self, piece: tuple[int, int]) -> None:
        buffers = [None, pa.py_buffer(np.array(piece, np.int64)), pa.py_buffer(self.data)]
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)

    @property
    def likely_rows(self) -> int:
        return len(self.data) // 40

    def pieces(self, start: int) -> list[tuple[int, int]]:
        """Spans of whole lines, each a job for a thread."""
        cuts = [start]
        while cuts[-1] < len(self.data):
            cuts.append(self.data.find(b"\n", cuts[-1] + _PIECE_BYTES) + 1 or len(self.data))
        return list(pairwise(cuts))

    def open(self) -> TextIO:
        """Lines keep their own endings."""
        return io.TextIOWrapper(pa.BufferReader(self.data), "utf-8-sig", newline="")

    def end_of(self, lines: int) -> int:
        """The number of bytes in the first lines."""
        return max((line.end() for line in islice(_LINE.finditer(self.data), lines)), default=0)


def beside(
    meanwhile: Callable[[], object], jobs: Sequence[Callable[[], pa.Table]], rows: int
) -> list[pa.Table]:
    """The jobs' tables. Arrow frees the GIL, so one thread can run Python code meanwhile."""
    return each(lambda job: job(), [meanwhile, *jobs], rows)[1:]
