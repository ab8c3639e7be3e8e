"""Net benefit over a range of thresholds, beside treating all and treating none."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.keyed_tables import keyed_table
from aucdiff.data.wording import listed, shown
from aucdiff.errors import InputError, warn
from aucdiff.inference.cutoffs import ratio
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.follow_up import too_few_at_risk
from aucdiff.inference.estimates import Estimates, Method
from aucdiff.inference.intervals.evidence import Evidence, weigh
from aucdiff.inference.problems import Problems
from aucdiff.predictions import Predictions
from aucdiff.summaries.score_columns import (
    ScoreColumn,
    checked_intervals,
    map_columns,
    numbers,
    risks_by_horizon,
    with_horizons,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OVER_ALL = ("over_all", "over_all_lower", "over_all_upper")
_COLUMNS = ("net_benefit", "lower", "upper", "treat_all", *_OVER_ALL, "treated")
_HUNDREDTHS = [step / 100 for step in range(1, 100)]
_FINE_STEPS = [step / 10**digits for digits in range(7, 2, -1) for step in range(1, 10)]


class DecisionCurve:
    """Each model's net benefit by threshold. Made by `decision_curve`.

    Attributes
    ----------
    points : pandas.DataFrame
        The keys, `threshold`, and `net_benefit` with its pointwise `lower` and `upper`. Then
        `treat_all`, the net benefit of treating every row (treating none has 0), and `over_all`,
        the model's gain over that, with `over_all_lower` and `over_all_upper`. A model beats both
        defaults where `lower` and `over_all_lower` are above 0. `treated` is the share of the rows
        that reach the threshold; the plot stops where that is 0.
    level : float
        The confidence level of the limits.

    Examples
    --------
    >>> decision_curve(Predictions([1, 0, 0], [0.8, 0.4, 0.1]))
    <DecisionCurve of 'model': see .points and .plot()>
    """

    def __init__(self, points: pd.DataFrame, level: float) -> None:
        self.points, self.level = points, level

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curves with their bands, and the two defaults.

        Parameters
        ----------
        ax
            Where to draw. By default, on a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> found = decision_curve(Predictions([1, 0, 0], [0.8, 0.4, 0.1]))
        >>> found.plot(Figure().subplots()).get_ylabel()
        'Net benefit'
        """
        from aucdiff.report.plots.risk import plot_decision_curves

        return plot_decision_curves(self.points, ax)

    def __repr__(self) -> str:
        return (
            f"<DecisionCurve of {listed(self.points['model'].unique())}: see .points and .plot()>"
        )


def decision_curve(
    predictions: Predictions,
    *,
    thresholds: ArrayLike | None = None,
    level: float = 0.95,
    method: Method = "small-sample",
) -> DecisionCurve:
    """The net benefit of treating the rows whose risk reaches each threshold.

    At a threshold `t`, it is `(TP - FP t / (1 - t)) / n` (Vickers and Elkin 2006). Weights and
    clusters are honoured, and the limits are those of `compare`. To test a gap between two models,
    give `compare` the metric `"net_benefit@threshold=0.2"`, or use `validate`.

    Parameters
    ----------
    predictions
        The labels, and probabilities of the positive class.
    thresholds
        Risks above 0 and below 1. By default, 0.01 to 0.99 in steps of 0.01, with finer ones
        below 0.01 if positives are rare.
    level
        The confidence level of the pointwise band.
    method
        As for `compare`.

    Returns
    -------
    DecisionCurve

    Examples
    --------
    >>> risks = Predictions([1, 1, 0, 0, 0], [0.9, 0.6, 0.5, 0.1, 0.1])
    >>> decision_curve(risks, thresholds=0.2).points[["net_benefit", "treat_all"]]
       net_benefit  treat_all
    0         0.35       0.25
    """
    intervals = checked_intervals(level, method)
    given = None if thresholds is None else risk_thresholds(thresholds, "thresholds")
    tables = {}
    for horizon, problems in risks_by_horizon(predictions, "decision_curve").items():
        points = decision_points(problems, given or default_thresholds(problems), intervals)
        _warn_of_missing_limits(problems, points["lower"].isna().to_numpy())
        tables[horizon] = points
    return DecisionCurve(with_horizons(tables), intervals.level)


