"""Each way through Dask gives what memory does, on this process's threads."""

import pickle
import subprocess
import sys
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import aucdiff
from aucdiff import InputError
from aucdiff.distributed import cluster, lookup, measuring, passes, source
from aucdiff.distributed.comparing import dask_request
from aucdiff.distributed.partitions import frame_partitions
from aucdiff.distributed.ranges import RangeTallies, assembled, range_detail, tallies_by_range
from aucdiff.distributed.shuffle import range_cuts
from aucdiff.metrics.registry import find_metrics
from aucdiff.metrics.roc_area import RocArea
from tests.metrics.catalogue import EVERY
from tests.samples import scored

# The memory for tables: enough to share a class out, and none.
either_way = pytest.mark.parametrize("memory", [None, 0], ids=["shared", "shuffled"])


def frame_of(parts):
    if isinstance(parts, pd.DataFrame):
        cuts = [0, 0, 3, 200, 200, 450, 700, len(parts)]
        parts = [parts.iloc[start:stop] for start, stop in pairwise(cuts)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda k: parts[k], range(len(parts)), meta=parts[-1].iloc[:0], enforce_metadata=False
        )


def on_dask(parts, memory=None, task_rows=1, **options):
    limits = {"table_memory": memory, "task_rows": task_rows}
    return aucdiff.distributed.compare(frame_of(parts), **{"label": "y", **limits, **options})


@pytest.fixture
def plain(table):
    return table.drop(columns="weight")


@pytest.fixture
def work(monkeypatch):
    """Counts the passes after the survey, and the shuffles."""
    done = {"passes": 0, "shuffles": 0}

    def counting(module, name, key):
        real = getattr(module, name)

        def counted(*arguments):
            done[key] += 1
            return real(*arguments)

        monkeypatch.setattr(module, name, counted)

    counting(passes, "_attempt", "passes")
    counting(measuring, "measure_by_shuffle", "shuffles")
    return done


@either_way
@pytest.mark.parametrize(
    ("weights", "method"), [(None, "small-sample"), ("weight", "small-sample"), (None, "classic")]
)
def test_every_metric(table, check_agreement, monkeypatch, memory, weights, method):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 10)  # so that cuts fall between sampled scores
    monkeypatch.setattr(source, "_SAMPLED_IN_ALL", 10)
    table = table.assign(a=expit(table["a"] / 100), b=expit(table["b"] / 100 + table["weight"]))
    table = table if weights else table.drop(columns="weight")
    options = {"metrics": EVERY, "weights": weights, "method": method}
    check_agreement(on_dask(table, memory, **options), table, **options)


@pytest.mark.parametrize("xlim", [(0, 0.2), (0.3, 0.65), (0.5, 1)])
def test_partial_areas_by_the_shuffle(table, check_agreement, xlim):
    options = {"weights": "weight", "xlim": xlim, "margin": 0.01}
    check_agreement(on_dask(table, 0, **options), table, **options)


@pytest.mark.parametrize("task_rows", [600, None])
def test_partitions_may_be_joined(plain, check_agreement, task_rows):
    options = {"metrics": "pr_auc", "reference": "a", "level": 0.9}
    check_agreement(on_dask(plain, 0, task_rows, **options), plain, **options)


@either_way
@pytest.mark.parametrize("by", ["y", "a"])
def test_sorted_rows_leave_partitions_with_one_class_or_range(plain, check_agreement, by, memory):
    plain = plain.sort_values(by)
    check_agreement(on_dask(plain, memory), plain)


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_takes_two_passes_and_no_shuffle(plain, check_agreement, work, rare):
    plain["y"] = np.where(np.arange(900) % 40 == 9, rare, 1 - rare)
    check_agreement(on_dask(plain, memory=1e4), plain)
    assert work == {"passes": 2, "shuffles": 0}


def test_metrics_take_turns_where_their_tables_do_not_fit_together(plain, check_agreement, work):
    plain = plain.assign(y=np.arange(900) % 40 == 9, a=plain["a"] + np.arange(900) / 1000)
    check_agreement(on_dask(plain, memory=2100), plain)
    assert work == {"passes": 3, "shuffles": 0}


