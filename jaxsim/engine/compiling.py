"""Compiling the loop for a device: as one call or, if that would be long, as many that can be given up."""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import jax
import numpy as np

from jaxsim.draws.storing import keeping_barriers
from jaxsim.engine.loop import Loop
from jaxsim.engine.program import Program, fixed_settings, last_round
from jaxsim.engine.run import Results, shapes_of

_MOST_PROGRAMS = 32  # each holds about 200 memory maps, of the 65,530 that Linux allows a process
_MOST_WORK_ON_CPU, _MOST_WORK_ELSEWHERE = 2**32, 2**41  # in one call: about half a second
_STRETCH_SECONDS = 0.1


@functools.lru_cache(maxsize=_MOST_PROGRAMS)
def compile_chunk(program: Program, rows: int, lanes: int, device: Any) -> Callable[..., Results]:
    """Return a function of `run_chunk`'s arrays and of an event, which asks a long call to give up."""
    loop, inputs = Loop(program, rows, lanes, device.platform == "cpu"), program.inputs(rows, lanes)
    work = rows * lanes * shapes_of(program).work * last_round(loop.model)
    if work <= (_MOST_WORK_ON_CPU if loop.on_cpu else _MOST_WORK_ELSEWHERE):
        whole = _compiled(loop.whole, device, inputs)
        return lambda per_run, shared, identities, stop: whole((per_run, shared, identities))

    start = _compiled(loop.start, device, inputs)
    advance = _compiled(loop.advance, device, inputs, start.out_info, np.int32(0), donate_argnums=1)
    finish = _compiled(loop.finish, device, inputs, start.out_info)

    def in_stretches(per_run: Any, shared: Any, identities: Any, stop: threading.Event) -> Results:
        inputs = (per_run, shared, identities)
        progress, played, rounds = start(inputs), 0, 1
        while played < loop.end:
            if stop.is_set():
                raise CancelledError
            played, began = played + rounds, time.perf_counter()
            progress = jax.block_until_ready(advance(inputs, progress, np.int32(played)))
            rounds *= 2 if time.perf_counter() - began < _STRETCH_SECONDS else 1
        return finish(inputs, progress)

    return in_stretches


def compiled_text(program: Program, rows: int, lanes: int, device: Any) -> str:
    """The optimised program of one whole call, as XLA prints it."""
    loop = Loop(program, rows, lanes, device.platform == "cpu")
    return _compiled(loop.whole, device, program.inputs(rows, lanes)).as_text()


def _compiled(function: Callable[..., Any], device: Any, *arguments: Any, **options: Any) -> Any:
    placement = jax.sharding.make_single_device_sharding(device)
    jitted = jax.jit(function, in_shardings=placement, out_shardings=placement, **options)
    with fixed_settings(), keeping_barriers() as dropping_pass:
        # The first pass would split kernels over cores that our threads already fill.
        skipped = f"cpu-parallel-task-assigner,{dropping_pass}"
        for_cpu: Any = {"xla_cpu_prefer_vector_width": 512, "xla_disable_hlo_passes": skipped}
        return jitted.lower(*arguments).compile(for_cpu if device.platform == "cpu" else None)
