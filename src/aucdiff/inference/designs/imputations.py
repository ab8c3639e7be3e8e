"""Multiple imputation: from the estimates on each completed copy of the rows, by Rubin's rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aucdiff.inference.estimates import Estimates, Spread, merged


def over_imputations(parts: Sequence[Estimates]) -> Estimates:
    """Every number is its mean over the copies, but for the errors. A flag must hold in all."""

    def mean(arrays: Sequence[np.ndarray], axis: int) -> np.ndarray:
        return np.all(arrays, axis=0) if arrays[0].dtype == bool else np.mean(arrays, axis=0)

    found = merged(parts, mean)
    gaps = _with_between(found.gaps, [own.gaps for own in parts])
    if lacking := [own.gaps.lacking for own in parts if own.gaps.lacking is not None]:
        gaps = replace(gaps, lacking=np.logical_or.reduce(lacking))
    of_replicates = [own.of_replicates for own in parts if own.of_replicates is not None]
    return replace(
        found,
        models=_with_between(found.models, [own.models for own in parts]),
        gaps=gaps,
        rows=np.round(found.rows),
        over_rows=False,
        of_replicates=over_imputations(of_replicates) if of_replicates else None,
    )


def _with_between(mean: Spread, parts: Sequence[Spread]) -> Spread:
    """Rubin's (1987) variance, on Barnard and Rubin's (1999) degrees of freedom."""
    copies, within, complete_df = len(parts), mean.variance, mean.df
    between = (1 + 1 / copies) * np.var([own.value for own in parts], axis=0, ddof=1)
    variance = within + between
    missing_share = np.divide(between, variance, out=np.zeros(variance.shape), where=variance > 0)
    observed_share = 1 - missing_share
    with np.errstate(divide="ignore", invalid="ignore"):
        observed_df = (1 - 2 / (complete_df + 3)) * complete_df * observed_share
        # Where the copies hold no variance of their own, the spread between them is all there is.
        per_df = missing_share**2 / (copies - 1) + np.where(within > 0, 1 / observed_df, 0.0)
        df = np.where(variance > 0, np.maximum(1 / per_df, 1.0), complete_df)
        # The shape of the rows' influences matters only as far as the rows do.
        skew, dominant = mean.skew * observed_share, mean.dominant / observed_share**2
    return replace(mean, variance=variance, df=df, skew=skew, dominant=dominant)
