"""Observed against predicted risk, and how the risks of each outcome are spread."""

from collections.abc import Mapping
from functools import partial
from itertools import chain, compress, pairwise, zip_longest
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags
from aucdiff.data.keyed_tables import keyed_table, ragged_table
from aucdiff.data.options import check_level
from aucdiff.data.wording import counted, listed, shown
from aucdiff.errors import warn
from aucdiff.inference.calibration_spline import (
    FEW_RISKS,
    RiskCurve,
    RiskSample,
    calibration_curve,
    pooled_curve,
)
from aucdiff.inference.cut_moments import Cuts
from aucdiff.inference.cutoffs import ratio, share_limits
from aucdiff.inference.cuts import CurveSample, Intervals, cut_steps
from aucdiff.inference.designs.follow_up import too_few_at_risk
from aucdiff.inference.problems import Problems
from aucdiff.predictions import Predictions
from aucdiff.summaries.score_columns import (
    ScoreColumn,
    map_columns,
    risks_by_horizon,
    with_horizons,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BARS = 50
# The histograms end at the first of these that no curve passes.
_ENDS = [step / 10**digits for digits in range(6, 0, -1) for step in (1, 2, 5)] + [1.0]


class Calibration:
    """Each model's calibration curve. Made by `calibration`.

    Attributes
    ----------
    points : pandas.DataFrame
        The keys; `predicted`, a risk; and `observed`, the share of positives at that risk, with
        its pointwise `lower` and `upper`. `smoothed` is False where that share is counted, and
        not read off the spline.
    errors : pandas.DataFrame
        The keys, `ici` and `e90`: the mean and the 90th percentile, over the rows, of the distance
        from the risk to the curve. Even a faultless model's are above 0, so they have no test.
    risks : pandas.DataFrame
        The keys; `start` and `end`, the edges of a bin of risks; and the shares of the `positives`
        and of the `negatives` that lie in it. The last bin also holds any risks beyond it.
    notes : list of str
        Sentences on the curves that are missing or not smooth.

    Examples
    --------
    >>> calibration(Predictions([1, 0, 0, 0], [0.4, 0.4, 0.4, 0.4])).errors.round(2)
       model   ici   e90
    0  model  0.15  0.15
    """

    def __init__(self, by_horizon: Mapping[float | None, Problems], level: float) -> None:
        points, errors, notes = {}, {}, []
        for horizon, problems in by_horizon.items():
            found, axes = map_columns(problems, partial(_curves, level)), problems.axes()
            lengths = [np.array([own.points.shape[1] for own in column]) for column in found]
            points[horizon] = ragged_table(axes, lengths, list(map(_points, found)))
            shape = (len(problems.models), problems.class_count, -1, 2)
            ici, e90 = np.reshape([[own.errors for own in x] for x in found], shape).transpose(
                3, 0, 2, 1
            )
            errors[horizon] = keyed_table(axes, {"ici": ici, "e90": e90})
            notes += _notes(problems, found, np.isnan(ici[0]))
        self.points, self.errors = with_horizons(points), with_horizons(errors)
        self.notes = list(dict.fromkeys(notes))
        highest = self.points["predicted"].max()
        end = next((end for end in _ENDS if end >= highest), 1)
        self.risks = with_horizons({key: _histograms(own, end) for key, own in by_horizon.items()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curves with their bands, and beneath them the risks by outcome.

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
        >>> found = calibration(Predictions([1, 0, 0, 0], [0.4, 0.4, 0.4, 0.4]))
        >>> found.plot(Figure().subplots()).get_xlabel()
        'Predicted risk'
        """
        from aucdiff.report.plots.risk import plot_calibration

        return plot_calibration(self.points, self.risks, ax)

    def plot_risks(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's histograms of risk: the positives' upward, the negatives' downward.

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
        >>> found = calibration(Predictions([1, 0, 0, 0], [0.4, 0.4, 0.4, 0.4]))
        >>> found.plot_risks(Figure().subplots()).get_xlabel()
        'Predicted risk'
        """
        from aucdiff.report.plots.risk import plot_risks

        return plot_risks(self.risks, ax)

    def __repr__(self) -> str:
        models = listed(self.errors["model"].unique())
        return f"<Calibration of {models}: see .points, .errors and .plot()>"


def calibration(predictions: Predictions, *, level: float = 0.95) -> Calibration:
    """The share of positives at each predicted risk, as a smooth curve with a band.

    The curve is a logistic fit on a restricted cubic spline of the risk's logit. Firth's penalty
    keeps it finite where the risks separate the classes. Risks of exactly 0 or 1, and those of a
    model with seven or fewer, get their observed share instead. Weights and clusters are honoured.

    Parameters
    ----------
    predictions
        The labels, and probabilities of the positive class.
    level
        The confidence level of the pointwise band.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import numpy as np
    >>> risks, chance = np.random.default_rng(0).random((2, 5000))
    >>> too_high = calibration(Predictions(chance < risks / 2, risks))
    >>> too_high.errors.round(2)
       model   ici   e90
    0  model  0.24  0.45
    """
    level = check_level(level)
    found = Calibration(risks_by_horizon(predictions, "calibration"), level)
    for note in found.notes:
        warn(note)
    return found


def _curves(level: float, column: ScoreColumn) -> list[RiskCurve]:
    """For each segment, pooled over any imputations."""
    if column.copies:
        by_copy = [_curves(level, own) for own in column.copies]
        return [pooled_curve(copies, level) for copies in zip(*by_copy, strict=True)]
    problems, cluster = column.problems, column.problems.predictions.cluster
    clusters = None if cluster is None else problems.arranged(cluster.codes)
    rows = RiskSample(np.asarray(column.scores, float), problems.labels, problems.weights, clusters)
    curves = [calibration_curve(rows.take(slice(*x)), level) for x in pairwise(problems.bounds)]
    for own in compress(curves, too_few_at_risk(problems, 1.0)[problems.dataset_codes]):
        own.points[2:] = np.nan
    # A counted share is the precision of calling just its rows. The first of each segment's go
    # together, then the second, and so on.
    for places in zip_longest(*(np.flatnonzero(~own.is_smoothed) for own in curves)):
        known = [(segment, at) for segment, at in enumerate(places) if at is not None]
        spans = np.full((len(curves), 2), np.nan)
        for segment, at in known:
            spans[segment] = curves[segment].spans[:, at]
        least, most = problems.by_row(spans).T
        is_inside = (rows.risks >= least) & (rows.risks <= most)
        steps = cut_steps(problems, is_inside.astype(float), np.ones(1))
        sample = CurveSample.of(problems, steps, Intervals(level))
        cuts = Cuts(steps.bounds[None, :-1] + 1, sample.segments)
        share = share_limits(sample, cuts, ["precision"], sample.intervals)["precision"]
        for segment, at in known:
            curves[segment].points[2:, at] = share[1:, 0, segment]
    return curves


def _points(curves: list[RiskCurve]) -> dict[str, np.ndarray]:
    points = np.hstack([own.points for own in curves])
    columns = dict(zip(("predicted", "observed", "lower", "upper"), points, strict=True))
    return {**columns, "smoothed": np.concatenate([own.is_smoothed for own in curves])}


def _histograms(problems: Problems, end: float) -> pd.DataFrame:
    def of_column(name: str, class_index: int) -> np.ndarray:
        own = problems.of_class(class_index)
        # The allowance puts 0.58 in the bin that starts there, although 0.58 * 50 is below 29.
        bars = np.multiply(own.scores(name), _BARS / end * (1 + 1e-12), dtype=float).astype(np.intp)
        cells = 2 * np.minimum(bars, _BARS - 1) + own.labels
        if segments > 1:
            cells += own.by_row(2 * _BARS * np.arange(segments))
        return np.bincount(cells, own.weights, 2 * _BARS * segments)

    segments, edges = len(problems.bounds) - 1, np.arange(_BARS + 1) / (_BARS / end)
    shape = (len(problems.models), problems.class_count, segments, _BARS, 2)
    sums = np.reshape(problems.map(of_column), shape).swapaxes(1, 2)
    shares = ratio(sums, sums.sum(axis=3, keepdims=True))
    bins = {"start": edges[:-1], "end": edges[1:]}
    columns = {"positives": shares[..., 1], "negatives": shares[..., 0]}
    return keyed_table([*problems.axes(), bins], columns)


def _notes(problems: Problems, found: list[list[RiskCurve]], lacking: Flags) -> list[str]:
    notes, coarse, classes = [], [], problems.class_count
    if lacking.any():
        notes.append(
            f"There is no calibration curve for {problems.places(lacking) or 'these rows'}, for "
            "want of both positives and negatives."
        )
    for index, name in enumerate(problems.models):
        curves = list(chain(*found[index * classes : (index + 1) * classes]))
        if any(own.points.size and not own.is_smoothed.any() for own in curves):
            coarse.append(name)
        elif certain := sum(own.certain_rows for own in curves):
            notes.append(
                f"{shown(name)} gives {counted(certain, 'row')} a risk of exactly 0 or 1. Their "
                "share of positives is a point apart from its calibration curve."
            )
    if coarse:
        notes.append(
            f"With {FEW_RISKS} or fewer distinct risks between 0 and 1, calibration is shown as "
            f"the share of positives at each, and not as a curve: {listed(coarse)}."
        )
    return notes
