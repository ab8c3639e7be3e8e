"""`compare` for a Dask DataFrame or files. This loads without Dask, to say what is missing."""

import glob
import math
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, cast

from aucdiff.comparison.result import Comparison
from aucdiff.data.options import Request
from aucdiff.data.outcomes.time_to_event import TimeToEvent
from aucdiff.data.roles import OPTIONS
from aucdiff.data.wording import one_or_several, option
from aucdiff.errors import InputError, import_extra
from aucdiff.metrics.from_columns import ColumnMetric
from aucdiff.metrics.registry import Metrics, implied_outcome
from aucdiff.results.settings import Settings

if TYPE_CHECKING:
    import dask.dataframe as dd

_AVAILABLE = (
    "label", "scores", "weights", "ignore", "predicted_class",
    "positive", "negative", "lower_is_positive", "missing", "decimal", "outcome",
)  # fmt: skip
_SETTINGS = ("metrics", "method", "reference", "level", "power", "adjust", "margin", "xlim")
_NOT_OF_READING = ("test_train_ratio", "average", "group_weights")
_INSTEAD = {
    "where": "Filter the frame first, or give only the files of those rows.",
    "logits": "Metrics of the ranking need no such option. For others, apply the sigmoid first.",
}
_IN_MEMORY = "Use aucdiff.compare, or leave out --dask."


def dask_request(**options: object) -> Request:
    """Takes the options of `aucdiff.read`, and refuses those that need all the rows at once."""
    for name, value in options.items():
        if name not in (*OPTIONS, *_NOT_OF_READING):
            raise TypeError(f"Unexpected keyword argument {name!r}.")
        is_given = value is not False and (name == "truth" or one_or_several(value))
        if name not in _AVAILABLE and value is not None and is_given:
            scope = f"It compares one test set of independent rows. {_IN_MEMORY}"
            if name in TimeToEvent.own_options:
                scope = f"Times to an event need all the rows in order of time. {_IN_MEMORY}"
            raise InputError(
                f"{option(name)} is not available on Dask. {_INSTEAD.get(name, scope)}"
            )
    if len(one_or_several(options.get("label"))) > 1:
        raise InputError(f"More than one {option('label')} is not available on Dask. {_IN_MEMORY}")
    request = Request.checked(**{name: options[name] for name in _AVAILABLE if name in options})
    if (kind := request.rules.outcome) not in (None, "numeric", "graded"):
        raise InputError(f"A {kind} outcome is not available on Dask. {_IN_MEMORY}")
    request.require_label()
    if not request.rules.has_label and (
        options.get("positive") is not None or request.rules.negative
    ):
        raise InputError(
            f"On Dask, graded results are numbers or booleans, so {option('positive')} is not "
            f"available. Convert the words first. {_IN_MEMORY}"
        )
    return request


def _checked_options(options: dict[str, object]) -> tuple[Settings, Request]:
    """From the options of `compare` and of `read` together."""
    chosen = {name: options.pop(name) for name in _SETTINGS if name in options}
    metrics = cast(Metrics, chosen.get("metrics"))
    if metrics is not None and options.get("outcome") is None and options.get("time") is None:
        options["outcome"] = implied_outcome(metrics)
    request = dask_request(**options)
    if metrics is None and request.rules.outcome is not None:
        chosen["metrics"] = request.rules.outcome_type.usual_metrics
    settings = Settings.checked(**chosen)  # type: ignore[arg-type]
    for metric in settings.metrics:
        if isinstance(metric, ColumnMetric):
            raise InputError(
                f"{metric.name} is not available on Dask, since it needs all the rows at once. "
                f"{_IN_MEMORY}"
            )
    return settings, request


