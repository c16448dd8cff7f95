"""jaxsim beside its peers, on the same cores."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import jaxsim
from benchmarks.peers import ceiling, plain_jax
from benchmarks.timing import Entry, in_turn, print_head, print_row, require_same_distribution

DictatorPeer = Callable[[np.ndarray, int, int, int], np.ndarray]

GRID = pd.MultiIndex.from_product(jaxsim.PAPER_GRID.values()).to_frame().to_numpy()
BEST_CELL = np.array([[1 / 3, 1, 1 / 3, 1]])


class Ratio(NamedTuple):
    work: str
    peer: str
    times_faster: float


def race(work: str, entries: list[Entry], repeats: int) -> Iterator[Ratio]:
    """The first entry is jaxsim's."""
    timings = in_turn(entries, repeats)
    for name, timing in timings.items():
        ratio = timing.warm / timings[entries[0].name].warm
        print_row(
            [
                work,
                name,
                timing.first,
                timing.warm,
                "" if name == entries[0].name else f"{float(f'{ratio:.3g}'):,g}×",
            ]
        )
        if name != entries[0].name:
            yield Ratio(work, name, ratio)


def check_dictator_peer(name: str, peer: DictatorPeer, replications: int = 200) -> None:
    """The cells differ in every impact level, and each run is independent of the others of its cell."""
    cells = np.array([*BEST_CELL, [1, 0, 0, 1 / 3], [0, 2 / 3, 1, 0]])
    points = pd.DataFrame(cells, columns=list(jaxsim.PAPER_GRID))
    ours = jaxsim.sweep(jaxsim.Dictator(), points, replications=1000, seed=1, progress=False).mean_donation
    require_same_distribution(name, ours.to_numpy().T, peer(cells, replications, 1000, 100).T)


def ours(model: jaxsim.Model, over: dict | None, replications: int) -> Entry:
    return Entry("jaxsim", lambda: jaxsim.sweep(model, over, replications=replications, progress=False))


def dictator(repeats: int) -> Iterator[Ratio]:
    from benchmarks.peers import mesa_dictator, numba_dictator

    own_draws = {
        "Numba": numba_dictator.with_numpy_random,
        "Numba, own generator": numba_dictator.with_own_generator,
    }
    shared_draws = {"plain JAX, shared draws": plain_jax.sweep}
    if shutil.which("cc"):
        shared_draws["C, shared draws"] = ceiling.sweep

    def entries(peers: dict[str, DictatorPeer], *job: object) -> list[Entry]:
        return [Entry(name, functools.partial(peer, *job)) for name, peer in peers.items()]

    subset = GRID[::8]
    mesa = Entry(
        "Mesa, 32 runs scaled", lambda: mesa_dictator.sweep(subset, 1, 1000, 100), 2560 / len(subset)
    )
    grid = [
        ours(jaxsim.Dictator(), jaxsim.PAPER_GRID, 10),
        *entries(own_draws | shared_draws, GRID, 10, 1000, 100),
    ]
    yield from race("dictator, paper grid", [*grid, mesa], repeats)
    cell = [ours(jaxsim.Dictator(), None, 2560), *entries(own_draws, BEST_CELL, 2560, 1000, 100)]
    yield from race("dictator, one cell × 2,560", cell, repeats)
    large = [ours(jaxsim.Dictator(agents=10**6), None, 1), *entries(own_draws, BEST_CELL, 1, 10**6, 100)]
    yield from race("dictator, one run of 10⁶ agents", large, repeats)

    for name, peer in (own_draws | shared_draws).items():
        check_dictator_peer(name, peer)
    check_dictator_peer("Mesa", mesa_dictator.sweep, 20)


def public_goods(repeats: int) -> Iterator[Ratio]:
    from benchmarks.peers import public_goods

    peers = {
        "NumPy": public_goods.with_numpy,
        "Numba": public_goods.with_numba,
        "Numba, own sampler": public_goods.with_own_sampler,
    }
    for agents in (100, 1000, 10**6):
        entries = [ours(jaxsim.PublicGoods.preset("C", agents=agents), None, 100_000)]
        entries += [Entry(name, functools.partial(peer, 100_000, agents)) for name, peer in peers.items()]
        yield from race(f"public goods, {agents:,} agents × 100,000", entries, 3 * repeats)
        counts = entries[0].run().counts.to_numpy()
        for entry in entries[1:]:
            require_same_distribution(entry.name, counts[:, [0, -1]], entry.run()[:, [0, -1]])


def cold(repeats: int) -> Iterator[Ratio]:
    """Each call is a new process, and both compile anew each time."""
    with tempfile.TemporaryDirectory() as folder:

        def command(name: str, line: str) -> Entry:
            environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
            options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
            return Entry(name, lambda: subprocess.run([sys.executable, "-m", *line.split()], **options))

        main_job = "jaxsim sweep dictator --grid paper --replications 10 --out grid.nc --overwrite"
        entries = [
            command("jaxsim", main_job),
            command("Numba script", "benchmarks.peers.numba_dictator"),
        ]
        yield from race("paper grid, whole command", entries, repeats)
        yield from race("`jaxsim --help`", [command("jaxsim", "jaxsim --help")], repeats)


def print_header() -> None:
    print_head("Work", "Program", "First call, s", "Later calls, s", "Time over jaxsim's")
