"""JAX as its documentation teaches it: `random.permutation`, scatters, and `vmap` with shared draws."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.peers import NOISE_EMP, NOISE_NOR


def _learn(aspiration: Array, susceptibility: Array, signal: Array, w: Array) -> tuple[Array, Array]:
    stimulus = signal - aspiration
    level = jnp.minimum(susceptibility * (1 + jnp.where(stimulus >= 0, w[0], w[1]) * stimulus), 0.5)
    return aspiration + jnp.where(stimulus >= 0, 1 - aspiration, aspiration) * level * stimulus, level


def _run(agents: int, rounds: int, w: Array, key: Array) -> Array:
    def step(state: tuple[Array, ...], key: Array) -> tuple[tuple[Array, ...], None]:
        aspiration, susceptibility, donation = state
        shuffle_key, noise_key = jax.random.split(key)
        order = jax.random.permutation(shuffle_key, agents)
        nor, emp = jax.random.normal(noise_key, (2, agents // 2))
        dictators, recipients = jnp.split(order, 2)
        stated = jnp.clip(aspiration[dictators] * (1 + NOISE_NOR * nor), 0, 1)
        heard = (jnp.roll(stated, -1) + jnp.roll(stated, -2)) / 2
        givers = _learn(aspiration[dictators], susceptibility[dictators], heard, w[:2])
        gift = jnp.clip((1 - givers[0]) * (1 + NOISE_EMP * emp), 0, 1)
        takers = _learn(aspiration[recipients], susceptibility[recipients], gift, w[2:])
        aspiration = aspiration.at[order].set(jnp.append(givers[0], takers[0]), unique_indices=True)
        susceptibility = susceptibility.at[order].set(jnp.append(givers[1], takers[1]), unique_indices=True)
        return (aspiration, susceptibility, donation.at[dictators].set(gift, unique_indices=True)), None

    start, rest = jax.random.split(key)
    first, second = jax.random.uniform(start, (2, agents)) / 2
    state = (0.5 + first, second, jnp.full(agents, jnp.nan))
    return jnp.nanmean(jax.lax.scan(step, state, jax.random.split(rest, rounds))[0][2])


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _sweep(cells: Array, replications: int, agents: int, rounds: int) -> Array:
    over_keys = jax.vmap(functools.partial(_run, agents, rounds), (None, 0))
    return jax.vmap(over_keys, (0, None))(cells, jax.random.split(jax.random.key(0), replications))


def sweep(cells: np.ndarray, replications: int, agents: int, rounds: int) -> np.ndarray:
    return np.asarray(_sweep(cells, replications, agents, rounds))
