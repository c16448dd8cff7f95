"""Figures of sweeps. Each function takes a dataset, returns matplotlib objects and never calls `show`."""

from jaxsim.plot.style import save

__all__ = ["save"]
