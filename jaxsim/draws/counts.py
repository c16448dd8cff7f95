"""Multinomial counts, as one binomial for each option in turn. Their cost does not grow with the trials."""

import functools
import itertools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim import tracing
from jaxsim.draws import binomial
from jaxsim.draws.bits import Stream, centred, source, threefry, uniform
from jaxsim.draws.rounding import rounded, stored, times

# Below 2²² trials, a float32 share still tells every count from the halves on either side of it.
MAX_TRIALS = 4_000_000
_MOST_UNROLLED = 8  # options, on an accelerator

Quantile = Callable[[Array, Array, Array], Array]


def multinomial(key: Array, stream: Stream, trials: ArrayLike, weights: Array) -> Array:
    """Draw int32[k]: how `trials` independent picks fall on k options, in proportion to weights[k].

    With weights[k, n], each of the n columns gets a draw of its own, and `trials` may differ between them.
    """
    return multinomials(key, stream, jnp.asarray(trials)[None], jnp.asarray(weights)[None])[0]


def multinomials(key: Array, stream: Stream, trials: Array, weights: Array) -> Array:
    """Draw a `multinomial` for each of a few groups, from trials[groups] and weights[groups, k]."""
    trials = jnp.expand_dims(trials, range(1, 1 + weights.ndim - trials.ndim))
    index = lax.iota(jnp.uint32, weights.size).reshape(weights.shape)
    numbers = (lax.stop_gradient(values).astype(jnp.float32) for values in (trials, weights))
    return _multinomials(*source(key, stream), index, *numbers)[0]


def choice(key: Array, stream: Stream, weights: Array) -> Array:
    """Draw int32[n]: one of k options for each column, in proportion to weights[k, n]."""
    sums = list(itertools.accumulate(lax.stop_gradient(weights).astype(jnp.float32)))
    # Above 0 and at most the total, so that an option without weight is never drawn.
    target = (uniform(key, stream, weights.shape[1]) + 2.0**-24) * sums[-1]
    return stored(sum((reached < target).astype(jnp.int32) for reached in sums[:-1]))


def quantile(u: Array, n: Array, p: Array) -> Array:
    """The count at the uniform u on (−½, ½), for n trials with a chance p ≤ ½."""
    walked = binomial.by_walk(u, n, p, max(binomial.WALKS))
    return jnp.where(times(n, p) >= binomial.SERIES_FROM, binomial.by_series(u, n, p), walked)


def quantile_with_branches(u: Array, n: Array, p: Array) -> Array:
    """The same, leaving out whatever no element needs. On a GPU, a branch would wait for the host."""
    mean = times(n, p)
    is_large = mean >= binomial.SERIES_FROM
    needs = jnp.where(is_large, 0.0, 1.0).astype(jnp.float32)
    for length, limit in list(binomial.WALKS.items())[:-1]:
        needs = jnp.where(~is_large & (n >= length) & (mean >= limit), needs + 1, needs)

    def walk(length: int, count: Array) -> Array:
        return jnp.where(times(n, p) >= binomial.SERIES_FROM, count, binomial.by_walk(u, n, p, length))

    needs = stored(needs)
    count = lax.cond(needs.min() == 0, lambda: binomial.by_series(u, n, p), lambda: jnp.zeros_like(p))
    walks = [lambda count: count, *(functools.partial(walk, length) for length in binomial.WALKS)]
    return lax.switch(needs.max().astype(jnp.int32), walks, count)


def _option_by_option(quantile: Quantile, unroll: bool, *operands: Array) -> Array:
    """Each operand is [options, …]."""
    *words, indices, trials, weights = operands
    words = [word[0] for word in words]

    def add(total: Array, weight: Array) -> tuple[Array, Array]:
        return total + weight, total + weight

    def take_share(left: Array, option: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        # The rarer outcome is the one drawn, so a chance close to 1 is as precise as one close to 0.
        index, weight, later = option
        u, flipped = centred(threefry(*words, index)[0]), weight > later
        p = jnp.where(weight + later > 0, rounded(jnp.minimum(weight, later) / (weight + later)), 0)
        count = quantile(stored(jnp.where(flipped, -u, u)), left, stored(p))
        count = jnp.where(flipped, left - count, count)
        return left - count, count

    _, later = lax.scan(add, jnp.zeros_like(weights[0]), weights[1:], reverse=True, unroll=unroll)
    left, counts = lax.scan(take_share, trials[0], (indices[:-1], weights[:-1], later), unroll=unroll)
    return jnp.concatenate([counts, left[None]]).astype(jnp.int32)


def _all_at_once(*operands: Array) -> list[Array]:
    unroll = operands[0].shape[1] <= _MOST_UNROLLED
    return [jax.vmap(functools.partial(_option_by_option, quantile, unroll))(*operands)]


def _group_by_group(*operands: Array) -> list[Array]:
    """A group that has one option only, in every run of the batch, needs no draw."""
    shape = operands[0].shape
    key0, key1, stream, indices, trials, weights = (
        x.reshape(*shape[:2], math.prod(shape[2:])) for x in operands
    )
    words = [jnp.broadcast_to(word[0, :1], weights.shape[1:]) for word in (key0, key1, stream)]

    def draw(group: tuple[Array, Array, Array]) -> Array:
        indices, trials, weights = group
        trials = jnp.broadcast_to(trials[None], weights.shape)
        options = sum(jnp.where(weights[k] > 0, 1, 0) for k in range(shape[1]))
        return lax.cond(
            jnp.any(options != 1),
            lambda: _option_by_option(quantile_with_branches, False, *words, indices, trials, weights),
            lambda: jnp.where(weights > 0, trials, 0).astype(jnp.int32),
        )

    return [lax.map(draw, (indices, trials[:, 0], weights)).reshape(shape)]


_multinomials = tracing.define(
    "multinomials", _all_at_once, on_cpu=_group_by_group, dtypes=[np.dtype(np.int32)], batch_axis=-1
)
