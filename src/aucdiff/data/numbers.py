"""Scores and weights as the arrays that the kernels take, and what becomes of missing ones."""

import math
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from aucdiff.array_types import Range, read_only
from aucdiff.data.containers import (
    is_missing,
    only_column,
    plain_column,
    ranks_of_ordered,
    to_column,
)
from aucdiff.data.wording import Place, counted, first_row, option, row_index, rows_and_first, shown
from aucdiff.errors import InputError
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.sums import flag_ones
from aucdiff.kernels.threads import each

MAX_FLOAT = sys.float_info.max
_ROWS_PER_JOB = 1 << 19
DATES_HINT = "For dates or durations, give the time from the start, such as a number of days."
DROP_OR_WORST = (
    f"Set {option('missing', 'drop')} to leave those rows out for every model. Where the "
    f"outcome is a class or an event, {option('missing', 'worst')} ranks them last."
)


@dataclass(slots=True, eq=False)
class Numbers:
    """A column of float64, float32, int64 or uint64, and its missing rows if there are any."""

    values: np.ndarray
    missing: np.ndarray | None = None
    is_half: bool = False  # it came as float16, so a threshold is rounded likewise
    span: Range = (-math.inf, math.inf)  # no value lies outside it

    def take(self, rows: np.ndarray | slice) -> "Numbers":
        missing = None if self.missing is None else self.missing[rows]
        return Numbers(read_only(self.values[rows]), _if_any(missing), self.is_half, self.span)

    def without(self, absent: np.ndarray | None) -> "Numbers":
        """With these rows missing too."""
        if absent is None:
            return self
        return replace(self, missing=absent if self.missing is None else absent | self.missing)

    def with_nan(self) -> np.ndarray:
        """As float64, which may round, so for looking at the values and not for ranking them."""
        values = self.values.astype(np.float64, copy=False)
        return values if self.missing is None else np.where(self.missing, np.nan, values)

    def present(self) -> np.ndarray:
        return self.values if self.missing is None else self.values[~self.missing]

    def is_zero_or_one(self) -> bool:
        present = self.present()
        return flag_ones(read_only(present), np.empty(len(present), bool)) >= 0

    def spans_at_most(self, low: float, high: float) -> bool:
        """Whether it is known, without another look, that all values lie between these."""
        return low <= self.span[0] and self.span[1] <= high

    def first_outside(self, low: float, high: float) -> int | None:
        """The first row whose value does not lie between these."""
        if self.spans_at_most(low, high):
            return None
        values = self.with_nan()
        outside = (values < low) | (values > high)
        return first_row(outside) if outside.any() else None


def to_numbers(
    values: object, what: str, place: Place = row_index, *, copy: bool = True
) -> Numbers:
    """Convert one column. Without `copy`, an array that already fits shares its memory."""
    if isinstance(values, Numbers):
        return values
    array, missing = plain_column(values), None
    if array is None:
        array, missing = _real(ranks_of_ordered(only_column(values)), what, place, _narrowed)
    dtype = array.dtype
    if dtype.kind in "biu":
        wide = np.uint64 if dtype.kind == "u" and dtype.itemsize == 8 else np.int64
        return Numbers(read_only(array.astype(wide, copy=copy)), _if_any(missing))
    if dtype.itemsize > 8:
        array = _narrowed(array)
    column = _floats(array, np.float64 if dtype.itemsize > 4 else np.float32, missing, copy)
    return replace(column, is_half=True) if dtype.type is np.float16 else column


def to_values(values: object, what: str, place: Place = row_index) -> Numbers:
    """A copy as float64, for a column that is averaged, so that ranks may not stand in for it."""
    array, missing = _real(values, what, place, lambda cells: cells.astype(np.float64))
    return _floats(array, np.float64, missing, copy=True)


def _real(
    values: object, what: str, place: Place, as_floats: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray | None]:
    """As `to_column`, for real numbers. `as_floats` converts those that NumPy has no type for."""
    array, missing = to_column(values, what)
    dtype = array.dtype
    if dtype.kind in "OUST":
        return _from_objects(array.astype(object), missing, what, place, as_floats)
    if dtype.kind not in "biuf" and "float" not in dtype.name:  # bfloat16 has a kind of its own
        hint = f" {DATES_HINT}" if dtype.kind in "mM" else ""
        raise InputError(f"Expected real numbers for {what}, but got {dtype}.{hint}")
    return array, missing