def compare(
    dask_frame: "dd.DataFrame",
    *,
    label: Hashable = None,
    table_memory: float | None = None,
    task_rows: float | None = None,
    **options: object,
) -> Comparison:
    """As `aucdiff.compare`, and as exact, for one test set of any size.

    The work runs on the current Dask client, or without one on this process's threads.

    Parameters
    ----------
    dask_frame
        A column of labels, and a column of scores for each model. It is read several times, and
        must give the same rows each time.
    label
        The column of true classes or values. Graded rows have none.
    table_memory
        The bytes that each worker may spend on tables of the rarer class. If that class does not
        fit, the areas take a shuffle. By default it is half of the smallest worker's memory, and
        at most a quarter of this machine's.
    task_rows
        For a shuffle, neighbouring partitions are joined up to this many rows. By default it is
        about a million, and more for very large data.
    **options
        Those of `aucdiff.compare`, and these of `Predictions.from_frame`: `scores`, `outcome`,
        `positive`, `negative`, `lower_is_positive`, `predicted_class`, `weights`, `ignore` and
        `missing`. Those of a design, such as `fold`, `cluster` or `slices`, are refused.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import aucdiff
    >>> import dask.dataframe as dd
    >>> table = {"fraud": [1, 1, 0, 0, 0], "new": [0.9, 0.4, 0.5, 0.2, 0.1]}
    >>> frame = dd.from_dict(table, npartitions=2)
    >>> result = aucdiff.distributed.compare(frame, label="fraud", metrics="roc_auc")
    >>> result.estimates["value"].round(3).tolist()
    [0.833]
    """
    dataframes = import_extra("dask.dataframe", "dask")
    import_extra("distributed", "dask")
    from aucdiff.distributed import cluster, measuring, partitions, source

    settings, request = _checked_options({"label": label, **options})
    if not isinstance(dask_frame, dataframes.DataFrame):
        raise InputError(
            f"Expected a Dask DataFrame, but got {type(dask_frame).__name__}. For a table in "
            "memory, use aucdiff.compare with Predictions.from_frame."
        )
    rows = _checked(task_rows, "task_rows", "rows")
    memory = _checked(table_memory, "table_memory", "bytes")
    data = partitions.frame_partitions(dask_frame)
    surveyed = source.surveyed(data, request, cluster.compute_quietly)
    return measuring.compare_partitions(surveyed, settings, rows, memory)


def _checked(limit: object, name: str, unit: str) -> int | None:
    if limit is None:
        return None
    if not (isinstance(limit, Real) and 0 <= float(limit) < math.inf):
        raise InputError(f"{name} must be a number of {unit}, such as 2e6, not {limit!r}.")
    return int(float(limit))


def compare_files(
    paths: Sequence[str | os.PathLike[str]], scheduler: str, **options: object
) -> Comparison:
    """Stack local Parquet or CSV files, given as paths or patterns, and compare their models.

    `scheduler` is an address, or "local" for a cluster that lasts for this call. The options are
    those of `read` and `compare`. Progress goes to standard error.
    """
    import_extra("dask.dataframe", "dask")
    import_extra("distributed", "dask")
    from pyarrow import ArrowException

    from aucdiff.distributed import cluster, measuring, partitions, source

    settings, request = _checked_options(options)
    files = _matching(paths)
    try:
        data = partitions.file_partitions(files, request)
        with cluster.connected(scheduler):
            surveyed = source.surveyed(data, request, cluster.compute_with_progress)
            if len(files) > 1 and len(surveyed.study.models) == 1:
                surveyed.notes.append(
                    f"The {len(files):,} files are taken as the rows of one test set. To compare "
                    "models with --dask, give each a column."
                )
            return measuring.compare_partitions(surveyed, settings)
    except (OSError, ArrowException) as error:
        raise InputError(f"Cannot read the files: {error}") from None


def _matching(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Absolute paths, since workers may have another working directory."""
    files: list[str] = []
    for given in paths:
        path = os.path.expanduser(given)
        found = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))
        if not found:
            raise InputError(
                f"No file matches {given}. With --dask, give local files, or patterns with * for "
                "the parts of one table."
            )
        files += map(os.path.abspath, found)
    if not files:
        raise InputError("There are no files to read.")
    if (most := Counter(files).most_common(1)[0])[1] > 1:
        raise InputError(f"{most[0]} is given twice. Give each file once.")
    return files
