"""Whether the outcome, the scores and the weights are of the kind that a metric needs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aucdiff.array_types import Floats, Scores
from aucdiff.data.outcomes.outcome import OUTCOMES, Outcome
from aucdiff.data.wording import option, shown
from aucdiff.errors import InputError
from aucdiff.metrics.from_means import MeanMetric
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.numeric_errors import MeanError
from aucdiff.metrics.ranked_lists import ListMetric

if TYPE_CHECKING:
    from aucdiff.predictions import Predictions

# Rounding each probability to two decimals moves their sum by at most this, for each class.
_ROUNDING_PER_CLASS, _MOST_ROUNDING = 0.005, 0.05


def check_metrics(predictions: "Predictions", metrics: Sequence[Metric], most_rows: int) -> None:
    """`most_rows` is the size of the largest test set or fold."""
    for metric in metrics:
        check_outcome(metric, predictions.outcome)
        if isinstance(metric, ListMetric) and predictions.within is None:
            raise InputError(
                f"{metric.name} is taken in each user's or query's list. Name the column that "
                f"tells the lists apart with {option('within')}."
            )
        if metric.top_rows:
            _check_top(metric, predictions, most_rows)
    _check_probabilities(predictions, [own for own in metrics if own.needs == "probabilities"])


def check_outcome(metric: Metric, outcome: Outcome) -> None:
    """A numeric outcome may hold just its extremes."""
    if outcome.kind not in metric.outcomes:
        wanted = OUTCOMES[metric.outcomes[0]]
        needed = wanted.needed
        if "binary" in metric.outcomes and "multiclass" not in metric.outcomes:
            needed = "relevant items"
        remedy = f", or {wanted.how_to_ask}" if wanted.how_to_ask else ""
        raise InputError(
            f"{metric.name} needs {needed}, but {outcome.given}. "
            f"Use {' or '.join(outcome.default_metrics)}{remedy}."
        )
    if outcome.observed is not None and not isinstance(metric, MeanMetric | MeanError):
        _check_observed(metric, outcome.observed)
    metric.check_outcome(outcome)


def _check_observed(metric: Metric, observed: Floats) -> None:
    if not isinstance(metric, ListMetric) and len(set(observed[:20].tolist())) > 2:
        return  # as the first rows nearly always show
    low, high = observed.min(initial=np.inf), observed.max(initial=-np.inf)
    if isinstance(metric, ListMetric):
        if low < 0:
            raise InputError(
                f"{metric.name} needs grades of relevance from 0 up, but the lowest is {low:g}. "
                "Give items that are not relevant a grade of 0."
            )
    elif low == high:
        raise InputError(
            f"Every label is {low:g}, so {metric.name} is not defined. Use rmse or mae."
        )
    elif metric.reads_times and ((observed == low) | (observed == high)).all():
        raise InputError(
            f"The labels for {metric.name} have only two values. For times to an event, give "
            f"{option('time')}. For two classes, the same number is roc_auc."
        )


def _check_top(metric: Metric, predictions: "Predictions", most_rows: int) -> None:
    labels = len(predictions.classes or ())
    if labels and not predictions.several_labels:
        return  # it counts a row's classes
    if predictions.within is not None:
        most_rows = metric.top_rows  # a short list stays in
    elif metric.top_rows <= labels:
        raise InputError(
            f"With several labels, the top in {metric.name!r} could be each row's highest labels "
            "or each label's highest rows. For the first, stack the labels in one column and give "
            f"the row's id as {option('within')}. For the second, give a share, such as top=0.05."
        )
    require_countable_rows(metric, predictions.weights is not None, most_rows)


def _check_probabilities(predictions: "Predictions", metrics: Sequence[Metric]) -> None:
    joint: list[Metric] = []
    if predictions.classes and not predictions.several_labels:
        # The highest-scoring class needs no probabilities.
        metrics = [m for m in metrics if not (isinstance(m, MeanMetric) and m.at_predicted_class)]
        joint = [m for m in metrics if isinstance(m, MeanMetric) and m.over_classes]
    if not metrics:
        return
    for name, columns in predictions.scores.items():
        what = f"model {shown(name)}"
        turned = name in predictions.lower_is_positive and not predictions.logits
        require_plain_scores(metrics[0], what, turned, name in predictions.ranked_worst)
        if not predictions.logits and name not in predictions.within_0_and_1:
            low, high = min(own.min() for own in columns), max(own.max() for own in columns)
            require_probabilities(metrics[0], what, float(low), float(high))
        if joint:
            require_one_distribution(joint[0], what, columns)


def require_probabilities(metric: Metric, what: str, low: float, high: float) -> None:
    """`low` and `high` are the extremes of the scores of `what`."""
    if metric.needs != "probabilities" or (low >= 0 and high <= 1):
        return
    raise InputError(
        f"{metric.name} needs probabilities, but the scores of {what} run from {low:g} to "
        f"{high:g}. {_way_out(metric)}"
    )


def require_plain_scores(metric: Metric, what: str, turned: bool, ranked_worst: bool) -> None:
    """Scores that were turned round, or filled in, are no probabilities of the positive class."""
    if metric.needs != "probabilities":
        return
    if turned:
        raise InputError(
            f"{metric.name} needs probabilities of the positive class, but low scores of {what} "
            "mean positive. If they are probabilities of the other class, give one minus each."
        )
    if ranked_worst:
        raise InputError(
            f"{metric.name} needs a probability for every row, but some scores of {what} are "
            'missing and ranked last. Fill them in, or set missing="drop" (--missing drop).'
        )


def require_one_distribution(metric: Metric, what: str, columns: Sequence[Scores]) -> None:
    """A metric over all classes needs each row's probabilities to sum to 1."""
    total = np.zeros(len(columns[0]))
    for scores in columns:
        total += scores
    worst = total[np.abs(total - 1).argmax()]
    if abs(worst - 1) > min(_ROUNDING_PER_CLASS * len(columns), _MOST_ROUNDING) + 1e-9:
        raise InputError(
            f"{metric.name} needs each row's probabilities to sum to 1 over the classes, but some "
            f"of {what} sum to {worst:.3g}. Divide them by their sum, or judge one class with "
            "positive= (--positive)."
        )


def require_countable_rows(metric: Metric, weighted: bool, most_rows: int) -> None:
    """`most_rows` is the size of the largest test set, fold or group."""
    if not metric.top_rows:
        return
    if weighted:
        raise InputError(
            f"With weights, the count in {metric.name!r} could be rows of the sample or weight of "
            "the population. Give it as a share of the weight, such as top=0.05."
        )
    if metric.top_rows > most_rows:
        raise InputError(
            f"{metric.name!r} asks for more rows than there are: at most {most_rows:,} are ranked "
            "together. Give a smaller count, or a share such as top=0.05."
        )


def _way_out(metric: Metric) -> str:
    logits = f"If they are logits, set {option('logits', True)}."
    if isinstance(metric, MeanMetric) and metric.at_predicted_class:
        return f"{logits} Otherwise say where to cut them, as in '{metric.name}@threshold=0'."
    return f"{logits} Otherwise turn them into probabilities, or use roc_auc, which needs none."
