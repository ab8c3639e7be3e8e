"""Metrics of the ranking, from passes that look each row up among scores that all workers hold.

Where one class fits in memory, its scores are the index. Where none does, a metric that reads the
curve at a few points starts from sampled scores: the curve is exact at those, and coarse in the
runs between them. The positives of each run that is read join the index, until no run is.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from aucdiff.array_types import Cells, Flags, Floats, Indexes, Scores
from aucdiff.distributed.cluster import spare_memory
from aucdiff.distributed.partitions import CleanRows
from aucdiff.distributed.passes import Driver, Job, Measuring, MomentSums, changed_rows
from aucdiff.distributed.source import Source
from aucdiff.errors import InputError
from aucdiff.inference.copies import MOST_RANK_MOVE
from aucdiff.inference.units import SampleCounts
from aucdiff.kernels.areas import HIT
from aucdiff.kernels.key_lookup import ScoreIndex
from aucdiff.kernels.steps import Along, Steps, whole_curves
from aucdiff.kernels.sums import add_by_code, unseen_weights
from aucdiff.metrics.from_ranking import RankingMetric, allow_merged_runs
from aucdiff.metrics.metric import CellInfluences, MetricValues
from aucdiff.summaries.bands import step_bands

_POINTS_PER_CLASS = 2000
_GLANCED_ROWS = 2000
# Bytes for each score of each model: in the index, and for each step in a table of floats.
_KEY_BYTES, _STEP_BYTES = 20, 24
# The scores that one round may add to a model's index, from all partitions together.
_MOST_ADDED, _FEWEST_FROM_A_PARTITION = 1 << 20, 8


def count_job(indexes: Sequence[ScoreIndex], highest_power: int) -> Job:
    """Its total has, for each model, sums of the weights' powers from 0 up: [power, step, cell]."""
    shapes = [(highest_power + 1, index.step_count, 3) for index in indexes]

    def add(total: list[Floats] | None, found: tuple[Cells, Floats | None]) -> list[Floats]:
        cells, weights = found
        total = total or [np.zeros(shape) for shape in shapes]
        for power in range(highest_power + 1):
            values = np.ones(cells.shape[1]) if weights is None else weights**power
            for sums, own in zip(total, cells, strict=True):
                add_by_code(own, values, sums[power].reshape(-1))
        return total

    return Job(
        lambda rows: (cells_of(indexes, rows), rows.weights),
        lambda totals, others: list(map(np.add, totals, others)),
        add,
    )


def _curves(source: Source, rule: MomentSums, indexes: Sequence[ScoreIndex]) -> Driver[list[Steps]]:
    """Each model's curve, with a step for each score of its index."""
    totals = yield count_job(indexes, highest_power=int(source.study.weighted))
    spread = None
    if source.study.weighted:
        spread = rule.counts.power_sums[2, :, 0], unseen_weights(rule.counts.heaviest[:, 0])
    return [replace(steps_of(sums), spread=spread) for sums in totals]


def _sampled_index(scores: Scores) -> ScoreIndex:
    """A zero keeps it from being empty, where no sampled row counts."""
    return ScoreIndex.of(np.append(scores, np.zeros(1, scores.dtype)), every_positive=False)


def steps_of(sums: Floats) -> Steps:
    """From one model's total of `count_job`."""
    return whole_curves(sums[min(len(sums) - 1, 1)], sums[0])


def cells_of(indexes: Sequence[ScoreIndex], rows: CleanRows) -> Cells:
    """As [model, row]."""
    cells = np.empty((len(indexes), len(rows.is_positive)), np.uint32)
    for index, scores, own in zip(indexes, rows.scores, cells, strict=True):
        index.look_up(rows.is_positive, scores, own)
    return cells


def _evaluated(
    indexes: Sequence[ScoreIndex], curves: Sequence[Steps], metrics: Sequence[RankingMetric]
) -> tuple[list[MetricValues], Callable[[CleanRows], CellInfluences]]:
    """The metrics' values, and a function that looks up any rows' influences."""
    tables = np.zeros((len(curves), max(steps.counts.size for steps in curves), len(metrics)))
    findings = []
    for position, metric in enumerate(metrics):
        values = np.array([metric.value(steps) for steps in curves])
        bounds = np.array([metric.influence_bound(steps) for steps in curves])
        findings.append(MetricValues(values, bounds))
        for steps, value, table in zip(curves, values, tables, strict=True):
            by_cell = table[: steps.counts.size].reshape(-1, 3, len(metrics))
            metric.influence(steps, value, by_cell[..., position])
    return findings, lambda rows: CellInfluences(tables, cells_of(indexes, rows))


def class_scores(parts: Sequence[CleanRows], positive: bool) -> list[Scores]:
    """For each model, the scores of one class's rows."""
    members = [np.flatnonzero(rows.is_positive == positive) for rows in parts]
    by_model = zip(*(rows.scores for rows in parts), strict=True)
    return [np.concatenate(list(map(np.take, scores, members))) for scores in by_model]


