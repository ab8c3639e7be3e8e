"""Slices at a cut that was found on all rows, slices of one class, and gaps between slices."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aucdiff import InputError, Predictions, compare

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")


def sample(seed, rows=2000):
    random = np.random.default_rng(seed)
    labels, north = random.random((2, rows)) < [[0.4], [0.3]]
    scores = {name: random.normal(1.5 * labels - 0.6 * north) for name in "ab"}
    return labels, scores, north


def recall_at_the_cut(labels, scores, inside):
    cut = np.sort(scores[~labels])[-int(np.ceil(0.1 * (~labels).sum() + 1e-9))]
    return (scores[labels & inside] > cut).mean()


@pytest.mark.parametrize("role", [None, "dataset", "fold"])
def test_a_cut_is_found_on_all_rows_of_a_data_set_or_fold(role):
    labels, scores, north = sample(0)
    part = np.arange(len(labels)) % (3 if role else 1)
    given = Predictions(labels, scores, slices={"north": north}, **({role: part} if role else {}))
    found = compare(given, metrics=["roc_auc", "recall@fpr=0.1"]).estimates
    found = found.query("model == 'b' and slice == 'north=True' and metric != 'roc_auc'")["value"]
    expected = [
        recall_at_the_cut(labels[own], scores["b"][own], north[own])
        for own in part == np.unique(part)[:, None]
    ]
    np.testing.assert_allclose(found, np.mean(expected) if role == "fold" else expected)


def test_a_slices_error_includes_that_of_the_cut():
    gaps, errors, at_a_fixed_cut = [], [], []
    for seed in range(400):
        labels, scores, _ = sample(seed, rows=1000)
        inside = labels & (np.arange(1000) % 4 > 0)  # no negative, so it cannot move the cut
        a, b = (recall_at_the_cut(labels, own, inside) for own in scores.values())
        gaps.append(a - b)
        at_a_fixed_cut.append(np.sqrt((a * (1 - a) + b * (1 - b)) / inside.sum()))
        if seed < 20:
            given = Predictions(labels, scores, slices={"inside": inside})
            found = compare(given, metrics="recall@fpr=0.1", method="classic").differences
            errors.append(found["std_error"].iloc[-1])
    assert np.mean(errors) == pytest.approx(np.std(gaps), rel=0.1)
    assert np.mean(at_a_fixed_cut) < 0.85 * np.std(gaps)


def test_a_metric_is_tested_wherever_its_own_classes_are():
    labels, scores, _ = sample(1)
    metrics = [f"{rate}@threshold=0.5" for rate in ("recall", "specificity", "accuracy")]
    given = Predictions(labels, scores, slices={"ill": labels})
    found = compare(given, metrics=[*metrics, "roc_auc"]).differences.query("slice != 'all'")
    tested = found["p_value"].notna().to_numpy().reshape(2, 4)
    assert tested.tolist() == [[False, True, True, False], [True, False, True, False]]
    well = Predictions(np.zeros(50, int), scores["a"][:50])
    assert compare(well, metrics=metrics[1:]).estimates["lower"].notna().all()
    with pytest.raises(InputError, match="ROC AUC is undefined"):
        compare(well, metrics=[metrics[1], "roc_auc"])


def test_gaps_between_slices_over_folds_are_means_of_each_folds_gap():
    labels, scores, north = sample(4)
    given = Predictions(labels, scores["a"], slices={"north": north}, fold=np.arange(2000) % 5)
    result = compare(given)
    south, north = (result.estimates.query(f"slice == 'north={x}'") for x in (False, True))
    found = result.between_slices.query("slice == 'north=True'")
    np.testing.assert_allclose(found["difference"], north["value"].array - south["value"].array)
    assert (found["lower"] < found["difference"]).all()


def test_a_slice_and_the_rest_are_independent_rows():
    labels, scores, north = sample(2)
    result = compare(Predictions(labels, scores, slices={"north": north}), method="classic")
    south, north = (result.estimates.query(f"slice == 'north={x}'") for x in (False, True))
    found = result.between_slices.query("slice == 'north=True'")
    np.testing.assert_allclose(found["difference"], north["value"].array - south["value"].array)
    error = np.hypot(north["std_error"].array, south["std_error"].array)
    np.testing.assert_allclose(found["upper"] - found["difference"], stats.norm.ppf(0.975) * error)


@pytest.mark.parametrize("design", ["cluster", "fold", "replicates"])
def test_a_slice_and_the_rest_are_paired_by_what_they_share(design):
    random = np.random.default_rng(3)
    left = np.arange(60) % 2 == 0
    grades = random.normal(size=(30, 1)).repeat(2, axis=0) + random.normal(0, 0.3, (60, 4))
    if design == "replicates":  # readers differ between the sides by far more than rows do
        grades = grades / 1e4 + np.outer(left, random.normal(size=4)) + random.normal(size=4)
        given = {"scores": pd.DataFrame(grades, columns=[*"abcd"]), "replicates": {"m": [*"abcd"]}}
        gaps = grades[left].mean(axis=0) - grades[~left].mean(axis=0)
    else:
        given = {
            "scores": grades[:, 0],
            design: np.arange(60) // (2 if design == "cluster" else 12),
        }
        gaps = (grades[left, 0] - grades[~left, 0]).reshape(-1, 1 if design == "cluster" else 6)
        gaps = gaps.mean(axis=1)
    graded = Predictions(None, outcome="graded", slices={"left": left}, **given)
    found = compare(graded, method="classic").between_slices.iloc[-1]
    error = stats.sem(gaps) * np.sqrt(1 + 5 / 4 if design == "fold" else 1)
    df = np.inf if design == "cluster" else len(gaps) - 1
    assert found["difference"] == pytest.approx(gaps.mean())
    assert found["upper"] - gaps.mean() == pytest.approx(stats.t.ppf(0.975, df) * error, rel=1e-3)


def test_a_groups_top_is_found_among_all_its_rows():
    labels, scores, north = sample(5, rows=403)
    user = np.arange(403) // 10  # the last list is shorter than the top
    labels[-1] = north[-1] = True
    given = Predictions(labels, scores["a"], within=user, slices={"north": north})
    found = compare(given, metrics="recall@top=4").estimates["value"].iloc[-1]
    is_top = pd.Series(-scores["a"]).groupby(user).rank() <= 4
    assert found == pytest.approx(
        is_top[labels & north].groupby(user[labels & north]).mean().mean()
    )


@pytest.mark.parametrize(
    ("rows", "prevalence", "digits", "folds"),
    [(600, 0.3, 1, False), (600, 0.3, 9, True), (120_000, 0.99, 9, False)],
)
def test_the_rest_of_the_rows_are_judged_as_if_they_were_a_slice(rows, prevalence, digits, folds):
    random = np.random.default_rng(6)
    labels, site = random.random(rows) < prevalence, random.integers(4, size=rows)
    scores = {name: random.normal(labels * (1 + site / 4)).round(digits) for name in "ab"}
    design = {"fold": np.arange(rows) % 5} if folds else {}
    found = compare(Predictions(labels, scores, slices={"site": site}, **design)).between_slices
    # Weights, though equal, make the other rows go through the pass that any slice does.
    halves = Predictions(labels, scores, slices={"x": site == 2}, weights=np.ones(rows), **design)
    expected = compare(halves).between_slices.query("slice == 'x=True'")
    columns = ["difference", "lower", "upper", "p_value"]
    np.testing.assert_allclose(found.query("slice == 'site=2'")[columns], expected[columns], 1e-8)
