"""The main job: pick the method that fits the design, and run it."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from aucdiff.array_types import Range
from aucdiff.comparison.result import Comparison
from aucdiff.comparison.runs import runs_as_predictions
from aucdiff.errors import InputError, warn
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.estimates import Method
from aucdiff.metrics.registry import Metrics, find_metrics, implied_outcome
from aucdiff.predictions import Predictions
from aucdiff.results.layout import Layout
from aucdiff.results.settings import Adjustment, Average, GroupWeights, Margin, Settings
from aucdiff.results.study import Study, cautions, notes_on_study, study_of
from aucdiff.results.tables import Measurements, Tables, check_table_size, first_pairs
from aucdiff.summaries.bands import curve_bands


def compare(
    labels: object,
    scores: object = None,
    *,
    positive: object = None,
    metrics: Metrics = None,
    reference: str | None = None,
    level: float = 0.95,
    power: float = 0.8,
    adjust: Adjustment | None = "holm",
    margin: Margin = None,
    xlim: Range | None = None,
    test_train_ratio: float | None = None,
    method: Method = "small-sample",
    average: Average = "macro",
    group_weights: GroupWeights | None = None,
) -> Comparison:
    """Each model's metrics with intervals, and which gaps between models are real.

    Parameters
    ----------
    labels
        The true classes or numbers, or `None` for rows that come graded; or
        `Predictions`, which also carry the outcome and the study's design (data sets, folds,
        clusters, weights, replicates, groups and slices); or the runs of `fit_runs`.
    scores
        With labels: a mapping of each model's name to its scores.
    positive
        The positive class. It is inferred only for 0/1, -1/1 and booleans.
    metrics
        One or several: names, such as `"brier"` or `"recall@fpr=0.01"`, or results of
        `mean_metric`. The default is the outcome's: for classes, the ROC and the precision-recall
        area. With arrays, a metric such as `"rmse"` or `"mean"` implies its outcome.
    reference
        Compare each other model with this one, which is then `model_b`, and not all pairs.
    level
        The confidence level of intervals and tests.
    power
        The chance of finding a gap of the size that is called `detectable`.
    adjust
        How p-values allow for the pairs of one metric, data set, slice and class: `"holm"`,
        `"bonferroni"` or `"none"`.
    margin
        A gap too small to matter, which adds tests of equivalence and non-inferiority. One number
        serves the areas; a mapping gives one for each metric by name.
    xlim
        Makes the areas partial: over this range of false-positive rates for ROC, and of recall
        for precision-recall.
    test_train_ratio
        For folds, the test rows over the training rows, where the data do not show it.
    method
        `"small-sample"` keeps its level from 10 positives up. `"classic"` uses the textbook
        formulas, such as DeLong's, for a study that must name its test in advance.
    average
        How several classes or labels are averaged: `"macro"`, `"weighted"` or `"micro"`.
    group_weights
        With groups, whether they count by their `"rows"` or are `"equal"`. By default they are
        equal for the metrics of ranked lists, such as `"ndcg"`, and count by rows for the rest.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> labels = [1, 1, 1, 0, 0, 0]
    >>> result = compare(labels, {"a": [6, 5, 3, 4, 2, 1], "b": [60, 50, 30, 40, 20, 10]})
    >>> result.differences["verdict"].tolist()
    ['same ranking', 'same ranking']
    """
    # An iterator of names can be read only once.
    metrics = None if metrics is None else find_metrics(metrics)
    predictions = _predictions(labels, scores, positive, metrics)
    metrics = metrics or predictions.outcome.default_metrics
    settings = Settings.checked(
        metrics, reference, level, power, adjust, margin, xlim, method, average, group_weights
    )
    return comparison_of(predictions, settings, test_train_ratio)


def comparison_of(
    predictions: Predictions, settings: Settings, test_train_ratio: float | None = None
) -> Comparison:
    pairs = first_pairs(settings, predictions.models)
    analysis = Analysis(
        predictions,
        settings.metrics,
        settings.method,
        test_train_ratio,
        average=settings.average,
        group_weights=settings.group_weights,
    )
    check_table_size(len(pairs) * analysis.problem_count)
    omissions: list[str] = []
    measurements = Measurements(analysis.estimates(pairs, omissions), analysis.estimates)
    study, reference = study_of(analysis), settings.reference
    has_classes = predictions.outcome.has_classes
    layout = Layout(study.models, analysis.places, study.classes, settings.average, has_classes)
    curves = None
    # One curve over all rows would not be that of the areas within groups, or at several horizons.
    is_one_test = not (study.groups or "horizon" in analysis.places)
    if is_one_test and has_classes and any(m.curve for m in settings.metrics):
        bands = (predictions, settings.level, analysis.folds, settings.is_classic)
        curves = partial(curve_bands, *bands)
    return comparison_from(
        Tables(measurements, layout, settings, analysis=analysis),
        study,
        input_notes=predictions.notes,
        omissions=omissions,
        study_notes=notes_on_study(analysis, study),
        curves=curves,
        obstacles=() if reference is None else predictions.obstacles_against(reference),
    )


def comparison_from(
    tables: Tables,
    study: Study,
    *,
    input_notes: Sequence[str],
    omissions: Sequence[str],
    study_notes: Sequence[str],
    curves: Callable[[], pd.DataFrame] | None,
    obstacles: Sequence[str],
) -> Comparison:
    """Once the rows have been measured, wherever they are. `omissions` are also warned of."""
    omissions = list(dict.fromkeys(omissions))
    for note in omissions:
        warn(note)
    notes = [*input_notes, *omissions, *study_notes]
    predictions = None if tables.analysis is None else tables.analysis.predictions
    assert study.bare_outcome is not None
    notes += cautions(tables.evidence, tables.layout, tables.settings.level, study.bare_outcome)
    return Comparison(
        tables, study, notes, curves=curves, obstacles=obstacles, predictions=predictions
    )


def _predictions(labels: object, scores: object, positive: object, metrics: Metrics) -> Predictions:
    if not isinstance(labels, Predictions):
        outcome = None if metrics is None else implied_outcome(find_metrics(metrics))
        if scores is None:
            return runs_as_predictions(labels, positive, outcome)
        return Predictions(labels, scores, positive=positive, outcome=outcome)
    if scores is not None or (positive is not None and positive != labels.positive):
        raise InputError("Predictions hold their own scores and positive class: give them there.")
    return labels
