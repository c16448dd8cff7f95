"""Space-filling tables of points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxsim.checks import check_seed, whole_number
from jaxsim.errors import InputError

Bounds = Mapping[str, tuple[float, float] | range]

MAX_SAMPLES = 2**24


def latin_hypercube(bounds: Bounds, samples: int, *, seed: int = 0) -> pd.DataFrame:
    """Sample points so that each field has one in each of `samples` equal parts of its bounds.

    Bounds are (low, high), or a `range` of whole numbers that are each as likely.

    >>> latin_hypercube({"tremble": (0, 0.2), "memory": (1, 10)}, 50).shape
    (50, 2)
    """
    from scipy.stats import qmc

    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return scaled(qmc.LatinHypercube(_dimensions(bounds), rng=check_seed(seed)).random(samples), bounds)


def sobol(bounds: Bounds, samples: int, *, seed: int = 0) -> pd.DataFrame:
    """Take the first points of a scrambled Sobol sequence. They are most even at a power of 2."""
    return scaled(unit_sobol(_dimensions(bounds), samples, check_seed(seed)), bounds)


def unit_sobol(dimensions: int, samples: int, seed: int) -> np.ndarray:
    from scipy.stats import qmc

    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return qmc.Sobol(dimensions, rng=seed).random_base2((samples - 1).bit_length())[:samples]


def scaled(unit_points: np.ndarray, bounds: Bounds) -> pd.DataFrame:
    low, high = corners(bounds).to_numpy()
    points = pd.DataFrame(low + unit_points * (high - low), columns=list(bounds))
    for (name, whole), unit in zip(bounds.items(), unit_points.T, strict=True):
        if isinstance(whole, range):
            points[name] = whole.start + whole.step * np.minimum(
                (unit * len(whole)).astype(int), len(whole) - 1
            )
    return points


def corners(bounds: Bounds) -> pd.DataFrame:
    """The checked bounds, as a row of lows and a row of highs."""
    if not isinstance(bounds, Mapping) or not bounds:
        raise InputError("bounds must map at least one field to its (low, high)")
    return pd.DataFrame({name: _checked(name, pair) for name, pair in bounds.items()})


def _dimensions(bounds: Bounds) -> int:
    return corners(bounds).shape[1]


def _checked(name: str, pair: Any) -> np.ndarray:
    ends = np.asarray(sorted([*pair[:1], *pair[1:][-1:]]) if isinstance(pair, range) else pair)
    if (
        ends.shape != (2,)
        or ends.dtype.kind not in "iuf"
        or not (np.isfinite(ends).all() and ends[0] < ends[1])
    ):
        raise InputError(
            f"the bounds of {name} must be two finite numbers, low then high, or a range; got {pair}"
        )
    return ends.astype(float)
