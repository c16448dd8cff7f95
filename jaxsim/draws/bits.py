"""Random words, and the uniform, Gaussian and integer draws made from them."""

import functools
import math
import zlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim import tracing
from jaxsim.checks import whole_number
from jaxsim.draws.rounding import polynomial
from jaxsim.draws.storing import stored

Stream = int | str | Array

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)
_FIRST_NAMED = 2**31  # numbered streams lie below, so they never meet a named one
_SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(7))


def source(key: Array, stream: Stream) -> tuple[Array, Array, Array]:
    """The three words that fix a stream's numbers. JAX's own draws use stream 0."""
    if not jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
        key = jax.random.wrap_key_data(key)
    is_threefry = jax.random.key_impl(key) == "threefry2x32"
    data = jax.random.key_data(key) if is_threefry else jax.random.bits(key, (2,), jnp.uint32)
    if isinstance(stream, str):
        stream = _FIRST_NAMED | zlib.crc32(stream.encode())
    elif not isinstance(stream, Array):
        whole_number("a stream's number", stream, 1, _FIRST_NAMED - 1)
    return data[0], data[1], jnp.asarray(stream, jnp.uint32)


def _threefry(rounds: int, key0: Array, key1: Array, left: Array, right: Array) -> tuple[Array, Array]:
    """Threefry-2x32 (Salmon et al. 2011), the generator behind JAX's default keys.

    JAX lowers it to a loop on the CPU. Unrolled, it fuses with its consumers into one vector kernel.
    """
    schedule = (key0, key1, key0 ^ key1 ^ _KEY_PARITY)
    left, right = left + key0, right + key1
    for group in range(1, rounds // 4 + 1):
        for bits in _ROTATIONS[(group - 1) % 2]:
            left = lax.add(left, right)
            high = lax.shift_left(right, np.uint32(bits))
            low = lax.shift_right_logical(right, np.uint32(32 - bits))
            right = lax.bitwise_xor(lax.bitwise_or(high, low), left)
        left = lax.add(left, schedule[group % 3])
        right = lax.add(right, lax.add(schedule[(group + 1) % 3], np.uint32(group)))
    return left, right


# Its authors know of no statistical flaw from 13 rounds up. Keys are still derived with JAX's 20.
threefry, jaxs_threefry = (
    tracing.define(f"threefry{rounds}", functools.partial(_threefry, rounds), [np.dtype(np.uint32)] * 2)
    for rounds in (16, 20)
)


def words(key: Array, stream: Stream, index: ArrayLike) -> tuple[Array, Array]:
    """Return two random uint32 words for each `index` of a stream."""
    return threefry(*source(key, stream), jnp.asarray(index, jnp.uint32))


def centred(word: Array) -> Array:
    """One of 2²⁴ float32 values that are spaced evenly about 0 in (−½, ½)."""
    return ((lax.bitcast_convert_type(word, jnp.int32) >> 7) | 1).astype(jnp.float32) * 2.0**-25


def uniform(key: Array, stream: Stream, size: int) -> Array:
    """Draw float32[size], uniform on [0, 1)."""
    word, _ = words(key, stream, lax.iota(jnp.uint32, size))
    return stored((word >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24)


def _box_muller(first: Array, second: Array) -> list[Array]:
    """The radius takes 31 bits, so draws reach 6.6; the angle takes 24, and its sine is a polynomial."""

    def sine(x: Array) -> Array:  # of πx, for |x| ≤ ½
        return x * polynomial(_SINE, x * x)

    # An XLA kernel has one output. As one complex array, a pair costs one pass of the generator, not two.
    level = ((first >> 1).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-31
    both = stored(lax.complex(level, centred(second)))
    radius, turn = jnp.sqrt(-2 * jnp.log(lax.real(both))), lax.imag(both)
    angle = 0.5 - 2 * jnp.abs(turn)
    cosine = sine(0.5 - jnp.abs(angle))
    return [lax.complex(radius * sine(angle), radius * jnp.where(turn < 0, -cosine, cosine))]


_gaussians = tracing.define("gaussians", _box_muller, dtypes=[np.dtype(np.complex64)])


def normal_pair(key: Array, stream: Stream, size: int) -> tuple[Array, Array]:
    """Draw two float32[size], standard Gaussian and independent."""
    pair = stored(*_gaussians(*words(key, stream, lax.iota(jnp.uint32, whole_vectors(size)))))[:size]
    return lax.real(pair), lax.imag(pair)


def whole_vectors(size: int) -> int:
    """A few spare draws cost less than a kernel's last ones, which it makes one at a time."""
    return size if size < 256 else -(-size // 16) * 16


def scale(words: Sequence[Array], bound: Array) -> tuple[Array, tuple[Array, Array]]:
    """Multiply a 64-bit fraction by a bound. Return the whole part, and the fraction that is left."""
    high, low = words
    product = high * bound
    fraction = product + lax.mulhi(low, bound)
    return lax.mulhi(high, bound) + (fraction < product).astype(jnp.uint32), (fraction, low * bound)


def below(key: Array, stream: Stream, bounds: Array) -> Array:
    """Draw an int32 that is uniform on [0, bound) for each bound; a bound of 0 gives 0.

    It is the integer part of bound × a 64-bit fraction. With 32 bits, some values under a bound of 10⁶
    would be 0.02% more likely than others.
    """
    fraction = words(key, stream, lax.iota(jnp.uint32, bounds.size).reshape(bounds.shape))
    return stored(scale(fraction, bounds.astype(jnp.uint32))[0].astype(jnp.int32))
