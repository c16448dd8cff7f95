"""Peak memory, time and files of large sweeps, each in a process of its own."""

import tempfile
from pathlib import Path

from benchmarks.processes import with_peak_memory
from benchmarks.table import print_head, print_row
from benchmarks.timing import Track

GRID = "dictator --grid paper"
JOBS = [
    (GRID, 400, False),
    (GRID, 400, True),
    (f"{GRID} --shared-draws", 4000, False),
    (f"{GRID} --shared-draws", 4000, True),
    ("public-goods", 10**6, True),
    ("public-goods", 10**7, True),
    ("public-goods --summary", 10**7, True),
]


def run(track: Track) -> None:
    print_head("Sweep", "Replications", "Results go to", "Seconds", "Peak memory, MB", "Files", "On disk, MB")
    for design, usual, stored in JOBS:
        replications = track.runs(usual)
        with tempfile.TemporaryDirectory() as folder:
            line = f"sweep {design} --replications {replications}" + " --out runs.zarr" * stored
            seconds, peak = with_peak_memory(line, folder)
            files = [file.stat().st_size for file in Path(folder).rglob("*")]
        where = "a store" if stored else "memory"
        print_row([f"`{design}`", f"{replications:,}", where, seconds, peak, len(files), sum(files) // 10**6])
