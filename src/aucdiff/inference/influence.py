"""Areas, and the spread of their rows' influences, for every model and pair.

Differences and class averages are linear in the influences, weights scale them, and clusters sum
them, so this one pass serves every design with a single test set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from aucdiff.inference.moments import Influences, contrasts
from aucdiff.inference.units import Units, unbiasing
from aucdiff.kernels.areas import HIT, POSITIVE_ROWS
from aucdiff.kernels.moments import SQUARES
from aucdiff.kernels.threads import each
from aucdiff.summaries.options import Range
from aucdiff.summaries.problems import Problems, Sizes
from aucdiff.summaries.ranking import most_steps, rank_rows
from aucdiff.summaries.steps import Steps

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
        by_side = _ROUNDING**2 / np.maximum(self.sizes.rows[:, :1], 1.0)
        return np.where(variances < by_side[..., :1] + by_side[..., 1:], 0.0, variances)


def all_pairs(models: int) -> np.ndarray:
    return np.fromiter(chain.from_iterable(combinations(range(models), 2)), int).reshape(-1, 2)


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
    average = np.zeros((models, units.bounds[-1], len(metrics))) if problems.classes else None
    findings, moments, power_sums, row_variances = [], [], [], []
    for class_index in range(problems.class_count):
        is_positive = problems.is_positive(class_index)
        power_sums.append(units.power_sums(is_positive))
        inflation = inflate(power_sums[-1])
        rows, found = _influences(problems, class_index, is_positive, metrics, xlim, inflation)
        findings.append(found)
        if units.codes is None:
            moments.append(rows.moments(compared, average))
            continue
        sums, of_rows = rows.by_cluster(units.codes, units.bounds[-1])
        row_variances.append(of_rows[SQUARES])
        moments.append(Influences.of_units(sums, units.bounds).moments(compared))
        if average is not None:
            average += sums
    sizes, bias = Sizes([found[0].frame for found in findings]), None
    if average is not None:
        share = sizes.shares().max(axis=1)
        average *= np.repeat(share, np.diff(units.bounds))[:, None]
        moments.append(Influences.of_units(average, units.bounds).moments(compared))
        if "pr_auc" in metrics:
            biases = [[model.bias for model in found] for found in findings]
            bias = (np.sum(biases, axis=0) * share).swapaxes(1, 2)
    areas = np.array([[model.areas for model in found] for found in findings])
    return Measured(
        areas=sizes.with_average(areas.transpose(1, 3, 0, 2)),
        moments=np.array(moments).transpose(1, 2, 3, 0, 4),
        sizes=sizes,
        power_sums=np.array(power_sums).transpose(1, 2, 0, 3),
        row_variances=np.stack(row_variances, axis=2) if row_variances else None,
        bias=bias,
    )


class _Findings(NamedTuple):
    """Of one model and class. Lists are by metric, and arrays by segment."""

    frame: np.ndarray
    areas: list[np.ndarray]
    bias: list[np.ndarray]


def _influences(
    problems: Problems,
    class_index: int,
    is_positive: np.ndarray,
    metrics: Sequence[str],
    xlim: Range,
    inflation: np.ndarray,
) -> tuple[Influences, list[_Findings]]:
    models = len(problems.models)
    cells = np.empty((models, len(is_positive)), np.uint32)
    # With ties, most of this is never touched, and so takes no memory.
    tables = np.empty((models, 3 * most_steps(is_positive, problems.bounds), len(metrics)))
    biased = problems.classes and "pr_auc" in metrics  # a ROC area has no bias

    def run(model: int) -> _Findings:
        scores = problems.scores(problems.models[model], class_index)
        steps = rank_rows(is_positive, scores, problems.weights, problems.bounds, out=cells[model])
        areas = [steps.area(metric, xlim) for metric in metrics]
        table = tables[model, : steps.counts.size]
        for index, metric in enumerate(metrics):
            steps.influence(metric, areas[index], inflation, xlim, out=table[:, index])
        if problems.classes and np.isnan(areas[0]).any():
            table[~np.isfinite(table)] = 0  # a class that is absent must not spoil the average
        bias = [_bias(steps, own, inflation) for own in table.T] if biased else []
        return _Findings(steps.frame, areas, bias)

    found = each(run, range(models), cells.size)
    return Influences(tables, cells, is_positive, problems.weights, problems.bounds), found


def _bias(steps: Steps, influences: np.ndarray, inflation: np.ndarray) -> np.ndarray:
    """The mean change in each segment's area on leaving out a row, times the rows."""
    positives, scale = steps.frame[:, POSITIVE_ROWS], 1 / inflation[:, [1, 1, 1]]
    scale[:, HIT] = positives / np.maximum(positives - 1, 1) / inflation[:, 0]
    sums = np.add.reduceat(steps.counts * influences.reshape(-1, 3), steps.bounds[:-1])
    return -(sums * scale).sum(axis=1)
