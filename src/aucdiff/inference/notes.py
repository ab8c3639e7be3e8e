"""Moved to `pipeline`."""

from aucdiff.inference.pipeline import notes_on_values

__all__ = ["notes_on_values"]
