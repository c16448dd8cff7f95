"""Filling a store with whichever runs it lacks."""

import contextlib
import shutil
from pathlib import Path

from jaxsim.errors import InputError
from jaxsim.paths import draft_beside
from jaxsim.sweeps.blocks import Layout, Machines
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar
from jaxsim.sweeps.store.arrays import StoredArrays, create, describe
from jaxsim.sweeps.store.marks import Marks
from jaxsim.sweeps.store.resuming import require_same_sweep


def fill(
    path: Path,
    plan: Plan,
    machines: Machines,
    shard: tuple[int, int] | None,
    overwrite: bool,
    progress: bool | None,
) -> None:
    index, shards = shard or (0, 1)
    is_new = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    if not is_new:
        found = StoredArrays(path)  # anything but a store is refused, also with `overwrite`
        if overwrite and (foreign := found.foreign_files()):
            raise InputError(f"{path} also holds {foreign[0]}, which overwriting would erase; move it out")
    if is_new or overwrite:
        _start(path.resolve(), plan, machines, shards, replace=not is_new)
    marks = Marks(StoredArrays(path, "r+"))
    require_same_sweep(plan, marks, machines)
    if marks.stored.layout.shape != plan.shape:
        describe(path, plan.replications, finished=False)
        marks = Marks(StoredArrays(path, "r+"))
    if shard:
        marks.note_shards(shards)

    stored = marks.stored
    total = sum(block.runs for block in stored.layout.blocks() if block.number % shards == index)
    todo = [block for block in marks.missing() if block.number % shards == index]
    with (
        progress_bar(total, progress, done=total - sum(block.runs for block in todo)) as advance,
        contextlib.closing(machines.compute(plan, stored.layout, todo, advance)) as results,
    ):
        for block, arrays in results:
            marks.remove_if_invalid(block)
            stored.write(block, arrays)
            # Another process may have extended the store, and this write blanked its runs of the block.
            if block.replications.stop == plan.replications and StoredArrays(path).layout != stored.layout:
                marks.remove(block)
                raise InputError(f"another sweep changed the replications of {path}; run that one again")
            marks.add(block, plan.non_finite(arrays))

    now = StoredArrays(path)
    if now.is_masked and not Marks(now).missing():
        describe(path, now.layout.shape[-1], finished=True)


def _start(path: Path, plan: Plan, machines: Machines, shards: int, replace: bool) -> None:
    """Build an empty store beside the path and rename it, so that no one ever sees half of one."""
    draft, old = draft_beside(path), draft_beside(path)
    try:
        create(draft, plan, Layout.of(plan, max(shards, machines.workers)), machines.environment)
        if replace:
            path.rename(old)
        try:
            draft.rename(path)
        except OSError:
            if not (path / "zarr.json").exists():  # otherwise another shard was first
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
