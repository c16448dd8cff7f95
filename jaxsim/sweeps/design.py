"""The points of a sweep: a full grid, a table, a table crossed with axes, or a single point."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from jaxsim.errors import InputError, unknown
from jaxsim.models.base import Model
from jaxsim.models.parameters import Parameter
from jaxsim.refusals import RefusedValues

MAX_POINTS = 2**31 - 1

Over: TypeAlias = Mapping[str, Any] | pd.DataFrame | None


@dataclasses.dataclass(frozen=True)
class Design:
    """Points are numbered in row-major order. Each column is an array that broadcasts to `shape`."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    columns: dict[str, np.ndarray]
    labelled: dict[str, dict[str, Any]]  # for a column of labels, such as `network`, what each stands for

    @classmethod
    def of(cls, model: Model, over: Over, skip_invalid: bool = False) -> Self:
        """With `skip_invalid`, a number may lie outside its field's range."""
        if over is not None and not isinstance(over, Mapping | pd.DataFrame):
            raise InputError(f"over must be a dict of axes or a DataFrame; got {type(over).__name__}")
        axes = {"point": over} if isinstance(over, pd.DataFrame) else dict(over or {})
        by_dim: dict[str, dict[str, np.ndarray]] = {}
        labelled = {}
        if isinstance(axes.get("point"), pd.DataFrame):
            table = _checked_table(axes.pop("point"), axes)
            by_dim["point"] = {name: _column(model, name, table[name], skip_invalid) for name in table}
        for name, values in axes.items():
            if isinstance(values, pd.DataFrame):
                raise InputError(f'to cross a table with axes, give it under the name "point", not {name!r}')
            if name in model.parameters() and model.parameters()[name].kind == "data":
                labelled[name] = _labelled(model.parameters()[name], name, values)
                axis = np.array(list(labelled[name]))
            else:
                axis = _column(model, name, values, skip_invalid)
            if (repeated := pd.Index(axis).duplicated()).any():
                raise InputError(f"axis {name} repeats the value {axis[repeated][0]}")
            by_dim[name] = {name: axis}

        shape = tuple(len(next(iter(columns.values()))) for columns in by_dim.values())
        if math.prod(shape) > MAX_POINTS:
            raise InputError(
                f"{' × '.join(by_dim)} has {math.prod(shape):,} points; the limit is {MAX_POINTS:,}"
            )
        columns = {
            name: values.reshape([-1 if other == dim else 1 for other in by_dim])
            for dim, along in by_dim.items()
            for name, values in along.items()
        }
        return cls(tuple(by_dim), shape, columns, labelled)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def dim_of(self, column: str) -> str:
        return column if column in self.dims else "point"

    def coords(self) -> dict[str, Any]:
        numbers = {dim: np.arange(self.shape[0]) for dim in self.dims[:1] if dim not in self.columns}
        return numbers | {name: (self.dim_of(name), values.ravel()) for name, values in self.columns.items()}

    def at(self, points: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
        """These columns' values at these points."""
        index = dict(zip(self.dims, np.unravel_index(points, self.shape) if self.shape else (), strict=True))
        return {name: self.columns[name].ravel()[index[self.dim_of(name)]] for name in names}


def sweepable(model: Model) -> dict[str, tuple[str, int | None]]:
    """Map each number that can be swept to its field and, for one of several weights, its index."""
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
        field, index = homes.get(name, (name, None))
        if index is None:
            fields[field] = value
        elif field not in fields:
            weights = [values.get(f"{field}_{i}", weight) for i, weight in enumerate(getattr(model, field))]
            fields[field] = np.stack(np.broadcast_arrays(*weights), axis=-1)
    return fields


def _checked_table(table: pd.DataFrame, axes: Mapping[str, Any]) -> pd.DataFrame:
    if table.columns.has_duplicates:
        raise InputError(f"the table of points has {table.columns[table.columns.duplicated()][0]} twice")
    if table.empty:
        raise InputError("the table of points is empty")
    if both := [name for name in table if name in axes]:
        raise InputError(f"{both[0]} is both a column of the table of points and an axis")
    return table


def _labelled(parameter: Parameter, name: str, values: Any) -> dict[str, Any]:
    if not isinstance(values, Mapping) or not values:
        raise InputError(
            f"{name} is not a single number, so its axis is a dict that gives each value a label"
        )
    checked = {}
    for label, value in values.items():
        if not str(label).strip() or str(label) in checked:
            raise InputError(f"axis {name} has an empty or repeated label, {str(label)!r}")
        try:
            checked[str(label)] = parameter.checked(name, value)
        except InputError as error:
            raise InputError(f"{label}: {error}") from error
    return checked


def _column(model: Model, name: str, values: Any, skip_invalid: bool) -> np.ndarray:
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
    if array.dtype == object and set(map(type, array)) <= {int, float, np.int64, np.float64}:
        array = array.astype(float)
    if parameter.convert or array.dtype.kind not in "iuf":
        array = np.array([parameter.checked(name, value) for value in array.tolist()])
        if parameter.convert:
            return array
    if array.dtype == np.float32:
        array = array.astype(str)  # so that its 0.3 is found as 0.3
    array = array.astype(float)
    is_of_its_kind = dataclasses.replace(parameter, low=-math.inf, high=math.inf).fits(array)
    if not is_of_its_kind.all():
        raise parameter.refusal(name, array[is_of_its_kind.argmin()])
    if not (skip_invalid or (fits := parameter.fits(array)).all()):
        raise RefusedValues(str(parameter.refusal(name, array[fits.argmin()])))
    return array.astype({"count": int, "flag": bool}.get(parameter.kind, float))
