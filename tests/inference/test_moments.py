import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff.inference.estimates import Contrasts, all_pairs
from aucdiff.inference.influences import WeightedRows, row_moments, sums_by_unit
from aucdiff.kernels import threads
from aucdiff.metrics.metric import CellInfluences, ErrorInfluences, TermInfluences
from tests.samples import scored


@pytest.mark.parametrize("metrics", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [CellInfluences, TermInfluences, ErrorInfluences])
def test_moments_are_the_plain_sums(metrics, weighted, kind):
    random, rows, models = np.random.default_rng(0), 70_001, 3
    positive, weights = random.random(rows) < 0.4, random.random(rows) if weighted else None
    positive[3000:6000] = True
    bounds, contrasts = np.array([0, 0, 1, 1025, 30_000, rows]), Contrasts(3, all_pairs(3))
    segment, side = np.repeat(np.arange(5), np.diff(bounds)), (~positive).astype(int)
    if kind is CellInfluences:
        tables = random.normal(size=(models, 500, metrics))
        influences = CellInfluences(tables, random.integers(500, size=(3, rows), dtype=np.uint32))
        values = np.array([table[own] for table, own in zip(*influences, strict=True)])
    elif kind is ErrorInfluences:
        y, p = random.normal(size=rows), random.normal(size=(models, rows))
        forms = random.normal(size=(models, 5, 9, metrics))
        influences = ErrorInfluences(p, forms, y)
        *factors, mean_y, mean_p = np.moveaxis(forms[:, segment], 2, 0)
        error, dy, dp = (p - y)[..., None], y[:, None] - mean_y, p[..., None] - mean_p
        parts = [1, error.clip(0), (-error).clip(0), error**2, dy**2, dy * dp, dp**2]
        values = sum(factor * part for factor, part in zip(factors, parts, strict=True))
    else:
        slopes, offsets = random.normal(size=(2, models, 5, 2, metrics))
        influences = TermInfluences(random.normal(size=(models, rows)), slopes, offsets)
        values = slopes[:, segment, side] * influences.terms[..., None] + offsets[:, segment, side]
    rows_of = WeightedRows(positive, weights, bounds, random.uniform(1, 2, (5, 2)))
    values = values.transpose(2, 0, 1) * rows_of.inflation[segment, side]
    values = values * weights if weighted else values
    padded = np.concatenate([values, np.zeros_like(values[:, :1])], axis=1)
    gaps = padded[:, contrasts.as_pairs[:, 0]] - padded[:, contrasts.as_pairs[:, 1]]
    terms = np.stack([gaps**2 * positive, gaps**2, gaps**3, gaps**4], axis=1)
    expected = np.stack([t.sum(axis=3) for t in np.split(terms, bounds[1:-1], axis=3)], axis=3)

    by_row, places = np.zeros(values.shape), np.arange(rows, dtype=np.int32)
    found = row_moments(influences, rows_of, contrasts, places, by_row)
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    np.testing.assert_allclose(by_row, values, atol=1e-12)
    codes, by_cluster = random.integers(99, size=rows, dtype=np.int32), np.zeros((metrics, 3, 99))
    np.add.at(by_cluster, (slice(None), slice(None), codes), values)
    sums, of_rows = sums_by_unit(influences, rows_of, codes, 99)
    np.testing.assert_allclose(sums, by_cluster, atol=1e-10)
    np.testing.assert_allclose(of_rows, expected[:, :, :models], rtol=1e-9)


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


@pytest.mark.parametrize("design", ["cluster", "dataset"])
@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_lots_of_classes_add_up_to_the_whole(design, average, monkeypatch):
    random = np.random.default_rng(0)
    labels, groups = random.integers(11, size=6000), random.integers(20, size=6000)
    scores = {model: random.random((6000, 11)) + np.eye(11)[labels] / 3 for model in "ab"}
    predictions = aucdiff.Predictions(labels, scores, **{design: groups})
    in_lots = aucdiff.compare(predictions, average=average).differences
    monkeypatch.setattr("aucdiff.inference.influences._MOST_IN_LOTS", 0)
    in_turn = aucdiff.compare(predictions, average=average).differences
    pd.testing.assert_frame_equal(in_lots, in_turn, rtol=1e-9)
