"""Bootstrap draws that resample whole groups, and intervals from them."""

from collections.abc import Callable, Iterator

import jax
import numpy as np
from scipy import optimize, special

from jaxsim.fitting.coordinates import MARGIN, SCALARS
from jaxsim.fitting.panel import Panel
from jaxsim.fitting.result import TAIL
from jaxsim.fitting.search import QUICK_DECISIONS, Surface

FEW_GROUPS = 10
_AS_GOOD_AS_INFINITE = 1e5  # rounds' worth of observations
_LIKELIHOOD_DROP = special.ndtri(TAIL) ** 2 / 2


def bootstrap(
    surface: Surface, top: np.ndarray, draws: int, random: np.random.Generator, advance: Callable[[int], None]
) -> np.ndarray:
    """float[draws, values]: the estimates of resampled experiments."""
    refit = (_by_climbing if surface.decisions <= QUICK_DECISIONS else _by_quadratic)(surface, top)
    points = np.empty((draws, len(top)))
    for draw, weights in zip(range(draws), _weights(surface.panel, random), strict=False):
        points[draw] = refit(weights)
        advance(1)
    return surface.box.settled_values(points)


def intervals(surface: Surface, top: np.ndarray, best: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """float[free values, 2]: percentiles of the draws, widened for few groups, on a ridge and at a bound."""
    groups, tail = surface.panel.groups, TAIL
    if groups >= FEW_GROUPS:  # what Student's t and the divisor n − 1 do for a mean
        tail = special.ndtr(special.stdtrit(groups - 1, TAIL) * np.sqrt(groups / (groups - 1)))
    rank = max(0, round(tail * (len(draws) + 1)) - 1)
    ends = np.sort(draws, 0)[[rank, -1 - rank]]
    ends = np.sort(np.vstack([ends, best, *_ridge_ends(surface, top)]), 0)[[0, -1]]
    floor = surface.log_likelihood(best) - _LIKELIHOOD_DROP
    return np.array(
        [
            [_widened(surface, best, floor, place, ends[upward, place], bool(upward)) for upward in (0, 1)]
            for place in surface.box.names.values()
        ]
    )


def _weights(panel: Panel, random: np.random.Generator) -> Iterator[np.ndarray]:
    """How often each person is drawn. A few groups show little of their spread, so people are drawn too."""

    def resampled(size: int) -> np.ndarray:
        return np.bincount(random.integers(size, size=size), minlength=size).astype(float)

    while True:
        weights = resampled(panel.groups)[panel.group]
        if panel.groups < FEW_GROUPS:
            weights *= np.concatenate([resampled(size) for size in np.bincount(panel.group)])
        yield weights


def _by_climbing(surface: Surface, top: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    scale = surface.scale(top)
    return lambda weights: surface.climb(top, scale, jax.device_put(weights), gain=1e-4)[1]


def _by_quadratic(surface: Surface, top: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """With much data the top is a paraboloid, and a resample only tilts it: its top needs no climb."""
    moving, scale = surface.box.moving, surface.scale(top)
    slope = surface.height(top)[1][moving] * scale
    scores = surface.scores(top) * scale[:, None]
    # Steps of a standard error, since a smaller one would take a kink for curvature.
    signs = np.where(top[moving] < 0.5, 1, -1)[:, None]
    nearby = (top + signs * scale[:, None] * np.eye(len(top))[moving]).clip(MARGIN, 1 - MARGIN)
    curvature = (slope - [surface.height(point)[1][moving] * scale for point in nearby]) * signs
    roots, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    roots = np.sqrt(np.abs(roots).clip(1e-6))
    room = (MARGIN - top[moving]) / scale, (1 - MARGIN - top[moving]) / scale

    def refit(weights: np.ndarray) -> np.ndarray:
        tilt = slope + scores @ (weights - 1)
        point = top.copy()
        point[moving] += scale * optimize.lsq_linear((axes * roots).T, tilt @ axes / roots, room, "bvls").x
        return point.clip(MARGIN, 1 - MARGIN)

    return refit


def _ridge_ends(surface: Surface, top: np.ndarray) -> Iterator[np.ndarray]:
    """Values that fit about as well as the best, however far away.

    Where one field can make up for another, each resample's climb stops near its start. A pull so gentle
    that it can never outweigh a significant loss of likelihood slides along such a ridge.
    """
    if surface.decisions > QUICK_DECISIONS and len(surface.panel.choices) > 2:
        return  # that much data from three rounds tells the fields apart
    scale = surface.scale(top)
    for direction in np.eye(len(top))[surface.box.moving]:
        for pull in (-_LIKELIHOOD_DROP, _LIKELIHOOD_DROP):
            yield surface.box.settled_values(surface.climb(top, scale, gain=1e-7, pull=pull * direction)[1])


def _widened(surface: Surface, best: np.ndarray, floor: float, place: int, end: float, upward: bool) -> float:
    """Move an interval's end out to where a likelihood-ratio test, the other values held, rejects.

    If nobody cooperates, no resample has a cooperator either, and percentiles alone would say 0 to 0.
    """
    name = SCALARS[place - surface.box.levels] if place >= surface.box.levels else "prior"
    size, unbounded = surface.box.model.agents, name in ("prior", "memory")
    other, other_name = {"free_riders": (-3, "cooperators"), "cooperators": (-4, "free_riders")}.get(
        name, (0, "")
    )
    taken = best[other] if other_name and other_name not in surface.box.free else 0
    limit = (np.inf if unbounded else 1 - taken) if upward else 0
    if unbounded and upward and end > _AS_GOOD_AS_INFINITE * size:
        return np.inf
    if end >= limit if upward else end <= limit:
        return end

    def value(step: float) -> float:
        return size * step / (1 - step) if unbounded else step

    def step_of(value: float) -> float:
        return float(np.clip(1 - size / (size + value) if unbounded else value, MARGIN, 1 - MARGIN))

    def slack(step: float) -> float:
        values = best.copy()
        values[place] = value(step)
        if other_name:  # the two shares cannot sum to more than 1
            values[other] = min(best[other], 1 - values[place])
        return max(surface.log_likelihood(values) - floor, -1e6)

    if slack(step_of(end)) <= 0:
        return end
    if slack(step_of(limit)) >= 0:
        return limit
    return value(optimize.brentq(slack, step_of(end), step_of(limit), xtol=1e-8, rtol=1e-4))
