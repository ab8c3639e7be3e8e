"""The paired, stratified percentile bootstrap."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from aucdiff.array_types import WHOLE, Floats, Indexes, Range
from aucdiff.data.keyed_tables import keyed_table
from aucdiff.data.options import MAX_RESAMPLES, check_range
from aucdiff.errors import InputError, warn
from aucdiff.inference.designs.folds import ROUNDING
from aucdiff.inference.distributions import p_value, standardised
from aucdiff.inference.units import Units, enough_units, require_units
from aucdiff.kernels.resampling import BLOCK, LANES, draw, resampled_areas
from aucdiff.kernels.steps import Steps
from aucdiff.kernels.sums import add_by_code, rows_by_code
from aucdiff.kernels.threads import each
from aucdiff.predictions import Predictions
from aucdiff.summaries.area_tables import AREA_NAMES, AreaNames, area_job, check_area_names
from aucdiff.summaries.classic.observed_areas import ObservedAreas, one_test_set

# A job has its own random stream, and makes about this many draws.
_DRAWS_PER_JOB = 1 << 18


class StratifiedDraws:
    """Units numbered by segment and class, in blocks. Clusters of mixed class are a stratum too."""

    def __init__(self, units: Units) -> None:
        problems = units.problems
        kinds = max(problems.class_count, 2) + 1
        kind = problems.labels.astype(np.int32)
        if units.codes is not None:
            some_class, mixed = np.zeros(units.bounds[-1], np.int32), np.zeros(units.bounds[-1])
            some_class[units.codes] = kind
            add_by_code(units.codes, (kind != some_class[units.codes]).astype(float), mixed)
            kind = np.where(mixed > 0, np.int32(kinds - 1), some_class)
        segments = len(units.bounds) - 1
        kind += np.repeat(np.arange(segments, dtype=np.int32) * kinds, np.diff(units.bounds))
        order, bounds = rows_by_code(kind, segments * kinds)
        numbers = np.empty(len(order), np.uint32)
        numbers[order] = np.arange(len(order), dtype=np.uint32)
        self.unit_of_row = numbers if units.codes is None else numbers[units.codes]
        large = np.flatnonzero(np.diff(bounds) > BLOCK)
        inner = [np.arange(bounds[at], bounds[at + 1], BLOCK) for at in large]
        self.blocks = np.unique(np.concatenate([bounds, *inner]))
        self.spans = np.searchsorted(self.blocks, [bounds[large], bounds[large + 1]]).T.tolist()

    def draw(self, random: np.random.Generator, draws: NDArray[np.uint8]) -> None:
        """Fill `draws[unit, lane]`: blocks share a stratum's draws, then units a block's."""
        sizes = self.blocks[1:] - self.blocks[:-1]
        quotas = sizes.repeat(LANES).reshape(-1, LANES)
        for first, last in self.spans:
            total = self.blocks[last] - self.blocks[first]
            quotas[first:last] = random.multinomial(total, sizes[first:last] / total, LANES).T
        draw(self.blocks, quotas, random.bit_generator.random_raw(1), draws.reshape(-1))


def resample(
    units: Units,
    ranked: Sequence[Steps],
    metrics: Sequence[str],
    xlim: Range,
    resamples: int,
    seed: int,
    progress: bool,
) -> Floats:
    """Areas as [resample, column, segment, metric], for columns ranked with their cells."""
    strata = StratifiedDraws(units)
    rows, segments = len(strata.unit_of_row), len(units.bounds) - 1

    def by_cell(steps: Steps) -> tuple[Indexes, Indexes, Indexes]:
        assert steps.cells is not None
        order, cell_bounds = rows_by_code(steps.cells, steps.counts.size)
        return strata.unit_of_row.take(order), cell_bounds, steps.bounds

    columns = each(by_cell, ranked, rows * len(ranked))
    batches, per_job = -(-resamples // LANES), max(1, _DRAWS_PER_JOB // (rows * LANES))
    out = np.empty((batches, LANES, len(columns), segments, len(metrics)))
    buffers, with_pr = threading.local(), "pr_auc" in metrics

    def run(first: int) -> None:
        if not hasattr(buffers, "draws"):
            buffers.draws = np.empty((strata.blocks[-1], LANES), np.uint8)
        random, work = np.random.default_rng([seed, first]), np.empty((7, LANES))
        sums = np.zeros((min(per_job, batches - first), len(columns), segments, 4, LANES))
        for batch in sums:
            strata.draw(random, buffers.draws)
            for column, into in zip(columns, batch, strict=True):
                if xlim != WHOLE:
                    resampled_areas(buffers.draws, *column, False, *WHOLE, work, into)
                resampled_areas(buffers.draws, *column, with_pr, *xlim, work, into)
        positives, negatives, roc, pr = sums.transpose(3, 0, 4, 1, 2)
        positives = np.where(positives * negatives > 0, positives, np.nan)
        for index, metric in enumerate(metrics):
            area = roc / (positives * negatives) if metric == "roc_auc" else pr / positives
            out[first : first + per_job, ..., index] = np.minimum(area, xlim[1] - xlim[0])
        bar.update(min(per_job * LANES, resamples - first * LANES))

    hidden = None if progress else True  # None: only on a terminal
    with tqdm(total=resamples, unit="resample", delay=1, leave=False, disable=hidden) as bar:
        each(run, range(0, batches, per_job), rows * batches * 4)
    return out.reshape(-1, *out.shape[2:])[:resamples]


MAX_RESAMPLED_AREAS = 200_000_000


@dataclass(repr=False)
class Bootstrap(ObservedAreas):
    """The result of `auc_boot`. Pass it to `auc_ci` or `auc_diff`.

    Examples
    --------
    >>> predictions = simulate(1, 100, 100, ["excel", "poor_er"])
    >>> auc_boot(predictions, resamples=10).samples.columns.tolist()
    ['resample', 'model', 'metric', 'auc']
    """

    _resampled: Floats  # [resample, model, segment, class, metric]

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Every resample's area. Resamples count from 0."""
        numbers = {"resample": np.arange(len(self._resampled))}
        return keyed_table([numbers, *self._axes], {"auc": self._resampled})

    def _intervals(self, level: float) -> pd.DataFrame:
        lower, upper, std_error = _spread(self._resampled, level)
        self._warn_if_unreliable("The bootstrap's", std_error)
        count = len(self._resampled)
        return self._area_table(std_error=std_error, lower=lower, upper=upper, n=count)

    def _differences(self, level: float, alternative: str) -> pd.DataFrame:
        pairs, count = self._pairs(), len(self._resampled)
        self._warn_if_unreliable("The bootstrap's")

        def summarise(a: int, b: int) -> list[Floats]:
            gaps = self._resampled[:, a] - self._resampled[:, b]
            gaps[np.abs(gaps) < ROUNDING] = 0
            return [*_spread(gaps, level), (gaps <= 0).sum(axis=0), (gaps >= 0).sum(axis=0)]

        lower, upper, spread, *beyond = np.array([summarise(*pair) for pair in pairs]).swapaxes(
            0, 1
        )
        greater, less = (np.where(np.isnan(spread), np.nan, 1 + n) / (count + 1) for n in beyond)
        both = np.minimum(1, 2 * np.minimum(greater, less))
        difference = self._areas[pairs[:, 0]] - self._areas[pairs[:, 1]]
        statistic = standardised(difference, spread)
        return self._difference_table(
            difference=difference,
            lower=lower,
            upper=upper,
            statistic=statistic,
            p_value={"two-sided": both, "greater": greater, "less": less}[alternative],
            n=count,
            p_value_wald=p_value(statistic, np.inf, alternative),
        )


