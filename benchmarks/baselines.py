"""Good NumPy versions of what no Python peer does, for scores without ties and with no checks."""

import numpy as np
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score


def sweep(labels, scores):
    """True and false positives at each row, by falling score along the last axis."""
    order = np.argsort(-scores, axis=-1)
    hits = np.take_along_axis(labels, order, axis=-1)
    tp = np.cumsum(hits, axis=-1)
    return order, hits, tp, np.arange(1, hits.shape[-1] + 1) - tp


def roc_area(labels, scores):
    _, hits, tp, fp = sweep(labels, scores)
    return (tp * ~hits).sum(axis=-1) / (tp[..., -1] * fp[..., -1])


def roc_areas_by(sites, labels, scores):
    order = np.argsort(scores)
    order = order[np.argsort(sites[order].astype(np.uint16), kind="stable")]  # a radix sort
    hits, sizes = labels[order], np.bincount(sites)
    starts = sizes.cumsum() - sizes
    positives = np.add.reduceat(hits, starts, dtype=int)
    ranks = np.add.reduceat(np.arange(len(hits)) * hits, starts) - starts * positives
    return (ranks - positives * (positives - 1) / 2) / (positives * (sizes - positives))


def draws(positives, negatives):
    random = np.random.default_rng(0)
    return [
        np.r_[random.normal(gap, 1, positives), random.normal(0, 1, negatives)] for gap in (0, 3)
    ]


def break_even(labels, scores):
    positives = np.count_nonzero(labels)
    return labels[np.argpartition(scores, -positives)[-positives:]].mean()


def rates_at(labels, scores, threshold):
    called = scores >= threshold
    return np.count_nonzero(called & labels) / np.count_nonzero(labels), np.count_nonzero(called)


def specificity_at(labels, scores, sensitivity):
    _, _, tp, fp = sweep(labels, scores)
    return 1 - fp[np.searchsorted(tp, sensitivity * tp[-1] - 1e-6)] / fp[-1]


def every_threshold(labels, scores):
    """The three rates with Wilson's intervals."""
    order, _, tp, fp = sweep(labels, scores)
    z, columns = ndtri(0.975), [scores[order]]
    for count, total in (tp, tp[-1]), (fp[-1] - fp, fp[-1]), (tp, tp + fp):
        rate, step = count / total, z * z / total
        half = np.sqrt(step * (rate * (1 - rate) + step / 4))
        columns += [
            rate,
            (rate + step / 2 - half) / (1 + step),
            (rate + step / 2 + half) / (1 + step),
        ]
    return columns


def roc_influences(labels, scores, weights=None):
    """The weighted ROC area, and each row's influence on it."""
    order = np.argsort(-scores)
    hits, weights = labels[order], 1.0 if weights is None else weights[order]
    tp, fp = np.cumsum(weights * hits), np.cumsum(weights * ~hits)
    area = (tp * weights)[~hits].sum() / (tp[-1] * fp[-1])
    placement = np.where(hits, 1 - fp / fp[-1], tp / tp[-1])
    influence = np.empty(len(order))
    influence[order] = weights * (placement - area) / np.where(hits, tp[-1], fp[-1])
    return area, influence


def roc_gap(labels, scores, weights=None, cluster=None):
    """The gap between two models' ROC areas, and its variance."""
    (a, of_a), (b, of_b) = (roc_influences(labels, s, weights) for s in scores.values())
    units = of_a - of_b if cluster is None else np.bincount(cluster, of_a - of_b)
    return a - b, units @ units


def macro_gap(labels, scores):
    classes = next(iter(scores.values())).shape[1]
    gap, units = 0.0, 0.0
    for k in range(classes):
        (a, of_a), (b, of_b) = (roc_influences(labels == k, s[:, k]) for s in scores.values())
        gap, units = gap + (a - b) / classes, units + (of_a - of_b) / classes
    return gap, units @ units


def fold_gaps(runs):
    """Each run's mean gap to the first, by a pandas merge and scikit-learn."""
    reference, *others = runs.values()
    gaps = []
    for run in others:
        folds = reference.merge(run[["row_id", "score"]], on="row_id").groupby("fold")
        gaps.append(
            np.mean(
                [
                    roc_auc_score(f.label, f.score_y) - roc_auc_score(f.label, f.score_x)
                    for _, f in folds
                ]
            )
        )
    return gaps
