"""Computing runs on this machine: chunks are handed out to a thread for each core, or to each GPU."""

import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import psutil

from jaxsim.errors import InputError
from jaxsim.sweeps.chunks import ChunkShape, chunk_shape
from jaxsim.sweeps.design import as_fields
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.runner import Program, compile_chunk, fixed_settings, shapes_of, split_fields

Arrays = dict[str, np.ndarray]  # each result, as [points, replications, …]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_devices() -> list[Any]:
    """All local devices of JAX's default backend, unless the caller has set `jax.default_device`."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


def require_memory(needed: int, what: str, advice: str) -> None:
    available = psutil.virtual_memory().available
    if needed > 0.9 * available:
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB are free; {advice}"
        )


class _Group(NamedTuple):
    """Points that share their static fields, and so a compiled program."""

    program: Program
    shape: ChunkShape
    places: np.ndarray  # of its points among those asked for

    def chunks(self, replications: int) -> int:
        return math.ceil(math.ceil(len(self.places) / self.shape.lanes) * replications / self.shape.rows)

    def working_bytes(self) -> int:
        shapes = shapes_of(self.program)
        results = sum(result.size * result.dtype.itemsize for result in shapes.results.values())
        return self.shape.rows * self.shape.lanes * 4 * (shapes.state_bytes + results)


def compute(
    plan: Plan,
    points: np.ndarray,
    replications: range,
    advance: Callable[[int], None] = lambda runs: None,
    cores: int | None = None,
) -> Arrays:
    """Run these replications at these points of the plan's design, reporting finished runs to `advance`."""
    devices = usable_devices()
    on_cpu = devices[0].platform == "cpu"
    # A second thread keeps a GPU busy while the first copies results out.
    threads = max(cores or usable_cores(), len(devices)) if on_cpu else 2 * len(devices)
    groups = list(_groups(plan, points, len(replications), threads if on_cpu else len(devices), on_cpu))
    working_bytes = max(group.working_bytes() for group in groups)
    require_memory(working_bytes, "one run", "record less, or use fewer agents or rounds")
    threads = min(
        threads,
        sum(group.chunks(len(replications)) for group in groups),
        max(1, psutil.virtual_memory().available // (2 * working_bytes)),
    )
    devices = devices[:threads]

    arrays = {
        name: np.empty((len(points), len(replications), *variable.shape), variable.dtype)
        for name, variable in plan.variables.items()
    }
    unswept, shared = split_fields(plan.model)
    static = plan.design.static_names(plan.model)

    def run(group: _Group, chunk: int, program: Any, data: Any) -> None:
        rows, lanes = group.shape
        # The last chunk is padded with repeats of its last row and lane, so that it needs no new program.
        all_rows = math.ceil(len(group.places) / lanes) * len(replications)
        wanted_rows = np.arange(chunk * rows, (chunk + 1) * rows)
        tiles, nth = np.divmod(np.minimum(wanted_rows, all_rows - 1), len(replications))
        cells = tiles[:, None] * lanes + np.arange(lanes)
        places = group.places[np.minimum(cells, len(group.places) - 1)]

        swept = {name: v for name, v in plan.design.at(points[places]).items() if name not in static}
        per_run = {}
        for name, value in (unswept | as_fields(plan.model, swept)).items():
            per_run[name] = np.empty((rows, *np.shape(unswept[name]), lanes), np.float32)
            np.moveaxis(per_run[name], -1, 1)[...] = value
        identities = np.empty((rows, 3), np.uint32)
        identities[:, 0] = 0 if plan.shared_draws else points[places[:, 0]] + 1
        identities[:, 1] = plan.seed
        identities[:, 2] = replications.start + nth

        for name, values in program(per_run, data, identities).items():
            arrays[name][places, nth[:, None]] = np.asarray(values)
        advance(int((cells[wanted_rows < all_rows] < len(group.places)).sum()))

    tasks = (
        (index, chunk)
        for index, group in enumerate(groups)
        for chunk in range(group.chunks(len(replications)))
    )
    lock, stop = threading.Lock(), threading.Event()

    def work(device: Any, programs: list[Any]) -> None:
        with fixed_settings():
            data = jax.device_put(shared, device)
            while not stop.is_set():
                with lock:
                    task = next(tasks, None)
                if task is None:
                    return
                run(groups[task[0]], task[1], programs[task[0]], data)

    with ThreadPoolExecutor(threads) as pool:
        try:
            compiling = [
                [pool.submit(compile_chunk, g.program, *g.shape, d) for g in groups] for d in devices
            ]
            programs = [[future.result() for future in futures] for futures in compiling]
            stations = itertools.islice(itertools.cycle(zip(devices, programs, strict=True)), threads)
            for future in wait(
                [pool.submit(work, *station) for station in stations], return_when=FIRST_EXCEPTION
            ).done:
                future.result()
        finally:
            # After Ctrl-C or an error, only the chunks under way are finished.
            stop.set()
            pool.shutdown(cancel_futures=True)
    return arrays


def _groups(
    plan: Plan, points: np.ndarray, replications: int, workers: int, on_cpu: bool
) -> Iterator[_Group]:
    static = plan.design.static_names(plan.model)
    places = {(): np.arange(len(points))}
    if static:
        table = pd.DataFrame(plan.design.at(points))
        places = {values: rows.index.to_numpy() for values, rows in table.groupby(static)}
    for variant in plan.variants:
        if (members := places.get(tuple(getattr(variant, name) for name in static))) is not None:
            program = Program.of(variant, plan.results)
            shape = chunk_shape(
                shapes_of(program),
                len(members),
                replications,
                can_share=plan.shared_draws,
                splits_draws=hasattr(variant, "draw"),
                workers=workers,
                on_cpu=on_cpu,
            )
            yield _Group(program, shape, members)
