"""The figure of speed ratios in docs/performance.md."""

from matplotlib.figure import Figure

from benchmarks.timing import size


def draw(races, path):
    """A bar for each race with a peer."""
    figure = Figure(figsize=(9, 0.8 + 0.24 * len(races)), layout="constrained")
    axes = figure.subplots()
    names = [f"{r.work.replace('`', '')}, {size(r.rows)} rows ({r.rival})" for r in races]
    bars = axes.barh(range(len(races)), [race.ratio - 1 for race in races], left=1, color="#0072B2")
    axes.bar_label(bars, [f"{race.ratio:.3g}x" for race in races], padding=3, fontsize=8)
    axes.set_yticks(range(len(races)), names, fontsize=8)
    axes.set(xscale="log", xlabel="Times faster than the peer named", ylim=(len(races) - 0.4, -0.6))
    axes.set_xlim(1, 2 * max(race.ratio for race in races))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
