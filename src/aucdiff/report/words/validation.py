"""A validation's verdict, findings, table of decisions and methods."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from aucdiff.array_types import Flags, Floats, Indexes
from aucdiff.metrics.metric import Metric
from aucdiff.metrics.risk_measures import OF_LEVEL, OF_SPREAD, benefit_at
from aucdiff.report.document import Group, Table, agreeing, gathered, joined, number, several
from aucdiff.report.view import Arrays, Estimate, View
from aucdiff.report.words import cutoffs, remarks, tables, verdicts
from aucdiff.results.findings import RiskFindings, Use

# By the side of its ideal that each metric lies on.
_FAULTS = {
    OF_LEVEL: {-1: "too high", 1: "too low"},
    OF_SPREAD: {-1: "too extreme", 1: "too moderate"},
}
_BOTH = "both treating all and treating none"
_USES = {
    Use.BEATS_BOTH: (f"beats {_BOTH}", f"beat {_BOTH}"),
    Use.WORSE_THAN_ALL: ("is worse than treating all", "are worse than treating all"),
    Use.WORSE_THAN_NONE: ("is worse than treating none", "are worse than treating none"),
    Use.UNPROVEN: (f"is not shown to beat {_BOTH}", f"are not shown to beat {_BOTH}"),
}
_DISTANCES = {"ici": "mean (ICI)", "e90": "90th percentile (E90)"}
_MOST_CASES = 6
# Among a hundred thresholds, one or two can look harmful by chance.
_SHORTEST_HARM = 3

Phrase = tuple[str, str]  # what is said of one model, and of several


class Case:
    """One model in one test set, or in all of them pooled."""

    def __init__(
        self, view: View, found: RiskFindings, faults: Arrays, model: int, place: int
    ) -> None:
        self.view, self._faults, self.model, self.place = view, faults, model, place
        self.name = view.label(model, place)
        self.curve, self.benefits = self.rows(found.curve), self.rows(found.benefits)
        self.thresholds, self.uses = (self.benefits[c].to_numpy() for c in ("threshold", "use"))
        self.chosen = self.thresholds.searchsorted(found.thresholds)  # the user's own

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.view.rows(table, self.model, self.place)

    def estimate(self, metric: Metric) -> Estimate:
        return self.view.estimate(self.model, self.place, self.view.index(metric))

    def faults(self, place: int) -> list[str]:
        """At its own place, or in a subgroup of that."""
        found = []
        for metric, words in _FAULTS.items():
            at = self.model, place, self.view.index(metric)
            if (side := self._faults["side"][at]) in words:
                degree = "slightly " if self._faults["is_slight"][at] else ""
                found.append(degree + words[side])
        return found

    def of_calibration(self) -> Phrase:
        faults = self.faults(self.place)
        if self.estimate(OF_SPREAD).upper < 0:
            faults = ["highest where the outcome is rarest"]
        if all(fault.startswith("slightly") for fault in faults) and self.curve["is_far"].any():
            faults.append("wrong over part of their range")
        if faults:
            return f"gives risks that are {joined(faults)}", f"give risks that are {joined(faults)}"
        if np.isnan(self.estimate(OF_LEVEL).lower):
            return "cannot be judged on calibration", "cannot be judged on calibration"
        words = "no clear fault in calibration"
        if np.isnan(self.estimate(OF_SPREAD).lower):
            words += " on average, with no slope to judge"
        elif 1 in self._faults["may_be_large"][self.model, self.place]:
            words += ", though these data cannot rule out a large one"
        return f"shows {words}", f"show {words}"

    def of_use(self) -> Phrase:
        uses, thresholds, phrases = self.uses[self.chosen], self.thresholds[self.chosen], []
        where = {use: _at(thresholds[uses == use]) for use in _USES if use in uses}
        for form in (0, 1):
            first, *rest = [f"{_USES[use][form]} at {at}" for use, at in where.items()]
            link = "but" if Use.BEATS_BOTH in where else "and"
            phrases.append(f"{first}, {link} {joined(rest)}" if rest else first)
        return phrases[0], phrases[1]

    def calibration_figures(self) -> str:
        if not np.isfinite(ratio := self.estimate(OF_LEVEL).value):
            return f"For {self.name}, there is no {OF_LEVEL.title}."
        seen = "are estimated" if self.view.horizon else "were seen"
        words = f"For {self.name}, {100 * ratio:,.0f} events {seen} for every 100 predicted"
        faults = [
            f"{fault.replace('_', ' ')} {_longest(runs, self.curve['predicted'].to_numpy(), 2)}"
            for fault in ("too_low", "too_high")
            if (runs := _runs(self.curve[fault].to_numpy()))
        ]
        return f"{words}, and its risks are clearly {joined(faults)}." if faults else f"{words}."

    def useful_range(self) -> str:
        words, harms = f"At no threshold is it shown to beat {_BOTH}", []
        if runs := _runs(self.uses == Use.BEATS_BOTH):
            span = _longest(runs, self.thresholds)
            words = f"It beats {_BOTH} {'at thresholds ' if span.startswith('from') else ''}{span}"
        for use in (Use.WORSE_THAN_ALL, Use.WORSE_THAN_NONE):
            runs = _runs(self.uses == use)
            if runs := [r for r in runs if len(r) >= _SHORTEST_HARM or set(r) & set(self.chosen)]:
                harms.append(f"{use} {_longest(runs, self.thresholds)}")
        return f"{words}; it is {', and '.join(harms)}." if harms else f"{words}."

    def at_a_new_dataset(self) -> str:
        spans = [
            f"its {metric.title} from {own.prediction_lower:.2f} to {own.prediction_upper:.2f}"
            for metric, own in zip(_FAULTS, map(self.estimate, _FAULTS), strict=True)
            if np.isfinite(own.prediction_lower + own.prediction_upper)
        ]
        words = f"expect {joined(spans)} ({self.view.level} prediction intervals)"
        return f"For {self.name} at a new {self.view.noun['dataset']}, {words}." if spans else ""

    def in_subgroups(self) -> str:
        places = self.view.places
        own = [place for place in places.along("slice") if places.whole_of(place) == self.place]
        found: dict[str, list[str]] = {}
        for place, label in zip(own, places.names["slice"], strict=True):
            for fault in self.faults(place):
                found.setdefault(fault, []).append(f"{label} ({self.view.size(place)})")
        by_place: dict[str, list[str]] = {}
        for fault, labels in found.items():
            where = "every subgroup" if len(labels) == len(own) else joined(labels, 3)
            by_place.setdefault(where, []).append(fault)
        clauses = [f"{joined(faults)} in {where}" for where, faults in by_place.items()]
        return f"The risks of {self.name} are clearly {', and '.join(clauses)}." if clauses else ""


def cases_of(view: View, found: RiskFindings) -> list[Case]:
    faults, places = view.arrays(found.faults), view.leading_places
    return [Case(view, found, faults, model, place) for place in places for model in found.models]


def _at(thresholds: Sequence[float] | Floats) -> str:
    numbers = joined([f"{threshold:g}" for threshold in thresholds], len(thresholds))
    return f"a threshold of {numbers}" if len(thresholds) == 1 else f"thresholds of {numbers}"


def _runs(flags: Flags) -> list[Indexes]:
    flagged = np.flatnonzero(flags)
    return np.split(flagged, np.flatnonzero(np.diff(flagged) > 1) + 1) if len(flagged) else []


def _longest(runs: list[Indexes], risks: Floats, digits: int = 6) -> str:
    """As in: from 0.1 to 0.4."""
    first, last = (_rounded(end, digits) for end in risks[max(runs, key=len)[[0, -1]]])
    return f"at {first}" if first == last else f"from {first} to {last}"


def _rounded(risk: float, digits: int) -> str:
    """Never to a 1 that it is not."""
    text = np.format_float_positional(risk, digits, fractional=False, trim="-")
    return _rounded(risk, digits + 1) if text == "1" and risk < 1 else text


def verdict(view: View, found: RiskFindings) -> list[str]:
    """A sentence on calibration, and one on decisions."""
    cases = cases_of(view, found)

    def said(phrase: Callable[[Case], Phrase]) -> str:
        alike = gathered(cases, phrase).items()
        return "; ".join(agreeing([case.name for case in own], *words) for words, own in alike)

    on_risks, on_use = said(Case.of_calibration), said(Case.of_use)
    if scope := verdicts.scope(view).lstrip(", "):
        on_risks = f"{scope[0].upper()}{scope[1:]}, {on_risks}"
    if all(len(set(case.uses[case.chosen])) == 1 for case in cases):
        on_use = said(lambda case: _USES[case.uses[case.chosen[0]]])
        on_use = f"At {_at(found.thresholds)}, {on_use}"
    # Once said, the two defaults need not be named again.
    first, both, rest = on_use.partition(_BOTH)
    return [f"{on_risks}.", f"{first}{both}{rest.replace(_BOTH, 'both')}."]


def findings(view: View, found: RiskFindings) -> list[str]:
    cases, sentences = cases_of(view, found)[:_MOST_CASES], []
    if len(found.models) < len(view.models):
        sentences.append(f"The verdict is on {len(found.models)} of {len(view.models):,} models.")
    likely, unclear = remarks.between_slices(view, found.models[:_MOST_CASES])
    if view.places.levels["slice"]:
        none = "In no subgroup are risks clearly miscalibrated, allowing for their number."
        sentences += [*filter(None, map(Case.in_subgroups, cases)), *likely] or [none]
    sentences += [f"{case.calibration_figures()} {case.useful_range()}" for case in cases] + unclear
    if view.has_pairs and len(view.places.main) == 1:
        metrics = [view.first_metric, *(view.index(benefit_at(at)) for at in found.thresholds)]
        answers = gathered(metrics, lambda metric: verdicts.answer(view, metric))
        sentences.append(" ".join(verdicts.on_each(view, answers)))
    return [*sentences, *filter(None, map(Case.at_a_new_dataset, cases))]


def decision_table(view: View, found: RiskFindings) -> Table:
    groups = []
    for place, cases in gathered(cases_of(view, found), lambda case: case.place).items():
        where = view.places.where(place)
        for index, threshold in enumerate(found.thresholds):
            columns, digits = [], view.decimals[view.index(benefit_at(threshold))]
            for case in cases:
                point = case.rows(found.counts).iloc[index]
                benefit = case.benefits.iloc[case.chosen[index]]
                cells = cutoffs.counts(view, point) | cutoffs.ratios(point)
                cells["net benefit of treating all"] = number(benefit["treat_all"], digits)
                cells["gain over treating all"] = cutoffs.interval(benefit, "over_all", digits)
                columns.append(cells)
            groups.append(Group(f"At {_at([threshold])}{where}", cutoffs.side_by_side(columns)))
        errors = [case.rows(found.errors).iloc[0] for case in cases]
        rows = [[title, *(number(own[key]) for own in errors)] for key, title in _DISTANCES.items()]
        groups.append(Group(f"Distance from the calibration curve{where}", rows))
    notes = [
        tables.in_brackets(view),
        "Distances are above zero even for a faultless model, more so in a small sample, so they "
        "have none.",
    ]
    if view.study.weighted or view.horizon:
        notes.append("Counts are sums of weights.")
    if view.study.imputations:
        notes.append("Counts are means over the imputations.")
    titles, note = ["", *view.named(found.models)], " ".join([*notes, *_merging(view)])
    caption = "Classification at the risk threshold, and calibration error"
    return Table("Decisions and calibration", titles, groups, [note], caption)


def _merging(view: View) -> Iterator[str]:
    """Which rows the curves take together, unless they are those of plain test sets."""
    start = "Calibration curves, counts and likelihood ratios were taken over"
    if view.results.is_pooled:
        yield f"{start} all observations together, with the {view.plural['dataset']} as clusters."
    elif view.study.folds:
        yield f"{start} {cutoffs.FOLDS_TOGETHER}."


def methods(view: View, found: RiskFindings) -> Iterator[str]:
    certain = zip(view.named(found.models), found.certain_rows, strict=True)
    if left_out := [f"{several(rows, 'prediction')} of {name}" for name, rows in certain if rows]:
        yield (
            "Predicted risks of exactly 0 or 1 were excluded from the calibration intercept and "
            f"slope ({joined(left_out)})."
        )
    if found.curve["smoothed"].any():
        yield (
            "Calibration curves were estimated by logistic regression on a restricted cubic spline "
            "of the logit of the predicted risk, with Firth's penalty (Firth 1993)."
        )
    if not found.curve["smoothed"].all():
        yield (
            "At risks of 0 or 1, and for a model with few distinct risks, calibration was shown as "
            "the observed proportion."
        )
    yield (
        "Calibration error was summarised by the mean and the 90th percentile of the absolute "
        "difference between predicted and observed risk (Austin and Steyerberg 2019). Decision "
        "curves compared each model's net benefit with that of treating none and, as a paired "
        "difference, with that of treating all; their bands are pointwise. Limits of likelihood "
        "ratios were recovered from those of sensitivity and specificity (Donner and Zou 2012)."
    )
    yield from _merging(view)
