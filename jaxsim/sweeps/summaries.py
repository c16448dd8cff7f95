"""Summaries: each point's mean, standard deviation, standard error and number of runs."""

import xarray as xr

from jaxsim.errors import InputError
from jaxsim.memory import require_memory
from jaxsim.sweeps import moments
from jaxsim.sweeps.tiles import slabs

_SLAB_BYTES = 2**22


def is_summary(runs: xr.Dataset) -> bool:
    return "statistic" in runs.dims and "replication" not in runs.dims


def summarise(runs: xr.Dataset) -> xr.Dataset:
    """Reduce kept runs to what `summary=True` gives. A store is read piece by piece.

    Each result gets the dimension `statistic` (mean, sd, error, runs) in place of `replication`. Values that
    are NaN or infinite are left out, and `runs` counts the others.

    >>> summary = summarise(xr.Dataset({"gift": ("replication", [1, 3, float("nan")])}))
    >>> summary.gift.to_series().round(2).to_dict()
    {'mean': 2.0, 'sd': 1.41, 'error': 1.0, 'runs': 2.0}
    """
    if not isinstance(runs, xr.Dataset):
        raise InputError(f"runs must be a Dataset, such as runs[['counts']]; got a {type(runs).__name__}")
    if is_summary(runs):
        return runs
    if not runs.sizes.get("replication"):
        raise InputError("a summary needs runs along the dimension replication")
    summary = runs.drop_dims("replication").assign_coords(statistic=list(moments.STATISTICS))
    for name, result in runs.items():
        if "replication" not in result.dims:
            continue
        axis = result.dims.index("replication")
        shape = (*result.shape[:axis], *result.shape[axis + 1 :])
        require_memory(
            80 * result.size // result.shape[axis], f"the summary of {name}", "select fewer points"
        )
        total = moments.empty(shape)
        for slab in slabs(result, _SLAB_BYTES) if result.size else ():
            part = total[(slice(None), *slab[:axis], *slab[axis + 1 :])]
            part[...] = moments.merged(part, moments.of(result.variable[slab].to_numpy(), axis))
        dims = ["statistic" if dim == "replication" else dim for dim in result.dims]
        summary[name] = (dims, moments.statistics(total, axis))
    summary.attrs = {name: value for name, value in summary.attrs.items() if name != "axes"}  # for replays
    return summary.assign_attrs(replications=runs.sizes["replication"])
