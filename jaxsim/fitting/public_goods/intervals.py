"""Bootstrap draws that resample whole groups, and intervals from them."""

from collections.abc import Callable, Iterator, Sequence

import jax
import numpy as np
from scipy import optimize, special

from jaxsim.fitting.public_goods.coordinates import MARGIN
from jaxsim.fitting.public_goods.panel import Panel
from jaxsim.fitting.public_goods.ridges import LIKELIHOOD_DROP
from jaxsim.fitting.public_goods.search import Surface
from jaxsim.fitting.result import TAIL

FEW_GROUPS = 10
_AS_GOOD_AS_INFINITE = 1e5  # rounds' worth of observations


def bootstrap(
    surface: Surface, top: np.ndarray, draws: int, random: np.random.Generator, advance: Callable[[int], None]
) -> np.ndarray:
    """float[draws, values]: the estimates of resampled experiments."""
    refit = (_by_climbing if surface.quick else _by_quadratic)(surface, top)
    values = []
    for _, weights in zip(range(draws), _weights(surface.panel, random), strict=False):
        values.append(surface.box.settled_values(refit(weights)))
        advance(1)
    return np.array(values)


def intervals(
    surface: Surface, best: np.ndarray, draws: np.ndarray, ridge_ends: Sequence[np.ndarray]
) -> np.ndarray:
    """float[free values, 2]: percentiles of the draws, widened for few groups, on a ridge and at a bound."""
    groups, tail = surface.panel.groups, TAIL
    if groups >= FEW_GROUPS:  # what Student's t and the divisor n − 1 do for a mean
        tail = special.ndtr(special.stdtrit(groups - 1, TAIL) * np.sqrt(groups / (groups - 1)))
    rank = max(0, round(tail * (len(draws) + 1)) - 1)
    ends = np.sort(draws, 0)[[rank, -1 - rank]]
    ends = np.sort(np.vstack([ends, best, *ridge_ends]), 0)[[0, -1]]
    floor = surface.log_likelihood(best) - LIKELIHOOD_DROP
    return np.array(
        [
            [_widened(surface, best, floor, name, ends[upward, place], upward) for upward in (0, 1)]
            for name, place in surface.box.places.items()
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
    scale = surface.scale(top, probes=50)
    return lambda weights: surface.climb(top, scale, jax.device_put(weights), gain=1e-4)[1]


def _by_quadratic(surface: Surface, top: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """With much data the top is a paraboloid, and a resample only tilts it: its top needs no climb."""
    moving = surface.box.moving
    curvature, scores = surface.curvature_and_scores(top)
    scale = 1 / np.sqrt(np.abs(curvature.diagonal()) + 1)
    roots, axes = np.linalg.eigh(curvature * np.outer(scale, scale))
    roots = np.sqrt(np.abs(roots).clip(1e-6))
    room = (MARGIN - top[moving]) / scale, (1 - MARGIN - top[moving]) / scale
    # Away from a bound, a slope at the top is one side of a kink, and leads nowhere.
    slope = np.where(np.abs(top[moving] - 0.5) > 0.5 - 2 * MARGIN, scores.sum(1), 0)

    def refit(weights: np.ndarray) -> np.ndarray:
        tilt = (slope + scores @ (weights - 1)) * scale
        point = top.copy()
        point[moving] += scale * optimize.lsq_linear((axes * roots).T, tilt @ axes / roots, room, "bvls").x
        return point.clip(MARGIN, 1 - MARGIN)

    return refit


def _widened(surface: Surface, best: np.ndarray, floor: float, name: str, end: float, upward: int) -> float:
    """Move an interval's end out to where a likelihood-ratio test, the other values held, rejects.

    If nobody cooperates, no resample has a cooperator either, and percentiles alone would say 0 to 0.
    """
    box, size = surface.box, surface.box.model.agents
    place = box.places[name]
    low, high = box.limits[place]
    other = {"free_riders": "cooperators", "cooperators": "free_riders"}.get(name)
    taken = getattr(box.model, other) if other and other not in box.places else 0
    limit = high - taken if upward else low
    if high == np.inf and upward and end > _AS_GOOD_AS_INFINITE * size:
        return np.inf
    if end >= limit if upward else end <= limit:
        return end

    def value(step: float) -> float:
        return size * step / (1 - step) if high == np.inf else low + step * (high - low)

    def step_of(value: float) -> float:
        step = 1 - size / (size + value) if high == np.inf else (value - low) / (high - low)
        return float(np.clip(step, MARGIN, 1 - MARGIN))

    def slack(step: float) -> float:
        values = best.copy()
        values[place] = value(step)
        if other in box.places:  # the two shares cannot sum to more than 1
            values[box.places[other]] = min(best[box.places[other]], 1 - values[place])
        return np.fmax(surface.log_likelihood(values) - floor, -1e6)

    if slack(step_of(end)) <= 0:
        return end
    if slack(step_of(limit)) >= 0:
        return limit
    return value(optimize.brentq(slack, step_of(end), step_of(limit), xtol=1e-8, rtol=1e-4))
