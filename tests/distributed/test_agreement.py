"""The arithmetic over ranges, on Dask's scheduler without workers."""

import pickle
import subprocess
import sys
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import aucdiff
from aucdiff import InputError
from aucdiff.comparison.settings import Settings
from aucdiff.distributed.plan import Plan
from aucdiff.distributed.ranges import replies
from aucdiff.distributed.spread import outcome
from aucdiff.distributed.survey import Columns, survey
from aucdiff.distributed.tallies import letters_to_ranges
from tests.samples import scored


def on_dask(parts, task_rows=1, **options):
    if isinstance(parts, pd.DataFrame):
        cuts = [0, 0, 3, 200, 200, 450, 700, len(parts)]
        parts = [parts.iloc[start:stop] for start, stop in pairwise(cuts)]
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        frame = dd.from_map(
            lambda k: parts[k], range(len(parts)), meta=parts[-1].iloc[:0], enforce_metadata=False
        )
        return aucdiff.distributed.compare(frame, label="y", task_rows=task_rows, **options)


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("xlim", [None, (0, 0.2), (0.3, 0.65), (0.5, 1)])
def test_areas_and_tests_are_those_in_memory(table, check_agreement, weights, xlim):
    options = {"weights": weights, "xlim": xlim, "margin": 0.01}
    check_agreement(on_dask(table, **options), table, **options)


@pytest.mark.parametrize("task_rows", [600, None])
def test_partitions_may_be_joined(table, check_agreement, task_rows):
    options = {"metrics": "pr_auc", "reference": "a", "level": 0.9}
    check_agreement(on_dask(table, task_rows, **options), table, **options)


@pytest.mark.parametrize("by", ["y", "a"])
def test_sorted_rows_leave_partitions_with_one_class_or_range(table, check_agreement, by):
    table = table.sort_values(by)
    check_agreement(on_dask(table), table)


@pytest.mark.parametrize("xlim", [None, (0.1, 0.5)])
def test_awkward_scores(table, check_agreement, xlim):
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
    check_agreement(on_dask(table, **options), table, **options)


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
    table = pd.DataFrame({"y": labels, "a": a, "same": np.exp(a), "swapped": swapped})
    result = on_dask(table, reference="a")
    check_agreement(result, table, reference="a")
    assert (result.differences["verdict"] == "same ranking").tolist() == [True, True, False, False]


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
    table["fold"] = table["id"] % 5
    result = on_dask(table, positive="ill")
    check_agreement(result, table, positive="ill")
    assert len(result.notes) == 3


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
def test_thinned_curves_follow_the_whole_ones(check_agreement, weighted):
    labels, scores = scored(5, rows=20_000)
    table = pd.DataFrame({"y": labels, **scores, "weight": 1.0 + np.arange(20_000) % 4})
    options = {"scores": ["a", "b"], "weights": "weight" if weighted else None}
    result = pickle.loads(pickle.dumps(on_dask(table, **options)))
    assert len(pickle.dumps(result)) < 500_000
    expected = check_agreement(result, table, **options)._curve_bands()
    bands = result._curve_bands()
    assert list(bands.columns) == list(expected.columns)
    grid = np.linspace(0.1, 0.95, 30)
    for (model, curve), whole in expected.groupby(["model", "curve"]):
        thin = bands[(bands["model"] == model) & (bands["curve"] == curve)]
        for column in ("y", "lower", "upper"):
            heights = [np.interp(grid, points["x"], points[column]) for points in (thin, whole)]
            np.testing.assert_allclose(*heights, atol=0.005)


def test_a_shared_score_travels_as_two_tallies():
    rows = pd.DataFrame({"positive": np.arange(100_000) % 3 == 0, "0": np.full(100_000, 0.5)})
    letters = list(letters_to_ranges(rows, [np.array([0.5, 0.5])], 0))
    assert [letter.tallies[0].rows.tolist() for letter in letters] == [[33_334, -66_666], [], []]


def test_ranges_are_even_when_each_partition_is_sorted():
    scores = np.sort(np.random.default_rng(2).random((200, 400)))
    columns = Columns("y", {"a": "a"}, None, "error")
    parts = [pd.DataFrame({"y": np.arange(400) % 2, "a": own}) for own in scores]
    surveys = [survey(part, columns, 30, number) for number, part in enumerate(parts)]
    (cuts,) = Plan.settled(surveys, columns, 1).cuts(surveys, 50)
    assert np.bincount(cuts.searchsorted(scores.ravel())).max() < 1.5 * scores.size / 50


def test_counts_pass_two_to_the_31(table):
    rows = pd.DataFrame({"positive": table["y"] > 0, "0": np.sign(table["a"])})
    copies, settings, pairs = 3_000_000, Settings.checked(), np.empty((0, 2), int)

    def repeated(letter):
        tallies = [t._replace(rows=t.rows.astype(np.int32) * copies) for t in letter.tallies]
        sums = {"above": letter.above * copies, "power_sums": letter.power_sums * copies}
        return letter._replace(tallies=tallies, **sums)

    sent = [list(map(repeated, letters_to_ranges(rows, [np.ones(1)], k))) for k in range(2)]
    answers = [next(replies([own[k] for own in sent], settings, pairs, k)) for k in range(2)]
    found = outcome(answers, settings, pairs, 0)
    assert found.findings.power_sums[0, 1] > 2**31
    expected = [area(rows["positive"], rows["0"]) for area in (aucdiff.roc_auc, aucdiff.pr_auc)]
    np.testing.assert_allclose(found.areas[0], expected, rtol=1e-12)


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
        (lambda t: t.assign(y=1), "no negative class"),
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


@pytest.mark.parametrize("option", ["model", "row_id", "dataset", "fold", "cluster"])
def test_other_designs_are_refused(table, option):
    with pytest.raises(InputError, match=f"{option}=.*not available on Dask"):
        on_dask(table, **{option: "weight"})


def test_a_pandas_frame_is_refused(table):
    with pytest.raises(InputError, match="Expected a Dask DataFrame"):
        aucdiff.distributed.compare(table, label="y")


def test_without_dask_the_extra_is_named():
    script = (
        "import sys; sys.modules.update(dask=None, distributed=None, pyarrow=None)\n"
        "import aucdiff.distributed.files\n"
        "aucdiff.distributed.compare(None, label='y')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "aucdiff's 'dask' extra" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("missing", ["drop", "worst"])
def test_long_names_that_start_alike_keep_their_own_gaps(table, check_agreement, missing):
    table.loc[::13, "a"] = np.nan
    names = ["W" * 99 + ending for ending in "ab"]
    table = table.rename(columns=dict(zip("ab", names, strict=True)))
    options = {"scores": names, "missing": missing}
    check_agreement(on_dask(table, **options), table, **options)
