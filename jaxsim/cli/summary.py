"""The few lines that describe a finished sweep."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr

from jaxsim.sweeps.provenance import run_dims

_RUNS_AT_ONCE = 2**18


def summary(runs: xr.Dataset, seconds: float) -> Iterator[str]:
    dims, replications = tuple(run_dims(runs)), runs.sizes["replication"]
    points = math.prod(runs.sizes[dim] for dim in dims[:-1])
    yield (
        f"{runs.attrs['model'].partition(':')[2]}: {_counted(points * replications, 'run')} "
        f"({_counted(points, 'point')} × {_counted(replications, 'replication')}) "
        f"in {seconds:.1f} s on {runs.attrs['device']}"
    )
    for name, result in runs.items():
        if result.dims == dims:
            yield f"  {name}: {_describe(result, points)}"
        elif result.dims == (*dims, "round") and "rounds_run" not in runs:
            yield f"  {name} in the last round: {_describe(result.isel(round=-1), points)}"
    if points > 1 and runs.attrs["shared_draws"]:
        draws = _counted(replications, "independent draw")
        yield f"All points share their random draws, so the runs hold {draws}, not {points * replications:,}."
        yield "Take standard errors across replications, pairing the points."


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _describe(result: xr.DataArray, points: int) -> str:
    """Means over the finite runs of each point, read in pieces because the result may lie on disk."""
    count, total, squares = np.zeros((3, points))
    step = max(1, _RUNS_AT_ONCE // points)
    for start in range(0, result.sizes["replication"], step):
        values = result.variable[..., start : start + step].to_numpy().reshape(points, -1).astype(float)
        values = np.where(np.isfinite(values), values, np.nan)
        count += (~np.isnan(values)).sum(1)
        total += np.nansum(values, 1)
        squares += np.nansum(values**2, 1)
    if not count.any():
        return "no finite value"
    means = total[count > 0] / count[count > 0]
    if points > 1:
        return f"the points' means run from {means.min():.4g} to {means.max():.4g}"
    if count[0] == 1:
        return f"{means[0]:.4g}"
    variance = max(0, squares[0] - total[0] * means[0]) / (count[0] - 1)
    return f"{means[0]:.4g} (standard error {math.sqrt(variance / count[0]):.2g})"
