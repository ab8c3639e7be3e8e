"""What follows from a comparison's tables, as further tables. Reports only put these in words."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd
from scipy.special import logit

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.keyed_tables import keyed_table
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.inference.designs.slices import WHOLE_SLICE
from aucdiff.inference.distributions import adjusted, p_value
from aucdiff.inference.intervals.evidence import weigh
from aucdiff.metrics.risk_measures import OF_LEVEL, OF_SPREAD
from aucdiff.predictions import Predictions
from aucdiff.results.study import side_of_benchmark
from aucdiff.results.tables import Tables
from aucdiff.results.verdicts import adjusted_over_places

# Large samples show faults this near the ideal clearly, but few decisions would notice them.
_SLIGHT, _SLIGHT_DISTANCE = 0.05, 0.01
# An interval that reaches this many times above or below the ideal leaves a large fault open.
_LARGE = {OF_LEVEL.name: 1.5, OF_SPREAD.name: 2.0}
# A calibration curve is searched along its length, so its pointwise band is widened this much.
_SIMULTANEOUS_BAND = 1.6


class Use(StrEnum):
    """How a model's net benefit stands against treating all and treating none."""

    BEATS_BOTH = "beats both"
    WORSE_THAN_ALL = "worse than treating all"
    WORSE_THAN_NONE = "worse than treating none"
    UNPROVEN = "unproven"


@dataclass(frozen=True)
class RiskFindings:
    """What `validate` found. Tables are keyed by `model`, and by `dataset` unless pooled."""

    models: list[int]  # those that the curves are of, from the best down
    thresholds: list[float]
    faults: pd.DataFrame  # from `calibration_faults`
    curve: pd.DataFrame  # from `with_departures`
    errors: pd.DataFrame  # `Calibration.errors`
    risks: pd.DataFrame  # `Calibration.risks`
    benefits: pd.DataFrame  # from `with_uses`: rising, with a row at each of `thresholds`
    counts: pd.DataFrame  # from `operating_points`, at `thresholds`
    certain_rows: list[int]  # each model's risks of exactly 0 or 1


def against_benchmarks(tables: Tables) -> pd.DataFrame:
    """Each value against its ideal or, if it has none, its baseline.

    `side` is 1 where it is clearly above the ideal or better than the baseline, -1 for the
    opposite, and else 0. A ranking `is_reversed` if it is below chance by Bonferroni's rule: over
    the models, metrics and data sets, and for a slice or class over all of those too.
    """
    level, layout, by_metric = tables.settings.level, tables.layout, {}
    of_ranks = sum(metric.needs == "ranks" for metric in tables.settings.metrics)
    for evidence in tables.evidence:
        metric, side = evidence.estimates.metric, side_of_benchmark(evidence, level)
        is_reversed = (side < 0) & (metric.needs == "ranks")
        if is_reversed.any():
            is_whole = np.zeros(side.shape, bool)
            is_whole[..., -1:] = layout.is_whole
            of_wholes, of_parts = (
                side_of_benchmark(evidence, 1 - (1 - level) / (of_ranks * tests)) < 0
                for tests in (is_whole.sum(), is_whole.size)
            )
            is_reversed = np.where(is_whole, of_wholes, of_parts)
        by_metric[metric.name] = {"side": side, "is_reversed": is_reversed}
    return layout.table({"model": layout.models}, by_metric)


def clear_among_slices(p: Floats, in_slice: Indexes, keys: list[Indexes], level: float) -> Flags:
    """Which tests stay clear after Holm's adjustment among those with the same `keys`.

    Slice 0 is the whole, which is not among them.
    """
    family, _ = pd.factorize(np.ravel_multi_index(keys, np.max(keys, axis=1) + 1))
    slices, member = np.unique(in_slice, return_inverse=True)
    # A pair that is not listed in a slice still counts there, as a test that found nothing.
    p_values = np.ones((len(slices), family.max() + 1))
    p_values[member, family] = p
    p_values[slices == 0] = np.nan
    return adjusted(p_values)[member, family] < 1 - level


def clear_among_metrics(p_adjusted: Floats, level: float) -> Flags:
    """Of [slice, metric] gaps between slices, those still clear allowing for the metrics too."""
    return 1 - level > adjusted(p_adjusted.T, "bonferroni").T


def alone_right(predictions: Predictions, pairs: pd.DataFrame) -> pd.DataFrame:
    """For results of 0 or 1, the rows on which `only_a` or `only_b` of each pair was right."""
    pairs = pairs[["model_a", "model_b"]].drop_duplicates(ignore_index=True)
    results = [(predictions.scores[a][0], predictions.scores[b][0]) for a, b in pairs.to_numpy()]
    return pairs.assign(
        only_a=[np.count_nonzero(a > b) for a, b in results],
        only_b=[np.count_nonzero(b > a) for a, b in results],
    )


def follow_up_table(tables: Tables) -> pd.DataFrame | None:
    """For times to an event: what became of the rows, and each model's mean predicted risk."""
    if tables.analysis is None or (counts := tables.analysis.follow_up()) is None:
        return None
    outcome, predicted = tables.analysis.predictions.outcome, counts.predicted_risk.T
    assert isinstance(outcome, TimeToEvent)
    if len(outcome.horizons) > 1 and outcome.row_horizon is None:
        predicted = np.full_like(predicted, np.nan)  # one score is no risk for each horizon
    columns = counts._replace(predicted_risk=predicted)._asdict()
    table = keyed_table([{"model": tables.layout.models}, tables.layout.places], columns)
    whole = ["rows", "events", "competing", "censored", "at_risk"]  # but means over imputations
    return table.round(dict.fromkeys(whole, 0)).astype(dict.fromkeys(whole, int))


