"""Checks on options, the rules by which labels and scores are taken, and the limits of size."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, cast

from aucdiff.array_types import WHOLE, Range
from aucdiff.data.roles import COLUMN_ROLES, OPTIONS, TYPES, Missing, choices_of
from aucdiff.data.wording import listed, one_or_several, option, shown
from aucdiff.errors import InputError

if TYPE_CHECKING:
    from aucdiff.data.outcomes.outcome import Outcome

MAX_ROWS = 1_000_000_000  # the ranking has 30 bits for a row's number
MAX_MODELS = 1_000
MAX_CLASSES = 25_000
MAX_FILES = 10_000
MAX_COLUMNS = 30_000  # among which the models are to be found
MAX_UNUSED_COLUMNS = 1_000  # that are looked at, beside models that are named
MAX_EMPTY_CELLS = 2_000_000  # of a sheet, beyond ten for each cell that is filled
MAX_HORIZONS = 100
MAX_VALUE = 1e35  # the fourth moment of a squared error must not overflow
MAX_SLICES = 1_000
MAX_RESAMPLES = 1_000_000

_REAL = (float, Real)  # the first is much quicker to check


def check_option_names(given: Mapping[str, object], options: type, function: str) -> None:
    for name in given:
        if name not in options.__annotations__:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def check_choice(value: object, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_between(value: object, name: str, low: float, high: float, example: float) -> float:
    """A number strictly between two others."""
    if isinstance(value, bool) or not isinstance(value, _REAL) or not low < float(value) < high:
        raise InputError(
            f"{name} must be a number above {low:g} and below {high:g}, such as {example:g}; "
            f"got {value!r}."
        )
    return float(value)


def check_level(level: object) -> float:
    if isinstance(level, _REAL) and 0 < float(level) < 0.5:
        raise InputError(
            f"level={level!r} looks like alpha. Give the confidence level: {1 - float(level):g}."
        )
    return 0.5 if level == 0.5 else check_between(level, "level", 0.5, 1, 0.95)


def check_power(power: object) -> float:
    return 0.5 if power == 0.5 else check_between(power, "power", 0.5, 1, 0.8)


def check_alternative(alternative: object) -> str:
    spelled = "two-sided" if alternative == "two.sided" else alternative
    return check_choice(spelled, "alternative", ("two-sided", "greater", "less"))


def check_range(limits: object, name: str) -> Range:
    """Two numbers in [0, 1], the first below the second. `None` is the whole axis."""
    if limits is None:
        return WHOLE
    try:
        low, high = map(
            float, limits if isinstance(limits, Iterable) and not isinstance(limits, str) else ()
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be two numbers, such as (0, 0.2); got {limits!r}.") from None
    if not (0 <= low <= 1 and 0 <= high <= 1):
        raise InputError(f"{name} must lie within [0, 1]; got ({low:g}, {high:g}).")
    if low >= high:
        fault = "empty" if low == high else "reversed"
        raise InputError(f"{name} ({low:g}, {high:g}) is {fault}: give a lower end, then a higher.")
    return low, high


@dataclass(frozen=True)
class Rules:
    """The options that say how labels and scores are taken, as opposed to naming columns."""

    positive: object = None
    negative: tuple[object, ...] = ()
    lower_is_positive: tuple[str, ...] = ()
    missing: Missing = "error"
    logits: bool = False
    outcome: str | None = None  # a key of OUTCOMES; None for classes
    competing: tuple[object, ...] = ()
    event_free: bool = False
    horizons: tuple[float, ...] = ()  # empty if a column gives them

    @classmethod
    def checked(cls, **options: object) -> "Rules":
        """`options` are any of those in `OPTIONS`."""
        given = {k: v for k, v in options.items() if v is not None and v is not OPTIONS[k].default}
        if not given:
            return _DEFAULT_RULES
        for name, value in given.items():
            _check_choice_or_switch(name, value)
        if isinstance(given.get("lower_is_positive"), bool):
            raise InputError(
                f"{option('lower_is_positive')} takes the names of models. "
                "A lone array without a name is called 'model'."
            )
        return cls(
            given.get("positive"),
            one_or_several(given.get("negative")),
            tuple(map(str, one_or_several(given.get("lower_is_positive")))),
            cast(Missing, given.get("missing", "error")),
            bool(given.get("logits")),
            _chosen_outcome(given),
            one_or_several(given.get("competing")),
            bool(given.get("event_free")),
            checked_horizons(one_or_several(given.get("horizon"))),
        )

    @property
    def outcome_type(self) -> type["Outcome"]:
        """For classes it is Binary, until the labels and scores show that there are more."""
        return _outcome_types()[self.outcome or "binary"]

    @property
    def has_label(self) -> bool:
        return self.outcome is None or self.outcome_type.has_label

    @property
    def has_classes(self) -> bool:
        """Whether the label is a class or a status, and not a number or absent."""
        return self.outcome is None or self.outcome_type.has_classes

    @property
    def names_a_class(self) -> bool:
        return self.positive is not None or bool(self.negative)

    @property
    def needs_every_label(self) -> bool:
        """Where the negative classes are named, a row without a label is one more left out."""
        return self.missing != "drop" and not (self.negative and self.outcome is None)


_DEFAULT_RULES = Rules()


def _check_choice_or_switch(name: str, value: object) -> None:
    allowed: tuple[object, ...] = (True, False) if TYPES[name] is bool else choices_of(name)
    if allowed and not (isinstance(value, Hashable) and value in allowed):
        either = " or ".join(listed(allowed).rsplit(" and ", 1))
        raise InputError(f"{option(name)} must be {either}, but got {shown(value)}.")


@cache
def _outcome_types() -> dict[str, type["Outcome"]]:
    from aucdiff.data.outcomes import OUTCOMES  # not above, since each of them takes Rules

    return OUTCOMES


def _chosen_outcome(given: Mapping[str, object]) -> str | None:
    """The kind of outcome that the options ask for, if they all fit it."""
    types = _outcome_types()
    implied = next((kind for kind, own in types.items() if own.implied_by in given), None)
    kind = given.get("outcome", implied)
    if kind is not None:
        choices = sorted(name for name, own in types.items() if own.how_to_ask)
        kind = check_choice(kind, option("outcome"), choices)
        types[kind].check_options(given)
    for other in types.values():
        for name in other.own_options:
            if name in given and other.kind != kind:
                raise InputError(f"{option(name)} is for {other.purpose}")
    return kind


def checked_horizons(given: Sequence[object]) -> tuple[float, ...]:
    """The distinct horizons, rising."""
    horizons = set()
    for value in given:
        horizon = _as_number(value)
        if horizon is None or not 0 < horizon < math.inf:
            raise InputError(
                f"{option('horizon')} takes times above 0, as numbers in the units of "
                f"{option('time')}, but got {shown(value)}."
            )
        if horizon in horizons:
            raise InputError(
                f"{option('horizon')} has {horizon:g} twice. Give each time once, or else a time "
                "for every row."
            )
        horizons.add(horizon)
        if len(horizons) > MAX_HORIZONS:
            raise InputError(f"The limit for {option('horizon')} is {MAX_HORIZONS} distinct times.")
    return tuple(sorted(horizons))


def _as_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        return None
    try:
        return float(value)
    except ValueError:
        return None


# For each role that was given, the names of its columns.
Roles = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Request:
    """What the user said about a table or files, checked before anything is read."""

    roles: Roles
    rules: Rules = field(default_factory=Rules)
    replicates: object = None
    sheet: str | int | None = None
    decimal: str | None = None
    where: dict[str, tuple[object, ...]] = field(default_factory=dict)

    @classmethod
    def checked(cls, **options: object) -> "Request":
        """`options` are any of those in `OPTIONS`."""
        named = {role: one_or_several(options[role]) for role in COLUMN_ROLES if role in options}
        horizon = named.get("horizon", ())
        if len(horizon) == 1 and isinstance(horizon[0], str) and _as_number(horizon[0]) is None:
            options["horizon"] = ()  # a column gives the times
        else:
            named.pop("horizon", None)
        roles = {role: tuple(map(str, names)) for role, names in named.items() if names}
        for role, names in roles.items():
            if len(names) > 1 and not OPTIONS[role].several:
                raise InputError(f"{option(role)} takes one column name, not {len(names)} values.")
            if len(set(names)) < len(names):
                raise InputError(
                    f"{option(role)} takes one column name or several, each once, "
                    f"but got {shown(max(names[:100], key=names.count))} twice."
                )
        sheet, where = options.get("sheet"), options.get("where")
        if not isinstance(where, Mapping | None):
            raise InputError(
                f"{option('where')} maps each column to the values to keep, as in "
                f"{option('where', {'split': 'test'})}."
            )
        return cls(
            roles,
            Rules.checked(**options),
            options.get("replicates"),
            sheet if sheet is None or isinstance(sheet, int) else str(sheet),
            cast(str | None, options.get("decimal")),
            {str(name): one_or_several(values) for name, values in (where or {}).items()},
        )

    def require_label(self) -> None:
        if "label" not in self.roles and self.rules.has_label:
            raise InputError(
                f"Say which column holds the true class or value with {option('label')}, or give "
                f"a file of labels with {option('truth')}. {GRADED_HINT}"
            )


GRADED_HINT = (
    "If the rows come graded, so that each score is a result such as right or wrong, there is no "
    "label: use outcome='graded' (--metric mean)."
)


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"There are {count:,} rows, and the limit is {MAX_ROWS:,}. "
            "Evaluate a sample, or each data set on its own."
        )


def check_models(count: int) -> None:
    if count > MAX_MODELS:
        raise InputError(
            f"There are {count:,} models, and the limit is {MAX_MODELS:,}. "
            f"Check {option('scores')} and {option('model')}, or compare fewer at a time."
        )
