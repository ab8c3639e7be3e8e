"""Each metric, design and output at three sizes, through the library and through the command."""

import io
import tempfile
from functools import lru_cache, partial
from operator import attrgetter, methodcaller
from pathlib import Path

import numpy as np
import pandas as pd

import aucdiff
from benchmarks.speed.inputs import follow_up, graded, predictions, regression
from benchmarks.speed.processes import command
from benchmarks.speed.timing import Growth, best_times

METRICS = [
    *("roc_auc", "pr_auc", "average_precision", "brier", "scaled_brier", "log_loss"),
    *("oe_ratio", "calibration_intercept", "calibration_slope"),
    *("mcc", "net_benefit@threshold=0.3", "recall@fpr=0.01", "precision@top=100"),
]
PLAIN = {"label": "y", "scores": ["m0", "m1"]}
# Each design's table, and its options for `Predictions.from_frame`.
DESIGNS = {
    "weights": ("weight", {**PLAIN, "weights": "weight"}),
    "clusters": ("user", {**PLAIN, "cluster": "user"}),
    "folds": ("site", {**PLAIN, "fold": "site"}),
    "data sets": ("site", {**PLAIN, "dataset": "site"}),
    "groups": ("user", {**PLAIN, "within": "user"}),
    "slices": ("site", {**PLAIN, "slices": ["site"]}),
    "imputations": ("imputations", {**PLAIN, "imputation": "copy"}),
    "two labels": ("labels", {"label": ["cat", "dog"]}),
    "replicates": (
        "long",
        {"label": "y", "scores": ["p"], "model": "model", "replicate": "seed", "row_id": "id"},
    ),
}
TIMES = {**PLAIN, "time": "time", "horizon": 1}
NUMBERS = {**PLAIN, "outcome": "numeric"}
GRADES = {"scores": ["m0", "m1"], "outcome": "graded"}
# Each other outcome's table and options, and its metrics.
OUTCOMES = {
    "times": ("times", TIMES, ["roc_auc", "brier", "harrell_c", "uno_c"]),
    "numbers": ("numbers", NUMBERS, ["rmse", "mae", "r2", "pearson", "spearman", "harrell_c"]),
    "graded rows": ("graded", GRADES, ["mean"]),
    "tries": ("tries", {**GRADES, "row_id": "id", "attempt": "try"}, ["pass@3"]),
    "lists": ("user", DESIGNS["groups"][1], ["ndcg@top=10", "mrr"]),
}
_FLAGS = {"scores": "--score", "slices": "--slice", "row_id": "--row-id"}


