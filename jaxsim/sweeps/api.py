"""`sweep`: many runs of a model, as one labelled dataset."""

import contextlib
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from jaxsim.checks import whole_number
from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.memory import require_memory
from jaxsim.models.base import Model
from jaxsim.paths import PathLike, check_new_file, check_writable
from jaxsim.sweeps import files, remote, store
from jaxsim.sweeps.blocks import Layout, Machines
from jaxsim.sweeps.local import ThisMachine
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar

MAX_SHARDS = 100_000


def sweep(
    model: Model,
    over: Mapping[str, Any] | pd.DataFrame | None = None,
    *,
    replications: int = 1,
    seed: int = 0,
    record: Iterable[str] = (),
    shared_draws: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    shard: tuple[int, int] | None = None,
    scheduler: Any = None,
    progress: bool | None = None,
) -> xr.Dataset:
    """Run a model at each point of a design, on every core or GPU that the process may use.

    Args:
        model: gives the value of each field that is not swept.
        over: a dict of axes (a full grid), a DataFrame with a row for each point, or nothing (one point).
        replications: runs at each point.
        seed: from 0 to 2³² − 1. A run depends only on it, its point, and its replication number.
        record: results to add to the model's default ones.
        shared_draws: True gives replication r the same random numbers at every point: fast, and sharp for
            comparing points in pairs. Errors must then be taken across replications, never across points.
        out: a `.nc` or `.csv` file to save to at the end, or a `.zarr` store to fill as the sweep goes.
            The same call resumes a store, and more replications extend it.
        overwrite: replace that file or store if it exists.
        shard: (I, N) fills part I of N of a store, from 0, and returns a dataset without results.
        scheduler: a Dask scheduler's address, a client or a cluster, to compute the runs there.
        progress: show a bar. By default a slow sweep shows one in a terminal or notebook.

    >>> import jaxsim
    >>> runs = sweep(jaxsim.PublicGoods(), {"free_riders": [0, 0.1]}, replications=3)
    >>> runs.counts.dims, runs.counts.shape
    (('free_riders', 'replication', 'round', 'level'), (2, 3, 14, 6))
    """
    path = None if out is None else Path(out).expanduser()
    is_store = path is not None and path.suffix.lower() == store.SUFFIX
    if shard is not None:
        _check_shard(shard, is_store, overwrite)
    if path and is_store:
        check_writable(path)
    elif path:
        files.format_of(path)
        check_new_file(path, overwrite)
    plan = Plan.checked(model, over, replications, seed, record, shared_draws)

    with (
        contextlib.nullcontext(ThisMachine())
        if scheduler is None
        else remote.connected(scheduler) as machines
    ):
        if path and is_store:
            from jaxsim.sweeps.store.writing import fill  # Zarr is slow to import

            fill(path, plan, machines, shard, overwrite, progress)
            runs = plan.labels(machines.environment) if shard else files.load(path)
        else:
            runs = _in_memory(plan, machines, progress)
    if path and not is_store:
        files.save(runs, path, overwrite=overwrite)
    if failed := runs.attrs.get("non_finite_runs"):
        message = f"{failed:,} of {plan.runs:,} runs gave NaN or infinite results; all runs are kept"
        warnings.warn(message, JaxsimWarning, stacklevel=2)
    return runs


def _check_shard(shard: Any, is_store: bool, overwrite: bool) -> None:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputError(f"shard must be a pair (I, N); got {shard!r}")
    shards = whole_number("the number of shards", shard[1], 1, MAX_SHARDS)
    whole_number("shard", shard[0], 0, shards - 1)
    if not is_store:
        raise InputError(f"a shard needs a store to write to: give out a path that ends in {store.SUFFIX}")
    if overwrite:
        raise InputError(
            "a shard cannot overwrite: each would erase the others' work; delete the store first"
        )


def _in_memory(plan: Plan, machines: Machines, progress: bool | None) -> xr.Dataset:
    advice = f"stream them to disk, with an out that ends in {store.SUFFIX}"
    require_memory(plan.runs * plan.bytes_per_run, f"the results of {plan.runs:,} runs", advice)
    layout = Layout.whole(plan) if isinstance(machines, ThisMachine) else Layout.of(plan, machines.workers)
    whole = plan.empty_arrays(plan.design.size, plan.replications)
    with (
        progress_bar(plan.runs, progress) as advance,
        contextlib.closing(machines.compute(plan, layout, layout.blocks(), advance)) as results,
    ):
        for block, arrays in results:
            if block.runs == plan.runs:
                whole = arrays
                continue
            for name, values in arrays.items():
                whole[name][block.points.start : block.points.stop, block.box[-1]] = values
    return plan.dataset(whole, machines.environment)
