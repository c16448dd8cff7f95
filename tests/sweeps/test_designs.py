"""Designs beyond a plain grid: refused points, tables crossed with axes, whole numbers and graphs."""

import dataclasses
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from counting import Counter

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods
from jaxsim.refusals import refuse_where
from jaxsim.sweeps import local
from jaxsim.sweeps.plan import Plan

SHARES = {"free_riders": [1, 0.5, 0], "cooperators": [1, 0.5, 0]}
GRAPHS = {"ring": nx.cycle_graph(10), "0.10": nx.star_graph(9), "=all": nx.complete_graph(10)}
SMALL = Dictator(10, 5)


@dataclasses.dataclass(frozen=True)
class Budget(Counter):
    """Says which values it refuses, and counts how often it is asked."""

    extra: float = 0.0
    built = []  # noqa: RUF012

    def __post_init__(self):
        super().__post_init__()
        self.built.append(None)
        refuse_where(self.stride + self.extra > 1, "too much")


def test_refused_points_are_left_out_and_counted():
    with pytest.raises(InputError, match="sum to at most 1.*skip_invalid"):
        jaxsim.sweep(PublicGoods(), SHARES)
    options = {"replications": 3, "shared_draws": True}
    runs = jaxsim.sweep(PublicGoods(), SHARES, skip_invalid=True, **options)
    assert (runs.valid == (runs.free_riders + runs.cooperators <= 1)).all()
    assert (runs.attrs["skipped_points"], runs.attrs["non_finite_runs"]) == (3, 0)
    for result in runs.values():
        assert (result.notnull() == runs.valid).all()
    edge = jaxsim.sweep(PublicGoods(), SHARES | {"cooperators": [0]}, **options)
    xr.testing.assert_equal(runs.sel(cooperators=[0]).drop_vars("valid"), edge)


def test_static_and_out_of_range_values_are_skipped_too():
    over = {"rounds": [2, 3], "stride": [1, 2], "limit": [-1, 2, 5]}

    @dataclasses.dataclass(frozen=True)
    class Limited(Counter):
        limit: float = jaxsim.parameter(100.0, low=0)

        def __post_init__(self):
            super().__post_init__()
            if self.rounds == 3 or self.rounds * self.stride > self.limit:  # written for one point
                raise ValueError("past the limit")

    runs = jaxsim.sweep(Limited(), over, skip_invalid=True).isel(replication=0, drop=True)
    totals = runs["rounds"] * runs.stride
    expected = totals.where((totals <= runs.limit) & (runs["rounds"] == 2))
    np.testing.assert_array_equal(runs.total, expected)
    with pytest.raises(InputError, match="got nan"):
        jaxsim.sweep(Limited(), {"limit": [1, np.nan]}, skip_invalid=True)


def test_a_large_grid_is_sifted_in_a_few_calls():
    Budget.built.clear()
    axis = np.arange(1025) / 1024
    plan = Plan.checked(Budget(), {"stride": axis, "extra": axis}, skip_invalid=True)
    np.testing.assert_array_equal(plan.setups.valid, axis[:, None] + axis <= 1)
    assert len(Budget.built) < 20


def test_the_command_skips_even_its_first_point(cli):
    out = cli("sweep public-goods --vary free_riders=1,0.5,0 --vary cooperators=1,0.5,0 --skip-invalid").out
    assert "6 runs (6 points" in out
    assert "Skipped 3 points" in out


def test_a_table_is_crossed_with_axes(cli):
    table = pd.DataFrame({"rounds": [3, 2, 3], "extra": [0, -1, -2.0]})
    runs = jaxsim.sweep(Budget(), {"stride": [0.5, 1], "point": table})
    assert runs.total.dims == ("point", "stride", "replication")
    assert (runs.total == runs["rounds"] * runs.stride).all()

    Path("design.csv").write_text("memory,prior_1\ninf,2\n3,0.5\n")
    assert cli("sweep public-goods --points design.csv --vary tremble=0,0.1,0.2 --out runs.nc").status == 0
    crossed = jaxsim.load("runs.nc")
    flat = pd.read_csv("design.csv").merge(pd.DataFrame({"tremble": [0, 0.1, 0.2]}), "cross")
    np.testing.assert_array_equal(
        crossed.counts.values.ravel(), jaxsim.sweep(PublicGoods(), flat).counts.values.ravel()
    )
    for source, at in [(crossed, {"point": 1}), (crossed.sel(point=[1]), {}), (crossed.sel(point=1), {})]:
        xr.testing.assert_equal(
            jaxsim.replay(source, at | {"tremble": 0.1}), crossed.sel(point=1, tremble=0.1, replication=0)
        )


