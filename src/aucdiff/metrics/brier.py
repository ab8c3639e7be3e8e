"""The Brier score, plain and scaled: the mean squared distance from a risk to its outcome."""

import math
from collections.abc import Sequence

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.metrics.from_means import ClassSums, MeanMetric, OverClasses, Term
from aucdiff.metrics.metric import ClassSizes


class SquaredError(Term):
    def __call__(self, is_positive: Flags, risks: Scores) -> Floats:
        errors = np.subtract(risks, is_positive, dtype=np.float64)
        return np.square(errors, out=errors)


class Brier(MeanMetric):
    def baseline(self, sizes: ClassSizes) -> Floats:
        return sizes.prevalence * (1 - sizes.prevalence)


def _summed_over_classes(classes: Indexes, columns: Sequence[Scores]) -> Floats:
    total = np.zeros(len(classes))
    for index, scores in enumerate(columns):
        total += SquaredError()(classes == index, scores)
    return total


def _of_the_shares(shares: Floats) -> Floats:
    return 1 - (shares**2).sum(axis=1)


BRIER = Brier(
    name="brier",
    title="Brier score",
    sentence="the Brier score (Brier 1950)",
    papers=(
        "Brier GW (1950). Verification of forecasts expressed in terms of probability. Monthly "
        "Weather Review 78(1), 1-3.",
    ),
    best="low",
    needs="probabilities",
    strata="any",
    baseline_title="giving every row the prevalence",
    term=SquaredError(bound=1.0),
    over_classes=OverClasses(_summed_over_classes, _of_the_shares, (0.0, 2.0)),
)


class ScaledBrier(MeanMetric):
    """The share of a constant prediction's Brier score that a model removes."""

    def value(self, sums: ClassSums) -> Floats:
        return 1 - sums.mean_term / (sums.prevalence * (1 - sums.prevalence))

    def baseline(self, sizes: ClassSizes) -> Floats:
        return np.zeros_like(sizes.prevalence)


SCALED_BRIER = ScaledBrier(
    name="scaled_brier",
    title="scaled Brier score",
    sentence="the scaled Brier score (one minus the Brier score over that of predicting the "
    "prevalence)",
    range=(-math.inf, 1.0),
    needs="probabilities",
    baseline_title=BRIER.baseline_title,
    term=BRIER.term,
)
