"""Pairing agents at random, and going between the whole population and its two halves."""

import operator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim import draws
from jaxsim.draws.bits import Stream
from jaxsim.draws.indexing import IN_BOUNDS
from jaxsim.draws.storing import settled
from jaxsim.errors import InputError
from jaxsim.population.agents import State, look_up


class Pairs:
    """Agent `first[i]` is paired with agent `second[i]`."""

    def __init__(self, order: Array) -> None:
        self.order = order
        self.first, self.second = order[: len(order) // 2], order[len(order) // 2 :]
        self._origins: list[
            tuple[Array, Array, Array]
        ] = []  # each array that was split, by whom, and that part

    def split(self, state: State) -> tuple[State, State]:
        """The state of the first of each pair, and of the second. Single numbers go to both as they are."""

        def half(agents: Array, values: Array) -> Array:
            if not jnp.ndim(values):
                return values
            if values.shape[-1] != len(self.order):
                raise InputError(
                    f"an array of the state needs a last axis of {len(self.order)} agents; got {values.shape}"
                )
            part = look_up(values, agents)
            self._origins.append((values, agents, part))
            return part

        first, second = (
            jax.tree.map(lambda values, at=at: half(at, values), state) for at in (self.first, self.second)
        )
        return first, second

    def merge(self, state: State, first: State, second: State) -> State:
        """Put both halves back in their places. A single number is taken from the half that changed it."""

        def changes(values: Array, *halves: Array) -> list[Array | None]:
            return [
                None if self._is_as_split(values, agents, part) else part
                for agents, part in zip((self.first, self.second), halves, strict=True)
            ]

        def whole(path: Any, values: Array, parts: list[Any]) -> Array:
            name, values = f"state{jax.tree_util.keystr(path)}", jnp.asarray(values)
            changed = [
                pair for pair in zip((self.first, self.second), parts, strict=True) if pair[1] is not None
            ]
            if not values.ndim and len(changed) == 2:
                raise InputError(f"both halves changed {name}, a single number; keep it by agent, or in step")
            for agents, part in changed:
                with jax.numpy_dtype_promotion("standard"):
                    if jnp.result_type(values, part) != values.dtype:
                        raise InputError(f"{name} holds {values.dtype}, but a rule gave it {part.dtype}")
                if values.ndim:
                    values = values.at[..., agents].set(part, unique_indices=True, **IN_BOUNDS)
                else:
                    values = part
            return values

        # With every look-up done first, the state is updated in place. XLA would otherwise copy it.
        return jax.tree.map_with_path(whole, state, settled(jax.tree.map(changes, state, first, second)))

    def _is_as_split(self, values: Array, agents: Array, part: Array) -> bool:
        return part is values or any(
            all(map(operator.is_, known, (values, agents, part))) for known in self._origins
        )

    @property
    def is_first(self) -> Array:
        """bool[agents]: whether each agent is the first of its pair."""
        return draws.invert(self.order) < len(self.first)

    @property
    def partner(self) -> Array:
        """int[agents]: the other agent of each one's pair."""
        return look_up(jnp.roll(self.order, len(self.first)), draws.invert(self.order))


def pair(key: Array, stream: Stream, agents: int) -> Pairs:
    """Shuffle an even number of agents, and pair the i-th of the first half with the i-th of the second."""
    if agents % 2:
        raise InputError(f"agents must be even, so that all can be paired; got {agents}")
    return Pairs(draws.shuffle(key, stream, agents))
