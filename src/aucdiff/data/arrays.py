"""Arrays of labels and scores as paired rows. Small ones never import pandas."""

from collections.abc import Hashable, Mapping, Sized

import numpy as np

from aucdiff.data.checking import checked
from aucdiff.data.class_columns import (
    UNNAMED_MODEL,
    Model,
    Targets,
    by_text,
    class_sets,
    columns_of,
    has_default_names,
    models_in_table,
    one_model,
    refuse_unnamed_classes,
    score_table,
)
from aucdiff.data.containers import Container, aligned, check_length, named_columns
from aucdiff.data.labels import (
    label_columns,
    refuse_missing_labels,
    require_both_classes,
    require_rows,
)
from aucdiff.data.numbers import refuse_missing_scores, to_numbers, to_values
from aucdiff.data.options import GRADED_HINT, Rules, check_models
from aucdiff.data.outcomes.classes import Binary
from aucdiff.data.outcomes.graded import results_of
from aucdiff.data.pairing import Part, by_replicate, pair, replicates_of
from aucdiff.data.roles import GROUPS, NUMBERS, OPTIONS, Missing
from aucdiff.data.rows import Rows
from aucdiff.data.wording import one_or_several, option, shown
from aucdiff.errors import InputError

_LABELS, _SCORES = "the labels", "the scores"
_NO_MISSING_OPTION = "Remove those rows, or use aucdiff.Predictions with missing=."


def rows_from_arrays(
    labels: object, scores: object, options: Mapping[str, object]
) -> tuple[Rows, Rules]:
    """`options` are those of `ArrayOptions`."""
    design = {k: given for k, given in options.items() if given is not None and OPTIONS[k].column}
    if "horizon" in design and _is_column(design["horizon"], labels):
        options = {**options, "horizon": ()}
    else:
        design.pop("horizon", None)
    rules = Rules.checked(**options)

    # Each input goes by what messages call it.
    inputs = {} if labels is None else {_LABELS: labels}
    models = None
    if isinstance(scores, Mapping):
        models = _by_name(list(scores.items()))
        inputs |= {_model_called(name): values for name, values in models.items()}
    else:
        inputs[_SCORES] = scores
    described: dict[str, dict[str, str]] = {role: {} for role in design}
    for role, values in design.items():
        for name, column in _design_columns(role, values).items():
            what = f"the {role}" if role in NUMBERS else f"{option(role)} {name}".strip()
            described[role][name], inputs[what] = what, column
    inputs = aligned(inputs)
    if models is not None:
        models = {name: inputs[_model_called(name)] for name in models}

    rows = _labelled_scores(inputs.get(_LABELS), inputs.get(_SCORES), models, rules)
    for role, whats in described.items():
        columns = {name: inputs[what] for name, what in whats.items()}
        if role in GROUPS:
            rows.add_group(role, list(columns.values()))
        elif role in NUMBERS:
            rows.numbers[role] = to_values(columns[""], whats[""])
            check_length(len(rows.numbers[role].values), whats[""], len(rows))
        elif role == "slices":
            for name, values in columns.items():
                rows.add_slices(name, values)
    if "replicate" in described:
        rows = _unstacked(rows, inputs[described["replicate"][""]], rules.missing)
    return rows, rules