def _floats(array: np.ndarray, dtype: type, missing: np.ndarray | None, copy: bool) -> Numbers:
    """As this type of float, with each NaN missing too."""
    if len(array) <= _ROWS_PER_JOB:
        values = read_only(array.astype(dtype, copy=copy))
        low, high = float(values.min(initial=0)), float(values.max(initial=0))  # compiles nothing
    else:
        shared = not copy and array.dtype == dtype and array.flags.c_contiguous
        result = array if shared else np.empty(len(array), dtype)
        values = read_only(result)

        def scan(start: int) -> Range:
            piece = slice(start, start + _ROWS_PER_JOB)
            if not shared:
                result[piece] = array[piece]
            return _span(values[piece])  # while it is in the cache

        spans = np.array(each(scan, range(0, len(array), _ROWS_PER_JOB), len(array)))
        low, high = spans.min(), spans.max()
    if math.isnan(low) or math.isnan(high):
        missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    return Numbers(values, _if_any(missing), span=(low, high))


@kernel
def _span(values: np.ndarray) -> Range:
    """From the lowest value or 0 to the highest or 0. An end is NaN if some value is."""
    # The extremes of integers vectorise. As such, the bits of a float rise with its size: signed,
    # the largest are those of the highest; and unsigned, those of the lowest negative value.
    highest, lowest = np.int64(0), np.uint64(1 << 63)
    for row in range(len(values)):
        bits = np.float64(values[row]).view(np.int64)
        highest = bits if bits > highest else highest
        lowest = np.uint64(bits) if np.uint64(bits) > lowest else lowest
    return np.uint64(lowest).view(np.float64), np.int64(highest).view(np.float64)


def end_to_end(pieces: list[Numbers]) -> Numbers:
    if len(pieces) == 1:
        return pieces[0]
    flags = [np.zeros(len(p.values), bool) if p.missing is None else p.missing for p in pieces]
    values = read_only(np.concatenate([piece.values for piece in pieces]))
    return Numbers(values, _if_any(np.concatenate(flags)), all(piece.is_half for piece in pieces))


def refuse_missing_scores(
    column: Numbers, what: str, place: Place, way_out: str = DROP_OR_WORST
) -> None:
    if column.missing is not None:
        where = rows_and_first(column.missing, place)
        raise InputError(f"There is no score (NaN or empty) for {what} {where}. {way_out}")


def turned(column: Numbers) -> Numbers:
    """The scores in the opposite order, with every tie kept."""
    values = column.values
    if column.missing is not None and values.dtype.kind != "f":
        values = _narrowed(values)  # as ranking the missing ones last would
    # The least integer has no negative, but every one has a complement.
    return Numbers(read_only(0 - values if values.dtype.kind == "f" else ~values), column.missing)


def as_precise_as(dtype: np.dtype, threshold: float) -> float:
    """The threshold as scores of a type would hold it: in float32, 0.7 is below 0.7."""
    if dtype.kind != "f" or dtype.itemsize > 4:
        return threshold
    limits = np.finfo(dtype)
    in_range = float(limits.smallest_subnormal) <= abs(threshold) <= float(limits.max)
    return float(dtype.type(threshold)) if in_range else threshold


def turned_threshold(value: float, dtype: np.dtype) -> float:
    """Turned scores are at least this where the given ones were at most `value`."""
    if dtype.kind == "f" or not math.isfinite(value):
        return 0 - value
    return (2**64 - 1 if dtype.kind == "u" else -1) - math.floor(value)


def missing_ranked_worst(column: Numbers) -> np.ndarray:
    """Missing scores become -inf, and the others keep their values wherever they can."""
    if column.missing is None:
        return column.values
    present = column.present()
    if present.dtype.kind != "f":
        present = _narrowed(present)
    elif np.isneginf(present).any():
        lowest = np.finfo(present.dtype).min
        present = _ranks(present) if lowest in present else np.maximum(present, lowest)
    filled = np.full(len(column.values), -np.inf, present.dtype)
    filled[~column.missing] = present
    return read_only(filled)


