"""What aucdiff raises and warns."""

import sys
import warnings
from importlib import import_module
from types import FrameType, ModuleType


class InputError(ValueError):
    """The input cannot be evaluated. The message names the cause and the way out."""


class DataWarning(UserWarning):
    """Part of the data was left out, or is too thin for the method that was asked for."""


def warn(message: str) -> None:
    """Give a DataWarning that points at the caller's line, not at ours."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "aucdiff":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, from aucdiff's '{extra}' extra. "
            f'In a clone of aucdiff, run: pip install ".[{extra}]"'
        ) from error
