"""A model whose results have known distributions, and that compiles at once."""

import dataclasses

import jax
import jax.numpy as jnp
import xarray as xr

import jaxsim


@dataclasses.dataclass(frozen=True)
class Dice(jaxsim.Model):
    rounds: int = 1
    centre: float = 0.0
    spread: float = 1.0
    chance: float = 0.5
    idle: float = 0.0

    def init(self, key):
        first, second = jax.random.split(key)
        return jax.random.normal(first), jax.random.uniform(second)

    def step(self, state, key):
        return state, None

    @jaxsim.result()
    def value(self, state):
        return self.centre + jaxsim.draws.times(self.spread, state[0])

    @jaxsim.result()
    def event(self, state):
        return state[1] < self.chance

    @jaxsim.result("side", default=False)
    def pair(self, state):
        return jnp.stack([state[1], 2 * state[0]])

    @jaxsim.result(default=False)
    def huge(self, state):
        return 2**31 - 2 + self.event(state).astype(jnp.int32)

    @jaxsim.result(default=False, nan_ok=True)
    def gappy(self, state):
        return jnp.where(self.event(state), jnp.nan, state[0])

    @jaxsim.result(default=False)
    def broken(self, state):
        return jnp.where(self.event(state), jnp.inf, state[0])


def assert_same_summary(found, expected):
    xr.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-13)
    assert (found.attrs, list(found)) == (expected.attrs, list(expected))
