"""Jobs: a block's runs, laid out in chunks, and the way from the chunks' outputs to the block's results."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.engine import ChunkShape, Program
from jaxsim.models.base import Model
from jaxsim.sweeps import moments
from jaxsim.sweeps.blocks import Arrays, Block
from jaxsim.sweeps.design import as_fields
from jaxsim.sweeps.failures import failed_runs
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance
from jaxsim.sweeps.setups import SKIPPED

_NOBODY = -1
_TASKS_FOR_A_THREAD = 4
_STRAND_BYTES = 2**27  # of the moments that a job holds before it merges them


@dataclasses.dataclass(frozen=True, eq=False)
class Kernel:
    """How one setup's points are run."""

    model: Model
    program: Program
    shape: ChunkShape
    replications: int  # in a typical block

    @functools.cached_property
    def stride(self) -> int:
        """How many of a chunk's rows each strand of a summary has: many, but so that few are padding."""
        rows = self.shape.rows
        strides = moments.strides(rows)
        chunks = np.ceil(self.replications / strides) / (rows // strides)
        return int(strides[np.argmin(chunks * (1 + 0.5 / strides))])


Launch = Callable[[dict[str, np.ndarray], np.ndarray], dict[str, Any]]  # swept fields and identities


class Task(NamedTuple):
    kernel: Kernel
    # Starts the work on a device, and returns the function that waits for it and copies it out.
    start: Callable[[Launch, Any], Callable[[], None]]


class Job:
    """A block under way. Threads run its tasks in any order, and then one of them asks for the `result`."""

    def __init__(
        self, plan: Plan, block: Block, kernel_of: Callable[[int], Kernel], advance: Advance
    ) -> None:
        self.plan, self.block, self.advance = plan, block, advance
        self.replications = len(block.replications)
        points = block.points
        self.points = np.arange(points.start, points.stop) if isinstance(points, range) else points
        setups = plan.setups.at(block.box[:-1])
        setups = setups if block.active is None else np.where(block.active, setups, SKIPPED)
        self.idle = np.flatnonzero(setups == SKIPPED)
        self.seats = {
            kernel_of(setup): self._seated(np.flatnonzero(setups == setup), kernel_of(setup).shape.lanes)
            for setup in sorted(plan.setups.among(block.box[:-1]))
            if (setups == setup).any()
        }
        self.failed: list[int] = []

    def _seated(self, places: np.ndarray, lanes: int) -> np.ndarray:
        """Places in the block as [teams, lanes]. A team is the points that share a row, and so its draws."""
        if lanes == 1:
            return places[:, None]
        families = np.split(places, 1 + np.flatnonzero(np.diff(self.plan.family_of(self.points[places]))))
        padded = [np.pad(own, (0, -len(own) % lanes), constant_values=_NOBODY) for own in families]
        return np.concatenate(padded).reshape(-1, lanes)

    def _inputs(self, teams: np.ndarray, rows: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """A chunk's swept fields, and its identities but for the replication. `rows` has each row's team."""
        plan = self.plan
        points = self.points[np.where(teams == _NOBODY, teams[:, :1], teams)]
        swept = as_fields(plan.model, plan.design.at(points, plan.traced_columns))
        identities = np.full((len(teams), 3), plan.seed, np.uint32)
        identities[:, 0] = plan.family_of(points[:, 0])
        return {
            name: np.moveaxis(values.astype(np.float32), 1, -1).take(rows, 0)
            for name, values in swept.items()
        }, identities.take(rows, 0)

    def size(self) -> int:
        """How many tasks there are."""
        raise NotImplementedError

    def tasks(self, kernel: Kernel) -> Iterator[Task]:
        raise NotImplementedError

    def arrays(self) -> Arrays:
        raise NotImplementedError

    def result(self) -> tuple[Block, Arrays]:
        self.advance(self.idle.size * self.replications)
        arrays = self.arrays()
        return self.block._replace(non_finite_runs=sum(self.failed)), arrays


class RunsJob(Job):
    """Keeps every run. Rows go through a team's replications, then the next team's; a task is one chunk."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._arrays = self.plan.empty_arrays(len(self.points), self.replications)
        for values in self._arrays.values() if self.idle.size else ():
            values[self.idle] = np.nan

    def _starts(self, kernel: Kernel) -> range:
        return range(0, len(self.seats[kernel]) * self.replications, kernel.shape.rows)

    def size(self) -> int:
        return sum(len(self._starts(kernel)) for kernel in self.seats)

    def tasks(self, kernel: Kernel) -> Iterator[Task]:
        return (Task(kernel, functools.partial(self._start, kernel, row)) for row in self._starts(kernel))

    def _start(self, kernel: Kernel, first_row: int, launch: Launch, device: Any) -> Callable[[], None]:
        seats, rows = self.seats[kernel], kernel.shape.rows
        last_row = len(seats) * self.replications - 1
        # The last chunk is padded with repeats of its last row, so that it needs no new program.
        wanted = np.minimum(np.arange(first_row, first_row + rows), last_row)
        team, nth = np.divmod(wanted, self.replications)
        swept, identities = self._inputs(seats[team[0] : team[-1] + 1], team - team[0])
        identities[:, 2] = self.block.replications.start + nth
        real = slice(last_row + 1 - first_row)
        return functools.partial(self._keep, launch(swept, identities), seats[team[real]], nth[real])

    def _keep(self, outputs: dict[str, Any], places: np.ndarray, nth: np.ndarray) -> None:
        outputs = {name: np.asarray(values)[: len(nth)] for name, values in outputs.items()}
        is_real = places != _NOBODY
        runs = places * self.replications + nth[:, None]  # by their position in the block
        is_stretch = places.shape[1] == 1 and runs[-1, 0] - runs[0, 0] == len(runs) - 1
        is_full = is_stretch or is_real.all()
        for name, array in self._arrays.items():
            flat = array.reshape(len(array) * self.replications, *array.shape[2:])
            if is_stretch:
                flat[runs[0, 0] : runs[-1, 0] + 1] = outputs[name][:, 0]
            elif is_full:
                flat[runs] = outputs[name]
            else:
                flat[runs[is_real]] = outputs[name][is_real]
        if not all(np.isfinite(outputs[check.result]).all() for check in self.plan.checks):
            self.failed.append(int((failed_runs(self.plan.checks, outputs, np) & is_real).sum()))
        self.advance(int(is_real.sum()))

    def arrays(self) -> Arrays:
        return self._arrays


class _Strands(NamedTuple):
    """Each team's replications are cut into `pieces` strands of equal length."""

    pieces: int
    length: int
    abreast: int  # how many strands a chunk advances
    total: int


class SummaryJob(Job):
    """Keeps moments. A task takes some strands through all their chunks, and only then leaves the device."""

    def __init__(self, *arguments: Any, threads: int) -> None:
        super().__init__(*arguments)
        share = math.ceil(threads / max(1, len(self.seats)))
        self._strands = {kernel: self._cut(kernel, share) for kernel in self.seats}
        self._moments = {
            kernel: self.plan.empty_moments((strands.total, kernel.shape.lanes))
            for kernel, strands in self._strands.items()
        }

    def _cut(self, kernel: Kernel, threads: int) -> _Strands:
        """Of the cuts that keep the tasks few, take the one that the threads would end soonest."""
        teams, abreast = len(self.seats[kernel]), kernel.shape.rows // kernel.stride
        affordable = _STRAND_BYTES // max(1, self.plan.bytes_per_point * kernel.shape.lanes * len(self.seats))
        most = min(2 * _TASKS_FOR_A_THREAD * threads * abreast, max(affordable, threads * abreast))
        pieces = np.arange(1, math.ceil(most / teams) + 1)
        chunks = np.ceil(self.replications / (pieces * kernel.stride))
        tasks = np.ceil(teams * pieces / abreast)
        # Threads never keep exactly in step, which short tasks make up for.
        best = np.argmin(chunks * (np.ceil(tasks / threads) + 0.25 * (threads > 1)) + 0.25 * tasks / threads)
        return _Strands(
            int(pieces[best]), int(chunks[best]) * kernel.stride, abreast, teams * int(pieces[best])
        )

    def size(self) -> int:
        return sum(math.ceil(strands.total / strands.abreast) for strands in self._strands.values())

    def tasks(self, kernel: Kernel) -> Iterator[Task]:
        starts = range(0, self._strands[kernel].total, self._strands[kernel].abreast)
        return (Task(kernel, functools.partial(self._start, kernel, strand)) for strand in starts)

    def _start(self, kernel: Kernel, first: int, launch: Launch, device: Any) -> Callable[[], None]:
        (pieces, length, abreast, count), (rows, lanes) = self._strands[kernel], kernel.shape
        stride, strands = kernel.stride, np.arange(first, first + abreast)
        team, piece = np.divmod(np.minimum(strands, count - 1), pieces)
        teams = self.seats[kernel][team]
        is_real = teams != _NOBODY
        left = np.where(strands < count, np.clip(self.replications - piece * length, 0, length), 0)
        turn, strand = np.divmod(np.arange(rows), abreast)
        swept, identities = self._inputs(teams, strand)
        nth, points = piece[strand] * length + turn, is_real.sum(1)

        with jax.enable_x64(True):
            blank = self.plan.empty_moments((abreast, lanes)), np.zeros((abreast, lanes), np.int32)
            totals = jax.device_put(blank, device)
        for done in range(0, left.max(), stride):
            identities = identities.copy()  # the device may still be reading the last ones
            identities[:, 2] = self.block.replications.start + np.minimum(nth + done, self.replications - 1)
            outputs, lengths = launch(swept, identities), np.clip(left - done, 0, stride).astype(np.int32)
            totals[1].block_until_ready()  # stay one chunk ahead of the device, and no more
            with jax.enable_x64(True):
                totals = moments.accumulate(totals, outputs, lengths, stride=stride, checks=self.plan.checks)
            self.advance(int(lengths @ points))

        def copy_out() -> None:
            own = min(abreast, count - first)
            for name, values in self._moments[kernel].items():
                values[:, first : first + own] = np.asarray(totals[0][name])[:, :own]
            self.failed.append(int(np.asarray(totals[1])[is_real].sum()))

        return copy_out

    def arrays(self) -> Arrays:
        arrays = self.plan.empty_moments((len(self.points),))
        for kernel, seats in self.seats.items():
            is_real = seats != _NOBODY
            for name, values in self._moments[kernel].items():
                by_piece = values.reshape(len(values), len(seats), -1, *values.shape[2:]).swapaxes(1, 2)
                arrays[name][:, seats[is_real]] = moments.folded(by_piece)[:, is_real]
        return arrays
