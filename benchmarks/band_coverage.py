"""How often the 95% bands and the intervals of operating points hold the truth.

`python -m benchmarks.band_coverage` prints the first tables in docs/validation-methods.md. With
`--tuning` it uses other populations, on which the constants were chosen. Each simulated study is
one data set of a single Predictions.
"""

import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import aucdiff
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.folds import FoldDesign
from aucdiff.inference.problems import Problems
from aucdiff.summaries.bands import heights_at, mean_band
from aucdiff.summaries.operating import RATES
from aucdiff.summaries.score_columns import ScoreColumn

TARGETS = np.array([0.5, 0.8, 0.9, 0.95, 0.99])
XS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)


@dataclass
class Study:
    """Negatives score N(0, 1) and positives N(shift, spread). The number of positives is random."""

    positives: int
    prevalence: float
    area: float
    spread: float = 1.0
    design: str = "plain"
    clusters: int = 0
    steepness: int = 4  # with weights, how many times as often a high score is sampled

    @property
    def shift(self):
        return ndtri(self.area) * np.hypot(1, self.spread)

    @property
    def levels(self):
        """The edges between the five levels of a coarse score."""
        return np.linspace(-0.5, self.shift + 0.5, 4)

    def draw(self, studies, seed):
        random, rows = np.random.default_rng(seed), round(self.positives / self.prevalence)
        rows *= 3 if self.design == "weights" else 1
        if self.design == "steep weights":
            return self.draw_by_stratum(random, studies, rows)
        dataset, options = np.repeat(np.arange(studies), rows), {}
        noise, latent = random.normal(size=(2, len(dataset)))
        if self.design == "clusters":
            # Clusters of unequal size explain half the variance of both scores and labels.
            within = (random.random(len(dataset)) ** 1.5 * self.clusters).astype(int)
            options["cluster"] = cluster = dataset * self.clusters + within
            effects = random.normal(size=(2, studies * self.clusters))[:, cluster]
            noise, latent = (np.array([noise, latent]) + effects) / np.sqrt(2)
        labels = latent < ndtri(self.prevalence)
        scores = np.where(labels, self.shift + self.spread * noise, noise)
        if self.design == "five levels":
            scores = np.r_[-np.inf, self.levels][np.digitize(scores, self.levels)]
        if self.design == "censoring":
            return censored(random, labels, scores, dataset)
        if self.design != "weights":
            return aucdiff.Predictions(labels, scores, dataset=dataset, **options)
        # Low scores are verified less often, and so are negatives.
        chance = np.where(scores > self.shift / 2, 0.8, 0.2) * np.where(labels, 1, 0.5)
        weights = (random.random(len(dataset)) < chance) / chance
        return aucdiff.Predictions(labels, scores, dataset=dataset, weights=weights)

    def draw_by_stratum(self, random, studies, rows):
        """Scores above the middle are sampled `steepness` times as often, in both classes."""
        means, spreads = np.array([0, 0, self.shift, self.shift]), np.repeat([1, self.spread], 2)
        is_high = np.array([False, True, False, True])
        low = ndtr((self.shift / 2 - means) / spreads)
        inside = np.where(is_high, 1 - low, low)
        chance = np.where(is_high, 1, 1 / self.steepness)
        sampled = inside * chance * np.repeat([1 - self.prevalence, self.prevalence], 2)
        rows = round(self.positives * sampled.sum() / sampled[2:].sum())
        cell = random.choice(4, studies * rows, p=sampled / sampled.sum())
        quantile = (low * is_high)[cell] + inside[cell] * random.random(len(cell))
        scores = means[cell] + spreads[cell] * ndtri(quantile)
        dataset = np.repeat(np.arange(studies), rows)
        return aucdiff.Predictions(cell > 1, scores, dataset=dataset, weights=1 / chance[cell])

    def rates(self, threshold):
        """Each of `RATES`."""
        tpr, tnr = ndtr((self.shift - threshold) / self.spread), ndtr(threshold)
        predictive = self.precision(tpr, 1 - tnr), 1 - self.precision(1 - tpr, tnr)
        with np.errstate(invalid="ignore", divide="ignore"):
            return tpr, tnr, *predictive, tpr / (1 - tnr), (1 - tpr) / tnr

    def best_threshold(self):
        grid = self.levels if self.design == "five levels" else np.linspace(-3, 6, 9001)
        return grid[np.sum(self.rates(grid)[:2], axis=0).argmax()]

    def precision(self, tpr, fpr):
        with np.errstate(invalid="ignore", divide="ignore"):
            return 1 / (1 + (1 - self.prevalence) * fpr / (self.prevalence * tpr))

    def threshold(self, rate, target):
        """The one that `operating_points` would choose from the whole population."""
        exact = ndtri(target) if rate == "specificity" else self.shift - self.spread * ndtri(target)
        if self.design != "five levels":
            return exact
        edges = np.r_[-np.inf, self.levels, np.inf]
        return edges[np.searchsorted(edges, exact) - (rate == "sensitivity")]

    def height(self, curve, x):
        if self.design == "five levels":
            tpr, specificity, *_ = self.rates(np.r_[np.inf, self.levels[::-1], -np.inf])
            known = (1 - specificity, tpr) if curve == "roc" else (tpr, 1 - specificity)
            other = np.interp(x, *known)
        elif curve == "roc":
            other = self.rates(self.threshold("specificity", 1 - x))[0]
        else:
            other = 1 - self.rates(self.threshold("sensitivity", x))[1]
        return other if curve == "roc" else self.precision(x, other)


