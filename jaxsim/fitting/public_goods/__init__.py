"""Fitting the public goods model by maximum likelihood."""

from jaxsim.fitting.public_goods.coordinates import FREE
from jaxsim.fitting.public_goods.estimation import DESIGN, fit_public_goods
from jaxsim.fitting.public_goods.report import PublicGoodsFit

__all__ = ["DESIGN", "FREE", "PublicGoodsFit", "fit_public_goods"]
