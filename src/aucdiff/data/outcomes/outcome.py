"""What every type of outcome declares."""

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from aucdiff.array_types import Floats, read_only
from aucdiff.data.class_columns import Model
from aucdiff.data.numbers import Numbers
from aucdiff.data.options import MAX_VALUE, Rules
from aucdiff.data.rows import Rows, at_rows
from aucdiff.data.wording import option
from aucdiff.errors import InputError

# For each model or replicate, its one column of scores, or a column for each class.
ScoreColumns = dict[str, list[Numbers]]
_OPTIONS_FOR_CLASSES = ("logits", "lower_is_positive", "predicted_class")


class Words(NamedTuple):
    """The singular nouns that reports use. An outcome without two sides has no word for them."""

    label: str = "label"
    score: str = "score"
    positive: str = ""
    negative: str = ""
    row: str = "row"


class Parsed(NamedTuple):
    """An outcome on all the rows that were given, before incomplete ones are dropped."""

    outcome: "Outcome"
    strata: np.ndarray  # becomes `Predictions.labels`
    columns: ScoreColumns
    included: np.ndarray | None = None  # flags, if the options leave some rows out


@dataclass(frozen=True, eq=False)
class Outcome:
    """A type of outcome. It owns its checks, its strata, its default metrics and its words.

    A field that is an array or a Grouping, or a dict of arrays, has a value for each row.
    """

    kind: ClassVar[str]
    usual_metrics: ClassVar[tuple[str, ...]] = ("roc_auc", "pr_auc")
    has_classes: ClassVar[bool] = True  # rows are positive or negative, so curves can be drawn
    has_label: ClassVar[bool] = True
    has_times: ClassVar[bool] = False  # so rows may be censored
    own_options: ClassVar[tuple[str, ...]] = ()  # which no other outcome takes
    implied_by: ClassVar[str | None] = None  # an option that asks for it, and that it needs
    unfit_options: ClassVar[tuple[str, ...]] = ()  # beyond those that need classes

    words: ClassVar[Words] = Words(positive="positive", negative="negative")
    # As in: rmse needs {needed}, but {given}. Use roc_auc, or {how_to_ask}.
    needed: ClassVar[str] = "classes"
    given: ClassVar[str]
    how_to_ask: ClassVar[str] = ""  # classes are told apart by the labels and the scores
    purpose: ClassVar[str] = ""  # what its own options are for

    name: str  # of the label's column, if it has one
    positive: Hashable = None
    classes: tuple[Hashable, ...] | None = None
    _: KW_ONLY
    observed: Floats | None = None  # the numbers that the scores predict
    horizons: tuple[float, ...] = ()  # the times by which they predict an event, rising
    is_binary: bool = False  # each single result is a pass or a failure

    def __init_subclass__(cls) -> None:
        OUTCOMES[cls.kind] = cls

    @classmethod
    def check_options(cls, given: Mapping[str, object]) -> None:
        """Refuse options that do not fit, before anything is read."""
        if cls.implied_by is not None and cls.implied_by not in given:
            raise InputError(f"A {cls.kind} outcome needs {option(cls.implied_by)}.")
        for name in cls.unfit_options + (() if cls.has_classes else _OPTIONS_FOR_CLASSES):
            if name in given:
                raise InputError(f"A {cls.kind} outcome takes no {option(name)}. Leave it out.")
        if not cls.has_classes and given.get("missing") == "worst":
            raise InputError(
                f"A {cls.kind} outcome has no last rank to give a missing value. Fill in the value "
                f"that a failure deserves, or set {option('missing', 'drop')}."
            )

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        """Interpret the labels and choose the scores. Remarks are added to `rows.notes`."""
        raise NotImplementedError

    def check(self, strata: np.ndarray, weights: np.ndarray | None) -> None:
        """Refuse what is wrong with the rows that remain."""

    @property
    def default_metrics(self) -> tuple[str, ...]:
        return self.usual_metrics

    @property
    def columns(self) -> Mapping[str, np.ndarray]:
        """What its metrics read beside `observed`, as `ScoredRows.outcome_columns`."""
        return {}

    def is_censored_by_horizon(self) -> bool:
        """Whether some row's class is unknown at the last horizon."""
        return False

    def take(self, rows: np.ndarray) -> Self:
        """The outcome of some rows, by position."""
        return replace(self, **at_rows(vars(self), rows))

    def describe(self, strata: np.ndarray) -> str:
        """A few words, for the repr of Predictions."""
        return self.kind

    def methods_sentence(self) -> str:
        """What the methods paragraph must say of it."""
        return ""

    def how_to_turn(self) -> str:
        """The likely remedy for scores that rank below chance."""
        if not self.has_classes:
            return "Check that higher predictions mean higher values."
        return (
            f"If low scores mean positive, say so with {option('lower_is_positive')}; if the wrong "
            f"class was taken as positive, name the right one with {option('positive')}."
        )


OUTCOMES: dict[str, type[Outcome]] = {}  # by kind


def one_stratum(count: int) -> np.ndarray:
    """The strata of an outcome without classes: no row is positive."""
    return read_only(np.zeros(count, bool))


def finite(column: Model, what: str, rows: Rows) -> Numbers:
    """As float64, for values that are averaged and not only ranked."""
    assert isinstance(column, Numbers)  # without classes, no model has a column for each
    values = read_only(column.values.astype(np.float64, copy=False))
    if (row := column.first_outside(-MAX_VALUE, MAX_VALUE)) is not None:
        raise InputError(
            f"{what} is {values[row]:g} at {rows.place(row)}. Values must be finite, and at most "
            f"{MAX_VALUE:g} in size. Correct it, or leave it empty and set "
            f"{option('missing', 'drop')}."
        )
    return Numbers(values, column.missing)
