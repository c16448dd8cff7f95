"""Binomial and multinomial counts whose cost does not grow with the number of trials.

`jax.random.binomial` will not do: in float32 it is biased for large n, and one element's draw depends on
the others in its call. Here an attempt's random words depend on its key, stream and number alone.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.draws.bits import centred_pair
from jaxsim.draws.rounding import times

# Below 2²² trials, a float32 share still tells every count from the halves on either side of it.
MAX_TRIALS = 4_000_000

_SMALL_MEAN = 10  # transformed rejection is valid from here up
_INVERSION_TERMS = 32  # under that mean, larger counts are rarer than one step of a float32 uniform
_STREAMS_PER_DRAW = 2**16

# One try at a draw: two uniforms on (−½, ½) give a count, and whether it stands.
Attempt = Callable[[Array, Array], tuple[Array, Array]]


def multinomial(key: Array, stream: Array | int, trials: Array, weights: Array) -> Array:
    """Draw int32[k]: how `trials` independent picks fall on k options, in proportion to weights[k]."""
    weights = lax.stop_gradient(weights).astype(jnp.float32)
    _, later_weights = lax.scan(
        lambda total, weight: (total + weight, total + weight), jnp.float32(0), weights[1:], reverse=True
    )
    streams = lax.iota(jnp.int32, len(weights) - 1) + jnp.int32(stream) * _STREAMS_PER_DRAW

    def take_share(left: Array, option: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        option_stream, weight, later_weight = option
        count = binomial(key, option_stream, left, weight, later_weight)
        return left - count, count

    left, counts = lax.scan(take_share, jnp.int32(trials), (streams, weights[:-1], later_weights))
    return jnp.append(counts, left)


def binomial(key: Array, stream: Array, trials: Array, weight: Array, other_weight: Array) -> Array:
    """Draw the number of successes in `trials`, at odds of `weight` to `other_weight`.

    The rarer outcome is the one drawn, so a chance close to 1 is as precise as one close to 0.
    """
    n = trials.astype(jnp.float32)
    p = jnp.minimum(weight, other_weight) / (weight + other_weight)
    mean = times(n, p)

    def until_accepted(attempt: Attempt, applies: Array, count: Array) -> Array:
        # A pending draw holds minus its attempt's number: with one array to carry, XLA fuses the whole body.
        def retry(pending: Array) -> Array:
            proposal, accepted = attempt(*centred_pair(key, stream, -pending))
            return jnp.where(accepted, proposal.astype(jnp.int32), pending - 1)

        return lax.while_loop(lambda count: count < 0, retry, jnp.where(applies, -1, count))

    # Under vmap, a loop that no run needs is skipped. A NaN mean (no weight left) enters neither.
    count = until_accepted(_inversion(n, p), (mean > 0) & (mean < _SMALL_MEAN), jnp.int32(0))
    count = until_accepted(_transformed_rejection(n, p), mean >= _SMALL_MEAN, count)
    return jnp.where(weight > other_weight, trials - count, count)


def _inversion(n: Array, p: Array) -> Attempt:
    """Walk up the distribution until its mass passes a uniform draw."""

    def attempt(u: Array, _: Array) -> tuple[Array, Array]:
        odds = p / (1 - p)
        mass = jnp.exp(n * _log1p(-p))
        left, count = u + 0.5 - mass, jnp.float32(0)
        for k in range(1, _INVERSION_TERMS):
            count = jnp.where(left > 0, k, count)
            mass = times(mass, (n - (k - 1)) * odds * (1 / k))
            left = left - mass
        return count, left <= 0

    return attempt


def _transformed_rejection(n: Array, p: Array) -> Attempt:
    """Algorithm BTRS of Hörmann, "The generation of binomial random variates" (1993).

    The proposal and the test work on the distance from the mode. In terms of the count itself, they would
    be differences of numbers near n, which float32 cannot hold.
    """
    q = 1 - p
    mean = times(n, p)
    mode = jnp.floor(mean + p)
    mean_past_mode = mean - mode
    spread = jnp.sqrt(mean * q)
    b = 1.15 + times(2.53, spread)
    a = -0.0873 + times(0.0248, b) + times(0.01, p)
    hat_scale = times(2.83 + 5.1 / b, spread)
    below, above = 1 / (mode + 1), 1 / (n - mode + 1)
    # log((n − mode + 1) p / ((mode + 1) q))
    slope = _log1p((mean_past_mode + 2 * p - 1) / ((mode + 1) * q))
    stirling_at_mode = _stirling_remainder(mode) + _stirling_remainder(n - mode)

    def attempt(u: Array, v: Array) -> tuple[Array, Array]:
        steepness = 1 / (0.5 - jnp.abs(u))
        tail = times(a, steepness)
        distance = jnp.floor(times(2 * tail + b, u) + (mean_past_mode + 0.5))
        count = mode + distance
        log_mass_over_mode = (
            times(distance, slope)
            - times(count + 0.5, _log1p(times(distance, below)))
            - times(n - count + 0.5, _log1p(times(-distance, above)))
            + (stirling_at_mode - _stirling_remainder(count) - _stirling_remainder(n - count))
        )
        under_curve = (v + 0.5) * hat_scale <= (times(tail, steepness) + b) * jnp.exp(log_mass_over_mode)
        return count, (count >= 0) & (count <= n) & under_curve

    return attempt


def _log1p(x: Array) -> Array:
    """log(1 + x) plus what rounding 1 + x lost: cheaper than `jnp.log1p`, and as good for the x met here."""
    rounded = jnp.abs(1 + x)  # abs keeps XLA from simplifying (1 + x) − 1
    return jnp.log(rounded) + (x - (rounded - 1))


def _stirling_remainder(k: Array) -> Array:
    """log k! − ((k + ½) log(k + 1) − (k + 1) + ½ log 2π), to within 3e-7."""
    x = 1 / (k + 1)
    square = x * x
    series = (1 / 12 - times(1 / 360 - times(square, 1 / 1260), square)) * x
    return jnp.where(k == 0, 0.08106146679532726, jnp.where(k == 1, 0.04134069595540929, series))
