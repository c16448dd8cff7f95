"""What the dictator paper says of its simulations, and what each statement is tested on."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from jaxsim.analysis.statistics import contrast, estimate, fit_exponential
from jaxsim.papers.dictator.experiments import BEST_CELL, FIGURES, PAPER_RUNS
from jaxsim.papers.paper import Runs
from jaxsim.papers.verdicts import CLOSE, FEW, NEGLIGIBLE, POSITIVE, Allowed, Claim, judge, read_as, reported

EXPERIMENTS_MEAN = 0.30  # as the paper takes it from the literature
_SAME = read_as(-NEGLIGIBLE, NEGLIGIBLE)
_HALF = read_as(0.5 - CLOSE, 0.5 + CLOSE)
_MEAN, _FINAL = "mean donation", "final mean susceptibility"

Figures = dict[int, xr.Dataset]


def claims(runs: Runs) -> Iterator[Claim]:
    grid = runs["grid"]
    figures = {number: grid.sel(fixed, drop=True) for number, fixed in FIGURES.items()}
    yield from _of_best_cell(grid.sel(BEST_CELL, drop=True), figures[6])
    yield Claim(
        "Results",
        "Every run converges within the first 100 rounds.",
        "always",
        "share of the grid's runs converged in round 100",
        grid["converged"].mean(list(BEST_CELL)),
        Allowed(low=0.995),
        note="Where susceptibility stays high, one round's noise alone passes the threshold of 0.01%.",
    )
    yield from _of_impact_levels(figures)
    yield from _of_figure_4(figures[4], runs["annex"].sel(FIGURES[4], drop=True))
    yield from _of_susceptibility(figures)
    yield from _of_decay(runs["aspirations"]["mean_susceptibility"].sel(aspiration_min=0.5, drop=True))
    yield from _of_peers(runs["peers"])


def _share(runs: xr.Dataset, low: float, high: float) -> xr.DataArray:
    """The share of donations from `low` up to `high`, which are edges of bins."""
    return runs["donation_histogram"].sel(bin=slice(low - 0.001, high - 0.001)).sum("bin")


def _effect(values: xr.DataArray, level: str) -> xr.DataArray:
    """The change as one impact level goes from 0 to 1."""
    return contrast(values, {level: 0}).sel({level: 1}, drop=True)


def _size(values: xr.DataArray) -> xr.DataArray:
    """A sample whose mean is the size of this one's mean. Each run's own size would add its noise to that."""
    return values * np.sign(values.mean("replication"))


def _cells(values: xr.DataArray) -> list[str]:
    return [name for name in BEST_CELL if name in values.dims]


def _span(values: xr.DataArray) -> xr.DataArray:
    return values.max(_cells(values)) - values.min(_cells(values))


def _of_best_cell(best: xr.Dataset, figure: xr.Dataset) -> Iterator[Claim]:
    mean = best["mean_donation"]
    statement = "The best cell's mean donation is 31.6%."
    yield Claim("Discussion", statement, "31.6%", _MEAN, mean, reported(0.316, 0.001, mean, PAPER_RUNS))

    distance = _size(figure["mean_donation"] - EXPERIMENTS_MEAN)
    own = {name: BEST_CELL[name] for name in _cells(distance)}
    is_other = ~(distance["w_nor_pos"].isin(own["w_nor_pos"]) & distance["w_emp_pos"].isin(own["w_emp_pos"]))
    their_error = estimate(mean).sd.item() / PAPER_RUNS**0.5
    yield Claim(
        "Discussion",
        "Of the cells of Fig. 6, the best cell is the closest to 30%.",
        "closest",
        "another cell's distance from 30%, minus the best cell's",
        contrast(distance, own).where(is_other),
        POSITIVE,
        "points",
        f"A mean of {PAPER_RUNS} runs, as in the paper, is uncertain by {100 * their_error:.2f} points.",
    )
    yield Claim(
        "Discussion",
        "In the best cell, the selfish outnumber those who give half or more.",
        "more",
        "share giving below 0.1, minus share giving 0.5 or more",
        _share(best, 0, 0.1) - _share(best, 0.5, 1),
        read_as(low=0),
        "points",
        "The paper does not say below what a donation is selfish.",
    )
    yield Claim(
        "Discussion",
        "The model captures the finding that about 10% of dictators keep everything.",
        "about 10%",
        "share giving below 0.05 in the best cell",
        _share(best, 0, 0.05),
        read_as(0.05, 0.15),
        note="The range is what rounds to 10%.",
    )
    span = _span(figure["mean_donation"])
    statement = "The cells of Fig. 6 are much alike."
    yield Claim(
        "Fig. 6",
        statement,
        "alike",
        "highest mean donation minus lowest",
        span,
        read_as(high=NEGLIGIBLE),
        "points",
    )


def _of_impact_levels(figures: Figures) -> Iterator[Claim]:
    means = {number: figure["mean_donation"] for number, figure in figures.items()}
    still = means[2].isel(w_nor_pos=0, w_nor_neg=0, drop=True)
    yield Claim(
        "Figs. 2, 3", "With every W at 0, dictators give close to half.", "near 50%", _MEAN, still, _HALF
    )

    def sway(number: int, level: str) -> xr.DataArray:
        effect = _effect(means[number], level)
        return _size(effect.mean(_cells(effect)))

    comparisons = (
        (
            "Fig. 2",
            "Negative normative stimuli matter more than positive ones.",
            2,
            "w_nor_neg",
            2,
            "w_nor_pos",
        ),
        (
            "Fig. 3",
            "Negative empirical stimuli matter more than positive ones.",
            3,
            "w_emp_neg",
            3,
            "w_emp_pos",
        ),
        (
            "Figs. 2, 3",
            "Negative empirical stimuli matter more than normative ones.",
            3,
            "w_emp_neg",
            2,
            "w_nor_neg",
        ),
    )
    for where, statement, first, larger, second, smaller in comparisons:
        measure = f"size of the effect on the mean donation, {larger} minus {smaller} (each from 0 to 1)"
        gap = sway(first, larger) - sway(second, smaller)
        yield Claim(where, statement, "more", measure, gap, POSITIVE, "points")
    for number, level in ((2, "w_nor_neg"), (3, "w_emp_neg")):
        where, step = f"Fig. {number}", f"at each step of {level}"
        fall, rise = -means[number].diff(level), figures[number]["donation_sd"].diff(level)
        statement = f"A larger {level} lowers the mean donation."
        yield Claim(where, statement, "lowers", f"fall {step}", fall, POSITIVE, "points")
        statement = f"A larger {level} makes donations more varied."
        yield Claim(
            where,
            statement,
            "more varied",
            f"rise of their standard deviation {step}",
            rise,
            POSITIVE,
            "points",
        )
    yield Claim(
        "Figs. 2, 4",
        "Normative impact matters less where empirical impact is large.",
        "less",
        "range of mean donations in Fig. 2, minus that in Fig. 4",
        _span(means[2]) - _span(means[4]),
        POSITIVE,
        "points",
    )
    both = xr.concat([means[3], means[5]], xr.DataArray([3, 5], dims="figure", name="figure"))
    measure = "change of the mean donation as it goes from 0 to 1"
    statement = "w_emp_pos has an almost negligible effect on donations."
    yield Claim("Figs. 3, 5", statement, "negligible", measure, _effect(both, "w_emp_pos"), _SAME, "points")


def _of_figure_4(figure: xr.Dataset, uncoupled: xr.Dataset) -> Iterator[Claim]:
    def claim(statement: str, published: str, measure: str, sample: xr.DataArray, allowed: Allowed) -> Claim:
        return Claim("Fig. 4", f"In each cell of Fig. 4, {statement}.", published, measure, sample, allowed)

    yield claim(
        "the mean donation is 30 to 40%", "30 to 40%", _MEAN, figure["mean_donation"], Allowed(0.3, 0.4)
    )
    mode = figure["donation_histogram"].idxmax("bin") + figure["bin"][1].item() / 2
    yield claim(
        "the commonest donation is close to half", "near 50%", "middle of the fullest bin", mode, _HALF
    )
    low, high = _share(figure, 0, CLOSE), _share(figure, 0.5, 1)
    yield claim(
        "a non-trivial share gives close to nothing",
        "non-trivial",
        "share giving below 0.1",
        low,
        read_as(low=FEW),
    )
    yield claim(
        "almost nobody gives more than half", "almost none", "share giving above 0.5", high, read_as(high=FEW)
    )
    yield Claim(
        "Results, annex",
        "With two separate susceptibilities, donations are less varied.",
        "less varied",
        "standard deviation of donations in the cells of Fig. 4, coupled minus separate",
        figure["donation_sd"] - uncoupled["donation_sd"],  # of the replications that both have
        POSITIVE,
        "points",
    )


def _of_susceptibility(figures: Figures) -> Iterator[Claim]:
    final = {number: figure["final_susceptibility"] for number, figure in figures.items()}
    near_zero = (
        (3, "With w_emp_neg of 2/3 or more", final[3].sel(w_emp_neg=[2 / 3, 1])),
        (4, "In each cell of Fig. 4", final[4]),
        (5, "With w_emp_neg of 1", final[5].sel(w_emp_neg=1)),
    )
    for number, cells, sample in near_zero:
        statement = f"{cells}, susceptibility ends near zero."
        yield Claim(f"Fig. {number}", statement, "near 0", _FINAL, sample, read_as(high=FEW), "")
    yield Claim(
        "Figs. 3, 5",
        "With w_emp_neg of 2/3, large normative impact keeps susceptibility higher.",
        "higher",
        f"{_FINAL}, Fig. 5 minus Fig. 3",
        (final[5] - final[3]).sel(w_emp_neg=2 / 3),
        POSITIVE,
        "",
    )


def _of_decay(course: xr.DataArray) -> Iterator[Claim]:
    def claim(
        statement: str, published: str, measure: str, sample: xr.DataArray, allowed: Allowed, note: str = ""
    ) -> Claim:
        return Claim(
            "Fig. 7", f"In the best cell, {statement}.", published, measure, sample, allowed, "", note
        )

    first, last = course.isel(round=0, drop=True), course.isel(round=-1, drop=True)
    yield claim("susceptibility goes to zero", "0", _FINAL, last, read_as(high=FEW))
    peak = course.max("round")
    yield claim(
        "mean susceptibility stays within 0 to 0.25",
        "0 to 0.25",
        "its peak",
        peak,
        Allowed(0, 0.255),
        "0.25 is taken as rounded.",
    )
    fits = [fit_exponential(course["round"].to_numpy(), run).r_squared for run in course.to_numpy()]
    explained = xr.DataArray(fits, dims="replication")
    yield claim(
        "susceptibility falls exponentially", "exponential", "R² of the fit", explained, read_as(low=1 - FEW)
    )
    settled = (abs(course - last) <= FEW * abs(first - last)).idxmax("round")
    measure = f"first round by which {1 - FEW:.0%} of the fall is over"
    note = "The range is what rounds to 20."
    yield claim(
        "susceptibility settles after about 20 rounds", "about 20", measure, settled, read_as(15, 25), note
    )


def _of_peers(runs: xr.Dataset) -> Iterator[Claim]:
    results = {
        "mean_donation": "the mean donation",
        "donation_histogram": "each bin's share of donations",
        "final_susceptibility": "the mean susceptibility",
        "susceptibility_histogram": "each bin's share of susceptibilities",
    }
    for result, what in results.items():
        change = contrast(runs[result], {"peers": 2}).drop_sel(peers=2)
        statement = f"Q from 2 to 5 leaves {what} essentially unchanged."
        measure = "change from Q = 2, in each cell of the grid"
        claim = Claim("Assumption IV", statement, "unchanged", measure, change, _SAME, "points")
        in_best_cell = judge(claim._replace(sample=change.sel(BEST_CELL))).verdict
        yield claim._replace(note=f"In the best cell alone: {in_best_cell}.")
