"""Binomial and multinomial draws for Numba, on its inlined generator."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from benchmarks.peers import LEVELS, splitmix
from benchmarks.peers.splitmix import inlined

_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(2048)])


@numba.njit(fastmath=True, error_model="numpy")
def _log_factorial(k: float) -> float:
    if k < len(_LOG_FACTORIALS):
        return _LOG_FACTORIALS[int(k)]
    return (k + 0.5) * math.log(k) - k + 0.9189385332046728 + 1 / (12 * k)


@numba.njit(fastmath=True, error_model="numpy")
def _lesser_binomial(state: np.ndarray, n: int, p: float) -> int:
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


@inlined
def binomial(state: np.ndarray, n: int, p: float) -> int:
    if n == 0 or p <= 0:
        return 0
    if p >= 1:
        return n
    return _lesser_binomial(state, n, p) if p <= 0.5 else n - _lesser_binomial(state, n, 1 - p)


def multinomial_by(binomial: Callable[..., int]) -> Callable[..., None]:
    """Return a function that adds a multinomial draw to `counts`, given chances that sum to 1."""

    @inlined
    def add_multinomial(generator: Any, n: int, chances: np.ndarray, counts: np.ndarray) -> None:
        chance_left = 1.0
        for level in range(LEVELS - 1):
            count = binomial(generator, n, chances[level] / max(chance_left, 1e-300))
            counts[level] += count
            n, chance_left = n - count, chance_left - chances[level]
        counts[LEVELS - 1] += n

    return add_multinomial
