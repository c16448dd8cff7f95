"""A model without chance, whose every result is known."""

import dataclasses

import jax.numpy as jnp

import jaxsim


@dataclasses.dataclass(frozen=True)
class Counter(jaxsim.Model):
    rounds: int = 7
    stride: float = 1.0

    def init(self, key):
        return jnp.float32(0)

    def step(self, state, key):
        return state + self.stride, None

    @jaxsim.result()
    def total(self, state):
        return state

    @jaxsim.result(when="every_state", default=False)
    def path(self, state):
        return state

    @jaxsim.result(default=False)
    def inverse(self, state):
        return 1 / state
