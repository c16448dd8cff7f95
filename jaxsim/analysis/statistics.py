"""Means and their errors, always across replications, which are independent even where points share draws."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import optimize, special

from jaxsim.analysis.selection import across, select
from jaxsim.errors import InputError
from jaxsim.sweeps.moments import STATISTICS


class Estimate(NamedTuple):
    """Each field has a value for each point."""

    mean: xr.DataArray
    sd: xr.DataArray  # between runs; NaN for fewer than two
    runs: xr.DataArray  # how many were finite

    @property
    def error(self) -> xr.DataArray:
        """The standard error of the mean."""
        return self.sd / self.runs**0.5

    def margin(self, confidence: float = 0.95) -> xr.DataArray:
        """Half the width of Student's confidence interval for the mean."""
        return self.error * special.stdtrit(self.runs - 1, (1 + confidence) / 2)

    def as_summary(self) -> xr.DataArray:
        parts = xr.broadcast(*(getattr(self, statistic) for statistic in STATISTICS))
        return xr.concat(parts, "statistic", coords="minimal").assign_coords(statistic=list(STATISTICS))


def estimate(values: xr.DataArray) -> Estimate:
    """Reduce a result across `replication`, leaving out NaN and infinite values, or read its summary.

    >>> summary = estimate(xr.DataArray([1, 3, np.nan], dims="replication"))
    >>> summary.mean.item(), summary.error.item(), summary.runs.item()
    (2.0, 1.0, 2)
    """
    if across(values) == "statistic":
        mean, sd, runs = (
            select(values, {"statistic": name}).drop_vars("statistic") for name in Estimate._fields
        )
        return Estimate(mean, sd, runs.fillna(0).astype(int))
    if "replication" not in values.dims:
        raise InputError("a mean and its error need the dimension replication, or a summary's statistic")
    values = values.astype(float)
    values = values.where(np.isfinite(values))
    runs = values.count("replication")
    mean = values.sum("replication") / runs.where(runs > 0)
    variance = ((values - mean) ** 2).sum("replication") / (runs.where(runs > 1) - 1)
    return Estimate(mean, variance**0.5, runs)


def contrast(
    values: xr.DataArray, baseline: Mapping[str, Any], *, shared_draws: bool | None = None
) -> xr.DataArray:
    """Each run minus the run of the same replication at the baseline. Other axes are matched by value.

    Its `estimate` is right whether or not the points share their draws. A summary has no runs to pair, so it
    needs the sweep's `shared_draws`. It gives the summary of the difference, whose error is NaN unless the
    two sides are independent.
    """
    reference = select(values, baseline)
    if any(reference[name].dims for name in baseline):
        raise InputError(f"several points match the baseline {dict(baseline)}; name more of its fields")
    if across(values) == "replication":
        return values.astype(float) - reference.reset_coords(drop=True).astype(float)
    if shared_draws is None:
        raise InputError("a summary has no runs to pair; give contrast shared_draws=summary.shared_draws")

    here, there = estimate(values), estimate(reference.reset_coords(drop=True))
    runs = here.runs.clip(max=there.runs)  # the smaller sample's degrees of freedom, which errs wide
    sd = ((here.error**2 + there.error**2) * runs) ** 0.5
    within_run = values.dims[values.dims.index("statistic") :]
    if shared_draws or any(dim in within_run for name in baseline for dim in values[name].dims):
        sd = sd * np.nan
    else:  # the baseline minus itself is exactly 0
        sd = sd.where(sum(values[name] != reference[name].item() for name in baseline), 0)
    return Estimate(here.mean - there.mean, sd, runs).as_summary().transpose(*values.dims)


class Exponential(NamedTuple):
    """start · exp(−rate · t)"""

    start: float
    rate: float
    r_squared: float

    def __call__(self, time: np.ndarray) -> np.ndarray:
        return self.start * np.exp(-self.rate * time)


def fit_exponential(time: np.ndarray, values: np.ndarray) -> Exponential:
    """Least squares on the values themselves: on their logarithms, the tail near zero would decide the fit.

    >>> time = np.arange(20)
    >>> np.round(fit_exponential(time, 2 * np.exp(-time / 4)), 6).tolist()
    [2.0, 0.25, 1.0]
    """
    finite = np.isfinite(values)
    time, values = np.asarray(time, float)[finite], np.asarray(values, float)[finite]
    if len(values) < 3:
        raise InputError(f"an exponential fit needs at least 3 finite values; got {len(values)}")
    unit = np.abs(values).max() or 1.0  # so that the solver's tolerances suit values of any size
    best = optimize.least_squares(
        lambda guess: guess[0] * np.exp(-guess[1] * time) - values / unit, [values[0] / unit, 0]
    )
    explained = 1 - np.mean((best.fun * unit) ** 2) / values.var() if np.ptp(values) else np.nan
    return Exponential(float(best.x[0] * unit), float(best.x[1]), float(explained))
