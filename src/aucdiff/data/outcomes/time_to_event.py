"""Time to an event, with censoring and competing events. The label is the status."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from aucdiff.array_types import Flags, Floats, read_only
from aucdiff.data.grouping import Grouping, factorize, require_complete, widened
from aucdiff.data.labels import find_label, label_key, positive_code
from aucdiff.data.numbers import MAX_FLOAT, Numbers
from aucdiff.data.options import Rules, checked_horizons
from aucdiff.data.outcomes.classes import positive_columns
from aucdiff.data.outcomes.outcome import Outcome, Parsed, Words
from aucdiff.data.rows import Rows
from aucdiff.data.wording import counted, listed, option, rows_and_first, shown
from aucdiff.errors import InputError

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False)
class TimeToEvent(Outcome):
    """The strata flag the events by the row's own horizon, or the last, or at any time."""

    kind = "time"
    has_times = True
    implied_by = "time"
    own_options = ("time", "horizon", "competing", "event_free", "censoring_by")

    words = Words(label="status", score="risk", positive="event", negative="non-event")
    needed, given = "times to an event", "the outcome is a time to an event"
    how_to_ask = f"give {option('time')}"
    purpose = (
        "times to an event. Give the time to the event, or to the end of follow-up, with "
        f"{option('time')}, and no other outcome."
    )

    time: Floats = field(kw_only=True)
    status: np.ndarray = field(kw_only=True)  # int8: CENSORED, EVENT or COMPETING
    # In a long table, each row's horizon. Otherwise every row serves for all of `horizons`.
    row_horizon: Grouping | None = field(default=None, kw_only=True)
    censoring_by: Grouping | None = field(default=None, kw_only=True)
    competing: tuple[Hashable, ...] = field(default=(), kw_only=True)  # their labels
    event_free: bool = field(default=False, kw_only=True)  # the scores were given as 1 - risk

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        names = rows.classes
        event, competing = _event_codes(names, rules, rows.notes)
        status = (rows.label.codes == event).view(np.int8)  # EVENT, or else CENSORED
        for code in competing:
            status += np.int8(COMPETING) * (rows.label.codes == code)
        row_horizon = _row_horizons(rows)
        outcome = cls(
            rows.label_name,
            names[event],
            time=_checked_times(rows, rules),
            status=read_only(status),
            horizons=rules.horizons if row_horizon is None else tuple(row_horizon.names.tolist()),
            row_horizon=row_horizon,
            censoring_by=rows.groups.get("censoring_by"),
            competing=tuple(names[code] for code in competing),
            event_free=rules.event_free,
        )
        columns = positive_columns(rows, names[event], rules.logits)
        if rules.event_free:
            columns = {name: [_as_risks(name, own, rows, rules)] for name, [own] in columns.items()}
        return Parsed(outcome, outcome.strata(), columns)

    @property
    def default_metrics(self) -> tuple[str, ...]:
        return ("roc_auc", "harrell_c") if self.horizons else ("harrell_c",)

    def strata(self) -> Flags:
        flags = self.status == EVENT
        if self.row_horizon is not None:
            flags &= self.time <= self.row_horizon.names[self.row_horizon.codes]
        elif self.horizons:
            flags &= self.time <= self.horizons[-1]
        return read_only(flags)

    def check(self, strata: np.ndarray, weights: np.ndarray | None) -> None:
        if not (self.status == EVENT).any():
            raise InputError(f"No row has the event {shown(self.positive)}.")
        for horizon in self.horizons:
            rows = self.rows_at(horizon)
            own = self if rows is None else self.take(rows)
            _check_horizon(horizon, own.time, own.status == EVENT)

    def is_censored_by_horizon(self) -> bool:
        if not self.horizons:
            return False
        return bool(((self.status == CENSORED) & (self.time <= self.horizons[-1])).any())

    def rows_at(self, horizon: float) -> np.ndarray | None:
        """In a long table, the rows for one horizon. None if all rows serve for each."""
        if self.row_horizon is None:
            return None
        return np.flatnonzero((self.row_horizon.names == horizon)[self.row_horizon.codes])

    def describe(self, strata: np.ndarray) -> str:
        text = f"{counted(np.count_nonzero(strata), 'event')} ({shown(self.positive)})"
        if self.row_horizon is not None:
            return f"{text} by {counted(len(self.horizons), 'horizon')}"
        return f"{text} by {self.horizons[-1]:g}" if self.horizons else text

    def how_to_turn(self) -> str:
        remedy = "are risks, leave out" if self.event_free else "are survival probabilities, add"
        return f"If the scores {remedy} {option('event_free', True)}."


