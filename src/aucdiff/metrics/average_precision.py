"""The mean over the positives of the precision once their score is reached."""

from dataclasses import replace

import numpy as np
from numpy import uint64

from aucdiff.array_types import Floats, Indexes
from aucdiff.errors import InputError
from aucdiff.kernels.areas import GAP, HIT, POSITIVES, TIED, average_precisions
from aucdiff.kernels.jit import kernel
from aucdiff.kernels.steps import Steps
from aucdiff.metrics.from_ranking import RankingMetric
from aucdiff.metrics.metric import ClassSizes, EffectiveSample, Information, Metric
from aucdiff.metrics.pr_area import PR_AREA


class AveragePrecision(RankingMetric):
    reads = "sum"

    def value(self, steps: Steps) -> Floats:
        both = np.empty((len(steps.frame), 2))
        average_precisions(steps.counts, None, steps.bounds, steps.frame, both)
        out = np.minimum(both[:, 1], 1.0)
        if self.strata == "positives":
            out[(steps.negatives == 0) & (steps.positives > 0)] = 1.0
        return out

    def within_groups(self) -> Metric:
        """A list in which every item is relevant counts in the mean average precision."""
        return replace(self, strata="positives")

    def influence(self, steps: Steps, value: Floats, out: Floats) -> None:
        _loss_without_a_row(steps.counts, steps.rows, steps.bounds, steps.frame, value, out)

    def baseline(self, sizes: ClassSizes) -> Floats:
        return PR_AREA.baseline(sizes)

    def by_chance(self, sizes: ClassSizes) -> Floats:
        # A positive at rank r counts itself, which adds (1 - the others' precision) / r.
        rows = np.maximum(sizes.positive_rows + sizes.negative_rows, 2).astype(np.intp)
        harmonic = np.cumsum(1 / np.arange(1, rows.max() + 1))[rows - 1]
        return sizes.prevalence + sizes.negative_rows * (harmonic - 1) / (rows * (rows - 1))

    def information(self, sample: EffectiveSample) -> Information:
        return PR_AREA.information(sample)

    def over_range(self, xlim: tuple[float, float]) -> Metric:
        raise InputError(
            f"{self.name} has no partial form. Use {PR_AREA.name}, or leave out xlim= (--xlim)."
        )


@kernel
def _loss_without_a_row(
    counts: Floats, rows: Floats, bounds: Indexes, frame: Floats, values: Floats, out: Floats
) -> None:
    """Leaving a row out changes the precision at its step and at every later one.

    With weights, the row is taken to weigh the mean of those it could be.
    """
    for segment in range(len(bounds) - 1):
        tp = fp = tp_rows = fp_rows = 0.0
        # What the steps so far lose without an earlier positive, and gain without a negative.
        lost = gained = 0.0
        steps = range(uint64(bounds[segment]), uint64(bounds[segment + 1]))
        for step in steps:
            hit = counts[step, HIT]
            tp, tp_rows = tp + hit, tp_rows + rows[step, HIT]
            fp += counts[step, GAP] + counts[step, TIED]
            fp_rows += rows[step, GAP] + rows[step, TIED]
            out[step, GAP], out[step, HIT] = gained, 1.0 - lost
            if hit > 0 and fp > 0:
                other_tp, other_fp = tp - tp / tp_rows, fp - fp / fp_rows
                out[step, HIT] = other_tp / (other_tp + fp) - lost
                lost += hit * fp / ((tp + fp) * (other_tp + fp))
                gained += hit * tp / ((tp + fp) * (tp + other_fp))
        scale = 1 / frame[segment, POSITIVES]
        for step in steps:
            out[step, HIT] = (out[step, HIT] + lost - values[segment]) * scale
            out[step, GAP] = out[step, TIED] = (out[step, GAP] - gained) * scale


AVERAGE_PRECISION = AveragePrecision(
    name="average_precision",
    title="average precision",
    sentence="average precision (the sum over thresholds of precision times the gain in recall)",
    curve="pr",
    biased=True,
    group_weights="equal",
    rule=PR_AREA.rule,
)
