"""Every other function, beside a peer or a NumPy version, and beside aucdiff's own plain case."""

import numpy as np
import pandas as pd
import polars as pl
import rapidstats
import scors
from sklearn import metrics

import aucdiff
from aucdiff import Predictions
from benchmarks import baselines
from benchmarks.timing import Race, best_times, inputs, races


def summaries():
    for rows in 1_000, 10**6:
        yield from _summaries(rows)


def _summaries(rows):
    labels, scores = inputs(rows, 1)
    a, weights = scores["m0"], np.random.default_rng(0).lognormal(size=rows)
    y, x = pl.Series(labels), pl.Series(a)

    def of(function, column, **options):
        return lambda: function(Predictions(labels, a), **options).at[0, column]

    points = aucdiff.operating_points
    every_threshold = rapidstats.metrics.confusion_matrix_at_thresholds
    yield from races(
        rows,
        [
            (
                "`average_precision`",
                of(aucdiff.average_precision, "ap_step"),
                "scors",
                lambda: scors.average_precision(labels, a),
            ),
            (
                "`pauc`",
                of(aucdiff.pauc, "mcclish", xlim=(0, 0.2)),
                "scikit-learn",
                lambda: metrics.roc_auc_score(labels, a, max_fpr=0.2),
            ),
            (
                "`u_statistic`",
                of(aucdiff.u_statistic, "auc"),
                "scors",
                lambda: scors.roc_auc(labels, a),
            ),
            ("`prbe`", of(aucdiff.prbe, "prbe"), "NumPy", lambda: baselines.break_even(labels, a)),
            (
                "`roc_auc` with weights",
                lambda: aucdiff.roc_auc(labels, a, weights=weights),
                "scors",
                lambda: scors.roc_auc(labels, a, weights=weights),
            ),
            (
                "`operating_points` at a threshold",
                of(points, "sensitivity", threshold=0.5),
                "rapidstats",
                lambda: rapidstats.metrics.confusion_matrix(y, x >= 0.5).tpr,
            ),
            (
                "the same",
                of(points, "sensitivity", threshold=0.5),
                "NumPy",
                lambda: baselines.rates_at(labels, a, 0.5)[0],
            ),
            (
                "`operating_points` at a sensitivity",
                of(points, "specificity", sensitivity=0.9),
                "NumPy",
                lambda: baselines.specificity_at(labels, a, 0.9),
            ),
            (
                "`operating_points` at every score",
                of(points, "threshold"),
                "rapidstats",
                lambda: every_threshold(y, x, metrics=["tpr", "tnr", "precision"])["threshold"][0],
            ),
            (
                "the same",
                of(points, "threshold"),
                "NumPy",
                lambda: baselines.every_threshold(labels, a)[0][0],
            ),
            (
                "`curves().points`",
                lambda: aucdiff.curves(Predictions(labels, a)).points["y"].max(),
                "scikit-learn",
                lambda: (
                    metrics.precision_recall_curve(labels, a)
                    and metrics.roc_curve(labels, a)[1].max()
                ),
            ),
        ],
    )