def auc_boot(
    predictions: Predictions,
    *,
    resamples: int = 1000,
    seed: int = 0,
    metrics: AreaNames = AREA_NAMES,
    xlim: Range | None = None,
    progress: bool = True,
) -> Bootstrap:
    """Areas of resamples drawn within each class, the same resample for every model.

    Parameters
    ----------
    predictions
        Clusters are drawn whole, those of mixed class as a stratum of their own. Folds and weights
        are refused.
    resamples
        How many to draw.
    seed
        One seed gives one answer, whatever the thread count or the order of the models.
    metrics
        `"roc_auc"`, `"pr_auc"` or both.
    xlim
        Makes the areas partial, over this range of false-positive rates or of recall.
    progress
        Whether a run of over a second shows progress on a terminal.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> predictions = simulate(1, 100, 100, ["excel", "poor_er"])
    >>> auc_ci(auc_boot(predictions, resamples=200, metrics="roc_auc"))["n"].tolist()
    [200, 200]
    """
    metrics, xlim = check_area_names(metrics), check_range(xlim, "xlim")
    resamples = _whole_number(resamples, "resamples", 2, MAX_RESAMPLES)
    seed = _whole_number(seed, "seed", 0, 2**64 - 1)
    problems = one_test_set(predictions, "auc_boot")
    if predictions.several_labels:
        raise InputError("auc_boot draws within classes, which several labels lack. Use compare.")
    shape = (len(problems.models), problems.class_count, len(problems.bounds) - 1, len(metrics))
    if resamples * np.prod(shape) > MAX_RESAMPLED_AREAS:
        raise InputError(
            f"{resamples:,} resamples of {np.prod(shape):,} areas pass the limit of "
            f"{MAX_RESAMPLED_AREAS:,} values. Ask for fewer resamples, or use compare."
        )
    units = Units(problems, predictions.cluster)
    ranked = problems.map(lambda model, index: problems.steps(model, index, cells=True))
    counts = units.counts()
    sizes, of_each_class = counts.sizes, counts.power_sums[0]
    for note in problems.one_class_notes(sizes) + require_units(counts, problems.places):
        warn(note)
    areas = np.array([area_job(metrics, xlim)(steps) for steps in ranked]).reshape(shape)
    resampled = resample(units, ranked, metrics, xlim, resamples, seed, progress)
    resampled = resampled.reshape(-1, *shape).swapaxes(2, 3)
    resampled[:, :, ~enough_units(counts)] = np.nan
    observed = sizes.with_average(areas.swapaxes(1, 2))
    return Bootstrap(
        problems, metrics, xlim, observed, sizes, of_each_class, sizes.with_average(resampled)
    )


def _whole_number(value: object, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}; got {value!r}.")
    return int(value)


def _spread(values: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Percentile limits and standard deviation, along the first axis."""
    lower, upper = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0)
    deviation = values.std(axis=0, ddof=1)
    return lower, upper, np.where(deviation < ROUNDING, 0, deviation)
