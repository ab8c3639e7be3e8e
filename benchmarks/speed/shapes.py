"""aucdiff beside itself, on awkward shapes of input."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import polars as pl

import aucdiff
from benchmarks.speed.inputs import predictions
from benchmarks.speed.timing import Race, best_times

_CALLS = {
    "`roc_auc`": lambda labels, scores, **more: aucdiff.roc_auc(labels, scores["m0"], **more),
    "`compare`": lambda labels, scores, **more: aucdiff.compare(labels, scores, **more).differences,
}


@lru_cache(maxsize=2)
def _shapes(rows):
    labels, scores = predictions(rows)

    def changed(change):
        return labels, {model: change(own) for model, own in scores.items()}, {}

    order, words = np.argsort(scores["m0"]), np.where(labels, "ill", "well")
    rare, of_rare = predictions(rows, prevalence=0.02)
    return {
        "usual": (labels, scores, {}),
        "0.1% positives": (*predictions(rows, prevalence=0.001), {}),
        "2% positives, in clumps": (
            rare,
            {m: s.round(2) + s * 1e-9 for m, s in of_rare.items()},
            {},
        ),
        "99.9% positives": (*predictions(rows, prevalence=0.999), {}),
        "50% positives": (*predictions(rows, prevalence=0.5), {}),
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


def shape_calls():
    """Each call takes a number of rows."""

    def on(call, shape, rows):
        labels, scores, options = _shapes(rows)[shape]
        return call(labels, scores, **options)

    return {
        f"{work}, {shape}": partial(on, call, shape)
        for work, call in _CALLS.items()
        for shape in _shapes(1_000)
    }


def slowest_shapes(run):
    rows = run.rows(10**6)
    cases = _shapes(rows)
    for work, call in _CALLS.items():
        times = best_times(*(partial(call, y, s, **options) for y, s, options in cases.values()))
        for time, name in sorted(zip(times, cases, strict=True))[-3:]:
            yield Race(f"{work}, {name}", rows, time, "usual input", times[0], ceiling=True)
