"""What the data say about one metric, in one form for every design.

A *place* is a data set or a slice of one. Each design is a function from `Estimates` to
`Estimates`, and intervals and tests are written once, on the result.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, cast

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.metrics.metric import Metric


def all_pairs(count: int) -> Indexes:
    models = np.arange(count)
    return np.array((models[:, None] < models).nonzero()).T.copy()


@dataclass(frozen=True)
class Contrasts:
    """Each column alone, each average of columns alone, and then the pairs.

    Averages are numbered after the columns, so that a pair may hold either.
    """

    columns: int
    pairs: Indexes
    averages: Sequence[Indexes] = ()

    @property
    def all_columns(self) -> int:
        return self.columns + len(self.averages)

    @cached_property
    def as_pairs(self) -> Indexes:
        """Every contrast as a pair. A single one is set against a last column of zeros."""
        pairs = np.full((self.all_columns + len(self.pairs), 2), self.all_columns)
        pairs[: self.all_columns, 0], pairs[self.all_columns :] = (
            np.arange(self.all_columns),
            self.pairs,
        )
        return pairs

    @cached_property
    def memberships(self) -> Indexes | None:
        """For each column, the number of the one average that holds it, and that average's size."""
        if not self.averages:
            return None
        found = np.empty((self.columns, 2), np.intp)
        for number, members in enumerate(self.averages, self.columns):
            found[members] = number, len(members)
        return found

    def with_averages(self, values: Floats) -> Floats:
        """Append the averages to [column, ...] values."""
        if not self.averages:
            return values
        all_columns = np.zeros((self.all_columns, *values.shape[1:]))
        all_columns[: self.columns] = values
        for average, members in zip(all_columns[self.columns :], self.averages, strict=True):
            for column in members:
                average += values[column]
            average /= len(members)
        return all_columns


@dataclass(frozen=True)
class Replicates:
    """The columns of each model: its training seeds, or its readers."""

    members: Sequence[Indexes]  # in one order for models that share a `panel`
    panel: Indexes  # [model]: models with the same replicates are paired; -1 for a fixed model

    @classmethod
    def named(
        cls, replicates: Mapping[str, Mapping[Hashable, str]], columns: Sequence[str]
    ) -> "Replicates":
        position = {column: index for index, column in enumerate(columns)}
        panels: dict[frozenset[Hashable], tuple[int, list[Hashable]]] = {}
        members, panel = [], []
        for own in replicates.values():
            number, names = panels.setdefault(frozenset(own), (len(panels), list(own)))
            members.append(np.array([position[own[name]] for name in names]))
            panel.append(number if len(own) > 1 else -1)
        return cls(members, np.array(panel))

    @property
    def columns(self) -> int:
        return sum(map(len, self.members))

    def paired(self, pairs: Indexes) -> Indexes:
        """The positions of those pairs of models whose replicates are paired."""
        first, second = self.panel[pairs[:, 0]], self.panel[pairs[:, 1]]
        return np.flatnonzero((first == second) & (first >= 0))

    def contrasts(self, pairs: Indexes) -> Contrasts:
        """Each model is the average of its columns. Paired models also meet column by column."""
        by_column = [
            np.column_stack([self.members[a], self.members[b]])
            for a, b in pairs[self.paired(pairs)]
        ]
        return Contrasts(
            self.columns, np.concatenate([pairs + self.columns, *by_column]), self.members
        )


Method = Literal["small-sample", "classic"]


class _Arrays:
    """A dataclass of arrays that share their axes."""

    def take(self, positions: slice | Indexes, axis: int = 0) -> Self:
        index = (slice(None),) * axis + (positions,)
        return type(self)(*[None if x is None else x[index] for x in vars(self).values()])

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(None if x[0] is None else np.concatenate(x, axis) for x in by_field))


