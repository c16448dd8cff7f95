"""From many runs to an answer."""

import functools
import tempfile
import warnings

import numpy as np

import jaxsim
from benchmarks.processes import with_peak_memory
from benchmarks.timing import Entry, Measured, Track, at_most, swept, within


def summary(track: Track) -> None:
    for work, model, over, usual in [
        ("public goods", jaxsim.PublicGoods.preset("C"), None, 500_000),
        ("paper grid", jaxsim.Dictator(), jaxsim.PAPER_GRID, 5),
    ]:
        job = (model, over, track.runs(usual))
        entries = [swept("runs kept", *job), swept("`summary=True`", *job, summary=True)]
        track.race(f"{work} × {job[-1]:,}", entries, at_most(1))

    def command(runs: int) -> Measured:
        with tempfile.TemporaryDirectory() as folder:
            line = f"sweep public-goods --summary --replications {runs} --out summary.nc"
            seconds, peak = with_peak_memory(line, folder)
        return Measured(seconds, f"peak memory {peak:,} MB")

    sizes = (track.runs(10**7), track.runs(10**8))
    entries = [Entry(f"{runs:,} runs", functools.partial(command, runs)) for runs in sizes]
    track.race("public goods, `--summary`, whole command", entries, most_repeats=0)


def cluster(track: Track) -> None:
    over, replications = {"tremble": np.linspace(0, 0.2, 100)}, track.runs(10_000)
    runs = jaxsim.sweep(jaxsim.PublicGoods.preset("C"), over, replications=replications, progress=False)
    entry = Entry("`cluster(pooled=True)`", lambda: jaxsim.cluster(runs, 4, pooled=True), goal=within(60))
    with warnings.catch_warnings(action="ignore", category=jaxsim.JaxsimWarning):  # that it takes a sample
        track.race(f"{100 * replications:,} public goods runs", [entry], most_repeats=0)
