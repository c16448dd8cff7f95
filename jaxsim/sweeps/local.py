"""Computing runs on this machine: tasks are handed out to a thread for each core, or to each GPU."""

import collections
import functools
import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from typing import Any

import jax
import numpy as np

from jaxsim.engine import ChunkShape, chunk_shape, compile_chunk, fixed_settings, split_fields, working_bytes
from jaxsim.errors import InputError
from jaxsim.memory import free_bytes, require_memory
from jaxsim.sweeps import precision
from jaxsim.sweeps.blocks import SETUPS_AT_ONCE, Arrays, Block, Layout, by_setup
from jaxsim.sweeps.jobs import Job, Kernel, Launch, RunsJob, SummaryJob, Task
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance
from jaxsim.sweeps.provenance import environment
from jaxsim.sweeps.setups import Setup

_WAKE_SECONDS = 0.1  # on some systems, Ctrl-C cannot end a wait that has no timeout


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_devices() -> list[Any]:
    """All local devices of JAX's default backend, unless the caller has set `jax.default_device`."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


class _Station:
    """A device and its threads. A card has one that launches and one that copies out."""

    def __init__(self, device: Any, threads: int, on_cpu: bool, stop: threading.Event) -> None:
        self.device, self.threads, self.stop = device, threads, stop
        self.pool = futures.ThreadPoolExecutor(threads)
        self.copier = None if on_cpu else futures.ThreadPoolExecutor(1)
        self._copying: list[futures.Future[None]] = []
        self._compiling: dict[Any, threading.Lock] = {}
        # Only the programs in use are held here: each takes some 190 of the process's memory maps.
        self._launch_of = functools.lru_cache(min(threads, SETUPS_AT_ONCE))(self._load)

    def compiled(self, kernel: Kernel) -> Any:
        with self._compiling.setdefault((kernel.program, kernel.shape), threading.Lock()):
            return compile_chunk(kernel.program, *kernel.shape, self.device)

    def _load(self, kernel: Kernel) -> Launch:
        (rows, lanes), compiled, stop = kernel.shape, self.compiled(kernel), self.stop
        numbers, data = split_fields(kernel.model)
        data = jax.device_put(data, self.device)
        unswept = {
            name: np.full((rows, *np.shape(value), lanes), np.expand_dims(value, -1), np.float32)
            for name, value in numbers.items()
        }

        def launch(swept: dict[str, np.ndarray], identities: np.ndarray) -> dict[str, Any]:
            if stop.is_set():
                raise futures.CancelledError
            return compiled(unswept | swept, data, identities, stop)

        return launch

    def work(self, take: Callable[[], Task | Kernel | None]) -> list[futures.Future[None]]:
        """Do a job's tasks while there are any. Return the copy that is still under way."""
        with fixed_settings():
            while not self.stop.is_set() and (task := take()):
                if isinstance(task, Kernel):
                    self.compiled(task)
                    continue
                copy_out = task.start(self._launch_of(task.kernel), self.device)
                if self.copier is None:
                    copy_out()
                else:
                    _results(self._copying)
                    self._copying = [self.copier.submit(copy_out)]
        return self._copying

    def close(self) -> None:
        """Does not wait: a compilation cannot be cut short, and a run gives up by itself."""
        for pool in filter(None, (self.pool, self.copier)):
            pool.shutdown(wait=False, cancel_futures=True)
        self._launch_of.cache_clear()


def _results(waited: list[futures.Future[Any]]) -> list[Any]:
    while True:
        done, left = futures.wait(waited, _WAKE_SECONDS, futures.FIRST_EXCEPTION)
        results = [future.result() for future in done]
        if not left:
            return results


def _taker(job: Job, ahead: int) -> Callable[[], Task | Kernel | None]:
    """Hand out a job's tasks, setup by setup. A bare kernel is one to compile, ahead of its tasks."""

    def in_turn() -> Iterator[Task | Kernel]:
        kernels = list(job.seats)
        yield from kernels[:ahead] if len(kernels) > 1 else ()
        for number, kernel in enumerate(kernels):
            yield from job.tasks(kernel)
            yield from kernels[number + ahead : number + ahead + 1]

    tasks, lock = in_turn(), threading.Lock()

    def take() -> Task | Kernel | None:
        with lock:
            return next(tasks, None)

    return take


