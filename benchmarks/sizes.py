"""What users call, at many sizes. The last column shows whether time grows faster than the work."""

import functools
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import networkx as nx
import numpy as np

import jaxsim
from benchmarks.races.own_code import play, play_many
from benchmarks.table import figure, print_head, print_row
from benchmarks.timing import Entry, Track, in_turn
from jaxsim import Dictator, PublicGoods

Case = tuple[str, Callable[[], Any], int, str]  # a name, the call, and its work in a unit


def _sweep(
    name: str, model: Any, replications: int, over: dict[str, Any] | None = None, **options: Any
) -> Case:
    runs = replications * math.prod(map(len, (over or {}).values()))
    call = functools.partial(jaxsim.sweep, model, over, replications=replications, progress=False, **options)
    name += ", shared draws" * options.get("shared_draws", False)
    if isinstance(model, Dictator):
        agents = np.mean((over or {}).get("agents", model.agents))
        return f"dictator, {name}", call, runs * model.rounds * agents, "agent-round"
    return f"public goods, {name}", call, runs * model.rounds, "round"


_shared = functools.partial(_sweep, shared_draws=True)


def _points(count: int, field: str = "w_emp_neg") -> dict[str, Any]:
    return {field: np.linspace(0, 1, count)}


def dictator_sweeps() -> Iterator[Case]:
    for replications in (1, 33, 1000):
        yield _sweep(f"{replications:,} run{'s' * (replications > 1)}", Dictator(), replications)
    yield _sweep("4 agents × 10⁶ runs of 10 rounds", Dictator(4, 10, peers=1), 10**6)
    for agents, replications in [(50, 10_000), (30_000, 20), (10**6, 2)]:
        yield _sweep(f"{agents:,} agents × {replications:,}", Dictator(agents, 50), replications)
    yield _sweep("1 round × 20,000", Dictator(rounds=1), 20_000)
    yield _sweep("10,000 rounds × 6", Dictator(rounds=10_000), 6)
    for points, replications in [(3, 200), (17, 100), (255, 10), (257, 10), (10_000, 1)]:
        yield _shared(f"{points:,} points × {replications}", Dictator(), replications, _points(points))
    yield _sweep("1,000 points × 1", Dictator(), 1, _points(1000))
    yield _shared("256 points of 50 agents × 200", Dictator(50), 200, jaxsim.PAPER_GRID)
    yield _shared("64 points of 100,000 agents", Dictator(100_000, 20), 1, _points(64))
    yield _sweep("3 populations × 64 points × 3", Dictator(), 3, {"agents": [100, 700, 2000], **_points(64)})
    agents = ["donation", "aspiration", "susceptibility_nor", "susceptibility_emp"]
    changes = {
        "`coupled=False`": (Dictator(coupled=False), []),
        "`peers=20`": (Dictator(peers=20), []),
        "a network": (Dictator(network=nx.watts_strogatz_graph(1000, 10, 0.1, seed=0)), []),
        "`max_rounds=100`": (Dictator(max_rounds=100), []),
        "each agent recorded": (Dictator(), agents),
        "each round recorded": (Dictator(), ["mean_aspiration", "mean_susceptibility"]),
    }
    for name, (model, record) in changes.items():
        yield _sweep(f"grid × 3, {name}", model, 3, jaxsim.PAPER_GRID, record=record)
        yield _shared(f"grid × 10, {name}", model, 10, jaxsim.PAPER_GRID, record=record)


def public_goods_sweeps() -> Iterator[Case]:
    model = functools.partial(PublicGoods.preset, "C")
    for replications in (1, 100, 10**6):
        yield _sweep(f"{replications:,} run{'s' * (replications > 1)}", model(), replications)
    yield _sweep("4 agents of random types × 100,000", model(agents=4, random_types=True), 100_000)
    yield _sweep("10,000 rounds × 100", model(rounds=10_000), 100)
    for sweep in (_sweep, _shared):
        yield sweep("10,000 points × 10", model(), 10, {"memory": np.linspace(1, 500, 10_000)})
    yield _sweep("6 populations × 10,000", model(), 10_000, {"agents": 10 ** np.arange(1, 7)})
    yield _sweep("`tremble` × 100,000", model(tremble=0.1), 100_000)
    yield _sweep("`counts_by_type` × 100,000", model(), 100_000, record=["counts_by_type"])


