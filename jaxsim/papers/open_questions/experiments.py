"""The sweeps behind the open questions. Compiling costs more than running, so they use few programs."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jaxsim.models.dictator import PAPER_GRID, Dictator
from jaxsim.models.public_goods import PublicGoods
from jaxsim.papers.paper import Runs
from jaxsim.sweeps.api import sweep
from jaxsim.variants import (
    Coevolving,
    Heterogeneous,
    Homophily,
    LocalView,
    PersonalNorms,
    SharedSample,
    Subsidy,
)

SMALL, LARGE = 100, 1000  # Pereda's groups
DUNBAR = 150  # the most others that she suggests a person can take in
SEEN = (10, 30, SMALL, DUNBAR, LARGE)

GIVING = ("mean_donation", "donation_sd")
NEUTRAL = {"conviction": 0, "tolerance": 1, "w_spread": 0, "subsidy": 0}
BRIEFLY = 10  # rounds of a subsidy that ends

GRAPHS, DEGREE = 8, 4  # of each family, and their mean degree
FAMILIES: dict[str, Callable[..., Any]] = {
    "small world": functools.partial(nx.watts_strogatz_graph, LARGE, DEGREE, 0.1),
    "regular": functools.partial(nx.random_regular_graph, DEGREE, LARGE),
    "random": functools.partial(nx.gnm_random_graph, LARGE, LARGE * DEGREE // 2),
    "scale-free": functools.partial(nx.barabasi_albert_graph, LARGE, DEGREE // 2),
}


@dataclasses.dataclass(frozen=True)
class FourVariants(PersonalNorms, Homophily, Heterogeneous, Subsidy):
    """One program for four questions. With three at their neutral values, it is the fourth variant alone."""


def run(seed: int) -> Runs:
    paired = functools.partial(sweep, seed=seed, shared_draws=True)
    perceived = functools.partial(paired, replications=500)
    phases = {
        "w_nor_neg": [0, 1],
        "w_emp_pos": [0, 1],
        "w_nor_pos": np.arange(6) / 5,
        "w_emp_neg": np.arange(21) / 20,
    }
    points = giving_points()
    giving = paired(FourVariants(), points.drop(columns="varied"), replications=100, only=GIVING)
    return {
        # With the default results and enough runs, this and `phases` reuse programs of the papers' chapters.
        "whole_group": paired(PublicGoods.preset("B"), {"agents": SEEN}, replications=2000),
        "shared_sample": perceived(SharedSample.preset("B", agents=LARGE), {"sample": SEEN}, only=["counts"]),
        "own_sample": perceived(LocalView.preset("B", agents=LARGE), {"sample": SEEN}, only=["counts"]),
        "giving": giving.assign_coords(varied=("point", points["varied"].tolist())),
        "rewiring": paired(
            Coevolving(), {"rewiring": [0, 0.1, 0.25, 0.5, 1]}, replications=60, only=[*GIVING, "assortment"]
        ),
        **_on_networks(seed),
        "phases": paired(Dictator(), phases, replications=10),
    }


def giving_points() -> pd.DataFrame:
    """Each point moves one field, `varied`, from its neutral value. The 32 of them share one vector."""
    halves = dict.fromkeys(PAPER_GRID, 0.5)  # so that no agent's W is clipped
    subsidies = (0, 0.1, 0.25, 0.5, 0.75, 1)
    studies: list[tuple[str, tuple[float, ...], dict[str, float]]] = [
        ("conviction", (0, 0.1, 0.25, 0.5, 0.75, 1), {}),
        ("tolerance", (0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1), {}),
        ("w_spread", (0, 0.125, 0.25, 0.375, 0.5), halves),
        ("subsidy", subsidies, {"subsidy_rounds": BRIEFLY}),
        ("subsidy", subsidies, {}),
    ]
    base = {**NEUTRAL, "subsidy_rounds": math.inf, **{name: getattr(Dictator, name) for name in PAPER_GRID}}
    return pd.DataFrame(
        {"varied": field, **base, **others, field: value}
        for field, values, others in studies
        for value in values
    )


def _on_networks(seed: int) -> Runs:
    names = [(family, number) for family in FAMILIES for number in range(GRAPHS)]
    seeds = np.random.SeedSequence(seed).generate_state(len(names)).tolist()
    graphs = {
        f"{family} {number}": FAMILIES[family](seed=own)
        for (family, number), own in zip(names, seeds, strict=True)
    }
    families = ("network", [family for family, _ in names])
    models = {"mean_donation": Dictator(), "polarisation": LocalView.preset("C", agents=LARGE)}
    # Errors are taken across graphs, which must therefore not share their draws.
    return {
        f"network_{result}": sweep(
            model, {"network": graphs}, replications=12, seed=seed, only=[result]
        ).assign_coords(family=families)
        for result, model in models.items()
    }
