"""Every call that the last release also has, beside it. The two take turns in two processes."""

import math
import sys
import warnings
from contextlib import ExitStack
from functools import partial
from itertools import product

from benchmarks.speed.growth import library_calls
from benchmarks.speed.processes import ROOT, serving, source_of
from benchmarks.speed.shapes import shape_calls
from benchmarks.speed.timing import Race, best_times

_TURNS = 3


def _calls():
    return library_calls() | shape_calls()


def last_release(run):
    with ExitStack() as stack:
        sources = [ROOT / "src", stack.enter_context(source_of(run.release))]
        servers = [stack.enter_context(serving(__name__, PYTHONPATH=src)) for src in sources]
        for work, rows in product(_calls(), [1_000, run.rows(10**6)]):
            ask = f"{rows} {work}"
            if math.isfinite(float(servers[1](ask))):
                turns = [[float(server(ask)) for server in servers] for _ in range(_TURNS)]
                own, old = map(min, zip(*turns, strict=True))
                yield Race(work, rows, own, "the last release", old, 1)


def _serve():
    """Answer each line of rows and work with a time, which is NaN for what this version lacks."""
    warnings.simplefilter("ignore")
    calls = _calls()
    for line in sys.stdin:
        rows, work = line.strip().split(" ", 1)
        try:
            (seconds,) = best_times(partial(calls[work], int(rows)), turns=1)
        except (AttributeError, TypeError, ValueError):
            seconds = math.nan
        print(seconds, flush=True)


if __name__ == "__main__":
    _serve()