@lru_cache(maxsize=6)
def _table(layout, rows):
    random = np.random.default_rng(1)
    if layout == "long":  # the rows are those of the table: two models, with five seeds each
        labels, scores = predictions(rows // 10, 10)
        runs = [
            {"id": range(len(own)), "y": labels, "model": "ab"[k // 5], "seed": k % 5, "p": own}
            for k, own in enumerate(scores.values())
        ]
        return pd.concat(map(pd.DataFrame, runs), ignore_index=True)
    if layout == "times":
        time, status, risks = follow_up(rows)
        return pd.DataFrame({"y": status, "time": time, **risks})
    if layout == "numbers":
        observed, predicted = regression(rows)
        return pd.DataFrame({"y": observed, **predicted})
    if layout in ("graded", "tries"):
        tries = (
            {"id": np.arange(rows) // 5, "try": np.arange(rows) % 5} if layout == "tries" else {}
        )
        return pd.DataFrame(graded(rows, rows // 50)[0] | tries)
    if layout == "imputations":
        copies = [_table("plain", rows // 5).assign(copy=k) for k in range(5)]
        return pd.concat(copies, ignore_index=True)
    if layout == "labels":
        columns = {}
        for seed, label in enumerate(["cat", "dog"]):
            columns[label], scores = predictions(rows, seed=seed)
            columns |= {f"{model}_{label}": own for model, own in scores.items()}
        return pd.DataFrame(columns)
    labels, scores = predictions(rows)
    design = {
        "plain": {},
        "weight": {"weight": random.lognormal(size=rows)},
        "user": {"user": random.integers(rows // 20, size=rows)},
        "site": {"site": np.arange(rows) % 10},
    }
    return pd.DataFrame({"y": labels, **scores, **design[layout]})


def _sizes(run):
    return [1_000, run.rows(10**6), 10 * run.rows(10**6)]


def _growth(work, call, sizes, turns=2, warm_up=None):
    for rows in warm_up or sizes:  # which makes the tables, and may compile
        call(rows)
    return Growth(work, sizes, best_times(*(partial(call, rows) for rows in sizes), turns=turns))


def _read(rows, layout="plain", options=PLAIN):
    return aucdiff.Predictions.from_frame(_table(layout, rows), **options)


def _compare(rows, layout="plain", options=PLAIN, **settings):
    return aucdiff.compare(_read(rows, layout, options), **settings)


def _export(rows):
    with tempfile.TemporaryDirectory() as folder:
        _compare(rows).export(folder)


def library_calls():
    """Each call takes a number of rows, and goes from a DataFrame to a table, text or picture."""
    calls = {
        "`compare`, ROC and PR": _compare,
        "`.differences`": lambda n: _compare(n).differences,
        **{f"`{name}`": lambda n, m=name: _compare(n, metrics=m).estimates for name in METRICS},
        "the classic method": lambda n: _compare(n, method="classic").differences,
        "`.rows_needed`": lambda n: _compare(n).rows_needed(width=0.01),
        "`.best`": lambda n: _compare(n).best,
        "`str`": lambda n: str(_compare(n)),
        "`.to_json`": lambda n: _compare(n).to_json(),
        "`.plot`": lambda n: _compare(n).plot().savefig(io.BytesIO(), format="png"),
        "`.to_html`": lambda n: _compare(n).to_html(),
        "`.export`": _export,
        "`validate`": lambda n: aucdiff.validate(_read(n), threshold=0.3).estimates,
        "`calibration`": lambda n: aucdiff.calibration(_read(n)).points,
        "`decision_curve`": lambda n: aucdiff.decision_curve(_read(n)).points,
        "the best cut-off": lambda n: aucdiff.operating_points(_read(n), best="youden"),
        "every cut-off": lambda n: aucdiff.operating_points(_read(n)),
        "DeLong's test": lambda n: aucdiff.auc_diff(aucdiff.auc_delong(_read(n))),
        "`auc`": lambda n: aucdiff.auc(_read(n)),
        "`curves`": lambda n: aucdiff.curves(_read(n)).points,
    }

    def on(layout, options, output, **settings):
        return lambda rows: output(_compare(rows, layout, options, **settings))

    calls |= {name: on(*own, attrgetter("differences")) for name, own in DESIGNS.items()}
    calls["`.pooled`"] = on(*DESIGNS["data sets"], attrgetter("pooled.differences"))
    calls["`.between_slices`"] = on(*DESIGNS["slices"], attrgetter("between_slices"))
    calls["`.replicates`"] = on(*DESIGNS["replicates"], attrgetter("replicates"))
    for outcome, (*table, names) in OUTCOMES.items():
        for name in names:
            calls[f"{outcome}, `{name}`"] = on(*table, attrgetter("differences"), metrics=name)
        calls[f"{outcome}, `.to_html`"] = on(*table, methodcaller("to_html"), metrics=names[0])
    return calls


def library(run):
    for work, call in library_calls().items():
        yield _growth(work, call, _sizes(run))


def commands(run):
    """From a Parquet file of two models to the last line or file. Each is timed once."""
    plain = ("plain", PLAIN)
    extras = ["--metric brier --metric calibration_slope --metric recall@fpr=0.01"]
    extras += ["--format json", "--report OUT/r.html", "--export OUT"]
    jobs = {f"`compare {more}`": ("compare", *plain, more) for more in extras}
    jobs |= {f"`compare`, {name}": ("compare", *design, "") for name, design in DESIGNS.items()}
    for outcome, (*table, names) in OUTCOMES.items():
        jobs[f"`compare`, {outcome}"] = ("compare", *table, f"--metric {names[0]}")
    jobs["`validate`"] = ("validate", *plain, "--threshold 0.3")
    jobs["`validate`, times"] = ("validate", "times", TIMES, "--threshold 0.3")
    jobs["`cutoffs`"] = ("cutoffs", *plain, "--best youden")
    jobs["`summary`"] = ("summary", *plain, "")
    with tempfile.TemporaryDirectory() as folder:

        def call(name, layout, options, more, rows):
            flags = [
                f"{_FLAGS.get(option, '--' + option)}={value}"
                for option, values in options.items()
                for value in np.atleast_1d(values)
            ]
            with tempfile.TemporaryDirectory() as out:
                words = [word.replace("OUT", out) for word in more.split()]
                command(name, Path(folder, f"{layout}{rows}.parquet"), *flags, *words)

        for work, job in jobs.items():
            for rows in _sizes(run):
                if not (path := Path(folder, f"{job[1]}{rows}.parquet")).exists():
                    _table(job[1], rows).to_parquet(path)
            yield _growth(work, partial(call, *job), _sizes(run), 1, _sizes(run)[1:2])
