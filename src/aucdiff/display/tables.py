"""The tables of areas and of differences, cut to a number of rows."""

from collections.abc import Callable

from aucdiff.data.wording import counted
from aucdiff.display.document import Group, Table
from aucdiff.display.phrasing import percent, probability
from aucdiff.display.view import Gap, View

# A heading, and under it each row's name and gap.
_Gaps = list[tuple[str, list[tuple[str, Gap]]]]


def areas_table(view: View, most_rows: int) -> Table:
    models = min(len(view.models), most_rows)
    groups = []
    for dataset, class_index in view.places(max(most_rows // (models + 1), 1)):
        wheres = [(dataset, class_index, metric) for metric in range(len(view.metrics))]
        rows = []
        for model in view.ranking(wheres[0])[:models]:
            cells = [(view.area(model, w), view.area_interval(model, w)) for w in wheres]
            rows.append([view.models[model], *(cell for both in cells for cell in both)])
        chance = [cell for w in wheres for cell in (view.number(view.baselines[w]), "")]
        groups.append(Group(_sizes(view, dataset, class_index), [*rows, ["(chance)", *chance]]))
    columns = [column for metric in view.metrics for column in (metric, view.interval)]
    total = len(view.models) * view.dataset_count * view.class_count
    left_out = _left_out(models * len(groups), total, "areas")
    return Table("Areas", ["model", *columns], groups, left_out)


def _sizes(view: View, dataset: int, class_index: int) -> str:
    place = view.place(dataset, class_index)
    if not place or (view.design.classes and class_index == view.main_class):
        return place
    positives, negatives = map(int, view.rows[dataset, class_index])
    return f"{place}: {counted(positives, 'positive')}, {counted(negatives, 'negative')}"


def differences_table(view: View, most_rows: int) -> Table:
    places = view.dataset_count * view.class_count
    arrange = _by_model if places == 1 else _by_place
    metrics = range(len(view.metrics))
    gaps = [group for m in metrics for group in arrange(view, m, most_rows // len(metrics))]
    cells = _cells(view)
    groups = [
        Group(heading, [[label, *(cell(gap) for cell in cells.values())] for label, gap in rows])
        for heading, rows in gaps
    ]
    shown = [gap for _, rows in gaps for _, gap in rows]
    footnotes = _explanations(view, shown, list(cells))
    footnotes += _left_out(len(shown), len(view.pairs) * places * len(metrics), "differences")
    return Table("Differences", ["model" if places == 1 else "where", *cells], groups, footnotes)


def _by_model(view: View, metric: int, most_rows: int) -> _Gaps:
    """Each model minus the reference, or minus those below it; if that is too many, the best."""
    where, names = (0, 0, metric), view.models
    contests = view.contests(where)
    if view.reference is not None:
        reference, others = contests[0]
        rows = [(names[model], view.gap(model, reference, where)) for model in others[:most_rows]]
        return [(f"{view.metrics[metric]}, minus that of {names[reference]}", rows)]
    return [
        (
            f"{view.metrics[metric]} of {names[model]}",
            [
                (f"minus {names[other]}", view.gap(model, other, where))
                for other in others[:most_rows]
            ],
        )
        for model, others in (contests if len(view.pairs) <= most_rows else contests[:1])
    ]


def _by_place(view: View, metric: int, most_rows: int) -> _Gaps:
    """Each pair in each data set and class; if that is too many, the best model's pairs first."""
    pair_count = len(view.pairs)
    if pair_count * view.dataset_count * view.class_count > most_rows:
        pair_count = min(len(view.models) - 1, most_rows)
    places = view.places(most_rows // pair_count)
    return [
        (
            f"{view.metrics[metric]}: {view.models[first]} minus {view.models[second]}",
            [(view.place(*place), view.gap(first, second, (*place, metric))) for place in places],
        )
        for first, second in view.ordered_pairs((slice(None), view.main_class, metric), pair_count)
    ]


def _cells(view: View) -> dict[str, Callable[[Gap], str]]:
    cells: dict[str, Callable[[Gap], str]] = {
        "gap": lambda gap: view.number(gap.difference),
        view.interval: lambda gap: view.span(gap.lower, gap.upper),
        "adj. p" if view.adjusted else "p": lambda gap: probability(gap.p_adjusted, view.alpha),
        "detectable": lambda gap: view.number(gap.detectable),
    }
    if view.settings.margin is not None and view.reference is not None:
        cells["p not worse"] = lambda gap: probability(gap.p_not_worse, view.alpha)
    cells["verdict"] = lambda gap: gap.verdict + "*" * gap.disagrees
    return cells


def _explanations(view: View, shown: list[Gap], columns: list[str]) -> list[str]:
    margin = view.settings.margin
    footnotes = [
        f"detectable: the smallest true gap that data like these would show "
        f"{percent(view.settings.power)} of the time, in a test of one pair. Inconclusive does "
        "not mean alike: a smaller gap may well exist."
    ]
    if margin is not None:
        footnotes.append(f"equivalent: the gap is shown to be under {margin:g}, either way.")
    if "p not worse" in columns:
        footnotes.append(f"p not worse: below {view.alpha:.3g}, it rules out a loss of {margin:g}.")
    if any(gap.disagrees for gap in shown):
        reason = f", which allows for comparing {len(view.pairs):,} pairs" * view.adjusted
        footnotes.append(
            "* The interval and the test disagree on whether the gap could be 0. The interval is "
            f"for its pair alone. The verdict follows the p-value{reason}."
        )
    return footnotes


def _left_out(shown: int, total: int, table: str) -> list[str]:
    if shown == total:
        return []
    return [
        f"{shown:,} of {total:,} rows are shown. All are in .{table}, and in the command's "
        "--format json or csv."
    ]
