"""Moved to the registry."""

from aucdiff.metrics.registry import batches, by_term

__all__ = ["batches", "by_term"]
