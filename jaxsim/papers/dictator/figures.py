"""The figures of the dictator paper, and of the studies that go beyond it."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from jaxsim import plot
from jaxsim.analysis.statistics import estimate
from jaxsim.models.dictator import PAPER_GRID
from jaxsim.papers.dictator.experiments import BEST_CELL, FIGURES, MAX_ROUNDS
from jaxsim.papers.paper import Exhibit, Runs, side_by_side
from jaxsim.papers.verdicts import mean_text
from jaxsim.plot.dictator import RELEVANT_SPREAD


def exhibits(runs: Runs) -> Iterator[Exhibit]:
    grid, section = runs["grid"], "The paper's figures"
    for number, fixed in FIGURES.items():
        text = f"As Fig. {number}. {_spread(grid.sel(fixed))}"
        yield Exhibit(section, f"figure_{number}", text, _panels(grid, number))
    text = (
        "As Fig. 7: the best cell's mean susceptibility, with the exponential that fits it by least squares."
    )
    yield Exhibit(
        section,
        "figure_7",
        text,
        plot.decay(runs["aspirations"].sel(aspiration_min=0.5).assign_coords(BEST_CELL)),
    )
    text = "The best cell beside the dictators of Engel's meta-study (Experimental Economics, 2011)."
    yield Exhibit(section, "engel", text, plot.beside_engel(grid.sel(BEST_CELL)))
    text = f"The mean donation in all {grid['mean_donation'].isel(replication=0).size} cells. {_spread(grid)}"
    figure = plot.heatmap(
        grid, "mean_donation", "w_emp_neg", "w_nor_neg", rows="w_nor_pos", columns="w_emp_pos"
    )
    yield Exhibit(section, "grid", text, figure)

    for number in (2, 4, 6):
        text = f"The cells of Fig. {number} with coupled=False, which we take to be the annex's case."
        drawn = _panels(runs["annex"].assign_coords(coupled=False), number)
        yield Exhibit("The annex: two separate susceptibilities", f"annex_{number}", text, drawn)
    yield from _robustness(runs)
    yield _convergence(runs)


def _panels(runs: xr.Dataset, number: int) -> Any:
    rows, columns = (level for level in PAPER_GRID if level not in FIGURES[number])
    return plot.donation_panels(runs.sel(FIGURES[number]), rows, columns)


def _spread(runs: xr.Dataset) -> str:
    summary = estimate(runs["mean_donation"])
    spread = summary.sd / summary.mean
    passing, largest = int((spread > RELEVANT_SPREAD).sum()), float(spread.max())
    return (
        f"The standard deviation between runs passes {RELEVANT_SPREAD:.0%} of the mean donation, and so "
        f"gets error bars, in {passing} of {spread.size} cells; the largest is {largest:.1%}."
    )


def _listed(runs: xr.Dataset) -> str:
    means = [mean_text(point, "%") for point in runs["mean_donation"]]
    return f"From left to right, the mean donation is {', '.join(means)}."


def _robustness(runs: Runs) -> Iterator[Exhibit]:
    section, peers, aspirations = "Peers and first aspirations", runs["peers"], runs["aspirations"]
    best = peers.sel(BEST_CELL)
    text = f"The best cell with Q from 2 to 5. {_listed(best)}"
    yield Exhibit(section, "peers", text, plot.donation_panels(best, columns="peers"))
    others = peers.sel({level: value for level, value in BEST_CELL.items() if level != "w_emp_neg"})
    drawn = plot.line(others, "mean_donation", "peers", by="w_emp_neg", baseline={"peers": 2})
    text = "Each run minus the same replication at Q = 2. The line for 1 is the best cell."
    yield Exhibit(section, "peers_contrast", text, drawn)
    text = (
        f"The best cell, with first aspirations from this value to 1 (the paper: 0.5). {_listed(aspirations)}"
    )
    yield Exhibit(section, "aspirations", text, plot.line(aspirations, "mean_donation", "aspiration_min"))


def _convergence(runs: Runs) -> Exhibit:
    positive = {level: value for level, value in BEST_CELL.items() if level.endswith("pos")}
    grid, continued = runs["grid"], runs["convergence"]
    figure, (left, right) = side_by_side(2)
    plot.heatmap(grid.sel(positive), "converged", "w_emp_neg", "w_nor_neg", ax=left)
    plot.heatmap(continued.sel(positive), "rounds_run", "w_emp_neg", "w_nor_neg", ax=right)
    change = (continued["mean_donation"] - grid["mean_donation"]).mean(list(PAPER_GRID))
    passing = float(continued["converged"].mean())
    moved = mean_text(change, "points")
    text = (
        "Left: runs that pass the paper's test in round 100. Right: rounds played when the others go on in "
        f"blocks of 10, up to {MAX_ROUNDS}. Over the whole grid, {passing:.1%} then pass, and going on "
        f"changes the mean donation by {moved}."
    )
    return Exhibit("Convergence", "convergence", text, figure)
