"""Blocks: the parts of a sweep that are stored, resumed and sent to other machines as one."""

import dataclasses
import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from jaxsim.engine import last_round
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance
from jaxsim.sweeps.setups import Setup
from jaxsim.sweeps.tiles import tile_shape, tiles

Arrays = dict[
    str, np.ndarray
]  # each result as [points, replications, …], or its moments as [moment, points, …]

_BLOCKS = 128  # a block is one file for each result, and clusters have quotas on files
_MOST_BYTES = 2**24
# In state elements × rounds. Less is not worth its files, and more would lose minutes to an interruption.
_LEAST_WORK, _MOST_WORK = 2**28, 2**34
_SHARING_POINTS = 1024  # enough to share draws as widely as a chunk can
SETUPS_AT_ONCE = 16  # well within the programs that the engine keeps compiled
_COMPILING_WORK, _COMPILING_BYTES = 2**30, 2**27


class Block(NamedTuple):
    number: int
    box: tuple[slice, ...]  # along the design's dimensions, then `replication`
    points: range | np.ndarray  # the same points, by their position in the flattened design
    active: np.ndarray | None = None  # in a summary, which of them to run
    non_finite_runs: int = 0  # known once it is computed

    @property
    def replications(self) -> range:
        return range(self.box[-1].start, self.box[-1].stop)

    @property
    def runs(self) -> int:
        return len(self.points) * len(self.replications)

    def between(self, start: int, stop: int) -> "Block":
        """The part of this block with those replications."""
        return self._replace(box=(*self.box[:-1], slice(start, stop)))

    def boxed(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(*(cut.stop - cut.start for cut in self.box), *values.shape[2:])


@dataclasses.dataclass(frozen=True)
class Layout:
    """Both shapes are the design's, then replications. More replications leave a block's number as it is."""

    shape: tuple[int, ...]
    tile: tuple[int, ...]

    @classmethod
    def whole(cls, plan: Plan) -> Self:
        return cls(plan.shape, plan.shape)

    @classmethod
    def of(cls, plan: Plan, workers: int, chunk_runs: int = 1) -> Self:
        """Cut a sweep into blocks, with some for each of several shards or workers."""
        setups, design = plan.setups, plan.design
        work = max(plan.shapes(setup).largest_state * last_round(setup.model) for setup in setups.members)
        runs = max(math.ceil(plan.runs / max(_BLOCKS, 8 * workers)), _LEAST_WORK // work)
        runs, most_bytes = min(runs, _MOST_WORK // work), _MOST_BYTES
        if len(setups.members) > SETUPS_AT_ONCE and not set(setups.names) <= set(design.dims):
            # A table mixes its setups, so every block compiles them all again. It must be worth that.
            runs, most_bytes = max(runs, len(setups.members) * _COMPILING_WORK // work), _COMPILING_BYTES
        if not plan.summary:
            runs = min(runs, most_bytes // max(1, plan.bytes_per_run))
        runs = min(runs, plan.runs // workers) if workers > 1 else runs
        runs = max(1, runs // chunk_runs) * chunk_runs

        # The axes that tell setups apart are cut first, so that a block needs few programs.
        order = sorted(range(len(design.dims)), key=lambda axis: setups.numbers.shape[axis] == 1)
        sharing = min(_SHARING_POINTS, max(math.prod(setup.extent) for setup in setups.members))
        points = min(runs, max(sharing, runs // plan.replications))
        if plan.summary:
            points = min(points, max(chunk_runs // plan.replications, most_bytes // plan.bytes_per_point))
        if plan.precision:  # shards take whole points
            points = min(points, design.size // workers)
        sizes = tile_shape([design.shape[axis] for axis in order], max(1, points))
        tile = [size for _, size in sorted(zip(order, sizes, strict=True))]
        return cls(plan.shape, (*tile, runs // math.prod(tile)))

    def share_of(self, setup: Setup) -> tuple[int, int]:
        """About how many points of a setup a full block holds, and how many replications."""
        along = zip(setup.extent, self.tile[:-1], self.shape[:-1], strict=True)
        points = math.prod(math.ceil(extent * size / length) for extent, size, length in along)
        return points, min(self.tile[-1], self.shape[-1])

    @property
    def size(self) -> int:
        return math.prod(math.ceil(length / size) for length, size in zip(self.shape, self.tile, strict=True))

    def blocks(self) -> Iterator[Block]:
        design = self.shape[:-1]
        boxes = [(box, _points_in(box, design)) for box in tiles(design, self.tile[:-1])]
        pairs = itertools.product(tiles(self.shape[-1:], self.tile[-1:]), boxes)
        for number, (replications, (box, points)) in enumerate(pairs):
            yield Block(number, (*box, *replications), points)


def _points_in(box: tuple[slice, ...], design: tuple[int, ...]) -> range | np.ndarray:
    if not box:
        return range(1)
    first, last = np.ravel_multi_index([[cut.start, cut.stop - 1] for cut in box], design).tolist()
    if last + 1 - first == math.prod(cut.stop - cut.start for cut in box):
        return range(first, last + 1)
    return np.ravel_multi_index(np.ogrid[box], design).ravel()


def by_setup(plan: Plan, blocks: Iterable[Block]) -> list[Block]:
    """Put the blocks of a setup together, or a sweep of many would compile each again and again."""
    return sorted(blocks, key=lambda block: min(plan.setups.among(block.box[:-1]), default=0))


class Machines(Protocol):
    """Wherever runs are computed."""

    environment: dict[str, Any]  # the device and versions there

    @property
    def workers(self) -> int:
        """How many blocks they take at once."""

    def chunk_runs(self, plan: Plan) -> int:
        """A block should hold a multiple of this many runs, to fill a card."""

    def compute(
        self, plan: Plan, layout: Layout, blocks: Iterable[Block], advance: Advance
    ) -> Generator[tuple[Block, Arrays]]:
        """Yield each block with its results. Closing the generator stops the work."""
