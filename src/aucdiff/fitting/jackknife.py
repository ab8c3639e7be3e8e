"""What each covariate adds to a cross-validated model."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.comparison.one_number import score
from aucdiff.data.containers import library_of, named_columns
from aucdiff.data.wording import counted, listed, one_or_several, shown
from aucdiff.errors import InputError, import_extra, warn
from aucdiff.fitting.cross_validation import (
    Candidate,
    Experiment,
    has_both_classes,
    held_out_scores,
)
from aucdiff.fitting.estimators import (
    Features,
    Splits,
    are_regressors,
    prepared,
    require_direction,
    require_suited,
    take,
    takes_kernel,
)
from aucdiff.inference.designs.folds import MIN_FOLDS
from aucdiff.inference.distributions import adjusted
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.registry import DEFAULT_METRIC, find_metric
from aucdiff.summaries.classic.corrected_t import corrected_paired_test

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Columns = Hashable | Iterable[Hashable]
Covariates = Columns | Mapping[Hashable, Columns] | None


def covariate_jackknife(
    estimator: "BaseEstimator",
    X: Features,
    y: ArrayLike,
    *,
    cv: Splits = 5,
    metric: str | Metric | None = None,
    covariates: Covariates = None,
    groups: ArrayLike | None = None,
    positive: object = None,
    seed: int = 0,
    n_jobs: int | None = 1,
) -> pd.DataFrame:
    """What each covariate adds: a metric's mean over folds with all, without it, and with it alone.

    For `p` covariates that takes `2 p + 1` fits a fold. Needs the `sklearn` extra.

    Parameters
    ----------
    estimator
        A classifier, regressor or pipeline. Where it has a `ColumnTransformer`, a column is left
        out by making it constant.
    X
        An array, sparse matrix or frame with two or more columns.
    y
        The true class or value of each row.
    cv
        The splits, as in `fit_runs`.
    metric
        Any metric for which higher or lower is better: by default `"roc_auc"`, or `"rmse"` for a
        regressor. Scores are taken as by `scorer`.
    covariates
        The columns to test (by default, all), or a mapping of names to columns that leave together.
    groups
        Rows that must stay on one side of every split.
    positive
        The class to score, against all others.
    seed
        Shuffles the folds, and stands in for each `random_state` that is None.
    n_jobs
        Fits at a time.

    Returns
    -------
    DataFrame
        `covariate`, `score_full`, `score_without`, `score_only`, `contribution`, `std_error`,
        `statistic`, `df`, `p_value` and `p_adjusted`. `contribution` is how much better the full
        model is than that without, so it is positive for a loss that falls. The corrected paired
        t-test asks whether it is above zero, and `p_adjusted` is Holm's over the covariates.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> few = X[["worst radius", "texture error"]]
    >>> table = covariate_jackknife(GaussianNB(), few, y, metric="brier")
    >>> table["covariate"][table["p_adjusted"] < 0.05].tolist()
    ['worst radius']
    """
    regression = are_regressors([estimator])
    metric = require_direction(find_metric(metric or ("rmse" if regression else DEFAULT_METRIC)))
    require_suited(metric, regression)
    experiment = Experiment({"X": X}, y, cv, groups, positive, seed, regression)
    estimator = prepared(estimator, "the estimator", seed)
    if takes_kernel(estimator):
        raise InputError(
            "The columns of a precomputed kernel are not covariates. Give the estimator the "
            "covariates themselves, or give fit_runs a kernel for each set of them."
        )
    table = experiment.tables["X"]
    table = np.asarray(table) if isinstance(table, list | tuple) else table
    columns = _covariate_columns(table, covariates)
    ratio = experiment.test_train_ratio
    labels = _keep_usable_folds(experiment)

    candidates = _jackknifed(estimator, table, columns, metric)
    scores = held_out_scores(candidates, 1 + 2 * len(columns), experiment, n_jobs)
    measure = partial(score, metric=metric, outcome="numeric" if regression else None)
    values = np.array([list(map(measure, labels, by_fold)) for by_fold in scores])
    if undefined := np.isnan(values).sum():
        warn(
            f"{metric.name} is undefined for {undefined} of the {values.size} fits, which the "
            "means and tests leave out."
        )
    full, without = values[0], values[1::2]
    means = pd.DataFrame(values).mean(axis=1).to_numpy()
    tests = pd.DataFrame(
        corrected_paired_test(gaps, test_train_ratio=ratio, alternative="greater")
        for gaps in metric.sign * (full - without)
    )
    return pd.DataFrame(
        {
            "covariate": list(columns),
            "score_full": means[0],
            "score_without": means[1::2],
            "score_only": means[2::2],
            "contribution": tests["difference"],
            **tests[["std_error", "statistic", "df", "p_value"]],
            "p_adjusted": adjusted(tests["p_value"].to_numpy()),
        }
    )


def _covariate_columns(table: Features, covariates: Covariates) -> dict[Hashable, list[int]]:
    """Each covariate's name, and the positions of its columns."""
    if len(table.shape) != 2 or table.shape[1] < 2:
        raise InputError(
            f"Leaving a covariate out needs X with two or more columns; got shape {table.shape}."
        )
    names = [name for name, _ in named_columns(table) or ()] or list(range(table.shape[1]))
    position = {name: column for column, name in enumerate(names)}
    if len(position) < len(names):
        raise InputError("Some columns of X have the same name. Rename them.")
    if not isinstance(covariates, Mapping):
        chosen = one_or_several(names if covariates is None else covariates)
        covariates = {name: [name] for name in chosen}
    if not covariates:
        raise InputError("covariates is empty. Name some columns, or leave it out to test all.")
    columns = {}
    for covariate, members in covariates.items():
        if unknown := [name for name in one_or_several(members) if name not in position]:
            raise InputError(f"X has no column {shown(unknown[0])}. It has {listed(names)}.")
        columns[covariate] = sorted({position[name] for name in one_or_several(members)})
        if len(columns[covariate]) in (0, len(names)):
            raise InputError(
                f"Covariate {shown(covariate)} must be some of the columns of X, not all or none."
            )
    return columns