def calibration_faults(tables: Tables) -> pd.DataFrame:
    """For the O/E ratio and the calibration slope, by model and place.

    `side` is 1 or -1 where the metric is clearly above or below its ideal, and else 0. In slices
    that is by Bonferroni's rule, over the slices and both metrics. A fault `is_slight` if the whole
    interval is near the ideal, and `may_be_large` if the interval reaches far from it.
    """
    level, layout = tables.settings.level, tables.layout
    slices = len(set(layout.places.get("slice", [])) - {WHOLE_SLICE})
    by_metric = {}
    for evidence in tables.evidence:
        metric = evidence.estimates.metric
        if metric.name not in _LARGE:
            continue
        limits = np.array(evidence.limits(level))
        if slices:
            stricter = evidence.limits(1 - (1 - level) / (len(_LARGE) * slices))
            limits = np.where(layout.is_whole, limits, stricter)
        (lower, upper), large = limits, _LARGE[metric.name]
        by_metric[metric.name] = {
            "side": (lower > 1).astype(int) - (upper < 1),
            "is_slight": (lower > 1 - _SLIGHT) & (upper < 1 + _SLIGHT),
            "may_be_large": (lower < 1 / large) | (upper > large),
        }
    return layout.table({"model": layout.models}, by_metric)


def with_departures(curve: pd.DataFrame) -> pd.DataFrame:
    """`Calibration.points`, with where risks are clearly `too_low` or `too_high`, and `is_far`."""
    columns = curve[["predicted", "observed", "lower", "upper"]].to_numpy().T
    predicted, observed, lower, upper = logit(columns.clip(1e-12, 1 - 1e-12))
    # An observed share of 0 or 1 has no logit to widen the interval from.
    at_end = np.isin(columns[1], (0, 1))
    down, up = (np.where(at_end, 1, abs(limit - observed)) for limit in (lower, upper))
    too_low = predicted < lower - (_SIMULTANEOUS_BAND - 1) * down
    too_high = predicted > upper + (_SIMULTANEOUS_BAND - 1) * up
    is_far = (too_low | too_high) & (abs(columns[1] - columns[0]) > _SLIGHT_DISTANCE)
    return curve.assign(too_low=too_low, too_high=too_high, is_far=is_far)


def with_uses(benefits: pd.DataFrame) -> pd.DataFrame:
    """`DecisionCurve.points`, with the `use` at each threshold."""
    uses = {
        Use.BEATS_BOTH.value: (benefits["lower"] > 0) & (benefits["over_all_lower"] > 0),
        Use.WORSE_THAN_ALL.value: benefits["over_all_upper"] < 0,
        Use.WORSE_THAN_NONE.value: benefits["upper"] < 0,
    }
    return benefits.assign(use=np.select(list(uses.values()), list(uses), Use.UNPROVEN.value))


def replicate_table(tables: Tables) -> pd.DataFrame | None:
    """Each seed's or reader's own values, with intervals that speak of other rows only."""
    analysis, settings = tables.analysis, tables.settings
    if analysis is None or analysis.predictions.replicates is None:
        return None
    owners = {
        column: (model, replicate)
        for model, columns in analysis.predictions.replicates.items()
        for replicate, column in columns.items()
    }
    models, replicates = zip(*map(owners.__getitem__, analysis.predictions.columns), strict=True)
    by_metric = {}
    for own in tables.evidence:
        estimates = own.estimates.of_replicates
        assert estimates is not None
        lower, upper = weigh(estimates, settings.method).limits(settings.level)
        columns = {"value": estimates.models.value, "lower": lower, "upper": upper}
        by_metric[estimates.metric.name] = columns
    axis = {"model": models, "replicate": np.fromiter(replicates, object)}
    table = tables.layout.table(axis, by_metric)
    replicate = table.pop("replicate")
    table.insert(list(table).index("metric"), "replicate", replicate)
    return table


def between_slices_table(tables: Tables) -> pd.DataFrame | None:
    """Each slice less all the other rows. P-values are adjusted over a data set's slices."""
    analysis, settings = tables.analysis, tables.settings
    if analysis is None or not analysis.predictions.slices:
        return None
    is_whole = tables.layout.is_whole[:, 0]
    places = {key: np.asarray(names)[~is_whole] for key, names in tables.layout.places.items()}
    family = is_whole.cumsum()[~is_whole] - 1  # a data set's slices follow its whole
    is_mirror = _mirrors(places["slice"], family, analysis.predictions)
    by_metric = {}
    for estimates in analysis.between_slices():
        test = weigh(estimates, settings.method).gap_test()
        lower, upper = test.limits(settings.level)
        p = p_value(test.statistic(), test.df)
        counted_once = np.where(is_mirror[:, None], np.nan, p)
        p_adjusted = adjusted_over_places(counted_once, family, settings.adjust)
        by_metric[estimates.metric.name] = {
            "difference": test.value,
            "lower": lower,
            "upper": upper,
            "p_value": p,
            "p_adjusted": p_adjusted[:, np.arange(len(family)) - is_mirror],
        }
    return replace(tables.layout, places=places).table({"model": tables.layout.models}, by_metric)


def _mirrors(slices: np.ndarray, family: Indexes, predictions: Predictions) -> Flags:
    """The second of a column's two slices in a data set, which is the same test as the first."""
    column_of = {
        f"{column}={level}": number
        for number, (column, levels) in enumerate(predictions.slices.items())
        for level in levels.names
    }
    keys = family * len(predictions.slices) + np.array([column_of[name] for name in slices], int)
    return (np.bincount(keys)[keys] == 2) & (np.diff(keys, prepend=-1) == 0)
