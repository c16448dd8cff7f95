"""A simulated public goods experiment, as a lab would export it."""

import numpy as np
import pandas as pd

from jaxsim.checks import whole_number
from jaxsim.experiments.rules import require_followed_rules
from jaxsim.memory import require_memory
from jaxsim.models.public_goods import TYPES, PublicGoods
from jaxsim.sweeps.api import sweep

_BYTES_PER_ROW = 100


def simulate_contributions(model: PublicGoods, groups: int, *, seed: int = 0) -> pd.DataFrame:
    """A table of `group`, `participant`, `round`, `contribution` and the true `type`.

    A run draws how many agents of each type choose each level. Agents of one type are alike, so dealing
    those choices out at random gives each person's choices exactly. A subclass may replace `type_shares`,
    `choice_probabilities` and `learn`; one that replaces another rule is refused.

    >>> simulate_contributions(PublicGoods(agents=4, rounds=10), 3).shape
    (120, 5)
    """
    require_followed_rules(model, "simulate_contributions")
    shape = (whole_number("groups", groups, 1, 10**9), model.rounds, model.agents)
    rows = groups * model.rounds * model.agents
    require_memory(rows * _BYTES_PER_ROW, f"{rows:,} decisions", "simulate fewer")
    counts = sweep(
        model, replications=groups, seed=seed, only=["counts_by_type"], progress=False
    ).counts_by_type
    cells = np.repeat(np.arange(counts.size) % (len(TYPES) * len(model.levels)), counts.to_numpy().ravel())
    kind, level = np.divmod(cells.reshape(shape), len(model.levels))
    random = np.random.default_rng(seed)
    level = np.take_along_axis(level, np.argsort(kind + random.random(shape)), -1)
    seats = np.argsort(random.random((groups, 1, model.agents)))  # or the types would sit in order
    kind, level = (np.take_along_axis(values, seats, -1).ravel() for values in (kind, level))
    group, turn, participant = np.indices(shape).reshape(3, -1) + 1
    return pd.DataFrame(
        {
            "group": group,
            "participant": participant,
            "round": turn,
            "contribution": np.array(model.levels)[level],
            "type": pd.Categorical.from_codes(kind, TYPES),
        }
    )
