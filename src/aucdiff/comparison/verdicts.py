"""From evidence on gaps to the columns of a table of differences."""

import numpy as np

from aucdiff.comparison.settings import Settings
from aucdiff.inference.calibrated import Gaps
from aucdiff.inference.distributions import adjusted, p_value

VERDICTS = np.array(["inconclusive", "a better", "b better", "equivalent", "same ranking"], object)


def judge(
    gaps: Gaps, same: np.ndarray, settings: Settings, family: int = 0
) -> dict[str, np.ndarray]:
    """Test each gap. `family` is the axis to adjust over, and `same` flags equal rankings."""

    def adjust(p_values: np.ndarray) -> np.ndarray:
        return adjusted(p_values.swapaxes(0, family), settings.adjust).swapaxes(0, family)

    alpha, margin = 1 - settings.level, settings.margin
    statistic, std_error = gaps.statistic(), gaps.std_error
    lower, upper, detectable = gaps.limits(settings.level, settings.power)
    if np.count_nonzero(same):
        lower, upper, std_error = np.where(same, 0, (lower, upper, std_error))
        statistic, detectable = np.where(same, np.nan, (statistic, detectable))
    p = p_value(statistic, gaps.df)
    p_adjusted = adjust(p)
    verdict = np.where(p_adjusted < alpha, np.where(gaps.value > 0.0, 1, 2), 0)
    columns = {
        "difference": gaps.value,
        "lower": lower,
        "upper": upper,
        "std_error": std_error,
        "statistic": statistic,
        "df": np.where(np.isnan(p), p, gaps.df),
        "p_value": p,
        "p_adjusted": p_adjusted,
        "detectable": detectable,
    }
    with_margin = {}
    if margin is not None:
        not_worse = p_value(gaps.statistic(-margin), gaps.df, "greater")
        not_better = p_value(gaps.statistic(margin), gaps.df, "less")
        within = np.where(same, np.nan, np.maximum(not_worse, not_better))
        verdict[(verdict == 0) & (adjust(within) < alpha)] = 3
        with_margin["p_not_worse"] = np.where(same, np.nan, not_worse)
    return {**columns, "verdict": VERDICTS.take(np.where(same, 4, verdict)), **with_margin}
