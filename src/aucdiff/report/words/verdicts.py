"""What leads a report: a gate's outcome, a warning if scores seem turned, and one sentence."""

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Indexes
from aucdiff.report import document
from aucdiff.report.document import FEW_NAMES, GateWords, agreeing, gathered, joined, several
from aucdiff.report.estimate import BETTER, EQUIVALENT, INCONCLUSIVE, SAME, UNTESTED, WORSE
from aucdiff.report.results import Key
from aucdiff.report.view import Estimate, Gaps, View
from aucdiff.results.gate import Gate

# A forecast of more than this many times the rows in hand is mostly noise.
_MOST_GROWTH = 100
_MOST_TALLIES = 4
# What a verdict says of one model, and of several, against another.
_CLAUSES = {
    BETTER: ("is clearly better than", "are clearly better than"),
    WORSE: ("is clearly worse than", "are clearly worse than"),
    EQUIVALENT: ("is equivalent to", "are equivalent to"),
    SAME: ("ranks the rows exactly like", "rank the rows exactly like"),
    INCONCLUSIVE: ("cannot be told from", "cannot be told from"),
    UNTESTED: ("could not be tested against", "could not be tested against"),
}


def scope(view: View) -> str:
    """To follow a metric's name, as in: " by 5 years, pooled over 8 sites"."""
    return view.horizon + (f", pooled over {view.datasets}" if view.results.is_pooled else "")


def headline(view: View) -> str:
    first, over = view.first_metric, ""
    if classes := view.places.levels["class_name"]:
        over = f" over {view.several(len(classes), 'class_name')}"
        if view.present[view.places.along("class_name"), first].any():
            over += f" ({view.options.average} average)"
    sentence = f"On {view.titles[first]}{over}{scope(view)}, {answer(view, first, numbers=True)}"
    others = [title for metric, title in enumerate(view.titles) if metric != first]
    if objection := _objection(view):
        return f"{sentence}; yet {objection}."
    if not others or len({answer(view, metric) for metric in {first, *view.featured}}) > 1:
        return f"{sentence}."
    if len(others) > FEW_NAMES:
        return f"{sentence}; the {len(others)} other metrics agree."
    return f"{sentence}; {agreeing(others, 'agrees', 'agree')}."


def other_answers(view: View) -> list[str]:
    """What the metrics after the first say, where that is news."""
    others = sorted(view.featured)
    if view.marks_best and len(view.places.main) == 1:
        # The leaderboard's marks say enough of a metric that leaves the leader among several.
        marks = view.could_be_best[:, 0]
        others = [m for m in others if not (marks[view.order[0], m] and marks[:, m].sum() > 1)]
    answers = gathered(others, lambda metric: answer(view, metric))
    answers.pop(answer(view, view.first_metric), None)
    return on_each(view, answers)


def on_each(view: View, answers: dict[str, list[int]]) -> list[str]:
    return [f"On {view.titled(metrics)}, {words}." for words, metrics in answers.items()]


def _objection(view: View) -> str:
    """Where another metric clearly goes against the first, no reader may miss it."""
    if not view.has_pairs or len(view.places.main) > 1:
        return ""
    suspects = view.order[:1] if view.reference is None else set(view.order) - {view.reference}
    behind, words = view.gaps.behind[:, 0], "behind" if view.reference is None else "worse"
    models = [m for m in sorted(suspects) if behind[m].any() and not behind[m, view.first_metric]]
    metrics = [metric for metric in view.ranked if behind[models, metric].any()]
    if not models:
        return ""
    if len(models) > 1 and len(metrics) > 1:
        return f"{_some(view, models)} are each clearly {words} on another metric"
    return f"{_who(view, models, 'is', 'are')} clearly {words} on {view.titled(metrics)}"


def answer(view: View, metric: int, *, numbers: bool = False) -> str:
    """To follow "On ROC AUC, ". Without numbers, metrics that agree get the same words."""
    if len(view.places.main) > 1:
        varying = [view.plural[k] for k in ("dataset", "horizon") if len(view.places.levels[k]) > 1]
        return _tally(view, view.places.main, metric, joined(varying))
    if np.isnan(view.value[:, 0, metric]).all():
        return "these data give no value"
    if metric not in view.ranked:
        nobody = "no model departs" if len(view.models) > 1 else f"{view.models[0]} does not depart"
        ideal = f"the ideal of {view.metrics[metric].ideal:g}"
        return f"{_departing(view, view.places.main, metric) or nobody} clearly from {ideal}"
    if len(view.models) == 1:
        return _against_baseline(view, metric, numbers)
    if len(view.models) == 2:
        return _between_two(view, metric, numbers)
    if view.reference is not None:
        return _against_reference(view, view.reference, metric)
    return _among_many(view, metric, numbers)


