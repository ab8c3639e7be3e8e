"""The one place that splits Predictions into two-class problems.

A segment is one fold of one data set. Results are arrays with the axes model, segment and class,
then any of their own; two classes make one problem, so that axis has length one.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain, product
from typing import TypeVar

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, Scores, read_only
from aucdiff.data.grouping import Grouping, group
from aucdiff.data.keyed_tables import Axis
from aucdiff.data.outcomes.time_to_event import CENSORED, TimeToEvent
from aucdiff.data.wording import option, shown
from aucdiff.errors import InputError
from aucdiff.inference.designs.censoring import Censoring
from aucdiff.kernels.areas import NEGATIVE_ROWS, NEGATIVES, POSITIVE_ROWS, POSITIVES
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps, count_steps, rank_rows, usable_weights
from aucdiff.kernels.sums import rows_by_code
from aucdiff.kernels.threads import each, segment_runs
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.roc_area import ROC_AREA
from aucdiff.predictions import Predictions

Result = TypeVar("Result")

_NAMED_AT_MOST = 8


class Problems:
    """The rows that have weight, arranged by segment. `models` names the columns of scores.

    A view may hold only some of the rows of its `whole`, in the same segments: those with a label,
    or those of a slice. `kept` then gives their positions there.

    With times to an event, the rows are those whose status at the horizon is known, weighted to
    stand for the rest. `followed`, or `censored_too`, gives all the rows with their own weights.
    """

    order: Indexes | None = None  # each row's position in the predictions
    weights: Floats | None = None
    kept: Indexes | None = None
    among_followed: Indexes | None = None  # where some were censored, as `kept`
    is_part = False  # whether its influences on the units of the whole are wanted
    _whole: "Problems | None" = None
    _followed: "Problems | None" = None
    _class_index = 0

    def __init__(self, predictions: Predictions, *, censored_too: bool = False) -> None:
        self.predictions = predictions
        self.models = predictions.columns
        self.classes = predictions.classes
        self.class_count = len(self.classes) if self.classes else 1
        if predictions.weights is not None:
            self.order, self.weights = usable_weights(predictions.weights)
        codes, self.segment_axis, self.dataset_codes = _segments(predictions)
        if codes is None:
            self.bounds = np.array([0, len(predictions if self.order is None else self.order)])
        else:
            self._arrange_by(self.arranged(codes), len(self.dataset_codes))
        self.labels = self.arranged(predictions.labels).T  # several labels are [row, label]
        if not censored_too and predictions.outcome.has_times:
            vars(self).update(vars(copy.copy(self).at_horizon))

    @property
    def whole(self) -> "Problems":
        return self._whole or self

    @property
    def followed(self) -> "Problems":
        return self._followed or self

    @property
    def dataset_starts(self) -> Indexes:
        """The first segment of each data set."""
        return self.dataset_codes.searchsorted(np.arange(self.dataset_codes[-1] + 1))

    @property
    def dataset_bounds(self) -> Indexes:
        """As `bounds`, with each data set's folds taken together."""
        return np.append(self.bounds[self.dataset_starts], self.bounds[-1])

    @property
    def dataset_axis(self) -> Axis:
        dataset = self.predictions.dataset
        return {} if dataset is None else {"dataset": dataset.names}

    @cached_property
    def censoring(self) -> Censoring | None:
        """Of the `followed` rows. None unless one of them is censored by the horizon."""
        outcome = self.predictions.outcome
        if self._followed is not None:
            return self._followed.censoring
        if not isinstance(outcome, TimeToEvent) or not outcome.horizons:
            return None
        return self.censoring_up_to(outcome.horizons[0], outcome.censoring_by)

    def censoring_up_to(self, horizon: float, levels: Grouping | None) -> Censoring | None:
        """Within each level of each data set, whose folds are taken together."""
        outcome, bounds = self.predictions.outcome, self.dataset_bounds
        assert isinstance(outcome, TimeToEvent)
        time = self.arranged(outcome.time)
        is_censored = (self.arranged(outcome.status) == CENSORED) & (time <= horizon)
        if not is_censored.any():
            return None
        order = None
        if levels is not None:
            codes, starts = numbered_within(self.arranged(levels.codes), len(levels.names), bounds)
            order, bounds = rows_by_code(codes, starts[-1])
        return Censoring(time, is_censored, self.weights, horizon, bounds, order)

    @property
    def at_horizon(self) -> "Problems":
        """The rows whose status is known, with inverse probability of censoring weights."""
        outcome = self.predictions.outcome
        if self._followed is not None or not outcome.has_times:
            return self
        if len(outcome.horizons) != 1:
            raise InputError(
                f"This needs the risk of an event by one time. Give it as {option('horizon')}, "
                f"in the units of {option('time')}."
            )
        if (censoring := self.censoring) is None:
            return self
        is_known = ~censoring.is_censored
        if (is_lost := self.lost_datasets()).any():
            is_known &= ~self.by_row(is_lost[self.dataset_codes])
        rows = np.flatnonzero(is_known)
        view = self._only(rows)
        view._followed, view.among_followed = self, rows
        view.weights = censoring.weights(rows)
        return view

    def lost_datasets(self) -> Flags:
        """Where the last rows at risk are censored before the horizon, so none stands for them."""
        is_lost, censoring = np.zeros(len(self.dataset_starts), bool), self.censoring
        if censoring is not None and not censoring.final.all():
            rows = censoring.final[censoring.groups] == 0
            is_lost[self.followed.by_row(self.dataset_codes)[rows]] = True
        return is_lost

    def of_class(self, class_index: int) -> "Problems":
        """One class against the rest, or one label without the rows that lack it."""
        if not self.classes:
            return self
        view = copy.copy(self)
        view.classes, view.class_count, view._class_index = None, 1, class_index
        if not self.predictions.several_labels:
            view.labels = self.labels == class_index
            return view
        own = self.labels[:, class_index]
        view.labels = own == 1
        return view._only(np.flatnonzero(own >= 0)) if own.min(initial=0) < 0 else view

    def part(self, rows: Indexes, shares_units: bool = True) -> "Problems":
        """Some rows of the `whole`, such as a slice, with any censored ones."""
        part = self.whole._only(rows)
        part.is_part = shares_units
        if not shares_units:
            part._whole = part.kept = None
        return part

    def rescored(self, predictions: Predictions) -> "Problems":
        """The same rows, with the scores of these predictions."""
        view = copy.copy(self)
        view.predictions = predictions
        return view

    def _with_other_rows(self) -> "Problems":
        view = copy.copy(self)
        view._followed = view.among_followed = None
        vars(view).pop("censoring", None)
        return view

    def _only(self, rows: Indexes) -> "Problems":
        view = self._with_other_rows()
        view._whole, view.kept = self.whole, rows if self.kept is None else self.kept[rows]
        view.labels, view.bounds = self.labels.take(rows, axis=0), rows.searchsorted(self.bounds)
        view.order = rows if self.order is None else self.order[rows]
        view.weights = None if self.weights is None else self.weights[rows]
        return view

    def split_by(self, grouping: Grouping) -> tuple["Problems", Indexes]:
        """A segment for each group of each segment; and where each old one's groups start."""
        codes, starts = self.numbered(grouping)
        groups = self._with_other_rows()
        groups._whole = groups.kept = None
        groups._arrange_by(codes, int(starts[-1]))
        groups.labels = groups.arranged(self.predictions.labels).T
        groups.segment_axis, groups.dataset_codes = {}, self.dataset_codes.repeat(np.diff(starts))
        return groups, starts

    def numbered(self, grouping: Grouping) -> tuple[Indexes, Indexes]:
        """Each row's group, numbered anew in each segment; and where a segment's numbers start."""
        if self._whole is not None:
            codes, starts = self._whole.numbered(grouping)
            return codes[self.kept], starts
        codes, groups = self.arranged(grouping.codes), len(grouping.names)
        if len(self.bounds) == 2 and len(codes) == len(grouping):  # the codes will do
            return codes, np.array([0, groups])
        return numbered_within(codes, groups, self.bounds)

    def _arrange_by(self, codes: Indexes, segments: int) -> None:
        if (codes[:-1] <= codes[1:]).all():
            starts = np.arange(segments + 1, dtype=codes.dtype)
            self.bounds = np.searchsorted(codes, starts)
            return
        order, self.bounds = rows_by_code(codes, segments)
        self.order = order if self.order is None else self.order[order]
        self.weights = None if self.weights is None else self.weights[order]

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """A column of the predictions, in the problems' order of rows."""
        return values if self.order is None else values.take(self.order, axis=-1)

    def positions(self) -> Indexes:
        """Each row's position in the whole."""
        if self.kept is None:
            return np.arange(len(self.labels), dtype=np.int32)
        return self.kept.astype(np.int32)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Each segment's value, once for each of its rows."""
        return np.repeat(values, np.diff(self.bounds), axis=0)

    def scores(self, model: str, rows: slice | Indexes = slice(None)) -> Scores:
        """With several classes, ask this of `of_class`."""
        column = self.predictions.scores[model][self._class_index]
        return column[rows] if self.order is None else column.take(self.order[rows])

    def steps(self, model: str, class_index: int, *, cells: bool = False, **options: bool) -> Steps:
        """The options are those of `rank_rows`. Any `cells` are of `of_class(class_index)`."""
        own, rank = self.of_class(class_index), rank_rows if cells else count_steps
        return rank(own.labels, own.scores(model), own.weights, own.bounds, **options)

    def map(self, job: Callable[[str, int], Result]) -> list[Result]:
        """The job's result for each model and, within it, each class."""
        columns = list(product(self.models, range(self.class_count)))
        return each(lambda column: job(*column), columns, len(self.labels) * len(columns))

    def evaluate(
        self, job: Callable[[Steps], Floats], *, merge_runs: bool = False
    ) -> tuple[Floats, "Sizes"]:
        """Stack a job's values, which have a row for each segment, for every model and class.

        `merge_runs` is for a job that needs only the curve's shape: see `rank_rows`.
        """

        def run(own: Problems, model: str, segments: slice) -> tuple[Floats, Floats]:
            bounds = own.bounds[segments.start : segments.stop + 1]
            rows = slice(bounds[0], bounds[-1])
            weights = None if own.weights is None else own.weights[rows]
            column = (own.labels[rows], own.scores(model, rows), weights, bounds - bounds[0])
            steps = count_steps(*column, merge_runs=merge_runs)
            return job(steps), steps.frame

        def of_column(model: str, class_index: int) -> list[tuple[Floats, Floats]]:
            own = self.of_class(class_index)
            return each(partial(run, own, model), segment_runs(own.bounds), len(own.labels))

        values, frames = map(np.concatenate, zip(*chain(*self.map(of_column)), strict=True))
        shape = (len(self.models), self.class_count, len(self.bounds) - 1)
        stacked = values.reshape(*shape, *values.shape[1:]).swapaxes(1, 2)
        frame = frames.reshape(*shape, -1)[0].swapaxes(0, 1)
        weight, rows = (
            frame[..., [POSITIVES, NEGATIVES]],
            frame[..., [POSITIVE_ROWS, NEGATIVE_ROWS]],
        )
        return stacked, Sizes(weight, rows)

    def class_axis(self, average: str | None = None) -> Axis:
        if not self.classes:
            return {}
        names = [*self.classes, average] if average else self.classes
        return {"class_name": np.fromiter(names, object)}

    def axes(self, average: str | None = None) -> list[Axis]:
        return [{"model": self.models}, self.segment_axis, self.class_axis(average)]

    def one_class_notes(self, sizes: "Sizes", metrics: Sequence[Metric] = (ROC_AREA,)) -> list[str]:
        """Sentences that name the problems which have no value for want of a class."""
        if np.count_nonzero(sizes.usable) == sizes.usable.size:
            return []
        metrics = [metric for metric in metrics if not metric.needed(sizes.rows).all()]
        if not metrics:
            note = "For want of both positives and negatives, the averages leave out "
            return [f"{note}{self.places(~sizes.usable)}."] if self.classes else []
        lacking, notes = np.any([own.needed(sizes.rows) == 0 for own in metrics], axis=0), []
        if self.classes and (absent := (sizes.rows[..., 0] == 0).all(axis=0)).any():
            lacking &= ~absent
            names = places([{"": self.classes}], absent)
            notes.append(f"No row has class {names}, so it is left out of the averages.")
        if lacking.any():
            titles = " or ".join(metric.title for metric in metrics)
            what = "area" if all(metric.curve for metric in metrics) else titles
            wanted, *others = {metric.strata for metric in metrics}
            words = {"both": "both positives and negatives", "any": "rows"}
            notes.append(
                f"No {what} is defined for {self.places(lacking) or 'these rows'}, for want of "
                f"{words['both'] if others else words.get(wanted, wanted)}. It is NaN, and is "
                "left out of any mean."
            )
        return notes

    def places(self, flags: np.ndarray) -> str:
        """The first few problems with [segment, class] flags, in words."""
        return places([self.segment_axis, self.class_axis("macro")], flags, last_axis_first=True)


