"""Ridges of the likelihood: directions in which a field has no effect, or others make up for it."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, special

from jaxsim.fitting.public_goods.search import Surface
from jaxsim.fitting.result import TAIL

LIKELIHOOD_DROP = special.ndtri(TAIL) ** 2 / 2


def ridge_ends(surface: Surface, top: np.ndarray, everywhere: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """Values that fit about as well as the best, and bool[values]: which ones the data cannot tell.

    On a ridge, each resample's climb stops near its start. A pull so gentle that it can never outweigh a
    significant loss of likelihood slides along it. Unless `everywhere`, only flat directions are tried.
    """
    box, best = surface.box, surface.box.settled_values(top)
    ends, untold = [], np.zeros(len(best), bool)
    for end, is_level in _slides(surface, top, everywhere) if box.moving.any() else ():
        ends.append(box.settled_values(end))
        if is_level:
            span = np.diff(box.limits)[:, 0]
            span = np.where(np.isfinite(span), span, np.maximum(np.minimum(best, ends[-1]), 0.01))
            untold |= ~np.isclose(ends[-1], best, rtol=0, atol=0.02 * np.nan_to_num(span))
    return ends, untold


def _slides(surface: Surface, top: np.ndarray, everywhere: bool) -> Iterator[tuple[np.ndarray, bool]]:
    flat = _flat_coordinates(surface.sample, top)
    if not (everywhere or flat.any()):
        return
    scale, height = surface.scale(top), surface.height(top)[0]
    for axis in np.eye(len(flat))[flat | everywhere]:
        for pull in (-LIKELIHOOD_DROP * axis, LIKELIHOOD_DROP * axis):
            tilted, end = surface.climb(top, scale, gain=1e-7, pull=pull)
            work = pull @ (end - top)[surface.box.moving]
            loss = height - tilted + pull @ end[surface.box.moving]
            # On a round top, half of the pull's work goes into lost likelihood. On a level ridge, none does.
            yield end, bool(flat @ axis) and work > 0.01 and loss < work / 10


def _flat_coordinates(surface: Surface, top: np.ndarray) -> np.ndarray:
    """Which moving coordinates take part in a direction that changes nobody's likelihood."""
    moving = surface.box.moving
    slopes = surface.probes(top, moving.sum() + 2)
    slopes = np.vstack([slopes, (np.arange(len(top)) < surface.box.levels)[moving]])  # the shape's idle scale
    sizes = np.linalg.norm(slopes, axis=0)
    return (np.abs(linalg.null_space(slopes / (sizes + 1e-2), 1e-7)) > 1e-4).any(1) | (sizes < 1e-6)
