"""When a point has had enough replications.

Points are judged only at fixed numbers of replications, so nothing depends on how the work was divided.
"""

import math
import numbers
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from jaxsim.errors import InputError, unknown
from jaxsim.sweeps.moments import STATISTICS, statistics

STEP = 64  # every check is at a multiple of this
CHECKS = tuple(STEP * factor * 2**power for power in range(24) for factor in (2, 3))
# A spread that rests on a few rare values is often far too small, and stopping just then would spoil the
# intervals. So the squared deviations must add up to 30 of the largest, and the errors must meet their target
# even with 4 more of it.
_LEAST_EXTREMES, _FURTHER_EXTREMES = 30, 4
_SLACK = 1 + 1e-9  # whole-number results can meet a target exactly, where rounding must not decide


def checked_targets(precision: Any, results: Collection[str]) -> dict[str, float]:
    if not isinstance(precision, Mapping) or not precision:
        raise InputError(f"precision must be a dict of results and their standard errors; got {precision!r}")
    for name, error in precision.items():
        if name not in results:
            raise unknown("recorded result", name, results)
        if isinstance(error, bool) or not isinstance(error, numbers.Real) or not 0 < float(error) < math.inf:
            raise InputError(f"the precision of {name} must be a positive standard error; got {error!r}")
    return {name: float(precision[name]) for name in sorted(precision)}


def stages(replications: int) -> Iterator[int]:
    """The number of replications at the end of each stage."""
    yield from (check for check in CHECKS if check < replications)
    yield replications


def is_precise(moments: Mapping[str, np.ndarray], targets: Mapping[str, float], wary: bool = False) -> Any:
    """For each point, whether each result has shown a spread, and all its values' errors meet the target."""
    precise = np.True_
    for name, target in targets.items():
        count, mean, squares, highest, minus_lowest = moments[name].reshape(*moments[name].shape[:2], -1)
        extreme = np.where(wary & (count > 0), np.maximum(highest - mean, minus_lowest + mean), 0) ** 2
        padded = statistics(np.stack([count, mean, squares + _FURTHER_EXTREMES * extreme]), 0)
        # A value that no run has, such as a round after all have ended, has no error to wait for.
        is_met = (padded[STATISTICS.index("error")] <= target * _SLACK) | (count == 0)
        is_widest = squares * _SLACK >= squares.max(-1, keepdims=True)
        has_spread = is_widest & (squares * _SLACK > _LEAST_EXTREMES * extreme)
        precise = precise & is_met.all(-1) & has_spread.any(-1)
    return precise


def may_stop(moments: Mapping[str, np.ndarray], targets: Mapping[str, float], replications: int) -> Any:
    return is_precise(moments, targets, wary=True) & (replications in CHECKS)
