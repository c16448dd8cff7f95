"""Which figures fit a sweep, judged by its results and its axes."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.plot import clusters, dictator, public_goods, results, style
from jaxsim.plot.panels import MOST_PANELS

Drawing = Callable[[], Any]
Drawings = Iterator[tuple[str, Drawing]]


def suitable(runs: xr.Dataset, k: int | None = None) -> dict[str, Drawing]:
    """Name the figures that fit a sweep, each with a function that draws it. `k` adds those of clusters."""
    axes, is_grid = _varied(runs)
    figures: dict[str, Drawing] = {}
    if k is not None:
        for draw in (clusters.typical_runs, clusters.gallery, clusters.dendrogram):
            figures[draw.__name__] = partial(draw, runs, k)
    figures.update(_of_any_result(runs, axes, is_grid))
    if _fits_panels(axes, is_grid):
        figures.update(_of_built_in_results(runs, list(axes)))
    return figures


def _varied(runs: xr.Dataset) -> tuple[dict[str, int], bool]:
    """The number of values of each field that varies, most first, and whether the points fill their grid."""
    design = _design(runs)
    names = [str(name) for name, labels in runs.coords.items() if labels.dims and labels.dims[0] in design]
    sizes = {name: len(np.unique(runs[name])) for name in names if name != "point"}
    axes = {name: sizes[name] for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] > 1}
    points = math.prod(runs.sizes[dim] for dim in design)
    if design == ["point"] and points > 1:
        distinct = len(set(zip(*(runs[name].to_numpy().tolist() for name in axes), strict=True)))
        return axes or {"point": points}, distinct == points == math.prod(axes.values())
    return axes, points == math.prod(axes.values())


def _design(runs: xr.Dataset) -> list[str]:
    for result in runs.values():
        if "replication" in result.dims:
            return [str(dim) for dim in result.dims[: result.dims.index("replication")]]
    raise InputError("the dataset is not a sweep: no result has the dimension replication")


def _of_any_result(runs: xr.Dataset, axes: dict[str, int], is_grid: bool) -> Drawings:
    run_dims = {*_design(runs), "replication"}
    inner = {
        str(name): [str(dim) for dim in result.dims if dim not in run_dims and result.sizes[dim] > 1]
        for name, result in runs.items()
        if "replication" in result.dims and result.dtype.kind in "biuf"
    }
    if "counts" in runs and "level" in inner.get("counts", ()):
        inner["polarisation"] = [dim for dim in inner["counts"] if dim != "level"]
    has_few_lines = is_grid and len(axes) <= 1 and math.prod(axes.values()) <= len(style.PALETTE)
    for name, dims in inner.items():
        if not dims:
            yield from _of_one_number(runs, name, axes, is_grid)
        elif dims == ["round"] and "rounds_run" not in runs:  # else few runs may reach the last round
            yield from _of_one_number(runs.isel(round=-1), name, axes, is_grid)
        if has_few_lines and len(dims) == 1 and dims[0] not in ("agent", "bin"):
            yield (
                f"{name}_by_{dims[0]}",
                partial(results.line, runs, name, dims[0], by=next(iter(axes), None)),
            )
        elif not axes and len(dims) == 2 and name != "counts" and "agent" not in dims:
            yield f"{name}_heatmap", partial(results.heatmap, runs, name, *dims)


def _of_one_number(runs: xr.Dataset, name: str, axes: dict[str, int], is_grid: bool) -> Drawings:
    if not axes:
        yield f"{name}_between_runs", partial(results.histogram, runs, name)
    elif not is_grid or len(axes) > 2:
        for axis in axes:
            yield f"{name}_by_{axis}", partial(results.dots, runs, name, axis)
    else:
        x, y = [*axes, None][:2]
        if y:
            yield f"{name}_heatmap", partial(results.heatmap, runs, name, str(x), y)
        if not y or axes[y] <= len(style.PALETTE):
            yield f"{name}_by_{x}", partial(results.line, runs, name, str(x), by=y)


def _of_built_in_results(runs: xr.Dataset, axes: list[str]) -> Drawings:
    columns, rows = [*axes, None, None][:2]
    if "counts" in runs and "level" in runs["counts"].dims and "round" in runs.coords:
        yield "contributions", partial(public_goods.contribution_panels, runs, rows, columns)
        if not axes:
            yield "overview", partial(public_goods.overview, runs)
    if "donation_histogram" in runs and "bin" in runs.dims:
        if "mean_donation" in runs:
            yield "donations", partial(dictator.donation_panels, runs, rows, columns)
        if not axes:
            yield "beside_engel", partial(dictator.beside_engel, runs)
    if not axes and "mean_susceptibility" in runs and runs.sizes.get("round", 0) >= 3:
        yield "decay", partial(dictator.decay, runs)


def advice(runs: xr.Dataset) -> str:
    """What to select for the figures that show only a few points, or nothing if they are all drawn."""
    axes, is_grid = _varied(runs)
    if _fits_panels(axes, is_grid):
        return ""
    return f"select one value of {' or '.join(axes) if is_grid else 'point'} (--select)"


def _fits_panels(axes: dict[str, int], is_grid: bool) -> bool:
    return is_grid and len(axes) <= 2 and max(axes.values(), default=0) <= MOST_PANELS
