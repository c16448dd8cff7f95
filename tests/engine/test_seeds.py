"""A run depends on the seed, its replication number and its parameters, and on nothing else."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_mean
from playing import play

import jaxsim
from jaxsim import engine
from jaxsim.engine import ChunkShape, compiling
from jaxsim.engine.run import run_of
from jaxsim.sweeps import local

CASES = {
    "dictator": (jaxsim.Dictator(agents=300, rounds=30), "w_emp_neg", "aspiration"),
    "uncoupled": (jaxsim.Dictator(agents=50, rounds=30, coupled=False), "noise_nor", "aspiration"),
    "public goods": (jaxsim.PublicGoods.preset("C", agents=10**6, memory=1e7), "tremble", "counts_by_type"),
}
VALUES = np.arange(11) / 10


@pytest.fixture(scope="module", params=CASES)
def case(request):
    model, field, detail = CASES[request.param]

    def run(over=None, **changes):
        options = {"replications": 5, "seed": 2**32 - 1, "record": [detail], "shared_draws": True} | changes
        return jaxsim.sweep(model, {field: VALUES} if over is None else over, **options)

    return model, field, detail, run, run()


def assert_same(found, expected, detail=None):
    """Only a mean over agents may differ, by the order of its sum."""
    xr.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)
    if detail:
        xr.testing.assert_equal(found[detail], expected[detail])


def test_the_rest_of_the_grid_does_not_matter(case):
    model, field, detail, run, grid = case
    assert_same(
        run({field: [0.7, 0.2]}, replications=2), grid.sel({field: [0.7, 0.2], "replication": [0, 1]}), detail
    )
    alone = jaxsim.sweep(
        dataclasses.replace(model, **{field: 0.7}), replications=5, seed=2**32 - 1, record=[detail]
    )
    assert_same(alone, grid.sel({field: 0.7}, drop=True), detail)
    table = run(pd.DataFrame({field: VALUES[::-1]}))
    np.testing.assert_array_equal(table[detail], grid[detail][::-1])


def test_what_is_recorded_does_not_matter(case):
    _, _, detail, run, grid = case
    assert_same(run(record=()), grid.drop_vars(detail).drop_dims({"agent", "type"} & set(grid.dims)))


@pytest.mark.parametrize(("shape", "cores"), [(ChunkShape(7, 1), 1), (ChunkShape(2, 4), 3)])
@pytest.mark.study
def test_chunks_and_cores_do_not_matter(case, monkeypatch, shape, cores):
    _, _, detail, run, grid = case
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: shape)
    monkeypatch.setattr(local, "usable_cores", lambda: cores)
    assert_same(run(), grid, detail)


class Sensitive(jaxsim.Model):
    """Each of JAX's settings would change its result."""

    rounds: int = 2

    def init(self, key):
        return jax.random.uniform(key, (3,)) + jax.random.uniform(jax.random.key(0), (3,))

    def step(self, state, key):
        return state + jax.random.normal(key, (3,)), None

    @jaxsim.result("item")
    def total(self, state):
        return state


@pytest.mark.parametrize("model", [Sensitive(), jaxsim.Dictator(10, 3), jaxsim.PublicGoods()], ids=type)
def test_jaxs_settings_do_not_matter(model):
    expected = jaxsim.sweep(model, replications=3)
    for cached in (engine.compile_chunk, engine.shapes_of, run_of):
        cached.cache_clear()
    settings = {"jax_enable_x64": True, "jax_default_prng_impl": "rbg", "jax_threefry_partitionable": False}
    before = {name: jax.config.values[name] for name in settings}
    try:
        for name, value in settings.items():
            jax.config.update(name, value)  # a context manager would miss the sweep's threads
        found = jaxsim.sweep(model, replications=3)
    finally:
        for name, value in before.items():
            jax.config.update(name, value)
    xr.testing.assert_identical(found, expected)
    assert found.dtypes == expected.dtypes


@pytest.mark.study
def test_a_long_run_in_stretches_gives_the_same_results(case, monkeypatch):
    _, _, detail, run, grid = case
    monkeypatch.setattr(compiling, "_MOST_WORK_ON_CPU", 0)
    monkeypatch.setattr(local, "compile_chunk", compiling.compile_chunk.__wrapped__)
    assert_same(run(), grid, detail)


@pytest.mark.parametrize("shared_draws", [True, False])
def test_a_user_can_repeat_a_run_with_step(case, shared_draws):
    model, field, detail, run, _ = case
    key = jaxsim.run_key(2**32 - 1, 3, point=None if shared_draws else 7)
    end, (_, infos) = play(dataclasses.replace(model, **{field: 0.7}), key)
    swept = run(shared_draws=shared_draws)[detail].sel({field: 0.7, "replication": 3})
    np.testing.assert_array_equal(getattr(end if detail == "aspiration" else infos, detail), swept)


def test_seeds_replications_and_unshared_points_are_independent():
    def last_means(**options):
        twins = pd.DataFrame({"memory": [1.0, 1.0]})
        runs = jaxsim.sweep(jaxsim.PublicGoods(), twins, replications=20_000, **options)
        return runs.mean_contribution.values[..., -1] - 5

    shared, other_seed, own = last_means(shared_draws=True), last_means(seed=1), last_means()
    np.testing.assert_array_equal(shared[0], shared[1])
    for product in (
        shared[0] * other_seed[0],
        shared[0, 1:] * shared[0, :-1],
        own[0] * own[1],
        own[1] * shared[0],
    ):
        assert_mean(product, 0)
