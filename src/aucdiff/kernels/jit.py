"""The one way that loops are compiled."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

_njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
_REORDER = {"reassoc", "contract", "nsz"}
# numba's cache misses a change to a callee in another file, so its names carry a hash of them all.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Callable[..., Any], *, reorder: bool = False) -> Callable[..., Any]:
    """Compile on first use, release the GIL, and cache on disk where anything is writable."""
    options = {"nogil": True, "fastmath": _REORDER if reorder else False}
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return _njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to keep the cache
        return _njit(**options)(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, reorder=True)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A formula for kernels to call. Python cannot, which saves compiling a wrapper."""
    return _njit(no_cpython_wrapper=True, forceinline=True)(function)
