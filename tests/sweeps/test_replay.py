import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods

GRID = {"memory": [1, np.inf], "prior_2": [0, 3], "random_types": [True]}
AT = {"memory": np.inf, "prior_2": 0, "random_types": True, "replication": 2}


@pytest.mark.parametrize("shared_draws", [True, False])
@pytest.mark.parametrize("name", ["runs.nc", "runs.zarr"])
def test_a_run_of_a_grid_is_repeated_with_more_recorded(tmp_path, name, shared_draws):
    model, options = PublicGoods.preset("C"), {"replications": 3, "seed": 7, "shared_draws": shared_draws}
    jaxsim.sweep(model, GRID, out=tmp_path / name, **options)
    expected = jaxsim.sweep(model, GRID, record=["counts_by_type"], **options).sel(AT)
    xr.testing.assert_equal(jaxsim.replay(tmp_path / name, AT, record=["counts_by_type"]), expected)


def test_a_run_of_a_table_on_a_network_is_repeated_from_the_command_line(cli):
    model, points = Dictator(10, 5, network=nx.cycle_graph(10)), pd.DataFrame({"noise_nor": [0.1, 0.2, 0.1]})
    jaxsim.sweep(model, points, replications=2, shared_draws=False, out="runs.nc")
    assert cli("replay runs.nc --at point=2 --at replication=1 --record aspiration --out run.nc").status == 0
    expected = jaxsim.sweep(model, points, replications=2, shared_draws=False, record=["aspiration"])
    np.testing.assert_array_equal(jaxsim.load("run.nc").aspiration[0], expected.aspiration[2, 1])


def test_what_cannot_be_replayed_is_refused():
    runs = jaxsim.sweep(PublicGoods(), GRID, replications=3, shared_draws=False)
    for source, at, message in [
        (runs, {"memory": 1}, "say which prior_2"),
        (runs, AT | {"replication": 3}, "no replication of 3"),
        (
            runs.assign_attrs(draws_version=0, jaxsim_version="0.1.0"),
            AT,
            "version 0 of the draws.*use jaxsim 0.1.0",
        ),
        (runs.drop_attrs(), AT, "do not say how they were made"),
        (runs.assign(counts=runs.counts + 1), AT, "the replay gives another counts"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxsim.replay(source, at)


def test_a_users_own_labels_are_not_fields():
    runs = jaxsim.sweep(PublicGoods(), GRID, replications=3).assign_coords(study="pilot")
    xr.testing.assert_equal(jaxsim.replay(runs, AT), runs.sel(AT))


def test_a_selection_or_a_sort_replays_the_same_run():
    over = {"tremble": [0, 0.1, 1 / 3], "memory": [float("inf"), 1]}
    runs = jaxsim.sweep(jaxsim.PublicGoods(), over, replications=2)
    expected = runs.counts.sel(tremble=1 / 3, memory=1, replication=1)
    for changed, at in [
        (runs.sortby("memory").isel(tremble=[2, 0]), {"tremble": 1 / 3, "memory": 1}),
        (runs.sel(tremble=1 / 3), {"memory": 1}),
    ]:
        assert (jaxsim.replay(changed, {**at, "replication": 1}).counts == expected).all()
