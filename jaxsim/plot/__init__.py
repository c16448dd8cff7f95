"""Figures of sweeps. Each function takes a dataset, returns matplotlib objects and never calls `show`."""

from jaxsim.plot.choice import suitable
from jaxsim.plot.clusters import dendrogram, gallery, typical_runs
from jaxsim.plot.dictator import beside_engel, decay, donation_panels, donations, susceptibilities
from jaxsim.plot.fits import (
    fit_by_level,
    fit_by_round,
    fit_comparison,
    fit_donations,
    fit_overview,
    fit_posterior,
)
from jaxsim.plot.public_goods import contribution_panels, contributions, overview
from jaxsim.plot.results import dots, heatmap, histogram, line
from jaxsim.plot.sobol_indices import sobol_indices
from jaxsim.plot.style import save

__all__ = [
    "beside_engel",
    "contribution_panels",
    "contributions",
    "decay",
    "dendrogram",
    "donation_panels",
    "donations",
    "dots",
    "fit_by_level",
    "fit_by_round",
    "fit_comparison",
    "fit_donations",
    "fit_overview",
    "fit_posterior",
    "gallery",
    "heatmap",
    "histogram",
    "line",
    "overview",
    "save",
    "sobol_indices",
    "suitable",
    "susceptibilities",
    "typical_runs",
]
