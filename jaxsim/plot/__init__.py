"""Figures of sweeps. Each takes a dataset, returns matplotlib objects and never calls `show`."""

from jaxsim.plot.browsing import explore
from jaxsim.plot.clusters import cluster_means, dendrogram, gallery, typical_runs
from jaxsim.plot.dictator import beside_engel, decay, donation_panels, donations, susceptibilities
from jaxsim.plot.fits import (
    fit_by_level,
    fit_by_round,
    fit_comparison,
    fit_donations,
    fit_overview,
    fit_posterior,
)
from jaxsim.plot.heatmaps import heatmap
from jaxsim.plot.public_goods import contribution_panels, contributions, overview
from jaxsim.plot.results import dots, histogram, line
from jaxsim.plot.sobol_indices import sobol_indices
from jaxsim.plot.style import save
from jaxsim.plot.suitable_figures import suitable

__all__ = [
    "beside_engel",
    "cluster_means",
    "contribution_panels",
    "contributions",
    "decay",
    "dendrogram",
    "donation_panels",
    "donations",
    "dots",
    "explore",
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
