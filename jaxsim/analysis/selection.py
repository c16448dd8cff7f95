"""Picking points of a sweep by their values, whether its design is a grid or a table."""

import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from jaxsim.errors import InputError, unknown

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def select(runs: Labelled, values: Mapping[str, Any], *, keep_dims: bool = False) -> Labelled:
    """Like `runs.sel(values)`, but also for the columns of a table of points, and blind to float32 rounding.

    >>> table = xr.DataArray([7, 8, 9], {"memory": ("point", [1, 1, np.inf])}, "point")
    >>> select(table, {"memory": 1}).values.tolist(), select(table, {"memory": np.inf}).item()
    ([7, 8], 9)
    """
    for name, value in values.items():
        if name not in runs.coords:
            raise unknown("axis", name, map(str, runs.coords))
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
