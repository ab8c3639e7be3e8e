"""Populations of scores whose true areas are known, for the calibration study.

A shape turns a standard normal `z` and a separation into a score. Models share part of their `z`.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr

import aucdiff


def binormal(spread):
    return lambda z, positive, gap: gap + spread * z if positive else z


def skewed(z, positive, gap):
    return -log_ndtr(-z) * (np.exp(gap) if positive else 1)


def skewed_left(z, positive, gap):
    return log_ndtr(z) * (np.exp(-gap) if positive else 1)


def five_levels(z, positive, gap):
    return np.digitize(z + (gap if positive else -gap) / 2, [-1.2, -0.4, 0.4, 1.2]).astype(float)


def hard_cases(z, positive, gap):
    """Most positives are obvious, and the rest look just like negatives."""
    hard = np.exp(-gap)
    return np.where(ndtr(z) < hard, ndtr(z) / hard, 1 + ndtr(z)) if positive else ndtr(z)


def heavy_tails(z, positive, gap):
    return np.sinh(z) + gap * positive


SHAPES = {
    "spread 0.5": binormal(0.5),
    "spread 1": binormal(1),
    "spread 2": binormal(2),
    "skewed": skewed,
    "five levels": five_levels,
}
# Shapes beyond the grid of the targets.
OTHER_SHAPES = {"skewed left": skewed_left, "hard cases": hard_cases, "heavy tails": heavy_tails}

_Z = np.linspace(-6, 6, 60_001)


@dataclass(frozen=True)
class Model:
    shape: str
    roc_auc: float
    # Correlation of its z with the first model's.
    correlation: float = 1.0

    def scores(self, z, labels):
        shape, gap = (SHAPES | OTHER_SHAPES)[self.shape], _separation(self.shape, self.roc_auc)
        scores = shape(z, False, gap).copy()
        scores[labels] = shape(z[labels], True, gap)
        return scores

    def truth(self, prevalence, xlim=(0, 1)):
        """The population's ROC and PR areas."""
        return _areas(self.shape, _separation(self.shape, self.roc_auc), prevalence, xlim)


def _population(shape, gap, prevalence):
    """A fine grid of z in each class, weighted by its density."""
    density = np.exp(-(_Z**2) / 2)
    scores = [(SHAPES | OTHER_SHAPES)[shape](_Z, positive, gap) for positive in (True, False)]
    weights = np.r_[prevalence * density, (1 - prevalence) * density]
    return np.repeat([True, False], len(_Z)), np.concatenate(scores), weights


@cache
def _areas(shape, gap, prevalence, xlim):
    labels, scores, weights = _population(shape, gap, prevalence)
    table = aucdiff.pauc(aucdiff.Predictions(labels, scores, weights=weights), xlim=xlim)
    return table["pauc"].to_numpy()


@cache
def _separation(shape, roc_auc):
    def excess(gap):
        labels, scores, weights = _population(shape, gap, 0.5)
        return aucdiff.roc_auc(labels, scores, weights=weights) - roc_auc

    return brentq(excess, 0, 12, xtol=1e-7)


def draw_labels(random, studies, rows, prevalence):
    """[study, row] labels with a random number of positives, at least two of each class."""
    positives = random.binomial(rows, prevalence, 4 * studies)
    positives = positives[(positives >= 2) & (positives <= rows - 2)][:studies]
    return np.arange(rows) < positives[:, None]


def draw_scores(models, labels, noise):
    """Each model's scores, where `noise()` draws a standard normal for each row."""
    first = noise()
    return {
        name: model.scores(
            model.correlation * first + np.sqrt(1 - model.correlation**2) * noise()
            if model.correlation < 1
            else first,
            labels,
        )
        for name, model in models.items()
    }
