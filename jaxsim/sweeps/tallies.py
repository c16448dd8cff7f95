"""Computing a summary: which runs are still wanted, and the ledger that counts each of them once."""

import contextlib
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from jaxsim.sweeps import moments, precision
from jaxsim.sweeps.blocks import SETUPS_AT_ONCE, Arrays, Block, Layout, Machines, by_setup
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar

_PARTS_FOR_A_SHARD = 4  # spread over the replications, so that the shards also share out an extension


class Tally(NamedTuple):
    """Some replications of a tile's points."""

    moments: Arrays  # for each result, [moment, points, …]
    tried: np.ndarray  # replications, for each point
    non_finite_runs: int

    def plus(self, later: "Tally") -> "Tally":
        merged = {name: moments.merged(own, later.moments[name]) for name, own in self.moments.items()}
        return Tally(merged, self.tried + later.tried, self.non_finite_runs + later.non_finite_runs)


class Span(NamedTuple):
    start: int
    stop: int


class Ledger:
    """Tallies, each filed under its tile and span of replications. This one keeps them in memory.

    A total takes only spans that do not overlap, so a run counts once however often it was computed.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.replications = layout, layout.shape[-1]
        whole = Layout(layout.shape, (*layout.tile[:-1], self.replications))
        self.tiles = list(whole.blocks())
        self.spans: list[set[Span]] = [set() for _ in self.tiles]
        self._held: dict[tuple[int, Span], Tally] = {}

    def read(self, tile: int, span: Span) -> Tally:
        return self._held[tile, span]

    def write(self, tile: int, span: Span, tally: Tally) -> None:
        self._held[tile, span] = tally
        self.spans[tile].add(span)

    def remove(self, tile: int, span: Span) -> None:
        self._held.pop((tile, span), None)
        self.spans[tile].discard(span)

    def chain(self, tile: int) -> list[Span]:
        chain: list[Span] = []
        for span in sorted(self.spans[tile], key=lambda span: (span.start, -span.stop)):
            if (chain[-1].stop if chain else 0) <= span.start and span.stop <= self.replications:
                chain.append(span)
        return chain

    def gaps(self, part: Block) -> Iterator[Block]:
        start, stop = part.replications.start, part.replications.stop
        for span in [*self.chain(part.number), Span(stop, stop)]:
            if start < min(span.start, stop):
                yield part.between(start, min(span.start, stop))
            start = max(start, span.stop)

    def add(self, block: Block, tally: Tally, may_join: bool) -> None:
        """File a block's tally, if allowed as one with the tally that ends where it starts."""
        tile, span = block.number, Span(block.replications.start, block.replications.stop)
        earlier = [other for other in self.chain(tile) if may_join and other.stop == span.start]
        for other in earlier:
            span, tally = Span(other.start, span.stop), self.read(tile, other).plus(tally)
        self.write(tile, span, tally)
        for other in earlier:
            self.remove(tile, other)

    def total(self, tile: int) -> Tally:
        first, *others = self.chain(tile)
        total = self.read(tile, first)
        for span in others:
            total = total.plus(self.read(tile, span))
        return total

    def parts(self, shards: int, whole_points: bool) -> list[Block]:
        """Shard I has every Nth of these, from I."""
        count = 1 if whole_points or shards == 1 else math.ceil(_PARTS_FOR_A_SHARD * shards / len(self.tiles))
        count = min(count, self.replications)
        ends = [self.replications * part // count for part in range(count + 1)]
        return [tile.between(*span) for span in itertools.pairwise(ends) for tile in self.tiles]

    def summary(self, labels: xr.Dataset, dims: Mapping[str, Sequence[str]]) -> xr.Dataset:
        """Add each result, over the dimensions given, to a sweep's labels."""
        targets, design = json.loads(labels.attrs.get("precision", "{}")), self.layout.shape[:-1]
        arrays: Arrays = {}
        precise, tried, failed = np.zeros(design, bool), np.zeros(design, int), 0
        for tile in self.tiles:
            total = self.total(tile.number)
            box: Any = (*tile.box[:-1], ...)
            for name, own in total.moments.items():
                values = moments.statistics(own, 1)
                whole = arrays.setdefault(name, np.empty((*design, *values.shape[1:])))[box]
                whole[...] = values.reshape(whole.shape)
            if targets:
                precise[box] = precision.is_precise(total.moments, targets).reshape(precise[box].shape)
            tried[box] = total.tried.reshape(tried[box].shape)
            failed += total.non_finite_runs
        results = {name: (along, arrays[name]) for name, along in dims.items()}
        summary = xr.Dataset(results, labels.coords, labels.attrs | {"non_finite_runs": failed})
        if not targets:
            return summary
        summary.attrs["computed_runs"] = int(tried.sum(where=np.asarray(labels.coords.get("valid", True))))
        return summary.assign_coords(precise=(next(iter(dims.values()))[: len(design)], precise))


def summary_of(plan: Plan, machines: Machines, layout: Layout, progress: bool | None) -> xr.Dataset:
    ledger = Ledger(layout)
    fill_ledger(ledger, ledger.tiles, plan, machines, progress)
    return ledger.summary(plan.labels(machines.environment), plan.result_dims)


def fill_ledger(
    ledger: Ledger, parts: list[Block], plan: Plan, machines: Machines, progress: bool | None
) -> None:
    """Compute what the ledger lacks of these parts."""
    total = sum(part.runs for part in parts)
    done = total - sum(gap.runs for part in parts for gap in ledger.gaps(part))
    with progress_bar(total, progress, done) as advance:
        for batch in _batches(plan, parts):
            # Another shard may still be adding to the tally that ends where a part starts.
            starts = {(part.number, part.replications.start) for part in batch}
            for stop in precision.stages(plan.replications) if plan.precision else [plan.replications]:
                gaps = [gap for part in batch for gap in _wanted(ledger, part, stop, plan.precision)]
                blocks = _steps(gaps, ledger.layout.tile[-1], machines.workers)
                with contextlib.closing(machines.compute(plan, ledger.layout, blocks, advance)) as results:
                    for block, arrays in _in_order(results, blocks):
                        active = np.ones(len(block.points), int) if block.active is None else block.active
                        tally = Tally(arrays, active * len(block.replications), block.non_finite_runs)
                        ledger.add(block, tally, (block.number, block.replications.start) not in starts)


def _batches(plan: Plan, parts: list[Block]) -> Iterator[list[Block]]:
    """With `precision`, a few setups go through all stages before the next, so that each compiles once."""
    batch: list[Block] = []
    held: set[int] = set()
    for part in by_setup(plan, parts):
        own = plan.setups.among(part.box[:-1])
        if plan.precision and batch and len(held | own) > max(SETUPS_AT_ONCE, len(held)):
            yield batch
            batch, held = [], set()
        batch.append(part)
        held |= own
    yield batch


def _wanted(ledger: Ledger, part: Block, stop: int, targets: dict[str, float]) -> Iterator[Block]:
    if not targets:
        yield from ledger.gaps(part)
        return
    head = ledger.chain(part.number)[:1]  # stages are always joined, so there is no other
    reached = head[0].stop if head else 0
    if reached >= stop:
        return
    active = np.ones(len(part.points), bool)
    if head:
        tally = ledger.read(part.number, head[0])
        active = (tally.tried == reached) & ~precision.may_stop(tally.moments, targets, reached)
    yield part.between(reached, stop if active.any() else ledger.replications)._replace(active=active)


def _steps(gaps: list[Block], most: int, workers: int) -> list[Block]:
    """Cut gaps evenly, finely enough that an interruption loses little and every worker has a share."""
    blocks = []
    for gap in gaps:
        start, length = gap.replications.start, len(gap.replications)
        count = max(math.ceil(length / most), min(workers // len(gaps), length // precision.STEP))
        count = count if gap.active is None or gap.active.any() else 1
        ends = [start + length * step // count for step in range(count + 1)]
        blocks += [gap.between(*span) for span in itertools.pairwise(ends)]
    return blocks


def _in_order(results: Iterable[tuple[Block, Arrays]], blocks: list[Block]) -> Iterator[tuple[Block, Arrays]]:
    """Workers finish in any order, but floats must be merged in one."""
    arriving, early = iter(results), {}
    for block in blocks:
        while (key := (block.number, block.replications.start)) not in early:
            result = next(arriving)
            early[result[0].number, result[0].replications.start] = result
        yield early.pop(key)
