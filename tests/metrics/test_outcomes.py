"""Metrics of numbers, graded rows and times, against peers and the slow definitions."""

from functools import partial
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

from aucdiff import InputError, Predictions, compare, mean_metric, score
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
close = partial(pytest.approx, abs=1e-9)

ROWS = 240
random = np.random.default_rng(0)
OBSERVED = np.round(random.gamma(3, size=ROWS), 1)
PREDICTED = {
    "a": np.round(OBSERVED + random.normal(size=ROWS), 1),
    "b": 0.8 * OBSERVED + 1.5 * random.normal(size=ROWS),
}
COPIES = random.integers(1, 4, size=ROWS)
CODES = np.arange(ROWS) % 6


def harrell(observed, predicted):
    return (stats.somersd(observed, predicted).statistic + 1) / 2


PEERS = {
    "rmse": lambda *both: sk.mean_squared_error(*both) ** 0.5,
    "mse": sk.mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "bias": lambda observed, predicted: np.mean(predicted - observed),
    "pinball@quantile=0.9": partial(sk.mean_pinball_loss, alpha=0.9),
    "pearson": lambda *both: stats.pearsonr(*both).statistic,
    "spearman": lambda *both: stats.spearmanr(*both).statistic,
    "harrell_c": lambda observed, predicted: oracles.concordance(-observed, 1, predicted),
}
each_metric = pytest.mark.parametrize("name", PEERS)


def numeric(scores=PREDICTED, **design):
    return Predictions(OBSERVED, scores, outcome="numeric", **design)


def slopes(value, rows=ROWS):
    """Each row's influence, from a small change in its weight."""
    nudged = 1 + 1e-5 * np.eye(rows)
    return np.array([value(weights=own) - value(weights=2 - own) for own in nudged]) / 2e-5


@each_metric
def test_numeric_values(name):
    predicted = PREDICTED["a"]
    assert score(OBSERVED, predicted, name) == close(PEERS[name](OBSERVED, predicted))
    repeated = PEERS[name](OBSERVED.repeat(COPIES), predicted.repeat(COPIES))
    assert score(OBSERVED, predicted, name, weights=COPIES) == close(repeated)
    parts = [PEERS[name](OBSERVED[code == CODES], predicted[code == CODES]) for code in range(6)]

    def found(**design):
        return (
            compare(numeric({"a": predicted}, **design), metrics=name).estimates["value"].tolist()
        )

    assert found(dataset=CODES) == close(parts) == found(slices={"s": CODES})[1:]
    assert found(fold=CODES) == close([np.mean(parts)]) == found(within=CODES)


def test_concordance_of_numbers_is_somers_d():
    assert score(OBSERVED, PREDICTED["a"], "harrell_c") == close(harrell(OBSERVED, PREDICTED["a"]))


@each_metric
def test_numeric_standard_errors(name):
    observed, predicted = OBSERVED[:60], PREDICTED["a"][:60]
    influences = slopes(partial(score, observed, predicted, name), 60)
    found = compare(observed, {"a": predicted}, metrics=name, method="classic").estimates
    assert found["std_error"].item() == pytest.approx(
        np.sqrt((influences**2).sum() * 60 / 59), 1e-5
    )


@pytest.mark.parametrize("name", ["rmse", "mse", "mae", "pinball@quantile=0.9"])
@pytest.mark.parametrize("design", [{}, {"weights": COPIES}, {"dataset": CODES % 2}])
def test_the_baseline_is_the_best_constant(name, design):
    rows = design.get("dataset", np.ones(ROWS)) == 1
    observed = OBSERVED[rows].repeat(design.get("weights", 1))
    constants = [*np.unique(observed), observed.mean()]
    expected = min(PEERS[name](observed, np.full(len(observed), own)) for own in constants)
    assert compare(numeric(**design), metrics=name).estimates["baseline"].iloc[-1] == close(
        expected
    )


@pytest.mark.parametrize("name", ["r2", "pearson"])
def test_an_outcome_far_from_zero_keeps_its_digits(name):
    observed = np.random.default_rng(1).normal(size=300_000)
    predicted = observed + np.random.default_rng(2).normal(size=300_000)
    shifted = score(observed + 1e9, predicted + 1e9, name)
    assert shifted == pytest.approx(PEERS[name](observed, predicted), abs=1e-7)


