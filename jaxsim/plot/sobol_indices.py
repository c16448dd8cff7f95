"""Sobol indices, with their intervals."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from jaxsim.errors import InputError
from jaxsim.plot.style import BLUE, GREY, ORANGE, panel


def sobol_indices(indices: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw the result of `jaxsim.sensitivity` as pairs of bars, the largest total index on top."""
    if "first_order" not in indices:
        raise InputError("sobol_indices draws the result of jaxsim.sensitivity")
    indices = indices.sortby("total")
    places = np.arange(indices.sizes["input"])
    ax = panel(ax, (5.6, 1.5 + 0.45 * len(places)))
    for name, shift, colour in [("first_order", 0.19, BLUE), ("total", -0.19, ORANGE)]:
        margins = [indices[name] - indices[f"{name}_low"], indices[f"{name}_high"] - indices[name]]
        ax.barh(places + shift, indices[name], 0.36, xerr=margins, color=colour, label=name.replace("_", " "))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(places, indices["input"].to_numpy())
    ax.set_xlabel(f"Share of the variance of {indices.attrs['output']}\n(95% intervals; noise left out)")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
