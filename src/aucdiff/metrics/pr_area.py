"""The area under the precision-recall curve, interpolated exactly."""

import numpy as np

from aucdiff.array_types import Floats
from aucdiff.kernels.areas import pr_influence
from aucdiff.kernels.steps import Steps, partial_range
from aucdiff.metrics.from_ranking import CurveArea
from aucdiff.metrics.interval_rules import PrecisionRule
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, Information


class PrArea(CurveArea):
    def influence(self, steps: Steps, value: Floats, out: Floats) -> None:
        curve = (steps.counts, steps.rows, steps.bounds, steps.frame)
        pr_influence(*curve, value, partial_range(self.xlim), out)

    def allows_merged_runs(self, weighted: bool) -> bool:
        return not weighted  # a row that is left out weighs the mean of its step

    def baseline(self, sizes: ClassSizes) -> Floats:
        return sizes.prevalence * self.width

    def by_chance(self, sizes: ClassSizes) -> Floats:
        # A positive at rank r loses (r - 1) log(r / (r - 1)) times the others' share of negatives.
        rows = np.maximum(sizes.positive_rows + sizes.negative_rows, 2).astype(np.intp)
        above = np.arange(1, rows.max())
        lost = np.cumsum(above * np.log1p(1 / above))[rows - 2] / (rows - 1)
        return self.baseline(sizes) + sizes.negative_rows / rows * (1 - lost) * self.width

    def information(self, sample: EffectiveSample) -> Information:
        # Precision cannot be finer than one negative, which a case-control sample weighs as many
        # positives. And a partial area sees only part of the positives.
        positives = np.minimum(sample.positives, sample.negatives * sample.odds) * self.width
        fewest = np.minimum(positives, sample.negatives)
        return Information(fewest, 1 / fewest, self.width / positives)


PR_AREA = PrArea(
    name="pr_auc",
    title="PR AUC",
    sentence="the area under the precision-recall curve (interpolated as in Davis and Goadrich "
    "2006)",
    papers=(
        "Davis J, Goadrich M (2006). The relationship between precision-recall and ROC curves. "
        "Proceedings of the 23rd International Conference on Machine Learning, 233-240.",
    ),
    curve="pr",
    along="recalls",
    biased=True,
    rule=PrecisionRule(),
)