def _departing(view: View, places: Indexes, metric: int) -> str:
    """As in: a and b depart. Empty if no model is clearly off the ideal."""
    models = [model for model in view.order if (abs(view.side[model, places, metric]) == 1).any()]
    return _who(view, models, "departs", "depart") if models else ""


def _against_baseline(view: View, metric: int, numbers: bool) -> str:
    estimate = view.estimate(0, 0, metric)
    score = f"{view.models[0]} scores {view.in_words(estimate)}"
    if np.isnan(estimate.lower):
        return f"{score}, with too little data for an interval"
    if np.isnan(estimate.baseline):
        return score
    verdict = {1: BETTER, 0: INCONCLUSIVE, -1: WORSE}[int(view.side[0, 0, metric])]
    clause = f"{_CLAUSES[verdict][0]} {view.metrics[metric].baseline_title}"
    if not numbers:
        return f"{view.models[0]} {clause}"
    return f"{score}, and {clause} ({view.number(estimate.baseline, metric)})"


def _between_two(view: View, metric: int, numbers: bool) -> str:
    gap = view.gaps.of(view.all_pairs()[0], 0, metric)
    if gap.verdict == WORSE and view.reference is None:
        gap = gap.turned()
    a, b = view.named(gap.models)
    rival = b if view.reference is None else f"the reference {b}"
    words = f"{a} {_CLAUSES[gap.verdict][0]} {rival}"
    if not numbers or gap.verdict in (SAME, UNTESTED):
        return words
    values = " against ".join(view.estimate(model, 0, metric).bare for model in gap.models)
    kind = "mean gap" if view.results.is_pooled else "gap"
    return f"{words}: {values}, a {kind} of {_with_test(view, gap)}"


def _with_test(view: View, gap: Estimate) -> str:
    """As in: 0.04 (95% CI 0.01 to 0.07; p = 0.012)."""
    test = document.p_equals(gap.p_adjusted, view.alpha)
    return view.in_words(gap, f"; adjusted {test}" if view.adjusted else f"; {test}")


def _against_reference(view: View, reference: int, metric: int) -> str:
    others = [model for model in view.order if model != reference]
    verdicts = gathered(others, lambda model: view.gaps.of((model, reference), 0, metric).verdict)
    rival, clauses = f"the reference {view.models[reference]}", []
    for verdict, forms in _CLAUSES.items():
        if verdict in verdicts:
            clauses.append(f"{_who(view, verdicts[verdict], *forms)} {rival}")
            rival = "it"
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def _among_many(view: View, metric: int, numbers: bool) -> str:
    (leader, *others), value, gaps = view.ranking(metric, 0), view.value[:, 0, metric], view.gaps
    merit = view.metrics[metric].merit(value)
    lead = view.models[leader]
    lead += " shares first place" if merit[leader] == merit[others[0]] else " comes first"
    if numbers:
        picked = view.estimate(leader, 0, metric, view.best)
        lead += f" with {view.in_words(picked, ', allowing for its being picked')}"
    is_untested = np.isnan(gaps.columns["p_adjusted"]) & (gaps.columns["verdict"] != SAME)
    if is_untested[(gaps.place == 0) & (gaps.metric == metric)].all():
        return f"{lead}, but there is too little data to test its lead"
    rivals = [model for model in others if view.could_be_best[model, 0, metric]]
    if rivals == others:
        return f"{lead}, but any of the {len(view.models):,} could be the best"
    if rivals:
        return f"{lead}, but {_some(view, rivals, 'other')} could also be the best"
    if undefined := [model for model in others if np.isnan(value[model])]:
        return f"{lead}, but could not be tested against {_some(view, undefined, 'other')}"
    return f"{lead}, and no other {view.noun['model']} could be the best"


def _some(view: View, models: list[int], noun: str = "") -> str:
    if len(models) <= FEW_NAMES:
        return joined(view.named(models))
    return several(len(models), noun or view.noun["model"])


def _who(view: View, models: list[int], one: str, many: str) -> str:
    return f"{_some(view, models)} {one if len(models) == 1 else many}"


def tallies(view: View, key: Key) -> list[str]:
    if view.validating or not (view.is_tested or view.has_pairs):
        return []
    places, plural = view.places.along(key), view.plural[key]
    answers = gathered(view.metrics_at(places), lambda m: _tally(view, places, m, plural))
    return on_each(view, answers)[:_MOST_TALLIES]


