"""Rows without a label, whose score is their own result: right or wrong, a grade or a loss."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from aucdiff.data.containers import Container, is_plain_number
from aucdiff.data.grouping import Grouping, factorize
from aucdiff.data.labels import label_key
from aucdiff.data.numbers import Numbers, to_numbers, to_values
from aucdiff.data.options import Rules
from aucdiff.data.outcomes.outcome import Outcome, Parsed, Words, finite, one_stratum
from aucdiff.data.rows import Rows
from aucdiff.data.wording import Place, listed, option, row_index, shown
from aucdiff.errors import InputError


@dataclass(frozen=True, eq=False)
class Graded(Outcome):
    kind = "graded"
    usual_metrics = ("mean",)
    has_classes = has_label = False
    own_options = ("attempt",)

    words = Words(label="", score="result")
    needed, given = "rows whose score is their own result", "the rows come graded, with no label"
    how_to_ask = f"give no label and set {option('outcome', 'graded')}"
    purpose = (
        f"rows that come graded: set {option('outcome', 'graded')}. For several scores of a "
        f"labelled row, use {option('replicate')} or {option('cluster')}."
    )

    # With attempts, how many tries each row's score is the mean of, for each column of scores.
    tries: dict[str, np.ndarray] = field(default_factory=dict, kw_only=True)

    @classmethod
    def check_options(cls, given: Mapping[str, object]) -> None:
        if "label" in given:
            raise InputError(
                "Rows that come graded have no label, since each score is the row's own result. "
                f"Leave out {option('label')}, or choose a metric that reads it, such as accuracy "
                "or rmse."
            )
        if "attempt" in given and "row_id" not in given:
            raise InputError(f"{option('attempt')} needs {option('row_id')}, to name the rows.")
        super().check_options(given)

    @classmethod
    def parse(cls, rows: Rows, rules: Rules) -> Parsed:
        results = {
            name: finite(model, f"The result of {shown(name)}", rows)
            for name, model in rows.models.items()
        }
        if rules.positive is not None and not any(own.present().any() for own in results.values()):
            raise InputError(f"No result is {shown(rules.positive)}. Check {option('positive')}.")
        if rows.tries is None:
            is_binary = all(own.is_zero_or_one() for own in results.values())
            outcome = cls("", rules.positive, is_binary=is_binary)
        else:
            outcome = cls("", rules.positive, is_binary=rows.binary_tries, tries=rows.tries)
            rows.notes += _notes_on_tries(rows.tries)
        return Parsed(outcome, one_stratum(len(rows)), {k: [own] for k, own in results.items()})

    @property
    def columns(self) -> Mapping[str, np.ndarray]:
        return self.tries

    def methods_sentence(self) -> str:
        if not self.tries:
            return ""
        return "The attempts at one question were combined, and counted as one observation."

    def describe(self, strata: np.ndarray) -> str:
        return "graded, with several tries" if self.tries else "graded"


def results_of(values: Container, what: str, rules: Rules, place: Place = row_index) -> Numbers:
    """One model's results: numbers, booleans, or words of which `positive` is the good one."""
    if rules.positive is None and is_plain_number(values):
        return to_values(values, what, place)
    grouping = factorize(values, what)
    names = grouping.names.tolist()
    are_words = isinstance(values, Grouping) or all(isinstance(name, str) for name in names)
    if rules.positive is None and not are_words:
        return to_values(values, what, place)
    keys = [label_key(name) for name in names]
    if rules.positive is None and not set(keys) <= {0, 1}:
        raise InputError(
            f"The results of {what} are {listed(names, 4)}, not numbers. If they are two words, "
            f"name the good one with {option('positive')}."
        )
    good = 1 if rules.positive is None else label_key(rules.positive)
    bad = {label_key(name) for name in rules.negative} or set(keys) - {good}
    if len(bad) > 1 and not rules.negative:
        raise InputError(
            f"The results of {what} are {listed(names)}, and more than one is not "
            f"{shown(rules.positive)}. Name each one that counts as wrong with "
            f"{option('negative')}; any other counts as missing. For partial credit, give numbers."
        )
    by_code = [1.0 if key == good else 0.0 if key in bad else np.nan for key in keys]
    return to_numbers(np.array([*by_code, np.nan])[grouping.codes], what, place, copy=False)


def _notes_on_tries(tries: Mapping[str, np.ndarray]) -> list[str]:
    """Unequal numbers of tries may be tries that failed to be recorded."""
    spans = {name: (own[own > 0].min(), own.max()) for name, own in tries.items() if own.any()}
    if len({count for span in spans.values() for count in span}) < 2:
        return []
    counts = [
        f"{low} for {shown(name)}" if low == high else f"{low} to {high} for {shown(name)}"
        for name, (low, high) in list(spans.items())[:8]
    ]
    return [f"The number of tries at a row varies: {', '.join(counts)}."]
