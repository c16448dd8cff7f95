"""The two models as an expert would write them with other tools.

A dictator peer takes the four impact levels of each cell and returns each run's mean donation, as
[cells, replications]. A public goods peer plays preset C and returns counts, as [runs, rounds, levels]. They
fix every other field at its default and skip the other summaries, which can only favour them.
"""

import os

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
PRIOR = (0.10, 0.20, 0.32, 0.20, 0.07, 0.11)
LEVELS = len(PRIOR)
FREE_RIDERS, COOPERATORS, PUBLIC_GOODS_ROUNDS = 0.06, 0.05, 14
NOISE_NOR, NOISE_EMP = 0.05, 0.1


def fixed_counts(agents: int) -> list[int]:
    """The free riders and cooperators, on their levels."""
    return [round(FREE_RIDERS * agents), 0, 0, 0, 0, round(COOPERATORS * agents)]
