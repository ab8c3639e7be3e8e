"""The front door of inference: from predictions and metrics to their estimates.

Each horizon, and within it each imputation, is analysed on its own. Imputations are then pooled,
and horizons become places.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from aucdiff.array_types import Floats, Indexes
from aucdiff.data.grouping import members
from aucdiff.data.keyed_tables import Axis
from aucdiff.data.wording import option
from aucdiff.errors import InputError
from aucdiff.inference.designs.classes import ClassView, class_average, class_views
from aucdiff.inference.designs.folds import FoldDesign, fold_cautions
from aucdiff.inference.designs.follow_up import FollowUpCounts, check_horizons, follow_up_counts
from aucdiff.inference.designs.imputations import over_imputations
from aucdiff.inference.designs.slices import Slicing, between_slices, slice_names, with_slices
from aucdiff.inference.estimates import Estimates, Method, Replicates, joined_places
from aucdiff.inference.influences import measure_values
from aucdiff.inference.pipeline import Pipeline, notes_on_values
from aucdiff.inference.problems import Problems, sampled_units
from aucdiff.inference.units import Units
from aucdiff.metrics.metric import Average, GroupWeights, Metric
from aucdiff.metrics.suitability import check_metrics
from aucdiff.predictions import Predictions

_Job = Callable[[Pipeline, list[str] | None], list[Estimates]]


class Analysis:
    """Predictions whose design has been checked, ready to give estimates for any pairs.

    `problems`, `folds` and `slice_names` are those of the last horizon and the first imputation.
    """

    def __init__(
        self,
        predictions: Predictions,
        metrics: Sequence[Metric],
        method: Method,
        test_train_ratio: float | None = None,
        *,
        average: Average = "macro",
        group_weights: GroupWeights | None = None,
    ) -> None:
        if predictions.fold is None and test_train_ratio is not None:
            raise InputError(
                f"{option('test_train_ratio')} concerns folds, but there are none: give "
                f"{option('fold')}."
            )
        self.predictions, self.metrics, self.average = predictions, metrics, average
        self.replicates = None
        if predictions.replicates is not None:
            self.replicates = Replicates.named(predictions.replicates, predictions.columns)

        def pipeline_of(rows: Predictions) -> Pipeline:
            problems, classic = Problems(rows, censored_too=True), method == "classic"
            folds = None if rows.fold is None else FoldDesign(problems, test_train_ratio)
            fitting = [metric.for_outcome(rows.outcome) for metric in metrics]
            return Pipeline(problems, fitting, folds, self.replicates, classic, group_weights)

        horizons = predictions.outcome.horizons
        at_horizons = map(predictions.at_horizon, horizons) if len(horizons) > 1 else [predictions]
        # As [horizon][imputation].
        self._pipelines = [list(map(pipeline_of, _imputed(rows))) for rows in at_horizons]
        axes = list(map(_places, self._pipelines))
        self.places = _by_horizon(horizons, axes) if len(axes) > 1 else axes[0]
        self.problems, self.folds = self._pipelines[-1][0].problems, self._pipelines[-1][0].folds
        self.slice_names: tuple[str, ...] = ()
        bounds, slices = self.problems.bounds, 0
        if predictions.slices:
            self.slice_names = slice_names(self.problems.predictions)
            slices = len(axes[-1]["slice"]) - len(self.problems.dataset_starts)
        # How many results each pair has: one for each segment or slice, and each class.
        self.problem_count = (len(bounds) - 1 + slices) * self.problems.class_count

        check_metrics(predictions, metrics, max((bounds[1:] - bounds[:-1]).tolist()))
        if predictions.outcome.has_times:
            check_horizons(predictions, metrics)
        sampled_units(predictions)  # refuses groups that cut across clusters

    def estimates(self, pairs: Indexes, notes: list[str] | None = None) -> list[Estimates]:
        """Given `notes`, say there what was left out, and refuse data too thin for any test."""
        job = with_slices if self.predictions.slices else Pipeline.estimates
        return self._of_each_metric(lambda pipeline, own: job(pipeline, pairs, own), notes)

    def between_slices(self) -> list[Estimates]:
        """In those `places` that are slices, each metric's gaps to the other rows.

        Of `m` models, model `i` is the value in the slice, and `m + i` that in the rest.
        """
        return self._of_each_metric(lambda pipeline, _: between_slices(pipeline))

    def follow_up(self) -> FollowUpCounts | None:
        """For times to an event, what became of the rows of each of `places`."""
        if not self.predictions.outcome.has_times:
            return None

        def of_places(whole: Pipeline) -> list[Floats]:
            slicing = Slicing(whole.problems.predictions)
            parts = [whole, *(own.sliced(whole) for own in slicing.breakdowns)]
            found = [follow_up_counts(own.problems, own.repeats) for own in parts]
            return [np.concatenate(own)[slicing.order] for own in zip(*found, strict=True)]

        by_horizon = [
            [np.mean(own, axis=0) for own in zip(*map(of_places, imputed), strict=True)]
            for imputed in self._pipelines
        ]
        return FollowUpCounts._make(map(np.concatenate, zip(*by_horizon, strict=True)))

    def values(self) -> Floats:
        """The first metric for each column, on one test set: with classes, their average."""
        if self.predictions.within is not None or self.average == "micro":
            return self.estimates(np.empty((0, 2), int))[0].models.value[:, 0, -1]
        return self.fold_values(None)[:, 0, -1]

    def fold_values(self, notes: list[str] | None) -> Floats:
        """The only metric's [column, segment, class] values alone, with any class average last."""
        if len(self._pipelines) > 1 or len(self._pipelines[0]) > 1:
            raise InputError("Several horizons or imputations need compare.")
        ((view, pipeline),) = self._views(self._pipelines[0][0])
        problems, metrics = pipeline.rows, pipeline.metrics
        measured = measure_values(problems, metrics[0])
        if notes is None and not problems.classes:
            return measured.value
        sizes = Units(problems, None).counts().sizes
        if notes is not None:
            notes += problems.one_class_notes(sizes, metrics)
            notes += notes_on_values([measured], sizes, problems.axes())
            if self.folds is not None:
                notes += fold_cautions(metrics, self.folds, sizes, pipeline.classic)
        if not problems.classes:
            return measured.value
        average = class_average(measured.metric, measured.value, sizes)
        return average if view.gives == "average" else np.concatenate([measured.value, average], -1)

    def _views(self, pipeline: Pipeline) -> list[tuple[ClassView, Pipeline]]:
        given = pipeline.problems.predictions
        if not given.classes and not given.logits:
            return [(ClassView(given, pipeline.metrics), pipeline)]
        found = []
        for view in class_views(given, pipeline.metrics, self.average):
            own = replace(pipeline, metrics=view.metrics, baseline=view.baseline)
            if view.predictions is not given:
                own = own.on(Problems(view.predictions, censored_too=True))
            found.append((view, own))
        return found

    def _of_views(self, whole: Pipeline, job: _Job, notes: list[str] | None) -> list[Estimates]:
        found: dict[str, Estimates] = {}
        for view, pipeline in self._views(whole):
            for own in chain(*(job(kind, notes) for kind in pipeline.by_kind())):
                found[own.metric.name] = own if view.gives == "all" else view.wanted(own, found)
        return [found[metric.name] for metric in self.metrics]

    def _of_each_metric(self, job: _Job, notes: list[str] | None = None) -> list[Estimates]:
        horizons, by_horizon = self.predictions.outcome.horizons, []
        for index, imputed in enumerate(self._pipelines):
            prefix = f"Horizon {horizons[index]:g}: " if len(horizons) > 1 else ""
            own: list[str] | None = None if notes is None else []
            try:
                found = [self._of_views(pipeline, job, own) for pipeline in imputed]
            except InputError as error:
                raise InputError(prefix + error.message) from None
            if notes is not None and own:
                notes += [prefix + note for note in own]
            pooled = map(over_imputations, zip(*found, strict=True))
            by_horizon.append(list(pooled) if len(found) > 1 else found[0])
        if len(by_horizon) == 1:
            return by_horizon[0]
        return [joined_places(of_metric) for of_metric in zip(*by_horizon, strict=True)]


def _imputed(rows: Predictions) -> Iterable[Predictions]:
    return [rows] if rows.imputation is None else map(rows.take, members(rows.imputation))


def _places(imputed: Sequence[Pipeline]) -> Axis:
    """Those that all the imputations have."""
    first, *others = (
        Slicing(rows.predictions).axis if rows.predictions.slices else rows.dataset_axis
        for rows in (own.problems for own in imputed)
    )
    for key, names in first.items():
        if not all(np.array_equal(names, own[key]) for own in others):
            raise InputError(
                f"A level of {option('slices' if key == 'slice' else key)} is in some imputations "
                "and not in others, so they cannot be pooled. Merge the rare levels, or leave that "
                "column out."
            )
    return first


def _by_horizon(horizons: Sequence[float], axes: Sequence[Axis]) -> Axis:
    sizes = [max(map(len, axis.values()), default=1) for axis in axes]
    joined = {key: np.concatenate([axis[key] for axis in axes]) for key in axes[0]}
    return {"horizon": np.repeat(horizons, sizes), **joined}
