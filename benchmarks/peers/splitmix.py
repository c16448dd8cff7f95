"""A generator for Numba that inlines, and so beats its built-in ones: SplitMix64 on a uint64[1]."""

import math

import numba
import numpy as np

inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")


@inlined
def bits(state: np.ndarray) -> np.uint64:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def seeded(seed: int) -> np.ndarray:
    state = np.full(1, seed, np.uint64)
    state[0] = bits(state)
    return state


@inlined
def uniform(state: np.ndarray) -> float:
    return np.int64(bits(state) >> np.uint64(11)) * 2.0**-53


@inlined
def normal_pair(state: np.ndarray) -> tuple[float, float]:
    """Marsaglia's polar method."""
    x = y = radius = 0.0
    while not 0 < radius < 1:
        x, y = 2 * uniform(state) - 1, 2 * uniform(state) - 1
        radius = x * x + y * y
    scale = math.sqrt(-2 * math.log(radius) / radius)
    return x * scale, y * scale
