"""A transition means what its plain code means. These tests fail first if a new JAX changes its internals."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxsim import draws
from jaxsim.population import transition
from jaxsim.tracing import Trace

KEY = jax.random.key(4)
X = np.random.default_rng(0).random(300, np.float32)
ADVICE = "JAX's internals have changed: mend jaxsim/tracing.py, and the rules that name this operation"


def test_jax_still_names_its_operations_as_the_rules_expect():
    def plain(x, key):
        drawn = jax.random.bits(jax.random.split(jax.random.fold_in(key, 1))[0], (3,))
        looped = lax.scan(lambda total, value: (total * value, None), x[0], x)[0]
        return drawn, looped, jnp.roll(x, 1)[drawn].at[drawn].set(1).sum()

    operations = {operation.name: operation for operation in Trace.of(plain, X, KEY)[0].operations}
    wanted = "random_bits random_split random_fold_in scan concatenate gather scatter reduce_sum".split()
    assert set(wanted) <= operations.keys(), ADVICE
    assert [[op.name for op in body.operations] for body in operations["scan"].bodies()] == [["mul"]], ADVICE


@pytest.mark.parametrize("partitionable", [True, False])
def test_jaxs_own_draws_keep_their_numbers(partitionable):
    def plain(key):
        first, second, third = jax.random.split(jax.random.fold_in(key, 9), 3)
        keys = jax.random.split(third, (2, 2))
        return (
            jax.random.bits(first, (3, 70)),
            jax.random.bits(first, (5,), jnp.uint8),
            jax.random.permutation(second, 50),
            jax.vmap(lambda key: jax.random.randint(key, (), 0, 99))(keys[1]),
        )

    with jax.threefry_partitionable(partitionable):
        jax.tree.map(np.testing.assert_array_equal, transition(plain)(KEY), jax.jit(plain)(KEY))


def test_each_product_is_rounded_on_its_own_also_in_loops_and_branches():
    def plain(x):
        def again(_, y):
            return lax.cond(y[0] > 9, lambda: y, lambda: y * x + x)

        return lax.while_loop(lambda y: y[0] < 0, jnp.abs, lax.fori_loop(0, 2, again, x * x + x))

    np.testing.assert_array_equal(transition(plain)(X), ((X * X + X) * X + X) * X + X)


def test_gradients_and_custom_rules_are_kept():
    def plain(x):
        return jnp.concatenate([jax.nn.relu(x - 0.5) * x, draws.times(x, x)])[::-1][np.arange(400)].sum()

    for derivative in (jax.grad, lambda f: lambda x: jax.jvp(jax.grad(f), (x,), (x,))[1]):
        np.testing.assert_allclose(derivative(transition(plain))(X), derivative(plain)(X), atol=1e-6)


def test_rules_can_be_debugged_without_jit():
    seen = []
    with jax.disable_jit():
        transition(lambda key: seen.extend(draws.shuffle(key, 1, 3).tolist()))(KEY)
    assert seen == draws.shuffle(KEY, 1, 3).tolist()