def test_means_fits_and_cuts_never_shuffle(plain, check_agreement, work, monkeypatch):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 2)
    monkeypatch.setattr(source, "_SAMPLED_IN_ALL", 2)
    monkeypatch.setattr(lookup, "_MOST_ADDED", 0)  # so that the cut is found in several rounds
    monkeypatch.setattr(lookup, "_FEWEST_FROM_A_PARTITION", 1)
    plain = plain.assign(a=expit(plain["a"] / 100), b=expit(plain["b"] / 100))
    options = {"metrics": ["brier", "calibration_slope", "recall@fpr=0.1", "precision@top=70"]}
    check_agreement(on_dask(plain, 0, scores=["a", "b"], **options), plain, **options)
    assert work["passes"] > 4
    assert work["shuffles"] == 0


def test_a_metric_that_needs_the_whole_curve_is_refused_unless_it_fits(plain, check_agreement):
    class Whole(RocArea):
        reads = "whole"

    metric = Whole(name="whole", title="whole", sentence="whole", along="x", curve="roc")
    check_agreement(on_dask(plain, metrics=metric), plain, metrics=metric)
    with pytest.raises(InputError, match=r"whole needs the whole curve.*larger workers"):
        on_dask(plain, 0, metrics=metric)


def test_thresholds_are_in_the_users_units(plain, check_agreement):
    plain.loc[::13, "a"] = np.nan
    options = {"lower_is_positive": ["a", "b"], "missing": "worst", "metrics": "f1@threshold=20"}
    check_agreement(on_dask(plain, **options), plain, **options)


def test_undefined_values_and_clipped_rows_are_noted(plain, check_agreement):
    plain = plain.assign(a=expit(plain["a"] / 100) / 3, b=(plain["b"] > 0) * 1.0)
    options = {"metrics": ["precision", "log_loss", "calibration_slope"]}
    with pytest.warns(aucdiff.DataWarning):
        result = on_dask(plain, **options)
        check_agreement(result, plain, **options)
    assert "There is no precision for model 'a'" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("metric", "message"),
    [("brier", "needs probabilities"), ("precision@top=901", "more rows than there are")],
)
def test_metrics_that_do_not_suit_the_scores(plain, metric, message):
    with pytest.raises(InputError, match=message):
        on_dask(plain, metrics=metric)


@pytest.mark.parametrize("column", ["y", "a"])
def test_a_frame_that_changes_between_reads_is_refused(plain, column):
    random = np.random.default_rng(0)
    redrawn = {"y": lambda: random.integers(2, size=900), "a": lambda: random.random(900)}
    frame = dd.from_map(lambda _: plain.assign(**{column: redrawn[column]()}), [0])
    with pytest.raises(InputError, match="gave other rows this time"):
        aucdiff.distributed.compare(frame, label="y")


@either_way
@pytest.mark.parametrize("xlim", [None, (0.1, 0.5)])
def test_awkward_scores(table, check_agreement, xlim, memory):
    random, a = np.random.default_rng(1), table["a"]
    table = table.assign(
        constant=0.5,
        mostly_tied=a.where(random.random(900) < 0.1, 10.0),
        huge=a.astype(np.int64) + 2**62,
        unsigned=(a + 1000).astype(np.uint64) + np.uint64(2**63 - 1000),
        zeros=np.where(a > 50, np.inf, np.where(a < -50, -np.inf, np.copysign(0, table["b"]))),
        narrow=(a / 7).astype(np.float32),
        perfect=table["y"] + random.random(900),
        reversed=-table["y"] + random.random(900),
        hard=a > 0,
    ).drop(columns="weight")
    options = {"scores": list(table.columns[1:]), "xlim": xlim}
    check_agreement(on_dask(table, memory, **options), table, **options)


