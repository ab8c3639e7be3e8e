"""Metric values from a table or a scikit-learn search, checked into one array for each metric."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
import pandas as pd

from aucdiff.array_types import Floats, Indexes
from aucdiff.data.containers import check_length, named_columns
from aucdiff.data.grouping import Grouping, crossed, first_rows, group, joined
from aucdiff.data.numbers import to_numbers
from aucdiff.data.options import MAX_MODELS, check_models
from aucdiff.data.wording import counted, first_row, listed, one_or_several, row_index, shown
from aucdiff.errors import InputError
from aucdiff.inference.designs.folds import MOST_PLAIN_FOLDS, default_ratio
from aucdiff.metrics.metric import Metric

OF_A_WIDE_TABLE = "value"


@dataclass(frozen=True)
class ResultTable:
    """A *test* is a data set or a fold of one. They are in order of data set, and all complete."""

    models: tuple[str, ...]
    values: dict[str, Floats]  # by metric, as [model, test]
    datasets: Grouping | None  # of the tests
    ratios: Floats | None  # each data set's test rows over training rows; None without folds
    notes: list[str] = field(default_factory=list)
    is_wide: bool = False  # its columns were models, so nothing names the metric


def grid_of_table(
    table: object,
    value: object,
    model: object,
    dataset: object,
    fold: object,
    ratio: float | None,
    drop: bool,
) -> ResultTable:
    columns = _Columns(table)
    names = list(dict.fromkeys(one_or_several(value)))
    if not names or (model is None and len(names) < 2):
        raise InputError(
            "Name the column of the metric with value=, and that of the models with model=. If "
            f"each model has a column, list them in value=. The columns are {columns.listed}."
        )
    if not one_or_several(dataset) and not one_or_several(fold):
        raise InputError(
            "One value for each model shows no spread. Say what the values are repeated over, "
            f"with dataset=, fold= or both. The columns are {columns.listed}."
        )
    numbers = {str(name): columns.numbers(name) for name in names}
    keys = {"data set": columns.grouping(dataset), "fold": columns.grouping(fold)}
    present = {noun: key for noun, key in keys.items() if key is not None}
    tests = crossed(list(present.values()))

    def place(row: int) -> str:
        return ", ".join(f"{noun} {shown(key.name_at(row))}" for noun, key in present.items())

    if (of_rows := columns.grouping(model, sort=False)) is None:
        models, cells = tuple(numbers), tests.codes.astype(np.int64)
    else:
        order = np.argsort(first_rows(of_rows))
        models = tuple(map(str, np.asarray(of_rows.names)[order]))
        cells = np.argsort(order)[of_rows.codes] * len(tests.names) + tests.codes
    check_models(len(models))
    if len(set(models)) < len(models):
        raise InputError(f"Some models have the same name as text: {listed(models)}. Rename them.")
    if (is_repeat := pd.Index(cells).duplicated()).any():
        row = first_row(is_repeat)
        raise InputError(
            f"A model has more than one value for {place(row)}: see {row_index(row)}. Keep one "
            "metric in each column, and name every column that tells such rows apart in model=, "
            "dataset= or fold=. Average over training seeds first."
        )

    if of_rows is None:
        wide = np.array(list(numbers.values()))[:, np.argsort(cells)]
        values = {OF_A_WIDE_TABLE: wide}
    else:
        values = {name: np.full((len(models), len(tests.names)), np.nan) for name in numbers}
        for name, grid in values.items():
            grid.flat[cells] = numbers[name]
    rows, notes = first_rows(tests), []
    lacking = np.isnan(sum(values.values(), np.zeros(1)))
    complete = np.flatnonzero(~lacking.any(axis=0))
    if incomplete := len(rows) - len(complete):
        test, noun = first_row(lacking.sum(axis=0) > 0), list(present)[-1]
        example = f"{shown(models[first_row(lacking[:, test])])} has none for {place(rows[test])}"
        if not drop or not len(complete):
            raise InputError(
                f"Values are missing in {incomplete:,} of {counted(len(rows), noun)}: {example}. "
                "Fill them in (a run that failed may deserve the worst value), leave that model "
                f'out, or set missing="drop" to use only the {noun}s that every model has.'
            )
        notes.append(f"Left out {counted(incomplete, noun)} with missing values: {example}.")

    datasets, ratios = keys["data set"], None
    if keys["fold"] is not None:
        of_tests = np.zeros(len(rows), int) if datasets is None else datasets.codes[rows]
        ratios = _ratios(of_tests, rows, columns, fold, ratio)[np.unique(of_tests[complete])]
    elif ratio is not None:
        raise InputError("test_train_ratio concerns folds, but there are none: give fold=.")
    values = {name: grid[:, complete] for name, grid in values.items()}
    datasets = None if datasets is None else datasets.take(rows[complete])
    return ResultTable(models, values, datasets, ratios, notes, is_wide=of_rows is None)


class _Columns:
    def __init__(self, table: object) -> None:
        found = named_columns(table)
        if not found:
            raise InputError(
                "Expected a frame of results, a mapping of columns or a fitted scikit-learn "
                f"search, but got {type(table).__name__}. Make a frame with pandas or polars first."
            )
        self._names, self._by_name = [name for name, _ in found], dict(found)
        self.listed = listed(self._names, 20)
        self._rows: int | None = None

    def numbers(self, name: object) -> Floats:
        what = f"column {shown(name)}"
        found = to_numbers(self._column(name), what)
        values = found.values.astype(float)
        if found.missing is not None:
            values[found.missing] = np.nan
        if (infinite := np.isinf(values)).any():
            raise InputError(
                f"There is an infinite value in {what}, at {row_index(first_row(infinite))}, "
                "so no mean can be taken. Replace it, or mark it as missing."
            )
        self._check_length(len(values), what)
        return values

    def grouping(self, names: object, sort: bool = True) -> Grouping | None:
        """Several columns are crossed."""
        parts = []
        for name in one_or_several(names):
            parts.append(group(self._column(name), f"column {shown(name)}", sort=sort))
            self._check_length(len(parts[-1]), f"column {shown(name)}")
        return joined(parts) if parts else None

    def _column(self, name: object) -> object:
        if not isinstance(name, Hashable) or name not in self._by_name:
            raise InputError(
                f"There is no column {shown(name)}. The columns are {self.listed}; an index "
                "becomes one with reset_index()."
            )
        if self._names.count(name) > 1:
            raise InputError(f"Several columns are named {shown(name)}. Rename them.")
        return self._by_name[name]

    def _check_length(self, rows: int, what: str) -> None:
        if not rows:
            raise InputError("The table has no rows.")
        self._rows = self._rows or rows
        check_length(rows, what, self._rows, "the first column")


def _ratios(
    dataset: Indexes, rows: Indexes, columns: _Columns, fold: object, given: float | None
) -> Floats:
    """For each data set, from one row of each of its folds. Dropping a fold does not change it."""
    folds = np.bincount(dataset)
    if given is not None:
        return np.full(len(folds), given)
    if (repeat := columns.grouping(one_or_several(fold)[:-1])) is not None:
        distinct = np.unique(np.column_stack([dataset, repeat.codes[rows]]), axis=0)
        return default_ratio(np.bincount(distinct[:, 0]), folds)
    _refuse_many_folds(folds.max(), "Give the repeat and the fold as two columns")
    return default_ratio(1, folds)


def _refuse_many_folds(folds: int, remedy: str) -> None:
    if folds > MOST_PLAIN_FOLDS:
        raise InputError(
            f"These {folds} folds could be repeats of a smaller number, which changes the test. "
            f"{remedy}, or give test_train_ratio=: 1/(k-1) for k-fold."
        )


# Splitters that hold each row out once in each repeat.
_PARTITIONS = re.compile("(Repeated)?(Stratified)?(Group)?KFold|LeaveOne(Group)?Out")


def is_search(table: object) -> bool:
    return hasattr(table, "get_params") and hasattr(table, "cv")


def is_cv_results(table: object) -> bool:
    names = [str(name) for name, _ in named_columns(table) or ()]
    return "params" in names and any(name.startswith("split0_test_") for name in names)


def grid_of_search(
    search: object, value: object, ratio: float | None
) -> tuple[ResultTable, dict[str, Metric]]:
    """The grid, and the metrics of those scorers that are ours. Their losses are not negated."""
    results = dict(named_columns(getattr(search, "cv_results_", search)) or ())
    if "params" not in results:
        raise InputError(
            f"This {type(search).__name__} lists no candidates. Give a search that has been fitted."
        )
    settings, notes = list(results["params"]), []
    candidates = np.arange(len(settings))
    if "iter" in results:
        candidates = candidates[np.asarray(results["iter"]) == max(results["iter"])]
        notes.append(
            f"Only the {counted(len(candidates), 'candidate')} of the last round are compared, "
            "since earlier rounds had fewer resources."
        )
    values, metrics = {}, {}
    folds = len({found[1] for key in results if (found := re.match(r"split(\d+)_test_", str(key)))})
    for name, (key, scorer) in _scorers(results, getattr(search, "scoring", None), value).items():
        by_fold = [results[f"split{fold}_test_{key}"] for fold in range(folds)]
        values[name] = np.array(by_fold, float).T[candidates]
        if isinstance(metric := getattr(scorer, "metric", None), Metric):
            values[name], metrics[name] = metric.sign * values[name], metric

    models = np.array(_names([settings[at] for at in candidates]), object)
    lacking = ~np.isfinite(sum(values.values(), np.zeros(1)))
    usable = ~lacking.all(axis=0)
    failed = lacking[:, usable].any(axis=1)
    if not usable.any() or failed.all():
        raise InputError(
            "No candidate has a score in every fold. Fit the search with error_score='raise' to "
            "see why."
        )
    if not usable.all():
        count = counted((~usable).sum(), "fold")
        notes.append(f"Left out {count} that no candidate has a score in.")
    if failed.any():
        count, names = counted(failed.sum(), "candidate"), listed(models[failed], 3)
        notes.append(f"Left out {count} without a score in every fold: {names}.")
    if (~failed).sum() > MAX_MODELS:
        raise InputError(
            f"There are {(~failed).sum():,} candidates, and the limit is {MAX_MODELS:,}. Give some "
            "of cv_results_ as a table, chosen without regard to their scores."
        )
    values = {name: grid[~failed][:, usable] for name, grid in values.items()}
    if ratio is None and not is_search(search):
        _refuse_many_folds(folds, "Give the fitted search")
    ratios = np.array([_ratio(getattr(search, "cv", None), folds) if ratio is None else ratio])
    return ResultTable(tuple(models[~failed]), values, None, ratios, notes), metrics


def _scorers(
    results: Iterable[Hashable], scoring: object, value: object
) -> dict[str, tuple[str, object]]:
    """By each metric's name: its key in `cv_results_`, and its scorer."""
    prefix = "split0_test_"
    keys = [key.removeprefix(prefix) for key in map(str, results) if key.startswith(prefix)]
    if keys == ["score"] and not isinstance(scoring, Mapping):
        metric = getattr(scoring, "metric", None)
        name = metric.name if isinstance(metric, Metric) else scoring
        scorers = {name if isinstance(name, str) else "score": ("score", scoring)}
    else:
        given = scoring if isinstance(scoring, Mapping) else {}
        scorers = {key: (key, given.get(key)) for key in keys}
    wanted = list(map(str, one_or_several(value))) or list(scorers)
    if unknown := [name for name in wanted if name not in scorers]:
        raise InputError(f"The search has no {shown(unknown[0])}. It has {listed(list(scorers))}.")
    return {name: scorers[name] for name in wanted}


