"""Input after conversion and before checking, which is where arrays, frames and files meet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from aucdiff.data.class_columns import (
    UNNAMED_MODEL,
    Model,
    class_models,
    columns_of,
    has_default_names,
    models_in_table,
    one_model,
    require_distinct,
    score_table,
)
from aucdiff.data.containers import aligned, check_length, named_columns
from aucdiff.data.grouping import Grouping, factorize, joined, widened
from aucdiff.data.labels import code_labels, require_rows
from aucdiff.data.limits import check_models
from aucdiff.data.numbers import Numbers, to_numbers
from aucdiff.data.wording import Place, option, row_index, shown
from aucdiff.errors import InputError

GROUPS = ("dataset", "fold", "cluster", "row_id")
SORTED_GROUPS = ("dataset", "fold")  # these head tables, so row order must not show in them


@dataclass
class Rows:
    """Paired columns of one length. Any value may still be missing."""

    labels: Grouping
    models: dict[str, Model]
    groups: dict[str, Grouping]
    weights: Numbers | None = None
    folds_per_repeat: int | None = None
    place: Place = row_index
    notes: list[str] = field(default_factory=list)


def rows_from_arrays(labels: Any, scores: Any, weights: Any, groups: dict[str, Any]) -> Rows:
    if isinstance(scores, Mapping):
        check_models(len(scores))
        require_distinct([str(name) for name in scores])
        # Names in full, since a shortened one could stand for two models.
        whats = {str(name): f"model {str(name)!r}" for name in scores}
        inputs = dict(zip(whats.values(), scores.values(), strict=True))
    else:
        inputs = {"the scores": scores}
    groups = {role: values for role, values in groups.items() if values is not None}
    given = {option(role): values for role, values in groups.items()}
    inputs = aligned({"the labels": labels, **inputs, "the weights": weights, **given})

    coded = code_labels(inputs["the labels"])
    require_rows(len(coded))
    classes = coded.names.tolist()
    if isinstance(scores, Mapping):
        models = {name: one_model(inputs[what], classes, what) for name, what in whats.items()}
    else:
        models = _unnamed_models(inputs["the scores"], classes)
    for name, model in models.items():
        for column in columns_of(model):
            check_length(len(column.values), f"model {shown(name)}", len(coded))

    rows = Rows(coded, models, {})
    if weights is not None:
        rows.weights = to_numbers(inputs["the weights"], "the weights")
        check_length(len(rows.weights.values), "the weights", len(coded))
    for role in groups:
        values = inputs[option(role)]
        columns = (role == "fold" and named_columns(values)) or [(role, values)]
        add_group(rows, role, [column for _, column in columns])
    return rows


def add_group(rows: Rows, role: str, columns: list[Any]) -> None:
    parts = [factorize(column, option(role), sort=role in SORTED_GROUPS) for column in columns]
    for part in parts:
        check_length(len(part), option(role), len(rows.labels))
    rows.groups[role] = widened(joined(parts))
    if len(parts) > 1:
        rows.folds_per_repeat = len(parts[-1].names)


def _unnamed_models(scores: Any, classes: list[Any]) -> dict[str, Model]:
    """One array, or a frame with a column per model or per class."""
    if scores is None:
        raise InputError("There are no scores. Pass an array, or a mapping of name to array.")
    columns = named_columns(scores)
    if columns is None or has_default_names(name for name, _ in columns):
        name = getattr(scores, "name", None) if columns is None else None
        name = UNNAMED_MODEL if name in (None, "") else str(name)
        return {name: one_model(scores, classes, "the scores")}
    table = score_table(columns)
    return models_in_table(table, *class_models(table, classes, every_column=True))
