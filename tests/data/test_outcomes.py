import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import aucdiff
from aucdiff import InputError, Predictions, compare
from aucdiff.cli import main
from aucdiff.data.roles import OPTIONS
from aucdiff.data.wording import option
from aucdiff.errors import for_command, for_library

RISKS = [0.9, 0.7, 0.5, 0.4, 0.2, 0.1]
STATUS = [1, 0, 1, 2, 1, 0]
TIME = [1, 2, 3, 4, 7, 9]


def scores(predictions, name="model"):
    return predictions.scores[name][0].tolist()


def test_every_option_reaches_the_signatures_the_docstrings_and_the_commands():
    assert list(inspect.signature(aucdiff.read).parameters) == ["paths", *OPTIONS]
    assert set(inspect.signature(Predictions.from_frame).parameters) == {"frame", *OPTIONS} - {
        "sheet"
    }
    for name in list(inspect.signature(Predictions).parameters)[2:]:
        assert f"\n{name}\n    {OPTIONS[name].help[:30]}" in Predictions.__doc__
    for command in ("compare", "validate", "summary"):
        assert set(OPTIONS) <= {parameter.name for parameter in main.commands[command].params}
    with pytest.raises(TypeError, match="unexpected keyword argument 'label'"):
        Predictions([1, 0], [1, 0], label="y")


@pytest.mark.parametrize(
    ("arguments", "library", "command"),
    [
        (["slices"], "slices=", "--slice"),
        (["logits", True], "logits=True", "--logits"),
        (["positive", 2], "positive=2", "--positive 2"),
        (["cluster", "id (new)"], "cluster='id (new)'", "--cluster 'id (new)'"),
        (["ignore", ["a", "b"]], "ignore=['a', 'b']", "--ignore a --ignore b"),
        (["where", {"split": "test"}], "where={'split': 'test'}", "--where split=test"),
    ],
)
def test_an_option_is_spelt_one_way(arguments, library, command):
    text = "In 'site=a/x.csv' (a file), set {}."
    assert for_library(text.format(option(*arguments))) == text.format(library)
    assert for_command(text.format(option(*arguments))) == text.format(command)


def test_an_error_keeps_its_suggestions_between_processes():
    error = InputError(f"Set {option('fold')}.", suggested=[("fold", "k")])
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.message, copy.suggested) == (
        "Set fold=.",
        error.message,
        (("fold", "k"),),
    )


@pytest.mark.parametrize(
    ("label", "options", "is_positive"),
    [
        (0, {}, False),
        (-1, {}, False),
        (False, {}, False),
        (1, {}, True),
        (0, {"positive": "1"}, False),
        (1, {"positive": 0}, False),
        ("ill", {"positive": "ill"}, True),
        ("ill", {"positive": "ill", "negative": "well"}, True),
        ("well", {"positive": "ill", "negative": "well"}, False),
        ("well", {"negative": "well"}, False),
    ],
)
def test_one_class_is_taken_where_it_is_clear_which(label, options, is_positive):
    predictions = Predictions([label] * 6, RISKS, **options)
    assert predictions.labels.tolist() == [is_positive] * 6
    brier = aucdiff.compare(predictions, metrics="brier").estimates["value"].item()
    assert brier == pytest.approx(np.mean((np.array(RISKS) - is_positive) ** 2))
    with pytest.raises(InputError, match="class"):
        aucdiff.compare(predictions)


def test_a_lone_label_is_not_taken_for_negative_because_the_positive_is_misspelt():
    with pytest.raises(InputError, match="add negative='ill'"):
        Predictions(["ill"] * 6, RISKS, positive="il")


def test_a_draw_is_left_out_once_the_sides_are_named():
    labels = [1, 0.5, 1, 0, 0.5, 0]
    assert scores(Predictions(labels, RISKS, positive=1, negative=0)) == [0.9, 0.5, 0.4, 0.1]
    with pytest.raises(InputError, match=r"negative=.*outcome='numeric'"):
        Predictions(labels, RISKS)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("turned", [None, "a"])
