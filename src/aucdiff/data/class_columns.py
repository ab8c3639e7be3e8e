"""A model's scores: one column, or a column for each class, matched by name or by order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.containers import named_columns, plain_column, ranks_of_ordered, to_numpy
from aucdiff.data.grouping import Grouping, factorize
from aucdiff.data.labels import label_key
from aucdiff.data.numbers import Numbers, to_numbers
from aucdiff.data.wording import counted, listed, option, shown
from aucdiff.errors import InputError

# For each model, the name of its column for each class.
ClassSets = dict[str, dict[Hashable, str]]

UNNAMED_MODEL = "model"
_TOOL_PREFIXES = (".pred_", "prob.")  # tidymodels and mlr3
_SCORE_WORDS = r"p|pr|pred|prob|probs|proba|probability|prediction|score|logit|class|x"
# Any position but one between two letters or two digits.
_WORD_EDGE = re.compile(r"(?!(?<=\d)\d|(?<=[^\W\d_])[^\W\d_])")
_MOST_EDGES = 12


class Targets(NamedTuple):
    """What a model with several columns has a column for."""

    classes: list[Hashable]
    codes: np.ndarray | None  # each row's class; None where `classes` are several labels
    one_class: bool = False  # the user has picked a positive class
    logits: bool = False

    @property
    def several(self) -> bool:
        return self.codes is None

    def codes_of(self, values: Sequence[Hashable]) -> list[int] | None:
        """The class that each value spells, or None if any spells none."""
        known = {label_key(label): code for code, label in enumerate(self.classes)}
        known |= {label: code for code, label in enumerate(self.classes)}
        codes = [known.get(value, known.get(label_key(value), -1)) for value in values]
        return None if self.several or -1 in codes else codes


class Fit(NamedTuple):
    """The shares of columns that are highest in their own class, and clearly so in another."""

    own: float
    other: float


def class_sets(
    table: dict[str, Numbers], targets: Targets, *, named: bool, one_model: bool = False
) -> tuple[ClassSets, list[str]]:
    """The sets of columns that are one model each, and the columns that are in no set.

    With `named`, the user chose these columns, so one that fits a set's pattern but none of the
    labels is a class without rows.
    """
    classes = targets.classes
    complete = {
        pattern: {label: members[label] for label in classes}
        for pattern, members in _patterns(table, classes).items()
        if len(members) == len(classes) and (len(classes) > 1 or one_model)
    }
    matched = {name for members in complete.values() for name in members.values()}
    sets: ClassSets = {}
    free = dict(table)
    for must_sum in (True, False):  # a column may fit two patterns, and a sum settles which
        for (prefix, suffix), members in sorted(complete.items(), key=lambda x: bool(x[0][1])):
            if not free.keys() >= set(members.values()):
                continue
            extra = {  # columns of this pattern for classes that no row has
                _class_named(name[len(prefix) : len(name) - len(suffix)], classes): name
                for name in free
                if name not in matched and name.startswith(prefix) and name.endswith(suffix)
            }
            extra.pop("class", None)  # tidymodels' hard prediction
            columns = {label: table[name] for label, name in members.items()}
            if not must_sum:
                if not (one_model or _is_one_model(columns, members, targets, named)):
                    continue
                with_extra = named and not targets.several
            elif targets.several:
                continue
            elif sum_to_one(list(columns.values())):
                with_extra = one_model
                if not named and len(classes) > 2 and fit_to_classes(columns, targets).other > 0.5:
                    raise InputError(
                        f"Most of the columns {listed(list(members.values()), 4)} are clearly "
                        "highest in another class than their names say. Check how the labels "
                        f"are coded; if they are right, name the columns with {option('scores')}."
                    )
            elif extra and sum_to_one([*columns.values(), *map(table.__getitem__, extra.values())]):
                with_extra = True
            else:
                continue
            name = _model_name(prefix, suffix)
            name = f"{prefix}*{suffix}" if name in sets or name in table else name
            sets[name] = members | extra if with_extra else members
            for column in sets[name].values():
                del free[column]
    return sets, list(free)


def _is_one_model(
    columns: dict[Hashable, Numbers], names: dict[Hashable, str], targets: Targets, named: bool
) -> bool:
    """Whether columns that do not sum to 1 are one model's, or models such as "m1" and "m2"."""
    if targets.several:
        return True
    words = all(map(_is_word, targets.classes))
    if len(columns) == 2:
        if targets.logits:
            return words or all("logit" in name.casefold() for name in names.values())
        if words and not named:
            raise InputError(
                f"The columns {listed(list(names.values()))} are named after the classes, but do "
                f"not sum to 1. If they are two models, name both with {option('scores')}. If "
                f"they are one, name the positive class's column, or set {option('logits', True)}."
            )
        return False
    fit = fit_to_classes(columns, targets)
    return fit.other < 1 / 3 and (words or fit.own == 1 or not targets.one_class)


