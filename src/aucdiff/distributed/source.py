"""Partitions that are known to be sound, with all that later passes need to know of them."""

import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import dask
import numpy as np
from dask.delayed import Delayed

from aucdiff.data.checking import columns_named
from aucdiff.data.labels import require_rows
from aucdiff.data.numbers import Numbers, gap_notes, lacking_sentence
from aucdiff.data.options import Request, check_models
from aucdiff.data.outcomes.classes import Binary
from aucdiff.data.outcomes.graded import Graded
from aucdiff.data.outcomes.numeric import Numeric
from aucdiff.data.outcomes.outcome import Outcome
from aucdiff.data.rows import Origin, records_of
from aucdiff.data.wording import option, shown
from aucdiff.distributed.partitions import CleanRows, Partitioned, Plan, Scale, Selection, ordinals
from aucdiff.distributed.survey import ChosenColumns, Survey, choose_columns, survey
from aucdiff.errors import InputError
from aucdiff.reading.columns import find_columns
from aucdiff.reading.request import Wanted
from aucdiff.reading.roles.models import ModelColumns
from aucdiff.reading.roles.profiles import hint_of
from aucdiff.results.study import Study

Compute = Callable[[list[Delayed]], list]

_SAMPLED_IN_ALL, _SAMPLED_CELLS = 200_000, 4_000_000
# Enough to make ranges of scores even to within about 6%.
_FEWEST_SAMPLED = 256
_UNCOMMON_SCORES = 2**25


@dataclass
class Source:
    partitions: list[Delayed]  # as read; `plan.clean` makes CleanRows of each
    compute: Compute
    plan: Plan
    study: Study
    outcome: Outcome  # without its rows
    rows: np.ndarray  # [partition, (positives, negatives)] that count
    samples: list[CleanRows]
    uncommon: list[CleanRows | None]  # each partition's rows of the rarer labels, if they are few
    extremes: dict[str, list[float]]  # the least and the greatest score, in the user's units
    distinct: dict[str, int]  # 1, 2, or 3 for any more
    notes: list[str]
    doubts: tuple[str, ...]
    gaps: Counter[tuple[str, str]]

    def obstacles_against(self, reference: str) -> tuple[str, ...]:
        lacking = {m: self.gaps[m, m] - self.gaps[m, reference] for m in self.study.models}
        return self.doubts + tuple(
            lacking_sentence(m, count) for m, count in lacking.items() if count
        )


def surveyed(data: Partitioned, request: Request, compute: Compute) -> Source:
    """Takes one pass over clean data, and two where the first guess at the selection was wrong."""
    roles = find_columns(data.names, request.roles, data.source)
    kept = Wanted(request).positions(data.names, data.source, data.has_fractions)
    names = [data.names[k] for k in kept]
    taken = {name for own in roles.values() for name in own}
    likely = [
        data.names[k]
        for k in kept
        if data.names[k] not in taken
        and hint_of(data.names[k]) != "weights"
        and data.has_fractions(k)
    ]
    guess = Selection(
        roles.get("label", (None,))[0],
        {name: ModelColumns("scores", (name,)) for name in roles.get("scores", likely[:100])},
        roles.get("weights", (None,))[0],
        request.rules,
    )
    partitions = data.read(names)
    surveys = _surveys(partitions, guess, len(names), compute)
    require_rows(sum(part.rows for part in surveys))
    if any(part.rows and part.sample is None for part in surveys):
        _refuse_faults(surveys, partitions, guess, compute)
    unread = [name for name in data.names if name not in set(names)]
    choice = choose_columns(surveys, guess, roles, request, data.source, unread)
    check_models(len(choice.selection.models))
    chosen = choice.selection
    narrow = partitions if set(chosen.columns) == set(names) else data.read(chosen.columns)
    guessed_right = chosen == guess and list(chosen.models) == list(guess.models)
    # Dask may join small files otherwise, once it knows that fewer columns are needed.
    if not guessed_right or len(narrow) != len(partitions):
        surveys = _surveys(narrow, chosen, len(chosen.columns), compute)
    _refuse_faults(surveys, narrow, chosen, compute)
    origins = data.origins([part.rows for part in surveys])
    return _source(narrow, compute, surveys, choice, origins)


