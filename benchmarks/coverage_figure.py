"""The figure of measured coverage in docs/methods.md."""

import numpy as np
from matplotlib.figure import Figure

STYLES = {"compare": ("#0072B2", "o"), "DeLong": ("#D55E00", "s"), "bootstrap": ("#777777", "^")}


def draw(results, path):
    """One dot for each simulated cell."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    sizes = sorted(results["positives"].unique())
    jitter = np.random.default_rng(0)
    for row, (metric, curve) in zip(grid, {"roc_auc": "ROC", "pr_auc": "PR"}.items(), strict=True):
        for axes, of_area in zip(row, (True, False), strict=True):
            panel = results[(results["metric"] == metric) & ((results["of"] == "area") == of_area)]
            for offset, (method, (colour, marker)) in enumerate(STYLES.items()):
                cells = panel[panel["method"] == method]
                x = np.searchsorted(sizes, cells["positives"]) + (offset - 1) * 0.26
                x += jitter.uniform(-0.09, 0.09, len(x))
                look = {"color": colour, "marker": marker, "alpha": 0.55, "linewidths": 0}
                axes.scatter(x, cells["coverage"], 9, label=method, **look)
            axes.axhline(95, color="black", linewidth=0.8)
            axes.axhline(91, color="black", linewidth=0.8, linestyle=":")
            axes.set_title(f"{curve} {'area' if of_area else 'difference'}", loc="left")
            axes.set_xticks(range(len(sizes)), [f"{size:.0f}" for size in sizes])
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].legend(loc="lower right", frameon=False, markerscale=2.5)
    figure.supxlabel("Expected positives")
    figure.supylabel("Coverage of a 95% interval (%)")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
