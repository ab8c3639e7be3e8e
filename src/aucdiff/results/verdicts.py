"""From the tests of one metric's gaps to verdicts: on pairs, on slices, and on the best model."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.inference.distributions import adjusted, p_value
from aucdiff.inference.estimates import Estimates
from aucdiff.inference.intervals.best_model import could_be_best, p_values_against_the_best
from aucdiff.inference.intervals.gaps import GapTest
from aucdiff.metrics.metric import Metric
from aucdiff.results.layout import Layout
from aucdiff.results.settings import Settings

# Up to here every pair is tested, and the best model follows from their verdicts alone.
FEW_MODELS = 6


class Verdict(StrEnum):
    INCONCLUSIVE = "inconclusive"
    A_BETTER = "a better"
    B_BETTER = "b better"
    EQUIVALENT = "equivalent"
    SAME_RANKING = "same ranking"


class Standing(NamedTuple):
    could_be_best: Flags  # [model, place, class]
    p_adjusted: Floats  # [pair, place, class]: those that decide it


def judge(
    metric: Metric,
    test: GapTest,
    same_ranking: Flags | None,
    settings: Settings,
    p_adjusted: Floats | None = None,
    family_axis: int = 0,
) -> dict[str, NDArray[np.generic]]:
    """The columns of a table of differences. By default, p-values are adjusted along an axis."""
    statistic, lower, upper, detectable = test.results(settings.level, settings.power)
    statistic = _where_tested(statistic, same_ranking)
    p = p_value(statistic, test.df)
    if p_adjusted is None:
        p_adjusted = adjusted(p.swapaxes(0, family_axis), settings.adjust).swapaxes(0, family_axis)
    verdict = np.full(p.shape, Verdict.INCONCLUSIVE.value, object)
    with_margin: dict[str, Floats] = {}
    if (margin := settings.margins.get(metric.name)) is not None:
        verdict[(lower > -margin) & (upper < margin)] = Verdict.EQUIVALENT.value
        beyond = beyond_a_loss(metric, test, margin)
        with_margin["p_not_worse"] = p_value(beyond, test.df, "greater")
    clear_lead = metric.sign * test.value * (p_adjusted < 1 - settings.level)
    verdict[clear_lead > 0] = Verdict.A_BETTER.value
    verdict[clear_lead < 0] = Verdict.B_BETTER.value
    if same_ranking is not None:
        verdict[same_ranking] = Verdict.SAME_RANKING.value
    return {
        "difference": test.value,
        "lower": lower,
        "upper": upper,
        "std_error": np.sqrt(test.variance),
        "statistic": statistic,
        "df": np.where(np.isnan(p), p, test.df),
        "p_value": p,
        "p_adjusted": p_adjusted,
        "detectable": np.where((detectable > 0) & (detectable <= test.width), detectable, np.nan),
        "verdict": verdict,
        **with_margin,
    }


def standing(estimates: Estimates, test: GapTest, in_table: int, settings: Settings) -> Standing:
    """Which models could be the best. The first `in_table` pairs are the table of differences."""
    sign, statistic = estimates.metric.sign, _where_tested(test.statistic(), estimates.same_ranking)
    merit, p = sign * estimates.models.value, p_value(statistic, test.df)
    of_table = adjusted(p[:in_table], settings.adjust)
    if len(merit) <= FEW_MODELS or settings.adjust == "none":
        p_adjusted = adjusted(p, settings.adjust).copy()
    else:
        tests = (sign * statistic, test.df, settings.level)
        p_adjusted = p_values_against_the_best(merit, estimates.pairs, *tests)
        if settings.reference is None:
            # The leader's own table is shown then, which is at least as sharp as that of all pairs.
            of_table = np.fmin(of_table, p_adjusted[:in_table])
    p_adjusted[:in_table] = of_table
    is_clear = p_adjusted < 1 - settings.level
    kept = could_be_best(merit, estimates.pairs, sign * test.value > 0, is_clear)
    return Standing(kept, p_adjusted)


def beyond_a_loss(metric: Metric, test: GapTest, margin: float) -> Floats:
    """The standard errors by which model a does better than losing `margin` to model b."""
    return metric.sign * test.statistic(-metric.sign * margin)


def worse_slices(metric: Metric, test: GapTest, settings: Settings, layout: Layout) -> Flags:
    """Where model a loses more than any margin, with Holm's adjustment over a data set's slices."""
    statistic = beyond_a_loss(metric, test, settings.margins.get(metric.name, 0.0))
    p = np.where(layout.is_whole, np.nan, np.minimum(2 * p_value(statistic, test.df, "less"), 1))
    return adjusted_over_places(p, layout.is_whole[:, 0].cumsum() - 1) < 1 - settings.level


def adjusted_over_places(p: Floats, family: Indexes, method: str = "holm") -> Floats:
    """Adjust [any, place, class] over the places of each family, which stand together."""
    position = np.arange(len(family)) - family.searchsorted(family)
    # Families are padded with NaN, which is no test.
    families = np.full((position.max() + 1, family[-1] + 1, len(p), p.shape[2]), np.nan)
    families[position, family] = p.swapaxes(0, 1)
    return adjusted(families, method)[position, family].swapaxes(0, 1)


def _where_tested(statistic: Floats, same_ranking: Flags | None) -> Floats:
    """Models with the same ranking get no test, and so do not count among the tests."""
    return statistic if same_ranking is None else np.where(same_ranking, np.nan, statistic)
