"""The study behind some predictions, and what in it should make a reader look twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from aucdiff.array_types import Flags, Indexes, Scores
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.data.wording import listed, shown
from aucdiff.inference.analysis import Analysis
from aucdiff.inference.designs.folds import FoldDesign, distinct_by_dataset
from aucdiff.inference.estimates import all_pairs
from aucdiff.inference.intervals.evidence import Evidence
from aucdiff.inference.problems import places, sampled_units
from aucdiff.metrics.metric import Metric
from aucdiff.predictions import Predictions
from aucdiff.results.layout import Layout

# The coverage study reaches down to these sizes.
FEWEST_STUDIED = 10
FEWEST_ROWS_STUDIED = 30  # where there are no classes
FEWEST_CLUSTERS_STUDIED = 15
FEWEST_REPLICATES_STUDIED = 3
FEWEST_DATASETS_STUDIED = 5
BELOW_CHANCE = "Clearly below chance"
_GLANCE, _COPIES_NAMED = 16, 3


@dataclass(frozen=True)
class Study:
    """What was compared, and under which design."""

    models: tuple[str, ...]
    rows: int  # distinct rows over all data sets; 0 from a table of results
    positive: object = None
    outcome: str = ""  # the name of the labels' column
    bare_outcome: Outcome | None = None  # for its kind and words; none from a table of results
    reading: str = ""  # each column's role, and how rows were paired
    dropped: int = 0  # rows left out
    # For each file: "name", "rows" and "sha256". Hashing waits until it is asked for.
    inputs: Callable[[], list[dict[str, object]]] = list
    sources: tuple[str, ...] = ()  # files that no output may replace
    datasets: tuple[object, ...] = ()
    datasets_share_ids: Callable[[], bool] = bool
    slices: tuple[str, ...] = ()  # "all", then "country=DE" and so on
    classes: tuple[object, ...] = ()  # without "macro" and "all"
    several_labels: bool = False  # `classes` are labels of their own
    folds: int = 0  # the most that a data set has
    resampling: Literal["", "k-fold", "repeated k-fold", "resamples"] = ""
    clusters: int = 0
    weighted: bool = False
    groups: int = 0  # metrics were taken within these
    replicates: Mapping[str, int] = field(default_factory=dict)  # by model; 1 for a fixed one
    paired_replicates: bool = False
    imputations: int = 0
    horizons: tuple[float, ...] = ()
    from_results: bool = False  # from metric values, not predictions


def side_of_benchmark(evidence: Evidence, level: float) -> Indexes:
    """1 or -1 where a value is clearly above or below its ideal, or else its baseline in merit."""
    (lower, upper), metric = evidence.limits(level), evidence.estimates.metric
    benchmark = evidence.estimates.baseline if metric.ideal is None else metric.ideal
    # A constant score is at chance, whatever its last digit says.
    has_units = metric.range == (0, np.inf)
    rounding = 1e-12 * (np.abs(benchmark) if has_units else 1.0)
    side = (lower > benchmark + rounding).astype(int) - (upper < benchmark - rounding)
    return int(metric.sign) * side


def below_chance(evidence: Evidence, level: float) -> Flags:
    """Where a [model, place, class] value is clearly worse than the baseline."""
    estimates, metric = evidence.estimates, evidence.estimates.metric
    lead = metric.sign * (estimates.models.value - estimates.baseline)
    is_below = (lead < 0) & (metric.best != "ideal")
    return is_below & (side_of_benchmark(evidence, level) < 0) if is_below.any() else is_below


def cautions(
    evidence: Sequence[Evidence], layout: Layout, level: float, outcome: Outcome
) -> list[str]:
    """Models that rank below chance, and samples too thin to trust."""
    notes = []
    for own in [own for own in evidence if own.estimates.metric.needs == "ranks"][:1]:
        if np.count_nonzero(below := below_chance(own, level) & layout.is_whole):
            axes = [{"model": layout.models}, layout.places, layout.class_axis(below.shape[2])]
            notes.append(f"{BELOW_CHANCE}: {places(axes, below)}. {outcome.how_to_turn()}")
    notes += _copies(evidence, layout)
    fullest = max((own.estimates for own in evidence), key=lambda own: own.rows.shape[1])
    fewest = np.minimum(fullest.rows[..., 0], fullest.rows[..., 1])
    least, nouns = FEWEST_STUDIED, f"{outcome.words.positive}s or {outcome.words.negative}s"
    if not outcome.has_classes:
        fewest, least, nouns = fullest.rows.sum(axis=-1), FEWEST_ROWS_STUDIED, "rows"
    is_untested: Flags = np.zeros(fewest.shape, bool)
    if "slice" in layout.places:
        is_untested = np.isnan(fullest.models.variance).all(axis=(0, 2)).reshape(-1, 1)
        is_untested &= ~layout.is_whole
        if is_untested.any():
            notes.append(f"Too small to test: {places([layout.places], is_untested[:, 0])}.")
    if np.count_nonzero(thin := (fewest > 0) & (fewest < least) & ~is_untested):
        where = places([layout.places, layout.class_axis(fullest.baseline.shape[1])], thin)
        notes.append(
            f"There are fewer than {least} {nouns}"
            f"{f' in {where}' if where else ''}, so those intervals and p-values are rough."
        )
    return notes


def _copies(evidence: Sequence[Evidence], layout: Layout) -> list[str]:
    """The first few pairs that are copies for every metric, in every place."""
    ranking = [own.estimates for own in evidence if own.estimates.metric.best != "ideal"]
    flags = [own.is_copy for own in ranking if own.is_copy is not None]
    if not flags or len(flags) < len(ranking):
        return []
    is_whole = layout.is_whole[:, 0].repeat(len(ranking[0].rows) // len(layout.is_whole))
    is_copy = np.all([own[:, is_whole].all(axis=(1, 2)) for own in flags], axis=0)
    rows = int(ranking[0].rows[is_whole].sum(axis=2).max(axis=1).sum())
    limit = ", nor changes a score by more than 0.01"
    if all(own.metric.needs == "ranks" for own in ranking):
        limit = ""
    return [
        f"Of {shown(layout.models[a])} and {shown(layout.models[b])}, one is a copy on all "
        f"{rows:,} rows: it moves no row by more than 1% in rank{limit}."
        for a, b in ranking[0].pairs[is_copy][:_COPIES_NAMED]
    ]


def few_units(count: int, noun: str) -> list[str]:
    if count >= FEWEST_CLUSTERS_STUDIED:
        return []
    return [f"With only {count} {noun}, intervals and p-values are rough."]


def few_replicates(study: Study) -> list[str]:
    notes = []
    if few := [m for m, count in study.replicates.items() if 1 < count < FEWEST_REPLICATES_STUDIED]:
        notes.append(
            f"With only 2 replicates of {listed(few)}, their spread is hardly known, so intervals "
            f"are wide and rough. Use at least {FEWEST_REPLICATES_STUDIED}."
        )
    if fixed := [model for model, count in study.replicates.items() if count == 1]:
        notes.append(
            f"There is one replicate of {listed(fixed)}, which is taken as fixed: the result "
            "speaks of those very scores, and not of another seed or reader."
        )
    return notes


def distinct_scores(scores: Scores) -> int:
    """1, 2, or 3 for any more. A glance at the first rows nearly always settles it."""
    if len(set(scores[:_GLANCE].tolist())) > 2:
        return 3
    low, high = scores.min(), scores.max()
    return 1 if low == high else 2 if ((scores == low) | (scores == high)).all() else 3


def coarse_models(distinct: Mapping[str, int], metrics: Sequence[Metric]) -> list[str]:
    """Notes on the models with only one or two distinct scores, where their ranking is judged."""
    if not any(metric.needs == "ranks" for metric in metrics):
        return []
    endings = {
        1: "gives every row the same score, so it ranks at chance.",
        2: "has only two distinct scores. If they are predicted classes, give probabilities "
        "instead: areas understate such a model.",
    }
    return [f"Model {shown(model)} {endings[n]}" for model, n in distinct.items() if n in endings]


def study_of(analysis: Analysis) -> Study:
    predictions, problems, folds = analysis.predictions, analysis.problems, analysis.folds
    rows, replicates, outcome = len(problems.labels), analysis.replicates, predictions.outcome
    if folds is not None:
        held_out = np.add.reduceat(np.diff(problems.bounds), folds.starts)
        rows = int(np.round(held_out / folds.repeats).sum())
    return Study(
        models=predictions.models,
        rows=rows,
        positive=predictions.positive,
        outcome=outcome.name,
        bare_outcome=outcome,
        reading=predictions.reading,
        dropped=predictions.dropped,
        inputs=predictions.inputs,
        sources=predictions.sources,
        datasets=() if predictions.dataset is None else tuple(predictions.dataset.names.tolist()),
        datasets_share_ids=partial(_datasets_share_ids, predictions),
        slices=analysis.slice_names,
        classes=predictions.classes or (),
        several_labels=predictions.several_labels,
        folds=0 if folds is None else int(folds.folds.max()),
        resampling="" if folds is None else _resampling(predictions, folds),
        clusters=0 if predictions.cluster is None else len(predictions.cluster.names),
        weighted=predictions.weights is not None,
        groups=0 if predictions.within is None else len(predictions.within.names),
        replicates={model: len(own) for model, own in (predictions.replicates or {}).items()},
        imputations=0 if predictions.imputation is None else len(predictions.imputation.names),
        horizons=outcome.horizons,
        paired_replicates=replicates is not None
        and len(replicates.paired(all_pairs(len(replicates.members)))) > 0,
    )


def notes_on_study(analysis: Analysis, study: Study) -> list[str]:
    predictions = analysis.predictions
    notes = []
    if predictions.outcome.has_classes:
        distinct = {
            name: max(map(distinct_scores, own)) for name, own in predictions.scores.items()
        }
        notes += coarse_models(distinct, analysis.metrics)
    notes += few_replicates(study)
    if (units := sampled_units(predictions)) is not None:
        fewest = int(distinct_by_dataset(units, predictions.dataset).min())
        notes += few_units(fewest, "clusters" if units is predictions.cluster else "groups")
    return notes


def _resampling(
    predictions: Predictions, folds: FoldDesign
) -> Literal["k-fold", "repeated k-fold", "resamples"]:
    """Repeats of k-fold hold every row out equally often; bootstraps and hold-outs do not."""
    if folds.repeats.max() == 1:
        return "k-fold"
    if predictions.row_id is None:
        return "repeated k-fold" if predictions.folds_per_repeat else "resamples"
    is_even = (folds.repeats % 1 == 0).all()
    if predictions.dataset is None:
        is_even = np.ptp(predictions.row_id.sizes()) == 0
    return "repeated k-fold" if is_even else "resamples"


def _datasets_share_ids(predictions: Predictions) -> bool:
    return any(
        distinct_by_dataset(ids, predictions.dataset).sum() > len(ids.names)
        for ids in (predictions.row_id, predictions.cluster, predictions.within)
        if ids is not None
    )
