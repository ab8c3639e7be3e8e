"""Observed against predicted risk, and how the risks of each outcome are spread."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from aucdiff.array_types import Floats, Indexes
from aucdiff.data.keyed_tables import ragged_table
from aucdiff.data.options import check_level
from aucdiff.data.wording import counted, listed, shown
from aucdiff.errors import warn
from aucdiff.inference.calibration_spline import (
    FEW_RISKS,
    RiskSample,
    calibration_curve,
    pooled_curve,
)
from aucdiff.inference.cut_moments import Cuts
from aucdiff.inference.cutoffs import ratio, share_limits
from aucdiff.inference.cuts import CurveSample, Intervals, cut_steps
from aucdiff.inference.designs.follow_up import too_few_at_risk
from aucdiff.inference.problems import Problems
from aucdiff.metrics.logistic import sums_by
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
_POINT_COLUMNS = ("predicted", "observed", "lower", "upper")

# One segment's rows of a table.
Rows = dict[str, np.ndarray]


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

    def __init__(self, problems: Problems | Mapping[float | None, Problems], level: float) -> None:
        by_horizon = problems if isinstance(problems, Mapping) else {None: problems}
        points, errors, notes = {}, {}, []
        for horizon, own in by_horizon.items():
            found = map_columns(own, partial(_pooled, level))
            points[horizon] = _table(own, [[part.points for part in column] for column in found])
            errors[horizon] = _table(own, [[part.errors for part in column] for column in found])
            notes += _notes(own, found)
        self.points, self.errors = with_horizons(points), with_horizons(errors)
        self.notes = list(dict.fromkeys(notes))
        highest = self.points["predicted"].max()
        edges = np.arange(_BARS + 1) / (_BARS / next((e for e in _ENDS if e >= highest), 1))
        histograms = partial(_histograms, edges)
        self.risks = with_horizons(
            {key: _table(own, map_columns(own, histograms)) for key, own in by_horizon.items()}
        )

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


class _Segment(NamedTuple):
    points: Rows
    errors: Rows
    certain_rows: int  # with a risk of 0 or 1
    spans: Floats  # as `Smooth.spans`


def _samples(column: ScoreColumn) -> list[RiskSample]:
    problems, cluster = column.problems, column.problems.predictions.cluster
    clusters = None if cluster is None else problems.arranged(cluster.codes)
    whole = RiskSample(
        np.asarray(column.scores, float), problems.labels, problems.weights, clusters
    )
    return [whole.take(slice(*ends)) for ends in pairwise(problems.bounds)]


def _pooled(level: float, column: ScoreColumn) -> list[_Segment]:
    """Over any imputations."""
    first, *others = (_measure(level, own) for own in column.copies or [column])
    if not others:
        return first
    segments = []
    for copies in zip(first, *others, strict=True):
        curves = [np.array([own.points[name] for name in _POINT_COLUMNS]) for own in copies]
        points = dict(zip(_POINT_COLUMNS, pooled_curve(curves, level), strict=True))
        errors = {
            name: np.mean([own.errors[name] for own in copies], axis=0) for name in ("ici", "e90")
        }
        segments.append(copies[0]._replace(points=copies[0].points | points, errors=errors))
    return segments


def _measure(level: float, column: ScoreColumn) -> list[_Segment]:
    problems = column.problems
    segments = [_segment(sample, level) for sample in _samples(column)]
    for own, is_late in zip(
        segments, too_few_at_risk(problems, 1.0)[problems.dataset_codes], strict=True
    ):
        if is_late:
            own.points["lower"][:] = own.points["upper"][:] = np.nan
    # A counted share is the precision of calling just its rows. The first of each segment's go
    # together, then the second, and so on.
    counted_points = [np.flatnonzero(~own.points["smoothed"]) for own in segments]
    for places in zip_longest(*counted_points):
        spans = [
            (1, 0) if at is None else own.spans[:, at]
            for own, at in zip(segments, places, strict=True)
        ]
        least, most = problems.by_row(np.array(spans)).T
        is_inside = (column.scores >= least) & (column.scores <= most)
        steps = cut_steps(problems, is_inside.astype(np.float64), np.ones(1))
        sample = CurveSample.of(problems, steps, Intervals(level))
        rates = share_limits(
            sample, Cuts(steps.bounds[None, :-1] + 1, sample.segments), "precision"
        )
        for own, at, found in zip(segments, places, rates["precision"][:, 0].T, strict=True):
            if at is not None:
                own.points["lower"][at], own.points["upper"][at] = found[1:]
    return segments


def _histograms(edges: Floats, column: ScoreColumn) -> list[Rows]:
    return [_histogram(sample, edges) for sample in _samples(column)]


def _segment(sample: RiskSample, level: float) -> _Segment:
    points, spans, ici, e90 = np.empty((4, 0)), np.empty((2, 0)), np.nan, np.nan
    if sample.is_positive.any() and not sample.is_positive.all():
        points, spans, distances, weights = calibration_curve(sample, level)
        ici = np.average(distances, weights=weights)
        e90 = np.quantile(distances, 0.9 - 1e-9, weights=weights, method="inverted_cdf")
    return _Segment(
        {**dict(zip(_POINT_COLUMNS, points, strict=True)), "smoothed": np.isnan(spans[0])},
        {"ici": np.array([ici]), "e90": np.array([e90])},
        int(np.count_nonzero(sample.risks == 0) + np.count_nonzero(sample.risks == 1)),
        spans,
    )


def _histogram(sample: RiskSample, edges: Floats) -> Rows:
    # The allowance puts 0.58 in the bin that starts there, although 0.58 * 50 is below 29.
    bars: Indexes = (sample.risks * (_BARS / edges[-1] * (1 + 1e-12))).astype(np.intp)
    cells = 2 * np.minimum(bars, _BARS - 1) + sample.is_positive
    sums = sums_by(cells, sample.weights, 2 * _BARS).reshape(_BARS, 2)
    negatives, positives = ratio(sums, sums.sum(axis=0)).T
    return {"start": edges[:-1], "end": edges[1:], "positives": positives, "negatives": negatives}


def _table(problems: Problems, columns: list[list[Rows]]) -> pd.DataFrame:
    names = list(columns[0][0])
    lengths = [np.array([len(rows[names[0]]) for rows in column]) for column in columns]
    parts = [{n: np.concatenate([rows[n] for rows in column]) for n in names} for column in columns]
    return ragged_table(problems.axes(), lengths, parts)


def _notes(problems: Problems, found: list[list[_Segment]]) -> list[str]:
    notes, classes = [], problems.class_count
    lacking = np.array(
        [[np.isnan(s.errors["ici"][0]) for s in column] for column in found[:classes]]
    )
    if lacking.any():
        notes.append(
            f"There is no calibration curve for {problems.places(lacking.T) or 'these rows'}, for "
            "want of both positives and negatives."
        )
    coarse = []
    for index, name in enumerate(problems.predictions.columns):
        segments = [s for column in found[index * classes : (index + 1) * classes] for s in column]
        if any(len(s.points["smoothed"]) and not s.points["smoothed"].any() for s in segments):
            coarse.append(name)
        elif certain := sum(segment.certain_rows for segment in segments):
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
