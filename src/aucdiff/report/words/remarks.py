"""The few sentences under the leaderboard: what a reader should know beyond who leads."""

from functools import partial
from itertools import product

import numpy as np

from aucdiff.array_types import Flags
from aucdiff.report.document import FEW_NAMES, agreeing, gathered, joined, p_equals
from aucdiff.report.estimate import BETTER, EQUIVALENT, INCONCLUSIVE, SAME, WORSE
from aucdiff.report.results import Key
from aucdiff.report.view import View
from aucdiff.results.findings import clear_among_metrics, clear_among_slices

_MOST_MODELS, _MOST_SLICES, _MOST_SLICES_COMPARED = 8, 5, 13


def no_skill(view: View) -> list[str]:
    """A ranking means little if nothing in it beats a model that knows nothing."""
    metric, main = view.first_metric, view.places.main
    is_untested = np.isnan((view.estimates["lower"] + view.baseline)[:, main, metric]).all()
    if not view.has_pairs or is_untested or (view.side[:, main, metric] > 0).any():
        return []
    title = view.metrics[metric].baseline_title
    return [f"On {view.titles[metric]}, no model is clearly better than {title}."]


def margins(view: View) -> list[str]:
    """For each model: is it worse than the reference, or the leader, by enough to matter?"""
    metrics, sentences = [metric for metric in view.ranked if view.margins[metric]], []
    for place, model in product(view.leading_places, view.shown_models(_MOST_MODELS)):
        for rival, own in gathered(metrics, partial(view.anchor, place=place)).items():
            if rival != model:
                answers = gathered(own, partial(_margin_answer, view, (model, rival), place))
                clauses = [f"on {view.titled(ms)}, {words}" for words, ms in answers.items()]
                subject = f"{view.models[model]} against {view.label(rival, place)}"
                sentences.append(f"{subject}: {'; '.join(clauses)}.")
    return sentences


def _margin_answer(view: View, pair: tuple[int, int], place: int, metric: int) -> str:
    gap, margin = view.gaps.of(pair, place, metric), view.margins[metric]
    least, most = sorted(-view.metrics[metric].sign * end for end in (gap.lower, gap.upper))  # loss
    if np.isnan(most):
        return f"there is too little data to rule out a loss of {margin:g}"
    if gap.verdict == BETTER:
        return "it is clearly better"
    if gap.verdict == EQUIVALENT:
        return f"it is equivalent, since any gap is under {margin:g} either way"
    if most < margin:
        worse = "it is worse, but " if gap.verdict == WORSE else ""
        return f"{worse}a loss of {margin:g} or more is ruled out"
    if least > margin and gap.verdict == WORSE:
        return f"it is worse by more than the margin of {margin:g}"
    start = {WORSE: "it is worse, and ", SAME: "it ranks these rows alike, but on others "}
    return (
        f"{start.get(gap.verdict, '')}a loss of {margin:g} cannot be ruled out (it could be as "
        f"large as {view.number(most, metric)})"
    )


def detectable(view: View) -> list[str]:
    """How large a gap the undecided comparisons could have shown."""
    sizes, hopeless, sentences = [], [], []
    for metric in view.ranked if view.has_pairs else []:
        gaps = [
            view.gaps.of(pair, place, metric)
            for place in view.leading_places
            for pair in view.pairs(metric, place, all_up_to=0)[:_MOST_MODELS]
        ]
        found = [gap.detectable for gap in gaps if gap.verdict == INCONCLUSIVE]
        if np.isfinite(found).any():
            sizes.append(f"{view.number(np.nanmin(found), metric)} in {view.titles[metric]}")
        elif found:
            hopeless.append(metric)
    if sizes:
        least = f"these data could reliably show only a gap of at least {joined(sizes[:FEW_NAMES])}"
        sentences.append(f"Inconclusive does not mean alike: {least}.")
    if hopeless:
        words = "these data are too few to show any gap reliably, however large"
        sentences.append(f"On {view.titled(hopeless)}, {words}.")
    return sentences


def alone_right(view: View) -> list[str]:
    """Only the rows on which two models disagree tell them apart."""
    if not view.alone_right:
        return []
    pair = view.pairs(view.first_metric)[0]
    (a, b), (only_a, only_b) = view.named(pair), view.alone_right[pair]
    rows = view.several(only_a, "row")
    if len(view.models) > 2:
        return [f"{a} was right and {b} wrong on {rows}, and the reverse on {only_b:,}."]
    return [f"{a} alone was right on {rows}, and {b} alone on {only_b:,}."]


