"""One model on different rows: sites, subgroups, years."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aucdiff.array_types import Floats, Indexes, Range
from aucdiff.data.wording import option
from aucdiff.errors import InputError, warn
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.designs.folds import distinct_by_dataset, refuse_shared_clusters
from aucdiff.inference.estimates import Estimates, Method, all_pairs
from aucdiff.inference.intervals.evidence import unpaired_test
from aucdiff.inference.units import Units
from aucdiff.metrics.metric import Average, GroupWeights
from aucdiff.metrics.registry import Metrics
from aucdiff.predictions import Predictions, as_predictions
from aucdiff.results.layout import Layout
from aucdiff.results.settings import Adjustment, Margin, Settings
from aucdiff.results.tables import check_table_size
from aucdiff.results.verdicts import judge

# Each row of this table has a sentence, and takes some 600 bytes while it is made.
MAX_UNPAIRED_ROWS = 4_000_000


def compare_datasets(
    predictions: Predictions,
    *,
    metrics: Metrics = None,
    level: float = 0.95,
    adjust: Adjustment | None = "holm",
    power: float = 0.8,
    margin: Margin = None,
    xlim: Range | None = None,
    method: Method = "small-sample",
    average: Average = "macro",
    group_weights: GroupWeights | None = None,
) -> pd.DataFrame:
    """Each model's value in one data set minus that in another, where they share no rows.

    Parameters
    ----------
    predictions
        With two or more data sets, and no folds, replicates or slices.
    metrics, level, power, margin, xlim, method, average, group_weights
        As for `compare`.
    adjust
        As for `compare`, over the pairs of data sets of one model, metric and class.

    Returns
    -------
    DataFrame
        `model`, `dataset_a`, `dataset_b`, and then the columns of `Comparison.differences`. Many
        metrics move with prevalence, so `note` says where that differs.

    Examples
    --------
    >>> table = compare_datasets(simulate(2, 100, 100, "good_er"), metrics="roc_auc")
    >>> table["verdict"].tolist()
    ['inconclusive']
    """
    predictions = as_predictions(predictions, "compare_datasets")
    metrics = predictions.outcome.default_metrics if metrics is None else metrics
    settings = Settings.checked(
        metrics, None, level, power, adjust, margin, xlim, method, average, group_weights
    )
    if unranked := [metric.name for metric in settings.metrics if metric.best == "ideal"]:
        raise InputError(
            f"{unranked[0]} has an ideal value and no better side, so it gets no pairs. compare "
            "gives each data set's interval, and their spread."
        )
    outcome = predictions.outcome
    if len(outcome.horizons) < 2:
        return _between_datasets(predictions, settings)
    tables = {h: _between_datasets(predictions.at_horizon(h), settings) for h in outcome.horizons}
    for horizon, table in tables.items():
        table.insert(1, "horizon", horizon)
    return pd.concat(tables.values(), ignore_index=True)


def _between_datasets(predictions: Predictions, settings: Settings) -> pd.DataFrame:
    names = _independent_datasets(predictions)
    per_pair = (
        len(predictions.models) * len(settings.metrics) * (len(predictions.classes or ()) + 1)
    )
    check_table_size(len(names) * (len(names) - 1) // 2 * per_pair, "", MAX_UNPAIRED_ROWS)
    analysis = Analysis(
        predictions,
        settings.metrics,
        settings.method,
        average=settings.average,
        group_weights=settings.group_weights,
    )
    refuse_shared_clusters(analysis.problems)
    notes: list[str] = []
    found, pairs, by_metric = analysis.estimates(all_pairs(1), notes), all_pairs(len(names)), {}
    for note in dict.fromkeys(notes):
        warn(note)
    prevalence = Units(analysis.problems.at_horizon, None).counts().sizes.prevalence
    for estimates in found:
        first, second = (_at_places(estimates, side) for side in pairs.T)
        test = unpaired_test(first, second, settings.method)
        columns = judge(estimates.metric, test, None, settings, family_axis=1)
        columns["note"] = np.full(test.value.shape[1:], "", object)
        if predictions.outcome.has_classes:
            columns["note"] = _prevalence_notes(estimates, prevalence, pairs)
        by_metric[estimates.metric.name] = columns
    places = {"dataset_a": names[pairs[:, 0]], "dataset_b": names[pairs[:, 1]]}
    layout = Layout(predictions.models, places, predictions.classes or (), settings.average)
    return layout.table({"model": layout.models}, by_metric)


def _at_places(estimates: Estimates, places: Indexes) -> Estimates:
    models, information = estimates.models, estimates.information
    return replace(
        estimates, models=models.take(places, axis=1), information=information.take(places, axis=1)
    )


def _independent_datasets(predictions: Predictions) -> NDArray[np.generic]:
    dataset = predictions.dataset
    if dataset is None or len(dataset.names) < 2:
        raise InputError(
            "compare_datasets needs two or more data sets: give Predictions a dataset=."
        )
    designs = {"folds": predictions.fold, "replicates": predictions.replicates}
    for design, given in {**designs, "slices": predictions.slices or None}.items():
        if given is not None:
            raise InputError(
                "compare_datasets needs one fitted model's scores on each whole data set, but "
                f"these have {design}. Use compare, which gives each data set its interval."
            )
    for role, noun in ("row_id", "row ids"), ("within", "groups"):
        ids = getattr(predictions, role)
        if ids is not None and distinct_by_dataset(ids, dataset).sum() > len(ids.names):
            raise InputError(
                f"Some {noun} appear in more than one data set, so the data sets are not "
                f"independent. If each data set numbers its own, make {option(role)} unique."
            )
    return dataset.names


def _prevalence_notes(
    estimates: Estimates, prevalence: Floats, pairs: Indexes
) -> NDArray[np.object_]:
    """As [pair, class]. A metric moves with prevalence where its baseline does."""
    first, second = estimates.baseline[pairs.T]
    notes = np.full(first.shape, "", object)
    differs = np.abs(first - second) > 0.01 * np.maximum(np.abs(first), np.abs(second))
    moves = f"which alone moves the {estimates.metric.title}."
    notes[differs] = f"The shares of the classes differ, {moves}"
    if first.shape[1] >= prevalence.shape[1]:
        of_classes = np.s_[:, : prevalence.shape[1]]
        a, b = prevalence[pairs.T][:, differs[of_classes]]
        notes[of_classes][differs[of_classes]] = [
            f"Prevalence differs ({one:.3g} against {other:.3g}), {moves}"
            for one, other in zip(a, b, strict=True)
        ]
    return notes
