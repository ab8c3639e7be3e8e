"""The numbers of a result by position, as [model, place, metric], in one order of models.

A place is a data set, horizon, slice and class. Words, tables and figures all read from a `View`,
and take each pair's verdict from its `gaps`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from itertools import combinations
from math import isnan, nan

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.metrics import risk_measures
from aucdiff.metrics.metric import Metric
from aucdiff.report import document
from aucdiff.report.estimate import BETTER, INCONCLUSIVE, UNTESTED, WORSE, Contrast, Estimate
from aucdiff.report.results import KEYS, Key, Places, Results, Thing, positions
from aucdiff.results.findings import against_benchmarks

Arrays = dict[str, Floats]  # a table's numbers, by column

MOST_MODELS, MOST_FOR_ALL_PAIRS = 30, 4
# Data sets or horizons each get their own rows in the leading tables, if they are so few.
MOST_PLACES_APART = 3


class Gaps:
    """Rows of `differences`, found by position. A pair that is not among them has no test."""

    def __init__(self, table: pd.DataFrame, view: "View") -> None:
        self.table, self._view, self._shape = table, view, (len(view.models), *view.value.shape)
        self.a, self.place, self.metric = view.cells(table, "model_a")
        self.b = positions(view.study.models, table["model_b"])
        at = self.a, self.b, self.place, self.metric
        self._rows = pd.Index(np.ravel_multi_index(at, self._shape))
        fields = [title for title in Estimate._fields if title in table and title != "metric"]
        self.columns = {title: table[title].to_numpy(copy=True) for title in fields}
        self.columns["value"], verdict = table["difference"].to_numpy(), self.columns["verdict"]
        verdict[np.isnan(self.columns["p_adjusted"]) & (verdict == INCONCLUSIVE)] = UNTESTED
        self.is_clear: Flags = (verdict == BETTER) | (verdict == WORSE)
        self.winner, self.loser = np.where(verdict == BETTER, [self.a, self.b], [self.b, self.a])
        # As [model, place, metric]: whether some verdict puts the model behind.
        self.behind: Flags = np.zeros(view.value.shape, bool)
        self.behind[tuple(x[self.is_clear] for x in (self.loser, self.place, self.metric))] = True

    def at(self, row: int) -> Estimate:
        a, b, place, metric = (int(own[row]) for own in (self.a, self.b, self.place, self.metric))
        cells = {title: own[row] for title, own in self.columns.items()}
        return Estimate((a, b), place, metric, self._view.decimals[metric], **cells)

    def of(self, pair: Contrast, place: int, metric: int) -> Estimate:
        for models in (pair, pair[::-1]):
            if (code := np.ravel_multi_index((*models, place, metric), self._shape)) in self._rows:
                gap = self.at(self._rows.get_loc(code))
                return gap if models == pair else gap.turned()
        return Estimate(pair, place, metric, self._view.decimals[metric])

    def wins(self, place: int, metric: int) -> list[Contrast]:
        """The winner and the loser of each clear gap."""
        rows = self.is_clear & (self.place == place) & (self.metric == metric)
        return list(zip(self.winner[rows].tolist(), self.loser[rows].tolist(), strict=True))


class View:
    """`leading` is the pooled view, whose order of models the single data sets follow."""

    def __init__(
        self, results: Results, leading: "View | None" = None, *, validating: bool = False
    ) -> None:
        self.results, self.study, self.options = results, results.study, results.tables.settings
        self._leading, self.validating, self.noun = leading, validating, results.nouns()
        if validating:
            self.noun |= {"positive": "event", "negative": "non-event", "slice": "subgroup"}
        self.plural = {thing: document.plural(noun) for thing, noun in self.noun.items()}
        self.metrics, table = self.options.metrics, results.tables.estimates()
        self.places = Places(self.study, table, self.noun)
        self.models = document.model_names(self.study.models, self.noun["model"])
        self.titles = document.names(metric.title for metric in self.metrics)
        self.alpha, self.level = 1 - self.options.level, document.percent(self.options.level)
        self.horizon = self.by_time(self.study.horizons[0]) if len(self.study.horizons) == 1 else ""
        self.datasets = self.several(len(self.study.datasets), "dataset")  # as in: 8 sites
        self.most_replicates = max(self.study.replicates.values(), default=1)

        # The metrics on which one model can beat another.
        self.ranked = [m for m, metric in enumerate(self.metrics) if metric.best != "ideal"]
        # Those to show where there is no room for all, in the order in which they keep it.
        self.featured = sorted(range(len(self.metrics)), key=lambda m: m not in self.ranked)
        self.comparable = self.featured  # between slices
        if validating:
            self.featured = risk_measures.leading(self.metrics)
            self.comparable = risk_measures.comparable(self.metrics)
        self.has_pairs = len(self.models) > 1 and bool(self.ranked)
        self.by_leader = self.has_pairs and results.by_leader
        self.reference: int | None = None
        if self.options.reference is not None and self.has_pairs:
            self.reference = self.study.models.index(self.options.reference)
        self.adjusted = self.options.adjust != "none" and len(self.models) > 2
        self.margins = [self.options.margins.get(metric.name, 0.0) for metric in self.metrics]

        self.estimates = self.arrays(table)
        benchmarks = self.arrays(against_benchmarks(results.tables))
        self.side, self.is_reversed = benchmarks["side"], benchmarks["is_reversed"] == 1
        self.value, self.baseline = self.estimates["value"], self.estimates["baseline"][0]
        # As [place, metric]: one that is over all classes has no row for each.
        self.present = ~np.isnan(self.side[0])
        # False for a table with one bare value for each model and data set.
        self.is_tested = not np.isnan(self.estimates["lower"]).all()
        is_contest = self.has_pairs and self.reference is None and not validating
        self.marks_best = is_contest and len(self.models) > 2 and self.is_tested
        defined = [m for m in self.ranked if not np.isnan(self.value[..., m]).all()]
        self.first_metric: int = leading.first_metric if leading else [*defined, *self.featured][0]
        # The one order of models, in every table and figure.
        self.order: list[int] = self.ranking(self.first_metric)
        main = self.places.main.tolist()
        self.leading_places: list[int] = main if len(main) <= MOST_PLACES_APART else []

    def cells(self, table: pd.DataFrame, model: str = "model") -> tuple[Indexes, ...]:
        """Each row's model, place and any metric."""
        cells = positions(self.study.models, table[model]), self.places.of(table)
        if "metric" not in table:
            return cells
        return *cells, positions([metric.name for metric in self.metrics], table["metric"])

    def arrays(self, table: pd.DataFrame) -> Arrays:
        """NaN where the table has no such row, and for a column that it lacks."""
        cells = self.cells(table)
        shape = (len(self.models), self.places.grid.size, len(self.metrics))[: len(cells)]
        found: Arrays = defaultdict(lambda: np.full(shape, nan))
        for title, column in table.items():
            if column.dtype.kind in "fib":
                found["value" if title == "difference" else str(title)][cells] = column.to_numpy()
        return found

    def rows(self, table: pd.DataFrame, model: int, place: int) -> pd.DataFrame:
        models, places, *_ = self.cells(table)
        return table.take(np.flatnonzero((models == model) & (places == place)))

    def estimate(self, model: int, place: int, metric: int, of: Arrays | None = None) -> Estimate:
        """From the estimates, or from another table's `arrays`."""
        at, arrays = (model, place, metric), of or self.estimates
        cells = {title: own[at] for title, own in arrays.items() if title in Estimate._fields}
        return Estimate((model,), place, metric, self.decimals[metric], **cells)

    def contrast(self, models: Contrast, place: int, metric: int) -> Estimate:
        if len(models) == 1:
            return self.estimate(models[0], place, metric)
        return self.gaps.of(models, place, metric)

    def replicates(self, place: int, metric: int) -> dict[tuple[int, str], Estimate]:
        """Each reader's or seed's own result, by its model and its name."""
        table = self.results.replicates
        assert table is not None
        models, places, metrics = self.cells(table)
        is_here = (places == place) & (metrics == metric)
        labels = self.replicate_names(table["replicate"][is_here])
        numbers = table[["value", "lower", "upper"]].to_numpy()[is_here]
        return {
            (model, label): Estimate((model,), place, metric, self.decimals[metric], *own)
            for model, label, own in zip(models[is_here], labels, numbers, strict=True)
        }

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.results.gaps, self)

    @cached_property
    def best(self) -> Arrays:
        return self.arrays(self.results.tables.best())

    @cached_property
    def could_be_best(self) -> Flags:
        return self.best["could_be_best"] == 1

    @cached_property
    def between_slices(self) -> Arrays:
        return {} if (table := self.results.between_slices) is None else self.arrays(table)

    @cached_property
    def follow_up(self) -> Arrays:
        """As [model, place]; empty without times."""
        return {} if (table := self.results.follow_up) is None else self.arrays(table)

    @cached_property
    def alone_right(self) -> dict[Contrast, tuple[int, int]]:
        """For results of 0 or 1: on how many of all rows each of a pair alone was right."""
        if (table := self.results.alone_right) is None:
            return {}
        a, b = (positions(self.study.models, table[role]) for role in ("model_a", "model_b"))
        rows = np.column_stack([a, b, table["only_a"], table["only_b"]]).tolist()
        return {(a, b): (x, y) for a, b, x, y in rows} | {(b, a): (y, x) for a, b, x, y in rows}

    def count(self, title: str) -> Floats:
        """The estimates' positives, negatives or rows, by place. An average has none."""
        return np.fmax.reduce(self.estimates[title][0], axis=1)

    @cached_property
    def sizes(self) -> dict[Thing, Floats]:
        """By place: the rows, censored or not, and any positives. NaN where that is not known."""
        rows = np.fmax(self.count("rows"), self.count("positives") + self.count("negatives"))
        if self.results.outcome.has_times:
            rows = self.follow_up["rows"][0] if self.follow_up else np.full_like(rows, nan)
        sizes: dict[Thing, Floats] = {"row": rows, "positive": self.count("positives")}
        return {thing: own for thing, own in sizes.items() if self.noun[thing]}

    def index(self, metric: Metric) -> int:
        return [own.name for own in self.metrics].index(metric.name)

    def metrics_at(self, places: Indexes) -> list[int]:
        return [metric for metric in self.featured if self.present[places, metric].any()]

    def merit(self, model: int, places: Indexes, metric: int) -> Floats:
        """Values that are higher where the model does better."""
        value, declared = self.value[model, places, metric], self.metrics[metric]
        return declared.sign * value if declared.ideal is None else -abs(value - declared.ideal)

    def ranking(self, metric: int, place: int | None = None) -> list[int]:
        """The models from the best down: at one place, or else over all that is reported."""
        if place is None and self._leading is not None:
            return self._leading.ranking(metric)
        if metric not in self.ranked:
            return self.order if self.ranked else list(range(len(self.models)))
        values = self.value[:, self.places.main if place is None else [place], metric]
        merit = self.metrics[metric].merit(np.nansum(values, axis=1))
        merit[np.isnan(values).all(axis=1)] = -np.inf
        return np.argsort(-merit, kind="stable").tolist()

    def anchor(self, metric: int, place: int | None = None) -> int:
        """What the other models are set against: the reference, or else the leader."""
        return self.ranking(metric, place)[0] if self.reference is None else self.reference

    @property
    def subject(self) -> int:
        """The model that a reader is about to choose: the best but for any reference."""
        return next(model for model in self.order if model != self.reference)

    def shown_models(self, most: int = MOST_MODELS) -> list[int]:
        """The leading models in the one order, with each metric's own leader and the reference."""
        kept = [self.reference, *(self.ranking(metric)[0] for metric in self.ranked), *self.order]
        chosen = [model for model in dict.fromkeys(kept) if model is not None][:most]
        return sorted(chosen, key=self.order.index)

    def all_pairs(self) -> list[Contrast]:
        """Against the reference; or else each pair, with the higher model first."""
        if self.reference is None:
            return list(combinations(self.order, 2))
        return [(model, self.reference) for model in self.order if model != self.reference]

    def pairs(
        self, metric: int, place: int = 0, all_up_to: int = MOST_FOR_ALL_PAIRS
    ) -> list[Contrast]:
        """All those of a few models. Of more: each with the leader, and any that rules it out."""
        if self.reference is not None or len(self.models) <= all_up_to:
            return self.all_pairs()
        leader, rank = self.anchor(metric, place), np.argsort(self.order)
        pairs = [(leader, other) for other in self.order if other != leader]
        if not self.by_leader:
            wins = self.gaps.wins(place, metric)
            winners = {loser: winner for winner, loser in wins if (leader, loser) not in wins}
            pairs += [(winner, loser) for loser, winner in winners.items()]
        return [(a, b) if rank[a] < rank[b] else (b, a) for a, b in pairs]

    def distinct_slices(self) -> Indexes:
        """Against all other rows, the first of a column's two levels only mirrors the second."""
        assert self.results.predictions is not None
        sizes = [len(levels.names) for levels in self.results.predictions.slices.values()]
        is_kept = [size != 2 or index == 1 for size in sizes for index in range(size)]
        return self.places.along("slice").reshape(-1, len(is_kept))[:, is_kept].ravel()

    def worst_places(self, places: Indexes, most: int, metric: int) -> list[int]:
        """All in their order, if so few; else where the `subject` loses, then where it is weak."""
        if len(places) <= most:
            return places.tolist()
        holds_up = np.ones(len(places), bool)
        if self.has_pairs and not self.validating:
            holds_up = ~self.gaps.behind[self.subject, places].any(axis=1)
        order = np.lexsort([self.merit(self.subject, places, metric), holds_up])
        return places[order[:most]].tolist()

    @cached_property
    def decimals(self) -> list[int]:
        """For each metric, as many as its intervals call for."""
        found, main = [], self.places.main
        for metric, declared in enumerate(self.metrics):
            widths = [(self.estimates["upper"] - self.estimates["lower"])[:, main, metric]]
            if self.has_pairs and metric in self.ranked:
                gaps = self.gaps
                is_main = (gaps.metric == metric) & np.isin(gaps.place, main)
                widths.append((gaps.columns["upper"] - gaps.columns["lower"])[is_main])
            # The median, lest two nearly identical models among many lengthen every number.
            typical = [np.median(width[width > 0]) / 2 for width in widths if (width > 0).any()]
            # Errors come in the units of the outcome, which may be of any size.
            scale = max([np.fmax.reduce(abs(self.value[:, main, metric]), axis=None), *typical])
            if self._leading is not None and self._leading.decimals[metric] <= 3:
                found.append(self._leading.decimals[metric])
            elif np.isinf(declared.width) and (0 < scale < 1e-3 or scale >= 1e7):
                found.append(document.SCIENTIFIC)
            else:
                found.append(document.decimals_for(min(typical, default=1)))
        return found

    def number(self, value: float, metric: int) -> str:
        return document.number(value, self.decimals[metric])

    def in_words(self, estimate: Estimate, more: str = "") -> str:
        """As in: 0.81 (95% CI 0.75 to 0.86). `more` goes inside the brackets."""
        if any(map(isnan, (estimate.value, estimate.lower, estimate.upper))):
            return estimate.bare
        limits = document.span(estimate.lower, estimate.upper, estimate.decimals)
        return f"{estimate.bare} ({self.level} CI {limits}{more})"

    def named(self, models: Iterable[int]) -> list[str]:
        return [self.models[model] for model in models]

    def label(self, model: int, place: int) -> str:
        """As in: forest in data set north."""
        return self.models[model] + self.places.where(place)

    def minus(self, pair: Contrast) -> str:
        return " minus ".join(self.named(pair))

    def titled(self, metrics: Sequence[int]) -> str:
        """As in: ROC AUC and PR AUC."""
        if len(metrics) == len(self.metrics) > document.FEW_NAMES:
            return f"all {len(metrics)} metrics"
        return document.joined([self.titles[metric] for metric in metrics])

    def several(self, count: float, thing: Thing) -> str:
        return document.several(count, self.noun[thing])

    def shows(self, models: Sized) -> str:
        return document.shows(len(models), len(self.models), "models")

    def by_time(self, horizon: float) -> str:
        """To follow other words, as in: " by 5 years", or " by time 5"."""
        if unit := self.results.time_unit:
            return f" by {horizon:.10g} {unit[:-1] if horizon == 1 else unit}"
        return f" by time {horizon:.10g}"

    def replicate_names(self, values: Iterable[object]) -> list[str]:
        return [document.with_noun(text, self.noun["replicate"]) for text in document.names(values)]

    def size(self, place: int) -> str:
        """As in: 290 rows, 80 events. Empty where that is not known."""
        known = [thing for thing, own in self.sizes.items() if own[place] >= 0]
        return ", ".join(self.several(self.sizes[thing][place], thing) for thing in known)


class Views:
    """`main` leads the report: the pooled result, if there is one. `apart` has each data set."""

    def __init__(self, results: Results) -> None:
        self.results, self.cutoffs = results, results.cutoffs
        self.validation = None if results.validation is None else results.validation()
        self.main = self.apart = View(results.leading, validating=self.validation is not None)
        if results.leading is not results:
            self.apart = View(results, self.main, validating=self.main.validating)
        # The ways in which the result is broken down, each with the view that has its numbers.
        self.broken_down: dict[Key, View] = {}
        for key in KEYS:
            view = self.apart if key == "dataset" else self.main
            is_in_leaderboard = key == "dataset" and view is self.main and view.leading_places
            if view.present[view.places.along(key)].any() and not is_in_leaderboard:
                self.broken_down[key] = view

    @cached_property
    def rates(self) -> View:
        """For cut-offs, the view of the gaps in their rates, in the one order of models."""
        assert self.cutoffs is not None
        rates = View(self.cutoffs.rates)
        rates.order = self.main.order
        return rates
