"""The area under the ROC curve: the chance that a positive outscores a negative."""

import numpy as np

from aucdiff.array_types import WHOLE, Floats
from aucdiff.kernels.areas import roc_influence
from aucdiff.kernels.steps import Steps
from aucdiff.metrics.from_ranking import CurveArea
from aucdiff.metrics.interval_rules import ShareRule
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, Information


class RocArea(CurveArea):
    def influence(self, steps: Steps, value: Floats, out: Floats) -> None:
        heights = None
        if self.xlim != WHOLE:
            left, right = (steps.negatives[:, None] * edge for edge in self.xlim)
            ends = steps.locate("fp", left)[0], steps.locate("fp", right, last=True)[0]
            heights = np.hstack(ends)
        roc_influence(steps.counts, steps.bounds, steps.frame, value, *self.xlim, heights, out)

    def allows_merged_runs(self, weighted: bool) -> bool:
        return True

    def baseline(self, sizes: ClassSizes) -> Floats:
        left, right = self.xlim
        return np.full_like(sizes.prevalence, (left + right) / 2 * self.width)

    def information(self, sample: EffectiveSample) -> Information:
        # A partial area sees only part of the negatives.
        positives, negatives = sample.positives, sample.negatives * self.width
        fewest = np.minimum(positives, negatives)
        # A row at either end of the ranking takes its share of the area, or of what is left.
        unseen = np.maximum(sample.value, self.width - sample.value) / fewest
        return Information(fewest, (1 / positives + 1 / negatives) / 3, unseen)


ROC_AREA = RocArea(
    name="roc_auc",
    title="ROC AUC",
    sentence="the area under the ROC curve",
    classic_sentence="the method of DeLong et al. (1988) for the ROC area",
    classic_papers=(
        "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more "
        "correlated receiver operating characteristic curves: a nonparametric approach. "
        "Biometrics 44(3), 837-845.",
    ),
    curve="roc",
    along="false-positive rates",
    rule=ShareRule(),
)
