"""Indexing with places that are known to be valid, which spares every look-up a check."""

from typing import Any

from jax import Array, lax

IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def read(values: Array, at: Array) -> Array:
    """One element, in a form that XLA compiles into a scalar loop."""
    return lax.dynamic_index_in_dim(values, at, keepdims=False, allow_negative_indices=False)


def write(values: Array, at: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(values, value, at, 0, allow_negative_indices=False)
