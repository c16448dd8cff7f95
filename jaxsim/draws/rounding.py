"""Arithmetic that rounds the same way however it is batched.

XLA fuses a × b + c into one rounding, or regroups a product, where shapes happen to suit it. The last bit
then depends on the size of a chunk, and now and then so does a count or a histogram's bin.
"""

import functools
import operator

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsim import tracing

# A value, rounded on its own: the compiler does not see through the select.
rounded = tracing.define_hint("rounded", lambda value: [jnp.where(value == value, value, jnp.nan)])


def times(left: ArrayLike, right: ArrayLike) -> Array:
    """left × right, rounded the same way everywhere. In a sweep or a `transition`, every product is."""
    product = jnp.multiply(left, right)
    return rounded(product) if jnp.issubdtype(product.dtype, jnp.floating) else product


def ordered_sum(values: Array) -> Array:
    """Sum along a short first axis, from first to last."""
    return functools.reduce(operator.add, [values[index] for index in range(len(values))])


def polynomial(coefficients: tuple, x: Array) -> Array:
    """c₀ + c₁ x + c₂ x² + …, by Horner's rule."""
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))
