"""Why a requirement was or was not met."""

from typing import TYPE_CHECKING

import numpy as np

from aucdiff.data.wording import counted
from aucdiff.display.sentences import about_pair
from aucdiff.display.text import bullets, wrapped
from aucdiff.display.view import View

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

_MOST_FAILURES = 10


def gate_text(result: "Comparison", requirement: str) -> str:
    view = View(result)
    failed = ~result._meeting(requirement).reshape(len(view.pairs), *view.areas.shape[1:])
    reference = view.models[view.pairs[0, 1]]
    demand = f"clearly better than {reference}"
    if requirement == "not-worse":
        demand = f"better than {reference}, or less than {view.settings.margin:g} behind"
    total, count = counted(failed.size, "comparison"), int(failed.sum())
    if not count:
        return "\n".join(wrapped(f"Requirement met in {total}: every model is {demand}."))
    reasons = []
    for index in np.flatnonzero(failed)[:_MOST_FAILURES]:
        pair, dataset, class_index, metric = map(int, np.unravel_index(index, failed.shape))
        label = ", ".join(filter(None, [view.metrics[metric], view.place(dataset, class_index)]))
        first, second = view.pairs[pair]
        reasons.append(
            f"{label}: {about_pair(view, first, second, (dataset, class_index, metric))}"
        )
    if count > len(reasons):
        reasons.append(f"And {count - len(reasons):,} more.")
    heading = (
        f"Requirement not met in {count:,} of {total}: every model must be shown to be {demand}."
    )
    return "\n".join([*wrapped(heading), *bullets(reasons)])
