"""The binomial's quantile function, without a loop: a walk for small means, and a series for the others.

`jax.random.binomial` will not do: in float32 it is biased for large n, and one element's draw depends on
the others in its call. Both methods here take a uniform u on (−½, ½), n trials and a chance p ≤ ½.
"""

import itertools
import math
import operator

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.draws.rounding import polynomial, rounded, times
from jaxsim.draws.storing import stored

SERIES_FROM = 16  # the least mean for the series
# Lengths of the walk, each with the mean below which later masses add nothing to a float32 sum.
WALKS = {11: 1, 22: 5, 44: SERIES_FROM}
_STRETCH = 11

# A continuous Y with P(Y ≤ k + ½) = P(X ≤ k) has the binomial's cumulants less those of a uniform on (−½, ½).
# Its Cornish-Fisher quantile is n p + σ w + Σ Pⱼ / σʲ, where w is the Gaussian quantile and g = 1 − 2 p.
# `_SERIES[j][a][b]` multiplies w²ᵃ g²ᵇ in Pⱼ, which has a further factor: g for even j, and w for odd.
_SERIES = (
    ((-1 / 6,), (1 / 6,)),
    ((1 / 48, -7 / 144), (-1 / 48, 1 / 144)),
    ((-1 / 45, 1 / 405), (7 / 720, -7 / 6480), (1 / 240, -1 / 2160)),
    (
        (181 / 23040, 349 / 34560, -433 / 622080),
        (-1 / 1920, -59 / 17280, 1 / 2430),
        (-13 / 23040, -1 / 1280, 1 / 69120),
    ),
    (
        (1 / 756, -37 / 17010, 23 / 102060),
        (-493 / 48384, -2591 / 1088640, -923 / 6531840),
        (43 / 48384, 97 / 120960, -1 / 26880),
        (5 / 12096, 13 / 90720, 1 / 544320),
    ),
    (
        (-4511 / 7741440, 158167 / 116121600, 1107901 / 1045094400, 289717 / 9405849600),
        (34817 / 23224320, 266929 / 38707200, 608771 / 1045094400, 289517 / 9405849600),
        (-1283 / 23224320, -72343 / 116121600, -58283 / 348364800, -1451 / 3135283200),
        (-97 / 2580480, -2507 / 12902400, -997 / 38707200, -139 / 348364800),
    ),
)


def by_series(u: Array, n: Array, p: Array) -> Array:
    mean, w, g = times(n, p), stored(times(math.sqrt(2), lax.erf_inv(2 * u))), 1 - 2 * p
    variance = times(mean, 1 - p)
    precision, sigma_w = rounded(1 / variance), stored(times(jnp.sqrt(variance), w))
    terms = [polynomial(tuple(polynomial(row, g * g) for row in term), w * w) for term in _SERIES]
    even, odd = (polynomial(tuple(terms[first::2]), precision) for first in (0, 1))
    correction = stored(times(g, even) + times(times(sigma_w, precision), odd))
    # The mean's whole part is added last: float32 could not hold the fractions beside it.
    whole = jnp.floor(mean)
    return jnp.clip(whole + jnp.floor((mean - whole + 0.5) + sigma_w + correction), 0, n)


def by_walk(u: Array, n: Array, p: Array, length: int) -> Array:
    """Count the running sums of the masses that lie below u's share of their total.

    Masses are taken relative to that of 0, so the total is the last sum itself, and no u can lie beyond it.
    They are summed in stretches that do not wait for each other.
    """
    # The k-th mass is a falling product over k!. A power of 2 moved between the two keeps both in range.
    odds = rounded(p / (1 - p) * 2.0**-3)
    stretches, before, scale = [], jnp.ones_like(p), jnp.ones_like(p)
    for first in range(1, length, _STRETCH):
        steps = range(first, first + _STRETCH)
        products = list(itertools.accumulate(((n - (k - 1)) * odds for k in steps), operator.mul))
        sums = list(
            itertools.accumulate(
                q * (8.0**k / math.factorial(k)) for k, q in zip(steps, products, strict=True)
            )
        )
        stretches.append([jnp.full_like(p, first - 1), before, scale, *sums[:-1]])
        before, scale = times(scale, sums[-1]) + before, rounded(scale * products[-1])

    target, chosen = (u + 0.5) * before, stretches[0]
    for later in stretches[1:]:
        chosen = [jnp.where(later[1] < target, new, old) for new, old in zip(later, chosen, strict=True)]
    count, before, scale, *sums = chosen
    for reached in (before, *(scale * partial + before for partial in sums)):
        count = jnp.where(reached < target, count + 1, count)
    return count
