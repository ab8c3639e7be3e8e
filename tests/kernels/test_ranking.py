import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

import aucdiff
from aucdiff.kernels.steps import count_steps, rank_rows

ROWS = 70_000


def awkward_scores(kind, random):
    normal = random.normal(size=ROWS)
    return {
        "normal": lambda: normal,
        "float32": lambda: normal.astype(np.float32),
        "ties": lambda: normal.round(1),
        "signed zeros": lambda: random.choice([-0.0, 0.0, 5e-324, -5e-324, 1.0], ROWS),
        "infinite": lambda: random.choice([-np.inf, np.inf, 0.1, 1e308], ROWS),
        "outlier": lambda: np.r_[-1e300, 1 + random.integers(0, 9000, ROWS - 1) * 2.0**-52],
        "short runs": lambda: normal.round(3) + random.integers(0, 3, ROWS) * 1e-15,
        "packed near 1": lambda: 1 - (1 + np.exp(normal)) ** -16,
        "int64": lambda: (
            random.choice([-(2**63), 0, 2**63 - 9], ROWS) + random.integers(0, 9, ROWS)
        ),
        "uint64": lambda: random.choice(np.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], "u8"), ROWS),
        "constant": lambda: np.full(ROWS, 0.3),
    }[kind]()


KINDS = (
    "normal,float32,ties,signed zeros,infinite,outlier,short runs,packed near 1,int64,uint64,"
    "constant"
)


