import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxsim.engine.lanes import vmap_last

FUNCTIONS = {
    "elementwise": lambda x, i: jnp.where(x > 0, x * x[0, 0], 1),
    "broadcast": lambda x, i: jnp.broadcast_to(x, (2, *x.shape)),
    "gather": lambda x, i: x[jnp.stack([i, i + 2])],
    "gather at own places": lambda x, i: x[jnp.argsort(x[:, 0])],
    "slice": lambda x, i: lax.dynamic_slice(x, (i, i), (3, 2)),
    "slice past the end": lambda x, i: lax.dynamic_slice_in_dim(x, i + 9, 2),
    "slice at an own place": lambda x, i: lax.dynamic_slice_in_dim(x, x[:, 0].argmax(), 2),
    "slice of a number": lambda x, i: lax.dynamic_slice(x[0, 0], (), ()),
    "gather past the end": lambda x, i: x[:, 0][jnp.argsort(x[:, 1]) * 3 - 4],
    "gather of a shared array": lambda x, i: jnp.arange(5.0)[jnp.argsort(x[:, 1])],
    "gather with a fill": lambda x, i: jnp.take(x[:, 0], jnp.argsort(x[:, 1]) + 2),
    "join": lambda x, i: jnp.concatenate([jnp.roll(x, 2, 0), jnp.ones((1, 3)), jnp.stack([*x][::-1])]),
    "reshape": lambda x, i: jnp.tile(x.T.reshape(5, 3), (2, 1))[::2, None],
    "reduce": lambda x, i: jnp.stack(
        [x.max(1), x.argmin(1).astype(float), x.clip(0, 1).round().cumsum(0)[:, 0]]
    ),
    "update": lambda x, i: lax.dynamic_update_slice(jnp.zeros((9, 4)), x, (i, i)),
    "scatter": lambda x, i: x.at[:, jnp.stack([i, i + 9, -i])].set(-x),
    "scatter rows": lambda x, i: x.at[jnp.stack([i, i + 2])].set(x[:2]),
    "scatter and add": lambda x, i: x[:, 0].at[jnp.stack([i, i, i + 9])].add(x[0].round()),
    "scatter to own places": lambda x, i: x[:, 0].at[jnp.argsort(x[:, 1]) * 2 - 7].max(x[:, 2]),
    "clipped scatter": lambda x, i: x[:, 0].at[jnp.argsort(x[:, 1]) * 2].min(x[:, 2], mode="clip"),
    "scan": lambda x, i: lax.scan(lambda top, row: (jnp.maximum(top, row), top), -x[0], x, reverse=True)[1],
    "loop": lambda x, i: lax.fori_loop(0, 4, lambda k, c: (c[1], c[2], x[k + i]), (jnp.zeros(3),) * 3)[0],
    "branch": lambda x, i: lax.cond(x[0, 0] > 0, lambda: x, lambda: -x[::-1]),
    "gradient past the end": lambda x, i: jax.grad(lambda y: y[jnp.argsort(x[:, 1]) * 2].sum())(x[:, 0]),
    "custom rule": lambda x, i: jax.nn.relu(x),
    "nothing mapped": lambda x, i: jnp.arange(3) + i,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_equals_vmap(name, lanes=4):
    values, index = jax.random.normal(jax.random.key(0), (5, 3, lanes)), jnp.int32(1)
    expected = jax.jit(jax.vmap(FUNCTIONS[name], (-1, None), -1))(values, index)
    np.testing.assert_array_equal(
        jax.jit(vmap_last, static_argnums=(0, 3))(FUNCTIONS[name], values, index, lanes),
        expected,
        strict=True,
    )
