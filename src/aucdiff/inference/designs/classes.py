"""The scores that each metric judges, and the average over several classes or labels."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeGuard

import numpy as np

from aucdiff.array_types import Floats, Scores
from aucdiff.data.grouping import Grouping
from aucdiff.data.outcomes.classes import Binary
from aucdiff.inference.estimates import Estimates, merged
from aucdiff.inference.problems import Sizes
from aucdiff.inference.units import Units
from aucdiff.metrics.from_means import AsGiven, MeanMetric, OverClasses
from aucdiff.metrics.metric import Average, Metric
from aucdiff.metrics.rate_at_found_cut import RateAtFoundCut
from aucdiff.metrics.rate_at_threshold import Called, RateAtThreshold
from aucdiff.metrics.rates import accuracy, balanced_accuracy, matthews_correlation
from aucdiff.metrics.several_classes import (
    MatthewsCorrelation,
    confusion_cells,
    mean_recall,
    plain_accuracy,
    predicted_classes,
    top_classes,
)
from aucdiff.predictions import Predictions


class ClassView(NamedTuple):
    """Predictions in the form that some metrics read."""

    predictions: Predictions
    metrics: Sequence[Metric]
    # For one metric whose terms the scores now are: its baseline in each of some data sets.
    baseline: Callable[[Grouping | None], Floats] | None = None
    # What is wanted of its estimates: everything, only the average, or another view's average.
    gives: Literal["all", "average", "micro"] = "all"

    def wanted(self, estimates: Estimates, earlier: Mapping[str, Estimates]) -> Estimates:
        """Where it does not give all. `earlier` are those of the views before it, by metric."""
        if self.gives == "average":
            return merged([estimates], _only_the_average)
        return _with_micro_average(earlier[estimates.metric.name], estimates)


def class_views(
    predictions: Predictions, metrics: Sequence[Metric], average: Average = "macro"
) -> list[ClassView]:
    if predictions.classes and average != "macro":
        metrics = [replace(metric, average=average) for metric in metrics]
    views = [ClassView(predictions, metrics)]
    if predictions.classes and not predictions.several_labels:
        views = _of_exclusive_classes(predictions, metrics)
    elif predictions.logits and (risks := list(filter(_reads_risks, metrics))):
        others = [metric for metric in metrics if metric not in risks]
        views = [ClassView(predictions, others), ClassView(predictions.probabilities(), risks)]
    views = [view for view in views if view.metrics]
    if average == "micro":
        by_class = [view for view in views if view.predictions.classes and view.gives == "all"]
        views += [
            ClassView(_stacked(own.predictions), own.metrics, gives="micro") for own in by_class
        ]
    return views


def _of_exclusive_classes(predictions: Predictions, metrics: Sequence[Metric]) -> list[ClassView]:
    by_score: list[Metric] = []
    by_call: list[Metric] = []
    views = []
    for metric in metrics:
        if isinstance(metric, RateAtFoundCut) and metric.axis == "rank":
            metric = top_classes(metric, len(predictions.classes or ()))
        elif _is_at_call(metric) and metric.rate.formula is accuracy:
            metric = plain_accuracy(metric)
        if isinstance(metric, MeanMetric) and (how := metric.over_classes) is not None:
            bound = None if metric.term.bound is None else how.range[1]
            term = AsGiven(bound=bound, cap=metric.term.cap)
            mean = metric.in_family(MeanMetric, range=how.range, term=term)
            views.append(_of_terms(predictions, mean, how))
        elif not _is_at_call(metric):
            by_score.append(metric)
        elif metric.rate.formula is balanced_accuracy:
            views.append(ClassView(_as_calls(predictions), [mean_recall(metric)], gives="average"))
        elif metric.rate.formula is matthews_correlation:
            how = OverClasses(confusion_cells, lambda shares: np.zeros(len(shares)), metric.range)
            correlation = metric.in_family(MatthewsCorrelation, strata="any")
            views.append(_of_terms(predictions, correlation, how))
        else:
            by_call.append(replace(metric, exclusive=True))
    if by_call:
        views.append(ClassView(_as_calls(predictions), by_call))
    return [ClassView(predictions, by_score), *views]


def _reads_risks(metric: Metric) -> bool:
    """Of logits. A threshold that could be a probability is one, as it is for net benefit."""
    if isinstance(metric, MeanMetric) and isinstance(metric.term, Called):
        return 0 < metric.term.threshold < 1
    return metric.needs == "probabilities"


def _is_at_call(metric: Metric) -> TypeGuard[RateAtThreshold]:
    return isinstance(metric, RateAtThreshold) and metric.at_predicted_class


def with_scores(
    predictions: Predictions, scores: Iterable[tuple[str, Iterable[Scores]]]
) -> Predictions:
    """From each column's name, and its new scores for each class."""
    rescored = copy.copy(predictions)
    rescored.scores = {name: tuple(columns) for name, columns in scores}
    rescored.lower_is_positive = frozenset()
    return rescored


