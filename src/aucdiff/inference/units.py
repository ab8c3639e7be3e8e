"""The independent units of a test set, rows or clusters, and how many an interval needs."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aucdiff.array_types import Flags, Floats, Indexes, read_only
from aucdiff.data.grouping import Grouping
from aucdiff.data.wording import option
from aucdiff.errors import InputError
from aucdiff.inference.problems import Problems, Sizes
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.sums import add_by_code, heaviest_weights, row_power_sums
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.roc_area import ROC_AREA


@dataclass
class SampleCounts:
    """The rows and units of each segment. Sides are the positives, then the negatives."""

    sizes: Sizes
    power_sums: Floats  # of the units' weights, to the powers 0 to 3: [power, segment, class, side]
    heaviest: Floats  # as `heaviest_weights`: [segment, class, side, 2]
    units: Indexes  # [segment]
    clustered: bool

    def __post_init__(self) -> None:
        # How many units of equal weight would tell as much (Kish 1965).
        count, weight, squares, _ = self.power_sums
        self.effective_units = weight**2 / np.where(count, squares, np.inf)
        self.is_weighted = bool(np.count_nonzero(self.heaviest != 1.0))

    @cached_property
    def unbiasing_by_side(self) -> Floats:
        return unbiasing(self.power_sums)

    @cached_property
    def unbiasing_overall(self) -> Floats:
        return unbiasing(self.power_sums.sum(axis=3, keepdims=True)).repeat(2, axis=2)

    @classmethod
    def of_rows(cls, power_sums: Floats, heaviest: Floats) -> "SampleCounts":
        """For independent rows."""
        sizes = Sizes(power_sums[1], power_sums[0])
        units = power_sums[0].sum(axis=2).max(axis=1).astype(np.int64)
        return cls(sizes, power_sums, heaviest, units, False)


class Units:
    """The units of the whole, in order of segment, of which some may have no row in `problems`.

    `codes` gives each row's cluster, and is `None` for independent rows.
    """

    def __init__(self, problems: Problems, clusters: Grouping | None) -> None:
        self.problems = problems
        self.bounds = problems.whole.bounds
        self._of_whole: Indexes | None = None
        if clusters is not None:
            self._of_whole, self.bounds = problems.whole.numbered(clusters)

    @property
    def codes(self) -> Indexes | None:
        kept = self.problems.kept
        return self._of_whole if self._of_whole is None or kept is None else self._of_whole[kept]

    @property
    def clustered(self) -> bool:
        return self._of_whole is not None

    @property
    def is_positive(self) -> Flags:
        """Of each unit. A cluster has no one class."""
        if not self.clustered and not self.problems.predictions.classes:
            return self.problems.whole.labels
        flags = np.zeros(self.bounds[-1], bool)
        if not self.clustered:
            flags[self.problems.positions()] = self.problems.labels
        return flags

    def of(self, problems: Problems) -> "Units":
        """The same units, for other rows of the same whole."""
        own = copy.copy(self)
        own.problems = problems
        return own

    def of_class(self, class_index: int) -> "Units":
        return self.of(self.problems.of_class(class_index)) if self.problems.classes else self

    def row_units(self) -> Indexes:
        """Each row's unit."""
        codes = self.codes
        return self.problems.positions() if codes is None else codes

    def summed(self, by_row: Floats) -> Floats:
        """From [..., row] to [..., unit]."""
        if not self.clustered and self.problems.kept is None:
            return by_row
        sums, codes = np.zeros((*by_row.shape[:-1], self.bounds[-1])), self.row_units()
        for line in np.ndindex(by_row.shape[:-1]):
            add_by_code(codes, by_row[line], sums[line])
        return sums

    def by_unit(self, values: Floats) -> Floats:
        """Each [..., segment] value, once for each of the segment's units."""
        return values.repeat(np.diff(self.bounds), axis=-1)

    def counts(self) -> SampleCounts:
        by_class = [self.of_class(index)._count() for index in range(self.problems.class_count)]
        by_class_last = (np.array(own).swapaxes(0, 1) for own in zip(*by_class, strict=True))
        of_rows, of_units, heaviest, units = by_class_last
        of_rows, of_units = of_rows.swapaxes(1, 2), of_units.swapaxes(1, 2)
        sizes = Sizes(of_rows[1], of_rows[0])
        return SampleCounts(sizes, of_units, heaviest, units.max(axis=1), self.clustered)

    def _count(self) -> tuple[Floats, Floats, Floats, Indexes]:
        rows = (self.problems.labels, self.problems.weights, self.problems.bounds)
        of_rows, heaviest = row_power_sums(*rows), heaviest_weights(*rows)
        is_positive, weights, bounds = rows
        if (codes := self.codes) is None:
            return of_rows, of_rows, heaviest, bounds[1:] - bounds[:-1]
        # A cluster counts as two rows: its negatives, and its positives.
        halves = np.zeros(2 * self.bounds[-1])
        _add_halves(read_only(codes), read_only(is_positive), weights, halves)
        sides = np.tile([False, True], self.bounds[-1])
        clusters = np.diff(np.flatnonzero(halves[::2] + halves[1::2]).searchsorted(self.bounds))
        return of_rows, row_power_sums(sides, halves, 2 * self.bounds), heaviest, clusters


