import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsim
from jaxsim.cli import values


def test_the_main_job(cli):
    status, out, err = cli("sweep dictator --grid paper --replications 10 --out grid.nc")
    assert status == 0
    assert "2,560/2,560 runs" in err
    runs = jaxsim.load("grid.nc")
    assert f"on {runs.attrs['device']}" in out
    assert "share" not in out
    xr.testing.assert_identical(runs, jaxsim.sweep(jaxsim.Dictator(), jaxsim.PAPER_GRID, replications=10))


def test_shared_draws_come_with_a_warning(cli):
    out = cli("sweep public-goods --vary tremble=0,0.1 --replications 10 --shared-draws").out
    assert "10 independent draws, not 20" in out
    assert "share" not in cli("sweep public-goods --vary tremble=0,0.1 --no-shared-draws").out


def test_presets_settings_and_axes(cli):
    design = "--preset C --set agents=1000 --vary free_riders=0.2:0.3:0.025 --vary memory=1,10,inf"
    assert cli(f"sweep public-goods {design} --shared-draws --seed 3 --out c.csv").status == 0
    model = jaxsim.PublicGoods.preset("C", agents=1000, free_riders=0.3, memory=np.inf)
    found = jaxsim.load("c.csv").sel(free_riders=0.3, memory=np.inf, drop=True)
    xr.testing.assert_equal(found, jaxsim.sweep(model, seed=3))


def test_one_point_is_summarised_with_its_standard_error(cli):
    out = cli("sweep public-goods --set levels=0,1 --set prior=1,3 --replications 50").out
    last = jaxsim.sweep(jaxsim.PublicGoods(levels=(0, 1), prior=(1, 3)), replications=50).mean_contribution[
        :, -1
    ]
    assert f"{last.mean():.4g} (standard error {last.std(ddof=1) / 50**0.5:.2g})" in out


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.2:0.3:0.025", [0.2, 0.225, 0.25, 0.275, 0.3]),
        ("0:1:1/3", [0, 1 / 3, 2 / 3, 1]),
        ("1:0:-0.4", [1, 0.6, 0.2]),
        ("1e3, 1/4,inf,2:3:1", [1000, 0.25, np.inf, 2, 3]),
        ("true,False", [True, False]),
    ],
)
def test_axes_hold_the_numbers_as_typed(text, expected):
    assert values.axis("x", text) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dictator --set agent=10", "did you mean 'agents'"),
        ("dictator --vary w_emp_ng=0,1", "did you mean 'w_emp_neg'"),
        ("dictater", "did you mean 'dictator'"),
        ("nowhere:Model", "cannot import the model nowhere:Model"),
        ("dictator --set agents=101", "agents must be even"),
        ("dictator --set agents=1e9", "agents must be a whole number from 4 to 4,000,000"),
        ("dictator --set w_emp_neg=nan", "w_emp_neg must be from 0 to 1"),
        ("dictator --set w_emp_neg=0,5", "w_emp_neg needs a number"),
        ("dictator --set w_emp_neg=1/0", "w_emp_neg needs a number"),
        ("dictator --set w_emp_neg", "--set takes NAME=VALUE"),
        ("dictator --vary w_emp_neg=0,2", "w_emp_neg must be from 0 to 1; got 2"),
        ("dictator --vary w_emp_neg=", "axis w_emp_neg is empty"),
        ("dictator --vary w_emp_neg=0.5,1/2", "axis w_emp_neg repeats"),
        ("dictator --vary w_emp_neg=0:1:0", "w_emp_neg has a step of zero"),
        ("dictator --vary w_emp_neg=0:1:-1", "w_emp_neg has a step of the wrong sign"),
        ("dictator --vary w_emp_neg=0:0.1:1", "w_emp_neg passes its stop at once"),
        ("dictator --vary w_emp_neg=0:1:1e-12", "w_emp_neg has more than"),
        ("dictator --grid paper --set w_emp_neg=1", "w_emp_neg is both set and varied"),
        ("dictator --grid paper --replications 1000000000", "GB"),
        ("dictator --preset A", "dictator has no presets"),
        ("dictator --replications many", "--replications"),
        ("dictator --out missing/runs.nc", "cannot write missing/runs.nc"),
        ("dictator --out runs.txt", "must end in .nc"),
        ("dictator --shard 2/2 --out runs.zarr", "shard must be a whole number from 0 to 1"),
        ("dictator --shard 0/2 --out runs.nc", "a shard needs a store"),
        ("dictator --shard 0/2 --out runs.zarr --overwrite", "a shard cannot overwrite"),
        ("dictator --sample lhs:10", "--bounds"),
        ("dictator --sample sobol:8 --bounds w_emp_neg=0:1.01", "w_emp_neg"),
        ("public-goods --sample sobol:8 --bounds prior_0=-0.01:1", "prior_0"),
        ("dictator --sample lhs:10 --points design.csv", "choose one table of points"),
        ("dictator --sample lhs:4 --bounds agents=10:20.5", "bounds of agents must be whole numbers"),
        ("dictator --sample lhs:4 --bounds noise_nor=0:1 --vary noise_nor=0,1", "both a column"),
        ("dictator --vary agents=11,10", "must be even, so that all can be paired; got 11; skip_invalid"),
        ("dictator --vary agents=11,13 --skip-invalid", "the model refuses every point"),
        ("dictator --only mean_donaton", "did you mean 'mean_donation'"),
        ("dictator --precision mean_donation=0.1", "--summary"),
        ("dictator --summary --precision mean_donation=0", "must be a positive standard error"),
        ("public-goods --grid paper", "a grid of the dictator model"),
        ("public-goods --vary rounds=5,10", "rounds cannot be swept with the result counts"),
    ],
)
def test_bad_input_gets_one_line(refused, tmp_path, line, message):
    assert message in refused(f"sweep {line}")
    assert not any(tmp_path.iterdir())