def own_programs() -> Iterator[Case]:
    for name, model, runs, work, unit in [
        ("dictator", Dictator(), 256, 100_000, "agent-round"),
        ("public goods", PublicGoods.preset("C"), 20_000, 14, "round"),
    ]:
        keys = jax.random.split(jax.random.key(0), runs)
        state = model.init(keys[0])
        for how, call, size in [
            ("one `step`", functools.partial(model.step, state, keys[1]), work // model.rounds),
            ("a user's `scan`", functools.partial(jax.jit(play), model, keys[0]), work),
            (f"a user's `vmap` of {runs:,}", functools.partial(play_many, model, keys), work * runs),
        ]:
            yield f"{name}, {how}", lambda call=call: jax.block_until_ready(call()), size, unit


def analysis(folder: Path) -> Iterator[Case]:
    runs = jaxsim.sweep(
        PublicGoods.preset("C"), replications=100_000, out=folder / "runs.zarr", progress=False
    )
    yield "read a store of 100,000 runs", lambda: jaxsim.load(folder / "runs.zarr").load(), 100_000, "run"
    for ending, count in [("nc", 100_000), ("csv", 10_000)]:
        path, part = folder / f"runs.{ending}", runs.isel(replication=slice(count)).load()
        yield (
            f"save {count:,} runs as .{ending}",
            functools.partial(jaxsim.save, part, path, overwrite=True),
            count,
            "run",
        )
        yield f"load that .{ending}", functools.partial(jaxsim.load, path), count, "run"
    for count in (100, 10_000):
        part = runs.isel(replication=slice(count)).load()
        yield f"cluster {count:,} runs", functools.partial(jaxsim.cluster, part, 4), count**2 // 2, "pair"


def figures_and_fits(folder: Path) -> Iterator[Case]:
    model = PublicGoods.preset("C", agents=4, rounds=10, tremble=0.1, random_types=True)
    runs = jaxsim.sweep(model, {**_points(40, "tremble"), "memory": np.arange(1, 26)}, replications=100)

    def heatmap() -> None:
        drawn = jaxsim.plot.heatmap(runs.sel(round=10), "mean_contribution", "tremble", "memory")
        jaxsim.plot.save(drawn, folder / "heatmap.png", overwrite=True)

    yield "draw and save a heatmap of 1,000 points", heatmap, 1000, "point"
    columns = {"group": "group", "participant": "participant", "round": "round", "amount": "contribution"}
    for groups in (60, 25_000):
        data = jaxsim.read_contributions(
            jaxsim.simulate_contributions(model, groups), endowment=10, **columns
        )
        fit = functools.partial(jaxsim.fit, PublicGoods(), data)
        yield f"fit {40 * groups:,} decisions, with intervals and rivals", fit, 40 * groups, "decision"
    gifts = jaxsim.sweep(Dictator(), record=["donation"]).donation.to_dataframe().round(1)
    fit = functools.partial(
        jaxsim.fit, Dictator(), jaxsim.read_donations(gifts, amount="donation", endowment=1)
    )
    yield "fit donations with 100,000 runs", fit, 10**10, "agent-round"


def run(track: Track) -> None:
    print_head("Work", "First call, s", "Later calls, s", "ns per unit of work")
    with tempfile.TemporaryDirectory() as folder:
        simulations = (dictator_sweeps(), public_goods_sweeps(), own_programs())
        for cases in (*simulations, analysis(Path(folder)), figures_and_fits(Path(folder))):
            for name, call, work, unit in cases:
                timing = in_turn([Entry(name, call)], track.repeats)[name]
                print_row([name, timing.first, timing.warm, f"{figure(timing.warm / work * 1e9)} {unit}"])
