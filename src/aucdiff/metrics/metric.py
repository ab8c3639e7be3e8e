"""What every metric declares, and what the driver of its family takes and gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from aucdiff.array_types import Flags, Floats, Indexes, Scores
from aucdiff.metrics.interval_rules import MeanRule, Rule

if TYPE_CHECKING:
    from aucdiff.data.outcomes.outcome import Outcome

Best = Literal["high", "low", "ideal"]
Needs = Literal["ranks", "scores", "probabilities"]
Strata = Literal["both", "positives", "negatives", "any"]
GroupWeights = Literal["rows", "equal"]
Average = Literal["macro", "weighted", "micro"]
Family = TypeVar("Family", bound="Metric")

# The kinds of outcome whose rows are positive or negative. A time is so at a horizon.
TWO_SIDED = ("binary", "multiclass", "multilabel", "time")


class ClassSizes(NamedTuple):
    """The two classes of each segment."""

    prevalence: Floats  # by weight
    positive_rows: Floats
    negative_rows: Floats

    @classmethod
    def of(cls, weight: Floats, rows: Floats) -> "ClassSizes":
        """From arrays whose last axis is the side. The prevalence is NaN without rows."""
        total = weight[..., 0] + weight[..., 1]
        return cls(weight[..., 0] / np.where(total > 0, total, np.nan), rows[..., 0], rows[..., 1])


class EffectiveSample(NamedTuple):
    """The independent units of equal weight that would tell as much as the rows do."""

    positives: Floats
    negatives: Floats
    odds: Floats  # the positives' weight over the negatives'
    max_influence: Floats  # how far one unit can move the value
    value: Floats


class Information(NamedTuple):
    """The first three fields of `inference.estimates.SampleInformation`."""

    effective_n: Floats
    reference_variance: Floats
    max_influence: Floats


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric's declarations. Its formula follows from its family, which is a subclass."""

    name: str  # as the user wrote it, for the `metric` column
    title: str  # for headings and sentences: "ROC AUC", "recall at 1% false positives"
    sentence: str  # completes "We assessed the models by ..."
    papers: tuple[str, ...] = ()  # full references of what `sentence` cites
    # Completes "Variances came from ...", where the classic method's has a name of its own.
    classic_sentence: str = ""
    classic_papers: tuple[str, ...] = ()
    range: tuple[float, float] = (0.0, 1.0)
    best: Best = "high"  # a metric with an "ideal" value gets no pairs and no gate
    ideal: float | None = None
    needs: Needs = "ranks"
    outcomes: tuple[str, ...] = TWO_SIDED  # the kinds of outcome that it serves
    strata: Strata = "both"  # the rows without which it has no value
    # Whether it reads `ScoredRows.follow_up`, and so allows for censoring by itself.
    reads_times: bool = False
    weighs_censoring: bool = True  # and so needs a horizon, where the outcome is a time
    rule: Rule = field(default_factory=MeanRule)
    curve: Literal["roc", "pr"] | None = None  # the curve of which it is the area
    baseline_title: str = "a random ranking"  # what scores the `baseline`
    in_areas_table: bool = False  # whether `Comparison.areas` lists it
    undefined_note: str = "it would divide by zero"  # why both classes can give no value
    cap_note: str = ""  # completes "Model 'a' gives 3 rows ...", for `MetricValues.capped_rows`
    top_rows: int = 0  # the number of rows that it speaks of, if it names one
    # How groups, and classes, are averaged. The user's choice replaces these.
    group_weights: GroupWeights = "rows"
    average: Average = "macro"
    undefined_counts_as: float | None = None  # in the average, for a class that has no value

    @property
    def width(self) -> float:
        """The largest possible gap between two values."""
        return self.range[1] - self.range[0]

    @property
    def sign(self) -> float:
        """The factor that makes higher better."""
        return -1.0 if self.best == "low" else 1.0

    @property
    def is_plain_mean(self) -> bool:
        """Whether it is the mean of a number for each row, and so has a value on one row."""
        return False

    def merit(self, values: Floats) -> Floats:
        """The values, turned so that higher is better, and rounded so that equal ones tie."""
        turned = self.sign * values if self.ideal is None else -np.abs(values - self.ideal)
        fraction, exponent = np.frexp(turned)
        return np.ldexp(np.round(fraction, 12), exponent)

    def needed(self, by_side: Floats) -> Floats:
        """Of [..., side] counts of rows or units, the count in the scarcest stratum it needs."""
        positives, negatives = by_side[..., 0], by_side[..., 1]
        if self.strata == "both":
            return np.minimum(positives, negatives)
        if self.strata == "any":
            return positives + negatives
        return positives if self.strata == "positives" else negatives

    def baseline_from_rows(self, rows: "ScoredRows") -> Floats | None:
        """Each segment's baseline, where the sizes of the classes do not settle it."""
        return None

    def baseline(self, sizes: ClassSizes) -> Floats:
        """What a model that knows nothing would score. NaN if no one number says that."""
        return np.full_like(sizes.prevalence, np.nan)

    def baseline_of_average(self, sizes: ClassSizes, shares: Floats) -> Floats | None:
        """From [segment, class] arrays, where it is not the average of the classes' baselines."""
        return None

    def by_chance(self, sizes: ClassSizes) -> Floats:
        """What a random ranking of just these rows scores on average, where that differs."""
        return self.baseline(sizes)

    def information(self, sample: EffectiveSample) -> Information:
        """By default, the value is as well known as a proportion that a unit moves as far."""
        if math.isinf(self.width):
            largest, units = sample.max_influence, sample.positives + sample.negatives
            largest = self.rule.unbounded_influence(largest, units)
            return Information(units, 1 / units, largest)
        typical = np.where(
            sample.max_influence > 0, np.minimum(sample.max_influence / self.width, 1.0), np.nan
        )
        return Information(1 / typical, typical, sample.max_influence)

    def over_range(self, xlim: tuple[float, float]) -> "Metric":
        """The metric for part of a curve. One that has no curve is unchanged."""
        return self

    def within_groups(self) -> "Metric":
        """The metric as it is taken inside one user's or query's list."""
        return self

    def check_outcome(self, outcome: "Outcome") -> None:
        """Refuse values of one of its `outcomes` for which it has no meaning."""

    def for_outcome(self, outcome: "Outcome") -> "Metric":
        """The metric as it is taken on these rows."""
        return self

    def in_family(self, family: type[Family], **changes: object) -> Family:
        """The same declarations, with another family's formula."""
        declared = {own.name: getattr(self, own.name) for own in fields(Metric)}
        return family(**{**declared, **changes})


