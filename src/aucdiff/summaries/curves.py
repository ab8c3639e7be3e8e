"""ROC and precision-recall curves, as points and as plots."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from aucdiff.array_types import WHOLE, Floats, Indexes, Range
from aucdiff.data.keyed_tables import Axis, keyed_table, ragged_table
from aucdiff.data.options import check_choice, check_level, check_range
from aucdiff.data.wording import listed
from aucdiff.errors import InputError, warn
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.folds import FoldDesign, fold_means, refuse_shared_clusters
from aucdiff.inference.problems import Problems, Sizes
from aucdiff.kernels.threads import each
from aucdiff.predictions import Predictions
from aucdiff.summaries.bands import CURVES, mean_band, trace
from aucdiff.summaries.score_columns import (
    Column,
    ScoreColumn,
    as_test_sets,
    at_each_horizon,
    map_columns,
    problems_with_curves,
    with_horizons,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curves(predictions: Predictions) -> "Curves":
    """The ROC and precision-recall curve of each model, data set, fold and class.

    Parameters
    ----------
    predictions
        The labels and scores. Weights are honoured.

    Returns
    -------
    Curves

    Examples
    --------
    >>> points = curves(Predictions([1, 0, 1], [0.9, 0.5, 0.5])).points
    >>> points[points["curve"] == "roc"]
       model curve    x    y  threshold
    0  model   roc  0.0  0.0        NaN
    1  model   roc  0.0  0.5        0.9
    2  model   roc  1.0  1.0        0.5
    """
    return Curves(predictions)


class Curves:
    """ROC and precision-recall curves, or their parts inside a box. Made by `curves`.

    Attributes
    ----------
    xlim, ylim : tuple of float
        The box.

    Examples
    --------
    >>> curves(Predictions([1, 0, 1], [0.9, 0.5, 0.5]))
    <Curves of 'model': see .points and .plot()>
    """

    def __init__(self, predictions: Predictions) -> None:
        self.xlim = self.ylim = WHOLE
        self._by_horizon = {key: _Ranked(own) for key, own in at_each_horizon(predictions).items()}

    @cached_property
    def points(self) -> pd.DataFrame:
        """The keys, `curve`, `x`, `y` and `threshold`, with a row for each distinct score.

        Rows without a threshold start a curve, meet the edge of a part, or follow the bend of
        the precision-recall curve, so that straight lines through all rows are within 0.00025.

        Examples
        --------
        >>> curves(Predictions([1, 0], [0.9, 0.5])).points.query("curve == 'roc'").y.tolist()
        [0.0, 1.0, 1.0]
        """
        box = (self.xlim, self.ylim)
        return with_horizons({key: own.points(box) for key, own in self._by_horizon.items()})

    def part(self, *, xlim: Range = WHOLE, ylim: Range = WHOLE) -> "Curves":
        """What lies inside a box. Its plot shades the box, and gives the areas that `pauc` does.

        Parameters
        ----------
        xlim
            A range of false-positive rates, and of recalls.
        ylim
            A range of true-positive rates, and of precisions.

        Returns
        -------
        Curves

        Examples
        --------
        >>> curves(Predictions([1, 0, 1], [0.9, 0.5, 0.5])).part(xlim=(0, 0.5)).xlim
        (0.0, 0.5)
        """
        part = copy.copy(self)
        vars(part).pop("points", None)
        part.xlim = _overlap(self.xlim, xlim, "xlim")
        part.ylim = _overlap(self.ylim, ylim, "ylim")
        return part

    def plot(
        self,
        curve: Literal["roc", "pr"] = "roc",
        ax: "Axes | None" = None,
        *,
        level: float = 0.95,
        test_train_ratio: float | None = None,
    ) -> "Axes":
        """Draw the curves. Over data sets or folds it draws their mean, with a pointwise band.

        Parameters
        ----------
        curve
            `"roc"` or `"pr"`.
        ax
            Where to draw. By default, on a new pyplot figure.
        level
            The confidence level of the band.
        test_train_ratio
            For folds, as for `auc_ci`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> curves(Predictions([1, 0], [0.9, 0.5])).plot("pr", Figure().subplots()).get_xlabel()
        'Recall'
        """
        from aucdiff.report.plots.curves import Traced, plot_traced
        from aucdiff.report.plots.style import refuse_too_many

        check_choice(curve, "curve", CURVES)
        level, box = check_level(level), (self.xlim, self.ylim)
        first = next(iter(self._by_horizon.values())).problems
        datasets = 1 if first.predictions.fold is None else first.dataset_codes[-1] + 1
        refuse_too_many(len(self._by_horizon) * len(first.models) * first.class_count * datasets)
        found = [
            own.lines(curve, box, level, test_train_ratio) for own in self._by_horizon.values()
        ]
        keys = pd.concat([own.keys for own in found], ignore_index=True)
        if len(found) > 1:
            keys["horizon"] = np.repeat(list(self._by_horizon), [len(own.keys) for own in found])
        points = [line for own in found for line in own.points]
        areas = np.concatenate([own.areas for own in found])
        prevalences = np.concatenate([own.prevalences for own in found])
        traced = Traced(curve, keys, points, areas, prevalences, box, level=level)
        if len(first.bounds) > 2:
            is_folded = first.predictions.fold is not None
            traced = replace(traced, mean_over="folds" if is_folded else "data sets")
        return plot_traced(traced, ax)

    def __repr__(self) -> str:
        box = "" if self.xlim == self.ylim == WHOLE else f"; xlim={self.xlim}, ylim={self.ylim}"
        models = next(iter(self._by_horizon.values())).problems.models
        return f"<Curves of {listed(models)}{box}: see .points and .plot()>"


class _DrawnCurves(NamedTuple):
    """As the fields of `Traced`."""

    keys: pd.DataFrame
    points: list[Floats]
    areas: Floats
    prevalences: Floats


class _Ranked:
    """The curves at one horizon, or without any."""

    def __init__(self, predictions: Predictions) -> None:
        self.problems = problems = problems_with_curves(predictions, "curves")
        self.steps = problems.map(problems.steps)
        for steps in self.steps:
            steps.cells = steps.keys = None  # a plot needs the counts alone
        self.sizes = Sizes([steps.frame for steps in self.steps[: problems.class_count]])
        for note in problems.one_class_notes(self.sizes):
            warn(note)

    def points(self, box: tuple[Range, Range]) -> pd.DataFrame:
        def of_column(column: ScoreColumn) -> list[tuple[Indexes, dict[str, Column]]]:
            steps = column.problems.steps(column.name, 0, every_score=True)
            scores = steps.thresholds(column.scores)

            def of_curve(curve: str) -> tuple[Indexes, dict[str, Column]]:
                lengths, x, y, ends = trace(steps, curve, *box)
                return lengths, {"x": x, "y": y, "threshold": column.shown(scores[ends], ends < 0)}

            return each(of_curve, CURVES, len(scores))

        found = [part for parts in map_columns(self.problems, of_column) for part in parts]
        lengths, columns = zip(*found, strict=True)
        return ragged_table([*self.problems.axes(), {"curve": CURVES}], lengths, columns)

    def lines(
        self,
        curve: Literal["roc", "pr"],
        box: tuple[Range, Range],
        level: float,
        test_train_ratio: float | None,
    ) -> _DrawnCurves:
        """Over data sets or folds, the mean curve with its band."""
        problems = self.problems
        starts: Indexes = np.zeros(1, np.intp)
        group_axis: Axis = {}
        found: Sequence[tuple[np.ndarray, ...]]
        if len(problems.bounds) > 2:
            problems, folds = _as_folds(problems, test_train_ratio)
            starts, group_axis, intervals = folds.starts, folds.axis, Intervals(level, folds=folds)
            found = map_columns(problems, lambda own: mean_band(own.curve(intervals), curve))
        else:
            found = [trace(steps, curve, thin=True)[:3] for steps in self.steps]
        points: list[Floats] = []
        for lengths, *rows in found:
            points += np.split(np.array(rows), np.cumsum(lengths)[:-1], axis=1)
        ratios = np.zeros(len(starts))
        areas = [fold_means(steps.area(curve, *box), starts, ratios)[0] for steps in self.steps]
        keys = keyed_table([{"model": problems.models}, problems.class_axis(), group_axis], {})
        prevalences = fold_means(self.sizes.prevalence, starts, ratios)[0]
        return _DrawnCurves(keys, points, np.concatenate(areas), prevalences)


def _as_folds(problems: Problems, test_train_ratio: float | None) -> tuple[Problems, FoldDesign]:
    """Data sets are averaged as folds would be whose models shared no training rows."""
    given = problems.predictions
    if given.fold is None:
        refuse_shared_clusters(problems)
        own = as_test_sets(given, is_pooled=True)
        own.fold, own.cluster, own.row_id = given.dataset, given.cluster, None
        problems, test_train_ratio = Problems(own), 0.0
    return problems, FoldDesign(problems, test_train_ratio)


def _overlap(current: Range, limits: Range, name: str) -> Range:
    low, high = check_range(limits, name)
    if low >= current[1] or high <= current[0]:
        raise InputError(
            f"{name} ({low:g}, {high:g}) lies outside this part's {current}. "
            "Take the part from the whole curves."
        )
    return max(low, current[0]), min(high, current[1])
