"""What can be checked of the GPU path without a GPU."""

import functools
import types

import jax
import networkx as nx
import pytest
import xarray as xr

import jaxsim
from jaxsim.draws import permutations
from jaxsim.engine import Program, compile_chunk, run_chunk
from jaxsim.sweeps import local

GPU = types.SimpleNamespace(platform="gpu", memory_stats=lambda: {"bytes_limit": 6 * 10**9})
CASES = {
    "dictator": (jaxsim.Dictator(100, 10, max_rounds=30), {"w_emp_neg": [i / 9 for i in range(10)]}),
    "network": (jaxsim.Dictator(50, 10, coupled=False, network=nx.cycle_graph(50)), None),
    "public goods": (jaxsim.PublicGoods.preset("C", random_types=True), {"tremble": [0, 0.1]}),
}


@pytest.mark.parametrize("name", CASES)
def test_a_chunk_lowers_for_cuda(name):
    model, _ = CASES[name]
    program = Program.of(model, tuple(model.results()))
    chunk = jax.jit(functools.partial(run_chunk, program, 32))
    exported = jax.export.export(chunk, platforms=["cuda"])(*program.inputs(4, 32))
    assert ("stablehlo.sort" in exported.mlir_module()) == isinstance(model, jaxsim.Dictator)


@pytest.mark.parametrize("name", CASES)
def test_the_gpus_chunks_and_shuffle_give_the_same_results_on_a_cpu(name, monkeypatch):
    def run():
        compile_chunk.cache_clear()
        jax.clear_caches()
        return jaxsim.sweep(*CASES[name], replications=70)

    expected, shuffles = run(), []
    choose = local.chunk_shape
    monkeypatch.setattr(
        local, "chunk_shape", lambda *sizes, **options: choose(*sizes, **options | {"device": GPU})
    )
    monkeypatch.setattr(
        permutations, "swap_in_turn", lambda t: shuffles.append(t) or permutations.swap_in_parallel(t)
    )
    xr.testing.assert_allclose(run(), expected, atol=1e-6)
    assert bool(shuffles) == (name != "public goods")
    monkeypatch.undo()
    compile_chunk.cache_clear()
    jax.clear_caches()
