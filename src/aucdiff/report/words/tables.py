"""A report's tables: the leaderboard, the gaps, and the result by data set, slice or class."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from aucdiff.report import document
from aucdiff.report.document import UNDEFINED, Fold, Group, Strong, Table, capital, footnotes, shows
from aucdiff.report.estimate import BETTER, INCONCLUSIVE, WORSE, Estimate
from aucdiff.report.results import Key
from aucdiff.report.view import MOST_FOR_ALL_PAIRS, MOST_MODELS, View

MOST_ROWS, FEW_PLACES, MOST_SIDE_BY_SIDE = 60, 5, 3
_MOST_BARE_VALUES, _MODELS_IN_FOLD, _CELLS_IN_ALL_FOLDS = 6, 10, 600
_COULD_BE_BEST = " * Could be the best."


def in_brackets(view: View) -> str:
    return f"In brackets: the {view.level} CI."


def _metric_label(view: View, metric: int) -> str:
    declared, title = view.metrics[metric], view.titles[metric]
    if declared.best == "ideal":
        return f"{title} (ideal: {declared.ideal:g})"
    if declared.best == "low":
        return f"{title} (lower is better)"
    # Of a user's own column, a reader may not know the direction.
    return f"{title} (higher is better)" if view.study.from_results else title


def leaderboard(
    view: View, places: Sequence[int], metrics: Sequence[int], most: int = MOST_MODELS
) -> Table:
    """Each model's estimates: in a row, or with many metrics and few models, in a column."""
    models, present = view.shown_models(most), view.present[places[0]]
    metrics = [metric for metric in metrics if present[metric]]
    by_model = view.validating or len(metrics) > MOST_SIDE_BY_SIDE >= len(models)
    is_unknown = np.isnan(view.baseline[list(places)]).all(axis=0) | view.validating
    known = [metric for metric in metrics if not is_unknown[metric]]
    baselines = document.gathered(known, lambda metric: view.metrics[metric].baseline_title)
    corner, groups = "metric" if by_model else view.noun["model"], []
    for place in places:
        grid = [[corner, *(_metric_label(view, metric) for metric in metrics)]]
        for model in models:
            label = view.models[model] + (" (reference)" if model == view.reference else "")
            grid.append([label, *(_marked(view, model, place, metric) for metric in metrics)])
        if baselines:
            values = (view.number(view.baseline[place, metric], metric) for metric in metrics)
            grid.append(["(baseline)", *(value.replace(UNDEFINED, "") for value in values)])
        columns, *rows = document.transposed(grid) if by_model else grid
        heading = capital(view.places.label(place, with_nouns=True)) if len(places) > 1 else ""
        groups.append(Group(heading, rows))
    note = in_brackets(view) if view.is_tested else ""
    note += _COULD_BE_BEST if view.marks_best else ""
    if baselines:
        each = [f"{b} ({', '.join(view.titles[m] for m in own)})" for b, own in baselines.items()]
        note += f" Baseline: {'; '.join(each if len(each) > 1 else baselines)}."
    note += view.shows(models) + shows(len(metrics), present.sum(), "metrics")
    title = "Leaderboard" if view.has_pairs and not by_model else "Estimates"
    caption = f"Performance{_of_whom(view)}{_scope(view)}"
    return Table(title + _scope(view), columns, groups, footnotes(note), caption)


def _of_whom(view: View) -> str:
    return f" of {view.models[0] if len(view.models) == 1 else 'each ' + view.noun['model']}"


def _scope(view: View) -> str:
    pooled = f", pooled over the {view.plural['dataset']}" if view.results.is_pooled else ""
    return view.horizon + pooled


def _marked(view: View, model: int, place: int, metric: int, *, bare: bool = False) -> str:
    estimate = view.estimate(model, place, metric)
    text = estimate.bare if bare else str(estimate)
    # The mark stands before the number, so that the digits of a column stay in line.
    is_marked = view.marks_best and view.could_be_best[model, place, metric]
    return Strong(f"* {text}") if is_marked else text


def _verdict(view: View, gap: Estimate) -> str:
    """A clear gap names the better model."""
    better = view.models[gap.models[gap.verdict == WORSE]]
    return Strong(f"{better} better") if gap.is_clear else gap.verdict


