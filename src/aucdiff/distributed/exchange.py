"""Letters between partitions, carried by Dask's own shuffle.

Mail is a Dask array of pickles, with a row for each sender and a column for each recipient, so
delivering it is a rechunk. Dask's shuffle of DataFrames would sort and copy the data many times.
"""

import pickle
from collections.abc import Callable, Iterable
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.sizeof import sizeof
from dask.utils import get_default_shuffle_method


class _Bag(np.ndarray):
    """Pickles whose size Dask can see, so that it holds back or spills them in time."""


@sizeof.register(_Bag)
def _bytes_in(bag: _Bag) -> int:
    return sum(map(len, bag.flat))


def written(
    frame: Any, write: Callable[[pd.DataFrame, int], Iterable[Any]], recipients: int = 1
) -> da.Array:
    """The letters that a function writes from each partition of a frame, and its number."""

    def post(partition: pd.DataFrame, partition_info: Any = None) -> np.ndarray:
        return _bag(write(partition, partition_info["number"]))

    meta = np.empty((0, 0), object)
    mail = frame.map_partitions(post, meta=meta, enforce_metadata=False)
    return da.Array(mail.dask, mail.name, ((1,) * mail.numblocks[0], (recipients,)), meta=meta)


def answered(
    mail: da.Array, answer: Callable[[list[Any], int], Iterable[Any]], recipients: int = 1
) -> da.Array:
    """The letters that a function writes for each recipient, from its letters and its number."""

    def post(received: np.ndarray, block_id: tuple[int, int]) -> np.ndarray:
        return _bag(answer(opened(received), block_id[0]))

    method = "p2p" if get_default_shuffle_method() == "p2p" else "tasks"
    delivered = mail.rechunk((-1, 1), method=method).T
    chunks = (delivered.chunks[0], (recipients,))
    return delivered.map_blocks(post, chunks=chunks, meta=np.empty((0, 0), object))


def opened(received: np.ndarray) -> list[Any]:
    """The letters in order of sender."""
    return [pickle.loads(letter) for letter in received.flat]


def _bag(letters: Iterable[Any]) -> np.ndarray:
    pickles = (pickle.dumps(letter, protocol=5) for letter in letters)
    return np.fromiter(pickles, object)[None].view(_Bag)
