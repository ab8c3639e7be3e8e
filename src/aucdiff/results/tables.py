"""The tables of a comparison, each worked out when it is first asked for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aucdiff.array_types import Floats, Indexes
from aucdiff.errors import InputError
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.estimates import Estimates
from aucdiff.inference.intervals.best_model import leading_pairs, simultaneous_level
from aucdiff.inference.intervals.evidence import Evidence, weigh
from aucdiff.inference.intervals.gaps import GapTest
from aucdiff.results.layout import Columns, Layout
from aucdiff.results.settings import Settings
from aucdiff.results.verdicts import FEW_MODELS, Standing, judge, standing, worse_slices

MAX_DIFFERENCES = 20_000_000
# More pairs than this wait until they are asked for.
_MOST_PAIRS_AT_ONCE = 5000


@dataclass
class Measurements:
    estimates: Sequence[Estimates]  # one for each metric, on `first_pairs`
    # Measures other pairs. Without it, the estimates must hold `Settings.every_pair`.
    again: Callable[[Indexes], Sequence[Estimates]] | None = None
    _of_table: Sequence[Estimates] = ()

    def for_table(self, pairs: Indexes) -> Sequence[Estimates]:
        """With just the pairs of `Settings.pairs`."""
        if len(self.estimates[0].pairs) == len(pairs):
            return self.estimates
        if len(self.estimates[0].pairs) > len(pairs):
            return [own.of_pairs(slice(len(pairs))) for own in self.estimates]
        if not self._of_table:
            assert self.again is not None
            check_table_size(len(pairs) * self.estimates[0].baseline.size)
            self._of_table = self.again(pairs)
        return self._of_table


def first_pairs(settings: Settings, models: Sequence[str]) -> Indexes:
    """The pairs to measure before any table is asked for."""
    if len(models) <= FEW_MODELS:
        return settings.every_pair(models)
    if settings.reference is None and len(models) * (len(models) - 1) > 2 * _MOST_PAIRS_AT_ONCE:
        return np.empty((0, 2), int)
    return settings.pairs(models)


def check_table_size(
    tests: int,
    way_out: str = ", or all against one reference= (--reference)",
    limit: int = MAX_DIFFERENCES,
) -> None:
    if tests > limit:
        raise InputError(
            f"That would be {tests:,} comparisons, and the limit is {limit:,}. Compare fewer "
            f"models or data sets at a time{way_out}."
        )


class Tables:
    """`weigher` gives a metric's intervals and tests; by default, those of the method asked for."""

    def __init__(
        self,
        measurements: Measurements,
        layout: Layout,
        settings: Settings,
        weigher: Callable[[Estimates], Evidence] | None = None,
        analysis: Analysis | None = None,
    ) -> None:
        self.analysis = analysis  # where the rows are at hand
        self.measurements, self.layout, self.settings = measurements, layout, settings
        self._weigher, self._first = weigher, measurements.estimates

    def weigh(self, estimates: Estimates) -> Evidence:
        if self._weigher is not None:
            return self._weigher(estimates)
        return weigh(estimates, self.settings.method)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """On the values of every metric."""
        return list(map(self.weigh, self._first))

    @cached_property
    def pairs(self) -> Indexes:
        return self.settings.pairs(self.layout.models)

    @cached_property
    def tests(self) -> list[tuple[Evidence, GapTest, Columns]]:
        """On `pairs`, for each metric that ranks models."""
        found: list[tuple[Evidence, GapTest, Columns]] = []
        for own in _ranking(self._weighed(self.measurements.for_table(self.pairs))):
            metric = own.estimates.metric
            test = own.gap_test()
            columns = judge(metric, test, own.estimates.same_ranking, self.settings)
            if "slice" in self.layout.places and self.settings.reference is not None:
                columns["clearly_worse"] = worse_slices(metric, test, self.settings, self.layout)
            found.append((own, test, {**columns, **own.gap_columns}))
        return found

    def estimates(self) -> pd.DataFrame:
        by_metric = {own.estimates.metric.name: self._of_values(own) for own in self.evidence}
        return self.layout.table({"model": self.layout.models}, by_metric)

    def areas(self) -> pd.DataFrame:
        listed = [own for own in self.evidence if own.estimates.metric.in_areas_table]
        kept = ("baseline", "lower", "upper", "positives", "negatives")
        by_metric = {}
        for own in listed or self.evidence[:1]:
            columns = self._of_values(own)
            by_metric[own.estimates.metric.name] = {"auc": columns["value"]} | {
                name: columns[name] for name in kept
            }
        return self.layout.table({"model": self.layout.models}, by_metric, empty=not listed)

    def differences(self) -> pd.DataFrame:
        return self.pair_table({own.estimates.metric.name: found for own, _, found in self.tests})

    def pair_table(self, by_metric: Mapping[str, Columns]) -> pd.DataFrame:
        axis = self.layout.pair_axis(self.pairs)
        return self.layout.table(axis, by_metric, empty=not self._ranks_models)

    def best(self) -> pd.DataFrame:
        at_once, by_metric = simultaneous_level(len(self.layout.models), self.settings.level), {}
        for own, _, found in self._standings:
            lower, upper = own.limits(at_once)
            by_metric[own.estimates.metric.name] = {
                "value": own.estimates.models.value,
                "could_be_best": found.could_be_best,
                "lower": lower,
                "upper": upper,
            }
        axis = {"model": self.layout.models}
        return self.layout.table(axis, by_metric, empty=not self._ranks_models)

    def against_leader(self) -> pd.DataFrame:
        """Each other model less the one with the best value, by the tests that `best` rests on."""
        models, by_metric = np.array(self.layout.models, object), {}
        for own, test, found in self._standings:
            estimates, metric = own.estimates, own.estimates.metric
            merit = np.nan_to_num(metric.merit(estimates.models.value), nan=-np.inf)
            leader = merit.argmax(axis=0)
            pair, sign = _pair_with(leader, estimates.pairs, len(models))
            same = estimates.same_ranking
            columns = judge(
                metric,
                test.gathered(pair, sign),
                None if same is None else np.take_along_axis(same, pair, axis=0),
                self.settings,
                np.take_along_axis(found.p_adjusted, pair, axis=0),
            )
            columns |= _turned(own.gap_columns, pair, sign)
            columns |= {"could_be_best": found.could_be_best, "model_b": models[leader]}
            by_metric[metric.name] = columns
        table = self.layout.table({"model_a": models}, by_metric, empty=not self._ranks_models)
        table.insert(1, "model_b", table.pop("model_b"))
        return table[table["model_a"] != table["model_b"]].reset_index(drop=True)

    @cached_property
    def _standings(self) -> list[tuple[Evidence, GapTest, Standing]]:
        estimates, pairs = self._first, self._first[0].pairs
        in_table = len(self.pairs) if len(pairs) else 0
        if len(pairs) < math.comb(len(self.layout.models), 2):
            assert self.measurements.again is not None
            estimates = self.measurements.again(_with_others(pairs, self._leading_pairs()))
        tests = [(own, own.gap_test()) for own in _ranking(self._weighed(estimates))]
        return [
            (own, test, standing(own.estimates, test, in_table, self.settings))
            for own, test in tests
        ]

    @property
    def _ranks_models(self) -> bool:
        return any(metric.best != "ideal" for metric in self.settings.metrics)

    def _weighed(self, estimates: Sequence[Estimates]) -> list[Evidence]:
        return self.evidence if estimates[0] is self._first[0] else list(map(self.weigh, estimates))

    def _leading_pairs(self) -> Indexes:
        values = [
            own.estimates.metric.sign * own.estimates.models.value
            for own in _ranking(self.evidence)
        ]
        return leading_pairs(np.concatenate(values, axis=2))

    def _of_values(self, evidence: Evidence) -> Columns:
        estimates = evidence.estimates
        lower, upper = evidence.limits(self.settings.level)
        counts = self._counts(estimates)
        sizes = {"positives": counts[..., 0], "negatives": counts[..., 1]}
        if not self.layout.has_sides:
            sizes = {**dict.fromkeys(sizes, np.array(np.nan)), "rows": counts.sum(axis=-1)}
        return {
            "value": estimates.models.value,
            "baseline": estimates.baseline,
            "std_error": np.sqrt(estimates.models.variance),
            "lower": lower,
            "upper": upper,
            **sizes,
            **evidence.model_columns,
        }

    def _counts(self, estimates: Estimates) -> Floats | Indexes:
        """As [place, class, side]. They are NaN for a row that is about several classes."""
        rows = estimates.rows
        if not self.layout.classes:
            return rows if np.isnan(rows).any() else rows.astype(np.int64)
        unknown = np.full_like(rows[:, :1], np.nan)
        return unknown if estimates.baseline.shape[1] == 1 else np.concatenate([rows, unknown], 1)


