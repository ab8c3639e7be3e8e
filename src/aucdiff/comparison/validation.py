"""A risk model's discrimination, calibration and usefulness, in one report."""

import copy
import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from aucdiff.comparison.compare import comparison_of
from aucdiff.comparison.result import Comparison
from aucdiff.data.wording import listed, option
from aucdiff.errors import InputError
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.folds import check_ratio
from aucdiff.inference.estimates import Method
from aucdiff.inference.problems import Problems
from aucdiff.metrics.risk_measures import risk_measures
from aucdiff.predictions import Predictions, as_predictions
from aucdiff.report.results import Results
from aucdiff.results.findings import RiskFindings, calibration_faults, with_departures, with_uses
from aucdiff.results.pooled import pooled_evidence
from aucdiff.results.settings import Adjustment, Margin, Settings
from aucdiff.summaries.calibration_curves import Calibration
from aucdiff.summaries.decision_curves import decision_points, default_thresholds, risk_thresholds
from aucdiff.summaries.operating import at_given_thresholds
from aucdiff.summaries.score_columns import as_test_sets, poolable, require_risks

MOST_THRESHOLDS = 10


class Validation(Comparison):
    """A `Comparison` of risk models, whose reports judge calibration and use. Made by `validate`.

    Examples
    --------
    >>> result = validate(Predictions([1, 0, 1, 0], [0.8, 0.3, 0.4, 0.5]), threshold=0.2)
    >>> isinstance(result, Comparison)
    True
    """

    def __init__(self, comparison: Comparison, thresholds: list[float]) -> None:
        vars(self).update(vars(comparison))
        self._thresholds = thresholds

    @property
    def _results(self) -> Results:
        return replace(super()._results, validation=lambda: self._findings)

    @cached_property
    def _findings(self) -> RiskFindings:
        """Curves cost more than the tables, so they wait for a report, and are of what it shows."""
        from aucdiff.report.view import View

        leading, settings, analysis = self._results.leading, self._settings, self._tables.analysis
        assert analysis is not None
        models, thresholds = View(leading).shown_models(), self._thresholds
        chosen = copy.copy(analysis.predictions.select([self._study.models[x] for x in models]))
        chosen.slices = {}
        problems = designed = Problems(chosen)
        if leading.is_pooled:
            problems = Problems(as_test_sets(poolable(designed), is_pooled=True))
        elif analysis.folds is not None:
            problems = Problems(as_test_sets(chosen))
        calibration = Calibration({None: problems}, settings.level)

        # Net benefit follows the design of the tables, so that a threshold has one interval.
        intervals, pool = Intervals(settings.level, settings.method), None
        if leading.is_pooled:
            groups = np.zeros(len(self._study.datasets), int)
            pool = partial(pooled_evidence, groups=groups, settings=settings)
        grid = sorted({*default_thresholds(problems), *thresholds})
        benefits = decision_points(designed, grid, intervals._replace(folds=analysis.folds), pool)
        return RiskFindings(
            models,
            thresholds,
            faults=calibration_faults(leading.tables),
            curve=with_departures(calibration.points),
            errors=calibration.errors,
            risks=calibration.risks,
            benefits=with_uses(benefits),
            counts=at_given_thresholds(problems, thresholds, intervals),
            certain_rows=[
                math.ceil(np.count_nonzero((x == 0) | (x == 1)) / max(self._study.imputations, 1))
                for x in map(problems.scores, problems.models)
            ],
        )


