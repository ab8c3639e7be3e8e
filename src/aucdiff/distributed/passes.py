"""Passes over all partitions that move no rows and write nothing to disk.

Each worker is sent the job once, with whatever tables it holds, and keeps one running total until
the pass ends. So a large total is added to in place, and not made anew for each partition.
"""

import operator
import pickle
import threading
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, TypeAlias, TypeVar

import cloudpickle
import dask
import numpy as np
from distributed import Client

from aucdiff.array_types import Floats, Indexes
from aucdiff.distributed.cluster import current_client, having_a_worker, on_workers
from aucdiff.distributed.partitions import CleanRows, Plan
from aucdiff.distributed.source import Source
from aucdiff.errors import InputError
from aucdiff.inference.estimates import Contrasts
from aucdiff.inference.influences import (
    ClassMoments,
    MetricMoments,
    WeightedRows,
    row_moments,
    stacked,
)
from aucdiff.inference.units import SampleCounts, inflations, require_units
from aucdiff.kernels.sums import heaviest_weights, row_power_sums
from aucdiff.metrics.metric import Influences, Metric, MetricValues

Result = TypeVar("Result")
# What a job finds. Its kind differs from job to job, and from one pass of a driver to the next.
Found: TypeAlias = Any

# Large tables travel in pieces, so that no worker holds two copies.
_PIECE_BYTES = 32 << 20
_ATTEMPTS = 5  # in a row, that count no partition


@dataclass(frozen=True)
class Job:
    """Something to find in each partition that has rows, and to total in any order."""

    find: Callable[[CleanRows], Found]
    merge: Callable[[Found, Found], Found] = operator.add  # two totals into one
    # Adds what was found to a total, or to None, if what is found is not itself a total.
    add: Callable[[Found, Found], Found] | None = None

    def merged(self, total: Found, other: Found) -> Found:
        return other if total is None else total if other is None else self.merge(total, other)

    def added(self, total: Found, found: Found) -> Found:
        return (self.add or self.merged)(total, found)


def joint(jobs: Sequence[Job]) -> Job:
    """One job, whose total is the list of these jobs' totals."""
    return Job(
        lambda rows: [job.find(rows) for job in jobs],
        lambda totals, others: list(map(Job.merged, jobs, totals, others)),
        lambda totals, found: list(map(Job.added, jobs, totals or repeat(None), found)),
    )


# A driver yields a job for each pass that it needs, is sent that job's total, and returns a result.
Driver = Generator[Job, Found, Result]


def together(drivers: Sequence[Driver[Found]]) -> Driver[list[Found]]:
    """Each driver's result. They share their passes, and after each they go on in this order."""
    results: list[Found] = [None] * len(drivers)
    totals: dict[int, Found] = dict.fromkeys(range(len(drivers)))
    while True:
        jobs = {}
        for index in list(totals):
            try:
                jobs[index] = drivers[index].send(totals.pop(index))
            except StopIteration as end:
                results[index] = end.value
        if not jobs:
            return results
        totals = dict(zip(jobs, (yield joint(list(jobs.values()))), strict=True))


def drive(source: Source, driver: Driver[Result]) -> Result:
    try:
        job = next(driver)
        while True:
            job = driver.send(one_pass(source, job))
    except StopIteration as end:
        return end.value


def one_pass(source: Source, job: Job) -> Found:
    """The job's total. A partition counts once, even if workers are lost or tasks repeated."""
    waiting = set(range(len(source.partitions)))
    job, total, fruitless = joint([Job(_class_sizes), job]), None, 0
    while waiting:
        if fruitless == _ATTEMPTS:
            raise InputError(
                f"Dask lost a worker in each of {_ATTEMPTS} attempts at a pass over the data. Give "
                "the workers more memory, or compare fewer models at a time."
            )
        fruitless += 1
        for visited, found in _attempt(source, job, sorted(waiting)):
            if visited and visited <= waiting:  # or it would count some rows again
                waiting -= visited
                fruitless = 0
                total = job.merged(total, found)
    if total is None or not np.array_equal(total[0], source.rows.sum(axis=0)):
        raise changed_rows()
    return total[1]


def changed_rows() -> InputError:
    return InputError(
        "The data are read several times, and gave other rows this time. Persist a frame that is "
        "random, or write it to Parquet first; and do not change files while they are compared."
    )


def _class_sizes(rows: CleanRows) -> Indexes:
    positives = np.count_nonzero(rows.is_positive)
    return np.array([positives, len(rows.is_positive) - positives])


@dataclass
class _WorkerTotal:
    """One worker's part in a pass."""

    plan: Plan
    job: Job
    total: Found = None
    visited: set[int] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)