def data_sets(rows=10**6):
    labels, scores = inputs(rows, 1)
    a, equal = scores["m0"], np.arange(rows) // 100
    labels |= np.arange(rows) % 100 == 0
    random = np.random.default_rng(0)
    mixed = random.integers(rows // 100, size=rows)
    mixed[::100] = equal[::100]

    def areas(sites):
        return aucdiff.auc(Predictions(labels, a, dataset=sites), metrics="roc_auc")["auc"]

    yield from races(
        rows,
        [
            (
                "`auc`, 10,000 data sets of one size, in order",
                lambda: areas(equal),
                "NumPy",
                lambda: baselines.roc_area(labels.reshape(-1, 100), a.reshape(-1, 100)),
            ),
            (
                "`auc`, 10,000 data sets of any size, shuffled",
                lambda: areas(mixed),
                "NumPy",
                lambda: baselines.roc_areas_by(mixed, labels, a),
            ),
            (
                "`auc_ci` over those",
                lambda: aucdiff.auc_ci(Predictions(labels, a, dataset=mixed)).at[0, "auc"],
                "NumPy (ROC)",
                lambda: baselines.roc_areas_by(mixed, labels, a).mean(),
            ),
        ],
    )


def designs(rows=10**6):
    labels, scores = inputs(rows)
    random = np.random.default_rng(0)
    weights, cluster = random.lognormal(size=rows), random.integers(rows // 5, size=rows)
    site, classes = random.integers(2, size=rows), random.integers(100, size=rows // 20)
    tables = {m: random.random((len(classes), 100), np.float64) for m in scores}

    def gap(*data, **design):
        return (
            aucdiff.compare(Predictions(*data, **design), metrics="roc_auc")
            .differences["difference"]
            .iloc[-1]
        )

    def between_sites():
        (a, of_a), (b, of_b) = (
            baselines.roc_influences(labels[site == s], scores["m0"][site == s]) for s in (0, 1)
        )
        return a - b, of_a @ of_a + of_b @ of_b

    yield from races(
        rows,
        [
            (
                "`compare` with weights, ROC",
                lambda: gap(labels, scores, weights=weights),
                "NumPy",
                lambda: baselines.roc_gap(labels, scores, weights)[0],
            ),
            (
                "`compare` with clusters, ROC",
                lambda: gap(labels, scores, cluster=cluster),
                "NumPy",
                lambda: baselines.roc_gap(labels, scores, None, cluster)[0],
            ),
            (
                "`compare_datasets`, ROC",
                lambda: aucdiff.compare_datasets(
                    Predictions(labels, scores["m0"], dataset=site), metrics="roc_auc"
                )["difference"][0],
                "NumPy",
                lambda: between_sites()[0],
            ),
        ],
    )
    entry = ("`compare`, 100 classes, ROC", lambda: gap(classes, tables), "NumPy")
    yield from races(len(classes), [(*entry, lambda: baselines.macro_gap(classes, tables)[0])])
    yield from _runs(rows, "integer", np.arange(rows))
    yield from _runs(rows, "text", [f"id{row}" for row in range(rows)])


def _runs(rows, kind, ids):
    labels, scores = inputs(rows, 3)
    shared = pd.DataFrame(
        {"row_id": ids, "fold": np.arange(rows) % 10, "label": labels.astype(int)}
    )
    runs = {
        model: shared.assign(score=own).sample(frac=1, random_state=seed, ignore_index=True)
        for seed, (model, own) in enumerate(scores.items())
    }
    work = f"`compare_runs`, 3 runs, 10 folds, shuffled {kind} ids"
    ours, theirs = (
        lambda: aucdiff.compare_runs(runs)["difference"],
        lambda: baselines.fold_gaps(runs),
    )
    return races(rows, [(work, ours, "pandas and scikit-learn", theirs, 5)])


def summary_costs(rows=10**7):
    predictions = Predictions(*inputs(rows, 1))
    calls = {
        "`u_statistic`": aucdiff.u_statistic,
        "`average_precision`": aucdiff.average_precision,
        "`prbe`": aucdiff.prbe,
        "`pauc` in a box": lambda p: aucdiff.pauc(p, xlim=(0.1, 0.9), ylim=(0.2, 0.8)),
        "`operating_points` at a sensitivity": lambda p: aucdiff.operating_points(
            p, sensitivity=0.9
        ),
        "`operating_points` at every score": aucdiff.operating_points,
        "`curves`": aucdiff.curves,
        "`curves().points`": lambda p: aucdiff.curves(p).points,
    }
    plain, *times = best_times(
        *(lambda f=f: f(predictions) for f in [aucdiff.auc, *calls.values()])
    )
    for work, time in zip(calls, times, strict=True):
        yield Race(work, time, "`auc`", plain, 1.5, ceiling=True, rows=rows)
