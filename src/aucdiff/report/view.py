"""The numbers of a result by position, as [model, place, metric], in one order of models.

A place is a data set, horizon, slice and class. Words, tables and figures all read from a `View`,
and take each pair's verdict from its `gaps`.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.metrics import risk_measures
from aucdiff.report import document
from aucdiff.report.results import KEYS, Key, Places, Results, Thing, positions
from aucdiff.results.findings import against_benchmarks

Pair = tuple[int, int]

# Verdicts on the first model of a pair.
BETTER, WORSE, INCONCLUSIVE, UNTESTED = "a better", "b better", "inconclusive", "no test"
EQUIVALENT, SAME = "equivalent", "same ranking"

MOST_MODELS = 30
MOST_FOR_ALL_PAIRS = 4
# Data sets or horizons each get their own rows in the leading tables, if they are so few.
MOST_PLACES_APART = 3


class Gap(NamedTuple):
    """The first model minus the second. The last four fields are those of pooled gaps."""

    difference: float
    lower: float
    upper: float
    p_adjusted: float
    detectable: float
    replicate_share: float
    verdict: str
    prediction_lower: float
    prediction_upper: float
    wins: float
    losses: float

    @property
    def is_clear(self) -> bool:
        return self.verdict in (BETTER, WORSE)

    @property
    def disagrees(self) -> bool:
        """Whether the pair's own interval suggests another verdict than the adjusted test's."""
        return bool(self.lower > 0 or self.upper < 0) != self.is_clear

    def turned(self) -> "Gap":
        return self._replace(
            difference=-self.difference,
            lower=-self.upper,
            upper=-self.lower,
            verdict={BETTER: WORSE, WORSE: BETTER}.get(self.verdict, self.verdict),
            prediction_lower=-self.prediction_upper,
            prediction_upper=-self.prediction_lower,
            wins=self.losses,
            losses=self.wins,
        )


class Gaps:
    """Rows of `differences`, found by position. A pair that is not among them has no test."""

    def __init__(self, table: pd.DataFrame, view: "View") -> None:
        self.table, self._shape = table, (len(view.models), *view.value.shape)
        self.a, self.place, self.metric = view.cells(table, "model_a")
        self.b = positions(view.study.models, table["model_b"])
        at = self.a, self.b, self.place, self.metric
        self._rows = pd.Index(np.ravel_multi_index(at, self._shape))
        # A last row, without numbers, stands for every pair that is not listed.
        columns = table.reset_index(drop=True).reindex(range(len(table) + 1), columns=Gap._fields)
        is_untested = columns["p_adjusted"].isna() & ~columns["verdict"].isin([SAME, EQUIVALENT])
        columns["verdict"] = np.where(is_untested, UNTESTED, columns["verdict"].to_numpy(object))
        self._columns = {title: cells.to_numpy() for title, cells in columns.items()}
        verdict = self._columns["verdict"][:-1]
        self.is_clear: Flags = (verdict == BETTER) | (verdict == WORSE)
        self.loser: Indexes = np.where(verdict == BETTER, self.b, self.a)
        # As [model, place, metric]: whether some verdict puts the model behind.
        self.behind: Flags = np.zeros(view.value.shape, bool)
        self.behind[tuple(x[self.is_clear] for x in (self.loser, self.place, self.metric))] = True

    def gap(self, first: int, second: int, place: int, metric: int) -> Gap:
        row, turned_row = self._find([first, second], [second, first], place, metric)
        found = Gap._make(cells[max(row, turned_row)] for cells in self._columns.values())
        return found.turned() if turned_row >= 0 else found

    def verdicts(self, first: int, second: int) -> NDArray[np.object_]:
        """As [place, metric]."""
        cells, verdict = np.indices(self._shape[2:]), self._columns["verdict"]
        row, turned_row = self._find(first, second, *cells), self._find(second, first, *cells)
        other = verdict[turned_row]
        turned = np.select([other == BETTER, other == WORSE], [WORSE, BETTER], other)
        return np.where(row >= 0, verdict[row], turned)

    def _find(self, *at: int | list[int] | Indexes) -> Indexes:
        codes = np.ravel_multi_index(at, self._shape)
        return self._rows.get_indexer(pd.Index(codes.ravel())).reshape(codes.shape)


class View:
    """`leading` is the pooled view, whose order of models the single data sets follow."""

    def __init__(
        self,
        results: Results,
        leading: "View | None" = None,
        *,
        validating: bool = False,
        order: Sequence[int] = (),
    ) -> None:
        self.results, self.study, self.options = results, results.study, results.options
        self._leading, self.validating = leading, validating
        self._estimates = results.estimates()
        self.dataset = self.noun("dataset")
        self.places = Places(
            self.study, self._estimates, self.dataset, "subgroup" if validating else "slice"
        )
        self.metrics = self.options.metrics
        self.models = document.model_names(self.study.models, self.noun("model"))
        self.titles = document.names(metric.title for metric in self.metrics)
        # The metrics on which one model can beat another.
        self.ranked = [m for m, metric in enumerate(self.metrics) if metric.best != "ideal"]
        # Those to show where there is no room for all, in the order in which they keep it.
        self.featured = sorted(range(len(self.metrics)), key=lambda m: m not in self.ranked)
        if validating:
            self.featured = risk_measures.leading(self.metrics)
        self.has_pairs = len(self.models) > 1 and bool(self.ranked)
        self.by_leader = self.has_pairs and results.by_leader
        self.reference: int | None = None
        if self.options.reference is not None and self.has_pairs:
            self.reference = self.study.models.index(self.options.reference)
        self.adjusted = self.options.adjust != "none" and len(self.models) > 2
        self.alpha = 1 - self.options.level
        self.interval = f"{document.percent(self.options.level)} CI"
        self.horizon = self.by_time(self.study.horizons[0]) if len(self.study.horizons) == 1 else ""
        self._cells = self.cells(self._estimates)
        self.value, self.lower, self.upper = map(self.column, ("value", "lower", "upper"))
        # False for a table with one bare value for each model and data set.
        self.is_tested = not np.isnan(self.lower).all()
        defined = [m for m in self.ranked if not np.isnan(self.value[..., m]).all()]
        self.first_metric: int = (
            leading.first_metric if leading else (defined or self.ranked or [0])[0]
        )
        self.baseline = self.column("baseline")[0]  # [place, metric]
        # Whether the metric has a row there: one over all classes has none for each.
        self.present = np.zeros(self.baseline.shape, bool)
        self.present[self._cells[1:]] = True
        # Both as [model, place, metric]: see `against_benchmarks`.
        found = against_benchmarks(results.tables)
        self.side, self.is_reversed = (
            self.column("side", found),
            self.column("is_reversed", found) == 1,
        )
        # The one order of models, in every table and figure.
        self.order: list[int] = list(order) or self.ranking(self.first_metric)
        self._rank = np.argsort(self.order)
        self._decimals: dict[int, int] = {}

    def cells(self, table: pd.DataFrame, model: str = "model") -> tuple[Indexes, Indexes, Indexes]:
        """Each row's model, place and metric."""
        metrics = positions([metric.name for metric in self.metrics], table["metric"])
        return positions(self.study.models, table[model]), self.places.of(table), metrics

    def column(self, title: str, table: pd.DataFrame | None = None) -> Floats:
        """A column of the estimates, or of a table with their keys; NaN where there is none."""
        cells = self._cells if table is None else self.cells(table)
        table = self._estimates if table is None else table
        values = np.full((len(self.models), self.places.count, len(self.metrics)), np.nan)
        if title in table:
            values[cells] = table[title].to_numpy(float, na_value=np.nan)
        return values

    def rows(self, table: pd.DataFrame, model: int, place: int) -> pd.DataFrame:
        is_own = table["model"] == self.study.models[model]
        return table[is_own & (self.places.of(table) == place)]

    def estimate(self, model: int, place: int, metric: int) -> tuple[float, float, float]:
        """The value and its limits."""
        at = model, place, metric
        return self.value[at], self.lower[at], self.upper[at]

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.results.gaps, self)

    @cached_property
    def could_be_best(self) -> Flags:
        return self.column("could_be_best", self.results.best) == 1

    @cached_property
    def alone_right(self) -> dict[Pair, tuple[int, int]]:
        """For results of 0 or 1: on how many of all rows each of a pair alone was right."""
        if (table := self.results.alone_right) is None:
            return {}
        a, b = (positions(self.study.models, table[role]) for role in ("model_a", "model_b"))
        rows = np.column_stack([a, b, table["only_a"], table["only_b"]]).tolist()
        return {(a, b): (x, y) for a, b, x, y in rows} | {(b, a): (y, x) for a, b, x, y in rows}

    @property
    def marks_best(self) -> bool:
        is_contest = self.has_pairs and self.reference is None and not self.validating
        return is_contest and len(self.models) > 2 and self.is_tested

    @cached_property
    def sizes(self) -> Floats:
        """Positives and negatives, as [place, side]; NaN for an average."""
        sides = [self.column(side)[0] for side in ("positives", "negatives")]
        if "rows" in self.results.estimates():  # an outcome without classes has one side
            sides = [np.zeros(sides[0].shape), self.column("rows")[0]]
        return np.column_stack([np.fmax.reduce(side, axis=1) for side in sides])

    @cached_property
    def follow_up(self) -> pd.DataFrame | None:
        """The first model's rows of `Comparison.follow_up`, one for each place."""
        if (table := self.results.follow_up) is None:
            return None
        table = table[table["model"] == self.study.models[0]]
        return table.set_index(self.places.of(table)).reindex(range(self.places.count))

    @cached_property
    def row_counts(self) -> Floats:
        """By place, with any censored rows; NaN where that is not known."""
        if self.follow_up is not None:
            return self.follow_up["rows"].to_numpy(float)
        rows = self.sizes.sum(axis=1)
        outcome = self.results.outcome
        return np.full_like(rows, np.nan) if outcome and outcome.has_times else rows

    def sign(self, metric: int) -> int:
        """What turns a difference into an advantage."""
        return int(self.metrics[metric].sign)

    def merit(self, model: int, places: Indexes, metric: int) -> Floats:
        """Values that are higher where the model does better."""
        value, ideal = self.value[model, places, metric], self.metrics[metric].ideal
        return self.sign(metric) * value if ideal is None else -abs(value - ideal)

    def margin(self, metric: int) -> float | None:
        return self.options.margins.get(self.metrics[metric].name)

    def ranking(self, metric: int, place: int | None = None) -> list[int]:
        """The models from the best down: at one place, or else over all that is reported."""
        if place is None and self._leading is not None:
            return self._leading.ranking(metric)
        if metric not in self.ranked:
            return self.order if self.ranked else list(range(len(self.models)))
        values = self.value[:, self.places.main if place is None else [place], metric]
        merit = self.sign(metric) * np.nansum(values, axis=1)
        merit[np.isnan(values).all(axis=1)] = -np.inf
        return np.argsort(-merit, kind="stable").tolist()

    @property
    def subject(self) -> int:
        """The model that a reader is about to choose: the best but for any reference."""
        return next(model for model in self.order if model != self.reference)

    def shown_models(self, most: int = MOST_MODELS) -> list[int]:
        """The leading models in the one order, with each metric's own leader and the reference."""
        kept = [self.reference, *(self.ranking(metric)[0] for metric in self.ranked), *self.order]
        chosen = [model for model in dict.fromkeys(kept) if model is not None][:most]
        return sorted(chosen, key=self._rank.__getitem__)

    def ordered(self, a: int, b: int) -> Pair:
        """Which is subtracted from which: the reference second, or else the higher model first."""
        if self.reference is not None:
            return (b, a) if a == self.reference else (a, b)
        return (a, b) if self._rank[a] < self._rank[b] else (b, a)

    def pairs(self, metric: int, place: int | None = None) -> list[Pair]:
        """The pairs to show: all of a few, or else the `deciding_pairs`."""
        if self.reference is None and len(self.models) <= MOST_FOR_ALL_PAIRS:
            return self.all_pairs()
        return self.deciding_pairs(metric, int(self.places.main[0]) if place is None else place)

    def all_pairs(self) -> list[Pair]:
        return [(a, b) for rank, a in enumerate(self.order) for b in self.order[rank + 1 :]]

    def deciding_pairs(self, metric: int, place: int) -> list[Pair]:
        """Each model with the reference; or with the leader, and any other that rules it out."""
        anchor = self.ranking(metric, place)[0] if self.reference is None else self.reference
        pairs = [self.ordered(anchor, other) for other in self.order if other != anchor]
        if self.reference is None and not self.by_leader:
            gaps = self.gaps
            rows = np.flatnonzero(gaps.is_clear & (gaps.place == place) & (gaps.metric == metric))
            beaten = {int(gaps.loser[row]): row for row in rows}
            pairs += [
                self.ordered(int(gaps.a[row]), int(gaps.b[row]))
                for loser, row in beaten.items()
                if not gaps.gap(anchor, loser, place, metric).is_clear
            ]
        return pairs

    @property
    def leading_places(self) -> list[int]:
        return self.places.main.tolist() if len(self.places.main) <= MOST_PLACES_APART else []

    def distinct_slices(self) -> Indexes:
        """Against all other rows, the first of a column's two levels only mirrors the second."""
        assert self.results.predictions is not None
        sizes = [len(levels.names) for levels in self.results.predictions.slices.values()]
        is_kept = [size != 2 or index == 1 for size in sizes for index in range(size)]
        return self.places.along("slice").reshape(-1, len(is_kept))[:, is_kept].ravel()

    def worst_places(self, places: Indexes, most: int, metric: int | None = None) -> list[int]:
        """All in their order, if so few; else where the `subject` loses, then where it is weak."""
        if len(places) <= most:
            return places.tolist()
        metric = self.first_metric if metric is None else metric
        merit = self.merit(self.subject, places, metric)
        holds_up = np.ones(len(places), bool)
        if self.has_pairs and not self.validating:
            holds_up = ~self.gaps.behind[self.subject, places].any(axis=1)
        return places[np.lexsort([merit, holds_up])[:most]].tolist()

    def decimals(self, metric: int) -> int:
        if self._leading is not None and self._leading.decimals(metric) <= 3:
            return self._leading.decimals(metric)
        if metric not in self._decimals:
            widths = [(self.upper - self.lower)[:, self.places.main, metric]]
            if self.has_pairs and metric in self.ranked:
                gaps = self.gaps
                own = gaps.table[(gaps.metric == metric) & np.isin(gaps.place, self.places.main)]
                widths.append((own["upper"] - own["lower"]).to_numpy())
            # The median, lest two nearly identical models among many lengthen every number.
            typical = [np.median(width[width > 0]) / 2 for width in widths if (width > 0).any()]
            self._decimals[metric] = document.decimals_for(min(typical, default=1))
            # Errors come in the units of the outcome, which may be of any size.
            size = np.fmax.reduce(abs(self.value[:, self.places.main, metric]), axis=None)
            scale = max([size, *typical])
            if np.isinf(self.metrics[metric].width) and (0 < scale < 1e-3 or scale >= 1e7):
                self._decimals[metric] = document.SCIENTIFIC
        return self._decimals[metric]

    def number(self, value: float, metric: int) -> str:
        return document.number(value, self.decimals(metric))

    def span(self, lower: float, upper: float, metric: int) -> str:
        return document.span(lower, upper, self.decimals(metric))

    def with_span(self, value: float, lower: float, upper: float, metric: int) -> str:
        return document.with_span(value, lower, upper, self.decimals(metric))

    def in_words(
        self, value: float, lower: float, upper: float, metric: int, more: str = ""
    ) -> str:
        """As in: 0.81 (95% CI 0.75 to 0.86). `more` goes inside the brackets."""
        if np.isnan([value, lower, upper]).any():
            return self.number(value, metric)
        limits = self.span(lower, upper, metric)
        return f"{self.number(value, metric)} ({self.interval} {limits}{more})"

    def named(self, models: Sequence[int]) -> list[str]:
        return [self.models[model] for model in models]

    def label(self, model: int, place: int) -> str:
        """As in: forest in data set north."""
        return self.models[model] + self.places.where(place)

    def minus(self, pair: Pair) -> str:
        return " minus ".join(self.named(pair))

    def verdict_words(self, pair: Pair, gap: Gap) -> str:
        """A clear gap names the better model."""
        if not gap.is_clear:
            return gap.verdict
        return document.Strong(f"{self.models[pair[gap.verdict == WORSE]]} better")

    def noun(self, thing: Thing) -> str:
        """As `Results.noun`, but a validation speaks of events."""
        if self.validating and thing in ("positive", "negative"):
            return str(getattr(TimeToEvent.words, thing))
        return self.results.noun(thing)

    def by_time(self, horizon: float) -> str:
        """As in: by 5 years, or: by time 5."""
        if unit := self.results.time_unit:
            return f"by {horizon:.10g} {unit[:-1] if horizon == 1 else unit}"
        return f"by time {horizon:.10g}"

    def nouns(self, key: Key) -> tuple[str, str]:
        """The singular and the plural."""
        return self.places.nouns[key], document.plural(self.places.nouns[key])

    def replicate_names(self, values: Iterable[object]) -> list[str]:
        return [document.with_noun(text, self.noun("replicate")) for text in document.names(values)]

    def counts(self) -> dict[str, Floats]:
        """By place: the rows, and any positives, under their nouns."""
        counts = {self.noun("row"): self.row_counts, self.noun("positive"): self.sizes[:, 0]}
        return {noun: own for noun, own in counts.items() if noun}

    def size(self, place: int) -> str:
        """As in: 290 rows, 80 events. Empty where that is not known."""
        known = {noun: own[place] for noun, own in self.counts().items() if own[place] >= 0}
        return ", ".join(document.several(count, noun) for noun, count in known.items())


class Views:
    """`main` leads the report: the pooled result, if there is one. `apart` has each data set."""

    def __init__(self, results: Results) -> None:
        validating = results.validation is not None
        self.main = self.apart = View(results.leading, validating=validating)
        if results.leading is not results:
            self.apart = View(results, self.main, validating=validating)
        self.results = results
        self.validation = None if results.validation is None else results.validation()

    @cached_property
    def rates(self) -> View:
        """For cut-offs, the view of the gaps in their rates, in the one order of models."""
        assert self.results.cutoffs is not None
        return View(self.results.cutoffs.rates, order=self.main.order)

    @cached_property
    def broken_down(self) -> dict[Key, View]:
        """The ways in which the result is broken down, each with the view that has its numbers."""
        found = {key: self.apart if key == "dataset" else self.main for key in KEYS}
        if self.apart is self.main and self.main.leading_places:
            del found["dataset"]
        return {k: view for k, view in found.items() if view.present[view.places.along(k)].any()}
