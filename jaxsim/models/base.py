"""The protocol that a model follows, and its registration as a pytree."""

import dataclasses
import functools
import inspect
from collections.abc import Iterable, Sequence
from typing import Any, Self

import jax
import numpy as np
from jax import Array

from jaxsim.errors import unknown
from jaxsim.models.parameters import Parameter, describe
from jaxsim.models.results import Result

MAX_ROUNDS = 1_000_000


@dataclasses.dataclass(frozen=True)
class Model:
    """Base of every model: a frozen dataclass whose numbers are the leaves of a pytree.

    A subclass has a field `rounds`, the methods `init` and `step`, and methods marked with `result`. One
    that also has a field `max_rounds` and a result `converged` is run on until it converges.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_with_keys(cls, cls._flatten, cls._unflatten)

    def __new__(cls, *_: Any, **fields: Any) -> Self:
        cls.require_fields(fields)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, parameter in self.parameters().items():
            object.__setattr__(self, name, parameter.checked(name, getattr(self, name)))

    def init(self, key: Array) -> Any:
        """Return the first state, a pytree of arrays."""
        raise NotImplementedError(f"{type(self).__name__} needs a method init(key)")

    def step(self, state: Any, key: Array) -> tuple[Any, Any]:
        """Play one round. Return the next state, and whatever else the round showed."""
        raise NotImplementedError(f"{type(self).__name__} needs a method step(state, key)")

    def labels(self) -> dict[str, Sequence[Any]]:
        """Label the dimensions of results, from static fields. Others are numbered from 0."""
        return {}

    @classmethod
    @functools.cache
    def parameters(cls) -> dict[str, Parameter]:
        """Describe each field, by name."""
        return {field.name: describe(field) for field in dataclasses.fields(cls)}

    @classmethod
    @functools.cache
    def results(cls) -> dict[str, Result]:
        """Describe each result, by name, base classes first. A plain override keeps its description."""
        members = [member for base in reversed(cls.__mro__) for member in vars(base).items()]
        return {name: method.jaxsim_result for name, method in members if hasattr(method, "jaxsim_result")}

    @classmethod
    def changed_rules(cls, base: type["Model"]) -> set[str]:
        """The names of `base`'s methods, other than its results, that this subclass has replaced."""
        methods = [name for name in dir(base) if callable(getattr(base, name))]
        rules = {name for name in methods if not name.startswith("__")} - {*base.results(), "labels"}
        return {n for n in rules if inspect.getattr_static(cls, n) is not inspect.getattr_static(base, n)}

    @classmethod
    def require_fields(cls, names: Iterable[str]) -> None:
        for name in names:
            if name not in cls.parameters():
                raise unknown(f"{cls.__name__} field", name, cls.parameters())

    def _flatten(self) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        leaves, static = [], []
        for name, parameter in self.parameters().items():
            value = getattr(self, name)
            if parameter.static:
                static.append(value)
            else:
                # Weights are kept as a tuple, so that models compare and hash, but are one leaf.
                is_vector = parameter.kind == "weights" and isinstance(value, tuple)
                leaves.append((jax.tree_util.GetAttrKey(name), np.array(value) if is_vector else value))
        return leaves, tuple(static)

    @classmethod
    def _unflatten(cls, static: tuple[Any, ...], leaves: Iterable[Any]) -> Self:
        # No checks here: JAX also unflattens gradients, shapes and axis numbers into a model.
        model = object.__new__(cls)
        sources = {True: iter(static), False: iter(leaves)}
        for name, parameter in cls.parameters().items():
            object.__setattr__(model, name, next(sources[parameter.static]))
        return model
