"""JAX as its documentation teaches it: `random.permutation`, `random.multinomial`, scatters and `vmap`."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.peers import NOISE_EMP, NOISE_NOR, PRIOR, PUBLIC_GOODS_ROUNDS, fixed_counts


class Agents(NamedTuple):
    aspiration: Array
    susceptibility: Array
    donation: Array


def first_agents(key: Array, agents: int) -> Agents:
    first, second = jax.random.uniform(key, (2, agents)) / 2
    return Agents(0.5 + first, second, jnp.full(agents, jnp.nan))


def _learn(aspiration: Array, susceptibility: Array, signal: Array, w: Sequence[Any]) -> tuple[Array, Array]:
    stimulus = signal - aspiration
    level = jnp.minimum(susceptibility * (1 + jnp.where(stimulus >= 0, w[0], w[1]) * stimulus), 0.5)
    return aspiration + jnp.where(stimulus >= 0, 1 - aspiration, aspiration) * level * stimulus, level


def dictator_round(state: Agents, w: Sequence[Any], order: Array, noise_key: Array) -> Agents:
    aspiration, susceptibility, donation = state
    nor, emp = jax.random.normal(noise_key, (2, len(order) // 2))
    dictators, recipients = jnp.split(order, 2)
    stated = jnp.clip(aspiration[dictators] * (1 + NOISE_NOR * nor), 0, 1)
    heard = (jnp.roll(stated, -1) + jnp.roll(stated, -2)) / 2
    givers = _learn(aspiration[dictators], susceptibility[dictators], heard, w[:2])
    gift = jnp.clip((1 - givers[0]) * (1 + NOISE_EMP * emp), 0, 1)
    takers = _learn(aspiration[recipients], susceptibility[recipients], gift, w[2:])
    return Agents(
        aspiration.at[order].set(jnp.append(givers[0], takers[0]), unique_indices=True),
        susceptibility.at[order].set(jnp.append(givers[1], takers[1]), unique_indices=True),
        donation.at[dictators].set(gift, unique_indices=True),
    )


@functools.partial(jax.jit, static_argnums=(1, 2, 3, 4))
def _dictator(cells: Array, replications: int, agents: int, rounds: int, shared_draws: bool) -> Array:
    def run(w: Array, key: Array) -> Array:
        def step(state: Agents, key: Array) -> tuple[Agents, None]:
            shuffle_key, noise_key = jax.random.split(key)
            return dictator_round(state, w, jax.random.permutation(shuffle_key, agents), noise_key), None

        start, rest = jax.random.split(key)
        state, _ = jax.lax.scan(step, first_agents(start, agents), jax.random.split(rest, rounds))
        return jnp.nanmean(state.donation)

    keys = jax.random.split(jax.random.key(0), replications if shared_draws else (len(cells), replications))
    return jax.vmap(jax.vmap(run, (None, 0)), (0, None if shared_draws else 0))(cells, keys)


def dictator(
    cells: np.ndarray, replications: int, agents: int, rounds: int, shared_draws: bool = True
) -> np.ndarray:
    return np.asarray(_dictator(cells, replications, agents, rounds, shared_draws))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _public_goods(runs: int, agents: int) -> Array:
    fixed = np.array(fixed_counts(agents), np.float32)

    def step(belief: Array, key: Array) -> tuple[Array, Array]:
        counts = jax.random.multinomial(key, agents - fixed.sum(), belief) + fixed[None]
        return (belief + counts) / (1 + agents), counts

    keys = jax.random.split(jax.random.key(0), PUBLIC_GOODS_ROUNDS)
    return jax.lax.scan(step, jnp.tile(jnp.array(PRIOR), (runs, 1)), keys)[1].swapaxes(0, 1).astype(jnp.int32)


def public_goods(runs: int, agents: int) -> np.ndarray:
    return np.asarray(_public_goods(runs, agents))
