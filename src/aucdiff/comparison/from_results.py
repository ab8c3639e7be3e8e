"""A comparison from metric values, where the predictions were not kept."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from aucdiff.array_types import Floats, Indexes
from aucdiff.comparison.result import Comparison
from aucdiff.comparison.result_tables import (
    OF_A_WIDE_TABLE,
    ResultTable,
    grid_of_search,
    grid_of_table,
    is_cv_results,
    is_search,
)
from aucdiff.data.options import check_choice
from aucdiff.data.wording import listed, shown
from aucdiff.errors import InputError, warn
from aucdiff.inference.designs.folds import MIN_FOLDS, allowing_for_repeats, check_ratio, fold_means
from aucdiff.inference.estimates import Estimates, Method, SampleInformation, Spread
from aucdiff.inference.intervals.evidence import weigh
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.registry import find_metric
from aucdiff.results.layout import Layout
from aucdiff.results.settings import Adjustment, Margin, Settings
from aucdiff.results.study import Study
from aucdiff.results.tables import Measurements, Tables, check_table_size, first_pairs

Direction = Literal["high", "low"]
Columns = Hashable | Sequence[Hashable] | None
MIN_DATASETS = 3
# What tools write around a metric's name: "mean_test_f1", "classif.auc", "val/loss", "auc_mean".
_AROUND = "mean|avg|test|val|valid|validation|eval|cv|oof|classif|regr|surv|macro|micro|weighted"
# scikit-learn's scorers and functions, and the usual short forms.
_DIRECTIONS: dict[Direction, str] = {
    "high": "neg_.+|(balanced_|top_k_)?accuracy|b?acc|(roc_|pr_?)?auc(_ov[or])?|au(roc|prc)"
    "|average_precision|(f1|precision|recall|jaccard)(_samples)?|matthews_corrcoef|r2|d2_.+"
    "|explained_variance|positive_likelihood_ratio|(adjusted_|normalized_)?(mutual_info|rand)"
    "|completeness|homogeneity|v_measure|fowlkes_mallows",
    "low": "(log_?)?loss|r?mse|mae|mape|max_error"
    "|(root_)?(median_)?(squared|absolute)_(log_|percentage_)?error",
}


def compare_results(
    table: object,
    *,
    value: Columns = None,
    model: Columns = None,
    dataset: Columns = None,
    fold: Columns = None,
    best: Direction | Mapping[str, Direction] | None = None,
    reference: str | None = None,
    level: float = 0.95,
    power: float = 0.8,
    adjust: Adjustment | None = "holm",
    margin: Margin = None,
    test_train_ratio: float | None = None,
    method: Method = "small-sample",
    missing: Literal["error", "drop"] = "error",
) -> Comparison:
    """Compare models on their metric values in several data sets or folds, or in a search.

    Folds get Nadeau and Bengio's corrected t test. Data sets weigh equally in `.pooled`.

    Parameters
    ----------
    table
        A frame, or a mapping of columns, with a row for each model in each data set or fold; or a
        fitted scikit-learn search or its `cv_results_`, which need no column names.
    value
        The column of the metric, or several. Without `model`, a column for each model. For a
        search with several scorers, those to compare; by default, all.
    model
        The column that names the models. Several columns are crossed, here and in the next two.
    dataset
        The column that names separate data sets or tasks.
    fold
        The column that names the folds; or those of the repeat and then the fold.
    best
        Whether `"high"` or `"low"` values are better, for all metrics or by name. It is known for
        aucdiff's metrics and scikit-learn's scorers. Columns for each model whose means lie
        between 0.5 and 1 are taken as `"high"`. Anything else is asked about.
    reference
        Compare each other model with this one, and not all pairs.
    level
        The confidence level of intervals and tests.
    power
        The chance of finding a gap of the size that is called `detectable`.
    adjust
        How p-values allow for the number of pairs: `"holm"`, `"bonferroni"` or `"none"`.
    margin
        A gap too small to matter: a number if there is one metric, or a mapping by name.
    test_train_ratio
        For folds, the test rows over the training rows. The default is that of k-fold, or of the
        search's splitter.
    method
        `"classic"` counts every repeat's folds as new, and gives plain t intervals when pooling.
    missing
        `"drop"` leaves out each data set or fold in which a model has no value. A search's failed
        candidates are always left out.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = {
    ...     "task": ["a", "b", "c", "d", "e"],
    ...     "forest": [0.91, 0.78, 0.85, 0.97, 0.70],
    ...     "tree": [0.86, 0.70, 0.81, 0.93, 0.64],
    ... }
    >>> result = compare_results(table, value=["forest", "tree"], dataset="task")
    >>> result.pooled.differences[["difference", "wins", "verdict"]]
       difference  wins   verdict
    0       0.054   5.0  a better
    """
    ratio = check_ratio(test_train_ratio)
    drop = check_choice(missing, "missing", ("error", "drop")) == "drop"
    known: dict[str, Metric] = {}
    if is_search(table) or (model is None and is_cv_results(table)):
        if any(given is not None for given in (model, dataset, fold, best)):
            raise InputError("A search knows its own model=, dataset=, fold= and best=. Omit them.")
        grid, known = grid_of_search(table, value, ratio)
        best = {name: "high" for name in grid.values if name not in known}
    else:
        grid = grid_of_table(table, value, model, dataset, fold, ratio, drop)
    directions = best if isinstance(best, Mapping) else dict.fromkeys(grid.values, best)
    if unknown := [name for name in directions if name not in grid.values]:
        raise InputError(
            f"best names {shown(unknown[0])}, but the metrics are {listed(list(grid.values))}."
        )
    metrics = [_metric(grid, name, directions.get(name), known.get(name)) for name in grid.values]
    if margin is not None and not isinstance(margin, Mapping):
        first = metrics[0].name
        if len(metrics) > 1:
            raise InputError(
                f"Each metric has its own scale, so name them: margin={{{first!r}: 0.01}}."
            )
        margin = {first: margin}
    settings = Settings.checked(metrics, reference, level, power, adjust, margin, None, method)
    return _comparison(grid, settings)


def _metric(grid: ResultTable, name: str, best: Direction | None, known: Metric | None) -> Metric:
    """What the column's name and its values say of the metric."""
    low, high = grid.values[name].min(), grid.values[name].max()
    known = known or _own_metric(name)
    if best is not None:
        check_choice(best, "best", ("high", "low"))
    fits = known is not None and known.range[0] <= low and high <= known.range[1]
    if known is not None and fits and best in (None, known.best):
        # The values were worked out elsewhere, so only these facts carry over.
        return Metric(
            name=name,
            title=known.title,
            sentence=known.title,
            range=known.range,
            best=known.best,
            ideal=known.ideal,
            needs="scores",
            in_areas_table=known.in_areas_table,
        )
    best = best or _direction(grid, name)
    limits = (0.0 if low >= 0 else -math.inf, 0.0 if low < 0 and high <= 0 else math.inf)
    if low >= 0 and high <= 1 and best != "low":
        limits = (0.0, 1.0)
    return Metric(name=name, title=name, sentence=name, range=limits, best=best, needs="scores")