def test_same_ranking_needs_the_same_order_of_all_rows(check_agreement):
    labels, scores = scored(3, rows=900)
    a = scores["a"]
    # Two neighbouring negatives in different partitions: no area or influence tells them apart.
    order = np.argsort(a)
    first, second = next(
        pair
        for pair in pairwise(order)
        if not labels[list(pair)].any() and min(pair) < 200 and max(pair) > 700
    )
    swapped = a.copy()
    swapped[[first, second]] = a[[second, first]]
    table = pd.DataFrame({"y": labels, "a": a, "same": np.exp(a), "equal": a, "swapped": swapped})
    result = on_dask(table, reference="a")
    check_agreement(result, table, reference="a")
    assert (result.differences["verdict"] == "same ranking").tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize("missing", ["drop", "worst"])
def test_missing_scores(table, check_agreement, missing):
    table = table.assign(a=table["a"].where(table["a"] > -60, -np.inf))
    table["b"] = (table["b"].astype(np.int64) + 2**60).astype("Int64")
    table.loc[:2, "a"] = table.loc[::13, "a"] = np.nan
    table.loc[5::17, "b"] = None
    options = {"scores": ["a", "b"], "weights": "weight", "missing": missing}
    check_agreement(on_dask(table, **options), table, **options)


def test_columns_and_classes_are_chosen_as_in_memory(table, check_agreement):
    table = table.assign(y=np.where(table["y"], "ill", ["well", "unsure"] * 450), id=range(900))
    options = {"positive": "ill", "negative": "well", "ignore": "weight"}
    check_agreement(on_dask(table, **options), table, **options)


def test_a_column_for_each_class_is_one_model(table, check_agreement):
    chance = 1 / (1 + np.exp(-table["a"] / 50))
    table = pd.DataFrame(
        {"y": np.where(table["y"], "yes", "no"), ".pred_no": 1 - chance, ".pred_yes": chance}
    )
    check_agreement(on_dask(table, positive="yes"), table, positive="yes")


def test_partitions_may_differ_in_dtype(table, check_agreement):
    table = table.drop(columns="weight")
    parts = [table.iloc[:400].astype(int), table.iloc[400:].add([0, 0.5, 0.25])]
    check_agreement(on_dask(parts), pd.concat(parts))


def test_the_scale_of_weights_changes_nothing(table, check_agreement):
    result = on_dask(table.assign(weight=table["weight"] * 1e200), weights="weight")
    check_agreement(result, table, weights="weight")


@pytest.mark.parametrize("weighted", [False, True])
def test_sampled_curves_follow_the_whole_ones(check_agreement, weighted):
    labels, scores = scored(5, rows=20_000)
    table = pd.DataFrame({"y": labels, **scores, "weight": 1.0 + np.arange(20_000) % 4})
    options = {"weights" if weighted else "ignore": "weight"}
    result = pickle.loads(pickle.dumps(on_dask(table, **options)))
    assert len(pickle.dumps(result)) < 2_000_000
    expected = check_agreement(result, table, **options)._curves()
    bands = result._curves()
    assert list(bands.columns) == list(expected.columns)
    grid = np.linspace(0.1, 0.95, 30)
    for (model, curve), whole in expected.groupby(["model", "curve"]):
        thin = bands[(bands["model"] == model) & (bands["curve"] == curve)]
        for column in ("y", "lower", "upper"):
            heights = [np.interp(grid, points["x"], points[column]) for points in (thin, whole)]
            np.testing.assert_allclose(*heights, atol=0.005)


def test_a_shared_score_travels_as_two_tallies():
    labels, scores = np.arange(100_000) % 3 == 0, np.full(100_000, 0.5)
    pieces = tallies_by_range(labels, scores, None, np.array([0.5, 0.5]), np.empty(100_000, "u4"))
    assert [piece.tallies.signed_rows.tolist() for piece in pieces] == [[33_334, -66_666], [], []]


def test_ranges_are_even_when_each_partition_is_sorted(monkeypatch):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 100)
    monkeypatch.setattr(source, "_SAMPLED_IN_ALL", 100)
    scores = np.sort(np.random.default_rng(2).random((40, 2000)))
    frame = frame_of([pd.DataFrame({"y": np.arange(2000) % 2, "a": own}) for own in scores])
    surveyed = source.surveyed(
        frame_partitions(frame), dask_request(label="y"), cluster.compute_quietly
    )
    cuts = range_cuts(surveyed, 0, 40)
    assert np.bincount(cuts.searchsorted(scores.ravel())).max() < 1.5 * scores.size / 40


