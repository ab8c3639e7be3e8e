"""Text, Markdown, HTML and JSON: each design is described, and names stay text."""

import hashlib
import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff import compare
from aucdiff.report import document
from aucdiff.report.document import Document, Group, Table
from aucdiff.report.formats import markdown, records, text
from tests.report.studies import LABELS, NAMES, ROWS, compared, flowing, of, risks, with_classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MANY_METRICS = ["roc_auc", "brier", "log_loss", "f1", "recall@fpr=0.1", "precision@top=20"]


def with_labels():
    labels = np.column_stack([LABELS, ROWS % 2, ROWS % 3 == 0]).astype(int)
    return of({"a": risks(2, 0, labels), "b": risks(1, 1, labels)}, labels=labels)


CASES = {
    "is clearly better than a random ranking (0.500)": lambda: compared(1),
    "This judges fitted models": compared,
    "Shows 30 of 50 models": lambda: compared(50),
    "This judges training methods": lambda: compared(fold=ROWS // 120),
    "Pairs of rows from different clusters count": lambda: compared(cluster=ROWS // 10),
    "within each of 60 groups": lambda: compared(within=ROWS // 10),
    "sampling weights": lambda: compared(weights=1 + ROWS % 3),
    "pooled over 50 data sets": lambda: compared(dataset=ROWS // 12),
    "comes first in 2 of 2 data sets": lambda: compared(dataset=ROWS // 300),
    "Areas are partial": lambda: compared(settings={"xlim": (0, 0.2)}),
    "model 1 (reference)": lambda: compared(settings={"margin": 0.05, "reference": "model 1"}),
    "precision in the top 20": lambda: compared(6, settings={"metrics": MANY_METRICS}),
    "of 10 classes": with_classes,
    "Each label was scored on its own": with_labels,
    "of the 30 slices": lambda: compared(slices={"region": ROWS // 20}),
    r"bell\x07\x1b[31m": lambda: compared(names=NAMES),
}


@pytest.mark.parametrize("phrase", CASES)
def test_text_describes_the_design_and_stays_bounded(phrase):
    result = CASES[phrase]()
    brief, printed = str(result), result.to_text(verbose=True)
    assert printed.startswith("On ") and brief.split("\n\n")[0] == printed.split("\n\n")[0]
    assert len(brief.splitlines()) <= (30 if len(result._study.models) <= 5 else 40)
    assert phrase in flowing(printed)
    assert max(map(text.columns, printed.splitlines())) <= 100
    assert len(printed.splitlines()) < 200
    for output in (printed, result.to_markdown(), result._repr_html_()):
        assert not re.search(r"\b(nan|None)\b", output)
    assert phrase in words_of(result.to_markdown())


def words_of(markup):
    unescaped = re.sub(r"\\([^\w\s])", r"\1", markup) if markup.startswith("##") else markup
    return flowing(html.unescape(re.sub("<wbr>", "", unescaped)))


def test_the_verdict_does_not_depend_on_the_order_of_models():
    scores = {name: risks(1 + index / 3, index) for index, name in enumerate("abc")}
    assert str(of(scores)) == str(of(dict(reversed(scores.items()))))


def test_all_pairs_are_not_tested_to_print_many_models():
    result = compared(120, settings={"metrics": "roc_auc"})
    assert "Shows 10 of 120 models" in flowing(result)
    assert "Shows 30 of 120 models" in result.to_markdown()
    assert "tests" not in vars(result._tables)


def test_a_record_of_too_many_pairs_is_refused_before_they_are_tested():
    result = of({f"m{k}": risks(1, k) for k in range(800)})
    with pytest.raises(aucdiff.InputError, match=r"limit is 500,000.*reference="):
        result.to_json()
    assert "tests" not in vars(result._tables)


@pytest.mark.parametrize("models", [1, 2, 5])
def test_the_default_text_fits_30_lines_whatever_was_asked_for(models):
    settings = {"metrics": MANY_METRICS, "margin": dict.fromkeys(MANY_METRICS, 0.01)}
    settings["reference"] = "model 0"
    for design in ({}, {"slices": {"s": ROWS // 20}}, {"dataset": ROWS // 300}):
        result = compared(models, settings=settings, **design)
        result.notes += [f"Note {k} " + "is long " * 20 for k in range(9)]
        printed = result.to_text(require="not-worse" if models > 1 else None)
        assert len(printed.splitlines()) <= 30
        assert re.search(r"verbose=True\) has the rest, with \d+ more notes.$", printed)


def test_of_many_classes_the_worst_five_are_shown():
    result = with_classes(10, {"metrics": "f1"})
    own = result.estimates.query("model == 'a' and class_name != 'macro'")
    worst = own.sort_values("value")["class_name"].tolist()[:5]
    assert re.findall(r"(?m)^ +class (\d) ", str(result)) == list(map(str, worst))


def test_a_table_of_nothing_but_inconclusive_rows_waits_for_verbose():
    result = of({name: risks(1, seed) for seed, name in enumerate("abc")})
    assert set(result.differences["verdict"]) == {"inconclusive"}
    assert "Gaps" not in str(result) and "Gaps" in result.to_text(verbose=True)


def test_rounding_hides_nothing():
    assert document.number(-0.00003) == "-0.00003"
    assert document.probability(1e-300, 0.05) == "<0.0001"
    assert document.probability(0.0496, 1 - 0.95) == "0.0496"


@pytest.mark.parametrize(
    "middles", [["a", "b", "c"], [f"{x}{'-' * 200}{y}" for x in "ab" for y in "12"]]
)
def test_long_names_keep_what_sets_them_apart(middles):
    short = document.names([f"{'x' * 200}{middle}{'y' * 200}" for middle in middles], 60)
    assert len(set(short)) == len(middles)
    assert all(middle in name for middle, name in zip(middles, short, strict=True))


def test_long_models_lose_what_they_share_and_get_a_key():
    names = [
        f"runs/2024/sweep/boosting_with_all_features_depth_{d}_rate_0.05_seed_42_final"
        for d in (3, 5, 8)
    ]
    printed = flowing(compared(names=names).to_text(verbose=True))
    assert printed.startswith("On ROC AUC, ...depth_3_... comes first")
    assert all(
        f"...depth_{d}_... is {name}" in printed for d, name in zip("358", names, strict=True)
    )
    nested = ["a_" * 40, "a_" * 41, "a_" * 40 + "b"]
    assert len(set(document.model_names(nested))) == 3
    assert document.model_names(["1", "2"]) == ["model 1", "model 2"]


def test_a_wide_table_goes_on_below_and_loses_no_cell():
    cells = [f"0.{index:03} (0.100 to 0.900)" for index in range(12)]
    table = Table("Wide", ["model", *"abcdefghijkl"], [Group("", [["a_name", *cells]])], [])
    printed = text.render(Document(leaderboard=table))
    assert max(map(len, printed.splitlines())) <= 100
    assert all(cell in printed for cell in cells)


def test_names_stay_text():
    result = compared(names=NAMES, dataset=np.array(["<i>", "</summary>", "|"])[ROWS // 200])
    assert not re.search("<b>x|<i>", result._repr_html_())
    assert r"\$a\$\|\_b\_" in result.to_markdown()
    assert "<b>&lt;/summary&gt;</b>" in result.to_markdown()
    assert "'=1+1" in records.to_csv(result.areas)
    assert "\x1b" not in str(result) + result.to_markdown() + records.to_csv(result.areas)
    assert {row["model"] for row in json.loads(result.to_json())["areas"]} == set(NAMES)


def test_json_is_strict():
    table = pd.DataFrame({"x": [np.nan, np.inf, 0.1]})
    found = json.loads(records.tables_json({"t": table}, []))["t"]
    assert found == [{"x": None}, {"x": None}, {"x": 0.1}]
    table = pd.DataFrame({"x": pd.array([None, 2**60 + 1], "Int64"), "y": [np.nan, "a"]})
    found = json.loads(records.tables_json({"t": table}, []))["t"]
    assert found == [{"x": None, "y": None}, {"x": 2**60 + 1, "y": "a"}]


@pytest.fixture
def from_file(tmp_path):
    path = tmp_path / "trial.csv"
    columns = {"died": LABELS, "new": risks(2), "old": risks(1, 1), "site": ROWS // 120}
    pd.DataFrame(columns).to_csv(path, index=False)
    predictions = aucdiff.read(path, label="died", dataset="site")
    margins = {"roc_auc": 0.05, "brier": 0.02}
    return path, aucdiff.compare(
        predictions, metrics=list(margins), reference="old", margin=margins
    )


def test_json_is_a_full_record(from_file):
    path, result = from_file
    record = json.loads(result.to_json("not-worse"))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert [(file["rows"], file["sha256"]) for file in record["inputs"]] == [(600, digest)]
    assert record["version"] == aucdiff.__version__
    assert record["settings"]["margins"] == {"roc_auc": 0.05, "brier": 0.02}
    assert record["settings"]["method"] == "small-sample"
    assert record["gate"]["met"] is result.meets("not-worse")
    assert len(record["gate"]["tests"]) == len(result.differences)
    for part, own in ((record, result), (record["pooled"], result.pooled)):
        for title in ("areas", "estimates", "differences", "best"):
            expected = getattr(own, title)
            assert list(part[title][0]) == list(expected)
            assert [row["lower"] for row in part[title]] == expected["lower"].tolist()
    assert "gate" not in json.loads(result.to_json())


def test_json_has_the_tables_of_replicates_and_slices():
    replicates = {"net": ["model 0", "model 1"], "base": ["model 2"]}
    result = compared(replicates=replicates, slices={"half": ROWS // 300})
    record = json.loads(result.to_json())
    for title in ("replicates", "between_slices"):
        assert [row["lower"] for row in record[title]] == getattr(result, title)["lower"].tolist()
        assert title not in json.loads(compared().to_json())


def test_the_report_is_titled_and_can_be_found_around(from_file):
    page = from_file[1].to_html()
    assert "<title>Comparison of 2 models for died, in trial.csv</title>" in page
    assert page.index('class="verdict"') < page.index("<table") < page.index("<nav")
    links = re.findall('href="#(.*?)"', page)
    assert "dataset" in links and all(f'id="{link}"' in page for link in links)
    assert len(re.findall(r"<summary><b>site \d</b>", page)) == 5
    descriptions = re.findall('<img alt="(.*?)"', page)
    assert len(descriptions) == page.count("<a download=") > 2
    assert all(re.search(r"\d\.\d{3}", description) for description in descriptions)


def test_the_reports_notes_leave_out_advice_on_options():
    result = compared(1)
    result.notes.append("Column x was left out. To use it, give scores= (--score). It has text.")
    assert "<li>Column x was left out. It has text.</li>" in result.to_html()
    assert "give scores=. It has" in str(result)


def test_nested_fields_lose_the_ending_that_they_share():
    assert document.model_names(["a.is_correct", "b.is_correct"]) == ["a", "b"]
    assert document.model_names(["lr_0.1", "rf_0.1"]) == ["lr_0.1", "rf_0.1"]


def test_many_slices_are_not_compared_with_each_other_to_print_a_few(monkeypatch):
    result = compared(2, slices={"s": ROWS // 20})
    monkeypatch.setattr(result._tables.analysis, "between_slices", None)
    assert "of the 30 slices" in flowing(result)


@pytest.mark.parametrize("unit", [1e-30, 1e-5, 1, 1e3, 1e30])
def test_errors_keep_their_digits_in_any_unit(unit):
    truth = unit * np.random.default_rng(0).normal(size=300)
    result = aucdiff.compare(truth, {"a": truth * 1.1, "b": truth * 0.8}, metrics="mse")
    printed = re.search(r": (\S+) against (\S+),", flowing(result)).groups()
    # At least two digits.
    assert list(map(float, printed)) == pytest.approx(
        list(result.estimates["value"]), rel=0.05, abs=0
    )
    assert max(map(len, printed)) < 10


def test_markdown_spells_an_option_one_way():
    result = compare(LABELS, {"a": ROWS / len(ROWS) - LABELS})
    assert "with lower\\_is\\_positive=;" in result.to_markdown()
    assert "with --lower-is-positive;" in markdown.to_markdown(result._results, on_command=True)


def test_the_settings_in_a_record_hold_no_rows():
    observed = 1234.5 + ROWS
    result = of({"a": observed + risks(1)}, labels=observed, outcome="numeric")
    assert "1234.5" not in json.dumps(json.loads(result.to_json())["settings"])


def test_cutoffs_in_more_data_sets_than_a_leaderboard_holds_are_printed():
    predictions = aucdiff.Predictions(LABELS, {"a": risks(2), "b": risks(1, 1)}, dataset=ROWS % 5)
    assert "Data set 0" in str(aucdiff.cutoffs(predictions, threshold=0.5))
