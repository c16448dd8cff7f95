"""Figures of how a public goods group spreads over the levels, round by round."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from jaxsim.analysis.herding import level_shares
from jaxsim.analysis.selection import require_runs
from jaxsim.analysis.statistics import estimate
from jaxsim.plot import panels, style
from jaxsim.plot.figure_data import arranged, caption, linear_in_counts, mean_note
from jaxsim.plot.labels import counted, tick_cells

MEAN_LINE = "black line: mean contribution"
PANEL_INCHES = 2.4


def contributions(runs: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw the round × contribution heatmap and mean line of one run, or of the mean of several."""
    shares = shares_over(runs)
    mean = estimate(shares).mean
    ax = style.panel(ax)
    add_colour_bar(draw_labelled_run(ax, mean, highest(mean), room=45), [ax])
    ax.set(xlabel="Round", ylabel="Contribution")
    panels.head(ax, caption(shares, mean_note(shares), MEAN_LINE))
    return ax


def contribution_panels(runs: xr.Dataset, rows: str | None = None, columns: str | None = None) -> Figure:
    """Draw `contributions` for each value of up to two axes, on one colour scale."""
    shares = shares_over(runs, rows, columns)
    mean = estimate(shares).mean
    figure = figure_for(*panels.grid_shape(shares, rows, columns))
    for ax, cell in panels.cells(figure, mean, rows, columns, PANEL_INCHES - 0.5):
        image = draw_labelled_run(ax, mean[cell], highest(mean))
    add_colour_bar(image, figure.axes)
    panels.head(figure, caption(shares, mean_note(shares), MEAN_LINE))
    return figure


def overview(runs: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """Draw every run's share on each level in each round as a jittered dot, with the mean as a line."""
    require_runs(runs, "an overview")
    shares = shares_over(runs)
    _, rounds, levels = shares.shape
    step = 0.85 / rounds
    places = np.arange(levels) + step * (np.arange(rounds)[:, None] - (rounds - 1) / 2)
    jitter = np.random.default_rng(0).uniform(-0.4 * step, 0.4 * step, shares.shape)
    ax = style.panel(ax, (7.5, 3.4))
    dots: Any = {"markersize": 2, "markeredgewidth": 0, "alpha": 0.45, "rasterized": True}
    ax.plot((places + jitter).ravel(), shares.to_numpy().ravel(), "o", color=style.BLUE, **dots)
    ax.plot(places, estimate(shares).mean, color=style.BLACK, marker="_" if rounds == 1 else "")
    tick_cells(ax.xaxis, shares["level"].to_numpy(), room=60)
    first, last = shares["round"].to_numpy()[[0, -1]]
    ax.set(xlabel=f"Contribution (within each, rounds {first} to {last})", ylabel="Share of agents")
    ax.set_ylim(np.array([-0.02, 1.02]) * highest(shares))
    panels.head(
        ax, caption(shares, f"a dot for each of {counted(len(shares), 'run')}", "black line: their mean")
    )
    return ax


def shares_over(runs: xr.Dataset, *axes: str | None) -> xr.DataArray:
    return arranged(linear_in_counts(level_shares, runs).rename("counts"), axes, ["round", "level"])


def highest(shares: Any) -> float:
    """The top of the colour scale: the largest share, rounded up to a tenth."""
    return float(np.ceil(10 * np.nanmax(np.asarray(shares), initial=0.1)) / 10)


def figure_for(rows: int, columns: int) -> Figure:
    figure = style.new_figure((PANEL_INCHES * columns + 1.7, 1.7 * rows + 1.1))
    panels.name_axes(figure, "Round", "Contribution")
    return figure


def draw_run(ax: Axes, shares: xr.DataArray, top: float, box: tuple[float, float, float, float]) -> AxesImage:
    """Fill a box (left, right, bottom, top) with shares over round and level, and draw their mean."""
    values, levels = shares.to_numpy(), shares["level"].to_numpy()
    image = ax.imshow(
        values.T,
        style.SHARES,
        vmin=0,
        vmax=top,
        extent=box,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    x, y = (
        np.linspace(*ends, 2 * cells + 1)[1::2]
        for ends, cells in zip((box[:2], box[2:]), values.shape, strict=True)
    )
    # Levels get equal room even if they are uneven, so the mean is placed between its two neighbours.
    mean = np.interp(values @ levels, levels, y)
    dots: Any = {"marker": "o", "markersize": 3.5, "markeredgecolor": "white", "markeredgewidth": 0.4}
    ax.plot(x, mean, color=style.BLACK, linewidth=1, **(dots if len(x) <= 30 else {}))
    return image


def draw_labelled_run(ax: Axes, shares: xr.DataArray, top: float, room: int = 22) -> AxesImage:
    rounds, levels = shares.shape
    image = draw_run(ax, shares, top, (-0.5, rounds - 0.5, -0.5, levels - 0.5))
    tick_cells(ax.xaxis, shares["round"].to_numpy(), room + 6)
    tick_cells(ax.yaxis, shares["level"].to_numpy(), room)
    return image


def add_colour_bar(image: AxesImage, axes: Sequence[Axes]) -> None:
    axes[0].figure.colorbar(image, ax=list(axes), label="Share of agents", aspect=25, pad=0.02)
