"""Each model at a cut-off of its own: the two-by-two tables, and the gaps between their rates."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Flags, Floats, Indexes, read_only
from aucdiff.comparison.compare import comparison_of
from aucdiff.comparison.result import Comparison
from aucdiff.data.wording import in_words, option
from aucdiff.errors import InputError
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.cutoffs import at_prevalence, corrected, mixed, with_optimism
from aucdiff.inference.estimates import Estimates, Method
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.rate_at_threshold import rate_at_threshold
from aucdiff.metrics.rates import RATES, Calls
from aucdiff.metrics.registry import find_metric
from aucdiff.predictions import Predictions
from aucdiff.report.results import CutoffResults, Results
from aucdiff.results.settings import Adjustment, Settings
from aucdiff.results.tables import Measurements, Tables, first_pairs
from aucdiff.summaries.operating import FREE_RATE, operating_points
from aucdiff.summaries.score_columns import (
    Thresholds,
    as_test_sets,
    at_each_horizon,
    in_threshold_units,
    numbers,
    refuse_parts,
    thresholds_by_column,
    with_classes,
)

MOST_CUTOFFS = 10
_COMPARED = ("sensitivity", "specificity", "ppv", "npv")


class Cutoffs(Comparison):
    """A `Comparison` of ROC areas, whose reports lead with the cut-offs. Made by `cutoffs`.

    Attributes
    ----------
    points : pandas.DataFrame
        The table of `operating_points`.
    gaps : pandas.DataFrame
        The paired gaps in `sensitivity`, `specificity`, `ppv` and `npv`, each model at its own
        cut-off, in the columns of `differences`. With several cut-offs the metrics are numbered,
        as in `"ppv@cutoff=2"`.

    Examples
    --------
    >>> result = cutoffs(simulate(1, 100, 100, ["excel", "poor_er"]), specificity=0.9)
    >>> result.gaps["metric"].tolist()
    ['sensitivity', 'specificity', 'ppv', 'npv']
    """

    def __init__(self, areas: Comparison, found: CutoffResults) -> None:
        vars(self).update(vars(areas))
        self._found = found
        self.points, self.gaps = found.points, found.rates.tables.differences()

    @property
    def _results(self) -> Results:
        # Each data set has its own cut-offs, so the report does not pool them.
        return replace(super()._results, cutoffs=self._found, pooled=None)


def cutoffs(
    predictions: Predictions,
    *,
    threshold: ArrayLike | Mapping[str, ArrayLike] | None = None,
    sensitivity: ArrayLike | None = None,
    specificity: ArrayLike | None = None,
    best: Literal["youden"] | None = None,
    prevalence: float | None = None,
    reference: str | None = None,
    level: float = 0.95,
    adjust: Adjustment | None = "holm",
    test_train_ratio: float | None = None,
    method: Method = "small-sample",
    seed: int = 0,
) -> Cutoffs:
    """The table of `operating_points` as a report, with the paired gaps between the models' rates.

    Parameters
    ----------
    predictions
        The labels and scores. Each data set gets its own cut-offs, and folds are taken together.
    threshold, sensitivity, specificity, best, prevalence, seed
        As for `operating_points`. Give one of the first four, with up to ten values.
    reference, level, adjust, test_train_ratio, method
        As for `compare`.

    Returns
    -------
    Cutoffs

    Examples
    --------
    >>> result = cutoffs(simulate(1, 100, 100, ["excel", "poor_er"]), best="youden")
    >>> result.points["model"].tolist()
    ['excel', 'poor_er']
    """
    given = {"threshold": threshold, "sensitivity": sensitivity, "specificity": specificity}
    rule = chosen_rule({**given, "best": best})
    settings = Settings.checked("roc_auc", reference, level, adjust=adjust, method=method)
    predictions = in_threshold_units(with_classes(predictions, "cutoffs"), threshold)
    refuse_parts(predictions, "cutoffs")
    rows = as_test_sets(predictions)
    if len(at_each_horizon(rows)) > 1:
        raise InputError(f"A cut-off is for one {option('horizon')}. Give one at a time.")
    count = 1 if rule == "best" else _count(predictions, rule, given[rule])
    points = operating_points(
        rows,
        threshold=threshold,
        sensitivity=sensitivity,
        specificity=specificity,
        best=best,
        prevalence=prevalence,
        level=level,
        method=method,
        seed=seed,
    )
    areas = comparison_of(predictions, settings, test_train_ratio)
    if areas._study.resampling not in ("", "k-fold") and predictions.row_id is None:
        raise InputError(
            "These folds hold rows out more than once, and the cut-offs must know which rows are "
            f"the same. Name them with {option('row_id')}."
        )

    # The table runs by column of scores, data set, class and then cut-off, and has each of them.
    by_cutoff = [
        _AtCutoff(rows, points[number::count], rule, prevalence, settings, number, count)
        for number in range(count)
    ]
    measure = partial(_estimates, by_cutoff)
    of_rates = replace(settings, metrics=tuple(m for own in by_cutoff for m in own.metrics))
    measurements = Measurements(measure(first_pairs(settings, rows.models)), measure)
    rates = Results(Tables(measurements, areas._tables.layout, of_rates), areas._study, [], rows)
    return Cutoffs(areas, CutoffResults(rule, _by_replicate(rows, points), prevalence, rates))


def chosen_rule(options: Mapping[str, object]) -> str:
    """The name of the one option that says where to cut."""
    given = [name for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise InputError(
            f"Say where to cut with {'one' if not given else 'just one'} of "
            f"{in_words([option(name) for name in options])}."
        )
    return given[0]


def _count(predictions: Predictions, rule: str, given: Thresholds | None) -> int:
    """How many cut-offs each model has."""
    if rule == "threshold" and given is not None:
        counts = set(map(len, thresholds_by_column(predictions, given).values()))
    else:
        targets = numbers(given, rule)
        if not all(0 < target < 1 for target in targets):
            raise InputError(f"{option(rule)} must be above 0 and below 1, such as 0.9.")
        counts = {len(targets)}
    if len(counts) > 1:
        raise InputError("Give each model the same number of thresholds, so that they pair up.")
    if (count := counts.pop()) > MOST_CUTOFFS:
        raise InputError(
            f"There are {count:,} cut-offs, and a report takes at most {MOST_CUTOFFS}. "
            "operating_points gives the table for any number."
        )
    return count


def _by_replicate(predictions: Predictions, points: pd.DataFrame) -> pd.DataFrame:
    """With each column of scores named by its model and its replicate."""
    if (replicates := predictions.replicates) is None:
        return points
    keys = {x: (model, name) for model, own in replicates.items() for name, x in own.items()}
    models, names = zip(*map(keys.__getitem__, points["model"]), strict=True)
    named = points.assign(model=models)
    named.insert(1, "replicate", names)
    return named


class _AtCutoff:
    """One cut-off of each model. `points` has a row for each column, data set and class."""

    def __init__(
        self,
        predictions: Predictions,
        points: pd.DataFrame,
        rule: str,
        prevalence: float | None,
        settings: Settings,
        number: int,
        count: int,
    ) -> None:
        self.predictions, self.points, self.rule = predictions, points, rule
        self.rates = {name: RATES[name] for name in _COMPARED}
        if prevalence is not None:
            self.rates |= {name: at_prevalence(RATES[name], prevalence) for name in ("ppv", "npv")}
        self.method, thresholds = settings.method, points["threshold"].unique()
        scored, threshold = predictions, thresholds[0]
        if rule != "threshold" or len(thresholds) > 1:
            scored, threshold = self._calls(), 1.0
        self.metrics: list[Metric] = []
        for name, rate in self.rates.items():
            metric = replace(rate_at_threshold(name, rate, float(threshold)), title=rate.title)
            if count > 1:
                title = f"{rate.title} at cut-off {number + 1}"
                metric = replace(metric, name=f"{name}@cutoff={number + 1}", title=title)
            self.metrics.append(metric)
        self.analysis = Analysis(scored, self.metrics, self.method)

    def estimates(self, pairs: Indexes) -> list[Estimates]:
        found = self.analysis.estimates(pairs)
        if self.analysis.predictions is not self.predictions:
            found = [replace(own, is_copy=None) for own in found]  # equal calls make no copy
        if self.rule == "best":
            return list(map(with_optimism, found, self._optimism()))
        if self.rule in FREE_RATE:
            index = _COMPARED.index(FREE_RATE[self.rule])
            found[index] = self._allowing_for_the_cuts(found[index], pairs)
        return found

    def _allowing_for_the_cuts(self, at_thresholds: Estimates, pairs: Indexes) -> Estimates:
        """A rate that is the curve's at the target gets the test of `compare` for that."""
        target = float(self.points["target"].iloc[0])
        metric = find_metric(f"{FREE_RATE[self.rule]}@{self.rule}={target!r}")
        (on_curve,) = Analysis(self.predictions, [metric], self.method).estimates(pairs)
        is_attained: Flags = np.isclose(on_curve.models.value, at_thresholds.models.value, rtol=0)
        return mixed(is_attained, on_curve, at_thresholds)

    def _optimism(self) -> list[Floats]:
        """For each rate, its apparent less its corrected value, as [model, data set, class]."""
        apparent = Calls(*map(self._column, Calls._fields))
        falls = [self._column(name) - self._column(f"{name}_corrected") for name in FREE_RATE]
        expected = corrected(apparent, np.array(falls))
        by_column = [own.at(apparent) - own.at(expected) for own in self.rates.values()]
        if (replicates := self.analysis.replicates) is None:
            return by_column
        return [np.array([own[at].mean(axis=0) for at in replicates.members]) for own in by_column]

    def _calls(self) -> Predictions:
        """The predictions, with a score of 1 for each row that is called and 0 for the others."""
        predictions, calls = self.predictions, copy.copy(self.predictions)
        dataset = 0 if predictions.dataset is None else predictions.dataset.codes
        calls.scores, calls.logits = {}, False
        calls.lower_is_positive = calls.ranked_worst = frozenset()
        for name, thresholds in zip(predictions.scores, self._column("threshold"), strict=True):
            stored = np.vectorize(partial(predictions.stored_threshold, name), [float])
            is_known = ~np.isnan(thresholds)  # where none is, no row is called
            cuts = np.where(is_known, stored(np.nan_to_num(thresholds)), np.nan)
            calls.scores[name] = tuple(
                read_only((scores >= cuts[dataset, index]).astype(np.float64))
                for index, scores in enumerate(predictions.scores[name])
            )
        return calls

    def _column(self, name: str) -> Floats:
        """As [column of scores, data set, class]."""
        shape = (len(self.predictions.scores), -1, len(self.predictions.classes or [None]))
        return self.points[name].to_numpy(float, na_value=np.nan).reshape(shape)


def _estimates(by_cutoff: list[_AtCutoff], pairs: Indexes) -> list[Estimates]:
    return [estimates for own in by_cutoff for estimates in own.estimates(pairs)]