def test_counts_pass_two_to_the_31(table):
    labels, scores = table["y"].to_numpy(bool), np.sign(table["a"].to_numpy())
    copies, areas = 3_000_000, find_metrics(None)

    def repeated(piece):
        tallies = piece.tallies._replace(signed_rows=piece.tallies.signed_rows * np.int32(copies))
        return RangeTallies(tallies, piece.above * copies, piece.below * copies)

    pieces = tallies_by_range(labels, scores, None, np.ones(1), np.empty(900, "u4"))
    details = [range_detail([repeated(piece)] * 2, areas)[0] for piece in pieces]
    assert sum(detail.block[0, 1] for detail in details) > 2**31
    values = assembled(details, areas)[0]
    np.testing.assert_allclose(values, [aucdiff.score(labels, scores, m) for m in areas], 1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(a=t["a"].mask(t.index == 460)), "model 'a'.*row index 460"),
        (
            lambda t: t.assign(y=t["y"].mask(t.index % 300 == 299)),
            "label is missing.*299.*first of 3",
        ),
        (lambda t: t.assign(weight=t["weight"].mask(t.index == 800, -1)), "row index 800 is -1"),
        (lambda t: t.assign(y=t["y"].mask(t.index == 800, 2)), "Labels are 0, 1 and 2"),
        (lambda t: t.assign(y=1), "undefined on these rows"),
        (lambda t: t.assign(y=t.index == 1), "at least 2 positives"),
        (lambda t: t.assign(weight=t["y"]), "negative class has weight 0"),
        (lambda t: t.assign(a=t["a"].astype(object)), "Convert the column"),
        (lambda t: t.iloc[:0], "no rows"),
        (lambda t: t.drop(columns="b"), "no column 'b'"),
    ],
)
def test_bad_input(table, change, message):
    with pytest.raises(InputError, match=message):
        on_dask(change(table), scores=["a", "b"], weights="weight")


@pytest.mark.parametrize(
    "option", ["model", "row_id", "dataset", "fold", "cluster", "slices", "within", "where", "time"]
)
def test_other_designs_are_refused(table, option):
    with pytest.raises(InputError, match=f"{option}=.*not available on Dask"):
        on_dask(table, **{option: "weight"})


def test_limits_must_be_numbers(plain):
    with pytest.raises(InputError, match="table_memory must be a number of bytes"):
        on_dask(plain, "1GB")


def test_a_pandas_frame_is_refused(table):
    with pytest.raises(InputError, match="Expected a Dask DataFrame"):
        aucdiff.distributed.compare(table, label="y")


