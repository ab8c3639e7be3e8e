"""The front door of inference: from predictions and metrics to their estimates.

Each horizon, and within it each imputation, is analysed on its own. Imputations are then pooled,
and horizons become places.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Floats, Indexes
from aucdiff.data.grouping import members
from aucdiff.data.keyed_tables import Axis
from aucdiff.data.wording import option
from aucdiff.errors import InputError
from aucdiff.inference.designs.between_slices import between_slices
from aucdiff.inference.designs.classes import ClassView, class_average, class_views
from aucdiff.inference.designs.folds import FoldDesign, fold_cautions
from aucdiff.inference.designs.follow_up import FollowUpCounts, check_horizons, follow_up_counts
from aucdiff.inference.designs.imputations import over_imputations, require_same_places
from aucdiff.inference.designs.slices import Slicing
from aucdiff.inference.estimates import Estimates, Method, Replicates, joined_places
from aucdiff.inference.influences import measure_values
from aucdiff.inference.pipeline import Pipeline, notes_on_classes, notes_on_values
from aucdiff.inference.problems import Problems, sampled_units
from aucdiff.inference.units import Units
from aucdiff.metrics.metric import Average, GroupWeights, Metric
from aucdiff.metrics.suitability import check_metrics
from aucdiff.predictions import Predictions

_Job = Callable[[Pipeline, Slicing | None, list[str] | None], list[Estimates]]


class _Copy(NamedTuple):
    """The rows at one horizon, in one imputation."""

    pipeline: Pipeline
    slicing: Slicing | None

    @property
    def places(self) -> Axis:
        return self.pipeline.problems.dataset_axis if self.slicing is None else self.slicing.axis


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

        def copy_of(rows: Predictions) -> _Copy:
            problems, classic = Problems(rows, censored_too=True), method == "classic"
            folds = None if rows.fold is None else FoldDesign(problems, test_train_ratio)
            fitting = [metric.for_outcome(rows.outcome) for metric in metrics]
            pipeline = Pipeline(problems, fitting, folds, self.replicates, classic, group_weights)
            return _Copy(pipeline, Slicing(rows) if rows.slices else None)

        def imputed_copies(rows: Predictions) -> list[_Copy]:
            if rows.imputation is None:
                return [copy_of(rows)]
            copies = [copy_of(rows.take(own)) for own in members(rows.imputation)]
            require_same_places([own.places for own in copies])
            return copies

        horizons = predictions.outcome.horizons
        at_horizons = map(predictions.at_horizon, horizons) if horizons[1:] else [predictions]
        self._copies = list(map(imputed_copies, at_horizons))  # [horizon][imputation]
        shown, self._slicing = self._copies[-1][0]
        self.slice_names = () if self._slicing is None else tuple(self._slicing.names)
        self.problems, self.folds = shown.problems, shown.folds
        bounds = self.problems.bounds
        check_metrics(predictions, metrics, max((bounds[1:] - bounds[:-1]).tolist()))
        if predictions.outcome.has_times:
            check_horizons(predictions, metrics)
        sampled_units(predictions)  # refuses groups that cut across clusters

        self.places = self._copies[0][0].places
        if horizons[1:]:
            axes = [copies[0].places for copies in self._copies]
            sizes = [max(map(len, axis.values()), default=1) for axis in axes]
            joined = {key: np.concatenate([axis[key] for axis in axes]) for key in axes[0]}
            self.places = {"horizon": np.repeat(horizons, sizes), **joined}

    @property
    def problem_count(self) -> int:
        """The segments and slices, times the classes: how many results each pair has."""
        slices = 0 if self._slicing is None else len(self._slicing.order_of_slices)
        return (len(self.problems.bounds) - 1 + slices) * self.problems.class_count

    def estimates(self, pairs: Indexes, notes: list[str] | None = None) -> list[Estimates]:
        """Given `notes`, say there what was left out, and refuse data too thin for any test."""

        def job(own: Pipeline, slicing: Slicing | None, notes: list[str] | None) -> list[Estimates]:
            whole = own.estimates(pairs, notes)
            return whole if slicing is None else slicing.with_slices(own, whole, notes)

        return self._of_each_metric(job, notes)

    def between_slices(self) -> list[Estimates]:
        """In those `places` that are slices, each metric's gaps to the other rows.

        Of `m` models, model `i` is the value in the slice, and `m + i` that in the rest.
        """

        def job(own: Pipeline, slicing: Slicing | None, notes: list[str] | None) -> list[Estimates]:
            assert slicing is not None
            return between_slices(slicing, own)

        return self._of_each_metric(job)

    def follow_up(self) -> FollowUpCounts | None:
        """For times to an event, what became of the rows of each of `places`."""
        if not self.predictions.outcome.has_times:
            return None

        def of_copy(whole: Pipeline, slicing: Slicing | None) -> list[Floats]:
            parts = (
                [whole, *(own.sliced(whole) for own in slicing.breakdowns)] if slicing else [whole]
            )
            found = zip(
                *(follow_up_counts(own.problems, own.repeats) for own in parts), strict=True
            )
            return [np.concatenate(own)[slicing.order if slicing else ...] for own in found]

        by_horizon = []
        for copies in self._copies:
            found = zip(*(of_copy(*own) for own in copies), strict=True)
            by_horizon.append([np.mean(own, axis=0) for own in found])
        return FollowUpCounts._make(map(np.concatenate, zip(*by_horizon, strict=True)))

    def values(self) -> Floats:
        """The first metric for each column, on one test set: with classes, their average."""
        if self.predictions.within is not None or self.average == "micro":
            return self.estimates(np.empty((0, 2), int))[0].models.value[:, 0, -1]
        return self.fold_values(None)[:, 0, -1]

    def fold_values(self, notes: list[str] | None) -> Floats:
        """The only metric's [column, segment, class] values alone, with any class average last."""
        if len(self._copies) > 1 or len(self._copies[0]) > 1:
            raise InputError("Several horizons or imputations need compare.")
        ((view, pipeline),) = self._views(self._copies[0][0].pipeline)
        problems, metrics = replace(pipeline).rows, pipeline.metrics
        measured = measure_values(problems, metrics[0])
        if notes is None and not problems.classes:
            return measured.value
        sizes = Units(problems, None).counts().sizes
        if notes is not None:
            notes += notes_on_classes(problems, sizes, metrics)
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

    def _of_copy(self, copy: _Copy, job: _Job, notes: list[str] | None) -> list[Estimates]:
        found: dict[str, Estimates] = {}
        for view, pipeline in self._views(copy.pipeline):
            slicing = copy.slicing
            if slicing is not None and view.gives == "micro":  # whose rows are others
                slicing = Slicing(view.predictions)
            for kind in pipeline.by_kind():
                for own in job(kind, slicing, notes):
                    name = own.metric.name
                    found[name] = own if view.gives == "all" else view.wanted(own, found)
        return [found[metric.name] for metric in self.metrics]

    def _of_each_metric(self, job: _Job, notes: list[str] | None = None) -> list[Estimates]:
        horizons, by_horizon = self.predictions.outcome.horizons, []
        for index, copies in enumerate(self._copies):
            prefix = f"Horizon {horizons[index]:g}: " if horizons[1:] else ""
            own: list[str] | None = None if notes is None else []
            try:
                found = [self._of_copy(copy, job, own) for copy in copies]
            except InputError as error:
                raise InputError(prefix + error.message) from None
            if notes is not None and own:
                notes += [prefix + note for note in own]
            by_metric = zip(*found, strict=True)
            by_horizon.append(list(map(over_imputations, by_metric)) if found[1:] else found[0])
        if len(by_horizon) == 1:
            return by_horizon[0]
        return [joined_places(of_metric) for of_metric in zip(*by_horizon, strict=True)]