def trace_curves(source: Source) -> Driver[Callable[[SampleCounts, float], pd.DataFrame] | None]:
    """Returns what makes the report's curves, which are exact at some thousand sampled scores."""
    if not source.rows.sum(axis=0).all():
        return None
    # A class can be too rare for the samples, but then the survey has kept its rows.
    parts = [*source.samples, *(rows for rows in source.uncommon if rows is not None)]
    classes = [list(map(_spaced, class_scores(parts, positive))) for positive in (True, False)]
    indexes = [_sampled_index(np.concatenate(both)) for both in zip(*classes, strict=True)]
    totals = yield count_job(indexes, highest_power=2 if source.study.weighted else 0)
    return partial(_bands, dict(zip(source.study.models, totals, strict=True)))


def _spaced(scores: Scores) -> Scores:
    thinned = scores[:: len(scores) // (100 * _POINTS_PER_CLASS) + 1]
    distinct, falling = np.unique(thinned), np.sort(thinned)[::-1]
    if len(distinct) <= _POINTS_PER_CLASS:
        return distinct
    return falling[:: len(falling) // _POINTS_PER_CLASS]


def _bands(totals: dict[str, Floats], counts: SampleCounts, level: float) -> pd.DataFrame:
    tables = {}
    for model, sums in totals.items():
        is_kept = sums[0].any(axis=1)
        is_kept[-1] = True  # a curve ends with an empty step
        own = np.ascontiguousarray(sums[:, is_kept])
        tables[model] = step_bands(steps_of(own), level, list(own[2:]) or None, counts)
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def bytes_to_share(source: Source, positive: bool) -> int:
    """For a class's index, beside the counts or one metric's influences, if no scores tie."""
    scores = int(source.rows[:, 0 if positive else 1].sum()) * len(source.study.models)
    tables = (1 if positive else 2) * (2 if source.study.weighted else 1)
    return scores * (_KEY_BYTES + tables * _STEP_BYTES)


def _by_one_class(
    source: Source, rule: MomentSums, metrics: Sequence[RankingMetric], positive: bool, memory: int
) -> Measuring:
    """With the negatives as the class, the metrics must allow merged runs."""
    if (kept := _kept_by_survey(source, positive)) is not None:
        by_model = class_scores(kept, positive)
    else:
        by_model = yield from _gathered(lambda rows: class_scores([rows], positive))
    indexes = [ScoreIndex.of(scores, every_positive=positive) for scores in by_model]
    del by_model
    curves = yield from _curves(source, rule, indexes)
    if any(steps.rows[:, HIT].sum() < source.rows[:, 0].sum() for steps in curves):
        raise changed_rows()  # a positive's score is not in the index
    # Metrics take turns if their tables are too large to share out at once.
    room = memory - _KEY_BYTES * sum(len(index.keys) for index in indexes)
    table_bytes = _STEP_BYTES * len(indexes) * max(index.step_count for index in indexes)
    at_once, measured = max(room // table_bytes, 1), []
    for first in range(0, len(metrics), at_once):
        some = metrics[first : first + at_once]
        measured += yield from rule.measure(some, *_evaluated(indexes, curves, some), centred=True)
    return measured


def _gathered(pick: Callable[[CleanRows], list[Scores]]) -> Driver[list[Scores]]:
    """For each model, the scores that are picked from all the partitions."""
    parts = yield Job(lambda rows: [pick(rows)])
    return list(map(np.concatenate, zip(*parts, strict=True)))


def _kept_by_survey(source: Source, positive: bool) -> list[CleanRows] | None:
    """The rows that the survey kept, if the whole class is among them. That saves a pass."""
    parts = []
    for wanted, kept in zip(source.rows[:, 0 if positive else 1], source.uncommon, strict=True):
        if wanted:
            if kept is None or np.count_nonzero(kept.is_positive == positive) < wanted:
                return None
            parts.append(kept)
    return parts


@dataclass(slots=True)
class _WatchedSteps(Steps):
    """Notes the steps at which the curve is read."""

    read: list[int] = field(default_factory=list)

    def locate(self, axis: Along, targets: Floats, *, last: bool = False) -> Floats:
        found = Steps.locate(self, axis, targets, last=last)
        self.read += found[2].astype(int).ravel().tolist()
        return found


def _at_points(source: Source, rule: MomentSums, metrics: Sequence[RankingMetric]) -> Measuring:
    known = class_scores(source.samples, positive=True)
    if not len(known[0]):
        known = yield from _gathered(lambda rows: [s[rows.is_positive][:1] for s in rows.scores])
    most = max(_MOST_ADDED // len(source.partitions), _FEWEST_FROM_A_PARTITION)
    while True:
        indexes = [ScoreIndex.of(scores, every_positive=False) for scores in known]
        curves = [
            _WatchedSteps(own.counts, own.rows, own.bounds, own.frame, spread=own.spread)
            for own in (yield from _curves(source, rule, indexes))
        ]
        findings, influences = _evaluated(indexes, curves, metrics)
        coarse = [_coarse_cells(steps) for steps in curves]
        if not any(map(len, coarse)):
            return (yield from rule.measure(metrics, findings, influences, centred=True))
        added = yield from _gathered(partial(_scores_in, indexes, coarse, most))
        if not any(map(len, added)):
            raise changed_rows()
        known = list(map(np.append, known, added))


def _coarse_cells(steps: _WatchedSteps) -> Indexes:
    """The positives' cells of those runs that were read, and that hold some."""
    read = np.unique(steps.read)
    return 3 * read[(read % 2 == 0) & (steps.rows[read, HIT] > 0)] + HIT


def _scores_in(
    indexes: Sequence[ScoreIndex], wanted: Sequence[Indexes], most: int, rows: CleanRows
) -> list[Scores]:
    """For each model, distinct scores from the wanted cells: all, or `most` spaced evenly."""
    found = []
    for scores, cells, own in zip(rows.scores, cells_of(indexes, rows), wanted, strict=True):
        distinct = np.unique(scores[np.isin(cells, own)])
        stride = max(math.ceil(len(distinct) / most), 1)
        found.append(distinct[stride // 2 :: stride].copy())
    return found


def route_ranking(
    source: Source, rule: MomentSums, metrics: Sequence[RankingMetric], table_memory: int | None
) -> tuple[list[Measuring], list[RankingMetric]]:
    """The drivers of the metrics that passes can do, and the metrics that need the shuffle."""
    if not metrics:
        return [], []
    memory = spare_memory() if table_memory is None else table_memory
    for_positives, for_negatives = (bytes_to_share(source, side) for side in (True, False))
    negatives_serve_all = allow_merged_runs(metrics, source.study.weighted)
    if for_positives <= memory and not (negatives_serve_all and for_negatives < for_positives):
        return [_by_one_class(source, rule, metrics, True, memory)], []

    by_negatives, at_points, shuffled = [], [], []
    for metric in metrics:
        if for_negatives <= memory and metric.allows_merged_runs(source.study.weighted):
            by_negatives.append(metric)
        elif metric.reads == "points":
            at_points.append(metric)
        elif metric.reads == "sum":
            shuffled.append(metric)
        else:
            raise InputError(
                f"{metric.name} needs the whole curve, and so {for_positives / 1e9:.2g} GB on each "
                f"worker to hold the positives, where there is room for {memory / 1e9:.2g} GB. "
                "Use larger workers or fewer models, or leave that metric out."
            )
    drivers = []
    if by_negatives:
        drivers.append(_by_one_class(source, rule, by_negatives, False, memory))
    if at_points:
        drivers.append(_at_points(source, rule, at_points))
    return drivers, shuffled


def bound_moves(source: Source, pairs: Indexes) -> Driver[tuple[Floats, Floats, Flags]]:
    """For each pair, bounds on how far a row moves, and whether the order may be the very same.

    The moves are in rank, as a share of the rows, and in score. A row's rank is known to within
    the run of rows between two sampled scores, so a pair may be missed as a copy, but only just.
    """
    in_rank, in_score = np.full((2, len(pairs)), np.inf)
    sampled = [np.concatenate(own) for own in zip(*(s.scores for s in source.samples), strict=True)]
    ranks = [pd.Series(own[:: len(own) // _GLANCED_ROWS + 1]).rank().to_numpy() for own in sampled]
    passed = np.array([np.abs(ranks[a] - ranks[b]).max(initial=0) for a, b in pairs])
    expected = 2 * MOST_RANK_MOVE * len(ranks[0])  # of the glanced rows, near any one of them
    close = np.flatnonzero(passed <= expected + 4 * np.sqrt(expected) + 3)
    if not len(close):
        return in_rank, in_score, passed == 0
    indexes = list(map(_sampled_index, sampled))
    sizes = [sums[0].sum(axis=1) for sums in (yield count_job(indexes, highest_power=0))]
    midranks = [own.cumsum() - own / 2 for own in sizes]
    doubts = [np.where(np.arange(len(own)) % 2, 0, (own - 1) / 2) for own in sizes]

    def largest_moves(rows: CleanRows) -> Floats:
        steps, moves = cells_of(indexes, rows) // 3, []
        for a, b in pairs[close]:
            moved = np.abs(midranks[a][steps[a]] - midranks[b][steps[b]])
            moved += doubts[a][steps[a]] + doubts[b][steps[b]]
            first, second = rows.scores[a], rows.scores[b]
            differs = first != second
            changed = np.abs(np.subtract(first[differs], second[differs], dtype=float))
            moves.append([moved.max(), changed.max(initial=0)])
        return np.transpose(moves)

    moved_rows, in_score[close] = yield Job(largest_moves, np.maximum)
    in_rank[close] = moved_rows / source.rows.sum()
    return in_rank, in_score, (passed == 0) & (in_rank > 0)
