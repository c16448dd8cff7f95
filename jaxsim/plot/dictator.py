"""Figures of the dictator game's donations and susceptibilities."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from jaxsim.analysis.engel import ENGEL_AMOUNTS, ENGEL_CREDIT, ENGEL_SHARES
from jaxsim.analysis.selection import is_summarised, require_runs
from jaxsim.analysis.statistics import estimate, fit_exponential
from jaxsim.errors import InputError
from jaxsim.models.dictator import BIN_EDGES
from jaxsim.plot import panels, style
from jaxsim.plot.figure_data import INTERVAL, arranged, caption, mean_note, result_values
from jaxsim.plot.results import line

RELEVANT_SPREAD = 0.05  # the paper shows the spread between runs where it passes this share of the mean
_EDGES = np.append(BIN_EDGES, 1)
_DONATION, _AGENTS = "Donation (share of endowment)", "Share of agents"
_BOTH = ("susceptibility_emp", "susceptibility_nor")
_BOTH_LABELS = ("Empirical susceptibility", "Normative susceptibility")
_PANEL_INCHES = 1.15


def donations(runs: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw the histogram of donations, with their mean dashed and a box plot above.

    The box (quartiles; whiskers at 5% and 95%) is interpolated within the bins. Error bars show the standard
    deviation between runs if that of the mean donation passes 5% of the mean.
    """
    bars = _bars(runs)
    ax = style.panel(ax)
    _draw_donations(ax, bars, {})
    ax.set(xlabel=_DONATION, ylabel=_AGENTS)
    panels.head(ax, bars.caption)
    return ax


def donation_panels(runs: xr.Dataset, rows: str | None = None, columns: str | None = None) -> Figure:
    """Draw `donations` for each value of up to two axes, and beside them the susceptibilities.

    Those are histograms, or the first run's scatter if the sweep recorded both kinds for each agent.
    """
    bars = _bars(runs, rows, columns)
    shares = bars.shares
    beside: Any = None
    if is_scatter := all(name in runs for name in _BOTH) and not is_summarised(runs):
        beside = _first_run(runs, rows, columns)
    elif "susceptibility_histogram" in runs:  # a CSV may hold only the donations
        beside = estimate(_histograms(runs, "susceptibility_histogram", rows, columns)).mean
    height, width = panels.grid_shape(shares, rows, columns)
    inches, halves = max(_PANEL_INCHES, 2.6 / max(height, width)), 1 if beside is None else 2
    figure = style.new_figure((halves * max(inches * width + 1, 2.8), 0.9 * inches * height + 1.3))
    sides = figure.subfigures(1, halves, squeeze=False)[0]

    for ax, cell in panels.cells(sides[0], shares, rows, columns, inches):
        _draw_donations(ax, bars, cell)
    panels.name_axes(sides[0], _DONATION, _AGENTS)
    if is_scatter:
        for ax, cell in panels.cells(sides[1], shares, rows, columns, inches):
            _draw_scatter(ax, beside[cell])
        panels.name_axes(sides[1], f"{_BOTH_LABELS[0]} (one run)", _BOTH_LABELS[1])
    elif beside is not None:
        _susceptibility_panels(sides[1], beside, rows, columns, inches)
    panels.head(figure, bars.caption)
    return figure


