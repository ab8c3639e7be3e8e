"""aucdiff beside other libraries, each on the input type that suits it. Answers must agree."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from MLstatkit import Delong_test
from sklearn import metrics

import aucdiff
from benchmarks.timing import Race, best_times, inputs

SIZES = [100, 1_000, 10**4, 10**5, 10**6, 10**7, 10**8]
# Past this size, only the peers that lead at it are timed.
SLOW_PEERS_UP_TO = 10**6


def in_r(job, labels, scores, resamples=0):
    """Seconds and answer, timed inside R; None where R is absent."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.array([labels, *scores.values()], float).tofile(path := Path(folder) / "rows")
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", script, job, path, str(len(labels)), str(resamples)]
        return tuple(map(float, subprocess.check_output(command, text=True).split()[-2:]))


def _race(work, data, ours, rivals, r_jobs, tolerance):
    """Our time and every rival's, once their answers match ours."""
    answers = {}

    def keeping(name, call):
        return lambda: answers.__setitem__(name, call())

    answer, column = ours(), data[1]["m0"]
    calls = [keeping(name, call) for name, call in {"aucdiff": ours, **rivals}.items()]
    own, *others, sort = best_times(*calls, lambda: np.sort(column))
    times = dict(zip(rivals, others, strict=True))
    for job in r_jobs:
        if found := in_r(job, *data):
            times[job.split()[0]], answers[job] = found
    for name, theirs in answers.items():
        assert abs(theirs - answer) <= tolerance, f"{work}: {name} gives {theirs}, not {answer}"
    return [
        Race(work, own, name, time, rows=len(column), sort=sort) for name, time in times.items()
    ]


def _fastest(races, target):
    best = min(races, key=lambda race: race.theirs)
    best.target = target
    return best


def areas(sizes=SIZES):
    for rows in sizes:
        yield from _areas(rows)


def _areas(rows):
    data = labels, scores = inputs(rows)
    a, slow_too = scores["m0"], rows <= SLOW_PEERS_UP_TO
    frame = pl.DataFrame({"y": labels, "count": labels.astype(np.uint32), "a": a})
    roc = {
        "scors": lambda: scors.roc_auc(labels, a),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(frame["y"], frame["a"]),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("count", "a")).item(),
    }
    roc |= {"scikit-learn": lambda: metrics.roc_auc_score(labels, a)} if rows < 10**8 else {}
    in_r_too = ["pROC area", "precrec roc"] * slow_too
    races = _race("ROC area", data, lambda: aucdiff.roc_auc(labels, a), roc, in_r_too, 1e-9)
    yield _fastest(races, {10**5: 3, 10**7: 8}.get(rows, 2))
    yield from (race for race in races if race.rival == "scikit-learn" and rows in (1_000, 10**7))
    pr = {
        "scors": lambda: scors.average_precision(labels, a),
        "rapidstats": lambda: rapidstats.metrics.average_precision(frame["y"], frame["a"]),
    }
    pr |= {"scikit-learn": lambda: metrics.average_precision_score(labels, a)} if slow_too else {}
    # The peers' steps stand above the interpolated curve by a few positives' worth.
    in_r_too, steps = ["precrec pr"] * slow_too, 2 / labels.sum() + 1e-5
    races = _race("PR area", data, lambda: aucdiff.pr_auc(labels, a), pr, in_r_too, steps)
    yield _fastest(races, 8 if rows == 10**7 else 2)


def tests():
    targets = {
        ("DeLong, 2 models", 10**5): {"pROC": 30},
        ("DeLong, 2 models", 10**6): {"pROC": 80, "MLstatkit": 120},
        ("`compare`, 2 models, ROC and PR", 1_000): {"pROC": 5},
        ("`compare`, 2 models, ROC and PR", 10**6): {"MLstatkit": 60},
    }
    for rows in 1_000, 10**5, 10**6:
        for race in _tests(rows):
            race.target = targets.get((race.work, rows), {}).get(race.rival, 2)
            yield race


def _tests(rows):
    data = labels, scores = inputs(rows)

    def delong():
        estimates = aucdiff.auc_delong(aucdiff.Predictions(labels, scores))
        return aucdiff.auc_diff(estimates)["statistic"].iloc[0]

    def mlstatkit():
        return -Delong_test(labels, *scores.values(), return_ci=False, return_auc=False)[0]

    races = _race("DeLong, 2 models", data, delong, {"MLstatkit": mlstatkit}, ["pROC delong"], 1e-8)
    yield from races
    works = {"`compare`, 2 models, ROC and PR": lambda: aucdiff.compare(labels, scores)}
    if rows == 1_000:
        works["the same, with its table of differences"] = lambda: (
            aucdiff.compare(labels, scores).differences
        )
    for work, time in zip(works, best_times(*works.values()), strict=True):
        yield from (Race(work, time, race.rival, race.theirs, rows=rows) for race in races)


def bootstrap():
    for rows, target in (1_000, 15), (10**5, 80):
        yield _fastest(_bootstrap(rows), target)
    labels, scores = inputs(10**5)
    # pROC's time goes as the resamples, so it gets a tenth of them.
    if found := in_r("pROC bootstrap", labels, scores, resamples=100):
        (ours,) = best_times(
            lambda: aucdiff.auc_diff(aucdiff.auc_boot(aucdiff.Predictions(labels, scores)))
        )
        yield Race(
            "1,000 resamples, 2 models, ROC and PR",
            ours,
            "pROC (ROC)",
            10 * found[0],
            400,
            rows=10**5,
        )


def _bootstrap(rows):
    data = labels, scores = inputs(rows)
    y, a = pl.Series(labels), pl.Series(scores["m0"])

    def ours():
        boot = aucdiff.auc_boot(aucdiff.Predictions(labels, scores["m0"]), metrics="roc_auc")
        return aucdiff.auc_ci(boot)["lower"].iloc[0]

    rival = {"rapidstats": lambda: rapidstats.Bootstrap(seed=0).roc_auc(y, a)[0]}
    return _race("1,000 resamples, ROC", data, ours, rival, [], 0.3 / np.sqrt(rows))
