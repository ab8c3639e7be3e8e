"""The glance that rules out copies must never rule out one."""

import numpy as np
import pytest
from scipy.stats import rankdata

from aucdiff import Predictions
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.estimates import all_pairs
from aucdiff.metrics.roc_area import ROC_AREA


def marked(scores, dataset=None):
    """Which [pair, data set] are copies."""
    labels = np.arange(len(scores["a"])) % 2 == 0
    analysis = Analysis(Predictions(labels, scores, dataset=dataset), [ROC_AREA], "classic")
    (found,) = analysis.estimates(all_pairs(len(scores)))
    return np.zeros_like(found.gaps.value, bool) if found.is_copy is None else found.is_copy


@pytest.mark.parametrize(("rows", "datasets"), [(400, 1), (20_000, 1), (20_000, 7), (20_000, 100)])
def test_copies_are_those_of_the_definition(rows, datasets):
    random = np.random.default_rng(rows)
    a, dataset = random.random(rows), np.arange(rows) * datasets // rows
    scores = {"a": a, "tied": (a * 70).astype(int), "coarse": (a * 5).astype(int)}
    scores |= {f"within {move}": a + random.uniform(0, move, rows) for move in (0.004, 0.01, 0.03)}
    ranks = [[rankdata(own[dataset == at]) for at in range(datasets)] for own in scores.values()]
    expected = [
        [np.abs(x - y).max() <= 0.01 * len(x) for x, y in zip(ranks[a], ranks[b], strict=True)]
        for a, b in all_pairs(len(scores))
    ]
    assert np.any(expected) and not np.all(expected)
    np.testing.assert_array_equal(marked(scores, dataset)[..., 0], expected)


def test_whole_scores_too_large_for_floats_can_be_a_copy():
    order = np.random.default_rng(0).permutation(200)
    assert marked({"a": 2**62 + order, "b": order / 200}).all()
