"""Threads for large inputs.

A pool lives for one call only, so nothing is left to hang after a fork. Callers cut their work
by the size of the data, or into whole counts, so that the thread count changes no result.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aucdiff.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows of work in all, below which starting threads costs more than it saves.
WORTH_THREADS = 60_000

_cap: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Use at most `count` threads; `None` restores the default.

    The default is the number of CPUs that the process may run on, capped by the environment
    variable `AUCDIFF_THREADS`, or else `OMP_NUM_THREADS` (which joblib sets in its workers).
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
    threads = min(thread_count(rows), len(items))
    if threads < 2:
        return [job(item) for item in items]
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "busy", True))
    try:
        return list(pool.map(job, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C does not wait
