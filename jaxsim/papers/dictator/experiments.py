"""The sweeps behind the dictator paper."""

import dataclasses
import functools

from jaxsim.models.dictator import PAPER_GRID, Dictator
from jaxsim.papers.paper import Runs
from jaxsim.sweeps.api import sweep

PAPER_RUNS = 10
REPLICATIONS = 100
MAX_ROUNDS = 500
BEST_CELL = {"w_nor_pos": 1 / 3, "w_nor_neg": 1, "w_emp_pos": 1 / 3, "w_emp_neg": 1}
# What each of the paper's figures holds fixed. The other two W are its rows and columns, in the grid's order.
FIGURES = {
    2: {"w_emp_pos": 0, "w_emp_neg": 0},
    3: {"w_nor_pos": 0, "w_nor_neg": 0},
    4: {"w_emp_pos": 1, "w_emp_neg": 1},
    5: {"w_nor_pos": 1, "w_nor_neg": 1},
    6: {"w_nor_neg": 1, "w_emp_neg": 1},
}


def run(seed: int, model: Dictator | None = None) -> Runs:
    """Run every experiment. `model` gives the fields that they leave alone."""
    model = model or Dictator()
    # The claims compare cells replication by replication, which shared draws make sharp.
    paired = functools.partial(sweep, seed=seed, shared_draws=True)
    return {
        "grid": paired(model, PAPER_GRID, replications=REPLICATIONS),
        "peers": paired(model, {"peers": [2, 3, 4, 5], **PAPER_GRID}, replications=2 * PAPER_RUNS),
        "aspirations": paired(
            model,
            {"aspiration_min": [0, 0.25, 0.5, 0.75, 1]},
            replications=REPLICATIONS,
            record=["mean_susceptibility"],  # for Fig. 7
        ),
        "annex": paired(
            dataclasses.replace(model, coupled=False),
            {**PAPER_GRID, "w_emp_neg": [0, 1]},  # has the cells of Figs. 2, 4 and 6
            replications=PAPER_RUNS,
            record=["susceptibility_nor", "susceptibility_emp"],
        ),
        "convergence": paired(
            dataclasses.replace(model, max_rounds=MAX_ROUNDS), PAPER_GRID, replications=PAPER_RUNS
        ),
    }
