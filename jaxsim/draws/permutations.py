"""Uniform permutations: Fisher and Yates's, as a loop on a CPU and with a sort elsewhere.

Items 0, 1, … are added in turn. Item i takes a place drawn from 0 to i, whose holder moves to place i.
"""

import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import tracing
from jaxsim.draws.bits import Stream, scale, source, threefry, whole_vectors
from jaxsim.draws.indexing import IN_BOUNDS, read, write
from jaxsim.draws.storing import SMALL, stored

_SHORT = 2**16  # up to here two places fit in a word, and one 64-bit fraction is precise enough for both
_LOG_RISK = -80 * math.log(2)  # of a chain longer than `longest_chain`
_HOPS = 4  # along a chain, in one kernel


def shuffle(key: Array, stream: Stream, size: int) -> Array:
    """Draw int32[size], a uniform permutation of 0 … size − 1. Every device gives the same one."""
    return _shuffle(*(jnp.broadcast_to(word, (size,)) for word in source(key, stream)))[0]


def invert(order: Array) -> Array:
    """Return the place of each item in a permutation."""
    places = lax.iota(jnp.int32, order.size)
    slots = jnp.zeros_like(order).at[order]
    return slots.set(places, unique_indices=True, **IN_BOUNDS)


def _drawn_places(words: Sequence[Array], axis: int) -> Array:
    """The uint32 place that each item draws, with items along `axis` and shuffles along the other."""
    size = words[0].shape[-1]
    words = [jnp.expand_dims(word[..., 0].ravel(), axis) for word in words]
    if size > _SHORT:
        item = jnp.expand_dims(lax.iota(jnp.uint32, size), 1 - axis)
        return stored(scale(threefry(*words, item), item + 1)[0])
    half = (size + 1) // 2
    item = jnp.expand_dims(lax.iota(jnp.uint32, whole_vectors(half)), 1 - axis)
    early, rest = scale(threefry(*words, item), item + 1)
    both = lax.slice_in_dim(stored(early | scale(rest, half + item + 1)[0] << 16), 0, half, axis=axis)
    shifts = jnp.expand_dims(np.array([0, 16], np.uint32), [other for other in range(3) if other != axis])
    places = lax.collapse(stored(jnp.expand_dims(both, axis) >> shifts & 0xFFFF), axis, axis + 2)
    return lax.slice_in_dim(places, 0, size, axis=axis)


def _in_turn(*words: Array) -> list[Array]:
    # XLA turns a scalar loop into one tight kernel, if no read follows a write. So a batch is one long loop.
    size, shuffles = words[0].shape[-1], math.prod(words[0].shape[:-1])
    axis = int(size > SMALL or shuffles == 1)
    places = _drawn_places(words, axis)
    number = lax.broadcasted_iota(jnp.uint32, places.shape, 1 - axis)
    starts, stride = (number * size, 1) if axis else (number, shuffles)
    flat = stored((starts + places * stride).ravel()) if shuffles > 1 else places.ravel()

    def add(item: Array, order: Array) -> Array:
        place, item = read(flat, item.astype(jnp.uint32)), item.astype(jnp.uint32)
        return write(write(order, item, read(order, place)), place, item)

    order = lax.fori_loop(np.int32(0), np.int32(flat.size), add, jnp.zeros_like(flat))
    items = lax.div(order.reshape(places.shape) - starts, np.uint32(stride)).astype(jnp.int32)
    return [jnp.moveaxis(items, axis, 1).reshape(words[0].shape)]


def longest_chain(size: int) -> int:
    """A length that no chain of items, each drawn as the next one's place, reaches but once in 2⁸⁰.

    A chain of k links from item i has a chance of at most Hᵏ / k!, where H = 1 + ½ + … + 1/i.
    """
    harmonic, links = math.log(size) + 1, 1
    while links < size and math.log(size) + links * math.log(harmonic) - math.lgamma(links + 1) > _LOG_RISK:
        links += 1
    return links


def _in_parallel(*words: Array) -> list[Array]:
    """Give the result of `_in_turn` with a sort and a few passes of pointer jumping.

    A place ends with the last item that drew it. If none did, it keeps what was moved there: the previous
    item that drew the same place as its own or, failing that, whatever had been moved to that place.
    """
    size = words[0].shape[-1]
    drawn = _drawn_places(words, 1)
    shape, narrow = drawn.shape, jnp.int16 if size < 2**15 else jnp.int32
    items, rows = (lax.broadcasted_iota(jnp.uint32, shape, axis) for axis in (1, 0))
    starts = rows * size  # all shuffles lie in one line
    if size <= _SHORT:
        both = lax.sort(drawn << 16 | items, is_stable=False)
        places, by_place = both >> 16, both & 0xFFFF
    else:  # XLA has a radix sort for one long line
        line = lax.sort(((drawn + starts).ravel(), items.ravel()), num_keys=1, is_stable=True)
        places, by_place = line[0].reshape(shape) - starts, line[1].reshape(shape)

    def shifted(values: Array, by: int) -> Array:
        return lax.pad(values, np.uint32(size), [(0, 0, 0), (by, -by, 0)])

    def put(line: Array, at: Array, values: Array) -> Array:
        return line.at[at.ravel()].set(
            values.astype(narrow).ravel(), mode="drop", wrap_negative_indices=False
        )

    # A link is the item that was moved, or else −1 − the place to ask next. A chain ends on an item.
    first_links = jnp.where(places == by_place, places, ~places)
    found = jnp.where(places == shifted(places, 1), shifted(by_place, 1), first_links).astype(jnp.int32)
    links = put(jnp.zeros(drawn.size, narrow), starts + by_place, found)
    for _ in range(math.ceil(math.log(longest_chain(size) + 1, _HOPS))):
        links = known = lax.optimization_barrier(links)
        for _ in range(_HOPS - 1):
            asked = starts.ravel() + jnp.maximum(~links, 0).astype(jnp.uint32)
            links = jnp.where(links < 0, known.at[asked].get(**IN_BOUNDS), links)
    order = put(links, jnp.where(places != shifted(places, -1), starts + places, drawn.size), by_place)
    return [order.astype(jnp.int32).reshape(words[0].shape)]


_shuffle = tracing.define("shuffle", _in_parallel, on_cpu=_in_turn, dtypes=[np.dtype(np.int32)], batch_axis=0)
