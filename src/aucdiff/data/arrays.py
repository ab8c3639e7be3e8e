"""The checked path from one model's labels and scores to the kernels. It never imports pandas."""

from typing import Any

import numpy as np

from aucdiff.data.class_columns import one_model
from aucdiff.data.containers import aligned, check_length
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
    require_rows(len(coded))
    refuse_missing_labels(coded, row_index, _WAY_OUT)
    names = coded.names.tolist()
    code = positive_code(names, positive)
    flags, positive = flag_class(coded, code), names[code]
    require_both_classes(flags, positive)
    model = one_model(scores, names, "the scores")
    numbers = model[positive] if isinstance(model, dict) else model
    check_length(len(numbers.values), "the scores", len(flags))
    refuse_missing_scores(numbers, "the model", row_index, _WAY_OUT)
    if weights is not None:
        weights = checked_weights(to_numbers(weights, "the weights"), row_index)
        check_length(len(weights), "the weights", len(flags))
        require_weight_in_each_class(weights, flags, None)
    return flags, numbers.values, weights
