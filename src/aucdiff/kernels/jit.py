"""The one way that loops are compiled."""

import pickle
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numba
import numpy as np

# Kernels are annotated for the reader, with numba's types, so mypy is not to check their calls.
Kernel = Callable

_REORDER = {"reassoc", "contract", "nsz"}
# numba's cache misses a change to a callee in another file, so its names carry a hash of them all.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def _njit(function: Kernel, **options: object) -> Kernel:
    """Arrays are made by `np.empty` or `np.zeros`. Code that makes none compiles sooner."""
    allocates = bool({"empty", "zeros"} & {*function.__code__.co_names})
    jit: Callable = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=allocates)
    compiled: Kernel = jit(**options)(function)
    return compiled


@cache
def _mending_cache() -> type:
    """A cache that survives damage. It is built on numba's private classes, which may change."""
    from numba.core import caching, runtime, serialize

    start_runtime, load = runtime.rtsys.initialize, caching.FunctionCache._load_overload

    class CheckedEntries(caching.CompileResultCacheImpl):
        """Entries with a checksum, since damaged machine code would load and then crash."""

        def reduce(self, cres: object) -> tuple[int, bytes]:
            data = serialize.dumps(super().reduce(cres))
            return zlib.crc32(data), data

        def rebuild(self, target_context: object, payload: tuple[int, bytes]) -> object:
            checksum, data = payload
            if zlib.crc32(data) != checksum:
                raise ValueError("damaged cache entry")
            return super().rebuild(target_context, pickle.loads(data))

    class MendingCache(caching.FunctionCache):
        """What cannot be read is compiled again, and what cannot be written stays in memory."""

        _impl_class = CheckedEntries

        def load_overload(self, sig: object, target_context: object) -> object:
            try:
                # numba would first import all that compiling needs, which slows every start-up.
                start_runtime(target_context)
                return load(self, sig, target_context)
            except Exception:  # damaged pickles raise nearly anything
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, sig: object, data: object) -> None:
            with suppress(Exception):
                super().save_overload(sig, data)

    return MendingCache


def kernel(function: Kernel, *, reorder: bool = False) -> Kernel:
    """Compile on first use, release the GIL, and cache on disk where anything is writable."""
    function.__qualname__ += f"_{_SOURCES:x}"
    jit = partial(_njit, function, nogil=True, fastmath=_REORDER if reorder else False)
    compiled = jit()
    with suppress(RuntimeError):  # nowhere to keep the cache
        try:
            compiled._cache = _mending_cache()(function)  # type: ignore[attr-defined]
        except (AttributeError, ImportError, TypeError):  # numba's own cache will do
            return jit(cache=True)
    return compiled


def summing_kernel(function: Kernel) -> Kernel:
    """A kernel whose sums may be reordered, so that they vectorise."""
    return kernel(function, reorder=True)


def inlined(function: Kernel) -> Kernel:
    """A formula for kernels to call. Python cannot, which saves compiling a wrapper."""
    return _njit(function, no_cpython_wrapper=True, forceinline=True)


def pasted(function: Kernel) -> Kernel:
    """As `inlined`, but never compiled on its own, which is quicker where it has few callers."""
    return _njit(function, inline="always")


def at_each_point(
    loop: Kernel, results: int, arrays: Sequence[np.ndarray | float], *constants: float
) -> np.ndarray:
    """A formula's [result, ...] values, from arrays that broadcast to the shape of the first.

    The kernel takes `given[array, point]`, `out[result, point]` and the constants.
    """
    shape = np.shape(arrays[0])
    given, out = np.empty((len(arrays), *shape)), np.empty((results, *shape))
    for at, values in enumerate(arrays):
        given[at] = values
    loop(given.reshape(len(arrays), -1), out.reshape(results, -1), *constants)
    return out