@dataclass
class Spread(_Arrays):
    """Values and their errors, as [model or pair, place, class]. `u` is a unit's influence."""

    value: Floats
    variance: Floats  # NaN where there can be no interval
    df: Floats
    skew: Floats  # sum(u^3) / sum(u^2); 0 where unknown
    dominant: Floats  # sum(u^2)^2 / sum(u^4), the units that make up the variance; inf if unknown
    bias: Floats | None = None  # the jackknife's estimate, which averaging does not shrink
    # For gaps: model a has no value in this place, or in a fold or group of it, where b has one.
    lacking: Flags | None = None


@dataclass
class SampleInformation(_Arrays):
    """How much a sample of this size can tell, whatever it shows, as [model, place, class]."""

    # The independent units that the value rests on: for an area, those of the smaller class.
    effective_n: Floats
    reference_variance: Floats  # that of a usual value A at this size, over A (1 - A)
    max_influence: Floats  # how far one more unit could move the value
    # How much further a row of the largest weight could; 0 if a class's weights are equal.
    heavy_row_influence: Floats


@dataclass
class Estimates:
    metric: Metric
    models: Spread
    pairs: Indexes  # [pair, 2]: model a, then model b
    gaps: Spread  # a minus b
    information: SampleInformation
    baseline: Floats  # [place, class]
    rows: Floats  # distinct positives and negatives: [place, class, side], without the average
    same_ranking: Flags | None = None  # [pair, place, class]; None where no pair has
    is_copy: Flags | None = None  # likewise, and as `inference.copies` defines it
    # With replicates: who they are, and their own values as [column, place, class].
    replicates: tuple[Replicates, Floats] | None = None
    of_replicates: "Estimates | None" = None  # each column on its own, without pairs
    censored_rows: Floats | None = None  # [place, 1]: in neither side of `rows`
    over_folds: bool = False  # whether each value is a mean over folds
    over_rows: bool = False  # whether independent rows are the only source of error

    def of_pairs(self, chosen: slice | Indexes) -> "Estimates":
        same_ranking, is_copy = (
            None if flags is None else flags[chosen] for flags in (self.same_ranking, self.is_copy)
        )
        pairs, gaps = self.pairs[chosen], self.gaps.take(chosen)
        return replace(self, pairs=pairs, gaps=gaps, same_ranking=same_ranking, is_copy=is_copy)


def merged(
    parts: Sequence[Estimates], merge: Callable[[Sequence[np.ndarray], int], np.ndarray]
) -> Estimates:
    """Each array is `merge(that array of each part, its axis of places)`. The pairs are shared."""

    def of_field(name: str, values: Sequence[object]) -> object:
        first = next((own for own in values if own is not None), None)
        if name in ("metric", "pairs"):
            return first
        if isinstance(first, np.ndarray):
            axis = 0 if name in ("baseline", "rows", "censored_rows") else 1
            # In a part that lacks the array, it is all zeros.
            shapes = ((*first.shape[:axis], *part.baseline.shape) for part in parts)
            arrays = [
                own if isinstance(own, np.ndarray) else np.zeros(shape, first.dtype)
                for own, shape in zip(values, shapes, strict=True)
            ]
            return merge(arrays, axis)
        if isinstance(first, tuple):
            by_item = zip(*cast("Sequence[tuple[object]]", values), strict=True)
            return tuple(of_field(name, own) for own in by_item)
        if isinstance(first, Estimates | _Arrays):
            fields = {key: of_field(key, [vars(own)[key] for own in values]) for key in vars(first)}
            return cast("Callable[..., object]", type(first))(**fields)
        return first

    return cast("Estimates", of_field("", parts))


def joined_places(parts: Sequence[Estimates], order: Indexes | slice = slice(None)) -> Estimates:
    """The places of all the parts, in this order."""

    def join(arrays: Sequence[np.ndarray], axis: int) -> np.ndarray:
        return np.concatenate(arrays, axis)[(slice(None),) * axis + (order,)]

    return merged(parts, join)
