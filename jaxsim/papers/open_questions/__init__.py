"""Our answers, from `jaxsim.variants`, to the questions that the two papers leave open."""

from jaxsim.papers.open_questions import answers, experiments
from jaxsim.papers.paper import Paper
from jaxsim.papers.verdicts import ERRORS, FEW, NEGLIGIBLE

PAPER = Paper(
    "Open questions",
    "Both papers end by proposing extensions, in words only. The rules of jaxsim.variants are one way to "
    "write them down, and other rules may give other answers.",
    "Each sentence is computed from these runs, and ± is one standard error. An effect is called clear if it "
    f"lies {ERRORS} errors from zero, and negligible if it lies as far inside {100 * NEGLIGIBLE:g} point. "
    "The dictator model has 1,000 agents, 100 rounds and, unless a figure says otherwise, the best cell's W. "
    f"We take a population's susceptibility to have died out if its mean is under {FEW:g} in the last round, "
    "and interpolate between the points that were run.",
    experiments.run,
    claims=lambda runs: (),
    exhibits=answers.exhibits,
    mark="This section is ours, not the papers'. Neither paper holds these equations or these results.",
)
