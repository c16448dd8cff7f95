"""Counting agents: by share, and by bin."""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim.draws.indexing import IN_BOUNDS
from jaxsim.draws.storing import stored


def share_to_count(share: ArrayLike, agents: ArrayLike) -> Array:
    """Round share × agents half up. A product within float32 rounding of a half is a half.

    The product is taken exactly, in integers, from the largest number that rounds to the same float32.

    >>> int(share_to_count(0.53, 50)), int(share_to_count(0.29, 50))
    (27, 15)
    """
    mantissa, exponent = jnp.frexp(lax.stop_gradient(jnp.asarray(share, jnp.float32)))
    upper_mantissa = (mantissa * 2.0**24).astype(jnp.uint32) * 256 + 128
    shift = jnp.minimum(1 - exponent, 31).astype(jnp.uint32)
    halves = lax.mulhi(upper_mantissa, 4 * jnp.asarray(agents).astype(jnp.uint32)) >> shift
    return (halves.astype(jnp.int32) + 1) // 2


def histogram(values: Array, left_edges: ArrayLike) -> Array:
    """Shares of the values that are not NaN, in bins closed on the left. The last bin has no right edge."""
    edges = np.asarray(left_edges, values.dtype)
    bins = sum((jnp.where(values >= edge, jnp.int32(1), 0) for edge in edges), jnp.int32(-1))
    counts = count([bins], [len(edges)]).astype(values.dtype)
    return counts / counts.sum()


def count(labels: Sequence[Array], shape: Sequence[int]) -> Array:
    """int[shape]: how often each combination of labels occurs. A label outside its axis counts nowhere."""
    cell, is_inside = jnp.int32(0), jnp.bool_(True)
    for label, size in zip(labels, shape, strict=True):
        cell, is_inside = cell * size + label, is_inside & (label >= 0) & (label < size)
    cells = math.prod(shape)
    counts = jnp.zeros(cells + 1, jnp.int32).at[stored(jnp.where(is_inside, cell, cells))].add(1, **IN_BOUNDS)
    return counts[:-1].reshape(shape)
