"""Random draws that are exact, fast under `vmap`, and the same on every device.

Each function takes a key and a `stream` number from 1. Different streams of one key are independent of
each other and of anything that `jax.random` makes from that key, so a round needs no key splitting.
"""

from jaxsim.draws.bits import below, normal_pair, uniform
from jaxsim.draws.counts import MAX_TRIALS, multinomial
from jaxsim.draws.permutations import invert, shuffle
from jaxsim.draws.rounding import ordered_sum, times

# Raise this whenever a key would give other numbers, here or in a model's use of the streams.
DRAWS_VERSION = 1

__all__ = [
    "DRAWS_VERSION",
    "MAX_TRIALS",
    "below",
    "invert",
    "multinomial",
    "normal_pair",
    "ordered_sum",
    "shuffle",
    "times",
    "uniform",
]
