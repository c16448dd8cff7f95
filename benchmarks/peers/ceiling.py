"""Builds `ceiling.c` for this CPU and runs it with a thread for each core."""

import ctypes
import functools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.peers import CORES


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC"]
        flags += os.environ.get("CFLAGS", "").split()
        source, built = Path(__file__).with_suffix(".c"), Path(folder, "ceiling.so")
        subprocess.run(["cc", *flags, source, "-o", built, "-lm"], check=True)
        return ctypes.CDLL(built)


def sweep(cells: np.ndarray, replications: int, agents: int, rounds: int) -> np.ndarray:
    impacts = np.pad(cells, [(0, -len(cells) % 16), (0, 0)]).astype(np.float32)
    means, replicate = np.empty((replications, len(impacts)), np.float32), _library().replicate
    seeds = np.random.SeedSequence(0).generate_state(replications, np.uint64).tolist()

    def run(seed: int, row: np.ndarray) -> None:
        replicate(impacts.ctypes, len(impacts), agents, rounds, ctypes.c_uint64(seed), row.ctypes)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(run, seeds, means))
    return means.T[: len(cells)]
