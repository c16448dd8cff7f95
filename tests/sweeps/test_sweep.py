import dataclasses
import json
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from counting import Counter
from playing import play

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods


def test_a_grid_has_its_axes_in_the_order_given():
    runs = jaxsim.sweep(
        Dictator(rounds=3),
        {"w_emp_neg": [1, 0, 0.5], "agents": [20, 10]},
        replications=4,
        seed=9,
        shared_draws=True,
    )
    assert runs.donation_histogram.dims == ("w_emp_neg", "agents", "replication", "bin")
    assert (runs.w_emp_neg.values.tolist(), runs.agents.values.tolist()) == ([1, 0, 0.5], [20, 10])
    assert runs.replication.values.tolist() == [0, 1, 2, 3]
    end, _ = play(Dictator(10, 3, w_emp_neg=0.5), jaxsim.run_key(9, 2))
    assert runs.mean_donation.sel(w_emp_neg=0.5, agents=10, replication=2) == pytest.approx(
        np.nanmean(end.donation)
    )
    fields = json.loads(runs.attrs["fields"])
    assert (fields["rounds"], "agents" in fields) == (3, False)
    assert (runs.attrs["model"], runs.attrs["seed"], runs.attrs["shared_draws"]) == ("jaxsim:Dictator", 9, 1)
    assert (runs.attrs["jax_version"], runs.attrs["device"]) == (
        jax.__version__,
        jax.devices()[0].device_kind,
    )


def test_a_table_keeps_its_order_and_repeats_and_may_mix_static_fields():
    points = pd.DataFrame({"rounds": [3, 1, 3, 3], "stride": [2.0, 5.0, 0.5, 2.0]}, index=[9, 2, 4, 4])
    runs = jaxsim.sweep(Counter(), points)
    assert runs.total.dims == ("point", "replication")
    assert runs.total.values.ravel().tolist() == [6, 5, 1.5, 6]
    assert runs["rounds"].values.tolist() == [3, 1, 3, 3]


@pytest.mark.parametrize("rounds", [1, 2, 7])
def test_t_rounds_are_t_updates(rounds):
    run = jaxsim.sweep(Counter(rounds), record=["path"]).isel(replication=0)
    assert run.path.values.tolist() == run["round"].values.tolist() == list(range(rounds + 1))


def test_public_goods_rounds_count_from_one():
    runs = jaxsim.sweep(PublicGoods(levels=(0, 0.5, 2)))
    assert runs["round"].values.tolist() == list(range(1, 15))
    assert (runs.level.values.tolist(), runs.counts.dtype) == ([0, 0.5, 2], np.int32)


@pytest.mark.parametrize("points", [3, 17, 255, 10_001])
def test_every_run_of_a_ragged_sweep_lands_in_its_place(points):
    runs = jaxsim.sweep(Counter(), {"stride": np.arange(points)}, replications=3)
    assert (runs.total == 7 * runs.stride).all()


def test_new_parameter_values_compile_nothing(caplog):
    def use(value, seed):
        for model, field in [
            (Dictator(20, 5, w_nor_pos=value), "w_emp_neg"),
            (PublicGoods(memory=value), "tremble"),
        ]:
            jaxsim.sweep(model, {field: np.linspace(0, value, 8)}, replications=3, seed=seed)
            model.step(model.init(keys[0]), keys[1])
            play(model, keys[0])

    keys = list(jax.random.split(jax.random.key(0)))
    jax.config.update("jax_log_compiles", True)  # the context manager would miss the sweep's threads
    try:
        use(0.5, 0)
        assert "Compiling" in caplog.text
        caplog.clear()
        use(1, 2**32 - 1)
    finally:
        jax.config.update("jax_log_compiles", False)
    assert "Compiling" not in caplog.text


def test_runs_with_non_finite_results_are_counted_and_kept():
    with pytest.warns(jaxsim.JaxsimWarning, match="2 of 6 runs"):
        runs = jaxsim.sweep(Counter(1), {"stride": [0, 1, 2]}, replications=2, record=["inverse"])
    assert runs.attrs["non_finite_runs"] == 2
    assert runs.inverse.values[:, 0].tolist() == [np.inf, 1, 0.5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"over": {"w_emp_ng": [0]}}, "did you mean 'w_emp_neg'"),
        ({"over": {"w_emp_neg": []}}, "axis w_emp_neg is empty"),
        ({"over": {"w_emp_neg": 0.5}}, "axis w_emp_neg must be a flat list"),
        ({"over": {"w_emp_neg": [0, 0.5, 0.0]}}, "axis w_emp_neg repeats"),
        ({"over": {"w_emp_neg": [0, np.nan]}}, "w_emp_neg must be from 0 to 1; got nan"),
        ({"over": {"agents": [100, 101]}}, "agents must be even"),
        (
            {"over": {"aspiration_min": [0, 0.6], "aspiration_max": [1, 0.5]}},
            "aspiration_min must not be above",
        ),
        (
            {"over": {"agents": [10, 20]}, "record": ["donation"]},
            "agents cannot be swept with the result donation",
        ),
        ({"over": {"network": [None]}}, "network is not a single number, so its axis is a dict"),
        ({"over": pd.DataFrame()}, "table of points is empty"),
        ({"record": ["donations"]}, "did you mean 'donation'"),
        ({"replications": 0}, "replications"),
        ({"seed": 2**32}, "seed must be a whole number from 0 to 4,294,967,295"),
        ({"over": jaxsim.PAPER_GRID, "replications": 10**9}, "would take .* GB"),
    ],
)
def test_bad_sweeps_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        jaxsim.sweep(Dictator(), **arguments)


def test_step_alone_loads_no_heavy_library_and_changes_no_setting():
    program = """if True:
        import sys, jax
        before = dict(jax.config.values)
        import jaxsim
        model = jaxsim.Dictator(agents=10)
        model.step(model.init(jax.random.key(0)), jax.random.key(1))
        assert not {"xarray", "matplotlib", "pandas", "zarr"} & set(sys.modules)
        for name in [*jaxsim.__all__] * 2:
            assert not isinstance(getattr(jaxsim, name), type(sys)), name
        assert before.items() <= jax.config.values.items()
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_only_the_named_results_are_computed():
    @dataclasses.dataclass(frozen=True)
    class Costly(Counter):
        def total(self, state):
            raise AssertionError("computed")

    runs = jaxsim.sweep(Costly(2), only=["inverse", "path"])
    assert (list(runs), runs.inverse.item()) == (["inverse", "path"], 0.5)
    assert list(jaxsim.replay(runs, model=Costly)) == ["inverse", "path"]
    for options, message in [({"only": []}, "at least one"), ({"only": "path", "record": "total"}, "in one")]:
        with pytest.raises(InputError, match=message):
            jaxsim.sweep(Counter(), **options)
