"""`sweep`: many runs of a model, as one labelled dataset."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from jaxsim.checks import whole_number
from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.memory import require_memory
from jaxsim.models.base import Model
from jaxsim.paths import PathLike, check_new_file, check_writable
from jaxsim.refusals import RefusedValues
from jaxsim.sweeps import files, remote, store
from jaxsim.sweeps.blocks import Layout, Machines
from jaxsim.sweeps.design import Over
from jaxsim.sweeps.local import ThisMachine
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import Advance, progress_bar
from jaxsim.sweeps.tallies import summary_of

MAX_SHARDS = 100_000


def sweep(
    model: Model,
    over: Over = None,
    *,
    replications: int = 1,
    seed: int = 0,
    record: Iterable[str] = (),
    only: Iterable[str] | None = None,
    summary: bool = False,
    precision: Mapping[str, float] | None = None,
    skip_invalid: bool = False,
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
            In the dict, "point" may hold a DataFrame to cross with the axes, and "network" a dict of graphs.
        replications: runs at each point.
        seed: from 0 to 2³² − 1. With a point's position and the replication, it fixes a run's draws.
        record: results to add to the model's default ones.
        only: the results to compute, in place of the default ones.
        summary: keep each point's mean, sd, error and runs along `statistic`, and not the runs themselves.
        precision: for a summary, the standard error wanted of some results. Each point then gets as many
            replications as it needs, up to `replications`.
        skip_invalid: leave out the points that the model refuses. They hold NaN, and False in `valid`.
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
    options: dict[str, Any] = {"summary": summary, "precision": precision, "skip_invalid": skip_invalid}
    try:
        plan = Plan.checked(model, over, replications, seed, record, shared_draws, only=only, **options)
    except RefusedValues as error:
        raise InputError(f"{error}; skip_invalid=True (--skip-invalid) leaves such points out") from None
    if summary:
        needed = 3 * plan.design.size * plan.bytes_per_point
        require_memory(needed, f"a summary of {plan.design.size:,} points", "keep fewer results, with only")

    with machines_at(scheduler) as machines:
        if path and is_store:
            from jaxsim.sweeps.store.writing import fill  # Zarr is slow to import

            fill(path, plan, machines, shard, overwrite, progress)
            runs = plan.labels(machines.environment) if shard else files.load(path)
        else:
            runs = _in_memory(plan, machines, progress)
    if path and not is_store:
        files.save(runs, path, overwrite=overwrite)
    for doubt in _doubts(plan, runs):
        warnings.warn(doubt, JaxsimWarning, stacklevel=2)
    return runs


def machines_at(scheduler: Any) -> contextlib.AbstractContextManager[Machines]:
    return contextlib.nullcontext(ThisMachine()) if scheduler is None else remote.connected(scheduler)


def _doubts(plan: Plan, runs: xr.Dataset) -> Iterator[str]:
    points = plan.design.size - plan.skipped_points
    if failed := runs.attrs.get("non_finite_runs"):
        among = "" if plan.precision else f" of {points * plan.replications:,}"
        fate = "the summary leaves those values out" if plan.summary else "all runs are kept"
        yield f"{failed:,}{among} runs gave NaN or infinite results; {fate}"
    if plan.precision and runs.data_vars and (short := points - int(runs.precise.sum())):
        yield (
            f"{short:,} of {points:,} points fell short of the precision, or showed no spread, in "
            f"{plan.replications:,} replications; the coordinate precise is False there"
        )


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
    if plan.summary:
        layout = Layout.of(plan, machines.workers, machines.chunk_runs(plan))
        if isinstance(machines, ThisMachine):  # nothing is sent or saved, so a point's runs need no cutting
            layout = Layout(plan.shape, (*layout.tile[:-1], plan.replications))
        return summary_of(plan, machines, layout, progress)
    advice = f"keep a summary (--summary), or stream them to disk with an out that ends in {store.SUFFIX}"
    require_memory(plan.runs * plan.bytes_per_run, f"the results of {plan.runs:,} runs", advice)
    with progress_bar(plan.runs, progress) as advance:
        return all_runs(plan, machines, advance)


def all_runs(plan: Plan, machines: Machines, advance: Advance) -> xr.Dataset:
    layout = Layout.whole(plan)
    if not isinstance(machines, ThisMachine):
        layout = Layout.of(plan, machines.workers, machines.chunk_runs(plan))
    whole, failed = plan.empty_arrays(plan.design.size, plan.replications) if layout.size > 1 else {}, 0
    with contextlib.closing(machines.compute(plan, layout, layout.blocks(), advance)) as results:
        for block, arrays in results:
            failed += block.non_finite_runs
            for name, values in arrays.items():
                if layout.size == 1:
                    whole[name] = values
                else:
                    whole[name].reshape(*plan.shape, *values.shape[2:])[block.box] = block.boxed(values)
    return plan.dataset(whole, machines.environment, failed)
