"""The public goods model with NumPy's batched multinomial, and with Numba; a thread for each core."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from benchmarks.peers import COOPERATORS, CORES, FREE_RIDERS, PRIOR, PUBLIC_GOODS_ROUNDS, splitmix

_BATCH = 4096  # runs whose beliefs stay in the cache
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(2048)])

# Fills counts[runs, rounds, levels], given the agents on fixed levels and the number of the others.
Fill = Callable[[np.ndarray, np.ndarray, int, np.random.Generator], None]


def _threaded(fill: Fill) -> Callable[[int, int], np.ndarray]:
    def sweep(runs: int, agents: int) -> np.ndarray:
        counts = np.empty((runs, PUBLIC_GOODS_ROUNDS, len(PRIOR)), np.int32)
        fixed = np.array([round(FREE_RIDERS * agents), 0, 0, 0, 0, round(COOPERATORS * agents)])

        def batch(start: int) -> None:
            fill(counts[start : start + _BATCH], fixed, agents - fixed.sum(), np.random.default_rng(start))

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(batch, range(0, runs, _BATCH)))
        return counts

    return sweep


@_threaded
def with_numpy(counts: np.ndarray, fixed: np.ndarray, learners: int, rng: np.random.Generator) -> None:
    belief = np.tile(PRIOR, (len(counts), 1))
    for number in range(PUBLIC_GOODS_ROUNDS):
        counts[:, number] = drawn = rng.multinomial(learners, belief) + fixed
        belief += drawn
        belief *= 1 / (1 + learners + fixed.sum())


@numba.njit(fastmath=True, error_model="numpy")
def _log_factorial(k: float) -> float:
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[int(k)]
    return (k + 0.5) * math.log(k) - k + 0.9189385332046728 + 1 / (12 * k)


@numba.njit(fastmath=True, error_model="numpy")
def _binomial(state: np.ndarray, n: int, p: float) -> int:
    """For p ≤ ½: inversion under a mean of 10, and Hörmann's BTRS with its squeeze from there."""
    odds = p / (1 - p)
    if n * p < 10:
        mass, left, count = math.exp(n * math.log(1 - p)), splitmix.uniform(state), 0
        while left > mass and count < n:
            left -= mass
            count += 1
            mass *= odds * (n - count + 1) / count
        return count
    spread = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = splitmix.uniform(state) - 0.5, splitmix.uniform(state)
        edge = 0.5 - abs(u)
        k = math.floor((2 * a / edge + b) * u + n * p + 0.5)
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        if 0 <= k <= n:
            mode = math.floor((n + 1) * p)
            limit = (
                _log_factorial(mode) + _log_factorial(n - mode) - _log_factorial(k) - _log_factorial(n - k)
            )
            if math.log(v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b)) <= limit + (k - mode) * math.log(
                odds
            ):
                return k


def _numba_fill(own_generator: bool) -> Fill:
    @numba.njit(nogil=True, fastmath=True, error_model="numpy")
    def fill(counts: np.ndarray, fixed: np.ndarray, learners: int, rng: np.random.Generator) -> None:
        state, belief = splitmix.seeded(rng.integers(0, 2**62)), np.empty(len(PRIOR))
        scale = 1 / (1 + learners + fixed.sum())
        for run in range(len(counts)):
            belief[:] = PRIOR
            for number in range(PUBLIC_GOODS_ROUNDS):
                left, weight_left = learners, 1.0
                for level in range(len(PRIOR)):
                    p = belief[level] / weight_left
                    if level == len(PRIOR) - 1 or p >= 1 or left == 0:
                        count = left
                    elif not own_generator:
                        count = rng.binomial(left, p)
                    else:
                        count = (
                            _binomial(state, left, p) if p <= 0.5 else left - _binomial(state, left, 1 - p)
                        )
                    left, weight_left = left - count, weight_left - belief[level]
                    counts[run, number, level] = count + fixed[level]
                    belief[level] = (belief[level] + count + fixed[level]) * scale

    return fill


with_numba, with_own_sampler = _threaded(_numba_fill(False)), _threaded(_numba_fill(True))