def new_dataset(view: View) -> list[str]:
    """What the pooled result promises elsewhere, and how often the gap went each way."""
    if not view.results.is_pooled or len(view.places.main) > 1:
        return []
    metric, title = view.first_metric, view.titles[view.first_metric]
    own = view.contrast(view.pairs(metric)[0] if view.has_pairs else (0,), 0, metric)
    start = f"At a new {view.noun['dataset']}, expect"
    is_predicted = not np.isnan(own.prediction_lower)
    limits = f"from {own.prediction} ({view.level} prediction interval)"
    if not view.has_pairs:
        return [f"{start} the {title} of {view.models[0]} to lie {limits}."] if is_predicted else []
    if own.verdict == SAME or np.isnan(own.wins):
        return []
    (a, b), total = view.named(own.models), view.datasets
    sentence = f"On {title}, {a} is ahead of {b} in {own.wins:,.0f} of {total} and behind in "
    sentence += f"{own.losses:,.0f}."
    if own.prediction_lower < 0 < own.prediction_upper:
        limits += ", so either could be ahead there"
    return [f"{sentence} {start} a gap {limits}." if is_predicted else sentence]


def replicate_share(view: View) -> list[str]:
    """Whether more replicates or more rows would narrow the result."""
    if view.most_replicates == 1:
        return []
    metric, main = view.first_metric, view.places.main
    models = view.pairs(metric)[0] if view.has_pairs else (view.order[0],)
    shares = [view.contrast(models, place, metric).replicate_share for place in main]
    if np.isnan(shares).all():
        return []
    share, replicates, rows = np.nanmedian(shares), view.plural["replicate"], view.plural["row"]
    advice = "it would take more of both to narrow it much"
    if not 1 / 3 <= share <= 2 / 3:
        more, less = (replicates, rows) if share > 1 / 2 else (rows, replicates)
        advice = f"more {more} would help more than more {less}"
    whose = f"{'gap between' if view.has_pairs else 'of'} {joined(view.named(models))}"
    return [
        f"Of the uncertainty in the {view.titles[metric]} {whose}, "
        f"{'typically ' if len(main) > 1 else ''}{share:.0%} "
        f"comes from the {replicates} and {1 - share:.0%} from the {rows}, so {advice}."
    ]


def weak_slices(view: View) -> list[str]:
    """The slices in which a challenger, or else the leader, is behind.

    Only a loss that allows for the number of slices is called clear, as it is for the gate.
    """
    slices = view.places.along("slice")
    if not (len(slices) and view.has_pairs and view.is_tested):
        return []
    gaps, among = view.gaps, view.several(len(slices), "slice")
    if view.reference is None:
        dataset, horizon, in_slice, label = np.unravel_index(gaps.place, view.places.grid.shape)
        p, keys = gaps.columns["p_adjusted"], [gaps.a, gaps.b, dataset, horizon, label, gaps.metric]
        holds = gaps.is_clear & clear_among_slices(p, in_slice, keys, view.options.level)
        rival = view.models[view.order[1]] if len(view.models) == 2 else "a rival"
        models, beyond = view.order[:1], ""
    else:
        holds = gaps.table["clearly_worse"].to_numpy(bool)
        models, rival = [a for a, _ in view.all_pairs()], view.models[view.reference]
        beyond = " by more than the margin" if view.options.margins else ""
    counts = np.isin(gaps.place, slices) & np.isin(gaps.metric, view.featured)
    sure, unsure = [], []
    for model in models:
        loses = counts & (gaps.loser == model) & (gaps.is_clear | holds)
        if labels := _slice_labels(view, loses & holds):
            sure.append(
                f"{view.models[model]} is clearly worse than {rival}{beyond} in {len(labels):,} of "
                f"the {among}, allowing for their number: {joined(labels, _MOST_SLICES)}."
            )
        elif labels := _slice_labels(view, loses):
            doubt = f"a loss{beyond} is not shown" if beyond else "that could be chance"
            unsure.append(
                f"{view.models[model]} falls behind {rival} in {joined(labels, _MOST_SLICES)}, "
                f"but among {among} {doubt}."
            )
    subject = view.models[models[0]] if len(models) == 1 else "any model"
    none = f"In none of the {among} is {subject} clearly worse than {rival}."
    return (sure + unsure)[:_MOST_MODELS] or [none]


