"""Peak memory, time and files of large sweeps, each in a process of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_head, print_row, timed

GRID = "dictator --grid paper"
JOBS = [
    (GRID, 400, False),
    (GRID, 400, True),
    (GRID, 4000, False),
    (GRID, 4000, True),
    ("public-goods", 10**6, True),
    ("public-goods", 10**7, True),
]
# A process starts with its parent's peak, so the sweep's parent must be a small one.
_WATCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "jaxsim", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _peak_megabytes(line: str) -> int:
    peak = int(subprocess.check_output([sys.executable, "-c", _WATCHER, *line.split()]))
    return peak // (10**6 if sys.platform == "darwin" else 977)


def run() -> None:
    print_head("Sweep", "Replications", "Results go to", "Seconds", "Peak memory, MB", "Files", "On disk, MB")
    for design, replications, stored in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            line = f"sweep {design} --replications {replications}" + f" --out {folder}/runs.zarr" * stored
            seconds, peak = timed(lambda line=line: _peak_megabytes(line))
            files = [file.stat().st_size for file in Path(folder).rglob("*")]
        where = "a store" if stored else "memory"
        print_row([f"`{design}`", f"{replications:,}", where, seconds, peak, len(files), sum(files) // 10**6])
