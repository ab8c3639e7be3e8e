"""The role of each column of a table, and the record of how the input was read."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from aucdiff.data.class_columns import Targets, refuse_other_class
from aucdiff.data.labels import find_label, positive_code
from aucdiff.data.options import Request, Roles, Rules
from aucdiff.data.roles import COLUMN_ROLES, plural_of
from aucdiff.data.wording import listed, option, shown
from aucdiff.errors import InputError
from aucdiff.reading.columns import RANGE_INDEX
from aucdiff.reading.roles.cases import Labelled
from aucdiff.reading.roles.models import (
    Choice,
    as_confidence,
    for_other_labels,
    found_models,
    found_numbers,
    left_out_note,
    named_models,
)
from aucdiff.reading.roles.profiles import Profile, hint_of, sampled_rows
from aucdiff.reading.roles.questions import (
    Question,
    confidence_question,
    design_questions,
    refuse_open_questions,
)

_FORMS = {"by class": ", a column for each class", "predicted class": ", as predicted classes"}
_UNSAID = ("label", "scores", "predicted_class", "ignore")


@dataclass
class TableLayout:
    source: str
    owner: str | None  # the model that the whole table belongs to, by its path
    roles: Roles
    choice: Choice
    unused: list[str]


@dataclass
class InputLayout:
    tables: list[TableLayout]
    pairing: Literal["side by side", "id", "order"]
    truth: str | None = None  # where the labels are, if they came apart
    doubts: list[str] = field(default_factory=list)

    def sentences(self) -> str:
        """For a reader of the result, who may never see the files."""
        roles = self.tables[0].roles
        parts = [
            self._origin(role) for role in COLUMN_ROLES if role in roles and role not in _UNSAID
        ]
        scores = f"{'scores' if 'label' in roles else 'results'} from {self._scores()}"
        labels = [self._origin("label")] if "label" in roles else []
        if labels and self.truth is not None:
            labels[0] += f" in {self.truth}"
        sentences = [f"Read {'; '.join([*labels, scores, *parts])}."]
        if self.pairing != "side by side":
            sentences.append(
                f"Rows were paired by {'their ids' if self.pairing == 'id' else 'their order'}."
            )
        if unused := list(dict.fromkeys(name for table in self.tables for name in table.unused)):
            sentences.append(f"Not used: {listed(unused)}.")
        return " ".join(sentences)

    def _origin(self, role: str) -> str:
        given = self.tables[0].roles[role]
        names = [name.removesuffix(f" of {self.truth}") for name in given if name != f"{{{role}}}"]
        places = [listed(names), "the file paths" if len(names) < len(given) else ""]
        return f"{plural_of(role)} from {' and '.join(filter(None, places))}"

    def notes(self) -> list[str]:
        left_out = {
            name: why for table in self.tables for name, why in table.choice.left_out.items()
        }
        unsure = dict.fromkeys(name for table in self.tables for name in table.choice.unsure)
        notes = [left_out_note(left_out)] if left_out else []
        return notes + [
            f"Column {shown(name)} is taken for a model, though it holds whole numbers that never "
            f"repeat. If they are ids, pass it to {option('ignore')}."
            for name in unsure
        ]

    def gate_obstacles(self) -> tuple[str, ...]:
        doubtful = {name: table.source for table in self.tables for name in table.choice.doubtful}
        sentences = [
            f"Column {shown(name)} of {source} could be a challenger, but was left out. Name the "
            f"models with {option('scores')}, or pass it to {option('ignore')}."
            for name, source in list(doubtful.items())[:5]
        ]
        return (*sentences, *self.doubts)

    def _scores(self) -> str:
        models = [model for table in self.tables for model in table.choice.models.values()]
        phrases = []
        for form in dict.fromkeys(model.form for model in models):
            names = list(dict.fromkeys(name for m in models if m.form == form for name in m.names))
            if form == "array":
                phrases.append("each file's array" if len(names) > 1 else f"the array {names[0]!r}")
            elif form == "confidence":
                phrases.append(f"{listed(names[:1])}, as the confidence in {listed(names[1:2])}")
            else:
                phrases.append(listed(names) + _FORMS.get(form, ""))
        return ", and from ".join(phrases)


def settle_all(tables: list[Labelled], request: Request) -> list[TableLayout]:
    """Asks, in one message, whatever the options leave open and the data do not settle."""
    questions: list[Question] = []
    layouts = [_layout(given, request.rules, questions) for given in tables]
    for name in request.roles.get("replicate", ()):
        if hint_of(name) == "imputation":
            raise InputError(
                f"Column {shown(name)} seems to number imputations, whose error as replicates "
                f"would be too small. Pass {option('imputation', name)} in place of "
                f"{option('replicate')}. If it does name seeds or readers, rename it."
            )
    targets = tables[0].targets
    # One column of scores cannot serve several classes, which may be numbers or competing events.
    forms = {model.form for model in layouts[0].choice.models.values()}
    lacks_columns = "time" not in request.roles and len(targets.classes) > 2 and forms == {"scores"}
    is_open = request.rules.has_classes and not targets.several and not targets.one_class
    if is_open and (lacks_columns or (questions and len(targets.classes) == 2)):
        try:
            positive_code(targets.classes, None)
        except InputError:
            if not questions:
                raise
            text = f"The labels are {listed(targets.classes)}. Name the one that is predicted with "
            questions.append(Question("", f"{text}{option('positive')}.", {"positive": "CLASS"}))
    if questions:
        refuse_open_questions(questions, request)
    return layouts


def _layout(given: Labelled, rules: Rules, questions: list[Question]) -> TableLayout:
    """Adds to `questions` what it cannot settle."""
    given = replace(given, rules=rules)
    table, roles = given.table, given.roles
    rows = sampled_rows(len(table)) if given.total is None else None
    targets = _two_sides(given.targets, rules)
    if targets.codes is not None and rows is not None:
        targets = targets._replace(codes=targets.codes[rows])
    free = [Profile(column, rows) for column in replace(table, roles=roles).without_role()]
    named = [Profile(table[name], rows) for name in roles.get("scores", ())]
    try:
        choice = named_models(named, targets, rules) if named else _found(given, free, targets)
    except InputError as error:
        if not (others := design_questions(given, free)):
            raise
        questions += [Question("scores", error.message, {"scores": "COLUMN"}), *others]
        return TableLayout(table.source, table.owner, roles, Choice({}), [])

    used = {table[name].name for model in choice.models.values() for name in model.names}
    lone = {model.names[0] for model in choice.models.values() if model.form == "scores"}
    scores = [profile for profile in named or free if profile.name in lone]
    unused = [profile for profile in free if profile.name not in used]
    # A model that was guessed may be something else, unless nothing else could be the scores.
    guessed = scores if not named and len(choice.models) > 1 else []
    suspects = unused + [p for p in guessed if rules.has_label or len(p.groups.names) > 2]
    if "predicted_class" in roles:
        choice = as_confidence(choice, roles["predicted_class"][0], targets)
    elif rules.has_classes and not targets.several:
        positive = find_label(targets.classes, 1 if rules.positive is None else rules.positive)
        turned = set(rules.lower_is_positive)
        high_is_positive = [p.name for p in scores if not turned & {p.name, table.owner}]
        has_sides = len(targets.classes) <= 2 or targets.one_class
        for score in scores if "time" not in roles and not rules.logits and has_sides else ():
            is_guess = not named and score.name in high_is_positive
            if question := confidence_question(score, suspects, targets, positive, is_guess):
                questions.append(question)
        if positive is not None and not rules.event_free:
            # Now, while a model has its column's name and not its file's.
            refuse_other_class(high_is_positive, targets.classes, targets.classes[positive])
    suspects = [p for p in suspects if not (p.kind == "text" and p.spells_classes(targets))]
    lead = next((p.name for p in scores if p.kind == "fractions" or not rules.has_label), None)
    questions += design_questions(replace(given, models=tuple(choice.models), score=lead), suspects)
    not_used = [p.name for p in unused if p.name != RANGE_INDEX and not p.is_padding]
    not_used += [*roles.get("ignore", ()), *table.unread]
    return TableLayout(table.source, table.owner, roles, choice, list(dict.fromkeys(not_used)))


def _found(given: Labelled, free: list[Profile], targets: Targets) -> Choice:
    candidates = [p for p in free if p.column.title is None]  # not those of the truth
    source, rules = given.table.source, given.rules
    left_out = {p.name: "times" for p in candidates if "time" in given.roles and p.hint == "time"}
    if not rules.has_classes:
        choice = found_numbers(candidates, rules, source)
    else:
        if not targets.several:
            label = given.table[given.roles["label"][0]]
            flags = [p.name for p in free[:100] if p.kind == "whole" and p.holds_classes(targets)]
            scores = [p.name for p in candidates[:1000] if p.kind == "fractions"]
            others = for_other_labels(scores, label.title or label.name, [*given.in_truth, *flags])
            left_out |= dict.fromkeys(others, "scores for another label")
        choice = found_models([p for p in candidates if p.name not in left_out], targets, source)
    choice.left_out |= left_out
    choice.left_out.pop(RANGE_INDEX, None)
    return choice


def _two_sides(targets: Targets, rules: Rules) -> Targets:
    """Beside two classes that the user named, a third label such as -1 has no column."""
    if targets.codes is None or len(rules.negative) != 1 or rules.positive is None:
        return targets
    found = [find_label(targets.classes, label) for label in (*rules.negative, rules.positive)]
    codes = sorted({code for code in found if code is not None})
    if len(codes) != 2 or len(targets.classes) == 2:
        return targets
    new_codes = np.full(len(targets.classes) + 1, -1, np.int8)
    new_codes[codes] = 0, 1
    classes = [targets.classes[code] for code in codes]
    return targets._replace(classes=classes, codes=new_codes[targets.codes], one_class=True)