def censored(random, labels, scores, dataset):
    """Positives have their event by time 1, and 40% of the rows would be lost before then."""
    ends, lost = random.random(len(labels)) + ~labels, random.exponential(2, len(labels))
    time = np.minimum(ends, lost)
    return aucdiff.Predictions(ends <= lost, scores, dataset=dataset, time=time, horizon=1)


def held(lower, truth, upper):
    """The share of the intervals that hold the truth, where both exist."""
    lower, truth, upper = np.broadcast_arrays(lower, truth, upper)
    known = ~np.isnan(lower + truth)
    inside = (lower - 1e-12 <= truth) & (truth <= upper + 1e-12)
    return inside[known].mean() if known.mean() > 0.5 else np.nan


def band_coverage(study, predictions, curve):
    intervals = Intervals(0.95)
    sample = ScoreColumn(Problems(predictions), "model").curve(intervals)
    shares = np.tile(np.array(XS)[:, None], len(sample.segments))
    _, lower, upper = heights_at(sample, curve, shares)
    return [held(lower[i], study.height(curve, x), upper[i]) for i, x in enumerate(XS)]


def mean_band_coverage(study, curve, sets, repeats, seed):
    """Of the band of the mean over some data sets, for the mean over all that were drawn."""
    drawn = study.draw(sets * repeats, seed)
    repeat, part = np.divmod(drawn.dataset.codes, sets)
    rows = (drawn.labels, drawn.scores["model"][0])
    problems = Problems(aucdiff.Predictions(*rows, dataset=repeat, fold=part))
    intervals = Intervals(0.95, folds=FoldDesign(problems, 0))
    band = mean_band(ScoreColumn(problems, "model").curve(intervals), curve)
    x, y, lower, upper = np.reshape(band[1:], (4, repeats, -1))
    return [held(lower[:, i], y[:, i].mean(), upper[:, i]) for i in np.searchsorted(x[0], XS)]


def width(lower, estimate, upper):
    """The median interval, over the central 95% of the estimates."""
    known = np.isfinite(np.asarray(lower + estimate + upper))
    if known.mean() < 0.99:
        return np.nan
    true_width = np.ptp(np.quantile(estimate[known], [0.025, 0.975]))
    return np.median((upper - lower)[known]) / true_width if true_width else np.nan


def scored(rows, name, truth):
    """The coverage and the width of one column's intervals."""
    lower, upper = rows[f"{name}_lower"], rows[f"{name}_upper"]
    return held(lower, truth, upper), width(lower, rows[name], upper)


def point_coverage(study, predictions, option):
    """By interval of `operating_points`, its coverage and width at each target."""
    given = study.threshold("sensitivity", TARGETS) if option == "threshold" else TARGETS
    table = quietly(aucdiff.operating_points, predictions, **{option: given})
    found = defaultdict(list)
    for index, value in enumerate(given):
        rows = table[index :: len(given)]
        reported = study.rates(rows["threshold"].fillna(np.inf).to_numpy())
        for rate, truth in zip(RATES, reported, strict=True):
            found[rate].append(scored(rows, rate, truth))
        if option == "threshold":
            continue
        if option == "specificity":
            height = study.height("roc", 1 - value)
            found["interpolated"].append(scored(rows, "sensitivity_interpolated", height))
        else:
            odds = (1 / study.height("pr", value) - 1) * study.prevalence / (1 - study.prevalence)
            found["interpolated"].append(scored(rows, "specificity_interpolated", 1 - value * odds))
    return found


def best_coverage(study, predictions):
    """As `point_coverage` at the best threshold, and the mean error of its index."""
    rows = quietly(aucdiff.operating_points, predictions, best="youden")
    truths = dict(zip(RATES, study.rates(rows["threshold"].to_numpy()), strict=True))
    found = {"rates": [scored(rows, rate, truth) for rate, truth in truths.items()]}
    with np.errstate(invalid="ignore"):  # the lowest of five levels is minus infinity
        found["threshold"] = [scored(rows, "threshold", study.best_threshold())]
    errors = {
        kind: np.nanmean(sum(rows[rate + kind] - truths[rate] for rate in RATES[:2]))
        for kind in ("", "_corrected")
    }
    return found, errors


