"""Which columns of a table are models, and what their values mean."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller
from typing import Literal

import numpy as np

from aucdiff.array_types import read_only
from aucdiff.data.class_columns import (
    UNNAMED_MODEL,
    Model,
    Targets,
    class_sets,
    hard_model,
    has_default_names,
    in_class_order,
    map_columns,
    one_model,
    refuse_unnamed_classes,
)
from aucdiff.data.labels import label_key
from aucdiff.data.numbers import Numbers
from aucdiff.data.options import Rules, check_models
from aucdiff.data.outcomes.graded import results_of
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import Column, ColumnTable, tidy_labels
from aucdiff.reading.roles.profiles import RESAMPLING, Profile, association, is_cost
from aucdiff.reading.roles.questions import ROUNDING

Form = Literal["scores", "by class", "array", "predicted class", "confidence"]

# Why a column is left out, as the note words it.
_ROWS, _IDS, _GROUPS, _DATES, _WEIGHTS = "row numbers", "ids", "groups", "dates", "weights"
_EMPTY, _CONSTANT, _TEXT = "empty", "constant", "not numbers"
_HARD = "classes, not scores"
_OTHER_SCALE = "not right or wrong"
_UNIQUE = "ids: no value repeats"
# Text that a model's output may have turned into: "tensor(0.3)", "[0.2, 0.8]", "ERROR".
_GARBLED = re.compile(r"(?i)(?<![\w:.])\d*\.\d+(e-?\d+)?(?![\w.])|error|fail|exception|timeout|^#")


@dataclass(frozen=True)
class ModelColumns:
    """Where one model's scores are."""

    form: Form
    names: tuple[str, ...]  # for "confidence": the confidence, then the class that it is in
    classes: tuple[Hashable, ...] = ()  # for "by class": the class of each name


@dataclass
class Choice:
    models: dict[str, ModelColumns]
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    doubtful: list[str] = field(default_factory=list)  # left out, yet they could be models
    unsure: list[str] = field(default_factory=list)  # taken for models, yet they could be ids


def named_models(named: list[Profile], targets: Targets, rules: Rules) -> Choice:
    """Every column that the user named is used."""
    if not rules.has_classes:
        return Choice(_each([p.name for p in named], "scores"))
    # With a positive class among many, small whole numbers may as well be ratings.
    ratings = targets.one_class and len(targets.classes) > 2
    hard = {
        p.name for p in named if p.spells_classes(targets) and (p.kind == "text" or not ratings)
    }
    arrays = {p.name for p in named if p.kind == "nested"}
    words = {p.name for p in named if p.name in hard and p.kind == "text"}
    numbers = {p.name: p.sample.numbers for p in named if p.name not in arrays | words}
    models, singles = _by_class(numbers, targets, named=True)
    if len(singles) == len(targets.classes) > 2:
        _refuse_unnamed_classes({name: numbers[name] for name in singles}, targets)
    models |= _each(singles, "scores") | _each(arrays, "array")
    models |= _each(words | hard.intersection(singles), "predicted class")
    return Choice(_in_order(models, named))


def found_models(unused: list[Profile], targets: Targets, source: str) -> Choice:
    """Every numeric column, but for those whose values or names show them to be something else."""
    reasons = {p.name: why for p in unused if (why := _not_scores(p, targets))}
    hard = [p for p in unused if reasons.get(p.name) == _HARD]
    numbers = {
        p.name: _numbers(p)
        for p in unused
        # One class's column may well be all 0 and 1.
        if p.kind in ("whole", "fractions") and reasons.get(p.name, _HARD) == _HARD
    }
    models, singles = _by_class(numbers, targets, named=False)
    every_class = targets.several or (not targets.one_class and len(targets.classes) > 2)
    for name in singles if models else ():
        if every_class or not _are_probabilities(numbers[name]):
            reasons.setdefault(name, "not named after a class")  # such as a tuning parameter
    singles = [name for name in singles if name not in reasons]
    check_models(len(singles))
    _refuse_unnamed_classes({name: numbers[name] for name in singles}, targets)
    arrays = [p.name for p in unused if p.kind == "nested" and p.name not in reasons]
    models |= _each(singles, "scores") | _each(arrays, "array")
    for p in hard if not models else ():
        models |= _each([p.name], "predicted class" if p.spells_classes(targets) else "scores")

    choice = Choice(_in_order(models, unused))
    used = {name for model in models.values() for name in model.names}
    for p in unused:
        if p.name not in used and not p.is_padding:
            choice.left_out[p.name] = reasons[p.name]
            if _could_be_a_model(p, reasons[p.name], choice.models, numbers, targets):
                choice.doubtful.append(p.name)
        elif p.kind == "whole" and not p.hint and p.is_unique and len(p.groups) >= 10:
            choice.unsure.append(p.name)
    if not models:
        raise _no_scores(source, choice.left_out)
    return choice


