"""These numbers prove nothing right. They change only on purpose, together with `DRAWS_VERSION`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import draws

KEY = jax.random.key(2027)
PINNED = [
    (lambda: draws.uniform(KEY, 1, 3) * 2**24, [945300, 1882633, 1269983]),
    (lambda: draws.below(KEY, "name", jnp.full(3, 1000)), [362, 450, 281]),
    (lambda: draws.shuffle(KEY, 2, 9), [8, 2, 6, 0, 5, 1, 4, 3, 7]),
    (lambda: draws.shuffle(KEY, 2, 70_000)[:3], [68446, 31307, 50401]),
    (lambda: jnp.stack(draws.normal_pair(KEY, 3, 2)).ravel(), [-2.402843, -1.671616, 1.247507, -0.404099]),
    (lambda: draws.choice(KEY, 4, jnp.ones((6, 8))), [5, 5, 2, 0, 1, 5, 5, 2]),
    (lambda: draws.multinomial(KEY, 5, 20, jnp.arange(4.0)), [0, 6, 4, 10]),
    (lambda: draws.multinomial(KEY, 5, 10**4, jnp.arange(4.0)), [0, 1723, 3273, 5004]),
    (
        lambda: jaxsim.sweep(jaxsim.PublicGoods.preset("C", tremble=0.1), seed=7).counts[0, -1],
        [29, 7, 16, 17, 10, 21],
    ),
    (
        lambda: jaxsim.sweep(jaxsim.Dictator(10, 5), {"w_emp_neg": [0, 1]}, seed=7).mean_donation[:, 0],
        [0.366589, 0.26165],
    ),
]


@pytest.mark.parametrize(("draw", "expected"), PINNED, ids=map(str, range(len(PINNED))))
def test_a_key_keeps_its_numbers(draw, expected):
    assert draws.DRAWS_VERSION == 2
    np.testing.assert_allclose(np.asarray(draw(), float), expected, rtol=0, atol=2e-6)
