"""The options that commands share."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _none_if_empty(_: click.Context, __: click.Parameter, values: tuple) -> list | None:
    return list(values) or None


def _column(flag: str, description: str, *name: str, **options: Any) -> Decorator:
    if options.get("multiple"):
        options["callback"] = _none_if_empty
    return click.option(flag, *name, metavar="COL", help=description, **options)


def choice(flag: str, *name: str, of: list[str], help: str) -> Decorator:
    """The first choice is the default."""
    return click.option(
        flag, *name, type=click.Choice(of), default=of[0], show_default=True, help=help
    )


def limits(flag: str, description: str) -> Decorator:
    return click.option(flag, type=(float, float), metavar="LOW HIGH", help=description)


# These reach `aucdiff.read` under their own names.
reading = _together(
    click.argument("files", nargs=-1, required=True, metavar="FILE..."),
    _column("--label", "The column of true classes.", required=True),
    click.option(
        "--positive",
        metavar="VALUE",
        help="The positive class. Needed unless labels are 0/1, -1/1 or true/false.",
    ),
    _column(
        "--score",
        "A column of scores, higher meaning more positive. Repeat for each model.  "
        "[default: the remaining numeric columns]",
        "scores",
        multiple=True,
    ),
    _column("--model", "In a long table, the column that names each row's model."),
    _column("--row-id", "Identifies a row across models, files and repeats."),
    _column("--dataset", "Separate test sets, each evaluated on its own."),
    _column(
        "--fold", "The cross-validation fold. Give twice for repeat, then fold.", multiple=True
    ),
    _column("--cluster", "Groups rows that are not independent, such as one patient's."),
    _column("--weights", "Sampling weights."),
    choice(
        "--missing",
        of=["error", "drop", "worst"],
        help="Refuse a missing score, drop its row for every model, or rank it last.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
)
metrics = click.option(
    "--metric",
    "metrics",
    type=click.Choice(["roc_auc", "pr_auc"]),
    multiple=True,
    callback=_none_if_empty,
    help="Use only this area.  [default: both]",
)
xlim = limits("--xlim", "Partial areas, over these false-positive rates (ROC) or recalls (PR).")
level = click.option("--level", default=0.95, show_default=True, help="The confidence level.")
power = click.option(
    "--power", default=0.8, show_default=True, help="The chance of detecting a gap, for planning."
)
output_format = choice(
    "--format", "output_format", of=["text", "json", "csv", "markdown"], help="What to print."
)
threads = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Use at most N threads."
)