def _own_metric(name: str) -> Metric | None:
    if name.lower() == "mean":  # in a table of results, it may be the mean of any metric
        return None
    try:
        return find_metric(name)
    except InputError:
        return None


def _direction_by_name(name: str) -> Direction | None:
    words = [word for word in re.split(r"[\s_./-]+", name.lower()) if word]
    core = "_".join(word for word in words if not re.fullmatch(f"{_AROUND}|score", word))
    for direction, names in _DIRECTIONS.items():
        if re.fullmatch(names, core):
            return direction
    own = _own_metric(name) or (_own_metric(core) if core else None)
    return None if own is None or own.best == "ideal" else own.best


def _direction(grid: ResultTable, name: str) -> Direction:
    """Which values are better, where the user has not said."""
    values = grid.values[name]
    if name == OF_A_WIDE_TABLE and grid.is_wide:
        # The columns name models. An accuracy or an area is above a half, and an error rate below.
        words = {word for model in grid.models for word in re.split(r"[\W_]+", model)}
        if (
            values.max() <= 1
            and values.mean(axis=1).min() > 0.5
            and "low" not in map(_direction_by_name, words)
        ):
            return "high"
        what = listed(grid.models, 3)
    elif direction := _direction_by_name(name):
        is_negated = direction == "low" and values.min() < 0 and values.max() <= 0
        return "high" if is_negated else direction
    else:
        what = shown(name)
    raise InputError(
        f"It is not known whether high or low values of {what} are better. Say which, with "
        "best='high' or best='low', or with a mapping by metric."
    )


