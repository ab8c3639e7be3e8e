"""Inputs that several test files share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

REFERENCE = Path(__file__).parent / "reference"
EXPECTED = json.loads((REFERENCE / "expected.json").read_text())
TRAPS = {trap["id"]: trap for trap in json.loads((REFERENCE / "traps.json").read_text())}


def reference_frame(name):
    return pd.read_csv(REFERENCE / f"{name}.csv")


def scored(seed, rows=40, levels=None, models=2, prevalence=0.4):
    """Labels with two or more of each class, and correlated models, optionally on a few levels."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.r_[1, 1, 0, 0, random.random(rows - 4) < prevalence]) > 0
    shared = random.normal(size=rows)
    scores = {
        "abcdefgh"[model]: labels * (1.5 - 0.3 * model) + shared + random.normal(size=rows)
        for model in range(models)
    }
    if levels:
        scores = {name: np.round(values * levels / 6) for name, values in scores.items()}
    return labels, scores
