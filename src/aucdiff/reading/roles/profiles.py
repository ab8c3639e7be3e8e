"""What the name and the values of a column without a role suggest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from aucdiff.data.class_columns import Targets
from aucdiff.data.containers import is_categorical
from aucdiff.data.grouping import Grouping, factorize
from aucdiff.errors import InputError
from aucdiff.reading.columns import Column
from aucdiff.reading.formats.number_text import holds_numbers

# What a name suggests. It may raise a question, but never gives a column a role.
Hint = Literal[
    "weights", "time", "imputation", "reader", "seed", "repeat", "split", "model", "attempt",
    "covariate", "id", "scores", "classes", "fold", "date", "row", "",
]  # fmt: skip
RESAMPLING: tuple[Hint, ...] = ("fold", "split", "repeat", "seed", "reader")
DESIGN_HINTS: tuple[Hint, ...] = (*RESAMPLING, "imputation", "attempt", "model", "id")

_FILLERS = "id|ids|no|nr|num|number|name|idx|index|code"
# A hint holds if every word of the name is one of these or a filler.
_WHOLE_NAME: dict[Hint, str] = {
    "imputation": "mj|mice",
    "reader": "reader|rater|radiologist|pathologist|observer",
    "seed": "run|replicate",
    "repeat": "resample|repeat|rep|repetition|iter|iteration",
    "split": "split|partition",
    "model": "model|method|learner|classifier|algorithm|estimator|wflow|config",
    "attempt": "epoch|attempt|try|trial",
    "covariate": "site|center|centre|group|batch|dataset|dsid|task|year",
    "id": "rows?|rowid|rownames?|rownum|key|obs|record|sample|case|cluster|patient|subject"
    "|participant|user|person|index|name",
}
# A hint holds if any word of the name is one of these.
_ANY_WORD: dict[Hint, str] = {
    "scores": "scores?|prob|proba|probability|logit|rank|risk|conf|confidence",
    "classes": "label|class|response|preds?|predicted|predictions?|y?hat",
    "fold": "k?folds?|cv",
    "seed": "seed",
    "imputation": "imp|impnum|imput[a-z]*|mi",
    "date": "date|datetime|timestamp",
    "id": "ids?|u?uid|idx|mrn",
}
_WEIGHTS = re.compile(r"^w$|\b(([pfa]|sample)?(weights?|wts?|wgts?)|ip[tc]?w)\b")
_MASS = re.compile(
    r"\b(birth|body|mol|molecular|loss|gain|kg|g|grams?|lbs?|scores?|prob|pred[a-z]*|hat)\b"
)
# "time", "OS_MONTHS", "days_to_death" and "futime", but not "age_years" or "inference_time".
_SPAN = "(?:times?|days?|weeks?|months?|years|yrs|duration)"
_END = (
    "(?:surv[a-z]*|os|[pdre]fs|dss|[dp]fi|fup?|event|death|relapse|recurrence|progression"
    "|cens[a-z]*|obs|observed|observation|last|stop|exit|person|outcome|failure|study)"
)
_TIME = re.compile(
    rf"follow ?up|lenfol|^(?:t|tt[edp]|tt[a-z]{{3,}}|t?stop|fup?|survival|tenure"
    rf"|(?!day$|week$|month$){_SPAN})$"
    rf"|\b{_END} ?(?:in )?{_SPAN}\b|\b{_SPAN} ?(?:to|until|at risk|in {_SPAN}|{_SPAN}|{_END}\b)"
    rf"|^tte? |^t {_END}$"
)


def words_of(name: str) -> list[str]:
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name[:200])  # rowIndex, PATIENT_ID
    return [word.lower() for word in found]


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    if name.startswith(("Unnamed: ", "__index_level_")):
        return "row"
    words = words_of(name)
    if _WEIGHTS.search(" ".join(words)) and not _MASS.search(" ".join(words)):
        return "weights"
    for hint, own in _WHOLE_NAME.items() if not re.search(r"\d", name) else ():  # "run2" is a model
        if _any(own, words) and all(re.fullmatch(f"{own}|{_FILLERS}", word) for word in words):
            return hint
    by_word: Hint = next((hint for hint, own in _ANY_WORD.items() if _any(own, words)), "")
    return by_word or ("time" if _TIME.search(" ".join(words)) else "")


def is_cost(name: str) -> bool:
    return _any(f"tokens|latency|cost|seconds|{_SPAN}", words_of(name))


def is_time_of(name: str, labels: Sequence[str]) -> bool:
    """As "stroke_days" is beside the label "stroke", and any span of time beside "status"."""
    words = set(words_of(name))
    own = {word for label in labels for word in words_of(label)}
    if not _any(f"t|{_SPAN}", words) or words & {"age", "pack", "since"}:
        return False
    is_status = _any(f"status|dead|died|delta|{_END}", own - {"outcome", "obs", "observed"})
    return is_status or (len(words - own) == 1 and not words.isdisjoint(own))


def _any(pattern: str, words: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)


Kind = Literal["fractions", "whole", "text", "empty", "nested"]

# Enough to meet two rows of one person many times over, even among a billion rows.
SAMPLED_ROWS = 100_000
FEW_VALUES = 200


def sampled_rows(count: int) -> np.ndarray | None:
    """Positions in their order, or None for all rows."""
    if count <= SAMPLED_ROWS:
        return None
    rows = np.sort(np.random.default_rng(0).integers(0, count, SAMPLED_ROWS))
    return rows[np.diff(rows, prepend=-1) > 0]


@dataclass(eq=False)
class Profile:
    column: Column
    rows: np.ndarray | None  # the sample

    @classmethod
    def of(cls, column: Column) -> "Profile":
        return cls(column, sampled_rows(len(column)))

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def hint(self) -> Hint:
        """What the name suggests, unless the values belie it."""
        hint = hint_of(self.name)
        if hint == "date" and len(self.known) and self.known.max() <= 1:
            return ""  # "with_date" may be a model
        if hint not in ("weights", "time") or re.fullmatch(
            r"(?i)(sampl[a-z]+.?)?weights?", self.name
        ):
            return hint
        known = self.known
        if not len(known) or known.min() < 0:
            return ""
        if hint == "time":  # "survival" may hold probabilities, and "followup" a yes or no
            is_span = known.max() > 1 or "time" in self.name.lower()
            return hint if is_span and len(self.groups.names) > 2 else ""
        # "w" and "rf_class_weight" may be models, if they hold probabilities.
        return hint if known.max() > 1 or len(self.groups.names) < 5 else ""

    @cached_property
    def known(self) -> np.ndarray:
        """The sample's numbers, without those that are missing."""
        return np.empty(0) if self.values is None else self.values[~np.isnan(self.values)]

    @property
    def is_date(self) -> bool:
        """Written as 20240131, or as a Unix time from 2001 to 2039, in seconds or a finer unit."""
        if not len(self.known) or self.known[0] < 1.9e7:
            return False
        low, high = self.known.min(), self.known.max()
        if self.kind == "whole" and 19000101 <= low <= high <= 21001231:
            return bool((self.known % 100 <= 31).all())
        return any(unit <= low and high < 2.2 * unit for unit in (1e9, 1e12, 1e15, 1e18))

    @cached_property
    def sample(self) -> Column:
        return self.column if self.rows is None else self.column.take(self.rows)

    @cached_property
    def kind(self) -> Kind:
        """A few words among numbers are a fault of a numeric column, and do not make it text."""
        kind = _kind(self.sample)
        return _kind(self.column) if kind == "empty" and self.rows is not None else kind

    @cached_property
    def groups(self) -> Grouping:
        """The sample's rows by value. Numbers are in their order."""
        if self.values is None:
            return self.sample.groups()
        values, missing = self.sample.numbers.values, self.sample.numbers.missing
        return factorize(
            values if missing is None else np.ma.masked_array(values, missing), self.name
        )

    @cached_property
    def values(self) -> np.ndarray | None:
        """The sample as floats, with NaN where missing. None unless every cell is a number."""
        try:
            return self.sample.numbers.with_nan() if self.kind in ("whole", "fractions") else None
        except InputError:
            return None

    @cached_property
    def levels(self) -> Grouping | None:
        """All the rows by value, if there are few values."""
        if self.kind not in ("whole", "text") or len(self.groups.names) > FEW_VALUES:
            return None
        return self.groups if self.rows is None else self.column.groups(sort=True)

    @property
    def is_unique(self) -> bool:
        return len(self.groups.names) == int(np.count_nonzero(self.groups.codes >= 0)) > 1

    @property
    def is_padding(self) -> bool:
        """An empty column without a name, as a trailing separator leaves."""
        return self.hint == "row" and self.kind == "empty"

    @property
    def could_be_design(self) -> bool:
        if self.kind == "fractions":
            return self.hint in ("weights", "time", "")
        return self.kind == "text" or (
            self.kind == "whole" and self.hint not in ("scores", "classes")
        )

    def is_cut_of(self, scores: np.ndarray) -> bool:
        """Whether some threshold on the sample's scores gives exactly this column's two values."""
        if len(self.groups.names) != 2:
            return False
        low, high = (scores[~np.isnan(scores) & (self.groups.codes == code)] for code in (0, 1))
        return bool(len(low) and len(high) and (low.max() <= high.min() or high.max() <= low.min()))

    def tells_classes_apart(self, targets: Targets) -> bool:
        """Whether its few values go with the label as predictions do: Cramér's V above 0.3."""
        if targets.codes is None or not 2 <= len(self.groups.names) <= 5:
            return False
        known = (self.groups.codes >= 0) & (targets.codes >= 0)
        counts = np.zeros((len(self.groups.names), len(targets.classes)))
        np.add.at(counts, (self.groups.codes[known], targets.codes[known]), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
        chi_square = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum()
        return bool(chi_square > max(0.3**2 * counts.sum(), 5 * counts.size / 2))

    def spells_classes(self, targets: Targets) -> bool:
        return self.holds_classes(targets) and bool(targets.codes_of(self.groups.names.tolist()))

    def holds_classes(self, targets: Targets) -> bool:
        """Whether every value is 0 or 1, or else one of the classes."""
        if self.kind not in ("whole", "text") or len(self.groups.names) > max(
            len(targets.classes), 2
        ):
            return False
        names = (self.groups if self.levels is None else self.levels).names.tolist()
        return set(names) <= {0, 1} or targets.codes_of(names) is not None


def association(values: np.ndarray, other: np.ndarray) -> float:
    """A correlation, in the standard errors that it has between unrelated columns."""
    usable = (np.abs(values) < 1e100) & (np.abs(other) < 1e100)
    if np.count_nonzero(usable) < 3:
        return 0
    x, y = (column[usable] - column[usable].mean() for column in (values, other))
    spread = np.sqrt((x * x).sum()) * np.sqrt((y * y).sum())
    return float((x * y).sum() / spread * np.sqrt(len(x))) if spread else 0


def _kind(column: Column) -> Kind:
    try:
        numeric = holds_numbers(column.values, column.name)
    except InputError:  # as a column of embeddings is
        return "nested"
    if not numeric:
        try:
            column.groups() if len(column) < 50 else column.take(np.arange(50)).groups()
        except (InputError, TypeError, ValueError):
            return "nested"
        return "text"
    try:
        present = column.numbers.present()
    except InputError:
        of_groups = hint_of(column.name) in (*DESIGN_HINTS, "row", "covariate", "date")
        return "text" if of_groups else "fractions"
    if not len(present):
        return "empty"
    for part in (present[:100], present) if present.dtype.kind == "f" else ():
        if not ((part == np.floor(part)) & (np.abs(part) < np.inf)).all():
            return "fractions"
    return "text" if is_categorical(column.values) else "whole"  # such as a partition's key


def has_mixed_labels(codes: np.ndarray) -> bool:
    """Whether the labels change so often that only the same cases would agree in all of them."""
    changes = np.flatnonzero(np.diff(codes[:100_000]))
    return len(changes) >= 6 and len(np.unique(np.diff(changes))) > 2
