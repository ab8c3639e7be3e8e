"""ROC and precision-recall curves, as points and as plots."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from aucdiff.array_types import WHOLE, Floats, Indexes, Range
from aucdiff.data.keyed_tables import keyed_table, ragged_table
from aucdiff.data.options import check_choice, check_level, check_range
from aucdiff.data.wording import listed
from aucdiff.errors import InputError, warn
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.folds import FoldDesign, refuse_shared_clusters
from aucdiff.inference.problems import Problems
from aucdiff.inference.units import Units
from aucdiff.kernels.threads import each
from aucdiff.predictions import Predictions
from aucdiff.summaries.bands import CURVES, mean_band, trace
from aucdiff.summaries.score_columns import (
    Column,
    ScoreColumn,
    as_test_sets,
    at_each_horizon,
    map_columns,
    poolable,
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
        self._by_horizon: dict[float | None, Problems] = {}
        for horizon, own in at_each_horizon(predictions).items():
            self._by_horizon[horizon] = problems = problems_with_curves(own, "curves")
            for note in problems.one_class_notes(Units(problems, None).counts().sizes):
                warn(note)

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
        return with_horizons({key: _points(own, box) for key, own in self._by_horizon.items()})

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
        first = next(iter(self._by_horizon.values()))
        is_folded = first.predictions.fold is not None
        datasets = len(first.dataset_starts) if is_folded else 1
        refuse_too_many(len(self._by_horizon) * len(first.models) * first.class_count * datasets)
        lines = [_lines(x, curve, box, level, test_train_ratio) for x in self._by_horizon.values()]
        points, areas, prevalences = zip(*chain(*lines), strict=True)
        horizons = {} if None in self._by_horizon else {"horizon": list(self._by_horizon)}
        axes = [
            {"model": first.models},
            first.class_axis(),
            first.dataset_axis if is_folded else {},
        ]
        keys = keyed_table([horizons, *axes], {})
        keys = keys[sorted(keys, key=horizons.__contains__)]
        traced = Traced(curve, keys, list(points), np.array(areas), np.array(prevalences), box)
        if len(first.bounds) > 2:
            traced = replace(traced, mean_over="folds" if is_folded else "data sets", level=level)
        return plot_traced(traced, ax)

    def __repr__(self) -> str:
        box = "" if self.xlim == self.ylim == WHOLE else f"; xlim={self.xlim}, ylim={self.ylim}"
        models = next(iter(self._by_horizon.values())).models
        return f"<Curves of {listed(models)}{box}: see .points and .plot()>"


def _points(problems: Problems, box: tuple[Range, Range]) -> pd.DataFrame:
    def of_column(column: ScoreColumn) -> list[tuple[Indexes, dict[str, Column]]]:
        steps = column.problems.steps(column.name, 0, every_score=True)
        scores = steps.thresholds(column.scores)

        def of_curve(curve: str) -> tuple[Indexes, dict[str, Column]]:
            lengths, x, y, ends = trace(steps, curve, *box)
            return lengths, {"x": x, "y": y, "threshold": column.shown(scores[ends], ends < 0)}

        return each(of_curve, CURVES, len(scores))

    lengths, columns = zip(*chain(*map_columns(problems, of_column)), strict=True)
    return ragged_table([*problems.axes(), {"curve": CURVES}], lengths, columns)


def _lines(
    problems: Problems,
    curve: Literal["roc", "pr"],
    box: tuple[Range, Range],
    level: float,
    test_train_ratio: float | None,
) -> Iterator[tuple[Floats, float, float]]:
    """Each line's points, area and prevalence. Over data sets or folds, the mean with its band."""
    folds = None
    if len(problems.bounds) > 2:
        problems, folds = _as_folds(problems, test_train_ratio)

    def of_column(column: ScoreColumn) -> Iterable[tuple[Floats, float, float]]:
        sample = column.curve(Intervals(level, folds=folds))
        area, prevalence = sample.steps.area(curve, *box), sample.counts.sizes.prevalence[:, 0]
        if folds is None:
            return [(np.array(trace(sample.steps, curve, thin=True)[1:3]), area[0], prevalence[0])]
        lengths, *rows = mean_band(sample, curve)
        points = np.split(np.array(rows), lengths.cumsum()[:-1], axis=1)
        return zip(points, folds.mean(area, 0), folds.mean(prevalence, 0), strict=True)

    return chain(*map_columns(problems, of_column))


def _as_folds(problems: Problems, test_train_ratio: float | None) -> tuple[Problems, FoldDesign]:
    """Data sets are averaged as folds would be whose models shared no training rows."""
    given = problems.predictions
    if given.fold is None:
        refuse_shared_clusters(problems)
        given = poolable(problems)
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
