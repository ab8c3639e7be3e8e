"""One scikit-learn estimator: a seeded copy to fit, and the scores that a metric needs of it."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from aucdiff.array_types import Floats, Scores
from aucdiff.errors import InputError, import_extra
from aucdiff.metrics.from_means import MeanMetric
from aucdiff.metrics.metric import Metric

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import sparray
    from sklearn.base import BaseEstimator
    from sklearn.model_selection import BaseCrossValidator

# Arrays, lists and polars frames too: whatever has rows that an estimator can take.
Features: TypeAlias = "pd.DataFrame | sparray"
Splits: TypeAlias = "int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]]"


def scores_by_class(
    fitted: "BaseEstimator", table: object, what: str, metric: Metric | None = None
) -> dict[Hashable, Scores]:
    """A column for each class, in which high means that class. Messages call the model `what`."""
    method = _method(fitted, what, metric)
    found = np.asarray(getattr(fitted, method)(table))
    classes = np.asarray(getattr(fitted, "classes_", ()), dtype=object).tolist()
    one_column = found.size == len(found)
    if method == "predict" and classes and one_column:
        return {name: (found.ravel() == name).astype(float) for name in classes}
    if len(classes) == 2 and one_column:  # it speaks for the second class
        second = found.ravel()
        return {
            classes[0]: 1 - second if method == "predict_proba" else -second,
            classes[1]: second,
        }
    is_by_pair = method == "decision_function" and _scores_pairs(fitted)
    if found.shape[1:] == (len(classes),) and not is_by_pair:
        return dict(zip(classes, found.T, strict=True))
    raise InputError(
        f"The scores of {what} have shape {found.shape} and its classes_ are {classes}, so none "
        "is known to be for the positive class. Use a classifier with a score per class."
    )


def require_direction(metric: Metric) -> Metric:
    if metric.best == "ideal":
        loss = "rmse" if "numeric" in metric.outcomes else "the Brier score"
        raise InputError(
            f"{metric.name} is ideal at {metric.ideal:g}, so neither higher nor lower is better. "
            f"Use a loss that calibration also counts toward, such as {loss}."
        )
    return metric


def require_suited(metric: Metric, regression: bool) -> None:
    if regression and "numeric" not in metric.outcomes:
        raise InputError(f"{metric.name} does not judge a regressor. Use one such as 'rmse'.")
    if not regression and {"binary", "multiclass"}.isdisjoint(metric.outcomes):
        raise InputError(f"{metric.name} does not judge a classifier. Use one such as 'brier'.")


def _scores_pairs(fitted: "BaseEstimator") -> bool:
    """Whether a column stands for two classes. Of three classes, there are three such pairs."""
    try:
        settings = fitted.get_params()
    except AttributeError:  # as in the stand-in that RidgeClassifierCV scores
        return False
    return any(
        key.endswith("decision_function_shape") and value == "ovo"
        for key, value in settings.items()
    )


def _method(fitted: "BaseEstimator", what: str, metric: Metric | None) -> str:
    """Ask only once fitted: until then, a stack or a search may not know which it has."""
    if isinstance(metric, MeanMetric) and metric.at_predicted_class:
        return "predict"
    if hasattr(fitted, "predict_proba"):
        return "predict_proba"
    if metric is not None and metric.needs == "probabilities":
        raise InputError(
            f"{metric.name} needs probabilities, but there is no predict_proba in {what}. Wrap it "
            "in CalibratedClassifierCV, or use a metric of the ranking."
        )
    if hasattr(fitted, "decision_function"):
        return "decision_function"
    raise InputError(
        f"There is no predict_proba or decision_function in {what}, so it gives no scores to "
        "rank. Use a classifier that has one; for a VotingClassifier, set voting='soft'."
    )


def prepared(estimator: "BaseEstimator", what: str, seed: int) -> "BaseEstimator":
    """An unfitted copy, seeded wherever its owner left the seed open."""
    base = import_extra("sklearn.base", "sklearn")
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(
            f"Expected a scikit-learn estimator for {what}, such as LogisticRegression(), "
            f"but got {estimator!r:.60}."
        )
    estimator = base.clone(estimator)
    # Members of an ensemble get different seeds, or they could all be the same model.
    _settle(estimator, seed, np.random.default_rng(seed))
    return estimator


def _settle(part: object, seed: int, seeds: np.random.Generator) -> None:
    """Set the open choices of each estimator in `part`, and of those in a search's grid."""
    if isinstance(part, Mapping | list | tuple):
        for member in part.values() if isinstance(part, Mapping) else part:
            _settle(member, seed, seeds)
    elif hasattr(part, "get_params") and hasattr(part, "set_params") and not isinstance(part, type):
        settings = sorted(part.get_params().items())
        for key, value in settings:
            parameter = key.rpartition("__")[2]
            if parameter == "random_state" and value is None:
                part.set_params(**{key: int(seeds.integers(2**31))})
            elif parameter == "decision_function_shape":  # "ovo" has a column per pair of classes
                part.set_params(**{key: "ovr"})
            elif parameter == "cv":
                seed_splitter(value, seed)
        grids = [value for _, value in settings if isinstance(value, Mapping | list | tuple)]
        _settle(grids, seed, seeds)


def are_regressors(estimators: Iterable["BaseEstimator"]) -> bool:
    is_regressor = import_extra("sklearn.base", "sklearn").is_regressor
    kinds = {
        not isinstance(own, type) and hasattr(own, "__sklearn_tags__") and is_regressor(own)
        for own in estimators
    }
    if len(kinds) > 1:
        raise InputError("Some estimators are classifiers and some regressors. Give one kind.")
    return kinds == {True}


def predicted_numbers(fitted: "BaseEstimator", table: object, what: str) -> Floats:
    found = np.asarray(fitted.predict(table), float)
    if found.size != len(found):
        raise InputError(f"The predictions of {what} have shape {found.shape}. Give one target.")
    return found.ravel()


def takes_kernel(estimator: "BaseEstimator") -> bool:
    """Whether the columns of its table are rows too: a precomputed kernel, or distances."""
    utils = import_extra("sklearn.utils", "sklearn")
    return hasattr(estimator, "__sklearn_tags__") and utils.get_tags(estimator).input_tags.pairwise


def take(table: Features, positions: int | list[int] | np.ndarray, axis: int = 0) -> Features:
    return import_extra("sklearn.utils", "sklearn")._safe_indexing(table, positions, axis=axis)


def seed_splitter(splitter: object, seed: int) -> None:
    if hasattr(splitter, "random_state") and splitter.random_state is None:
        splitter.random_state = seed
