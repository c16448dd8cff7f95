"""Filling a store with whichever runs it lacks."""

import contextlib
import functools
import math
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from jaxsim.errors import InputError
from jaxsim.paths import draft_beside
from jaxsim.sweeps.blocks import Block, Layout, Machines
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar
from jaxsim.sweeps.store.arrays import StoredArrays
from jaxsim.sweeps.store.description import ROOT, Description
from jaxsim.sweeps.store.folder import Folder, held
from jaxsim.sweeps.store.ledger import StoredLedger, finished_ledger
from jaxsim.sweeps.store.marks import Marks
from jaxsim.sweeps.store.metadata import describe
from jaxsim.sweeps.store.reading import open_runs
from jaxsim.sweeps.store.resuming import digests, require_same_sweep
from jaxsim.sweeps.tallies import fill_ledger


def fill(
    path: Path,
    plan: Plan,
    machines: Machines,
    shard: tuple[int, int] | None,
    overwrite: bool,
    progress: bool | None,
) -> xr.Dataset:
    """Return the store's runs or, for a shard, only their labels."""
    shards = shard[1] if shard else 1
    labels = plan.labels(machines.environment)
    asked = digests(plan, labels)
    cut = Layout.of(plan, max(shards, machines.workers), machines.chunk_runs(plan))
    is_new = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    if overwrite and not is_new:
        _require_only_a_store(path)
    if is_new or overwrite:
        record = asked | {"identity": uuid.uuid4().hex}
        _start(path.resolve(), lambda new: describe(new, plan, labels, cut, record, False), not is_new)

    with held(path) as folder:
        found = Description.read(folder, or_spare=True)
        require_same_sweep(path, found, plan, labels, asked)
        first_said = {
            name: found.attributes[name] for name in labels.attrs.keys() - {"model", "replications"}
        }
        writer = _Writer(folder, found, plan, labels.assign_attrs(first_said), machines, shard, progress)
        if plan.summary:
            writer.fill_summary(math.prod(cut.tile))
        else:
            writer.fill_runs()
        return labels if shard else open_runs(folder)


class _Writer(NamedTuple):
    folder: Folder
    found: Description
    plan: Plan
    labels: xr.Dataset
    machines: Machines
    shard: tuple[int, int] | None
    progress: bool | None

    def own(self, blocks: list[Block]) -> list[Block]:
        index, shards = self.shard or (0, 1)
        if self.shard:
            Marks(self.folder, self.found).note_shards(shards)
        return blocks[index::shards]

    def fill_runs(self) -> None:
        folder, found, plan = self.folder, self.found, self.plan
        layout = Layout(plan.shape, found.layout.tile)
        describe_as = functools.partial(describe, folder, plan, self.labels, layout, found.record)

        marks, blocks = Marks(folder, found), list(layout.blocks())
        own = self.own(blocks)
        findings = {block.number: marks.examine(block, thorough=True) for block in own}
        for finding in findings.values():
            marks.keep_only(finding.mark)
        describe_as(finished=marks.cover(blocks))  # this also extends the store, and mends its labels

        stored = StoredArrays(Marks(folder, Description.read(folder)), layout)
        rests = (block.between(findings[block.number].mark.reached, block.replications.stop) for block in own)
        todo, total = [rest for rest in rests if rest.runs], sum(block.runs for block in own)
        with (
            progress_bar(total, self.progress, done=total - sum(block.runs for block in todo)) as advance,
            contextlib.closing(self.machines.compute(plan, layout, todo, advance)) as results,
        ):
            for block, arrays in results:
                stored.write(block, arrays, findings[block.number])

        now = Description.read(folder)
        if now.layout == layout and not now.record["finished"] and Marks(folder, now).cover(blocks):
            describe_as(finished=True)

    def fill_summary(self, runs_at_once: int) -> None:
        """Tallies hold the work. Whoever finds them complete writes the summary's own arrays from them."""
        folder, found, plan = self.folder, self.found, self.plan
        tile = found.layout.tile[:-1]
        layout = Layout(plan.shape, (*tile, max(1, runs_at_once // math.prod(tile))))
        ledger = StoredLedger(folder, found, layout)
        own = self.own(ledger.parts(self.shard[1] if self.shard else 1, bool(plan.precision)))
        ledger.take_up(own)
        if not ledger.is_complete():
            describe(folder, plan, self.labels, layout, found.record, finished=False)
            for outdated in found.record["seals"].keys() - Description.read(folder).record["seals"].keys():
                folder.remove(outdated)
        fill_ledger(ledger, own, plan, self.machines, self.progress)

        if Description.read(folder, or_spare=True).layout.shape[-1] > plan.replications:
            raise InputError(f"another sweep changed the replications of {folder.path}; run that one again")
        if finished := finished_ledger(folder, found, layout):
            summary = finished.summary(self.labels, plan.result_dims)
            describe(folder, plan, summary, layout, found.record, finished=True)


def _require_only_a_store(path: Path) -> None:
    own = Description.read(Folder(path), or_spare=True).nodes
    for entry in sorted(path.iterdir()):
        if entry.name not in own and not entry.name.startswith((".", "zarr.")):
            raise InputError(f"{path} also holds {entry.name}, which overwriting would erase; move it out")


def _start(path: Path, create: Callable[[Folder], None], replace: bool) -> None:
    """Build an empty store beside the path and rename it, so that no one ever sees half of one."""
    draft, old = draft_beside(path), draft_beside(path)
    try:
        draft.mkdir()
        with held(draft) as folder:
            create(folder)
        if replace:
            path.rename(old)
        try:
            draft.rename(path)
        except OSError:
            if not (path / ROOT).exists():  # otherwise another shard was first
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for _ in range(3):  # the old store's writers may each add a last file
        shutil.rmtree(old, ignore_errors=True)