def test_a_score_equal_to_the_threshold_is_called_in_any_precision(dtype, turned):
    tenths = np.arange(11)
    column = (tenths / 10).astype(dtype)
    predictions = Predictions(tenths % 2, {"a": column}, lower_is_positive=turned).take(tenths)
    stored = predictions.scores["a"][0].astype(float)
    for tenth in tenths:
        called = stored >= predictions.stored_threshold("a", tenth / 10)
        assert called.tolist() == (tenths <= tenth if turned else tenths >= tenth).tolist()


def test_logits_keep_their_ranks_until_probabilities_are_needed():
    logits = np.array([50, 40, 0, -3])
    given = Predictions(
        [1, 0, 1, 0], {"a": logits, "b": -logits}, logits=True, lower_is_positive="b"
    )
    assert scores(given, "a") == logits.tolist()
    risks = given.probabilities()
    assert scores(risks, "a") == scores(risks, "b") == pytest.approx(expit(logits))
    assert risks.probabilities() is risks


def test_logits_for_each_class_go_through_the_softmax():
    logits = np.random.default_rng(0).normal(size=(6, 3)) * 5
    labels, risks = [0, 1, 2] * 2, softmax(logits, axis=1)
    several = Predictions(labels, logits, logits=True).probabilities()
    assert np.column_stack(several.scores["model"]) == pytest.approx(risks)
    one = Predictions(labels, logits, logits=True, positive=2)
    assert scores(one.probabilities()) == pytest.approx(risks[:, 2])
    two = Predictions([0, 1] * 3, logits[:, :2], logits=True)
    assert scores(two) == pytest.approx(logits[:, 1] - logits[:, 0])


def test_a_numeric_label_follows_its_rows():
    predictions = Predictions(
        [1.5, None, 3, 4],
        {"a": [1, 2, None, 4], "b": [4, 3, 2, 1]},
        outcome="numeric",
        missing="drop",
    )
    assert predictions.outcome.observed.tolist() == [1.5, 4]
    assert predictions.take([1]).outcome.observed.tolist() == [4]
    assert scores(predictions, "b") == [4, 1] and not predictions.labels.any()


@pytest.mark.parametrize(
    ("results", "options"),
    [
        ([1, 0, 1], {}),
        ([True, False, True], {}),
        (["true", "False", "TRUE"], {}),
        (list("CIC"), {"positive": "C"}),
        ([0, 1, 0], {"positive": 0}),
        (["C", "P", "C", "N"], {"positive": "C", "negative": "P", "missing": "drop"}),
    ],
)
def test_graded_results_may_be_numbers_booleans_or_words(results, options):
    predictions = Predictions(None, results, outcome="graded", **options)
    assert scores(predictions) == [1, 0, 1] and predictions.outcome.is_binary


@pytest.mark.parametrize(
    "values", [pd.Categorical([10, 5, 1], [10, 5, 1], ordered=True), [2**70, 2**70 + 1, 3]]
)
def test_values_that_are_averaged_are_never_replaced_by_their_ranks(values):
    predictions = Predictions(values, values, outcome="numeric")
    assert predictions.outcome.observed.tolist() == scores(predictions) == list(map(float, values))


