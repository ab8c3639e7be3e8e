"""Measure coverage, false positives, power and width: `python -m benchmarks.calibration`.

Prints the table in docs/methods.md and redraws its figure. Takes about 15 minutes on two cores.
"""

import argparse
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks import studies
from benchmarks.coverage_figure import draw
from benchmarks.populations import OTHER_SHAPES, SHAPES
from benchmarks.scoring import score

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "coverage.png"
AREAS = [0.6, 0.8, 0.9, 0.97]
SOME = {"shape": ["spread 0.5", "spread 2", "five levels"], "roc_auc": [0.6, 0.85, 0.97]}
GRID = {"roc_auc": AREAS, "positives": [10, 25, 100, 500], "prevalence": [0.02, 0.1, 0.5]}
SMALLER = {"positives": [10, 25, 100], "prevalence": [0.1, 0.5]}
TRAINED = {"roc_auc": [0.5, 0.75, 0.97], "positives": [10, 50], "prevalence": [0.2, 0.5]}
DESIGNS = {
    "one test set": (studies.one_test_set, {"shape": list(SHAPES), **GRID}),
    "other shapes": (
        studies.one_test_set,
        {"shape": list(OTHER_SHAPES), "roc_auc": AREAS} | SMALLER,
    ),
    "partial areas": (studies.one_test_set, SOME | SMALLER | {"xlim": [(0, 0.1), (0.1, 0.3)]}),
    "weights": (studies.weighted, SOME | {"positives": [10, 25, 100], "prevalence": [0.02, 0.3]}),
    "clusters": (
        studies.clustered,
        SOME | {"clusters": [15, 40], "size": [3, 25], "alike": [0.1, 0.7], "mixed": [True, False]},
    ),
    "class averages": (studies.multiclass, SOME | {"positives": [10, 40], "classes": [3, 10]}),
    "unpaired": (studies.unpaired, SOME | SMALLER | {"times": [1, 8]}),
    "k-fold": (studies.cross_validated, TRAINED | {"folds": [5, 10], "repeats": [1]}),
    "repeated k-fold": (studies.cross_validated, TRAINED | {"folds": [5, 10], "repeats": [5]}),
    "repeated hold-out": (
        studies.cross_validated,
        TRAINED | {"folds": [5], "repeats": [10], "held_out": [1]},
    ),
}
# Studies in a batch, and batches in a first look. A cell near a target is then measured anew.
BATCH, BATCHES, BATCHES_ANEW = 500, 2, 16
# Below this power, ratios to DeLong's are mostly noise.
TELLING_POWER = 25


def run_cell(design, cell, batches, stream):
    make, _ = DESIGNS[design]
    random = np.random.default_rng([zlib.crc32(repr((design, cell)).encode()), stream])
    methods = ["compare"]
    if design in ("one test set", "other shapes", "clusters"):
        methods.append("DeLong")
    scores = []
    for _ in range(batches):
        batch = make(random, BATCH, **cell)
        scores += [score(batch, method).assign(method=method) for method in methods]
        if design == "one test set" and cell["prevalence"] == 0.1 and cell["positives"] <= 100:
            few = batch.only([studies.FIRST, "equal", "worse"])
            scores += [score(few, "bootstrap").assign(method="bootstrap")]
    table = pd.concat(scores).groupby(["method", "of", "metric"], as_index=False).mean()
    delong = table[table["method"] == "DeLong"].set_index(["of", "metric"])
    beside = delong.reindex(pd.MultiIndex.from_frame(table[["of", "metric"]])).reset_index()
    telling = table["of"].str.startswith("worse") & (beside["rejected"] >= TELLING_POWER)
    return table.assign(
        design=design,
        studies=BATCH * batches,
        cell=", ".join(f"{name} {value}" for name, value in cell.items()),
        positives=cell.get("positives"),
        false_positives=table["rejected"].where((table["null"] > 0) & (table["of"] != "crossing")),
        crossing=table["rejected"].where((table["null"] > 0) & (table["of"] == "crossing")),
        power=(table["rejected"] / beside["rejected"]).where(telling),
        width=table["width"] / beside["width"],
    )


def near_a_target(table):
    ours = table[table["method"] == "compare"]
    positives = ours["positives"].iloc[0] or 0
    least_power = 0.95 if positives >= 100 else 0.85 if positives >= 25 else 0
    return (
        ours["coverage"].min() < 91.5
        or ours[["false_positives", "crossing"]].max(axis=None) > 6.5
        or ours["power"].min() < least_power
    )


def run(designs):
    cells = [
        (design, dict(zip(DESIGNS[design][1], values, strict=True)))
        for design in designs
        for values in product(*DESIGNS[design][1].values())
    ]
    tables = []
    for design, cell in tqdm(cells, unit="cell", disable=None):
        table = run_cell(design, cell, BATCHES, 0)
        tables.append(run_cell(design, cell, BATCHES_ANEW, 1) if near_a_target(table) else table)
    return pd.concat(tables, ignore_index=True)


def summary(results):
    """A row for each design and method, with each figure for ROC and then PR."""
    by_size = results["design"] == "one test set"
    sized = results["positives"].map("{:.0f} positives".format, na_action="ignore")
    results = results.assign(Design=sized.where(by_size, results["design"]))
    lines = [
        "| Design | Method | Areas: worst, mean | Gaps: worst, mean | False positives "
        "| Crossing | Power | Width |",
        "|---|---|---|---|---|---|---|---|",
    ]

    def figures(rows, column, *ways, digits=1):
        by_metric = [rows.loc[rows["metric"] == m, column].dropna() for m in ("roc_auc", "pr_auc")]
        return " / ".join(
            ", ".join(f"{values.agg(way):.{digits}f}" for way in ways)
            for values in by_metric
            if len(values)
        )

    for design, of_design in results.groupby("Design", sort=False):
        for method in ("compare", "DeLong", "bootstrap"):
            rows = of_design[of_design["method"] == method]
            # Elsewhere DeLong's power and width come from missing its level.
            ours = rows[(rows["method"] == "compare") & (rows["design"] == "one test set")]
            cells = [
                figures(rows[rows["of"] == "area"], "coverage", "min", "mean"),
                figures(rows[rows["of"] != "area"], "coverage", "min", "mean"),
                figures(rows, "false_positives", "max"),
                figures(rows[rows["metric"] == "roc_auc"], "crossing", "max"),
                figures(ours, "power", "min", digits=2),
                figures(ours, "width", "median", "max", digits=2),
            ]
            lines += [f"| {' | '.join([design, method, *cells])} |"] * (len(rows) > 0)
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", action="append", choices=DESIGNS, help="default: all")
    parser.add_argument("--cells", type=Path, help="also write every cell to this CSV file")
    options = parser.parse_args()
    results = run(options.design or DESIGNS)
    if options.cells:
        results.to_csv(options.cells, index=False)
    print(summary(results))
    if (results["design"] == "one test set").any():
        draw(results[results["design"] == "one test set"], FIGURE)


if __name__ == "__main__":
    main()