def _with_only(table: Features, kept: np.ndarray, keep_layout: bool) -> Features:
    """The flagged columns. To keep the layout, the others stay too, but constant."""
    if not keep_layout:
        return take(table, np.flatnonzero(kept).tolist(), axis=1)
    if hasattr(table, "tocsr"):
        return table.multiply(kept).tocsr()
    library = library_of(table)
    table = table.clone() if library == "polars" else table.copy()
    for column in np.flatnonzero(~kept).tolist():
        values = take(table, column, axis=1)
        first_present = pd.isna(np.asarray(values)).argmin()
        constant = take(values, np.full(len(values), first_present))
        if library == "pandas":
            table.isetitem(column, constant.array)
        elif library == "polars":
            table.replace_column(column, constant)
        else:
            table[:, column] = constant
    return table


def _keep_usable_folds(experiment: Experiment) -> list[np.ndarray]:
    """Skip the folds that lack a class. Returns the labels of the others."""
    flags = experiment.is_positive
    target = experiment.target if flags is None else flags
    labels = [target[test] for _, test in experiment.splits]
    usable = [fold for fold, own in enumerate(labels) if flags is None or has_both_classes(own)]
    if len(usable) < MIN_FOLDS:
        folds = "folds" if flags is None else "folds with both classes"
        raise InputError(
            f"The test needs at least {MIN_FOLDS} {folds}, "
            f"but cv gives {len(usable)}. Cross-validate with more folds, stratified for classes."
        )
    if skipped := sorted(set(range(len(labels))) - set(usable)):
        warn(f"Skipped {counted(len(skipped), 'fold')} with only one class: {listed(skipped)}.")
    experiment.splits = [experiment.splits[fold] for fold in usable]
    return [labels[fold] for fold in usable]


def _jackknifed(
    estimator: "BaseEstimator", table: Features, columns: dict[Hashable, list[int]], metric: Metric
) -> Iterator[Candidate]:
    """The full model, then for each covariate the model without it and with it alone."""
    yield Candidate("the full model", estimator, table, metric)
    # Removing a column would mislead an estimator that finds columns by name or position.
    picker = import_extra("sklearn.compose", "sklearn").ColumnTransformer
    keep_layout = any(isinstance(part, picker) for part in estimator.get_params().values())
    for name, positions in columns.items():
        own = np.isin(np.arange(table.shape[1]), positions)
        for words, kept in (("without", ~own), ("with only", own)):
            what = f"the model {words} {shown(name)}"
            yield Candidate(what, estimator, _with_only(table, kept, keep_layout), metric)
