"""Finding one's way in a sweep or a summary, whether its design is a grid, a table or both."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError, unknown
from jaxsim.sweeps.provenance import run_dims

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def select(runs: Labelled, values: Mapping[str, Any], *, keep_dims: bool = False) -> Labelled:
    """Like `runs.sel(values)`, but also for the columns of a table of points, and blind to float32 rounding.

    >>> table = xr.DataArray([7, 8, 9], {"memory": ("point", [1, 1, np.inf])}, "point")
    >>> select(table, {"memory": 1}).values.tolist(), select(table, {"memory": np.inf}).item()
    ([7, 8], 9)
    """
    for name, value in values.items():
        if name not in (axes := [str(axis) for axis, labels in runs.coords.items() if labels.ndim < 2]):
            raise unknown("axis", name, axes)
        labels = np.atleast_1d(runs[name])
        found = np.flatnonzero(labels.astype(object) == value)
        if not found.size and labels.dtype.kind == "f" and isinstance(value, numbers.Real):
            found = np.flatnonzero(labels.astype(np.float32) == np.float32(float(value)))
        if not found.size:
            known: list[Any] = list(dict.fromkeys(labels.tolist()))
            shown = ", ".join(map(str, known if len(known) <= 8 else [*known[:6], "…", known[-1]]))
            raise InputError(f"{name} has no value {value}; it has {shown}")
        if runs[name].dims:
            runs = runs.isel({runs[name].dims[0]: found if keep_dims or found.size > 1 else found[0]})
    return runs


def result_of(runs: xr.Dataset, name: str) -> xr.DataArray:
    """One result of a sweep, or a refusal that says which it has."""
    if not isinstance(runs, xr.Dataset):
        raise InputError(f"runs must be a dataset, as from jaxsim.sweep; got {type(runs).__name__}")
    if name not in runs.data_vars:
        raise InputError(f"the runs have no result {name!r}; they have {', '.join(map(str, runs.data_vars))}")
    if not runs[name].size:
        raise InputError(f"the selection holds no value of {name}")
    return runs[name]


def is_summarised(runs: xr.Dataset | xr.DataArray) -> bool:
    """Whether this is a summary, or one statistic selected from one."""
    return "statistic" in runs.coords and "replication" not in (*runs.dims, *runs.coords)


def require_runs(runs: xr.Dataset, what: str) -> None:
    """Refuse a summary where means will not do."""
    if isinstance(runs, xr.Dataset) and is_summarised(runs):
        raise InputError(f"{what} needs each run, and a summary has none; sweep without summary (--summary)")


def across(runs: xr.Dataset | xr.DataArray) -> str:
    """The dimension that holds a point's runs, or their statistics."""
    return "statistic" if is_summarised(runs) and "statistic" in runs.dims else "replication"


def design_dims(runs: xr.Dataset) -> list[str]:
    """The dimensions that tell points apart."""
    return run_dims(runs)[:-1]


def marks(runs: xr.Dataset | xr.DataArray) -> dict[str, xr.DataArray]:
    """The coordinates that say how each point fared. A model's own axis of such a name is none."""
    names = [name for name in ("valid", "precise") if name in runs.coords and name not in runs.dims]
    return {name: runs[name].astype(bool) for name in names}


def varied(runs: xr.Dataset) -> tuple[dict[str, int], bool]:
    """The number of values of each axis or column that varies, and whether the points fill their grid."""
    design = design_dims(runs)
    labels = {
        str(name): values
        for dim in design
        for name, values in runs.coords.items()
        if values.dims == (dim,) and name not in ("point", *marks(runs))
    }
    axes = {name: size for name, values in labels.items() if (size := len(np.unique(values))) > 1}
    if "point" in design and runs.sizes["point"] > 1:
        columns = {name: labels[name].to_numpy() for name in axes if labels[name].dims == ("point",)}
        if not (spanning := _spanning(columns, runs.sizes["point"])):
            return axes | ({} if columns else {"point": runs.sizes["point"]}), False
        axes = {name: size for name, size in axes.items() if name in spanning or name not in columns}
    return axes, math.prod(axes.values()) == math.prod(runs.sizes[dim] for dim in design)


def _spanning(columns: Mapping[str, np.ndarray], points: int) -> list[str]:
    """The columns whose grid a table's points fill, if any. Others may follow from them, as a preset's do."""
    kept: list[str] = []
    table, distinct = pd.DataFrame(columns), 1
    for name in sorted(
        columns, key=lambda name: (-table[name].nunique(), columns[name].dtype.kind in "biuf")
    ):
        if (more := len(table[[*kept, name]].drop_duplicates())) > distinct:
            kept, distinct = [*kept, name], more
    # Any one column of a sample tells its points apart, but that makes no grid.
    is_grid = distinct == points == math.prod(table[kept].nunique()) and len(kept) >= min(2, len(columns))
    return kept if is_grid else []
