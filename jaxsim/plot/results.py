"""Figures of any result of any model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxsim.analysis.statistics import contrast, estimate
from jaxsim.errors import InputError, unknown
from jaxsim.plot import arranging, style
from jaxsim.plot.arranging import arranged, caption, mean_note
from jaxsim.plot.labels import counted, label, setting, texts, tick_cells, wrapped
from jaxsim.plot.panels import head

Baseline = Mapping[str, Any] | None
INTERVAL = ", with its 95% interval"
_MARKERS = "osD^vPX"  # so that lines also differ in grey print
_MOST_MARKED = 30


def line(
    runs: xr.Dataset,
    result: str,
    x: str,
    *,
    by: str | None = None,
    baseline: Baseline = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a result's mean over one axis, in a band that is its 95% confidence interval across replications.

    Args:
        x: a swept field, or a dimension of the result such as `round`.
        by: a second axis, with a line for each value.
        baseline: values of `x`, `by` or both. Each run is then shown minus the same replication there.
    """
    values = _compared(arranged(arranging.result(runs, result), [by, x]), baseline)
    if by and values.sizes[by] > len(style.PALETTE):
        raise InputError(
            f"{by} has {values.sizes[by]:,} values; select at most {len(style.PALETTE)} for lines"
        )
    summary = estimate(values)
    means, margins = np.atleast_2d(summary.mean, summary.margin())
    ax = style.panel(ax)
    places = _place(ax, x, values[x].to_numpy())
    names = texts(values[by].to_numpy()) if by else [""]
    lines = []
    for mean, margin, colour, marker in zip(means, margins, style.PALETTE, _MARKERS, strict=False):
        known = np.isfinite(mean)
        alone = known & ~np.r_[False, known[:-1]] & ~np.r_[known[1:], False]  # no line or band reaches these
        marked = known if len(places) <= _MOST_MARKED else alone
        markers: Any = {"marker": marker, "markersize": 4, "markevery": marked.tolist()}
        lines += ax.plot(places, mean, color=colour, **(markers if marked.any() else {}))
        ax.fill_between(places, mean - margin, mean + margin, color=colour, alpha=0.25, linewidth=0)
        ax.vlines(places[alone], (mean - margin)[alone], (mean + margin)[alone], color=colour)
    if baseline:
        ax.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
    if by:
        ax.legend(lines, names, title=label(by), fontsize="small", title_fontsize="small", frameon=False)
    ax.set_ylabel(_quantity(result, baseline))
    head(ax, caption(values, mean_note(values, INTERVAL)))
    return ax


def heatmap(
    runs: xr.Dataset, result: str, x: str, y: str, *, baseline: Baseline = None, ax: Axes | None = None
) -> Axes:
    """Colour a result's mean over two axes, one cell for each pair of values. `baseline` is as in `line`."""
    values = _compared(arranged(arranging.result(runs, result), [y, x]), baseline)
    means = estimate(values).mean.to_numpy()
    reach = np.nanmax(np.abs(means), initial=0) or 1
    colours: dict[str, Any] = {"cmap": style.SEQUENTIAL}
    if baseline:
        colours = {"cmap": style.DIVERGING, "vmin": -reach, "vmax": reach}
    ax = style.panel(ax)
    ax.set_facecolor("0.8")  # shows through where there is no value
    image = ax.imshow(means, origin="lower", aspect="auto", interpolation="nearest", **colours)
    ax.figure.colorbar(image, ax=ax, label=_quantity(result, baseline))
    if means.shape[0] <= 10 and means.shape[1] <= 5:
        for row, column in np.argwhere(np.isfinite(means)):
            is_dark = np.dot(image.to_rgba(means)[row, column, :3], [0.3, 0.59, 0.11]) < 0.5
            text = f"{means[row, column]:#.3g}".rstrip(".")
            colour = "white" if is_dark else "black"
            ax.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
    tick_cells(ax.xaxis, values[x].to_numpy())
    tick_cells(ax.yaxis, values[y].to_numpy())
    ax.set(xlabel=label(x), ylabel=label(y))
    head(ax, caption(values, mean_note(values)))
    return ax


def dots(runs: xr.Dataset, result: str, x: str, *, ax: Axes | None = None) -> Axes:
    """Draw every point of a sweep, however many axes it has, as a dot at its mean with its 95% interval."""
    values = arranging.result(runs, result)
    if x not in values.coords:
        raise unknown("axis", x, map(str, values.coords))
    design = values.dims[: values.dims.index("replication")] if "replication" in values.dims else values.dims
    shown = [str(dim) for dim in dict.fromkeys([*design, *values[x].dims])]
    values = arranged(values if x in shown else values.drop_vars(x), shown)
    summary = estimate(values)
    labels = runs[x].sel({dim: values[dim] for dim in runs[x].dims}).broadcast_like(summary.mean)
    distinct, which = np.unique(labels.to_numpy().ravel(), return_inverse=True)
    ax = style.panel(ax)
    places = _place(ax, x, distinct)[which]
    mean, margin = summary.mean.to_numpy().ravel(), summary.margin().to_numpy().ravel()
    many = mean.size > 2000
    ax.vlines(places, mean - margin, mean + margin, color=style.BLUE, alpha=0.3, linewidth=1, rasterized=many)
    ax.plot(places, mean, "o", color=style.BLUE, markersize=3, alpha=0.7, rasterized=many)
    ax.set_ylabel(_quantity(result, None))
    head(ax, caption(values, f"a dot for each of {counted(mean.size, 'point')}", mean_note(values, INTERVAL)))
    return ax


def histogram(runs: xr.Dataset, result: str, *, ax: Axes | None = None) -> Axes:
    """Show how a result varies between the replications of one point."""
    values = arranged(arranging.result(runs, result))
    ax = style.panel(ax)
    ax.hist(values.dropna("replication"), bins="sturges", color=style.BLUE)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=label(result), ylabel="Runs")
    head(ax, caption(values))
    return ax


def _compared(values: xr.DataArray, baseline: Baseline) -> xr.DataArray:
    if not baseline:
        return values
    where = ", ".join(setting(name, *texts([value])) for name, value in baseline.items())
    return contrast(values, baseline).assign_attrs(caption=caption(values, f"paired with {where}"))


def _quantity(result: str, baseline: Baseline) -> str:
    return wrapped(f"{label(result)}, minus the baseline's" if baseline else label(result), 2.7)


def _place(ax: Axes, name: str, values: np.ndarray) -> np.ndarray:
    """Set up the x axis for sorted values, and return where they go."""
    ax.set_xlabel(label(name))
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all() or len(values) == 1:
        tick_cells(ax.xaxis, values)
        ax.set_xlim(-0.5, len(values) - 0.5)
        return np.arange(len(values))
    if 0 < 100 * values[0] <= values[-1] and np.median(values) < values[-1] / 5:
        ax.set_xscale("log")
    elif values.dtype.kind != "f":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return values
