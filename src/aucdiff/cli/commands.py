"""The commands compare, validate, cutoffs, summary and sample-size."""

import json
import textwrap
from importlib import import_module
from typing import TYPE_CHECKING, Literal

import click

import aucdiff
from aucdiff.cli import options, running
from aucdiff.cli.options import Findings, InputFiles, with_options
from aucdiff.cli.running import show, tell

if TYPE_CHECKING:
    from aucdiff.results.gate import Requirement


@click.command(short_help="Metrics with intervals, and which gaps between models are real.")
@options.reading
@options.metrics(
    "Such as brier, f1, recall@fpr=0.01, rmse, or mean for rows that come graded. May be "
    "repeated; the first leads the verdict.  [default: roc_auc and pr_auc, for classes]"
)
@options.xlim
@click.option(
    "--average",
    type=click.Choice(["macro", "weighted", "micro"]),
    help="How classes or labels are averaged.  [default: macro]",
)
@click.option(
    "--group-weights",
    type=click.Choice(["rows", "equal"]),
    help="With --within, how groups count.  [default: equal for metrics of lists, else rows]",
)
@options.testing
@click.option(
    "--require",
    type=click.Choice(["better", "not-worse"]),
    help="Exit with 1 unless every model is this against --reference. not-worse needs --margin.",
)
@options.outputs
@click.option(
    "--dask", metavar="local|ADDRESS", help="Run on a Dask cluster, for files larger than memory."
)
def compare(
    source: InputFiles,
    metrics: tuple[str, ...] | None,
    require: "Requirement | None",
    dask: str | None,
    **settings: object,
) -> Findings:
    """Compare models on any metrics, and say which gaps are real.

    FILE is a table such as CSV, Excel or Parquet, or - for standard input. It has a column of
    labels and a column of scores for each model. Several files are one model each.

    \b
    Examples:
      aucdiff compare predictions.csv --label malignant --report report.html
      aucdiff compare markers.xlsx --label outcome --positive Poor --method classic
      aucdiff compare fraud.parquet --label y --metric recall@fpr=0.01 --metric log_loss
      aucdiff compare houses.csv --label price --metric rmse
      aucdiff compare graded.jsonl --metric mean --cluster subject
      aucdiff compare cohort.csv --label status --time days --horizon 1826
      aucdiff compare cv.csv --label y --score p --model method --row-id id --fold fold
      aucdiff compare new.csv old.csv --label y --reference old --require not-worse --margin 0.01

    Exit status: 0 on success, 1 if --require is not met, 2 for bad input, 3 for a crash.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    names_outcome = "outcome" in source.options or "time" in source.options
    if metrics and not names_outcome:
        from aucdiff.metrics.registry import implied_outcome

        if outcome := implied_outcome(metrics):
            source.options["outcome"] = outcome

    def check() -> None:
        from aucdiff.inference.designs.folds import check_ratio
        from aucdiff.results.gate import check_requirement
        from aucdiff.results.settings import Settings

        import_module("aucdiff.comparison.compare")
        if metrics or not names_outcome:  # an outcome's default metrics are known once it is read
            own = dict(settings, metrics=metrics)
            check_ratio(own.pop("test_train_ratio", None))
            checked = with_options(Settings.checked)(**own)
            if require is not None:
                check_requirement(require, checked)

    if dask is None:
        with running.stopping_at_once():
            predictions = source.read(check)
            result = with_options(aucdiff.compare)(predictions, metrics=metrics, **settings)
    else:
        from aucdiff.distributed.comparing import compare_files

        check()
        result = compare_files(source.files, dask, metrics=metrics, **source.options, **settings)
    return result._results, None if require is None else result._gate(require)


@click.command(short_help="A risk model's discrimination, calibration and net benefit.")
@options.reading
@click.option(
    "--threshold",
    type=float,
    metavar="RISK",
    multiple=True,
    required=True,
    help="The risk from which you would act, such as 0.2. Repeat for several.",
)
@options.testing
@options.outputs
@running.stopping_at_once()
def validate(source: InputFiles, **settings: object) -> Findings:
    """Say whether predicted risks rank well, are right, and lead to better decisions.

    FILE is a table such as CSV, Excel or Parquet, or - for standard input. It has a column of
    outcomes and a column of probabilities for each model. --slice adds subgroups, and --dataset
    pools centres.

    \b
    Examples:
      aucdiff validate cohort.csv --label died --threshold 0.2 --report report.html
      aucdiff validate cohort.csv --label died --threshold 0.1 --threshold 0.3 --slice sex
      aucdiff validate cohort.csv --label status --time days --horizon 1826 --threshold 0.2
      aucdiff validate trial.xlsx --label event --threshold 0.2 --dataset centre --export paper

    Exit status: 0 on success, 2 for bad input, 3 for a crash.
    """

    def check() -> None:
        from aucdiff.comparison.validation import checked_options

        with_options(checked_options)(**settings)

    predictions = source.read(check)
    return with_options(aucdiff.validate)(predictions, **settings)._results, None


def _thresholds(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> list[float] | dict[str, list[float]] | None:
    by_model: dict[str, list[float]] = {}
    for text in texts:
        model, _equals, number = text.rpartition("=")
        by_model.setdefault(model, []).append(click.FLOAT(number))
    if "" in by_model and len(by_model) > 1:
        raise click.BadParameter(
            "give numbers for all the models, or else MODEL=VALUE for each, as in "
            "--threshold protein=0.3 --threshold albumin=35."
        )
    return by_model.get("", by_model or None)


def _target(rate: str) -> options.Decorator:
    return click.option(
        f"--{rate}",
        type=float,
        multiple=True,
        metavar="SHARE",
        help=f"Cut where the {rate} reaches this, such as 0.9. May be repeated.",
    )


@click.command(short_help="Sensitivity, specificity and predictive values at a cut-off.")
@options.reading
@click.option(
    "--threshold",
    multiple=True,
    metavar="[MODEL=]VALUE",
    callback=_thresholds,
    help="A cut-off that was fixed in advance, for all models or for one. May be repeated.",
)
@_target("sensitivity")
@_target("specificity")
@click.option(
    "--best", type=click.Choice(["youden"]), help="Cut where sensitivity plus specificity peaks."
)
@click.option(
    "--prevalence",
    type=float,
    metavar="SHARE",
    help="Give the predictive values where this share is positive, as for a case-control study.",
)
@options.method
@options.reference
@options.level
@options.adjust
@options.test_train_ratio
@options.outputs
@running.stopping_at_once()
def cutoffs(source: InputFiles, **settings: object) -> Findings:
    """Give each model's two-by-two table at a cut-off, and test the gaps between their rates.

    FILE is read as by compare. Give one of --threshold, --sensitivity, --specificity and --best.
    A row is called positive at the cut-off or above it; with --lower-is-positive, at it or below.

    \b
    Examples:
      aucdiff cutoffs markers.csv --label outcome --positive Poor --best youden --export paper
      aucdiff cutoffs markers.csv --label ill --specificity 0.9 --prevalence 0.02
      aucdiff cutoffs markers.csv --label ill --threshold protein=0.3 --threshold grade=4

    Exit status: 0 on success, 2 for bad input, 3 for a crash.
    """

    def check() -> None:
        from aucdiff.comparison.cutoffs import chosen_rule

        rules = ("threshold", "sensitivity", "specificity", "best")
        chosen_rule({name: settings[name] for name in rules})

    predictions = source.read(check)
    return with_options(aucdiff.cutoffs)(predictions, **settings)._results, None


@click.command(short_help="Areas, average precision, break-even and partial areas, without tests.")
@options.reading
@options.metrics("roc_auc or pr_auc. May be repeated.  [default: both]")
@options.xlim
@options.limits("--ylim", "Partial areas, over these true-positive rates (ROC) or precisions (PR).")
@options.choice("--average", of=["macro", "weighted"], help="How areas are averaged over classes.")
@options.output_format
def summary(
    source: InputFiles,
    metrics: tuple[str, ...] | None,
    xlim: tuple[float, float] | None,
    ylim: tuple[float, float] | None,
    average: Literal["macro", "weighted"],
    output_format: str,
) -> None:
    """Summarise each model's curves, for every data set, fold and class.

    FILE is read as by compare, which adds intervals and tests.

    \b
    Examples:
      aucdiff summary predictions.csv --label malignant
      aucdiff summary predictions.csv --label malignant --xlim 0 0.1
      aucdiff summary trees.tsv --label observed --dataset species --format csv
    """
    from aucdiff.array_types import WHOLE
    from aucdiff.cli.side_by_side import document, wide
    from aucdiff.data.options import check_range
    from aucdiff.report.formats import markdown, records, text
    from aucdiff.summaries.area_tables import check_area_names

    xlim, ylim = check_range(xlim, "xlim"), check_range(ylim, "ylim")
    with running.watched() as warned, running.stopping_at_once():
        predictions, areas = source.read(), check_area_names(metrics)
        tables = {
            "areas": aucdiff.auc(predictions, metrics=areas, average=average),
            "average_precision": aucdiff.average_precision(predictions),
            "break_even": aucdiff.prbe(predictions),
        }
        if (xlim, ylim) != (WHOLE, WHOLE):
            tables["partial_areas"] = aucdiff.pauc(predictions, xlim=xlim, ylim=ylim, metrics=areas)
    notes = list(dict.fromkeys([*predictions.notes, *warned]))
    if output_format == "csv":
        show(records.to_csv(wide(tables)), for_programs=True)
        for note in notes:
            tell(f"Note: {note}")
    elif output_format == "json":
        show(records.tables_json(tables, notes), for_programs=True)
    else:
        render = text.render if output_format == "text" else markdown.render
        show(render(document(tables, xlim, ylim, notes)), for_programs=output_format != "text")


@click.command("sample-size", short_help="The rows that a study needs to tell two models apart.")
@click.option("--auc-a", type=float, required=True, help="The ROC area expected of one model.")
@click.option("--auc-b", type=float, required=True, help="The ROC area expected of the other.")
@click.option(
    "--prevalence", type=float, required=True, help="The share of rows that are positive."
)
@click.option(
    "--correlation",
    type=float,
    required=True,
    help="Of the two models' scores, within a class. If unsure, guess low: it asks for more.",
)
@options.level
@options.power
@options.choice("--format", "output_format", of=["text", "json"], help="What to print.")
def sample_size(auc_a: float, auc_b: float, output_format: str, **study: float) -> None:
    """Say how many rows one test set needs to show a gap between two models' ROC areas.

    \b
    Example:
      aucdiff sample-size --auc-a 0.85 --auc-b 0.80 --prevalence 0.1 --correlation 0.5
    """
    from aucdiff.report.document import percent

    rows, positives, negatives = map(int, aucdiff.sample_size(auc_a, auc_b, **study))
    if output_format == "json":
        show(json.dumps({"rows": rows, "positives": positives, "negatives": negatives}))
        return
    assumptions = (
        f"A test set of that size shows a gap between ROC areas of {auc_a:g} and {auc_b:g} in "
        f"{percent(study['power'])} of studies, at {percent(study['level'])} confidence, if both "
        f"models score the same rows and correlate at {study['correlation']:g} within a class."
    )
    show(f"{rows:,} rows: {positives:,} positive and {negatives:,} negative.\n\n")
    show(textwrap.fill(assumptions, 100))
