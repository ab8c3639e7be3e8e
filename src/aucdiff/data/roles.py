"""The options by which predictions are read, each declared once.

The signatures and docstrings of `Predictions`, `from_frame` and `read`, the options of the
commands, and what the reader does with each column all come from these entries. The command's
help is made from them, so this module imports nothing heavy.
"""

import inspect
import textwrap
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Annotated, Literal, NamedTuple, TypedDict, TypeVar, get_args, get_origin

Missing = Literal["error", "drop", "worst"]
Names = Hashable | Sequence[Hashable]
NamedReplicates = Mapping[str, Sequence[str] | Mapping[Hashable, str]]
Function = TypeVar("Function", bound=Callable[..., object])


class Option(NamedTuple):
    help: str
    metavar: str = "COL"
    # For the role of a column, what is made of it: a Grouping in `Rows.groups`, Numbers in
    # `Rows.numbers`, or something of its own.
    column: Literal["groups", "numbers", "other"] | None = None
    several: bool = False
    block: bool = False  # ids are unique, and rows pair, only among rows of one value
    noun: str = ""  # for one of its groups, if they are worth counting
    plural: str = ""  # for its values, if that is not the plural of the noun or of its name
    copies: bool = False  # the same cases come once for each of its values
    ids: bool = False  # its values are many, and keep their order and spelling
    default: object = None
    flag: str = ""  # if it is not the option's name
    arrays: str = ""  # what to add for Python, where the role may be given as an array


_groups = partial(Option, column="groups")
_numbers = partial(Option, column="numbers")
_column = partial(Option, column="other")


class ArrayOptions(TypedDict, total=False):
    positive: Annotated[
        object,
        Option(
            "The positive class, the event of interest, or the good one of two graded words. "
            "Needed unless labels are 0/1, -1/1 or true/false.",
            "VALUE",
            arrays="With more than two classes, it picks the one class to evaluate.",
        ),
    ]
    negative: Annotated[
        object,
        Option(
            "A label that counts as negative; rows with any other are left out. With times, a "
            "label that means censored.",
            "VALUE",
            several=True,
        ),
    ]
    lower_is_positive: Annotated[
        Names, Option("A model whose low scores mean positive.", "MODEL", several=True)
    ]
    logits: Annotated[
        bool,
        Option(
            "The scores are logits. Metrics that need probabilities apply the sigmoid or softmax.",
            default=False,
        ),
    ]
    outcome: Annotated[
        str | None,
        Option(
            "numeric, if the label is a number that the scores predict; graded, if there is no "
            "label and each score is its row's own result.",
            "KIND",
        ),
    ]
    time: Annotated[
        object,
        _numbers("Time to the event or to the end of follow-up. The label is then the status."),
    ]
    horizon: Annotated[
        object,
        _groups(
            "The time by which the event is predicted; or in a long table, the column that gives "
            "each row's.",
            "TIME|COL",
            several=True,
            block=True,
            copies=True,
        ),
    ]
    competing: Annotated[
        object,
        Option("The label of an event that rules out the one of interest.", "VALUE", several=True),
    ]
    event_free: Annotated[
        bool, Option("The scores are probabilities of staying free of the event.", default=False)
    ]
    censoring_by: Annotated[
        object,
        _groups(
            "Censoring is estimated within each of its levels.",
            several=True,
            plural="groups for censoring",
        ),
    ]
    row_id: Annotated[
        object, _groups("Identifies a row across models, files and repeats.", ids=True)
    ]
    attempt: Annotated[
        object,
        _groups("Numbers several tries at one graded row, which count as one row.", copies=True),
    ]
    dataset: Annotated[
        object,
        _groups(
            "Separate test sets or tasks, each evaluated on its own. Several columns are crossed.",
            noun="data set",
            several=True,
            block=True,
        ),
    ]
    fold: Annotated[
        object,
        _groups(
            "The cross-validation fold that held the row out. Two columns are repeat, then fold.",
            noun="fold",
            several=True,
        ),
    ]
    cluster: Annotated[
        object,
        _groups(
            "Groups rows that are not independent, such as one patient's.", noun="cluster", ids=True
        ),
    ]
    imputation: Annotated[
        object,
        _groups(
            "In a long table, numbers the multiply imputed copies of the rows.",
            noun="imputation",
            block=True,
            copies=True,
        ),
    ]
    replicate: Annotated[
        object, _column("In a long table, each row's training seed or human reader.", copies=True)
    ]
    replicates: Annotated[
        NamedReplicates | None,
        Option(
            "In a wide table, the columns that are seeds or readers of one model.",
            "MODEL=COL,COL",
            arrays="It maps each such model to its columns, which are unpaired.",
        ),
    ]
    within: Annotated[
        object,
        _groups(
            "Groups, such as users or queries, inside which each metric is taken and then "
            "averaged.",
            noun="group",
            ids=True,
        ),
    ]
    slices: Annotated[
        object, _column("What to break the result down by.", several=True, flag="slice")
    ]
    weights: Annotated[object, _numbers("Sampling weights, none negative.")]
    missing: Annotated[
        Missing,
        Option(
            "Refuse a missing score, drop its row for every model, or rank it last. A missing "
            "label is refused unless rows are dropped.",
            default="error",
        ),
    ]


