"""What the values of a column say of the rows: that it repeats, splits or groups them."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from aucdiff.data.class_columns import Targets
from aucdiff.data.grouping import Grouping, crossed, members
from aucdiff.data.options import Roles, Rules
from aucdiff.reading.columns import Column, ColumnTable
from aucdiff.reading.roles.profiles import (
    Profile,
    association,
    has_mixed_labels,
    sampled_rows,
)

FEWEST_ROWS = 20  # below which any pattern may be chance
_MANY_GROUPS = 10
_FEWEST_PAIRS = 0.05  # of rows that share a person, per row: fewer hardly widen an interval


@dataclass(frozen=True)
class Labelled:
    """A table, with the labels of its rows and the roles that were given or are assumed."""

    table: ColumnTable
    roles: Roles
    targets: Targets
    labels: np.ndarray  # codes of the first label; while columns are judged, a number's quartile
    in_truth: Sequence[str] = ()  # the names of the truth's columns
    # Where the table is only a sample: how many rows there are, and [value, class] counts of all.
    total: int | None = None
    tallies: dict[str, np.ndarray] | None = None
    rules: Rules = field(default_factory=Rules)
    models: tuple[str, ...] = ()  # the columns that are taken for models
    score: str | None = None  # one of them, to judge other columns against
    kept: np.ndarray | None = None  # the table's rows, if not all
    profiles: dict[str, Profile] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Profile:
        if name not in self.profiles:
            self.profiles[name] = Profile(self._column(name), self.sample)
        return self.profiles[name]

    def _column(self, name: str) -> Column:
        return self.table[name] if self.kept is None else self.table[name].take(self.kept)

    @cached_property
    def sample(self) -> np.ndarray | None:
        return sampled_rows(len(self.labels)) if self.total is None else None

    @property
    def count(self) -> int:
        return self.total or len(self.labels)

    @cached_property
    def outcomes(self) -> list[np.ndarray]:
        """The sample's labels, and its scores."""
        labels = self.labels if self.sample is None else self.labels[self.sample]
        scores = None if self.score is None else self[self.score].values
        return [labels.astype(float), *([] if scores is None else [scores])]

    @cached_property
    def cells(self) -> list[Grouping]:
        """The sample's data sets and folds."""
        names = [*self.roles.get("dataset", ()), *self.roles.get("fold", ())]
        return [self[name].sample.groups() for name in names]

    def one_value_of(self, name: str, value: Hashable = None) -> "Labelled":
        """The rows with this value, or else with the first row's."""
        groups = self._column(name).groups()
        names = groups.names.tolist()
        code = names.index(value) if value in names else groups.codes[0]
        own = np.flatnonzero(groups.codes == code)
        if len(own) == len(groups):
            return self
        total = self.total and self.total * len(own) // len(groups)
        kept = own if self.kept is None else self.kept[own]
        return replace(
            self, labels=self.labels[own], kept=kept, total=total, tallies=None, profiles={}
        )


def splits_rows(cases: Labelled, profile: Profile) -> bool:
    """Whether it groups the rows in a way that the data sets and folds do not account for."""
    if profile.kind not in ("whole", "text") or len(profile.groups.names) < 2 or profile.is_unique:
        return False
    if not cases.cells:
        return True
    combinations = len(crossed([*cases.cells, profile.groups]).names)
    return combinations not in (len(crossed(cases.cells).names), len(profile.groups))


def is_split_between_folds(cases: Labelled, profile: Profile) -> bool:
    *outer, fold = cases.cells  # data sets and repeats, then the fold
    if "row_id" in cases.roles and not cases[cases.roles["row_id"][0]].is_unique:
        return False  # rows recur, so the folds may be repeats
    groups = crossed([*outer, profile.groups])
    return len(crossed([groups, fold]).names) > len(groups.names)


def are_many(cases: Labelled, count: int) -> bool:
    """Countries and diagnoses are few beside the rows. People are many."""
    return count >= _MANY_GROUPS and (count * count > cases.count or count > 1000)


def follows_outcome(cases: Labelled, profile: Profile) -> bool:
    values = profile.values
    return values is not None and any(abs(association(values, own)) > 3 for own in cases.outcomes)


def are_people(cases: Labelled, profile: Profile) -> bool:
    count, rows = len(profile.groups.names), len(profile.groups)
    inside = crossed([*cases.cells, profile.groups])
    sizes = inside.sizes().astype(float)
    # A sample parts a person's rows, and so thins the pairs by the square of its share.
    if (sizes * (sizes - 1) / 2).sum() * cases.count / rows**2 < _FEWEST_PAIRS:
        return False
    if profile.hint == "id":
        return True
    if count < _MANY_GROUPS or rows < FEWEST_ROWS:
        return False
    many, stem = are_many(cases, count), stem_of(profile)
    in_bands = count < 30 and follows_outcome(cases, profile)  # such as the scores' deciles
    if many and (stem or (are_even(profile.groups.sizes()) and not in_bands)):
        return True
    if not many and (stem is None or profile.hint in ("covariate", "date")) and count < 50:
        return False
    outcomes = cases.outcomes[:1] if in_bands else cases.outcomes
    return any(_are_alike(inside, outcome, profile.kind == "whole") for outcome in outcomes)


