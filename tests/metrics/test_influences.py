"""Every metric's influences, against numerical changes in its value."""

import numpy as np
import pytest

from aucdiff import score
from aucdiff.metrics.metric import CellInfluences, ScoredRows
from aucdiff.metrics.rate_at_found_cut import RateAtFoundCut
from aucdiff.metrics.registry import batches, find_metric
from tests import oracles
from tests.metrics.catalogue import EVERY, probabilities


def measured(metric, labels, scores, weights=None):
    """The value, and each row's influence for a unit of its weight."""
    rows = ScoredRows(labels, weights, np.array([0, len(labels)]), [""], lambda _, at: scores[at])
    (batch,) = batches([metric], rows, influences=True)
    value, found = batch.findings[0].value.item(), batch.influences
    if isinstance(found, CellInfluences):
        return value, found.tables[0, found.cells[0], 0]
    side = (~labels).astype(int)
    return value, found.slopes[0, 0, side, 0] * found.terms[0] + found.offsets[0, 0, side, 0]


@pytest.mark.parametrize("levels", [None, 4])
@pytest.mark.parametrize("metric", EVERY, ids=lambda metric: metric.name)
def test_influences_predict_the_effect_of_new_weights(metric, levels):
    labels, scores = probabilities(1, 30_000, levels)
    random = np.random.default_rng(0)
    weights = random.uniform(0.5, 2, len(labels))
    value, influences = measured(metric, labels, scores["a"], weights)
    # Smooth changes, which cross enough rows for a cut to move along the curve.
    waves = [np.cos(k * scores["a"] + 3 * k * labels) for k in (1, 4, 9, 14)]
    changes = [0.03 * weights * wave for wave in waves]
    found = [
        score(labels, scores["a"], metric, weights=weights + change)
        - score(labels, scores["a"], metric, weights=weights - change)
        for change in changes
    ]
    expected = np.array([2 * influences @ change for change in changes])
    # The slope at a found cut is a chord over some 300 rows, whose own error is about 6%.
    slack = 0.2 if isinstance(metric, RateAtFoundCut) and not levels else 0.01
    np.testing.assert_allclose(found, expected, atol=slack * np.abs(expected).max())
    assert value == pytest.approx(score(labels, scores["a"], metric, weights=weights), abs=1e-12)
    assert abs(influences @ weights) < 1e-3


@pytest.mark.parametrize("levels", [None, 3, 8])
@pytest.mark.parametrize("seed", range(3))
class TestLeavingOneOut:
    def changes(self, value, labels, scores):
        rest = [value(np.delete(labels, row), np.delete(scores, row)) for row in range(len(labels))]
        return value(labels, scores) - np.array(rest)

    def test_roc(self, seed, levels):
        labels, scores = probabilities(seed, 24, levels)
        changes = self.changes(lambda *rows: oracles.area(*rows, "roc_auc"), labels, scores["a"])
        same_class = np.where(labels, labels.sum(), (~labels).sum())
        found = measured(find_metric("roc_auc"), labels, scores["a"])[1]
        np.testing.assert_allclose(found, changes * (1 - 1 / same_class), atol=1e-11)

    @pytest.mark.parametrize("xlim", [(0.0, 1.0), (0.0, 0.45), (0.3, 0.8)])
    def test_pr(self, seed, levels, xlim):
        labels, scores = probabilities(seed, 24, levels)
        changes = self.changes(lambda *r: oracles.area(*r, "pr_auc", xlim), labels, scores["a"])
        found = measured(find_metric("pr_auc").over_range(xlim), labels, scores["a"])[1]
        np.testing.assert_allclose(found, changes * (1 - labels / labels.sum()), atol=1e-11)

    def test_average_precision(self, seed, levels):
        labels, scores = probabilities(seed, 24, levels)
        changes = self.changes(lambda *r: score(*r, "average_precision"), labels, scores["a"])
        found = measured(find_metric("average_precision"), labels, scores["a"])[1]
        np.testing.assert_allclose(found, changes * (1 - labels / labels.sum()), atol=1e-11)


@pytest.mark.parametrize("levels", [None, 6])
@pytest.mark.parametrize("xlim", [(0.0, 1.0), (0.0, 0.21), (0.13, 0.57)])
@pytest.mark.parametrize(("name", "rows", "slack"), [("roc_auc", 40, 1e-4), ("pr_auc", 6000, 0.01)])
def test_a_partial_areas_influence_is_its_slope_in_a_rows_weight(name, rows, slack, xlim, levels):
    """Exactly so for ROC; for PR, a step of one row differs from the slope by about 1 / rank."""
    labels, scores = probabilities(4, rows, levels)
    metric = find_metric(name).over_range(xlim)
    weights = np.random.default_rng(4).uniform(0.2, 3, rows)
    whole, found = measured(metric, labels, scores["a"], weights)
    nudged = [weights + 1e-5 * (np.arange(rows) == row) for row in range(40)]
    slopes = [(score(labels, scores["a"], metric, weights=w) - whole) / 1e-5 for w in nudged]
    np.testing.assert_allclose(found[:40], slopes, atol=slack * np.abs(slopes).max())


@pytest.mark.parametrize("metric", EVERY, ids=lambda metric: metric.name)
def test_equal_weights_are_no_weights(metric):
    labels, scores = probabilities(5, 50, 6)
    weighted = 0.37 * measured(metric, labels, scores["a"], np.full(50, 0.37))[1]
    np.testing.assert_allclose(weighted, measured(metric, labels, scores["a"])[1], atol=1e-12)
