"""What all figures share: colours, how one is started, and how it is saved."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsim.errors import InputError
from jaxsim.paths import PathLike, check_new_file, replacing

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
BLACK, GREY = "#000000", "#777777"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
NO_VALUE = "#cccccc"  # behind a heatmap or panel, where a point was skipped or gave no number
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
SHARES = "Blues"  # pale where there is nothing, so that a black line shows on it

PANEL_INCHES = (5.6, 3.8)
ENDINGS = (".png", ".pdf", ".svg")


def new_figure(size: tuple[float, float] = PANEL_INCHES) -> Figure:
    """An empty figure that lays itself out. It is pyplot's, so that notebooks and `plt.show()` find it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def panel(ax: Axes | None, size: tuple[float, float] = PANEL_INCHES) -> Axes:
    """The caller's axes, or those of a new figure."""
    ax = new_figure(size).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save(drawn: Any, *paths: PathLike, overwrite: bool = False, dpi: float = 150) -> None:
    """Write a figure, or the figure of some axes, to each path (`.png`, `.pdf` or `.svg`), and close it."""
    from matplotlib import pyplot

    files = [Path(path).expanduser() for path in paths]
    for file in files:
        if file.suffix.lower() not in ENDINGS:
            raise InputError(f"{file} must end in {' or '.join(ENDINGS)}")
        check_new_file(file, overwrite)
    figure = drawn.get_figure(root=True)
    layout = figure.get_layout_engine()
    # Publishers refuse matplotlib's default Type 3 fonts.
    with matplotlib.rc_context({"pdf.fonttype": 42, "figure.autolayout": False}):
        if layout:  # laid out once here, not once for each file
            layout.execute(figure)
            figure.set_layout_engine(None)
        for file in files:
            with replacing(file, overwrite) as draft:
                figure.savefig(draft, dpi=dpi)
    figure.set_layout_engine(layout)
    pyplot.close(figure)
