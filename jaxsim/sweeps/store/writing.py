"""Filling a store with whichever runs it lacks."""

import contextlib
import functools
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

import xarray as xr

from jaxsim.errors import InputError
from jaxsim.paths import draft_beside
from jaxsim.sweeps.blocks import Layout, Machines
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar
from jaxsim.sweeps.store.arrays import StoredArrays
from jaxsim.sweeps.store.description import ROOT, Description
from jaxsim.sweeps.store.folder import Folder, held
from jaxsim.sweeps.store.marks import Marks
from jaxsim.sweeps.store.metadata import describe
from jaxsim.sweeps.store.reading import open_runs
from jaxsim.sweeps.store.resuming import digests, require_same_sweep


def fill(
    path: Path,
    plan: Plan,
    machines: Machines,
    shard: tuple[int, int] | None,
    overwrite: bool,
    progress: bool | None,
) -> xr.Dataset:
    """Return the store's runs or, for a shard, only their labels."""
    index, shards = shard or (0, 1)
    labels = plan.labels(machines.environment)
    asked = digests(plan, labels)
    is_new = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    if overwrite and not is_new:
        _require_only_a_store(path)
    if is_new or overwrite:
        cut = Layout.of(plan, max(shards, machines.workers))
        record = asked | {"identity": uuid.uuid4().hex}
        _start(path.resolve(), lambda new: describe(new, plan, labels, cut, record, False), not is_new)

    with held(path) as folder:
        found = Description.read(folder, or_spare=True)
        require_same_sweep(path, found, plan, labels, asked)
        layout = Layout(plan.shape, found.layout.tile)
        kept = labels.assign_attrs({name: found.attributes[name] for name in labels.attrs if name != "model"})
        describe_as = functools.partial(describe, folder, plan, kept, layout, found.record)

        marks, blocks = Marks(folder, found), list(layout.blocks())
        own = blocks[index::shards]
        findings = {block.number: marks.examine(block, thorough=True) for block in own}
        for finding in findings.values():
            marks.keep_only(finding.mark)
        describe_as(finished=marks.cover(blocks))  # this also extends the store, and mends its labels
        if shard:
            marks.note_shards(shards)

        stored = StoredArrays(Marks(folder, Description.read(folder)), layout)
        rests = (block.between(findings[block.number].mark.reached, block.replications.stop) for block in own)
        todo, total = [rest for rest in rests if rest.runs], sum(block.runs for block in own)
        with (
            progress_bar(total, progress, done=total - sum(block.runs for block in todo)) as advance,
            contextlib.closing(machines.compute(plan, layout, todo, advance)) as results,
        ):
            for block, arrays in results:
                stored.write(block, arrays, plan.non_finite(arrays), findings[block.number])

        now = Description.read(folder)
        if now.layout == layout and not now.record["finished"] and Marks(folder, now).cover(blocks):
            describe_as(finished=True)
        return labels if shard else open_runs(folder)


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