class _LayoutOptions(TypedDict, total=False):
    label: Annotated[
        Names,
        _column(
            "The column of true classes or values. Several columns are several labels.",
            several=True,
        ),
    ]
    scores: Annotated[
        Names,
        _column(
            "A model's column of scores. By default, each numeric column without another role.",
            several=True,
            flag="score",
        ),
    ]
    model: Annotated[
        Hashable,
        _column(
            "In a long table, the column that names each row's model.",
            copies=True,
            plural="models' names",
        ),
    ]
    truth: Annotated[
        object,
        Option(
            "A file that holds the labels, and any design columns.",
            "FILE",
            arrays="It may be a table. Rows join on `row_id`, or else by order. Without `label`, "
            "each of its other columns is a label.",
        ),
    ]
    predicted_class: Annotated[
        Hashable, _column("The predicted class, where the score is the confidence in it.")
    ]
    where: Annotated[
        Mapping[str, object] | None,
        Option(
            "Keep only the rows with this value. A column given several keeps any of them.",
            "COL=VALUE",
            arrays='It maps each column to a value or a list, as in {"split": "test"}.',
        ),
    ]
    ignore: Annotated[
        Names, _column("A column that is neither a model nor part of the design.", several=True)
    ]
    decimal: Annotated[
        Literal[".", ","] | None, Option("The decimal mark, where 1.200 could be read either way.")
    ]


class FrameOptions(_LayoutOptions, ArrayOptions, total=False):
    pass


class FileOptions(FrameOptions, total=False):
    sheet: Annotated[
        str | int | None,
        Option(
            "The sheet of an Excel workbook. By default, the one that has the label column.",
            "NAME",
            arrays="A number is its position from 0.",
        ),
    ]


TYPES = {name: get_args(entry)[0] for name, entry in FileOptions.__annotations__.items()}
OPTIONS: dict[str, Option] = {
    name: get_args(entry)[1] for name, entry in FileOptions.__annotations__.items()
}
COLUMN_ROLES = tuple(name for name, entry in OPTIONS.items() if entry.column)
GROUPS = tuple(name for name, entry in OPTIONS.items() if entry.column == "groups")
NUMBERS = tuple(name for name, entry in OPTIONS.items() if entry.column == "numbers")
BLOCKS = tuple(name for name, entry in OPTIONS.items() if entry.block)
COPIES = tuple(name for name, entry in OPTIONS.items() if entry.copies)
IDS = tuple(name for name, entry in OPTIONS.items() if entry.ids)
# The roles that describe a case whatever model scored it, so that a file of labels may hold them.
DESIGN = tuple(r for r in (*GROUPS, *NUMBERS, "slices") if r not in ("row_id", "attempt"))


def plural_of(role: str) -> str:
    entry = OPTIONS[role]
    return entry.plural or f"{entry.noun or role.replace('_', ' ').removesuffix('s')}s"


def flag_of(name: str) -> str:
    """The command's spelling of any option of the library."""
    own = OPTIONS[name].flag if name in OPTIONS else {"metrics": "metric"}.get(name)
    return "--" + (own or name.replace("_", "-"))


@cache
def choices_of(name: str) -> tuple[str, ...]:
    """The values that an option takes, if its type lists them."""
    kinds = (TYPES[name], *get_args(TYPES[name]))
    return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())


def docstring_with(docstring: str | None, options: type) -> str:
    """The docstring, with a description of each option in place of `**options`."""
    entries = []
    for name in options.__annotations__:
        entry = OPTIONS[name]
        text = f"{entry.help} {'Takes one or several. ' if entry.several else ''}{entry.arrays}"
        entries += [name, *(f"    {line}" for line in textwrap.wrap(text, 88))]
    return inspect.cleandoc(docstring or "").replace("**options", "\n".join(entries))


def taking(options: type) -> Callable[[Function], Function]:
    """Show a function's `**options` one by one in `help` and `inspect.signature`."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    listed = [
        inspect.Parameter(name, keyword, default=OPTIONS[name].default, annotation=TYPES[name])
        for name in options.__annotations__
    ]

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *listed])
        function.__doc__ = function.__doc__ and docstring_with(function.__doc__, options)
        return function

    return decorate