@pytest.mark.parametrize("sampler", [jaxsim.latin_hypercube, jaxsim.sobol])
def test_a_range_is_sampled_evenly_with_both_ends(sampler):
    agents = sampler({"agents": range(10, 18, 2), "tremble": (0, 1)}, 64).agents
    assert agents.value_counts().to_dict() == {10: 16, 12: 16, 14: 16, 16: 16}


def test_the_command_samples_whole_numbers(cli):
    assert cli("sweep counting:Counter --sample lhs:6 --bounds rounds=1:3 --out runs.nc").status == 0
    assert sorted(jaxsim.load("runs.nc").total.values.ravel()) == [1, 1, 2, 2, 3, 3]


def test_graphs_compile_once_and_each_gives_its_own_runs(monkeypatch):
    programs, compile_chunk = set(), local.compile_chunk
    monkeypatch.setattr(local, "compile_chunk", lambda *call: programs.add(call) or compile_chunk(*call))
    runs = jaxsim.sweep(SMALL, {"network": GRAPHS}, replications=2, shared_draws=True)
    assert (len(programs), runs.network.values.tolist()) == (1, list(GRAPHS))
    ring = jaxsim.sweep(Dictator(10, 5, network=GRAPHS["ring"]), replications=2)
    xr.testing.assert_allclose(runs.sel(network="ring", drop=True), ring, atol=1e-6)
    assert len(set(runs.mean_donation[:, 0].values)) == 3


@pytest.mark.parametrize("name", ["runs.nc", "runs.zarr"])
def test_graphs_are_saved_and_replayed(cli, name):
    runs = jaxsim.sweep(SMALL, {"network": GRAPHS}, replications=2, out=name)
    xr.testing.assert_identical(jaxsim.load(name), runs)
    assert "agrees" in cli(f"replay {name} --at network=0.10 --at replication=1").out
    if name.endswith("zarr"):
        with pytest.raises(InputError, match="holds another sweep"):
            jaxsim.sweep(SMALL, {"network": GRAPHS | {"ring": nx.path_graph(10)}}, replications=2, out=name)


def test_several_network_files_make_an_axis(cli, refused):
    graphs = {"ring": GRAPHS["ring"], "star": GRAPHS["0.10"], "all": GRAPHS["=all"]}
    for name, graph in (graphs | {"short": nx.path_graph(8)}).items():
        nx.write_edgelist(graph, f"{name}.txt", data=False)
    command = "sweep dictator --set rounds=5 --replications 2 --no-network-header --network ring.txt"
    out = cli(f"{command} --network star.txt --network all.txt --out runs.nc").out
    assert "ring: 10 nodes, 10 edges.\nNetwork star: 10 nodes, 9 edges." in out
    xr.testing.assert_identical(
        jaxsim.load("runs.nc"), jaxsim.sweep(SMALL, {"network": graphs}, replications=2)
    )
    assert "short.txt has 8; --set agents" in refused(f"{command} --network short.txt")
    assert "twice" in refused(f"{command} --network ring.txt")


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ({"short": nx.path_graph(8)}, "8 nodes, but agents is 10"),
        ({"arrows": nx.path_graph(10, nx.DiGraph)}, "arrows: network must be undirected"),
        ({1: None, "1": None}, "repeated label"),
        (nx.path_graph(10), "a dict that gives each value a label"),
    ],
)
def test_unfit_graphs_are_refused(graphs, message):
    with pytest.raises(InputError, match=message):
        jaxsim.sweep(SMALL, {"network": graphs})


def test_many_group_sizes_are_one_setup_with_whole_labels():
    sizes = range(2, 100_002)
    assert len(Plan.checked(PublicGoods(), {"agents": sizes}).setups.members) == 1
    runs = jaxsim.sweep(PublicGoods(rounds=2), {"agents": sizes}, only="counts")
    assert runs.agents.dtype.kind == "i"
    assert (runs.counts.sum("level") == runs.agents).all()