def checked_weights(column: Numbers, place: Place) -> np.ndarray:
    if column.missing is not None:
        raise InputError(
            f"The weight is missing at {place(first_row(column.missing))}. "
            "Give every row a weight; 0 leaves a row out."
        )
    weights = read_only(column.with_nan())
    if (row := column.first_outside(0, MAX_FLOAT)) is not None:
        raise InputError(
            f"The weight at {place(row)} is {weights[row]:g}. "
            "Weights must be finite and not negative."
        )
    return weights


def require_weight_in_each_class(
    weights: np.ndarray, labels: np.ndarray, classes: tuple[object, ...] | None
) -> None:
    if weights.min() > 0:
        return
    names = ["negative class", "positive class"]
    if classes is not None:
        names = [f"class {shown(name)}" for name in classes]
    has_rows = np.bincount(labels, minlength=len(names)) > 0
    weightless = has_rows & (np.bincount(labels, weights, len(names)) == 0)
    if weightless.any():
        raise InputError(
            f"Every row of the {names[first_row(weightless)]} has weight 0. "
            "Each class needs some weight."
        )


def _if_any(flags: np.ndarray | None) -> np.ndarray | None:
    return flags if flags is not None and flags.any() else None


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].astype(np.float64)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """As float64: the values if rounding them makes no new tie, else their ranks."""
    try:
        with np.errstate(over="ignore", under="ignore"):
            rounded = values.astype(np.float64)
    except OverflowError:
        return _ranks(values)
    if values.dtype.kind in "iu" and np.abs(rounded).max(initial=0) < 2**53:
        return rounded
    if len(np.unique(rounded)) == len(np.unique(values)):
        return rounded
    return np.where(np.isnan(rounded), np.nan, _ranks(values))


def _from_objects(
    cells: np.ndarray,
    missing: np.ndarray | None,
    what: str,
    place: Place,
    as_floats: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray | None]:
    if missing is not None:
        cells = np.where(missing, np.nan, cells)
    if set(map(type, cells)) <= {float, np.float64, np.float32, type(None)}:
        return cells.astype(np.float64), None
    missing = np.fromiter(map(is_missing, cells), bool, len(cells))
    cells = np.where(missing, 0, cells)
    kinds = set(map(type, cells))
    if strange := {kind for kind in kinds if not issubclass(kind, Real | Decimal | np.bool_)}:
        rows = [row for row, cell in enumerate(cells) if type(cell) in strange]
        row = next((row for row in rows if not str(cells[row])[-1:].isdigit()), rows[0])
        is_date = isinstance(cells[row], date | timedelta)
        raise InputError(
            f"Expected numbers for {what}, but {place(row)} holds {shown(cells[row])}. "
            + (DATES_HINT if is_date else "Correct it, or convert text to numbers first.")
        )
    whole = all(issubclass(kind, Integral) for kind in kinds)
    if whole and cells.min() >= -(2**63) and cells.max() < 2**63:
        return cells.astype(np.int64), missing
    return as_floats(cells), missing


def gap_notes(counts: Mapping[str, int], rows: int, kept: int) -> list[str]:
    """What became of incomplete rows. `counts` is by what they lack, as in "score from 'a'"."""
    causes = [(count, what) for what, count in counts.items() if count]
    if kept == rows:
        return [f"Ranked last, all tied: {counted(n, 'row')} with no {what}." for n, what in causes]
    why = ", ".join(f"{count:,} with no {what}" for count, what in causes)
    if not kept:
        raise InputError(f"No rows are left once incomplete ones are dropped: {why}.")
    return [f"Dropped {rows - kept:,} of {rows:,} rows for every model: {why}."]


def lacking_rows(unscored: Mapping[str, np.ndarray], reference: Collection[str]) -> tuple[str, ...]:
    """A sentence for each column that lacks rows which the reference's columns have.

    `unscored` has a bit for each row, set where the column had no score.
    """
    excused = [unscored[column] for column in reference if column in unscored]
    scored = ~np.bitwise_or.reduce(excused) if excused else np.uint8(255)
    counts = {
        column: int(np.bitwise_count(bits & scored).sum()) for column, bits in unscored.items()
    }
    return tuple(lacking_sentence(column, count) for column, count in counts.items() if count)


def lacking_sentence(column: str, count: int) -> str:
    return (
        f"{shown(column)} has no score for {counted(count, 'row')}, so it was not tested on "
        "them. Score every row, or remove those rows from the input."
    )
