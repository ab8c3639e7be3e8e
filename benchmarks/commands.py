"""The command as a whole process: start-up, first run, and a large file."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import aucdiff
from benchmarks.shapes import gigabytes
from benchmarks.timing import Race, best_times, inputs

EXAMPLE = [Path(__file__).parents[1] / "examples" / "breast_cancer.csv", "--label", "malignant"]
_REPORT_PEAK = "import sys; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, stderr=subprocess.DEVNULL)


command = partial(python, "-m", "aucdiff")


def start_up():
    plan = ["--auc-a", "0.85", "--auc-b", "0.8", "--prevalence", "0.2", "--correlation", "0.5"]
    calls = {
        "`aucdiff compare`, small file": partial(command, "compare", *EXAMPLE),
        "`aucdiff summary`, small file": partial(command, "summary", *EXAMPLE),
        "`aucdiff sample-size`": partial(command, "sample-size", *plan),
        "`aucdiff --help`": partial(command, "--help"),
    }
    imports, *times = best_times(
        partial(python, "-c", "import pandas, sklearn.metrics"), *calls.values()
    )
    for work, own in zip(calls, times, strict=True):
        yield Race(work, own, "`import pandas, sklearn.metrics`", imports, 1)
    for work, report in {
        "Compiling, in the first `aucdiff compare`": 0,
        "the same, with `--report`": 1,
    }.items():
        compiling = min(_compiling(report) for _ in range(3))
        yield Race(work, compiling, "limit", 5, 1, ceiling=True)


def _compiling(report):
    """What a run with an empty cache takes beyond the run after it."""
    with tempfile.TemporaryDirectory() as empty:
        options, clock = ["--report", Path(empty) / "report.html"] * report, [time.perf_counter()]
        for _ in range(2):
            command("compare", *EXAMPLE, *options, NUMBA_CACHE_DIR=empty)
            clock.append(time.perf_counter())
    first, second = np.diff(clock)
    return first - second


def large_file(rows=10**7):
    """From pandas 3.1, a bare read has round-trip precision."""
    labels, scores = inputs(rows)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "scores.csv")
        pl.DataFrame({"y": labels.astype(np.int8), **scores}).write_csv(path)
        bare = f"import pandas; pandas.read_csv({path!r})"
        ours = partial(command, "compare", path, "--label", "y")
        own, theirs = best_times(ours, partial(python, "-c", bare))
        yield Race("`aucdiff compare`, CSV", own, "`pandas.read_csv`", theirs, 1.3, True, rows)
        script = (
            f"import pandas, scors; t = pandas.read_csv({path!r}); y = t.pop('y').to_numpy(bool); "
            "[f(y, t[m].to_numpy()) for m in t for f in (scors.roc_auc, scors.average_precision)]"
        )
        summary = partial(command, "summary", path, "--label", "y")
        own, theirs = best_times(summary, partial(python, "-c", script))
        yield Race("`aucdiff summary`, CSV", own, "pandas and scors", theirs, 2, rows=rows)
        own, theirs = best_times(
            lambda: aucdiff.compare(aucdiff.read(path, label="y")), partial(pd.read_csv, path)
        )
        yield Race("`read` and `compare`, CSV", own, "`pandas.read_csv`", theirs, 1.3, True, rows)
        job = "import aucdiff; aucdiff.compare(aucdiff.read({!r}, label={!r})); " + _REPORT_PEAK
        idle, peak = (
            1024 * int(python("-c", job.format(*source)))
            for source in [(str(EXAMPLE[0]), EXAMPLE[2]), (path, "y")]
        )
    work = "the same, memory above start-up"
    yield Race(work, peak - idle, "three columns", 24 * rows, 3, True, rows, show=gigabytes)
