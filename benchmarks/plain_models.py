"""Models as a user first writes them, in plain `jax.numpy` and `jax.random`."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jaxsim
from benchmarks.peers import plain_jax
from jaxsim import draws


@dataclasses.dataclass(frozen=True)
class _Shuffled(jaxsim.Model):
    agents: int = 1000
    own_shuffle: bool = False

    def shuffle(self, key: Array) -> Array:
        if self.own_shuffle:
            return draws.shuffle(key, 1, self.agents)
        return jax.random.permutation(key, self.agents)


@dataclasses.dataclass(frozen=True)
class Ultimatum(_Shuffled):
    """With `own_shuffle`, the example of docs/own-model.md."""

    agents: int = 100
    rounds: int = 50
    rate: float = 0.05
    pride: float = 0.4

    def init(self, key: Array) -> tuple[Array, Array]:
        offer, threshold = jax.random.uniform(key, (2, self.agents))
        return offer, self.pride * threshold

    def step(self, state: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], Array]:
        offer, threshold = state
        accepted = offer >= threshold[self.shuffle(key)]
        return (jnp.clip(offer + jnp.where(accepted, -self.rate, self.rate), 0, 1), threshold), accepted

    @jaxsim.result()
    def mean_offer(self, state: tuple[Array, Array]) -> Array:
        return state[0].mean()

    @jaxsim.result(when="every_round")
    def deals(self, state: Any, accepted: Array) -> Array:
        return accepted.sum()


@dataclasses.dataclass(frozen=True)
class PlainDictator(_Shuffled):
    """The rules of the plain JAX peer, under `sweep`."""

    rounds: int = 100
    w_nor_pos: float = 1 / 3
    w_nor_neg: float = 1.0
    w_emp_pos: float = 1 / 3
    w_emp_neg: float = 1.0

    def init(self, key: Array) -> plain_jax.Agents:
        return plain_jax.first_agents(key, self.agents)

    def step(self, state: plain_jax.Agents, key: Array) -> tuple[plain_jax.Agents, None]:
        shuffle_key, noise_key = jax.random.split(key)
        impacts = (self.w_nor_pos, self.w_nor_neg, self.w_emp_pos, self.w_emp_neg)
        return plain_jax.dictator_round(state, impacts, self.shuffle(shuffle_key), noise_key), None

    @jaxsim.result()
    def mean_donation(self, state: plain_jax.Agents) -> Array:
        return jnp.nanmean(state.donation)
