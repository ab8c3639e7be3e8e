"""Every metric by name, and the driver of each family.

A new metric needs a line here, and nothing in any other file.
"""

import difflib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from aucdiff.data.outcomes import OUTCOMES
from aucdiff.errors import InputError
from aucdiff.metrics.average_precision import AVERAGE_PRECISION
from aucdiff.metrics.brier import BRIER, SCALED_BRIER
from aucdiff.metrics.calibration import CALIBRATION_INTERCEPT, CALIBRATION_SLOPE
from aucdiff.metrics.concordance import HARRELL_C, UNO_C
from aucdiff.metrics.from_columns import ColumnMetric, measure_from_columns
from aucdiff.metrics.from_errors import ErrorMetric, measure_from_errors
from aucdiff.metrics.from_fit import FitMetric, measure_from_fit
from aucdiff.metrics.from_means import MeanMetric, Term, measure_from_means
from aucdiff.metrics.from_ranking import RankingMetric, influences_from_ranking, values_from_ranking
from aucdiff.metrics.graded import MEAN, MEAN_LOSS, pass_at
from aucdiff.metrics.log_loss import LOG_LOSS
from aucdiff.metrics.metric import Batch, Metric, ScoredRows
from aucdiff.metrics.net_benefit import net_benefit
from aucdiff.metrics.numeric_errors import BIAS, MAE, MSE, PEARSON, R_SQUARED, RMSE, pinball
from aucdiff.metrics.oe_ratio import OE_RATIO
from aucdiff.metrics.pr_area import PR_AREA
from aucdiff.metrics.ranked_lists import MRR, NDCG
from aucdiff.metrics.rate_at_found_cut import rate_at_found_cut
from aucdiff.metrics.rate_at_threshold import rate_at_predicted_class, rate_at_threshold
from aucdiff.metrics.rates import RATES, Rate, sensitivity, specificity
from aucdiff.metrics.roc_area import ROC_AREA
from aucdiff.metrics.spearman import SPEARMAN

CUTS = ("threshold", "specificity", "fpr", "sensitivity", "recall", "top")


def rate_at(name: str, rate: Rate, cut: str, number: float) -> Metric:
    if cut == "threshold":
        return rate_at_threshold(name, rate, number)
    if cut == "top":
        return _in_the_top(name, rate, number)
    if not 0 < number < 1:
        raise InputError(
            f"The {cut} in {name!r} must be above 0 and below 1, such as "
            f"{0.01 if cut == 'fpr' else 0.9}. At 0 or 1 the cut hangs on the one most extreme "
            "row; operating_points gives that point."
        )
    of_positives = cut in ("sensitivity", "recall")
    if rate.formula is (sensitivity if of_positives else specificity):
        raise InputError(f"The cut of {name!r} fixes its rate. Ask for another rate at that cut.")
    words = f"at {_percent(number)} {'false positives' if cut == 'fpr' else cut}"
    share = 1 - number if cut == "specificity" else number
    return rate_at_found_cut(name, rate, "tp" if of_positives else "fp", share, words)


def _in_the_top(name: str, rate: Rate, number: float) -> Metric:
    if number <= 0 or (number > 1 and number != math.floor(number)):
        raise InputError(
            f"The top of {name!r} must be a whole number of rows, such as 500, or a share between "
            "0 and 1, such as 0.05."
        )
    words = f"in the top {_percent(number) if number < 1 else format(int(number), ',')}"
    return rate_at_found_cut(name, rate, "rank", number, words)


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"


REGISTERED: list[Metric] = [
    ROC_AREA,
    PR_AREA,
    AVERAGE_PRECISION,
    BRIER,
    SCALED_BRIER,
    LOG_LOSS,
    OE_RATIO,
    CALIBRATION_INTERCEPT,
    CALIBRATION_SLOPE,
    NDCG,
    MRR,
    HARRELL_C,
    UNO_C,
    RMSE,
    MAE,
    MSE,
    R_SQUARED,
    BIAS,
    PEARSON,
    SPEARMAN,
    MEAN,
    MEAN_LOSS,
]
# Metrics that take one number: what follows the "@", by example, and what makes the metric.
WITH_A_NUMBER: dict[str, tuple[str, Callable[[str, float], Metric]]] = {
    "net_benefit": ("threshold=0.2", net_benefit),
    "ndcg": ("top=10", NDCG.at_depth),
    "mrr": ("top=10", MRR.at_depth),
    "pinball": ("quantile=0.9", pinball),
    "pass": ("3", pass_at),
}

# Names from elsewhere, whose nearest spelling here is another metric or none.
_OTHER_NAMES = {
    **dict.fromkeys(["auc", "auroc", "roc"], "roc_auc"),
    **dict.fromkeys(["map", "ap"], "average_precision"),
    **dict.fromkeys(["c_index", "cindex", "concordance"], "harrell_c"),
    **dict.fromkeys(["rsq", "r_squared"], "r2"),
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "root_mean_squared_error": "rmse",
}

