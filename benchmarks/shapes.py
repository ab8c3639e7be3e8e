"""aucdiff beside itself: awkward shapes of input, and growth in time and memory."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import aucdiff
from aucdiff import Predictions
from benchmarks.calls import CALLS
from benchmarks.timing import Race, best_times, duration, inputs, size


def _shapes(rows):
    labels, scores = inputs(rows)

    def changed(change):
        return labels, {model: change(own) for model, own in scores.items()}, {}

    order, words = np.argsort(scores["m0"]), np.where(labels, "ill", "well")
    return {
        "usual": (labels, scores, {}),
        "0.1% positives": (*inputs(rows, prevalence=0.001), {}),
        "50% positives": (*inputs(rows, prevalence=0.5), {}),
        "float32": changed(lambda s: s.astype(np.float32)),
        "integer scores": changed(lambda s: (s * 1e6).astype(np.int32)),
        "heavy ties": changed(lambda s: s.round(1)),
        "some ties": changed(lambda s: s.round(5)),
        "logits": changed(lambda s: np.log(s / (1 - s))),
        "packed near 0": changed(lambda s: s**40),
        "packed near 1": changed(lambda s: 1 - (1 - s) ** 12),
        "one far outlier": changed(lambda s: np.r_[-1e300, 1 + s[1:] * 1e-9]),
        "sorted": (labels[order], {model: own[order] for model, own in scores.items()}, {}),
        "pandas": (pd.Series(labels.astype(int)), pd.DataFrame(scores), {}),
        "polars": (pl.Series(labels), pl.DataFrame(scores), {}),
        "NumPy text labels": (words, scores, {"positive": "ill"}),
        "object text labels": (
            np.array(["well", "ill"], object)[labels * 1],
            scores,
            {"positive": "ill"},
        ),
        "pandas text labels": (pd.Series(words), scores, {"positive": "ill"}),
        "polars text labels": (pl.Series(words), scores, {"positive": "ill"}),
    }


def shapes():
    yield from _slowest_shapes(1_000, ["`roc_auc`", "`compare`"])
    yield from _slowest_shapes(10**6, CALLS)


def _slowest_shapes(rows, works):
    cases = _shapes(rows)
    for work in works:
        call = CALLS[work][0]
        times = best_times(*(partial(call, y, s, **options) for y, s, options in cases.values()))
        time, name = max(list(zip(times, cases, strict=True))[1:])
        yield Race(f"{work}, slowest shape: {name}", time, "usual", times[0], 3, True, rows)


def design_costs(rows=10**6):
    labels, many = inputs(rows, 50)
    scores, random = {m: many[m] for m in ("m0", "m1")}, np.random.default_rng(0)
    cluster = random.integers(rows // 5, size=rows)
    site = random.permutation(rows) // 100
    cases = {
        "plain": (scores, {}, None),
        "weights": (scores, {"weights": random.lognormal(size=rows)}, 3),
        "clusters": (scores, {"cluster": cluster}, 3),
        "clusters with text ids": (scores, {"cluster": pd.Series(cluster).astype(str)}, 3),
        "10,000 data sets": (scores, {"dataset": site}, 5),
        "50 models": (many, {}, 30),
    }
    for function, names in (
        (aucdiff.compare, list(cases)),
        (aucdiff.auc, ["plain", "10,000 data sets"]),
    ):

        def call(name, function=function):
            return function(Predictions(labels, cases[name][0], **cases[name][1]))

        plain, *times = best_times(*(partial(call, name) for name in names))
        for name, time in zip(names[1:], times, strict=True):
            work = f"`{function.__name__}`, {name}"
            yield Race(work, time, "plain", plain, cases[name][2], ceiling=True, rows=rows)


def growth():
    """Each call's worst tenfold step, from 100 rows up."""
    sizes = [10**power for power in range(2, 9)]
    data = {rows: inputs(rows) for rows in sizes}
    for work, (call, most_rows) in CALLS.items():
        own = best_times(*(partial(call, *data[rows]) for rows in sizes if rows <= most_rows))
        at = np.argmax(np.divide(own[1:], own[:-1]))
        name = f"{work} ({duration(own[0])} on 100 rows), worst tenfold step"
        yield Race(name, own[at + 1], f"{size(sizes[at])} rows", own[at], 15, True, sizes[at + 1])


_PEAK = """
import re, numpy as np, aucdiff
from benchmarks.calls import CALLS
from benchmarks.timing import inputs
labels, scores = inputs({rows}, dtype=np.float32)
labels = labels.astype(np.int64)
aucdiff.compare(labels, scores).differences
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def gigabytes(count):
    return f"{count / 1e9:.2f} GB"


def memory():
    """Peak resident memory of a whole process, input included. Linux only."""
    idle, small, large = (
        1024 * int(subprocess.check_output([sys.executable, "-c", _PEAK.format(rows=rows)]))
        for rows in (1000, 10**7, 10**8)
    )
    work, options = (
        "`compare`, peak memory, float32",
        {"ceiling": True, "rows": 10**8, "show": gigabytes},
    )
    yield Race(work, large, "limit", 6e9, 1, **options)
    yield Race("the same, above start-up", large - idle, "1e7 rows", small - idle, 11, **options)
