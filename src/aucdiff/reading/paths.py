"""The files that paths and patterns name, and what each file's path says of its rows."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aucdiff.data.options import MAX_FILES
from aucdiff.data.wording import listed
from aucdiff.errors import InputError

FIELDS = ("model", "fold", "dataset", "replicate")
_FIELD = re.compile(r"\{(\w*)\}")


@dataclass
class Match:
    path: str
    fields: dict[str, str] = field(default_factory=dict)
    named_by_user: bool = False  # whether the model's name, if it has one, is no guess


def matched_files(paths: Sequence[str]) -> list[Match]:
    """Each of several paths is a model, unless it is a pattern that names the models itself."""
    by_path = [_matches(path) for path in paths]
    matches = [match for own in by_path for match in own]
    if len(matches) > MAX_FILES:
        raise InputError(
            f"There are {len(matches):,} files, and the limit is {MAX_FILES:,}. Stack them into "
            "one table, with a column that says where each row came from."
        )
    counts = Counter(os.path.abspath(os.path.expanduser(match.path)) for match in matches)
    if (most := counts.most_common(1)[0])[1] > 1:
        raise InputError(f"{os.path.basename(most[0])} is given twice. Give each file once.")
    if len(paths) > 1:
        for name, own in zip(_model_names(paths), by_path, strict=True):
            for match in own:
                match.fields.setdefault("model", name)
    for role in ("fold", "dataset"):
        if len({role in match.fields for match in matches}) > 1:
            raise InputError(f"Only some of the paths have {{{role}}}. Put it in each, or in none.")
    if any("replicate" in match.fields for match in matches):
        for match in matches:
            match.fields.setdefault("replicate", "1")  # its only one, so it is a fixed model
    return matches


def _matches(pattern: str) -> list[Match]:
    full = os.path.expanduser(pattern)
    fields = _FIELD.findall(full)
    if not fields or os.path.exists(full):
        return [Match(pattern)]
    if unknown := [f"{{{name}}}" for name in fields if name not in FIELDS]:
        raise InputError(
            f"The pattern {pattern} has {unknown[0]}. The fields of a pattern are "
            f"{listed([f'{{{name}}}' for name in FIELDS])}."
        )
    expression, wildcard = "", ""
    for k, piece in enumerate(_FIELD.split(os.path.normpath(full))):
        if k % 2 == 0:
            expression += re.escape(piece).replace(r"\*", f"[^{re.escape(os.sep)}]*")
            wildcard += glob.escape(piece).replace("[*]", "*")
        else:
            # The first field takes all that it can: "random_forest_3" is the fold 3.
            seen = f"(?P<{piece}>" in expression
            expression += f"(?P={piece})" if seen else f"(?P<{piece}>[^{re.escape(os.sep)}]+)"
            wildcard += "*"
    found = [re.fullmatch(expression, path) for path in sorted(glob.glob(wildcard), key=_in_order)]
    matches = [Match(match.string, match.groupdict(), True) for match in found if match]
    if not matches:
        raise InputError(f"No file matches {pattern}.")
    alike = Counter(tuple(match.fields.items()) for match in matches)
    if twice := [match.path for match in matches if alike[tuple(match.fields.items())] > 1]:
        raise InputError(
            f"The pattern {pattern} does not tell {listed(twice[:2])} apart. Put a field where "
            "they differ."
        )
    return matches


def _in_order(path: str) -> list[str]:
    """So that "seed_2" comes before "seed_10"."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path)]


def _model_names(paths: Sequence[str]) -> list[str]:
    """File names, or else folder names, or else as much of each path as tells them apart."""
    parts = []
    for path in paths:
        file = Path(os.path.abspath("stdin" if path == "-" else path))
        pieces = [*file.parent.parts, Path(file.name.removesuffix(".gz")).stem]
        if _FIELD.search(path) and not file.exists():
            # "new/seed_{replicate}" and "new_{fold}" are both the model "new".
            field_and_word = rf"(?i)[-_ .=]*(fold|seed|reader|run)?[-_ .=]*{_FIELD.pattern}"
            pieces = list(filter(None, (re.sub(field_and_word, "", piece) for piece in pieces)))
        parts.append(pieces)
    depth = max(map(len, parts))
    choices = [[part[-k:][0] for part in parts] for k in range(1, depth + 1)]
    choices += [["/".join(part[-k:]) for part in parts] for k in range(2, depth + 1)]
    return next((names for names in choices if len(set(names)) == len(names)), list(paths))
