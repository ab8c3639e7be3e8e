"""Threads for large inputs, and the runs of rows that each one takes.

Threads live for one call only, so nothing is left to hang after a fork. Callers cut their work
by the size of the data, or into whole counts, so that the thread count changes no result.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from aucdiff.array_types import Indexes
from aucdiff.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows of work in all, below which starting threads costs more than it saves.
WORTH_THREADS = 100_000

_cap: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Limit the threads that aucdiff uses in this process. No result depends on their number.

    Parameters
    ----------
    count
        The most threads, or `None` for the default. That is the number of CPUs that the process
        may run on, capped by the environment variable `AUCDIFF_THREADS`, or else by
        `OMP_NUM_THREADS` (which joblib sets in its workers).

    Examples
    --------
    >>> set_threads(1)
    >>> set_threads(None)
    """
    global _cap
    if count is not None and (not hasattr(count, "__index__") or count < 1):
        raise InputError(f"The number of threads must be a whole number from 1 up, not {count!r}.")
    _cap = count


def thread_count(rows: int) -> int:
    """How many threads a job over this many rows gets."""
    if rows < WORTH_THREADS or getattr(_worker, "busy", False):
        return 1
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("AUCDIFF_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return min(cpus, _cap or (int(asked) if asked.isdecimal() else 0) or cpus)


def each(job: Callable[[Item], Result], items: Iterable[Item], rows: int) -> list[Result]:
    """The job's result for each item, in order. `rows` is the size of all the work."""
    items = list(items)
    if len(items) < 2 or (threads := min(thread_count(rows), len(items))) < 2:
        return list(map(job, items))
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    failures: dict[int, Exception] = {}

    def work() -> None:
        _worker.busy = True
        try:
            while not failures:
                try:
                    index, item = waiting.popleft()
                except IndexError:
                    break
                try:
                    results[index] = job(item)
                except Exception as failure:
                    failures[index] = failure
        finally:
            waiting.clear()  # on Ctrl-C, the others stop too, and are not waited for
            _worker.busy = False

    helpers = [threading.Thread(target=work, daemon=True) for _ in range(threads - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[min(failures)]  # as one thread would
    return [results[index] for index in range(len(items))]


def thread_parts(rows: int) -> list[slice]:
    """The rows in a part for each thread, for work whose result does not depend on the cuts."""
    parts = thread_count(rows)
    return [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


_ROWS_PER_RUN = 1 << 16


def segment_runs(bounds: Indexes) -> list[slice]:
    """Slices of the segments whose rows `bounds` cuts."""
    if 0 < bounds[-1] <= _ROWS_PER_RUN:
        return [slice(0, len(bounds) - 1)]
    starts = bounds.searchsorted(np.arange(0, bounds[-1], _ROWS_PER_RUN))
    cuts = sorted({0, *starts.tolist(), len(bounds) - 1})
    return [slice(first, last) for first, last in pairwise(cuts)]


def row_spans(bounds: Indexes, span: int) -> list[tuple[slice, Indexes]]:
    """The rows in equal spans: the segments that each one meets, and their bounds inside it."""
    size, spans = int(bounds[-1]), []
    if size <= span:
        return [(slice(0, len(bounds) - 1), bounds)]
    for begin in range(0, size, span):
        end = min(begin + span, size)
        first, last = int(bounds.searchsorted(begin, "right")) - 1, int(bounds.searchsorted(end))
        cuts = bounds[first : last + 1].copy()
        cuts[0], cuts[-1] = begin, end
        spans.append((slice(first, last), cuts))
    return spans
