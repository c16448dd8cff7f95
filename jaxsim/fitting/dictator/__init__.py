"""Fitting the dictator model, or any subclass, by approximate Bayesian computation."""

from jaxsim.fitting.dictator.estimation import FREE, DictatorFit, fit_dictator

__all__ = ["FREE", "DictatorFit", "fit_dictator"]