_Report = tuple[set[int], Found]
# In each worker's process, by the name of the attempt.
_in_progress: dict[str, _WorkerTotal] = {}
_arriving: dict[str, list[np.ndarray]] = {}


def _attempt(source: Source, job: Job, numbers: list[int]) -> Iterator[_Report]:
    name, client = uuid.uuid4().hex, current_client()
    visits = [dask.delayed(_visit)(source.partitions[number], number, name) for number in numbers]
    if client is None:
        _in_progress[name] = _WorkerTotal(source.plan, job)
        try:
            source.compute(visits)
            yield _end(name)
        finally:
            _forget(name)
        return
    try:
        with having_a_worker(client):
            workers = _send(client, name, source.plan, job)
            source.compute(visits)
            for worker in workers:  # one at a time, to hold one worker's tables at a time
                yield from on_workers(client, [worker], _end, name).values()
    finally:
        client.run(_forget, name, on_error="ignore")


def _send(client: Client, name: str, plan: Plan, job: Job) -> list[str]:
    """The workers that received all of it."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps((plan, job), protocol=5, buffer_callback=buffers.append)
    arrays = [buffer.raw() for buffer in buffers]
    workers = list(on_workers(client, client.nthreads(), _make_room, name, list(map(len, arrays))))
    parcel, parcel_bytes = [], 0
    for index, array in enumerate(arrays):
        for start in range(0, len(array), _PIECE_BYTES):
            parcel.append((index, start, bytes(array[start : start + _PIECE_BYTES])))
            parcel_bytes += len(parcel[-1][2])
            if parcel_bytes >= _PIECE_BYTES:
                workers = list(on_workers(client, workers, _receive, name, parcel))
                parcel, parcel_bytes = [], 0
    return list(on_workers(client, workers, _receive, name, parcel, pickled))


def _make_room(name: str, sizes: list[int]) -> None:
    _arriving[name] = [np.empty(size, np.uint8) for size in sizes]


def _receive(name: str, parcel: list[tuple[int, int, bytes]], pickled: bytes = b"") -> None:
    for index, start, piece in parcel:
        _arriving[name][index][start : start + len(piece)] = np.frombuffer(piece, np.uint8)
    if pickled:
        _in_progress[name] = _WorkerTotal(*pickle.loads(pickled, buffers=_arriving.pop(name)))


def _visit(partition: object, number: int, name: str) -> None:
    state = _in_progress.get(name)
    if state is None:  # a worker that joined late sits this attempt out
        return
    rows = state.plan.clean(partition)
    found = state.job.find(rows) if len(rows.is_positive) else None
    with state.lock:
        if found is not None and number not in state.visited:
            state.total = state.job.added(state.total, found)
        state.visited.add(number)


def _end(name: str) -> _Report:
    state = _in_progress.pop(name, None)
    return (set(), None) if state is None else (state.visited, state.total)


def _forget(name: str) -> None:
    _in_progress.pop(name, None)
    _arriving.pop(name, None)


Measuring = Driver[list[MetricMoments]]


@dataclass
class MomentSums:
    """How the influences of any rows become moments that add up."""

    contrasts: Contrasts
    classic: bool
    counts: SampleCounts = field(init=False)  # once `count_rows` has had its pass

    def count_rows(self, metrics: Sequence[Metric]) -> Driver[None]:
        """Refuses data too thin for any interval."""
        power_sums = Job(lambda rows: row_power_sums(*rows.as_one_segment))
        heaviest = Job(lambda rows: heaviest_weights(*rows.as_one_segment), np.maximum)
        sums, weights = yield joint([power_sums, heaviest])
        self.counts = SampleCounts.of_rows(sums[:, :, None], weights[:, None])
        for metric in metrics:
            require_units(self.counts, metric=metric)

    def measure(
        self,
        metrics: Sequence[Metric],
        findings: Sequence[MetricValues],
        influences: Callable[[CleanRows], Influences],
        centred: bool = False,
    ) -> Measuring:
        """The last pass of any family of metrics, once their values are known."""
        moments = yield Job(lambda rows: self.moments(influences(rows), rows, centred))
        return self.measured(metrics, findings, moments)

    def moments(self, influences: Influences, rows: CleanRows, centred: bool) -> Floats:
        (inflation,) = inflations(self.counts, 0, centred, self.classic)
        weighted = WeightedRows(*rows.as_one_segment, inflation)
        return row_moments(influences, weighted, self.contrasts)

    def measured(
        self, metrics: Sequence[Metric], findings: Sequence[MetricValues], moments: Floats
    ) -> list[MetricMoments]:
        return [
            stacked(metric, [ClassMoments(found, own)], self.contrasts, None)
            for metric, found, own in zip(metrics, findings, moments, strict=True)
        ]
