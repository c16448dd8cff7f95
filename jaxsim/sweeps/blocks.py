"""Blocks: the parts of a sweep that are stored, resumed and sent to other machines as one."""

import dataclasses
import math
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from jaxsim.engine import last_round
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance
from jaxsim.sweeps.tiles import tile_shape, tiles

Arrays = dict[str, np.ndarray]  # each result, as [points, replications, …]

_BLOCKS = 128  # a block is one file for each result, and clusters have quotas on files
_MOST_BYTES = 2**24
# In state elements × rounds. Less is not worth its files, and more would lose minutes to an interruption.
_LEAST_WORK, _MOST_WORK = 2**28, 2**34
_SHARING_POINTS = 1024  # enough to share draws as widely as a chunk can


class Block(NamedTuple):
    number: int
    box: tuple[slice, ...]  # along the design's dimensions, then `replication`
    points: range  # the same points, by their position in the flattened design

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
    def of(cls, plan: Plan, workers: int) -> Self:
        """Cut a sweep into blocks, with some for each of several shards or workers."""
        work = max(plan.shapes(variant).largest_state * last_round(variant) for variant in plan.variants)
        runs = max(math.ceil(plan.runs / max(_BLOCKS, 8 * workers)), _LEAST_WORK // work)
        runs = min(runs, _MOST_WORK // work, _MOST_BYTES // max(1, plan.bytes_per_run))
        runs = max(1, min(runs, plan.runs // workers) if workers > 1 else runs)
        tile = tile_shape(plan.design.shape, min(runs, max(_SHARING_POINTS, runs // plan.replications)))
        return cls(plan.shape, (*tile, runs // math.prod(tile)))

    @property
    def size(self) -> int:
        return math.prod(math.ceil(length / size) for length, size in zip(self.shape, self.tile, strict=True))

    def blocks(self) -> Iterator[Block]:
        design = self.shape[:-1]
        boxes = tiles((self.shape[-1], *design), (self.tile[-1], *self.tile[:-1]))
        for number, (replications, *box) in enumerate(boxes):
            first = int(np.ravel_multi_index([cut.start for cut in box], design)) if box else 0
            points = range(first, first + math.prod(cut.stop - cut.start for cut in box))
            yield Block(number, (*box, replications), points)


class Machines(Protocol):
    """Wherever runs are computed."""

    environment: dict[str, Any]  # the device and versions there

    @property
    def workers(self) -> int:
        """How many blocks they take at once."""

    def compute(
        self, plan: Plan, layout: Layout, blocks: Iterable[Block], advance: Advance
    ) -> Generator[tuple[Block, Arrays]]:
        """Yield each block with its results. Closing the generator stops the work."""
