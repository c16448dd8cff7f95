"""Words that follow from a sample, by the rule that judges the papers' claims."""

import xarray as xr

from jaxsim.papers.verdicts import (
    HOLDS,
    MOST,
    NEGLIGIBLE,
    POSITIVE,
    Allowed,
    Claim,
    judge,
    mean_text,
)


def lies_in(sample: xr.DataArray, allowed: Allowed) -> bool:
    return judge(Claim("", "", "", "", sample, allowed, "")).verdict == HOLDS


def _is_negligible(change: xr.DataArray) -> bool:
    return lies_in(change, Allowed(-NEGLIGIBLE, NEGLIGIBLE))


def effect(change: xr.DataArray, what: str) -> str:
    """What a paired change of a share does to `what`."""
    for verb, size in (("raises", change), ("lowers", -change)):
        if lies_in(size, POSITIVE):
            return f"{verb} {what} by {'a negligible ' * _is_negligible(size)}{mean_text(size, 'points')}"
    return f"has no clear effect on {what} ({mean_text(change, 'points')})"


def importance(gap: xr.DataArray) -> str:
    """How much something matters that opens this gap between shares."""
    if not lies_in(gap, POSITIVE):
        return "has no clear effect on"
    if _is_negligible(gap):
        return "has a clear but negligible effect on"
    return "matters for" if lies_in(gap, Allowed(low=NEGLIGIBLE)) else "has a clear effect on"


def likeness(closed: xr.DataArray) -> str:
    """What becomes of a large group that closes this share of its gap to a small one."""
    readings = (
        (Allowed(low=2 - MOST), "overshoots the small group"),
        (Allowed(MOST, 2 - MOST), "drifts more like the small group"),
        (Allowed(high=MOST), "still drifts more like the large group"),
    )
    found = (words for allowed, words in readings if lies_in(closed, allowed))
    return f"{next(found, 'is too close to call')} ({mean_text(closed, '%')} of the way from large to small)"
