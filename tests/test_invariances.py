"""Every public function must ignore what does not matter: one suite checks them all alike."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aucdiff
from aucdiff import Predictions
from tests.samples import scored

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")


def on(function, *roles, **options):
    """A function of Predictions that have these further columns."""

    def call(labels, scores, positive, columns):
        design = {role: columns[role] for role in roles}
        return function(Predictions(labels, scores, positive=positive, **design), **options)

    return call


def one_number(function):
    def call(labels, scores, positive, columns):
        weighings = (None, columns["weights"])
        return pd.DataFrame(
            [function(labels, scores["a"], positive=positive, weights=w) for w in weighings]
        )

    return call


def compared(predictions, **options):
    result = aucdiff.compare(predictions, **options)
    return pd.concat([result.areas, result.differences, result.rows_needed(0.1)])


def named(method):
    return lambda p: pd.concat(
        [aucdiff.auc_ci(estimates := method(p)), aucdiff.auc_diff(estimates)]
    )


FUNCTIONS = {
    "roc_auc": one_number(aucdiff.roc_auc),
    "pr_auc": one_number(aucdiff.pr_auc),
    "auc": on(aucdiff.auc, "dataset", "fold", "weights"),
    "u_statistic": on(aucdiff.u_statistic),
    "average_precision": on(aucdiff.average_precision, "weights"),
    "pauc": on(aucdiff.pauc, "dataset", xlim=(0.1, 0.7), ylim=(0.2, 0.9)),
    "prbe": on(aucdiff.prbe, "dataset"),
    "curves": on(lambda p: aucdiff.curves(p).points, "dataset"),
    "operating_points": on(aucdiff.operating_points, "cluster", sensitivity=[0.5, 0.9]),
    "auc_delong": on(named(aucdiff.auc_delong), "cluster"),
    "auc_boot": on(named(lambda p: aucdiff.auc_boot(p, resamples=64))),
    "auc_ci": on(aucdiff.auc_ci, "dataset"),
    "compare": on(compared, margin=0.1),
    "compare, partial": on(compared, "dataset", xlim=(0, 0.43)),
    "compare, survey": on(compared, "cluster", "weights"),
    "compare, folds": on(compared, "fold"),
    "compare_runs": on(aucdiff.compare_runs, "fold", "row_id"),
    "compare_datasets": on(aucdiff.compare_datasets, "dataset", "weights"),
}


def sample(seed, levels):
    labels, scores = scored(seed, 96, levels)
    rank = np.argsort(np.argsort(labels, kind="stable"))  # so that every part has both classes
    weights = np.random.default_rng(seed).uniform(0.5, 2, 96)
    columns = {"dataset": rank % 2, "fold": rank // 2 % 3, "cluster": np.arange(96) // 4}
    return labels, scores, None, columns | {"weights": weights, "row_id": np.arange(96)}


def each_column(change):
    def apply(labels, scores, positive, columns):
        changed = [{name: change(v) for name, v in own.items()} for own in (scores, columns)]
        return change(labels), changed[0], positive, changed[1]

    return apply


def recoded(yes, no, positive):
    return lambda labels, scores, _, columns: (np.where(labels, yes, no), scores, positive, columns)


def rescored(change):
    return lambda labels, scores, *rest: (labels, {m: change(s) for m, s in scores.items()}, *rest)


CHANGES = {
    "row order": each_column(lambda values: values[np.random.default_rng(0).permutation(96)]),
    "-1/1": recoded(1, -1, None),
    "0.0/1.0": recoded(1.0, 0.0, None),
    "words": recoded("cancer", "healthy", "cancer"),
    "0 is positive": recoded(0, 1, 0),
    "exponential": rescored(np.exp),
    "huge logits": rescored(lambda s: s * 1e200),
    "integer ranks": rescored(lambda s: np.unique(s, return_inverse=True)[1] + 2**62),
    "lists": each_column(np.ndarray.tolist),
    "strided": each_column(lambda values: np.repeat(values, 2)[::2]),
    "pandas": each_column(lambda values: pd.Series(values, np.arange(96)[::-1]).convert_dtypes()),
    "polars": each_column(pl.Series),
    "arrow": each_column(pa.array),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10**6), levels=st.sampled_from([None, 4, 12]))
def test_invariances(name, seed, levels):
    def table(data):
        return FUNCTIONS[name](*data).drop(columns="threshold", errors="ignore")

    data = sample(seed, levels)
    expected = table(data)
    for change, apply in CHANGES.items():
        # A resample is drawn by position, so only its distribution is free of row order.
        if (name, change) != ("auc_boot", "row order"):
            pd.testing.assert_frame_equal(
                table(apply(*data)), expected, rtol=1e-9, atol=1e-11, obj=change
            )
    np.testing.assert_equal(data, sample(seed, levels), "inputs were modified")