class Sizes:
    """The positives and negatives of each segment and class, as rows and as weight."""

    def __init__(self, weight: Floats, rows: Floats) -> None:
        """From arrays of [segment, class, side], with the positives first."""
        self.weight, self.rows = weight, rows
        self.usable = np.logical_and(rows[..., 0], rows[..., 1])

    @property
    def prevalence(self) -> Floats:
        positives = np.where(self.usable, self.weight[..., 0], np.nan)
        return positives / (positives + self.weight[..., 1])

    def shares(self, average: str = "macro") -> np.ndarray:
        """Each class's part in a segment's average."""
        parts = self.usable * (self.weight[..., 0] if average == "weighted" else 1.0)
        total = parts.sum(axis=1, keepdims=True)
        return parts / np.where(total > 0, total, np.nan)

    def with_average(self, values: np.ndarray, average: str = "macro") -> np.ndarray:
        """Append to [..., segment, class, metric] the average of several classes."""
        if self.usable.shape[1] == 1:
            return values
        terms = np.where(self.usable[..., None], values, 0) * self.shares(average)[..., None]
        return np.concatenate([values, terms.sum(axis=-2, keepdims=True)], axis=-2)


def _segments(predictions: Predictions) -> tuple[Indexes | None, Axis, Indexes]:
    """Each row's segment, the segments' keys, and each segment's data set."""
    dataset, fold = predictions.dataset, predictions.fold
    if fold is not None:
        codes, datasets, folds = both_groups(dataset, fold)
        keys = {} if dataset is None else {"dataset": dataset.names[datasets]}
        return codes, {**keys, "fold": fold.names[folds]}, datasets
    if dataset is not None:
        return dataset.codes, {"dataset": dataset.names}, np.arange(len(dataset.names))
    return None, {}, np.zeros(1, int)


