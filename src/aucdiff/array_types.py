"""The arrays that the packages pass each other."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.integer]
Scores = NDArray[np.floating | np.integer]
Cells = NDArray[np.uint32]  # each row's place in a flat table of steps
Keys = NDArray[np.uint64]  # scores as whole numbers that rise as the score falls

Range = tuple[float, float]
WHOLE = (0.0, 1.0)


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view that cannot be written, so that each kernel compiles once."""
    view = np.ascontiguousarray(array).view()
    # `write`, which takes three times as long by name.
    view.setflags(False)  # type: ignore[call-arg]
    return view