def test_tries_are_averaged_and_models_may_differ_in_their_number():
    rng = np.random.default_rng(0)
    rows = [
        (model, question, attempt, question // 10, rng.integers(2))
        for model in "ab"
        for question in range(40)
        for attempt in range(rng.integers(1, 5))
    ]
    long = pd.DataFrame(rows, columns=["model", "id", "try", "topic", "right"])
    long = long.sample(frac=1, random_state=0)
    wide = long.pivot(index=["id", "try", "topic"], columns="model", values="right").reset_index()
    roles = {"row_id": "id", "attempt": "try", "cluster": "topic"}
    arrays = {role: wide[name] for role, name in roles.items()}
    expected = long.groupby(["model", "id"])["right"].agg(["mean", "size"])
    for predictions in (
        Predictions.from_frame(long, outcome="graded", model="model", scores="right", **roles),
        Predictions(None, wide[["a", "b"]], outcome="graded", **arrays),
    ):
        ids = predictions.row_id.names[predictions.row_id.codes].astype(int)
        assert predictions.cluster.names[predictions.cluster.codes].tolist() == list(ids // 10)
        assert predictions.outcome.is_binary and "tries at a row varies" in predictions.notes[-1]
        for model in "ab":
            own = expected.loc[model].loc[ids]
            assert scores(predictions, model) == pytest.approx(own["mean"].tolist())
            assert predictions.outcome.tries[model].tolist() == own["size"].tolist()


def test_statuses_and_horizons():
    predictions = Predictions(STATUS, RISKS, time=TIME, horizon=[8, 3], competing=2)
    assert predictions.outcome.status.tolist() == STATUS
    assert predictions.outcome.horizons == (3, 8)
    assert np.flatnonzero(predictions.at_horizon(3).labels).tolist() == [0, 2]
    assert np.flatnonzero(predictions.at_horizon(8).labels).tolist() == [0, 2, 4]
    words = np.array(["lost", "relapse", "death"])[STATUS]
    named = Predictions(words, RISKS, time=TIME, positive="relapse", competing="death")
    assert named.outcome.status.tolist() == STATUS
    assert named.outcome.default_metrics == ("harrell_c",)


def test_a_long_table_gives_each_row_its_horizon():
    frame = pd.DataFrame({"id": range(6), "status": STATUS, "time": TIME})
    parts = [
        frame.assign(by=by, method=method, risk=np.array(RISKS) * by / scale)
        for by in (8, 3)
        for method, scale in (("a", 10), ("b", 20))
    ]
    roles = {"label": "status", "time": "time", "row_id": "id", "model": "method"}
    long = Predictions.from_frame(pd.concat(parts), horizon="by", competing=2, **roles)
    early = long.at_horizon(3)
    assert scores(early, "b") == pytest.approx(np.array(RISKS) * 3 / 20)
    assert early.outcome.time.tolist() == TIME and early.outcome.horizons == (3,)


def test_survival_probabilities_become_risks_that_meet_their_threshold():
    survival = [0.1, 0.3, 0.5, 0.6, 0.8, 0.9]
    assert scores(Predictions(STATUS, survival, time=TIME, competing=2, event_free=True)) == RISKS


def test_imputations_stay_stacked_and_may_differ_in_their_labels():
    predictions = Predictions(
        [1, 0, 0, 1, 1, 0], RISKS, row_id=[7, 8, 9] * 2, imputation=[1] * 3 + [2] * 3
    )
    assert len(predictions) == 6 and predictions.imputation.names.tolist() == [1, 2]


TIMED = {"labels": STATUS, "time": TIME, "competing": 2, "horizon": 5}
NUMERIC = {"labels": TIME, "outcome": "numeric"}
GRADED = {"labels": None, "outcome": "graded"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (TIMED | {"time": [1, 2, -3, 4, 7, 9]}, "time at row index 2 is -3"),
        (TIMED | {"time": [1, 2, np.inf, 4, 7, 9]}, "must be finite"),
        (TIMED | {"time": [1, None, 3, 4, 7, 9]}, "time is missing in 1 row, first at row index 1"),
        (TIMED | {"time": pd.date_range("2020", periods=6)}, "time from the start"),
        (TIMED | {"time": pd.date_range("2020", periods=6).date}, "time from the start"),
        (TIMED | {"time": pd.to_timedelta(TIME, "D")}, "number of days"),
        (TIMED | {"horizon": 0.5}, "before the first event, at 1"),
        (TIMED | {"horizon": [5, 1826]}, "1826 is beyond the follow-up, which ends at 9"),
        (TIMED | {"horizon": 9}, "a little earlier"),
        (TIMED | {"horizon": [3, 3, 3, 5, 5]}, "has 3 twice"),
        (GRADED | {"scores": [1, 0.5, "oops"]}, "row index 2 holds 'oops'"),
        (TIMED | {"horizon": -1}, "times above 0"),
        (TIMED | {"horizon": "five"}, "times above 0"),
        (TIMED | {"horizon": range(1, 10**5)}, "limit"),
        (TIMED | {"competing": None, "positive": 1}, "statuses 0 and 2 have no role.*competing="),
        (TIMED | {"competing": None}, "Name the event of interest"),
        (TIMED | {"competing": 3}, "No row has the status 3"),
        (TIMED | {"positive": 2}, "given for two of"),
        (TIMED | {"labels": [2, 1] * 3, "competing": None}, "as in R, set positive=2"),
        (TIMED | {"labels": [0] * 6, "competing": None}, "Every status is 0"),
        (TIMED | {"labels": [None, *STATUS[1:]], "negative": 0}, "label is missing"),
        (TIMED | {"scores": TIME, "event_free": True}, "is 2 at row index 1"),
        (TIMED | {"time": None}, "horizon= is for times to an event"),
        (TIMED | {"outcome": "numeric"}, "time= is for times to an event"),
        ({"labels": TIME}, "outcome='numeric'"),
        ({"labels": None}, "outcome='graded'"),
        (NUMERIC | {"labels": [1, 2, 3, -np.inf, 5, 6]}, "label is -inf at row index 3"),
        (NUMERIC | {"scores": [np.inf] * 6}, "prediction of 'model' is inf"),
        (NUMERIC | {"scores": [1, None, 3, -1e40, 5, 6]}, "is -1e.40 at row index 3"),
        (NUMERIC | {"missing": "worst"}, "no last rank"),
        (NUMERIC | {"outcome": "number"}, "must be one of 'graded', 'numeric'"),
        (NUMERIC | {"row_id": [1, 2, 3] * 2, "fold": [1] * 3 + [2] * 3}, "Labels disagree"),
        (GRADED | {"labels": STATUS}, "Pass None"),
        (GRADED | {"scores": [np.inf] * 6}, "result of 'model' is inf"),
        (GRADED | {"scores": list("CICCIC")}, "name the good one with positive="),
        (GRADED | {"scores": list("CICPIC"), "positive": "C"}, "more than one is not 'C'"),
        (GRADED | {"scores": list("IIIIII"), "positive": "C"}, "No result is 'C'"),
        (GRADED | {"attempt": [1, 2] * 3}, "needs row_id="),
        (GRADED | {"attempt": [1, 2] * 3, "row_id": [1, 1, 1, 2, 3, 3]}, "Duplicate row id 1"),
        (GRADED | {"row_id": [1, 1, 2, 2, 3, 3]}, "attempt="),
        ({"labels": [0, 1] * 3, "imputation": [1] * 6}, "two or more"),
        ({"labels": [0, 1] * 3, "imputation": [0, 0, 1, 1, 1, 1]}, "0 has 2 rows and 1 has 4"),
        ({"labels": [0, 1] * 3, "logits": "no"}, "must be True or False"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        Predictions(**{"scores": RISKS} | options)


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
def test_ids_that_differ_only_after_a_nul_stay_apart(dtype):
    ids = pd.Series([f"a\0{k}" for k in range(3)] * 10_000, dtype=dtype)
    predictions = Predictions([0, 1] * 15_000, np.arange(30_000), cluster=ids, slices=ids)
    assert len(predictions.cluster.names) == len(predictions.slices["slice"].names) == 3


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_chance_of_staying_free_that_equals_the_threshold_is_called(precision):
    status, free = np.arange(40) % 2, np.full(40, 0.8, precision)
    given = Predictions(status, free, time=5 - 4 * status, horizon=2, event_free=True)
    assert compare(given, metrics="sensitivity@threshold=0.2").estimates["value"].item() == 1


def test_a_case_lacks_its_number_if_any_of_its_rows_does():
    observed = np.tile(np.arange(5.0), 2)
    observed[3] = np.nan
    table = {"id": [*range(5)] * 2, "model": [*"aaaaabbbbb"], "y": observed, "p": np.arange(10.0)}
    options = {"label": "y", "scores": "p", "model": "model", "row_id": "id", "outcome": "numeric"}
    given = Predictions.from_frame(pd.DataFrame(table), **options, missing="drop")
    assert given.outcome.observed.tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize("kind", [np.uint64, np.int64, float])
def test_low_logits_that_mean_positive_are_turned(kind):
    given = Predictions([1, 0], {"a": np.array([0, 3], kind)}, logits=True, lower_is_positive="a")
    assert given.probabilities().scores["a"][0] == pytest.approx([0.5, 1 / (1 + np.exp(3))])
