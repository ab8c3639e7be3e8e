"""What surrounds a comparison: fitting, planning, made-up data, text, plots and the report."""

import io

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

import aucdiff
from aucdiff import Predictions
from benchmarks import baselines
from benchmarks.timing import Race, best_times, inputs, races

_DISPLAYS = (metrics.RocCurveDisplay, metrics.PrecisionRecallDisplay)


def fitting(rows=10**5):
    """Both sides spend most of their time in the estimator's own `fit`."""
    labels, scores = inputs(rows, 4)
    table, model = np.column_stack(list(scores.values())), LogisticRegression()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def ours():
        return aucdiff.fit_runs({"run": model}, table, labels, cv=folds)["run"]["score"].mean()

    def theirs():
        return cross_val_predict(model, table, labels, cv=folds, method="predict_proba")[
            :, 1
        ].mean()

    def by_columns():
        subsets = [np.ones(4, bool), *~np.eye(4, dtype=bool), *np.eye(4, dtype=bool)]
        return [
            cross_val_score(model, table[:, kept], labels, cv=folds, scoring="roc_auc").mean()
            for kept in subsets
        ][1:5]

    def jackknife():
        return aucdiff.covariate_jackknife(model, table, labels, cv=folds)["score_without"]

    yield from races(
        rows,
        [
            ("`fit_runs`, logistic regression", ours, "scikit-learn", theirs),
            ("`covariate_jackknife`, 4 covariates", jackknife, "scikit-learn", by_columns),
        ],
    )


def planning(rows=10**6):
    gaps = np.random.default_rng(0).normal(size=10)
    test = (
        "`corrected_paired_test`, 10 folds",
        lambda: aucdiff.corrected_paired_test(gaps).difference,
        "SciPy's plain t-test",
        lambda: np.mean(stats.ttest_1samp(gaps, 0).confidence_interval()),
    )
    yield from races(0, [test])
    sizes = (rows // 10, rows - rows // 10)
    own, other = best_times(
        lambda: aucdiff.simulate(1, *sizes, ["random", "excel"]), lambda: baselines.draws(*sizes)
    )
    yield Race("`simulate`, 2 models", own, "NumPy", other, 2, rows=rows)
    (own,) = best_times(lambda: aucdiff.sample_size(0.85, 0.8, prevalence=0.2, correlation=0.5))
    yield Race("`sample_size`", own)


def _saved(figure):
    figure.savefig(io.BytesIO(), format="png")


def _peer_plot(labels, scores, displays):
    figure = Figure()
    for axes, display in zip(
        figure.subplots(len(displays), squeeze=False).flat, displays, strict=True
    ):
        for name, own in scores.items():
            display.from_predictions(labels, own, name=name, ax=axes)
    _saved(figure)


def displays():
    for rows in 1_000, 10**6:
        yield from _displays(rows)


def _displays(rows):
    """From raw scores to the saved picture or the text. The peer draws no bands or differences."""
    labels, scores = inputs(rows)

    def result():
        return aucdiff.compare(labels, scores)

    def curves():
        _saved(aucdiff.curves(Predictions(labels, scores)).plot(ax=Figure().subplots()).figure)

    pictures = {
        "`curves().plot`": (curves, _DISPLAYS[:1]),
        "`compare().plot`": (lambda: _saved(result().plot()), _DISPLAYS),
        "`compare().to_html`": (lambda: result().to_html(), _DISPLAYS),
    }
    for work, (ours, theirs) in pictures.items():
        own, other = best_times(ours, lambda theirs=theirs: _peer_plot(labels, scores, theirs))
        yield Race(work, own, "scikit-learn's plots", other, 2, rows=rows)
    if rows == 1_000:
        texts = {
            "`str`": lambda: str(result()),
            "`to_markdown`": lambda: result().to_markdown(),
            "`to_json`": lambda: result().to_json(),
            "`rows_needed`": lambda: result().rows_needed(0.02),
        }
        for work, own in zip(texts, best_times(*texts.values()), strict=True):
            yield Race(f"`compare` and {work}", own, rows=rows)
