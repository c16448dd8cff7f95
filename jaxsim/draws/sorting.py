"""A stable sort for keys that are random words, as behind `jax.random.permutation`.

XLA's sort on a CPU calls a function for each comparison. Random keys spread evenly over buckets, so counting
puts each within a few places of its own, and comparing it with those neighbours finishes the job.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import tracing
from jaxsim.draws.indexing import IN_BOUNDS, read, write
from jaxsim.draws.storing import stored

_REACH = 11  # a bucket holds one key on average, and more than 12 once in 10¹⁰


def _by_comparing(keys: Array) -> list[Array]:
    places = lax.broadcasted_iota(jnp.int32, keys.shape, keys.ndim - 1)
    return [lax.sort((keys, places), num_keys=1, is_stable=True)[1]]


def _by_buckets(keys: Array) -> list[Array]:
    """A batch is one long line of buckets. If one is too full, everything is sorted by comparing."""
    size = keys.shape[-1]
    items = lax.iota(jnp.uint32, keys.size)
    starts = lax.broadcasted_iota(jnp.uint32, (keys.size // size, size), 0).ravel() * size
    words = stored(keys.ravel())
    buckets = stored(starts + lax.mulhi(words, np.uint32(size)))
    counts = jnp.zeros_like(buckets).at[buckets].add(1, **IN_BOUNDS)

    def take_seat(item: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        free, seats = carry
        seats = write(seats, item, read(free, read(buckets, item)))
        return write(free, read(buckets, item), read(seats, item) + 1), seats

    def finish() -> Array:
        firsts = lax.scan(lambda total, count: (total + count, total), jnp.uint32(0), counts)[1]
        seats = lax.fori_loop(np.int32(0), np.int32(keys.size), take_seat, (firsts, jnp.zeros_like(items)))[1]
        seated = jnp.zeros_like(items).at[seats].set(items, unique_indices=True, **IN_BOUNDS)
        near = stored(jnp.pad(stored(words.at[seated].get(**IN_BOUNDS)), _REACH))
        own, place, within = near[_REACH:-_REACH], items, stored(items - starts)
        for step in range(1, _REACH + 1):
            before, after = (
                lax.dynamic_slice_in_dim(near, _REACH + shift, keys.size) for shift in (-step, step)
            )
            place += ((after < own) & (within + step < size)).astype(jnp.uint32)
            place -= ((before > own) & (within >= step)).astype(jnp.uint32)
        order = jnp.zeros_like(items).at[stored(place)].set(seated, unique_indices=True, **IN_BOUNDS)
        return (order - starts).astype(jnp.int32).reshape(keys.shape)

    return [lax.cond(counts.max() <= _REACH + 1, finish, lambda: _by_comparing(keys)[0])]


# int32: the order that sorts uint32 keys along their last axis.
order_of_words = tracing.define(
    "sort_words", _by_comparing, [np.dtype(np.int32)], on_cpu=_by_buckets, batch_axis=0
)
