"""The words that rules are written in: pairing, hearing and counting."""

from jaxsim.population.agents import look_up, with_traits
from jaxsim.population.counting import count, histogram, share_to_count
from jaxsim.population.hearing import Heard, hear_contacts, hear_neighbours, hear_next, links, others
from jaxsim.population.network import Network
from jaxsim.population.pairs import Pairs, pair
from jaxsim.population.rewriting import transition

__all__ = [
    "Heard",
    "Network",
    "Pairs",
    "count",
    "hear_contacts",
    "hear_neighbours",
    "hear_next",
    "histogram",
    "links",
    "look_up",
    "others",
    "pair",
    "share_to_count",
    "transition",
    "with_traits",
]
