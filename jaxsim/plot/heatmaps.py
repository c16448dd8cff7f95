"""A result's mean over two axes, in one panel or in a grid of them."""

import math
import numbers
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, TwoSlopeNorm

from jaxsim.analysis.statistics import estimate
from jaxsim.errors import InputError
from jaxsim.plot import panels, style
from jaxsim.plot.figure_data import caption, mean_note
from jaxsim.plot.labels import label, tick_cells
from jaxsim.plot.results import Baseline, compared, quantity


def heatmap(
    runs: xr.Dataset,
    result: str,
    x: str,
    y: str,
    *,
    rows: str | None = None,
    columns: str | None = None,
    baseline: Baseline = None,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
) -> Any:
    """Colour a result's mean over two axes. A point that was skipped, or has no value, is grey.

    Args:
        rows, columns: further axes, with a panel for each value. All panels have one colour scale.
        baseline: as in `line`.
        vmin, vmax: the ends of the colour scale. By default it spans the means.

    Returns:
        The axes, or with `rows` or `columns` the figure.
    """
    if ax is not None and (rows or columns):
        raise InputError("panels need a figure of their own; leave out ax, or rows and columns")
    values = compared(runs, result, [rows, columns, y, x], baseline)
    means = estimate(values).mean
    scale, beyond = _colour_scale(means.to_numpy(), bool(baseline), vmin, vmax)
    drawn: Any
    if rows or columns:
        height, width = panels.grid_shape(means, rows, columns)
        inches = max(1.5, 3.2 / max(height, width))
        drawn = style.new_figure((inches * width + 2.4, max(0.85 * inches * height + 1.4, 3.2)))
        for panel, cell in panels.cells(drawn, means, rows, columns, inches):
            _draw(panel, means[cell], scale, room=int(14 * inches))
        panels.name_axes(drawn, label(x), label(y))
        axes = drawn.axes
    else:
        drawn = style.panel(ax)
        _draw(drawn, means, scale, room=40)
        drawn.set(xlabel=label(x), ylabel=label(y))
        axes = [drawn]
    bar = axes[0].figure.colorbar(scale, ax=axes, label=quantity(result, baseline), extend=beyond, aspect=25)
    bar.ax.set_yscale("linear")  # so that unequal halves of a diverging scale keep their true lengths
    panels.head(drawn, caption(values, mean_note(values), "grey: no value" * bool(means.isnull().any())))
    return drawn


def _colour_scale(
    means: np.ndarray, is_difference: bool, vmin: float | None, vmax: float | None
) -> tuple[ScalarMappable, str]:
    """The scale, and the ends of its bar that get an arrow because means lie beyond them."""
    for name, end in (("vmin", vmin), ("vmax", vmax)):
        if end is not None and not (isinstance(end, numbers.Real) and math.isfinite(end)):
            raise InputError(f"{name} must be a finite number; got {end!r}")
    known = means[np.isfinite(means)] if np.isfinite(means).any() else np.zeros(1)
    low, high = (-abs(known).max(), abs(known).max()) if is_difference else (known.min(), known.max())
    if low == high:
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    low, high = low if vmin is None else vmin, high if vmax is None else vmax
    if low >= high:
        raise InputError(f"vmin must be below vmax, but the colour scale would run from {low:g} to {high:g}")
    beyond = ("neither", "min", "max", "both")[int(known.min() < low) + 2 * int(known.max() > high)]
    if is_difference and low < 0 < high:
        return ScalarMappable(TwoSlopeNorm(0, low, high), style.DIVERGING), beyond
    return ScalarMappable(Normalize(low, high), style.SEQUENTIAL), beyond


def _draw(ax: Axes, means: xr.DataArray, scale: Any, room: int) -> None:
    """`room` is the panel's width in characters."""
    cells, (height, width) = means.to_numpy(), means.shape
    ax.set_facecolor(style.NO_VALUE)
    ax.imshow(cells, scale.cmap, scale.norm, origin="lower", aspect="auto", interpolation="nearest")
    if 4 * height <= room and 8 * width <= room:
        is_dark = scale.to_rgba(cells)[..., :3] @ [0.3, 0.59, 0.11] < 0.5
        for row, column in np.argwhere(np.isfinite(cells)):
            text, colour = (
                f"{cells[row, column]:#.3g}".rstrip("."),
                "white" if is_dark[row, column] else "black",
            )
            ax.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
    for axis, dim in zip((ax.yaxis, ax.xaxis), means.dims, strict=True):
        tick_cells(axis, means[dim].to_numpy(), room)
