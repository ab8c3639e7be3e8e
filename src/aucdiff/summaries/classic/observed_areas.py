"""What DeLong's method and the bootstrap share: the observed areas, and tables about them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aucdiff.array_types import Floats, Indexes, Range
from aucdiff.data.keyed_tables import Axis, keyed_table
from aucdiff.errors import InputError, warn
from aucdiff.inference.estimates import all_pairs
from aucdiff.inference.problems import Problems, Sizes
from aucdiff.predictions import Predictions
from aucdiff.summaries.area_tables import area_baselines
from aucdiff.summaries.score_columns import with_classes

# Below either figure, the coverage study has a named method's 95% interval cover under 91%.
FEW_OF_A_CLASS = 25
FEW_MISRANKED = 5


def refuse_other_designs(predictions: Predictions, name: str) -> None:
    """The classic functions know one fitted model's areas over all the rows."""
    if with_classes(predictions, name).outcome.has_times:
        raise InputError(
            f"{name} cannot allow for censoring. Use compare, which does: with method='classic' "
            "its variance is DeLong's with the censoring's part added."
        )
    designs = {"replicates": predictions.replicates, "groups": predictions.within}
    for design, given in {**designs, "slices": predictions.slices or None}.items():
        if given is not None:
            raise InputError(f"{name} cannot honour {design}. Use compare(..., method='classic').")


def one_test_set(predictions: Predictions, name: str) -> Problems:
    """The problems of a classic method that knows neither folds nor weights."""
    refuse_other_designs(predictions, name)
    if predictions.fold is not None:
        raise InputError(
            f"{name} assumes one fitted model on one test set, but these predictions have folds. "
            "Use compare_runs, or compare."
        )
    if predictions.weights is not None:
        raise InputError(f"{name} cannot honour weights. Use compare, which does.")
    return Problems(predictions)


@dataclass(repr=False)
class ObservedAreas:
    _problems: Problems
    _metrics: tuple[str, ...]
    _xlim: Range
    _areas: Floats  # [model, segment, class, metric]
    _sizes: Sizes
    _units: Floats  # rows, or clusters, as [segment, class, side]

    def __repr__(self) -> str:
        models = ", ".join(self._problems.models)
        return f"<{type(self).__name__} of {models}: pass it to auc_ci or auc_diff>"

    @property
    def _axes(self) -> list[Axis]:
        return [*self._problems.axes("macro"), {"metric": self._metrics}]

    def _pairs(self) -> Indexes:
        if len(self._problems.models) < 2:
            raise InputError("auc_diff needs at least two models. For one, use auc_ci.")
        return all_pairs(len(self._problems.models))

    def _area_table(self, **columns: ArrayLike) -> pd.DataFrame:
        sizes = self._sizes
        baseline = sizes.with_average(area_baselines(self._metrics, self._xlim, sizes))
        return keyed_table(self._axes, {"auc": self._areas, "baseline": baseline, **columns})

    def _difference_table(self, **columns: ArrayLike) -> pd.DataFrame:
        axes = [pair_axis(self._problems.models, self._pairs()), *self._axes[1:]]
        return keyed_table(axes, columns, first="metric")

    def _warn_if_unreliable(self, method: str, std_error: Floats | None = None) -> None:
        classes = self._problems.class_count
        fewest = np.where(self._sizes.usable, self._units.min(axis=-1), np.nan)[..., None]
        share = self._areas[:, :, :classes] / (self._xlim[1] - self._xlim[0])
        if std_error is not None and (std_error == 0).any():
            cause = "has no width where the classes separate perfectly or the score is constant"
        elif (fewest < FEW_OF_A_CLASS).any():
            what = "rows" if self._problems.predictions.cluster is None else "clusters"
            cause = f"can be too narrow with only {np.nanmin(fewest):.0f} {what} of a class"
        elif (fewest * np.minimum(share, 1 - share) < FEW_MISRANKED).any():
            cause = "can be too narrow for an area so near 0 or 1 in a sample of this size"
        elif std_error is not None and self._hangs_on_prevalence(share, std_error[:, :, :classes]):
            cause = "for a PR area is too narrow, unless the study's design fixed the prevalence"
        else:
            return
        warn(f"{method} interval {cause}. compare gives one that holds its level.")

    def _hangs_on_prevalence(self, share: Floats, std_error: Floats) -> bool:
        """Whether chance in the classes' sizes, which strata hold fixed, would add half again."""
        of_log_odds = (1 / np.maximum(self._units, 1)).sum(axis=-1, keepdims=True)
        left_out = (share * (1 - share) * (self._xlim[1] - self._xlim[0])) ** 2 * of_log_odds
        return bool((left_out > std_error**2 / 2)[..., np.array(self._metrics) == "pr_auc"].any())


def pair_axis(models: tuple[str, ...], pairs: Indexes) -> Axis:
    first, second = pairs.T.tolist()
    return {"model_a": [models[a] for a in first], "model_b": [models[b] for b in second]}