@pytest.mark.parametrize("kind", KINDS.split(","))
def test_both_sorts_agree_with_midranks(kind):
    random = np.random.default_rng(0)
    scores, labels = awkward_scores(kind, random), random.random(ROWS) < 0.3
    distinct, dense = np.unique(scores, return_inverse=True)
    positives = labels.sum()
    u = rankdata(dense)[labels].sum() - positives * (positives + 1) / 2
    merged, ranked = count_steps(labels, scores), rank_rows(labels, scores)
    np.testing.assert_array_equal(merged.counts, ranked.counts)
    assert merged.area("roc")[0] == u / (positives * (ROWS - positives))
    every = rank_rows(labels, scores, every_score=True)
    np.testing.assert_array_equal(every.cells // 3, len(distinct) - 1 - dense)
    np.testing.assert_array_equal(every.thresholds(scores)[:-1], distinct[::-1])
    np.testing.assert_array_equal(merged.thresholds(scores), ranked.thresholds(scores))
    every_merged = count_steps(labels, scores, every_score=True)
    np.testing.assert_array_equal(every_merged.counts, every.counts)
    np.testing.assert_array_equal(every_merged.thresholds(scores), every.thresholds(scores))


@pytest.mark.parametrize("kind", KINDS.split(","))
def test_merged_runs_keep_the_areas(kind):
    random = np.random.default_rng(0)
    scores, labels = awkward_scores(kind, random), random.random(ROWS) < 0.7
    apart, merged = rank_rows(labels, scores), rank_rows(labels, scores, merge_runs=True)
    np.testing.assert_array_equal(
        np.bincount(merged.cells, minlength=merged.rows.size), merged.rows.flat
    )
    assert merged.area("roc") == apart.area("roc") == aucdiff.roc_auc(labels, scores)
    assert merged.area("pr") == pytest.approx(apart.area("pr"), rel=1e-12)
    assert aucdiff.pr_auc(labels, scores) == pytest.approx(apart.area("pr")[0], rel=1e-12)


@pytest.mark.parametrize("prevalence", [0.0002, 0.3, 0.9998])
@pytest.mark.parametrize("kind", ["normal", "ties", "infinite", "constant"])
def test_break_even_is_the_share_of_positives_on_top(kind, prevalence):
    random = np.random.default_rng(0)
    scores = awkward_scores(kind, random)
    labels = random.random(ROWS) < prevalence
    labels[scores.argmax()] = True
    cut = np.sort(scores)[-labels.sum()]
    above, tied = scores > cut, scores == cut
    found = labels[above].sum() + (labels.sum() - above.sum()) * labels[tied].mean()
    table = aucdiff.prbe(aucdiff.Predictions(labels, scores))
    assert table["prbe"][0] == pytest.approx(found / labels.sum(), rel=1e-12)
    assert table["baseline"][0] == labels.mean()


@pytest.mark.parametrize("weighted", [False, True])
def test_data_sets_of_very_different_sizes_keep_their_own_rows(weighted):
    random = np.random.default_rng(0)
    sizes = [50, 150_000, 60, 70, 40_000, 40_000, 80]
    site = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    labels, scores = random.random(len(site)) < 0.4, random.random(len(site))
    weights = random.integers(3, size=len(site)) if weighted else np.ones(len(site))
    design = {"dataset": site, "weights": weights if weighted else None}
    table = aucdiff.auc(aucdiff.Predictions(labels, scores, **design), metrics="roc_auc")
    expected = [
        roc_auc_score(labels[own], scores[own], sample_weight=weights[own])
        for own in site == np.arange(len(sizes))[:, None]
    ]
    np.testing.assert_allclose(table["auc"], expected, rtol=1e-12)


@pytest.mark.parametrize("cuts", [1, 8, 9])
@pytest.mark.parametrize("kind", ["ties", "infinite", "uint64"])
def test_rates_at_few_and_many_thresholds(kind, cuts):
    random = np.random.default_rng(0)
    scores, labels = awkward_scores(kind, random), random.random(ROWS) < 0.3
    thresholds = [k - 2 for k in range(cuts)] if kind != "uint64" else list(range(cuts))
    table = aucdiff.operating_points(aucdiff.Predictions(labels, scores), threshold=thresholds)
    called = np.array([scores >= threshold for threshold in thresholds])
    np.testing.assert_allclose(table["sensitivity"], called[:, labels].mean(axis=1))
    np.testing.assert_allclose(table["specificity"], 1 - called[:, ~labels].mean(axis=1))


@pytest.mark.parametrize("kind", ["outlier", "ties", "short runs"])
def test_segments_are_ranked_apart(kind):
    random = np.random.default_rng(1)
    scores, labels = awkward_scores(kind, random), random.random(ROWS) < 0.3
    bounds = np.array([0, 0, 1, 9, 40, 40, 5000, ROWS])
    together = rank_rows(labels, scores, None, bounds)
    for at in range(len(bounds) - 1):
        rows = slice(*bounds[at : at + 2])
        own = together.counts[slice(*together.bounds[at : at + 2])]
        np.testing.assert_array_equal(own, count_steps(labels[rows], scores[rows]).counts)


@pytest.mark.parametrize("kind", KINDS.split(","))
def test_long_segments_are_ranked_as_short_ones(kind, monkeypatch):
    random = np.random.default_rng(1)
    scores, labels = np.tile(awkward_scores(kind, random), 2), random.random(2 * ROWS) < 0.3
    bounds = np.array([0, 0, 9, 2 * ROWS])
    short = rank_rows(labels, scores, None, bounds)
    monkeypatch.setattr("aucdiff.kernels.sorting.LONG", 10)
    long = rank_rows(labels, scores, None, bounds)
    np.testing.assert_array_equal(long.counts, short.counts)
    np.testing.assert_array_equal(long.cells, short.cells)


def large_area(_=None):
    random = np.random.default_rng(2)
    return aucdiff.roc_auc(random.random(400_000) < 0.5, random.random(400_000))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_safe_after_fork():
    expected = large_area()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_area).get(timeout=60) == expected


def test_safe_from_threads_and_joblib_workers():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(large_area, range(8))) == {large_area()}
    random = np.random.default_rng(3)
    data = (random.random(400_000) < 0.5, random.random(400_000))
    jobs = [joblib.delayed(aucdiff.roc_auc)(*data)] * 2
    assert joblib.Parallel(2)(jobs) == [aucdiff.roc_auc(*data)] * 2


def test_pair_counts_pass_32_bits():
    labels = np.arange(400_000) % 2
    table = aucdiff.u_statistic(aucdiff.Predictions(labels, np.arange(400_000)))
    assert table["u"][0] == 200_000 * 200_001 / 2


def test_one_number_loads_no_pandas():
    program = (
        "import sys, aucdiff; assert 'numpy' not in sys.modules;"
        "aucdiff.roc_auc([0, 1], [1, 2]); aucdiff.pr_auc([0, 1], [1, 2], weights=[1, 2]);"
        "assert 'pandas' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