def _comparison(grid: ResultTable, settings: Settings) -> Comparison:
    tests = next(iter(grid.values.values())).shape[1]
    folds = np.array([tests]) if grid.datasets is None else grid.datasets.sizes()
    _require_enough(grid, folds)
    pairs = first_pairs(settings, grid.models)
    check_table_size(len(pairs) * tests)
    repeats = np.ones(len(folds))
    if grid.ratios is not None:
        repeats = np.maximum(np.round(folds * grid.ratios / (1 + grid.ratios), 9), 1)
    measure = partial(_estimates, grid, folds, repeats, settings)

    names = () if grid.datasets is None else tuple(grid.datasets.names.tolist())
    layout = Layout(grid.models, {} if grid.datasets is None else {"dataset": grid.datasets.names})
    plain_t = partial(weigh, method="classic")
    tables = Tables(Measurements(measure(pairs), measure), layout, settings, plain_t)
    study = Study(grid.models, 0, datasets=names, from_results=True)
    if grid.ratios is not None:
        # The table does not say whether further splits were repeats of k-fold.
        is_plain = repeats.max() == 1 and np.allclose(grid.ratios * (folds - 1), 1)
        study = replace(
            study, folds=int(folds.max()), resampling="k-fold" if is_plain else "resamples"
        )
    for note in grid.notes:
        warn(note)
    return Comparison(tables, study, list(grid.notes))


def _require_enough(grid: ResultTable, folds: Indexes) -> None:
    if grid.ratios is not None and folds.max() >= MIN_FOLDS:
        if np.isnan(grid.ratios[folds >= MIN_FOLDS]).any():
            raise InputError(
                "Each repeat has one fold, so the size of the training sets is unknown. Give "
                "test_train_ratio=, or name the repeat first."
            )
    elif len(folds) < MIN_DATASETS:
        has = f"{len(folds)}" if grid.ratios is None else f"{folds.max()}"
        needs = f"{MIN_DATASETS} data sets" if grid.ratios is None else f"{MIN_FOLDS} folds"
        raise InputError(
            f"A test on metric values needs at least {needs}, but the table has {has}. Add more, "
            "or give the predictions to compare."
        )


def _estimates(
    grid: ResultTable, folds: Indexes, repeats: Floats, settings: Settings, pairs: Indexes
) -> list[Estimates]:
    ratios = np.zeros(len(folds)) if grid.ratios is None else grid.ratios

    def spread(values: Floats) -> Spread:
        mean, variance, count = fold_means(values, np.cumsum(folds) - folds, ratios, axis=1)
        usable = np.where(count >= MIN_FOLDS, count, np.nan)
        # Equal values in every fold show no spread, which is not the same as having none.
        variance, df = np.where((variance > 0) & (count >= MIN_FOLDS), variance, np.nan), usable - 1
        if not settings.is_classic:
            variance, df = allowing_for_repeats(variance, usable, repeats, ratios)
        mean, variance, df = mean[..., None], variance[..., None], df[..., None]
        return Spread(mean, variance, df, np.zeros(mean.shape), np.full(mean.shape, np.inf))

    unknown = np.full((len(grid.models), len(folds), 1), np.nan)
    information = SampleInformation(unknown, unknown, unknown, unknown)
    rows = np.full((len(folds), 1, 2), np.nan)
    found = []
    for metric in settings.metrics:
        values = grid.values[metric.name]
        gaps = spread(values[pairs[:, 0]] - values[pairs[:, 1]])
        found.append(Estimates(metric, spread(values), pairs, gaps, information, unknown[0], rows))
    return found
