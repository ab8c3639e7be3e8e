"""Sentences about one data set and class: who leads, and which gaps are real."""

import numpy as np

from aucdiff.display.phrasing import joined, p_equals
from aucdiff.display.view import (
    BETTER,
    EQUIVALENT,
    INCONCLUSIVE,
    SAME,
    UNTESTED,
    WORSE,
    Gap,
    View,
    Where,
)

# What a verdict says of one model, and of several, set against the best or the reference.
_CLAUSES = {
    BETTER: ("is clearly better", "are clearly better"),
    SAME: ("ranks the rows identically", "rank the rows identically"),
    EQUIVALENT: ("is equivalent to it", "are equivalent to it"),
    INCONCLUSIVE: ("cannot be told from it", "cannot be told from it"),
    WORSE: ("is clearly worse", "are clearly worse"),
    UNTESTED: ("could not be tested", "could not be tested"),
}


def standing(view: View, where: Where) -> str:
    """The outcome without numbers, to follow "On ROC AUC, "."""
    if np.isnan(view.areas[0][where]):
        return "there is no area, for want of both positives and negatives."
    if len(view.models) == 1:
        return _against_chance(view, where)
    anchor, others = view.contests(where)[0]
    verdicts = {model: view.gap(model, anchor, where).verdict for model in others}
    if view.reference is None and set(verdicts.values()) == {SAME}:
        return f"there is no gap: {joined(view.models)} rank the rows identically."
    clauses = []
    for verdict, forms in _CLAUSES.items():
        if names := [view.models[model] for model in others if verdicts[model] == verdict]:
            within = f" (within {view.settings.margin:g})" if verdict == EQUIVALENT else ""
            clauses.append(f"{joined(names)} {forms[len(names) > 1]}{within}")
    if view.reference is not None:
        return f"against the reference {view.models[anchor]}: {'; '.join(clauses)}."
    tied = view.areas[anchor][where] == view.areas[others[0]][where]
    lead = "shares first place" if tied else "comes first"
    return f"{view.models[anchor]} {lead}: {'; '.join(clauses)}."


def _against_chance(view: View, where: Where) -> str:
    chance = view.baselines[where]
    if view.lower[0][where] > chance:
        outcome = "is clearly better than chance"
    elif view.upper[0][where] < chance:
        outcome = "is clearly worse than chance"
    elif np.isnan(view.lower[0][where]):
        outcome = "has too little data for an interval"
    else:
        outcome = "cannot be told from chance"
    return (
        f"{view.models[0]} {outcome}: it scores {view.area(0, where)} ({view.interval} "
        f"{view.area_interval(0, where)}), where a random ranking scores {view.number(chance)}."
    )


def overview(view: View, where: Where) -> list[str]:
    """For many models: the ranking, and how large a gap the undecided ones could hide."""
    ranked = [f"{view.models[model]} ({view.area(model, where)})" for model in view.ranking(where)]
    sentences = [f"From the highest down: {joined(ranked)}."]
    anchor, others = view.contests(where)[0]
    gaps = [view.gap(model, anchor, where) for model in others]
    if undecided := [gap.detectable for gap in gaps if gap.verdict == INCONCLUSIVE]:
        sentences.append(
            f"Where a model cannot be told from {view.models[anchor]}, "
            f"{could_show(view, np.array(undecided))}."
        )
    return sentences


def could_show(view: View, detectable: np.ndarray) -> str:
    least, most = view.number(np.min(detectable)), view.number(np.max(detectable))
    size = least if least == most else f"{least} to {most}"
    return f"these data could reliably show only a gap of at least {size}"


def about_pair(view: View, first: int, second: int, where: Where) -> str:
    gap = view.gap(first, second, where)
    a, b = view.models[first], view.models[second]
    areas = f"{view.area(first, where)} against {view.area(second, where)}"
    if gap.verdict == SAME:
        return f"{a} and {b} rank the rows identically: both score {view.area(first, where)}."
    if gap.verdict == UNTESTED:
        return f"No test could be made of {a} against {b} ({areas})."
    test = ("adjusted " if view.adjusted else "") + p_equals(gap.p_adjusted, view.alpha)
    numbers = (
        f"{areas}, a gap of {view.number(gap.difference)} "
        f"({view.interval} {view.span(gap.lower, gap.upper)}, {test})."
    )
    if gap.verdict == INCONCLUSIVE:
        limit = could_show(view, gap.detectable).capitalize()
        sentences = [f"No clear gap between {a} and {b}: {numbers}", f"{limit}."]
    elif gap.verdict == EQUIVALENT:
        sentences = [f"{a} and {b} are equivalent, within {view.settings.margin:g}: {numbers}"]
    else:
        sentences = [f"{a} ranks {gap.verdict} than {b}: {numbers}"]
    if gap.disagrees:
        sentences.append(disagreement(view, gap))
    # The test of non-inferiority runs one way only, whichever model is higher.
    for x, y in (first, second), (second, first):
        sentences += _not_worse(view, x, y, view.gap(x, y, where))
    return " ".join(sentences)


def disagreement(view: View, gap: Gap) -> str:
    if gap.verdict in (BETTER, WORSE):
        return "The interval reaches 0, but the verdict follows the test."
    if view.adjusted:
        return (
            "The interval leaves out 0, but it is for this pair alone; the verdict allows for "
            f"comparing {len(view.pairs):,} pairs."
        )
    return "The interval leaves out 0, but the verdict follows the test."


def _not_worse(view: View, first: int, second: int, gap: Gap) -> list[str]:
    if np.isnan(gap.p_not_worse) or gap.verdict in (BETTER, EQUIVALENT):
        return []
    loss = f"A loss of {view.settings.margin:g} or more for {view.models[first]}"
    outcome = "is ruled out" if gap.p_not_worse < view.alpha else "cannot be ruled out"
    return [f"{loss} {outcome} ({p_equals(gap.p_not_worse, view.alpha)})."]
