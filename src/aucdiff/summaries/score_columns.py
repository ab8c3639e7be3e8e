"""One column of scores at a time: its thresholds, its intervals, and the user's units."""

import copy
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import chain
from numbers import Real
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.data.grouping import crossed, members, widened
from aucdiff.data.labels import require_both_classes
from aucdiff.data.options import check_choice, check_level
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.data.wording import listed, option, plain, shown
from aucdiff.errors import InputError, warn
from aucdiff.inference.cut_moments import Cuts
from aucdiff.inference.cuts import CurveSample, Intervals, cut_steps, needs_cells
from aucdiff.inference.designs.follow_up import notes_on_late_horizon, too_few_at_risk
from aucdiff.inference.estimates import Method
from aucdiff.inference.problems import Problems
from aucdiff.kernels.steps import Steps
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.suitability import require_plain_scores
from aucdiff.predictions import Predictions, as_predictions

Result = TypeVar("Result")
Options = ParamSpec("Options")
Thresholds: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
Column: TypeAlias = Scores | pd.arrays.IntegerArray


def checked_intervals(level: float, method: Method) -> Intervals:
    check_choice(method, "method", get_args(Method))
    return Intervals(check_level(level), method)


@dataclass
class ScoreColumn:
    """A model's scores for one class or label, on the rows that count for it."""

    problems: Problems  # of that class alone
    name: str
    copies: Sequence["ScoreColumn"] = ()  # the same in each imputation, where those are stacked

    @cached_property
    def scores(self) -> Scores:
        return self.problems.scores(self.name)

    def curve(
        self, intervals: Intervals, *, cells: bool = False, every_score: bool = False
    ) -> CurveSample:
        cells = cells or needs_cells(self.problems)
        return self._sample(
            intervals,
            lambda own: own.problems.steps(self.name, 0, cells=cells, every_score=every_score),
        )

    def at_thresholds(
        self, thresholds: Sequence[float], intervals: Intervals
    ) -> tuple[CurveSample, Cuts]:
        """The rows counted at thresholds in the user's units, with no sort."""
        predictions = self.problems.predictions
        stored = [predictions.stored_threshold(self.name, value) for value in thresholds]
        falling, reached = _exact_cuts(stored, self.scores.dtype)
        sample = self._sample(intervals, lambda own: cut_steps(own.problems, own.scores, falling))
        return sample, Cuts(sample.steps.bounds[:-1] + reached[:, None], sample.segments)

    def _sample(
        self, intervals: Intervals, steps_of: Callable[["ScoreColumn"], Steps]
    ) -> CurveSample:
        found = [CurveSample.of(x.problems, steps_of(x), intervals) for x in self.copies or [self]]
        return replace(found[0], copies=found) if found[1:] else found[0]

    def shown(self, scores: Scores, missing: Flags) -> Column:
        """Stored scores in the user's units, as floats unless that would round them.

        The caller's array may be reused.
        """
        scores = self.problems.predictions.user_thresholds(self.name, scores)
        if scores.dtype.kind != "f":
            known = scores[~missing]
            if max(int(known.max(initial=0)), -int(known.min(initial=0))) > 2**53:
                return pd.arrays.IntegerArray(scores, missing)
            scores = scores.astype(np.float64)
        scores[missing] = np.nan
        return scores

    def counted(self, weights: Floats) -> Scores:
        """Sums of the problems' weights, as numbers of rows or on the scale of the user's."""
        if self.problems.weights is None and not self.copies:
            return weights.astype(np.int64)
        return weights * self._weight_scale

    @cached_property
    def _weight_scale(self) -> float:
        rows = self.problems.followed  # whose weights are not yet those for censoring
        given, scaled = rows.predictions.weights, rows.weights
        if given is None or scaled is None or not len(scaled):
            return 1.0
        return float(rows.arranged(given)[0] / scaled[0])


def map_columns(problems: Problems, job: Callable[[ScoreColumn], Result]) -> list[Result]:
    """The job's result for each score column and, within it, each class."""
    column = columns_of(problems)
    return problems.map(lambda name, index: job(column(name, index)))


def columns_of(problems: Problems) -> Callable[[str, int], ScoreColumn]:
    """What gives a column, from its name and the position of its class."""
    predictions = problems.predictions
    copies = [] if predictions.imputation is None else members(predictions.imputation)
    imputed = [Problems(predictions.take(rows)) for rows in copies]
    if any(len(own.bounds) != len(problems.bounds) for own in imputed):
        raise InputError("Every imputation must hold the same data sets and folds.")
    return lambda name, index: ScoreColumn(
        problems.of_class(index), name, [ScoreColumn(own.of_class(index), name) for own in imputed]
    )


