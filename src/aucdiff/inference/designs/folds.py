"""Cross-validation: from the estimates of each fold to those of the training method."""

import copy
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.grouping import Grouping, crossed
from aucdiff.data.options import check_between
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError
from aucdiff.inference.designs.one_test_set import baselines
from aucdiff.inference.distributions import satterthwaite
from aucdiff.inference.estimates import Estimates, SampleInformation, Spread, merged
from aucdiff.inference.problems import Problems, Sizes, holds_whole, numbered_within
from aucdiff.metrics.metric import Metric
from aucdiff.predictions import Predictions

MIN_FOLDS = 3
# Areas that are equal on paper differ by this much, relative to their size, after rounding.
ROUNDING = 1e-12


def check_ratio(ratio: object) -> float | None:
    if ratio is None:
        return None
    return 0.0 if ratio == 0 else check_between(ratio, "test_train_ratio", 0, np.inf, 0.25)


def variance_factor(count: Floats, ratios: Floats) -> Floats:
    """The variance of a mean over `count` folds, over the variance between them."""
    return 1 / count + ratios


def fold_means(
    values: Floats, starts: Indexes, ratios: Floats, axis: int = 0
) -> tuple[Floats, Floats, Floats]:
    """The mean of the finite values from each start on, its corrected variance, and their count."""
    values = values.swapaxes(axis, -1)
    finite = np.isfinite(values)
    count = np.add.reduceat(finite, starts, axis=-1, dtype=np.int64)
    mean = np.add.reduceat(np.where(finite, values, 0.0), starts, axis=-1)
    mean /= np.where(count, count, np.nan)
    centres = mean.take(starts.searchsorted(np.arange(values.shape[-1]), "right") - 1, axis=-1)
    squares = np.add.reduceat(np.where(finite, values - centres, 0.0) ** 2, starts, axis=-1)
    enough = np.where(count > 1, count, np.nan)
    spread = squares / (enough - 1)
    spread[spread < np.maximum(ROUNDING * np.abs(mean), 1e-15) ** 2] = 0
    variance = spread * variance_factor(enough, ratios)
    return mean.swapaxes(axis, -1), variance.swapaxes(axis, -1), count.swapaxes(axis, -1)


_MOST_FOLDS_FROM_REPEATS = 10


def allowing_for_repeats(
    variance: Floats, folds: Floats, repeats: Floats, ratios: Floats
) -> tuple[Floats, Floats]:
    """Nadeau and Bengio's variance for the folds of one repeat, and its degrees of freedom."""
    variance = variance * variance_factor(folds / repeats, ratios) / variance_factor(folds, ratios)
    return variance, np.maximum(folds / repeats, np.minimum(folds, _MOST_FOLDS_FROM_REPEATS)) - 1


# More folds than this in one column could as well be repeats.
MOST_PLAIN_FOLDS = 10


class CrossValidated(Predictions):
    """Predictions that know more of their splits than their rows show.

    Rows that were never held out, never trained on or since dropped leave no trace in the folds.
    """

    test_train_ratio: float | None = None


