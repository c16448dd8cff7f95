"""Arithmetic that rounds the same way however it is batched.

XLA fuses a × b + c into one rounding, or regroups a product, where shapes happen to suit it. The last bit
then depends on the size of a chunk, and now and then so does a count or a histogram's bin.
"""

import functools
import operator

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def times(left: ArrayLike, right: ArrayLike) -> Array:
    """left × right, rounded on its own: the compiler does not see through the select."""
    product = jnp.multiply(left, right)
    return jnp.where(product == product, product, jnp.nan)


def ordered_sum(values: Array) -> Array:
    """Sum along a short first axis, from first to last."""
    return functools.reduce(operator.add, [values[index] for index in range(len(values))])