def validate(
    predictions: Predictions,
    *,
    threshold: ArrayLike,
    reference: str | None = None,
    level: float = 0.95,
    power: float = 0.8,
    adjust: Adjustment | None = "holm",
    margin: Margin = None,
    test_train_ratio: float | None = None,
    method: Method = "small-sample",
) -> Validation:
    """Whether predicted risks rank well, are right, and lead to better decisions.

    The report says in words whether risks are too high, too low or too extreme, and over which
    thresholds each model beats both treating all and treating none. It plots the ROC curve,
    calibration, net benefit, and the risks by outcome.

    Parameters
    ----------
    predictions
        One outcome, and each model's probability of it. Slices become subgroups, and three or more
        data sets are pooled as centres. Clusters, weights, folds and imputations are honoured.
        Times to an event need one horizon.
    threshold
        The risk from which you would act, or a list of up to ten. Choose it from the costs of a
        wrong decision, and not from these data.
    reference
        Compare each other model with this one, and not all pairs.
    level
        The confidence level of intervals, bands and tests.
    power
        The chance of finding a gap of the size that is called `detectable`.
    adjust
        How p-values allow for several pairs: `"holm"`, `"bonferroni"` or `"none"`.
    margin
        A gap too small to matter: one number for the ROC area, or a mapping by metric.
    test_train_ratio
        For folds, the test rows over the training rows, where the data do not show it.
    method
        `"small-sample"`, or `"classic"` for the textbook intervals of the metrics.

    Returns
    -------
    Validation
        A `Comparison` on `roc_auc`, `brier`, `scaled_brier`, `oe_ratio`, `calibration_intercept`
        and `calibration_slope`; and on `net_benefit`, `sensitivity`, `specificity`, `ppv` and
        `npv` at each threshold, named as in `"npv@threshold=0.2"`.

    Examples
    --------
    >>> import numpy as np
    >>> risks, chance = np.random.default_rng(0).random((2, 2000))
    >>> result = validate(Predictions(chance < risks / 2, {"score": risks}), threshold=0.2)
    >>> "risks that are too high" in " ".join(str(result).split())
    True
    """
    thresholds, settings = checked_options(
        threshold, reference, level, power, adjust, margin, test_train_ratio, method
    )
    _require_one_outcome(as_predictions(predictions, "validate"))
    predictions = predictions.probabilities()  # so that every threshold is a risk
    require_risks(predictions, "validate")
    result = comparison_of(predictions, settings, test_train_ratio)
    if result._study.resampling not in ("", "k-fold") and predictions.row_id is None:
        raise InputError(
            "These folds hold rows out more than once, and the curves must know which rows are the "
            f"same. Name them with {option('row_id')}."
        )
    return Validation(result, thresholds)


def checked_options(
    threshold: ArrayLike,
    reference: str | None,
    level: float,
    power: float,
    adjust: Adjustment | None,
    margin: Margin,
    test_train_ratio: float | None,
    method: Method,
) -> tuple[list[float], Settings]:
    thresholds = risk_thresholds(threshold, option("threshold"))
    if len(thresholds) > MOST_THRESHOLDS:
        raise InputError(
            f"There are {len(thresholds):,} thresholds, and the limit is {MOST_THRESHOLDS}. Give "
            "those at which you would act: the decision curve shows all the others."
        )
    check_ratio(test_train_ratio)
    metrics = risk_measures(thresholds)
    return thresholds, Settings.checked(
        metrics, reference, level, power, adjust, margin, None, method
    )


def _require_one_outcome(predictions: Predictions) -> None:
    outcome = predictions.outcome
    if not outcome.has_classes:
        raise InputError(
            "validate judges the risk of an event, but these rows hold numbers or grades. Use "
            "compare."
        )
    if outcome.has_times and len(outcome.horizons) != 1:
        raise InputError(
            f"A threshold of risk is for one time, so validate needs one {option('horizon')}. "
            f"From a long table, pick one horizon's rows with {option('where')}."
        )
    if predictions.classes:
        kind, remedy = (
            ("labels", "label") if predictions.several_labels else ("classes", "positive")
        )
        raise InputError(
            f"validate judges the risk of one outcome, but there are the {kind} "
            f"{listed(predictions.classes)}. Pick one with {option(remedy)}."
        )
    if predictions.replicates is not None:
        raise InputError(
            "validate judges the risks that a patient or a case would be given, but these models "
            "have replicates. Give the one that would be used, or their mean risk; or use compare."
        )
    if predictions.within is not None:
        raise InputError(
            f"Risks are not judged within groups, so leave out {option('within')}. Give the groups "
            f"as {option('cluster')} if their rows are alike, or as {option('dataset')} if they "
            "are centres."
        )
