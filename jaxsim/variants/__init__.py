"""The extensions that the papers propose in words. The equations are ours, not the authors'."""

from jaxsim.variants.dictator import Coevolving, Heterogeneous, Homophily, PersonalNorms, Subsidy
from jaxsim.variants.public_goods import LocalView, SharedSample

__all__ = [
    "Coevolving",
    "Heterogeneous",
    "Homophily",
    "LocalView",
    "PersonalNorms",
    "SharedSample",
    "Subsidy",
]
