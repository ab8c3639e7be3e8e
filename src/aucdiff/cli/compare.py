"""aucdiff compare."""

import glob
from typing import TYPE_CHECKING, Any

import click

import aucdiff
from aucdiff.cli import options, running
from aucdiff.cli.streams import show, tell
from aucdiff.errors import InputError

if TYPE_CHECKING:
    from aucdiff.comparison.result import Comparison

_SETTINGS = ("metrics", "reference", "level", "power", "adjust", "margin", "xlim")


@click.command(short_help="Areas with intervals, and which gaps between models are real.")
@options.reading
@options.metrics
@options.xlim
@click.option(
    "--reference", metavar="MODEL", help="Compare each model with this one, not all pairs."
)
@options.level
@options.power
@options.choice(
    "--adjust", of=["holm", "bonferroni", "none"], help="How p-values allow for several pairs."
)
@click.option("--margin", type=float, help="A gap too small to matter. Adds tests of equivalence.")
@click.option(
    "--test-train-ratio",
    type=float,
    help="For folds: test rows over training rows, if not evident.",
)
@click.option(
    "--require",
    type=click.Choice(["better", "not-worse"]),
    help="Exit with 1 unless every model is this against --reference. not-worse needs --margin.",
)
@options.output_format
@click.option(
    "--table",
    type=click.Choice(["differences", "areas"]),
    help="The table that --format csv prints.  [default: differences; for one model, areas]",
)
@click.option("--report", metavar="FILE.html", help="Also write a report with figures.")
@click.option(
    "--dask", metavar="local|ADDRESS", help="Run on a Dask cluster, for files larger than memory."
)
@options.threads
def compare(
    files: tuple[str, ...],
    require: str | None,
    output_format: str,
    table: str | None,
    report: str | None,
    dask: str | None,
    threads: int | None,
    test_train_ratio: float | None,
    **reading: Any,
) -> None:
    """Compare models by ROC and precision-recall area, and say which gaps are real.

    FILE is CSV, TSV, Excel or Parquet, or - for standard input. It has a column of labels and a
    column of scores for each model. Several files are one model each.

    \b
    Examples:
      aucdiff compare predictions.csv --label malignant --report report.html
      aucdiff compare markers.xlsx --label outcome --positive Poor
      aucdiff compare cv.csv --label y --score p --model method --row-id id --fold fold
      aucdiff compare new.csv old.csv --label y --reference old --require not-worse --margin 0.01

    Exit status: 0 on success, 1 if --require is not met, 2 for bad input, 3 for a crash.
    """
    settings = {name: reading.pop(name) for name in _SETTINGS}
    _check_gate(require, settings)
    if table and output_format != "csv":
        raise InputError("--table chooses the table for --format csv. Other formats have both.")
    with running.collecting_warnings() as warned, running.announcing_compilation():
        with running.stopping_at_once():
            _check_options(settings, test_train_ratio, report, files)
            aucdiff.set_threads(threads)
            if dask is None:
                predictions = aucdiff.read(*files, **reading)
                result = aucdiff.compare(predictions, test_train_ratio=test_train_ratio, **settings)
        if dask is not None:
            from aucdiff.distributed.files import compare_files

            settings["test_train_ratio"] = test_train_ratio
            result = compare_files(files, dask, **reading, **settings)
        met = require is None or result.meets(require)
        show(_formatted(result, output_format, table))
        if report is not None:
            result.to_html(report)
            tell(f"Wrote the report to {report}")
    for note in result.notes if output_format == "csv" else []:
        tell(f"Note: {note}")
    for warning in warned:
        if warning not in result.notes:
            tell(f"Warning: {warning}")
    if require is not None:
        from aucdiff.display.gate import gate_text

        tell(gate_text(result, require))
    if not met:
        raise click.exceptions.Exit(running.NOT_MET)


def _check_gate(require: str | None, settings: dict[str, Any]) -> None:
    if require and settings["reference"] is None:
        raise InputError("--require needs --reference: the model that the others must match.")
    if require == "not-worse" and settings["margin"] is None:
        raise InputError(
            "--require not-worse needs --margin: the loss that you would accept, such as 0.01."
        )


def _check_options(
    settings: dict[str, Any], ratio: float | None, report: str | None, files: tuple[str, ...]
) -> None:
    """Refuse what can be refused before the files are read."""
    from aucdiff.comparison.settings import Settings
    from aucdiff.display.saving import report_target
    from aucdiff.inference.corrected_t import check_ratio

    Settings.checked(**settings)
    check_ratio(ratio)
    if report is not None:
        matches = [match for pattern in files for match in glob.glob(pattern)]
        report_target(report, [*files, *matches, *["/dev/stdin"] * ("-" in files)])


def _formatted(result: "Comparison", output_format: str, table: str | None) -> str:
    if output_format == "csv":
        from aucdiff.display.records import to_csv

        default = "differences" if len(result._design.models) > 1 else "areas"
        return to_csv(getattr(result, table or default))
    formats = {"text": result.__str__, "json": result.to_json, "markdown": result.to_markdown}
    return formats[output_format]()
