"""Writing a report whole or not at all, and never over anyone's data."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from aucdiff.errors import InputError

AnyPath = str | os.PathLike[str]
DOCTYPE = "<!doctype html>"


def report_target(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> Path:
    """The file that a report at `path` would become, if that loses nothing but an earlier page."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if not target.parent.is_dir():
        fault = f"there is no folder {target.parent}"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        fault = "its folder is read-only"
    elif not target.exists():
        return target
    elif any(os.path.exists(source) and target.samefile(source) for source in inputs):
        fault = "that is an input file"
    elif not target.is_file():
        fault = "that is a folder" if target.is_dir() else "that is not a plain file"
    elif not _is_replaceable(target):
        fault = "that file exists, and is not an HTML page"
    elif not os.access(target, os.W_OK):
        fault = "that file is read-only"
    else:
        return target
    raise InputError(
        f"The report cannot be written to {os.fspath(path)}: {fault}. "
        "Give another path, such as report.html."
    )


def _is_replaceable(target: Path) -> bool:
    with target.open("rb") as file:
        start = file.read(len(DOCTYPE))
    return target.suffix.lower() in (".html", ".htm") or start.lower() in (b"", DOCTYPE.encode())


def write_atomically(target: Path, text: str) -> None:
    # Not tempfile, whose files only their owner may read.
    draft = target.with_name(f".aucdiff-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        draft.unlink(missing_ok=True)
