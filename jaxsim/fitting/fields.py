"""Which fields a fit frees, and within what bounds."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from jaxsim.errors import InputError
from jaxsim.models.base import Model

Bounds = Mapping[str, tuple[float, float]]


def free_fields(candidates: Sequence[str], fixed: Collection[str]) -> list[str]:
    if strangers := [name for name in fixed if name not in candidates]:
        raise InputError(
            f"{strangers[0]!r} is not among the fields to fit, which are {', '.join(candidates)}"
        )
    return [name for name in candidates if name not in fixed]


def checked_bounds(model: Model, bounds: Bounds, fixed: Collection[str]) -> dict[str, np.ndarray]:
    """The low and high end of each field that is not held."""
    model.require_fields(bounds)
    ranges: dict[str, Any] = {}
    for name in (name for name in bounds if name not in fixed):
        parameter = model.parameters()[name]
        if parameter.kind != "number":
            raise InputError(
                f"{name} is not a continuous number, so it cannot be fitted; fit once for each value"
            )
        ends = np.asarray(parameter.checked(name, bounds[name]))
        if ends.shape != (2,) or not ends[0] < ends[1] < np.inf:
            raise InputError(
                f"the bounds of {name} must be a low and a higher value, both finite; got {bounds[name]!r}"
            )
        ranges[name] = ends
    corners = np.meshgrid(*ranges.values(), sparse=True)
    dataclasses.replace(model, **dict(zip(ranges, corners, strict=True)))  # refuses bounds that clash
    return ranges


def require_one_model(model: Model) -> None:
    for name, parameter in model.parameters().items():
        dimensions = {"number": 0, "weights": 1}.get(parameter.kind)
        if dimensions is not None and np.ndim(getattr(model, name)) > dimensions:
            raise InputError(f"{name} holds several values; give one model at a time, or use jax.vmap")
