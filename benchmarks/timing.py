"""Timing rivals in turn, and checking that they compute the same thing."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

LEAST_P = 1e-5


class Entry(NamedTuple):
    name: str
    run: Callable[[], Any]
    scale: float = 1  # the whole job over the part that `run` does


class Timing(NamedTuple):
    first: float  # the first call, with compilation
    warm: float  # the median of the later ones
    result: Any


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = run()
    return time.perf_counter() - started, result


def in_turn(entries: list[Entry], repeats: int) -> dict[str, Timing]:
    """Entries take turns, so that a slow spell of the machine falls on all of them."""
    firsts = [timed(entry.run) for entry in entries]
    laps = [[timed(entry.run)[0] for entry in entries] for _ in range(repeats)]
    return {
        entry.name: Timing(first * entry.scale, statistics.median(warm) * entry.scale, result)
        for entry, (first, result), warm in zip(entries, firsts, zip(*laps, strict=True), strict=True)
    }


def require_same_distribution(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Compare independent runs along the first axis, in each column's mean and whole distribution."""
    least = min(test(ours, theirs).pvalue.min() for test in (stats.ttest_ind, stats.ks_2samp))
    if not least * 2 * ours[0].size > LEAST_P:
        raise SystemExit(f"{name} gives another distribution than jaxsim (p = {least:.1g})")


def print_row(cells: Iterable[object]) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_head(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))
