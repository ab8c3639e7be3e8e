"""Pieces that the messages about input share."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar, cast

import numpy as np

from aucdiff.data.roles import flag_of

Value = TypeVar("Value")

# Says where a row came from, in the user's terms: "row index 3" or "line 5 of a.csv".
Place = Callable[[int], str]


def row_index(row: int) -> str:
    return f"row index {row}"


def first_row(flags: np.ndarray) -> int:
    return int(flags.argmax())


def plain(value: Value | np.generic) -> Value:
    """A NumPy scalar as its Python value."""
    return cast(Value, value.item() if isinstance(value, np.generic) else value)


def shown(value: object) -> str:
    text = repr(plain(value))
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Sequence[object] | np.ndarray, most: int = 8) -> str:
    """As in: 'a', 'b' and 'c'."""
    words = [shown(value) for value in values[:most]]
    if len(values) > most:
        words.append(f"{len(values) - most:,} more")
    return in_words(words)


def in_words(words: Sequence[str]) -> str:
    """As in: a, b and c."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rows_and_first(flags: np.ndarray, place: Place) -> str:
    """As in: in 3 rows, first at line 5."""
    return f"in {counted(np.count_nonzero(flags), 'row')}, first at {place(first_row(flags))}"


def option(name: str, value: object = None) -> str:
    """An option in both spellings, of which an InputError shows the one that its reader uses."""
    flag = flag_of(name)
    if value is None or value is True:
        return f"{name}={value or ''} ({flag})"
    if isinstance(value, Mapping):
        given = [f"{k}={v}" for k, own in value.items() for v in one_or_several(own)]
    else:
        given = list(map(str, one_or_several(value)))
    arguments = shlex.join(word for each in given for word in (flag, each))
    return f"{name}={plain(value)!r} ({arguments})"


def one_or_several(values: object) -> tuple[object, ...]:
    """An option that takes a value or a list of them, as a tuple. None gives an empty one."""
    if isinstance(values, np.ndarray):
        return tuple(values.ravel().tolist())
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return tuple(values)
    return () if values is None else (values,)
