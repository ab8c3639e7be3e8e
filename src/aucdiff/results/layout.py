"""The rows of a comparison's tables: by model or pair, then place, class and metric."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aucdiff.array_types import Flags, Indexes
from aucdiff.data.keyed_tables import Axis, stacked_table
from aucdiff.inference.designs.slices import WHOLE_SLICE

ALL_CLASSES = "all"

# One metric's part of a table. Arrays broadcast to [model or pair, place, class].
Columns = Mapping[str, NDArray[np.generic]]


@dataclass(frozen=True)
class Layout:
    models: tuple[str, ...]
    places: Axis  # any data sets and slices
    classes: tuple[object, ...] = ()
    average: str = "macro"  # the name of the row that averages the classes
    has_sides: bool = True  # whether the rows are positives and negatives

    @property
    def is_whole(self) -> Flags:
        """Which places are no slice, as [place, 1]."""
        return np.array(self.places.get("slice", WHOLE_SLICE) == WHOLE_SLICE).reshape(-1, 1)

    def class_axis(self, count: int) -> Axis:
        """For a metric with this many rows: one is over all the classes."""
        if not self.classes:
            return {}
        names = [ALL_CLASSES] if count == 1 else [*self.classes, self.average]
        return {"class_name": np.fromiter(names, object)}

    def pair_axis(self, pairs: Indexes) -> Axis:
        first, second = pairs.T.tolist()
        return {
            "model_a": [self.models[a] for a in first],
            "model_b": [self.models[b] for b in second],
        }

    def table(
        self, first: Axis, by_metric: Mapping[str, Columns], empty: bool = False
    ) -> pd.DataFrame:
        """Each metric's first column has the full shape. With `empty`, only the header is kept."""
        parts = list(by_metric.values())
        counts = [next(iter(part.values())).shape[-1] for part in parts]
        axes = [first, self.places, self.class_axis(max(counts)), {"metric": list(by_metric)}]
        if min(counts) == max(counts):
            table = stacked_table(axes, parts)
            return table.iloc[:0] if empty else table
        # Some metrics have a row for each class, and others one for all, which goes last.
        axes[2] = {"class_name": np.append(axes[2]["class_name"], ALL_CLASSES)}
        table = stacked_table(axes, [_with_one_more_class(part) for part in parts])
        is_for_all = np.arange(max(counts) + 1) == max(counts)
        exists = is_for_all[:, None] == (np.array(counts) == 1)  # [class, metric]
        return table[np.resize(exists, len(table))].reset_index(drop=True)


def _with_one_more_class(part: Columns) -> Columns:
    """Its values are never shown. A column with one value for all classes broadcasts as it is."""
    return {
        name: values if values.shape[-1:] <= (1,) else np.append(values, values[..., -1:], axis=-1)
        for name, values in part.items()
    }
