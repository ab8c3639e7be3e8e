"""Metrics of the ranking where no class fits in memory, and the check for equal rankings.

Messages travel in a Dask array of pickles, with a row for each sender and a column for each
recipient, so delivering them is a rechunk. Dask's shuffle of DataFrames would sort and copy the
data many times.

Tasks write to ranges of scores. The ranges reply with influences, and back at each task the models
meet row by row.
"""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import dask
import dask.array as da
import numpy as np
from dask.sizeof import sizeof
from dask.utils import get_default_shuffle_method

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores
from aucdiff.distributed.partitions import CleanRows, joined_up_to
from aucdiff.distributed.passes import Job, MomentSums, one_pass
from aucdiff.distributed.ranges import (
    Detail,
    RangeTallies,
    assembled,
    range_detail,
    tallies_by_range,
)
from aucdiff.distributed.source import Compute, Source
from aucdiff.inference.influences import MetricMoments
from aucdiff.metrics.from_ranking import RankingMetric
from aucdiff.metrics.metric import CellInfluences, MetricValues

Message = TypeVar("Message")  # whatever its writer pickled
# Scores that a task takes on at once, where partitions are small enough to be joined.
_SCORES_PER_TASK = 1 << 21
# Below this many scores in a message, the time goes to handling messages.
_SCORES_PER_MESSAGE = 1 << 13


class _Pickles(np.ndarray):
    """Pickles whose size Dask can see, so that it holds back or spills them in time."""


@sizeof.register(_Pickles)
def _bytes_in(pickles: _Pickles) -> int:
    return sum(map(len, pickles.flat))


def send(
    source: Source, groups: Sequence[range], write: Callable[[CleanRows, int], Iterable[object]]
) -> da.Array:
    """A message from each group of partitions to each, written from its rows and its number."""
    clean, meta = source.plan.clean, np.empty((0, 0), object)

    @dask.delayed
    def task(partitions: list[object], number: int) -> np.ndarray:
        return _pickled(write(_joined(list(map(clean, partitions))), number))

    arrays = [
        task([source.partitions[at] for at in own], number) for number, own in enumerate(groups)
    ]
    return da.concatenate(
        [da.from_delayed(pickles, (1, len(arrays)), meta=meta) for pickles in arrays]
    )


def reply(
    sent: da.Array, answer: Callable[[list[Message], int], Iterable[object]], recipients: int = 1
) -> da.Array:
    """The messages that a function writes for each recipient, from its messages and its number."""

    def task(received: np.ndarray, block_id: tuple[int, int]) -> np.ndarray:
        return _pickled(answer(_unpickled(received), block_id[0]))

    method = "p2p" if get_default_shuffle_method() == "p2p" else "tasks"
    delivered = sent.rechunk((-1, 1), method=method).T
    chunks = (delivered.chunks[0], (recipients,))
    return delivered.map_blocks(task, chunks=chunks, meta=np.empty((0, 0), object))


def collect(sent: da.Array, compute: Compute) -> list:
    """The one message of each sender, in order."""
    (arrays,) = compute([dask.delayed(list)(sent.to_delayed().ravel().tolist())])
    return [message for pickles in arrays for message in _unpickled(pickles)]


def _joined(parts: list[CleanRows]) -> CleanRows:
    if len(parts) == 1:
        return parts[0]
    is_positive, scores, weights, _ = zip(*parts, strict=True)
    return CleanRows(
        np.concatenate(is_positive),
        tuple(map(np.concatenate, zip(*scores, strict=True))),
        None if weights[0] is None else np.concatenate(weights),
    )


def _unpickled(received: np.ndarray) -> list:
    """The messages in order of sender."""
    return [pickle.loads(message) for message in received.flat]


def _pickled(messages: Iterable[object]) -> np.ndarray:
    pickles = (pickle.dumps(message, protocol=5) for message in messages)
    return np.fromiter(pickles, object)[None].view(_Pickles)


def task_groups(source: Source, task_rows: int | None) -> list[range]:
    """The partitions of each task."""
    sizes, models = source.rows.sum(axis=1).tolist(), len(source.study.models)
    if task_rows is None:
        # Every task writes to every range, so tasks must grow with the root of the rows.
        scores = max(_SCORES_PER_TASK, math.isqrt(sum(sizes) * models * _SCORES_PER_MESSAGE))
        task_rows = scores // models
    return joined_up_to(task_rows, sizes)


def range_cuts(source: Source, model: int, ranges: int) -> Scores:
    """The rising scores that part a model's rows into ranges of about equal size.

    Every model is cut at the same sampled rows' ranks, so equal rankings get equal ranges.
    """
    scores = np.concatenate([sample.scores[model] for sample in source.samples])
    if not len(scores):
        return np.zeros(ranges - 1, scores.dtype)
    sampled = np.array([len(sample.is_positive) for sample in source.samples])
    stands_for = np.repeat(source.rows.sum(axis=1) / np.maximum(sampled, 1), sampled)
    order = np.argsort(scores, kind="stable")
    rows_up_to = np.cumsum(stands_for[order])
    return scores[order[rows_up_to.searchsorted(rows_up_to[-1] * np.arange(1, ranges) / ranges)]]


class _TaskRows(NamedTuple):
    """What a task must know of its rows when the replies come."""

    labelled: CleanRows  # without their scores
    cells: Cells  # each row's tally, as [model, row]


class _Message(NamedTuple):
    pieces: Sequence[RangeTallies]  # for each model
    # The range with the sender's number returns these, which saves reading and sorting again.
    rows: _TaskRows | None


class _Reply(NamedTuple):
    details: Sequence[Detail]  # for each model
    influences: list[Floats]  # for each model, [tally, metric]
    rows: _TaskRows | None


