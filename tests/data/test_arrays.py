import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from aucdiff import InputError, Predictions
from aucdiff.data.arrays import two_class_arrays
from aucdiff.data.numbers import to_numbers

TRAPS = json.loads((Path(__file__).parents[1] / "reference" / "traps.json").read_text())
TRAPS = {trap["id"]: trap for trap in TRAPS}
LABELS = [1, 0, 1, 0, 0]
FLAGS = [True, False, True, False, False]
SCORES = [4, 1, 3, 3, 0]


def through_predictions(labels, scores, positive=None, weights=None):
    predictions = Predictions(labels, scores, positive=positive, weights=weights)
    ((column,),) = predictions.scores.values()
    return predictions.labels, column, predictions.weights


@pytest.fixture(params=[two_class_arrays, through_predictions])
def convert(request):
    return request.param


def ranks(values):
    return np.unique(values, return_inverse=True)[1].tolist()


CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "numpy": np.array,
    "object": lambda x: np.array(x, dtype=object),
    "strided": lambda x: np.repeat(x, 2)[::2],
    "column": lambda x: np.array(x)[:, None],
    "masked": np.ma.masked_array,
    "pandas": pd.Series,
    "pandas frame": lambda x: pd.DataFrame({"x": x}),
    "pandas index": pd.Index,
    "nullable": lambda x: pd.Series(x).convert_dtypes(),
    "pandas arrow": lambda x: pd.Series(x).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda x: pd.Series(x, dtype="category"),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": lambda x: pa.chunked_array([x[:2], x[2:]]),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(
    ("labels", "positive"), [(LABELS, None), (FLAGS, None), (list("ynynn"), "y")]
)
def test_every_container_gives_the_same_arrays(convert, container, labels, positive):
    flags, column, weights = convert(
        container(labels), container(SCORES), positive, container([1.0, 2.0, 0.0, 1.0, 1.0])
    )
    assert flags.dtype == bool and flags.tolist() == FLAGS
    assert column.tolist() == SCORES
    assert weights.dtype == np.float64 and weights.tolist() == [1, 2, 0, 1, 1]
    assert all(a.flags.c_contiguous and not a.flags.writeable for a in (flags, column, weights))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("i1", "i8"),
        ("u4", "i8"),
        ("u8", "u8"),
        (">i8", "i8"),
        ("f2", "f4"),
        ("f4", "f4"),
        (">f8", "f8"),
        ("g", "f8"),
    ],
)
def test_every_real_dtype(convert, given, kept):
    flags, column, _ = convert(np.array(LABELS, given), np.array(SCORES, given))
    assert (flags.tolist(), column.tolist(), column.dtype) == (FLAGS, SCORES, np.dtype(kept))


@pytest.mark.parametrize(
    "scores",
    [
        1 + np.finfo(np.longdouble).eps * np.array(SCORES, np.longdouble),
        [2**53 + s for s in SCORES],
        [2**70 + s for s in SCORES],
        [2**53 + 2, 1.5, 2**53 + 1, 2**53 + 1, -1],
        np.array(SCORES, np.uint64) + np.uint64(2**63),
        [Decimal(f"0.1000000000000000000{s}") for s in SCORES],
        pl.Series([2**70 + s for s in SCORES], dtype=pl.Int128),
        [np.inf, 1, 3, 3, -np.inf],
    ],
)
def test_conversion_keeps_ranks_and_ties(convert, scores):
    assert ranks(convert(LABELS, scores)[1]) == ranks(SCORES)


def test_fitting_arrays_are_neither_copied_nor_changed_for_one_number():
    labels, scores, weights = np.array(FLAGS), np.array(SCORES, np.float32), np.ones(5)
    for given in [(labels, scores, None), (labels, scores, weights)]:
        results = two_class_arrays(given[0], given[1], None, given[2])
        for before, after in zip(given, results, strict=True):
            assert before is None or (np.shares_memory(before, after) and before.flags.writeable)


def test_torch_tensors(convert):
    torch = pytest.importorskip("torch")
    for dtype in (torch.bfloat16, torch.float16, torch.float32):
        scores = torch.tensor(SCORES, dtype=dtype, requires_grad=True)
        flags, column, _ = convert(torch.tensor(LABELS), scores[:, None])
        assert (flags.tolist(), column.tolist(), column.dtype) == (FLAGS, SCORES, np.float32)


@pytest.mark.parametrize(
    ("name", "positive", "answer"),
    [
        ("int64-above-2^53", None, None),
        ("string-labels-alphabet", "cancer", "positive=cancer"),
        ("labels-1-2", 2, "positive=2"),
        ("labels-minus1-plus1", None, None),
        ("predict-proba-two-columns", None, None),
    ],
)
def test_traps_with_an_answer(convert, name, positive, answer):
    given, right = TRAPS[name]["input"], TRAPS[name]["right"]
    flags, column, _ = convert(given["labels"], given["scores"], positive)
    assert roc_auc_score(flags, ranks(column)) == pytest.approx(right.get(answer, right)["roc_auc"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nan-score", r"model.* in 1 row, first at row index 1\."),
        ("string-labels-alphabet", r"'cancer' and 'healthy'.*with positive=\."),
        ("labels-1-2", "Labels are 1 and 2"),
        ("negative-weights", "weight at row index 3 is -2"),
    ],
)
def test_traps_that_are_refused(convert, name, message):
    given = TRAPS[name]["input"]
    with pytest.raises(InputError, match=message):
        convert(
            np.array(given["labels"]), np.array(given["scores"], float), None, given.get("weights")
        )


