"""Cross-validate scikit-learn estimators on shared folds."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from tqdm import tqdm

from aucdiff.comparison.runs import OUTCOME, POSITIVE, RATIO
from aucdiff.data.containers import aligned, check_length, library_of
from aucdiff.data.grouping import Grouping, group
from aucdiff.data.labels import (
    code_labels,
    flag_class,
    positive_code,
    refuse_missing_labels,
    require_both_classes,
    require_rows,
)
from aucdiff.data.numbers import to_numbers
from aucdiff.data.wording import first_row, listed, row_index, shown
from aucdiff.errors import InputError, import_extra
from aucdiff.fitting.estimators import (
    Features,
    Splits,
    are_regressors,
    predicted_numbers,
    prepared,
    scores_by_class,
    seed_splitter,
    take,
    takes_kernel,
)
from aucdiff.metrics.metric import Metric

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Split = tuple[np.ndarray, np.ndarray]  # training rows, then test rows


class Experiment:
    """What is to be cross-validated, checked before anything is fitted.

    `tables` are keyed by how messages name them. Rows are in the order of the first.
    """

    seed: int
    target: np.ndarray  # the labels, as estimators take them
    positive: Hashable
    is_positive: np.ndarray | None  # None for a numeric target
    tables: dict[str, Features]
    row_ids: pd.Index | np.ndarray
    splits: list[Split]

    def __init__(
        self,
        tables: dict[str, Features],
        y: ArrayLike,
        cv: Splits,
        groups: ArrayLike | None,
        positive: object,
        seed: int,
        regression: bool,
    ) -> None:
        if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= seed < 2**32:
            raise InputError(f"seed must be a whole number from 0 to 2**32 - 1; got {seed!r}.")
        self.seed = int(seed)
        if getattr(getattr(y, "dtype", None), "names", None):
            raise InputError(
                "Times to an event are not cross-validated here. Use scorer in scikit-learn's "
                "cross_validate, or give held-out risks to Predictions with time= and fold=."
            )
        inputs = aligned({**tables, "y": y, "groups": groups})
        read = _numbers if regression else _classes
        self.target, self.positive, self.is_positive = read(inputs["y"], positive)
        rows = len(self.target)
        self.tables = {what: _indexable(inputs[what], what, rows) for what in tables}
        self.row_ids = _row_ids([*self.tables.values(), inputs["y"]], rows)
        grouping = None if groups is None else group(inputs["groups"], "groups")
        if grouping is not None:
            check_length(len(grouping), "groups", rows)
        self.splits = self._checked_splits(cv, grouping)

    @property
    def test_train_ratio(self) -> float:
        """The mean size of the test sets over that of the training sets."""
        train, test = (sum(map(len, side)) for side in zip(*self.splits, strict=True))
        return test / train

    def _checked_splits(self, cv: Splits, groups: Grouping | None) -> list[Split]:
        positions = np.arange(len(self.target))
        try:
            drawn = self._draw(cv, groups)
            splits = [(positions[train], positions[test]) for train, test in drawn if len(test)]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"The rows cannot be split with cv={shown(cv)}: {str(error).rstrip('.')}. Give a "
                "number of folds, a scikit-learn splitter, or pairs of training and test positions."
            ) from error
        if not splits:
            raise InputError("cv gave no splits. If it is a generator, it may have been used up.")
        for fold, (train, test) in enumerate(splits):
            if self.is_positive is not None and not has_both_classes(self.is_positive[train]):
                raise InputError(
                    f"The training rows of fold {fold} lack positives or negatives, so nothing can "
                    "be fitted. Use stratified folds, or add rows of the rarer class."
                )
            if (leaked := np.isin(test, train)).any():
                raise InputError(
                    f"Fold {fold} both trains and tests on {row_index(test[first_row(leaked)])}. "
                    "Keep the two sides of each split in cv apart."
                )
            if groups and (leaked := np.isin(groups.codes[test], groups.codes[train])).any():
                raise InputError(
                    f"Fold {fold} both trains and tests on group "
                    f"{shown(groups.name_at(test[first_row(leaked)]))}. Give cv a number of folds, "
                    "or a splitter that keeps groups whole, such as GroupKFold."
                )
        return splits

    def _draw(self, cv: Splits, groups: Grouping | None) -> Iterable[Split]:
        selection = import_extra("sklearn.model_selection", "sklearn")
        stratified = self.is_positive is not None
        if isinstance(cv, Integral) and groups is not None:
            # Before 1.8, scikit-learn's own shuffle parts each group from its counts of classes.
            renamed = np.random.default_rng(self.seed).permutation(len(groups.names))
            splitter = (selection.StratifiedGroupKFold if stratified else selection.GroupKFold)(cv)
            return splitter.split(self.target, self.target, renamed[groups.codes])
        if isinstance(cv, Integral):
            cv = (selection.StratifiedKFold if stratified else selection.KFold)(cv, shuffle=True)
        splitter = copy.deepcopy(selection.check_cv(cv))
        seed_splitter(splitter, self.seed)
        table = next(iter(self.tables.values()))
        return splitter.split(table, self.target, groups and groups.names[groups.codes])


def _classes(y: object, positive: object) -> tuple[np.ndarray, Hashable, np.ndarray]:
    """The labels, the positive class, and which rows have it."""
    labels = code_labels(y)
    require_rows(len(labels))
    refuse_missing_labels(labels, row_index, "Remove those rows from X and y.")
    names = labels.names.tolist()
    code = positive_code(names, positive)
    classes = np.array(names)  # scikit-learn refuses numbers that are held as objects
    is_positive = flag_class(labels, code)
    require_both_classes(is_positive, classes[code].item())
    return classes[labels.codes], classes[code].item(), is_positive


def _numbers(y: object, positive: object) -> tuple[np.ndarray, None, None]:
    if positive is not None:
        raise InputError("A regressor has no positive class. Leave out positive=.")
    values = to_numbers(y, "y").with_nan()
    require_rows(len(values))
    if (wrong := ~np.isfinite(values)).any():
        raise InputError(
            f"y is missing or infinite at {row_index(first_row(wrong))}. Remove those rows from X "
            "and y."
        )
    return values, None, None


def has_both_classes(is_positive: np.ndarray) -> bool:
    return bool(is_positive.any() and not is_positive.all())


def _indexable(table: Features, what: str, rows: int) -> Features:
    if not hasattr(table, "shape") and not isinstance(table, list | tuple):
        raise InputError(
            f"Expected an array, frame or sparse matrix for {what}, but got {type(table).__name__}."
        )
    check_length(table.shape[0] if hasattr(table, "shape") else len(table), what, rows)
    return import_extra("sklearn.utils", "sklearn").indexable(table)[0]


def _row_ids(inputs: list[object], rows: int) -> pd.Index | np.ndarray:
    """A pandas index, so that runs on different subsets of a frame still match; else positions."""
    for values in inputs:
        index = getattr(values, "index", None) if library_of(values) == "pandas" else None
        if index is not None and index.nlevels == 1 and index.is_unique and not index.hasnans:
            return index
    return np.arange(rows)


def fit_runs(
    estimators: Mapping[str, "BaseEstimator"],
    X: "Features | Mapping[str, Features]",
    y: ArrayLike,
    *,
    cv: Splits = 5,
    groups: ArrayLike | None = None,
    positive: object = None,
    seed: int = 0,
    n_jobs: int | None = 1,
) -> dict[str, pd.DataFrame]:
    """Each estimator's held-out scores on the same folds, for `compare` or `compare_runs`.

    Needs the `sklearn` extra.

    Parameters
    ----------
    estimators
        Classifiers or regressors by name, which may be pipelines, searches or ensembles.
        Only copies are fitted.
    X
        An array, sparse matrix, pandas or polars frame, or precomputed kernel; or a mapping with
        one for each estimator's name.
    y
        The true class or value of each row.
    cv
        A number of shuffled folds, stratified for classes; a scikit-learn splitter; or pairs of
        training and test positions.
    groups
        Rows that must stay on one side of every split, such as one patient's. A `cv` that splits
        a group is refused.
    positive
        The class to score, against all others. It is inferred only for 0/1, -1/1 and booleans.
    seed
        Shuffles the folds, and stands in for each estimator's or splitter's `random_state` that
        is None, in a search's grid too.
    n_jobs
        Fits at a time, through joblib. On a terminal, a long run shows progress.

    Returns
    -------
    dict of DataFrame
        For each name, a run: `row_id` (the pandas index if it is unique, or else the position),
        `fold`, `label` and `score`, which is from `predict_proba` or else `decision_function`,
        or from a regressor's `predict`. Its `attrs` hold the positive class and the test-to-train
        ratio.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> fit_runs({"bayes": GaussianNB()}, X, y)["bayes"].columns.tolist()
    ['row_id', 'fold', 'label', 'score']
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise InputError(
            "estimators must map one or more names to estimators, as in "
            f"{{'logistic': LogisticRegression()}}; got {shown(estimators)}."
        )
    sources = dict.fromkeys(estimators, "X")
    tables = {"X": X}
    if isinstance(X, Mapping):
        if absent := [name for name in estimators if name not in X]:
            raise InputError(
                f"X is a mapping, but has no table for {listed(absent)}. Give one for each "
                "estimator, or one table for all."
            )
        sources = {name: f"X[{name!r}]" for name in estimators}
        tables = {source: X[name] for name, source in sources.items()}
    regression = are_regressors(estimators.values())
    experiment = Experiment(tables, y, cv, groups, positive, seed, regression)
    candidates = []
    for name, estimator in estimators.items():
        what, table = f"run {shown(name)}", experiment.tables[sources[name]]
        estimator, given = prepared(estimator, what, seed), tables[sources[name]]
        if takes_kernel(estimator):
            table = _kernel(table, given, what)
        candidates.append(Candidate(what, estimator, table))

    tests = [test for _, test in experiment.splits]
    rows = np.concatenate(tests)
    shared = pd.DataFrame(
        {
            "row_id": experiment.row_ids[rows],
            "fold": np.repeat(np.arange(len(tests)), [len(test) for test in tests]),
            "label": experiment.target[rows],
        }
    )
    shared.attrs = {POSITIVE: experiment.positive, RATIO: experiment.test_train_ratio}
    if regression:
        shared.attrs[OUTCOME] = "numeric"
    scores = held_out_scores(candidates, len(candidates), experiment, n_jobs)
    return {
        name: shared.assign(score=np.concatenate(by_fold))
        for name, by_fold in zip(estimators, scores, strict=True)
    }


