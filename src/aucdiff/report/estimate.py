"""One value or gap, as the words, the tables and the figures all take it."""

from math import nan
from typing import NamedTuple

from aucdiff.report import document
from aucdiff.results.verdicts import Verdict

Contrast = tuple[int, ...]  # a model alone, or a pair: the first minus the second

# Verdicts on the first model of a pair.
BETTER, WORSE = Verdict.A_BETTER.value, Verdict.B_BETTER.value
EQUIVALENT, SAME = Verdict.EQUIVALENT.value, Verdict.SAME_RANKING.value
INCONCLUSIVE, UNTESTED = Verdict.INCONCLUSIVE.value, "no test"


class Estimate(NamedTuple):
    """A value or a gap, with what its table says of it. It prints as: 0.81 (0.75 to 0.86)."""

    models: Contrast
    place: int
    metric: int
    decimals: int
    value: float = nan
    lower: float = nan
    upper: float = nan
    baseline: float = nan
    replicate_share: float = nan
    verdict: str = UNTESTED
    p_adjusted: float = nan
    detectable: float = nan
    # Only where data sets are pooled.
    prediction_lower: float = nan
    prediction_upper: float = nan
    wins: float = nan
    losses: float = nan

    def __str__(self) -> str:
        return document.with_span(self.value, self.lower, self.upper, self.decimals)

    @property
    def bare(self) -> str:
        return document.number(self.value, self.decimals)

    @property
    def prediction(self) -> str:
        return document.span(self.prediction_lower, self.prediction_upper, self.decimals)

    @property
    def is_clear(self) -> bool:
        return self.verdict in (BETTER, WORSE)

    @property
    def disagrees(self) -> bool:
        """Whether a gap's own interval suggests another verdict than the adjusted test's."""
        return bool(self.lower > 0 or self.upper < 0) != self.is_clear

    def turned(self) -> "Estimate":
        return self._replace(
            models=self.models[::-1],
            value=-self.value,
            lower=-self.upper,
            upper=-self.lower,
            verdict={BETTER: WORSE, WORSE: BETTER}.get(self.verdict, self.verdict),
            prediction_lower=-self.prediction_upper,
            prediction_upper=-self.prediction_lower,
            wins=self.losses,
            losses=self.wins,
        )
