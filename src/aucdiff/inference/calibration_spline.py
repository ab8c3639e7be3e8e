"""The true risk as a smooth function of the predicted one, for one set of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.inference.cutoffs import ratio
from aucdiff.inference.distributions import critical
from aucdiff.metrics.logistic import (
    Bins,
    Penalised,
    Regression,
    binned,
    fit,
    inverse,
    logits,
    risks_of,
    sums_by,
)

# Harrell's (2015) quantiles for the knots, by the least that the smaller class must hold.
_KNOTS = {
    2500: (0.025, 0.1833, 0.3417, 0.5, 0.6583, 0.8167, 0.975),
    250: (0.05, 0.275, 0.5, 0.725, 0.95),
    50: (0.05, 0.35, 0.65, 0.95),
    0: (0.1, 0.5, 0.9),
}
# With no more distinct risks than this, each gets its own observed rate.
FEW_RISKS = 7
_POINTS = 101
# The share of each class that lies beyond each end of the points, where a spline is a guess.
_TAIL = 0.01
# With more clusters than this, none has much leverage.
_FEW_CLUSTERS = 500


class RiskSample(NamedTuple):
    risks: Floats
    is_positive: Flags
    weights: Floats | None
    clusters: Indexes | None

    def take(self, rows: slice | Flags) -> "RiskSample":
        weights = None if self.weights is None else self.weights[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return RiskSample(self.risks[rows], self.is_positive[rows], weights, clusters)


class RiskCurve(NamedTuple):
    """Points by rising risk, and how far the rows lie from the diagonal."""

    points: Floats  # [predicted or observed or lower or upper, point]
    spans: Floats  # [least or most, point]: the risks of a counted share's rows; else NaN
    errors: Floats  # the mean distance, and its 90th percentile
    certain_rows: int  # with a risk of 0 or 1

    @property
    def is_smoothed(self) -> Flags:
        return np.isnan(self.spans[0])


# Part of a curve: its points and spans, some distances, and the weight of the rows at each.
_Piece = tuple[Floats, Floats, Floats, Floats]


def calibration_curve(sample: RiskSample, level: float) -> RiskCurve:
    """Without both classes it has no points. Risks of 0 and 1 have no logit, so each is a point."""
    at_zero, at_one = sample.risks == 0, sample.risks == 1
    certain = int(np.count_nonzero(at_zero) + np.count_nonzero(at_one))
    if sample.is_positive.all() or not sample.is_positive.any():
        return RiskCurve(np.empty((4, 0)), np.empty((2, 0)), np.full(2, np.nan), certain)
    first, last = ([_observed_share(sample.take(x))] if x.any() else [] for x in (at_zero, at_one))
    between = sample.take(~(at_zero | at_one)) if certain else sample
    pieces = first + (_curve_between(between, level) if len(between.risks) else []) + last
    points, spans, distances, weights = map(np.hstack, zip(*pieces, strict=True))
    order = distances.argsort()
    (e90,) = _quantiles(distances[order], weights[order], [0.9])
    return RiskCurve(points, spans, np.array([distances @ weights / weights.sum(), e90]), certain)


def pooled_curve(curves: Sequence[RiskCurve], level: float) -> RiskCurve:
    """Each imputation's curve as one, at the risks of the first.

    By Rubin's rules, the spread between the curves adds in squares to their own bands.
    """
    pooled = curves[0]._replace(errors=np.mean([own.errors for own in curves], axis=0))
    copies, predicted = [own.points for own in curves], pooled.points[0]
    if not all(own.size for own in copies):
        return pooled._replace(points=np.array([predicted, *np.full((3, len(predicted)), np.nan)]))
    at_risks = [[np.interp(predicted, own[0], row) for row in own[1:]] for own in copies]
    observed, lower, upper = np.swapaxes(at_risks, 0, 1)  # each [imputation, point]
    between = (1 + 1 / len(copies)) * observed.var(axis=0, ddof=1)
    of_spread = critical(level, len(copies) - 1) ** 2 * between
    down, up = (np.sqrt(((own - observed) ** 2).mean(axis=0) + of_spread) for own in (lower, upper))
    mean = observed.mean(axis=0)
    return pooled._replace(points=np.array([predicted, mean, mean - down, mean + up]).clip(0, 1))


def _curve_between(sample: RiskSample, level: float) -> list[_Piece]:
    bins = binned(logits(sample.risks), sample.is_positive, sample.weights)
    if len(bins.logits) > FEW_RISKS:
        return [_spline(sample, bins, level)]
    of_row = bins.places[bins.codes]
    return [_observed_share(sample.take(of_row == at)) for at in range(len(bins.logits))]


def _observed_share(sample: RiskSample) -> _Piece:
    """Its limits are left for the caller, since they are those of any share of the rows."""
    weights = np.ones(len(sample.risks)) if sample.weights is None else sample.weights
    share = np.average(sample.is_positive, weights=weights)
    risk = sample.risks[0] + np.average(sample.risks - sample.risks[0], weights=weights)
    point = np.array([[risk], [share], [np.nan], [np.nan]])
    span = np.array([[sample.risks.min()], [sample.risks.max()]])
    return (point, span, np.abs([share - risk]), np.array([weights.sum()]))


def _spline(sample: RiskSample, bins: Bins, level: float) -> _Piece:
    by_class = np.array([bins.events, np.maximum(bins.trials - bins.events, 0)])
    squares = by_class
    if sample.weights is not None:
        sides = (sample.is_positive, ~sample.is_positive)
        squares = np.array([bins.sums(sample.weights**2 * side) for side in sides])
    totals = by_class.sum(axis=1)
    sizes = np.nan_to_num(ratio(totals**2, squares.sum(axis=1)))
    shares = np.nan_to_num(ratio(by_class, totals[:, None]))
    knots = _knots(bins.logits, shares.sum(axis=0), sizes.min())
    # The penalty is worth a few rows. They are light ones, or they would swamp those that are.
    unit = 1.0 if sample.weights is None else _light_weight(sample.weights, sample.is_positive)
    bounds = np.array([0, len(bins.logits)])
    rows = Regression(_terms(bins.logits, knots), bins.events / unit, bins.trials / unit, bounds)
    start = np.zeros((1, len(knots)))
    start[0, 0] = np.log((totals[0] + unit) / (totals[1] + unit))
    coefficients = fit(Penalised(rows), start)
    fitted = risks_of(rows.fitted_logits(coefficients))

    ends = [_quantiles(bins.logits, side, [_TAIL, 1 - _TAIL]) for side in shares if side.any()]
    grid = np.linspace(np.min(ends), np.max(ends), _POINTS)
    terms = _terms(grid, knots)
    score, information = rows.equations_at(fitted)
    influences = inverse(information)[0] @ terms  # of a unit of score, on each point
    variance = _row_variance(rows, fitted, by_class / unit, squares / unit**2, influences)
    df = np.inf
    if sample.clusters is not None:
        between, df = _cluster_variance(sample, bins, rows, fitted, unit, terms)
        variance = np.maximum(variance, between)
    centre, half = coefficients[0] @ terms, critical(level, df) * np.sqrt(variance)
    # The penalty draws a risk near 0 or 1 inward, so the band also reaches to a step without it.
    pull = score[0] @ influences
    lower, upper = centre - half + np.minimum(pull, 0), centre + half + np.maximum(pull, 0)
    points = risks_of(np.array([grid, centre, lower, upper]))
    distances = np.abs(fitted - risks_of(bins.logits))
    return (points, np.full((2, _POINTS), np.nan), distances, bins.trials)


def _light_weight(weights: Floats, is_positive: Flags) -> float:
    classes = (weights[is_positive], weights[~is_positive])
    return min(float(np.quantile(own, 0.1)) for own in classes if len(own))


def _knots(values: Floats, shares: Floats, fewest: float) -> Floats:
    """At quantiles to which each class gives half, so that rare positives have knots among them."""
    quantiles = next(at for least, at in _KNOTS.items() if fewest >= least)
    knots = np.unique(_quantiles(values, shares, quantiles))
    return knots if len(knots) > 2 else np.quantile(values, _KNOTS[0])


def _quantiles(rising: Floats, weights: Floats, at: tuple[float, ...] | list[float]) -> Floats:
    # The allowance keeps a share that is reached on paper from depending on rounding.
    reached = weights.cumsum()
    return rising[reached.searchsorted(np.multiply(at, reached[-1] * (1 - 1e-9)))]


def _terms(values: Floats, knots: Floats) -> Floats:
    """A restricted cubic spline, as [term, value]: straight beyond the outer knots."""
    width = knots[-1] - knots[0]
    values, knots = (values - knots[0]) / width, (knots - knots[0]) / width
    cubes = np.maximum(values - knots[:, None], 0) ** 3
    slopes = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    return np.vstack([np.ones(len(values)), values, slopes[:-1] - slopes[-1]])


def _row_variance(
    rows: Regression, fitted: Floats, by_class: Floats, squares: Floats, influences: Floats
) -> Floats:
    """Of the fitted logits, for independent rows. Both tables of weight are [side, bin]."""
    errors = np.array([1 - fitted, fitted])  # of a positive, and of a negative
    # What each row would weigh in the other class, from their weights where the two overlap.
    typical = ratio((squares * errors).sum(axis=1), (by_class * errors).sum(axis=1))
    heavier = np.nan_to_num(typical[0] / typical[1], nan=1)
    as_each = np.array([squares[0] + squares[1] * heavier, squares[0] / heavier + squares[1]])
    spreads = [fitted * (1 - fitted) * (errors * as_each).sum(axis=0)]  # as the fit expects
    if not np.allclose(squares, by_class):
        spreads.append((errors**2 * squares).sum(axis=0))  # as it was seen
    variances = [(influences * (rows.products(s)[0] @ influences)).sum(axis=0) for s in spreads]
    return np.max(variances, axis=0)


def _cluster_variance(
    sample: RiskSample, bins: Bins, rows: Regression, fitted: Floats, unit: float, terms: Floats
) -> tuple[Floats, float]:
    """The one-step jackknife over clusters, and its degrees of freedom."""
    assert sample.clusters is not None
    codes, of_row = pd.factorize(sample.clusters)[0], bins.places[bins.codes]
    weights = (1.0 if sample.weights is None else sample.weights) / unit
    design, risks = rows.design[:, of_row], fitted[of_row]
    errors, spreads = weights * (sample.is_positive - risks), weights * risks * (1 - risks)
    scores = np.array([sums_by(codes, term * errors) for term in design]).T
    information = rows.information(fitted)
    if len(scores) <= _FEW_CLUSTERS:
        own = [[sums_by(codes, a * spreads * b) for a in design] for b in design]
        information = information - np.transpose(own) * (1 - 1e-6)
    moves = (inverse(information) @ scores[..., None])[..., 0]
    sizes = sums_by(codes, spreads)  # whose effective number is Kish's (1965)
    df = max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1) if len(sizes) > 1 else np.nan
    return (terms * (moves.T @ moves @ terms)).sum(axis=0), df
