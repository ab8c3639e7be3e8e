"""One metric as one number, for hot loops and scorers. Two classes need no pandas."""

import math
import sys
from types import FrameType
from typing import TYPE_CHECKING, TypedDict, Unpack, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from aucdiff.data.arrays import two_class_arrays
from aucdiff.data.containers import library_of
from aucdiff.data.labels import find_label
from aucdiff.data.options import check_choice
from aucdiff.data.outcomes import OUTCOMES
from aucdiff.errors import InputError
from aucdiff.kernels.steps import usable_weights, whole_area
from aucdiff.metrics.from_means import MeanMetric
from aucdiff.metrics.metric import Average, GroupWeights, Metric, ScoredRows
from aucdiff.metrics.pr_area import PR_AREA
from aucdiff.metrics.ranked_lists import ListMetric
from aucdiff.metrics.registry import batches, find_metric, implied_outcome
from aucdiff.metrics.roc_area import ROC_AREA
from aucdiff.metrics.suitability import require_countable_rows, require_probabilities

if TYPE_CHECKING:
    import pandas as pd

    from aucdiff.data.roles import ArrayOptions

_LABEL_TYPES = frozenset(map(np.dtype, ["?", "i1", "u1", "i4", "i8", "f4", "f8"]))
_SCORE_TYPES = frozenset(map(np.dtype, ["i4", "i8", "f4", "f8"]))
_POLARS_TYPES = {"Boolean", "Int8", "UInt8", "Int32", "Int64", "Float32", "Float64"}
_UNFIT = np.empty(0, object)
_MOST_ROWS = 200_000  # for one call; past it, threads and the lookup of a rare class gain more
_OPTIONS = {
    *("positive", "negative", "weights", "outcome", "logits", "within", "row_id", "attempt"),
    *(name for outcome in OUTCOMES.values() for name in outcome.own_options),
}


class _Labels(TypedDict, total=False):
    """Kept out of signatures: scikit-learn fills any `labels` there with the list of classes."""

    labels: ArrayLike


def roc_auc(
    y_true: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    *,
    positive: object = None,
    negative: object = None,
    weights: ArrayLike | None = None,
    pos_label: object = None,
    sample_weight: ArrayLike | None = None,
    **named: Unpack[_Labels],
) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    A tie counts as half.

    Parameters
    ----------
    y_true
        The true class of each row. A single class is an `InputError`.
    scores
        The model's score for each row. A missing one is an `InputError`.
    positive
        The positive class. It is inferred only for 0/1, -1/1 and booleans.
    negative
        The label or labels that count as negative, if there are more than two. Other rows are
        left out.
    weights
        Non-negative sampling weights.
    pos_label
        scikit-learn's name for `positive`. Use it in `make_scorer`, which then picks that class's
        column of scores.
    sample_weight
        scikit-learn's name for `weights`.
    **named
        `labels=` is another name for `y_true`.

    Returns
    -------
    float
        The area, from 0 to 1.

    Examples
    --------
    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _area(
        ROC_AREA, y_true, scores, positive, negative, weights, pos_label, sample_weight, named
    )


