"""Labels and the scores of one or more models, checked and paired row by row."""

import copy
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.arrays import rows_from_arrays
from aucdiff.data.checking import checked, columns_named
from aucdiff.data.grouping import Grouping
from aucdiff.data.numbers import (
    as_precise_as,
    lacking_rows,
    missing_ranked_worst,
    turned,
    turned_threshold,
)
from aucdiff.data.options import Request, Rules, check_option_names
from aucdiff.data.outcomes import OUTCOMES
from aucdiff.data.outcomes.classes import Multiclass
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.data.pairing import named_replicates
from aucdiff.data.roles import (
    GROUPS,
    NUMBERS,
    OPTIONS,
    ArrayOptions,
    FrameOptions,
    docstring_with,
    taking,
)
from aucdiff.data.rows import Origin, Replicates, Rows, at_rows, records_of
from aucdiff.data.wording import counted, listed, option, shown
from aucdiff.errors import InputError

if TYPE_CHECKING:
    from aucdiff.reading.files import Reading

# The outcome takes its own roles in. Each of the others is an attribute of that name.
_OF_OUTCOMES = {role for own in OUTCOMES.values() for role in own.own_options}
_ROLES = tuple(role for role in (*GROUPS, *NUMBERS) if role not in _OF_OUTCOMES)


