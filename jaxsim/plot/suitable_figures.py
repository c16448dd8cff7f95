"""Which figures fit a sweep, judged by its results and its axes."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import xarray as xr

from jaxsim.analysis.clusters import cluster
from jaxsim.analysis.selection import design_dims, is_summarised, varied
from jaxsim.checks import whole_number
from jaxsim.plot import clusters, dictator, public_goods, results, style
from jaxsim.plot.figure_data import inner_dims
from jaxsim.plot.heatmaps import heatmap
from jaxsim.plot.labels import is_text
from jaxsim.plot.panels import MOST_PANELS

Drawing = Callable[[], Any]
Drawings = Iterator[tuple[str, Drawing]]
_MOST_LINES = len(style.PALETTE)


def suitable(runs: xr.Dataset, k: int | None = None) -> dict[str, Drawing]:
    """Name the figures that fit a sweep, each with a function that draws it. `k` adds those of clusters."""
    axes, is_grid = _axes(runs)
    figures = {} if k is None else dict(_of_clusters(runs, k, axes, is_grid))
    figures.update(_of_any_result(runs, axes, is_grid))
    if _fits_panels(axes, is_grid):
        figures.update(_of_built_in_results(runs, list(axes)))
    return figures


def _axes(runs: xr.Dataset) -> tuple[dict[str, int], bool]:
    """As `varied`, with the most values first. A few points crossed with axes count as one more axis."""
    axes, is_grid = varied(runs)
    dims = {dim: runs.sizes[dim] for dim in design_dims(runs) if runs.sizes[dim] > 1}
    if not is_grid and len(dims) > 1 and dims.get("point", math.inf) <= _MOST_LINES:
        axes, is_grid = dims, True
    return dict(sorted(axes.items(), key=lambda axis: -axis[1])), is_grid


def _of_clusters(runs: xr.Dataset, k: int, axes: dict[str, int], is_grid: bool) -> Drawings:
    if not axes:
        for draw in (clusters.typical_runs, clusters.gallery, clusters.dendrogram):
            yield draw.__name__, partial(draw, runs, k)
        return
    labels = cluster(runs, whole_number("k", k, 1, clusters.MOST_CLUSTERS), pooled=True)
    yield "cluster_means", partial(clusters.cluster_means, runs, labels)
    for number in range(1, k + 1):
        name = f"share_in_cluster_{number}"
        yield from _of_one_number((labels == number).to_dataset(name=name), name, axes, is_grid)


def _of_any_result(runs: xr.Dataset, axes: dict[str, int], is_grid: bool) -> Drawings:
    has_few_lines = is_grid and len(axes) <= 1 and math.prod(axes.values()) <= _MOST_LINES
    for name, dims in inner_dims(runs, design_dims(runs)).items():
        if not dims:
            yield from _of_one_number(runs, name, axes, is_grid)
        elif dims == ["round"] and "rounds_run" not in runs:  # else few runs may reach the last round
            yield from _of_one_number(runs.isel(round=-1), name, axes, is_grid)
        if has_few_lines and len(dims) == 1 and dims[0] not in ("agent", "bin"):
            by = next(iter(axes), None)
            yield f"{name}_by_{dims[0]}", partial(results.line, runs, name, dims[0], by=by)
        elif not axes and len(dims) == 2 and name != "counts" and "agent" not in dims:
            yield f"{name}_heatmap", partial(heatmap, runs, name, *dims)


def _of_one_number(runs: xr.Dataset, name: str, axes: dict[str, int], is_grid: bool) -> Drawings:
    if not axes:
        if not is_summarised(runs):
            yield f"{name}_between_runs", partial(results.histogram, runs, name)
    elif not _fits_panels(dict(list(axes.items())[2:]), is_grid):
        for axis in axes:
            yield f"{name}_by_{axis}", partial(results.dots, runs, name, axis)
    else:
        x, y, columns, rows = [*axes, "", "", ""][:4]
        if y:
            yield (
                f"{name}_heatmap",
                partial(heatmap, runs, name, x, y, rows=rows or None, columns=columns or None),
            )
            if (x == "point" or is_text(runs[x])) and axes[x] <= _MOST_LINES:  # names suit a legend
                x, y = y, x
        if not columns and axes.get(y, 1) <= _MOST_LINES:
            yield f"{name}_by_{x}", partial(results.line, runs, name, x, by=y or None)


def _of_built_in_results(runs: xr.Dataset, axes: list[str]) -> Drawings:
    columns, rows = [*axes, None, None][:2]
    if "counts" in runs and "level" in runs["counts"].dims and "round" in runs.coords:
        yield "contributions", partial(public_goods.contribution_panels, runs, rows, columns)
        if not axes and not is_summarised(runs):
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
    axes, is_grid = _axes(runs)
    if _fits_panels(axes, is_grid):
        return ""
    return f"select one value of {' or '.join(axes) if is_grid else 'point'} (--select)"


def _fits_panels(axes: dict[str, int], is_grid: bool) -> bool:
    return is_grid and len(axes) <= 2 and max(axes.values(), default=0) <= MOST_PANELS
