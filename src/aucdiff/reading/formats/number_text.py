"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sized
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from aucdiff.data.containers import plain_column, ranks_of_ordered, sliced, to_column
from aucdiff.data.grouping import factorize
from aucdiff.data.numbers import Numbers, to_numbers
from aucdiff.data.wording import Place, first_row, option, shown
from aucdiff.errors import InputError

MISSING_WORDS = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "-nan", "<na>", "null", "none", r"\n", ".", "#null!"}
)
MISSING_SPELLINGS = sorted(
    {"NaN", *MISSING_WORDS, *map(str.upper, MISSING_WORDS), *map(str.title, MISSING_WORDS)}
)

_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: a decimal or a thousand
# As floats, 1.200 beside 850 would be 1.2, and integers past 64 bits would round.
NO_FLOAT = r"^[-+]?(\d+|[1-9]\d{0,2}\.\d{3})$"
_UNGROUPED = r"[-+]?(\d++({0}\d*+)?|{0}\d++)(e[-+]?\d++)?"  # never backtracks over its digits
_GROUPED = r"[-+]?[1-9]\d{{0,2}}({1}\d{{2,3}})*{1}\d{{3}}({0}\d*)?"
_PLAIN = f"{_UNGROUPED}|{_GROUPED}"
_WITH_MARK = {
    ".": re.compile(_PLAIN.format(r"\.", "[, ']")),
    ",": re.compile(_PLAIN.format(",", "[. ']")),
}
_PUNCTUATION = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '", "$€£\u200b")


class Notation(NamedTuple):
    """How a file writes its numbers."""

    mark: str | None = None  # the decimal mark that it shows
    is_certain: bool = False  # the user said so, or the numbers had no text until now


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the cells which can be read only one way use."""
    votes = dict.fromkeys(_WITH_MARK, 0)
    for cell in cells:
        if len(marks := _marks(_bare(cell).rstrip("% "))) == 1:
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_number(cell: str, mark: str | None) -> int | float | None:
    """NaN for a missing value, and None for a word, or for 1,234 when the mark is not known."""
    text = _bare(cell)
    if text in MISSING_WORDS:
        return np.nan
    if text.lstrip("+-") in ("inf", "infinity"):
        with suppress(ValueError):
            return float(text)
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    marks = _marks(text)
    if not marks or (mark is None and "," in text and _EITHER_MARK.fullmatch(text)):
        return None
    mark = mark if mark in marks else marks[0]
    text = re.sub(f"[^-+\\de{mark}]", "", text).replace(",", ".")
    if percent:  # moving the exponent rounds once, so 7% ties with 0.07
        return float(text) / 100 if "e" in text else float(f"{text}e-2")
    return float(text) if "." in text or "e" in text or len(text) > 300 else int(text)


def are_floats(cells: list[str], mark: str) -> bool:
    """Whether the cells are plain decimals or missing, and some can be read in no other way."""
    plain = re.compile(f"(?i){_UNGROUPED.format(re.escape(mark))}|-?inf")
    filled = set(cells).difference(MISSING_SPELLINGS)
    return all(map(plain.fullmatch, filled)) and not all(re.match(NO_FLOAT, c) for c in filled)


def parse_numbers(
    values: object, what: str, place: Place, notation: Notation | None, copy: bool
) -> Numbers:
    """A table's column as numbers. Where it is text, every cell must be a number or missing."""
    notation = notation or Notation()
    cells, missing = to_column(ranks_of_ordered(values), what)
    given = cells if missing is None else np.ma.masked_array(cells, missing)
    if cells.dtype.kind not in "OUT":
        return to_numbers(given, what, copy=copy)
    spellings = factorize(given, what, sort=False)
    numbers = spellings.names.tolist()
    texts = [cell for cell in numbers if isinstance(cell, str)]
    own_mark = decimal_mark(texts[:10_000])
    mark = notation.mark if notation.is_certain and notation.mark else own_mark or notation.mark
    dotted = [] if own_mark or notation.is_certain else _dots_in_doubt(texts, notation.mark)
    for code, cell in enumerate(numbers):
        if not isinstance(cell, str):
            continue
        numbers[code] = None if cell in dotted[:1] else parse_number(cell, mark)
        if numbers[code] is None:
            cause = "which is not a number. Correct it, or empty the cell if it has no value"
            if parse_number(cell, ".") is not None:
                cause = (
                    f"which may be a decimal or thousands. Set {option('decimal')} to '.' or ','"
                )
            where = place(first_row(spellings.codes == code))
            raise InputError(f"In {what}, {where} holds {shown(cell)}, {cause}.")
    distinct = np.fromiter([*numbers, None], object, len(numbers) + 1)
    parsed = to_numbers(distinct, what, lambda code: place(first_row(spellings.codes == code)))
    return parsed.take(spellings.codes)


def _dots_in_doubt(texts: list[str], mark: str | None) -> list[str]:
    """Cells such as 1.200, if they stand beside 850: no program writes decimals that way."""
    dotted = [text for text in texts if "." in text and _EITHER_MARK.fullmatch(_bare(text))]
    whole = any(_bare(text).lstrip("+-0").isdecimal() for text in texts)
    # Where other columns have decimal points, only a needless zero is evidence enough.
    telling = mark is None or (mark == "." and any(text.rstrip().endswith("0") for text in dotted))
    return dotted if whole and telling else []


def holds_numbers(values: Sized, what: str) -> bool:
    """Whether a column is meant as numbers, even if words have strayed into it."""
    if (array := plain_column(values)) is not None:
        return array.dtype.kind in "biuf"
    for step in (max(1, len(values) // 500), 1):  # a sample may miss all of a sparse column
        cells, missing = to_column(ranks_of_ordered(sliced(values, slice(None, None, step))), what)
        if cells.dtype.kind not in "OUT":
            return cells.dtype.kind in "biuf"
        texts = (str(cell) for cell in (cells if missing is None else cells[~missing]))
        filled = (text for text in texts if text.strip().lower() not in MISSING_WORDS)
        if parsed := [parse_number(text, ".") for text in islice(filled, 1000)]:
            break
    numbers = [number for number in parsed if number is not None]
    # Codes are often whole numbers among words, but a fraction is a measurement.
    fractions = sum(isinstance(number, float) for number in numbers)
    return 2 * len(numbers) >= len(parsed) or 10 * fractions >= len(parsed)


def _bare(cell: str) -> str:
    text = cell.translate(_PUNCTUATION).strip().lower().lstrip("'")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        return f"-{text[1:-1].strip()}"
    return re.sub(r"^- +", "-", text)


def _marks(text: str) -> list[str]:
    """The decimal marks under which the text is a number."""
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)]