def _as_calls(predictions: Predictions) -> Predictions:
    classes = np.arange(len(predictions.classes or ()))[:, None]
    calls = ((name, predicted_classes(own) == classes) for name, own in predictions.scores.items())
    return with_scores(predictions, calls)


def _of_terms(predictions: Predictions, metric: Metric, how: OverClasses) -> ClassView:
    """The commonest class stands against the rest, which only tells how thin the sample is."""
    terms = _two_classes(predictions)
    terms.labels = predictions.labels != np.bincount(predictions.labels).argmax()
    terms.scores = {
        name: (how.terms(predictions.labels, columns),)
        for name, columns in predictions.scores.items()
    }
    return ClassView(terms, [metric], lambda dataset: how.baseline(_shares(predictions, dataset)))


def _two_classes(predictions: Predictions) -> Predictions:
    two = copy.copy(predictions)
    two.classes, two.several_labels = None, False
    two.outcome = Binary(predictions.outcome.name, True)
    return two


def _stacked(predictions: Predictions) -> Predictions:
    """One two-class problem of every row with every class. A row's entries are a cluster."""
    labels, count = predictions.labels, len(predictions.classes or ())
    if not predictions.several_labels:
        labels = labels == np.arange(count)[:, None]
    known = labels.ravel() >= 0
    rows = np.tile(np.arange(len(predictions), dtype=np.int32), count)[known]
    design = _two_classes(predictions)
    design.labels, design.scores = np.zeros(len(predictions), bool), {}
    if design.cluster is None and design.within is None:
        design.cluster = Grouping(*np.tile(np.arange(len(predictions), dtype=np.int32), (2, 1)))
    stacked = design.take(rows)
    stacked.labels = labels.ravel()[known] == 1
    stacked.scores = {
        name: (np.concatenate(columns)[known],) for name, columns in predictions.scores.items()
    }
    return stacked


def _only_the_average(parts: Sequence[np.ndarray], axis: int) -> np.ndarray:
    (values,) = parts
    if not _is_rows(values, axis):
        return values[..., -1:]
    # As in `_of_terms`, the sides are the rows outside the commonest class, and those in it.
    commonest = values[..., 0].argmax(axis=1)[:, None, None]
    return np.take_along_axis(values, commonest, axis=1)[..., ::-1]


def _is_rows(values: np.ndarray, axis_of_places: int) -> bool:
    """`Estimates.rows` is the one array whose classes are not its last axis."""
    return axis_of_places == 0 and values.ndim == 3


def _with_micro_average(by_class: Estimates, micro: Estimates) -> Estimates:
    def joined(parts: Sequence[np.ndarray], axis: int) -> np.ndarray:
        own, average = parts
        return own if _is_rows(own, axis) else np.concatenate([own[..., :-1], average], axis=-1)

    found = merged([by_class, micro], joined)
    # A constant prediction may differ between the classes, which the stacked rows do not show.
    return found if found.metric.needs == "ranks" else replace(found, baseline=by_class.baseline)


def _shares(predictions: Predictions, dataset: Grouping | None) -> Floats:
    """Each class's share of the weight, as [data set, class]."""
    classes = len(predictions.classes or ())
    datasets = 1 if dataset is None else len(dataset.names)
    codes = predictions.labels + (0 if dataset is None else dataset.codes.astype(int) * classes)
    weight = np.bincount(codes, predictions.weights, datasets * classes).reshape(datasets, classes)
    total = weight.sum(axis=1, keepdims=True)
    return weight / np.where(total > 0, total, np.nan)


def class_average(metric: Metric, values: Floats, sizes: Sizes) -> Floats:
    """Of [..., segment, class] values, with a last axis of length one."""
    values = _as_counted(metric, values)
    terms = np.where(sizes.usable, values, 0.0) * sizes.shares(metric.average)
    return terms.sum(axis=-1, keepdims=True)


def _as_counted(metric: Metric, values: Floats) -> Floats:
    if metric.undefined_counts_as is None:
        return values
    return np.where(np.isnan(values), metric.undefined_counts_as, values)


def influence_of_shares(metric: Metric, values: Floats, units: Units, sizes: Sizes) -> Floats:
    """What each [column, unit] does to a weighted average by adding to its classes' shares."""
    distances = _as_counted(metric, values) - class_average(metric, values, sizes)
    total = (sizes.weight[..., 0] * sizes.usable).sum(axis=1, keepdims=True)
    pulls = np.nan_to_num(distances * sizes.usable / np.where(total > 0, total, np.inf))
    found = np.zeros((len(values), units.bounds[-1]))
    for index in range(values.shape[-1]):
        own = units.of_class(index)
        weights = own.problems.labels * (1.0 if (w := own.problems.weights) is None else w)
        found += units.by_unit(pulls[..., index]) * np.bincount(
            own.row_units(), weights, found.shape[1]
        )
    return found
