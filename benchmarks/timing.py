"""Timing rivals in turn, holding them to goals, and checking that they compute the same thing."""

import dataclasses
import statistics
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import jaxsim
from benchmarks.table import figure, print_head, print_row

LEAST_P = 1e-5
_OLDEST_JAX = version("jax").startswith("0.10.")


class Goal(NamedTuple):
    text: str
    is_met: Callable[[float, float], bool]  # by a time over the first entry's, and by seconds


def at_least(times: float, on_oldest_jax: float | None = None) -> Goal:
    bound = on_oldest_jax if _OLDEST_JAX and on_oldest_jax else times
    return Goal(f"≥ {bound:g}×", lambda ratio, _: ratio >= bound)


def at_most(times: float, on_oldest_jax: float | None = None) -> Goal:
    bound = on_oldest_jax if _OLDEST_JAX and on_oldest_jax else times
    return Goal(f"≤ {bound:g}×", lambda ratio, _: ratio <= bound)


def within(limit: float) -> Goal:
    return Goal(f"≤ {limit:g} s", lambda _, seconds: seconds <= limit)


class Entry(NamedTuple):
    name: str
    run: Callable[[], Any]
    scale: float = 1  # the whole job over the part that `run` does
    goal: Goal | None = None


class Measured(NamedTuple):
    """What an entry returns if it keeps its own time."""

    seconds: float
    note: str = ""


class Timing(NamedTuple):
    first: float  # the first call, with compilation
    warm: float  # the median of the later ones, if there are any
    result: Any  # of the last call


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = run()
    return result.seconds if isinstance(result, Measured) else time.perf_counter() - started, result


def in_turn(entries: list[Entry], repeats: int) -> dict[str, Timing]:
    """Entries take turns, so that a slow spell of the machine falls on all of them."""
    laps: dict[str, list[float]] = {entry.name: [] for entry in entries}
    results = {}
    for entry in entries * (1 + repeats):
        seconds, results[entry.name] = timed(entry.run)
        laps[entry.name].append(seconds * entry.scale)
    return {
        name: Timing(first, statistics.median(later or [first]), results[name])
        for name, (first, *later) in laps.items()
    }


def print_header() -> None:
    print_head("Work", "Program", "First call, s", "Later calls, s", "Time over the first's", "Goal", "Note")


def report(work: str, entries: list[Entry], timings: dict[str, Timing], goal: Goal | None = None) -> None:
    """Print each entry's time over the first entry's. `goal` is for the fastest of the others."""
    fastest = min(entries[1:], key=lambda entry: timings[entry.name].warm, default=None)
    for entry in entries:
        first, warm, result = timings[entry.name]
        ratio, verdict = warm / timings[entries[0].name].warm, ""
        if aim := entry.goal or (goal if entry is fastest else None):
            verdict = f"{aim.text}: {'met' if aim.is_met(ratio, warm) else 'missed'}"
        note = result.note if isinstance(result, Measured) else ""
        if entry.scale != 1:  # its first call would count the compilation several times
            first, note = "", f"scaled up {figure(entry.scale)} times"
        relative = "" if entry is entries[0] else f"{figure(ratio)}×"
        print_row([work, entry.name, first, warm, relative, verdict, note])


@dataclasses.dataclass(frozen=True)
class Track:
    """How much to run."""

    repeats: int
    scale: float = 1

    def runs(self, usual: int, least: int = 1) -> int:
        return max(least, round(usual * self.scale))

    def race(
        self, work: str, entries: list[Entry], goal: Goal | None = None, most_repeats: int | None = None
    ) -> dict[str, Timing]:
        timings = in_turn(entries, self.repeats if most_repeats is None else min(self.repeats, most_repeats))
        report(work, entries, timings, goal)
        return timings


def swept(
    name: str, model: Any, over: Any, replications: int, goal: Goal | None = None, **options: Any
) -> Entry:
    """An entry that calls `jaxsim.sweep`."""
    return Entry(
        name, lambda: jaxsim.sweep(model, over, replications=replications, progress=False, **options), 1, goal
    )


def require_same_distribution(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Compare independent runs along the first axis, in each column's mean and whole distribution."""
    least = min(test(ours, theirs).pvalue.min() for test in (stats.ttest_ind, stats.ks_2samp))
    if not least * 2 * ours[0].size > LEAST_P:
        raise SystemExit(f"{name} gives another distribution than jaxsim (p = {least:.1g})")
