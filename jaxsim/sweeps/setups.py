"""Setups: the groups of a design's points that share their static fields and their data.

Points of one setup differ only in numbers that a compiled program takes as arrays.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.models.base import Model
from jaxsim.population.network import Network
from jaxsim.refusals import RefusedValues
from jaxsim.sweeps.design import Design, as_fields, sweepable

MAX_SETUPS = 1000  # each may be a compilation of a second or two
SKIPPED = -1
_POINTS_AT_ONCE = 2**18

Columns = Mapping[str, np.ndarray]


class Setup(NamedTuple):
    model: Model  # at one of its points
    extent: tuple[int, ...]  # how many of each dimension's labels its points have


@dataclasses.dataclass(frozen=True)
class Setups:
    members: list[Setup]
    names: list[str]  # the columns that tell them apart
    numbers: np.ndarray  # each point's place in `members`; it broadcasts to the design's shape
    valid: np.ndarray | None  # with `skip_invalid`, which points the model accepts

    @classmethod
    def of(cls, model: Model, design: Design, static: Collection[str], skip_invalid: bool) -> Self:
        """Check every point with the model's constructor."""
        names = [name for name in design.columns if name in static or name in design.labelled]
        codes = [_codes(design, dim, names) for dim in design.dims]
        counts = [int(along.max()) + 1 for along in codes]
        if math.prod(counts) > MAX_SETUPS:
            raise InputError(
                f"{math.prod(counts):,} values of {' and '.join(names)} would each need preparing or "
                f"compiling; the limit is {MAX_SETUPS:,}"
            )
        data = {name: _alike(values) for name, values in design.labelled.items()}
        members: list[Setup] = []
        places, refusal = np.full(counts, SKIPPED), None
        valid = np.zeros(design.shape, bool) if skip_invalid else None
        for place in itertools.product(*map(range, counts)):
            index = [
                np.flatnonzero(np.broadcast_to(along == code, length))
                for along, code, length in zip(codes, place, design.shape, strict=True)
            ]
            columns = {
                name: values.take(index[axis := design.dims.index(design.dim_of(name))], axis)
                for name, values in design.columns.items()
            }
            fixed = {name: columns.pop(name).item(0) for name in names}
            fixed |= {name: values[fixed[name]] for name, values in data.items()}

            def build(numbers: Mapping[str, Any], fixed: Mapping[str, Any] = fixed) -> Model:
                return dataclasses.replace(model, **as_fields(model, {**fixed, **numbers}))

            extent = tuple(map(len, index))
            accepted = np.broadcast_to(True, extent)
            try:
                build(columns)
            except ValueError as error:
                if not skip_invalid and isinstance(error, InputError):
                    raise RefusedValues(str(error)) from error
                if not skip_invalid:
                    raise
                accepted, refusal = _accepted(model, build, columns, extent), error
            if valid is not None:
                valid[np.ix_(*index)] = accepted
            if accepted.flat[0] or accepted.any():
                first = 0 if accepted.flat[0] else accepted.argmax()
                numbers = {name: np.broadcast_to(v, extent).flat[first] for name, v in columns.items()}
                places[place] = len(members)
                members.append(Setup(build(numbers), extent))
                if skip_invalid:
                    columns = {name: np.broadcast_to(v, extent)[accepted] for name, v in columns.items()}
                _require_as_given(members[-1].model, build, columns)
        if not members:
            raise InputError(f"the model refuses every point: {refusal}")
        return cls(members, names, np.asarray(places[np.ix_(*codes)]), valid)

    def at(self, box: tuple[slice, ...]) -> np.ndarray:
        """The setup of each point of a box of the design, or `SKIPPED`, in row-major order."""
        numbers = np.broadcast_to(self._within(box), [cut.stop - cut.start for cut in box])
        return (numbers if self.valid is None else np.where(self.valid[box], numbers, SKIPPED)).ravel()

    def among(self, box: tuple[slice, ...]) -> set[int]:
        return set(np.unique(self._within(box)).tolist()) - {SKIPPED}

    def _within(self, box: tuple[slice, ...]) -> np.ndarray:
        cuts = zip(box, self.numbers.shape, strict=True)
        return self.numbers[tuple(cut if length > 1 else slice(None) for cut, length in cuts)]


def _require_as_given(first: Model, build: Callable[[Columns], Model], columns: Columns) -> None:
    """Runs get the swept numbers, and the first point's others. `__post_init__` must have left them so."""
    try:
        together = build(columns)
    except ValueError:  # it takes one point at a time
        together = build(columns := {name: values[-1] for name, values in columns.items()})
    swept = as_fields(first, columns)
    for name, parameter in first.parameters().items():
        given, built = swept.get(name, getattr(first, name)), getattr(together, name)
        is_number = parameter.scalar or parameter.kind == "weights"
        if is_number and built is not given and not np.all(np.asarray(built) == np.asarray(given)):
            raise InputError(
                f"{type(first).__name__}.__post_init__ changes {name} from point to point, which a sweep "
                "cannot follow; compute the value in the rule that uses it"
            )


def _codes(design: Design, dim: str, names: list[str]) -> np.ndarray:
    """Number the combinations of these columns' values along one dimension."""
    along = [design.columns[name].ravel() for name in names if design.dim_of(name) == dim]
    return pd.MultiIndex.from_arrays(along).factorize()[0] if along else np.zeros(1, int)


def _alike(values: Mapping[str, Any]) -> dict[str, Any]:
    """Give graphs one size, so that one program serves them all."""
    graphs = {label: value for label, value in values.items() if isinstance(value, Network)}
    size = max((graph.neighbours.size for graph in graphs.values()), default=0)
    return {**values, **{label: graph.padded(size) for label, graph in graphs.items()}}


def _accepted(
    model: Model, build: Callable[[Columns], Model], columns: Columns, extent: tuple[int, ...]
) -> np.ndarray:
    accepted = np.full(extent, bool(columns))
    for name, values in columns.items():
        accepted &= model.parameters()[sweepable(model)[name][0]].fits(values)
    flat = accepted.reshape(-1)
    for start in range(0, flat.size, _POINTS_AT_ONCE):
        points = start + np.flatnonzero(flat[start : start + _POINTS_AT_ONCE])
        if points.size:
            part = {name: np.broadcast_to(values, extent).flat[points] for name, values in columns.items()}
            flat[points] = _sift(build, part, points.size)
    return accepted


def _sift(build: Callable[[Columns], Model], columns: Columns, size: int) -> np.ndarray:
    """Which of these points the model accepts. Unless it says which it refuses, each half is tried alone."""
    try:
        build(columns)
    except ValueError as error:
        where: Any = error.where if isinstance(error, RefusedValues) else None
        if np.shape(where) == (size,):
            parts = [np.flatnonzero(np.logical_not(where))]
        else:
            is_hopeless = size == 1 or (where is not None and np.ndim(where) == 0)
            parts = [] if is_hopeless else np.array_split(np.arange(size), 2 if size > 8 else size)
    else:
        return np.ones(size, bool)
    accepted = np.zeros(size, bool)
    for part in filter(np.size, parts):
        accepted[part] = _sift(build, {name: values[part] for name, values in columns.items()}, part.size)
    return accepted
