"""A paper's claim, and the one rule by which all are judged."""

import math
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from jaxsim.analysis.statistics import estimate
from jaxsim.plot.labels import short_forms

HOLDS, TOO_CLOSE, FAILS = VERDICTS = ("holds", "too close to call", "does not hold")
NOT_TESTABLE = "not testable"  # no verdict, and so in no tally
ERRORS = 3
_CONFIDENCE = special.erf(ERRORS / math.sqrt(2))

# How the papers' words become ranges. Shares are of the endowment or of the agents.
CLOSE = 0.10  # "close to", "around"; a larger gap is "much"
NEGLIGIBLE = 0.01  # "negligible", "essentially unchanged"
FEW = 0.05  # "almost none", "near zero"; more is "non-trivial"
MOST = 0.5
WIDEST = 2 * CLOSE  # of a range that tests a number: a wider one asks for less than "close to" does

RULE = (
    f"Each claim allows a range. It holds if our mean, give or take {ERRORS} standard errors, lies inside "
    "the range, and does not hold if it lies outside. Otherwise it is too close to call. Errors are taken "
    "across replications and paired for differences, with Student's correction for few replications. A "
    "claim about several cells must hold in each, and the table shows the least favourable. A number from "
    f"a paper allows its rounding plus {ERRORS} standard errors of a study of the paper's size. If that "
    f"range spans more than {100 * WIDEST:g} points between 0 and 100%, the check can hardly fail: unless it "
    "fails even so, the claim is not testable, and is left out of the tally."
)
READINGS = (
    "† The paper gives words or no cut-off here, so the range is our reading, and another reading may give "
    f"another verdict. We read “close to” as within {100 * CLOSE:g} points and “much” as more; “negligible” "
    f"as under {100 * NEGLIGIBLE:g} point; “almost none” and “near zero” as under {FEW:.0%} and "
    "“non-trivial” as more; “most” as over half."
)

Unit = Literal["%", "points", ""]


class Allowed(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    is_our_reading: bool = False


POSITIVE = Allowed(low=0)


def read_as(low: float = -math.inf, high: float = math.inf) -> Allowed:
    """A range that stands for a paper's words."""
    return Allowed(low, high, is_our_reading=True)


def reported(value: float, last_digit: float, sample: xr.DataArray, their_runs: int) -> Allowed:
    """The range of true values from which a mean of `their_runs` runs could have been printed as `value`."""
    reach = last_digit / 2 + ERRORS * estimate(sample).sd.item() / math.sqrt(their_runs)
    return Allowed(value - reach, value + reach)


class Claim(NamedTuple):
    where: str  # in the paper
    statement: str
    published: str
    measure: str  # what `sample` holds
    sample: xr.DataArray  # over replication, and over the cells that the claim covers
    allowed: Allowed
    unit: Unit = "%"
    note: str = ""


class Finding(NamedTuple):
    claim: Claim
    verdict: str
    mean: float
    error: float
    replications: int
    cell: str  # the least favourable, if there are several


def judge(claim: Claim) -> Finding:
    summary, (low, high, _) = estimate(claim.sample), claim.allowed
    means = summary.mean.to_numpy().ravel()
    slack = np.minimum(means - low, high - means)
    margin = summary.margin(_CONFIDENCE).to_numpy().ravel()
    verdicts = np.select([slack > margin, slack <= -margin], [0, 2], 1)  # places in VERDICTS
    covered = np.flatnonzero(summary.runs.to_numpy().ravel())  # a claim leaves cells out by making them NaN
    worst = covered[np.lexsort([slack[covered], -verdicts[covered]])[0]] if covered.size else 0
    position = dict(zip(summary.mean.dims, np.unravel_index(worst, summary.mean.shape), strict=True))
    mean = summary.mean[position]
    cell = ", ".join(f"{name} = {short_forms([mean[name].item()])[0]}" for name in position)
    verdict = VERDICTS[verdicts[worst]]
    return Finding(
        claim,
        NOT_TESTABLE if verdict != FAILS and _can_hardly_fail(claim) else verdict,
        mean.item(),
        summary.error[position].item(),
        summary.runs[position].item(),
        f"least favourable of {covered.size}: {cell}" if position else "",
    )


def _can_hardly_fail(claim: Claim) -> bool:
    low, high, is_our_reading = claim.allowed
    is_number = claim.unit == "%" and not is_our_reading and math.isfinite(high - low)
    return is_number and min(high, 1) - max(low, 0) > WIDEST


def tally(findings: list[Finding]) -> dict[str, str]:
    """Each verdict with its count among the testable claims, in words, then how many were left out."""
    verdicts = [finding.verdict for finding in findings]
    counts = {verdict: f"{verdict}: {verdicts.count(verdict)}" for verdict in VERDICTS}
    left_out = verdicts.count(NOT_TESTABLE)
    return counts | ({NOT_TESTABLE: f"{left_out} more left out as {NOT_TESTABLE}"} if left_out else {})


def with_error(mean: float, error: float, unit: Unit = "") -> str:
    """A mean and its standard error, to the error's second digit.

    >>> with_error(0.32561, 0.00052, "%"), with_error(19.94, 0.123)
    ('32.561 ± 0.052%', '19.94 ± 0.12')
    """
    scale = 100 if unit else 1
    decimals = int(np.clip(1 - math.floor(math.log10(error * scale)), 0, 6)) if error > 0 else 2
    return _worded(f"{mean * scale:.{decimals}f} ± {error * scale:.{decimals}f}", unit)


def mean_text(sample: xr.DataArray, unit: Unit = "") -> str:
    """The mean of one point's replications, with its standard error."""
    summary = estimate(sample)
    return with_error(summary.mean.item(), summary.error.item(), unit)


def range_text(allowed: Allowed, unit: Unit) -> str:
    """
    >>> range_text(Allowed(0.3, 0.4), "%"), range_text(POSITIVE, "points")
    ('30 to 40%', 'above 0 points')
    """
    low, high = (f"{bound * (100 if unit else 1):.3g}" for bound in allowed[:2])
    if allowed.high == math.inf or (unit == "%" and allowed.high > 1):
        return _worded(f"above {low}", unit)
    is_open = allowed.low == -math.inf or (unit == "%" and allowed.low < 0)
    return _worded(f"below {high}" if is_open else f"{low} to {high}", unit)


def _worded(numbers: str, unit: Unit) -> str:
    return numbers.replace("-", "−") + {"points": " point" if numbers.endswith(" 1") else " points"}.get(
        unit, unit
    )
