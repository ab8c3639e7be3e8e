"""The checked path from one model's labels and scores to the kernels. It never imports pandas."""

from typing import Any

import numpy as np

from aucdiff.data.class_columns import one_model
from aucdiff.data.containers import aligned, check_length
from aucdiff.data.grouping import Grouping
from aucdiff.data.labels import (
    code_labels,
    flag_class,
    positive_code,
    refuse_missing_labels,
    require_both_classes,
    require_rows,
)
from aucdiff.data.numbers import (
    checked_weights,
    refuse_missing_scores,
    require_weight_in_each_class,
    to_numbers,
)
from aucdiff.data.wording import row_index

_WAY_OUT = "Remove those rows, or use aucdiff.Predictions with missing= (--missing)."


def two_class_arrays(
    labels: Any, scores: Any, positive: Any = None, weights: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Positive flags, one score column, and float64 weights or None. All are read-only."""
    inputs = {"the labels": labels, "the scores": scores, "the weights": weights}
    labels, scores, weights = aligned(inputs).values()
    coded = code_labels(labels)
    flags, positive = _flag_positive(coded, positive, require_both=True)
    model = one_model(scores, coded.names.tolist(), "the scores")
    numbers = model[positive] if isinstance(model, dict) else model
    check_length(len(numbers.values), "the scores", len(flags))
    refuse_missing_scores(numbers, "the model", row_index, _WAY_OUT)
    if weights is not None:
        weights = weight_column(weights)
        check_length(len(weights), "the weights", len(flags))
        require_weight_in_each_class(weights, flags, None)
    return flags, numbers.values, weights


def two_class_labels(labels: Any, positive: Any = None, *, require_both: bool = True) -> np.ndarray:
    """Flags for the positive rows. A part of the data need not hold both classes, or any rows."""
    return _flag_positive(code_labels(labels), positive, require_both=require_both)[0]


def score_column(scores: Any, what: str = "the model") -> np.ndarray:
    """One column of scores, none missing. `what` names it in messages: "model 'forest'"."""
    numbers = to_numbers(scores, what)
    refuse_missing_scores(numbers, what, row_index, _WAY_OUT)
    return numbers.values


def weight_column(weights: Any) -> np.ndarray:
    """Finite, non-negative float64 weights."""
    return checked_weights(to_numbers(weights, "the weights"), row_index)


def _flag_positive(labels: Grouping, positive: Any, require_both: bool) -> tuple[np.ndarray, Any]:
    if require_both:
        require_rows(len(labels))
    refuse_missing_labels(labels, row_index, _WAY_OUT)
    names = labels.names.tolist()
    code = positive_code(names, positive, required=require_both)
    flags, positive = flag_class(labels, code), None if code is None else names[code]
    if require_both:
        require_both_classes(flags, positive)
    return flags, positive