def with_classes(
    predictions: Predictions, function_name: str, *, pools: bool = False
) -> Predictions:
    """Refuse, in the function's name, what has no positives and negatives to tell apart.

    Stacked imputations are refused too, unless the function `pools` them.
    """
    predictions = as_predictions(predictions, function_name)
    if not predictions.outcome.words.positive:
        raise InputError(
            f"{function_name} needs positives and negatives, but the outcome is "
            f"{predictions.outcome.kind}. Use compare or score, which have metrics for that."
        )
    if predictions.imputation is not None and not pools:
        raise InputError(
            f"{function_name} does not pool over imputations. Use compare, which does; or give "
            f"that column as {option('dataset')} for a result from each."
        )
    return predictions


def refuse_parts(predictions: Predictions, function_name: str) -> None:
    if predictions.within is not None:
        raise InputError(
            f"{function_name} does not average over groups. Leave out {option('within')} to pool "
            f"the rows, give the groups as {option('dataset')} for a result each, or use compare."
        )
    if predictions.slices:
        raise InputError(
            f"{function_name} does not break its result down by slices. Give that column as "
            f"{option('dataset')} for a result at each level, or use compare or validate."
        )


def whole_problems(
    predictions: Predictions, function_name: str, *, of_risks: bool = False, pools: bool = False
) -> Problems:
    """The problems of a summary that reads each data set whole."""
    predictions = with_classes(predictions, function_name, pools=pools)
    refuse_parts(predictions, function_name)
    if of_risks:
        predictions = predictions.probabilities()
        require_risks(predictions, function_name)
    problems = Problems(predictions)
    if problems.censoring is not None:
        is_late = too_few_at_risk(problems, 1.0)
        for note in notes_on_late_horizon(problems.followed, is_late, 1.0):
            warn(note)
    return problems


def problems_with_curves(predictions: Predictions, function_name: str) -> Problems:
    """As `whole_problems`. One data set may lack a class, but not all the rows together."""
    problems = whole_problems(predictions, function_name)
    if problems.classes is None:
        require_both_classes(problems.labels, predictions.positive)
    return problems


def as_test_sets(predictions: Predictions, is_pooled: bool = False) -> Predictions:
    """The rows of all folds together; and if pooled, of all data sets, which become clusters."""
    whole, row_id = copy.copy(predictions), predictions.row_id
    has_repeats = row_id is not None and len(row_id.names) < len(predictions)
    whole.fold = None
    if is_pooled:
        whole.dataset, whole.cluster = None, predictions.dataset
        if isinstance(outcome := predictions.outcome, TimeToEvent):
            strata = [own for own in (predictions.dataset, outcome.censoring_by) if own is not None]
            whole.outcome = replace(outcome, censoring_by=widened(crossed(strata)))
    elif predictions.fold is not None and predictions.cluster is None and has_repeats:
        whole.cluster = row_id  # a row that was held out again is no new row
    return whole


def poolable(problems: Problems) -> Predictions:
    """Without the data sets that no row carries to the horizon, which would blank a pool."""
    predictions, is_lost = problems.predictions, problems.lost_datasets()
    if predictions.dataset is None or not is_lost.any():
        return predictions
    return predictions.take(~is_lost[predictions.dataset.codes])


def at_each_horizon(predictions: Predictions) -> dict[float | None, Predictions]:
    """With one horizon or none, just the predictions themselves."""
    # What is no Predictions is refused later, in the name of the function that was given it.
    if not isinstance(predictions, Predictions) or len(predictions.outcome.horizons) < 2:
        return {None: predictions}
    return {horizon: predictions.at_horizon(horizon) for horizon in predictions.outcome.horizons}


def with_horizons(tables: Mapping[float | None, pd.DataFrame]) -> pd.DataFrame:
    """One table, in which the key `horizon` follows the model."""
    if None in tables:
        return tables[None]
    joined = pd.concat([own.assign(horizon=key) for key, own in tables.items()], ignore_index=True)
    joined.insert(2 if "replicate" in joined else 1, "horizon", joined.pop("horizon"))
    by_model = pd.factorize(joined["model"])[0].argsort(kind="stable")
    return joined.take(by_model).reset_index(drop=True)