class ThisMachine:
    workers = 1

    def __init__(self, cores: int | None = None) -> None:
        self.devices = usable_devices()
        self.environment = environment(self.devices[0])
        self.on_cpu = self.devices[0].platform == "cpu"
        self.processors = max(len(self.devices), (cores or usable_cores()) if self.on_cpu else 1)

    def chunk_runs(self, plan: Plan) -> int:
        if self.on_cpu:
            return 1
        return max(math.prod(self._shape(plan, Layout.whole(plan), setup)) for setup in plan.setups.members)

    def compute(
        self, plan: Plan, layout: Layout, blocks: Iterable[Block], advance: Advance
    ) -> Generator[tuple[Block, Arrays]]:
        """Yield each block with its results. The threads go on with later ones while the caller stores it."""
        blocks = by_setup(plan, blocks)
        kernel_of = functools.cache(functools.partial(self._kernel, plan, layout))
        threads = self._threads(
            {kernel_of(setup) for block in blocks for setup in plan.setups.among(block.box[:-1])}
        )
        stop, devices = threading.Event(), self.devices[:threads]
        stations = [
            _Station(device, len(range(number, threads, len(devices))), self.on_cpu, stop)
            for number, device in enumerate(devices)
        ]
        kind: Any = functools.partial(SummaryJob, threads=threads) if plan.summary else RunsJob
        ahead = max(1, min(threads, SETUPS_AT_ONCE // len(stations)))
        jobs: collections.deque[tuple[Job, int, list[futures.Future[Any]]]] = collections.deque()

        def finish() -> tuple[Block, Arrays]:
            job, _, workers = jobs.popleft()
            _results([copy for copies in _results(workers) for copy in copies])
            return job.result()

        try:
            turn = 0
            for block in blocks:
                job = kind(plan, block, kernel_of, advance)
                size, take = job.size(), _taker(job, ahead)
                hands = [stations[(turn + hand) % len(stations)] for hand in range(min(threads, size))]
                jobs.append((job, max(1, size), [hand.pool.submit(hand.work, take) for hand in hands]))
                turn += len(hands)
                while sum(size for _, size, _ in jobs) - jobs[0][1] >= threads:
                    yield finish()
            while jobs:
                yield finish()
        finally:
            stop.set()
            for station in stations:
                station.close()

    def _threads(self, kernels: set[Kernel]) -> int:
        """One for each processor, if memory allows."""
        needed = max((working_bytes(kernel.program, kernel.shape) for kernel in kernels), default=1)
        advice = "record less, or use fewer agents or rounds"
        if self.on_cpu:
            require_memory(needed, "one run", advice)
            return min(self.processors, max(1, free_bytes() // max(1, 2 * needed)))
        for device in self.devices:
            memory = device.memory_stats() or {}
            if needed > (free := memory.get("bytes_limit", math.inf) - memory.get("bytes_in_use", 0)):
                raise InputError(
                    f"one run would take {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free "
                    f"on the {device.device_kind}; {advice}"
                )
        return self.processors

    def _kernel(self, plan: Plan, layout: Layout, number: int) -> Kernel:
        """Shape a setup's chunks for a full block, so that a short block needs no new program."""
        setup = plan.setups.members[number]
        shape, (points, replications) = self._shape(plan, layout, setup), layout.share_of(setup)
        if not self.on_cpu:
            # A card's blocks are cut to hold whole chunks of the size that the sweep would have in memory.
            full = self._shape(plan, Layout.whole(plan), setup)
            shape = full if 2 * points * replications >= math.prod(full) else shape
        typical = min(replications, precision.STEP) if plan.precision else replications
        return Kernel(setup.model, plan.program(setup), shape, typical)

    def _shape(self, plan: Plan, layout: Layout, setup: Setup) -> ChunkShape:
        points, replications = layout.share_of(setup)
        family = min(points, plan.family or points)
        return chunk_shape(
            plan.program(setup),
            family,
            replications * math.ceil(points / family),
            can_share=plan.shared_draws,
            workers=math.ceil(self.processors / layout.size),
            device=self.devices[0],
        )
