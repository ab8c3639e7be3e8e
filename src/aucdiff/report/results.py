"""All that is shown of a comparison, the nouns for it, and the places that key its tables."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Literal

import numpy as np
import pandas as pd

from aucdiff.array_types import Indexes
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.predictions import Predictions
from aucdiff.report.document import MOST_NAMED, joined, names, with_noun
from aucdiff.results.findings import (
    RiskFindings,
    alone_right,
    between_slices_table,
    follow_up_table,
    replicate_table,
)
from aucdiff.results.study import Study
from aucdiff.results.tables import Tables
from aucdiff.results.verdicts import FEW_MODELS

Key = Literal["dataset", "horizon", "slice", "class_name"]
Thing = Key | Literal["model", "replicate", "row", "positive", "negative"]
# For each key, the position of its first level. Before a slice or class comes the whole.
KEYS: dict[Key, int] = {"dataset": 0, "horizon": 0, "slice": 1, "class_name": 1}
# Two data sets tell next to nothing of their spread, so they are shown side by side.
FEWEST_POOLED = 3
_TIME_UNITS = ("hours", "days", "weeks", "months", "years")
# Columns often have names that are no nouns for what they hold, so only these are taken up.
_ANY_NOUN = "(?!name$)[a-z]{4,20}|run"
_ROW_NOUNS = "case|patient|participant|subject|image|lesion|question|sample"
_DATASET_NOUNS = "site|centre|center|hospital|clinic|cohort|study|country|task|subject|benchmark"


@dataclass(frozen=True)
class CutoffResults:
    """What `cutoffs` adds to a comparison of ROC areas."""

    rule: str  # "threshold", "sensitivity", "specificity" or "best"
    points: pd.DataFrame  # as from `operating_points`; with replicates, also keyed by `replicate`
    prevalence: float | None
    rates: "Results"  # for their gaps alone, each model at its own cut-off


@dataclass(frozen=True)
class Results:
    """The costly parts are made when they are first called for."""

    tables: Tables
    study: Study
    notes: list[str]
    predictions: Predictions | None = None  # None on Dask, and from a table of results
    # `model`, any `dataset` and `class_name`, `curve`, `x`, `y`, `lower` and `upper`.
    curves: Callable[[], pd.DataFrame] | None = None
    pooled: "Results | None" = None
    is_pooled: bool = False
    validation: Callable[[], RiskFindings] | None = None
    cutoffs: CutoffResults | None = None

    @property
    def outcome(self) -> Outcome:
        """Of a table of results, no more is known than what outcomes share."""
        return self.study.bare_outcome or Outcome("")

    @property
    def role_columns(self) -> dict[str, object]:
        return {} if self.predictions is None else dict(self.predictions.role_columns)

    @property
    def leading(self) -> "Results":
        """Those that the verdict is on."""
        return self.pooled if self.pooled and len(self.study.datasets) >= FEWEST_POOLED else self

    @property
    def by_leader(self) -> bool:
        """Whether there are too many models to test every pair for a report."""
        return self.tables.settings.reference is None and len(self.study.models) > FEW_MODELS

    @cached_property
    def gaps(self) -> pd.DataFrame:
        return self.tables.against_leader() if self.by_leader else self.tables.differences()

    @cached_property
    def replicates(self) -> pd.DataFrame | None:
        return replicate_table(self.tables)

    @cached_property
    def between_slices(self) -> pd.DataFrame | None:
        return between_slices_table(self.tables)

    @cached_property
    def follow_up(self) -> pd.DataFrame | None:
        return follow_up_table(self.tables)

    @cached_property
    def alone_right(self) -> pd.DataFrame | None:
        """For results of 0 or 1, and the pairs of `gaps`."""
        predictions, metrics = self.predictions, self.tables.settings.metrics
        if predictions is None or not predictions.outcome.is_binary or len(predictions.models) < 2:
            return None
        # A loss of 1 is no right answer, and a mean over tries or replicates is not 0 or 1.
        is_mean = predictions.outcome.columns or predictions.replicates
        if is_mean or all(metric.best != "high" for metric in metrics):
            return None
        return alone_right(predictions, self.gaps)

    def nouns(self) -> dict[Thing, str]:
        """The outcome's words, or the user's where a column's name gives one. Some may be empty."""

        def from_column(role: str, accepted: str, usual: str) -> str:
            column = str(self.role_columns.get(role, "")).lower()
            word = re.sub(r"[ ._-](id|no|name|number)$|(?<![siu])(?<!ie)s$", "", column)
            return word if re.fullmatch(accepted, word) else usual

        row, words = from_column("row_id", _ROW_NOUNS, "row"), self.outcome.words
        if row != "row" and self.study.datasets and self.study.datasets_share_ids():
            row = "row"  # or one patient would count as several
        return {
            "model": from_column("model", _ANY_NOUN, "model"),
            "replicate": from_column("replicate", _ANY_NOUN, "replicate"),
            "row": row,
            "positive": words.positive,
            "negative": words.negative,
            "dataset": from_column("dataset", _DATASET_NOUNS, "data set"),
            "horizon": "horizon",
            "slice": "slice",
            "class_name": "label" if self.study.several_labels else "class",
        }

    @property
    def time_unit(self) -> str:
        """As in "days", if the column of times has that in its name."""
        words = re.split("[^a-z]+", str(self.role_columns.get("time", "")).lower())
        return next((word for word in words if word in _TIME_UNITS), "")


