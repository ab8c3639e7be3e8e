"""How often a method's intervals and tests are right, over simulated studies."""

import warnings

import numpy as np
import pandas as pd

import aucdiff
from benchmarks.studies import FIRST

METRICS = ["roc_auc", "pr_auc"]


def by_compare(studies):
    if FIRST not in studies.predictions.models:
        gaps = aucdiff.compare_datasets(studies.predictions).drop(columns="model")
        gaps = gaps.rename(columns={"dataset_a": "model_a", "dataset_b": "model_b"})
        return gaps.assign(model=FIRST)[:0], gaps[
            (gaps[["model_a", "model_b"]] == FIRST).any(axis=1)
        ]
    result = aucdiff.compare(studies.predictions, reference=FIRST, **studies.options)
    return result.areas, result.differences


def by_delong(studies):
    return _named(aucdiff.auc_delong(studies.predictions))


def by_bootstrap(studies):
    return _named(aucdiff.auc_boot(studies.predictions, resamples=500, progress=False))


def _named(estimates):
    gaps = aucdiff.auc_diff(estimates).query("model_a == @FIRST")
    return aucdiff.auc_ci(estimates), gaps


METHODS = {"compare": by_compare, "DeLong": by_delong, "bootstrap": by_bootstrap}


def score(studies, method="compare"):
    """Percent coverage, percent rejections and mean width, for the first area and each gap."""
    with warnings.catch_warnings(action="ignore", category=aucdiff.DataWarning):
        areas, gaps = METHODS[method](studies)

    def truth(table, column):
        models = pd.Index(studies.truth).get_indexer(table[column])
        return np.array([*studies.truth.values()])[
            models, pd.Index(METRICS).get_indexer(table.metric)
        ]

    areas = areas[areas["model"] == FIRST]
    rival = gaps["model_a"].where(gaps["model_a"] != FIRST, gaps["model_b"])
    both = pd.concat(
        [
            areas.assign(of="area", truth=truth(areas, "model")),
            gaps.assign(of=rival, truth=truth(gaps, "model_a") - truth(gaps, "model_b")),
        ]
    ).dropna(subset="lower")
    if "class_name" in both:
        both = both[both["class_name"] == "macro"]
    outcomes = both[["of", "metric"]].assign(
        coverage=100 * both["truth"].between(both["lower"] - 1e-6, both["upper"] + 1e-6),
        rejected=100 * (both["p_value"] < 0.05),
        width=both["upper"] - both["lower"],
        null=(both["truth"].abs() < 1e-5) & (both["of"] != "area"),
    )
    return (
        outcomes.groupby(["of", "metric"], sort=False).mean().astype({"null": bool}).reset_index()
    )
