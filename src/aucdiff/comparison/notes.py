"""Sentences on what in a comparison should make its reader look twice."""

import numpy as np

from aucdiff.comparison.result import Comparison
from aucdiff.data.wording import shown
from aucdiff.summaries.problems import describe, listing

# The calibration study reaches down to these sizes.
FEWEST_STUDIED = 10
FEWEST_CLUSTERS_STUDIED = 15
_GLANCE = 64


def cautions(result: Comparison, fewest_clusters: int = 0) -> list[str]:
    """Models that rank below chance, and samples too thin to trust."""
    design, evidence = result._design, result._evidence
    notes = []
    below = np.argwhere((result._limits[1] < evidence.baselines)[..., 0])
    if len(below):
        axes = [{"model": design.models}, design.datasets, design.classes]
        places = listing([describe(axes, place) for place in below[:8]], len(below))
        notes.append(
            f"Clearly below chance: {places}. A higher score must mean more positive, so check the "
            "positive class and the direction of the scores."
        )
    thin = np.argwhere((evidence.rows.min(axis=-1) < FEWEST_STUDIED) & evidence.rows.all(axis=-1))
    if len(thin):
        axes = [design.datasets, design.classes]
        places = listing([describe(axes, place) for place in thin[:8]], len(thin))
        notes.append(
            f"There are fewer than {FEWEST_STUDIED} positives or negatives"
            f"{f' in {places}' if places else ''}, so those intervals and p-values are rough."
        )
    if 0 < fewest_clusters < FEWEST_CLUSTERS_STUDIED:
        notes.append(f"With only {fewest_clusters} clusters, intervals and p-values are rough.")
    return notes


def distinct_scores(scores: np.ndarray) -> int:
    """1, 2, or 3 for any more. A glance at the first rows nearly always settles it."""
    if len(set(scores[:_GLANCE].tolist())) > 2:
        return 3
    low, high = scores.min(), scores.max()
    return 1 if low == high else 2 if ((scores == low) | (scores == high)).all() else 3


def coarse_models(distinct: dict[str, int]) -> list[str]:
    """Notes on the models with only one or two distinct scores."""
    endings = {
        1: "gives every row the same score, so it ranks at chance.",
        2: "has only two distinct scores. If they are predicted classes, give probabilities "
        "instead: areas understate such a model.",
    }
    return [f"Model {shown(model)} {endings[n]}" for model, n in distinct.items() if n in endings]
