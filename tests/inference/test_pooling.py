"""Pooling over data sets."""

from dataclasses import fields

import numpy as np
import pytest
from scipy import special, stats

from aucdiff.inference.designs.pooling import over_datasets
from aucdiff.inference.estimates import Estimates, SampleInformation, Spread
from aucdiff.inference.intervals.evidence import UNSEEN_BIAS
from aucdiff.metrics.metric import Metric

# DeLong's gaps between two models of 13 tree species (Moisen et al. 2006), and their errors.
GAPS = np.fromstring(
    "0.0162147794 0.067940552 0.0335914086 0.0694001739 -0.0053346599 0.0776148583 0.0041533759 "
    "0.0143448684 0.0185562921 -0.0253327284 0.0267995356 0.043612809 0.0860129046",
    sep=" ",
)
ERRORS = np.fromstring(
    "0.0287514669 0.0185014681 0.0467065716 0.0412861027 0.0107018521 0.0383186748 0.0066102637 "
    "0.0179984326 0.0155184634 0.0325475506 0.0128229788 0.0178174491 0.0231061196",
    sep=" ",
)
FROM_R = {
    "value": 0.028055006743545,
    "std_error": 0.0088799855107018,
    "lower": 0.0087071803855691,
    "upper": 0.047402833101521,
    "tau": 0.023690398684885,
    "prediction_lower": -0.02762988007331,
    "prediction_upper": 0.0837398935604,
}


def filled(record, shape, **given):
    """A record of arrays, with zeros for what is not given."""
    return record(*(np.broadcast_to(given.get(f.name, 0.0), shape) for f in fields(record)))


def pooled(value, variance, positives=50.0, method="small-sample", groups=None, bias=0.0, **facts):
    """Pool a model with these [data set] or [data set, study] values, and its gap to zero."""
    arrays = np.broadcast_arrays(value, variance, positives)
    value, variance, positives = (x.astype(float).reshape(len(x), -1) for x in arrays)
    one, two = (1, *value.shape), (2, *value.shape)
    estimates = Estimates(
        metric=Metric(name="", title="", sentence="", **facts),
        models=filled(
            Spread,
            two,
            value=[value, 0 * value],
            variance=variance,
            df=positives - 1,
            bias=bias / UNSEEN_BIAS,
        ),
        pairs=np.array([[0, 1]]),
        gaps=filled(Spread, one, value=value, variance=variance, df=positives - 1),
        information=filled(
            SampleInformation, two, effective_n=positives, max_influence=1 / positives
        ),
        baseline=value,
        rows=np.stack([positives, positives], axis=-1),
    )
    groups = np.zeros(len(value), dtype=int) if groups is None else np.array(groups)
    return over_datasets(estimates, groups, method == "classic", 0.95)


@pytest.mark.parametrize("name", FROM_R)
def test_classic_gaps_match_r(name):
    gaps = pooled(GAPS, ERRORS**2, method="classic").gaps
    assert getattr(gaps, name).item() == pytest.approx(FROM_R[name], abs=1e-6)


def test_classic_areas_pool_as_logits():
    areas = special.expit(GAPS * 10 + 1)
    found = pooled(areas, (ERRORS * 10 * areas * (1 - areas)) ** 2, method="classic").models
    for name in ("value", "lower", "upper", "prediction_lower", "prediction_upper"):
        expected = special.expit(FROM_R[name] * 10 + 1)
        assert getattr(found, name)[0].item() == pytest.approx(expected, abs=1e-5)


def test_classic_leaves_out_a_data_set_with_no_variance():
    found = pooled([0.8, 0.9, 0.85, 1.0], [1e-3, 1e-3, 1e-3, 0], method="classic")
    assert found.models.datasets[0].item() == found.gaps.datasets.item() == 3


@pytest.mark.parametrize("method", ["small-sample", "classic"])
def test_values_without_variances_get_students_interval(method):
    gaps = pooled(GAPS, np.nan, np.nan, method).gaps
    expected = stats.ttest_1samp(GAPS, 0).confidence_interval()
    assert (gaps.lower.item(), gaps.upper.item()) == pytest.approx(expected)
    assert gaps.tau.item() == pytest.approx(GAPS.std(ddof=1))


def test_six_rows_do_not_move_the_result():
    before = pooled(GAPS, ERRORS**2, 40).gaps
    after = pooled([*GAPS, -0.6], [*ERRORS**2, 0], [40] * 13 + [3]).gaps
    for name in ("value", "lower", "upper"):
        assert abs(getattr(after, name) - getattr(before, name)) < 0.2 * before.std_error


def test_unrelated_tasks_weigh_about_equally():
    areas, positives = np.array([0.6, 0.7, 0.8, 0.9, 0.95]), np.array([60, 100, 200, 500, 1e6])
    found = pooled(areas, 0.05 / positives, positives).models.value[0].item()
    assert found == pytest.approx(areas.mean(), abs=0.005)


@pytest.mark.parametrize("positives", [[10] * 5, [10] * 50, [10, 15, 20, 30, 400]])
@pytest.mark.parametrize("tau", [0, 0.5])
def test_coverage_of_a_high_rate(positives, tau):
    """A rate's variance is lowest where it is luckiest, and often zero."""
    random, positives = np.random.default_rng(0), np.array(positives)[:, None]
    true = special.expit(2.2 + tau * random.normal(size=(len(positives), 1000)))
    mean = special.expit(2.2 + tau * stats.norm.ppf(np.arange(0.5, 1000) / 1000)).mean()
    rate = random.binomial(positives, true) / positives
    found = pooled(rate, rate * (1 - rate) / (positives - 1), positives).models
    assert np.mean((found.lower[0] <= mean) & (mean <= found.upper[0])) >= 0.92


def test_perfect_values_keep_some_doubt():
    found = pooled([1.0] * 5, 0.0, 10)
    assert found.models.lower[0].item() == pytest.approx(1 - 3 / 50, abs=1e-3)
    assert found.models.upper[0].item() == 1
    assert found.gaps.std_error.item() == 0


def test_a_bias_does_not_shrink():
    found = pooled(np.tile(GAPS, 20), 1e-4, bias=0.02)
    assert found.models.std_error[0].item() > 0.02 > 5 * found.gaps.std_error.item()


@pytest.mark.parametrize("method", ["small-sample", "classic"])
def test_groups_pool_apart_and_need_enough_data_sets(method):
    values = [0.7, 0.8, 0.75, np.nan, 0.6, 0.9, np.nan, 0.7]
    found = pooled(values, 1e-3, method=method, groups=[0, 1, 0, 1, 2, 2, 3, 0]).gaps
    assert found.datasets.ravel().tolist() == [3, 1, 2, 0]
    assert found.value.ravel() == pytest.approx([2.15 / 3, 0.8, 0.75, np.nan], nan_ok=True)
    assert np.isfinite(found.lower.ravel()).tolist() == [True, False, True, False]
    assert np.isfinite(found.prediction_lower.ravel()).tolist() == [True, False, False, False]


@pytest.mark.parametrize(("best", "wins", "rank"), [("high", 3, 1.3), ("low", 1, 1.7)])
def test_wins_and_ranks_mind_the_direction(best, wins, rank):
    found = pooled([1, 2, 3, -1, 0, np.nan], 1.0, best=best, range=(-np.inf, np.inf))
    assert (found.wins.item(), found.losses.item()) == (wins, 4 - wins)
    assert found.mean_rank.ravel() == pytest.approx([rank, 3 - rank])
