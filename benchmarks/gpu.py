"""The statistical tests and the timings on a GPU, beside plain JAX and a hand-written CUDA kernel."""

import functools
import importlib.util
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks import races
from benchmarks.peers import kernel, plain_jax
from benchmarks.timing import Entry, in_turn

TESTS = [f"tests/test_{name}.py" for name in ("draws", "dictator", "public_goods", "seeds", "convergence")]
# A round reads and writes each agent's aspiration, susceptibility and donation at least once.
BYTES_PER_AGENT_ROUND = 2 * 3 * 4


def run(repeats: int, on_cpu: bool) -> None:
    if jax.default_backend() != "gpu" and not on_cpu:
        raise SystemExit("JAX finds no GPU here; --on-cpu tries this command out at a small size")
    peers = {"plain JAX, shared draws": plain_jax.sweep}
    if not on_cpu:
        if not importlib.util.find_spec("cupy"):
            raise SystemExit("the CUDA kernel needs CuPy: install cupy-cuda12x or cupy-cuda13x, as fits JAX")
        peers["CUDA kernel, shared draws"] = kernel.sweep
    command = [sys.executable, "-m", "pytest", "-q", *TESTS]
    tests = subprocess.run(command, cwd=Path(__file__).parent.parent, check=False)

    races.print_header()
    largest = 20 if on_cpu else 4096  # replications; with the paper's grid, 4,096 are a million runs
    for cells, over, replications in [
        (races.GRID, jaxsim.PAPER_GRID, 10),
        (races.BEST_CELL, None, largest),
        (races.GRID, jaxsim.PAPER_GRID, largest),
    ]:
        entries = [races.ours(jaxsim.Dictator(), over, replications)]
        for name, peer in peers.items():
            part = min(replications, 2**17 // len(cells))  # plain JAX holds all of its runs at once
            scaled = name if part == replications else f"{name}, {part} replications scaled"
            entries.append(
                Entry(scaled, functools.partial(peer, cells, part, 1000, 100), replications / part)
            )
        design = "paper grid" if over else "one cell"
        list(races.race(f"dictator, {design} × {replications:,}", entries, repeats))
    list(
        races.race("dictator, one run of 10⁶ agents", [races.ours(jaxsim.Dictator(10**6), None, 1)], repeats)
    )
    public_goods = races.ours(jaxsim.PublicGoods.preset("C", agents=1000), None, 256 * largest)
    list(races.race(f"public goods, 1,000 agents × {256 * largest:,}", [public_goods], repeats))

    array, add_one = jnp.zeros(2**24 if on_cpu else 2**29, jnp.float32), jax.jit(lambda values: values + 1)
    timings = in_turn([entries[0], Entry("copy", lambda: add_one(array).block_until_ready().shape)], repeats)
    reached = (
        BYTES_PER_AGENT_ROUND * 1000 * 100 * 256 * largest / timings["jaxsim"].warm / len(jax.local_devices())
    )
    limit = 2 * array.nbytes / timings["copy"].warm
    print(f"\nThe largest grid moves {reached / 1e9:,.0f} GB/s of state on each device, ", end="")
    print(f"{reached / limit:.0%} of the {limit / 1e9:,.0f} GB/s that a plain copy reaches.")
    for name, peer in peers.items():
        races.check_dictator_peer(name, peer)
    if tests.returncode:
        raise SystemExit("statistical tests failed on this device; see above")
