"""What can be checked of the GPU path without a GPU."""

import functools
import types

import jax
import networkx as nx
import numpy as np
import pytest
import xarray as xr

import jaxsim
from jaxsim import engine, tracing
from jaxsim.draws import counts, permutations
from jaxsim.engine import Program, compile_chunk, compiling, run_chunk
from jaxsim.engine.loop import Loop
from jaxsim.engine.run import run_of
from jaxsim.sweeps import local

GPU = types.SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 6 * 10**9})
CASES = {
    "dictator": (jaxsim.Dictator(200, 10, max_rounds=30), {"w_emp_neg": [i / 9 for i in range(10)]}),
    "network": (jaxsim.Dictator(50, 10, coupled=False, network=nx.cycle_graph(50)), None),
    "public goods": (jaxsim.PublicGoods.preset("C", random_types=True), {"tremble": [0, 0.1]}),
}


@pytest.mark.parametrize("name", CASES)
def test_a_chunk_lowers_for_cuda(name):
    model, _ = CASES[name]
    program = Program.of(model, tuple(model.results()))
    chunk = jax.jit(functools.partial(run_chunk, program, 32, on_cpu=False))
    lowered = chunk.trace(*program.inputs(4, 32)).lower(lowering_platforms=("cuda",))
    assert ("stablehlo.sort" in lowered.as_text()) == isinstance(model, jaxsim.Dictator)


@pytest.mark.study
@pytest.mark.parametrize(("name", "shared_draws"), [("dictator", True), *((name, False) for name in CASES)])
def test_the_gpus_loop_and_draws_give_the_same_results_on_a_cpu(name, shared_draws, monkeypatch):
    def run():
        for cached in (compile_chunk, run_of):
            cached.cache_clear()
        jax.clear_caches()
        return jaxsim.sweep(*CASES[name], replications=70, shared_draws=shared_draws)

    expected, used = run(), []
    choose = local.chunk_shape
    monkeypatch.setattr(
        local, "chunk_shape", lambda *sizes, **options: choose(*sizes, **options | {"device": GPU})
    )
    monkeypatch.setattr(compiling, "Loop", lambda *shape: Loop(*shape[:3], on_cpu=False))
    monkeypatch.setattr(permutations, "_shuffle", parallel(permutations._in_parallel, 0, used))
    monkeypatch.setattr(counts, "_multinomials", parallel(counts._all_at_once, -1, used))
    xr.testing.assert_allclose(run(), expected, atol=1e-6)
    assert used


def parallel(function, batch_axis, used):
    def noted(*operands):
        used.append(function)
        return function(*operands)

    return tracing.define(function.__name__, noted, [np.dtype(np.int32)], batch_axis=batch_axis)


@pytest.mark.parametrize("gigabytes", [6, 60])
@pytest.mark.parametrize("can_share", [False, True])
def test_two_chunks_fit_the_card(gigabytes, can_share):
    card = types.SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": gigabytes * 10**9})
    crowd = jaxsim.Dictator(20_000, peers=999, network=nx.cycle_graph(20_000))
    for model in (jaxsim.Dictator(), jaxsim.Dictator(4 * 10**6), crowd, jaxsim.PublicGoods()):
        program = Program.of(model, tuple(model.results()))
        shape = engine.chunk_shape(program, 256, 10**6, can_share=can_share, workers=1, device=card)
        assert 10**8 < engine.working_bytes(program, shape) < gigabytes * 10**9 / 2
