"""From a share of the agents to a number of them."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike


def share_to_count(share: ArrayLike, agents: int) -> Array:
    """Round share × agents half up. A product within float32 rounding of a half is a half.

    The product is taken exactly, in integers, from the largest number that rounds to the same float32.

    >>> int(share_to_count(0.53, 50)), int(share_to_count(0.29, 50))
    (27, 15)
    """
    mantissa, exponent = jnp.frexp(lax.stop_gradient(jnp.asarray(share, jnp.float32)))
    upper_mantissa = (mantissa * 2.0**24).astype(jnp.uint32) * 256 + 128
    shift = jnp.minimum(1 - exponent, 31).astype(jnp.uint32)
    halves = lax.mulhi(upper_mantissa, jnp.uint32(4 * agents)) >> shift
    return (halves.astype(jnp.int32) + 1) // 2
