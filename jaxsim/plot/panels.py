"""Captions, and grids of small panels over up to two axes of a sweep."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from jaxsim.errors import InputError
from jaxsim.plot.labels import fits, plain, setting, texts, wrapped
from jaxsim.plot.style import NO_VALUE

MOST_PANELS = 8  # along one side


def head(target: Axes | Figure, text: str) -> None:
    """Write a caption above a panel or a figure."""
    if isinstance(target, Figure):
        target.suptitle(wrapped(text, target.get_figwidth()), fontsize="small")
    else:
        target.set_title(wrapped(text, target.bbox.width / target.figure.dpi), fontsize="small", y=1)


def grid_shape(values: xr.DataArray, rows: str | None, columns: str | None) -> tuple[int, int]:
    for name in (rows, columns):
        if name and values.sizes[name] > MOST_PANELS:
            raise InputError(
                f"{name} has {values.sizes[name]:,} values; select at most {MOST_PANELS} for panels"
            )
    return values.sizes.get(rows, 1), values.sizes.get(columns, 1)


def cells(
    figure: Figure | SubFigure, values: xr.DataArray, rows: str | None, columns: str | None, inches: float
) -> Iterator[tuple[Axes, dict[str, int]]]:
    """Yield each panel with its position in `values`. Rows rise upward, as on a heatmap."""
    shape = grid_shape(values, rows, columns)
    axes = figure.subplots(*shape, squeeze=False)[::-1]

    def heading(name: str, index: int) -> str:
        text = texts(values[name].to_numpy())[index]
        if fits(setting(name, text), inches):
            return setting(name, text)
        return f"{wrapped(plain(name).replace('_', ' '), inches)}\n{wrapped(f'= {text}', inches)}"

    for row, column in np.ndindex(shape):
        ax: Any = axes[row, column]
        ax.spines[["top", "right"]].set_visible(False)
        # All panels get the same limits, and ticks are most of what a panel costs to draw.
        ax.xaxis.set_visible(row == 0)
        ax.yaxis.set_visible(column == 0)
        ax.set_title(
            heading(columns, column) if columns and row == shape[0] - 1 else "", fontsize="small", y=1
        )
        if rows and column == shape[1] - 1:
            side = {"xycoords": "axes fraction", "textcoords": "offset points", "ha": "left", "va": "center"}
            ax.annotate(heading(rows, row), (1, 0.5), (4, 0), rotation=270, fontsize="small", **side)
        cell = {name: index for name, index in ((rows, row), (columns, column)) if name}
        if values[cell].isnull().all():
            ax.set_facecolor(NO_VALUE)
        yield ax, cell


def name_axes(figure: Figure | SubFigure, x: str, y: str) -> None:
    figure.supxlabel(x, fontsize="medium")
    figure.supylabel(y, fontsize="medium")