def both_groups(outer: Grouping | None, inner: Grouping) -> tuple[Indexes, Indexes, Indexes]:
    """Each row's pair of groups, among those that occur; and each pair's two codes."""
    size = len(inner.names)
    if outer is None:
        return inner.codes, np.zeros(size, int), np.arange(size)
    pairs = group(outer.codes.astype(np.int64) * size + inner.codes, "the groups")
    return pairs.codes, *np.divmod(pairs.names, size)


def numbered_within(codes: Indexes, groups: int, bounds: Indexes) -> tuple[Indexes, Indexes]:
    """As `Problems.numbered`, for the segments that `bounds` cuts."""
    numbers, starts = np.empty(len(codes), np.int32), np.zeros(len(bounds), np.int64)
    _fill_numbers(read_only(codes), bounds, np.full(groups, -1, np.int32), numbers, starts)
    return numbers, starts


@kernel
def _fill_numbers(
    codes: Indexes, bounds: Indexes, latest: Indexes, numbers: Indexes, starts: Indexes
) -> None:
    """`latest` holds each group's number in the last segment that had it."""
    count = 0
    for segment in range(len(bounds) - 1):
        for row in range(bounds[segment], bounds[segment + 1]):
            is_new = latest[codes[row]] < starts[segment]
            numbers[row] = latest[codes[row]] = count if is_new else latest[codes[row]]
            count += is_new
        starts[segment + 1] = count


