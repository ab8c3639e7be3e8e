"""One quantity has one interval, whether `compare` or a summary gives it."""

import numpy as np
import pytest

import aucdiff
from aucdiff import Predictions, compare
from aucdiff.inference.cuts import Intervals
from aucdiff.inference.designs.folds import FoldDesign
from aucdiff.inference.problems import Problems
from aucdiff.summaries.bands import curve_bands
from aucdiff.summaries.decision_curves import decision_points

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
DESIGNS = [
    "",
    "weights",
    "cluster",
    "weights cluster",
    "dataset",
    "dataset weights cluster",
    "fold",
    "fold weights cluster",
    "time",
    "time dataset weights cluster",
    "time censoring_by weights",
]
LEVEL = 0.9


@pytest.fixture(params=[(design, seed) for design in DESIGNS for seed in range(3)], ids=str)
def study(request):
    """Seeds differ in size, and in how many scores are tied."""
    design, seed = request.param
    random, rows = np.random.default_rng([seed, len(design)]), (150, 240, 600)[seed]
    labels = random.random(rows) < 0.35
    risks = 1 / (1 + np.exp(1.2 - 1.5 * labels - random.normal(size=rows)))
    cluster = random.integers(0, 36, rows)
    columns = {
        "weights": random.lognormal(size=rows),
        "cluster": cluster,
        "dataset": cluster % 2,
        "fold": cluster % 4,
        "censoring_by": cluster % 3,
        "time": None,
    }
    options = {name: columns[name] for name in design.split()}
    if "time" in options:  # positives have their event early, and a third are censored first
        ends, lost = (
            np.where(labels, 0, 5) + random.integers(1, 6, rows),
            random.integers(1, 14, rows),
        )
        labels, options["time"], options["horizon"] = ends <= lost, np.minimum(ends, lost), 5.5
    return labels, risks.round((9, 2, 1)[seed]), options


def apart(study):
    """A table has a row for each fold, which `compare` gives if they are called data sets."""
    labels, risks, options = study
    renamed = {"dataset" if name == "fold" else name: own for name, own in options.items()}
    return Predictions(labels, risks, **options), Predictions(labels, risks, **renamed)


def from_compare(predictions, metric, **options):
    found = compare(predictions, metrics=metric, level=LEVEL, **options).estimates
    return found[["value", "lower", "upper"]].to_numpy()


def with_limits(table, name):
    return table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_rates_at_given_thresholds(study):
    predictions, each = apart(study)
    thresholds = [0.5, 0.1, 0.8, -1]
    table = aucdiff.operating_points(predictions, threshold=thresholds, level=LEVEL)
    for threshold, rows in table.groupby("threshold"):
        for rate in ("sensitivity", "specificity", "precision", "npv"):
            assert_same(
                with_limits(rows, rate), from_compare(each, f"{rate}@threshold={threshold}")
            )


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_rates_within_a_few_rows_of_an_end(level):
    labels = np.array([1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0])
    predictions = Predictions(labels, np.arange(len(labels), 0, -1))
    table = aucdiff.operating_points(predictions, level=level)
    for rate in ("sensitivity", "specificity", "precision", "npv"):
        names = [f"{rate}@threshold={threshold}" for threshold in table["threshold"]]
        expected = compare(predictions, metrics=names, level=level).estimates
        assert_same(with_limits(table, rate), expected[["value", "lower", "upper"]])


def test_rates_at_every_score_are_those_at_that_threshold(study):
    predictions, _ = apart(study)
    table = aucdiff.operating_points(predictions)
    given = aucdiff.operating_points(predictions, threshold=table["threshold"].unique())
    keys = list(table.loc[:, :"threshold"])
    assert_same(table.iloc[:, 1:], table[keys].merge(given).iloc[:, 1:])


@pytest.mark.parametrize(
    ("fixed", "free"), [("sensitivity", "specificity"), ("specificity", "sensitivity")]
)
def test_rates_at_targets(study, fixed, free):
    predictions, each = apart(study)
    table = aucdiff.operating_points(predictions, **{fixed: [0.9, 0.6]}, level=LEVEL)
    for target, rows in table.groupby("target"):
        expected = from_compare(each, f"{free}@{fixed}={target}")
        assert_same(with_limits(rows, f"{free}_interpolated"), expected)
        is_attained = np.isclose(rows[free], expected[:, 0])
        assert_same(with_limits(rows, free)[is_attained], expected[is_attained])
        first = rows.iloc[:1]
        if first["threshold"].notna().all():
            expected = from_compare(each, f"precision@threshold={first['threshold'].item()!r}")
            value, lower, upper = with_limits(first, "precision")[0]
            assert_same([value, upper], expected[0, ::2])
            if fixed == "specificity" and is_attained[0]:  # a threshold that was picked flatters it
                assert lower <= expected[0, 1] + 1e-8
            else:
                assert_same(lower, expected[0, 1])


def test_net_benefit_and_its_gain_over_treating_all(study):
    predictions, each = apart(study)
    labels, risks, _ = study
    points = aucdiff.decision_curve(predictions, thresholds=[0.05, 0.3, 0.97], level=LEVEL).points
    design = {"dataset" if name == "fold" else name: own for name, own in study[2].items()}
    with_all = Predictions(labels, {"model": risks, "all": np.ones(len(risks))}, **design)
    for threshold, rows in points.groupby("threshold"):
        metric = f"net_benefit@threshold={threshold}"
        assert_same(rows[["net_benefit", "lower", "upper"]], from_compare(each, metric))
        gaps = compare(with_all, metrics=metric, level=LEVEL).differences
        assert_same(with_limits(rows, "over_all"), gaps[["difference", "lower", "upper"]])


@pytest.mark.parametrize("method", ["small-sample", "classic"])
def test_curves_of_a_whole_design(study, method):
    predictions, _ = apart(study)
    problems, classic = Problems(predictions), method == "classic"
    folds = None if predictions.fold is None else FoldDesign(problems)
    points = decision_points(problems, [0.3], Intervals(LEVEL, method, folds))
    expected = from_compare(predictions, "net_benefit@threshold=0.3", method=method)
    assert_same(points[["net_benefit", "lower", "upper"]], expected)

    bands = curve_bands(predictions, LEVEL, folds, classic).query("0.01 < x < 0.99")
    bands = bands[bands["dataset"] == 0] if "dataset" in bands else bands
    for curve, metric in (("roc", "recall@fpr"), ("pr", "precision@recall")):
        # On a vertical run, the metric is at the best point.
        tops = bands[bands["curve"] == curve].sort_values("y").groupby("x").tail(1)
        for row in tops.sample(4, random_state=0).itertuples():
            expected = from_compare(predictions, f"{metric}={row.x!r}", method=method)[0]
            assert_same([row.y, row.lower, row.upper], expected)