def positions(levels: Sequence[object], cells: pd.Series) -> Indexes:
    """Each cell's position among the levels, or -1."""
    position = {level: index for index, level in enumerate(levels)}
    return np.fromiter(map(position.get, cells.tolist(), repeat(-1)), np.intp, len(cells))


class Places:
    """They count through [data set, horizon, slice, class]. Slice and class 0 are the whole."""

    def __init__(self, study: Study, estimates: pd.DataFrame, nouns: dict[Thing, str]) -> None:
        self._nouns = nouns
        self.levels: dict[Key, list[object]] = {
            "dataset": list(estimates["dataset"].unique()) if "dataset" in estimates else [],
            "horizon": list(estimates["horizon"].unique()) if "horizon" in estimates else [],
            "slice": list(study.slices[1:]) if "slice" in estimates else [],
            "class_name": list(study.classes) if "class_name" in estimates else [],
        }
        self.names = {key: names(levels) for key, levels in self.levels.items()}
        self.names["horizon"] = [f"{horizon:.10g}" for horizon in self.levels["horizon"]]
        shape = [max(first + len(self.levels[key]), 1) for key, first in KEYS.items()]
        self.grid = np.arange(np.prod(shape)).reshape(shape)
        # The whole of each data set, at each horizon.
        self.main: Indexes = self.grid[..., 0, 0].ravel()

    def of(self, table: pd.DataFrame) -> Indexes:
        """The place of each row. What is no single slice or class is the whole."""
        indexes = np.zeros((len(KEYS), len(table)), int)
        for axis, (key, first) in enumerate(KEYS.items()):
            if self.levels[key] and key in table:
                indexes[axis] = first + positions(self.levels[key], table[key])
        return self.grid[tuple(indexes)]

    def along(self, key: Key) -> Indexes:
        """The places that break the result down in this way."""
        if key in ("dataset", "horizon"):
            return self.main if self.levels[key] else self.main[:0]
        return (self.grid[..., 1:, 0] if key == "slice" else self.grid[..., 0, 1:]).ravel()

    def whole_of(self, place: int) -> int:
        """The main place that this one is a part of."""
        return int(place - place % self.grid[0, 0].size)

    def label(self, place: int, *, with_nouns: bool = False) -> str:
        """As in "north, class 3". Empty for the whole of the only data set."""
        words, indexes = [], np.unravel_index(place, self.grid.shape)
        for (key, first), index in zip(KEYS.items(), indexes, strict=True):
            if self.levels[key] and index >= first:
                text, noun = self.names[key][index - first], self._nouns[key]
                if key != "slice":  # which names its column
                    text = f"{noun} {text}" if with_nouns else with_noun(text, noun)
                words.append(text)
        return ", ".join(words)

    def listed(self, places: Iterable[int], most: int = MOST_NAMED) -> str:
        return joined(list(map(self.label, places)), most)

    def where(self, place: int) -> str:
        """To follow other words, as in: " in data set north". Empty if there is no other."""
        label = self.label(place, with_nouns=True)
        return label and f" {'at' if label.startswith('horizon ') else 'in'} {label}"
