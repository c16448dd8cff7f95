"""The public goods model with NumPy's batched multinomial, and with Numba; a thread for each core.

With a tremble, the free riders and cooperators who tremble are counted first and then spread together, which
takes fewer draws than a multinomial for each type.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from benchmarks.peers import CORES, LEVELS, PRIOR, PUBLIC_GOODS_ROUNDS, fixed_counts, splitmix
from benchmarks.peers.counts import binomial, multinomial_by
from benchmarks.peers.splitmix import inlined

_BATCH = 2048  # runs whose beliefs stay in the cache
_UNIFORM = np.full(LEVELS, 1 / LEVELS)
_FEW = 32  # up to here, picking a level for each agent beats a multinomial

# Fills counts[runs, rounds, levels], given the agents on fixed levels, all agents, the tremble and a seed.
Fill = Callable[[np.ndarray, np.ndarray, int, float, int], None]


def _threaded(fill: Fill) -> Callable[[int, int, float], np.ndarray]:
    def sweep(runs: int, agents: int, tremble: float) -> np.ndarray:
        counts, fixed = (
            np.empty((runs, PUBLIC_GOODS_ROUNDS, LEVELS), np.int32),
            np.array(fixed_counts(agents)),
        )

        def batch(start: int) -> None:
            fill(counts[start : start + _BATCH], fixed, agents, tremble, start)

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(batch, range(0, runs, _BATCH)))
        return counts

    return sweep


@_threaded
def with_numpy(counts: np.ndarray, fixed: np.ndarray, agents: int, tremble: float, seed: int) -> None:
    rng, belief = np.random.default_rng(seed), np.tile(PRIOR, (len(counts), 1))
    for number in range(PUBLIC_GOODS_ROUNDS):
        chances = (1 - tremble) * belief + tremble / LEVELS if tremble else belief
        drawn = rng.multinomial(agents - fixed.sum(), chances) + fixed
        if tremble:
            low, high = (rng.binomial(fixed[level], tremble, len(counts)) for level in (0, -1))
            drawn += rng.multinomial(low + high, _UNIFORM)
            drawn[:, 0] -= low
            drawn[:, -1] -= high
        counts[:, number] = drawn
        belief += drawn
        belief *= 1 / (1 + agents)


def _numba_fill(
    seeded: Callable[[int], Any], uniform: Callable[..., float], binomial: Callable[..., int]
) -> Fill:
    add_multinomial = multinomial_by(binomial)

    @numba.njit(nogil=True, fastmath=True, error_model="numpy")
    def fill(counts: np.ndarray, fixed: np.ndarray, agents: int, tremble: float, generator: Any) -> None:
        belief, chances, drawn = np.empty(LEVELS), np.empty(LEVELS), np.empty(LEVELS, np.int64)
        learners, scale = agents - fixed.sum(), 1 / (1 + agents)
        for run in range(len(counts)):
            belief[:] = PRIOR
            for number in range(PUBLIC_GOODS_ROUNDS):
                for level in range(LEVELS):
                    chances[level], drawn[level] = (
                        (1 - tremble) * belief[level] + tremble / LEVELS,
                        fixed[level],
                    )
                add_multinomial(generator, learners, chances, drawn)
                if tremble:
                    low, high = (
                        binomial(generator, fixed[0], tremble),
                        binomial(generator, fixed[-1], tremble),
                    )
                    drawn[0] -= low
                    drawn[-1] -= high
                    if low + high > _FEW:
                        add_multinomial(generator, low + high, _UNIFORM, drawn)
                    else:
                        for _ in range(low + high):
                            drawn[int(uniform(generator) * LEVELS)] += 1
                for level in range(LEVELS):
                    counts[run, number, level] = drawn[level]
                    belief[level] = (belief[level] + drawn[level]) * scale

    return lambda counts, fixed, agents, tremble, seed: fill(counts, fixed, agents, tremble, seeded(seed))


with_own_sampler = _threaded(_numba_fill(splitmix.seeded, splitmix.uniform, binomial))
with_numba = _threaded(
    _numba_fill(
        np.random.default_rng,
        inlined(lambda rng: rng.random()),
        inlined(lambda rng, n, p: n if p >= 1 or n == 0 else rng.binomial(n, p)),
    )
)
