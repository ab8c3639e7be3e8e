import numpy as np
import pandas as pd
import pytest

from aucdiff.data.keyed_tables import keyed_table, ragged_table


@pytest.mark.parametrize(
    "sites",
    [
        np.array([3, 7]),
        np.array(["north", "south"], object),
        np.array([1, "b"], object),
        np.array(["2024-01-01", "2025-01-01"], "datetime64[s]"),
        np.array([f"site {k}" for k in range(300)]),
    ],
)
def test_a_table_is_what_pandas_would_make(sites):
    values = np.arange(2.0 * len(sites)).reshape(2, -1)
    words = np.array([["up"], ["down"]], object)
    table = keyed_table(
        [{"model": ("a", "b")}, {"dataset": sites}],
        {"x": values, "n": 5, "verdict": words, "y": 1.5},
    )
    expected = {
        "model": ["a"] * len(sites) + ["b"] * len(sites),
        "dataset": np.tile(sites, 2),
        "x": values.ravel(),
        "n": 5,
        "verdict": ["up"] * len(sites) + ["down"] * len(sites),
        "y": 1.5,
    }
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected), check_index_type=True)


def test_changing_a_table_changes_no_other():
    values = np.array([0.5, 0.6])

    def made():
        return keyed_table([{"model": ("a", "b")}], {"auc": values})

    first, before = made(), made().to_dict()
    first.loc[0] = "changed", 0.0
    first.columns.name = first.index.name = "named"
    first.insert(0, "more", 1)
    again = made()
    assert again.to_dict() == before and again.columns.name is again.index.name is None


def test_keys_head_their_own_rows():
    lengths = [np.array([7, 0]), np.array([4, 1])]
    parts = [{"x": np.arange(7.0)}, {"x": np.arange(5.0)}]
    table = ragged_table([{"model": ("a", "b")}, {"fold": np.array([1, 2])}, {}], lengths, parts)
    expected = {"model": list("aaaaaaabbbbb"), "fold": [1] * 11 + [2], "x": np.r_[0.0:7, 0:5]}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))
