"""One area as one number, for hot loops and scorers. Nothing here imports pandas."""

from typing import Any

import numpy as np

from aucdiff.data.arrays import two_class_arrays
from aucdiff.errors import InputError
from aucdiff.kernels.merging import whole_area
from aucdiff.kernels.threads import WORTH_THREADS
from aucdiff.summaries.ranking import count_steps, usable_weights

_LABEL_TYPES = frozenset(map(np.dtype, ["?", "i1", "u1", "i4", "i8", "f4", "f8"]))
_SCORE_TYPES = frozenset(map(np.dtype, ["i8", "f4", "f8"]))


def roc_auc(
    labels: Any, scores: Any, *, positive: Any = None, weights: Any = None, pos_label: Any = None
) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    A tie counts as half. A missing score or a single class is an `InputError`. With `make_scorer`,
    name the positive class by `pos_label`, so that scikit-learn picks that class's column too.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _area("roc_auc", labels, scores, positive, weights, pos_label)


def pr_auc(
    labels: Any, scores: Any, *, positive: Any = None, weights: Any = None, pos_label: Any = None
) -> float:
    """The exact area under the precision-recall curve, interpolated as Davis and Goadrich (2006).

    A constant score gets the prevalence. The options and errors are those of `roc_auc`.

    >>> pr_auc([0, 0, 0, 1], [0.5, 0.5, 0.5, 0.5])
    0.25
    """
    return _area("pr_auc", labels, scores, positive, weights, pos_label)


def _area(
    metric: str, labels: Any, scores: Any, positive: Any, weights: Any, pos_label: Any
) -> float:
    if pos_label is not None:
        if positive is not None and positive != pos_label:
            raise InputError("positive= and pos_label= name different classes. Give one of them.")
        positive = pos_label
    # On small, plain arrays, calls cost more than the work, so one kernel does it all.
    if (
        type(labels) is type(scores) is np.ndarray
        and positive is weights is None
        and labels.shape == scores.shape == (labels.size,)
        and labels.size < WORTH_THREADS
        and labels.dtype in _LABEL_TYPES
        and scores.dtype in _SCORE_TYPES
    ):
        area = whole_area(labels, scores, metric == "pr_auc")
        if area == area:
            return area
    labels, scores, weights = two_class_arrays(labels, scores, positive, weights)
    if weights is not None:
        kept, weights = usable_weights(weights)
        if kept is not None:
            labels, scores = labels[kept], scores[kept]
    return count_steps(labels, scores, weights).area(metric).item()
