"""The report on cut-offs, and the paired gaps at them."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from aucdiff import InputError, Predictions, compare, cutoffs, operating_points
from aucdiff.cli import main
from benchmarks.band_coverage import gap_coverage

RATES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "precision",
    "npv": "npv",
}
TESTS = ["difference", "lower", "upper", "p_value", "p_adjusted"]
RULES = [
    {"threshold": {"protein": 0.3, "albumin": 37, "grade": 4}},
    {"sensitivity": 0.8},
    {"specificity": 0.8},
    {"best": "youden"},
]


def patients():
    random = np.random.default_rng(2)
    ill = random.random(240) < 0.35
    return pd.DataFrame(
        {
            "ill": ill,
            "protein": np.exp(random.normal(1.4 * ill - 2, 1)),
            "albumin": random.normal(41 - 4 * ill, 5),
            "grade": random.normal(2.2 + 1.5 * ill, 1.3).round().clip(1, 5).astype(int),
        }
    )


def markers(**design):
    frame = patients()
    return Predictions(frame.pop("ill"), frame, lower_is_positive="albumin", **design)


ROWS = np.arange(240)
DESIGNS = {
    "plain": {},
    "data sets": {"dataset": ROWS % 2},
    "weighted clusters": {"weights": 1 + ROWS % 3, "cluster": ROWS // 4},
    "folds": {"fold": ROWS % 4},
    "censoring": {"time": 1.0 + ROWS % 7, "horizon": 5},
}


@pytest.mark.parametrize("prevalence", [None, 0.05])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: next(iter(rule)))
@pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
def test_each_gap_is_that_of_the_table(rule, design, prevalence):
    result = cutoffs(markers(**DESIGNS[design]), **rule, prevalence=prevalence)
    for gap in result.gaps.itertuples():
        a, b = (
            result.points[result.points["model"] == model].iloc[getattr(gap, "dataset", 0)]
            for model in (gap.model_a, gap.model_b)
        )
        column = RATES[gap.metric]
        assert gap.difference == pytest.approx(a[column] - b[column], nan_ok=True, abs=1e-9)
    assert "Gaps at the cut-offs" in result.to_text(verbose=True)


def test_gaps_at_one_threshold_are_those_of_compare():
    predictions = markers(cluster=ROWS // 3).select(["protein", "grade"])
    expected = compare(predictions, metrics=[f"{rate}@threshold=2" for rate in RATES]).differences
    pd.testing.assert_frame_equal(cutoffs(predictions, threshold=2).gaps[TESTS], expected[TESTS])


def test_a_gap_at_a_target_allows_for_the_estimated_cuts():
    predictions = markers().select(["protein", "albumin"])
    found = cutoffs(predictions, specificity=0.9).gaps.query("metric == 'sensitivity'")
    expected = compare(predictions, metrics="sensitivity@specificity=0.9").differences
    np.testing.assert_allclose(found[TESTS], expected[TESTS])


def test_gaps_at_the_best_cuts_are_wider_than_at_given_ones():
    best = cutoffs(markers(), best="youden")
    given = cutoffs(markers(), threshold=best.points.set_index("model")["threshold"])
    np.testing.assert_allclose(best.gaps["difference"], given.gaps["difference"])
    assert (best.gaps["std_error"] > given.gaps["std_error"]).all()


@pytest.mark.parametrize("rule", [{"best": "youden"}, {"specificity": 0.9}])
def test_gaps_cover(rule):
    assert min(gap_coverage(60, (0.8, 0.8), rule, 150, 0).values()) > 0.91


def test_several_cutoffs_are_numbered():
    result = cutoffs(markers(), specificity=[0.7, 0.8])
    second = result.gaps[result.gaps["metric"].str.endswith("@cutoff=2")]
    np.testing.assert_allclose(second[TESTS], cutoffs(markers(), specificity=0.8).gaps[TESTS])
    assert "Cut-off 2" in result.to_text(verbose=True)


def test_readers_have_their_own_tables_and_gaps_are_of_their_mean():
    frame = patients()
    scores = {"a": frame["grade"], "b": frame["grade"].clip(upper=3), "c": frame["protein"] * 9}
    result = cutoffs(
        Predictions(frame["ill"], scores, replicates={"mri": ["a", "b"], "ct": ["c"]}), threshold=4
    )
    assert result.points["model"].tolist() == ["mri", "mri", "ct"]
    a, b, c = result.points["sensitivity"]
    assert result.gaps["difference"][0] == pytest.approx((a + b) / 2 - c)
    assert "positive at" in str(result)


def test_a_printed_cutoff_calls_the_same_rows():
    result = cutoffs(markers(), best="youden")
    assert "Gaps at the cut-offs" in str(result)
    line = next(line for line in str(result).splitlines() if "positive at" in line)
    words = line.split()
    printed = [float(words[at + 1]) for at, word in enumerate(words) if word in "≥≤"]
    for row in result.points.itertuples():
        nearest = min(printed, key=lambda value: abs(value - row.threshold))
        again = operating_points(markers().select(row.model), threshold=nearest).iloc[0]
        assert (again.tp, again.fp) == (row.tp, row.fp)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "with one of"),
        ({"threshold": 1, "best": "youden"}, "just one of"),
        ({"specificity": 1}, "above 0 and below 1"),
        ({"threshold": range(11)}, "at most 10"),
        ({"threshold": {"protein": [1, 2], "albumin": 3, "grade": 4}}, "the same number"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        cutoffs(markers(), **options)


@pytest.fixture
def run(tmp_path):
    patients().to_csv(path := tmp_path / "markers.csv", index=False)
    start = ["cutoffs", str(path), "--label", "ill", "--lower-is-positive", "albumin"]
    return lambda *words: CliRunner().invoke(main, [*start, *map(str, words)])


def test_the_command_prints_each_format(run):
    given = [f"--threshold={name}" for name in ("protein=0.3", "albumin=37", "grade=4")]
    expected = cutoffs(markers(), **RULES[0])
    table = pd.read_csv(StringIO(run(*given, "--format", "csv").stdout))
    pd.testing.assert_frame_equal(table, expected.points.astype({"threshold": float}))
    record = json.loads(run(*given, "--format", "json").stdout)
    found = [row["difference"] for row in record["cutoff_differences"]]
    assert found == pytest.approx(expected.gaps["difference"].tolist())
    text = run(*given).stdout
    assert "≤ 37" in text
    assert text.count("\n") <= 30
    assert "| sensitivity" in run(*given, "--format", "markdown").stdout


def test_the_command_writes_the_report(run, tmp_path):
    assert run("--best", "youden", "--report", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text()
    assert "Youden 1950" in page
    assert "Gaps at the cut-offs" in page


@pytest.mark.parametrize(
    "words", [[], ["--threshold=1", "--threshold=grade=4"], ["--threshold=grade=x"]]
)
def test_the_command_refuses_unclear_cutoffs(run, words):
    result = run(*words)
    assert result.exit_code == 2
    assert "--threshold" in result.stderr


def test_the_guides_command_writes_the_paper(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/guides/biomarker.md").read_text(encoding="utf-8")
    (command,) = (line for line in guide.splitlines() if line.startswith("aucdiff "))
    monkeypatch.chdir(tmp_path)
    frame = patients()
    frame.assign(outcome=np.where(frame.pop("ill"), "poor", "good")).to_csv(
        "markers.csv", index=False
    )
    assert CliRunner().invoke(main, command.split()[1:]).exit_code == 0
    written = {path.name for path in (tmp_path / "paper").iterdir()}
    assert {"table-cut-offs.tex", "figure-curves-roc.pdf", "tables.docx"} <= written


def test_slices_are_refused_in_its_own_name():
    with pytest.raises(InputError, match="cutoffs does not break"):
        cutoffs(markers(slices={"site": ROWS % 2}), best="youden")


def test_rows_that_a_model_left_unscored_stop_its_gate():
    frame = patients()
    scores = frame[["protein"]].assign(weak=frame["ill"] + np.arange(len(frame)) % 7)
    for gaps, is_met in ((0, True), (20, False)):
        given = scores.assign(protein=scores["protein"].mask(scores.index < gaps))
        predictions = Predictions(frame["ill"], given, missing="drop")
        assert cutoffs(predictions, best="youden", reference="weak").meets("better") is is_met