def unchanged(column: str, threshold: float) -> float:
    return threshold


class FollowUp(NamedTuple):
    """Times to an event, for the same rows as `ScoredRows`, censored ones included."""

    time: Floats
    status: NDArray[np.int8]  # 0 censored, 1 the event, 2 a competing event
    horizon: float  # infinite if there is none
    weights: Floats | None  # the sampling weights alone, without those for censoring
    uncensored: Floats  # G(T-), the chance of not being censored before the row's own time
    # From each row's whole influence through a weight of 1 / G(T-), to what estimating G adds to
    # each row's influence, per unit of its sampling weight.
    censoring_term: Callable[[Floats], Floats]


class ScoredRows(NamedTuple):
    """One problem: rows in order of segment, and the columns that score them.

    Where the outcome has no classes, no row is positive.
    """

    is_positive: Flags
    weights: Floats | None
    bounds: Indexes  # where each segment starts, and where the last ends
    columns: Sequence[str]
    scores: Callable[[str, slice], Scores]  # some rows of a column
    # A threshold in the user's units, as one for a column's stored scores.
    stored_threshold: Callable[[str, float], float] = unchanged
    observed: Floats | None = None  # a numeric outcome
    follow_up: FollowUp | None = None
    outcome_columns: Mapping[str, np.ndarray] = MappingProxyType({})  # as `Outcome.columns`

    @property
    def labels(self) -> np.ndarray:
        return self.is_positive if self.observed is None else self.observed


class MetricValues(NamedTuple):
    """One metric's results."""

    value: Floats  # [column, segment]
    # How far one row of a class can move the value, times the rows: [column, segment, side].
    # The positives are side 0.
    influence_bound: Floats
    bias: Floats | None = None  # the jackknife's estimate, where the metric has one
    capped_rows: Indexes | None = None  # [column]: rows whose term was cut off at its cap
    baseline: Floats | None = None  # [segment], where the pass over the rows finds it


class CellInfluences(NamedTuple):
    """A unit of a row's weight moves a metric by `tables[column, cells[column, row], metric]`."""

    tables: Floats
    cells: NDArray[np.uint32]


class TermInfluences(NamedTuple):
    """It moves a metric by `slopes * terms[column, row] + offsets`.

    Both of those are [column, segment, side, metric].
    """

    terms: Floats
    slopes: Floats
    offsets: Floats

    @classmethod
    def as_given(cls, influences: Floats, segments: int) -> "TermInfluences":
        """From one metric's [column, row] influences."""
        shape = (len(influences), segments, 2, 1)
        return cls(influences, np.ones(shape), np.zeros(shape))


class ErrorInfluences(NamedTuple):
    """It moves a metric by a `from_errors.Form` in the row's prediction and outcome."""

    terms: Floats  # the predictions, as [column, row]
    slopes: Floats  # [column, segment, field of the form, metric]
    observed: Floats


Influences = CellInfluences | TermInfluences | ErrorInfluences


class Batch(NamedTuple):
    """Metrics that shared one sort, or one pass over the rows."""

    metrics: Sequence[Metric]
    findings: list[MetricValues]
    influences: Influences | None  # None unless they were asked for
    # Whether influences are centred within each class, and not only over all rows.
    centred_by_class: bool = False
