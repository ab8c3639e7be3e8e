"""For every metric and design, the headline, the stars and the gaps say what the tables do."""

import re

import numpy as np
import pytest
from scipy.special import expit

import aucdiff
from aucdiff.report.view import Views
from aucdiff.report.words.outline import content
from tests.metrics.catalogue import EVERY

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")

ROWS = np.arange(240)
DESIGNS = {
    "plain": {},
    "folds": {"fold": ROWS // 48},
    "clusters": {"cluster": ROWS // 6},
    "weights": {"weights": 1 + ROWS % 3},
    "groups": {"within": ROWS // 12},
    "data sets": {"dataset": ROWS // 48},
    "slices": {"slices": {"part": ROWS // 80}},
    "replicates": {},
}
METRICS = {
    "binary": [metric for metric in EVERY if metric.best != "ideal"],
    "classes": ["roc_auc", "f1", "log_loss", "accuracy", "mcc"],
    "numeric": ["rmse", "mae", "mse", "r2", "pinball@quantile=0.9", "pearson", "spearman"],
    "graded": ["mean", "mean_loss"],
    "time": ["roc_auc", "brier", "harrell_c", "uno_c"],
}
CLAUSES = {
    "is clearly better than": "a better",
    "is clearly worse than": "b better",
    "cannot be told from": "inconclusive",
    "could not be tested against": "inconclusive",
    "ranks the rows exactly like": "same ranking",
}


def study(outcome, design, models, seed):
    """Models of graded strength, so that some gaps are clear, some not, and some on the edge."""
    random = np.random.default_rng(seed)
    truth = np.where(ROWS % 2, 0.8, -0.8) + random.normal(size=len(ROWS)) / 4
    labels, options = ROWS % 2, dict(DESIGNS[design])
    if outcome == "classes":
        labels, truth = ROWS % 3, 1.5 * np.eye(3)[ROWS % 3]
    elif outcome == "time":
        end, lost = random.exponential(np.exp(-truth)), random.exponential(4, len(ROWS))
        labels, options = end < lost, options | {"time": np.minimum(end, lost), "horizon": 1}
    elif outcome != "binary":
        labels, options = truth if outcome == "numeric" else None, options | {"outcome": outcome}

    def scores(strength):
        raw = strength * truth + random.normal(size=truth.shape)
        if outcome == "classes":
            return np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
        return raw * truth > 0 if outcome == "graded" else expit(raw)

    strengths = dict(zip("IJKLMNOPQ", random.uniform(0.3, 1.5, models), strict=False))
    if design != "replicates":
        return aucdiff.Predictions(labels, {m: scores(s) for m, s in strengths.items()}, **options)
    seeds = {model: [f"{model}{k}" for k in range(3)] for model in strengths}
    columns = {column: scores(strengths[model]) for model in seeds for column in seeds[model]}
    return aucdiff.Predictions(labels, columns, replicates=seeds, **options)


def whole(table):
    for key, names in {"slice": ["all"], "class_name": ["macro", "all"]}.items():
        table = table[table[key].isin(names)] if key in table else table
    return table


def check(result):
    document = content(Views(result._results), folded=False)
    headline, result = document.verdict[-1], result.pooled or result
    best = whole(result.best)
    contenders = set(best.loc[best["could_be_best"], "model"])
    is_many = len(best) > 6 and result._settings.reference is None
    verdicts = {}
    for row in whole(
        result._tables.against_leader() if is_many else result.differences
    ).itertuples():
        turned = {"a better": "b better", "b better": "a better"}.get(row.verdict, row.verdict)
        verdicts[row.model_a, row.model_b], verdicts[row.model_b, row.model_a] = row.verdict, turned
    if best["value"].isna().all():
        assert "no value" in headline
        return
    if len(best) == 2:
        a, clause, b = re.search(
            f"(.) ({'|'.join(CLAUSES)}) (?:the reference )?(.)", headline
        ).groups()
        assert verdicts[a, b] == CLAUSES[clause]
    elif result._settings.reference is None and best["value"].notna().all():
        stars = {row[0] for row in document.leaderboard.rows if row[1].startswith("*")}
        assert stars == contenders
        assert ("no other model could be the best" in headline) == (len(contenders) == 1)
        assert set(re.findall(r"\b[I-Q]\b", headline.partition(", ")[2])) <= contenders
        if named := re.search(r"but (\d) others", headline):
            assert int(named[1]) == len(contenders) - 1
    (gaps,) = (section.table for section in document.sections if section.key == "gaps")
    (group,) = gaps.groups
    losers = set()
    for label, _, verdict, *_ in group.rows:
        a, b = {
            *re.findall(r"\b[I-Q]\b", f"{group.heading[-15:]} {label if len(best) > 2 else ''}")
        }
        winner = {"a better": a, "b better": b}.get(verdicts[a, b])
        assert verdict.rstrip("*").endswith(" better") == (winner is not None)
        if winner:
            assert verdict.startswith(winner)
            losers |= {a, b} - {winner}
    if result._settings.reference is None and best["value"].notna().all():
        # A model has no star just where a row that is shown puts it behind.
        without_star = set(best["model"]) - contenders
        assert losers <= without_star
        assert losers == without_star or "behind another" in str(gaps.footnotes)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("outcome", METRICS)
def test_the_words_agree_with_the_tables(outcome, design):
    for index, metric in enumerate(METRICS[outcome]):
        seed = index + list(DESIGNS).index(design)
        if outcome == "binary" and "@" in metric.name and (seed + seed // 12) % 4:
            continue  # each of the many rates at a cut takes about two of the designs
        models, reference = [(2, None), (3, None), (6, None), (9, None), (2, "J"), (3, "I")][
            seed % 6
        ]
        predictions = study(outcome, design, models, seed)
        check(aucdiff.compare(predictions, metrics=metric, reference=reference))