def spread_table(view: View) -> Table:
    """For a pooled result: each model's mean rank, and its range at a new data set."""
    models, dataset, groups = view.shown_models(), view.noun["dataset"], []
    metrics = view.featured[: max(MOST_ROWS // len(models), 1)]
    for place, metric in product(view.places.main, metrics):
        rows = []
        for model in models:
            own, ranks = view.estimate(model, place, metric), view.estimates["mean_rank"]
            rank = [document.number(ranks[model, place, metric], 2)] if view.has_pairs else []
            rows.append([view.models[model], own.bare, own.prediction, *rank])
        groups.append(Group(capital(view.titles[metric]) + view.places.where(place), rows))
    columns = [view.noun["model"], "pooled", f"at a new {dataset}"]
    note = f"At a new {dataset}: the {view.level} prediction interval."
    if view.has_pairs:
        columns.append("mean rank")
        note += f" Rank 1 is the best in a {dataset}."
    note += shows(len(metrics), len(view.metrics), "metrics")
    caption = f"Pooled performance{_of_whom(view)}, and its range at a new {dataset}"
    return Table(f"Across {view.plural['dataset']}", columns, groups, [note], caption)


def gap_table(
    view: View,
    places: Sequence[int],
    metrics: Sequence[int],
    most: int = MOST_MODELS,
    all_up_to: int = MOST_FOR_ALL_PAIRS,
    *,
    planning: bool = False,
) -> Table:
    """The gaps among the `most` leading models. `planning` adds the gap that is detectable."""
    models, of_two = view.shown_models(most), len(view.models) == 2
    blocks: list[tuple[str, list[str], list[Estimate]]] = []  # each heading, its labels and gaps
    for place in places:
        where = view.places.where(place) if len(places) > 1 else ""
        if of_two:
            gaps = [view.gaps.of(view.all_pairs()[0], place, metric) for metric in metrics]
            labels = [view.titles[metric] for metric in metrics]
            blocks.append((view.minus(gaps[0].models) + where, labels, gaps))
            continue
        for metric in metrics:
            pairs = view.pairs(metric, place, all_up_to)
            pairs = list(filter(set(models).issuperset, pairs)) or pairs[: most - 1]
            heading, labels = capital(view.titles[metric]), list(map(view.minus, pairs))
            # A model that all the pairs share is named once.
            firsts, seconds = map(view.named, zip(*pairs, strict=True))
            if len(set(seconds)) == 1:
                heading, labels = f"{heading}, minus that of {seconds[0]}", firsts
            elif len(set(firsts)) == 1:
                heading, labels = f"{heading} of {firsts[0]}", [f"minus {b}" for b in seconds]
            gaps = [view.gaps.of(pair, place, metric) for pair in pairs]
            blocks.append((heading + where, labels, gaps))
    shown = [gap for _, _, gaps in blocks for gap in gaps]
    undecided = [gap for gap in shown if gap.verdict == INCONCLUSIVE]

    def cells(gap: Estimate) -> dict[str, str]:
        found = {
            f"{'mean gap' if view.results.is_pooled else 'gap'} ({view.level} CI)": str(gap),
            "verdict": f"{_verdict(view, gap)}**" if gap.disagrees else _verdict(view, gap),
            "adj. p" if view.adjusted else "p": document.probability(gap.p_adjusted, view.alpha),
        }
        if view.results.is_pooled:
            found[f"at a new {view.noun['dataset']}"] = gap.prediction
            found["wins/losses"] = "/".join(document.number(n, 0) for n in (gap.wins, gap.losses))
        elif planning and undecided:
            found["detectable"] = view.number(gap.detectable, gap.metric)
        if view.alone_right and all_up_to and list(places) == [0] == list(view.places.main):
            found["alone right"] = "{:,}/{:,}".format(*view.alone_right[gap.models])
        return found

    groups = [
        Group(heading, [[label, *cells(gap).values()] for label, gap in zip(*own, strict=True)])
        for heading, *own in blocks
    ]
    columns, note = ["metric" if of_two else "pair", *cells(shown[0])], ""
    if any(gap.disagrees for gap in shown):
        note = "** The interval is for this gap alone; the verdict allows for the others."
    if "detectable" in columns:
        note += " Detectable: the smallest true gap that data like these would show "
        note += f"{document.percent(view.options.power)} of the time."
    marks = (view.could_be_best[gap.models, gap.place, gap.metric].all() for gap in undecided)
    if view.by_leader and not all(marks):
        note += " A model that has no * and no clear gap here is clearly behind another."
    caption = f"Paired differences between {view.plural['model']}{_scope(view)}"
    return Table("Gaps", columns, groups, footnotes(note + view.shows(models)), caption)


def is_inconclusive(table: Table) -> bool:
    """Whether a table has verdicts, and they all say nothing."""
    verdicts = [cells for title, *cells in table.by_column[1:] if title == "verdict"]
    return bool(verdicts) and all(cell.startswith(INCONCLUSIVE) for cell in verdicts[0])


def overview(view: View, key: Key, most_rows: int = MOST_ROWS, *, has_bold: bool = False) -> Table:
    """A row for each data set, horizon, slice or class; of many, the worst."""
    everywhere, noun = view.places.along(key), view.noun[key]
    metrics = view.metrics_at(everywhere)
    places = view.worst_places(everywhere, most_rows, metrics[0])
    counts = {view.plural[thing]: own for thing, own in view.sizes.items() if any(own[places] >= 0)}
    if key == "horizon":
        places.sort()
    if key in ("horizon", "class_name"):  # which are all of the same rows
        counts.pop(view.plural["row"], None)

    def row(place: int, cells: list[str]) -> list[str]:
        sizes = [f"{own[place]:,.0f}".replace("nan", "") for own in counts.values()]
        return [view.places.label(place), *sizes, *cells]

    if len(view.models) == 1 and not (view.validating and most_rows == MOST_ROWS):
        metrics = metrics[:MOST_SIDE_BY_SIDE]
        columns, note = [f"{view.titles[metric]} ({view.level} CI)" for metric in metrics], ""
        groups = [Group("", [row(p, [_marked(view, 0, p, m) for m in metrics]) for p in places])]
    else:
        (columns, note, cells), groups = _across_models(view, noun), []
        for metric in metrics[: max(most_rows // len(places), 1)]:
            rows = [row(place, cells(place, metric)) for place in places]
            groups.append(Group(capital(_metric_label(view, metric)), rows))
    if has_bold and view.marks_best:
        note = f"In bold: the best value in the row.{note}"
    if len(places) < len(everywhere):
        whose = view.models[view.subject]
        note += f" Of {len(everywhere):,} {view.plural[key]}, these are the worst for {whose}."
    caption = f"Performance{_of_whom(view)} by {noun}"
    return Table(f"By {noun}", [noun, *counts, *columns], groups, footnotes(note), caption)


def _across_models(view: View, noun: str) -> tuple[list[str], str, Callable[[int, int], list[str]]]:
    """The columns, their footnote, and what fills them at a place for a metric."""
    alone = f" Each {noun} is tested on its own, so among many a few gaps may be chance."
    if view.validating or not view.has_pairs:
        models = view.shown_models(MOST_SIDE_BY_SIDE)
        note = in_brackets(view) + view.shows(models)
        return view.named(models), note, lambda *at: [_marked(view, k, *at) for k in models]
    if len(view.models) == 2 and view.is_tested:
        (pair,) = view.all_pairs()

        def with_gap(place: int, metric: int) -> list[str]:
            values = [view.estimate(model, place, metric).bare for model in pair]
            gap = view.gaps.of(pair, place, metric)
            return values + ([str(gap), _verdict(view, gap)] if metric in view.ranked else ["", ""])

        columns = [*view.named(pair), f"gap ({view.level} CI)", "verdict"]
        return columns, f"The gap is {view.minus(pair)}.{alone}", with_gap

    def bare(model: int, place: int, metric: int) -> str:
        text = _marked(view, model, place, metric, bare=True)
        if view.reference is not None:
            verdict = view.gaps.of((model, view.reference), place, metric).verdict
            return text + {BETTER: " (better)", WORSE: " (worse)"}.get(verdict, "")
        is_first = metric in view.ranked and model == view.anchor(metric, place)
        return Strong(text) if is_first and text != UNDEFINED else str(text)

    models, note = view.shown_models(_MOST_BARE_VALUES), ""
    if view.marks_best:
        note = _COULD_BE_BEST + alone
    elif view.reference is not None and view.is_tested:
        note = f"Better, worse: clearly so, against {view.models[view.reference]}.{alone}"
    return view.named(models), note + view.shows(models), lambda *at: [bare(k, *at) for k in models]


def details(view: View, key: Key, *, planning: bool) -> list[Fold]:
    """Each place's own leaderboard, and its gaps if any is settled."""
    everywhere, folds = view.places.along(key), []
    metrics = np.flatnonzero(view.present[everywhere[0]]).tolist()
    if not view.is_tested or (len(view.models) == 1 and len(metrics) <= MOST_SIDE_BY_SIDE):
        return []
    most = _CELLS_IN_ALL_FOLDS // (len(metrics) * min(len(view.models), _MODELS_IN_FOLD))
    for place in view.worst_places(everywhere, min(most, MOST_ROWS), view.first_metric):
        tables = [replace(leaderboard(view, [place], metrics, _MODELS_IN_FOLD), footnotes=[])]
        if view.has_pairs and (ranked := [m for m in tested_metrics(view) if m in metrics]):
            gaps = gap_table(view, [place], ranked, _MODELS_IN_FOLD, planning=planning)
            tables += [] if is_inconclusive(gaps) else [gaps]
        folds.append(Fold(view.places.label(place), view.size(place), tables))
    return folds


def tested_metrics(view: View) -> list[int]:
    """Those whose gaps are shown. The scaled Brier score's would repeat the Brier score's test."""
    names = [metric.name for metric in view.metrics]
    is_repeat = "brier" in names and "scaled_brier" not in view.options.margins
    return [m for m in view.ranked if not (is_repeat and names[m] == "scaled_brier")]


def replicate_table(view: View, *, brief: bool = False) -> Table:
    """Each reader's or seed's own result."""
    assert view.results.replicates is not None
    models = view.shown_models(_MOST_BARE_VALUES)
    total = view.results.replicates["replicate"].nunique()
    noun, many, groups = view.noun["replicate"], view.plural["replicate"], []
    blocks = list(product(view.places.main, view.featured))
    for place, metric in blocks[: 1 if brief else max(MOST_ROWS // total, 1)]:
        own = view.replicates(place, metric)
        labels = list({label: None for model, label in own if model in models})[:MOST_ROWS]
        rows = [[name, *(str(own.get((k, name), "")) for k in models)] for name in labels]
        if not brief:
            rows.append([f"mean of all {many}", *(_marked(view, k, place, metric) for k in models)])
        groups.append(Group(capital(_metric_label(view, metric)) + view.places.where(place), rows))
    note = f"{in_brackets(view)} That of a single {noun} takes the {noun} as fixed."
    note += shows(MOST_ROWS, total, many)
    caption = f"Performance{_of_whom(view)} for each {noun}"
    return Table(f"By {noun}", [noun, *view.named(models)], groups, [note], caption)


def between_slices_table(view: View) -> Table:
    """Each slice minus all other rows; of many, those with the least p-values."""
    models, slices, groups = view.shown_models(MOST_SIDE_BY_SIDE), view.distinct_slices(), []
    most = len(slices) if len(slices) <= 2 * FEW_PLACES else FEW_PLACES
    least_p = np.fmin.reduce(view.between_slices["p_adjusted"][models])
    for metric in view.comparable[: MOST_ROWS // most]:
        rows = []
        for place in np.sort(slices[np.argsort(least_p[slices, metric], kind="stable")[:most]]):
            rows.append([view.places.label(place)])
            for gap in (view.estimate(k, place, metric, view.between_slices) for k in models):
                text = Strong(gap) if gap.p_adjusted < view.alpha else str(gap)
                rows[-1] += [text, document.probability(gap.p_adjusted, view.alpha)]
        groups.append(Group(capital(view.titles[metric]), rows))
    noun, many = view.noun["slice"], view.plural["slice"]
    columns = [title for name in view.named(models) for title in (f"{name}: gap", "adj. p")]
    note = f"Each {noun} minus all other rows, with the {view.level} CI."
    if most < len(slices):
        note += f" Of {len(slices):,} {many}, these stand out most."
    caption = f"Differences in performance between {many}"
    return Table(f"Between {many}", [noun, *columns], groups, [note], caption)
