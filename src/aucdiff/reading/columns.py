"""Tables of columns as they came: finding those that the user named, and their spelling."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from aucdiff.data.containers import Container, check_length, library_of, named_columns, taken
from aucdiff.data.grouping import Grouping, compact, factorize, recode, sorted_by_name
from aucdiff.data.labels import label_key
from aucdiff.data.numbers import Numbers
from aucdiff.data.options import Roles
from aucdiff.data.wording import Place, listed, option, row_index, shown
from aucdiff.errors import InputError
from aucdiff.reading.formats.number_text import MISSING_WORDS, Notation, parse_number, parse_numbers

RANGE_INDEX = "__index_level_0__"  # as Arrow calls a pandas index without a name


@dataclass(frozen=True, eq=False)
class Column:
    """Values in any container, converted only when a role asks for them."""

    name: str
    values: Container
    place: Place = row_index
    notation: Notation | None = None  # of a file that was typed or exported, so spelling may vary
    shared: bool = False  # the user can still change these values
    absent: np.ndarray | None = None  # rows that a join found no value for
    title: str | None = None  # its name in the truth, if it was joined from there

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def numbers(self) -> Numbers:
        what = f"column {shown(self.name)}"
        numbers = parse_numbers(self.values, what, self.place, self.notation, self.shared)
        return numbers.without(self.absent)

    def groups(self, *, sort: bool = False) -> Grouping:
        grouping = factorize(self.values, f"column {shown(self.name)}", sort=sort)
        if self.absent is None:
            return grouping
        return compact(np.where(self.absent, -1, grouping.codes), grouping.names)

    def take(self, rows: np.ndarray) -> "Column":
        """Some rows, by position. -1 stands for a row without a value."""
        absent = rows < 0 if self.absent is None else (rows < 0) | self.absent[rows]
        return replace(
            self,
            values=taken(self.values, np.maximum(rows, 0)),
            place=lambda row: self.place(int(rows[row])),
            shared=False,
            absent=absent if absent.any() else None,
        )


@dataclass
class ColumnTable:
    """The columns of a frame or a file."""

    columns: list[Column]
    source: str = "the frame"
    place: Place = row_index
    unread: list[str] = field(default_factory=list)  # columns that no option could need
    notes: list[str] = field(default_factory=list)
    owner: str | None = None  # the model that the whole table belongs to, by its path
    roles: Roles = field(default_factory=dict)  # as far as they are found

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, name: str) -> Column:
        if len(self._by_name[name]) > 1:
            raise _called_alike(len(self._by_name[name]), name, self.source)
        return self._by_name[name][0]

    def of_role(self, role: str) -> list[Column]:
        return [self[name] for name in self.roles.get(role, ())]

    def without_role(self) -> list[Column]:
        taken = set(chain(*self.roles.values()))
        return [column for column in self.columns if column.name not in taken]

    def take(self, rows: np.ndarray) -> "ColumnTable":
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(int(rows[row])))

    def without(self, names: Collection[str]) -> "ColumnTable":
        return replace(self, columns=[c for c in self.columns if c.name not in names])

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(column.name, []).append(column)
        return by_name


def table_of(frame: Container, source: str | None = None) -> ColumnTable:
    """A frame in memory; or, with its `source`, one that was just read from a file."""
    pairs = named_columns(frame)
    if pairs is None:
        raise InputError(
            f"Expected a pandas, polars or Arrow table, but got {type(frame).__name__}. "
            "For a file, use aucdiff.read; for arrays, Predictions(labels, scores)."
        )
    if library_of(frame) == "pandas":
        index, own = frame.index, {name for name, _ in pairs}
        pairs += [(n, index.get_level_values(n)) for n in index.names if n not in {None, *own}]
    place = row_index if source is None else lambda row: f"{row_index(row)} of {source}"
    columns = [Column(str(name), values, place, shared=source is None) for name, values in pairs]
    for column in columns:
        if not isinstance(column.values, Sized) or getattr(column.values, "ndim", 1) == 0:
            raise InputError(f"Column {shown(column.name)} is not a list or array.")
        check_length(len(column), shown(column.name), len(columns[0]), shown(columns[0].name))
    return ColumnTable(columns, source or "the frame", place)


def others(names: Sequence[str], kept: Collection[int]) -> list[str]:
    return [names[k] for k in sorted(set(range(len(names))).difference(kept))]


def name_key(name: Hashable) -> str:
    """A header without its letter case, stray spaces and choice of space, dash or underscore."""
    text = unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "").replace("\u200b", "")
    return re.sub(r"[\s_-]+", " ", text.strip().casefold())


def present(names: Sequence[str], roles: Roles) -> Roles:
    """The roles whose columns are among `names`, as spelt there."""
    exact = set(names)
    alike: dict[str, list[str]] = {}
    if not all(exact.issuperset(wanted) for wanted in roles.values()):
        for name in names:
            alike.setdefault(name_key(name), []).append(name)

    def matches(name: str) -> list[str]:
        return [name] if name in exact else alike.get(name_key(name or "Unnamed: 0"), [])

    found = {}
    for role, wanted in roles.items():
        for name in wanted:
            if len(matches(name)) > 1:
                raise _called_alike(len(matches(name)), name, "the table")
        if own := tuple(match for name in wanted for match in matches(name)):
            found[role] = own
    return found


def find_columns(names: Sequence[str], roles: Roles, source: str) -> Roles:
    """As `present`, where every column must be there."""
    found = present(names, roles)
    for role, wanted in roles.items():
        if len(found.get(role, ())) < len(wanted):
            keys = set(map(name_key, found.get(role, ())))
            raise no_such_column(
                next(n for n in wanted if name_key(n) not in keys), role, names, source
            )
    for role, columns in found.items():
        for other in ("label", "ignore"):
            if role != other and (both := set(columns).intersection(found.get(other, ()))):
                raise InputError(
                    f"Column {shown(min(both))} is given for both {option(other)} "
                    f"and {option(role)}."
                )
    return found


def no_such_column(wanted: str, role: str, names: Sequence[str], source: str) -> InputError:
    by_key = {name_key(name): name for name in names[:2000]}
    near = difflib.get_close_matches(name_key(wanted), by_key, n=1)
    sentences = [f"There is no column {shown(wanted)} in {source}, for {option(role)}."]
    if near:
        sentences.append(f"Did you mean {shown(by_key[near[0]])}?")
    sentences.append(f"The columns are {listed(names, most=20) or 'none'}.")
    if role == "label" and not near:
        sentences.append(f"If the labels are in another file, give it as {option('truth')}.")
    return InputError(" ".join(sentences))


def _called_alike(count: int, name: str, source: str) -> InputError:
    return InputError(
        f"{count} columns of {source} are called {shown(name)}. Rename or remove one."
    )


_ALWAYS_MISSING = {"", "#n/a", "<na>", ".", "#null!"}
_NEVER_IDS = {"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", ".", "#NULL!"}
_WHOLE = re.compile(r"-?\d+(\.0)?")
_composed = partial(unicodedata.normalize, "NFC")  # macOS saves é as two characters


def tidy_labels(labels: Grouping, positive: object, headers: list[str]) -> Grouping:
    """Merge spellings, read numbers and booleans as such, and tell "NA" from a class."""
    texts = [_squeezed(name) for name in labels.names]
    values = [_label_value(text) for text in texts]
    words = [text for text in texts if text.casefold() not in MISSING_WORDS]
    keys = {label_key(_label_value(word)) for word in words}
    coded = keys <= {"yes", "no", "y", "n"} or not any(isinstance(key, str) for key in keys)
    last_words = {header.replace(".", "_").rpartition("_")[2] for header in headers}

    def is_class(text: str) -> bool:
        if text.casefold() not in MISSING_WORDS:
            return True
        if text.casefold() in _ALWAYS_MISSING:
            return False
        if text in last_words or label_key(text) == label_key(positive):
            return True
        return not coded and (len(keys) == 1 or text.casefold() == "none")

    classes = [value if is_class(text) else None for value, text in zip(values, texts, strict=True)]
    if any(isinstance(value, str) for value in classes):
        classes = [None if v is None else text for v, text in zip(classes, texts, strict=True)]
    # Case is all that tells "a" from "A" if they are the only labels, or each has its column.
    keep_case = len(keys) == 1 or len(keys) < len(set(words) & last_words)
    keep_case = keep_case and all(isinstance(key, str) for key in keys)
    return _merged(labels, classes, classes if keep_case else list(map(label_key, classes)))


def tidy_names(grouping: Grouping, role: str) -> Grouping:
    """Data sets, folds, models and the like. Whole numbers stay numbers."""
    texts = [_squeezed(name) for name in grouping.names]
    named = [text for text in texts if text.casefold() not in MISSING_WORDS]
    whole = bool(named) and all(is_plain_integer(text.removesuffix(".0")) for text in named)
    missing = _ALWAYS_MISSING if role != "fold" and not whole else MISSING_WORDS
    names: list[Hashable] = [None if text.casefold() in missing else text for text in texts]
    if whole:
        names = [name and int(str(name).removesuffix(".0")) for name in names]
    keys = [name.casefold() if isinstance(name, str) else name for name in names]
    if role in ("fold", "slices"):
        return _merged(grouping, names, keys)
    distinct = _merged(grouping, names, names)
    if len(set(keys)) < len(set(names)):
        _refuse_case_slips(distinct, role)
    return distinct


def _refuse_case_slips(grouping: Grouping, role: str) -> None:
    """Models that differ only in letter case are two if each has all the rows. Else, who knows?"""
    sizes, seen = grouping.sizes(), dict[str, int]()
    for code, name in enumerate(grouping.names.tolist()):
        other = seen.setdefault(name.casefold(), code)
        if other != code and (role == "dataset" or sizes[other] != sizes[code]):
            raise InputError(
                f"The names {listed(grouping.names[[other, code]])}, for {option(role)}, differ "
                "only in letter case. If they are the same, spell them one way. If not, rename one."
            )


def tidy_ids(ids: Grouping) -> Grouping:
    """Ids keep their letter case and leading zeros, and lose only the spaces around them."""
    if ids.names.dtype.kind not in "OU" or len(ids.names) == 0 or _are_tidy(ids.names):
        return ids
    texts = np.fromiter(map(_composed, map(str.strip, map(str, ids.names))), object, len(ids.names))
    if all(map(_WHOLE.fullmatch, texts)):
        texts = np.array([text.removesuffix(".0") for text in texts], object)  # saved as floats
    missing = np.fromiter(map(_NEVER_IDS.__contains__, texts), bool, len(texts))
    merged = factorize(np.ma.masked_array(texts, missing), "the ids", sort=False)
    return Grouping(recode(ids.codes, merged.codes), merged.names)


def _are_tidy(ids: np.ndarray) -> bool:
    """Makes no Python object for each id, since there may be millions."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        texts = pa.array(ids, pa.string())
    except (TypeError, ValueError):  # some are numbers
        return False
    flaws = [pc.is_in(texts, pa.array(_NEVER_IDS)), pc.invert(pc.ascii_is_printable(texts))]
    flaws += [pc.starts_with(texts, " "), pc.ends_with(texts, " "), pc.ends_with(texts, ".0")]
    return not any(pc.any(flags).as_py() for flags in flaws)


