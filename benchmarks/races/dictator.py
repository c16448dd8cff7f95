"""The dictator game beside its peers."""

import functools
import math
import shutil
from collections.abc import Callable

import numpy as np
import pandas as pd

import jaxsim
from benchmarks.peers import CORES, ceiling, plain_jax
from benchmarks.timing import (
    Entry,
    Timing,
    Track,
    at_least,
    in_turn,
    report,
    require_same_distribution,
    swept,
)

Peer = Callable[[np.ndarray, int, int, int], np.ndarray]

GRID = pd.MultiIndex.from_product(jaxsim.PAPER_GRID.values()).to_frame().to_numpy()
BEST_CELL = np.array([[1 / 3, 1, 1 / 3, 1]])
_CHECKED_CELLS = np.array([*BEST_CELL, [1, 0, 0, 1 / 3], [0, 2 / 3, 1, 0]])  # they differ in every level


@functools.cache
def _our_means(agents: int, rounds: int) -> np.ndarray:
    points = pd.DataFrame(_CHECKED_CELLS, columns=list(jaxsim.PAPER_GRID))
    runs = jaxsim.sweep(jaxsim.Dictator(agents, rounds), points, replications=500, seed=1, progress=False)
    return runs.mean_donation.to_numpy()


def check(name: str, peer: Peer, replications: int = 100, agents: int = 1000, rounds: int = 100) -> None:
    theirs = peer(_CHECKED_CELLS, replications, agents, rounds)
    require_same_distribution(name, _our_means(agents, rounds).T, theirs.T)


def entry(
    name: str, peer: Peer, cells: np.ndarray, replications: int, done: int, agents: int, rounds: int
) -> Entry:
    """A peer that does `done` of the replications."""
    done = min(done, replications)
    return Entry(name, functools.partial(peer, cells, done, agents, rounds), replications / done)


def populations(track: Track) -> None:
    from benchmarks.peers.numba_dictator import with_numpy_random, with_own_generator

    for agents, rounds, each_core in [(50, 100, 10_000), (1000, 100, 600), (30_000, 100, 16), (10**6, 50, 1)]:
        rounds = track.runs(rounds) if each_core == 1 else rounds
        runs = CORES * track.runs(each_core)
        quarter = CORES * math.ceil(runs / CORES / 4)
        entries = [
            swept("jaxsim", jaxsim.Dictator(agents, rounds), None, runs),
            entry("Numba", with_numpy_random, BEST_CELL, runs, quarter, agents, rounds),
            entry("Numba, own generator", with_own_generator, BEST_CELL, runs, runs, agents, rounds),
        ]
        track.race(
            f"dictator, {agents:,} agents × {runs:,} runs of {rounds} rounds", entries, at_least(2, 1.5)
        )
    check("Numba", with_numpy_random)
    check("Numba, own generator", with_own_generator)


def grid(track: Track) -> dict[str, Timing]:
    from benchmarks.peers import mesa_dictator, numba_dictator

    replications = track.runs(10)
    peers = {  # with the replications that each does
        "Numba": (numba_dictator.with_numpy_random, 2),
        "Numba, own generator": (numba_dictator.with_own_generator, replications),
        "plain JAX, shared draws": (plain_jax.dictator, replications),
    }
    if shutil.which("cc"):
        peers["C, shared draws"] = (ceiling.sweep, replications)
    numba, own_generator, *sharing = (
        entry(name, peer, GRID, replications, done, 1000, 100) for name, (peer, done) in peers.items()
    )
    some = GRID[:: len(GRID) // min(len(GRID), 16 * CORES)]
    mesa = Entry(
        "Mesa", lambda: mesa_dictator.sweep(some, 1, 1000, 100), len(GRID) * replications / len(some)
    )
    job = (jaxsim.Dictator(), jaxsim.PAPER_GRID, replications)
    default, shared = swept("jaxsim", *job), swept("jaxsim, shared draws", *job, shared_draws=True)

    timings = in_turn([default, shared, numba, own_generator, *sharing, mesa], track.repeats)
    work = f"paper grid × {replications}"
    report(work, [default, numba, own_generator, mesa], timings, at_least(2, 1.5))
    rivals = [numba._replace(goal=at_least(50)), own_generator, *sharing, mesa, default]
    report(f"{work}, shared draws", [shared, *rivals], timings)
    for name, (peer, _) in peers.items():
        check(name, peer, 40 if "JAX" in name else 100)
    check("Mesa", mesa_dictator.sweep, 10)
    return timings