def for_each_horizon(
    summary: Callable[Concatenate[Predictions, Options], pd.DataFrame],
) -> Callable[Concatenate[Predictions, Options], pd.DataFrame]:
    """Let a function that makes a table for one horizon take several."""

    @wraps(summary)
    def over_all(
        predictions: Predictions, *args: Options.args, **options: Options.kwargs
    ) -> pd.DataFrame:
        parts = at_each_horizon(predictions)
        return with_horizons({key: summary(own, *args, **options) for key, own in parts.items()})

    return over_all


def risks_by_horizon(predictions: Predictions, function_name: str) -> dict[float | None, Problems]:
    parts = at_each_horizon(predictions)
    if len(parts) > 1 and getattr(predictions.outcome, "row_horizon", None) is None:
        raise InputError(
            f"{function_name} reads the scores as risks, and a risk is for one horizon. Give one "
            f"{option('horizon')}; or stack the risks for each in a long table, and name its "
            "column of horizons there."
        )
    return {
        key: whole_problems(own, function_name, of_risks=True, pools=True)
        for key, own in parts.items()
    }


def require_risks(predictions: Predictions, function_name: str) -> None:
    """Refuse, in the function's name, scores that are not probabilities of the positive class."""
    asking = Metric(name=function_name, title="", sentence="", needs="probabilities")
    for name, columns in predictions.scores.items():
        flaws = (name in predictions.lower_is_positive, name in predictions.ranked_worst)
        require_plain_scores(asking, shown(name), *flaws)
        for scores in columns:
            if (low := scores.min()) < 0 or scores.max() > 1:
                raise InputError(
                    f"{function_name} needs probabilities, but the scores of {shown(name)} run "
                    f"from {low:g} to {scores.max():g}. If they are logits, give "
                    f"{option('logits', True)}. Turn percentages into probabilities first, or pick "
                    f"the columns of risks with {option('scores')}. To judge a marker or a points "
                    "score, use compare and operating_points."
                )


def in_threshold_units(predictions: Predictions, threshold: Thresholds | None) -> Predictions:
    """The thresholds of logits go in and come out as probabilities."""
    if predictions.logits and threshold is not None:
        given = chain.from_iterable(thresholds_by_column(predictions, threshold).values())
        if outside := [value for value in given if not 0 <= value <= 1]:
            raise InputError(
                f"With {option('logits', True)} a threshold is a probability, but got "
                f"{shown(outside[0])}. To cut the logits themselves, leave that option out."
            )
    return predictions.probabilities()


def numbers(given: object, name: str) -> list[float]:
    """One number or several, with whole numbers kept whole."""
    values = [plain(value) for value in np.atleast_1d(np.asarray(given, object))]
    if not values:
        raise InputError(f"{name} is empty: give a number, or a list of numbers.")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Real) or value != value:
            raise InputError(f"{name} must be a number or a list of numbers; got {shown(value)}.")
    return values


def thresholds_by_column(predictions: Predictions, given: Thresholds) -> dict[str, list[float]]:
    """Each score column's thresholds. Replicates have those of their model."""
    if isinstance(given, pd.Series) and given.index.isin(predictions.models).any():
        given = {model: own.tolist() for model, own in given.groupby(level=0)}
    if not isinstance(given, Mapping):
        return dict.fromkeys(predictions.scores, numbers(given, "threshold"))
    models = predictions.models
    if unknown := [name for name in given if name not in models]:
        raise InputError(f"threshold names {listed(unknown)}, but the models are {listed(models)}.")
    if lacking := [name for name in models if name not in given]:
        raise InputError(
            f"threshold has nothing for {listed(lacking)}. Give every model its threshold, or "
            "keep some of the models with Predictions.select."
        )
    replicates = predictions.replicates or {model: {0: model} for model in models}
    return {
        column: numbers(given[model], f"The threshold of {shown(model)}")
        for model, columns in replicates.items()
        for column in columns.values()
    }


def _exact_cuts(thresholds: Sequence[float], dtype: np.dtype) -> tuple[Scores, Indexes]:
    """Falling values of `dtype` that call the same rows, and how many of them each one passes.

    Python compares numbers exactly, where NumPy would round one to the other's type.
    """
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = np.array(thresholds, dtype)
            is_short = list(map(operator.lt, nearest.tolist(), thresholds))
            least = np.where(is_short, np.nextafter(nearest, np.inf), nearest).tolist()
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        least = [None if own > high else math.ceil(max(own, low)) for own in thresholds]
    cuts = sorted(set(least) - {None}, reverse=True)
    passed = {value: place for place, value in enumerate([None, *cuts])}  # None calls no row
    return np.array(cuts, dtype), np.array([passed[value] for value in least])