def two_class_arrays(
    labels: object,
    scores: object,
    positive: object = None,
    weights: object = None,
    negative: object = None,
    *,
    both_classes: bool = True,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """For one number: positive flags, one score column, and float64 weights or None.

    All are read-only, and scores and weights that already fit are not copied.
    """
    inputs = {_LABELS: labels, _SCORES: scores, "the weights": weights}
    labels, scores, weights = aligned(inputs).values()
    rows = Rows(label_columns(labels, copy=False))
    if len(rows.labels) > 1:
        raise InputError(
            f"Expected one label per row, but got {len(rows.labels):,} columns of labels. "
            "For several labels, use aucdiff.compare."
        )
    require_rows(len(rows))
    refuse_missing_labels(rows.label, rows.place, _NO_MISSING_OPTION)
    model = one_model(scores, Targets(rows.classes, rows.label.codes), _SCORES, copy=False)
    for column in columns_of(model):
        check_length(len(column.values), _SCORES, len(rows))
        refuse_missing_scores(column, "the model", rows.place, _NO_MISSING_OPTION)
    rows.models[UNNAMED_MODEL] = model
    if weights is not None:
        rows.numbers["weights"] = to_numbers(weights, "the weights", copy=False)
        check_length(len(rows.numbers["weights"].values), "the weights", len(rows))
    found = checked(rows, Rules(positive, one_or_several(negative)), Binary)
    outcome, is_positive, columns, _ = found.parsed
    if both_classes:
        require_both_classes(is_positive, outcome.positive)
    return is_positive, columns[UNNAMED_MODEL][0].values, found.weights


def _is_column(horizon: Container, labels: object) -> bool:
    """Whether `horizon` has a time for each row, and is not a few times for all rows."""
    count = len(one_or_several(horizon) if getattr(horizon, "ndim", 0) == 0 else horizon)
    return isinstance(labels, Sized) and count == len(labels) > 1


def _labelled_scores(
    labels: object, scores: object, models: dict[str, object] | None, rules: Rules
) -> Rows:
    """The scores are `models` if they came as a mapping, and otherwise one array or table."""
    if scores is None and models is None:
        raise InputError("There are no scores. Pass an array, or a mapping of name to array.")
    if labels is None and rules.has_label:
        raise InputError(f"There are no labels. {GRADED_HINT}")
    if labels is not None and not rules.has_label:
        raise InputError("Rows that come graded have no label. Pass None for the labels.")
    if rules.has_classes:
        rows = Rows(label_columns(labels))
        require_rows(len(rows))
        targets = rows.targets(rules)
        if models is None:
            rows.models = _unnamed_models(scores, targets)
        else:
            rows.models = {k: one_model(v, targets, _model_called(k)) for k, v in models.items()}
    else:
        if models is None:  # without classes, every column is a model
            columns = named_columns(scores)
            models = {_own_name(scores): scores} if columns is None else _by_name(columns)
        if rules.has_label:
            label = to_values(labels, _LABELS)
            rows = Rows.with_numeric_label(getattr(labels, "name", None) or "", label)
            rows.models = {k: to_values(own, _model_called(k)) for k, own in models.items()}
        else:
            results = {k: results_of(own, _model_called(k), rules) for k, own in models.items()}
            rows = Rows.without_label(max((len(v.values) for v in results.values()), default=0))
            rows.models.update(results)
    count, longest = len(rows), "the longest model" if labels is None else _LABELS
    for name, model in rows.models.items():
        for column in columns_of(model):
            if len(column.values) != count:
                check_length(len(column.values), f"model {shown(name)}", count, longest)
    return rows


def _by_name(models: list[tuple[Hashable, object]]) -> dict[str, object]:
    check_models(len(models))
    return by_text(models)


def _own_name(scores: object) -> str:
    name = getattr(scores, "name", None)
    return UNNAMED_MODEL if name in (None, "") else str(name)


def _model_called(name: str) -> str:
    return f"model {name!r}"  # in full, since a shortened name could stand for two models


def _design_columns(role: str, values: object) -> dict[str, object]:
    columns = named_columns(values) if OPTIONS[role].several and role != "horizon" else None
    if columns is not None:
        return by_text(columns)
    return {str(getattr(values, "name", None) or "slice") if role == "slices" else "": values}


def _unnamed_models(scores: object, targets: Targets) -> dict[str, Model]:
    """One array, or a frame with a column per model or per class."""
    columns = named_columns(scores)
    one_table = targets.several and columns is not None and len(columns) == len(targets.classes)
    if columns is None or one_table or has_default_names(name for name, _ in columns):
        name = _own_name(scores) if columns is None else UNNAMED_MODEL
        return {name: one_model(scores, targets, _SCORES)}
    table = score_table(columns)
    sets, lone_columns = class_sets(table, targets, named=True)
    check_models(len(lone_columns))
    way_out = "Name them after the classes; or for rival models, pass a mapping of name to scores."
    refuse_unnamed_classes({name: table[name] for name in lone_columns}, targets, way_out)
    return models_in_table(table, sets, lone_columns)


def _unstacked(stack: Rows, replicate: object, missing: Missing) -> Rows:
    """Rows that come once for each replicate, side by side."""
    whole = Part("", np.arange(len(stack)), stack.models)
    parts = by_replicate(whole, stack.grouped(replicate, "replicate"), stack.place)
    rows = pair(stack, parts, missing)
    rows.replicates = replicates_of(parts)
    return rows
