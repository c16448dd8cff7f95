"""The binomial inverts one of 2²⁴ uniforms, so its whole distribution can be checked without statistics."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxsim import draws
from jaxsim.draws import binomial, bits, counts

UNIFORMS = 2**24
MEANS = [1e-9, 1e-4, 0.999, 1.001, 4.999, 5.001, 10, 15.999, 16.001, 17, 24, 350]
CASES = [(n, p) for n in (1, 2, 11, 12, 22, 23, 31, 32, 33, 100, 10**4, draws.MAX_TRIALS) for p in (0.5, 0.3)]
CASES += [(n, mean / n) for n in (1000, draws.MAX_TRIALS) for mean in MEANS] + [(0, 0.5), (9, 0), (64, 0.25)]
MARKED = [
    case if i % 6 == 0 else pytest.param(*case, marks=pytest.mark.study) for i, case in enumerate(CASES)
]


@jax.jit
def all_counts(n, p):
    u = bits.centred((jnp.arange(UNIFORMS, dtype=jnp.uint32) << 8) ^ np.uint32(2**31))
    return counts.quantile_with_branches(u, jnp.full_like(u, n), jnp.full_like(u, p)).astype(jnp.int32)


@pytest.mark.parametrize(("n", "p"), MARKED)
def test_the_distribution_function_is_within_its_documented_bound(n, p):
    found, law = np.asarray(all_counts(float(n), float(p))), stats.binom(n, float(np.float32(p)))
    low, high = found.min(), found.max()
    cumulative = np.append(0, np.bincount(found - low).cumsum()) / UNIFORMS
    error = np.abs(cumulative - law.cdf(np.arange(low - 1, high + 1))).max()
    # Past a mean of a few hundred, float32's rounding of n p leads.
    assert error <= 1e-6 + 4e-8 * np.sqrt(n * p)
    # No uniform gives a count that is much rarer than itself.
    assert min(law.sf(high - 1), law.cdf(low)) > 0.1 / UNIFORMS


def test_a_count_is_the_same_whichever_branches_its_batch_takes():
    rng = np.random.default_rng(0)
    u = np.float32(np.append(rng.random(2**16 - 2**10) - 0.5, 0.5 - np.arange(1, 2**11, 2) * 2.0**-25))
    always, branching = jax.jit(counts.quantile), jax.jit(counts.quantile_with_branches)
    for length, limit in binomial.WALKS.items():
        many = rng.integers(40, 10**6, u.size)
        for n, p in [
            (rng.integers(length + 1, size=u.size), 0.5),
            (many, 0.9999 * limit / many),
            (many + 999, 0.3),
        ]:
            arguments = u, np.float32(n), np.float32(p * rng.choice([1, 1, 0.9, 0.1, 0], u.size))
            np.testing.assert_array_equal(branching(*arguments), always(*arguments))
