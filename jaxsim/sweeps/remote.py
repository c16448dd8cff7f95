"""Computing runs on a Dask cluster. Workers send results back, so they need no shared disk."""

import asyncio
import contextlib
import itertools
import pickle
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.memory import share_the_card
from jaxsim.sweeps.blocks import Arrays, Block, Layout, by_setup
from jaxsim.sweeps.local import ThisMachine
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance

_CONNECT_SECONDS = 5


@contextlib.contextmanager
def connected(scheduler: Any) -> Iterator["DaskWorkers"]:
    """Use a Dask client as it is, or open one on an address or a cluster object."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install jaxsim with its extra `dask`") from error
    with contextlib.ExitStack() as stack:
        if not isinstance(client := scheduler, distributed.Client):
            if isinstance(scheduler, str):
                _require_answer(scheduler)
            elif not hasattr(scheduler, "scheduler_address"):
                raise InputError(
                    f"scheduler must be an address, a Dask client or a cluster; got {scheduler!r}"
                )
            client = distributed.Client(scheduler, set_as_default=False)
            stack.callback(client.close)
        try:
            yield DaskWorkers(client)
        except (CancelledError, distributed.KilledWorker) as error:
            raise ConnectionError(f"the Dask cluster dropped the sweep: {error}") from error


def _require_answer(address: str) -> None:
    """A client's own timeout is no help where a port is open but silent: it waits there for ever."""
    import distributed

    async def greet() -> None:
        async with asyncio.timeout(_CONNECT_SECONDS):
            security = distributed.Security().get_connection_args("client")
            await (await distributed.comm.connect(address, **security)).close()

    with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
        if error := thread.submit(lambda: asyncio.run(greet())).exception():
            cause = str(error) or f"waited {_CONNECT_SECONDS} s"
            raise InputError(f"no Dask scheduler answers at {address}: {cause}") from error


class DaskWorkers:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._plan: tuple[Plan, Any] | None = None
        if not self.workers:
            warnings.warn(
                "the Dask scheduler has no workers yet; waiting for one", JaxsimWarning, stacklevel=2
            )
        self.environment = client.submit(_environment, pure=False).result()

    @property
    def workers(self) -> int:
        return sum(self.client.nthreads().values())

    def chunk_runs(self, plan: Plan) -> int:
        return self.client.submit(_chunk_runs, self._sent(plan), pure=False).result()

    def _sent(self, plan: Plan) -> Any:
        import cloudpickle

        if self._plan is None or self._plan[0] is not plan:
            # As a task, unlike scattered data, the plan outlives the worker that holds it.
            self._plan = plan, self.client.submit(_unpack, cloudpickle.dumps(plan), pure=False)
        return self._plan[1]

    def compute(
        self, plan: Plan, layout: Layout, blocks: Iterable[Block], advance: Advance
    ) -> Generator[tuple[Block, Arrays]]:
        """Yield blocks as they finish. Few are out at a time, so results never pile up on the workers."""
        import distributed

        sent_plan, blocks = self._sent(plan), iter(by_setup(plan, blocks))
        under_way: set[Any] = set()
        while True:
            # Counted anew each time, since workers come and go. They also ask an adaptive cluster to grow.
            for block in itertools.islice(blocks, max(0, 2 * self.workers + 2 - len(under_way))):
                under_way.add(
                    self.client.submit(_compute, sent_plan, layout, block, self.environment, pure=False)
                )
            if not under_way:
                return
            with self.client.as_current():
                finished, under_way = distributed.wait(under_way, return_when="FIRST_COMPLETED")
            while finished:
                block, arrays = finished.pop().result()
                advance(block.runs)
                yield block, arrays


def _environment() -> dict[str, Any]:
    share_the_card()
    return ThisMachine().environment


def _chunk_runs(plan: Plan) -> int:
    return ThisMachine().chunk_runs(plan)


def _unpack(plan: bytes) -> Plan:
    try:
        return pickle.loads(plan)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"a Dask worker cannot import the model: {error}; put it on their PYTHONPATH"
        ) from error


def _compute(plan: Plan, layout: Layout, block: Block, expected: dict[str, Any]) -> tuple[Block, Arrays]:
    share_the_card()
    machine = ThisMachine(cores=1)  # Dask runs a task in each of a worker's threads
    for name, value in machine.environment.items():
        if value != expected[name]:
            raise InputError(
                f"the Dask workers differ in {name} ({value}, {expected[name]}); results would too"
            )
    (result,) = machine.compute(plan, layout, [block], lambda runs: None)
    return result