def test_series_are_aligned_on_their_index(convert):
    given = TRAPS["pandas-index-misaligned"]["input"]
    labels, scores = (pd.Series(given[k]["values"], given[k]["index"]) for k in given)
    assert roc_auc_score(*convert(labels, scores)[:2]) == 1
    with pytest.raises(InputError, match="index of the scores differs"):
        convert(labels, scores.reset_index(drop=True))
    with pytest.raises(InputError, match="index of the weights differs"):
        convert(labels.to_numpy(), scores, None, labels + 1)


@pytest.mark.parametrize(
    "scores",
    [
        [4, None, 3, 3, 0],
        [4, pd.NA, 3, 3, 0],
        np.ma.masked_equal(SCORES, 1),
        pd.Series([4, None, 3, 3, 0], dtype="Int64"),
        pl.Series([4, None, 3, 3, 0]),
        pa.array([4, None, 3, 3, 0]),
    ],
)
def test_each_kind_of_missing_score(convert, scores):
    with pytest.raises(InputError, match="1 row, first at row index 1"):
        convert(LABELS, scores)


@pytest.mark.parametrize("gap", [None, float("nan"), pd.NA])
@pytest.mark.parametrize("labels", [LABELS, list("ynynn")])
def test_a_missing_label_is_not_a_class(convert, labels, gap):
    with pytest.raises(InputError, match="label is missing in 1 row, first at row index 4"):
        convert([*labels[:4], gap], SCORES, labels[0])


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (LABELS, "1"),
        (LABELS, "1.0"),
        (FLAGS, "TRUE"),
        (FLAGS, 1),
        (list("10100"), None),
        (["Poor", "Good", "Poor", "Good", "Good"], "poor"),
        (np.array(list("ynynn"), "S"), "y"),
        (list("aAaAA"), "a"),
        ([0, 1, 0, 1, 1], 0),
        (pd.Categorical([1, 2, 1, 2, 2]), 1),
    ],
)
def test_the_positive_class_matches_as_people_expect(convert, labels, positive):
    assert convert(labels, SCORES, positive)[0].tolist() == FLAGS


def test_the_positive_column_of_a_table(convert):
    p = np.array(SCORES) / 4
    labels = pd.Categorical(list("ynynn"), categories=["y", "n"])
    for table in (
        np.c_[1 - p, p],
        pd.DataFrame(np.c_[1 - p, p]),
        pl.DataFrame({"y": p, "n": 1 - p}),
    ):
        assert convert(labels, table, "y")[1].tolist() == p.tolist()
        assert convert(labels, table, "n")[1].tolist() == (1 - p).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LABELS, SCORES[:4]), "5 for the labels, but 4"),
        ((np.array(LABELS), np.ones(4)), "5 for the labels, but 4"),
        (([], []), "no rows"),
        ((["ill"] * 5, SCORES), "no second class"),
        ((LABELS, SCORES, 7), "No row has the positive class 7: the labels are 0 and 1"),
        ((np.linspace(0, 1, 5), LABELS), "look like scores"),
        ((np.arange(60_000), np.ones(60_000), 1), "limit is 25,000 classes"),
        ((["y", "n", "Y ", "n", "n"], SCORES, "y"), "differ only in spelling"),
        ((LABELS, [1, 2, "oops", 4, 5]), "row index 2 holds 'oops'"),
        ((LABELS, np.ones(5, complex)), "real numbers"),
        ((LABELS, np.c_[SCORES, SCORES]), "do not sum to 1"),
        ((LABELS, np.ones((5, 3))), "3 columns"),
        (("label", "score"), "one value per row"),
        ((LABELS, SCORES, None, [0, 1, 0, 1, 1]), "positive class has weight 0"),
        ((LABELS, SCORES, None, [1, np.inf, 1, 1, 1]), "must be finite"),
        ((LABELS, SCORES, None, [1, None, 1, 1, 1]), "weight is missing at row index 1"),
    ],
)
def test_refusals(convert, arguments, message):
    with pytest.raises(InputError, match=message):
        convert(*arguments)


def test_pandas_is_not_imported():
    code = (
        "import sys; from aucdiff.data.arrays import two_class_arrays as f;"
        "f(['a', 'b'], [[0.4, 0.6], [0.3, 0.7]], 'a', [1, 2]); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [40, 600_000])
@pytest.mark.parametrize("value", [np.nan, -np.nan, -0.0, -1e-30, 1.5, np.inf, -np.inf])
def test_the_span_that_copying_finds_holds_every_value(dtype, rows, value):
    given = np.linspace(0, 1, rows, dtype=dtype)
    given[-3] = value
    column = to_numbers(given, "the scores")
    assert np.array_equal(column.values, given, equal_nan=True)
    assert (column.missing is not None) == np.isnan(value)
    assert column.spans_at_most(0, 1) == (value == 0)
    assert column.first_outside(0, 1) == (rows - 3 if value < 0 or value > 1 else None)


def test_a_value_behind_a_mask_is_not_judged():
    observed = np.ma.masked_invalid([1.0, np.inf, 3.0])
    predictions = Predictions(observed, [1, 2, 4], outcome="numeric", missing="drop")
    assert predictions.outcome.observed.tolist() == [1, 3]


@pytest.mark.parametrize("dtype", ["<i8", ">i8", "u8"])
def test_many_wide_ids_keep_their_rows(dtype):
    ids = (np.random.default_rng(0).integers(0, 50, 30_000) * 10**15).astype(dtype)
    cluster = Predictions(np.arange(30_000) % 2, ids, cluster=ids).cluster
    assert len(cluster.names) == 50 and (cluster.names[cluster.codes] == ids).all()
