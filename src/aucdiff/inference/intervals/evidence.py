"""A metric's estimates with the intervals and tests of the method that was asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import gammaincinv

from aucdiff.array_types import Floats, Indexes
from aucdiff.inference.designs.replicates import replicate_shares
from aucdiff.inference.distributions import critical, satterthwaite
from aucdiff.inference.estimates import Estimates, Method, SampleInformation, Spread
from aucdiff.inference.intervals.gaps import DISAGREEMENT, GapTest, allowance
from aucdiff.metrics.interval_rules import SampledValue
from aucdiff.metrics.metric import Metric

# The jackknife sees only part of a bias that falls more slowly than 1 / positives.
UNSEEN_BIAS = 1.5


@dataclass
class Evidence:
    estimates: Estimates
    limits: Callable[[float], tuple[Floats, Floats]]  # of each value, at a level
    gap_test: Callable[[], GapTest]
    # What the design adds to the tables of values and of gaps.
    model_columns: Mapping[str, Floats] = field(default_factory=dict)
    gap_columns: Mapping[str, Floats] = field(default_factory=dict)


def weigh(estimates: Estimates, method: Method) -> Evidence:
    of_models, of_gaps = {}, {}
    if estimates.replicates is not None:
        of_models["replicate_share"], of_gaps["replicate_share"] = replicate_shares(estimates)
    if method == "classic":
        limits = partial(classic_limits, estimates.metric, estimates.models)
        test = partial(classic_test, estimates.gaps, estimates.metric)
    else:
        limits, test = partial(value_limits, estimates), partial(paired_test, estimates)
    return Evidence(estimates, limits, test, of_models, of_gaps)


def classic_limits(metric: Metric, models: Spread, level: float) -> tuple[Floats, Floats]:
    half_width = critical(level, models.df) * np.sqrt(models.variance)
    return _limits(metric, models, metric.rule.classic_distances(models.value, half_width))


def classic_test(gaps: Spread, metric: Metric) -> GapTest:
    return GapTest(gaps.value, gaps.variance, gaps.df, metric.width)


def value_limits(estimates: Estimates, level: float) -> tuple[Floats, Floats]:
    metric, models, information = estimates.metric, estimates.models, estimates.information
    if metric.rule.is_binomial and estimates.over_rows:
        # A proportion then gets exactly Wilson's interval, with no t and no n / (n - 1).
        rows = np.maximum(estimates.rows.sum(axis=2), 2)
        if rows.shape[1] < models.df.shape[2]:  # the average of several classes
            rows = np.column_stack([rows, rows.max(axis=1)])
        df = np.full(models.df.shape, np.inf)
        models = replace(models, variance=models.variance * (rows - 1) / rows, df=df)
    needed = critical(level, models.df)

    def score_distances(influence: Floats) -> Floats:
        least_step = _least_step(metric, influence, unrelatedness=1.0)
        return GapTest.from_moments(models, metric.width, least_step).distances(needed)

    sampled = SampledValue(
        models.value,
        models.variance,
        metric.range,
        needed,
        information.effective_n,
        information.reference_variance,
        information.max_influence,
        information.heavy_row_influence,
        score_distances,
        partial(allowance, width=metric.width, level=level),
        lambda counts: gammaincinv(counts, 1 - level),
    )
    distances = metric.rule.distances(sampled)
    if (bias := _kept_bias(estimates, models)) is not None:
        distances = distances + np.maximum([bias, -bias], 0.0)
    return _limits(metric, models, distances)


def paired_test(estimates: Estimates) -> GapTest:
    heavy_row = _larger(estimates.information.heavy_row_influence, estimates.pairs)
    variances = estimates.models.variance.take(estimates.pairs, axis=0)
    apart = variances[:, 0] + variances[:, 1]
    return _gap_test(estimates, estimates.gaps, apart, pair_influence(estimates) + heavy_row)


def pair_influence(estimates: Estimates) -> Floats:
    """How far one more row could move each gap, as [pair, place, class]."""
    influence = _larger(estimates.information.max_influence, estimates.pairs)
    if estimates.is_copy is None:
        return influence
    # A model cannot see the labels, so the rows of both classes vouch for a copy.
    rows = np.maximum(estimates.rows.sum(axis=2).max(axis=1, keepdims=True), 1)
    one_row = np.minimum(influence, min(estimates.metric.width, 1.0) / rows)
    of_copy = np.maximum(influence * _rarer_share(estimates), one_row)
    return np.where(estimates.is_copy, of_copy, influence)


def unpaired_test(first: Estimates, second: Estimates, method: Method) -> GapTest:
    """Each value less its counterpart, which comes from other rows."""
    a, b = first.models, second.models
    variances, dfs = np.array([a.variance, b.variance]), np.array([a.df, b.df])
    variance = variances.sum(axis=0)
    cubes = a.skew * a.variance - b.skew * b.variance
    fourths = a.variance**2 / a.dominant + b.variance**2 / b.dominant
    gaps = Spread(
        value=a.value - b.value,
        variance=variance,
        df=np.fmax(satterthwaite(variances, dfs), dfs.min(axis=0)),
        skew=np.divide(cubes, variance, out=np.zeros(variance.shape), where=variance > 0),
        dominant=np.divide(
            variance**2, fourths, out=np.full(variance.shape, np.inf), where=fourths > 0
        ),
        bias=None if a.bias is None or b.bias is None else a.bias - b.bias,
    )
    if method == "classic":
        return classic_test(gaps, first.metric)
    influences = [_with_heavy_row(own.information) for own in (first, second)]
    return _gap_test(first, gaps, variance, np.maximum(*influences))


def _gap_test(estimates: Estimates, gaps: Spread, apart: Floats, influence: Floats) -> GapTest:
    """`apart` is the variance that the gap would have if the two values were independent."""
    # A gap with no spread at all says nothing of how two different values are related.
    is_related = (gaps.variance < apart) & ((gaps.variance > 0) | (gaps.value == 0))
    unrelatedness = np.divide(gaps.variance, apart, out=np.ones(apart.shape), where=is_related)
    least_step = _least_step(estimates.metric, influence, unrelatedness)
    test = GapTest.from_moments(gaps, estimates.metric.width, least_step)
    if (bias := _kept_bias(estimates, gaps)) is None:
        return test
    return replace(test, variance=test.variance + bias**2)


def _least_step(metric: Metric, influence: Floats, unrelatedness: Floats | float) -> Floats:
    """A model that happens to look perfect must not win on a handful of rows."""
    if metric.rule.counts_calls:
        return influence
    return np.sqrt(DISAGREEMENT * unrelatedness) * influence


def _larger(of_models: Floats, pairs: Indexes) -> Floats:
    of_pairs = of_models.take(pairs, axis=0)
    return np.maximum(of_pairs[:, 0], of_pairs[:, 1])


def _with_heavy_row(information: SampleInformation) -> Floats:
    return information.max_influence + information.heavy_row_influence


def _rarer_share(estimates: Estimates) -> Floats:
    """The rarer class's share of the rows, as [place, class]; 1 where there is only one."""
    fewer, total = estimates.rows.min(axis=-1), estimates.rows.sum(axis=-1)
    share = np.divide(fewer, total, out=np.ones(fewer.shape), where=fewer > 0)
    if share.shape[1] == estimates.baseline.shape[1]:
        return share
    of_average = 1 / (1 / share).mean(axis=1, keepdims=True)
    return np.concatenate([share, of_average], axis=1)


def _kept_bias(estimates: Estimates, spread: Spread) -> Floats | None:
    """Averaging over folds or classes shrinks the noise of their values, but not the bias."""
    if spread.bias is None:
        return None
    is_average = np.full(spread.value.shape[2], estimates.over_folds)
    is_average[-1] |= len(is_average) > 1
    return np.where(is_average, UNSEEN_BIAS * spread.bias, 0.0)


def _limits(metric: Metric, models: Spread, distances: Floats) -> tuple[Floats, Floats]:
    lower, upper = models.value - distances[0], models.value + distances[1]
    return lower.clip(*metric.range), upper.clip(*metric.range)