@kernel
def _add_halves(codes: Indexes, is_positive: Flags, weights: Floats | None, out: Floats) -> None:
    for row in range(len(codes)):
        out[np.uint64(2 * codes[row] + is_positive[row])] += 1 if weights is None else weights[row]


def unbiasing(power_sums: Floats) -> Floats:
    """The factor on influences that repairs their centring: sqrt(n / (n - 1)) for equal weights."""
    _, first, second, third = np.where(power_sums[0] > 1, power_sums, np.nan)
    kept = 1 - 2 * third / (first * second) + second / (first * first)
    return np.fmax(np.maximum(kept, 1e-12) ** -0.5, power_sums[0] <= 1)


def inflations(
    counts: SampleCounts, class_index: int, centred_by_class: bool, classic: bool
) -> list[Floats]:
    """[segment, side] factors on influences. Variances add over the list, which is mostly one."""
    if centred_by_class and counts.clustered and classic:
        return _obuchowski(counts.power_sums[0, :, class_index], counts.units)
    if centred_by_class:
        return [counts.unbiasing_by_side[:, class_index]]
    if counts.clustered:
        return [np.sqrt(_bessel(counts.units))[:, None].repeat(2, axis=1)]
    return [counts.unbiasing_overall[:, class_index]]


def _bessel(count: Floats | Indexes) -> Floats:
    return np.maximum(count, 2) / np.maximum(count - 1, 1)


def _obuchowski(clusters_with: Floats, clusters: Indexes) -> list[Floats]:
    """Obuchowski's (1997) variance is a quadratic form in a cluster's two sums of influences.

    Its Cholesky factor turns it into two plain sums of squares.
    """
    of_positives = np.sqrt(_bessel(clusters_with[:, 0]))
    shared = _bessel(clusters) / of_positives
    rest = np.sqrt(np.maximum(_bessel(clusters_with[:, 1]) - shared**2, 0))
    return [np.column_stack([of_positives, shared]), np.column_stack([np.zeros_like(rest), rest])]


MIN_CLUSTERS = 5


def enough_units(counts: SampleCounts, metric: Metric = ROC_AREA) -> Flags:
    """Which [segment, class] can have an interval."""
    enough = metric.needed(counts.power_sums[0]) >= 2.0
    return enough & (counts.units[:, None] >= MIN_CLUSTERS) if counts.clustered else enough


def require_units(
    counts: SampleCounts,
    places: Callable[[Flags], str] = lambda flags: "",
    noun: str = "clusters",
    metric: Metric = ROC_AREA,
) -> list[str]:
    """Refuse if nothing can have an interval, and note what has a value but can have none."""
    enough = enough_units(counts, metric)
    if np.count_nonzero(enough) == enough.size:
        return []
    fewest = metric.needed(counts.power_sums[0])
    sides = {"both": ["positives", "negatives"], "any": []}.get(metric.strata, [metric.strata])
    need = " and ".join(f"2 {side}" for side in sides) or "2 rows"
    if counts.clustered:
        having = " and ".join(f"2 with {side}" for side in sides)
        need = f"{MIN_CLUSTERS} {noun}, {having}" if sides else f"{MIN_CLUSTERS} {noun}"
    if enough.any():
        thin = ~enough & (fewest > 0)
        note = f"No interval or test is given for {places(thin)}: that needs at least {need}."
        return [note] if thin.any() else []

    segment, class_index = np.unravel_index(fewest.argmax(), fewest.shape)
    positives, negatives = counts.power_sums[0, segment, class_index].astype(int)
    found = (
        f"{counts.units[segment]:,} {noun}" if counts.clustered else f"{positives + negatives:,}"
    )
    if sides and counts.clustered:
        found += f", {positives:,} with positives and {negatives:,} with negatives"
    elif sides:
        found = f"{positives:,} positive and {negatives:,} negative rows"
    fullest = np.zeros_like(enough)
    fullest[segment, class_index] = True
    place = places(fullest)
    remedy = "Add data, or use score or auc (aucdiff summary) for the values alone."
    if sides and not fewest.any():
        remedy = (
            f"The {metric.title} is undefined on these rows. Check {option('positive')}, or choose "
            "a metric that one class can have, such as accuracy or brier."
        )
    raise InputError(
        f"An interval needs at least {need}, but {f'at best ({place}) ' if place else ''}there "
        f"{'is' if found == '1' else 'are'} {found}. {remedy}"
    )
