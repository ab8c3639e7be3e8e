"""Survey a Dask DataFrame, and choose its models as `Predictions.from_frame` would."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aucdiff.data.choosing import choose_scores, names_a_fold, names_an_id
from aucdiff.data.class_columns import refuse_other_class, require_distinct
from aucdiff.data.columns import Roles, Table, find_columns, table_of
from aucdiff.data.labels import positive_code, require_rows
from aucdiff.data.limits import check_models
from aucdiff.data.mistakes import design_hints, names_a_model, refuse_unnamed_long_layout
from aucdiff.data.wording import row_index
from aucdiff.distributed.exchange import opened, written
from aucdiff.distributed.survey import Columns, Survey, classes_of, survey
from aucdiff.errors import InputError

# Computes a Dask array.
Compute = Callable[[Any], np.ndarray]

_SAMPLED_IN_ALL = 100_000
# Enough to make ranges of scores even to within about 6%.
_FEWEST_SAMPLED = 256


class Surveyed(NamedTuple):
    frame: Any  # with the partitions that were surveyed
    surveys: list[Survey]
    columns: Columns
    positive: Any  # as the labels spell it
    notes: list[str]


def surveyed(frame: Any, roles: Roles, positive: Any, missing: str, compute: Compute) -> Surveyed:
    """Takes one pass over the rows where the models are named, and two where they are not."""
    if frame.index.name not in (None, *frame.columns):
        frame = frame.reset_index()
    names = list(map(str, frame.columns))
    found = find_columns(Table(names, []), roles)
    require_distinct(found.get("scores", []))
    if names != list(frame.columns):
        frame = frame.rename(columns=str)
    named = {name: name for name in found.get("scores", [])}
    columns = Columns(found["label"][0], named, found.get("weights", [None])[0], missing)
    telling = [n for n in names if names_a_fold(n) or names_an_id(n) or names_a_model(n)]
    read = _only(frame, [*columns.names, *telling] if named else names)
    surveys = _surveys(read, columns, compute)

    require_rows(sum(part.rows for part in surveys))
    classes = classes_of(surveys)
    if not classes:
        raise InputError("The label is missing in every row.")
    code = positive_code(classes, positive)
    scores, notes = _choose(surveys, found, classes, classes[code])
    columns = replace(columns, scores=scores)
    if scores != named:
        read = _only(frame, columns.names)
        surveys = _surveys(read, columns, compute)
    return Surveyed(read, surveys, columns, classes[code], notes)


def _only(frame: Any, names: list[str]) -> Any:
    """Dask may join small files once it knows the columns, so let it do that before counting."""
    return frame[[name for name in frame.columns if name in names]].optimize(fuse=False)


def _surveys(frame: Any, columns: Columns, compute: Compute) -> list[Survey]:
    sampled = max(_FEWEST_SAMPLED, _SAMPLED_IN_ALL // frame.npartitions)
    surveys = opened(compute(written(frame, lambda rows, k: [survey(rows, columns, sampled, k)])))
    faulty = [number for number, part in enumerate(surveys) if part.fault]
    if not faulty:
        return surveys
    # Only now is it known where the partition starts, so look again for the row's index.
    first = faulty[0]
    before = sum(part.rows for part in surveys[:first])
    again = written(frame.partitions[first], lambda rows, k: [survey(rows, columns, 0, k, before)])
    fault = opened(again.compute())[0].fault
    if len(faulty) > 1:
        fault += f" That is in the first of {len(faulty):,} partitions with a fault."
    raise InputError(fault)


def _choose(
    surveys: list[Survey], found: dict[str, list[str]], classes: list[Any], positive: Any
) -> tuple[dict[str, str], list[str]]:
    """Each model's column, and notes on the other columns, judged by the sampled rows."""
    starts = np.cumsum([0, *(part.rows for part in surveys)])
    samples = {
        start: part.sample for start, part in zip(starts, surveys, strict=False) if part.rows
    }
    rows = np.concatenate([start + sample.index for start, sample in samples.items()])
    table = table_of(pd.concat(samples.values(), ignore_index=True))
    table.place = lambda row: row_index(rows[row])
    choice = choose_scores(table, found, classes, positive)
    check_models(len(choice.columns))
    if len(choice.columns) == 1:
        refuse_unnamed_long_layout(table, found)
    scores = {}
    for model, column in choice.columns.items():
        if isinstance(column, str):
            refuse_other_class(model, classes, positive)
        scores[model] = column if isinstance(column, str) else column[positive]
    return scores, choice.notes + design_hints(table, found)
