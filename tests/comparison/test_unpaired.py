import numpy as np
import pytest

from aucdiff import InputError, Predictions, compare_datasets
from tests import oracles
from tests.samples import scored


def test_variances_of_separate_rows_add():
    labels, scores = scored(0, 6000)
    site = np.array(["east", "north", "west"])[np.arange(6000) % 3]
    table = compare_datasets(Predictions(labels, scores, dataset=site), metrics="roc_auc")
    assert list(table)[:5] == ["model", "dataset_a", "dataset_b", "metric", "difference"]
    assert len(table) == 6
    for row in table.itertuples():
        parts = [
            (labels[site == s], scores[row.model][site == s])
            for s in (row.dataset_a, row.dataset_b)
        ]
        assert row.difference == pytest.approx(
            np.subtract(*(oracles.wins(*p).mean() for p in parts))
        )
        assert row.std_error**2 == pytest.approx(
            sum(oracles.delong_covariance(y, [s]) for y, s in parts)
        )
    least = table.groupby("model")[["p_value", "p_adjusted"]].min()
    np.testing.assert_allclose(least["p_adjusted"], np.minimum(3 * least["p_value"], 1))


def test_false_positives_between_small_sites_of_unequal_size():
    random = np.random.default_rng(1)
    labels, site = np.r_[np.arange(50) < 12, np.arange(300) < 90], np.repeat([0, 1], [50, 300])
    scores = {str(study): random.normal(size=350) + 1.8 * labels for study in range(1000)}
    table = compare_datasets(Predictions(labels, scores, dataset=site), metrics="roc_auc")
    assert (table["p_value"] < 0.05).mean() <= 0.065


def test_pr_rows_say_where_prevalence_differs():
    labels = np.r_[np.arange(100) < 20, np.arange(100) < 20, np.arange(100) < 50]
    scores = np.random.default_rng(2).normal(size=300) + labels
    table = compare_datasets(Predictions(labels, scores, dataset=np.arange(300) // 100))
    noted = table["note"].str.startswith("Prevalence differs (0.2 against 0.5)")
    assert (noted == ((table["metric"] == "pr_auc") & (table["dataset_b"] == 2))).all()


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"dataset": None}, "two or more data sets"),
        ({"fold": np.arange(40) % 3}, "folds"),
        ({"cluster": np.arange(40) // 2}, "not independent"),
        ({"row_id": np.arange(40) // 2}, "not independent"),
    ],
)
def test_rows_must_be_independent(design, message):
    with pytest.raises(InputError, match=message):
        compare_datasets(Predictions(*scored(3), **{"dataset": np.arange(40) % 2} | design))
