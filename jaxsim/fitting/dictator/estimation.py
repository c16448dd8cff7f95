"""Approximate Bayesian computation: keep the runs nearest to the data, and check what they predict."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from jaxsim.checks import whole_number
from jaxsim.errors import InputError
from jaxsim.experiments import Donations
from jaxsim.fitting.dictator.simulation import BLOCK, bin_starts, simulate
from jaxsim.fitting.fields import Bounds, checked_bounds, free_fields, require_one_model
from jaxsim.fitting.result import LOOSE, MOST_DRAWS, PRESSED, TAIL, Fit
from jaxsim.models.dictator import PAPER_GRID, Dictator
from jaxsim.sweeps.progress import progress_bar

FREE = (*PAPER_GRID, "free_riders")
_RUNS, _LEAST_RUNS, _MOST_RUNS = 100_000, 500, 10_000_000
_REPLICATES = 4 * BLOCK
_MISFIT_P = 0.01


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DictatorFit(Fit):
    """An approximate posterior in `draws`, and a check of the fitted model against the data."""

    model: Dictator
    data: Donations
    runs: int
    # By amount or range of amounts, `from` and `to` as shares: the share of dictators in the `data`, and the
    # mean (`model`) and 95% range (`low`, `high`) of that share in experiments simulated from the draws.
    histogram: pd.DataFrame
    p_value: float  # how often such an experiment lies as far from their mean as the data does

    TABLES: ClassVar = (*Fit.TABLES, "histogram")

    @property
    def misfit(self) -> bool:
        """Whether the data is unlike what the fitted model gives."""
        return self.p_value < _MISFIT_P

    @property
    def verdict(self) -> str:
        chance = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        return (
            f"The model {'does not reproduce' if self.misfit else 'is consistent with'} the data ({chance})"
        )

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield repr(self.data)
        yield f"Medians and 95% intervals of the {len(self.draws):,} nearest of {self.runs:,} simulated runs."
        yield self.estimates
        yield from self._held_fields(Dictator)
        table = self.histogram
        outside = np.select(
            [table.data > table.high, table.data < table.low], ["more people", "fewer people"], ""
        )
        yield "Share of dictators who give each share of the endowment, with the model's 95% range:"
        yield table.drop(columns=["from", "to"]).map("{:.1%}".format).assign(note=outside)
        piles = table[(table["from"] == table["to"]) & table["from"].isin([0, 0.5, 1])]
        shares = "; ".join(
            f"at {row.Index}, {row.data:.1%} against {row.model:.1%}" for row in piles.itertuples()
        )
        yield f"{self.verdict}. People against model: {shares}." + self.misfit * (
            " The estimates say only where the model comes nearest, and their intervals are no measure of "
            "these people's traits."
        )


def fit_dictator(
    model: Dictator,
    data: Any,
    fixed: Collection[str],
    bounds: Bounds | None,
    draws: int | None,
    runs: int | None,
    seed: int,
    progress: bool | None,
) -> DictatorFit:
    if not isinstance(data, Donations):
        raise InputError(f"a dictator model needs data from read_donations; got {type(data).__name__}")
    if data.sample_size is None:
        raise InputError(
            "the weights may be shares, so give the number of decisions as sample_size (--sample-size)"
        )
    require_one_model(model)
    bounds = dict.fromkeys(FREE, (0, 1)) if bounds is None else bounds
    if not free_fields(list(bounds), fixed):
        raise InputError("no field is left to fit")
    ranges = pd.DataFrame(checked_bounds(model, bounds, fixed), ["low", "high"]).T
    runs = _RUNS if runs is None else whole_number("runs", runs, _LEAST_RUNS, _MOST_RUNS)
    most = min(runs // 10, MOST_DRAWS)
    draws = max(50, runs // 500) if draws is None else whole_number("draws", draws, 40, most)

    random = np.random.default_rng(seed)
    points = pd.DataFrame(
        random.uniform(ranges.low, ranges.high, (runs, len(ranges))), columns=list(ranges.index)
    )
    starts = bin_starts(data)
    observed = np.add.reduceat(data.frequencies, starts)
    with progress_bar(runs + _REPLICATES, progress) as advance:
        # Cramér's distance, between cumulative shares: it knows that neighbouring amounts are alike.
        distance = np.square((simulate(model, points, data, random, advance) - observed).cumsum(1)).sum(1)
        kept = points.iloc[np.sort(np.argsort(distance, kind="stable")[:draws])].reset_index(drop=True)
        replicates = simulate(
            model, kept.iloc[random.integers(draws, size=_REPLICATES)], data, random, advance
        )

    estimates = _estimates(model, kept, ranges)
    return DictatorFit(
        dataclasses.replace(model, **estimates.estimate),
        estimates,
        kept,
        data,
        runs,
        _histogram(data, starts, observed, replicates),
        _p_value(observed, replicates, data.sample_size),
    )


def _estimates(model: Dictator, kept: pd.DataFrame, ranges: pd.DataFrame) -> pd.DataFrame:
    low, median, high = np.quantile(kept, [TAIL, 0.5, 1 - TAIL], axis=0, method="weibull")
    width = ranges.high - ranges.low
    limits = pd.DataFrame([vars(model.parameters()[name]) for name in kept], ranges.index)
    pressed = (ranges.low > limits.low) & (low - ranges.low < width / 50)
    pressed |= (ranges.high < limits.high) & (ranges.high - high < width / 50)
    notes = np.select(
        [high - low > LOOSE * width, pressed, high - low > LOOSE / 2 * width],
        ["not pinned down", PRESSED, "only loosely pinned down"],
        "",
    )
    return pd.DataFrame(
        {"estimate": median, "low": low, "high": high, "note": notes}, ranges.index.rename("field")
    )


def _histogram(
    data: Donations, starts: np.ndarray, observed: np.ndarray, replicates: np.ndarray
) -> pd.DataFrame:
    first, last = data.amounts[starts], data.amounts[np.append(starts[1:], len(data.amounts)) - 1]
    names = [f"{a:.3g}" if a == b else f"{a:.3g} to {b:.3g}" for a, b in zip(first, last, strict=True)]
    low, high = np.quantile(replicates, [TAIL, 1 - TAIL], axis=0)
    columns = {
        "from": first,
        "to": last,
        "data": observed,
        "model": replicates.mean(0),
        "low": low,
        "high": high,
    }
    return pd.DataFrame(columns, pd.Index(names, name="gift"))


def _p_value(observed: np.ndarray, replicates: np.ndarray, sample_size: int) -> float:
    """A posterior predictive check by bin, which sees a pile that cumulative shares would smooth over."""
    variance = replicates.var(0) + 1 / sample_size**2  # one person in an empty bin is not yet a misfit
    data, *simulated = (np.square(np.vstack([observed, replicates]) - replicates.mean(0)) / variance).sum(1)
    return float((1 + (simulated >= data).sum()) / (1 + len(replicates)))
