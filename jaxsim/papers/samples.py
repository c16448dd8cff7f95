"""Functions of means, as samples: each has the function as its mean, and its error by the delta method."""

import xarray as xr


def ratio(above: xr.DataArray, below: xr.DataArray) -> xr.DataArray:
    """The ratio of two means, whose replications are paired."""
    scale = below.mean("replication")
    value = above.mean("replication") / scale
    return value + (above - value * below) / scale


def crossing(values: xr.DataArray, dim: str, level: float) -> xr.DataArray:
    """Where along `dim` the mean first falls through a level, interpolated. NaN where it does not."""
    after = (values.mean("replication") < level).argmax(dim)
    high, low = (values.isel({dim: index}) for index in (after - 1, after))
    fall = (high.drop_vars(dim) - low.drop_vars(dim)).where(after > 0)
    start, end = high[dim].drop_vars(dim), low[dim].drop_vars(dim)
    return start + (end - start) * ratio(high.drop_vars(dim) - level, fall)