def found_numbers(unused: list[Profile], rules: Rules, source: str) -> Choice:
    """The models where there are no classes: predictions of a number, or graded results."""
    unused = [p for p in unused if not p.is_padding]
    reasons = {p.name: why for p in unused if (why := _not_numbers(p, rules))}
    right_or_wrong = {p.name for p in unused if p.name not in reasons and _is_graded(p, rules)}
    if right_or_wrong and not rules.has_label:
        for p in unused:
            if p.name not in right_or_wrong and (
                rules.positive is not None or p.known.max(initial=0) > 1
            ):
                reasons.setdefault(p.name, _OTHER_SCALE)
    # A log repeats its settings in each row. A model that is always wrong is named like its rivals.
    kept = [p for p in unused if p.name not in reasons]
    varied = {p.name.rpartition(".")[2] for p in kept if len(p.groups.names) > 1}
    for p in kept if varied else ():
        if "." in p.name and p.name.rpartition(".")[2] not in varied:
            reasons[p.name] = _CONSTANT
    names = [p.name for p in unused if p.name not in reasons]
    check_models(len(names))
    if not names:
        raise _no_scores(source, reasons)
    doubtful = [
        p.name
        for p in unused
        if reasons.get(p.name) in (_EMPTY, _CONSTANT, _OTHER_SCALE)
        or (p.name in reasons and _is_garbled(p))
    ]
    return Choice(_each(names, "scores"), reasons, doubtful)


def _not_numbers(profile: Profile, rules: Rules) -> str | None:
    if profile.kind in ("text", "nested"):
        return None if not rules.has_label and _is_graded(profile, rules) else _TEXT
    if reason := _reason_by_name(profile):
        return reason
    if not rules.has_label and is_cost(profile.name) and not _is_graded(profile, rules):
        return "costs"
    if rules.has_label and set(profile.groups.names[:3].tolist()) <= {0, 1}:
        return "0 or 1 only"
    if profile.kind == "whole" and profile.is_unique and _why_ids(profile) == _ROWS:
        return _ROWS
    return None


def _is_graded(profile: Profile, rules: Rules) -> bool:
    """Whether it holds only 0 and 1, or two words of which one is the positive one."""
    if profile.kind not in ("whole", "text") or len(profile.groups.names) > 2 + len(rules.negative):
        return False
    keys = set(map(label_key, profile.groups.names.tolist()))
    return keys <= {0, 1} if rules.positive is None else label_key(rules.positive) in keys


def _no_scores(source: str, left_out: dict[str, str]) -> InputError:
    return InputError(
        f"There is no column of scores in {source}. {left_out_note(left_out)}".strip()
    )