def gap_coverage(positives, areas, option, repeats, seed):
    """By rate, how often `cutoffs` holds the true gap between two markers at their cut-offs.

    The markers' noise correlates at 0.5, and the second has five levels if it is the weaker.
    """
    first = Study(positives, 0.35, areas[0])
    second = Study(positives, 0.35, areas[1], design="five levels" if areas[1] < areas[0] else "")
    random, dataset = (
        np.random.default_rng(seed),
        np.arange(repeats).repeat(round(positives / 0.35)),
    )
    labels, noise = random.random(len(dataset)) < 0.35, random.normal(size=(3, len(dataset)))
    a, b = (noise[0] + noise[1:]) / np.sqrt(2) + np.outer([first.shift, second.shift], labels)
    if second.design:
        b = np.r_[-9.0, second.levels][np.digitize(b, second.levels)]
    predictions = aucdiff.Predictions(labels, {"a": a, "b": b}, dataset=dataset)
    result = quietly(aucdiff.cutoffs, predictions, **option)
    thresholds = result.points["threshold"].fillna(np.inf).to_numpy().reshape(2, -1)
    truths = np.subtract(first.rates(thresholds[0])[:4], second.rates(thresholds[1])[:4])
    gaps = result.gaps.groupby("metric", sort=False)
    return {
        rate: held(rows["lower"], truth, rows["upper"])
        for (rate, rows), truth in zip(gaps, truths, strict=True)
    }


def quietly(function, *args, **options):
    with warnings.catch_warnings(action="ignore", category=aucdiff.DataWarning):
        return function(*args, **options)


def studies(tuning):
    if tuning:
        sizes, shares, areas, spreads = (10, 25, 100), (0.05, 0.5), (0.6, 0.8, 0.97), (0.5, 2)
    else:
        sizes, shares, areas, spreads = (10, 30, 150), (0.1, 0.35), (0.65, 0.85, 0.95), (0.7, 1.4)
    yield from (Study(*shape) for shape in product(sizes, shares, areas, spreads))
    for shape in product(sizes[1:], shares[1:] if tuning else shares, areas):
        yield Study(*shape, design="five levels")
        yield Study(*shape, design="weights")
        yield Study(*shape, design="censoring")
        for steepness in (20,) if tuning else (10, 30):
            yield Study(*shape, design="steep weights", steepness=steepness)
        for clusters in (20,) if tuning else (15, 50):
            yield Study(*shape, design="clusters", clusters=clusters)


def measure(study, seed, repeats=1000):
    predictions = study.draw(repeats, seed)
    found = {
        f"{curve} band": [(share, np.nan) for share in band_coverage(study, predictions, curve)]
        for curve in ("roc", "pr")
    }
    for option in ("threshold", "sensitivity", "specificity"):
        for name, values in point_coverage(study, predictions, option).items():
            found[f"{name} at a {option}"] = values
    at_best, errors = best_coverage(study, predictions.take(predictions.dataset.codes < 500))
    found |= {f"{name} at the best": values for name, values in at_best.items()}
    facts = {**vars(study), "apparent": errors[""], "corrected": errors["_corrected"]}
    if predictions.weights is not None:
        heavy_rows = np.count_nonzero(predictions.weights >= study.steepness) / repeats
        facts["design"] += ", under 5 heavy rows" * bool(heavy_rows < 5)
    return [
        {**facts, "interval": name, "place": place, "coverage": 100 * share, "width": ratio}
        for name, values in found.items()
        for place, (share, ratio) in enumerate(values)
    ]


def summary(cells):
    """The mean and the worst coverage by design, and the median width from 100 positives."""
    groups = cells.groupby(["interval", "design"], sort=False)["coverage"]
    table = groups.agg(lambda cell: f"{cell.mean():.1f} ({cell.min():.1f})").unstack(sort=False)
    widths = cells.query("positives >= 100").pivot_table("width", "interval", "design", "median")
    return f"{table.to_string()}\n{widths.round(2).to_string()}"


def report(cells):
    """The six rates, and both kinds of target, are taken together."""
    kinds = cells["interval"].str.replace(rf"^({'|'.join(RATES)}) ", "rates ", regex=True)
    print(summary(cells.assign(interval=kinds.str.replace(r"a s\w+$", "a target", regex=True))))
    targets = np.where(cells["positives"] < 25, 88, 91)
    misses = cells[cells["coverage"] < targets].groupby(["design", "interval", "positives"])
    print(misses["coverage"].agg(["size", "min"]).round(1).to_string())
    errors = cells.groupby(["design", "positives"])[["apparent", "corrected"]]
    print(errors.mean().round(3).to_string())


if __name__ == "__main__":
    chosen = enumerate(studies("--tuning" in sys.argv))
    report(pd.DataFrame([row for seed, study in chosen for row in measure(study, seed)]))
    for sets, curve in product((5, 10), ("roc", "pr")):
        shapes = product((10, 60), (0.35,), (0.65, 0.85, 0.95))
        found = 100 * np.array([mean_band_coverage(Study(*s), curve, sets, 500, 0) for s in shapes])
        print(f"{curve} band of the mean of {sets}: {found.mean():.1f} ({found.min():.1f})")
    for option in ({"best": "youden"}, {"specificity": 0.9}, {"sensitivity": 0.8}):
        shapes = enumerate(product((30, 150), ((0.65, 0.65), (0.85, 0.85), (0.85, 0.75))))
        found = 100 * pd.DataFrame([gap_coverage(*s, option, 500, seed) for seed, s in shapes])
        print(f"gaps at {option}:\n{found.agg(['mean', 'min']).round(1)}")
