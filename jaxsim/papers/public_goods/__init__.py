"""Pereda's paper on herding in a public goods game."""

from jaxsim.papers.paper import Paper
from jaxsim.papers.public_goods import claims, experiments, figures

PAPER = Paper(
    "Public goods",
    "Pereda, “Herd Behaviour in Public Goods Games”, arXiv 2401.08428; "
    "code and runs at github.com/mpereda/Herding_in_PGG.",
    "Polarisation is the share of agents who give all or nothing, in round 14 unless a figure shows "
    "rounds. The paper's text gives models C and D 6% free riders and 5% cooperators. The published code "
    "and runs keep 6 and 5 agents when the group grows to 1,000, so both ways are run here. The code also "
    "rescales the belief after each round (memory = 1), while the text reads as if it adds up (memory = "
    "∞). Cluster sizes vary widely from one set of 100 runs to the next, so most claims about them are not "
    "testable.",
    experiments.run,
    claims.claims,
    figures.exhibits,
    browsed=("tremble",),
)
