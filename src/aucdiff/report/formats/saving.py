"""Writing a report or an export whole or not at all, and never over anyone's data."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from aucdiff.errors import InputError

AnyPath = str | os.PathLike[str]
DOCTYPE = "<!doctype html>"
# The files of an export and their checksums, so that the next can tell which are still its own.
MANIFEST = ".aucdiff-export.json"


def report_target(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> Path:
    """The file that a report at `path` would become, if that loses nothing but an earlier page."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if not target.parent.is_dir():
        fault = f"there is no folder {target.parent}"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        fault = "its folder is read-only"
    elif not target.exists():
        return target
    elif _is_among(target, inputs):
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


def export_target(path: AnyPath) -> Path:
    """The folder that an export at `path` would fill. It is made later, if need be."""
    if not os.fspath(path).strip():
        raise InputError("The export needs the name of a folder, such as paper, or . for this one.")
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        fault = f"{nearest} is not a folder"
    elif not os.access(nearest, os.W_OK | os.X_OK):
        fault = f"{nearest} is read-only"
    else:
        return folder
    raise InputError(f"The export cannot be written to {os.fspath(path)}: {fault}. Give another.")


def write_folder(folder: Path, files: Mapping[str, bytes], inputs: Iterable[AnyPath]) -> None:
    """Replace an earlier export, if nobody has changed it. Other files stay as they are."""
    inputs, earlier = list(inputs), _untouched_export(folder)
    earlier = [path for path in earlier if not _is_among(path, inputs)]
    for path in (folder / name for name in files):
        if os.path.lexists(path) and path not in earlier:
            raise InputError(
                f"The export would replace {path}, which is not as an earlier export left it. "
                "Nothing was written. Move that file, or give another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    # Listed first, and beside the old ones, so that an interrupted export can be run again.
    new = [[name, _checksum(content)] for name, content in files.items()]
    old = [[path.name, _checksum(path.read_bytes())] for path in earlier]
    write_atomically(folder / MANIFEST, json.dumps(new + old).encode())
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in earlier:
        if path.name not in files:
            path.unlink()  # or it would pass for a part of this result
    write_atomically(folder / MANIFEST, json.dumps(new).encode())


def _untouched_export(folder: Path) -> list[Path]:
    try:
        listed = set(map(tuple, json.loads((folder / MANIFEST).read_bytes())))
        names = {name for name, _ in listed}
    except (OSError, ValueError, TypeError):
        return []
    plain = [p for p in folder.iterdir() if p.name in names and p.is_file() and not p.is_symlink()]
    return [path for path in plain if (path.name, _checksum(path.read_bytes())) in listed]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_among(target: Path, inputs: Iterable[AnyPath]) -> bool:
    return any(os.path.exists(source) and target.samefile(source) for source in inputs)


def _is_replaceable(target: Path) -> bool:
    with target.open("rb") as file:
        start = file.read(len(DOCTYPE))
    return target.suffix.lower() in (".html", ".htm") or start.lower() in (b"", DOCTYPE.encode())


def write_atomically(target: Path, content: bytes) -> None:
    # Not tempfile, whose files only their owner may read.
    draft = target.with_name(f".aucdiff-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        draft.unlink(missing_ok=True)