DEFAULT_METRIC = ROC_AREA.name

# One metric or several, as a user gives them.
Metrics = str | Metric | Sequence[str | Metric] | None


def find_metric(metric: object) -> Metric:
    """The metric of this name, or one that was given whole."""
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(
            f"A metric is a name, such as {DEFAULT_METRIC!r}, or made by mean_metric; "
            f"got {metric!r:.60}."
        )
    for registered in REGISTERED:
        if registered.name == metric:
            return registered
    return _parsed(metric)


def find_metrics(metrics: Metrics) -> tuple[Metric, ...]:
    """Each metric once, in the order given. `None` is the default."""
    if metrics is None:
        return ROC_AREA, PR_AREA
    several = (
        metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    )
    by_name: dict[str, Metric] = {}
    for metric in map(find_metric, several):
        first = by_name.setdefault(metric.name, metric)
        if first is not metric and first != metric:
            raise InputError(f"Two different metrics are named {metric.name!r}. Rename one.")
    if not by_name:
        raise InputError(f"metrics is empty: name at least one, such as {DEFAULT_METRIC!r}.")
    return tuple(by_name.values())


def implied_outcome(metrics: Metrics) -> str | None:
    """The outcome that a metric calls for, where no option such as `time` implies another."""
    for metric in find_metrics(metrics):
        if "binary" not in metric.outcomes:
            for kind in metric.outcomes:
                if OUTCOMES[kind].how_to_ask and OUTCOMES[kind].implied_by is None:
                    return kind
    return None


@lru_cache(maxsize=256)
def _parsed(name: str) -> Metric:
    word, at, rest = (part.strip() for part in name.partition("@"))
    key, _, text = (part.strip() for part in rest.rpartition("="))
    if word in WITH_A_NUMBER:
        example, make = WITH_A_NUMBER[word]
        wanted = example.rpartition("=")[0]
        if not at or key != wanted:
            raise InputError(
                f"{word} needs a {wanted or 'number'}, as in '{word}@{example}'; got {name!r}."
            )
        return make(name, _number(text, name, f"{word}@{example}"))
    if word not in RATES:
        raise InputError(_unknown(name, word, bool(at)))
    if not at:
        return rate_at_predicted_class(name, RATES[word])
    cut = key or text
    if cut not in CUTS:
        raise InputError(
            f"There is no cut {cut!r}, in {name!r}.{_nearest(cut, CUTS)} Write it as in "
            f"'{word}@top={cut if cut.isdecimal() else 100}', with one of {', '.join(CUTS)}."
        )
    return rate_at(name, RATES[word], cut, _number(text, name, f"{word}@{cut}=0.1"))


def _number(text: str, name: str, example: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise InputError(f"{name!r} needs a number, as in {example!r}.")


def _unknown(name: str, word: str, has_cut: bool) -> str:
    plain = [metric.name for metric in REGISTERED]
    if has_cut and word in plain:
        return f"{word} takes no cut, so write {word!r} in place of {name!r}."
    examples = [f"{key}@{example}" for key, (example, _) in WITH_A_NUMBER.items()]
    return (
        f"There is no metric {word!r}.{_nearest(word, [*plain, *WITH_A_NUMBER, *RATES])} The "
        f"metrics are {', '.join([*plain, *examples])}; and the rates {', '.join(RATES)}, alone "
        "or at a cut, as in 'recall@fpr=0.01'."
    )


def _nearest(word: str, names: Sequence[str]) -> str:
    if word.lower() in _OTHER_NAMES:
        return f" Did you mean {_OTHER_NAMES[word.lower()]!r}?"
    close = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.55)
    return f" Did you mean {close[0]!r}?" if close else ""


def batches(
    metrics: Sequence[Metric], rows: ScoredRows, *, influences: bool, with_bias: bool = False
) -> Iterator[Batch]:
    """One batch at a time, so that only one's influences are held."""
    if ranked := [metric for metric in metrics if isinstance(metric, RankingMetric)]:
        if influences:
            yield influences_from_ranking(ranked, rows, with_bias)
        else:
            yield values_from_ranking(ranked, rows)
    for sharing in by_term(metrics):
        yield measure_from_means(sharing, rows, influences)
    if errors := [metric for metric in metrics if isinstance(metric, ErrorMetric)]:
        yield measure_from_errors(errors, rows, influences)
    for metric in metrics:
        if isinstance(metric, FitMetric):
            yield measure_from_fit(metric, rows, influences)
        elif isinstance(metric, ColumnMetric):
            yield measure_from_columns(metric, rows, influences)


def by_term(metrics: Sequence[Metric]) -> list[list[MeanMetric]]:
    """The metrics from means, in groups that share a term."""
    groups: dict[tuple[Term, bool], list[MeanMetric]] = {}
    for metric in metrics:
        if isinstance(metric, MeanMetric):
            groups.setdefault((metric.term, metric.centred_by_class), []).append(metric)
    return list(groups.values())
