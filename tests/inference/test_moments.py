import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff.inference import influence
from aucdiff.inference.influence import all_pairs
from aucdiff.inference.moments import Influences, contrasts
from aucdiff.kernels import threads
from tests.samples import scored


@pytest.mark.parametrize("metrics", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_moments_are_the_plain_sums(metrics, weighted):
    random, rows, models = np.random.default_rng(0), 70_001, 3
    tables = random.normal(size=(models, 500, metrics))
    cells = random.integers(500, size=(models, rows), dtype=np.uint32)
    positive, weights = random.random(rows) < 0.4, random.random(rows) if weighted else None
    positive[3000:6000] = True
    bounds, compared = np.array([0, 0, 1, 1025, 30_000, rows]), contrasts(3, all_pairs(3))
    values = np.array([table[own] for table, own in zip(tables, cells, strict=True)])
    values *= weights[:, None] if weighted else 1
    padded = np.concatenate([values, np.zeros_like(values[:1])])
    squares = (padded[compared[:, 0]] - padded[compared[:, 1]]) ** 2
    terms = np.array([squares * positive[:, None], squares, squares**2])
    expected = np.stack([t.sum(axis=2) for t in np.split(terms, bounds[1:-1], axis=2)], axis=2)

    influences, by_row = Influences(tables, cells, positive, weights, bounds), np.zeros_like(values)
    np.testing.assert_allclose(influences.moments(compared, by_row), expected, rtol=1e-10)
    np.testing.assert_array_equal(by_row, values)
    codes, by_cluster = random.integers(99, size=rows, dtype=np.int32), np.zeros((3, 99, metrics))
    np.add.at(by_cluster, (slice(None), codes), values)
    sums, of_rows = influences.by_cluster(codes, 99)
    np.testing.assert_allclose(sums, by_cluster, atol=1e-10)
    np.testing.assert_allclose(of_rows, expected[:, :models], rtol=1e-10)


@pytest.mark.parametrize("design", [None, "weights", "cluster", "dataset", "fold"])
def test_no_digit_depends_on_the_threads(design, monkeypatch):
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(5), raising=False)
    labels, scores = scored(0, rows=150_000, models=3)
    groups = np.random.default_rng(0).integers(1, 6 if design == "fold" else 2000, len(labels))
    predictions = aucdiff.Predictions(labels, scores, **({design: groups} if design else {}))
    one = predictions.select("a")

    def tables(count):
        monkeypatch.setattr(threads, "_cap", count)
        result = aucdiff.compare(predictions)
        return result.areas, result.differences, aucdiff.auc(one), aucdiff.operating_points(one)

    for alone, together in zip(tables(1), tables(5), strict=True):
        pd.testing.assert_frame_equal(alone, together, check_exact=True)


@pytest.mark.parametrize("clustered", [False, True])
def test_batches_of_classes_add_up_to_the_whole(clustered, monkeypatch):
    random = np.random.default_rng(0)
    labels, cluster = random.integers(11, size=6000), random.integers(900, size=6000)
    scores = {model: random.random((6000, 11)) + np.eye(11)[labels] / 3 for model in "ab"}
    predictions = aucdiff.Predictions(labels, scores, cluster=cluster if clustered else None)
    batched = aucdiff.compare(predictions).differences
    monkeypatch.setattr(influence, "_MOST_BATCHED", 0)
    pd.testing.assert_frame_equal(batched, aucdiff.compare(predictions).differences, rtol=1e-10)
