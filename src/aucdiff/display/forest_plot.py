"""Estimates with their intervals, one under another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from aucdiff.display.style import FAINT, INK, SHADE, TEXT_SIZE, line_style, literal, tidy

Keys = list[tuple[Any, str]]


@dataclass
class Rows:
    """The labels down the side of a forest plot, and where the table's rows sit among them."""

    labels: list[str]
    heights: np.ndarray
    is_heading: np.ndarray

    @classmethod
    def of(cls, names: Sequence[str], places: Sequence[str] | None) -> "Rows":
        """With `places`, each run of one name gets a heading, and its rows are named by place."""
        labelled = [(name, False) for name in names]
        if places is not None:
            labelled = []
            for index, (name, place) in enumerate(zip(names, places, strict=True)):
                labelled += [(name, True)] * (index == 0 or name != names[index - 1])
                labelled.append((place, False))
        heights = [1 + 1.05 * label.count("\n") + 0.3 * heading for label, heading in labelled]
        labels, is_heading = zip(*labelled, strict=True)
        return cls(list(labels), np.array(heights), np.array(is_heading))

    @property
    def inches(self) -> float:
        return 0.19 * float(self.heights.sum()) + 0.15

    def label(self, ax: Axes) -> np.ndarray:
        """Write the labels, and give the position of each row of the table."""
        at = np.cumsum(self.heights) - self.heights / 2
        ax.set_yticks(at, self.labels, **literal(self.labels))
        for text, heading in zip(ax.get_yticklabels(), self.is_heading, strict=True):
            text.set_fontweight("bold" if heading else "normal")
        tidy(ax)
        ax.set_ylim(self.heights.sum() + 0.4, -0.4)
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.hlines(at[~self.is_heading], 0, 1, SHADE, linewidth=0.6, zorder=0.5, **_across(ax))
        return at[~self.is_heading]


def draw_differences(ax: Axes, table: pd.DataFrame, rows: Rows, margin: float | None) -> Keys:
    """Draw rows of `Comparison.differences`, and give the entries for a legend."""
    at = rows.label(ax)
    ax.axvline(0, color=INK, linewidth=0.8, zorder=1)
    clear = table["verdict"].isin(["a better", "b better"]).to_numpy()
    keys = [
        (_draw_estimates(ax, table[chosen], "difference", at[chosen], filled), words)
        for chosen, filled, words in [(clear, True, "clear gap"), (~clear, False, "no clear gap")]
    ]
    detectable = table["detectable"].to_numpy()
    if np.isfinite(detectable).any():
        look = {"color": line_style(1)["color"], "markersize": 9, "markeredgewidth": 1.3}
        marks = ax.plot(np.r_[-detectable, detectable], np.r_[at, at], "|", zorder=1.5, **look)
        keys.append((marks[0], "± detectable"))
    if margin is not None:
        for edge in (-margin, margin):
            line = ax.axvline(edge, color=FAINT, linewidth=0.9, dashes=(3, 2), zorder=1)
        keys.append((line, f"± margin {margin:g}"))
    return keys


def draw_areas(ax: Axes, table: pd.DataFrame, rows: Rows) -> Keys:
    """Draw rows of `Comparison.areas`, and give the entries for a legend."""
    at = rows.label(ax)
    chance = ax.plot(table["baseline"], at, "x", color=FAINT, markersize=5)
    return [(_draw_estimates(ax, table, "auc", at, True), "area"), (chance[0], "chance")]


def _draw_estimates(
    ax: Axes, table: pd.DataFrame, column: str, at: np.ndarray, filled: bool
) -> Any:
    colour = line_style(0)["color"]
    ax.hlines(at, table["lower"], table["upper"], colour, linewidth=1.5)
    for y in at[table[column].isna().to_numpy()]:
        ax.text(0.02, y, "undefined", va="center", color=FAINT, size=TEXT_SIZE, **_across(ax))
    face = colour if filled else "white"
    return ax.plot(table[column], at, "o", color=colour, markerfacecolor=face, markersize=5)[0]


def _across(ax: Axes) -> dict[str, Any]:
    return {"transform": ax.get_yaxis_transform()}
