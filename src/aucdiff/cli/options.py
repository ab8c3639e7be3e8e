"""The options that commands share: what to read, how to test, and what to print and save."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import click

import aucdiff
from aucdiff.cli import running
from aucdiff.cli.running import show, tell
from aucdiff.data.roles import OPTIONS, choices_of, flag_of
from aucdiff.errors import InputError

if TYPE_CHECKING:
    from aucdiff.predictions import Predictions
    from aucdiff.report.results import Results
    from aucdiff.results.gate import Gate

Result = TypeVar("Result")
Command = Callable[..., object]
Decorator = Callable[[Command], Command]
Findings = tuple["Results", "Gate | None"]


def with_options(function: Callable[..., Result]) -> Callable[..., Result]:
    """The same function, open to options whose types only click knows. It checks them itself."""
    return function


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(flag: str, *name: str, of: list[str], help: str) -> Decorator:
    """The first choice is the default."""
    return click.option(
        flag, *name, type=click.Choice(of), default=of[0], show_default=True, help=help
    )


def limits(flag: str, description: str) -> Decorator:
    return click.option(flag, type=(float, float), metavar="LOW HIGH", help=description)


def _by_name(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict | None:
    """The values of --where, or the columns of --replicates."""
    is_where = option.name == "where"
    by_name: dict[str, list[str]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            example = "split=test" if is_where else "cnn=cnn_1,cnn_2"
            raise click.BadParameter(f"expected the form {example}, but got {text!r}.")
        by_name.setdefault(name, []).extend([value] if is_where else value.split(","))
    return by_name or None


def _from_table(name: str) -> Decorator:
    """The command's form of an option of `aucdiff.read`."""
    entry = OPTIONS[name]
    option = partial(click.option, flag_of(name), name, help=entry.help)
    if entry.default is False:
        return option(is_flag=True)
    if choices := choices_of(name):
        return option(type=click.Choice(choices), default=entry.default, show_default=True)
    callback = _by_name if name in ("replicates", "where") else None
    if callback is None and not entry.several:
        return option(metavar=entry.metavar)
    repeated = f"{entry.help} May be repeated."
    return option(metavar=entry.metavar, multiple=True, callback=callback, help=repeated)


class InputFiles(NamedTuple):
    files: tuple[str, ...]
    options: dict[str, object]  # those of `aucdiff.read` that were given

    def read(self, check: Callable[[], None] = lambda: None) -> "Predictions":
        """`check` refuses bad settings. It imports much, so it runs while a file is parsed."""
        from aucdiff.sources import read_while

        return read_while(check, self.files, self.options)


def reading(command: Command) -> Command:
    """Add the files, the options for reading them, and --threads. The command gets `source`."""

    @wraps(command)
    def gathering(files: tuple[str, ...], threads: int | None, **rest: object) -> None:
        rest = {name: None if value == () else value for name, value in rest.items()}
        options = {name: rest.pop(name) for name in OPTIONS}
        given = {name: value for name, value in options.items() if value != OPTIONS[name].default}
        aucdiff.set_threads(threads)
        command(InputFiles(files, given), **rest)

    return _together(
        click.argument("files", nargs=-1, required=True, metavar="FILE..."),
        *map(_from_table, OPTIONS),
        click.option(
            "--threads", type=click.IntRange(min=1), metavar="N", help="Use at most N threads."
        ),
    )(gathering)


def metrics(description: str) -> Decorator:
    return click.option("--metric", "metrics", metavar="NAME", multiple=True, help=description)


