"""The unit box in which the likelihood is maximised, and the way from it to the model's fields.

Values are the prior's weights, then `SCALARS`, then a subclass's own free fields. A point has the prior's
shape and its strength in place of the weights. In these coordinates every constraint is a bound, and an
infinite memory is an edge that can be reached.
"""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.models.public_goods import PublicGoods

SCALARS = ("free_riders", "cooperators", "memory", "tremble")
FREE = ("prior", *SCALARS)
MARGIN = 1e-8  # the search stays this far inside the box, where no choice is impossible


def values_of(model: PublicGoods, own: Iterable[str] = ()) -> np.ndarray:
    return np.array([*model.prior, *(getattr(model, name) for name in (*SCALARS, *own))])


def model_at(model: PublicGoods, values: Any, own: Iterable[str] = ()) -> PublicGoods:
    levels = len(model.levels)
    scalars = dict(zip((*SCALARS, *own), values[levels:], strict=True))
    return dataclasses.replace(model, prior=values[:levels], **scalars)


class Box(NamedTuple):
    """A pytree, so that one compiled program serves whichever fields are held. Use it under x64."""

    model: PublicGoods  # has the values of the fields that are held, and the usual size of a group
    own: Mapping[str, Any]  # the bounds of a subclass's free fields, sorted by name as JAX sorts them
    moving: np.ndarray  # bool[coordinates]: which ones the search may change
    most_seen: float  # a memory that holds the prior and this many choices is as good as infinite

    @classmethod
    def of(cls, model: PublicGoods, free: Collection[str], own: Mapping[str, Any], most_seen: float) -> Self:
        fields = ["prior"] * (len(model.levels) + 1) + [*SCALARS, *sorted(own)]
        return cls(model, dict(sorted(own.items())), np.isin(fields, list(free)), most_seen)

    def unlearning(self) -> "Box":
        """The paper's model, with a prior and a memory so strong that the belief stays as it is."""
        fields = {name: getattr(self.model, name) for name in PublicGoods.parameters()}
        prior = np.array(self.model.prior) / sum(self.model.prior) * self.model.agents / MARGIN
        model = dataclasses.replace(PublicGoods(**fields), prior=prior, memory=np.inf)
        moving = self.moving[: len(self.moving) - len(self.own)].copy()
        moving[self._endless] = False
        return Box(model, {}, moving, self.most_seen)

    @property
    def levels(self) -> int:
        return len(self.model.levels)

    @property
    def _endless(self) -> list[int]:
        """The coordinates of the prior's strength and of memory."""
        return [self.levels, self.levels + 1 + SCALARS.index("memory")]

    @property
    def places(self) -> dict[str, int]:
        """The free values' names in a sweep, and their places among the values."""
        names = [*(f"prior_{level}" for level in range(self.levels)), *SCALARS, *self.own]
        free = np.delete(self.moving, self.levels)
        return {name: place for place, name in enumerate(names) if free[place]}

    @property
    def limits(self) -> np.ndarray:
        """float[values, 2]: the lowest and the highest that each can be."""
        scalars = [(0, np.inf if name == "memory" else 1) for name in SCALARS]
        return np.array([*[(0, np.inf)] * self.levels, *scalars, *self.own.values()])

    @property
    def parameters(self) -> int:
        return int(self.moving.sum() - self.moving[0])  # the shape's scale is idle

    def start(self, shape: np.ndarray, strength: float, memory: float, own: float) -> np.ndarray:
        point = np.array([*(shape / shape.sum()), strength, 0.1, 0.1, memory, 0.2, *[own] * len(self.own)])
        return np.where(self.moving, point, 1).clip(MARGIN, 1 - MARGIN)

    @jax.jit
    def values(self, point: Array | np.ndarray) -> Array:
        model, size = self.model, self.model.agents
        shape, (strength, *scalars) = point[: self.levels], point[self.levels :]
        free = dict(zip(SCALARS, self.moving[self.levels + 1 :], strict=False))
        unit = dict(zip((*SCALARS, *self.own), scalars, strict=True))

        def value(name: str, if_free: Array) -> Array:
            return jnp.where(free[name], if_free, getattr(model, name))

        prior = jnp.where(self.moving[0], shape * size * strength / (1 - strength) / shape.sum(), model.prior)
        free_riders = value("free_riders", unit["free_riders"] * (1 - value("cooperators", 0 * strength)))
        cooperators = value("cooperators", unit["cooperators"] * (1 - free_riders))
        # Beyond a memory that holds all there is to see, the search would be blind.
        reach = size / (prior.sum() + self.most_seen)
        memory = value("memory", size * unit["memory"] / (reach + 1 - unit["memory"]))
        own = [(1 - unit[name]) * low + unit[name] * high for name, (low, high) in self.own.items()]
        return jnp.append(
            prior, jnp.stack([free_riders, cooperators, memory, value("tremble", unit["tremble"]), *own])
        )

    def settled_values(self, point: np.ndarray) -> np.ndarray:
        """The values, with what the search left at its margin put on the bound itself."""
        settled = np.where(point < 2 * MARGIN, 0, np.where(point > 1 - 2 * MARGIN, 1, point))
        memory = self._endless[1]
        is_infinite = self.moving[memory] and settled[memory] == 1
        settled[self._endless] = point[self._endless]
        values = np.array(self.values(settled))
        values[memory - 1] = np.inf if is_infinite else values[memory - 1]
        return values
