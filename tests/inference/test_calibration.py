"""A small version of `benchmarks/calibration.py`, on cells where the textbook methods fail."""

import numpy as np
import pytest

from benchmarks import studies
from benchmarks.scoring import score

CELLS = [
    (studies.one_test_set, ("spread 2", 0.97, 10, 0.1), 6.5),
    (studies.one_test_set, ("five levels", 0.9, 25, 0.5), 6.5),
    (studies.one_test_set, ("skewed", 0.6, 10, 0.5), 6.5),
    (studies.one_test_set, ("spread 1", 0.9, 25, 0.2, (0, 0.2)), 6.5),
    (studies.weighted, ("spread 0.5", 0.97, 25, 0.02), 6.5),
    (studies.clustered, ("spread 2", 0.9, 15, 8, 0.7, True), 7),
    (studies.multiclass, ("spread 0.5", 0.85, 10, 5), 6.5),
    (studies.cross_validated, (0.5, 25, 0.5, 5, 5), 7),
]


@pytest.mark.parametrize(("design", "cell", "most_false_positives"), CELLS)
def test_compare_holds_its_level(design, cell, most_false_positives):
    table = score(design(np.random.default_rng(0), 2000, *cell))
    assert table["coverage"].min() >= 91
    assert table["coverage"].mean() >= 94
    assert table.loc[table["null"], "rejected"].max() <= most_false_positives


def test_delong_does_not():
    table = score(studies.one_test_set(np.random.default_rng(0), 500, *CELLS[0][1]), "DeLong")
    assert table["coverage"].min() < 70


@pytest.mark.parametrize(("positives", "least_power"), [(25, 0.85), (100, 0.95), (500, 0.95)])
def test_little_power_is_lost(positives, least_power):
    batch = studies.one_test_set(np.random.default_rng(0), 1500, "spread 1", 0.9, positives, 0.5)
    ours, delong = (
        score(batch, m).set_index(["metric", "of"]).loc["roc_auc"] for m in ("compare", "DeLong")
    )
    assert (ours["rejected"] / delong["rejected"])[["worse", "worse twin"]].min() >= least_power
    assert positives < 500 or (ours["width"] / delong["width"]).max() <= 1.1
