"""Sentences that count the verdicts over many data sets, or over classes."""

import numpy as np

from aucdiff.display.phrasing import joined, percent
from aucdiff.display.sentences import could_show
from aucdiff.display.view import (
    BETTER,
    EQUIVALENT,
    INCONCLUSIVE,
    SAME,
    UNTESTED,
    WORSE,
    View,
    Where,
)

MOST_PAIRS = 6

_OUTCOMES = {
    BETTER: "clearly better",
    WORSE: "clearly worse",
    EQUIVALENT: "equivalent",
    SAME: "the same ranking",
    UNTESTED: "no test",
    INCONCLUSIVE: "no clear gap",
}


def leaders(view: View, where: Where) -> str:
    """Who comes first in how many data sets, to follow "On ROC AUC, "."""
    total = f"of {view.dataset_count:,} data sets"
    if len(view.models) == 1:
        above = np.sum(view.lower[0][where] > view.baselines[where])
        areas = view.areas[0][where]
        return (
            f"{view.models[0]} is clearly better than chance in {above:,} {total}. Its areas run "
            f"from {view.span(np.nanmin(areas), np.nanmax(areas))}."
        )
    if view.reference is not None:
        return _against_reference(view, view.reference, where, total)
    areas = view.areas[(slice(None), *where)]
    highest = areas == areas.max(axis=0)
    firsts = (highest & (highest.sum(axis=0) == 1)).sum(axis=1)
    best, *others = np.argsort(-firsts, kind="stable")
    if not firsts[best]:
        return f"no model comes first alone in any {total}."
    counts = [f"{view.models[best]} comes first in {firsts[best]:,} {total}"]
    counts += [f"{view.models[model]} in {firsts[model]:,}" for model in others if firsts[model]]
    wins = [view.gap(best, model, where).verdict == BETTER for model in others]
    rivals = view.models[others[0]] if len(others) == 1 else "all the others"
    return (
        f"{joined(counts)}. {view.models[best]} is clearly better than {rivals} in "
        f"{_count(np.all(wins, axis=0))} of them."
    )


def _against_reference(view: View, reference: int, where: Where, total: str) -> str:
    others = view.contests(where)[0][1]
    verdicts = np.array([view.gap(model, reference, where).verdict for model in others])
    subject = view.models[others[0]] if len(others) == 1 else "some model"
    better, worse = (_count((verdicts == verdict).any(axis=0)) for verdict in (BETTER, WORSE))
    return (
        f"{subject} is clearly better than the reference {view.models[reference]} in {better} "
        f"{total}, and {'' if len(others) == 1 else 'some '}clearly worse in {worse}."
    )


def _count(flags: np.ndarray) -> str:
    return f"{flags.sum():,}" if flags.any() else "none"


def by_pair(view: View, where: Where, places: str) -> list[str]:
    """For the leading pairs, how often each verdict falls. `places` names what is counted."""
    sentences = []
    for first, second in view.ordered_pairs(where, MOST_PAIRS):
        gap = view.gap(first, second, where)
        counts = [
            f"{outcome} in {count:,}"
            for verdict, outcome in _OUTCOMES.items()
            if (count := np.sum(gap.verdict == verdict))
        ]
        counts[0] += f" of {gap.verdict.size:,} {places}"
        if (undecided := gap.verdict == INCONCLUSIVE).any():
            counts[-1] += f", where {could_show(view, gap.detectable[undecided])}"
        sentences.append(
            f"{view.models[first]} against {view.models[second]}: {'; '.join(counts)}."
        )
    if len(view.pairs) > MOST_PAIRS:
        sentences.append(f"Other pairs, not counted here: {len(view.pairs) - MOST_PAIRS:,}.")
    return sentences


def chance_findings(view: View, place: str) -> str:
    return (
        f"Each {place} is tested on its own, so between equal models up to {percent(view.alpha)} "
        "of them would show a clear gap by chance."
    )