def _slice_labels(view: View, rows: Flags) -> list[str]:
    found: dict[int, dict[int, None]] = {}
    for place, metric in zip(view.gaps.place[rows], view.gaps.metric[rows], strict=True):
        found.setdefault(place, {})[metric] = None
    if len(view.ranked) == 1:
        return list(map(view.places.label, found))
    return [f"{view.places.label(p)} ({view.titled(list(ms))})" for p, ms in found.items()]


def between_slices(view: View, models: list[int]) -> tuple[list[str], list[str]]:
    """For each model, the slice that stands out most from the other rows.

    First the models for which that gap's own test is clear, and then the others.
    """
    # Each slice takes a pass over all the rows, so many are left to the full report's table.
    if len(view.study.slices) > _MOST_SLICES_COMPARED or not (found := view.between_slices):
        return [], []
    slices, metrics, likely, unclear = view.places.along("slice"), view.comparable, [], []
    for model in models:
        at = model, slices[:, None], metrics
        p_values = np.array([found["p_value"][at], found["p_adjusted"][at]])
        if np.isnan(p_values).all():
            continue
        is_clear = clear_among_metrics(p_values[1], view.options.level).sum(axis=0) > 0
        if is_clear.any():
            p_values[..., np.arange(len(metrics)) != is_clear.argmax()] = np.nan
        # A column's two levels share one test, and then the worse of them is named.
        merit = np.column_stack([view.merit(model, slices, metric) for metric in metrics])
        first = np.lexsort([merit.ravel(), *p_values.reshape(2, -1).round(9)])[0]
        place, metric = slices[first // len(metrics)], metrics[first % len(metrics)]
        own, gap = view.estimate(model, place, metric), view.estimate(model, place, metric, found)
        words = (
            f"its {view.titles[metric]} is {own.bare} in {view.places.label(place)} and "
            f"{view.number(own.value - gap.value, metric)} elsewhere, a gap of "
            f"{view.in_words(gap, f'; adjusted {p_equals(gap.p_adjusted, view.alpha)}')}."
        )
        name, between = view.models[model], f"between {view.plural['slice']}"
        if is_clear.any():
            likely.append(f"{name} differs clearly {between}: {words}")
        elif gap.p_adjusted < view.alpha:
            doubt = f"With {len(metrics)} metrics compared, that could be chance."
            likely.append(f"{name} may differ {between}: {words} {doubt}")
        else:
            unclear.append(f"{name} does not clearly differ {between}, though {words}")
    return likely, unclear


def weakest(view: View, key: Key) -> list[str]:
    """Where the model that one would choose does worst, and how sure that is."""
    places, model, worst = view.places.along(key), view.subject, []
    for metric in view.ranked:
        if np.fmin.reduce(merit := view.merit(model, places, metric)) < np.fmax.reduce(merit):
            worst.append(view.estimate(model, places[np.nanargmin(merit)], metric))
    if not worst:
        return []
    first, values = worst[0], view.value[model, places, worst[0].metric]
    sentence = f"{view.models[model]} is weakest{view.places.where(first.place)}, with "
    sentence += f"{view.titles[first.metric]} {view.in_words(first)}"
    near = places[(values >= first.lower) & (values <= first.upper) & (places != first.place)]
    if len(near) > 2:
        sentence += f", though {len(near):,} others are about as weak"
    elif len(near):
        others = agreeing(list(map(view.places.label, near)), "is", "are")
        sentence += f", though {others} about as weak"
    for other in [own for own in worst if own.place != first.place][:1]:
        where = view.places.where(other.place)
        sentence += f"; on {view.titles[other.metric]}, it is weakest{where}"
    return [f"{sentence}."]


def turned_parts(view: View, key: Key) -> list[str]:
    """Single data sets, slices or classes in which a model is clearly below chance."""
    places, anywhere = view.places.along(key), view.is_reversed.sum(axis=2) > 0
    below = anywhere[:, places]
    if key != "dataset":  # a model that is below chance as a whole has led the verdict
        below[anywhere[:, view.places.main].any(axis=1)] = False
    found = [(view.models[m], places[below[m]]) for m in view.order if below[m].any()]
    return [
        f"{name} is clearly below chance in {len(own):,} of {len(places):,} {view.plural[key]}: "
        f"{view.places.listed(own, _MOST_SLICES)}. Check the labels and scores there."
        for name, own in found[:FEW_NAMES]
    ]
