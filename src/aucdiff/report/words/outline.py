"""What is said about a comparison, in the order that it is said. Every format renders this."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from aucdiff.errors import for_command
from aucdiff.report.document import Document, Fold, Section, Table, section, several, visible
from aucdiff.report.view import MOST_FOR_ALL_PAIRS, View, Views
from aucdiff.report.words import cutoffs, follow_up, methods, remarks, tables, validation, verdicts
from aucdiff.results.gate import Gate
from aucdiff.results.study import BELOW_CHANCE

MODELS_IN_BRIEF = 10
_REASONS_IN_BRIEF, _LEADING_FINDINGS = 3, 2


def content(
    views: Views, gate: Gate | None = None, *, folded: bool = True, for_paper: bool = False
) -> Document:
    """The whole report. `folded` adds detail that only a format which can hide it should show."""
    main, apart, places = views.main, views.apart, views.main.leading_places
    # In a paper, the detectable gap would read as power worked out after the fact.
    planning = not (for_paper or (gate is not None and gate.met))
    board = tables.leaderboard(main, places, range(len(main.metrics))) if places else None
    sections = []
    if views.cutoffs is not None:
        board = cutoffs.table(main, views.cutoffs)
        if main.has_pairs:
            sections.append(section("cutoff_gaps", cutoffs.gap_table(views.rates, views.cutoffs)))
    if apart.follow_up:
        sections.append(section("follow_up", follow_up.table(apart)))
    if views.validation is not None:
        decisions = validation.decision_table(main, views.validation)
        sections.append(Section("validation", "Validation", decisions))
    if places and main.has_pairs:
        sections.append(_gaps(main, folded, planning))
    if main.results.is_pooled:
        sections.append(section("pooled", tables.spread_table(main)))
    if views.results.replicates is not None:
        sections.append(section("replicates", tables.replicate_table(apart)))
    for key, view in views.broken_down.items():
        table = tables.overview(view, key, has_bold=folded or for_paper)
        # The headline or a finding has counted over the other places.
        tallies = verdicts.tallies(view, key) if key == "class_name" or view is not main else []
        folds = tables.details(view, key, planning=planning) if folded else []
        sections.append(Section(key, table.title, table, tallies, folds))
    if apart.between_slices:
        sections.append(section("between_slices", tables.between_slices_table(apart)))
    whole, about = _opening(views, gate, planning), methods.background(views)
    return replace(whole, leaderboard=board, sections=sections, background=about)


def brief(
    views: Views, gate: Gate | None, fits: Callable[[Document], bool], verbose: str
) -> Document:
    """The gate and the verdict, and then as much else as `fits`, by how much it matters.

    `verbose` is how its reader asks for the rest.
    """
    main, whole = views.main, _opening(views, gate, gate is None or not gate.met, most_reasons=1)
    closing = {"Data": methods.data(views.apart), "More": verbose}
    document = replace(whole, findings=[], notes=[], background=closing)

    def add(options: Iterable[Document]) -> None:
        """The first that fits, if any."""
        nonlocal document
        document = next(filter(fits, options), document)

    def add_table(key: str, options: Iterable[Table]) -> None:
        shown = (t for t in options if main.options.margins or not tables.is_inconclusive(t))
        add(replace(document, sections=[*document.sections, section(key, t)]) for t in shown)

    if gate is not None:
        add([replace(document, gate=verdicts.gate_words(views.apart, gate, _REASONS_IN_BRIEF))])
    places = main.leading_places
    if (found := views.cutoffs) is not None:
        document = replace(document, leaderboard=cutoffs.table(main, found, 1, brief=True))
        if main.has_pairs:
            gaps = cutoffs.brief_gap_table(main, views.rates, found)
            add([replace(document, sections=[section("cutoff_gaps", gaps)])])
        boards = (cutoffs.table(main, found, groups, brief=True) for groups in (3, 2))
        add(replace(document, leaderboard=board) for board in boards)
    elif places:
        metrics = main.featured if main.validating else list(range(len(main.metrics)))
        boards = (tables.leaderboard(main, places, m, MODELS_IN_BRIEF) for m in _fewer(metrics))
        add(replace(document, leaderboard=board) for board in boards)
    for finding in whole.findings[:_LEADING_FINDINGS]:
        add([replace(document, findings=[*document.findings, finding])])
    for note in whole.notes:
        add([replace(document, notes=[*document.notes, note])])
    ranked = [metric for metric in tables.tested_metrics(main) if metric in main.featured]
    # The headline has said all of a single gap.
    is_said = len(main.models) == 2 and len(ranked) * len(places) == 1
    if places and document.leaderboard and main.has_pairs and not is_said:
        options = (tables.gap_table(main, places, m, MODELS_IN_BRIEF, 0) for m in _fewer(ranked))
        add_table("gaps", options)
    if views.results.replicates is not None:
        add_table("replicates", [tables.replicate_table(views.apart, brief=True)])
    for finding in whole.findings[_LEADING_FINDINGS:]:
        add([replace(document, findings=[*document.findings, finding])])
    for key, view in views.broken_down.items():
        if key != "horizon" or document.leaderboard is None:
            add_table(key, [tables.overview(view, key, tables.FEW_PLACES)])
    left_out = len(whole.notes) - len(document.notes)
    rest = f"the rest, with {several(left_out, 'more note')}" if left_out else "the rest"
    return replace(document, background={**closing, "More": f"{verbose} has {rest}."})


def _fewer(metrics: list[int]) -> list[list[int]]:
    """All, and then ever fewer of the first."""
    return [metrics, *(metrics[:count] for count in (12, 6, 4, 3, 2, 1) if count < len(metrics))]


def _opening(views: Views, gate: Gate | None, planning: bool, most_reasons: int = 10) -> Document:
    """All but the tables and the background."""
    main = views.main
    if views.cutoffs is not None:
        verdict = cutoffs.verdict(main, views.rates, views.cutoffs)
    elif views.validation is not None:
        verdict = validation.verdict(main, views.validation)
    else:
        verdict = [verdicts.headline(main)]
    notes = dict.fromkeys([*views.results.notes, *main.results.notes])
    return Document(
        title=methods.title(views),
        gate=None if gate is None else verdicts.gate_words(views.apart, gate, most_reasons),
        verdict=verdicts.turned_scores(main) + verdict,
        findings=[verdicts.headline(main)] if views.cutoffs else _findings(views, gate, planning),
        # The verdict speaks of models below chance.
        notes=[visible(note) for note in notes if not note.startswith(BELOW_CHANCE)],
    )


def _findings(views: Views, gate: Gate | None, planning: bool) -> list[str]:
    """The weightiest first."""
    main, parts = views.main, views.broken_down
    sentences = follow_up.observed_and_predicted(main)
    if views.validation is None:
        sentences += remarks.no_skill(main)
    else:
        sentences += validation.findings(main, views.validation)
    if main.reference is not None:  # a gate judges the slices of each data set
        sentences += remarks.weak_slices(views.apart)
    elif not main.validating:
        sentences += remarks.weak_slices(main)
    for key, view in parts.items():
        if key in ("slice", "class_name") or view is not main:
            sentences += remarks.turned_parts(view, key)
    if gate is None:  # which has answered that
        sentences += remarks.margins(main)
    sentences += remarks.new_dataset(main) + remarks.alone_right(main)
    if main.validating:
        return sentences + remarks.replicate_share(views.apart)
    sentences += verdicts.other_answers(main)
    for key, view in parts.items():
        if key == "class_name" or (key != "horizon" and not main.has_pairs):
            sentences += remarks.weakest(view, key)
    sentences += remarks.between_slices(main, [main.subject])[0]
    sentences += remarks.replicate_share(views.apart)
    return sentences + remarks.detectable(main) if planning else sentences


def _gaps(view: View, folded: bool, planning: bool) -> Section:
    metrics, places, count = tables.tested_metrics(view), view.leading_places, len(view.models)
    if view.validating and count > 2:
        metrics = [metric for metric in view.featured if metric in metrics]
    table, folds = tables.gap_table(view, places, metrics, planning=planning), []
    if folded and view.reference is None and count > MOST_FOR_ALL_PAIRS and not view.by_leader:
        whole = tables.gap_table(view, places, metrics, all_up_to=count, planning=planning)
        folds = [Fold("All pairs", "", [whole])]
    return Section("gaps", table.title, table, folds=folds)


def with_methods(views: Views, gate: Gate | None, *, folded: bool) -> Document:
    """For the formats that have no place of their own for the methods paragraph."""
    document = content(views, gate, folded=folded)
    paragraph, _ = methods.methods_paragraph(views, gate)
    return replace(document, background={**document.background, "Methods": paragraph})


def for_readers(document: Document) -> Document:
    """Without the notes' advice on options, which is for whoever runs the program."""
    notes = []
    for note in document.notes:
        first, *rest = re.split(r"(?<=\.) (?=[A-Z])", note)
        kept = [for_command(first), *(text for text in rest if for_command(text) == text)]
        notes.append(" ".join(kept).replace("`", ""))
    return replace(document, notes=notes)
