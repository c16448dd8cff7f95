"""From a seed to each run's key."""

from typing import Any

import jax
import numpy as np
from jax import Array

from jaxsim.checks import check_seed, whole_number


def run_key(seed: int, replication: int, point: int | None = None) -> Array:
    """Return the key of one run of a sweep, to repeat it with `init` and `step`.

    Split it in two: the first half goes to `init`, and the second is split into one key a round. `point` is
    the run's position in the flattened design. Under shared draws, every point has the key of the first.
    """
    identity = [
        whole_number("point", 0 if point is None else point, 0, 2**31 - 1),
        check_seed(seed),
        whole_number("replication", replication, 0, 2**31 - 1),
    ]
    return key_of(np.array(identity, np.uint32))


def key_of(identity: Any) -> Array:
    """`identity` is uint32[3]: a point, a seed and a replication."""
    return jax.random.fold_in(jax.random.wrap_key_data(identity[:2], impl="threefry2x32"), identity[2])
