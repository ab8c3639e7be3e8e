"""NDCG and the reciprocal rank, of each user's or query's list.

Each is its mean over every order of tied scores. A list with nothing relevant scores 0, as in
scikit-learn. The lists are the sampled units, so a row needs no influence of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import Floats, Indexes, Scores
from aucdiff.errors import InputError
from aucdiff.kernels.jit import kernel
from aucdiff.metrics.from_columns import ColumnJob, ColumnMetric, TiedRuns
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import GroupWeights, ScoredRows

ListJob = Callable[[TiedRuns], Floats]


@dataclass(frozen=True, kw_only=True)
class ListMetric(ColumnMetric):
    outcomes: tuple[str, ...] = ("binary", "multilabel", "numeric")
    group_weights: GroupWeights = "equal"
    depth: int | None = None  # the ranks that count

    def of_runs(self, rows: ScoredRows) -> ListJob:
        """What gives each list's value from the order of its rows."""
        raise NotImplementedError

    def job(self, rows: ScoredRows) -> ColumnJob:
        of_runs = self.of_runs(rows)

        def of_column(scores: Scores, out: Floats | None) -> Floats:
            return of_runs(TiedRuns.of(scores, rows.bounds))

        return of_column

    def baseline_from_rows(self, rows: ScoredRows) -> Floats:
        """A random ranking scores on average what a constant does."""
        sizes, lists = np.diff(rows.bounds), np.arange(len(rows.bounds), dtype=np.int32)
        all_tied = TiedRuns(lists[:-1].repeat(sizes), sizes.astype(float), lists.astype(np.int64))
        return self.of_runs(rows)(all_tied)

    def at_depth(self, name: str, depth: float) -> "ListMetric":
        if depth < 1 or depth != math.floor(depth):
            raise InputError(f"The top of {name!r} must be a whole number of rows, such as 10.")
        words = f"in the top {depth:,.0f}"
        title, sentence = f"{self.title} {words}", f"{self.sentence} {words}"
        return replace(self, name=name, title=title, sentence=sentence, depth=int(depth))

    def _ranks(self, rows: ScoredRows) -> Floats:
        """1, 2, ... for the longest list, with infinity for the ranks that do not count."""
        ranks = np.arange(1.0, np.diff(rows.bounds).max(initial=0) + 1)
        ranks[self.depth or len(ranks) :] = np.inf
        return ranks


class Ndcg(ListMetric):
    def of_runs(self, rows: ScoredRows) -> ListJob:
        gains = np.asarray(rows.labels, np.float64)
        discounts = np.append(0.0, np.cumsum(1 / np.log2(self._ranks(rows) + 1)))

        def discounted(runs: TiedRuns) -> Floats:
            out = np.empty(len(runs.bounds) - 1)
            _discounted(runs.rows, runs.sums(gains), runs.bounds, discounts, out)
            return out

        ideal = discounted(TiedRuns.of(gains, rows.bounds))
        return lambda runs: discounted(runs) / np.where(ideal > 0, ideal, np.inf)


class ReciprocalRank(ListMetric):
    def of_runs(self, rows: ScoredRows) -> ListJob:
        relevant, worth = (rows.labels > 0).astype(np.float64), 1 / self._ranks(rows)

        def of_lists(runs: TiedRuns) -> Floats:
            out = np.zeros(len(runs.bounds) - 1)
            _first_hit(runs.rows, runs.sums(relevant), runs.bounds, worth, out)
            return out

        return of_lists


@kernel
def _discounted(rows: Floats, gains: Floats, bounds: Indexes, totals: Floats, out: Floats) -> None:
    """`rows` and `gains` are of tied runs. `totals[k]` is the sum of the first k discounts."""
    for group in range(len(bounds) - 1):
        above, total = 0, 0.0
        for run in range(bounds[group], bounds[group + 1]):
            through = above + int(rows[run])
            total += gains[run] / max(rows[run], 1.0) * (totals[through] - totals[above])
            above = through
        out[group] = total


@kernel
def _first_hit(rows: Floats, hits: Floats, bounds: Indexes, worth: Floats, out: Floats) -> None:
    """The expected `worth[rank]` of the first relevant row. `rows` and `hits` are of tied runs."""
    for group in range(len(bounds) - 1):
        above = 0
        for run in range(bounds[group], bounds[group + 1]):
            if hits[run] > 0:
                none_yet = 1.0
                for place in range(int(rows[run] - hits[run]) + 1):
                    chance = hits[run] / (rows[run] - place)
                    out[group] += none_yet * chance * worth[above + place]
                    none_yet *= 1 - chance
                break
            above += int(rows[run])


NDCG = Ndcg(
    name="ndcg",
    title="NDCG",
    sentence="the normalised discounted cumulative gain (NDCG; Järvelin and Kekäläinen 2002)",
    papers=(
        "Järvelin K, Kekäläinen J (2002). Cumulated gain-based evaluation of IR techniques. ACM "
        "Transactions on Information Systems 20(4), 422-446.",
    ),
    strata="any",
    rule=ShareRule(),
)
MRR = ReciprocalRank(
    name="mrr",
    title="MRR",
    sentence="the mean reciprocal rank (MRR) of the first relevant item",
    strata="any",
    rule=ShareRule(),
)
