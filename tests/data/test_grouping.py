import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from aucdiff import InputError
from aucdiff.data.grouping import group

TEXT_CONTAINERS = [
    list,
    np.array,
    lambda x: np.array(x, np.dtypes.StringDType()),
    lambda x: pd.Series(x, dtype=object),
    lambda x: pd.Series(x, dtype="string"),
    pl.Series,
    lambda x: pl.Series(x, dtype=pl.Categorical),
    pa.array,
    lambda x: pa.array(x).dictionary_encode(),
    lambda x: pa.chunked_array([x[:1], x[1:]]),
]


@pytest.mark.parametrize("container", TEXT_CONTAINERS)
def test_text_is_sorted(container):
    grouping = group(container(["b", "c", "a", "b"]), "the sites")
    assert grouping.names.tolist() == ["a", "b", "c"]
    assert grouping.codes.dtype == np.int32 and grouping.codes.tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize("container", [TEXT_CONTAINERS[0], *TEXT_CONTAINERS[3:]])
def test_a_missing_value_is_refused(container):
    with pytest.raises(InputError, match="the sites in 1 row, first at row index 2"):
        group(container(["b", "c", None, "b"]), "the sites")


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["a", "z"], categories=["z", "unused", "a"]),
        pl.Series(["a", "z"], dtype=pl.Enum(["z", "unused", "a"])),
        pa.array(pd.Categorical(["a", "z"], categories=["z", "unused", "a"], ordered=True)),
    ],
)
def test_categories_keep_their_order(values):
    grouping = group(values, "the sites")
    assert (grouping.names.tolist(), grouping.codes.tolist()) == (["z", "a"], [1, 0])


@pytest.mark.parametrize("rows", [50, 60_000])
@pytest.mark.parametrize(
    "spell",
    [
        lambda k: (k % 256 - 128).astype(np.int8),
        lambda k: k * 10**12 - 7,
        lambda k: k.astype(np.uint64) + np.uint64(2**63),
        lambda k: np.where(k % 2, -0.0, 0.0) + np.where(k % 3, k / 7, -0.0),
        lambda k: k.astype(str),
        lambda k: k.astype("S7"),
        lambda k: k.astype("datetime64[D]"),
        lambda k: k > 5,
    ],
)
def test_codes_match_numpy(rows, spell):
    values = spell(np.random.default_rng(0).integers(0, rows // 2, rows))
    names, codes = np.unique(values, return_inverse=True)
    grouping = group(values, "the ids")
    assert np.array_equal(grouping.names, names) and np.array_equal(grouping.codes, codes)


@pytest.mark.parametrize("rows", [[7, 3, 7], list(range(50, 0, -2))])
def test_take_leaves_out_unused_names(rows):
    part = group(np.arange(100) * 2, "the ids").take(np.array(rows))
    assert part.names.tolist() == sorted({2 * row for row in rows})
    assert part.names[part.codes].tolist() == [2 * row for row in rows]
