"""Sweeps of some user's model with the one result `score`, made without running one."""

import numpy as np
import xarray as xr


def own(replications=5, **axes):
    coords = {**axes, "replication": range(replications)}
    values = np.random.default_rng(0).normal(size=[len(labels) for labels in coords.values()])
    return xr.DataArray(values, coords).to_dataset(name="score")


def table(axes=(), /, **columns):
    """A table of points, crossed with any axes."""
    runs = own(point=range(len(next(iter(columns.values())))), **dict(axes))
    return runs.assign_coords({name: ("point", values) for name, values in columns.items()})


def skipping(runs, is_valid):
    """As from `skip_invalid`, had that model refused the other points."""
    valid = is_valid(runs)
    return runs.where(valid).assign_coords(valid=valid).assign_attrs(skipped_points=int((~valid).sum()))
