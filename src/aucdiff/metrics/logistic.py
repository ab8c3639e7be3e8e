"""Logistic regression by Newton's method, for many segments of rows at once."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores, read_only
from aucdiff.kernels.jit import kernel, summing_kernel

# Rows with nearly the same logit are fitted as one. This many bins move a fit by about 1e-6.
BINS = 4096
# The arithmetic of this many rows stays in the cache.
SPAN = 1 << 15
_MOST_STEPS = 200
# The most that a step moves any row's logit. Below the first it cannot overshoot.
_SAFE_STEP, _LONGEST_STEP = 0.5, 20.0


def logits(risks: Scores) -> Floats:
    """Infinite at risks of 0 and 1."""
    odds = np.subtract(1.0, risks, dtype=float)
    with np.errstate(divide="ignore"):
        return np.log(np.divide(risks, odds, out=odds), out=odds)


def risks_of(logits: Floats) -> Floats:
    """The inverse of `logits`. NumPy's exponential is several times as fast as SciPy's `expit`."""
    with np.errstate(over="ignore"):
        against = np.exp(-logits)
    against += 1
    return np.reciprocal(against, out=against)


class Likelihood(Protocol):
    """What Newton's method asks of rows. Coefficients are [segment, term]."""

    def equations(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient as [segment, term], and the information as [segment, term, term]."""

    def log_likelihood(self, coefficients: Floats) -> Floats: ...

    def extent(self) -> Floats:
        """The largest size of each term, as [segment, term]."""


@dataclass(frozen=True)
class Regression:
    """Rows in segments, none empty. A row is `trials` of weight, of which `events` are positive."""

    design: Floats  # [term, row]
    events: Floats
    trials: Floats
    bounds: Indexes
    offset: Floats | None = None

    def sums(self, values: Floats) -> Floats:
        """Over each segment's rows, from [row] or [term, row] to [segment] or [segment, term]."""
        return np.add.reduceat(values, self.bounds[:-1], axis=-1).T

    def combined(self, coefficients: Floats) -> Floats:
        """Each row's terms times its segment's [segment, term] coefficients."""
        total = np.zeros(self.design.shape[1])
        _add_terms(read_only(self.design), read_only(coefficients), self.bounds, total)
        return total

    def fitted_logits(self, coefficients: Floats) -> Floats:
        total = self.combined(coefficients)
        return total if self.offset is None else np.add(total, self.offset, out=total)

    def products(self, weights: Floats) -> Floats:
        """The weighted sums of the products of the terms, as [segment, term, term]."""
        sums = np.empty((len(self.bounds) - 1, len(self.design), len(self.design)))
        _sum_products(read_only(self.design), read_only(weights), self.bounds, sums)
        return sums

    def information(self, risks: Floats) -> Floats:
        return self.products(self.trials * risks * (1 - risks))

    def equations(self, coefficients: Floats) -> tuple[Floats, Floats]:
        return self.equations_at(risks_of(self.fitted_logits(coefficients)))

    def equations_at(self, risks: Floats) -> tuple[Floats, Floats]:
        return self.sums(self.design * (self.events - self.trials * risks)), self.information(risks)

    def log_likelihood(self, coefficients: Floats) -> Floats:
        fitted = self.fitted_logits(coefficients)
        if_right = self.trials * np.log1p(np.exp(-np.abs(fitted)))
        wrong = np.where(fitted > 0, self.trials - self.events, self.events)
        return -self.sums(if_right + wrong * np.abs(fitted))

    def extent(self) -> Floats:
        return np.maximum.reduceat(np.abs(self.design), self.bounds[:-1], axis=1).T


@kernel
def _add_terms(design: Floats, coefficients: Floats, bounds: Indexes, total: Floats) -> None:
    for segment in range(len(bounds) - 1):
        for term in range(len(design)):
            coefficient = coefficients[segment, term]
            for row in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
                total[row] += design[term, row] * coefficient


@summing_kernel
def _sum_products(design: Floats, weights: Floats, bounds: Indexes, sums: Floats) -> None:
    for segment in range(len(bounds) - 1):
        for one in range(len(design)):
            for other in range(one + 1):
                total = 0.0
                for row in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
                    total += design[one, row] * design[other, row] * weights[row]
                sums[segment, one, other] = sums[segment, other, one] = total


class Penalised(NamedTuple):
    """One segment's likelihood with Firth's (1993) penalty, whose maximum is always finite."""

    rows: Regression

    def equations(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The penalty adds to each row its leverage in weight, half of it positive."""
        rows = self.rows
        risks = risks_of(rows.fitted_logits(coefficients))
        spread = (rows.design * (inverse(rows.information(risks))[0] @ rows.design)).sum(axis=0)
        leverage = rows.trials * risks * (1 - risks) * spread
        fuller = replace(rows, events=rows.events + leverage / 2, trials=rows.trials + leverage)
        return fuller.equations_at(risks)

    def log_likelihood(self, coefficients: Floats) -> Floats:
        information = self.rows.equations(coefficients)[1]
        return self.rows.log_likelihood(coefficients) + np.linalg.slogdet(information)[1] / 2

    def extent(self) -> Floats:
        return self.rows.extent()


def fit(likelihood: Likelihood, start: Floats, last_step: float = 1e-6) -> Floats:
    """The [segment, term] coefficients of greatest likelihood, which must exist.

    It stops after a step that moves no logit by `last_step`. What remains is about its square.
    """
    coefficients, extent = start.copy(), likelihood.extent()
    for _ in range(_MOST_STEPS):
        score, information = likelihood.equations(coefficients)
        step = (inverse(information) @ score[..., None])[..., 0]
        reach = (np.abs(step) * extent).sum(axis=1)
        if reach.max() > _SAFE_STEP:
            # Where every risk is all but 0 or 1, Newton's step has no bound.
            longest = _LONGEST_STEP + (np.abs(coefficients) * extent).sum(axis=1)
            step *= (longest / np.maximum(reach, longest))[:, None]
            step = _uphill(likelihood, coefficients, step, np.minimum(reach, longest))
        coefficients += step
        if reach.max() < last_step:
            break
    return coefficients


def inverse(information: Floats) -> Floats:
    """Terms may differ in scale. The faint ridge keeps a direction of no information finite."""
    scale = np.sqrt(np.maximum(np.diagonal(information, axis1=-2, axis2=-1), 1e-200))
    scales = scale[..., None] * scale[..., None, :]
    return np.linalg.inv(information / scales + 1e-14 * np.eye(scale.shape[-1])) / scales


def _uphill(likelihood: Likelihood, coefficients: Floats, step: Floats, reach: Floats) -> Floats:
    """The step, halved in each segment until it raises the likelihood."""
    before, share = likelihood.log_likelihood(coefficients), np.ones(len(step))
    while True:
        after = likelihood.log_likelihood(coefficients + step * share[:, None])
        overshoots = (after < before) & (reach * share > _SAFE_STEP)
        if not overshoots.any():
            return step * share[:, None]
        share[overshoots] /= 2


def sums_by(codes: Indexes, values: Floats | None, size: int = 0) -> Floats:
    """Without `values`, the counts."""
    return np.bincount(codes, values, size).astype(float, copy=False)


class Bins(NamedTuple):
    """Rows merged by their logits, in rising order. No bin is empty."""

    logits: Floats  # the mean of each
    events: Floats
    trials: Floats
    places: Indexes  # the bin of each of `codes`
    codes: Indexes  # for each row

    def sums(self, values: Floats) -> Floats:
        return sums_by(self.places, sums_by(self.codes, values, len(self.places)))


def binned(logits: Floats, is_positive: Flags, weights: Floats | None) -> Bins:
    """Few rows are merged only where their logits, which must be finite, are equal."""
    if len(logits) <= BINS:
        codes = np.unique(logits, return_inverse=True)[1].astype(np.int16)
    else:
        codes, low, high = np.empty(len(logits), np.int16), logits.min(), logits.max()
        for begin in range(0, len(logits), SPAN):
            span = slice(begin, begin + SPAN)
            codes[span] = (logits[span] - low) * ((BINS - 1) / ((high - low) or 1))
    sums = np.zeros((min(len(logits), BINS), 3))
    _add_to_bins(codes, read_only(logits), read_only(is_positive), weights, sums)
    used = sums[:, 2] > 0
    totals, events, trials = sums[used].T
    return Bins(totals / trials, events, trials, np.maximum(used.cumsum() - 1, 0), codes)


@kernel
def _add_to_bins(
    codes: Indexes, logits: Floats, is_positive: Flags, weights: Floats | None, sums: Floats
) -> None:
    for row in range(len(codes)):
        code, weight = np.uint64(codes[row]), 1.0 if weights is None else weights[row]
        sums[code, 0] += weight * logits[row]
        sums[code, 1] += weight * is_positive[row]
        sums[code, 2] += weight
