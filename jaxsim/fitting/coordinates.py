"""The unit box in which the likelihood is maximised, and the way from it to the model's fields.

A point holds the prior's shape, the prior's strength, and then one number for each of `SCALARS`. In these
coordinates every constraint is a bound, and an infinite memory is an edge that can be reached.
"""

import dataclasses
from collections.abc import Collection
from typing import Any

import numpy as np

from jaxsim.models.public_goods import PublicGoods

SCALARS = ("free_riders", "cooperators", "memory", "tremble")
MARGIN = 1e-8  # the search stays this far inside the box, where no choice is impossible
_STRENGTH, _MEMORY = -5, -2
_COMPLEX_STEP = 1e-30


def values_of(model: PublicGoods) -> np.ndarray:
    """The prior's weights, then the scalars."""
    return np.array([*model.prior, *(getattr(model, name) for name in SCALARS)])


def with_values(model: PublicGoods, values: Any) -> PublicGoods:
    scalars = {name: values[index - len(SCALARS)] for index, name in enumerate(SCALARS)}
    return dataclasses.replace(model, prior=values[: -len(SCALARS)], **scalars)


@dataclasses.dataclass(frozen=True)
class Coordinates:
    model: PublicGoods  # has the values of the fields that are held, and the usual size of a group
    free: Collection[str]
    most_seen: int  # the most choices that any group saw before its last round
    learns: bool = True  # False holds the belief at the prior

    @property
    def levels(self) -> int:
        return len(self.model.levels)

    @property
    def names(self) -> dict[str, int]:
        """The free values' names in a sweep, and their places among the values."""
        fields = ["prior"] * self.levels + list(SCALARS)
        names = [f"prior_{level}" for level in range(self.levels)] + list(SCALARS)
        return {name: place for place, name in enumerate(names) if fields[place] in self.free}

    @property
    def moving(self) -> np.ndarray:
        """Which coordinates the search may change."""
        moving = np.array(
            ["prior" in self.free] * (self.levels + 1) + [name in self.free for name in SCALARS]
        )
        moving[[_STRENGTH, _MEMORY]] &= self.learns
        return moving

    @property
    def parameters(self) -> int:
        return int(self.moving.sum()) - ("prior" in self.free)  # the shape's scale is idle

    def start(self, shape: np.ndarray, strength: float, memory: float) -> np.ndarray:
        return np.array([*(shape / shape.sum()), strength, 0.1, 0.1, memory, 0.2]).clip(MARGIN, 1 - MARGIN)

    def unlearning(self, point: np.ndarray) -> np.ndarray:
        """The point with a prior and a memory so strong that the belief stays as it is."""
        point = point.copy()
        point[..., [_STRENGTH, _MEMORY]] = 1 - MARGIN
        return point

    def values(self, points: np.ndarray) -> np.ndarray:
        """Map the last axis from coordinates to values. It is analytic, so complex steps differentiate it."""
        model, size = self.model, self.model.agents
        points = points if self.learns else self.unlearning(points)
        shape = points[..., : self.levels]
        strength, free_riders, cooperators, memory, tremble = np.moveaxis(points[..., self.levels :], -1, 0)
        held = np.broadcast_to(values_of(model), (*strength.shape, self.levels + len(SCALARS)))

        prior = held[..., : self.levels]
        if "prior" in self.free or not self.learns:
            shape = shape if "prior" in self.free else prior
            prior = shape * (size * strength / (1 - strength) / shape.sum(-1))[..., None]
        if "free_riders" not in self.free:
            free_riders = held[..., -4]
        elif "cooperators" not in self.free:
            free_riders = free_riders * (1 - model.cooperators)
        cooperators = cooperators * (1 - free_riders) if "cooperators" in self.free else held[..., -3]
        # A memory that holds all there is to see is as good as infinite. Beyond it the search would be blind.
        everything = prior.sum(-1) + self.most_seen
        memory = size * memory * everything / (size + (1 - memory) * everything)
        memory = memory if "memory" in self.free or not self.learns else held[..., -2]
        tremble = tremble if "tremble" in self.free else held[..., -1]
        return np.concatenate([prior, np.stack([free_riders, cooperators, memory, tremble], -1)], -1)

    def values_and_slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and their derivatives as [coordinates, values]."""
        stepped = self.values(point + 1j * _COMPLEX_STEP * np.eye(len(point)))
        return stepped[0].real, stepped.imag / _COMPLEX_STEP

    def settled_values(self, points: np.ndarray) -> np.ndarray:
        """The values, with what the search left at its margin put on the bound itself."""
        settled = np.where(points < 2 * MARGIN, 0, np.where(points > 1 - 2 * MARGIN, 1, points))
        settled[..., [_STRENGTH, _MEMORY]] = points[..., [_STRENGTH, _MEMORY]]
        values = self.values(settled)
        if "memory" in self.free:
            values[..., _MEMORY] = np.where(
                points[..., _MEMORY] > 1 - 2 * MARGIN, np.inf, values[..., _MEMORY]
            )
        return values
