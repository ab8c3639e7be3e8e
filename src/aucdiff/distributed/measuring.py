"""The whole computation: the passes of each family of metrics, any shuffle, and the comparison."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from aucdiff.array_types import Floats
from aucdiff.comparison.compare import comparison_from
from aucdiff.comparison.result import Comparison
from aucdiff.data.wording import shown
from aucdiff.distributed.lookup import bound_moves, route_ranking, trace_curves
from aucdiff.distributed.partitions import CleanRows, Plan
from aucdiff.distributed.passes import Driver, Job, Measuring, MomentSums, drive, joint, together
from aucdiff.distributed.shuffle import measure_by_shuffle, ordered_alike, task_groups
from aucdiff.distributed.source import Source
from aucdiff.inference.copies import MOST_RANK_MOVE, with_moves
from aucdiff.inference.designs.one_test_set import on_test_sets
from aucdiff.inference.estimates import Contrasts
from aucdiff.inference.pipeline import notes_on_values
from aucdiff.metrics import from_fit, suitability
from aucdiff.metrics.from_errors import ErrorMetric, ErrorSums, batch_from_errors, sum_errors
from aucdiff.metrics.from_fit import FitMetric, Outline, Solution
from aucdiff.metrics.from_means import MeanMetric, TermSums, batch_from_sums, sum_terms
from aucdiff.metrics.from_ranking import RankingMetric
from aucdiff.metrics.metric import Influences, Metric, MetricValues, TermInfluences
from aucdiff.metrics.registry import by_term
from aucdiff.results.layout import Layout
from aucdiff.results.settings import Settings
from aucdiff.results.study import coarse_models
from aucdiff.results.tables import Measurements, Tables, check_table_size


def compare_partitions(
    source: Source,
    settings: Settings,
    task_rows: int | None = None,
    table_memory: int | None = None,
) -> Comparison:
    models, outcome = source.study.models, source.outcome
    check_table_size(len(models) * (len(models) - 1) // 2, way_out="")
    _check_scores(source, settings.metrics)
    metrics = [metric.for_outcome(outcome) for metric in settings.metrics]
    pairs = settings.every_pair(models)
    rule = MomentSums(Contrasts(len(models), pairs), settings.is_classic)
    has_both_classes = source.rows.sum(axis=0).all()
    if not has_both_classes and any(metric.strata != "any" for metric in metrics):
        drive(source, rule.count_rows(metrics))  # before a class's scores are looked for

    ranked = [metric for metric in metrics if isinstance(metric, RankingMetric)]
    drivers, shuffled = route_ranking(source, rule, ranked, table_memory)
    drivers += [_from_means(source.plan, rule, sharing) for sharing in by_term(metrics)]
    if errors := [metric for metric in metrics if isinstance(metric, ErrorMetric)]:
        drivers.append(_from_errors(source.plan, rule, errors))
    if fitted := [metric for metric in metrics if isinstance(metric, FitMetric)]:
        drivers.append(_from_fits(rule, fitted, len(models)))
    others: list[Driver[object]] = [
        rule.count_rows(metrics),  # first, since the others go on from its counts
        trace_curves(source),
        bound_moves(source, pairs),
    ]
    _, curves, moves, *found = drive(source, together([*others, *drivers]))
    groups = task_groups(source, task_rows)
    if shuffled:
        found.append(measure_by_shuffle(source, rule, shuffled, groups))
    by_name = {own.metric.name: own for own in chain(*found)}
    measured = [by_name[metric.name] for metric in metrics]

    in_rank, in_score, may_be_alike = moves
    if may_be_alike.any():
        suspects = np.flatnonzero(may_be_alike)
        in_rank[suspects[ordered_alike(source, pairs[suspects], groups)]] = 0
    estimates = [on_test_sets(own, rule.counts, pairs, rule.classic) for own in measured]
    if (in_rank <= MOST_RANK_MOVE).any():
        by_pair = (in_rank[:, None, None], in_score[:, None, None])
        estimates = [with_moves(own, *by_pair) for own in estimates]
    layout = Layout(models, {}, has_sides=outcome.has_classes)
    return comparison_from(
        Tables(Measurements(estimates), layout, settings),
        source.study,
        input_notes=source.notes,
        omissions=notes_on_values(measured, rule.counts.sizes, [{"model": models}, {}, {}]),
        study_notes=coarse_models(source.distinct, metrics),
        curves=curves and curves(rule.counts, settings.level).copy,
        obstacles=source.obstacles_against(settings.reference) if settings.reference else (),
    )


def _check_scores(source: Source, metrics: Sequence[Metric]) -> None:
    for metric in metrics:
        suitability.check_outcome(metric, source.outcome)
        suitability.require_countable_rows(metric, source.study.weighted, source.study.rows)
        for model, scale in source.plan.scales.items():
            what = f"model {shown(model)}"
            suitability.require_plain_scores(metric, what, scale.turned, scale.ends is not None)
            suitability.require_probabilities(metric, what, *source.extremes[model])


def _from_means(plan: Plan, rule: MomentSums, metrics: Sequence[MeanMetric]) -> Measuring:
    """For metrics that share a term, which one pass adds up."""
    term = metrics[0].term
    total = yield Job(lambda rows: sum_terms(term, plan.scored(rows)), TermSums.merged)
    batch = batch_from_sums(metrics, total, terms=np.empty((0, 0)))

    def influences(rows: CleanRows) -> TermInfluences:
        terms = np.empty((len(rows.scores), len(rows.is_positive)))
        sum_terms(term, plan.scored(rows), terms)
        assert isinstance(batch.influences, TermInfluences)
        return batch.influences._replace(terms=terms)

    return (yield from rule.measure(metrics, batch.findings, influences))


def _from_errors(plan: Plan, rule: MomentSums, metrics: Sequence[ErrorMetric]) -> Measuring:
    """A best constant that is a quantile would take a sort, so it gives no baseline here."""
    total = yield Job(lambda rows: sum_errors(plan.scored(rows)), ErrorSums.merged)

    def influences(rows: CleanRows) -> Influences:
        assert rows.observed is not None
        found = batch_from_errors(metrics, total, (np.array(rows.scores, float), rows.observed))
        assert found.influences is not None
        return found.influences

    findings = batch_from_errors(metrics, total, None).findings
    return (yield from rule.measure(metrics, findings, influences))


def _from_fits(rule: MomentSums, metrics: Sequence[FitMetric], models: int) -> Measuring:
    outlines: list[Outline] = yield joint([_outline_job(model) for model in range(models)])
    found = yield from together([_from_fit(rule, metric, outlines) for metric in metrics])
    return list(chain(*found))


def _outline_job(model: int) -> Job:
    return Job(
        lambda rows: from_fit.outline(rows.is_positive, rows.scores[model], rows.weights),
        lambda *both: from_fit.merged(both),
    )


def _from_fit(rule: MomentSums, metric: FitMetric, outlines: list[Outline]) -> Measuring:
    solutions: list[Solution] = yield from together(
        [_solve(metric, model, outline) for model, outline in enumerate(outlines)]
    )
    findings = MetricValues(
        np.array([[own.value] for own in solutions]),
        np.array([[own.influence_bound] for own in solutions]),
        capped_rows=np.array([own.left_out for own in outlines]),
    )

    def influences(rows: CleanRows) -> TermInfluences:
        by_model = [
            from_fit.part_influences(metric, solution, rows.is_positive, scores)
            for solution, scores in zip(solutions, rows.scores, strict=True)
        ]
        return TermInfluences.as_given(np.array(by_model), 1)

    return (yield from rule.measure([metric], [findings], influences))


def _solve(metric: FitMetric, model: int, outline: Outline) -> Driver[Solution]:
    """A pass for each step of Newton's method. The solver cannot wait, so it is run again."""
    known: dict[bytes, Floats] = {}

    def sums(at: Floats, rows: CleanRows) -> Floats:
        return from_fit.part_sums(metric, at, rows.is_positive, rows.scores[model], rows.weights)

    def recalled(at: Floats) -> Floats:
        if at.tobytes() not in known:
            raise _UnknownSumsError(at.copy())
        return known[at.tobytes()]

    while True:
        try:
            return from_fit.solve(metric, outline, recalled)
        except _UnknownSumsError as unknown:
            (at,) = unknown.args
        known[at.tobytes()] = yield Job(partial(sums, at))


class _UnknownSumsError(Exception):
    """The solver asks for the sums at coefficients that have not had their pass."""
