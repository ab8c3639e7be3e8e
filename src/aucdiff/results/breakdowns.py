"""Tables that look inside one model's result: at each replicate, and between its slices."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Indexes
from aucdiff.inference.distributions import p_value
from aucdiff.inference.intervals.evidence import weigh
from aucdiff.predictions import Predictions
from aucdiff.results.tables import Tables
from aucdiff.results.verdicts import adjusted_over_places


def replicate_table(tables: Tables) -> pd.DataFrame | None:
    """Each seed's or reader's own values, with intervals that speak of other rows only."""
    analysis, settings = tables.analysis, tables.settings
    if analysis is None or analysis.predictions.replicates is None:
        return None
    owners = {
        column: (model, replicate)
        for model, columns in analysis.predictions.replicates.items()
        for replicate, column in columns.items()
    }
    models, replicates = zip(*map(owners.__getitem__, analysis.predictions.columns), strict=True)
    by_metric = {}
    for own in tables.evidence:
        estimates = own.estimates.of_replicates
        assert estimates is not None
        lower, upper = weigh(estimates, settings.method).limits(settings.level)
        columns = {"value": estimates.models.value, "lower": lower, "upper": upper}
        by_metric[estimates.metric.name] = columns
    axis = {"model": models, "replicate": np.fromiter(replicates, object)}
    table = tables.layout.table(axis, by_metric)
    replicate = table.pop("replicate")
    table.insert(list(table).index("metric"), "replicate", replicate)
    return table


def between_slices_table(tables: Tables) -> pd.DataFrame | None:
    """Each slice less all the other rows. P-values are adjusted over a data set's slices."""
    analysis, settings = tables.analysis, tables.settings
    if analysis is None or not analysis.predictions.slices:
        return None
    is_whole = tables.layout.is_whole[:, 0]
    places = {key: np.asarray(names)[~is_whole] for key, names in tables.layout.places.items()}
    family = is_whole.cumsum()[~is_whole] - 1  # a data set's slices follow its whole
    is_mirror = _mirrors(places["slice"], family, analysis.predictions)
    by_metric = {}
    for estimates in analysis.between_slices():
        test = weigh(estimates, settings.method).gap_test()
        lower, upper = test.limits(settings.level)
        p = p_value(test.statistic(), test.df)
        counted_once = np.where(is_mirror[:, None], np.nan, p)
        p_adjusted = adjusted_over_places(counted_once, family, settings.adjust)
        by_metric[estimates.metric.name] = {
            "difference": test.value,
            "lower": lower,
            "upper": upper,
            "p_value": p,
            "p_adjusted": p_adjusted[:, np.arange(len(family)) - is_mirror],
        }
    return replace(tables.layout, places=places).table({"model": tables.layout.models}, by_metric)


def _mirrors(slices: np.ndarray, family: Indexes, predictions: Predictions) -> Flags:
    """The second of a column's two slices in a data set, which is the same test as the first."""
    column_of = {
        f"{column}={level}": number
        for number, (column, levels) in enumerate(predictions.slices.items())
        for level in levels.names
    }
    keys = family * len(predictions.slices) + np.array([column_of[name] for name in slices], int)
    return (np.bincount(keys)[keys] == 2) & (np.diff(keys, prepend=-1) == 0)