class Predictions:
    """Labels and scores, ready for any summary or comparison.

    The inputs are copied, so changing them afterwards changes nothing here. Each may be a list,
    or come from NumPy, pandas, polars, Arrow or torch. An option that describes the rows, such as
    `cluster`, takes an array with a value for each; where it takes several, a table.

    Parameters
    ----------
    labels
        The true class, status or value of each row; None for rows that come graded. A table is
        several labels, with a column for each.
    scores
        One array, a mapping of model name to array, or a frame with a column per model. With
        more than two classes or several labels, each model is a table with a column for each.
    **options

    Attributes
    ----------
    classes : tuple or None
        The classes or the several labels. None where one class is set against the rest.
    notes : tuple of str
        What was dropped or left out.
    reading : str
        For a table or files, each column's role and how the rows were paired.

    Examples
    --------
    >>> Predictions(["ill", "well", "well"], {"marker": [3.1, 0.4, 1.2]}, positive="ill")
    <Predictions: 3 rows, 1 positive ('ill'); model 'marker'>
    """

    classes: tuple[Hashable, ...] | None
    # The outcome's strata. Flags for the positive rows; or int32 codes into `classes`;
    # or with several labels, int8 [label, row] that is 1, 0, or -1 for missing.
    labels: np.ndarray
    several_labels: bool
    outcome: Outcome
    positive: Hashable
    scores: dict[str, tuple[np.ndarray, ...]]  # per column: one array, or one for each of `classes`
    replicates: Replicates | None  # replicates of one name are paired; a lone one is a fixed model
    lower_is_positive: frozenset[str]  # columns that are stored in the opposite order
    logits: bool  # the scores are logits still; see `probabilities`
    ranked_worst: frozenset[str]  # columns whose missing scores are stored as -inf
    within_0_and_1: frozenset[str]  # columns that were seen to be so when they were copied
    dataset: Grouping | None
    fold: Grouping | None
    cluster: Grouping | None
    within: Grouping | None
    imputation: Grouping | None  # its rows stay stacked
    row_id: Grouping | None
    slices: dict[str, Grouping]
    folds_per_repeat: int | None  # known only from several fold columns
    weights: np.ndarray | None
    dropped: int
    notes: tuple[str, ...]
    reading: str = ""
    role_columns: Mapping[str, str]  # the name of each role's column
    _half_precision: frozenset[str]  # columns that came as float16
    _origins: tuple[Origin, ...] = ()
    _doubts: tuple[str, ...] = ()  # what the reader guessed, and a gate may not
    _unscored: dict[str, np.ndarray]  # a bit for each row without a score, by column

    @taking(ArrayOptions)
    def __init__(self, labels: object, scores: object, **options: Unpack[ArrayOptions]) -> None:
        check_option_names(options, ArrayOptions, "Predictions")
        rows, rules = rows_from_arrays(labels, scores, options)
        self._fill(rows, rules, options.get("replicates"))

    @classmethod
    @taking(FrameOptions)
    def from_frame(cls, frame: object, **options: Unpack[FrameOptions]) -> Self:
        """Take predictions from a pandas, polars or Arrow table, naming its columns.

        Nothing is guessed that could change a number. A column without a role that looks like
        folds, models, people or weights is refused, with the options that settle it.

        Parameters
        ----------
        frame
            The table. A pandas index with a name counts as a column.
        **options

        Returns
        -------
        Predictions
            Its `reading` says what each column was taken for.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"id": [7, 9], "ill": [1, 0], "forest": [0.9, 0.2]})
        >>> print(Predictions.from_frame(frame, label="ill").reading)
        Read labels from 'ill'; scores from 'forest'. Not used: 'id'.
        """
        from aucdiff.reading.files import read_frame

        check_option_names(options, FrameOptions, "from_frame")
        request = Request.checked(**options)
        return cls._from_reading(read_frame(frame, options.get("truth"), request), request)

    @classmethod
    def _from_reading(cls, reading: "Reading", request: Request) -> Self:
        predictions = cls._from_rows(reading.rows, request.rules, request.replicates)
        predictions.reading, predictions._doubts = reading.description, reading.doubts
        predictions._origins = reading.origins
        named = {role: " and ".join(own) for role, own in request.roles.items()}
        predictions.role_columns = reading.path_words | named
        return predictions

    @classmethod
    def _from_rows(cls, rows: Rows, rules: Rules, replicates: object = None) -> Self:
        predictions = cls.__new__(cls)
        predictions._fill(rows, rules, replicates)
        return predictions

    def _fill(self, rows: Rows, rules: Rules, replicates: object) -> None:
        if replicates is not None:
            if rows.replicates is not None:
                raise InputError(f"Give {option('replicate')} or {option('replicates')}, not both.")
            rows.replicates = named_replicates(replicates, list(rows.models))
        found = checked(rows, rules)
        rows, (outcome, strata, columns, _) = found.rows, found.parsed
        self.outcome, self.labels, self.several_labels = outcome, strata, strata.ndim == 2
        self.classes, self.positive = outcome.classes, outcome.positive
        self.logits = rules.logits and not isinstance(outcome, Multiclass)  # no softmax is due
        self._half_precision = frozenset([name for name, own in columns.items() if own[0].is_half])
        self.lower_is_positive = frozenset()
        if rules.lower_is_positive:
            lower = columns_named(rules.lower_is_positive, list(columns), rows.replicates)
            columns |= {name: list(map(turned, columns[name])) for name in lower}
            self.lower_is_positive = lower
        self.scores = {name: tuple(map(missing_ranked_worst, own)) for name, own in columns.items()}
        self.within_0_and_1 = frozenset(
            [name for name, own in columns.items() if len(own) == 1 and own[0].spans_at_most(0, 1)]
        )
        self.ranked_worst = frozenset(found.missing_scores if rules.missing == "worst" else ())
        self._unscored = {name: np.packbits(flags) for name, flags in found.missing_scores.items()}
        vars(self).update({role: rows.groups.get(role) for role in _ROLES})
        for role in rows.numbers.keys() & _ROLES:
            setattr(self, role, read_only(rows.numbers[role].with_nan()))
        self.slices, self.folds_per_repeat = rows.slices, rows.folds_per_repeat
        self.replicates, self.role_columns = rows.replicates, {}
        self.dropped, self.notes = found.given - len(rows), tuple(rows.notes)

    @property
    def models(self) -> tuple[str, ...]:
        """The names of the models, in the order given."""
        return tuple(self.replicates or self.scores)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns of scores: one for each model, or each of its replicates."""
        return tuple(self.scores)

    @property
    def sources(self) -> tuple[str, ...]:
        """The absolute paths of the files that were read."""
        return tuple(origin.path for origin in self._origins)

    def inputs(self) -> list[dict[str, object]]:
        """The files that were read.

        Returns
        -------
        list of dict
            Each file's "name", "rows" and "sha256". The hash is None if the file has changed
            or gone since it was read.

        Examples
        --------
        >>> Predictions([1, 0], [0.9, 0.2]).inputs()
        []
        """
        return records_of(self._origins)

    def obstacles_against(self, reference: str | None) -> tuple[str, ...]:
        """What in the input stops a gate from passing.

        Parameters
        ----------
        reference
            The model that the others must match, if any. No model is blamed for rows that it
            lacks too.

        Returns
        -------
        tuple of str
            A sentence for each obstacle.

        Examples
        --------
        >>> scores = {"old": [None, 0.7, 0.2], "new": [0.9, 0.8, 0.1]}
        >>> Predictions([1, 1, 0], scores, missing="drop").obstacles_against("old")
        ()
        """
        excused = () if reference is None else self._columns_of(reference)
        return self._doubts + lacking_rows(self._unscored, excused)

    def stored_threshold(self, column: str, value: float) -> float:
        """A threshold in the user's units, on the scale of `scores[column]`.

        A row is called positive if its stored score is at least the result. For a column in
        `lower_is_positive`, those are the rows whose given score is at most `value`. The
        threshold is first rounded to the precision that the scores came in.

        Parameters
        ----------
        column
            One of `columns`.
        value
            The threshold.

        Returns
        -------
        float

        Examples
        --------
        >>> Predictions([1, 0], {"a": [0.2, 0.9]}, lower_is_positive="a").stored_threshold("a", 0.5)
        -0.5
        """
        dtype = self.scores[column][0].dtype
        value = as_precise_as(np.dtype("e") if column in self._half_precision else dtype, value)
        return turned_threshold(value, dtype) if column in self.lower_is_positive else value

    def user_thresholds(self, column: str, stored: np.ndarray) -> np.ndarray:
        """Values on the scale of `scores[column]`, in the user's units.

        Parameters
        ----------
        column
            One of `columns`.
        stored
            Scores or thresholds, as they are stored.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> turned = Predictions([1, 0], {"a": [2, 9]}, lower_is_positive="a")
        >>> turned.user_thresholds("a", turned.scores["a"][0])
        array([2, 9])
        """
        if column not in self.lower_is_positive:
            return stored
        stored, kind = np.asarray(stored), self.scores[column][0].dtype.kind
        if kind == "f":
            return 0 - stored
        if stored.dtype.kind in "iu":
            return ~stored
        return (2**64 - 1 if kind == "u" else -1) - stored

    def __len__(self) -> int:
        return self.labels.shape[-1]

    def __repr__(self) -> str:
        parts = [
            f"{counted(len(self), 'row')}, {self.outcome.describe(self.labels)}",
            f"{'model' if len(self.models) == 1 else 'models'} {listed(self.models)}",
        ]
        if self.replicates is not None:
            parts.append(counted(len(self.scores), "replicate"))
        for role in _ROLES:
            if OPTIONS[role].noun and (grouping := getattr(self, role)) is not None:
                parts.append(counted(len(grouping.names), OPTIONS[role].noun))
        if self.slices:
            parts.append(f"sliced by {listed(list(self.slices))}")
        if self.weights is not None:
            parts.append("weighted")
        if self.dropped:
            parts.append(f"{self.dropped:,} dropped")
        return f"<Predictions: {'; '.join(parts)}>"

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        """Some rows. They are not checked again, so may lack a class.

        Parameters
        ----------
        rows
            Positions, or a flag for each row.

        Returns
        -------
        Predictions

        Examples
        --------
        >>> Predictions([1, 0, 0], [0.9, 0.2, 0.4]).take([0, 2])
        <Predictions: 2 rows, 1 positive (1); model 'model'>
        """
        rows = np.asarray(rows) if len(rows) else np.empty(0, np.intp)
        if rows.dtype == bool and len(rows) == len(self):
            rows = np.flatnonzero(rows)
        part = copy.copy(self)
        for name in ("labels", "scores", "slices", *_ROLES):
            setattr(part, name, at_rows(getattr(self, name), rows))
        part.outcome = self.outcome.take(rows)
        return part

    def at_horizon(self, horizon: float) -> Self:
        """With times to an event, these predictions at one of their horizons.

        Parameters
        ----------
        horizon
            One of `outcome.horizons`. In a long table, only its rows are kept.

        Returns
        -------
        Predictions

        Examples
        --------
        >>> both = Predictions([1, 1, 0], [0.9, 0.5, 0.2], time=[1, 3, 6], horizon=[2, 5])
        >>> both.at_horizon(2)
        <Predictions: 3 rows, 1 event (1) by 2; model 'model'>
        """
        if not isinstance(self.outcome, TimeToEvent) or horizon not in self.outcome.horizons:
            raise InputError(f"{shown(horizon)} was not given as {option('horizon')}.")
        rows = self.outcome.rows_at(horizon)
        part = copy.copy(self) if rows is None else self.take(rows)
        assert isinstance(part.outcome, TimeToEvent)
        outcome = replace(part.outcome, horizons=(float(horizon),), row_horizon=None)
        part.outcome, part.labels = outcome, outcome.strata()
        return part

    def probabilities(self) -> Self:
        """These predictions after the sigmoid, if the scores are logits; otherwise themselves.

        Returns
        -------
        Predictions

        Examples
        --------
        >>> Predictions([1, 0], [0.0, -np.inf], logits=True).probabilities().scores["model"]
        (array([0.5, 0. ]),)
        """
        if not self.logits:
            return self
        from scipy.special import expit

        part = copy.copy(self)
        part.scores = {}
        for name, columns in self.scores.items():
            if name in self.lower_is_positive:  # whole numbers were turned by their complement
                columns = tuple(0.0 - self.user_thresholds(name, own) for own in columns)
            part.scores[name] = tuple(read_only(expit(own, dtype=np.float64)) for own in columns)
        part.logits = False
        part.lower_is_positive = part._half_precision = frozenset()
        return part

    def select(self, models: str | Iterable[str]) -> Self:
        """Some models, each with all its replicates.

        Parameters
        ----------
        models
            One name or several, in the order wanted.

        Returns
        -------
        Predictions

        Examples
        --------
        >>> Predictions([1, 0], {"a": [0.9, 0.2], "b": [0.7, 0.4]}).select("b")
        <Predictions: 2 rows, 1 positive (1); model 'b'>
        """
        names = [models] if isinstance(models, str) else list(models)
        part = copy.copy(self)
        part.scores = {key: self.scores[key] for name in names for key in self._columns_of(name)}
        if self.replicates is not None:
            part.replicates = {name: self.replicates[name] for name in names}
        part.lower_is_positive = self.lower_is_positive.intersection(part.scores)
        part.ranked_worst = self.ranked_worst.intersection(part.scores)
        part._unscored = {key: self._unscored[key] for key in part.scores if key in self._unscored}
        return part

    def _columns_of(self, model: str) -> list[str]:
        if model not in (self.replicates or self.scores):
            raise InputError(
                f"There is no model {shown(model)}. The models are {listed(self.models)}."
            )
        return list(self.replicates[model].values()) if self.replicates else [model]


Predictions.__doc__ = docstring_with(Predictions.__doc__, ArrayOptions)


def as_predictions(x: object, function_name: str) -> Predictions:
    if not isinstance(x, Predictions):
        raise InputError(
            f"{function_name} takes Predictions, but got {type(x).__name__}. Make them with "
            "aucdiff.Predictions(labels, scores), Predictions.from_frame(frame, label=...) "
            "or aucdiff.read(path, label=...)."
        )
    return x
