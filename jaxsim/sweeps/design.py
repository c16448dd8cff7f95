"""The points of a sweep: a full grid, a table, or a single point."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxsim.errors import InputError, unknown
from jaxsim.models.base import Model

MAX_POINTS = 2**31 - 1
MAX_STATIC_VALUES = 1000  # each is a compilation of a second or two


@dataclasses.dataclass(frozen=True)
class Design:
    """Points are numbered in row-major order. Each column is an array that broadcasts to `shape`."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    columns: dict[str, np.ndarray]

    @classmethod
    def of(cls, model: Model, over: Mapping[str, Any] | pd.DataFrame | None) -> Self:
        if isinstance(over, pd.DataFrame):
            if over.columns.has_duplicates:
                raise InputError(
                    f"the table of points has {over.columns[over.columns.duplicated()][0]} twice"
                )
            if over.empty:
                raise InputError("the table of points is empty")
            return cls(("point",), (len(over),), {name: _column(model, name, over[name]) for name in over})
        if over is not None and not isinstance(over, Mapping):
            raise InputError(f"over must be a dict of axes or a DataFrame; got {type(over).__name__}")
        axes = {name: _column(model, name, values) for name, values in (over or {}).items()}
        for name, values in axes.items():
            if (repeated := pd.Index(values).duplicated()).any():
                raise InputError(f"axis {name} repeats the value {values[repeated][0]}")
        shape = tuple(map(len, axes.values()))
        if math.prod(shape) > MAX_POINTS:
            raise InputError(
                f"{' × '.join(axes)} has {math.prod(shape):,} points; the limit is {MAX_POINTS:,}"
            )
        return cls(
            tuple(axes),
            shape,
            dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True)),
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def coords(self) -> dict[str, Any]:
        if self.dims == ("point",):
            return {"point": np.arange(self.size)} | {name: ("point", v) for name, v in self.columns.items()}
        return {name: values.ravel() for name, values in self.columns.items()}

    def at(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The swept values at these points."""
        index = np.unravel_index(points, self.shape) if self.shape else ()
        return {name: np.broadcast_to(values, self.shape)[index] for name, values in self.columns.items()}

    def static_names(self, model: Model) -> list[str]:
        return [
            name for name in self.columns if name in model.parameters() and model.parameters()[name].static
        ]

    def variant_numbers(self, model: Model) -> np.ndarray:
        """Number the combinations of static values from 0, in an array that broadcasts to `shape`."""
        if not (static := self.static_names(model)):
            return np.zeros((1,) * len(self.shape), int)
        columns = np.broadcast_arrays(*(self.columns[name] for name in static))
        numbers, values = pd.MultiIndex.from_arrays([column.ravel() for column in columns]).factorize()
        if len(values) > MAX_STATIC_VALUES:
            raise InputError(
                f"{len(values):,} values of {' and '.join(static)} would each need compiling; "
                f"the limit is {MAX_STATIC_VALUES:,}"
            )
        return numbers.reshape(columns[0].shape)

    def variants(self, model: Model, numbers: np.ndarray) -> Iterator[dict[str, Any]]:
        """For each combination of static values: those values, and arrays of the numbers beside them."""
        static = self.static_names(model)
        for number in range(numbers.max() + 1):
            where = numbers == number
            columns = self.at(np.flatnonzero(where)) if static and self.dims == ("point",) else self.columns
            yield columns | {
                name: np.broadcast_to(self.columns[name], where.shape)[where].item(0) for name in static
            }


def sweepable(model: Model) -> dict[str, tuple[str, int | None]]:
    """Map each name that can be swept to its field and, for one of several weights (`prior_0`), its index."""
    names: dict[str, tuple[str, int | None]] = {}
    for name, parameter in model.parameters().items():
        if parameter.scalar:
            names[name] = (name, None)
        elif parameter.kind == "weights":
            names |= {f"{name}_{index}": (name, index) for index in range(len(getattr(model, name)))}
    return names


def as_fields(model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
    """Turn swept values into values of the model's fields, putting single weights into their vector."""
    fields, homes = {}, sweepable(model)
    for name, value in values.items():
        field, index = homes[name]
        if index is None:
            fields[field] = value
        elif field not in fields:
            weights = [values.get(f"{field}_{i}", weight) for i, weight in enumerate(getattr(model, field))]
            fields[field] = np.stack(np.broadcast_arrays(*weights), axis=-1)
    return fields


def _column(model: Model, name: str, values: Any) -> np.ndarray:
    homes = sweepable(model)
    if name in model.parameters() and name not in homes:
        parts = [part for part, (field, _) in homes.items() if field == name]
        hint = f"; sweep its parts, {parts[0]} to {parts[-1]}" if parts else ""
        raise InputError(f"{name} is not a single number, so it cannot be swept{hint}")
    if name not in homes:
        raise unknown(f"{type(model).__name__} field", name, homes)
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim != 1:
        raise InputError(f"axis {name} must be a flat list of values")
    if not array.size:
        raise InputError(f"axis {name} is empty")
    parameter = dataclasses.replace(model.parameters()[homes[name][0]], optional=False)
    if parameter.static or array.dtype == object:
        return np.array([parameter.checked(name, value) for value in array.tolist()])
    if array.dtype == np.float32:
        array = array.astype(str).astype(float)  # so that its 0.3 is found as 0.3
    return np.asarray(parameter.checked(name, array))
