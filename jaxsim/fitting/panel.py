"""An experiment as the arrays that the likelihood reads."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jaxsim.experiments.contributions import Contributions, level_shares
from jaxsim.experiments.records import nearest_level

MISSING = -1


class Panel(NamedTuple):
    choices: np.ndarray  # int[rounds, people]: the index of a level, or MISSING
    group: np.ndarray  # int[people]
    counts: np.ndarray  # int[rounds, levels, groups]

    @classmethod
    def of(cls, data: Contributions, levels: Sequence[float]) -> Self:
        choices = np.full((data.rounds, len(data.people)), MISSING, np.int32)
        decisions = data.decisions
        choices[decisions.turn, decisions.person] = nearest_level(
            decisions.share.to_numpy(), level_shares(levels)
        )
        return cls.grouped(choices, data.group, len(levels))

    @classmethod
    def grouped(cls, choices: np.ndarray, group: np.ndarray, levels: int) -> Self:
        shape = (len(choices), levels, group.max() + 1)
        turn, person = np.nonzero(choices != MISSING)
        cells = np.ravel_multi_index((turn, choices[turn, person], group[person]), shape)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return cls(choices, group.astype(np.int32), counts.astype(np.int32))

    @property
    def groups(self) -> int:
        return self.counts.shape[2]

    @property
    def lengths(self) -> np.ndarray:
        """int[groups]: the rounds up to each group's last decision."""
        return len(self.counts) - (self.counts.sum(1) > 0)[::-1].argmax(0)