def pr_auc(
    y_true: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    *,
    positive: object = None,
    negative: object = None,
    weights: ArrayLike | None = None,
    pos_label: object = None,
    sample_weight: ArrayLike | None = None,
    **named: Unpack[_Labels],
) -> float:
    """The exact area under the precision-recall curve, interpolated as Davis and Goadrich (2006).

    A constant score gets the prevalence.

    Parameters
    ----------
    y_true
        The true class of each row. A single class is an `InputError`.
    scores
        The model's score for each row. A missing one is an `InputError`.
    positive
        The positive class. It is inferred only for 0/1, -1/1 and booleans.
    negative
        The label or labels that count as negative, if there are more than two. Other rows are
        left out.
    weights
        Non-negative sampling weights.
    pos_label
        scikit-learn's name for `positive`. Use it in `make_scorer`, which then picks that class's
        column of scores.
    sample_weight
        scikit-learn's name for `weights`.
    **named
        `labels=` is another name for `y_true`.

    Returns
    -------
    float
        The area, from 0 to 1.

    Examples
    --------
    >>> pr_auc([0, 0, 0, 1], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    return _area(
        PR_AREA, y_true, scores, positive, negative, weights, pos_label, sample_weight, named
    )


def score(
    labels: ArrayLike | None,
    scores: ArrayLike,
    metric: str | Metric,
    *,
    positive: object = None,
    negative: object = None,
    weights: ArrayLike | None = None,
    average: Average = "macro",
    group_weights: GroupWeights | None = None,
    **options: object,
) -> float:
    """Any metric of one model as one number, for loops.

    Parameters
    ----------
    labels
        Each row's class, number or status; a table of several labels; or None for graded rows.
    scores
        The model's score for each row, or a table with a column for each class or label. A
        missing one is an `InputError`.
    metric
        A name, such as `"brier"` or `"recall@fpr=0.01"`, or the result of `mean_metric`.
    positive
        The positive class. It is inferred only for 0/1, -1/1 and booleans.
    negative
        The label or labels that count as negative, if there are more than two. Other rows are
        left out.
    weights
        Non-negative sampling weights.
    average, group_weights
        As in `compare`. With several classes or labels, the result is their average.
    **options
        Those of `Predictions` that keep the result one number: `outcome`, `logits`, `within`,
        `time`, `horizon`, `competing`, `event_free`, `censoring_by`, `row_id` and `attempt`.
        Without `within`, `ndcg` and `mrr` take each row of a table for one list.

    Returns
    -------
    float
        The value. It is NaN where undefined, as precision is when no row is called.

    Examples
    --------
    >>> score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], "recall@threshold=0.5")
    0.5
    >>> score([3.0, 5.0, 10.0], [4.0, 5.0, 8.0], "mae")
    1.0
    """
    metric = find_metric(metric)
    if positive is not None and labels is not None:
        _refuse_scores_of_another_class(labels, scores, positive, sys._getframe(1))
    is_plain = positive is None or (isinstance(positive, int | np.integer) and positive == 1)
    is_area = metric is ROC_AREA or metric is PR_AREA
    if is_area and is_plain and negative is None and not options:
        area = _quick_area(metric is PR_AREA, labels, scores, weights)
        if area == area:
            return area
    check_choice(average, "average", get_args(Average))
    is_table = _width(labels) > 1 or (positive is None and _width(scores) > 2)
    given = {"positive": positive, "negative": negative, "weights": weights, **options}
    # Only Predictions remember that a score at a threshold came in half precision.
    is_half = "float16" in str(getattr(scores, "dtype", "")).lower()
    has_options = any(value is not None for value in options.values()) or options.keys() - _OPTIONS
    if has_options or is_table or is_half or "multiclass" not in metric.outcomes:
        return _of_any_outcome(labels, scores, metric, average, group_weights, given)
    try:
        is_positive, column, row_weights = two_class_arrays(
            labels, scores, positive, weights, negative, both_classes=metric.strata == "both"
        )
    except InputError:
        calls = None if positive is not None else _as_table_of_calls(labels, scores, metric)
        if calls is None:
            raise
        return _of_any_outcome(labels, calls, metric, average, group_weights, given)
    if is_area and row_weights is None and len(column) < _MOST_ROWS:
        # Copies can be written to, as the user's arrays can, so the kernel compiles once for both.
        area = _quick_area(metric is PR_AREA, is_positive.copy(), column.copy(), None)
        if area == area:
            return area
    if metric.needs == "probabilities":
        require_probabilities(metric, "the model", column.min(), column.max())
    require_countable_rows(metric, row_weights is not None, len(column))
    if row_weights is not None:
        kept, row_weights = usable_weights(row_weights)
        if kept is not None:
            is_positive, column = is_positive[kept], column[kept]
    bounds = np.array([0, len(column)])
    rows = ScoredRows(is_positive, row_weights, bounds, [""], lambda _, span: column[span])
    (batch,) = batches([metric], rows, influences=False)
    return batch.findings[0].value.item()


def _width(table: object) -> int:
    """The columns of an array, a frame or a list of rows."""
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if isinstance(table, list | tuple) and table:
        shape = (len(table), *np.shape(table[0]))
    return shape[1] if len(shape) > 1 else 1


def _as_table_of_calls(
    labels: ArrayLike | None, scores: ArrayLike, metric: Metric
) -> "pd.DataFrame | None":
    """Predicted classes, of more than two, as a column of flags for each."""
    if not (isinstance(metric, MeanMetric) and metric.at_predicted_class) or np.ndim(scores) != 1:
        return None
    import pandas as pd

    called = scores if isinstance(scores, pd.Series) else pd.Series(np.asarray(scores))
    classes = pd.Series(np.ravel(np.asarray(labels))).dropna().unique()
    if len(classes) <= 2 or called.dtype.kind == "f" or called.isna().any():
        return None
    if not called.isin(classes).any():
        return None
    table = pd.DataFrame({name: called == name for name in [*classes, *called.unique()]})
    return (
        table.set_axis(labels.index)
        if isinstance(labels, pd.Series) and called is not scores
        else table
    )


def _of_any_outcome(
    labels: ArrayLike | None,
    scores: ArrayLike,
    metric: Metric,
    average: Average,
    group_weights: GroupWeights | None,
    options: dict[str, object],
) -> float:
    from aucdiff.inference.analysis import Analysis
    from aucdiff.predictions import Predictions

    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"score() got an unexpected keyword argument {min(unknown)!r}")
    if group_weights is not None:
        check_choice(group_weights, "group_weights", get_args(GroupWeights))
    if isinstance(metric, ListMetric) and options.get("within") is None:
        labels, scores, options = _as_lists(labels, scores, options)
    if options.get("time") is None and options.get("outcome") is None:
        options["outcome"] = implied_outcome(metric)
    predictions = Predictions(labels, {"model": scores}, **cast("ArrayOptions", options))
    analysis = Analysis(
        predictions, [metric], "classic", average=average, group_weights=group_weights
    )
    return float(analysis.values()[0])


def _as_lists(
    labels: ArrayLike | None, scores: ArrayLike, options: dict[str, object]
) -> tuple[np.ndarray, np.ndarray, dict[str, object]]:
    """Each row of a table is a list, as in scikit-learn's `ndcg_score`. So is a lone column."""
    grades, table = (np.asarray(own) for own in (labels, scores))
    if grades.shape != table.shape or grades.ndim not in (1, 2):
        raise InputError(
            f"Lists need a label for each score, but their shapes are {grades.shape} and "
            f"{table.shape}. Give both as one list, or as tables with a row for each list."
        )
    lists = np.arange(len(grades) if grades.ndim == 2 else 1).repeat(grades.shape[-1])
    options = {**options, "within": lists}
    if grades.ndim == 2 and options["weights"] is not None:
        options["weights"] = np.repeat(np.asarray(options["weights"]), grades.shape[-1])
    if options["positive"] is None:
        options["outcome"] = "numeric"
    return grades.ravel(), table.ravel(), options