def _names(settings: Sequence[object]) -> list[str]:
    """The settings in which the candidates differ. Those that read alike get their position too."""
    parts = [
        # In results that were saved to a file, the settings are text.
        [f"{key}={_text(value)}" for key, value in own.items()]
        if isinstance(own, Mapping)
        else [str(own)]
        for own in settings
    ]
    shared = set.intersection(*map(set, parts)) if len(parts) > 1 else set()
    names = [" ".join(part for part in own if part not in shared) or "default" for own in parts]
    count = Counter(names)
    return [name if count[name] == 1 else f"{name} (#{at})" for at, name in enumerate(names)]


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())


def _ratio(cv: object, folds: int) -> float:
    """The test rows over the training rows."""
    kind = type(cv).__name__
    if cv is None or isinstance(cv, Integral) or _PARTITIONS.fullmatch(kind):
        return 1 / max(folds / getattr(cv, "n_repeats", 1) - 1, 1)
    if isinstance(cv, list | tuple):
        train, test = (sum(map(_rows, side)) for side in zip(*cv, strict=True))
        return test / train
    if kind.endswith("ShuffleSplit"):
        test_size, train_size = (getattr(cv, name, None) for name in ("test_size", "train_size"))
        if test_size and train_size and type(test_size) is type(train_size):
            return test_size / train_size
        if isinstance(test_size, float) and train_size is None:
            return test_size / (1 - test_size)
    raise InputError(
        f"The search does not record how large the splits of its {kind} were. Give "
        "test_train_ratio=: the mean number of test rows over that of training rows."
    )


def _rows(positions: Sequence[int]) -> int:
    array = np.asarray(positions)
    return int(array.sum()) if array.dtype == bool else len(array)
