"""Pairing agents at random, and going between the whole population and its two halves."""

import operator
import os

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim import draws
from jaxsim.draws.bits import Stream
from jaxsim.errors import InputError
from jaxsim.population.agents import IN_BOUNDS, State, look_up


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
        """Put both halves back in their places. A single number is taken from whichever half changed it."""

        def whole(values: Array, *halves: Array) -> Array:
            if not jnp.ndim(values):
                return halves[1] if halves[0] is values else halves[0]
            changed = [
                (agents, part)
                for agents, part in zip((self.first, self.second), halves, strict=True)
                if not any(all(map(operator.is_, origin, (values, agents, part))) for origin in self._origins)
            ]
            if len(changed) == 2 and os.environ.get("MERGE") == "concat":
                return look_up(jnp.concatenate(halves, -1), draws.invert(self.order))
            for agents, part in changed:
                values = jnp.asarray(values).at[..., agents].set(part, unique_indices=True, **IN_BOUNDS)
            return values

        return jax.tree.map(whole, state, first, second)

    @property
    def is_first(self) -> Array:
        """bool[agents]"""
        return draws.invert(self.order) < len(self.first)

    @property
    def partner(self) -> Array:
        """int[agents]"""
        return look_up(jnp.roll(self.order, len(self.first)), draws.invert(self.order))


def pair(key: Array, stream: Stream, agents: int) -> Pairs:
    """Shuffle an even number of agents, and pair the i-th of the first half with the i-th of the second."""
    if agents % 2:
        raise InputError(f"agents must be even, so that all can be paired; got {agents}")
    return Pairs(draws.shuffle(key, stream, agents))
