"""Time aucdiff beside its peers and beside itself: `python -m benchmarks.speed [SECTION]...`.

Prints the table in docs/performance.md and, after a full run, redraws its figure. pROC and precrec
join in when `Rscript` is on the PATH. Run it while nothing else does.
"""

import argparse
import warnings
from pathlib import Path

import aucdiff
from benchmarks import commands, features, outputs, peers, shapes
from benchmarks.speed_figure import draw
from benchmarks.timing import HEADER

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "speed.png"
SECTIONS = {
    "areas": peers.areas,
    "tests": peers.tests,
    "bootstrap": peers.bootstrap,
    "summaries": features.summaries,
    "data-sets": features.data_sets,
    "designs": features.designs,
    "fitting": outputs.fitting,
    "planning": outputs.planning,
    "displays": outputs.displays,
    "summary-costs": features.summary_costs,
    "design-costs": shapes.design_costs,
    "shapes": shapes.shapes,
    "growth": shapes.growth,
    "memory": shapes.memory,
    "start-up": commands.start_up,
    "large-file": commands.large_file,
}
DRAWN = ("areas", "tests", "bootstrap")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args().sections
    warnings.simplefilter("ignore", aucdiff.DataWarning)
    print(HEADER)
    races = []
    for section in chosen or SECTIONS:
        for race in SECTIONS[section]():
            print(race, flush=True)
            races += [race] * (section in DRAWN)
    if not chosen:
        draw(races, FIGURE)


if __name__ == "__main__":
    main()
