"""`Comparison.pooled`, from predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import aucdiff
from aucdiff import Predictions, compare

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
METRICS = ["roc_auc", "pr_auc", "brier", "log_loss", "accuracy"]


def sites(rows, positives, separations):
    """Labels, two models' probabilities, and each row's site."""
    random, site = np.random.default_rng(0), np.repeat(np.arange(len(rows)), rows)
    labels = np.concatenate([np.arange(n) < p for n, p in zip(rows, positives, strict=True)])
    signal = (labels - 0.5) * np.array(separations)[site] + random.normal(size=len(site))
    return labels, expit(signal + random.normal(0, [[0.3], [0.8]], (2, len(site)))), site


def pooled(labels, scores, site, **options):
    predictions = Predictions(labels, dict(zip("ab", scores, strict=True)), dataset=site)
    return compare(predictions, **options).pooled


@pytest.mark.parametrize("metric", METRICS)
def test_six_rows_at_their_worst_move_nothing(metric):
    labels, scores, site = sites([300] * 8 + [6], [150] * 8 + [3], np.linspace(1, 2, 9))
    scores[:, -6:] = np.abs(labels[-6:] - [[0.99], [0.01]])
    before = pooled(labels[:-6], scores[:, :-6], site[:-6], metrics=metric)
    after = pooled(labels, scores, site, metrics=metric)
    for table in ("estimates", "differences"):
        old, new = (getattr(result, table)[["lower", "upper"]] for result in (before, after))
        assert (new - old).abs().max(axis=None) < 0.1 * (old["upper"] - old["lower"]).min()


def test_small_balanced_tasks_count_beside_large_rare_ones():
    result = sites([120] * 3 + [40_000] * 2, [60] * 5, [0.3, 0.5, 0.4, 3, 3.5])
    whole = compare(Predictions(result[0], result[1][0], dataset=result[2]), metrics="roc_auc")
    mean = whole.estimates["value"].mean()
    assert whole.pooled.estimates["value"].item() == approx(mean, abs=0.02)


def test_a_perfect_model_is_expected_to_stay_near_perfect():
    labels, scores, site = sites([100] * 13, range(20, 33), [1] * 13)
    row = pooled(labels, [labels * 1.0, scores[1]], site, metrics="roc_auc").estimates.iloc[0]
    assert 0.95 < row["prediction_lower"] <= row["lower"] < row["value"] == 1


@pytest.mark.parametrize("method", ["small-sample", "classic"])
def test_equal_models_pass_a_gate(method):
    labels, scores, site = sites([200] * 5, [80] * 5, [1.5] * 5)
    options = {"metrics": "roc_auc", "method": method, "reference": "a", "margin": 0.05}
    result = pooled(labels, scores[[0, 0]], site, **options)
    assert result.differences["verdict"].tolist() == ["same ranking"]
    assert result.meets("not-worse")
    assert pickle.loads(pickle.dumps(result)).differences.equals(result.differences)


def test_two_data_sets_that_agree_do_not_rule_out_a_spread():
    labels, scores, site = sites([200], [80], [1.5])
    twice = pooled(np.tile(labels, 2), np.tile(scores, 2), np.r_[site, site + 1], metrics="roc_auc")
    assert twice.differences["df"].item() == approx(1)


def followed_up(horizon):
    random = np.random.default_rng(0)
    marker, site = random.normal(size=1500), np.arange(1500) % 5
    event, lost = random.exponential(np.exp(-marker)), random.exponential(2, 1500)
    scores = {name: marker + random.normal(size=1500) for name in "ab"}
    time = np.minimum(event, lost)
    return aucdiff.Predictions(event < lost, scores, time=time, horizon=horizon, dataset=site)


@pytest.mark.parametrize(
    "table", [aucdiff.compare_datasets, lambda given: aucdiff.compare(given).pooled.differences]
)
def test_each_horizon_stands_on_its_own(table):
    found = table(followed_up([0.5, 1])).query("horizon == 1").drop(columns="horizon")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), table(followed_up(1)))


def test_a_data_set_counts_for_every_model_or_for_none():
    random, site = np.random.default_rng(0), np.arange(1200) % 6
    labels = random.random(1200) < 0.1 + 0.1 * site
    old = random.random(1200) + 0.3 * labels
    scores = {"old": old, "new": np.where(site < 2, 0, old)}  # it calls nobody where that is hard
    given = aucdiff.Predictions(labels, scores, dataset=site)
    metric = "precision@threshold=0.5"
    with pytest.warns(aucdiff.DataWarning):
        pooled = aucdiff.compare(
            given, metrics=metric, reference="old", margin={metric: 0.1}
        ).pooled
    assert pooled.estimates["datasets"].tolist() == [4, 4]
    assert pooled.estimates["value"].nunique() == 1
    assert not pooled.meets("not-worse")


def test_values_that_differ_only_by_rounding_share_first_place():
    # Three swaps of neighbours cost the same, wherever in the ranking they are.
    random, sets = np.random.default_rng(0), 30
    truth = np.tile(np.arange(20.0), sets)
    scores = {}
    for model in "abc":
        pairs = truth.reshape(sets, 10, 2).copy()
        for own in pairs:
            swapped = random.choice(10, 3, replace=False)
            own[swapped] = own[swapped, ::-1]
        scores[model] = pairs.ravel()
    rows = Predictions(truth, scores, outcome="numeric", dataset=np.arange(sets).repeat(20))
    result = compare(rows, metrics="spearman")
    assert result.estimates["value"].to_numpy() == approx(1 - 6 * 6 / (20 * 399), abs=1e-14)
    assert (result.pooled.differences[["wins", "losses"]] == 0).all(axis=None)
    assert "no model comes first alone" in " ".join(result.to_text(verbose=True).split())
