"""Random words, and the uniform, Gaussian and integer draws made from them."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim.draws.rounding import times

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)


def words(key: Array, stream: ArrayLike, index: ArrayLike) -> tuple[Array, Array]:
    """Return two random uint32 words for each `index` of a stream. JAX's own draws use stream 0."""
    if not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.wrap_key_data(key)
    is_threefry = jax.random.key_impl(key) == "threefry2x32"
    data = jax.random.key_data(key) if is_threefry else jax.random.bits(key, (2,), jnp.uint32)
    return _threefry(data[0], data[1], jnp.asarray(stream, jnp.uint32), jnp.asarray(index, jnp.uint32))


@jax.jit
def _threefry(key0: Array, key1: Array, left: Array, right: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds (Salmon et al. 2011), the generator behind JAX's default keys.

    JAX lowers it to a loop on the CPU. Unrolled, it fuses with its consumers into one vector kernel.
    """
    schedule = (key0, key1, key0 ^ key1 ^ _KEY_PARITY)
    left, right = jnp.broadcast_arrays(left + key0, right + key1)
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            left = lax.add(left, right)
            high = lax.shift_left(right, np.uint32(bits))
            low = lax.shift_right_logical(right, np.uint32(32 - bits))
            right = lax.bitwise_xor(lax.bitwise_or(high, low), left)
        left = lax.add(left, schedule[group % 3])
        right = lax.add(right, lax.add(schedule[(group + 1) % 3], np.uint32(group)))
    return left, right


def centred_pair(key: Array, stream: ArrayLike, index: ArrayLike) -> tuple[Array, Array]:
    """Draw two uniforms for each `index`, from 2²⁴ float32 values spaced evenly about 0 in (−½, ½)."""
    odd = [(lax.bitcast_convert_type(word, jnp.int32) >> 7) | 1 for word in words(key, stream, index)]
    # An XLA kernel has one output. As one complex array, the pair costs one pass of the generator, not two.
    pair = lax.optimization_barrier(lax.complex(*(number.astype(jnp.float32) * 2.0**-25 for number in odd)))
    return lax.real(pair), lax.imag(pair)


def uniform(key: Array, stream: int, size: int) -> Array:
    """Draw float32[size], uniform on [0, 1)."""
    word, _ = words(key, stream, lax.iota(jnp.uint32, size))
    return (word >> 8).astype(jnp.float32) * 2.0**-24


def normal_pair(key: Array, stream: int, size: int) -> tuple[Array, Array]:
    """Draw two float32[size], standard Gaussian, by the inverse of the distribution function."""
    first, second = centred_pair(key, stream, lax.iota(jnp.uint32, size))
    # Stored, or XLA would finish each draw on its own inside the kernel over the cells that share it.
    return lax.optimization_barrier(
        (times(math.sqrt(2), lax.erf_inv(2 * first)), times(math.sqrt(2), lax.erf_inv(2 * second)))
    )


def below(key: Array, stream: int, bounds: Array) -> Array:
    """Draw an int32 that is uniform on [0, bound) for each bound; a bound of 0 gives 0.

    It is the integer part of bound × a 64-bit fraction. With 32 bits, some values under a bound of 10⁶
    would be 0.02% more likely than others.
    """
    high, low = words(key, stream, lax.iota(jnp.uint32, bounds.size).reshape(bounds.shape))
    bounds = bounds.astype(jnp.uint32)
    fraction = high * bounds
    carry = fraction + lax.mulhi(low, bounds) < fraction
    return (lax.mulhi(high, bounds) + carry.astype(jnp.uint32)).astype(jnp.int32)
