"""Labels and the scores of one or more models, checked and paired row by row."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from aucdiff.data.checking import checked_fields
from aucdiff.data.containers import read_only
from aucdiff.data.grouping import Grouping
from aucdiff.data.rows import GROUPS, Rows, rows_from_arrays
from aucdiff.data.wording import counted, listed, shown
from aucdiff.errors import InputError


class Predictions:
    """Labels and scores, ready for any summary or comparison.

    A higher score means more positive. The inputs are never modified, and arrays that already
    fit are not copied, so do not write to them while the Predictions are in use.

    Parameters
    ----------
    labels
        The true class of each row.
    scores
        One array, a mapping of model name to array, or a frame with a column per model. With
        more than two classes, each model is a table with a column per class.
    positive
        The positive class. It is inferred only for 0/1, -1/1 and booleans. With more than two
        classes, it picks the one class to evaluate.
    row_id
        Identifies a row across repeats. It is unique within a data set and fold.
    dataset
        Separate test sets or tasks, each evaluated on its own.
    fold
        The cross-validation resample that held the row out.
    cluster
        Rows that are not independent, such as one patient's images.
    weights
        Non-negative sampling weights.
    missing
        A missing score is an "error"; or "drop" that row for every model; or rank it "worst".
        A missing label is an error unless "drop".

    Examples
    --------
    >>> Predictions(["ill", "well", "well"], {"marker": [3.1, 0.4, 1.2]}, positive="ill")
    <Predictions: 3 rows, 1 positive ('ill'); model 'marker'>
    """

    classes: tuple[Any, ...] | None  # None where one class is set against the rest
    labels: np.ndarray  # flags for the positive rows, or else int32 codes into `classes`
    positive: Any
    scores: dict[str, tuple[np.ndarray, ...]]  # per model: one column, or one per class
    dataset: Grouping | None
    fold: Grouping | None
    cluster: Grouping | None
    row_id: Grouping | None
    folds_per_repeat: int | None  # known only from several fold columns
    weights: np.ndarray | None
    dropped: int
    notes: tuple[str, ...]
    sources: tuple[str, ...] = ()  # the files that were read

    def __init__(
        self,
        labels: Any,
        scores: Any,
        *,
        positive: Any = None,
        row_id: Any = None,
        dataset: Any = None,
        fold: Any = None,
        cluster: Any = None,
        weights: Any = None,
        missing: str = "error",
    ) -> None:
        groups = {"dataset": dataset, "fold": fold, "cluster": cluster, "row_id": row_id}
        rows = rows_from_arrays(labels, scores, weights, groups)
        vars(self).update(checked_fields(rows, positive, missing))

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        label: Any,
        scores: Any = None,
        model: Any = None,
        positive: Any = None,
        row_id: Any = None,
        dataset: Any = None,
        fold: Any = None,
        cluster: Any = None,
        weights: Any = None,
        missing: str = "error",
    ) -> "Predictions":
        """Take predictions from a pandas, polars or Arrow table, naming its columns.

        `scores` is one name or several; by default, every numeric column that is not an id or
        a predicted class. `model` names the model of each row of a long table, whose rows pair
        by `row_id`, or else by order. `fold` may be several names, such as repeat and fold.
        """
        from aucdiff.data.columns import Roles, table_of
        from aucdiff.data.frames import rows_from_tables

        roles = Roles(label, scores, model, row_id, dataset, fold, cluster, weights)
        rows = rows_from_tables([table_of(frame)], roles, positive, missing)
        return cls._from_rows(rows, positive, missing)

    @classmethod
    def _from_rows(cls, rows: Rows, positive: Any, missing: str) -> "Predictions":
        predictions = cls.__new__(cls)
        vars(predictions).update(checked_fields(rows, positive, missing))
        return predictions

    @property
    def models(self) -> tuple[str, ...]:
        """The names of the models, in the order given."""
        return tuple(self.scores)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        if self.classes is None:
            labels = f"{np.count_nonzero(self.labels):,} positive ({shown(self.positive)})"
        else:
            labels = f"classes {listed(self.classes)}"
        models = "model" if len(self.models) == 1 else "models"
        parts = [f"{counted(len(self), 'row')}, {labels}", f"{models} {listed(self.models)}"]
        groups = {"data set": self.dataset, "fold": self.fold, "cluster": self.cluster}
        parts += [counted(len(g.names), noun) for noun, g in groups.items() if g is not None]
        parts += ["weighted"] * (self.weights is not None)
        parts += [f"{self.dropped:,} dropped"] * (self.dropped > 0)
        return f"<Predictions: {'; '.join(parts)}>"

    def take(self, rows: Sequence[int] | np.ndarray) -> "Predictions":
        """Some rows, by position or by flags. They are not checked again, so may lack a class."""
        rows = np.asarray(rows) if len(rows) else np.empty(0, np.intp)
        if rows.dtype == bool and len(rows) == len(self):
            rows = np.flatnonzero(rows)
        part = copy.copy(self)
        part.labels = read_only(self.labels[rows])
        part.scores = {
            name: tuple(read_only(column[rows]) for column in columns)
            for name, columns in self.scores.items()
        }
        part.weights = None if self.weights is None else read_only(self.weights[rows])
        for role in GROUPS:
            if (grouping := getattr(self, role)) is not None:
                setattr(part, role, grouping.take(rows))
        return part

    def select(self, models: str | Iterable[str]) -> "Predictions":
        """Some models, in the order asked for."""
        names = [models] if isinstance(models, str) else list(models)
        if unknown := [name for name in names if name not in self.scores]:
            raise InputError(
                f"There is no model {shown(unknown[0])}. The models are {listed(self.models)}."
            )
        part = copy.copy(self)
        part.scores = {name: self.scores[name] for name in names}
        return part


def as_predictions(x: Any, function_name: str) -> Predictions:
    if not isinstance(x, Predictions):
        raise InputError(
            f"{function_name} takes Predictions, but got {type(x).__name__}. Make them with "
            "aucdiff.Predictions(labels, scores), Predictions.from_frame(frame, label=...) "
            "or aucdiff.read(path, label=...)."
        )
    return x
