"""Computing runs on this machine: chunks are handed out to a thread for each core, or to each GPU."""

import collections
import math
import os
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.engine import (
    ChunkShape,
    Program,
    chunk_shape,
    compile_chunk,
    fixed_settings,
    split_fields,
    working_bytes,
)
from jaxsim.memory import free_bytes, require_memory
from jaxsim.sweeps.blocks import Arrays, Block, Layout
from jaxsim.sweeps.design import as_fields
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance
from jaxsim.sweeps.provenance import environment


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_devices() -> list[Any]:
    """All local devices of JAX's default backend, unless the caller has set `jax.default_device`."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


class _Kernel(NamedTuple):
    """What is compiled for the points that share their static fields."""

    program: Program
    shape: ChunkShape


class _Job:
    """A block under way. Threads take its chunks in turn and fill its arrays."""

    def __init__(self, plan: Plan, block: Block, kernels: list[_Kernel]) -> None:
        self.plan, self.block = plan, block
        self.arrays = plan.empty_arrays(len(block.points), len(block.replications))
        variants = plan.variant_at(np.arange(block.points.start, block.points.stop))
        self.places = {
            kernels[v]: np.flatnonzero(variants == v) for v in np.flatnonzero(np.bincount(variants))
        }
        counts = {kernel: math.ceil(self._rows(kernel) / kernel.shape.rows) for kernel in self.places}
        self.size = sum(counts.values())
        self.workers: list[Future[None]] = []
        self._left = ((kernel, chunk) for kernel, count in counts.items() for chunk in range(count))
        self._lock = threading.Lock()

    def _rows(self, kernel: _Kernel) -> int:
        return math.ceil(len(self.places[kernel]) / kernel.shape.lanes) * len(self.block.replications)

    def take(self) -> tuple[_Kernel, int] | None:
        with self._lock:
            return next(self._left, None)

    def run(self, kernel: _Kernel, chunk: int, compiled: Any, data: Any, stop: threading.Event) -> int:
        """Compute one chunk, and return how many runs it held."""
        plan, (rows, lanes), members = self.plan, kernel.shape, self.places[kernel]
        # The last chunk is padded with repeats of its last row and lane, so that it needs no new program.
        wanted_rows = np.arange(chunk * rows, (chunk + 1) * rows)
        tiles, nth = np.divmod(np.minimum(wanted_rows, self._rows(kernel) - 1), len(self.block.replications))
        cells = tiles[:, None] * lanes + np.arange(lanes)
        places = members[np.minimum(cells, len(members) - 1)]
        points = self.block.points.start + places

        swept = as_fields(plan.model, plan.design.at(points))
        per_run = {}
        for name, unswept in split_fields(plan.variants[0], plan.results)[0].items():
            per_run[name] = np.empty((rows, *np.shape(unswept), lanes), np.float32)
            np.moveaxis(per_run[name], -1, 1)[...] = swept.get(name, unswept)
        identities = np.empty((rows, 3), np.uint32)
        identities[:, 0] = 0 if plan.shared_draws else plan.first_point + points[:, 0]
        identities[:, 1] = plan.seed
        identities[:, 2] = self.block.replications.start + nth

        for name, values in compiled(per_run, data, identities, stop).items():
            self.arrays[name][places, nth[:, None]] = np.asarray(values)
        return int((cells[wanted_rows < self._rows(kernel)] < len(members)).sum())

    def finish(self) -> tuple[Block, Arrays]:
        for worker in as_completed(self.workers):
            worker.result()
        return self.block, self.arrays


class ThisMachine:
    workers = 1

    def __init__(self, cores: int | None = None) -> None:
        self.devices = usable_devices()
        self.environment = environment(self.devices[0])
        self.on_cpu = self.devices[0].platform == "cpu"
        self.processors = max(len(self.devices), (cores or usable_cores()) if self.on_cpu else 1)

    def compute(
        self, plan: Plan, layout: Layout, blocks: Iterable[Block], advance: Advance
    ) -> Generator[tuple[Block, Arrays]]:
        """Yield blocks in order. The threads go on with later ones while the caller stores each."""
        kernels = list(self._kernels(plan, layout))
        needed = max(working_bytes(*kernel) for kernel in kernels)
        require_memory(needed, "one run", "record less, or use fewer agents or rounds")
        # A second thread keeps a GPU busy while the first copies results out.
        threads = min(self.processors * (1 if self.on_cpu else 2), max(1, free_bytes() // (2 * needed)))
        compiled: dict[tuple[_Kernel, Any], Future[Any]] = {}
        data: dict[Any, Any] = {}
        stop = threading.Event()

        def work(job: _Job, device: Any) -> None:
            with fixed_settings():
                while not stop.is_set() and (task := job.take()):
                    advance(job.run(*task, compiled[task[0], device].result(), data[device], stop))

        def start(block: Block, turn: int) -> _Job:
            job = _Job(plan, block, kernels)
            devices = [self.devices[(turn + i) % len(self.devices)] for i in range(min(threads, job.size))]
            for device in devices:
                if device not in data:
                    with fixed_settings():
                        data[device] = jax.device_put(split_fields(plan.model, plan.results)[1], device)
                for kernel in job.places:
                    if (kernel, device) not in compiled:
                        compiled[kernel, device] = pool.submit(
                            compile_chunk, kernel.program, *kernel.shape, device
                        )
            job.workers = [pool.submit(work, job, device) for device in devices]
            return job

        pool = ThreadPoolExecutor(threads)
        try:
            jobs: collections.deque[_Job] = collections.deque()
            for turn, block in enumerate(blocks):
                jobs.append(start(block, turn))
                while sum(job.size for job in jobs) - jobs[0].size >= threads:
                    yield jobs.popleft().finish()
            while jobs:
                yield jobs.popleft().finish()
        finally:
            # After Ctrl-C or an error, only the chunks under way are finished.
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _kernels(self, plan: Plan, layout: Layout) -> Iterator[_Kernel]:
        """Shape each variant's chunks for a full block, so that a short block needs no new program."""
        for variant, cells in zip(plan.variants, plan.cells_in(layout.tile[:-1]), strict=True):
            program = Program.of(variant, plan.results)
            shape = chunk_shape(
                program,
                cells,
                min(layout.tile[-1], layout.shape[-1]),
                can_share=plan.shared_draws,
                workers=math.ceil(self.processors / layout.size),
                device=self.devices[0],
            )
            yield _Kernel(program, shape)
