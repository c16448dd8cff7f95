"""Runs `kernel.cu` through CuPy. Its draws come from jaxsim, on the same card, and count in its time."""

import functools
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.peers import plain_jax
from jaxsim.draws import normal_pair, shuffle

_REPLICATIONS_AT_ONCE = 512  # 400 MB of draws
_THREADS = 256


@functools.partial(jax.jit, static_argnums=(1, 2))
def draws(keys: Array, agents: int, rounds: int) -> tuple[Array, Array, Array]:
    def one_round(key: Array) -> tuple[Array, Array]:
        return shuffle(key, 1, agents), jnp.hstack(normal_pair(key, 2, agents // 2))

    def replication(key: Array) -> tuple[Array, Array, Array]:
        start, rest = jax.random.split(key)
        first = plain_jax.first_agents(start, agents)
        return jnp.stack(first[:2]), *jax.vmap(one_round)(jax.random.split(rest, rounds))

    return jax.vmap(replication)(keys)


@functools.cache
def _kernel() -> Any:
    import cupy

    return cupy.RawKernel(Path(__file__).with_suffix(".cu").read_text(), "play")


def sweep(cells: np.ndarray, replications: int, agents: int, rounds: int) -> np.ndarray:
    import cupy

    impacts, keys, means = (
        cupy.asarray(cells, np.float32),
        jax.random.split(jax.random.key(1), replications),
        [],
    )
    for start in range(0, replications, _REPLICATIONS_AT_ONCE):
        batch = keys[start : start + _REPLICATIONS_AT_ONCE]
        drawn = [cupy.from_dlpack(array) for array in jax.block_until_ready(draws(batch, agents, rounds))]
        totals = cupy.zeros((len(cells), len(batch), 2), np.float32)
        arguments = (impacts, *drawn, np.int32(agents), np.int32(rounds), totals)
        _kernel()((len(cells), len(batch)), (_THREADS,), arguments, shared_mem=14 * agents)
        means.append((totals[..., 0] / totals[..., 1]).get())
    return np.hstack(means)