@pytest.mark.parametrize("method", ["small-sample", "classic"])
@pytest.mark.parametrize("design", ["weights", "cluster", "dataset", "fold", "within"])
def test_numeric_gaps_under_each_design(design, method):
    given = numeric(**{design: COPIES if design == "weights" else CODES})
    result = compare(given, metrics=[*PEERS], method=method)
    values, gaps = result.estimates, result.differences
    assert ((values["lower"] < values["value"]) & (values["value"] < values["upper"])).all()
    assert (((gaps["lower"] > 0) | (gaps["upper"] < 0)) == (gaps["p_value"] < 0.05)).all()
    assert "a better" in set(gaps["verdict"]) <= {"a better", "inconclusive"}


def test_a_users_loss_gets_the_observed_numbers():
    relative = mean_metric("mape", lambda observed, predicted: abs(predicted / observed - 1))
    found = compare(numeric(), metrics=relative).estimates["value"][0]
    assert found == close(sk.mean_absolute_percentage_error(OBSERVED, PREDICTED["a"]))


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        ([2, 2, 2], "r2", "Every label is 2"),
        ([2, 2, 2], "spearman", "Every label is 2"),
        ([0, 1, 1], "harrell_c", "time="),
        ([1, 2, np.inf], "rmse", "inf"),
        ([1, 2, 3], "pinball", "pinball@quantile=0.9"),
        ([1, 2, 3], "pinball@quantile=90", "below 1"),
        (None, "pass@2", "neither 0 nor 1"),
        (None, "pass@0.5", "whole number"),
    ],
)
def test_bad_input_names_its_remedy(labels, metric, message):
    with pytest.raises(InputError, match=message):
        score(labels, [1.0, 3.0, 2.0], metric)


def test_a_perfect_prediction_has_limits_and_wins():
    result = compare(numeric({"a": OBSERVED, "b": PREDICTED["b"]}), metrics=[*PEERS])
    assert result.estimates[["lower", "upper"]].notna().all(axis=None)
    assert set(result.differences["verdict"]) == {"a better"}


def test_a_constant_prediction_has_no_correlation():
    for name in ("pearson", "spearman"):
        assert np.isnan(score(OBSERVED, np.full(ROWS, 0.1), name, weights=COPIES))


def test_graded_rows_are_a_paired_t_test():
    peer = stats.ttest_rel(*PREDICTED.values())
    for name, verdict in ("mean", "a better"), ("mean_loss", "b better"):
        gap = compare(None, PREDICTED, metrics=name, method="classic").differences.iloc[0]
        assert gap["difference"] / gap["std_error"] == close(peer.statistic)
        assert gap["verdict"] == verdict


def test_the_origin_of_grades_changes_no_gap():
    shifted = {name: own + 1000 for name, own in PREDICTED.items()}
    one, other = (compare(None, own, metrics="mean").differences for own in (PREDICTED, shifted))
    pd.testing.assert_frame_equal(one, other)


def test_rows_that_are_right_or_wrong_are_an_accuracy():
    right = {name: abs(own - OBSERVED) < 1 for name, own in PREDICTED.items()}
    graded = compare(None, right, metrics="mean")
    as_calls = compare(np.ones(ROWS, bool), right, metrics="accuracy")
    for table in ("estimates", "differences"):
        found, expected = (getattr(own, table)[["lower", "upper"]] for own in (graded, as_calls))
        np.testing.assert_allclose(found, expected)
    wilson = stats.binomtest(right["a"].sum(), ROWS).proportion_ci(method="wilson")
    assert graded.estimates.loc[0, ["lower", "upper"]].tolist() == pytest.approx(wilson, abs=1e-3)


def test_pass_at_k():
    tries = np.arange(40) % 4 + 3
    question, attempt = np.arange(40).repeat(tries), np.concatenate([*map(np.arange, tries)])
    passed = np.random.default_rng(1).random(len(question)) < 0.3
    counts = zip(tries, np.bincount(question, passed).astype(int), strict=True)
    expected = np.mean([1 - comb(n - c, 3) / comb(n, 3) for n, c in counts])
    own = partial(score, None, passed, row_id=question, attempt=attempt)
    assert own("pass@3") == close(expected)
    assert own("pass@1") == close(own("mean"))
    with pytest.raises(InputError, match="Ask for pass@3"):
        own("pass@4")


