"""Scores as unsigned keys that rise as the score falls, so that one sort serves every dtype."""

import numpy as np
from numpy import int64, uint64

from aucdiff.kernels.jit import inlined

_SIGN = uint64(1 << 63)


@inlined
def key(score: float | np.generic) -> uint64:
    # numba keeps only the branch that fits the dtype.
    if isinstance(score, uint64):  # type: ignore[misc]
        return ~score
    if isinstance(score, int64):  # type: ignore[misc]
        return uint64(~score) ^ _SIGN
    bits = np.float64(score).view(int64)
    size = bits & 0x7FFFFFFFFFFFFFFF
    return uint64(size if bits < 0 else -size) ^ _SIGN  # -0.0 ties with 0.0


def scores_of(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The inverse of `key`."""
    if dtype == uint64:
        return ~keys
    signed = (keys ^ _SIGN).view(int64)
    if dtype == int64:
        return ~signed
    return np.copysign(np.abs(signed).view(np.float64), -signed).astype(dtype)
