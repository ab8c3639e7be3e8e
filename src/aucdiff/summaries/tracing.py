"""Curves as points, and tables that have any number of rows for each problem."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aucdiff.kernels import tracing
from aucdiff.summaries.options import WHOLE, Range
from aucdiff.summaries.problems import Axis, keyed_table
from aucdiff.summaries.steps import Steps

CURVES = ("roc", "pr")
# Half the width of a drawn line, as a share of its axes.
SPACING = 1 / 400


class Trace(NamedTuple):
    """Each segment's points, end to end."""

    lengths: np.ndarray
    x: np.ndarray
    y: np.ndarray
    ends: np.ndarray  # the step that a point completes, or -1


def trace(
    steps: Steps, curve: str, xlim: Range = WHOLE, ylim: Range = WHOLE, *, thin: bool = False
) -> Trace:
    """Points that straight lines may join: every corner or, with `thin`, those that would show."""
    bounds = np.zeros(len(steps.bounds), np.int64)
    room = int(4 / SPACING) + (0 if thin else 2 * len(steps.counts))  # untouched pages are free
    while True:
        xy, ends = np.empty((2, room)), np.empty(room, np.int64)
        shape = (curve == "pr", (*xlim, *ylim), SPACING, thin)
        tracing.trace(steps.counts, steps.bounds, steps.frame, *shape, xy, ends, bounds)
        if bounds[-1] <= room:
            break
        room = bounds[-1]
    x, y = xy[:, : bounds[-1]]
    return Trace(np.diff(bounds), x.clip(*xlim, out=x), y.clip(*ylim, out=y), ends[: bounds[-1]])


def threshold_column(scores: np.ndarray, missing: np.ndarray | None = None) -> Any:
    """Scores as floats, unless that would round them. The caller's array may be reused."""
    if scores.dtype.kind != "f":
        if max(int(scores.max(initial=0)), -int(scores.min(initial=0))) > 2**53:
            return pd.arrays.IntegerArray(
                scores, np.zeros(len(scores), bool) | np.asarray(missing, bool)
            )
        scores = scores.astype(np.float64)
    if missing is not None:
        scores[missing] = np.nan
    return scores


def ragged_table(
    axes: Sequence[Axis], lengths: Sequence[np.ndarray], parts: Sequence[dict[str, Any]]
) -> pd.DataFrame:
    """As `keyed_table`, where each problem has its own number of rows.

    The axes are model, segment, class and any others. There is a part for each combination of
    all but the segment. It has the segments' rows end to end, and `lengths` counts them.
    """
    keys = keyed_table(axes, {})
    models = len(axes[0]["model"]) if axes[0] else 1
    counts = np.reshape(lengths, (models, -1, len(lengths[0])))
    by_segment = counts.swapaxes(1, 2).ravel()
    table = {name: keys[name].array.repeat(by_segment) for name in keys}
    order = None
    if min(counts.shape[1:]) > 1:
        starts = (np.cumsum(counts) - counts.ravel()).reshape(counts.shape).swapaxes(1, 2).ravel()
        order = np.repeat(starts - (np.cumsum(by_segment) - by_segment), by_segment)
        order += np.arange(len(order))
    for name in parts[0]:
        column = _joined([part[name] for part in parts])
        table[name] = column if order is None else column.take(order)
    return pd.DataFrame(table, copy=False)


def _joined(pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    kinds = {piece.dtype.kind for piece in pieces}
    if kinds == {"f"}:
        return np.concatenate(pieces)
    # Models whose scores differ in kind have no dtype that holds all their thresholds exactly.
    series = [pd.Series(piece, dtype=object if len(kinds) > 1 else None) for piece in pieces]
    return pd.concat(series, ignore_index=True).array
