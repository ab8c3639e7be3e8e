"""The cluster: the command's own or the user's, and calls on its workers."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from multiprocessing import resource_tracker
from tempfile import TemporaryDirectory
from threading import current_thread, main_thread
from typing import TypeVar

import dask
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Worker, get_client, progress, wait
from distributed.system import MEMORY_LIMIT

from aucdiff.errors import InputError

Result = TypeVar("Result")

_CONFIG = {
    # By default a worker may queue a gibibyte for the shuffle, however little memory it has.
    "distributed.p2p.comm.buffer": "32 MiB",
    "distributed.p2p.storage.buffer": "32 MiB",
    # A worker that keeps freed memory for its next task would never resume.
    "distributed.worker.memory.pause": False,
}
# Dask has workers return freed memory at once, and getting it back then takes half their time.
_REUSE_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "MALLOC_ARENA_MAX": 1,
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_LEAST_WORKER_BYTES = 2 << 30


@contextmanager
def local_cluster(n_workers: int | None = None, **options: object) -> Iterator[LocalCluster]:
    """Worker processes that only this machine can reach, and no dashboard."""
    environment = dask.config.get(_ENVIRONMENT) | _REUSE_MEMORY
    with ExitStack() as stack:
        # Dask passes the workers' environment on by changing this process's.
        for name in environment.keys() - os.environ.keys():
            stack.callback(os.environ.pop, name, None)
        stack.enter_context(dask.config.set({**_CONFIG, _ENVIRONMENT: environment}))
        scratch = TemporaryDirectory(prefix="aucdiff-", dir=dask.config.get("temporary-directory"))
        with _holding_interrupts():
            cluster = LocalCluster(
                n_workers=n_workers or max(min(CPU_COUNT, MEMORY_LIMIT // _LEAST_WORKER_BYTES), 1),
                threads_per_worker=1,
                local_directory=stack.enter_context(scratch),
                host="127.0.0.1",
                dashboard_address=None,
                # Even without a dashboard the scheduler serves HTTP, on a port that may be taken.
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                # A task's error is raised here, so the rest is only noise about closing early.
                silence_logs=logging.CRITICAL,
                **options,
            )
            stack.enter_context(cluster)
        yield cluster


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Ctrl-C waits until the block ends, and never reaches the processes that start in it.

    A terminal sends it to every worker, and each would print a traceback.
    """
    if not hasattr(signal, "pthread_sigmask") or current_thread() is not main_thread():
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the mask
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def connected(scheduler: str) -> Iterator[Client]:
    """A client of the scheduler at this address, or with "local", of a cluster of its own."""
    with ExitStack() as stack:
        address = scheduler
        if scheduler == "local":
            address = stack.enter_context(local_cluster()).scheduler_address
        try:
            client = stack.enter_context(Client(address))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Give the address of a "
                "running one, such as tcp://127.0.0.1:8786, or 'local' (--dask local)."
            ) from None
        yield client


def compute_with_progress(tasks: list[Delayed]) -> list:
    client = get_client()
    running = client.compute(tasks)
    with redirect_stdout(sys.stderr):  # Dask's bar knows no other stream
        progress(running, notebook=False, interval="500ms")
    return client.gather(running)


def compute_quietly(tasks: list[Delayed]) -> list[object]:
    """On the current client or, without one, in this process, where the jobs' totals then are."""
    return list(dask.compute(*tasks, scheduler=current_client() or "threads"))


def current_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None


@contextmanager
def having_a_worker(client: Client) -> Iterator[None]:
    """An adaptive cluster starts a worker only for a task, and keeps one that holds a result."""
    held = client.submit(int, pure=False)
    wait(held)
    yield
    held.release()


def on_workers(
    client: Client, workers: Iterable[str], function: Callable[..., Result], *arguments: object
) -> dict[str, Result]:
    """The function's result on each of these workers, but for any that is lost."""
    running = list(client.nthreads().keys() & workers)
    results = (
        client.run(function, *arguments, workers=running, on_error="return") if running else {}
    )
    for result in results.values():
        if isinstance(result, Exception) and not isinstance(result, OSError):
            raise result
    return {worker: own for worker, own in results.items() if not isinstance(own, OSError)}


def spare_memory() -> int:
    """Half of the smallest worker's memory, and at most a quarter of this machine's."""
    limits = {}
    if client := current_client():
        with having_a_worker(client):
            limits = on_workers(client, client.nthreads(), _memory_limit)
    return int(min([MEMORY_LIMIT // 4, *(limit // 2 for limit in limits.values() if limit)]))


def _memory_limit(dask_worker: Worker) -> int | None:
    return dask_worker.memory_manager.memory_limit
