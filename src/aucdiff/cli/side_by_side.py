"""The curve summaries side by side, for the summary command."""

from functools import reduce

import pandas as pd

from aucdiff.array_types import Range
from aucdiff.report.document import Document, Group, Table, name, number, section, visible
from aucdiff.summaries.area_tables import AREAS

ROWS_ON_SCREEN = 100
_KEYS = {
    "model": "model",
    "dataset": "data set",
    "horizon": "horizon",
    "fold": "fold",
    "class_name": "class",
}
_TITLES = {
    **{metric: area.title for metric, area in AREAS.items()},
    "ap": "AP",
    "ap_step": "AP (step)",
    "prbe": "break-even",
    "prevalence": "prevalence",
}
_PARTIAL_TITLES = {
    "pauc": "area",
    "baseline": "chance",
    "scaled": "scaled",
    "scaled_baseline": "scaled chance",
    "mcclish": "McClish",
}
_EXPLANATION = (
    "A random ranking scores 0.5 on ROC AUC, and the prevalence on the rest. AP is average "
    "precision; AP (step) is scikit-learn's, which differs only under ties. Break-even is where "
    "precision equals recall."
)


def _keys(table: pd.DataFrame) -> list[str]:
    return [key for key in _KEYS if key in table]


def wide(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The library's tables, with one row for each model, data set, horizon, fold and class."""
    keys = _keys(tables["areas"])
    parts = [
        rows[[*keys, "auc"]].rename(columns={"auc": metric})
        for metric, rows in tables["areas"].groupby("metric", sort=False)
    ]
    parts.append(tables["average_precision"].drop(columns="baseline"))
    parts.append(tables["break_even"].rename(columns={"baseline": "prevalence"}))
    for metric, rows in _partial_areas(tables):
        prefixed = {column: f"{metric.removesuffix('auc')}{column}" for column in _PARTIAL_TITLES}
        parts.append(rows.drop(columns="metric").rename(columns=prefixed))
    parts = [part.astype(dict.fromkeys(keys, object)) for part in parts]
    return reduce(lambda left, right: left.merge(right, "left", keys), parts)


def _partial_areas(tables: dict[str, pd.DataFrame]) -> list[tuple[str, pd.DataFrame]]:
    partial = tables.get("partial_areas")
    return [] if partial is None else list(partial.groupby("metric", sort=False))


def document(
    tables: dict[str, pd.DataFrame], xlim: Range, ylim: Range, notes: list[str]
) -> Document:
    shown = [_table("Curve summaries", wide(tables), _TITLES, [_EXPLANATION])]
    for metric, rows in _partial_areas(tables):
        x, y = "false-positive rate", "true-positive rate"
        if metric != "roc_auc":
            x, y, rows = "recall", "precision", rows.drop(columns="mcclish")
        box = f"{x} {xlim[0]:g} to {xlim[1]:g}, {y} {ylim[0]:g} to {ylim[1]:g}"
        shown.append(_table(f"Partial {AREAS[metric].title} ({box})", rows, _PARTIAL_TITLES, []))
    sections = [section("", table) for table in shown]
    return Document(sections=sections, notes=[visible(note) for note in notes])


def _table(title: str, frame: pd.DataFrame, titles: dict[str, str], footnotes: list[str]) -> Table:
    columns = [column for column in frame if column in titles]
    # Models lie one after another, so the head of each keeps a place's models together.
    places = max(ROWS_ON_SCREEN // frame["model"].nunique(), 1)
    shown = frame.groupby("model", sort=False).head(places).head(ROWS_ON_SCREEN)
    groups: dict[str, list[list[str]]] = {}
    for row in shown.to_dict("records"):
        if "horizon" in row:
            row["horizon"] = f"{row['horizon']:g}"
        heading = ", ".join(f"{_KEYS[key]} {name(row[key])}" for key in _keys(frame)[1:])
        cells = [name(row["model"]), *(number(row[column], 4) for column in columns)]
        groups.setdefault(heading, []).append(cells)
    if len(shown) < len(frame):
        cut = f"{len(shown):,} of {len(frame):,} rows are shown. --format csv or json has all."
        footnotes = [*footnotes, cut]
    header = ["model", *(titles[column] for column in columns)]
    return Table(title, header, [Group(*group) for group in groups.items()], footnotes)