def test_an_existing_file_is_replaced_only_on_request(cli, refused):
    Path("runs.nc").write_text("mine")
    assert "already exists" in refused("sweep public-goods --out runs.nc")
    assert Path("runs.nc").read_text() == "mine"
    assert cli("sweep public-goods --out runs.nc --overwrite").status == 0
    assert "counts" in jaxsim.load("runs.nc")


def test_help_lists_fields_with_meaning_range_and_default(cli):
    text = " ".join(cli("sweep --help").out.split())
    assert "w_emp_pos impact of receiving more than hoped; from 0 to 1; default 0.3333" in text
    assert all(name in text for kind in (jaxsim.Dictator, jaxsim.PublicGoods) for name in kind.parameters())


def test_top_level_help_loads_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "jaxsim", "--help"], capture_output=True, text=True
    )
    assert "sweep" in run.stdout
    assert not {line.split()[-1] for line in run.stderr.splitlines()} & {"jax", "numpy", "matplotlib"}


@pytest.mark.parametrize(
    "text",
    [
        "memory,agents,prior_1\ninf,50,0.5\n1.5,10,2\ninf,50,0.5\n",
        "\ufeffMy design\r\n\r\nMemory; Agents ;Prior 1\r\ninf;50;0,5\r\n\r\n1,5;10;2\r\ninf;50;0,5\r\n",
        '"","memory","agents","prior_1"\n"1",Inf,50,0.5\n"2",1.5,10,2\n"3",Inf,50,0.5\n',
    ],
    ids=["clean", "spreadsheet", "R"],
)
def test_a_table_of_points_is_swept_in_its_order(cli, text):
    Path("design.csv").write_bytes(text.encode())
    assert cli("sweep public-goods --points design.csv --out runs.nc").status == 0
    points = pd.DataFrame({"memory": [np.inf, 1.5, np.inf], "agents": [50, 10, 50], "prior_1": [0.5, 2, 0.5]})
    xr.testing.assert_identical(jaxsim.load("runs.nc"), jaxsim.sweep(jaxsim.PublicGoods(), points))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tremble,memory\n0,1\n,2\n", "row 3: tremble is empty"),
        ("tremble,agents\n0,10\n0,10.5\n", "row 3: agents must be a whole number"),
        ("tremble,memry\n0,1\n", "did you mean 'memory'"),
    ],
)
def test_a_bad_table_of_points_is_named(refused, text, message):
    Path("design.csv").write_text(text)
    assert message in refused("sweep public-goods --points design.csv")


def test_a_sample_is_swept_and_exported(cli):
    assert (
        cli("sweep public-goods --sample sobol:8 --bounds tremble=0:1/2 --seed 4 --out runs.zarr").status == 0
    )
    assert cli("export runs.zarr --result mean_contribution --out runs.csv").status == 0
    expected = jaxsim.sweep(jaxsim.PublicGoods(), jaxsim.sobol({"tremble": (0, 0.5)}, 8, seed=4), seed=4)
    xr.testing.assert_equal(jaxsim.load("runs.csv"), expected[["mean_contribution"]])


@pytest.mark.parametrize("label", ["{}".format, lambda node: node + 1, lambda node: "abcdef"[node]])
def test_an_edge_list_sets_the_network_and_the_population(cli, label):
    graph = nx.path_graph(6)
    Path("edges.csv").write_text("from,to\n" + "".join(f"{label(b)},{label(a)}\n" for a, b in graph.edges))
    assert cli("sweep dictator --network edges.csv --out runs.nc").status == 0
    xr.testing.assert_identical(jaxsim.load("runs.nc"), jaxsim.sweep(jaxsim.Dictator(6, network=graph)))


def test_gaps_in_an_edge_list_need_the_population(cli, refused):
    Path("edges.txt").write_text("0 1\n1e+00 4\n")
    assert "--set agents" in refused("sweep dictator --network edges.txt")
    assert cli("sweep dictator --network edges.txt --set agents=6 --out runs.nc").status == 0
    model = jaxsim.Dictator(6, network=jaxsim.Network.from_edges([(0, 1), (1, 4)], 6))
    xr.testing.assert_identical(jaxsim.load("runs.nc"), jaxsim.sweep(model))


@pytest.mark.parametrize(
    ("cards", "extras"),
    [
        ("580.65.06, 9.0", "[test,cuda13]"),
        ("550.54.14, 8.0", "[test,cuda12]"),
        ("580.1, 9.0\n580.1, 7.0", "[test,cuda12]"),
    ],
)
def test_setup_installs_the_cuda_extra_that_fits_the_driver_once(tmp_path, cards, extras):
    (tmp_path / "bin").mkdir()
    (tmp_path / "installed").touch()
    for name, body in {"nvidia-smi": f"echo '{cards}'", "python": f'echo "$@" >> {tmp_path}/calls'}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    environment = os.environ | {"JAXSIM_VENV": str(tmp_path), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    for _ in range(2):
        subprocess.run([Path(__file__).parents[2] / "scripts/setup", "test"], env=environment, check=True)
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert call.endswith(extras)
