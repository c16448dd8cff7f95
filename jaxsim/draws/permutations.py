"""Uniform shuffles: Fisher-Yates, as a loop on the CPU and as parallel passes elsewhere."""

import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import sequential_vmap

from jaxsim.draws.bits import below


def shuffle(key: Array, stream: int, size: int) -> Array:
    """Draw int32[size], a uniform permutation of 0 … size − 1. Every device gives the same one."""
    targets = below(key, stream, lax.iota(jnp.int32, size) + 1)
    return lax.platform_dependent(targets, cpu=swap_in_turn, default=swap_in_parallel)


def invert(order: Array) -> Array:
    """Return the place of each item in a permutation."""
    places = lax.iota(jnp.int32, order.size)
    slots = jnp.zeros_like(order).at[order]
    return slots.set(places, unique_indices=True, mode="promise_in_bounds", wrap_negative_indices=False)


# XLA turns a scalar loop into one tight kernel, but not the gathers and scatters of a batched one.
@sequential_vmap
def swap_in_turn(targets: Array) -> Array:
    """Add items 0, 1, … in turn: item i takes place targets[i] ≤ i, whose holder moves to place i."""

    def read(values: Array, place: Array) -> Array:
        return lax.dynamic_index_in_dim(values, place, keepdims=False, allow_negative_indices=False)

    def write(values: Array, place: Array, value: Array) -> Array:
        return lax.dynamic_update_index_in_dim(values, value, place, 0, allow_negative_indices=False)

    def add(item: Array, order: Array) -> Array:
        target = read(targets, item)
        return write(write(order, item, read(order, target)), target, item)

    return lax.fori_loop(jnp.int32(0), jnp.int32(targets.size), add, jnp.zeros_like(targets))


def swap_in_parallel(targets: Array) -> Array:
    """Give the result of `swap_in_turn` with a sort and a few passes of pointer jumping.

    A place ends with the last item that targeted it. If none did, it keeps what was moved there: the
    previous item with the same target as its own or, failing that, whatever had been moved to that target.
    """
    items = lax.iota(jnp.int32, targets.size)
    sorted_targets, sorted_items = lax.sort((targets, items), num_keys=1, is_stable=True)
    follows = (sorted_targets == jnp.roll(sorted_targets, 1)) & (items > 0)
    previous = jnp.where(follows, jnp.roll(sorted_items, 1), -1)[invert(sorted_items)]
    last = jnp.full_like(items, -1).at[targets].max(items)

    source = jnp.where(previous >= 0, items, targets)
    source = lax.while_loop(lambda at: jnp.any(at[at] != at), lambda at: at[at], source)
    return jnp.where(last >= 0, last, previous[source])
