"""Inputs to time on, and a fair way to time."""

import time
from dataclasses import dataclass

import numpy as np

# Seconds spent on one call before its best time is taken.
PATIENCE = 0.6


def best_times(*calls):
    """Each call's least time in seconds. Calls take turns, so that a slow spell hits them alike."""
    best, spent = [np.inf] * len(calls), [0.0] * len(calls)
    for turn in range(5):
        for index, call in enumerate(calls):
            wanted = 1 if best[index] > 20 else 2 if best[index] > 2 else 3
            if turn >= wanted and spent[index] > PATIENCE:
                continue
            began = time.perf_counter()
            while True:
                start = time.perf_counter()
                call()
                best[index] = min(best[index], (now := time.perf_counter()) - start)
                if now - began > PATIENCE / 5:
                    break
            spent[index] += now - began
    return best


def inputs(rows, models=2, prevalence=0.1, dtype=np.float64, seed=0):
    """Boolean labels, and probabilities from models that share half their noise."""
    random = np.random.default_rng(seed)
    labels = random.random(rows, np.float32) < prevalence
    labels[:16] = np.arange(16) < 8  # two of each class in each of four folds
    shared = random.standard_normal(rows, dtype)
    scores = {}
    for model in range(models):
        logit = random.standard_normal(rows, dtype)
        logit += shared
        logit[labels] += 2 - 0.3 * model / models
        np.exp(np.negative(logit, out=logit), out=logit)
        logit += 1
        scores[f"m{model}"] = np.reciprocal(logit, out=logit)
    return labels, scores


def size(rows):
    return f"{rows:,}" if rows < 10_000 else f"{rows:.0e}".replace("e+0", "e")


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


@dataclass
class Race:
    """Our time beside another's. `target` is the least ratio wanted or, if `ceiling`, the most."""

    work: str
    ours: float
    rival: str = ""
    theirs: float = np.nan
    target: float | None = None
    ceiling: bool = False
    rows: int = 0
    sort: float | None = None
    show: object = duration

    @property
    def ratio(self):
        return self.ours / self.theirs if self.ceiling else self.theirs / self.ours

    def __str__(self):
        met = self.target is None or (
            self.ratio <= self.target if self.ceiling else self.ratio >= self.target
        )
        target = "" if self.target is None else f"{'≤' if self.ceiling else '≥'} {self.target:g}"
        ratio = f"{self.ratio:.3g}" if self.ratio < 999 else f"{self.ratio:,.0f}"
        cells = [
            self.work + (f", {size(self.rows)} rows" if self.rows else ""),
            self.show(self.ours),
            self.rival and f"{self.rival} {self.show(self.theirs)}",
            self.rival and f"{ratio}x {'the cost' if self.ceiling else 'the speed'}",
            target + ("" if met else " **missed**"),
            duration(self.sort) if self.sort else "",
        ]
        return f"| {' | '.join(cells)} |"


def races(rows, entries):
    """Each entry is the work, our call, the rival's name, its call, and maybe a target."""
    for work, ours, rival, theirs, *target in entries:
        np.testing.assert_allclose(ours(), theirs(), atol=1e-7, err_msg=work)
        own, other = best_times(ours, theirs)
        yield Race(work, own, rival, other, *(target or [2]), rows=rows)


HEADER = "| Work | aucdiff | Beside | Ratio | Target | `np.sort` |\n|---|---|---|---|---|---|"
