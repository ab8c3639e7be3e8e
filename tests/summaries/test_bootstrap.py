import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aucdiff
from aucdiff import InputError, Predictions
from aucdiff.inference.problems import Problems
from aucdiff.inference.units import Units
from aucdiff.kernels.resampling import LANES
from aucdiff.kernels.threads import thread_count
from aucdiff.summaries.classic.bootstrap import StratifiedDraws
from tests import oracles
from tests.samples import scored

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")


def row_counts(predictions, batches, seed=0):
    """[row, resample] counts, from the stream that `auc_boot` uses first."""
    strata, random = (
        StratifiedDraws(Units(Problems(predictions), predictions.cluster)),
        np.random.default_rng([seed, 0]),
    )
    draws = np.empty((batches, strata.blocks[-1], LANES), np.uint8)
    for batch in draws:
        strata.draw(random, batch)
    return np.hstack(draws)[strata.unit_of_row].astype(int)


def test_counts_are_multinomial_within_each_class():
    labels = np.arange(3000) < 333
    counts = row_counts(Predictions(labels, np.arange(3000)), 60)
    for rows in labels, ~labels:
        size, own = rows.sum(), counts[rows]
        assert (own.sum(axis=0) == size).all()
        assert stats.chisquare(own.sum(axis=1)).pvalue > 0.001
        chances = stats.binom.pmf(range(6), size, 1 / size)
        seen = np.bincount(np.minimum(own, 6).ravel())
        assert stats.chisquare(seen, own.size * np.r_[chances, 1 - chances.sum()]).pvalue > 0.001
        # Blocks must vary in their totals, as any other share of the rows does.
        for part in own[:1024] if size > 1024 else own[:100], own[::2]:
            variance = len(part) * (1 - len(part) / size)
            assert part.sum(axis=0).var() == pytest.approx(variance, rel=0.12)


@pytest.mark.parametrize("xlim", [(0, 1), (0.1, 0.6)])
@pytest.mark.parametrize("cluster", [None, np.arange(30) // 2])
def test_each_resample_has_the_area_of_its_rows(xlim, cluster):
    labels, scores = scored(0, 30, 7)
    predictions = Predictions(labels, scores, cluster=cluster)
    counts = row_counts(predictions, 1)
    if cluster is not None:
        np.testing.assert_array_equal(counts[::2], counts[1::2])
    for row in aucdiff.auc_boot(predictions, resamples=6, xlim=xlim).samples.itertuples():
        drawn = np.repeat(np.arange(30), counts[:, row.resample])
        expected = oracles.area(labels[drawn], scores[row.model][drawn], row.metric, xlim)
        assert row.auc == pytest.approx(expected, abs=1e-10)


def test_differences_are_distributed_as_plain_resampling():
    labels, scores = scored(1, 2500, 20, prevalence=0.1)
    random, plain = np.random.default_rng(1), []
    for _ in range(1500):
        rows = np.concatenate(
            [random.choice(np.flatnonzero(k), k.sum()) for k in (labels, ~labels)]
        )
        plain.append([aucdiff.pr_auc(labels[rows], scores[model][rows]) for model in "ab"])
    samples = aucdiff.auc_boot(
        Predictions(labels, scores), resamples=4000, metrics="pr_auc"
    ).samples
    ours = samples.pivot(index="resample", columns="model", values="auc")
    assert stats.ks_2samp(ours["a"], np.array(plain)[:, 0]).pvalue > 0.01
    assert stats.ks_2samp(ours["b"] - ours["a"], np.diff(plain)[:, 0]).pvalue > 0.01


def test_tables_follow_from_the_samples():
    labels, scores = scored(2, 120)
    boot = aucdiff.auc_boot(Predictions(labels, scores), resamples=333, metrics="roc_auc")
    areas = boot.samples.pivot(index="resample", columns="model", values="auc")
    gaps, row = (areas["a"] - areas["b"]).round(13), aucdiff.auc_diff(boot, level=0.9).iloc[0]
    observed = aucdiff.roc_auc(labels, scores["a"]) - aucdiff.roc_auc(labels, scores["b"])
    assert [row.lower, row.upper] == pytest.approx(gaps.quantile([0.05, 0.95]).tolist())
    assert row.p_value == pytest.approx(2 * (1 + min((gaps <= 0).sum(), (gaps >= 0).sum())) / 334)
    assert row.p_value_wald == pytest.approx(2 * stats.norm.sf(abs(observed) / gaps.std()))
    assert (row.difference, row.n) == (pytest.approx(observed), 333)
    assert aucdiff.auc_ci(boot)["lower"].tolist() == pytest.approx(areas.quantile(0.025).tolist())


def test_one_seed_one_answer_whatever_the_threads_or_model_order():
    predictions = Predictions(*scored(3, 20_000))
    first = aucdiff.auc_boot(predictions, resamples=200).samples
    aucdiff.set_threads(1)
    try:
        again = aucdiff.auc_boot(predictions.select(["b", "a"]), resamples=200).samples
    finally:
        aucdiff.set_threads(None)
    again = again.sort_values(["resample", "model"], kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(aucdiff.auc_boot(predictions, resamples=200, seed=1).samples)


def test_same_ranking_is_never_different():
    labels, scores = scored(4)
    table = aucdiff.auc_diff(
        aucdiff.auc_boot(Predictions(labels, {"a": scores["a"], "b": scores["a"] * 2}))
    )
    assert (table["p_value"] == 1).all()
    assert table[["statistic", "p_value_wald"]].isna().all(axis=None)


def test_memory_does_not_grow_with_rows_times_resamples():
    predictions = Predictions(*scored(5, 50_000, models=1))
    aucdiff.auc_boot(predictions, resamples=2)
    tracemalloc.start()
    aucdiff.auc_boot(predictions, resamples=2000, metrics="roc_auc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * (200 + 40 * thread_count(10**9))


@pytest.mark.parametrize(
    "options", [{"resamples": 1}, {"resamples": 10**9}, {"seed": -1}, {"seed": 0.5}]
)
def test_bad_counts_are_refused(options):
    with pytest.raises(InputError, match="whole number"):
        aucdiff.auc_boot(Predictions(*scored(0)), **options)


def test_warns_where_a_pr_area_is_little_more_than_the_prevalence():
    labels = np.arange(2000) < 200
    scores = np.random.default_rng(0).normal(size=2000) * np.where(labels, 0.5, 1) + 0.3 * labels
    with pytest.warns(aucdiff.DataWarning, match="fixed the prevalence"):
        aucdiff.auc_ci(aucdiff.auc_boot(Predictions(labels, scores)))
