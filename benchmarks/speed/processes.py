"""Whole processes to time: the command, R, and the last release."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
LAST_RELEASE = "1cbe97a"
# `make bench` installs lifelines here, which holds pandas to version 2.
PANDAS_2 = Path(os.environ.get("PANDAS_2_PYTHON", ROOT / ".venv-pandas2/bin/python"))
# An installed package has its bytecode, so a checkout must too, even where writing it is off.
_BYTECODE = tempfile.TemporaryDirectory(prefix="aucdiff-")
_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE.name}


def python(*arguments, executable=sys.executable, **environment):
    command = [executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, **_how(environment))
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def _how(environment):
    own = {name: str(value) for name, value in (_ENVIRONMENT | environment).items()}
    return {"env": os.environ | own, "cwd": ROOT, "text": True}


@contextmanager
def serving(module, **environment):
    """A function that sends a line to a running module, and returns its line of answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", module], **pipes, **_how(environment)) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline()

        yield ask


def command(*arguments, **environment):
    return python("-m", "aucdiff", *arguments, **environment)


def has_pandas_2():
    if not PANDAS_2.exists():
        print(f"Skipped a race under pandas 2: there is no {PANDAS_2}.", file=sys.stderr)
    return PANDAS_2.exists()


def in_r(job, labels, scores, times=()):
    """The seconds and the answer of a job in r_peers.R, timed inside R. None without R."""
    if not shutil.which("Rscript"):
        print(f"Skipped {job}: Rscript is not on the PATH.", file=sys.stderr)
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.array([labels, *scores.values(), *times], float).tofile(path := Path(folder) / "rows")
        script = Path(__file__).with_name("r_peers.R")
        output = subprocess.check_output(["Rscript", script, job, path, str(len(labels))])
    seconds, answer = map(float, output.split()[-2:])
    return seconds, answer


def add_release_option(parser):
    parser.add_argument(
        "--release",
        default=LAST_RELEASE,
        help="the release to race: a git revision, or the folder of a checkout (%(default)s)",
    )


@contextmanager
def source_of(release):
    """The folder that holds a release's package, for PYTHONPATH."""
    if Path(release, "src").is_dir():
        yield str(Path(release, "src").resolve())
        return
    archive = subprocess.check_output(["git", "archive", release, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield str(Path(folder, "src"))
