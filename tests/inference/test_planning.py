"""Each plan is checked by simulating studies of the size that it returns."""

import numpy as np
import pytest

import aucdiff
from benchmarks.populations import Model, draw_labels, draw_scores

STUDIES = 1500


def simulated(models, rows, prevalence, studies=STUDIES):
    random = np.random.default_rng(rows)
    labels = draw_labels(random, studies, rows, prevalence).ravel()
    scores = draw_scores(models, labels, lambda: random.standard_normal(len(labels)))
    return aucdiff.Predictions(labels, scores, dataset=np.arange(len(labels)) // rows)


def power_of(models, rows, prevalence, metric="roc_auc"):
    table = aucdiff.compare(simulated(models, rows, prevalence), metrics=metric).differences
    return (table["verdict"] == "a better").mean()


@pytest.mark.parametrize(
    ("a", "b", "prevalence", "correlation", "power"),
    [
        (0.85, 0.8, 0.2, 0.6, 0.8),
        (0.97, 0.93, 0.5, 0.8, 0.9),
        (0.8, 0.6, 0.1, 0, 0.8),
        (0.95, 0.8, 0.7, 0.3, 0.8),
    ],
)
def test_sample_size(a, b, prevalence, correlation, power):
    size = aucdiff.sample_size(a, b, prevalence=prevalence, correlation=correlation, power=power)
    assert size.rows == size.positives + size.negatives
    models = {"a": Model("spread 1", a), "b": Model("spread 1", b, correlation)}
    assert power_of(models, size.rows, prevalence) == pytest.approx(power, abs=0.04)


@pytest.mark.parametrize("metric", ["roc_auc", "pr_auc"])
def test_rows_needed(metric):
    models = {"a": Model("skewed", 0.82), "b": Model("skewed", 0.76, 0.6)}
    gap = (models["a"].truth(0.3) - models["b"].truth(0.3))[int(metric == "pr_auc")]
    pilot = aucdiff.compare(simulated(models, 8000, 0.3, studies=1), metrics=metric)
    rows = int(pilot.rows_needed(gap)["rows"][0])
    assert power_of(models, rows, 0.3, metric) == pytest.approx(0.8, abs=0.05)


def test_the_detectable_gap_needs_the_rows_at_hand():
    models = {"a": Model("spread 1", 0.95), "b": Model("spread 1", 0.95, 0.5)}
    result = aucdiff.compare(simulated(models, 80, 0.3, studies=1), metrics="roc_auc")
    rows = result.rows_needed(result.differences["detectable"][0])["rows"][0]
    assert rows == pytest.approx(80, abs=1)


@pytest.mark.parametrize(
    "fault", [{"auc_b": 0.8}, {"auc_b": 1}, {"prevalence": 20}, {"correlation": 1}, {"power": 1}]
)
def test_impossible_plans_are_refused(fault):
    with pytest.raises(aucdiff.InputError, match=next(iter(fault))):
        aucdiff.sample_size(
            **{"auc_a": 0.8, "auc_b": 0.7, "prevalence": 0.2, "correlation": 0.5} | fault
        )