def _squeezed(name: object) -> str:
    return " ".join(_composed(str(name)).replace("\u200b", "").split())


def is_plain_integer(text: str) -> bool:
    digits = text.removeprefix("-")
    return digits.isdecimal() and len(digits) < 19 and str(int(text)) == text


def _label_value(text: str) -> Hashable:
    if text.casefold() in ("true", "false"):
        return text.casefold() == "true"
    number = parse_number(text, ".")
    if number is None or not abs(number) < 2**63:
        return text
    return int(number) if number == int(number) else number


def _merged(grouping: Grouping, names: list[Hashable], keys: list[Hashable]) -> Grouping:
    """Names with one key become the commonest of them. None is missing."""
    counts = grouping.sizes() if len(set(keys)) < len(keys) else np.zeros(len(keys))
    commonest: dict[Hashable, int] = {}
    for code in np.argsort(-counts, kind="stable").tolist():
        commonest.setdefault(keys[code], code)
    new_codes = [-1 if key is None else commonest[key] for key in keys]
    merged = compact(np.array(new_codes, np.int32), np.array(names, dtype=object))
    kept = merged.names.tolist()
    if kept and not any(isinstance(name, str) for name in kept):
        merged = Grouping(merged.codes, np.array(kept))
    merged = sorted_by_name(merged)
    return Grouping(recode(grouping.codes, merged.codes), merged.names)
