"""Random draws that are fast under `vmap`, and the same on every device.

Each function takes a key and a `stream`: a number from 1, or a name. Different streams of one key are
independent of each other and of anything that `jax.random` makes from that key, so a round needs no key
splitting. The built-in models' streams are named after their class, as in "Dictator.pairs".
"""

from jaxsim.draws.bits import below, normal_pair, uniform
from jaxsim.draws.counts import MAX_TRIALS, choice, multinomial, multinomials
from jaxsim.draws.permutations import invert, shuffle
from jaxsim.draws.rounding import ordered_sum, times

# Raise this whenever a key would give other numbers, here or in a model's use of the streams.
DRAWS_VERSION = 2

__all__ = [
    "DRAWS_VERSION",
    "MAX_TRIALS",
    "below",
    "choice",
    "invert",
    "multinomial",
    "multinomials",
    "normal_pair",
    "ordered_sum",
    "shuffle",
    "times",
    "uniform",
]
