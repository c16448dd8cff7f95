"""How a group spreads over the levels, from float counts[levels, …] in NumPy or JAX."""

from typing import Any


def polarisation(counts: Any) -> Any:
    return (counts[0] + counts[-1]) / counts.sum(0)


def conformity(counts: Any) -> Any:
    return counts.max(0) / counts.sum(0)


def drift(first: Any, counts: Any) -> Any:
    return ((counts - first) ** 2).sum(0) / counts.sum(0) ** 2
