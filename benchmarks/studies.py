"""Simulated studies of each design. Every study is one data set, so one call analyses them all."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr, ndtri

import aucdiff
from benchmarks.populations import Model, draw_labels, draw_scores

FIRST = "first"


@dataclass
class Studies:
    predictions: aucdiff.Predictions
    truth: dict  # each model's ROC and PR area
    options: dict = field(default_factory=dict)

    def only(self, models):
        return Studies(self.predictions.select(models), self.truth, self.options)


def rivals(shape, roc_auc, positives):
    """A model, and others that equal it or trail it by a gap that is neither plain nor hopeless."""

    def trailing(by):
        return round(max(float(ndtr(ndtri(roc_auc) - by / np.sqrt(positives))), 0.501), 4)

    return {
        FIRST: Model(shape, roc_auc),
        "equal": Model(shape, roc_auc, 0.5),
        "equal twin": Model(shape, roc_auc, 0.9),
        "worse": Model(shape, trailing(2.2), 0.5),
        "worse twin": Model(shape, trailing(1.0), 0.9),
        "crossing": Model("spread 2" if shape == "spread 1" else "spread 1", roc_auc, 0.5),
    }


def _studies(models, scores, labels, prevalence, xlim=(0, 1), **design):
    truth = {name: model.truth(prevalence, xlim) for name, model in models.items()}
    return Studies(aucdiff.Predictions(labels, scores, **design), truth, {"xlim": xlim})


def _independent_rows(random, count, models, rows, prevalence):
    labels = draw_labels(random, count, rows, prevalence).ravel()
    scores = draw_scores(models, labels, lambda: random.standard_normal(len(labels)))
    return scores, labels, np.repeat(np.arange(count), rows)


def one_test_set(random, count, shape, roc_auc, positives, prevalence, xlim=(0, 1)):
    models, rows = rivals(shape, roc_auc, positives), round(positives / prevalence)
    scores, labels, study = _independent_rows(random, count, models, rows, prevalence)
    return _studies(models, scores, labels, prevalence, xlim, dataset=study)


def weighted(random, count, shape, roc_auc, positives, prevalence):
    """One row in three is positive, and uneven weights restore the prevalence."""
    models = rivals(shape, roc_auc, positives)
    scores, labels, study = _independent_rows(random, count, models, 3 * positives, 1 / 3)
    weights = random.lognormal(0, 0.7, len(labels))
    weights *= np.where(labels, 2 * prevalence, 1 - prevalence)
    return _studies(models, scores, labels, prevalence, dataset=study, weights=weights)


def clustered(random, count, shape, roc_auc, clusters, size, alike, mixed):
    """Clusters of uneven size. `alike` is the correlation of scores within a cluster and class."""
    prevalence, total = 0.4, count * clusters
    cluster = np.repeat(np.arange(total), 1 + random.negative_binomial(3, 3 / (size + 2), total))
    if mixed:
        labels = random.random(len(cluster)) < random.beta(2, 3, total)[cluster]
    else:
        labels = draw_labels(random, count, clusters, prevalence).ravel()[cluster]

    def noise():
        shared = random.standard_normal(2 * total)[2 * cluster + labels]
        return np.sqrt(alike) * shared + np.sqrt(1 - alike) * random.standard_normal(len(cluster))

    models = rivals(shape, roc_auc, clusters * prevalence / (alike + (1 - alike) / size))
    scores = draw_scores(models, labels, noise)
    return _studies(
        models, scores, labels, prevalence, dataset=cluster // clusters, cluster=cluster
    )


def multiclass(random, count, shape, roc_auc, positives, classes):
    models, rows = rivals(shape, roc_auc, positives * classes), positives * classes
    labels = random.integers(classes, size=count * rows)
    own_class = labels[:, None] == np.arange(classes)
    scores = draw_scores(models, own_class, lambda: random.standard_normal(own_class.shape))
    return _studies(models, scores, labels, 1 / classes, dataset=np.repeat(np.arange(count), rows))


def unpaired(random, count, shape, roc_auc, positives, prevalence, times):
    """Each study is a model here, on a first site and on others `times` as large."""
    sites = {
        name: model
        for name, model in rivals(shape, roc_auc, positives).items()
        if "twin" not in name
    }
    rows = [round(positives / prevalence) * (1 if name == FIRST else times) for name in sites]
    labels = [np.arange(size) < size * prevalence for size in rows]
    scores = [
        model.scores(random.standard_normal((len(own), count)), own)
        for model, own in zip(sites.values(), labels, strict=True)
    ]
    by_study = dict(enumerate(np.concatenate(scores).T))
    site = np.repeat(list(sites), rows)
    return _studies(sites, by_study, np.concatenate(labels), prevalence, dataset=site)


def cross_validated(random, count, roc_auc, positives, prevalence, folds, repeats, held_out=None):
    """Nearest-centroid classifiers, really trained, each on features of its own.

    `roc_auc` is the best that the first model's features allow. The truth is the expected area of
    a fold, taken over all the studies. With `held_out=1`, each repeat is a single hold-out.
    """
    rows, features = round(positives / prevalence), 10
    labels = np.arange(rows) < positives
    shift = ndtri(roc_auc) * np.sqrt(2 / features)
    # Stratified folds: rows are shuffled within their class, then dealt out.
    order = np.argsort(random.random((count, repeats, rows)) + ~labels, axis=-1)
    fold = np.argsort(order, axis=-1) % folds
    training = fold[:, :, None, :] != np.arange(folds)[:, None]
    contrast = sum(
        sign * (training & side) / (training & side).sum(axis=-1, keepdims=True)
        for sign, side in [(1, labels), (-1, ~labels)]
    )
    scores = {}
    for name, strength in {FIRST: 1, "equal": 1, "worse": 0.6}.items():
        x = random.standard_normal((count, 1, rows, features)) + strength * shift * labels[:, None]
        by_fold = (contrast @ x) @ x.swapaxes(-1, -2)
        scores[name] = np.take_along_axis(by_fold, fold[:, :, None, :], axis=2).ravel()
    study, repeat, row = np.indices(fold.shape).reshape(3, -1)
    design = {"dataset": study, "fold": repeat * folds + fold.ravel(), "row_id": row}
    predictions = aucdiff.Predictions(labels[row], scores, **design)
    if held_out:
        predictions = predictions.take(fold.ravel() < held_out)
    means = aucdiff.auc(predictions).groupby(["model", "metric"], sort=False)["auc"].mean()
    truth = {name: means[name].to_numpy() for name in scores}
    truth[FIRST] = truth["equal"] = (truth[FIRST] + truth["equal"]) / 2
    return Studies(predictions, truth)
