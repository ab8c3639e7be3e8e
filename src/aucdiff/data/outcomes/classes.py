"""Outcomes that are classes: two, more than two, or several labels of two each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.class_columns import Model, refuse_other_class
from aucdiff.data.labels import find_label, flag_class, label_key, two_sides, with_absent_class
from aucdiff.data.numbers import Numbers, require_weight_in_each_class, to_numbers
from aucdiff.data.options import Rules
from aucdiff.data.outcomes.outcome import Outcome, Parsed, ScoreColumns
from aucdiff.data.rows import Rows
from aucdiff.data.wording import counted, listed, option, shown
from aucdiff.errors import InputError


@dataclass(frozen=True, eq=False)
class Binary(Outcome):
    """One class against the rest. The strata flag the positive rows; either may be empty."""

    kind = "binary"
    given = "the labels are two classes"

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        names = with_absent_class(rows.classes, rules.positive, rules.negative)
        single = [name for name, model in rows.models.items() if isinstance(model, Numbers)]
        code, negatives = two_sides(names, rules.positive, rules.negative, bool(single))
        positive = names[code]
        refuse_other_class([n for n in single if n not in rules.lower_is_positive], names, positive)
        rows.notes += pooling_notes(positive, [names[other] for other in negatives])

        included = None
        if rules.negative:  # any other row is left out, as is one with no label
            sides = [code, *negatives]
            included = np.isin(rows.label.codes, sides)
            if not included.all():
                others = [name for k, name in enumerate(names) if k not in sides]
                rows.notes.append(left_out_note(others, int((~included).sum())))
        columns = positive_columns(rows, positive, rules.logits)
        return Parsed(
            cls(rows.label_name, positive), flag_class(rows.label, code), columns, included
        )

    def check(self, strata: np.ndarray, weights: np.ndarray | None) -> None:
        if weights is not None:
            require_weight_in_each_class(weights, strata, None)

    def describe(self, strata: np.ndarray) -> str:
        return f"{np.count_nonzero(strata):,} positive ({shown(self.positive)})"


@dataclass(frozen=True, eq=False)
class Multiclass(Outcome):
    """More than two classes. The strata are int32 codes into `classes`."""

    kind = "multiclass"
    given = "the labels are more than two classes"

    @staticmethod
    def classes_of(rows: Rows) -> tuple[Hashable, ...]:
        """The classes of the labels, then those that have columns of scores but no rows."""
        tables = [model for model in rows.models.values() if isinstance(model, dict)]
        if not tables:
            return ()
        scored = [label for label in tables[0] if all(label in table for table in tables)]
        return tuple(dict.fromkeys([*rows.classes, *scored]))

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        classes = cls.classes_of(rows)
        columns = {name: _columns_for(name, model, classes) for name, model in rows.models.items()}
        if rules.logits:
            columns = {name: _softmax(logits) for name, logits in columns.items()}
        strata = read_only(rows.label.codes.astype(np.int32, copy=False))
        return Parsed(cls(rows.label_name, classes=classes), strata, columns)

    def check(self, strata: np.ndarray, weights: np.ndarray | None) -> None:
        assert self.classes is not None
        if strata.min() == strata.max():
            raise InputError(
                f"Every label is {shown(self.classes[strata[0]])}, so there is no second class. "
                f"For a metric that needs only one, name it with {option('positive')}."
            )
        if weights is not None:
            require_weight_in_each_class(weights, strata, self.classes)

    def describe(self, strata: np.ndarray) -> str:
        return f"classes {listed(self.classes or ())}"


@dataclass(frozen=True, eq=False)
class Multilabel(Outcome):
    """Several labels. The strata are int8 [label, row]: 1, 0, or -1 where there is no label."""

    kind = "multilabel"
    given = "there are several labels"

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        classes = tuple(rows.labels)
        columns = {name: _columns_for(name, model, classes) for name, model in rows.models.items()}
        # A rare label may have no positive row, so the sides are settled on all labels together.
        spellings = {label_key(n): n for own in rows.labels.values() for n in own.names.tolist()}
        names = list(spellings.values())
        code, negatives = two_sides(names, rules.positive, rules.negative, one_column=True)
        side = dict.fromkeys(negatives, 0) | {code: 1}
        strata = np.empty((len(classes), len(rows)), np.int8)
        for own, label in zip(strata, rows.labels.values(), strict=True):
            sides = [side.get(find_label(names, name) or 0, -1) for name in label.names.tolist()]
            own[:] = np.array([*sides, -1], np.int8)[label.codes]
        unknown = zip(classes, (strata < 0).sum(axis=1).tolist(), strict=True)
        if counts := [f"{count:,} for {shown(name)}" for name, count in unknown if count]:
            rows.notes.append(
                f"Rows without a label are left out for that label only: {', '.join(counts)}."
            )
        return Parsed(cls("", classes=classes), read_only(strata), columns)

    def check(self, strata: np.ndarray, weights: np.ndarray | None) -> None:
        if not ((strata == 1).any(axis=1) & (strata == 0).any(axis=1)).any():
            raise InputError("No label has both a positive row and a negative one.")
        if weights is not None:
            for label in strata:
                require_weight_in_each_class(weights[label >= 0], label[label >= 0], None)

    def describe(self, strata: np.ndarray) -> str:
        return f"labels {listed(self.classes or ())}"


def pooling_notes(positive: object, negatives: Sequence[object]) -> list[str]:
    if len(negatives) < 2:
        return []
    return [f"Class {shown(positive)} is set against the rest: {listed(negatives)}."]


def left_out_note(labels: Sequence[object], rows: int) -> str:
    which = f": {listed(labels)}" if labels else ""
    return f"Left out {counted(rows, 'row')} whose label is neither positive nor negative{which}."


def positive_columns(rows: Rows, positive: Hashable, logits: bool) -> ScoreColumns:
    """Each model's score for one class."""
    columns = {}
    for name, model in rows.models.items():
        [own] = [model] if isinstance(model, Numbers) else _columns_for(name, model, (positive,))
        if logits and isinstance(model, dict) and len(model) > 1:
            own = _log_odds(own, [column for label, column in model.items() if label != positive])
        columns[name] = [own]
    return columns


def _columns_for(name: str, model: Model, classes: tuple[Hashable, ...]) -> list[Numbers]:
    if isinstance(model, dict) and all(label in model for label in classes):
        return [model[label] for label in classes]
    raise InputError(
        f"Model {shown(name)} needs a column of scores for each of {listed(classes)}. "
        f"Add them, or evaluate one class with {option('positive')}, or one label alone."
    )


def _softmax(logits: list[Numbers]) -> list[Numbers]:
    table = np.array([column.with_nan() for column in logits])  # [class, row]
    with np.errstate(invalid="ignore"):
        table = np.exp(table - table.max(axis=0))
    return [to_numbers(row, "the logits", copy=False) for row in table / table.sum(axis=0)]


def _log_odds(own: Numbers, others: list[Numbers]) -> Numbers:
    """The logit of one class's softmax probability."""
    with np.errstate(invalid="ignore"):
        rest = np.logaddexp.reduce([column.with_nan() for column in others])
        return to_numbers(own.with_nan() - rest, "the logits", copy=False)
