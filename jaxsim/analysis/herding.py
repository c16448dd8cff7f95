"""Measures of how a public goods group spreads over the levels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.analysis.selection import require_runs, result_of
from jaxsim.errors import InputError
from jaxsim.memory import require_memory
from jaxsim.population import measures


def level_shares(runs: xr.Dataset) -> xr.DataArray:
    """The share of the agents on each level."""
    counts = result_of(runs, "counts")
    if "level" not in counts.dims:
        raise InputError("counts must have the dimension level, with every level")
    require_memory(24 * counts.size, "the shares of these counts", "select fewer runs")
    counts = counts.astype(float)
    agents = counts.sum("level", skipna=False)
    within_point = [dim for dim in ("replication", "round") if dim in agents.dims]
    if (np.abs(agents / agents.max(within_point) - 1) > 1e-6).any():
        raise InputError("counts must add up to the same group size in every round; keep every level")
    return counts / agents


def polarisation(runs: xr.Dataset) -> xr.DataArray:
    """The share of the agents on the lowest or the highest level."""
    return _of_levels(measures.polarisation, level_shares(runs).sortby("level"))


def conformity(runs: xr.Dataset) -> xr.DataArray:
    """The share of the agents on the round's most popular level."""
    require_runs(runs, "conformity")
    return _of_levels(measures.conformity, level_shares(runs))


def drift(runs: xr.Dataset) -> xr.DataArray:
    """The squared distance of each round's level shares from those of the first."""
    require_runs(runs, "drift")
    shares = level_shares(runs)
    if "round" not in shares.dims:
        raise InputError("drift compares rounds, so compute it before selecting one")
    return _of_levels(measures.drift, shares.isel(round=0, drop=True).broadcast_like(shares), shares)


def _of_levels(measure: Callable[..., Any], *shares: xr.DataArray) -> xr.DataArray:
    labels = shares[-1].isel(level=0, drop=True)
    return labels.copy(
        data=measure(*(values.transpose("level", *labels.dims).to_numpy() for values in shares))
    )


MEASURES = {measure.__name__: measure for measure in (polarisation, conformity, drift)}