def susceptibilities(runs: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw each agent's normative against its empirical susceptibility, in the first run. Record both."""
    agents = _first_run(runs)
    ax = style.panel(ax, (4.2, 4))
    _draw_scatter(ax, agents)
    ax.set(xlabel=_BOTH_LABELS[0], ylabel=_BOTH_LABELS[1])
    panels.head(ax, caption(agents, "a dot for each agent of one run"))
    return ax


def decay(runs: xr.Dataset, result: str = "mean_susceptibility", *, ax: Axes | None = None) -> Axes:
    """Draw a per-round result, with the exponential that fits its mean best by least squares."""
    ax = line(runs, result, "round", ax=ax)
    simulated = ax.lines[-1]
    rounds, means = map(np.asarray, simulated.get_data())
    fit = fit_exponential(rounds, means)
    (fitted,) = ax.plot(rounds, fit(rounds), "--", color=style.VERMILION)
    formula = f"{fit.start:.3g} exp({-fit.rate:.3g} t), R² = {fit.r_squared:.3f}".replace("(-", "(−")
    ax.legend([simulated, fitted], ["Simulated", formula], fontsize="small", frameon=False)
    return ax


def beside_engel(runs: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw donations, rounded to tenths of the endowment, beside those of Engel's meta-study."""
    shares = _histograms(runs, "donation_histogram")
    starts, amounts = [0, *range(1, len(BIN_EDGES), 2)], np.array(ENGEL_AMOUNTS)
    means, margins = np.add.reduceat(estimate(shares).mean.to_numpy(), starts), None
    if not is_summarised(runs):  # the error of a sum of bins does not follow from theirs
        margins = estimate(
            xr.DataArray(np.add.reduceat(shares.to_numpy(), starts, 1), dims=shares.dims)
        ).margin()
    ax = style.panel(ax)
    ax.bar(amounts - 0.02, means, 0.04, yerr=margins, color=style.BLUE, label="Model")
    ax.bar(amounts + 0.02, ENGEL_SHARES, 0.04, color=style.ORANGE, label=f"Experiments, {ENGEL_CREDIT}")
    ax.set(xlabel="Donation (share of endowment, to the nearest tenth)", ylabel="Share of dictators")
    ax.legend(fontsize="small", frameon=False)
    panels.head(ax, caption(shares, mean_note(shares, "" if margins is None else INTERVAL)))
    return ax


def _histograms(runs: xr.Dataset, name: str, *axes: str | None) -> xr.DataArray:
    shares = arranged(result_values(runs, name), axes, ["bin"])
    if shares.sizes["bin"] != len(BIN_EDGES) or not np.allclose(shares["bin"], BIN_EDGES):
        raise InputError(f"{name} must have all {len(BIN_EDGES)} bins from 0 to 1")
    return shares


def _first_run(runs: xr.Dataset, *axes: str | None) -> xr.DataArray:
    require_runs(runs, "a scatter of one run's agents")
    both = [result_values(runs, name) for name in _BOTH]
    first = [arranged(each.isel(replication=0, missing_dims="ignore"), axes, ["agent"]) for each in both]
    return xr.concat(first, "kind").squeeze("replication")


class _Bars(NamedTuple):
    shares: xr.DataArray
    spread: xr.DataArray  # NaN where it is not shown
    mean_donation: xr.DataArray
    ceiling: float
    caption: str


def _bars(runs: xr.Dataset, *axes: str | None) -> _Bars:
    shares = _histograms(runs, "donation_histogram", *axes)
    bins, donation = estimate(shares), estimate(arranged(result_values(runs, "mean_donation"), axes))
    spread = bins.sd.where(donation.sd > RELEVANT_SPREAD * donation.mean)
    ceiling = float(np.nanmax((bins.mean + spread.fillna(0)).to_numpy(), initial=0.01))
    errors = "error bars: standard deviation between runs" if spread.notnull().any() else ""
    text = caption(shares, mean_note(shares), "dashed: mean donation", "box: 5, 25, 50, 75 and 95%", errors)
    return _Bars(bins.mean, spread, donation.mean, ceiling, text)


def _draw_donations(ax: Axes, drawn: _Bars, cell: dict[str, int]) -> None:
    bars, spread = drawn.shares[cell].to_numpy(), drawn.spread[cell].to_numpy()
    mean, ceiling = drawn.mean_donation[cell].item(), drawn.ceiling
    _frame(ax, 1, 1.3 * ceiling)
    if 1.3 * ceiling > 1:  # the room above 1 is the box plot's
        ax.set_yticks([0, 0.5, 1])
    if np.isnan(bars).any():
        return
    ax.stairs(bars, _EDGES, fill=True, color=style.SKY)
    if np.isfinite(spread).any():
        ax.vlines(BIN_EDGES + _EDGES[1] / 2, bars - spread, bars + spread, color=style.BLACK, linewidth=0.7)
    ax.axvline(mean, color=style.VERMILION, linestyle="--", linewidth=1)
    ax.text(0.95, 0.7 * ceiling, f"{mean:.3f}", ha="right", fontsize="x-small", color=style.VERMILION)
    low, q1, median, q3, high = np.interp([0.05, 0.25, 0.5, 0.75, 0.95], np.r_[0, bars.cumsum()], _EDGES)
    # One stroke: Axes.bxp makes seven artists for each panel, and takes over its ticks.
    x = [low, q1, q1, q3, q3, high, q3, q3, q1, q1, np.nan, median, median]
    y = np.array([0, 0, 1, 1, 0, 0, 0, -1, -1, 0, np.nan, -1, 1])
    ax.plot(x, ceiling * (1.16 + 0.06 * y), color=style.BLACK, linewidth=0.8)


def _susceptibility_panels(
    figure: SubFigure, shares: xr.DataArray, rows: str | None, columns: str | None, inches: float
) -> None:
    ceiling = np.nanmax(shares.to_numpy(), initial=0.01)
    # A coupled agent's cap of ½ lies in the bin that starts there.
    right = 1 if (shares.sel(bin=shares["bin"] > 0.52) > 0).any() else 0.55
    for ax, cell in panels.cells(figure, shares, rows, columns, inches):
        _frame(ax, right, 1.05 * ceiling)
        ax.stairs(shares[cell].fillna(0), _EDGES, fill=True, color=style.GREEN)
    panels.name_axes(figure, "Susceptibility", _AGENTS)


def _draw_scatter(ax: Axes, agents: xr.DataArray) -> None:
    _frame(ax, 1, 1)
    dots: Any = {"markersize": 2, "markeredgewidth": 0, "alpha": 0.4, "clip_on": False, "zorder": 3}
    ax.plot(
        *agents.to_numpy(), "o", color=style.GREEN, rasterized=agents.size > 10_000, in_layout=False, **dots
    )


def _frame(ax: Axes, right: float, top: float) -> None:
    ax.set(xlim=(0, right), ylim=(0, top))
    if ax.xaxis.get_visible():
        ticks = np.linspace(0, 1 if right == 1 else 0.5, 3)
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
