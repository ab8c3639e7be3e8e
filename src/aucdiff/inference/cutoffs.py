"""The rates of the two-by-two table at cut-offs, and what choosing a cut-off does to a gap."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.special import gammaincinv

from aucdiff.array_types import Flags, Floats
from aucdiff.inference.cut_moments import Cuts
from aucdiff.inference.cuts import SHARES, CurveSample, Intervals, share_metric
from aucdiff.inference.distributions import critical
from aucdiff.inference.estimates import Estimates, SampleInformation, Spread
from aucdiff.inference.units import enough_units
from aucdiff.kernels.jit import inlined, kernel
from aucdiff.metrics.rates import RATES, Calls, Rate

Parts = TypeVar("Parts", Spread, SampleInformation)
# By name, each as [value or lower or upper, cut, place].
Rates = dict[str, Floats]
RATIOS = ("lr_positive", "lr_negative")


def ratio(top: Floats | float, bottom: Floats | float) -> Floats:
    """A quotient that is quietly NaN for 0/0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.divide(top, bottom)


def share_limits(
    sample: CurveSample, cuts: Cuts, names: Sequence[str], intervals: Intervals
) -> Rates:
    """Some of `SHARES`, at thresholds that were fixed in advance."""
    if not sample.is_plain or intervals.is_classic:
        return dict(zip(names, map(intervals.of, sample.at_thresholds(cuts, names)), strict=True))
    # For independent rows of equal weight, the rule of `compare` comes down to a formula in counts.
    calls, found = sample.calls(cuts), {}
    z, poisson = critical(intervals.level), gammaincinv([1, 2], 1 - intervals.level)
    for name in names:
        right, wrong = (calls[cell].ravel() for cell in SHARES[name])
        found[name] = rate = np.empty((3, *cuts.step.shape))
        _binomial(right, wrong, z, *poisson, rate.reshape(3, -1))
        has_limits = enough_units(sample.counts, share_metric(name))[:, 0]
        if not has_limits.all():
            rate[1:, :, ~has_limits[cuts.segment]] = np.nan
    return found


@kernel
def _binomial(
    right: Floats, wrong: Floats, z: float, for_one: float, for_two: float, out: Floats
) -> None:
    """Wilson's limits; but within two rows of an end, Poisson's for so many if that is wider."""
    for at in range(len(right)):
        rows = right[at] + wrong[at]
        reach = z * math.sqrt(right[at] * wrong[at] / rows + z * z / 4) + z * z / 2
        out[0, at] = right[at] / rows
        out[1, at] = _fewest(right[at], reach, for_one, for_two) / rows
        out[2, at] = 1 - _fewest(wrong[at], reach, for_one, for_two) / rows


@inlined
def _fewest(count: float, reach: float, for_one: float, for_two: float) -> float:
    """The lower limit of a count, in a form that is exactly 0 at 0."""
    poisson = for_one if count == 1 else for_two if count == 2 else count
    return min(count * count / (count + reach), poisson)


def rates_at(sample: CurveSample, cuts: Cuts, optimism: Floats | None = None) -> Rates:
    """`SHARES` and `RATIOS`. A lower limit also falls as far as any optimism corrects its value."""
    if sample.clusters or sample.censored:  # the two classes are then not independent
        *shares, of_mean = sample.at_thresholds(cuts, [*SHARES, "balanced_accuracy"])
        rates = dict(zip(SHARES, map(sample.intervals.of, shares), strict=True))
        of_sensitivity, of_specificity = (own.models.variance for own in shares[:2])
        covariance = (of_sensitivity + of_specificity - 4 * of_mean.models.variance) / 2
        correlation = ratio(covariance, np.sqrt(of_sensitivity * of_specificity))
        correlation = np.where(np.isfinite(correlation), correlation, 0.0).clip(-1, 1)
    else:
        rates = share_limits(sample, cuts, list(SHARES), sample.intervals)
        correlation = np.zeros(cuts.step.shape)
    if optimism is not None:
        expected = corrected(sample.calls(cuts), optimism)
        for name, (value, lower, _) in rates.items():
            np.maximum(lower - np.fmax(value - RATES[name].at(expected), 0), 0, out=lower)
    ratios = np.empty((2, 3, *cuts.step.shape))
    both = (rates[name].reshape(3, -1) for name in ("sensitivity", "specificity"))
    _likelihood_ratios(*both, correlation.ravel(), ratios.reshape(2, 3, -1))
    return rates | dict(zip(RATIOS, ratios, strict=True))


