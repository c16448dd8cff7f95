"""Numba, parallel over runs, each with its own draws. As a script, it runs the paper's grid.

The script takes the number of replications, and keeps its compiled code for its next run.
"""

import functools
import itertools
import sys

import numba
import numpy as np

from benchmarks.peers import NOISE_EMP, NOISE_NOR, splitmix
from benchmarks.peers.splitmix import inlined


@inlined
def _learn(
    aspiration: np.ndarray, susceptibility: np.ndarray, agent: int, signal: float, pos: float, neg: float
) -> None:
    a = aspiration[agent]
    stimulus = signal - a
    is_positive = stimulus >= 0
    level = min(susceptibility[agent] * (1 + (pos if is_positive else neg) * stimulus), 0.5)
    susceptibility[agent] = level
    aspiration[agent] = a + (1 - a if is_positive else a) * level * stimulus


@numba.njit(fastmath={"reassoc", "contract", "arcp", "nsz", "afn"}, error_model="numpy")
def _run(w: np.ndarray, agents: int, rounds: int, seed: int, own_generator: bool) -> float:
    np.random.seed(seed)
    state, pairs = splitmix.seeded(seed), agents // 2
    aspiration, susceptibility = np.random.uniform(0.5, 1, agents), np.random.uniform(0, 0.5, agents)
    donation, order = np.full(agents, np.nan), np.arange(agents).astype(np.uint32)
    stated, nor, emp = np.empty(pairs + 2), np.empty(pairs), np.empty(pairs)
    for _ in range(rounds):
        for i in range(agents - 1, 0, -1):
            j = np.uint32((splitmix.uniform(state) if own_generator else np.random.random()) * (i + 1))
            order[i], order[j] = order[j], order[i]
        for i in range(pairs):
            if own_generator:
                nor[i], emp[i] = splitmix.normal_pair(state)
            else:
                nor[i], emp[i] = np.random.standard_normal(), np.random.standard_normal()
        for i in range(pairs):
            stated[i] = min(max(aspiration[order[i]] * (1 + NOISE_NOR * nor[i]), 0.0), 1.0)
        stated[pairs], stated[pairs + 1] = stated[0], stated[1]
        for i in range(pairs):
            dictator = order[i]
            _learn(aspiration, susceptibility, dictator, (stated[i + 1] + stated[i + 2]) / 2, w[0], w[1])
            gift = min(max((1 - aspiration[dictator]) * (1 + NOISE_EMP * emp[i]), 0.0), 1.0)
            donation[dictator] = gift
            _learn(aspiration, susceptibility, order[pairs + i], gift, w[2], w[3])
    return np.nanmean(donation)


@numba.njit(parallel=True, cache=__name__ == "__main__")
def _sweep(own_generator: bool, cells: np.ndarray, replications: int, agents: int, rounds: int) -> np.ndarray:
    means = np.empty(len(cells) * replications)
    for number in numba.prange(len(means)):
        means[number] = _run(cells[number // replications], agents, rounds, number, own_generator)
    return means.reshape(len(cells), replications)


with_numpy_random, with_own_generator = functools.partial(_sweep, False), functools.partial(_sweep, True)

if __name__ == "__main__":
    grid = np.array(list(itertools.product(np.arange(4) / 3, repeat=4)))
    np.save("grid.npy", with_own_generator(grid, int(sys.argv[1]), 1000, 100))
