"""The time to a first result, in a new process."""

import functools
import tempfile
from pathlib import Path

from benchmarks.processes import python, with_compilations
from benchmarks.timing import Entry, Measured, Track, at_most

# The imports, the same for both, are left out: they would hide the difference.
_GROUP_SIZES = """
import sys, time
from jaxsim import PublicGoods, sweep
over = {"agents": [int(size) for size in sys.argv[1:]]}
started = time.perf_counter()
sweep(PublicGoods.preset("C"), over, replications=100, progress=False)
print(time.perf_counter() - started)
"""


def cold(track: Track) -> None:
    def sweep(*sizes: int) -> Measured:
        return Measured(float(python("-c", _GROUP_SIZES, *map(str, sizes))[1]))

    entries = [
        Entry("one group size", functools.partial(sweep, 100)),
        Entry("12 group sizes", functools.partial(sweep, *(4 * 3**power for power in range(12)))),
    ]
    track.race("public goods × 100, with compilation", entries, at_most(1.2))


def main_job(track: Track) -> None:
    replications = track.runs(10)
    line = f"sweep dictator --grid paper --replications {replications} --out grid.nc --overwrite"
    with tempfile.TemporaryDirectory() as folder:
        caches: list[str] = []

        def ours(first: bool) -> Measured:
            if first:
                caches.append(tempfile.mkdtemp(dir=folder))
            return with_compilations(line, folder, caches[-1])

        def numba() -> None:
            script = ("-m", "benchmarks.peers.numba_dictator", str(replications))
            python(*script, folder=folder, NUMBA_CACHE_DIR=str(Path(caches[-1], "numba")))

        entries = [
            Entry("jaxsim, first run", functools.partial(ours, True)),
            Entry("jaxsim, again", functools.partial(ours, False)),
            Entry("Numba script, first run", numba),
            Entry("Numba script, again", numba),
        ]
        track.race(f"paper grid × {replications}, whole command", entries, most_repeats=2)
    track.race("`jaxsim --help`", [Entry("jaxsim", lambda: python("-m", "jaxsim", "--help"))])
