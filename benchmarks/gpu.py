"""The statistical tests and the timings on a GPU, beside plain JAX and a hand-written CUDA kernel."""

import functools
import importlib.util
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks.peers import kernel, plain_jax
from benchmarks.races import dictator, public_goods
from benchmarks.timing import Entry, Track, at_least, in_turn, print_header, swept, within

TESTS = ["tests/draws", "tests/models", "tests/engine"]
# A round reads and writes each agent's aspiration, susceptibility and donation at least once.
_STATE_BYTES_PER_RUN = 2 * 3 * 4 * 1000 * 100
_MILLION = 4096  # replications of the paper's grid


def _grid(track: Track, replications: int, shared_draws: bool, with_kernel: bool) -> float:
    """Race the paper's grid, and return jaxsim's seconds."""
    goal = within(2 if shared_draws else 10) if replications == _MILLION else None
    job = (jaxsim.Dictator(), jaxsim.PAPER_GRID, replications)
    plain = functools.partial(plain_jax.dictator, shared_draws=shared_draws)
    # Plain JAX holds all of its runs at once.
    rivals = [
        dictator.entry("plain JAX", plain, dictator.GRID, replications, 128, 1000, 100)._replace(
            goal=at_least(2)
        )
    ]
    if with_kernel and shared_draws:
        rivals.append(
            dictator.entry("CUDA kernel", kernel.sweep, dictator.GRID, replications, 512, 1000, 100)
        )
    work = f"paper grid × {replications:,}{', shared draws' * shared_draws}"
    return track.race(work, [swept("jaxsim", *job, goal, shared_draws=shared_draws), *rivals])["jaxsim"].warm


def run(track: Track, on_cpu: bool) -> None:
    if not on_cpu:
        if jax.default_backend() != "gpu":
            raise SystemExit("JAX finds no GPU here; see --compile-only, or try this command with --on-cpu")
        command = [sys.executable, "-m", "pytest", "-q", *TESTS]
        tests = subprocess.run(command, cwd=Path(__file__).parent.parent, check=False)
    with_kernel = not on_cpu and importlib.util.find_spec("cupy") is not None
    if not with_kernel:
        print("The CUDA kernel is left out: it needs a GPU, and cupy-cuda12x or cupy-cuda13x as fits JAX.")

    print_header()
    largest = 1 if on_cpu else track.runs(_MILLION)
    for replications in sorted({min(10, largest), largest}):
        _grid(track, replications, False, with_kernel)
        shared_seconds = _grid(track, replications, True, with_kernel)

    rounds = 2 if on_cpu else 100
    entries = [
        swept("jaxsim", jaxsim.Dictator(10**6, rounds), None, 1),
        dictator.entry("plain JAX", plain_jax.dictator, dictator.BEST_CELL, 1, 1, 10**6, rounds),
    ]
    track.race(f"dictator, one run of 10⁶ agents and {rounds} rounds", entries, at_least(2))
    runs = 256 * largest
    entries = [
        swept("jaxsim", jaxsim.PublicGoods.preset("C", agents=1000), None, runs),
        Entry("plain JAX", functools.partial(plain_jax.public_goods, runs, 1000)),
    ]
    public_goods.check(track.race(f"public goods, 1,000 agents × {runs:,}", entries, at_least(2)))

    array, add_one = jnp.zeros(2**24 if on_cpu else 2**28, jnp.float32), jax.jit(lambda values: values + 1)
    copy = in_turn([Entry("copy", lambda: add_one(array).block_until_ready().shape)], track.repeats)["copy"]
    reached = _STATE_BYTES_PER_RUN * runs / shared_seconds / len(jax.local_devices())
    limit = 2 * array.nbytes / copy.warm
    print(f"\nThe largest shared grid moves {reached / 1e9:,.0f} GB/s of state on each device, ", end="")
    print(f"{reached / limit:.0%} of the {limit / 1e9:,.0f} GB/s that a plain copy reaches.")
    dictator.check("plain JAX", plain_jax.dictator, 40)
    if with_kernel:
        dictator.check("CUDA kernel", kernel.sweep)
    if not on_cpu and tests.returncode:
        raise SystemExit("statistical tests failed on this device; see above")
