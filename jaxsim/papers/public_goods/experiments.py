"""The sweeps behind the public goods paper, each a table of points."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from jaxsim.analysis.selection import select
from jaxsim.models.public_goods import PRESETS, PublicGoods
from jaxsim.papers.paper import Runs
from jaxsim.sweeps.api import sweep

PAPER_RUNS = 100
# A claim about cluster sizes gets one value from each set of the paper's size.
SETS = 40
NO_TYPES, AS_RUN, AS_WRITTEN = "none", "6 and 5 agents", "6% and 5%"
GROUP_SIZES = tuple(10**power for power in range(1, 7))
TREMBLES = (*(step / 50 for step in range(16)), 0.35, 0.4, 0.5, 0.6, 0.8, 1.0)


class Case(NamedTuple):
    preset: str
    agents: int
    fixed_types: str
    k: int  # clusters, as the author cut them
    figures: str  # the paper's


CASES = (
    Case("A", 100, NO_TYPES, 6, "Figs. 3 and 4"),
    Case("A", 1000, NO_TYPES, 2, "Fig. 5"),
    Case("B", 100, NO_TYPES, 6, "Figs. 6 and 7"),
    Case("B", 1000, NO_TYPES, 2, "Fig. 8"),
    Case("C", 100, AS_WRITTEN, 4, "Fig. 9"),
    Case("C", 1000, AS_RUN, 4, "Fig. 10"),
    Case("C", 1000, AS_WRITTEN, 4, "Fig. 10"),
    Case("D", 100, AS_WRITTEN, 6, "Fig. 11"),
    Case("D", 1000, AS_RUN, 2, "Fig. 12"),
    Case("D", 1000, AS_WRITTEN, 2, "Fig. 12"),
)


def run(seed: int, model: PublicGoods | None = None) -> Runs:
    """Run every experiment. `model` gives the fields that they leave alone."""

    def table(points: Iterable[dict[str, Any]], replications: int) -> xr.Dataset:
        frame, names = pd.DataFrame(points), ["preset", "fixed_types"]
        fields = frame.drop(columns=names)
        runs = sweep(model or PublicGoods(), fields, replications=replications, seed=seed, shared_draws=True)
        return runs.assign_coords({name: ("point", frame[name].tolist()) for name in names})

    sizes = (_point(p, n, way) for p in "CD" for n in GROUP_SIZES for way in (AS_RUN, AS_WRITTEN))
    # In one sweep, so many runs would get a program of their own. Shared draws make the halves the same runs.
    halves = [
        table((_point(*case[:3]) for case in half), SETS * PAPER_RUNS) for half in (CASES[:5], CASES[5:])
    ]
    return {
        "models": xr.concat(halves, "point").assign_coords(point=range(len(CASES))),
        "group_size": table(sizes, 1200),
        "memory": table((_point(p, memory=memory) for p in PRESETS for memory in (1, math.inf)), 2000),
        "tremble": table((_point(p, tremble=tremble) for p in "CD" for tremble in TREMBLES), 500),
    }


def _point(preset: str, agents: int = 100, way: str = AS_WRITTEN, **fields: float) -> dict[str, Any]:
    model = PublicGoods.preset(preset)
    free_riders, cooperators = model.free_riders, model.cooperators
    if way == AS_RUN:
        # Ten agents cannot hold all eleven. The cooperators take what is left, as in the model itself.
        riding, giving = round(free_riders * model.agents), round(cooperators * model.agents)
        free_riders, cooperators = riding / agents, min(giving, agents - riding) / agents
    return {
        "preset": preset,
        "fixed_types": way if free_riders else NO_TYPES,
        "agents": agents,
        "free_riders": free_riders,
        "cooperators": cooperators,
        **{f"prior_{level}": weight for level, weight in enumerate(model.prior)},
        **fields,
    }


def part(runs: xr.Dataset, **values: Any) -> xr.Dataset:
    """Some points of an experiment, without the columns that follow from their names."""
    implied = [name for name in runs.coords if str(name).startswith(("prior_", "free_riders", "cooperators"))]
    return select(runs.drop_vars(implied), values)


def runs_of(runs: Runs, case: Case) -> xr.Dataset:
    return part(runs["models"], preset=case.preset, agents=case.agents, fixed_types=case.fixed_types)
