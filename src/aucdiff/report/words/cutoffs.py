"""What is said of cut-offs: how they were chosen, their table, and the gaps between their rates."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from itertools import product

import numpy as np
import pandas as pd

from aucdiff.report import document
from aucdiff.report.document import Group, Table, footnotes, joined, percent, shows, with_span
from aucdiff.report.results import CutoffResults
from aucdiff.report.view import View
from aucdiff.report.words import tables

FOLDS_TOGETHER = (
    "the held-out observations of all folds together, with no allowance for the overlap of "
    "training sets"
)
_COUNTS = {
    "tp": "true positives",
    "fp": "false positives",
    "fn": "false negatives",
    "tn": "true negatives",
}
_RATES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "positive predictive value",
    "npv": "negative predictive value",
}
_RATIOS = {"lr_positive": "positive likelihood ratio", "lr_negative": "negative likelihood ratio"}
_SHORT = {
    _RATES["precision"]: "PPV",
    _RATES["npv"]: "NPV",
    _RATIOS["lr_positive"]: "LR+",
    _RATIOS["lr_negative"]: "LR-",
}
_OTHER_RATE = {"sensitivity": "specificity", "specificity": "sensitivity"}
_MOST_GROUPS, _MOST_ENTRIES = 30, 30
_MOST_CLEAR_GAPS, _PAIRS_IN_BRIEF, _ENTRIES_IN_BRIEF = 2, 3, 12


def verdict(view: View, rates: View, found: CutoffResults) -> list[str]:
    """How the cut-offs were chosen, and which gaps at them are clear."""
    if found.rule == "threshold":
        how = "The cut-offs were given, so their intervals take them as fixed in advance."
    elif found.rule == "best":
        how = "Each cut-off maximises Youden's index in these data. "
        how += f"Expect the corrected rates on new {view.plural['row']}."
    else:
        how = f"Each cut-off was chosen from these data, for {_aim(found)}."
    if len(view.models) < 2:
        return [how]
    won: dict[tuple[str, int, str], list[str]] = {}
    for place, metric in product(_places(rates, found), range(len(rates.metrics))):
        wins = document.gathered(rates.gaps.wins(place, metric), lambda pair: pair[0])
        where = rates.places.where(place)
        for winner, pairs in wins.items():
            losers = joined([rates.models[loser] for _, loser in pairs], document.FEW_NAMES)
            won.setdefault((where, winner, losers), []).append(rates.titles[metric])
    clear = [
        f"{rates.models[winner]} has a higher {joined(titles)} than {losers}{where}"
        for (where, winner, losers), titles in won.items()
    ]
    if len(clear) > _MOST_CLEAR_GAPS + 1:
        clear[_MOST_CLEAR_GAPS:] = [f"{len(clear) - _MOST_CLEAR_GAPS:,} more are clear"]
    none = "At these cut-offs, no gap in sensitivity, specificity or predictive value is clear."
    return [how, f"Clear gaps at these cut-offs: {'; '.join(clear)}." if clear else none]


def _places(view: View, found: CutoffResults) -> list[int]:
    """Those with cut-offs: each data set, or each of its classes."""
    return list(dict.fromkeys(view.places.of(found.points).tolist()))


def _aim(found: CutoffResults) -> str:
    targets = [percent(target) for target in found.points["target"].unique()]
    return f"a {found.rule} of at least {joined(targets)}"


def _which(found: CutoffResults) -> str:
    if found.rule == "best":
        return "the cut-offs with the largest Youden index"
    return "the given cut-offs" if found.rule == "threshold" else f"the cut-offs for {_aim(found)}"


def table(
    view: View, found: CutoffResults, most_groups: int = _MOST_GROUPS, *, brief: bool = False
) -> Table:
    """A group of rows for each place and cut-off.

    A few models each get a column. More models, or their replicates, each get a row.
    """
    points, entries = found.points, []
    for model in view.shown_models():
        own = points[points["model"] == view.study.models[model]]
        if view.study.replicates.get(view.study.models[model], 1) == 1:
            entries.append((view.models[model], model, own))
            continue
        for replicate, part in own.groupby("replicate", sort=False):
            (label,) = view.replicate_names([replicate])
            entries.append((f"{view.models[model]}, {label}", model, part))
    entries = entries[: _ENTRIES_IN_BRIEF if brief else _MOST_ENTRIES]
    places, groups = view.places.of(entries[0][2]), []
    per_place = np.count_nonzero(places == places[0])
    for index, place in enumerate(places[:most_groups]):
        columns = []
        for title, model, rows in entries:
            cells = {"": title}
            if "replicate" not in points:
                cells[view.titles[0]] = str(view.estimate(model, place, 0))
            columns.append(cells | _cells(view, found, model, rows.iloc[index], brief))
        if len(entries) <= tables.MOST_SIDE_BY_SIDE:
            headings, *grid = side_by_side(columns)
        else:
            columns = list(map(_narrowed, columns)) if brief else columns
            headings, *grid = document.transposed(side_by_side(columns))
        parts = [view.places.label(place, with_nouns=True)]
        if per_place > 1:
            parts.append(f"cut-off {index % per_place + 1}")
        groups.append(Group(document.capital(", ".join(filter(None, parts))), grid))

    note = tables.in_brackets(view)
    if found.rule == "best":
        note += " Corrected: less the optimism of choosing the cut-off from these data."
    if found.prevalence is not None:
        note += f" Predictive values are at a prevalence of {percent(found.prevalence)}."
    if view.study.weighted or view.horizon:
        note += " Counts are sums of weights."
    if "replicate" in points and len(view.models) > 1:
        note += f" Gaps are between the means over {view.plural['replicate']}."
    if view.study.folds:
        note += " Cut-offs and their rates are of all folds' held-out rows together."
    note += shows(len(entries), len(points) // len(places), view.plural["model"])
    note += shows(len(groups), len(places), "sets of cut-offs")
    caption = f"Diagnostic accuracy{view.horizon} at {_which(found)}"
    return Table(f"Cut-offs{view.horizon}", headings, groups, [note], caption)


def side_by_side(columns: list[dict[str, str]]) -> list[list[str]]:
    """A row for each key."""
    return [[title, *(column[title] for column in columns)] for title in columns[0]]


def _narrowed(cells: dict[str, str]) -> dict[str, str]:
    """The few that fit on one line."""
    cells = cells | {"positive at": cells["positive at"].partition(" (")[0]}
    kept = ("", "positive at", "sensitivity", "specificity", "both, corrected")
    return {title: cells[title] for title in kept if title in cells}


def _cells(
    view: View, found: CutoffResults, model: int, point: pd.Series, brief: bool
) -> dict[str, str]:
    points, counted = found.points, counts(view, point)
    cells = {"positive at": _cutoff(view, model, point)}
    cells |= {"TP / FP / FN / TN": " / ".join(counted.values())} if brief and counted else counted
    for key, title in _RATES.items():
        cells[title] = interval(point, key, 3)
        corrected, on_curve = f"{key}_corrected", f"{key}_interpolated"
        if corrected in point and not brief:
            cells[f"{title}, corrected"] = document.number(point[corrected])
        elif corrected in point and key == "specificity":
            both = (document.number(point[f"{rate}_corrected"]) for rate in _OTHER_RATE)
            cells["both, corrected"] = ", ".join(both)
        if on_curve in point and (abs(points[on_curve] - points[key]) > 1e-9).any():
            is_one = points["target"].nunique() == 1
            target = f"{percent(point['target'])} {found.rule}" if is_one else "the target"
            cells[f"{title} at exactly {target}"] = interval(point, on_curve, 3)
    cells |= ratios(point)
    return {_SHORT.get(title, title): cell for title, cell in cells.items()} if brief else cells


def counts(view: View, point: pd.Series) -> dict[str, str]:
    if view.study.resampling not in ("", "k-fold"):
        return {}  # they would count a row each time that it was held out
    return {title: _count(point[key]) for key, title in _COUNTS.items()}


def _count(weight: float) -> str:
    if pd.isna(weight):
        return document.UNDEFINED
    return f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"


def ratios(point: pd.Series) -> dict[str, str]:
    return {title: interval(point, key, 2) for key, title in _RATIOS.items()}


def interval(row: pd.Series, key: str, decimals: int) -> str:
    return with_span(row[key], row[f"{key}_lower"], row[f"{key}_upper"], decimals)


def _cutoff(view: View, model: int, point: pd.Series) -> str:
    """As in: >= 0.22 (0.08 to 0.52). A score keeps the digits that make it call the same rows."""
    if pd.isna(point["threshold"]):
        return document.UNDEFINED
    predictions, column = view.results.predictions, view.study.models[model]
    assert predictions is not None
    if predictions.replicates is not None:
        column = predictions.replicates[column][point["replicate"]]
    is_turned = column in predictions.lower_is_positive

    def called(threshold: float) -> list[int]:
        stored = predictions.stored_threshold(column, threshold)
        return [int(np.count_nonzero(own >= stored)) for own in predictions.scores[column]]

    exact = np.asarray(point["threshold"]).item()
    text = repr(exact).removesuffix(".0")
    if "target" in point or "threshold_lower" in point:
        ways, wanted = (ROUND_HALF_EVEN, ROUND_CEILING if is_turned else ROUND_FLOOR), called(exact)
        shorter = (_rounded(exact, digits, way) for digits in range(4, 18) for way in ways)
        text = next((own for own in shorter if called(float(own)) == wanted), text)
    if not pd.isna(lower := point.get("threshold_lower")):
        text += f" ({_rounded(lower, 3)} to {_rounded(point['threshold_upper'], 3)})"
    return f"{'≤' if is_turned else '≥'} {text}"


def _rounded(value: float, digits: int, rounding: str = ROUND_HALF_EVEN) -> str:
    if not np.isfinite(value):
        return str(value)
    rounded = Context(digits, rounding).create_decimal(repr(np.asarray(value).item())).normalize()
    return format(rounded, "f" if abs(rounded.adjusted()) < 9 else "g")


def brief_gap_table(view: View, rates: View, found: CutoffResults) -> Table:
    """In the first place, with a column for each of the first few pairs."""
    place, rows, note = _places(rates, found)[0], [], ""
    every = view.pairs(0, place)
    pairs, decimals = every[:_PAIRS_IN_BRIEF], 3 if len(every) < _PAIRS_IN_BRIEF else 2
    for metric, title in enumerate(rates.titles[: len(_RATES)]):
        gaps = [rates.gaps.of(pair, place, metric)._replace(decimals=decimals) for pair in pairs]
        rows.append([_SHORT.get(title, title), *(f"* {g}" if g.is_clear else str(g) for g in gaps)])
        if any(gap.is_clear for gap in gaps):
            note = "* Clear, allowing for the other pairs." if rates.adjusted else "* Clear."
    note += shows(len(pairs), len(every), "pairs")
    title = f"Gaps at the cut-offs{rates.places.where(place)}"
    return Table(title, ["", *map(rates.minus, pairs)], [Group("", rows)], footnotes(note))


def gap_table(rates: View, found: CutoffResults) -> Table:
    places = _places(rates, found)
    most = max(tables.MOST_ROWS // (len(rates.metrics) * (len(rates.models) - 1)), 1)
    gaps = tables.gap_table(rates, places[:most], range(len(rates.metrics)))
    things = rates.plural["class_name" if rates.study.classes else "dataset"]
    note = "".join(gaps.footnotes) + shows(most, len(places), things)
    if found.rule == "best":
        note += " Intervals and p-values allow for the optimism of the chosen cut-offs."
    caption = f"Paired differences at {_which(found)}"
    return replace(gaps, title="Gaps at the cut-offs", footnotes=[note.strip()], caption=caption)


def methods(view: View, found: CutoffResults) -> Iterator[str]:
    if found.rule == "threshold":
        yield "Cut-offs were specified, and not estimated from these data."
    elif found.rule == "best":
        yield "Each cut-off was chosen to maximise Youden's index (Youden 1950)."
        yield (
            "The optimism of its sensitivity and specificity was estimated from the observations "
            "left out of 500 bootstrap resamples, and confidence intervals were widened for it."
        )
    else:
        other = _OTHER_RATE[found.rule]
        yield (
            f"Each cut-off was chosen to give the highest {other} with {_aim(found)}. The interval "
            f"of the {other} at that target allows for the estimation of the cut-off; the others "
            "are for the cut-off as reported."
        )
    yield (
        "Intervals of likelihood ratios were recovered from those of sensitivity and specificity "
        "(Donner and Zou 2012)."
    )
    if found.prevalence is not None:
        known = f"a prevalence of {percent(found.prevalence)}, which was taken as known"
        yield f"Predictive values were calculated for {known}."
    if view.study.folds:
        yield f"Cut-offs and their rates were taken over {FOLDS_TOGETHER}."
    if len(view.models) > 1:
        yield (
            "Sensitivity, specificity and predictive values were compared as paired differences, "
            f"each {view.noun['model']} at its own cut-off."
        )
