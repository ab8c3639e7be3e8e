"""Time two models on Parquet files of 3 times the workers' memory, beside the in-memory time.

Run `python -m benchmarks.dask_scale`. Both times include reading. The files go in a temporary
folder, which is removed. With the defaults, they and the shuffle need about 40 GB of disk.
"""

import argparse
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

import aucdiff
from aucdiff.distributed.cluster import local_cluster
from benchmarks.timing import inputs

TARGET = 5
COLUMNS = {"label": "y", "scores": ["m0", "m1"]}


def write_files(folder, least_bytes, file_rows):
    """Files of distinct float64 scores, which neither compress nor tie."""
    files, size = [], 0
    while size < least_bytes:
        labels, scores = inputs(file_rows, seed=len(files))
        files.append(folder / f"{len(files):05}.parquet")
        pq.write_table(pa.table({"y": labels, **scores}), files[-1], use_dictionary=False)
        size += files[-1].stat().st_size
    return files, size


def in_memory(files):
    table = pq.read_table(files)
    predictions = aucdiff.Predictions.from_frame(table, **COLUMNS)
    del table
    return aucdiff.compare(predictions)


def on_dask(files):
    return aucdiff.distributed.compare(dd.read_parquet(files), **COLUMNS)


def cpu_seconds(client):
    workers = [] if client is None else client.run(time.process_time).values()
    return time.process_time() + sum(workers)


def timed(name, call, files, file_rows, client=None):
    """Print the cost of a call, and return its result and its nanoseconds a row."""
    cpu, start = cpu_seconds(client), time.perf_counter()
    result = call(files)
    seconds, cpu = time.perf_counter() - start, cpu_seconds(client) - cpu
    rows = len(files) * file_rows
    cells = [
        name,
        f"{rows:,}",
        f"{seconds:.1f} s",
        *(f"{t / rows * 1e9:.0f} ns" for t in (seconds, cpu)),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return result, seconds / rows * 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--worker-mb", type=int, default=1200, help="each worker's memory limit")
    parser.add_argument("--ratio", type=float, default=3, help="the files' size over all of that")
    parser.add_argument("--file-rows", type=int, default=1_000_000)
    parser.add_argument("--in-memory-files", type=int, default=50, help="how many of the files")
    options = parser.parse_args()
    limit, file_rows = options.worker_mb * 10**6, options.file_rows
    memory = options.workers * limit

    with tempfile.TemporaryDirectory(prefix="aucdiff-") as folder:
        files, size = write_files(Path(folder), options.ratio * memory, file_rows)
        print(f"{size / 1e9:.2f} GB of Parquet, {size / memory:.2f} times the workers' memory\n")
        print("| Run | Rows | Time | Time a row | CPU time a row |\n|---|---|---|---|---|")
        # This goes first, since starting a cluster limits this process to one thread as well.
        few = in_memory(files[:4])
        _, alone = timed("In memory", in_memory, files[: options.in_memory_files], file_rows)
        with (
            local_cluster(n_workers=options.workers, memory_limit=limit) as cluster,
            Client(cluster) as client,
        ):
            # As above, a short first run loads the compiled code.
            pd.testing.assert_frame_equal(
                on_dask(files[:4]).differences, few.differences, rtol=1e-9
            )
            workers = set(client.nthreads())
            _, spread = timed("Dask", on_dask, files, file_rows, client)
            restarted = len(workers - set(client.nthreads()))
    verdict = "met" if spread <= TARGET * alone else "**missed**"
    print(f"\nDask takes {spread / alone:.1f} times as long a row. Target {TARGET}: {verdict}.")
    print(f"Workers restarted: {restarted}.")


if __name__ == "__main__":
    main()