def _area(
    metric: Metric,
    labels: ArrayLike | None,
    scores: ArrayLike | None,
    positive: object,
    negative: object,
    weights: ArrayLike | None,
    pos_label: object,
    sample_weight: ArrayLike | None,
    named: _Labels,
) -> float:
    """Settle the arguments that have two names."""
    if named:
        if labels is not None or set(named) != {"labels"}:
            raise TypeError(f"{metric.name}() got an unexpected or repeated argument: {[*named]}")
        labels = named["labels"]
    if labels is None or scores is None:
        raise InputError(f"{metric.name} needs the labels, and then the scores.")
    if pos_label is not None:
        if positive is not None and positive != pos_label:
            raise InputError("positive= and pos_label= name different classes. Give one of them.")
        positive = pos_label
    elif positive is not None:
        _refuse_scores_of_another_class(labels, scores, positive, sys._getframe(2))
    if sample_weight is not None:
        if weights is not None:
            raise InputError("weights= and sample_weight= are the same option. Give one of them.")
        weights = np.asarray(sample_weight)  # scikit-learn pairs them by position
    return score(labels, scores, metric, positive=positive, negative=negative, weights=weights)


def _refuse_scores_of_another_class(
    labels: ArrayLike, scores: ArrayLike, positive: object, caller: FrameType
) -> None:
    """`make_scorer` does not know `positive=`, and hands over the last class's scores.

    Nothing in the arguments shows that, so the caller's name must.
    """
    if caller.f_globals.get("__name__", "").startswith("sklearn.") and np.ndim(scores) == 1:
        classes = np.unique(labels).tolist()
        if find_label(classes, positive) not in (None, len(classes) - 1):
            raise InputError(
                f"make_scorer gave the scores for {classes[-1]!r}, not for {positive!r}. Use "
                f"aucdiff.scorer(metric, positive={positive!r}), or write pos_label= for positive=."
            )


def _quick_area(pr: bool, labels: object, scores: object, weights: object) -> float:
    """NaN unless the input is small, plain and clean."""
    more: list[np.ndarray] = []
    if not (type(labels) is np.ndarray and type(scores) is np.ndarray and weights is None):
        given = [labels, scores] if weights is None else [labels, scores, weights]
        labels, scores, *more = _unwrapped(given)
    if not (
        labels.shape == scores.shape == (labels.size,)
        and labels.dtype in _LABEL_TYPES
        and labels.size < _MOST_ROWS
        and scores.dtype in _SCORE_TYPES
    ):
        return math.nan
    if not more:
        return whole_area(labels, scores, None, pr)
    (row_weights,) = more
    if row_weights.shape == labels.shape and row_weights.dtype in _SCORE_TYPES:
        return whole_area(labels, scores, row_weights, pr)
    return math.nan


def _unwrapped(columns: list[object]) -> list[np.ndarray]:
    """Arrays, and the numbers inside short pandas and polars Series. The rest become `_UNFIT`."""
    arrays, index = [], None
    for column in columns:
        if type(column).__name__ == "Series":
            series, library = cast("pd.Series", column), library_of(column)
            is_short = len(series) < _MOST_ROWS
            if is_short and library == "pandas" and (index is None or series.index.equals(index)):
                column, index = series.values, series.index
            elif is_short and library == "polars" and str(series.dtype) in _POLARS_TYPES:
                column = series.to_numpy()
        arrays.append(column if type(column) is np.ndarray else _UNFIT)
    return arrays
