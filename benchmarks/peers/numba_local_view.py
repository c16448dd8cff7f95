"""`LocalView` in Numba, parallel over runs. A sample is drawn one by one, or by binomials."""

import networkx as nx
import numba
import numpy as np

from benchmarks.peers import LEVELS, PRIOR, PUBLIC_GOODS_ROUNDS, fixed_counts, splitmix
from benchmarks.peers.counts import binomial, multinomial_by
from benchmarks.peers.splitmix import inlined

_add_multinomial = multinomial_by(binomial)
_LOW_HALF, _HALF = np.uint64(2**32 - 1), np.uint64(32)
_TALLY_BITS = 10
MOST_ONE_BY_ONE = 2**_TALLY_BITS - 1


@inlined
def _add_picks(state: np.ndarray, sample: int, visible: np.ndarray, count: int, seen: np.ndarray) -> None:
    """Among the first `count` choices: two picks from each 64 bits, tallied in one register."""
    among, tally = np.uint64(count), 0
    for pick in range(0, sample, 2):
        bits = splitmix.bits(state)
        tally += 1 << _TALLY_BITS * np.int64(visible[(bits >> _HALF) * among >> _HALF])
        if pick + 1 < sample:
            tally += 1 << _TALLY_BITS * np.int64(visible[(bits & _LOW_HALF) * among >> _HALF])
    for level in range(LEVELS):
        seen[level] += tally >> _TALLY_BITS * level & MOST_ONE_BY_ONE


@numba.njit(fastmath=True, error_model="numpy")
def _run(
    counts: np.ndarray,
    seed: int,
    fixed: np.ndarray,
    sample: int,
    offsets: np.ndarray,
    neighbours: np.ndarray,
    one_by_one: bool,
) -> None:
    state, agents, on_network = splitmix.seeded(seed), len(offsets) - 1, len(neighbours) > 0
    order = np.arange(agents)
    for i in range(fixed.sum()):
        j = i + int(splitmix.uniform(state) * (agents - i))
        order[i], order[j] = order[j], order[i]
    learners = np.sort(order[fixed.sum() :])
    choices, near = np.zeros(agents, np.uint8), np.empty(agents, np.uint8)
    choices[order[: fixed[-1]]] = LEVELS - 1
    beliefs, shares, seen = np.empty((agents, LEVELS)), np.empty(LEVELS), np.empty(LEVELS, np.int64)
    beliefs[:] = np.array(PRIOR)

    for number in range(PUBLIC_GOODS_ROUNDS):
        counts[number] = fixed
        for agent in learners:
            left, choice = splitmix.uniform(state), 0
            for level in range(LEVELS - 1):
                left -= beliefs[agent, level]
                choice += left >= 0
            choices[agent] = choice
            counts[number, choice] += 1
        if number == PUBLIC_GOODS_ROUNDS - 1:
            break  # nothing shows the last beliefs
        shares[:] = counts[number] / agents
        for agent in learners:
            first, degree = offsets[agent], offsets[agent + 1] - offsets[agent]
            if on_network and degree == 0:
                continue
            for level in range(LEVELS):
                seen[level] = 0
            if not one_by_one:
                if on_network:
                    for level in range(LEVELS):
                        shares[level] = 0
                    for k in range(degree):
                        shares[choices[neighbours[first + k]]] += 1 / degree
                _add_multinomial(state, sample, shares, seen)
            elif on_network:
                for k in range(degree):
                    near[k] = choices[neighbours[first + k]]
                _add_picks(state, sample, near, degree, seen)
            else:
                _add_picks(state, sample, choices, agents, seen)
            for level in range(LEVELS):
                beliefs[agent, level] = (beliefs[agent, level] + seen[level]) * (1 / (1 + sample))


@numba.njit(parallel=True)
def _fill(
    counts: np.ndarray,
    fixed: np.ndarray,
    sample: int,
    offsets: np.ndarray,
    neighbours: np.ndarray,
    one_by_one: bool,
) -> None:
    for run in numba.prange(len(counts)):
        _run(counts[run], run, fixed, sample, offsets, neighbours, one_by_one)


def sweep(runs: int, agents: int, sample: int, network: nx.Graph | None, one_by_one: bool) -> np.ndarray:
    lists = [list(network[agent]) if network else [] for agent in range(agents)]
    offsets = np.cumsum([0, *map(len, lists)])
    neighbours = np.array([other for others in lists for other in others], np.uint32)
    counts = np.empty((runs, PUBLIC_GOODS_ROUNDS, LEVELS), np.int32)
    _fill(counts, np.array(fixed_counts(agents)), sample, offsets, neighbours, one_by_one)
    return counts
