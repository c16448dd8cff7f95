"""How work is ordered, sized for a card, and stopped. A stand-in for the compiler keeps these quick."""

import _thread
import functools
import signal
import threading
import types

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from counting import Counter
from dice import Dice, assert_same_summary

import jaxsim
from jaxsim.engine import ChunkShape
from jaxsim.sweeps import blocks, local

ROUNDS, STRIDES = np.arange(1, 41), np.arange(6.0)


@pytest.mark.parametrize(
    "over",
    [
        {"stride": STRIDES, "rounds": ROUNDS},
        pd.DataFrame({"stride": STRIDES.repeat(40), "rounds": np.tile(ROUNDS, 6)}),
    ],
    ids=["grid", "table"],
)
def test_each_of_many_setups_compiles_once(tmp_path, monkeypatch, over):
    @functools.lru_cache(32)
    def compile_chunk(program, rows, lanes, device):
        return lambda per_run, *_: {"total": per_run["stride"] * program.model.rounds}

    monkeypatch.setattr(local, "compile_chunk", compile_chunk)
    monkeypatch.setattr(local, "usable_cores", lambda: 1)
    for name in ("_LEAST_WORK", "_MOST_WORK"):
        monkeypatch.setattr(blocks, name, 40 * 18)
    runs = jaxsim.sweep(Counter(), over, replications=5, out=tmp_path / "runs.zarr")
    assert (runs.total == runs.stride * runs["rounds"]).all()
    assert compile_chunk.cache_info().misses == 40


def test_blocks_that_are_no_stretch_of_the_design_land_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_BYTES", 40)
    over = {"spread": [1, 2, 3], "rounds": [1, 2]}
    expected = jaxsim.sweep(Dice(), over, replications=2)
    xr.testing.assert_identical(jaxsim.sweep(Dice(), over, replications=2, out=tmp_path / "r.zarr"), expected)
    assert_same_summary(jaxsim.sweep(Dice(), over, replications=2, summary=True), jaxsim.summarise(expected))


@pytest.mark.parametrize("summary", [False, True])
@pytest.mark.parametrize("during", ["compiling", "running"])
def test_ctrl_c_waits_for_neither_a_compilation_nor_a_run(monkeypatch, during, summary):
    released, ended, stops = threading.Event(), threading.Event(), []

    def hang(*call):
        stops.extend(call[-1:] if during == "running" else ())
        _thread.interrupt_main()
        released.wait(60)
        ended.set()
        raise RuntimeError

    monkeypatch.setattr(local, "compile_chunk", hang if during == "compiling" else lambda *_: hang)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    try:
        with pytest.raises(KeyboardInterrupt):
            jaxsim.sweep(Counter(), summary=summary)
        assert not ended.is_set()
        assert [stop.is_set() for stop in stops] == [True] * (during == "running")
    finally:
        released.set()
        signal.signal(signal.SIGINT, earlier)


@pytest.fixture
def card(monkeypatch):
    """Treat the CPU as a card whose full chunk has 256 runs. Gives each launch's thread and distinct runs."""
    launches, start, compile_chunk = [], local.ThisMachine.__init__, local.compile_chunk

    def as_card(machine, *arguments):
        start(machine, *arguments)
        machine.on_cpu, machine.processors = False, 1

    def watched(*arguments):
        def launch(per_run, data, identities, stop):
            launches.append((threading.get_ident(), len(np.unique(identities, axis=0))))
            return compile_chunk(*arguments)(per_run, data, identities, stop)

        return launch

    monkeypatch.setattr(local.ThisMachine, "__init__", as_card)
    monkeypatch.setattr(local, "compile_chunk", watched)
    monkeypatch.setattr(
        local, "chunk_shape", lambda _, points, reps, **__: ChunkShape(min(256, points * reps), 1)
    )
    monkeypatch.setattr(blocks, "_LEAST_WORK", 1)
    return launches


@pytest.mark.parametrize("summary", [False, True])
def test_one_thread_sends_a_card_full_chunks_for_a_store(card, tmp_path, monkeypatch, summary):
    sweep = functools.partial(jaxsim.sweep, Dice(), {"spread": [1, 2]}, replications=640, summary=summary)
    stored = sweep(out=tmp_path / "runs.zarr")
    assert card == [(card[0][0], 256)] * 5
    monkeypatch.undo()
    xr.testing.assert_allclose(stored, sweep(), rtol=1e-11)


def test_a_run_too_large_for_the_card_is_refused(card, monkeypatch):
    memory = {"bytes_limit": 8 * 10**9, "bytes_in_use": 10**9}
    device = types.SimpleNamespace(platform="gpu", device_kind="card", memory_stats=lambda: memory)
    monkeypatch.setattr(local, "usable_devices", lambda: [device])
    monkeypatch.setattr(local, "working_bytes", lambda *_: 7.5 * 10**9)
    with pytest.raises(jaxsim.InputError, match="7.5 GB, and 7.0 GB are free on the card"):
        jaxsim.sweep(Dice())
