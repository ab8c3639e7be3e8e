"""Passes and the shuffle on worker processes, which these tests start on loopback."""

from dataclasses import replace
from pathlib import Path

import dask
import dask.dataframe as dd
import psutil
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from scipy.special import expit

import aucdiff
from aucdiff.distributed import passes
from aucdiff.distributed.cluster import compute_quietly, local_cluster
from aucdiff.distributed.comparing import dask_request
from aucdiff.distributed.measuring import compare_partitions
from aucdiff.distributed.partitions import frame_partitions
from aucdiff.distributed.source import surveyed
from aucdiff.results.settings import Settings


@pytest.fixture
def client():
    """Afresh for each test, since a worker that was stopped is not always replaced."""
    with local_cluster(n_workers=2) as workers, Client(workers) as client:
        yield client


def test_passes_leave_nothing_on_the_workers(client, table, check_agreement, monkeypatch):
    monkeypatch.setattr(passes, "_PIECE_BYTES", 20_000)
    table = table.assign(a=expit(table["a"] / 100), b=expit(table["b"] / 100))
    own = aucdiff.mean_metric("miss", lambda is_positive, scores: abs(is_positive - scores))
    options = {"weights": "weight", "metrics": ["roc_auc", own, "calibration_slope"]}
    result = aucdiff.distributed.compare(dd.from_pandas(table, npartitions=9), label="y", **options)
    check_agreement(result, table, **options)
    assert not any(client.run(lambda: len(passes._in_progress) + len(passes._arriving)).values())
    for folder in client.run(lambda dask_worker: dask_worker.local_directory).values():
        assert not any(path.is_file() for path in Path(folder).rglob("*"))


@pytest.mark.parametrize(("memory", "task"), [(None, "_visit"), (0, "shuffle-barrier")])
def test_a_worker_may_stop_midway(client, table, check_agreement, memory, task):
    processes, stopped = client.run(lambda: psutil.Process().pid), []

    class StopOne(SchedulerPlugin):
        """Acts once a worker holds part of a total, or of the mail."""

        def transition(self, key, start, finish, *args, **details):
            if not stopped and finish == "memory" and task in str(key):
                stopped.append(details["worker"])
                psutil.Process(processes[details["worker"]]).kill()

    client.cluster.scheduler.add_plugin(StopOne())
    frame, options = dd.from_pandas(table, npartitions=12), {"weights": "weight"}
    limits = {"table_memory": memory, "task_rows": 1}
    result = aucdiff.distributed.compare(frame, label="y", **limits, **options)
    check_agreement(result, table, **options)
    assert stopped
    assert stopped[0] not in client.nthreads()


def test_a_worker_may_stop_while_it_is_sent_its_tables(client, table, check_agreement, monkeypatch):
    _, doomed = client.run(lambda: psutil.Process().pid).values()

    def receive_or_stop(*arguments):
        if psutil.Process().pid == doomed:
            psutil.Process().kill()
        from aucdiff.distributed import passes

        passes._receive(*arguments)

    monkeypatch.setattr(passes, "_receive", receive_or_stop)
    frame = dd.from_pandas(table, npartitions=4)
    result = aucdiff.distributed.compare(frame, label="y", weights="weight")
    check_agreement(result, table, weights="weight")
    assert doomed not in client.run(lambda: psutil.Process().pid).values()


def test_an_adaptive_cluster_may_have_no_worker_left(table, check_agreement):
    frame, request = dd.from_pandas(table, npartitions=2), dask_request(label="y", weights="weight")
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    options |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    source = surveyed(
        frame_partitions(frame),
        request,
        lambda tasks: dask.compute(*tasks, scheduler="synchronous"),
    )
    with LocalCluster(n_workers=0, **options) as workers, Client(workers):
        workers.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1)
        result = compare_partitions(replace(source, compute=compute_quietly), Settings.checked())
    check_agreement(result, table, weights="weight")
