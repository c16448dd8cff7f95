"""An experiment as the arrays that the likelihood reads."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jaxsim.experiments.contributions import Contributions, relative_levels
from jaxsim.experiments.records import nearest_levels

MISSING = -1


class Panel(NamedTuple):
    # int[neighbours, rounds, people]: the index of a level, or MISSING. If any amount lies midway between
    # two levels, each decision has a lower and an upper neighbour, which for other amounts are the same.
    choices: np.ndarray
    group: np.ndarray  # int[people]
    counts: np.ndarray  # float[rounds, levels, groups]

    @classmethod
    def of(cls, data: Contributions, levels: Sequence[float]) -> Self:
        decisions = data.decisions
        neighbours = nearest_levels(decisions.share.to_numpy(), relative_levels(levels))
        neighbours = neighbours if np.diff(neighbours, axis=0).any() else neighbours[:1]
        choices = np.full((len(neighbours), data.rounds, len(data.people)), MISSING, np.int32)
        choices[:, decisions.turn, decisions.person] = neighbours
        return cls.grouped(choices, data.group, len(levels))

    @classmethod
    def grouped(cls, choices: np.ndarray, group: np.ndarray, levels: int) -> Self:
        shape = (choices.shape[1], levels, group.max() + 1)
        turn, person = np.nonzero(choices[0] != MISSING)
        cells = np.ravel_multi_index((turn, choices[:, turn, person], group[person]), shape)
        counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / len(choices)
        return cls(choices, group.astype(np.int32), counts)

    @property
    def groups(self) -> int:
        return self.counts.shape[2]

    @property
    def decisions(self) -> int:
        return int((self.choices[0] != MISSING).sum())

    @property
    def lengths(self) -> np.ndarray:
        """int[groups]: the rounds up to each group's last decision."""
        return len(self.counts) - (self.counts.sum(1) > 0)[::-1].argmax(0)
