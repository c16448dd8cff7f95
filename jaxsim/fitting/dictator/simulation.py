"""Simulated dictator experiments: many runs, each summarised on the device, then sampled as the lab was."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from jax import Array

from jaxsim.errors import InputError
from jaxsim.experiments import Donations
from jaxsim.models.dictator import Dictator, DictatorState
from jaxsim.models.parameters import parameter
from jaxsim.models.results import result
from jaxsim.sweeps.api import sweep

BLOCK = 256  # points that share their random draws, which makes a run several times cheaper
_MOST_STEPS = 20


def bin_starts(data: Donations) -> np.ndarray:
    """Each bin's first place on the data's grid. On a fine grid, 0, ½ and 1 keep bins of their own."""
    steps = len(data.amounts) - 1
    if steps <= _MOST_STEPS:
        return np.arange(steps + 1)
    twentieths = np.ceil(np.arange(_MOST_STEPS + 1) * steps / _MOST_STEPS).astype(int)
    return np.unique([*twentieths, 1, steps // 2 + 1])


def simulate(
    model: Dictator,
    points: pd.DataFrame,
    data: Donations,
    random: np.random.Generator,
    advance: Callable[[int], None],
) -> np.ndarray:
    """float[points, bins]: the shares in a sample of the data's size, rounded to the data's grid."""
    cuts = np.append(np.finfo(np.float32).min, (bin_starts(data)[1:] - 0.5) * data.amounts[1])
    fields = {name: getattr(model, name) for name in model.parameters()}
    kind: Any = type(model)
    summarised = _with_summary(kind)(**fields, bin_cuts=cuts.astype(np.float32))
    tails = []
    for start in range(0, len(points), BLOCK):
        block = points.iloc[np.arange(start, start + BLOCK) % len(points)]  # a shorter one would recompile
        seed = int(random.integers(2**32))
        runs = sweep(
            summarised, block, seed=seed, only=["donations_from_cut"], shared_draws=True, progress=False
        )
        tails.append(runs["donations_from_cut"].to_numpy()[:, 0])
        advance(min(BLOCK, len(points) - start))
    counts = -np.diff(np.concatenate(tails)[: len(points)], append=0)
    if not (gave := counts.any(1)).all():
        place = ", ".join(f"{name}={value:g}" for name, value in points.iloc[gave.argmin()].items())
        raise InputError(f"every donation is NaN at {place}; choose bounds that leave that point out")
    sample = random.multinomial(data.sample_size or 0, counts / counts.sum(1, keepdims=True))
    return sample / sample.sum(1, keepdims=True)


@functools.cache
def _with_summary(kind: Any) -> Any:
    @dataclasses.dataclass(frozen=True)
    class Summarised(kind):
        bin_cuts: Any = parameter(None, kind="data")

        @result("cut")
        def donations_from_cut(self, state: DictatorState) -> Array:
            """How many gave at least each cut. The first lies below every gift."""
            return (self.donation(state)[:, None] >= self.bin_cuts[None]).sum(0)

    return Summarised
