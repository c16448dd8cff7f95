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
    "nothing mapped": lambda x, i: jnp.arange(3) + i,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("lanes", [1, 4])
def test_it_equals_vmap(name, lanes):
    values, index = jax.random.normal(jax.random.key(0), (5, 3, lanes)), jnp.int32(1)
    expected = jax.vmap(FUNCTIONS[name], (-1, None), -1)(values, index)
    np.testing.assert_array_equal(vmap_last(FUNCTIONS[name], values, index, lanes), expected, strict=True)
