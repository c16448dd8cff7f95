"""What the report needs to know of a paper."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from jaxsim.papers.verdicts import Claim
from jaxsim.plot.style import new_figure

Runs = Mapping[str, xr.Dataset]  # each experiment's sweep, by the name of its file


class Exhibit(NamedTuple):
    """One figure of the report."""

    section: str
    name: str  # of its files
    text: str
    drawn: Any  # a figure, or its axes


class Paper(NamedTuple):
    """One chapter of the report. It may have no claims, and then shows only its figures."""

    title: str
    citation: str
    method: str
    run: Callable[[int], Runs]  # from a seed
    claims: Callable[[Runs], Iterable[Claim]]
    exhibits: Callable[[Runs], Iterable[Exhibit]]
    browsed: tuple[str, ...] = ()  # the experiments that get a page to browse
    mark: str = ""  # sets apart a chapter that is no paper's, and says so above each of its parts


def side_by_side(panels: int, share_y: bool = False) -> tuple[Figure, Any]:
    """A figure with a row of empty panels."""
    figure = new_figure((4 * panels + 0.5, 3.8))
    return figure, figure.subplots(1, panels, sharey=share_y)
