"""The few lines that describe a finished sweep."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr

from jaxsim.sweeps.provenance import run_dims
from jaxsim.sweeps.summaries import is_summary, summarise


def summary(runs: xr.Dataset, seconds: float) -> Iterator[str]:
    dims = tuple(run_dims(runs))
    replications = runs.attrs["replications"] if is_summary(runs) else runs.sizes["replication"]
    skipped = runs.attrs.get("skipped_points", 0)
    points = math.prod(runs.sizes[dim] for dim in dims[:-1]) - skipped
    total, each = points * replications, _counted(replications, "replication")
    if "precise" in runs.coords:
        total, each = runs.attrs["computed_runs"], f"up to {each}"
    yield (
        f"{runs.attrs['model'].partition(':')[2]}: {_counted(total, 'run')} "
        f"({_counted(points, 'point')} × {each}) in {seconds:.1f} s on {runs.attrs['device']}"
    )
    for name, result in runs.items():
        if result.dims == dims:
            yield f"  {name}: {_describe(result, points)}"
        elif result.dims == (*dims, "round") and "rounds_run" not in runs:
            yield f"  {name} in the last round: {_describe(result.isel(round=-1), points)}"
    if skipped:
        yield f"Skipped {_counted(skipped, 'point')} that the model refuses."
    if "precise" in runs.coords:
        yield f"{int(runs.precise.sum()):,} of {_counted(points, 'point')} reached the precision."
    if points > 1 and runs.attrs["shared_draws"]:
        draws = "at most " * ("precise" in runs.coords) + _counted(replications, "independent draw")
        yield f"All points share their random draws, so the runs hold {draws}, not {total:,}."
        yield (
            "Each error is that of one point. A summary cannot give the error of a difference between points."
            if is_summary(runs)
            else "Take standard errors across replications, pairing the points."
        )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _describe(result: xr.DataArray, points: int) -> str:
    statistics = summarise(result.to_dataset())[result.name]
    means, errors = (statistics.sel(statistic=name).to_numpy() for name in ("mean", "error"))
    if not (found := np.isfinite(means)).any():
        return "no finite value"
    means, error = means[found], errors[found][0]
    if points > 1:
        return f"the points' means run from {means.min():.4g} to {means.max():.4g}"
    return f"{means[0]:.4g}" + (f" (standard error {error:.2g})" if np.isfinite(error) else "")
