"""The rows that a test set like this one needs: to detect a gap, pass a gate, or be precise."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtri

from aucdiff.array_types import Flags, Floats
from aucdiff.errors import InputError
from aucdiff.inference.distributions import critical, quantile
from aucdiff.inference.estimates import Estimates, SampleInformation
from aucdiff.inference.intervals.evidence import pair_influence, weigh
from aucdiff.inference.intervals.gaps import GapTest, allowance
from aucdiff.inference.intervals.planning import FEWEST_PLANNED, growth_until
from aucdiff.results.layout import Columns
from aucdiff.results.settings import Margin, Settings, gap_sizes, sizes_by_metric
from aucdiff.results.tables import Tables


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

        found = growth_until(is_enough, test.value.shape)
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

        return growth_until(is_enough, models.value.shape)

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

    growth = growth_until(is_enough, room.shape)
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
