"""Every public function of labels and scores, as a call from raw input to its last table."""

import numpy as np

import aucdiff
from aucdiff import Predictions


def _one_model(function):
    return lambda labels, scores, **options: function(labels, scores["m0"], **options)


def _of_predictions(function, groups=None):
    """With `groups`, the rows are dealt into four data sets or folds."""

    def call(labels, scores, **options):
        if groups:
            options[groups] = np.tile(np.arange(4, dtype=np.int8), len(labels) // 4)
        return function(Predictions(labels, scores, **options))

    return call


def _intervals_and_tests(estimates):
    return aucdiff.auc_ci(estimates), aucdiff.auc_diff(estimates)


# Each name's call, and the most rows whose input and result fit in 24 GiB.
CALLS = {
    "`roc_auc`": (_one_model(aucdiff.roc_auc), 10**8),
    "`pr_auc`": (_one_model(aucdiff.pr_auc), 10**8),
    "`auc`": (_of_predictions(aucdiff.auc), 10**8),
    "`u_statistic`": (_of_predictions(aucdiff.u_statistic), 10**8),
    "`average_precision`": (_of_predictions(aucdiff.average_precision), 10**8),
    "`pauc`": (_of_predictions(lambda p: aucdiff.pauc(p, xlim=(0, 0.2))), 10**8),
    "`prbe`": (_of_predictions(aucdiff.prbe), 10**8),
    "`operating_points` at a sensitivity": (
        _of_predictions(lambda p: aucdiff.operating_points(p, sensitivity=0.9)),
        10**8,
    ),
    "`curves().points`": (_of_predictions(lambda p: aucdiff.curves(p).points), 10**7),
    "`auc_delong`, `auc_ci` and `auc_diff`": (
        _of_predictions(lambda p: _intervals_and_tests(aucdiff.auc_delong(p))),
        10**8,
    ),
    "`auc_boot`, 64 resamples": (
        _of_predictions(lambda p: _intervals_and_tests(aucdiff.auc_boot(p, resamples=64))),
        10**8,
    ),
    "`compare`": (_of_predictions(lambda p: aucdiff.compare(p).differences), 10**8),
    "`compare_datasets`": (_of_predictions(aucdiff.compare_datasets, "dataset"), 10**8),
    "`compare_runs`": (_of_predictions(aucdiff.compare_runs, "fold"), 10**8),
}