class FoldDesign:
    """Arrays with one value for each data set."""

    def __init__(self, problems: Problems, test_train_ratio: float | None = None) -> None:
        predictions = problems.predictions
        given = check_ratio(test_train_ratio)
        if given is None and isinstance(predictions, CrossValidated):
            given = predictions.test_train_ratio
        self._arrange(problems)
        dataset = predictions.dataset
        self.axis = problems.dataset_axis
        if predictions.row_id is not None:
            rows = len(predictions) if dataset is None else np.bincount(dataset.codes)
            self.repeats = rows / distinct_by_dataset(predictions.row_id, dataset)
        elif predictions.folds_per_repeat:
            self.repeats = np.maximum(self.folds / predictions.folds_per_repeat, 1)
        elif given is not None:
            self.repeats = np.maximum(self.folds * given / (1 + given), 1)
        elif self.folds.max() > MOST_PLAIN_FOLDS:
            raise InputError(
                f"These {self.folds.max()} folds could be repeats of a smaller number, which "
                f"changes the test. Name the rows with {option('row_id')}, give the repeat and the "
                f"fold as two columns, or give {option('test_train_ratio')}: 1/(k-1) for k-fold."
            )
        else:
            self.repeats = np.ones(len(self.folds))
        default = default_ratio(self.repeats, self.folds)
        if given is None and np.isnan(default[self.folds > 1]).any():
            raise InputError(
                "Every fold holds the same rows, so the size of the training sets is unknown. Give "
                f"{option('test_train_ratio')}. If the fold columns are the other way round, "
                "name the repeat first."
            )
        self.ratios = default if given is None else np.full(len(self.folds), given)
        # How much the overlap of the training sets raises the variance of a repeat's mean.
        self.overlap = 1 + self.ratios * self.folds / self.repeats
        _refuse_split_clusters(predictions, self.repeats)

    def for_slices(
        self, problems: Problems, datasets: Indexes | slice = slice(None)
    ) -> "FoldDesign":
        """The design of parts of the data sets, which were trained on all the rows."""
        if problems is self._problems:
            return self
        design = copy.copy(self)
        design._arrange(problems)
        design.repeats, design.ratios = self.repeats[datasets], self.ratios[datasets]
        design.overlap = self.overlap[datasets]
        return design

    def _arrange(self, problems: Problems) -> None:
        self._problems = problems
        self.starts = problems.dataset_starts
        self.folds = np.bincount(problems.dataset_codes)

    def distinct_rows(self, rows: Floats) -> Floats:
        """From [segment, class, side] counts, each data set's rows with repeats counted once."""
        problems, row_id = self._problems, self._problems.predictions.row_id
        if row_id is None or self.repeats.max() == 1 or problems.predictions.several_labels:
            return np.round(np.add.reduceat(rows, self.starts) / self.repeats[:, None, None])
        codes, classes = problems.arranged(row_id.codes), max(problems.class_count, 2)
        ids, starts = numbered_within(codes, len(row_id.names), problems.dataset_bounds)
        labels = np.empty(starts[-1], problems.labels.dtype)
        labels[ids] = problems.labels
        cells = np.arange(len(self.starts)).repeat(np.diff(starts)) * classes + labels
        counts = np.bincount(cells, minlength=len(self.starts) * classes).reshape(-1, classes)
        sides = np.stack([counts, counts.sum(axis=1, keepdims=True) - counts], axis=-1)
        return sides[:, -problems.class_count :].astype(float)

    def mean(self, values: Floats, axis: int = -2) -> Floats:
        """By data set, along the axis of segments and without the NaNs."""
        is_known = ~np.isnan(values)
        total = np.add.reduceat(np.where(is_known, values, 0.0), self.starts, axis)
        count = np.add.reduceat(is_known, self.starts, axis, dtype=np.int64)
        return total / np.where(count, count, np.nan)

    def means(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Mean, corrected variance and usable folds of [any, segment, ...], by data set."""
        return fold_means(values, self.starts, self.ratios, axis=1)


def default_ratio(repeats: Floats | Indexes | float, folds: Indexes | int) -> Floats:
    """The mean fold size over the remaining distinct rows: NaN if none remain."""
    return repeats / np.where(repeats < folds, folds - repeats, np.nan)


def distinct_by_dataset(grouping: Grouping, dataset: Grouping | None) -> Indexes:
    """How many of the grouping's values each data set has."""
    size = len(grouping.names)
    if dataset is None:
        return np.array([size])
    return np.bincount(pd.unique(dataset.codes.astype(np.int64) * size + grouping.codes) // size)


def refuse_shared_clusters(problems: Problems) -> None:
    """Data sets are independent only if no cluster is in two of them."""
    cluster, dataset = problems.predictions.cluster, problems.predictions.dataset
    if cluster is not None and distinct_by_dataset(cluster, dataset).sum() > len(cluster.names):
        raise InputError(
            "Some clusters appear in more than one data set, so the data sets are not independent. "
            "Keep each cluster in one data set or, if each data set numbers its own clusters, make "
            "the cluster names unique."
        )


def _refuse_split_clusters(predictions: Predictions, repeats: Floats) -> None:
    """Folds honour clusters when a cluster is held out whole, once in each repeat."""
    cluster, fold, dataset = predictions.cluster, predictions.fold, predictions.dataset
    if cluster is None or fold is None or holds_whole(fold, cluster):
        return
    own = cluster if dataset is None else crossed([dataset, cluster])
    if predictions.row_id is None:
        whole = own.sizes()[own.codes] / np.ceil(repeats[0 if dataset is None else dataset.codes])
    else:
        whole = distinct_by_dataset(predictions.row_id, own)[own.codes]
    in_fold = crossed([own, fold])
    if len(split := np.flatnonzero(in_fold.sizes()[in_fold.codes] < whole)):
        raise InputError(
            f"Cluster {shown(cluster.name_at(split[0]))} is split between folds, so models were "
            "tested on clusters that they were trained on, and no interval can allow for that. "
            f"Cross-validate by cluster (groups= in fit_runs), or leave out {option('cluster')}."
        )


# With fewer rows of a class than the first, a fold must have one for every so many folds.
_ENOUGH_IN_A_FOLD, _FOLDS_PER_ROW = 5, 5
# The textbook's test is too bold once the average row is held out this often.
_MANY_REPEATS = 1.5


def folds_too_small(design: FoldDesign, sizes: Sizes) -> Flags:
    """Where a [data set, class] has many folds, each with too few rows to judge its bias by."""
    fewest = np.minimum(sizes.rows[..., 0], sizes.rows[..., 1])
    count = np.add.reduceat(sizes.usable, design.starts, dtype=np.int64)
    needed = np.minimum(count / design.repeats[:, None] / _FOLDS_PER_ROW, _ENOUGH_IN_A_FOLD)
    return np.add.reduceat(fewest, design.starts) < count * needed


def fold_cautions(
    metrics: Sequence[Metric], design: FoldDesign, sizes: Sizes, classic: bool
) -> list[str]:
    notes = []
    if classic and design.repeats.max() >= _MANY_REPEATS:
        notes.append(
            "Nadeau and Bengio's formula counts repeats of the same rows as new folds. On noise, "
            "its 5% test then gave 8 to 16% false positives. The default method of compare "
            "allows for repeats."
        )
    drifting = [metric.name for metric in metrics if metric.rule.drifts]
    if drifting and folds_too_small(design, sizes).any():
        outcome = "Do not trust its" if classic else "So it gets no"
        notes.append(
            f"In folds with so few rows of a class, noise beats chance on {listed(drifting)}, "
            f"and this many folds would make that look certain. {outcome} intervals or tests "
            "there. Compare on the ROC AUC, or use fewer, larger folds."
        )
    return notes


def notes_on_folds(metric: Metric, values: Floats, sizes: Sizes, design: FoldDesign) -> list[str]:
    """From [column, fold, class] values. Refuses folds on which the metric cannot be tested."""
    if not metric.is_plain_mean and sizes.rows.sum(axis=2).max() == 1:
        raise InputError(
            f"Each fold holds one row, and a mean over such folds is not the {metric.title}. "
            f"Cross-validate with larger folds, or leave out {option('fold')} to pool the rows."
        )
    has_rows = metric.needed(sizes.rows) > 0
    if (most := np.add.reduceat(has_rows, design.starts, dtype=np.int64).max()) < MIN_FOLDS:
        needed = {"both": " with both classes", "any": ""}
        remedy = "stratified folds that each hold both classes"
        raise InputError(
            f"A test over folds needs at least {MIN_FOLDS}"
            f"{needed.get(metric.strata, f' with {metric.strata}')}, but there "
            f"{'is' if most == 1 else 'are'} {most}. Cross-validate with "
            f"{'more folds' if metric.strata == 'any' else remedy}."
        )
    if design.folds.min() >= MIN_FOLDS and not np.isnan(values).any():
        return []
    left_out, notes = _uncommon_folds(values, design), []
    if (left_out & ~np.isnan(values).all(axis=0)).any():
        notes.append(
            f"For {metric.title}, a fold in which any model has no value is left out for all, "
            "so that they are compared on the same rows."
        )
    used = design.means(np.where(left_out, np.nan, values))[2]
    if ((used > 0) & (used < MIN_FOLDS)).any():
        notes.append(
            f"No interval or test is given where fewer than {MIN_FOLDS} folds have a value."
        )
    return notes


def over_folds(of_folds: Estimates, design: FoldDesign, sizes: Sizes, classic: bool) -> Estimates:
    """The places of `of_folds` are the folds, and those of the result are the data sets."""
    columns, information = len(of_folds.models.value), of_folds.information
    both = Spread.joined([of_folds.models, of_folds.gaps], axis=0)
    if np.count_nonzero(np.isnan(both.value)):
        # A gap compares like with like, so a fold counts for all models or for none.
        left_out = _uncommon_folds(of_folds.models.value, design)
        both.value[:, left_out] = np.nan
        information = SampleInformation(*np.where(left_out, np.nan, astuple(information)))
    spread = _mean(both, design, classic)
    if not classic and of_folds.metric.rule.drifts:
        too_small = folds_too_small(design, sizes)
        if too_small.shape[1] > 1:
            too_small = np.column_stack([too_small, too_small.any(axis=1)])
        spread.variance[:, too_small] = np.nan
    models, gaps = spread.take(slice(columns)), spread.take(slice(columns, None))
    assert of_folds.gaps.lacking is not None
    gaps.lacking = np.logical_or.reduceat(of_folds.gaps.lacking, design.starts, axis=1)

    counted = ~np.isnan(both.value[:columns]).all(axis=0)
    baseline = design.mean(np.where(counted, of_folds.baseline, np.nan))
    if of_folds.metric.needs != "ranks":  # a constant cannot know each fold's own prevalence
        totals = (np.add.reduceat(own, design.starts) for own in (sizes.weight, sizes.rows))
        pooled = baselines(of_folds.metric, Sizes(*totals))
        baseline = np.where(np.isnan(pooled), baseline, pooled)
    information, rows = _information(information, design), design.distinct_rows(of_folds.rows)
    return Estimates(
        of_folds.metric, models, of_folds.pairs, gaps, information, baseline, rows, over_folds=True
    )


def with_repeats_as_folds(predictions: Predictions, design: FoldDesign) -> Predictions:
    """The rows of each repeat pooled; or all rows, where the resamples form no whole repeats."""
    pooled, fold, row_id = copy.copy(predictions), predictions.fold, predictions.row_id
    assert fold is not None
    pooled.fold, per_repeat = None, predictions.folds_per_repeat
    if design.repeats.max() == 1 or (design.repeats % 1).any():
        return pooled
    if per_repeat and len(fold.names) % per_repeat == 0:
        repeat = fold.codes // per_repeat
    elif row_id is not None:
        datasets = (
            np.zeros_like(fold.codes) if predictions.dataset is None else predictions.dataset.codes
        )
        turns = pd.Series(fold.codes).groupby([datasets, row_id.codes]).rank(method="first")
        repeat = turns.to_numpy(np.int32) - 1
        if (repeat >= design.repeats[datasets]).any():
            return pooled
    else:
        return pooled
    pooled.fold = Grouping(repeat, np.arange(repeat.max() + 1))
    return pooled


def over_repeats(of_repeats: Estimates, design: FoldDesign) -> Estimates:
    """As `over_folds`, from the estimates of `with_repeats_as_folds`.

    Repeats hold the same rows, so their mean is taken to be no better known than one of them.
    """

    def mean(parts: Sequence[np.ndarray], axis: int) -> np.ndarray:
        (values,) = parts
        if values.dtype == bool:
            return np.logical_or.reduceat(values, design.starts, axis)
        return design.mean(values, axis)

    found = merged([of_repeats], mean)
    inflation = (design.overlap * design.repeats / design.folds)[:, None]
    found.models.variance *= inflation
    found.gaps.variance *= inflation
    rows = design.distinct_rows(of_repeats.rows)
    return replace(found, rows=rows, over_folds=True, over_rows=False)


def _uncommon_folds(values: Floats, design: FoldDesign) -> Flags:
    """The [segment, class] in which some model lacks a value that it has in another fold."""
    undefined = np.isnan(values)
    in_every_fold = np.logical_and.reduceat(undefined, design.starts, axis=1)
    return np.logical_or.reduce(undefined & ~in_every_fold.repeat(design.folds, axis=1))


def _mean(of_folds: Spread, design: FoldDesign, classic: bool) -> Spread:
    mean, variance, count = design.means(of_folds.value)
    folds = np.where(count >= MIN_FOLDS, count, np.nan)
    variance[count < MIN_FOLDS] = np.nan
    if classic:
        return Spread(mean, variance, folds - 1, np.zeros(mean.shape), np.full(mean.shape, np.inf))

    # The means, over the folds that count, of what each one's own rows show.
    squares = of_folds.variance
    of_each = [squares, of_folds.skew * squares, squares**2 / of_folds.dominant]
    of_each.append(np.where(np.isnan(squares), np.nan, of_folds.df))
    if of_folds.bias is not None:
        of_each.append(of_folds.bias)
    means = design.mean(np.where(np.isnan(of_folds.value), np.nan, of_each))
    within, cubes, fourths, df_within, *bias = np.where(np.isnan(means), 0.0, means)

    repeats, ratios = design.repeats[:, None], design.ratios[:, None]
    variance, df = allowing_for_repeats(variance, folds, repeats, ratios)
    # A few folds say little of their own spread, but their rows show the least that it can be.
    distinct = folds / repeats
    of_rows = within * variance_factor(distinct, ratios)
    parts = np.array([np.maximum(variance - of_rows, 0.0), of_rows])
    df = np.fmax(satterthwaite(parts, np.array([df, np.maximum(distinct * df_within, df)])), df)

    skew = np.divide(cubes, within * distinct, out=np.zeros(mean.shape), where=within > 0)
    dominant = np.full(mean.shape, np.inf)
    np.divide(distinct * within**2, fourths, out=dominant, where=fourths > 0)
    return Spread(mean, parts[0] + parts[1], df, skew, dominant, bias[0] if bias else None)


def _information(of_folds: SampleInformation, design: FoldDesign) -> SampleInformation:
    """The units of one repeat add up, less what the overlap of the training sets costs."""
    repeats = design.repeats[:, None]
    cost = repeats * design.overlap[:, None]
    with np.errstate(divide="ignore"):
        units = [of_folds.effective_n, 1 / of_folds.reference_variance, 1 / of_folds.max_influence]
    totals = np.add.reduceat(np.fmax(units, 0.0), design.starts, axis=2)
    effective_n, precision, rows = np.where(totals > 0, totals, np.nan)
    heaviest = np.fmax.reduceat(of_folds.heavy_row_influence, design.starts, axis=1)
    return SampleInformation(
        effective_n / cost, cost / precision, repeats / rows, heaviest / design.folds[:, None]
    )
