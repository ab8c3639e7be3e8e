"""Metrics of rows that come graded: each score is the row's own result."""

import math
from dataclasses import dataclass, replace

import numpy as np

from aucdiff.array_types import Floats
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.data.wording import option, shown
from aucdiff.errors import InputError
from aucdiff.metrics.from_means import AsGiven, MeanMetric, Term
from aucdiff.metrics.metric import Metric, ScoredRows
from aucdiff.metrics.rate_at_threshold import COUNTED_CALLS


class MeanResult(MeanMetric):
    def for_outcome(self, outcome: Outcome) -> Metric:
        if not outcome.is_binary:
            return self
        return replace(self, range=(0.0, 1.0), term=AsGiven(bound=1.0), rule=COUNTED_CALLS)


MEAN = MeanResult(
    name="mean",
    title="mean score",
    sentence="the mean of the rows' scores",
    range=(-math.inf, math.inf),
    needs="scores",
    outcomes=("graded",),
    strata="any",
    term=AsGiven(from_zero=False),
)
MEAN_LOSS = replace(
    MEAN, name="mean_loss", title="mean loss", sentence="the mean of the rows' losses", best="low"
)


@dataclass(frozen=True, kw_only=True)
class AnyPasses(Term):
    """The chance that some of `drawn` tries, taken without replacement, is a pass."""

    drawn: int
    bound: float | None = 1.0

    def of_rows(self, rows: ScoredRows, column: str, span: slice) -> Floats:
        passed = rows.scores(column, span)
        tries = rows.outcome_columns[column][span] if rows.outcome_columns else np.ones(len(passed))
        if (fewest := int(tries.min(initial=self.drawn))) < self.drawn:
            raise InputError(
                f"pass@{self.drawn} needs at least {self.drawn:,} tries at each row, but model "
                f"{shown(column)} has only {fewest:,} at some. Ask for pass@{fewest}, or give "
                f"more tries, numbered by {option('attempt')}."
            )
        failures, all_fail = tries - np.round(passed * tries), np.ones(len(passed))
        for taken in range(self.drawn):
            all_fail *= np.maximum(failures - taken, 0) / (tries - taken)
        return 1 - all_fail


class PassAt(MeanMetric):
    def check_outcome(self, outcome: Outcome) -> None:
        if not outcome.is_binary:
            raise InputError(
                f"{self.name} needs each try to be a pass or a failure, but some results are "
                "neither 0 nor 1. Turn them into 0 and 1, or use mean."
            )


def pass_at(name: str, drawn: float) -> MeanMetric:
    if drawn < 1 or drawn != math.floor(drawn):
        raise InputError(f"The tries of {name!r} must be a whole number from 1 up, as in 'pass@3'.")
    return PassAt(
        name=name,
        title=f"pass@{drawn:.0f}",
        sentence=f"pass@{drawn:.0f} (by the unbiased estimate of Chen et al. 2021)",
        papers=(
            "Chen M, Tworek J, Jun H, et al. (2021). Evaluating large language models trained on "
            "code. arXiv:2107.03374.",
        ),
        needs="scores",
        outcomes=("graded",),
        strata="any",
        term=AnyPasses(drawn=int(drawn)),
        rule=COUNTED_CALLS,
    )