def corrected(calls: Calls, optimism: Floats) -> Calls:
    """Once sensitivity and specificity have fallen by their [side] optimism."""
    missed = np.minimum(optimism[0] * (calls.tp + calls.fn), calls.tp)
    alarms = np.minimum(optimism[1] * (calls.fp + calls.tn), calls.tn)
    return Calls(calls.tp - missed, calls.fp + alarms, calls.fn + missed, calls.tn - alarms)


@kernel
def _likelihood_ratios(
    sensitivity: Floats, specificity: Floats, correlation: Floats, out: Floats
) -> None:
    """The positive and the negative ratio, with limits from the rates' (Donner and Zou 2012).

    `correlation` is that of the true-positive rate with the false-positive rate.
    """
    for at in range(len(correlation)):
        tpr, tpr_low, tpr_high = sensitivity[0, at], sensitivity[1, at], sensitivity[2, at]
        tnr, tnr_low, tnr_high = specificity[0, at], specificity[1, at], specificity[2, at]
        r = correlation[at]
        out[0, 0, at], out[1, 0, at] = tpr / (1 - tnr), (1 - tpr) / tnr
        out[0, 1, at] = _least_ratio(tpr, tpr_low, 1 - tnr, 1 - tnr_low, r)
        out[0, 2, at] = 1 / _least_ratio(1 - tnr, 1 - tnr_high, tpr, tpr_high, r)
        out[1, 1, at] = _least_ratio(1 - tpr, 1 - tpr_high, tnr, tnr_high, r)
        out[1, 2, at] = 1 / _least_ratio(tnr, tnr_low, 1 - tpr, 1 - tpr_low, r)


@inlined
def _least_ratio(p: float, p_low: float, q: float, q_high: float, r: float) -> float:
    """The lesser x with (p - x q)^2 = a^2 - 2 r a b x + b^2 x^2."""
    a, b = p - p_low, q_high - q
    square, linear, constant = q * q - b * b, p * q - r * a * b, p * p - a * a
    root = constant / (linear + math.sqrt(abs(linear * linear - square * constant)))
    return 0.0 if (constant <= 0) & (q_high > 0) else root


def predictive_values(prevalence: float, *ratios: Floats) -> Rates:
    """From the two likelihood ratios by Bayes's rule, which carries their limits over."""
    if_called, if_not = (prevalence / (1 - prevalence) * own for own in ratios)  # the odds
    return {"precision": 1 - 1 / (1 + if_called), "npv": 1 / (1 + if_not[[0, 2, 1]])}


def at_prevalence(rate: Rate, prevalence: float) -> Rate:
    """The same rate in a population with this share of positives, which is taken as known."""
    return replace(rate, formula=partial(_reweighted, rate.formula, prevalence))


def _reweighted(formula: Callable[[Calls], Floats], prevalence: float, calls: Calls) -> Floats:
    positive = prevalence / (calls.tp + calls.fn)
    negative = (1 - prevalence) / (calls.fp + calls.tn)
    tp, fp, fn, tn = calls
    return formula(Calls(tp * positive, fp * negative, fn * positive, tn * negative))


def with_optimism(estimates: Estimates, optimism: Floats) -> Estimates:
    """A gap at chosen cut-offs is biased by that in their [model, place, class] optimism."""
    optimism = np.nan_to_num(optimism)
    if optimism.shape[2] > 1:  # the classes' average
        optimism = np.concatenate([optimism, optimism.mean(axis=2, keepdims=True)], axis=2)
    first, second = estimates.pairs.T
    variance = estimates.gaps.variance + (optimism[first] - optimism[second]) ** 2
    return replace(estimates, gaps=replace(estimates.gaps, variance=variance))


def mixed(is_first: Flags, first: Estimates, second: Estimates) -> Estimates:
    """The second, but with the first's gaps where both of a pair's models are flagged."""

    def choose(flags: Flags, one: Parts, other: Parts) -> Parts:
        fields = {name: own for name, own in vars(one).items() if vars(other)[name] is not None}
        return replace(
            other, **{n: np.where(flags, own, vars(other)[n]) for n, own in fields.items()}
        )

    both = is_first[second.pairs[:, 0]] & is_first[second.pairs[:, 1]]
    return replace(
        second,
        models=choose(is_first, first.models, second.models),
        gaps=choose(both, first.gaps, second.gaps),
        information=choose(is_first, first.information, second.information),
    )
