"""Multinomial counts, as one binomial for each option in turn. Their cost does not grow with the trials."""

import functools
import itertools
import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxsim import tracing
from jaxsim.draws import binomial
from jaxsim.draws.bits import Stream, centred, source, threefry, uniform
from jaxsim.draws.rounding import rounded, times
from jaxsim.draws.storing import stored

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
    columns = lax.iota(jnp.uint32, math.prod(weights.shape[2:])).reshape(1, 1, *weights.shape[2:])
    index = columns * math.prod(weights.shape[:2])  # of a column's first draw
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
    # One bit for the series, and one for each length of the walk.
    needs = jnp.where(mean > 0, jnp.int32(2), 0)
    for nth, (length, limit) in enumerate(list(binomial.WALKS.items())[:-1]):
        needs = jnp.where((n > length) & (mean >= limit), 4 << nth, needs)
    needs = lax.reduce_or(stored(jnp.where(mean >= binomial.SERIES_FROM, 1, needs)), range(needs.ndim))

    def series() -> Array:
        return jnp.where(times(n, p) >= binomial.SERIES_FROM, binomial.by_series(u, n, p), 0)

    def walk(length: int, count: Array) -> Array:
        return jnp.where(times(n, p) >= binomial.SERIES_FROM, count, binomial.by_walk(u, n, p, length))

    count = lax.cond(needs & 1, series, lambda: jnp.zeros_like(p))
    walks: list[Callable[[Array], Array]] = [
        lambda count: count,
        *(functools.partial(walk, length) for length in binomial.WALKS),
    ]
    return lax.switch(32 - lax.clz(needs >> 1), walks, count)


def _share(quantile: Quantile, word: Array, left: Array, weight: Array, later: Array) -> Array:
    """How many of those left take an option. Drawing the rarer outcome keeps a chance near 1 precise."""
    flipped = weight > later
    p = jnp.where(weight + later > 0, rounded(jnp.minimum(weight, later) / (weight + later)), 0)
    count = quantile(stored(jnp.where(flipped, -centred(word), centred(word))), left, stored(p))
    return jnp.where(flipped, left - count, count)


def _later_weights(weights: Array, unroll: bool) -> Array:
    """For each option along the first axis but the last, the weight of those after it."""
    return lax.scan(
        lambda total, weight: (total + weight,) * 2,
        jnp.zeros_like(weights[0]),
        weights[1:],
        reverse=True,
        unroll=unroll,
    )[1]


def _all_at_once(*operands: Array) -> list[Array]:
    *words, index, trials, weights = (jnp.swapaxes(operand, 0, 1) for operand in operands)
    options, unroll = len(weights), len(weights) <= _MOST_UNROLLED
    firsts = index[0] + lax.broadcasted_iota(jnp.uint32, index.shape[1:], 0) * options

    def take(left: Array, option: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        number, weight, later = option
        count = _share(
            quantile, threefry(*(word[0] for word in words), firsts + number)[0], left, weight, later
        )
        return left - count, count

    choices = (lax.iota(jnp.uint32, options - 1), weights[:-1], _later_weights(weights, unroll))
    left, counts = lax.scan(take, trials[0], choices, unroll=unroll)
    return [jnp.swapaxes(jnp.concatenate([counts, left[None]]), 0, 1).astype(jnp.int32)]


def _group_by_group(*operands: Array) -> list[Array]:
    """A group that has one option only, in every run of the batch, needs no draw."""
    groups, options, *batch = shape = operands[0].shape
    *words, index, trials, weights = (
        operand.reshape(groups, options, math.prod(batch)) for operand in operands
    )
    words, index, trials, weights = [word[0, 0] for word in words], index[0, 0], trials[:, 0], stored(weights)
    open_options = sum(jnp.where(weights[:, option] > 0, jnp.int32(1), 0) for option in range(options))
    has_choice = lax.reduce_or(stored(open_options ^ 1), [1]) != 0

    def draw(group: Array, counts: Array) -> Array:
        later = _later_weights(weights[group], unroll=False)

        def take(option: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            left, counts = carry
            word, _ = threefry(*words, index + (group * options + option).astype(jnp.uint32))
            count = _share(quantile_with_branches, word, left, weights[group, option], later[option])
            return left - count, _with_row(counts, group, option, count)

        left, counts = lax.fori_loop(jnp.int32(0), jnp.int32(options - 1), take, (trials[group], counts))
        return _with_row(counts, group, jnp.int32(options - 1), left)

    # Those with a choice come first, so that the loop can end before the others.
    order = jnp.argsort(~has_choice).astype(jnp.int32) if groups > 1 else jnp.zeros(1, jnp.int32)
    counts = jnp.where(weights > 0, trials[:, None], 0).astype(jnp.int32)
    if options > 1:
        drawing = has_choice.sum(dtype=jnp.int32)
        counts = lax.fori_loop(jnp.int32(0), drawing, lambda nth, counts: draw(order[nth], counts), counts)
    return [counts.reshape(shape)]


def _with_row(counts: Array, group: Array, option: Array, row: Array) -> Array:
    return lax.dynamic_update_slice(counts, row.astype(jnp.int32)[None, None], (group, option, jnp.int32(0)))


_multinomials = tracing.define(
    "multinomials", _all_at_once, on_cpu=_group_by_group, dtypes=[np.dtype(np.int32)], batch_axis=-1
)
