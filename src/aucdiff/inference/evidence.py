"""What the data say about each area and gap, in one form for every design."""

from dataclasses import dataclass

import numpy as np

from aucdiff.errors import InputError
from aucdiff.inference.corrected_t import MIN_FOLDS
from aucdiff.inference.folds import FoldDesign
from aucdiff.inference.influence import Measured
from aucdiff.inference.units import effective_units
from aucdiff.kernels.moments import CUBES, POSITIVE_SQUARES, SQUARES
from aucdiff.summaries.options import Range
from aucdiff.summaries.problems import Sizes


@dataclass
class Estimate:
    """Arrays that broadcast to [model or pair, data set, class, metric]."""

    value: np.ndarray
    variance: np.ndarray  # NaN where there can be no interval
    df: np.ndarray
    skewness: np.ndarray
    # As many independent units of equal weight would tell as much.
    positives: np.ndarray
    negatives: np.ndarray


@dataclass
class Evidence:
    areas: Estimate
    gaps: Estimate
    baselines: np.ndarray  # [data set, class, metric]
    rows: np.ndarray  # positives and negatives, as [data set, class, side], without the average


def from_influences(
    measured: Measured,
    enough: np.ndarray,
    metrics: tuple[str, ...],
    xlim: Range,
    pairs: np.ndarray,
    clustered: bool = False,
) -> Evidence:
    """One test set in each data set. `enough[data set, class]` says which can have intervals."""
    sizes, areas, moments = measured.sizes, measured.areas, measured.moments
    variance = np.where(enough[..., None], measured.without_rounding(moments[SQUARES]), np.nan)
    units = _with_average_units(effective_units(measured.power_sums), sizes)
    positives, negatives = units[..., :1], units[..., 1:]
    spread = np.where(variance > 0, variance, np.nan)
    fewest = np.maximum(np.minimum(positives, negatives) - 1, 1)
    if clustered:
        df = np.broadcast_to(fewest, variance.shape).copy()
    else:
        share = moments[POSITIVE_SQUARES] / spread
        df = np.fmax(1 / (share**2 / (positives - 1) + (1 - share) ** 2 / (negatives - 1)), fewest)
    skewness = np.where(variance > 0, moments[CUBES] / spread**1.5, 0)
    gaps = areas[pairs[:, 0]] - areas[pairs[:, 1]]
    models, rest = slice(len(areas)), slice(len(areas), None)
    return Evidence(
        Estimate(areas, variance[models], df[models], skewness[models], positives, negatives),
        Estimate(gaps, variance[rest], df[rest], skewness[rest], positives, negatives),
        sizes.with_average(sizes.baselines(metrics, xlim)),
        sizes.rows,
    )


def from_folds(
    areas: np.ndarray,
    sizes: Sizes,
    design: FoldDesign,
    metrics: tuple[str, ...],
    xlim: Range,
    pairs: np.ndarray,
) -> Evidence:
    """The spread over each data set's folds of [model, segment, class, metric] areas."""
    areas = sizes.with_average(areas)
    rows = np.add.reduceat(sizes.rows, design.starts) / design.repeats[:, None, None]
    units = _with_average_units(rows, None)

    def over_folds(values: np.ndarray) -> Estimate:
        mean, variance, count = design.means(values)
        df = np.maximum(np.minimum(count, count / design.repeats[:, None, None]) - 1, 2)
        variance = np.where(count >= MIN_FOLDS, variance, np.nan)
        return Estimate(mean, variance, df, np.zeros(mean.shape), units[..., :1], units[..., 1:])

    means = over_folds(areas)
    if np.isnan(means.variance).all():
        usable = design.means(areas)[2].max()
        raise InputError(
            f"A test over folds needs at least {MIN_FOLDS} with both classes, but there "
            f"{'is' if usable == 1 else 'are'} {usable}. Cross-validate with more, stratified folds."
        )
    baselines = np.where(
        np.isnan(areas[:1]), np.nan, sizes.with_average(sizes.baselines(metrics, xlim))
    )
    gaps = over_folds(areas[pairs[:, 0]] - areas[pairs[:, 1]])
    return Evidence(means, gaps, design.means(baselines)[0][0], np.round(rows))


def _with_average_units(units: np.ndarray, sizes: Sizes | None) -> np.ndarray:
    """Append the units behind a macro average to [data set, class, side]. NaN for no units."""
    usable = (units > 0).all(axis=-1, keepdims=True)
    units = np.where(usable, np.maximum(units, 1.001), np.nan)
    if units.shape[1] == 1:
        return units
    classes = np.where(usable.any(axis=1), usable.sum(axis=1), np.nan)
    average = classes**2 / np.nansum(1 / units, axis=1)
    return np.concatenate([units, average[:, None]], axis=1)
