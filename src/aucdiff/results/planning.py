"""How many rows a study needs: from assumptions, or from a pilot like it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtr, ndtri

from aucdiff.array_types import Flags, Floats
from aucdiff.data.options import check_between, check_level, check_power
from aucdiff.errors import InputError
from aucdiff.inference.distributions import critical, quantile, satterthwaite
from aucdiff.inference.estimates import Estimates, SampleInformation, Spread
from aucdiff.inference.intervals.evidence import pair_influence, weigh
from aucdiff.inference.intervals.gaps import GapTest, allowance
from aucdiff.results.layout import Columns
from aucdiff.results.settings import Margin, Settings, gap_sizes, sizes_by_metric
from aucdiff.results.tables import Tables

# Below this many of a class, the test is too rough to plan on.
FEWEST_PLANNED = 10
_WIDEST_LOG_GROWTH, _BISECTIONS = 30.0, 36


class SampleSize(NamedTuple):
    rows: int
    positives: int
    negatives: int


def sample_size(
    auc_a: float,
    auc_b: float,
    *,
    prevalence: float,
    correlation: float,
    level: float = 0.95,
    power: float = 0.8,
) -> SampleSize:
    """The test set with which `compare` finds the gap between two ROC areas.

    Scores are taken to be normal with equal spreads, on some scale. With pilot data,
    `Comparison.rows_needed` needs no such assumption.

    Parameters
    ----------
    auc_a, auc_b
        The two models' true ROC areas.
    prevalence
        The share of rows that are positive.
    correlation
        That of the two models' scores within a class. A higher one needs fewer rows, so guess low.
    level
        One minus the chance of a false positive, for one two-sided test.
    power
        The chance of finding the gap.

    Returns
    -------
    SampleSize
        A named tuple of `rows`, `positives` and `negatives`, with at least 10 of each class.

    Examples
    --------
    >>> sample_size(0.85, 0.80, prevalence=0.2, correlation=0.6)
    SampleSize(rows=744, positives=149, negatives=595)
    """
    auc_a, auc_b = (
        check_between(auc_a, "auc_a", 0, 1, 0.85),
        check_between(auc_b, "auc_b", 0, 1, 0.8),
    )
    prevalence = check_between(prevalence, "prevalence", 0, 1, 0.2)
    correlation = check_between(correlation, "correlation", -1, 1, 0.6)
    level, power = check_level(level), check_power(power)
    if auc_a == auc_b:
        raise InputError("auc_a equals auc_b: give the smallest gap that would matter.")

    gap, shares = abs(auc_a - auc_b), np.array([prevalence, 1 - prevalence])
    second, third, fourth = _placement_moments(max(auc_a, auc_b), min(auc_a, auc_b), correlation)
    rows = least = FEWEST_PLANNED / shares.min()
    for _ in range(60):
        inverse = 1 / (rows * shares)
        variance = second * inverse.sum()
        df = satterthwaite(inverse, rows * shares - 1)
        # Near an area of 1, a sample with a small gap has a small standard error too. So the
        # test's margin, gap minus q standard errors, varies less than the gap does.
        skewness = third * (inverse**2).sum() / variance**1.5
        wobble = min((fourth - second**2) * (inverse**3).sum() / variance**2, 1)
        kurtosis = fourth * (inverse**3).sum() / variance**2
        q = float(critical(level, df))
        moments = Spread(*np.array([gap, variance, df, skewness * variance**0.5, 1 / kurtosis]))
        test = GapTest.from_moments(moments, 1.0, least_step=np.zeros(()))
        q *= gap / math.sqrt(variance) / float(test.statistic())
        spread = math.sqrt(max(1 - q * skewness + q * q * wobble / 4, 0))
        needed = q * (1 - wobble / 8) + ndtri(power) * spread
        rows, before = max(rows * needed * math.sqrt(variance) / gap, least), rows
        if abs(rows - before) < 1e-6:
            break
    rows = math.ceil(rows)
    positives = round(rows * prevalence)
    return SampleSize(rows, positives, rows - positives)


def _growth_until(is_enough: Callable[[Floats], Flags], shape: tuple[int, ...]) -> Floats:
    """The least factor on a sample's size that is enough, by bisection. NaN where none is."""
    low, high = np.full(shape, -_WIDEST_LOG_GROWTH), np.full(shape, _WIDEST_LOG_GROWTH)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        suffices = is_enough(np.exp(middle))
        low, high = np.where(suffices, low, middle), np.where(suffices, middle, high)
    return np.where(high < _WIDEST_LOG_GROWTH, np.exp(high), np.nan)


