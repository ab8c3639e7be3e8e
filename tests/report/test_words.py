"""What the verdict, the findings, the gate and the methods say, where the right answer is known."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff.report.formats.text import gate_text
from aucdiff.report.view import Views
from aucdiff.report.words.methods import methods_paragraph
from aucdiff.report.words.outline import content
from tests.report.studies import LABELS, ROWS, compared, flowing, of, risks, with_classes

pytestmark = pytest.mark.filterwarnings("ignore::aucdiff.DataWarning")
ROC = {"metrics": "roc_auc"}


def document(result):
    return content(Views(result._results))


def findings(result):
    return " ".join(document(result).findings)


def methods(result):
    return methods_paragraph(Views(result._results))


def gate(result, requirement):
    return flowing(gate_text(result._results, result._gate(requirement)))


def test_the_headline_names_who_could_be_best_with_the_winners_own_interval():
    result = of({"weak": risks(0.3, 1), "top": risks(2), "close": risks(1.95, 2)}, ROC)
    (headline,) = document(result).verdict
    first, second, _ = result.best.sort_values("value", ascending=False).itertuples()
    assert headline == (
        f"On ROC AUC, {first.model} comes first with {first.value:.3f} (95% CI {first.lower:.3f} "
        f"to {first.upper:.3f}, allowing for its being picked), but {second.model} could also be "
        "the best."
    )


def test_a_loss_is_best_when_it_is_lowest():
    result = of({"weak": risks(0.3, 1), "strong": risks(2)}, {"metrics": "brier"})
    found = document(result)
    assert found.verdict[0].startswith("On Brier score, strong is clearly better than weak")
    ((_, gap, verdict, _),) = found.sections[0].table.rows
    assert (gap[0], verdict) == ("-", "strong better")


@pytest.mark.parametrize("reference", [None, "old"])
def test_a_metric_that_objects_is_in_the_headline(reference):
    scores = {"old": risks(1.5, 1), "new": risks(2.5) ** 12, "weak": risks(1, 2)}
    result = of(scores, {"metrics": ["roc_auc", "log_loss"], "reference": reference})
    assert re.search(
        r"; yet new is clearly (worse|behind) on log loss\.$", *document(result).verdict
    )


def test_a_model_below_chance_leads_with_the_option_that_turns_it():
    alarm, _ = document(of({"good": risks(1), "turned": risks(-1, 1)})).verdict
    assert alarm.startswith("turned is clearly below chance")
    assert "--lower-is-positive" in alarm and "--positive" in alarm
    constant = of({"good": risks(1), "flat": np.ones(600)}, {"method": "classic"})
    assert len(document(constant).verdict) == 1


def test_noise_is_called_noise():
    result = of({name: risks(0, seed) for seed, name in enumerate("abc")}, ROC)
    assert "no model is clearly better than a random ranking" in findings(result)


def test_inconclusive_comes_with_detectable():
    result = of({"a": risks(1), "b": risks(1, 1)}, ROC)
    (row,) = result.differences.itertuples()
    assert row.verdict == "inconclusive"
    assert f"at least {row.detectable:.3f} in ROC AUC" in findings(result)


def test_no_impossible_gap_is_printed():
    labels = np.arange(30) < 2
    result = of({"a": risks(1, 0, labels), "b": risks(1, 1, labels)}, ROC, labels)
    assert "too few to show any gap" in findings(result)
    assert "at least" not in findings(result)


def test_a_disagreement_between_interval_and_verdict_is_explained():
    printed = of({f"m{k}": risks(1.3 - k / 12, k) for k in range(10)}).to_text(verbose=True)
    assert "inconclusive**" in printed
    assert "** The interval is for this gap alone" in flowing(printed)


@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
@pytest.mark.parametrize(
    ("strength", "margin", "answer"),
    [
        (3, 0.01, "it is clearly better"),
        (2, 0.1, "it is equivalent"),
        (1.5, 0.2, "it is worse, but a loss of 0.2 or more is ruled out"),
        (0.5, 0.01, "it is worse by more than the margin of 0.01"),
        (2, 0.001, "a loss of 0.001 cannot be ruled out"),
    ],
)
def test_a_margin_is_answered_in_words(metric, strength, margin, answer):
    settings = {"metrics": metric, "margin": {metric: margin}, "reference": "old"}
    result = of({"old": risks(2), "new": risks(strength, 3)}, settings)
    assert answer in findings(result)
    assert ("equivalent" in str(result)) == ("equivalent" in answer)


def test_a_gate_short_of_data_says_how_many_rows_it_needs():
    settings = {**ROC, "margin": 0.02, "reference": "old"}
    result = of({"old": risks(2), "new": risks(2, 3)}, settings)
    said = gate(result, "not-worse")
    rows = int(re.search(r"about ([\d,]+) rows", said)[1].replace(",", ""))
    needed = result._gate("not-worse").tests["rows_needed"].item()
    assert f"({rows - 600:,} more)" in said
    assert said.startswith("Requirement not met") and needed <= rows <= 1.1 * needed
    assert result.to_markdown("not-worse").split("\n\n")[1].startswith("**Requirement not met")


def test_a_gate_that_no_rows_could_pass_promises_none():
    said = gate(compared(2, settings={"reference": "model 0"}), "better")
    assert "model 1 is clearly worse" in said and "rows" not in said


def test_slices_where_the_challenger_is_clearly_worse_are_listed():
    country = np.array(["DE", "FR", "IT", "UK"])[ROWS // 150]
    new = np.where(country == "FR", risks(0, 1), risks(3, 1))
    settings = {**ROC, "reference": "old", "margin": 0.05}
    result = of({"old": risks(2), "new": new}, settings, slices={"country": country})
    assert re.search(
        "new is clearly worse than old by .* in 1 of .*: country=FR.", findings(result)
    )
    assert "in country=FR: new is clearly worse" in gate(result, "not-worse")
    unasked = of({"old": risks(1.5), "new": new}, ROC, slices={"country": country})
    assert re.search("new is clearly worse than old in 1 of .*: country=FR.", findings(unasked))


def test_the_weakest_class_is_named_and_classes_are_not_headed_model():
    result = with_classes(4, {"metrics": ["accuracy", "roc_auc"]})
    assert "a is weakest in class 3, with ROC AUC" in findings(result)
    assert document(result).sections[-1].table.columns[0] == "class"


@pytest.mark.parametrize(
    ("strengths", "own_noise", "advice"),
    [
        ([0.5, 1.5, 3], True, "more replicates would help"),
        ([1.5] * 3, False, "more rows would help"),
    ],
)
def test_replicates_say_what_would_help(strengths, own_noise, advice):
    scores = {f"s{k}": risks(s + k / 100, k * own_noise) for k, s in enumerate(strengths)}
    replicates = {"net": list(scores), "base": ["base"]}
    result = of({**scores, "base": risks(1, 9)}, ROC, replicates=replicates)
    assert advice in findings(result)
    assert "Hillis SL (2007)" in " ".join(methods(result)[1])


def test_pooling_leads_with_the_mean_gap_wins_and_the_range_at_a_new_site():
    result = of({"b": risks(1, 1), "a": risks(2)}, ROC, dataset=ROWS // 100)
    (row,) = result.pooled.differences.itertuples()
    gap = f"a mean gap of {-row.difference:.3f} (95% CI {-row.upper:.3f} to {-row.lower:.3f}; p"
    assert gap in document(result).verdict[0]
    assert f"a is ahead of b in {row.losses:.0f} of 6 data sets" in findings(result)
    assert f"{-row.prediction_upper:.3f} to {-row.prediction_lower:.3f}" in findings(result)


def test_bare_values_of_data_sets_are_not_called_tested():
    table = {
        "task": list("vwxyz"),
        "a": [9, 7, 8, 6, 5],
        "b": [8, 7, 6, 4, 6],
        "c": [5, 4, 4, 2, 1],
    }
    result = aucdiff.compare_results(table, value=["a", "b", "c"], dataset="task", best="high")
    by_dataset = document(result).sections[-1]
    assert by_dataset.sentences == ["On value, a comes first in 3 of 5 data sets and b in 1."]
    assert not by_dataset.table.footnotes and not by_dataset.folds
    assert "higher is better" in str(result) and "Tango" not in methods(result)[0]


def test_a_validation_shows_calibration_in_its_subgroups_and_ranks_no_model():
    scores = {name: risks(1, seed) for seed, name in enumerate("abc")}
    predictions = aucdiff.Predictions(LABELS, scores, slices={"half": ROWS // 300})
    found = document(aucdiff.validate(predictions, threshold=0.4))
    assert found.leaderboard.columns[0] == "metric" and "*" not in str(found.leaderboard)
    headings = [group.heading for group in found.sections[-2].table.groups]
    assert "Calibration slope (ideal: 1)" in headings and "Net benefit at 0.4" in headings


def test_ranking_metrics_alone_do_not_judge_calibration():
    assert "Calibration was not judged" in document(compared()).background["Scope"]
    assert "Calibration" not in compared(settings={"metrics": ["roc_auc", "brier"]}).to_text(
        verbose=True
    )


def test_only_the_classic_method_is_called_delongs():
    for method in ("small-sample", "classic"):
        result = compared(settings={"method": method})
        paragraph, references = methods(result)
        named = {"DeLong" in words for words in (paragraph, " ".join(references))}
        assert named == {method == "classic"}
        assert ("an extension of Tango's score test" in paragraph) == (method != "classic")
    assert "DeLong" not in methods(compared(settings={"method": "classic"}, fold=ROWS // 120))[0]


def test_holm_counts_the_pairs_that_were_tested():
    result = of({"a": risks(2), "twin": risks(2) ** 2, "b": risks(1, 1)}, ROC)
    assert "for the 2 pairs tested" in methods(result)[0]


def test_non_inferiority_is_claimed_only_against_a_reference():
    assert "non-inferior" not in methods(compared(settings={"margin": 0.05}))[0]
    paragraph, _ = methods(compared(settings={"margin": 0.05, "reference": "model 1"}))
    assert "non-inferior to model 1" in paragraph and "one-sided test at 2.5%" in paragraph


def test_bootstrap_resamples_are_not_called_cross_validation():
    random = np.random.default_rng(0)
    held_out = [np.setdiff1d(ROWS, random.choice(ROWS, len(ROWS))) for _ in range(8)]
    rows, fold = np.concatenate(held_out), np.repeat(range(8), list(map(len, held_out)))
    scores = {"a": risks(2)[rows], "b": risks(1, 1)[rows]}
    paragraph, _ = methods(of(scores, ROC, LABELS[rows], fold=fold, row_id=rows))
    assert "8 resampled test sets" in paragraph and "cross-validation" not in paragraph


@pytest.mark.parametrize(
    "design", [{}, {"fold": ROWS // 120}, {"cluster": ROWS // 10}, {"dataset": ROWS // 120}]
)
@pytest.mark.parametrize("method", ["small-sample", "classic"])
def test_every_citation_has_its_reference_and_no_other(design, method):
    settings = {"method": method, "metrics": ["roc_auc", "pr_auc", "brier", "log_loss"]}
    paragraph, references = methods(compared(settings=settings, **design))
    cited = set(re.findall(r"([A-ZŠ]\w+)(?: and [\w-]+| et al\.)? \(?(\d{4})", paragraph))
    assert cited == {re.match(r"(\w+).*?\((\d{4})\)", paper).groups() for paper in references}


def test_a_gate_leads_the_text_and_says_which_of_its_two_parts_failed():
    old = risks(2)
    near = np.where(ROWS < 4, 1 - old, old)
    settings = {"metrics": "recall", "margin": {"recall": 0.02}, "reference": "old"}
    rows = ROWS < 200
    few = of(
        {"old": old[rows], "new": old[rows] + 0.02 * (old[rows] > 0.5)}, settings, LABELS[rows]
    )
    few_tests = few._gate("not-worse").tests
    said = flowing(few.to_text(require="not-worse"))
    assert said.startswith("Requirement not met") and not few_tests["enough_rows"].item()
    assert ("there are too few rows" in said) == few_tests["rules_out_loss"].item()
    passing = of({"old": old, "new": near}, {**settings, "margin": {"recall": 0.1}})
    said = flowing(passing.to_text(verbose=True, require="not-worse"))
    assert said.startswith("Requirement met") and "there are enough rows" in said
    assert "etectable" not in said and "could reliably show" not in said


def test_a_copy_is_called_one():
    settings = {**ROC, "margin": 0.02, "reference": "old"}
    result = of({"old": risks(2), "half": risks(2).astype(np.float16)}, settings)
    assert "half is a copy on all 600 rows" in gate(result, "not-worse")


def test_a_hopeless_count_of_rows_is_not_printed():
    scores = {"old": risks(2), "new": risks(2, 3)}
    gap = abs(of(scores, ROC).differences["difference"].item())
    worse, better = sorted(scores, key=lambda name: aucdiff.score(LABELS, scores[name], "roc_auc"))
    result = of(scores, {**ROC, "margin": gap + 1e-5, "reference": better})
    said = gate(result, "not-worse")
    assert f"{worse} could be worse" in said and "even 100 times the rows" in said


def test_a_slice_that_loses_only_on_its_own_is_not_also_denied():
    seen = set()
    for seed in range(12):
        result = of({"a": risks(1.5), "b": risks(1.4, seed + 1)}, ROC, slices={"s": ROWS // 40})
        whole = result.differences.iloc[0]
        loss = "b better" if whole["difference"] > 0 else "a better"
        loses = (result.differences["verdict"].iloc[1:] == loss).any()
        said = flowing(result.to_text(verbose=True))
        assert ("In none of the 15 slices" in said) == (not loses)
        assert bool(re.search("falls behind|clearly worse than . in", said)) == loses
        seen.add(bool(loses))
    assert seen == {True, False}


def test_the_weakest_says_when_it_is_a_near_tie():
    assert "about as weak" not in findings(with_classes(4, ROC))
    assert "about as weak" in findings(compared(1, settings=ROC, slices={"s": ROWS // 100}))


def test_readers_and_treatments_get_the_users_words():
    frame = pd.concat(
        pd.DataFrame(
            {"case": ROWS, "y": LABELS, "treatment": t, "reader_id": r, "x": risks(t, 3 * t + r)}
        )
        for t in (1, 2)
        for r in (1, 2, 3)
    )
    roles = {"model": "treatment", "replicate": "reader_id", "row_id": "case"}
    result = aucdiff.compare(
        aucdiff.Predictions.from_frame(frame, label="y", scores="x", **roles), **ROC
    )
    assert str(result).startswith("On ROC AUC, treatment 2 is clearly better than treatment 1")
    row = result.replicates.query("model == '1' and replicate == 3").iloc[0]
    assert re.search(f"reader 3 .* {row.value:.3f} .{row.lower:.3f} to", str(result))
    assert "2 treatments, with 3 readers, on 600 cases" in methods(result)[0]


def test_right_or_wrong_has_no_positives_and_counts_who_alone_was_right():
    a, b = ROWS % 5 > 0, ROWS % 3 > 0
    result = aucdiff.compare(None, {"a": a, "b": b}, metrics="mean")
    said = flowing(result.to_text(verbose=True))
    assert f"a alone was right on {sum(a & ~b)} rows, and b alone on {sum(b & ~a)}." in said
    assert "positive" not in said and "Calibration" not in said
    assert "alone" not in str(aucdiff.compare(None, {"a": a, "b": b}, metrics="mean_loss"))


def test_one_hypothesis_is_not_tested_as_both_brier_scores():
    result = compared(2, settings={"metrics": ["brier", "scaled_brier", "roc_auc"]})
    assert [row[0] for row in document(result).sections[0].table.rows] == [
        "Brier score",
        "ROC AUC",
    ]


def test_a_paper_has_no_detectable_gap():
    views = Views(of({"a": risks(1), "b": risks(1, 1)}, ROC)._results)
    assert "detectable" in str(content(views))
    assert not re.search("etectable|reliably", str(content(views, for_paper=True)))


def followed(turned=False, **options):
    """Ten rows, 20 times over: by time 6.5, three events, a competing one and two censored."""
    status, time = np.tile([1, 0, 1, 2, 0, 1, 0, 1, 0, 0], 20), np.tile(np.arange(1, 11), 20)
    risk = np.clip(0.6 - time / 20 + np.random.default_rng(0).normal(0, 0.1, 200), 0.01, 0.99)
    scores = {"a": 1 - risk if turned else risk}
    options = {"time": time, "horizon": 6.5, "positive": 1, "competing": 2, **options}
    return aucdiff.Predictions(status, scores, **options)


def test_times_to_an_event_are_counted_and_their_estimators_named():
    predictions = followed()
    result = aucdiff.compare(predictions)
    said = flowing(result)
    assert "60 events, 20 competing events and 40 censored by time 6.5, leaving 80 at risk" in said
    # Aalen and Johansen's sum, over the three times of an event.
    observed = 1 / 10 + 9 / 10 / 8 + 9 / 10 * 7 / 8 * 6 / 7 / 5
    mean = predictions.scores["a"][0].mean()
    risks_said = re.search(r"risk by time 6.5 is (.*?); the mean predicted is (.*?) by a", said)
    assert list(map(float, risks_said.groups())) == pytest.approx([observed, mean], abs=6e-4)
    assert json.loads(result.to_json())["follow_up"][0]["observed_risk"] == pytest.approx(observed)
    paragraph, references = methods(result)
    for name in ("Aalen-Johansen", "reverse Kaplan-Meier", "probability of censoring weights"):
        assert name in paragraph
    assert any(paper.startswith("Blanche") for paper in references)


def test_survival_probabilities_lead_with_the_option_that_says_so():
    first_lines = flowing(str(aucdiff.compare(followed(turned=True))).split("\nOn ")[0])
    assert first_lines.startswith("a is clearly below chance")
    assert first_lines.endswith("survival probabilities, add event_free=True.")


@pytest.mark.parametrize("horizons", [[3.5, 6.5], [1.5, 3.5, 6.5, 8.5]])
@pytest.mark.parametrize("design", [{}, {"dataset": np.arange(200) // 50}])
def test_each_of_several_horizons_is_shown(horizons, design):
    result = aucdiff.compare(followed(horizon=horizons, **design))
    assert result.follow_up["predicted_risk"].isna().all()
    assert f"of {len(horizons)} horizons" in flowing(result)
    for printed in (str(result), result.to_text(verbose=True)):
        assert all(f"orizon {horizon}" in printed for horizon in horizons)


def test_imputations_are_counted_once():
    rows, imputation = np.tile(ROWS, 3), np.repeat([1, 2, 3], 600)
    scores = {"a": np.concatenate([risks(2, seed) for seed in range(3)])}
    result = of(scores, ROC, LABELS[rows], row_id=rows, imputation=imputation)
    assert "600 rows, with 300 positives (label 1); 3 imputations" in flowing(result)
    assert "3 imputations were combined by Rubin's rules" in methods(result)[0]


def test_noise_among_many_models_or_slices_is_not_taken_for_reversed_scores():
    many = of({f"m{k}": risks(0, k) for k in range(100)}, ROC)
    sliced = of({"noise": risks(0)}, ROC, slices={"s": ROWS // 12})
    for result in (many, sliced):
        assert (result.estimates["upper"] < 0.5).any()
        assert "below chance" not in flowing(result.to_text(verbose=True))
    turned = np.where(ROWS < 60, risks(-3), risks(2))
    assert "below chance in 1 of 10" in flowing(of({"a": turned}, ROC, slices={"s": ROWS // 60}))


def test_many_models_are_said_to_be_adjusted_only_if_they_were():
    assert "(Hsu 1984)" in methods(compared(8))[0]
    assert "not adjusted for the 7 pairs" in methods(compared(8, settings={"adjust": "none"}))[0]
