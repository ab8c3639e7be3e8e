"""Tables that would give a plausible wrong answer if they were taken at their word."""

from typing import Any

import numpy as np

from aucdiff.data.choosing import names_a_fold, names_an_id, words_of
from aucdiff.data.columns import Table
from aucdiff.data.containers import sliced
from aucdiff.data.grouping import Grouping, factorize
from aucdiff.data.labels import find_label
from aucdiff.data.wording import Place, first_row, listed, option, shown
from aucdiff.errors import InputError

_MODEL_WORDS = {"model", "method", "learner", "classifier", "algorithm", "estimator"}
_MODEL_WORDS |= {"wflow", "config"}  # tidymodels


def names_a_model(name: str) -> bool:
    words = words_of(name)
    return bool(words & _MODEL_WORDS) and words <= _MODEL_WORDS | {"name", "id"}


def refuse_stray_label(labels: Grouping, positive: Any, place: Place) -> None:
    """Two classes and a few one-off labels: typos, which would silently count as negative."""
    if len(labels.names) < 3 or len(labels) < 20:
        return
    once = labels.sizes() == 1
    if positive is not None and (code := find_label(labels.names.tolist(), positive)) is not None:
        once[code] = False
    if np.count_nonzero(~once) == 2:
        row = first_row(np.append(once, False)[labels.codes])
        raise InputError(
            f"The label {shown(labels.name_at(row))} occurs only at {place(row)}; the classes "
            f"are {listed(labels.names[~once])}. Correct or remove that row."
        )


def refuse_unnamed_long_layout(table: Table, found: dict[str, list[str]]) -> None:
    """Without model=, the models of a long table would be pooled into one."""
    for name in filter(names_a_model, _unused(table, found)):
        owners = _grouping(table, name)
        if owners is None or not 2 <= len(owners.names) <= len(owners) // 4:
            continue
        sizes = owners.sizes()
        if sizes.min() >= 0.95 * sizes.max():
            raise InputError(
                f"Column {shown(name)} of {table.source} seems to name models: "
                f"{listed(owners.names, 4)}. Pass it as {option('model')} to compare them, or as "
                f"{option('dataset')} if their rows differ. To pool them, remove the column."
            )


def design_hints(table: Table, found: dict[str, list[str]]) -> list[str]:
    """Notes on columns which suggest that the rows are not one independent test set."""
    hints = []
    if "fold" not in found:
        hints += [
            f"Rows are pooled over {shown(name)}. If it names cross-validation folds, "
            f"pass it as {option('fold')}."
            for name in filter(names_a_fold, _unused(table, found))
            if (folds := _grouping(table, name)) and 2 <= len(folds.names) <= len(folds) // 4
        ]
    if not found.keys() & {"model", "dataset", "fold", "cluster"}:
        hints += [
            f"Values of {shown(name)} repeat, but rows are taken as independent. If several "
            f"belong to one subject, pass it as {option('cluster')}."
            for name in filter(names_an_id, _unused(table, found))
            if (ids := _grouping(table, name, 100_000)) and 1 < len(ids.names) < len(ids)
        ]
    return hints


def _unused(table: Table, found: dict[str, list[str]]) -> list[str]:
    taken = {name for names in found.values() for name in names}
    return [name for name in table.names if name not in taken]


def _grouping(table: Table, name: str, most: int | None = None) -> Grouping | None:
    """The groups in a column that nobody asked for, so that its faults are not errors."""
    try:
        return factorize(sliced(table[name], slice(most)), name, sort=False)
    except InputError:
        return None
