"""Castañón, Campos, Villar and Sánchez's paper on social expectations in a dictator game."""

from jaxsim.papers.dictator import claims, experiments, figures
from jaxsim.papers.paper import Paper

PAPER = Paper(
    "Dictator",
    "Castañón, Campos, Villar and Sánchez, Scientific Reports (2023), doi 10.1038/s41598-023-28659-0.",
    "The model follows the printed equations, with 1,000 agents and 100 rounds. The authors' code, figures "
    "and annex were not available, so the figures follow the captions and the text. The paper's best cell "
    "has both negative impact levels at 1 and both positive ones at 1/3. Donations are shares of the "
    "endowment.",
    experiments.run,
    claims.claims,
    figures.exhibits,
    browsed=("grid",),
)
