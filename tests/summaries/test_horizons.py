"""Summaries of times to an event and of imputations, and the outcomes that they refuse."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import aucdiff
from aucdiff import DataWarning, InputError, Predictions
from aucdiff.summaries.bands import curve_bands

OF_RISKS = {
    "calibration": lambda p: aucdiff.calibration(p).points,
    "risks": lambda p: aucdiff.calibration(p).risks,
    "decision_curve": lambda p: aucdiff.decision_curve(p, thresholds=[0.2, 0.5]).points,
}
OF_RANKS = {
    "auc": aucdiff.auc,
    "pauc": partial(aucdiff.pauc, xlim=(0, 0.3)),
    "average_precision": aucdiff.average_precision,
    "prbe": aucdiff.prbe,
    "curves": lambda p: aucdiff.curves(p).points,
    "every score": aucdiff.operating_points,
    "threshold": partial(aucdiff.operating_points, threshold=0.4),
    "target": partial(aucdiff.operating_points, sensitivity=0.8),
    "best": partial(aucdiff.operating_points, best="youden"),
    "bands": partial(curve_bands, level=0.95),
}
EVERY = OF_RISKS | OF_RANKS


def cohort(rows=300, follow_up=3.0, seed=0):
    """Status, risks and times. The risks of `a` are the true ones, by time 1."""
    random = np.random.default_rng(seed)
    hazard = np.exp(random.normal(-0.7, 1, rows))
    ends, lost = random.exponential(1 / hazard), follow_up * random.random(rows)
    risks = {"a": 1 - np.exp(-hazard), "b": random.random(rows)}
    return ends <= lost, risks, np.minimum(ends, lost)


@pytest.mark.parametrize("name", EVERY)
def test_without_censoring_it_is_the_plain_summary(name):
    status, risks, time = cohort(follow_up=1e12)
    found = EVERY[name](Predictions(status, risks, time=time, horizon=1))
    pd.testing.assert_frame_equal(found, EVERY[name](Predictions(time <= 1, risks)))


def test_counts_are_weighted_for_censoring():
    # The event at 3 stands for 4/3 rows, as do the two rows that are followed past the horizon.
    cohort = Predictions([1, 0, 1, 0, 0], [9, 8, 7, 6, 1], time=[1, 2, 3, 5, 6], horizon=4)
    row = aucdiff.operating_points(cohort, threshold=5).iloc[0]
    assert [row.tp, row.fp, row.fn, row.tn] == pytest.approx([7 / 3, 4 / 3, 0, 4 / 3])


def test_a_true_model_is_calibrated_in_spite_of_censoring():
    status, risks, time = cohort(20_000, follow_up=1.6)
    points = aucdiff.calibration(Predictions(status, risks["a"], time=time, horizon=1)).points
    assert (points["observed"] - points["predicted"]).abs().max() < 0.025
    assert points.eval("lower < predicted < upper").mean() > 0.9


@pytest.mark.parametrize("name", EVERY)
def test_several_horizons_are_a_key(name):
    status, risks, time = cohort()
    frame = pd.DataFrame({"status": status, "time": time, **risks})
    long = pd.concat([frame.assign(by=0.5, a=frame["a"] / 2), frame.assign(by=1.0)])
    predictions = Predictions.from_frame(long, label="status", time="time", horizon="by")
    table = EVERY[name](predictions)
    assert list(table)[:2] == ["model", "horizon"]
    assert table["model"].is_monotonic_increasing
    last = table[table["horizon"] == 1].drop(columns="horizon").reset_index(drop=True)
    expected = EVERY[name](Predictions(status, risks, time=time, horizon=1))
    pd.testing.assert_frame_equal(last, expected)


def test_each_horizon_has_its_line():
    status, risks, time = cohort()
    curves = aucdiff.curves(Predictions(status, risks, time=time, horizon=[0.5, 1]))
    labels = [text.get_text() for text in curves.plot(ax=Figure().subplots()).get_legend().texts]
    assert [label.count("horizon") for label in labels[:4]] == [1] * 4


@pytest.mark.parametrize("name", OF_RISKS)
def test_one_risk_cannot_serve_two_horizons(name):
    status, risks, time = cohort()
    with pytest.raises(InputError, match="a risk is for one horizon"):
        OF_RISKS[name](Predictions(status, risks, time=time, horizon=[0.5, 1]))


@pytest.mark.parametrize("name", ["calibration", "decision_curve", "threshold"])
def test_a_horizon_that_few_reach_gets_no_limits(name):
    status, risks, time = cohort()
    with pytest.warns(DataWarning, match="Too few rows are followed"):
        table = EVERY[name](Predictions(status, risks, time=time, horizon=np.sort(time)[-3]))
    assert table.filter(regex="lower|upper").isna().all(axis=None)


@pytest.mark.parametrize("function", [aucdiff.auc_delong, aucdiff.auc_boot, aucdiff.auc_ci])
def test_the_classic_functions_refuse_censoring(function):
    status, risks, time = cohort()
    with pytest.raises(InputError, match="cannot allow for censoring"):
        function(Predictions(status, risks, time=time, horizon=1))


@pytest.mark.parametrize(
    "function", [aucdiff.auc, aucdiff.calibration, aucdiff.auc_delong, aucdiff.curves]
)
@pytest.mark.parametrize("outcome", ["numeric", "graded"])
def test_outcomes_without_classes_are_refused(function, outcome):
    labels = [0.5, 1.5, 4] if outcome == "numeric" else None
    with pytest.raises(InputError, match=f"the outcome is {outcome}"):
        function(Predictions(labels, [0, 1, 1], outcome=outcome))


def imputed(noise):
    _, risks, time = cohort(follow_up=1e12)
    jitter = noise * np.random.default_rng(1).normal(size=(4, len(time)))
    stacked = (risks["a"] + jitter).clip(0.01, 0.99).ravel()
    copy = np.arange(4).repeat(len(time))
    return Predictions(np.tile(time <= 1, 4), stacked, imputation=copy)


def test_imputations_are_pooled_as_by_compare():
    predictions = imputed(0.1)
    names = ["net_benefit@threshold=0.3", "npv@threshold=0.3", "recall@fpr=0.2"]
    expected = aucdiff.compare(predictions, metrics=names).estimates[["value", "lower", "upper"]]
    benefit = aucdiff.decision_curve(predictions, thresholds=0.3).points.iloc[0]
    table = aucdiff.operating_points(predictions, threshold=0.3).iloc[0]
    band = curve_bands(predictions, 0.95).query("curve == 'roc' and abs(x - 0.2) < 1e-9").iloc[0]
    found = [
        benefit[["net_benefit", "lower", "upper"]],
        table[["npv", "npv_lower", "npv_upper"]],
        band[["y", "lower", "upper"]],
    ]
    np.testing.assert_allclose(np.array(found, float), expected, atol=1e-8)
    assert table[["tp", "fp", "fn", "tn"]].sum() == pytest.approx(300)


def test_the_spread_of_imputations_widens_the_calibration_band():
    alike = imputed(0.0)
    one = aucdiff.calibration(Predictions(alike.labels[:300], alike.scores["model"][0][:300]))
    pd.testing.assert_frame_equal(aucdiff.calibration(alike).points, one.points)
    noisy = imputed(0.15)
    copies = [
        Predictions(noisy.labels[:300], own) for own in noisy.scores["model"][0].reshape(4, -1)
    ]
    pooled, *apart = (
        aucdiff.calibration(own).points.eval("upper - lower").median() for own in (noisy, *copies)
    )
    assert pooled > np.mean(apart)


@pytest.mark.parametrize("name", ["auc", "curves", "best", "target"])
def test_the_other_summaries_refuse_imputations(name):
    with pytest.raises(InputError, match="does not pool over imputations"):
        EVERY[name](imputed(0.1))


@pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
def test_a_centre_that_ends_early_is_left_out_of_pooled_curves():
    status, risks, time = cohort(1500)
    centre = np.arange(len(time)) % 5
    is_cut_short = (centre == 1) & (time > 0.5)
    status, time = status & ~is_cut_short, np.where(is_cut_short, 0.5, time)
    every, others = (
        Predictions(status[x], risks["a"][x], time=time[x], horizon=1, dataset=centre[x])
        for x in (slice(None), centre != 1)
    )
    found, expected = (aucdiff.validate(own, threshold=0.3)._findings for own in (every, others))
    assert found.errors["ici"].notna().all()
    pd.testing.assert_frame_equal(found.curve, expected.curve)
    pd.testing.assert_frame_equal(found.counts, expected.counts)
    found, expected = (aucdiff.curves(own).plot(ax=Figure().subplots()) for own in (every, others))
    np.testing.assert_allclose(found.lines[-1].get_xydata(), expected.lines[-1].get_xydata())
    assert "AUC" in found.get_legend().texts[0].get_text()
