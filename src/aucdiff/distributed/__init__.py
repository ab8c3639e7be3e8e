"""Exact comparisons on Dask."""