def _placement_moments(auc_a: float, auc_b: float, correlation: float) -> list[float]:
    """Central moments 2 to 4 of the gap between a row's two placement values, in either class."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    other = correlation * nodes[:, None] + math.sqrt(1 - correlation**2) * nodes
    shift_a, shift_b = math.sqrt(2) * ndtri([auc_a, auc_b])
    gaps = ndtr(shift_a + nodes[:, None]) - ndtr(shift_b + other) - (auc_a - auc_b)
    return [float(weights @ gaps**power @ weights / (2 * math.pi)) for power in (2, 3, 4)]


def rows_needed(tables: Tables, difference: Margin, width: Margin) -> pd.DataFrame:
    settings = tables.settings
    if (difference is None) == (width is None):
        raise InputError("Give either the difference to detect, or the width= of an interval.")
    if width is not None:
        widths = sizes_by_metric(width, "width", settings.metrics)
        by_metric = {
            name: _rows_for_width(widths[name], own.estimates, settings)
            for own in tables.evidence
            if (name := own.estimates.metric.name) in widths
        }
        return tables.layout.table({"model": tables.layout.models}, by_metric)
    gaps = gap_sizes(difference, "difference", settings.metrics)
    by_metric = {
        name: _rows_to_detect(gaps[name], own.estimates, test, settings)
        for own, test, _ in tables.tests
        if (name := own.estimates.metric.name) in gaps
    }
    return tables.pair_table(by_metric)


def _rows_to_detect(gap: float, estimates: Estimates, test: GapTest, settings: Settings) -> Columns:
    def growth(variance_factor: Floats | float) -> Floats:
        pilot = replace(test, variance=test.variance * variance_factor)

        def is_enough(growth: Floats) -> Flags:
            grown = pilot.grown(growth, estimates.over_folds)
            return grown.results(settings.level, settings.power).detectable <= gap

        found = _growth_until(is_enough, test.value.shape)
        return np.where(test.variance + test.step > 0, found, np.nan)

    df = np.minimum(test.df, estimates.gaps.dominant)
    return {"difference": np.full(df.shape, gap), **_with_range(growth, df, estimates, settings)}


def _rows_for_width(width: float, estimates: Estimates, settings: Settings) -> Columns:
    """For the width of each model's own interval."""
    models = estimates.models

    def growth(variance_factor: Floats | float) -> Floats:
        pilot = replace(models, variance=models.variance * variance_factor)

        def is_enough(growth: Floats) -> Flags:
            grown = _grown(replace(estimates, models=pilot), growth)
            lower, upper = weigh(grown, settings.method).limits(settings.level)
            return upper - lower <= width

        return _growth_until(is_enough, models.value.shape)

    df = np.minimum(models.df, models.dominant)
    return {"width": np.full(df.shape, width), **_with_range(growth, df, estimates, settings)}


def unseen_loss(estimates: Estimates, level: float, growth: Floats | float = 1.0) -> Floats:
    """What failures that are too rare to be in the sample could cost each pair's first model."""
    metric = estimates.metric
    return metric.rule.unseen_loss(allowance(pair_influence(estimates) / growth, np.inf, level))


def rows_to_pass(room: Floats, estimates: Estimates, test: GapTest, settings: Settings) -> Floats:
    """If the true gap lies `room` above the loss that the gate rules out. NaN if none would do."""
    worse_side = 0 if estimates.metric.best == "high" else 1

    def is_enough(growth: Floats) -> Flags:
        grown = test.grown(growth, estimates.over_folds)
        to_limit = grown.distances(critical(settings.level, grown.df))[worse_side]
        by_luck = quantile(settings.power, grown.df) * np.sqrt(grown.variance)
        return np.maximum(to_limit + by_luck, unseen_loss(estimates, settings.level, growth)) < room

    growth = _growth_until(is_enough, room.shape)
    return np.where(growth > 1, _rows(growth, estimates), np.nan)


def _grown(estimates: Estimates, growth: Floats) -> Estimates:
    """The same values, from a sample that is `growth` times as large."""
    models, information = estimates.models, estimates.information
    return replace(
        estimates,
        models=replace(
            models,
            variance=models.variance / growth,
            df=models.df if estimates.over_folds else np.maximum((models.df + 1) * growth - 1, 1),
            skew=models.skew / growth,
            dominant=models.dominant * growth,
            bias=None if models.bias is None else models.bias / growth,
        ),
        information=SampleInformation(
            information.effective_n * growth,
            information.reference_variance / growth,
            information.max_influence / growth,
            information.heavy_row_influence / growth,
        ),
    )


def _with_range(
    growth: Callable[[Floats | float], Floats], df: Floats, estimates: Estimates, settings: Settings
) -> Columns:
    """The pilot's variance is taken as a chi-square, on no more units than make it up."""
    df, tail = df.clip(1, 1e12), (1 - settings.level) / 2
    factors = {"rows": np.ones(df.shape), "rows_lower": df / chdtri(df, tail)}
    factors["rows_upper"] = df / chdtri(df, 1 - tail)
    columns = {name: _rows(growth(factor), estimates) for name, factor in factors.items()}
    return {
        name: rows.astype(np.int64) if (rows < 2**53).all() else rows
        for name, rows in columns.items()
    }


def _rows(growth: Floats, estimates: Estimates) -> Floats:
    """With at least `FEWEST_PLANNED` of each class."""
    sides = estimates.rows
    fewest = np.where(sides > 0, sides, np.inf).min(axis=(1, 2))[:, None]
    rows = sides.sum(axis=2).max(axis=1)[:, None]
    if estimates.censored_rows is not None:
        rows = rows + estimates.censored_rows
    return np.ceil(np.maximum(growth, FEWEST_PLANNED / fewest) * rows)