def holds_whole(outer: Grouping, inner: Grouping) -> bool:
    """Whether each group of `inner` lies within one of `outer`."""
    of_inner = np.empty(len(inner.names), outer.codes.dtype)
    of_inner[inner.codes] = outer.codes
    return np.array_equal(of_inner.take(inner.codes), outer.codes)


def sampled_units(predictions: Predictions) -> Grouping | None:
    """The clusters or the groups, whichever hold the others whole."""
    clusters, groups = predictions.cluster, predictions.within
    if groups is None or (clusters is not None and holds_whole(clusters, groups)):
        return clusters
    if clusters is None or holds_whole(groups, clusters):
        return groups
    raise InputError(
        f"The groups of {option('within')} cut across the clusters of {option('cluster')}, so "
        "neither are independent. Give clusters that hold whole groups, or leave one option out."
    )


def places(axes: Sequence[Axis], flags: np.ndarray, last_axis_first: bool = False) -> str:
    """The first few flagged places, in words: "data set 'north', class 'b'"."""
    order = -1 if last_axis_first else 1
    nouns, found = {"class_name": "class", "dataset": "data set"}, np.argwhere(flags)

    def in_words(place: Indexes) -> str:
        return ", ".join(
            f"{nouns.get(key, key)} {shown(names[position])}".lstrip()
            for axis, position in zip(axes[::order], place[::order], strict=True)
            for key, names in axis.items()
        )

    named = list(map(in_words, found[:_NAMED_AT_MOST]))
    separator = "; " if any(", " in name for name in named) else ", "
    more = len(found) - len(named)
    return separator.join(named) + (f" and {more:,} more" if more else "")