def risk_thresholds(given: ArrayLike, name: str) -> list[float]:
    """Each once, in the order given."""
    values = numbers(given, name)
    if outside := [value for value in values if not 0 < value < 1]:
        raise InputError(
            f"A threshold is a risk, so {name} must be above 0 and below 1, such as 0.2; got "
            f"{shown(outside[0])}."
        )
    return list(dict.fromkeys(map(float, values)))


def default_thresholds(problems: Problems) -> list[float]:
    """Hundredths, and finer steps down to about a tenth of the lowest prevalence."""
    classes = map(problems.of_class, range(problems.class_count))
    shares = [np.average(own.labels, weights=own.weights) for own in classes if own.labels.any()]
    least = min(shares, default=1) / 10
    return [value for value in _FINE_STEPS if value >= least] + _HUNDREDTHS


def decision_points(
    problems: Problems,
    thresholds: list[float],
    intervals: Intervals,
    pool: Callable[[Estimates], Evidence] | None = None,
) -> pd.DataFrame:
    """`DecisionCurve.points`. `pool` makes one curve of those of all the data sets."""
    risks, axes = np.array(thresholds)[:, None], problems.axes()
    starts: Indexes = np.arange(len(problems.bounds) - 1)  # each curve's first segment
    if pool is not None:
        starts, axes[1] = starts[:1], {}
    elif intervals.folds is not None:
        starts, axes[1] = intervals.folds.starts, intervals.folds.axis

    def curve(column: ScoreColumn) -> Floats:
        """As [one of `_COLUMNS`, threshold, curve]."""
        sample, cuts = column.at_thresholds(thresholds, intervals)
        estimates = sample.net_benefits(cuts, risks)
        evidence = weigh(estimates, intervals.method) if pool is None else pool(estimates)
        limits, own = evidence.limits, slice(len(risks))
        if pool is None:  # spare those of treating all
            models, information = estimates.models.take(own), estimates.information.take(own)
            alone = replace(estimates, models=models, information=information)
            limits = weigh(alone, intervals.method).limits
        rescaled = [evidence.estimates.models.value, *limits(intervals.level)]
        model = (np.array([x[own, :, 0] for x in rescaled]) - risks) / (1 - risks)
        treat_all = (rescaled[0][own.stop :, :, 0] - risks) / (1 - risks)
        gain = np.array(evidence.gap_test().limits(intervals.level))[..., 0] / (1 - risks)
        tp, fp, fn, tn = np.add.reduceat(sample.calls(cuts), starts, axis=2)
        treated = ratio(tp + fp, tp + fp + fn + tn)
        # Undoing the rescaling must not leave a rounding error where nobody is treated.
        model[0, treated == 0] = 0.0
        return np.array([*model, treat_all, model[0] - treat_all, *gain, treated])

    shape = (len(problems.models), problems.class_count, len(_COLUMNS), len(risks), -1)
    values = np.reshape(map_columns(problems, curve), shape).transpose(2, 0, 4, 1, 3)
    columns = dict(zip(_COLUMNS, values, strict=True))
    return keyed_table([*axes, {"threshold": risks[:, 0]}], columns)


def _warn_of_missing_limits(problems: Problems, lacking: Flags) -> None:
    """`lacking` flags the rows of a table that has as many for each model, segment and class."""
    shape = (len(problems.models), len(problems.bounds) - 1, problems.class_count, -1)
    places = np.asarray(lacking.reshape(shape).all(axis=3).any(axis=0))
    places[too_few_at_risk(problems, 1.0)[problems.dataset_codes]] = False  # which has its own note
    if places.any():
        units = "rows" if problems.predictions.cluster is None else "clusters"
        warn(f"The limits are NaN for {problems.places(places) or 'these rows'}: too few {units}.")
