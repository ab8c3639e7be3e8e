import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import aucdiff
from aucdiff.kernels import key_lookup
from aucdiff.kernels.key_lookup import ScoreIndex
from aucdiff.kernels.steps import count_steps, rank_rows
from tests.kernels.test_ranking import KINDS, ROWS, awkward_scores

ENOUGH = 120_000


def column(kind, share, seed=0):
    random = np.random.default_rng(seed)
    return random.random(ROWS) < share, awkward_scores(kind, random)


@pytest.mark.parametrize("share", [2 / ROWS, 0.01, 0.6])
@pytest.mark.parametrize("kind", KINDS.split(","))
def test_lookup_gives_the_cells_of_the_sort(kind, share):
    labels, scores = column(kind, share)
    labels[5] = True
    by_sort, cells = rank_rows(labels, scores), np.empty(ROWS, np.uint32)
    rows = ScoreIndex.of(scores[labels], every_positive=True).count(labels, scores, cells)
    np.testing.assert_array_equal(rows, by_sort.rows)
    np.testing.assert_array_equal(cells, by_sort.cells)


@pytest.mark.parametrize("kind", KINDS.split(","))
def test_among_rare_negatives_each_run_and_each_tie_is_a_step(kind):
    labels, scores = column(kind, 0.99)
    cells = np.empty(ROWS, np.uint32)
    ScoreIndex.of(scores[~labels], every_positive=False).count(labels, scores, cells)
    distinct = np.unique(scores[~labels])
    higher = len(distinct) - distinct.searchsorted(scores, "right")
    np.testing.assert_array_equal(cells // 3, 2 * higher + np.isin(scores, distinct))
    np.testing.assert_array_equal(cells % 3, np.where(labels, 1, 2))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("segments", [1, 3])
def test_either_way_gives_the_same_steps(segments, weighted, monkeypatch):
    random, size = np.random.default_rng(1), segments * ENOUGH
    labels, scores = random.random(size) < 0.01, random.normal(size=size).round(3)
    options = (random.random(size) + 0.1 if weighted else None, np.arange(segments + 1) * ENOUGH)
    assert key_lookup.rare_class(labels, scores, merge_runs=False)
    looked_up = [rank(labels, scores, *options) for rank in (count_steps, rank_rows)]
    monkeypatch.setattr("aucdiff.kernels.steps._FEWEST_TO_LOOK_UP", 10**9)
    by_sort = rank_rows(labels, scores, *options)
    np.testing.assert_array_equal(looked_up[1].cells, by_sort.cells)
    for steps in looked_up:
        for name in "counts", "rows", "bounds", "frame":
            np.testing.assert_array_equal(getattr(steps, name), getattr(by_sort, name))
        np.testing.assert_array_equal(steps.thresholds(scores), by_sort.thresholds(scores))


@pytest.mark.parametrize("share", [0.005, 0.995])
@pytest.mark.parametrize("weighted", [False, True])
def test_area_with_either_class_rare(share, weighted):
    random = np.random.default_rng(2)
    labels = random.random(ENOUGH) < share
    scores = (random.normal(size=ENOUGH) + labels).round(3)
    weights = random.random(ENOUGH) if weighted else None
    expected = roc_auc_score(labels, scores, sample_weight=weights)
    assert aucdiff.roc_auc(labels, scores, weights=weights) == pytest.approx(expected, rel=1e-12)


def test_clumped_scores_are_left_to_the_sort():
    random = np.random.default_rng(3)
    labels, spread = random.random(ENOUGH) < 0.03, random.random(ENOUGH)
    options = {"merge_runs": False}
    assert key_lookup.rare_class(labels, spread, **options)
    assert not key_lookup.rare_class(labels, spread.round(1) + 0.1 + spread * 1e-9, **options)


@pytest.mark.parametrize("xlim", [None, (0.1, 0.6)])
@pytest.mark.parametrize("share", [0.01, 0.99])
def test_a_comparison_does_not_show_which_way_was_taken(share, xlim, monkeypatch):
    random = np.random.default_rng(4)
    labels = random.random(ENOUGH) < share
    scores = {name: random.normal(size=ENOUGH) + labels for name in "ab"}
    scores["b"] = scores["b"].round(2)
    looked_up = aucdiff.compare(labels, scores, xlim=xlim)
    monkeypatch.setattr("aucdiff.kernels.steps._FEWEST_TO_LOOK_UP", 10**9)
    by_sort = aucdiff.compare(labels, scores, xlim=xlim)
    for table in "estimates", "differences":
        pd.testing.assert_frame_equal(getattr(looked_up, table), getattr(by_sort, table), rtol=1e-8)
