"""A population's state: a named tuple of arrays whose last axis is the agent."""

import collections
import functools
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim.draws.indexing import IN_BOUNDS
from jaxsim.errors import InputError

State = TypeVar("State", bound=tuple)


def look_up(values: Array, agents: Array) -> Array:
    """`values[..., agents]`, for agents' numbers that are known to be valid."""
    return jnp.asarray(values).at[..., agents].get(**IN_BOUNDS)


def with_traits(state: State, traits: dict[str, Any]) -> State:
    """The same named tuple with more fields."""
    if taken := [name for name in traits if hasattr(state, name)]:
        raise InputError(f"a trait cannot be named {taken[0]}, which the state has already")
    if not traits:
        return state
    return _extended(type(state), tuple(traits), (*state, *map(_as_arrays, traits.values())))


def _as_arrays(trait: Any) -> Any:
    return jax.tree.map(jnp.asarray, trait)


def _extended(base: Any, names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _extended_class(base, names)(*values)


@functools.cache
def _extended_class(base: Any, names: tuple[str, ...]) -> Any:
    def pickled(state: Any) -> tuple[Any, ...]:  # the class has no name to be found by
        return _extended, (base, names, tuple(state))

    fields = collections.namedtuple(base.__name__, (*base._fields, *names))  # type: ignore[misc]
    return type(base.__name__, (fields,), {"__slots__": (), "__reduce__": pickled})
