"""What part of a large comparison its figures show, and sentences on what they leave out."""

from dataclasses import dataclass

import pandas as pd

from aucdiff.comparison.result import Comparison
from aucdiff.data.wording import counted
from aucdiff.display.style import DISTINCT_LINES, short_names, with_noun
from aucdiff.summaries.bands import MOST_PANELS

MOST_ROWS = 40
# Over all the panels of one figure, since small panels have room for fewer each.
MOST_LINES = 45

_FEW_DATASETS = 8
_PLURALS = {"dataset": "data sets", "class_name": "classes"}


@dataclass
class Selection:
    table: pd.DataFrame
    left_out: str  # empty if nothing is


def place_keys(table: pd.DataFrame) -> list[str]:
    return [key for key in _PLURALS if key in table]


def place_names(table: pd.DataFrame, width: int, separator: str) -> list[str] | None:
    """Each row's data set and class in words, if it has either."""
    columns = []
    for key in place_keys(table):
        names = short_names(table[key], width)
        columns.append([with_noun(key, names[name]) for name in table[key]])
    return [separator.join(names) for names in zip(*columns, strict=True)] if columns else None


def leaders(result: Comparison) -> list[str]:
    """The reference, and then the models by falling mean area."""
    areas, reference = result.areas, result._settings.reference
    first = areas[areas["metric"] == result._settings.metrics[0]]
    means = first.groupby("model", sort=False)["auc"].mean()
    ranked = means.sort_values(ascending=False, kind="stable").index
    return sorted(ranked, key=lambda model: model != reference)


def curves_to_show(result: Comparison) -> Selection:
    """Rows of `areas`, one for each line in each panel of curves."""
    areas, design = result.areas, result._design
    limits = {}
    classes = 1
    if design.classes:
        names = design.classes["class_name"][:-1]  # an average has no curve
        areas, classes = areas[areas["class_name"].isin(names)], min(len(names), MOST_PANELS)
        limits["class_name"] = classes
    if design.datasets:
        limits["dataset"] = MOST_PANELS // classes
    areas, notes = _first(areas, limits)
    panels = len(areas) // (len(design.models) * len(result._settings.metrics))
    most = min(MOST_LINES // panels, DISTINCT_LINES)
    if len(design.models) > most:
        areas = areas[areas["model"].isin(leaders(result)[:most])]
        notes.insert(0, _leading(result, most))
    return Selection(areas, _sentence(notes))


def rows_to_show(result: Comparison, table: pd.DataFrame) -> Selection:
    """At most `MOST_ROWS` for each metric, of `areas` or `differences`."""
    design, notes = result._design, []
    most = MOST_ROWS * len(result._settings.metrics)
    roles = ["model"] if "model" in table else ["model_a", "model_b"]
    ranked = leaders(result)
    if len(table) > most and design.classes:
        table = table[table["class_name"] == design.classes["class_name"][-1]]
        notes.append(f"the macro average of the {len(design.classes['class_name']) - 1:,} classes")
    if len(table) > most and len(roles) == 2:
        against = table[table[roles].eq(ranked[0]).any(axis=1)]
        if len(against) < len(table):
            table = against
            notes.append("the pairs that hold the leading model")
    datasets = table["dataset"].nunique() if design.datasets else 1
    # Models give way before the first few data sets do.
    models = MOST_ROWS // min(datasets, _FEW_DATASETS) + len(roles) - 1
    if len(table) > most and len(ranked) > models:
        table = table[table[roles].isin(ranked[:models]).all(axis=1)]
        notes.append(_leading(result, models))
    if len(table) > most:
        table, more = _first(table, {"dataset": most * datasets // len(table)})
        notes += more
    return Selection(table, _sentence(notes))


def _first(table: pd.DataFrame, limits: dict[str, int]) -> tuple[pd.DataFrame, list[str]]:
    notes = []
    for key, most in limits.items():
        names = table[key].unique()
        if len(names) > most:
            table = table[table[key].isin(names[:most])]
            first = "first" if most == 1 else f"first {most}"
            notes.append(f"the {first} of {len(names):,} {_PLURALS[key]}")
    return table, notes


def _leading(result: Comparison, shown: int) -> str:
    models = counted(len(result._design.models), "model")
    if result._settings.reference is None:
        return f"the {shown} of {models} with the largest areas"
    return f"the reference and the {shown - 1} others of {models} with the largest areas"


def _sentence(notes: list[str]) -> str:
    return f"Shows only {'; '.join(notes)}." if notes else ""
