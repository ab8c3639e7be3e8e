"""The steps that a study's design calls for, in order, and notes on what they leave out.

censoring -> rows or groups -> each segment, with the class average -> folds -> replicates
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.grouping import Grouping
from aucdiff.data.keyed_tables import Axis
from aucdiff.data.wording import counted, shown
from aucdiff.inference.copies import with_copies
from aucdiff.inference.designs import follow_up
from aucdiff.inference.designs.folds import (
    FoldDesign,
    fold_cautions,
    notes_on_folds,
    over_folds,
    over_repeats,
    with_repeats_as_folds,
)
from aucdiff.inference.designs.groups import measure_within
from aucdiff.inference.designs.one_test_set import on_test_sets
from aucdiff.inference.designs.replicates import over_replicates
from aucdiff.inference.estimates import Contrasts, Estimates, Replicates
from aucdiff.inference.influences import MetricMoments, measure_rows
from aucdiff.inference.problems import Problems, Sizes, places, sampled_units
from aucdiff.inference.units import SampleCounts, Units, require_units
from aucdiff.metrics.metric import GroupWeights, Metric


@dataclass
class Pipeline:
    """Some metrics on the rows of one horizon and imputation. Run one of its `by_kind`."""

    problems: Problems  # with any censored rows
    metrics: Sequence[Metric]
    folds: FoldDesign | None
    replicates: Replicates | None
    classic: bool
    group_weights: GroupWeights | None
    baseline: Callable[[Grouping | None], Floats] | None = None  # as `ClassView.baseline`

    def on(self, problems: Problems, datasets: Indexes | slice = slice(None)) -> "Pipeline":
        """The same steps for other rows, whose places lie in these data sets."""
        folds = None if self.folds is None else self.folds.for_slices(problems, datasets)
        return replace(self, problems=problems, folds=folds)

    def by_kind(self) -> list["Pipeline"]:
        """A pipeline for each set of metrics that read the rows in the same way."""
        kinds: dict[tuple[bool, bool], list[Metric]] = {}
        for metric in self.metrics:
            kinds.setdefault((self._pools_folds(metric), metric.reads_times), []).append(metric)
        found = []
        for (pools_folds, _), metrics in kinds.items():
            own = replace(self, metrics=metrics)
            if pools_folds and self.folds is not None:
                pooled = with_repeats_as_folds(self.problems.predictions, self.folds)
                own = own.on(Problems(pooled, censored_too=True))
            found.append(own)
        return found

    def _pools_folds(self, metric: Metric) -> bool:
        """A fit to a small fold is far off on average, so calibration pools the folds."""
        return self.folds is not None and metric.best == "ideal"

    @cached_property
    def rows(self) -> Problems:
        """Those that the metrics read."""
        return self.problems if self.metrics[0].reads_times else self.problems.at_horizon

    @cached_property
    def units(self) -> Units:
        return Units(self.rows, sampled_units(self.problems.predictions))

    @property
    def repeats(self) -> Floats | float:
        """How often each data set's rows are held out."""
        return 1.0 if self.folds is None else self.folds.repeats

    @cached_property
    def is_late(self) -> Flags | None:
        """As `too_few_at_risk`. None unless a metric is weighted for censoring."""
        if self.problems.censoring is None or not any(x.weighs_censoring for x in self.metrics):
            return None
        return follow_up.too_few_at_risk(self.problems, self.repeats)

    def contrasts(self, pairs: Indexes) -> Contrasts:
        if self.replicates is None:
            return Contrasts(len(self.problems.models), pairs)
        return self.replicates.contrasts(pairs)

    def estimates(self, pairs: Indexes, notes: list[str] | None = None) -> list[Estimates]:
        """For each metric. Given `notes`, also refuse data too thin for any test."""
        counts = self.units.counts()
        if notes is not None:
            notes += self._notes_on_rows(counts)
        measured, found = self.measure(self.units, counts, self.contrasts(pairs))
        if notes is not None:
            notes += self._notes_on_results(measured, counts.sizes)
        found = [self.over_segments(own, counts.sizes, pairs) for own in found]
        if self.baseline is not None:
            found[0].baseline = self.baseline(self.problems.predictions.dataset)[:, None]
        return with_copies(found, self.problems) if self.replicates is None else found

    def measure(
        self, units: Units, counts: SampleCounts, contrasts: Contrasts
    ) -> tuple[list[MetricMoments], list[Estimates]]:
        """Each metric, for the columns in each segment."""
        if self.problems.predictions.within is None:
            measured = measure_rows(units, counts, self.metrics, contrasts, self.classic)
        else:
            measured = measure_within(units, counts, self.metrics, contrasts, self.group_weights)
        return measured, [on_test_sets(x, counts, contrasts.pairs, self.classic) for x in measured]

    def over_segments(self, found: Estimates, sizes: Sizes, pairs: Indexes) -> Estimates:
        """From the columns in each segment to the models in each data set."""
        if self.folds is not None:
            folds = self.folds.for_slices(self.rows)
            if self._pools_folds(found.metric):
                found = over_repeats(found, folds)
            else:
                found = over_folds(found, folds, sizes, self.classic)
        if self.replicates is not None:
            found = over_replicates(found, self.replicates, pairs)
        if self.problems.censoring is not None:
            follow_up.count_censored(found, self.problems, self.repeats)
            follow_up.withhold_verdicts(found, self.is_late)
        return found

    def _notes_on_rows(self, counts: SampleCounts) -> list[str]:
        problems, notes = self.problems, []
        if self.is_late is not None:
            notes += follow_up.notes_on_late_horizon(problems, self.is_late, self.repeats)
            notes += follow_up.notes_on_informative_censoring(problems, self.repeats)
        if self.folds is None or self._pools_folds(self.metrics[0]):
            given = problems.predictions
            noun = "clusters" if sampled_units(given) is given.cluster else "groups"
            for metric in {metric.strata: metric for metric in reversed(self.metrics)}.values():
                notes += require_units(counts, problems.places, noun, metric)
        return notes

    def _notes_on_results(self, measured: Sequence[MetricMoments], sizes: Sizes) -> list[str]:
        notes = self.problems.one_class_notes(sizes, self.metrics)
        notes += notes_on_values(measured, sizes, self.problems.axes())
        if self.folds is not None and not self._pools_folds(self.metrics[0]):
            for own in measured:
                notes += notes_on_folds(own.metric, own.value, sizes, self.folds)
            notes += fold_cautions(self.metrics, self.folds, sizes, self.classic)
        return notes


