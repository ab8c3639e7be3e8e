"""Results go to standard output, and everything else to standard error."""

import io
import os
import sys
from typing import TextIO


def show(text: str) -> None:
    _write(sys.stdout, text)


def tell(text: str) -> None:
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    try:
        print(text.removesuffix("\n"), file=stream, flush=True)
    except OSError as error:
        # Python flushes again at exit, which must not fail too.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        # A reader that has seen enough, as `head` does, changes neither the report nor the gate.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise
