"""Areas, and the spread of their rows' influences, for every model and pair.

Differences and class averages are linear in the influences, weights scale them, and clusters sum
them, so this one pass serves every design with a single test set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aucdiff.inference.units import Units, unbiasing
from aucdiff.kernels.areas import HIT
from aucdiff.kernels.moments import MOMENTS, SQUARES, TILE, add_moments, gather
from aucdiff.kernels.tallies import add_by_code
from aucdiff.kernels.threads import each
from aucdiff.summaries.options import Range
from aucdiff.summaries.problems import Problems, Sizes
from aucdiff.summaries.steps import Steps

# Influences exist for this many rows at a time, so that memory does not grow with them.
_BLOCK = 1 << 15
_BLOCKS_PER_JOB = 4
_ROUNDING = 1e-13


@dataclass
class Measured:
    """Contrasts are the models, then the pairs. With several classes, the macro average is last."""

    areas: np.ndarray  # [model, segment, class, metric]
    moments: np.ndarray  # [moment, contrast, segment, class, metric]
    sizes: Sizes
    power_sums: np.ndarray  # of the units' weights: [power, segment, class, side], no average
    # With clusters: the areas' variances if rows were independent, without the average.
    row_variances: np.ndarray | None = None
    # With classes: the jackknife's estimate of the average's bias, [model, segment, metric].
    bias: np.ndarray | None = None

    def without_rounding(self, variances: np.ndarray) -> np.ndarray:
        """Zero for variances that are only the rounding errors of equal influences."""
        rows = self.sizes.rows[:, :1]
        noise = _ROUNDING**2 * (1 / np.maximum(rows, 1)).sum(axis=-1, keepdims=True)
        return np.where(variances < noise, 0, variances)


def all_pairs(models: int) -> np.ndarray:
    return np.array([(a, b) for a in range(models) for b in range(a + 1, models)], int).reshape(
        -1, 2
    )


def contrasts(models: int, pairs: np.ndarray) -> np.ndarray:
    """Each model against a last row of zeros, then the pairs."""
    return np.array([(model, models) for model in range(models)] + pairs.tolist())


def measure(
    units: Units,
    metrics: Sequence[str],
    xlim: Range,
    pairs: np.ndarray,
    inflate: Callable[[np.ndarray], np.ndarray] = unbiasing,
) -> Measured:
    problems = units.problems
    models = len(problems.models)
    compared = contrasts(models, pairs)
    # Summed over classes, each unit's influence on the macro average.
    average = np.zeros((len(metrics), models + 1, units.bounds[-1] if problems.classes else 0))
    areas, moments, frames, power_sums, row_variances, biases = [], [], [], [], [], []
    for class_index in range(problems.class_count):
        is_positive = problems.is_positive(class_index)
        ranked = _rank(problems, class_index)
        frames.append(ranked[0].frame)
        sizes = Sizes(frames[-1:])
        power_sums.append(units.power_sums(is_positive, sizes.rows[:, 0]))
        inflation = np.ascontiguousarray(inflate(power_sums[-1]))
        area, tables = _influences(ranked, metrics, xlim, inflation, sizes.usable)
        areas.append(area)
        if problems.classes and "pr_auc" in metrics:  # a ROC area has no bias
            biases.append(_biases(ranked, tables, inflation, sizes.rows[:, 0, 0]))
        rows = ([steps.cells for steps in ranked], is_positive, problems.weights, problems.bounds)
        del ranked
        if units.codes is None:
            moments.append(
                row_moments(tables, *rows, compared, average if problems.classes else None)
            )
            continue
        row_variances.append(row_moments(tables, *rows, compared[:models])[..., SQUARES])
        sums = _cluster_sums(tables, rows[0], units)
        moments.append(_dense_moments(sums, units.bounds, compared))
        if problems.classes:
            average += sums
    sizes, bias = Sizes(frames), None
    if problems.classes:
        share = sizes.shares().max(axis=1)
        average *= np.repeat(share, np.diff(units.bounds))
        moments.append(_dense_moments(average, units.bounds, compared))
        bias = (np.sum(biases, axis=0) * share).swapaxes(1, 2) if biases else None
    return Measured(
        areas=sizes.with_average(np.array(areas).transpose(1, 3, 0, 2)),
        moments=np.array(moments).transpose(4, 3, 2, 0, 1),
        sizes=sizes,
        power_sums=np.array(power_sums).transpose(1, 2, 0, 3),
        row_variances=np.array(row_variances).transpose(3, 2, 0, 1) if row_variances else None,
        bias=bias,
    )


def _rank(problems: Problems, class_index: int) -> list[Steps]:
    work = len(problems.labels) * len(problems.models)
    return each(lambda model: problems.steps(model, class_index, cells=True), problems.models, work)


def _influences(
    ranked: list[Steps],
    metrics: Sequence[str],
    xlim: Range,
    inflation: np.ndarray,
    usable: np.ndarray,
) -> tuple[list, list]:
    """Each model's areas by metric, and its influences as [cell, metric]: one fetch gets both."""

    def run(steps: Steps) -> tuple[list, np.ndarray]:
        areas = [steps.area(metric, xlim) for metric in metrics]
        table = np.empty((steps.counts.size, len(metrics)))
        for metric, area, out in zip(metrics, areas, table.T, strict=True):
            steps.influence(metric, area, inflation, xlim, out=out)
        if not usable.all():  # a class that is absent must not spoil the average
            table[~np.isfinite(table)] = 0
        return areas, table

    areas, tables = zip(*each(run, ranked, sum(steps.counts.size for steps in ranked)), strict=True)
    return list(areas), list(tables)


def _biases(
    ranked: list[Steps], tables: list, inflation: np.ndarray, positives: np.ndarray
) -> np.ndarray:
    """The mean change in an area on leaving out a row, times the rows: [model, metric, segment]."""
    scale = 1 / inflation[:, [1, 1, 1]]
    scale[:, HIT] = positives / np.maximum(positives - 1, 1) / inflation[:, 0]

    def bias(steps: Steps, table: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(steps.counts * table.reshape(-1, 3), steps.bounds[:-1])
        return -(sums * scale).sum(axis=1)

    return np.array([[bias(s, t) for t in own.T] for s, own in zip(ranked, tables, strict=True)])


def row_moments(
    tables: Sequence[np.ndarray],
    cells: Sequence,
    is_positive: np.ndarray,
    weights: np.ndarray | None,
    bounds: np.ndarray,
    compared: np.ndarray,
    running_sum: np.ndarray | None = None,
) -> np.ndarray:
    """Moments over independent rows, as [metric, segment, contrast, moment]. They add up."""
    models, metrics, size = len(tables), tables[0].shape[1], len(is_positive)
    span = _BLOCK * _BLOCKS_PER_JOB

    def run(begin: int) -> tuple[int, np.ndarray]:
        end = min(begin + span, size)
        first, last = bounds.searchsorted(begin, "right") - 1, bounds.searchsorted(end)
        out = np.zeros((metrics, last - first, len(compared), MOMENTS))
        # Rows a power of two apart would compete for the same cache sets.
        values = np.empty((metrics, models + 1, min(_BLOCK + TILE + 8, end - begin)))
        values[:, -1] = 0
        for start in range(begin, end, _BLOCK):
            stop = min(start + _BLOCK, end)
            block = values[:, :-1, : stop - start]
            for model in range(models):
                gather(tables[model], cells[model][start:stop], model, values)
            if weights is not None:
                block *= weights[start:stop]
            if running_sum is not None:
                running_sum[:, :-1, start:stop] += block
            cuts = np.minimum(np.maximum(bounds[first : last + 1], start), stop) - start
            positive = is_positive[start:stop].astype(np.float64)
            for metric in range(metrics):
                add_moments(values[metric], positive, cuts, compared, out[metric])
        return int(first), out

    total = np.zeros((metrics, len(bounds) - 1, len(compared), MOMENTS))
    for first, part in each(run, range(0, size, span), size * models):
        total[:, first : first + part.shape[1]] += part
    return total


def _cluster_sums(tables: Sequence, cells: Sequence, units: Units) -> np.ndarray:
    """Each cluster's influence, as [metric, model, cluster], with a last model of zeros."""
    codes, weights, size = units.codes, units.problems.weights, len(cells[0])
    assert codes is not None
    sums = np.zeros((tables[0].shape[1], len(tables) + 1, units.bounds[-1]))

    def run(model: int) -> None:
        values = np.empty((len(sums), 1, _BLOCK))
        for start in range(0, size, _BLOCK):
            rows = slice(start, start + _BLOCK)
            gather(tables[model], cells[model][rows], 0, values)
            for metric, own in enumerate(values[:, 0, : size - start]):
                if weights is not None:
                    own *= weights[rows]
                add_by_code(codes[rows], own, sums[metric, model])

    each(run, range(len(tables)), size * len(tables))
    return sums


def _dense_moments(values: np.ndarray, bounds: np.ndarray, compared: np.ndarray) -> np.ndarray:
    out = np.zeros((len(values), len(bounds) - 1, len(compared), MOMENTS))
    no_class = np.zeros(values.shape[-1])
    for metric in range(len(values)):
        add_moments(values[metric], no_class, bounds, compared, out[metric])
    return out