def notes_on_values(
    measured: Sequence[MetricMoments], sizes: Sizes, axes: Sequence[Axis]
) -> list[str]:
    """Values that are undefined although the rows are there, and rows or groups left out."""
    (models,), notes = axes[0].values(), []
    for own in measured:
        if np.count_nonzero(undefined := np.isnan(own.value[: len(models)])):
            notes += _undefined(own.metric, undefined & (own.metric.needed(sizes.rows) > 0), axes)
    for own in measured:
        if own.capped_rows is not None:
            notes += [
                f"Model {shown(model)} gives {counted(int(rows), 'row')} {own.metric.cap_note}."
                for model, rows in zip(models, own.capped_rows, strict=True)
                if rows
            ]
        if own.groups_left_out:
            notes.append(
                f"For {own.metric.title}, {counted(own.groups_left_out, 'group')} in which it is "
                f"undefined {'is' if own.groups_left_out == 1 else 'are'} left out"
                f"{' of a class, at most' if axes[2] else ''}."
            )
    return notes


def _undefined(metric: Metric, flags: Flags, axes: Sequence[Axis]) -> list[str]:
    if not flags.any():
        return []
    where = places(axes, flags)
    if "fold" in axes[1] and (folds := np.count_nonzero(flags.any(axis=(0, 2)))) > 1:
        by_model = np.logical_or.reduce(flags, axis=1)
        where = f"{places([axes[0], axes[2]], by_model)} in {folds:,} folds"
    return [f"There is no {metric.title} for {where}: {metric.undefined_note}."]