def _margins(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> float | dict[str, float] | None:
    margins: dict[str, float] = {}
    for text in texts:
        # A metric's own name may hold an equals sign, as in recall@fpr=0.01=0.02.
        metric, _equals, number = text.rpartition("=")
        if "@" in metric and "=" not in metric:
            raise click.BadParameter(f"{text} names a metric. Add its margin, as in {text}=0.02.")
        if metric.strip() in margins or "" in margins or (margins and not metric):
            raise click.BadParameter(
                "give one number, or else one METRIC=NUMBER for each metric, as in "
                "--margin roc_auc=0.01 --margin brier=0.002."
            )
        margins[metric.strip()] = click.FLOAT(number)
    return margins.get("", margins or None)


xlim = limits("--xlim", "Partial areas, over these false-positive rates (ROC) or recalls (PR).")
level = click.option("--level", default=0.95, show_default=True, help="The confidence level.")
power = click.option(
    "--power", default=0.8, show_default=True, help="The chance of detecting a gap, for planning."
)
output_format = choice(
    "--format", "output_format", of=["text", "json", "csv", "markdown"], help="What to print."
)
method = choice(
    "--method",
    of=["small-sample", "classic"],
    help="Intervals that hold in small samples, or the textbook's, such as DeLong's.",
)
reference = click.option(
    "--reference", metavar="MODEL", help="Compare each model with this one, not all pairs."
)
adjust = choice(
    "--adjust", of=["holm", "bonferroni", "none"], help="How p-values allow for several pairs."
)
test_train_ratio = click.option(
    "--test-train-ratio",
    type=float,
    help="For folds: test rows over training rows, if not evident.",
)
# How models are set against each other, under the names of `aucdiff.compare`.
testing = _together(
    method,
    reference,
    level,
    power,
    adjust,
    click.option(
        "--margin",
        metavar="[METRIC=]NUMBER",
        multiple=True,
        callback=_margins,
        help="A gap too small to matter. One number serves the areas; else repeat, as brier=0.002.",
    ),
    test_train_ratio,
)

_TABLES = (
    "differences",
    "estimates",
    "best",
    "areas",
    "replicates",
    "between_slices",
    "follow_up",
    "alone_right",
    "operating_points",
    "cutoff_differences",
)


def outputs(command: Callable[..., Findings]) -> Command:
    """Add the options that say what to print and save, and do so with what the command returns."""

    @output_format
    @click.option("--verbose", is_flag=True, help="Print every table and note, and the methods.")
    @click.option(
        "--table",
        type=click.Choice(_TABLES),
        metavar="NAME",
        help=f"The table that --format csv prints: {', '.join(_TABLES)}.  [default: differences, "
        "if there are any]",
    )
    @click.option("--report", metavar="FILE.html", help="Also write a report with figures.")
    @click.option(
        "--export", metavar="FOLDER", help="Also write each figure and table, for a paper."
    )
    @wraps(command)
    def delivering(
        source: InputFiles,
        output_format: str,
        table: str | None,
        report: str | None,
        export: str | None,
        verbose: bool,
        **settings: object,
    ) -> None:
        if table and output_format != "csv":
            raise InputError("--table chooses the table for --format csv. JSON has them all.")
        _check_targets(report, export, source.files)
        with running.watched() as warned:
            results, gate = command(source, **settings)
            printed = _formatted(results, gate, output_format, table, verbose)
            show(printed, for_programs=output_format != "text")
            _save(results, gate, report, export)
        for note in results.notes if output_format == "csv" else []:
            tell(f"Note: {note}")
        for warning in warned:
            if warning not in results.notes:
                tell(f"Warning: {warning}")
        # The text leads with the gate. If it went elsewhere, the log must still say why.
        if gate is not None and not (output_format == "text" and running.streams_are_one()):
            from aucdiff.report.formats.text import gate_text

            tell(f"\n{gate_text(results, gate)}")
        if gate is not None and not gate.met:
            raise click.exceptions.Exit(running.NOT_MET)

    return delivering


def _check_targets(report: str | None, export: str | None, files: Sequence[str]) -> None:
    from aucdiff.report.formats.saving import export_target, report_target

    if report is not None:
        matches = [match for file in files for match in glob.glob(re.sub(r"\{\w+\}", "*", file))]
        standard_input = ["/dev/stdin"] if "-" in files else []
        report_target(report, [*files, *matches, *standard_input])
    if export is not None:
        if not export.strip():
            raise InputError("--export needs a folder. For the current one, give a dot.")
        export_target(export)


def _formatted(
    results: "Results", gate: "Gate | None", form: str, table: str | None, verbose: bool
) -> str:
    from aucdiff.report.formats import markdown, records, text

    if form == "csv":
        return records.to_csv(records.chosen_table(results, table))
    if form == "json":
        return records.to_json(results, gate)
    if form == "markdown":
        return markdown.to_markdown(results, gate, on_command=True)
    return text.to_text(results, gate, verbose=verbose, on_command=True)


def _save(results: "Results", gate: "Gate | None", report: str | None, folder: str | None) -> None:
    if report is not None or folder is not None:
        # Figures only go to files, and a notebook's shell names a backend that may be absent.
        os.environ["MPLBACKEND"] = "agg"
    if report is not None:
        from aucdiff.report.formats.html import to_html

        to_html(results, report, gate)
        tell(f"Wrote the report to {report}")
    if folder is not None:
        from aucdiff.report.formats.export import export

        tell(f"Wrote {len(export(results, folder, gate))} files to {folder}")