def _tally(view: View, places: Indexes, metric: int, plural: str) -> str:
    """How often each answer falls, to follow "On ROC AUC, ". `plural` names the places."""
    declared, values = view.metrics[metric], view.value[:, places, metric]

    def share(flags: Flags | np.bool_) -> str:
        count = f"{flags.sum():,} of" if flags.any() else "none of the"
        return f"{'at' if plural == 'horizons' else 'in'} {count} {len(places):,} {plural}"

    def named(flags: Flags | np.bool_) -> str:
        return f" ({view.places.listed(places[flags])})" if 0 < flags.sum() <= FEW_NAMES else ""

    if metric not in view.ranked:
        off = (abs(view.side[:, places, metric]) == 1).any(axis=0)
        words = f"clearly from the ideal of {declared.ideal:g}"
        if not off.any():
            return f"no value departs {words}"
        return f"{_departing(view, places, metric)} {words} {share(off)}{named(off)}"
    if len(view.models) == 1:
        if np.isnan(view.baseline[places, metric]).all():
            least, most = np.fmin.reduce(values[0]), np.fmax.reduce(values[0])
            reach = document.span(least, most, view.decimals[metric])
            return f"{view.models[0]} scores from {reach}"
        better = view.side[0, places, metric] > 0
        return f"{view.models[0]} is clearly better than {declared.baseline_title} {share(better)}"
    if view.is_tested and (len(view.models) == 2 or view.reference is not None):
        (firsts, seconds), behind = np.transpose(view.all_pairs()), view.gaps.behind[:, places]
        better, worse = behind[seconds[0], :, metric], behind[firsts, :, metric].any(axis=0)
        subject, rival = view.named([firsts[0], seconds[0]])
        subject, again = (subject, "") if len(firsts) == 1 else ("some model", "some ")
        if not better.any():
            words = "is clearly worse than" if worse.any() else "differs clearly from"
            return f"{subject} {words} {rival} {share(worse)}{named(worse)}"
        but = f", and {again}clearly worse in {worse.sum():,}{named(worse)}" if worse.any() else ""
        return f"{subject} is clearly better than {rival} {share(better)}{but}"
    merit = declared.merit(values)
    is_first: Flags = merit == np.fmax.reduce(merit, axis=0)
    is_first &= is_first.sum(axis=0) == 1
    winners = sorted((m for m in view.order if is_first[m].any()), key=lambda m: -is_first[m].sum())
    if not winners:
        return f"no {view.noun['model']} comes first alone"
    counts = [f"{view.models[model]} in {is_first[model].sum():,}" for model in winners]
    counts[0] = f"{view.models[winners[0]]} comes first {share(is_first[winners[0]])}"
    if not view.is_tested:
        return joined(counts, FEW_NAMES)
    is_settled = view.could_be_best[:, places, metric].sum(axis=0) == 1
    is_sole = is_first & is_settled & ~np.isnan(values).any(axis=0)
    leads = {view.models[model]: view.places.listed(places[is_sole[model]], 2) for model in winners}
    clear = [f"{model} in {where}" for model, where in leads.items() if where]
    ending = f"the lead is clear for {joined(clear, 2)}" if clear else "no lead is clear"
    return f"{joined(counts, FEW_NAMES)}; {ending}"


def turned_scores(view: View) -> list[str]:
    """A model that is clearly below chance most likely has its scores or labels turned."""
    below = view.is_reversed[:, view.places.main]
    if not (models := [model for model in view.order if below[model].any()]):
        return []
    row, metric = np.argwhere(below[models[0]])[0]
    first = view.estimate(models[0], view.places.main[row], metric)
    sentence = (
        f"{agreeing(view.named(models), 'is', 'are')} clearly below chance: "
        f"{f'{view.models[models[0]]} has ' if len(models) > 1 else ''}{view.titles[metric]} "
        f"{view.in_words(first)}{view.places.where(first.place)}, where "
        f"{view.metrics[metric].baseline_title} scores {view.number(first.baseline, metric)}."
    )
    # Turning would not help a model that is clearly above chance on another metric of ranks.
    of_ranks = [metric.needs == "ranks" for metric in view.metrics]
    if (view.side[models, first.place][:, of_ranks] > 0).any(axis=1).all():
        return [sentence]
    return [f"{sentence} {view.results.outcome.how_to_turn()}"]


