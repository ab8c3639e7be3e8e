"""Any metric as a scikit-learn scorer."""

import traceback
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Floats, Scores
from aucdiff.comparison.one_number import score
from aucdiff.data.labels import positive_code
from aucdiff.data.options import checked_horizons
from aucdiff.data.wording import listed
from aucdiff.errors import InputError, import_extra
from aucdiff.fitting.estimators import (
    predicted_numbers,
    require_direction,
    require_suited,
    scores_by_class,
)
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.registry import find_metric

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


_STAND_INS = ("LogisticRegression", "_IdentityClassifier")
_RECODERS = ("LogisticRegressionCV", "RidgeClassifierCV")


def scorer(
    metric: str | Metric, *, positive: object = None, horizon: float | None = None
) -> "Scorer":
    """A metric for scikit-learn's `scoring=`. Losses are negated, so that higher is better.

    Scores come from `predict_proba`, or else `decision_function`. A rate without a cut, such as
    `"f1"`, uses `predict`, as does a regressor. A scikit-survival estimator gives `predict` for a
    metric of ranks, and `predict_survival_function` for one of risks. Any `sample_weight` that
    scikit-learn passes is honoured.

    Parameters
    ----------
    metric
        A name, such as `"brier"` or `"recall@fpr=0.01"`, or the result of `mean_metric`.
    positive
        The class to score, against all others. With two classes it is inferred only for 0/1,
        -1/1 and booleans. With more, the default is the value over all classes, as in `compare`.
    horizon
        For scikit-survival, the time by which the event is predicted. `"harrell_c"` needs none.

    Returns
    -------
    Scorer
        A callable `(estimator, X, y)` that gives a float.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> found = cross_val_score(GaussianNB(), X, y, scoring=scorer("brier", positive=0))
    >>> print(found.mean().round(2))
    -0.06
    """
    if horizon is not None:
        (horizon,) = checked_horizons([horizon])
    return Scorer(require_direction(find_metric(metric)), positive, horizon)


@dataclass(frozen=True, repr=False)
class Scorer:
    metric: Metric
    positive: object = None
    horizon: float | None = None

    def __call__(
        self,
        estimator: "BaseEstimator",
        X: object,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        # scikit-learn pairs rows by position, whatever their pandas index.
        labels = np.asarray(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        measure = partial(score, metric=self.metric, weights=weights)
        if labels.dtype.names:
            event, time = (labels[name] for name in labels.dtype.names)
            value = measure(event, self._risks(estimator, X), time=time, horizon=self.horizon)
        elif self.horizon is not None:
            raise InputError("horizon= needs y as scikit-survival has it: events and their times.")
        elif "numeric" in self.metric.outcomes and not hasattr(estimator, "classes_"):
            numbers = predicted_numbers(estimator, X, "the estimator")
            value = measure(labels.ravel(), numbers, outcome="numeric")
        else:
            value = measure(*self._labels_and_scores(estimator, X, labels))
        return self.metric.sign * float(value)

    def _risks(self, fitted: "BaseEstimator", X: object) -> Floats:
        """From a scikit-survival estimator. High means an early event."""
        if self.metric.needs == "ranks":
            found = predicted_numbers(fitted, X, "the estimator")
            # Some predict a time. They say so by the attribute that their own `score` reads.
            is_risk = getattr(
                getattr(fitted, "best_estimator_", fitted), "_predict_risk_score", True
            )
            return found if is_risk else -found
        if self.horizon is None or not hasattr(fitted, "predict_survival_function"):
            raise InputError(
                f"{self.metric.name} needs risks by a horizon, so give scorer a horizon= and use "
                "an estimator that has predict_survival_function. Otherwise, use harrell_c."
            )
        curves = fitted.predict_survival_function(X)
        if self.horizon > curves[0].domain[1]:
            raise InputError(
                f"The horizon {self.horizon:g} is beyond the follow-up of the training rows, which "
                f"ends at {curves[0].domain[1]:g}. Give scorer an earlier horizon=."
            )
        return 1 - np.array([curve(self.horizon) for curve in curves])

    def _labels_and_scores(
        self, estimator: "BaseEstimator", X: object, labels: np.ndarray
    ) -> tuple[np.ndarray, Scores | pd.DataFrame]:
        require_suited(self.metric, regression=False)
        if type(estimator).__name__ == "_IdentityClassifier" and len(estimator.classes_) == 1:
            raise InputError(
                "With two classes and no cv=, RidgeClassifierCV gives its scorer the same label "
                "for every row. Give it a number of folds, as in cv=5."
            )
        columns = scores_by_class(estimator, X, "the estimator", self.metric)
        classes = list(columns)
        if unknown := [name for name in pd.unique(labels.ravel()) if name not in columns]:
            raise InputError(
                f"The labels include {listed(unknown)}, but the estimator knows only "
                f"{listed(classes)}. Remove those rows, or use stratified folds."
            )
        if self.positive is None and len(classes) > 2:
            return labels, pd.DataFrame(columns)
        names = classes if self.positive is None else _classes_as_given(estimator, classes)
        positive = classes[positive_code(names, self.positive)]
        return labels == positive, columns[positive]

    def __repr__(self) -> str:
        positive = "" if self.positive is None else f", positive={self.positive!r}"
        horizon = "" if self.horizon is None else f", horizon={self.horizon:g}"
        return f"scorer({self.metric.name!r}{positive}{horizon})"

    def get_metadata_routing(self) -> object:
        """Ask for the weights, where scikit-learn routes them only on request."""
        routing = import_extra("sklearn.utils.metadata_routing", "sklearn")
        request = routing.MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers asks each of them this."""
        return True


def _classes_as_given(estimator: "BaseEstimator", classes: list[Hashable]) -> list[Hashable]:
    """The user's own names for the classes, in the same order.

    LogisticRegressionCV and RidgeClassifierCV score a stand-in that was never fitted, and some
    versions recode its classes. Only the estimator that is calling knows what they were.
    """
    is_fitted = hasattr(estimator, "n_features_in_")
    is_stand_in = type(estimator).__name__ in _STAND_INS and not is_fitted
    if not is_stand_in or classes not in ([-1, 1], list(range(len(classes)))):
        return classes
    for frame, _ in traceback.walk_stack(None):
        caller = frame.f_locals.get("self")
        if any(kind.__name__ in _RECODERS for kind in type(caller).__mro__):
            given = np.asarray(getattr(caller, "classes_", ())).tolist()
            if len(given) == len(classes):
                return given
    raise InputError(
        "This estimator may recode the labels before it scores them, so positive= could name the "
        "wrong class. Fit it with n_jobs=None, or use GridSearchCV."
    )
