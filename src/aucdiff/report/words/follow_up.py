"""For times to an event: what became of the rows, in a line, a table and the methods."""

from collections.abc import Iterator

import numpy as np

from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.report.document import Group, Table, joined, number, several, shows, transposed
from aucdiff.report.view import View

_MOST_MODELS, _MOST_ROWS = 3, 60
_COUNTS = {
    "events": "events",
    "competing": "competing events",
    "censored": "censored",
    "at_risk": "still at risk",
}


def counts(view: View) -> tuple[str, str]:
    """As in: 285 events and 278 censored by 5 years, leaving 123 at risk. Then any median."""
    last = view.places.grid[:, -1, 0, 0]  # each data set at the last horizon
    events, competing, censored, at_risk = (np.nansum(view.follow_up[k][0, last]) for k in _COUNTS)
    others = [several(competing, "competing event")] if competing else []
    words = joined([several(events, "event"), *others, f"{censored:,.0f} censored"])
    if horizons := view.study.horizons:
        words += f"{view.by_time(horizons[-1])}, leaving {at_risk:,.0f} at risk"
    if len(last) == 1 and np.isfinite(median := view.follow_up["median_follow_up"][0, last[0]]):
        return words, f"{_time(median)} {view.results.time_unit}".rstrip()
    return words, ""


def _time(value: float) -> str:
    if np.isnan(value):
        return "not reached"
    return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"


def observed_and_predicted(view: View) -> list[str]:
    if not view.follow_up or len(view.places.main) > 1 or not view.horizon:
        return []
    models, predicted = view.shown_models(_MOST_MODELS), view.follow_up["predicted_risk"][:, 0]
    means = [f"{number(predicted[m])} by {view.models[m]}" for m in models if predicted[m] >= 0]
    sentence = f"The observed risk{view.horizon} is {number(view.follow_up['observed_risk'][0, 0])}"
    return [f"{sentence}; the mean predicted is {joined(means)}." if means else f"{sentence}."]


def table(view: View) -> Table:
    known = np.flatnonzero(view.follow_up["rows"][0] >= 0)
    places = known[:_MOST_ROWS]
    found = {key: own[0, places] for key, own in view.follow_up.items()}
    grid = [["", *(view.places.label(place) or "all" for place in places)]]
    for key, title in {"rows": view.plural["row"], **_COUNTS}.items():
        if view.follow_up[key][0, known].any():
            grid.append([title, *(f"{count:,.0f}" for count in found[key])])
    grid.append(["median follow-up", *map(_time, found["median_follow_up"])])
    note = "The median is that of the reverse Kaplan-Meier curve."
    if view.study.horizons:
        note = f"Counts and risks are{view.horizon or ' by the horizon'}. {note}"
        grid.append(["observed risk", *map(number, found["observed_risk"])])
    for model in view.shown_models(_MOST_MODELS):
        if not np.isnan(own := view.follow_up["predicted_risk"][model, places]).all():
            grid.append([f"predicted by {view.models[model]}", *map(number, own)])
    note += shows(len(places), len(known), "rows of this table")
    # The longer side goes down the page.
    columns, *rows = grid if len(grid[0]) < len(grid) else transposed(grid)
    return Table("Follow-up", columns, [Group("", rows)], [note], "Events and follow-up")


def methods(view: View) -> Iterator[str]:
    outcome, (counted, median) = view.results.outcome, counts(view)
    assert isinstance(outcome, TimeToEvent)
    yield f"There were {counted}."
    if median:
        yield f"Median follow-up, by the reverse Kaplan-Meier method, was {median}."
    if outcome.competing:
        yield "A competing event counted as no event of interest (Wolbers et al. 2009)."
    if not outcome.horizons:
        return
    strata = [view.noun["dataset"]] if view.study.datasets else []
    if outcome.censoring_by is not None:
        strata.append("stratum of censoring")
    within = f" within each {joined(strata)}" if strata else ""
    if view.study.slices:
        within += ", estimated anew for each subgroup"
    horizons = joined([f"{horizon:.10g}" for horizon in outcome.horizons], 20)
    yield (
        f"Outcomes were judged{view.horizon or f' at horizons of {horizons}'} (cumulative cases "
        "and dynamic controls), with inverse probability of censoring weights from the "
        f"Kaplan-Meier curve of censoring{within}; standard errors allowed for its being estimated "
        "(Blanche et al. 2013). The observed risk is the "
        f"{'Aalen-Johansen' if outcome.competing else 'Kaplan-Meier'} estimate."
    )