def measure_by_shuffle(
    source: Source, rule: MomentSums, metrics: Sequence[RankingMetric], groups: Sequence[range]
) -> list[MetricMoments]:
    """For metrics that are a sum over steps."""
    cuts = [range_cuts(source, model, len(groups)) for model in range(len(source.study.models))]
    sent = send(source, groups, partial(_messages, cuts))
    sent = reply(sent, partial(_replies, metrics), len(groups))
    results = collect(reply(sent, partial(_task_result, rule, metrics)), source.compute)
    findings, moments = zip(*results, strict=True)
    return rule.measured(metrics, findings[0], np.sum(moments, axis=0))


def _messages(cuts: Sequence[Scores], rows: CleanRows, number: int) -> Iterator[_Message]:
    cells = np.empty((len(cuts), len(rows.is_positive)), np.uint32)
    by_model = [
        tallies_by_range(rows.is_positive, scores, rows.weights, own_cuts, own_cells)
        for scores, own_cuts, own_cells in zip(rows.scores, cuts, cells, strict=True)
    ]
    kept = _TaskRows(rows._replace(scores=()), cells)
    for index, pieces in enumerate(zip(*by_model, strict=True)):
        yield _Message(pieces, kept if index == number else None)


def _replies(
    metrics: Sequence[RankingMetric], messages: list[_Message], number: int
) -> Iterator[_Reply]:
    details, by_model = [], []
    for pieces in zip(*(message.pieces for message in messages), strict=True):
        detail, influences = range_detail(pieces, metrics)
        ends = np.cumsum([len(piece.tallies.scores) for piece in pieces])
        details.append(detail)
        by_model.append(np.split(influences, ends[:-1]))
    for message, *own in zip(messages, *by_model, strict=True):
        yield _Reply(details, own, message.rows)


def _task_result(
    rule: MomentSums, metrics: Sequence[RankingMetric], replies: list[_Reply], number: int
) -> Iterator[tuple[list[MetricValues], Floats]]:
    """Each metric's values on all the rows, and the moments of this task's rows."""
    rows = replies[number].rows
    assert rows is not None
    tallies = np.array([list(map(len, own.influences)) for own in replies])  # [range, model]
    tables = np.empty((len(rows.cells), tallies.sum(axis=0).max(), len(metrics)))
    by_model = []
    for model, cells in enumerate(rows.cells):
        *found, lacking = assembled([own.details[model] for own in replies], metrics)
        by_model.append(found)
        # Each tally's row of `lacking`, once that is flat: its range, and then its side.
        places = np.repeat(np.arange(1, 2 * len(replies), 2), tallies[:, model])
        places[cells[rows.labelled.is_positive]] -= 1
        table = tables[model, : len(places)]
        np.concatenate([own.influences[model] for own in replies], out=table)
        table += lacking.reshape(-1, len(metrics)).take(places, axis=0)
    values, bounds = map(np.array, zip(*by_model, strict=True))
    findings = list(map(MetricValues, values.T[..., None], bounds.swapaxes(0, 1)))
    yield findings, rule.moments(CellInfluences(tables, rows.cells), rows.labelled, centred=True)


# Two models' scores: each distinct pair once, rising. `None` if their orders differ.
_Matched = tuple[Scores, Scores] | None


def ordered_alike(source: Source, pairs: Indexes, groups: Sequence[range]) -> Flags:
    """A pass settles most pairs. Other scores in the same order take a shuffle to be sure of."""
    found = one_pass(source, Job(partial(_within_partition, pairs), np.logical_and))
    is_equal, is_alike = found.T.copy()
    for index in np.flatnonzero(is_alike & ~is_equal):
        a, b = pairs[index]
        messages = partial(_matched_by_range, a, b, range_cuts(source, a, len(groups)))
        ends = collect(reply(send(source, groups, messages), _ends), source.compute)
        is_alike[index] = all(own is not None for own in ends) and all(
            lower[-1] < higher[0] for lower, higher in pairwise(filter(len, ends))
        )
    return is_alike


def _matched(a: Scores, b: Scores) -> _Matched:
    order = np.argsort(a)
    a, b = a[order], b[order]
    rises = a[1:] > a[:-1]
    if not np.where(rises, b[1:] > b[:-1], b[1:] == b[:-1]).all():
        return None
    is_first = np.append(True, rises)[: len(a)]
    return a[is_first], b[is_first]


def _within_partition(pairs: Indexes, rows: CleanRows) -> Flags:
    """For each pair, whether its scores are equal, and whether they are in the same order."""
    found = []
    for first, second in pairs:
        a, b = rows.scores[first], rows.scores[second]
        is_equal = a.dtype == b.dtype and np.array_equal(a, b)
        found.append([is_equal, is_equal or _matched(a, b) is not None])
    return np.array(found)


def _matched_by_range(
    first: int, second: int, cuts: Scores, rows: CleanRows, number: int
) -> Iterator[_Matched]:
    matched = _matched(rows.scores[first], rows.scores[second])
    if matched is None:
        return iter([None] * (len(cuts) + 1))
    bounds = matched[0].searchsorted(cuts)
    return zip(np.split(matched[0], bounds), np.split(matched[1], bounds), strict=True)


def _ends(messages: list[_Matched], number: int) -> list[Scores | None]:
    """The second model's least and greatest score in a range of the first's."""
    parts = [message for message in messages if message is not None]
    if len(parts) < len(messages):
        return [None]
    matched = _matched(*map(np.concatenate, zip(*parts, strict=True)))
    return [None if matched is None else np.append(matched[1][:1], matched[1][-1:])]