def _kernel(table: Features, given: Features, what: str) -> Features:
    """A square array. If its rows were aligned with another table's, its columns move too."""
    kernel = table if hasattr(table, "tocsr") else np.asarray(table)
    if kernel.shape != (kernel.shape[0],) * 2:
        raise InputError(
            f"A precomputed kernel must have a row and a column for each label, but that of {what} "
            f"has shape {kernel.shape}."
        )
    if isinstance(given, pd.DataFrame) and not given.index.equals(table.index):
        return kernel[:, given.index.get_indexer(table.index)]
    return kernel


class Candidate(NamedTuple):
    what: str  # how messages name it
    estimator: "BaseEstimator"
    table: Features
    metric: Metric | None = None  # decides which of its methods gives the scores


def held_out_scores(
    candidates: Iterable[Candidate], count: int, experiment: Experiment, n_jobs: int | None
) -> Iterator[list[np.ndarray]]:
    """For each of `count` candidates, its scores on each test set. Tables are made as needed."""
    parallel = import_extra("sklearn.utils.parallel", "sklearn")
    splits, target, positive = experiment.splits, experiment.target, experiment.positive
    jobs = (
        parallel.delayed(_fit_and_score)(candidate, target, positive, fold, split)
        for candidate in candidates
        for fold, split in enumerate(splits)
    )
    fits = parallel.Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    total = count * len(splits)
    # disable=None shows the bar only on a terminal.
    fits = iter(tqdm(fits, total=total, unit="fit", delay=1, leave=False, disable=None))
    while scores := list(islice(fits, len(splits))):
        yield scores


def _fit_and_score(
    candidate: Candidate, target: np.ndarray, positive: Hashable, fold: int, split: Split
) -> np.ndarray:
    estimator = import_extra("sklearn.base", "sklearn").clone(candidate.estimator)
    train, table = split[0], candidate.table
    if takes_kernel(estimator):
        seen, unseen = (table[np.ix_(rows, train)] for rows in split)
    else:
        seen, unseen = (take(table, rows) for rows in split)
    try:
        estimator.fit(seen, target[train])
        if positive is None:  # only a regressor has no positive class
            return predicted_numbers(estimator, unseen, candidate.what)
        columns = scores_by_class(estimator, unseen, candidate.what, candidate.metric)
    except Exception as error:
        error.add_note(f"This happened in fold {fold} of {candidate.what}.")
        raise
    if positive not in columns:
        raise InputError(
            f"The classes_ of {candidate.what} are {list(columns)}, so none of its scores is known "
            "to be for the positive class. Use a classifier that keeps the labels as they are."
        )
    return columns[positive].copy()
