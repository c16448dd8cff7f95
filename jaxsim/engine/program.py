"""A model apart from its numbers, and what tracing it tells of its size."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.engine.editions import edition
from jaxsim.models.base import Model


@contextlib.contextmanager
def fixed_settings() -> Iterator[None]:
    """Override, in this thread, the JAX settings that would change a run's numbers."""
    with jax.enable_x64(False), jax.threefry_partitionable(True), jax.default_prng_impl("threefry2x32"):
        yield


def with_values(model: Model, values: dict[str, Any]) -> Model:
    """`dataclasses.replace` without the checks, for values that have had them."""
    changed = copy.copy(model)
    for name, value in values.items():
        object.__setattr__(changed, name, value)
    return changed


def last_round(model: Model) -> int:
    return model.max_rounds or model.rounds


def static_fields(model: Model) -> frozenset[str]:
    """The fields that need a compilation for each of their values."""
    return frozenset(
        name for name, field in model.parameters().items() if field.static and not field.traceable
    )


def split_fields(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the traced fields that may differ between runs, and those that all runs share."""
    per_run: dict[str, Any] = {}
    shared: dict[str, Any] = {}
    static = static_fields(model)
    for name, parameter in model.parameters().items():
        if name not in static and (value := getattr(model, name)) is not None:
            (shared if parameter.kind == "data" else per_run)[name] = value
    return per_run, shared


class Program(NamedTuple):
    """Everything about a model that a compilation depends on. It hashes, so it keys the caches."""

    structure: Any  # of the model as a pytree, which includes its class and static fields
    leaves: tuple[jax.ShapeDtypeStruct, ...]
    results: tuple[str, ...]
    edition: int  # of the class's code

    @classmethod
    def of(cls, model: Model, results: tuple[str, ...]) -> "Program":
        numbers = {name: np.array(value, np.float32) for name, value in split_fields(model)[0].items()}
        leaves, structure = jax.tree.flatten(with_values(model, numbers))
        with fixed_settings():
            types = [jax.typeof(leaf) for leaf in leaves]
        return cls(
            structure,
            tuple(jax.ShapeDtypeStruct(kind.shape, kind.dtype) for kind in types),
            results,
            edition(type(model)),
        )

    @property
    def model(self) -> Any:
        """The model, with shapes in place of its numbers."""
        return jax.tree.unflatten(self.structure, self.leaves)

    def model_with(self, per_run: dict[str, Any], shared: dict[str, Any]) -> Model:
        """One run's model. Its numbers all come as floats, which hold every allowed count."""
        parameters = self.model.parameters()
        counts = {name: v.astype(np.int32) for name, v in per_run.items() if parameters[name].kind == "count"}
        return with_values(self.model, per_run | counts | shared)

    def inputs(self, rows: int, lanes: int) -> tuple[Any, ...]:
        """The shapes of `run_chunk`'s array arguments."""
        per_run, shared = split_fields(self.model)
        stacked = {
            name: jax.ShapeDtypeStruct((rows, *v.shape, lanes), v.dtype) for name, v in per_run.items()
        }
        return stacked, shared, jax.ShapeDtypeStruct((rows, 3), np.uint32)