def _event_codes(names: list[Hashable], rules: Rules, notes: list[str]) -> tuple[int, list[int]]:
    """The position among `names` of the event of interest, and those of the competing events."""
    competing = [_status_code(names, label, "competing") for label in rules.competing]
    censored = [_status_code(names, label, "negative") for label in rules.negative]
    others = [name for code, name in enumerate(names) if code not in competing + censored]
    if rules.positive is not None:
        event = _status_code(names, rules.positive, "positive")
    elif censored and len(others) == 1:
        event = names.index(others[0])
    else:
        _refuse_unclear_status(names, others)
        event = names.index(others[positive_code(others, None)])
    named = [event, *set(competing), *set(censored)]
    if len(set(named)) < len(named):
        raise InputError(
            f"The status {shown(names[max(named, key=named.count)])} is given for two of "
            f"{option('positive')}, {option('competing')} and {option('negative')}."
        )
    unnamed = [name for code, name in enumerate(names) if code not in named]
    if len(unnamed) > 1:
        raise InputError(
            f"Beside the event {shown(names[event])}, the statuses {listed(unnamed)} have no role. "
            f"Name each event that rules it out, such as death, with {option('competing')}. The "
            f"one status left means censored; if several do, name them with {option('negative')}."
        )
    if unnamed and censored:
        notes.append(f"The status {listed(unnamed)} was given no role, so it counts as censored.")
    return event, sorted(set(competing))


def _refuse_unclear_status(names: list[Hashable], others: list[Hashable]) -> None:
    if len(others) == len(names) and {label_key(name) for name in names} == {1, 2}:
        raise InputError(
            "The status is coded 1 and 2. If 2 is the event and 1 censored, as in R, set "
            f"{option('positive', 2)}. If 1 is the event, set {option('positive', 1)}, and if 2 is "
            f"then a competing event, {option('competing', 2)}."
        )
    keys = {label_key(name) for name in others}
    if not (keys <= {0, 1} or keys <= {-1, 1}) or 1 not in keys:
        if len(names) == 1:
            raise InputError(
                f"Every status is {listed(names)}. If that is the event, name it with "
                f"{option('positive')}. With no event, there is nothing to predict."
            )
        competing = f", and any that rule it out with {option('competing')}"
        raise InputError(
            f"The statuses are {listed(names)}. Name the event of interest with "
            f"{option('positive')}{competing if len(others) > 2 else ''}."
        )


def _status_code(names: list[Hashable], label: object, role: str) -> int:
    code = find_label(names, label)
    if code is None:
        raise InputError(
            f"No row has the status {shown(label)}, for {option(role)}. "
            f"The statuses are {listed(names)}."
        )
    return code


def _checked_times(rows: Rows, rules: Rules) -> Floats:
    column = rows.numbers["time"]
    if column.missing is not None and rules.missing != "drop":
        raise InputError(
            f"The time is missing {rows_and_first(column.missing, rows.place)}. A censored row "
            f"needs the time at which its follow-up ended. Fill it in, or set "
            f"{option('missing', 'drop')}."
        )
    times = column.with_nan()
    if (row := column.first_outside(0, MAX_FLOAT)) is not None:
        raise InputError(
            f"The time at {rows.place(row)} is {times[row]:g}. Times count from the start of "
            f"follow-up, so they must be finite and not negative. Check {option('time')}."
        )
    return read_only(times)


def _row_horizons(rows: Rows) -> Grouping | None:
    given = rows.groups.get("horizon")
    if given is None:
        return None
    require_complete(given, option("horizon"), rows.place)
    checked_horizons(given.names.tolist())  # for its refusals
    values = factorize(np.array(given.names.tolist(), float), option("horizon"))
    return widened(Grouping(values.codes[given.codes], values.names))


def _check_horizon(horizon: float, time: Floats, is_event: Flags) -> None:
    last = time.max()
    if horizon < last and (is_event & (time <= horizon)).any():
        return
    if horizon == last:
        raise InputError(
            f"Follow-up ends at the horizon, {horizon:g}, so nobody is known to be free of the "
            f"event after it. Set {option('horizon')} a little earlier."
        )
    first = time[is_event].min(initial=last)
    fault = f"before the first event, at {first:g}"
    if horizon > last:
        fault = f"beyond the follow-up, which ends at {last:g}"
    raise InputError(
        f"The horizon {horizon:g} is {fault}. Check that {option('horizon')} is in the units of "
        f"{option('time')}, from {first:g} to below {last:g}."
    )


def _as_risks(name: str, event_free: Numbers, rows: Rows, rules: Rules) -> Numbers:
    values = event_free.with_nan()
    if rules.logits:
        return Numbers(read_only(0 - values), event_free.missing)
    if (row := event_free.first_outside(0, 1)) is not None:
        raise InputError(
            f"With {option('event_free', True)} the scores are probabilities, but {shown(name)} "
            f"is {values[row]:g} at {rows.place(row)}. For a marker or a predicted time that is "
            f"high in those who do well, use {option('lower_is_positive')}."
        )
    if event_free.values.dtype == np.float32:
        # A float32 0.8 lies above 0.8, so go back to the short decimal that it stands for.
        written = np.round(values, 6)
        values = np.where(written.astype(np.float32) == event_free.values, written, values)
    # Unrounded, 1 - 0.8 would fall short of a threshold of 0.2.
    return Numbers(read_only(np.round(1 - values, 15)), event_free.missing)
