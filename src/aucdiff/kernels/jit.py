"""The one way that loops are compiled.

A kernel calls only what its own file defines: numba's cache does not notice a change elsewhere.
"""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any], *, reorder: bool = False) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and cache on disk where anything is writable."""
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "fastmath": {"reassoc", "contract", "nsz"} if reorder else False,
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to keep the cache
        return numba.njit(**options)(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, reorder=True)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A formula for kernels to call. Python cannot, which saves compiling a wrapper."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(error_model="numpy", **options)(function)