def left_out_note(left_out: dict[str, str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    parts = "; ".join(f"{listed(names, 12)} ({reason})" for reason, names in by_reason.items())
    return parts and f"Columns left out: {parts}. To choose the models, use {option('scores')}."


def _by_class(
    numbers: dict[str, Numbers], targets: Targets, named: bool
) -> tuple[dict[str, ModelColumns], list[str]]:
    """The models that have a column for each class, and the other columns."""
    sets, singles = class_sets(numbers, targets, named=named)
    if targets.several and not sets:  # "G1_true" has the scores "G1_pred"
        label_of = dict(zip(stems_of(targets.classes), targets.classes, strict=True))
        sets, singles = class_sets(numbers, targets._replace(classes=list(label_of)), named=named)
        sets = {
            model: {label_of[stem]: name for stem, name in members.items()}
            for model, members in sets.items()
        }
    by_position = targets.several or (has_default_names(numbers) and len(targets.classes) > 2)
    if by_position and not sets and len(numbers) == len(targets.classes):
        if targets.several:
            one_model(numbers, targets, "the scores")  # refuses names that match in part
        in_class_order(list(numbers.values()), targets, "the scores")
        sets, singles = {UNNAMED_MODEL: dict(zip(targets.classes, numbers, strict=True))}, []
    models = {
        model: ModelColumns("by class", tuple(members.values()), tuple(members))
        for model, members in sets.items()
    }
    return models, singles


def stems_of(labels: Sequence[Hashable]) -> list[Hashable]:
    """Names without the words that all of them start or end with."""
    parts = [re.split(r"([\W_]+)", str(label)) for label in labels]
    for end in (0, -1):
        while min(map(len, parts)) > 2 and len({own[end] for own in parts}) == 1:
            parts = [own[2:] if end == 0 else own[:-2] for own in parts]
    return ["".join(own) for own in parts]


def for_other_labels(names: list[str], label: str, others: list[str]) -> list[str]:
    """The columns that have a twin named after `label`, but are named after another label."""
    found, known = [], {name.lower() for name in names}
    for other in others:
        ours, theirs = map(str, stems_of([label.lower(), other.lower()]))
        pattern = re.compile(rf"(?<![^\W_]){re.escape(theirs)}(?![^\W_])")
        for name in names if ours != theirs else ():
            before, *after = pattern.split(name.lower(), maxsplit=1)
            if after and before + ours + after[0] in known:
                found.append(name)
    return found


def _each(names: Iterable[str], form: Form) -> dict[str, ModelColumns]:
    return {name: ModelColumns(form, (name,)) for name in names}


def _in_order(models: dict[str, ModelColumns], columns: list[Profile]) -> dict[str, ModelColumns]:
    position = {profile.name: k for k, profile in enumerate(columns)}
    return dict(
        sorted(models.items(), key=lambda item: min(map(position.__getitem__, item[1].names)))
    )


def _refuse_unnamed_classes(numbers: dict[str, Numbers], targets: Targets) -> None:
    way_out = (
        f"Rename them after the classes, or name the positive class's column with "
        f"{option('scores')}. Two that are rival models can both be named."
    )
    refuse_unnamed_classes(numbers, targets, way_out)


def _numbers(profile: Profile) -> Numbers:
    try:
        return profile.sample.numbers
    except InputError as error:
        raise InputError(
            f"{error.message} If that column is not a model, pass it to {option('ignore')}."
        ) from None


def _reason_by_name(profile: Profile) -> str | None:
    """Why a column of numbers is no model, whatever the outcome."""
    hint = profile.hint
    if profile.kind == "empty":
        return _EMPTY
    if hint == "date":
        return _DATES
    if hint == "weights":
        return _WEIGHTS  # unequal ones are asked about
    if profile.kind == "whole" and hint in (*RESAMPLING, "imputation", "attempt", "covariate"):
        return _GROUPS
    return {"row": _ROWS, "id": _IDS}.get(hint) if profile.kind == "whole" else None


def _not_scores(profile: Profile, targets: Targets) -> str | None:
    kind, hint = profile.kind, profile.hint
    if kind == "nested":
        is_array = isinstance(profile.column.values, np.ndarray) and profile.column.values.ndim == 2
        return None if is_array else _TEXT
    if kind == "text":
        is_hard = hint in ("", "scores", "classes", "model") and profile.holds_classes(targets)
        return _HARD if is_hard else _TEXT
    if reason := _reason_by_name(profile):
        return reason
    if hint != "scores" and profile.is_date:
        return _DATES
    if kind == "fractions" or hint == "scores":
        return None
    if profile.holds_classes(targets):
        return _HARD
    distinct = profile.groups.names
    if len(distinct) == 1 and profile.levels is not None and len(profile.levels.names) == 1:
        return _CONSTANT
    if hint == "classes":
        return _HARD if len(distinct) <= max(2, len(targets.classes)) else None
    return _why_ids(profile) if profile.is_unique else None


def _why_ids(profile: Profile) -> str | None:
    """Whole numbers that never repeat are ids, unless a measurement would plausibly do that."""
    distinct = profile.groups.names
    count, low = len(distinct), float(distinct[0])
    span = float(distinct[-1]) - low + 1
    rising = (np.diff(profile.groups.codes) > 0).all()
    if rising and span <= len(profile.column) and (count >= 8 or low in (0, 1)):
        return _ROWS
    chance_ties = count * (count - 1) / 2 / span
    fixed_width = count >= 20 and low >= 10_000 and span < low
    return _UNIQUE if (rising and count >= 8) or chance_ties > 7 or fixed_width else None


def _could_be_a_model(
    profile: Profile,
    reason: str,
    models: dict[str, ModelColumns],
    numbers: dict[str, Numbers],
    targets: Targets,
) -> bool:
    if reason in (_ROWS, _IDS, _WEIGHTS):
        return False
    if reason == _DATES:
        return not profile.is_date  # by its name alone
    if reason == _GROUPS:  # by its name alone, which a predictive column may share
        values, labels = profile.values, targets.codes
        return (
            values is not None
            and labels is not None
            and association(values, labels) > 0.3 * np.sqrt(max(len(labels), 100))
        )
    if reason == _TEXT and profile.kind == "text":
        garbled = _is_garbled(profile)
        if garbled or not profile.tells_classes_apart(targets):
            return garbled or profile.hint in ("scores", "classes")
        reason = _HARD  # in other words than the labels'
    if reason not in (_HARD, _CONSTANT):
        return True
    # The class that a model predicts, or its setting, is no rival to it.
    if [model.form for model in models.values()] == ["by class"]:
        return False
    return not any(
        profile.is_cut_of(numbers[model.names[-1]].with_nan())
        for name, model in models.items()
        if model.names[-1] in numbers
        and (len(models) == 1 or profile.hint == "classes" or name in profile.name)
    )


def _is_garbled(profile: Profile) -> bool:
    texts = map(str, profile.groups.names[:20]) if profile.kind == "text" else [""]
    return all(len(text) < 80 and _GARBLED.search(text) for text in texts)


def _are_probabilities(column: Numbers) -> bool:
    values = column.take(slice(1000)).present()
    varied = len(np.unique(values)) > min(10, len(values) // 2)
    return bool(varied and values.min() >= 0 and values.max() <= 1)


def as_confidence(choice: Choice, predicted: str, targets: Targets) -> Choice:
    models = list(choice.models.values())
    if len(models) != 1 or models[0].form != "scores":
        raise InputError(
            f"With {option('predicted_class')}, the scores are the one column of confidence in "
            f"that class, but there are {listed(list(choice.models))}. "
            f"Choose with {option('scores')}."
        )
    if targets.several or len(targets.classes) != 2:
        raise InputError(
            f"The confidence in {shown(predicted)} gives each class's probability only where "
            "there are two classes. Save a column of probabilities for each class."
        )
    confidence = ModelColumns("confidence", (*models[0].names, predicted))
    return replace(choice, models=dict.fromkeys(choice.models, confidence))


def probabilities(column: Column, predicted: dict[Hashable, Numbers]) -> dict[Hashable, Numbers]:
    """`predicted` flags, for each class, the rows for which it is the one predicted."""
    confidence = column.numbers.with_nan()
    whole = 100 if np.nanmax(confidence, initial=0) > 1 else 1
    outside = (confidence < (0.5 - ROUNDING) * whole) | (confidence > whole)
    if outside.any():
        row = int(outside.argmax())
        raise InputError(
            f"The confidence in one of two classes is from 0.5 to 1, but {shown(column.name)} is "
            f"{confidence[row]:g} at {column.place(row)}. Leave out {option('predicted_class')}."
        )
    by_class = {}
    for label, flags in predicted.items():
        values = np.where(flags.values > 0, confidence, whole - confidence) / whole
        by_class[label] = Numbers(read_only(values), column.numbers.missing).without(flags.missing)
    return by_class


def scores_of(table: ColumnTable, model: ModelColumns, targets: Targets, rules: Rules) -> Model:
    first, last = table[model.names[0]], table[model.names[-1]]
    if not rules.has_label:
        if rules.positive is None and Profile.of(first).kind != "text":
            return first.numbers
        words = first.groups()
        if first.notation is not None:
            words = tidy_labels(words, rules.positive, [])
        return results_of(words, f"column {shown(first.name)}", rules, first.place)
    if model.form == "scores":
        return first.numbers
    if model.form == "by class":
        return {c: table[name].numbers for c, name in zip(model.classes, model.names, strict=True)}
    if model.form == "array":
        what = f"{shown(first.name)} of {table.source}"
        scores = one_model(first.values, targets, what, copy=first.shared)
        return map_columns(methodcaller("without", first.absent), scores)
    predicted = last.groups()
    if last.notation is not None:
        predicted = tidy_labels(predicted, None, list(map(str, targets.classes)))
    flags = hard_model(predicted, targets)
    if flags is None:
        raise InputError(
            f"Column {shown(last.name)} holds {listed(predicted.names)}, but predicted classes "
            f"must be among the labels, which are {listed(targets.classes)}."
        )
    return flags if model.form == "predicted class" else probabilities(first, flags)