def test_without_dask_the_extra_is_named():
    script = (
        "import sys; sys.modules.update(dask=None, distributed=None)\n"
        "import aucdiff.distributed.comparing\n"
        "aucdiff.distributed.compare(None, label='y')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "aucdiff's 'dask' extra" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("missing", ["drop", "worst"])
def test_long_names_that_start_alike_keep_their_own_gaps(table, check_agreement, missing):
    table.loc[::13, "a"] = np.nan
    names = ["W" * 99 + ending for ending in "ab"]
    table = table.rename(columns=dict(zip("ab", names, strict=True)))
    options = {"scores": names, "missing": missing, "ignore": "weight"}
    check_agreement(on_dask(table, **options), table, **options)


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("metrics", [["rmse", "mse", "bias"], ["r2", "pearson"]])
def test_numeric_outcomes(table, check_agreement, weights, metrics):
    table = table.assign(y=1e6 + table["a"] + 40 * table["weight"]).add([0, 1e6, 1e6, 0])
    table.loc[::31, "y"] = table.loc[::37, "b"] = np.nan
    options = {"scores": ["a", "b"], "metrics": metrics, "missing": "drop"}
    options |= {"weights": weights} if weights else {"ignore": "weight"}
    check_agreement(on_dask(table, **options), table, outcome="numeric", **options)


def test_errors_about_a_quantile_lack_only_their_baseline(plain):
    table = plain.assign(y=plain["a"] + np.arange(900) % 7 / 3)
    found = on_dask(table, outcome="numeric")
    expected = aucdiff.compare(aucdiff.Predictions.from_frame(table, label="y", outcome="numeric"))
    pd.testing.assert_frame_equal(found.differences, expected.differences, rtol=1e-9)
    wanted = expected.estimates["baseline"].where(expected.estimates["metric"] == "rmse")
    pd.testing.assert_frame_equal(found.estimates, expected.estimates.assign(baseline=wanted))


@pytest.mark.parametrize("is_binary", [True, False])
def test_graded_rows(plain, check_agreement, is_binary):
    table = plain[["a", "b"]] > 0 if is_binary else plain[["a", "b"]] / 7
    result = on_dask(table, label=None, metrics="mean")
    check_agreement(result, table, label=None, outcome="graded", metrics="mean")


@pytest.mark.parametrize(("label", "metric"), [(0, "brier"), (1, "recall"), (0, "specificity")])
def test_metrics_that_need_one_class(plain, check_agreement, label, metric):
    table = plain.assign(y=label, a=expit(plain["a"] / 100), b=expit(plain["b"] / 100))
    check_agreement(on_dask(table, metrics=metric), table, metrics=metric)


def test_narrow_scores_at_the_threshold_are_called(plain, check_agreement):
    votes = np.round(expit(plain["a"] / 100), 1)
    table = plain.assign(a=votes.astype("f"), b=votes.astype("e"))
    options = {"metrics": ["recall@threshold=0.7", "recall@threshold=0.4"]}
    check_agreement(on_dask(table, **options), table, **options)


def test_a_copy_at_half_precision_is_known_as_one(check_agreement):
    labels, scores = scored(4, rows=3000)
    old = expit(scores["a"])
    moved = np.where(np.arange(3000) == 1500, 0.999, old)
    table = pd.DataFrame({"y": labels, "old": old, "half": old.astype("e"), "moved": moved})
    options = {"metrics": ["roc_auc", "brier"], "reference": "old", "margin": {"brier": 0.01}}
    result = on_dask(table, **options)
    check_agreement(result, table, **options)
    assert [note for note in result.notes if "copy" in note and "'half'" in note]
    assert not [note for note in result.notes if "'moved'" in note]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "spearman"}, "spearman is not available on Dask"),
        ({"logits": True}, "apply the sigmoid"),
        ({"label": None, "metrics": "mean", "positive": "C"}, "Convert the words"),
        ({"label": None, "metrics": "pass@3"}, "tries|attempt|neither"),
        ({"label": None, "metrics": "pass@1"}, "neither 0 nor 1"),
        ({"outcome": "numeric", "metrics": "roc_auc"}, "roc_auc needs classes"),
    ],
)
def test_what_dask_cannot_do(plain, options, message):
    with pytest.raises(InputError, match=message):
        on_dask(plain, scores=["a", "b"], **options)


def test_a_constant_label_has_no_r2(plain):
    with pytest.raises(InputError, match="r2"):
        on_dask(plain.assign(y=2.5), metrics="r2")


@pytest.mark.parametrize("outcome", [None, "numeric", "graded"])
def test_the_words_are_those_of_memory(plain, outcome):
    metric = {None: "roc_auc", "numeric": "rmse", "graded": "mean"}[outcome]
    label, table = ("y", plain) if outcome != "graded" else (None, plain[["a", "b"]] / 7)
    predictions = aucdiff.Predictions.from_frame(table, label=label, outcome=outcome)
    result = on_dask(table, label=label, metrics=metric)
    assert result.to_text(verbose=True) == aucdiff.compare(predictions, metrics=metric).to_text(
        True
    )
    assert result.to_html() and result.to_json()


def test_a_class_may_lose_all_its_rows(plain, check_agreement):
    plain = plain.assign(a=expit(plain["a"] / 100).mask(plain["y"] == 1), b=0.3)
    options = {"scores": ["a", "b"], "missing": "drop", "metrics": "brier"}
    check_agreement(on_dask(plain, **options), plain, **options)
