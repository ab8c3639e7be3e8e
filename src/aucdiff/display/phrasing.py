"""Names, numbers and lists as a reader sees them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

METRIC_NAMES = {"roc_auc": "ROC AUC", "pr_auc": "PR AUC"}
UNDEFINED = "n/a"
MOST_NAMED = 8

_LONGEST_NAME = 80
_SMALLEST_P = 0.0001
_MOST_DECIMALS = 12  # beyond this, a gap is rounding error
# Line breaks, terminal escapes, direction overrides, and the halves of a broken character.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LEFT_TO_RIGHT_MARK = "\u200e"


def visible(text: str) -> str:
    """Control characters spelled out, so that they cannot act."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def name(value: Any) -> str:
    """A model, data set, fold or class, fit to stand in a sentence or a table."""
    text = visible(str(value))
    if len(text) > _LONGEST_NAME:
        kept = _LONGEST_NAME // 2 - 2
        text = f"{text[:kept]}...{text[-kept:]}"
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        text += _LEFT_TO_RIGHT_MARK  # or the numbers after it would join its direction
    return text if text.strip() else repr(text)


def joined(words: Sequence[str], most: int = MOST_NAMED) -> str:
    """As in: a, b and c. Words beyond `most` are only counted."""
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def decimals_for(uncertainty: float) -> int:
    """Three decimals, or as many as show a difference of this size."""
    if not uncertainty > 10**-_MOST_DECIMALS:
        return 3
    return min(max(3, math.ceil(math.log10(3 / uncertainty))), _MOST_DECIMALS)


def number(value: float, decimals: int = 3) -> str:
    """Rounded, but never to a zero that it is not."""
    if math.isnan(value):
        return UNDEFINED
    if abs(value) < 10**-_MOST_DECIMALS:
        return f"{0:.{decimals}f}"
    if round(value, decimals) == 0:
        decimals = math.ceil(-math.log10(abs(value)))
    return f"{value:.{decimals}f}"


def span(lower: float, upper: float, decimals: int) -> str:
    if math.isnan(lower) or math.isnan(upper):
        return UNDEFINED
    return f"{number(lower, decimals)} to {number(upper, decimals)}"


def probability(p: float, alpha: float) -> str:
    """Two digits, or as many as keep a p-value on its own side of alpha. Never zero."""
    if math.isnan(p):
        return UNDEFINED
    if p < _SMALLEST_P:
        return f"<{_SMALLEST_P}"
    texts = (f"{p:#.{digits}g}" for digits in range(2, 18))
    # 1 - 0.95 is a shade above 0.05, which must not let 0.0496 pass as 0.050.
    return next((t for t in texts if (float(t) < round(alpha, 12)) == (p < alpha)), f"{p:.2g}")


def p_equals(p: float, alpha: float) -> str:
    text = probability(p, alpha)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"