def _surveys(
    partitions: list[Delayed], selection: Selection, width: int, compute: Compute
) -> list[Survey]:
    sampled = max(_FEWEST_SAMPLED, min(_SAMPLED_IN_ALL, _SAMPLED_CELLS // width) // len(partitions))
    most_uncommon = _UNCOMMON_SCORES // len(partitions) // max(len(selection.models), 1)
    look = dask.delayed(
        partial(survey, selection=selection, sampled=sampled, most_uncommon=most_uncommon),
        name="survey-" + uuid.uuid4().hex,
    )
    return list(compute([look(part, number=number) for number, part in enumerate(partitions)]))


def _refuse_faults(
    surveys: list[Survey], partitions: list[Delayed], selection: Selection, compute: Compute
) -> None:
    faulty = [number for number, part in enumerate(surveys) if part.fault]
    if not faulty:
        return
    # Only now is it known where the partition starts, so look again for the row's index.
    before = sum(part.rows for part in surveys[: faulty[0]])
    look = partial(survey, selection=selection, number=0, rows_before=before)
    (again,) = compute([dask.delayed(look)(partitions[faulty[0]])])
    message = str(again.fault or surveys[faulty[0]].fault)
    if len(faulty) > 1:
        message += f" That is in the first of {len(faulty):,} partitions with a fault."
    raise InputError(message)


def _source(
    partitions: list[Delayed],
    compute: Compute,
    surveys: list[Survey],
    choice: ChosenColumns,
    origins: list[Origin],
) -> Source:
    """Applies the checks that no one partition could."""
    models, rules = list(choice.selection.models), choice.selection.rules
    gaps = sum((part.gaps for part in surveys), Counter[tuple[str, str]]())
    counted, kept = sum(part.counted for part in surveys), sum(part.kept for part in surveys)
    lacking = sum((part.lacking for part in surveys), Counter[str]())
    notes = [*choice.layout.notes(), *choice.notes, *gap_notes(lacking, counted, kept)]
    extremes = {model: _extremes(surveys, model) for model in models}
    outcome = _outcome(choice, surveys, extremes)
    rows, flags, weighed = np.zeros((len(surveys), 2), np.int64), [], []
    for own, part in zip(rows, surveys, strict=True):
        for label, count in part.weighed.items():
            own[0 if label in choice.positives else 1] += count
            flags.append(label in choice.positives)
            weighed.append(count)
    # A label's rows in one partition stand as one row, which has weight if any of them has.
    outcome.check(np.array(flags, bool), np.array(weighed, float))
    if not rows.any():
        raise InputError(f"Every row has weight 0. Check {option('weights')}.")
    exponent = int(np.frexp(max(part.heaviest for part in surveys))[1])
    if np.ldexp(min(part.lightest for part in surveys), -exponent) == 0:
        raise InputError("The weights span more than 300 powers of ten. Set the least ones to 0.")

    turned = columns_named(rules.lower_is_positive, models, None)
    filled = frozenset(m for m in models if gaps[m, m] and rules.missing == "worst")
    scales = {m: _scale(m, extremes[m], m in turned, m in filled) for m in models}
    plan = Plan(choice.selection, choice.positives, scales, exponent)
    study = Study(
        models=tuple(models),
        rows=int(rows.sum()),
        positive=outcome.positive,
        outcome=outcome.name,
        bare_outcome=outcome,
        reading=choice.layout.sentences(),
        dropped=sum(part.rows for part in surveys) - kept,
        inputs=partial(records_of, tuple(origins)),
        sources=tuple(origin.path for origin in origins),
        weighted=choice.selection.weights is not None,
    )
    return Source(
        partitions=partitions,
        compute=compute,
        plan=plan,
        study=study,
        outcome=outcome,
        rows=rows,
        samples=[plan.clean(part.sample or {}) for part in surveys],
        uncommon=[part.uncommon and plan.clean(part.uncommon) for part in surveys],
        extremes={m: own[[0, -1]].tolist() if len(own) else [0, 0] for m, own in extremes.items()},
        distinct={m: min(len(extremes[m]) + (m in filled), 3) for m in models},
        notes=notes,
        doubts=choice.layout.gate_obstacles(),
        gaps=gaps,
    )


def _outcome(
    choice: ChosenColumns, surveys: list[Survey], extremes: dict[str, np.ndarray]
) -> Outcome:
    name = choice.selection.label
    if name is None:
        return Graded("", is_binary=all(np.isin(own, [0, 1]).all() for own in extremes.values()))
    if choice.selection.rules.has_classes:
        return Binary(name, choice.positive)
    return Numeric(name, observed=np.concatenate([own.label_extremes for own in surveys]))


def _extremes(surveys: list[Survey], model: str) -> np.ndarray:
    """Rising scores that include the extremes, in the dtype that joining the partitions gives."""
    found = [part.extremes[model] for part in surveys if len(part.extremes.get(model, ()))]
    return np.unique(np.concatenate(found)) if found else np.empty(0)


def _scale(model: str, extremes: np.ndarray, turned: bool, ranked_last: bool) -> Scale:
    scale = Scale(extremes.dtype, turned)
    if not ranked_last:
        return scale
    ends = np.sort(scale(Numbers(extremes)))[[0, -1]] if len(extremes) else np.zeros(2)
    if np.diff(ordinals(ends))[0] == 2**64 - 1:
        raise InputError(
            f"The scores of model {shown(model)} span all 64 bits, which leaves no rank for the "
            f"missing ones. Set {option('missing', 'drop')}."
        )
    return Scale(extremes.dtype, turned, ends)