def class_counts(cases: Labelled, profile: Profile) -> np.ndarray | None:
    """[value, class]: counts of all the rows, if there are few values."""
    if cases.tallies is not None:
        return cases.tallies.get(profile.name)
    if profile.levels is None or cases.count < FEWEST_ROWS:
        return None
    # Row and column 0 count the missing values and labels.
    height, width = len(profile.levels.names) + 1, int(cases.labels.max()) + 2
    cells = (profile.levels.codes.astype(np.int32) + 1) * width + cases.labels + 1
    return np.bincount(cells, minlength=height * width).reshape(height, width)[1:]


def repeats_cases(cases: Labelled, profile: Profile, ids: list[str]) -> bool:
    """Whether each value has the same ids, the same labels in order, or as many of each class."""
    assert profile.levels is not None
    sizes = profile.levels.sizes()
    for name in cases.roles.get("row_id", () if cases.rules.has_label else ids):
        if sizes.min() > sizes.max() / 2 and cases.total is None and not cases[name].is_unique:
            cells = [cases[own].column.groups() for own in cases.roles.get("dataset", ())]
            rows = crossed([*cells, cases[name].column.groups()])
            if len(crossed([rows, profile.levels]).names) >= 0.8 * len(sizes) * len(rows.names):
                return True
    tally = class_counts(cases, profile)
    if tally is None or not cases.rules.has_label or are_many(cases, len(tally)):
        return False
    if sizes.min() < max(5, 0.8 * sizes.max()):
        return False
    if has_same_order(cases, profile):
        return True
    # Two groups have equal counts by chance now and then: the sexes, or two predicted classes.
    may_be_models = len(cases.models) == 1 and profile.kind == "text" and "model" not in cases.roles
    if not (tally == tally[0]).all() or (len(tally) == 2 and not may_be_models):
        return False
    is_shuffled = cases.tallies is not None or has_mixed_labels(cases.labels)
    return is_shuffled or _take_turns(_first_rows(profile))


def has_same_order(cases: Labelled, profile: Profile) -> bool:
    if cases.total is not None or (rows := _first_rows(profile)) is None:
        return False
    labels = cases.labels[rows]
    if not (labels == labels[0]).all():
        return False
    # Labels that are sorted or alternate agree anyway, so the values must be stacked or take turns.
    tally = class_counts(cases, profile)
    equal = tally is not None and bool((tally == tally[0]).all())
    return has_mixed_labels(labels[0]) or (equal and _take_turns(rows))


def _first_rows(profile: Profile) -> np.ndarray | None:
    """[value, nth]: the first rows that have each value."""
    levels = profile.levels
    if levels is None or levels.codes.min() < 0:
        return None
    count = min(levels.sizes().min(), 100)
    return np.array([own[:count] for own in members(levels)])


def _take_turns(rows: np.ndarray | None) -> bool:
    return rows is not None and bool(np.isin(np.diff(rows), (1, len(rows))).all())


def stem_of(profile: Profile) -> str | None:
    """What all the values are but for a number: "P" in "P17". None if they are words or dates."""
    if profile.kind == "whole" or all(
        re.fullmatch("[A-Za-z]", str(n)) for n in profile.groups.names[:50]
    ):
        return ""
    stems = {re.sub(r"\d+", "", str(name)) for name in profile.groups.names[:50]}
    return (
        min(stems) if len(stems) == 1 and re.fullmatch(r"[^:]*[^\W\d][^:]*", min(stems)) else None
    )


def are_even(sizes: np.ndarray) -> bool:
    """Whether groups are closer in size than chance would make them, as folds are."""
    if sizes.min() < 2:
        return False
    dispersion = sizes.var(ddof=1) / sizes.mean()  # about 1 for values that are drawn at random
    return bool(np.ptp(sizes) <= 1 or dispersion < (0.02 if len(sizes) < 5 else 0.05))


def _are_alike(groups: Grouping, outcome: np.ndarray, smooth: bool) -> bool:
    """Whether rows of one group are clearly, and much, more alike than rows of two.

    A one-way analysis of variance, in which each group is set against the next. With `smooth`,
    groups are in the order of a number, so a measurement's trend does not count.
    """
    usable = (groups.codes >= 0) & (np.abs(outcome) < 1e100)
    codes, outcome = groups.codes[usable], outcome[usable]
    sizes = np.bincount(codes)
    means = np.bincount(codes, outcome) / np.maximum(sizes, 1)
    repeats = len(codes) - np.count_nonzero(sizes)
    if repeats < 8 or np.count_nonzero(sizes) < _MANY_GROUPS or not (total := outcome.var()):
        return False
    within = ((outcome - means[codes]) ** 2).sum() / repeats
    means, sizes = means[sizes > 0], sizes[sizes > 0]
    if not smooth:
        order = np.random.default_rng(0).permutation(len(sizes))
        means, sizes = means[order], sizes[order]
    noise = 1 / sizes[1:] + 1 / sizes[:-1]
    between = (np.diff(means) ** 2 / noise).mean()
    shared = (between - within) / (2 / noise).mean()  # the variance of the groups' own levels
    # A rare class leaves few rows that vary at all, which kurtosis allows for.
    kurtosis = max(((outcome - outcome.mean()) ** 4).mean() / total**2, 3)
    std_error = np.sqrt(kurtosis / len(sizes) + (kurtosis - 1) / repeats)
    return bool(shared > 0.1 * total and between > within * np.exp(min(4 * std_error, 50)))
