"""What the follow-up of a study can support at a horizon, and the counts that describe it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import Flags, Floats
from aucdiff.data.keyed_tables import Axis
from aucdiff.data.outcomes.time_to_event import CENSORED, COMPETING, EVENT, TimeToEvent
from aucdiff.data.wording import listed, option
from aucdiff.errors import InputError
from aucdiff.inference.estimates import Estimates
from aucdiff.inference.problems import Problems, places
from aucdiff.metrics.metric import Metric
from aucdiff.predictions import Predictions

# A horizon is too late where fewer rows than this are left, and each stands for more than two.
FEWEST_AT_RISK, _MOST_WEIGHT = 10, 2.0
# Scores clearly predict censoring beyond this statistic and this log hazard ratio for their spread.
_CLEAR_STATISTIC, _CLEAR_EFFECT, _MOST_ROWS_TESTED = 3.5, 0.15, 5_000


class FollowUpCounts(NamedTuple):
    """By place. Events are those by any horizon. Risks and the median use any weights."""

    rows: Floats
    events: Floats
    competing: Floats
    censored: Floats  # by the horizon
    at_risk: Floats  # followed past the horizon
    median_follow_up: Floats  # by the reverse Kaplan-Meier curve; NaN if that stays above a half
    observed_risk: Floats  # Aalen and Johansen's estimate; NaN without a horizon
    predicted_risk: Floats  # each model's mean, as [place, model]; NaN unless probabilities


def check_horizons(predictions: Predictions, metrics: Sequence[Metric]) -> None:
    outcome = _outcome(predictions)
    for metric in metrics:
        if not outcome.horizons and metric.weighs_censoring:
            raise InputError(
                f"{metric.name} needs a time by which the event is predicted. Give it as "
                f"{option('horizon')}, in the units of {option('time')}, or use harrell_c."
            )
        if len(outcome.horizons) > 1 and outcome.row_horizon is None and metric.needs != "ranks":
            raise InputError(
                f"{metric.name} reads the scores as risks, and a risk is for one horizon. Give "
                f"one {option('horizon')}; or stack the risks for each in a long table, and name "
                "its column of horizons there."
            )


def follow_up_counts(followed: Problems, repeats: Floats | float) -> FollowUpCounts:
    """For each data set, whose rows each come `repeats` times."""
    outcome = _outcome(followed.predictions)
    horizon = outcome.horizons[0] if outcome.horizons else np.inf
    status, has_left = followed.arranged(outcome.status), followed.arranged(outcome.time) <= horizon
    by_status = [has_left & (status == own) for own in (EVENT, COMPETING, CENSORED)]
    counts = [np.round(_totals(followed, own) / repeats) for own in (*by_status, ~has_left)]
    whole_curve = followed.censoring_up_to(np.inf, None)
    median, observed = np.full((2, len(followed.dataset_starts)), np.nan)
    predicted = np.full((len(median), len(followed.predictions.models)), np.nan)
    if whole_curve is not None:
        median = whole_curve.median_times
    if outcome.horizons:
        known = followed.at_horizon
        observed = _means(known, known.labels)
        predictions = followed.predictions.probabilities()
        for index, model in enumerate(predictions.models):
            own = predictions.select(model)
            risks = np.array(
                [followed.arranged(scores) for (scores,) in own.scores.values()], float
            )
            if not own.lower_is_positive and risks.min() >= 0 and risks.max() <= 1:
                predicted[:, index] = _means(followed, risks.mean(axis=0))
    return FollowUpCounts._make([np.sum(counts, axis=0), *counts, median, observed, predicted])


def too_few_at_risk(problems: Problems, repeats: Floats | float) -> Flags:
    """The data sets in which a few rows at the horizon would stand for very many."""
    followed, censoring = problems.followed, problems.censoring
    if censoring is None or censoring.final.min() * _MOST_WEIGHT >= 1:
        return np.zeros(len(followed.dataset_starts), bool)
    at_risk = np.flatnonzero(censoring.time > _outcome(followed.predictions).horizons[0])
    weights = 1 / censoring.before(at_risk)
    datasets = followed.dataset_bounds.searchsorted(at_risk, "right") - 1
    total, squares = (
        np.bincount(datasets, weights**n, len(followed.dataset_starts)) for n in (1, 2)
    )
    is_few = total**2 < (FEWEST_AT_RISK - 0.5) * repeats * squares  # by Kish's effective number
    return (is_few & (squares > _MOST_WEIGHT * total)) | followed.lost_datasets()


def count_censored(estimates: Estimates, followed: Problems, repeats: Floats | float) -> None:
    """Apart from the positives and the negatives."""
    assert followed.censoring is not None
    censored = np.round(_totals(followed, followed.censoring.is_censored) / repeats)[:, None]
    estimates.censored_rows = censored
    if estimates.metric.reads_times:
        estimates.rows = estimates.rows - censored[..., None] * [0, 1]


def withhold_verdicts(estimates: Estimates, is_late: Flags | None) -> None:
    """Leave only the values in the data sets where the horizon is too late."""
    if is_late is not None and estimates.metric.weighs_censoring:
        for own in filter(None, [estimates, estimates.of_replicates]):
            own.models.variance[:, is_late] = own.gaps.variance[:, is_late] = np.nan


def notes_on_late_horizon(
    followed: Problems, flags: Flags, repeats: Floats | float, slices: Axis | None = None
) -> list[str]:
    """For `too_few_at_risk`. Refuses a horizon at which no data set has a value."""
    if not flags.any():
        return []
    axis = slices or followed.dataset_axis
    where = f" in {places([axis], flags)}" if axis else ""
    earlier = _latest_horizon(followed, flags, int(np.ceil(np.max(repeats))))
    remedy = f"A horizon of {earlier:g} or less would do."
    if _outcome(followed.predictions).censoring_by is not None:
        remedy += f" So may fewer levels of {option('censoring_by')}."
    if slices is None and followed.lost_datasets().all():
        raise InputError(
            f"The last rows at risk{where}, or in a level of {option('censoring_by')}, are all "
            f"censored before the horizon, so nothing shows what became of them. {remedy}"
        )
    return [
        f"Too few rows are followed to the horizon{where}, and each would stand for many who were "
        "censored. So the metrics that are weighted for censoring get no interval or verdict"
        f"{' there' if where else ''}. {remedy}"
    ]


def _latest_horizon(followed: Problems, flags: Flags, repeats: int) -> float:
    """One that leaves enough rows at risk, or light weights, in each level of these data sets."""
    censoring = followed.censoring
    assert censoring is not None
    rows = np.flatnonzero(followed.by_row(flags[followed.dataset_codes]))
    groups = censoring.groups[rows]
    order = np.lexsort([censoring.time[rows], groups])
    latest = _outcome(followed.predictions).horizons[0]
    for own in np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1):
        times = censoring.time[own]
        enough_left = times[max(len(times) - FEWEST_AT_RISK * repeats, 0)]
        still_light = times[censoring.before(own) * _MOST_WEIGHT >= 1].max()
        latest = min(latest, max(enough_left, still_light))
    if latest <= 0:
        return 0.0
    # Rows at that very time are not past it, so round to three digits strictly below.
    digit = 10.0 ** (np.floor(np.log10(latest)) - 2)
    return float((np.ceil(latest / digit - 1e-9) - 1) * digit)


def notes_on_informative_censoring(followed: Problems, repeats: Floats | float) -> list[str]:
    """By the score test of a Cox model for censoring, on the ranks of each column's scores."""
    censoring = followed.censoring
    if censoring is None:
        return []
    rows = slice(None, None, len(followed.labels) // _MOST_ROWS_TESTED + 1)
    expected = censoring.cumulative_hazard(rows)
    weights = np.ones(len(expected)) if followed.weights is None else followed.weights[rows]
    residuals, exposure = weights * (censoring.is_censored[rows] - expected), weights * expected
    if not exposure.any():
        return []
    suspects = []
    for model in followed.models:
        scores = followed.scores(model, rows=rows)
        _, positions, ties = np.unique(scores, return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - ties / 2)[positions]
        ranks -= np.average(ranks, weights=exposure)
        score, information = ranks @ residuals, ranks**2 @ exposure
        variance = ranks**2 @ (weights * exposure) * np.max(repeats)
        is_clear = score**2 > _CLEAR_STATISTIC**2 * variance
        if is_clear and abs(score) * ranks.std() > _CLEAR_EFFECT * information:
            suspects.append(model)
    if not suspects:
        return []
    return [
        f"The scores of {listed(suspects)} clearly predict who is censored, which biases these "
        f"results. If a column such as the site or the year of entry explains that, give it as "
        f"{option('censoring_by')}."
    ]


def _outcome(predictions: Predictions) -> TimeToEvent:
    assert isinstance(predictions.outcome, TimeToEvent)
    return predictions.outcome


def _totals(problems: Problems, values: Floats | Flags) -> Floats:
    total = np.count_nonzero if values.dtype == bool else np.sum
    return np.array([total(values[a:b]) for a, b in pairwise(problems.dataset_bounds)], float)


def _means(problems: Problems, values: Floats | Flags) -> Floats:
    weights = np.ones(len(values)) if problems.weights is None else problems.weights
    total = _totals(problems, weights)
    return _totals(problems, weights * values) / np.where(total > 0, total, np.nan)