def fit_to_classes(columns: dict[Hashable, Numbers], targets: Targets) -> Fit:
    """Judged on a sample of the rows and columns."""
    assert targets.codes is not None
    count, size = len(targets.classes), len(targets.codes)
    if any(len(column.values) != size for column in columns.values()):
        return Fit(0, 0)  # refused later, with the lengths
    rows = np.arange(size) if size <= 20_000 else np.random.default_rng(0).integers(0, size, 20_000)
    own, other = [], []
    for code in range(0, count, count // 24 + 1):
        values, codes = columns[targets.classes[code]].values[rows], targets.codes[rows]
        usable = (np.abs(values) < np.float64(1e100)) & (codes >= 0)
        values, codes = values[usable].astype(float), codes[usable]
        sizes = np.bincount(codes, minlength=count)
        if not sizes[code]:
            continue
        means = np.where(sizes, np.bincount(codes, values, count) / np.maximum(sizes, 1), -np.inf)
        top = means.argmax()
        std_error = values.std() * np.sqrt(1 / sizes[top] + 1 / sizes[code])
        own.append(top == code)
        # The highest of many means is about sqrt(2 ln count) standard errors up by chance.
        other.append(means[top] - means[code] > (2 + np.sqrt(2 * np.log(count))) * std_error + 1e-9)
    return Fit(float(np.mean(own)), float(np.mean(other))) if own else Fit(0, 0)


def sum_to_one(columns: list[Numbers]) -> bool:
    return _sum_to_one(_first_rows(columns), within=0.03)


def _sum_to_one(table: np.ndarray, within: float) -> bool:
    """Whether the complete rows are probabilities, percentages or log probabilities, as rounded."""
    is_complete = ~np.isnan(table).any(axis=0)
    with np.errstate(all="ignore"):
        total = table.sum(axis=0)
        totals = np.array([total, total / 100, np.exp(table).sum(axis=0)])
    is_one = np.abs(totals - 1) <= within
    return bool(is_one.all(axis=1, where=is_complete).any() and is_complete.any())


def refuse_unnamed_classes(table: dict[str, Numbers], targets: Targets, way_out: str) -> None:
    """Columns that sum to 1 are one model's, but which class is which would be a guess."""
    if targets.several or len(table) < 2:
        return
    rows = _first_rows(list(table.values()))
    head = rows[:, :200]
    varied = np.flatnonzero((head != head[:, :1]).any(axis=1) & ~np.isnan(head).all(axis=1))
    if head.shape[1] < 4 or len(varied) < 2:
        return
    width = len(targets.classes)
    groups = [varied[k : k + width] for k in range(len(varied) - width + 1)] if width > 2 else []
    if len(varied) > 2:
        first = head[varied, :3].T  # three rows rule most pairs out
        with np.errstate(all="ignore"):
            for shares in (first, first / 100, np.exp(first)):
                apart = (np.abs(shares[:, :, None] + shares[:, None, :] - 1) > 0.011).any(axis=0)
                groups += list(varied[np.argwhere(np.triu(~apart, 1))[:50]])
    for group in [*groups, varied]:
        if _sum_to_one(rows[group], 0.011 if len(group) == 2 else 0.021):
            names = np.array(list(table), object)[group]
            raise InputError(
                f"The columns {listed(names)} sum to 1, as one model's do, but their names do not "
                f"say which of the classes {listed(targets.classes)} each is for. {way_out}"
            )


def refuse_other_class(names: Sequence[str], classes: list[Hashable], positive: Hashable) -> None:
    """A lone `.pred_no` would give one minus the area for "yes"."""
    names = [name for name in names if name != UNNAMED_MODEL]
    words = bool(names) and any(map(_is_word, classes))
    telling = [name for name in names if words or name.startswith(_TOOL_PREFIXES)]
    if not telling:
        return
    for (prefix, suffix), members in _patterns(telling, classes).items():
        label, name = next(iter(members.items()))
        says_so = (prefix or suffix) and _is_word(label)
        says_so = says_so and _model_name(prefix, suffix) == UNNAMED_MODEL
        if positive not in members and (says_so or prefix in _TOOL_PREFIXES):
            raise InputError(
                f"{shown(name)} holds scores for the class {shown(label)}, but the positive "
                f"class is {shown(positive)}. Change {option('positive')} or {option('scores')}, "
                f"or turn it with {option('lower_is_positive')}."
            )


def _first_rows(columns: list[Numbers]) -> np.ndarray:
    """[column, row], with NaN where missing."""
    count = min(1000, *(len(column.values) for column in columns))
    return np.array([column.take(slice(count)).with_nan() for column in columns])


def _patterns(
    names: Iterable[str], classes: list[Hashable]
) -> dict[tuple[str, str], dict[Hashable, str]]:
    """For each prefix and suffix, the classes that they turn into a column's name."""
    by_key = {_name_key(label): label for label in classes}
    by_text = {str(label): label for label in classes}
    patterns: dict[tuple[str, str], dict[Hashable, str]] = defaultdict(dict)
    for name in names:
        edges = sorted(
            {0, len(name), *(match.start() for match in _WORD_EDGE.finditer(name[:200]))}
        )
        spans = [(k, len(name)) for k in edges] + [(0, k) for k in edges]
        spans += combinations(edges[1:-1][:_MOST_EDGES], 2)
        for start, stop in spans:
            text = name[start:stop]
            label = by_text.get(text, by_key.get(_name_key(text)))
            if label is not None and (text in by_text or text == text.strip()):
                patterns[name[:start], name[stop:]].setdefault(label, name)
    return patterns


@lru_cache(maxsize=1024, typed=True)
def _name_key(label: Hashable) -> Hashable:
    """R turns the class "not spam" into the column "not.spam"."""
    key = label_key(label)
    return re.sub(r"[\W_]", ".", key) if isinstance(key, str) else key


def _is_word(label: Hashable) -> bool:
    key = _name_key(label)
    return isinstance(key, str) and len(key) > 1


def _class_named(text: str, classes: list[Hashable]) -> Hashable:
    return text if isinstance(classes[0], str) else label_key(text)


def _model_name(prefix: str, suffix: str) -> str:
    """What is left of the pattern without the word for a score: "rf_prob_" is the model "rf"."""
    word = rf"(?i)(^|[._\- ])({_SCORE_WORDS})$|^({_SCORE_WORDS})[._\- ]"
    marks = "._-: ()[]="
    parts = [re.sub(word, "", part.strip(marks)).strip(marks) for part in (prefix, suffix)]
    return "_".join(filter(None, parts)) or UNNAMED_MODEL


# One column, or a column for each class.
Model = Numbers | dict[Hashable, Numbers]


def columns_of(model: Model) -> list[Numbers]:
    return list(model.values()) if isinstance(model, dict) else [model]


def map_columns(change: Callable[[Numbers], Numbers], model: Model) -> Model:
    if isinstance(model, dict):
        return {label: change(column) for label, column in model.items()}
    return change(model)


def one_model(values: object, targets: Targets, what: str, *, copy: bool = True) -> Model:
    """Read an array or a table that is known to hold one model."""
    if (array := plain_column(values)) is not None:
        return to_numbers(array, what, copy=copy)
    columns = named_columns(values)
    if columns is None:
        array, missing = to_numpy(ranks_of_ordered(values), what)
        whole = array if missing is None else np.ma.masked_array(array, missing)
        if array.ndim == 2 and array.shape[1] != 1:
            _check_width(array.shape[1], targets, what)
            return in_class_order([to_numbers(c, what, copy=copy) for c in whole.T], targets, what)
        is_text = array.ndim == 1 and len(array) and isinstance(array[0], str)
        if is_text and (model := hard_model(factorize(whole, what), targets)):
            return model
        return to_numbers(whole if array.ndim else values, what, copy=copy)
    table = score_table(columns)
    if len(table) == 1:
        return next(iter(table.values()))
    if has_default_names(table) and len(table) == len(targets.classes):
        return _numbered(list(table.values()), targets, what)
    sets, others = class_sets(table, targets, named=True, one_model=True)
    if len(sets) == 1 and not others:
        return next(iter(models_in_table(table, sets, []).values()))
    names_a_class = not table.keys().isdisjoint(map(str, targets.classes))
    if has_default_names(table) or (targets.several and not names_a_class):
        return in_class_order(list(table.values()), targets, what)
    raise InputError(
        f"The columns of {what} are {listed(list(table))}, but the classes are "
        f"{listed(targets.classes)}. Name a column after each class, or pass a plain array "
        "with the classes in sorted order."
    )


def hard_model(predicted: Grouping, targets: Targets) -> dict[Hashable, Numbers] | None:
    """Predicted classes as a 0/1 column for each class. None if some value is not a class."""
    codes = targets.codes_of(predicted.names.tolist())
    if codes is None:
        return None
    own = np.array([*codes, -1], np.int32)[predicted.codes]
    missing = own < 0 if own.min(initial=0) < 0 else None
    return {
        label: Numbers(read_only((own == code).astype(np.float32)), missing)
        for code, label in enumerate(targets.classes)
    }


def score_table(columns: list[tuple[Hashable, object]]) -> dict[str, Numbers]:
    return {k: to_numbers(own, f"column {shown(k)}") for k, own in by_text(columns).items()}


def by_text(columns: list[tuple[Hashable, object]]) -> dict[str, object]:
    """Columns by their names as text, which must differ."""
    table = {str(name): values for name, values in columns}
    if len(table) < len(columns):
        require_distinct([str(name) for name, _ in columns])
    return table


def require_distinct(names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"Two sets of scores are called {shown(name)}. Rename one.")
        seen.add(name)


def has_default_names(names: Iterable[Hashable]) -> bool:
    """Whether pandas or polars numbered the columns, because they came from a bare array."""
    return all(str(name) in (str(k), f"column_{k}") for k, name in enumerate(names))


def models_in_table(
    table: dict[str, Numbers], sets: ClassSets, lone_columns: list[str]
) -> dict[str, Model]:
    """The models that class_sets found, in the order of their columns."""
    models: dict[str, Model] = {name: table[name] for name in lone_columns}
    position = {name: k for k, name in enumerate(table)}
    for model, members in sets.items():
        models[model] = {label: table[name] for label, name in members.items()}
        position[model] = min(position[name] for name in members.values())
    return {name: models[name] for name in sorted(models, key=position.__getitem__)}


def in_class_order(columns: list[Numbers], targets: Targets, what: str) -> dict[Hashable, Numbers]:
    _check_width(len(columns), targets, what)
    if len(columns) == 2 and not (targets.several or targets.logits or sum_to_one(columns)):
        raise InputError(
            f"The two columns of {what} do not sum to 1, so they are not one model's "
            "probabilities. Pass two models as a mapping of name to scores. For two logits, set "
            f"{option('logits', True)}."
        )
    return dict(zip(targets.classes, columns, strict=True))


def _numbered(columns: list[Numbers], targets: Targets, what: str) -> Model:
    """Columns 0, 1, 2 and so on are positions, unless the classes are those numbers as text.

    Then "10" sorts before "2", and only the scores can tell the one order from the other.
    """
    keys = [label_key(label) for label in targets.classes]
    positions: list[Hashable] = list(range(len(keys)))
    if keys == positions or set(keys) != set(positions):
        if len(columns) == 2 and keys == positions:
            return dict(zip(targets.classes, columns, strict=True))
        return in_class_order(columns, targets, what)
    by_position = dict(zip(targets.classes, columns, strict=True))
    by_name = {label: columns[positions.index(label_key(label))] for label in targets.classes}
    lead = fit_to_classes(by_position, targets).own - fit_to_classes(by_name, targets).own
    if abs(lead) < 1 / 3:
        raise InputError(
            f"The columns of {what} are numbered, and the labels are numbers as text, which sort "
            f"as {listed(targets.classes, 4)}. If the columns are in that order, as predict_proba "
            "gives them, pass a plain array. If they are named after the classes, make the "
            "labels numbers."
        )
    return by_position if lead > 0 else by_name


def _check_width(width: int, targets: Targets, what: str) -> None:
    if width != len(targets.classes):
        each = "label" if targets.several else "class (named, if a class has no rows)"
        raise InputError(
            f"There are {counted(width, 'column')} in {what}, but the labels are "
            f"{listed(targets.classes)}. One model is one column, or a column per {each}. "
            "Pass several models as a mapping of name to scores."
        )