def followed(seed, rows, competing):
    """Times and risks, both with many ties."""
    random = np.random.default_rng(seed)
    risk = np.round(random.normal(size=rows), 1)
    ends = random.exponential([np.full(rows, 14), 9 * np.exp(-risk), np.full(rows, 20)])
    ends = ends[: 2 + competing]
    return ends.argmin(axis=0), np.ceil(ends.min(axis=0)), risk


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize("name", ["harrell_c", "uno_c"])
class TestConcordance:
    def options(self, time, competing):
        roles = {"positive": 1, "competing": 2} if competing else {}
        return {"time": time, "horizon": 7, **roles}

    @pytest.mark.parametrize("rows", [50, 700])
    def test_value(self, name, competing, rows):
        status, time, risk = followed(1, rows, competing)
        weights = np.random.default_rng(1).uniform(0.5, 2, rows)
        for own in None, weights:
            expected = oracles.concordance(time, status, risk, 7, own, uno=name == "uno_c")
            found = score(status, risk, name, weights=own, **self.options(time, competing))
            assert found == close(expected)

    def test_standard_error(self, name, competing):
        status, time, risk = followed(2, 80, competing)
        influences = slopes(
            partial(oracles.concordance, time, status, risk, 7, uno=name == "uno_c"), 80
        )
        given = Predictions(status, risk, **self.options(time, competing))
        found = compare(given, metrics=name, method="classic").estimates["std_error"].item()
        assert found == pytest.approx(np.sqrt((influences**2).sum() * 80 / 79), rel=1e-4)

    def test_each_data_set_stands_alone(self, name, competing):
        status, time, risk = followed(3, 300, competing)
        given = Predictions(
            status, risk, dataset=np.arange(300) % 3, **self.options(time, competing)
        )
        found = compare(given, metrics=name).estimates
        alone = compare(given.take(np.arange(1, 300, 3)), metrics=name).estimates
        pd.testing.assert_series_equal(found.iloc[1], alone.iloc[0], check_names=False)


def test_without_a_horizon_every_event_counts():
    status, time, risk = followed(4, 100, competing=False)
    assert score(status, risk, "harrell_c", time=time) == close(
        oracles.concordance(time, status, risk)
    )


def test_expected_events_are_those_of_all_rows_censored_or_not():
    status, time, marker = followed(5, 80, competing=False)
    risk = 1 - np.exp(-7 / 9 * np.exp(marker))

    def ratio(weights):
        """One minus the Kaplan-Meier curve at the horizon, over the mean risk."""
        moments = np.arange(1, 8)[:, None]
        hazards = ((time == moments) & (status == 1)) @ weights / ((time >= moments) @ weights)
        return (1 - np.prod(1 - hazards)) / np.average(risk, weights=weights)

    given = Predictions(status, risk, time=time, horizon=7)
    found = compare(given, metrics="oe_ratio", method="classic").estimates.iloc[0]
    assert found["value"] == close(ratio(np.ones(80)))
    assert found["std_error"] == pytest.approx(
        np.sqrt((slopes(ratio, 80) ** 2).sum() * 80 / 79), 1e-4
    )


def test_exact_lines_tie_in_correlation():
    observed = np.random.default_rng(0).normal(size=600)
    lines = {"same": observed, "shifted": observed + 1, "scaled": observed / 3}
    predictions = Predictions(observed, lines, outcome="numeric", dataset=np.arange(600) % 9)
    result = compare(predictions, metrics="pearson")
    assert (result.estimates["value"] == 1).all()
    assert (result.differences[["difference", "std_error"]] == 0).all(axis=None)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_predictions_on_a_far_larger_scale_overflow_nothing():
    observed = np.random.default_rng(0).normal(size=200) * 1e-40
    predictions = Predictions(observed, {"a": observed + 0.3, "b": observed / 2}, outcome="numeric")
    assert np.isfinite(compare(predictions, metrics="r2").estimates["std_error"]).all()
