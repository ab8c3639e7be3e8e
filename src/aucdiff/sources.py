"""Predictions from files, and made-up ones of known quality."""

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import Unpack

import numpy as np

from aucdiff.data.class_columns import require_distinct
from aucdiff.data.options import Request, check_option_names, check_rows
from aucdiff.data.roles import FileOptions, taking
from aucdiff.data.wording import listed, shown
from aucdiff.errors import InputError
from aucdiff.kernels.threads import each
from aucdiff.predictions import Predictions

_Shape = tuple[int, int]
_Draw = Callable[[np.random.Generator, _Shape, _Shape], tuple[np.ndarray, np.ndarray]]

# The scores of the positives, then of the negatives.
_KINDS: dict[str, _Draw] = {
    "random": lambda rng, p, n: (rng.normal(0, 1, p), rng.normal(0, 1, n)),
    "poor_er": lambda rng, p, n: (rng.beta(4, 1, p), rng.random(n)),
    "good_er": lambda rng, p, n: (rng.random(p), rng.beta(1, 4, n)),
    "excel": lambda rng, p, n: (rng.normal(3, 1, p), rng.normal(0, 1, n)),
    "perf": lambda rng, p, n: (np.ones(p), np.zeros(n)),
}


@taking(FileOptions)
def read(*paths: str | os.PathLike[str], **options: Unpack[FileOptions]) -> Predictions:
    """Read predictions from local files.

    A file may be delimited text, JSON, JSON Lines, Excel, Parquet, Feather, npy, npz, SPSS, Stata
    or SAS, and may be gzipped. An option that describes the rows takes the name of a column.

    Parameters
    ----------
    *paths
        Files, or "-" for standard input. Several are a model each, named after its file, or its
        folder where file names repeat. In a pattern such as "runs/{model}/fold_{fold}.csv", the
        fields {model}, {fold}, {dataset} and {replicate} match files and name them.
    **options

    Returns
    -------
    Predictions
        Its `reading` says what each column was taken for, and how the rows were paired.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scores.csv")
    ...     _ = path.write_text("ill,forest\\n1,0.9\\n0,0.2\\n")
    ...     read(path, label="ill")
    <Predictions: 2 rows, 1 positive (1); model 'forest'>
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "read takes one or more paths, each as its own argument: read(*paths, label=...). "
            "For a table in memory, use Predictions.from_frame."
        )
    check_option_names(options, FileOptions, "read")
    return read_while(lambda: None, [os.fspath(path) for path in paths], options)


def read_while(
    meanwhile: Callable[[], object], paths: Sequence[str], options: Mapping[str, object]
) -> Predictions:
    """As `read`. `meanwhile` runs once, beside the parse if it can, and its errors come first."""
    from aucdiff.reading.files import read_files

    once = cache(meanwhile)
    try:
        request = Request.checked(**options)
        reading = read_files(paths, options.get("truth"), request, once)
    finally:
        once()
    return Predictions._from_reading(reading, request)


def simulate(
    datasets: int, positives: int, negatives: int, models: str | Sequence[str], *, seed: int = 0
) -> Predictions:
    """Draw test sets, each with the given numbers of positives and negatives.

    `models` names one or more of these kinds. Several data sets are numbered from 1.

    =========  ==========  ==========  ========================================
    Kind       Positives   Negatives   ROC AUC
    =========  ==========  ==========  ========================================
    random     N(0, 1)     N(0, 1)     0.5
    poor_er    Beta(4, 1)  U(0, 1)     0.8, with poor early retrieval
    good_er    U(0, 1)     Beta(1, 4)  0.8, with good early retrieval
    excel      N(3, 1)     N(0, 1)     0.983
    perf       1           0           1
    =========  ==========  ==========  ========================================

    Parameters
    ----------
    datasets, positives, negatives
        How many test sets, and how many rows of each class in each.
    models
        One kind, or several.
    seed
        Fixes the draws. A model's scores do not depend on which others are drawn.

    Returns
    -------
    Predictions

    Examples
    --------
    >>> simulate(4, 10, 90, ["random", "good_er"])
    <Predictions: 400 rows, 40 positive (1); models 'random' and 'good_er'; 4 data sets>
    """
    counts = {"datasets": datasets, "positives": positives, "negatives": negatives, "seed": seed}
    for name, count in counts.items():
        least = 0 if name == "seed" else 1
        if not isinstance(count, Integral) or count < least:
            raise InputError(f"{name} must be a whole number from {least} up, not {shown(count)}.")
    size = int(positives) + int(negatives)
    check_rows(int(datasets) * size)
    kinds = [models] if isinstance(models, str) else list(models)
    require_distinct(kinds)
    if unknown := [kind for kind in kinds if kind not in _KINDS]:
        raise InputError(f"There is no kind {shown(unknown[0])}. Kinds are {listed(list(_KINDS))}.")

    def draw(kind: str) -> np.ndarray:
        # A stream per kind, so that the order and choice of models change no model's scores.
        rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
        return np.hstack(_KINDS[kind](rng, (datasets, positives), (datasets, negatives))).ravel()

    scores = dict(zip(kinds, each(draw, kinds, int(datasets) * size), strict=True))
    labels = np.tile(np.arange(size) < positives, datasets).astype(np.int8)
    dataset = np.repeat(np.arange(1, datasets + 1), size) if datasets > 1 else None
    return Predictions(labels, scores, dataset=dataset)