def _ranking(evidence: Sequence[Evidence]) -> Sequence[Evidence]:
    """Of the metrics that rank models. If none does, one stands in, for a table's header."""
    return [own for own in evidence if own.estimates.metric.best != "ideal"] or evidence[:1]


def _with_others(pairs: Indexes, others: Indexes) -> Indexes:
    """Append those of `others`, whose lower number is first, that `pairs` lacks."""
    known = set(map(tuple, np.sort(pairs, axis=1).tolist()))
    is_new = [tuple(pair) not in known for pair in others.tolist()]
    return np.concatenate([pairs, others[is_new]])


def _pair_with(leader: Indexes, pairs: Indexes, models: int) -> tuple[Indexes, Floats]:
    """Each [model, place, class]'s pair with its leader, and the sign that puts it first."""
    position, sign = np.zeros((models, models), np.intp), np.ones((models, models))
    a, b = pairs.T
    position[a, b] = position[b, a] = np.arange(len(pairs))
    sign[b, a] = -1.0
    return position[:, leader], sign[:, leader]


def _turned(of_pairs: Mapping[str, Floats], pair: Indexes, sign: Floats) -> dict[str, Floats]:
    """A design's own columns for these pairs, read from the other side where `sign` is -1."""
    taken = {name: np.take_along_axis(own, pair, axis=0) for name, own in of_pairs.items()}
    if "wins" not in taken:
        return taken
    mirrored = {"wins": taken["losses"], "losses": taken["wins"]}
    mirrored["prediction_lower"] = -taken["prediction_upper"]
    mirrored["prediction_upper"] = -taken["prediction_lower"]
    return taken | {name: np.where(sign < 0, own, taken[name]) for name, own in mirrored.items()}
