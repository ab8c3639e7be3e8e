"""From evidence on gaps to the columns of a table of differences."""

import numpy as np

from aucdiff.comparison.settings import Settings
from aucdiff.inference.calibrated import Gaps
from aucdiff.inference.distributions import adjusted, p_value

VERDICTS = np.array(["inconclusive", "a better", "b better", "equivalent", "same ranking"], object)


def judge(gaps: Gaps, same: np.ndarray, settings: Settings) -> dict[str, np.ndarray]:
    """Test each gap. The first axis is a family, and `same` flags the identical rankings."""
    alpha, margin = 1 - settings.level, settings.margin
    statistic = np.where(same, np.nan, gaps.statistic())
    p, (lower, upper) = p_value(statistic, gaps.df), gaps.limits(settings.level)
    p_adjusted = adjusted(p, settings.adjust)
    verdict = (p_adjusted < alpha) * np.where(gaps.value > 0, 1, 2)
    columns = {
        "difference": gaps.value,
        "lower": np.where(same, 0, lower),
        "upper": np.where(same, 0, upper),
        "std_error": np.where(same, 0, gaps.std_error),
        "statistic": statistic,
        "df": np.where(np.isnan(p), np.nan, gaps.df),
        "p_value": p,
        "p_adjusted": p_adjusted,
        "detectable": np.where(same, np.nan, gaps.detectable(settings.level, settings.power)),
    }
    with_margin = {}
    if margin is not None:
        not_worse = p_value(gaps.statistic(-margin), gaps.df, "greater")
        not_better = p_value(gaps.statistic(margin), gaps.df, "less")
        within = np.where(same, np.nan, np.maximum(not_worse, not_better))
        verdict[(verdict == 0) & (adjusted(within, settings.adjust) < alpha)] = 3
        with_margin["p_not_worse"] = np.where(same, np.nan, not_worse)
    return {**columns, "verdict": VERDICTS[np.where(same, 4, verdict)], **with_margin}
