"""Lines, dots and histograms of any result of any model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxsim.analysis.selection import across, design_dims, marks, require_runs
from jaxsim.analysis.statistics import contrast, estimate
from jaxsim.errors import InputError, unknown
from jaxsim.plot import style
from jaxsim.plot.figure_data import INTERVAL, arranged, caption, mean_note, result_values
from jaxsim.plot.labels import counted, is_text, label, setting, texts, tick_cells, wrapped
from jaxsim.plot.panels import head

Baseline = Mapping[str, Any] | None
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
            A summary of shared draws cannot be paired, so it then gets no band.
    """
    values = compared(runs, result, [by, x], baseline)
    if by and values.sizes[by] > len(style.PALETTE):
        raise InputError(
            f"{by} has {values.sizes[by]:,} values; select at most {len(style.PALETTE)} for lines"
        )
    summary = estimate(values)
    means, margins = np.atleast_2d(summary.mean, summary.margin())
    ax = style.panel(ax)
    places = _place(ax, x, values[x].to_numpy())
    names = texts(values[by].to_numpy()) if by else [""]
    is_named = is_text(values[x])  # nothing lies between two names, so their means stand side by side
    shifts = 0.06 * is_named * (np.arange(len(names)) - (len(names) - 1) / 2)
    lines = []
    for mean, margin, shift, colour, marker in zip(
        means, margins, shifts, style.PALETTE, _MARKERS, strict=False
    ):
        known, at = np.isfinite(mean), places + shift
        alone = known & (
            is_named | ~np.r_[False, known[:-1]] & ~np.r_[known[1:], False]
        )  # reached by no band
        marked = known if len(places) <= _MOST_MARKED else alone
        markers: Any = (
            {"marker": marker, "markersize": 4, "markevery": marked.tolist()} if marked.any() else {}
        )
        lines += ax.plot(at, mean, color=colour, linestyle="none" if is_named else "-", **markers)
        ax.fill_between(at, mean - margin, mean + margin, ~alone, color=colour, alpha=0.25, linewidth=0)
        ax.vlines(at[alone], (mean - margin)[alone], (mean + margin)[alone], color=colour)
    if "valid" in marks(runs) and (empty := np.isnan(means).all(0)).any():
        ax.vlines(places[empty], 0, 1, style.NO_VALUE, linewidth=4, transform=ax.get_xaxis_transform())
    if baseline:
        ax.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
    if by:
        ax.legend(lines, names, title=label(by), fontsize="small", title_fontsize="small", frameon=False)
    ax.set_ylabel(quantity(result, baseline))
    head(ax, caption(values, mean_note(values, INTERVAL)))
    return ax


def dots(runs: xr.Dataset, result: str, x: str, *, ax: Axes | None = None) -> Axes:
    """Draw every point of a sweep, however many axes it has, as a dot at its mean with its 95% interval."""
    values = result_values(runs, result)
    if x not in values.coords:
        raise unknown("axis", x, map(str, values.coords))
    design = design_dims(runs) if across(values) in values.dims else values.dims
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
    ax.set_ylabel(quantity(result, None))
    drawn = counted(np.isfinite(mean).sum(), "point")
    head(ax, caption(values, f"a dot for each of {drawn}", mean_note(values, INTERVAL)))
    return ax


def histogram(runs: xr.Dataset, result: str, *, ax: Axes | None = None) -> Axes:
    """Show how a result varies between the replications of one point."""
    require_runs(runs, "a histogram")
    values = arranged(result_values(runs, result))
    ax = style.panel(ax)
    ax.hist(values.dropna("replication"), bins="sturges", color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(5))  # a narrow spread has long numbers
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=label(result), ylabel="Runs")
    head(ax, caption(values))
    return ax


def compared(runs: xr.Dataset, result: str, shown: Sequence[str | None], baseline: Baseline) -> xr.DataArray:
    """A result arranged over the axes `shown`, minus its values at the baseline if there is one."""
    values = arranged(result_values(runs, result), shown)
    if not baseline:
        return values
    # A CSV does not say whether its draws were shared, and the rounds of one run always share them.
    is_shared = bool(runs.attrs.get("shared_draws", True))
    if across(values) == "statistic":
        design = design_dims(runs)
        is_shared |= any(
            dim not in design for name in {*baseline} & {*runs.coords} for dim in runs[name].dims
        )
    where = ", ".join(setting(name, *texts([value])) for name, value in baseline.items())
    is_paired = runs.attrs.get("shared_draws") and values.sizes.get("replication", 0) > 1
    note = f"paired with {where}" if is_paired else f"baseline: {where}"
    return contrast(values, baseline, shared_draws=is_shared).assign_attrs(caption=caption(values, note))


def quantity(result: str, baseline: Baseline) -> str:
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
