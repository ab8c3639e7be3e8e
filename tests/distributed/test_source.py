"""Partitions read as the whole table does in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from aucdiff import InputError, Predictions, read
from aucdiff.distributed import partitions
from aucdiff.distributed.comparing import dask_request
from aucdiff.distributed.partitions import frame_partitions
from aucdiff.distributed.source import surveyed

RNG = np.random.default_rng(0)
ROWS = 600
Y = (RNG.random(ROWS) < 0.04).astype(int)
P, Q = np.round(1 / (1 + np.exp(0.5 - Y - RNG.normal(size=(2, ROWS)))), 4)
FRAME = pd.DataFrame({"y": Y, "p": P, "q": Q})
GAPS = np.arange(ROWS) % 50 == 7


def compute(tasks):
    compute.passes += 1
    return dask.compute(*tasks, scheduler="synchronous")


def source_of(data, **options):
    compute.passes, request = 0, dask_request(label="y", **options)
    if isinstance(data, pd.DataFrame):
        return surveyed(frame_partitions(dd.from_pandas(data, npartitions=3)), request, compute)
    return surveyed(partitions.file_partitions(data, request), request, compute)


def assert_alike(source, expected):
    parts = [source.plan.clean(part) for part in compute(source.partitions)]
    assert source.study.models == expected.models and source.outcome.positive == expected.positive
    assert np.concatenate([part.is_positive for part in parts]).tolist() == expected.labels.tolist()
    assert source.rows.sum(axis=0).tolist() == [expected.labels.sum(), (~expected.labels).sum()]
    for k, model in enumerate(source.study.models):
        scores, (wanted,) = (
            np.concatenate([part.scores[k] for part in parts]),
            expected.scores[model],
        )
        assert np.array_equal(*(np.unique(own, return_inverse=True)[1] for own in (scores, wanted)))
        for cut in (-1, 0.5, P[3], 2):
            called = scores >= source.plan.scales[model].threshold(cut)
            assert np.array_equal(called, wanted >= expected.stored_threshold(model, cut))
        assert source.obstacles_against(model) == expected.obstacles_against(model)
    assert (source.study.reading, source.study.dropped) == (expected.reading, expected.dropped)
    assert source.notes == list(expected.notes)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME.assign(id=range(ROWS), new=np.nan), {}),
        (FRAME.assign(y=np.where(GAPS, -1, Y)), {"positive": 1, "negative": 0}),
        (FRAME.assign(p=np.where(GAPS, np.nan, P)), {"missing": "drop"}),
        (FRAME.assign(p=np.where(GAPS, np.nan, P)), {"missing": "worst", "lower_is_positive": "p"}),
        (FRAME.assign(q=(Q * 9).astype(int)), {"lower_is_positive": "q"}),
        (pd.DataFrame({"y": Y, "p_0": 1 - P, "p_1": P}), {}),
        (pd.DataFrame({"y": Y, "a": P > 0.5}), {}),
        (pd.DataFrame({"y": Y, "a": P > 0.5, "c": np.maximum(P, 1 - P)}), {"predicted_class": "a"}),
    ],
)
def test_frames_and_files(frame, options, tmp_path, monkeypatch):
    assert_alike(source_of(frame, **options), Predictions.from_frame(frame, label="y", **options))
    monkeypatch.setattr(partitions, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(partitions, "BLOCK_ROWS", 200)
    frame.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=100)
    for path in map(str, tmp_path.iterdir()):
        source, expected = source_of([path], **options), read(path, label="y", **options)
        assert_alike(source, expected)
        assert len(source.partitions) > 1 and source.study.inputs() == expected.inputs()


def test_clean_data_take_one_pass_that_keeps_the_rare_class():
    source = source_of(FRAME)
    assert compute.passes == 1
    assert (
        np.concatenate([rows.scores[0] for rows in source.uncommon]).tolist() == P[Y > 0].tolist()
    )


@pytest.mark.parametrize(
    "column", [np.arange(ROWS) % 5, [f"u{k // 3}" for k in range(ROWS)], np.where(Y, 1, 20)]
)
def test_a_lost_design_is_refused(column):
    with pytest.raises(InputError, match=r"'zz'.*ignore="):
        source_of(FRAME.assign(zz=column), scores="p")


def test_a_partition_key_is_no_model(tmp_path):
    FRAME.assign(day=np.arange(ROWS) // 150).to_parquet(tmp_path, partition_cols=["day"])
    assert source_of([str(tmp_path)]).study.models == ("p", "q")
    request = dask_request(label="y")
    assert surveyed(frame_partitions(dd.read_parquet(tmp_path)), request, compute).study.models == (
        "p",
        "q",
    )