def gate_words(view: View, gate: Gate, most_reasons: int = 10) -> GateWords:
    """`view` is that of the results which were judged."""
    tests, demand = Gaps(gate.tests, view), _demand(view, gate)
    caveats = _caveats(view, tests, most_reasons)
    if gate.met:
        for_better = gate.requirement == "better"
        shown = "Each gap is clear" if for_better else "The intervals rule out such a loss"
        both = f"{shown}, and there are enough rows for rare failures to have shown."
        return GateWords(True, f"Requirement met: {demand}.", [both, *caveats])
    failed = np.flatnonzero(~gate.tests["met"].to_numpy(bool))
    ranks = np.argsort(view.order)[tests.a[failed]]
    first = failed[np.argsort(ranks, kind="stable")[:most_reasons]]
    reasons = list(map(document.visible, gate.obstacles))
    reasons += [_failure(view, gate, tests.at(row), gate.tests.iloc[row]) for row in first]
    if (more := len(gate.obstacles) + len(failed) - most_reasons) > 0:
        reasons[most_reasons:] = [f"And {more:,} more."]
    total = len(gate.tests)
    where = f" in {len(failed):,} of {total:,} tests" if 0 < len(failed) < total else ""
    heading = f"Requirement not met{where}: it must be shown that {demand}."
    return GateWords(False, heading, reasons + caveats)


def _demand(view: View, gate: Gate) -> str:
    subject, reference = view.named(view.all_pairs()[0])
    demand = f"{subject if len(view.models) == 2 else 'every model'} is better than {reference}"
    loss = "lose more than the margin" if view.options.margins else "lose"
    if gate.requirement != "better":
        sizes = [f"{view.margins[m]:g} in {view.titles[m]}" for m in view.ranked]
        demand, loss = f"{demand}, or behind by less than {joined(sizes)}", "lose more than that"
    if view.places.levels["slice"]:
        demand += f", with no {view.noun['slice']} shown to {loss}"
    return demand


def _failure(view: View, gate: Gate, gap: Estimate, test: pd.Series) -> str:
    """Which of the gate's two parts a test failed, and how many rows could mend that."""
    name, for_better = view.models[gap.models[0]], gate.requirement == "better"
    start = f"{document.capital(view.titles[gap.metric])}{view.places.where(gap.place)}"
    if gap.verdict == UNTESTED:
        return f"{start}: {name} could not be tested, for want of data."
    if gap.verdict == SAME and for_better:
        return f"{start}: {name} ranks the rows exactly alike, and so is not better."
    if test.get("clearly_worse") or (gap.verdict == WORSE and not test["rules_out_loss"]):
        fault = f"{name} is clearly worse"
    elif test["rules_out_loss"]:
        shown = f"{name} is clearly better" if for_better else "the interval rules out that loss"
        fault = (
            f"{shown}, but there are too few rows: failures of {name} too rare to have shown "
            f"could cost {view.number(test['allowance'], gap.metric)}"
        )
    elif for_better:
        fault = f"{name} is not clearly better"
    else:
        loss = -gap.lower if view.metrics[gap.metric].sign > 0 else gap.upper
        fault = f"{name} could be worse by as much as {view.number(loss, gap.metric)}"
    numbers = _with_test(view, gap) if for_better else view.in_words(gap)
    rows = np.nan_to_num(view.sizes["row"][view.places.whole_of(gap.place)], nan=view.study.rows)
    return f"{start}: {fault}. The gap is {numbers}.{_forecast(view, test['rows_needed'], rows)}"


def _forecast(view: View, needed: float, rows: float) -> str:
    if not np.isfinite(needed):
        return ""
    if needed > _MOST_GROWTH * rows:
        return f" If that is the true gap, even {_MOST_GROWTH} times the rows would seldom pass."
    # Two digits are all that a forecast can promise.
    step = 10 ** max(len(str(int(needed))) - 2, 0)
    needed = np.ceil(needed / step) * step
    return (
        f" If that is the true gap, about {needed:,.0f} rows like these ({needed - rows:,.0f} "
        f"more) would pass {document.percent(view.options.power)} of the time."
    )


def _caveats(view: View, tests: Gaps, most: int) -> list[str]:
    table, is_main, sentences = tests.table, np.isin(tests.place, view.places.main), []
    differing = tests.a[is_main & ~table["is_copy"].to_numpy(bool)]
    if copies := view.named(np.setdiff1d(tests.a[is_main], differing)):
        sentences.append(
            f"{agreeing(copies, 'is', 'are each')} a copy on all "
            f"{several(view.study.rows, 'row')}, so all of them count towards enough rows."
        )
    untested = table["p_value"].isna() & (table["verdict"] == INCONCLUSIVE) & ~is_main
    if labels := view.places.listed(np.unique(tests.place[untested]), most):
        sentences.append(f"Too small to test, and so not judged: {labels}.")
    return sentences
