"""A checked description of a sweep: what to run, and the dataset that it will give."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.checks import check_seed, whole_number
from jaxsim.engine import Program, Shapes, last_round, shapes_of
from jaxsim.errors import InputError, unknown
from jaxsim.models.base import MAX_ROUNDS, Model
from jaxsim.models.parameters import is_traced
from jaxsim.sweeps.design import Design, as_fields
from jaxsim.sweeps.provenance import model_attributes

MAX_REPLICATIONS = 10**9


class Variable(NamedTuple):
    """One run's part of a result."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype


@dataclasses.dataclass(frozen=True)
class Plan:
    model: Model
    design: Design
    replications: int
    seed: int
    record: tuple[str, ...]
    shared_draws: bool
    first_point: int = 0  # its position in the sweep that this one repeats a part of

    @classmethod
    def checked(
        cls,
        model: Model,
        over: Mapping[str, Any] | pd.DataFrame | None,
        replications: int,
        seed: int,
        record: Iterable[str],
        shared_draws: bool,
    ) -> Self:
        """Build a plan, refusing anything that would fail later."""
        _check_model(model)
        if not isinstance(shared_draws, bool | np.bool_):
            raise InputError(f"shared_draws must be True or False; got {shared_draws!r}")
        plan = cls(
            model,
            Design.of(model, over),
            whole_number("replications", replications, 1, MAX_REPLICATIONS),
            check_seed(seed),
            _checked_record(model, record),
            bool(shared_draws),
        )
        plan._check_shapes_agree()
        return plan

    @functools.cached_property
    def results(self) -> tuple[str, ...]:
        return tuple(
            name for name, result in self.model.results().items() if result.default or name in self.record
        )

    @property
    def runs(self) -> int:
        return self.design.size * self.replications

    @property
    def dims(self) -> tuple[str, ...]:
        return (*self.design.dims, "replication")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.design.shape, self.replications)

    @functools.cached_property
    def _variant_numbers(self) -> np.ndarray:
        return self.design.variant_numbers(self.model)

    def variant_at(self, points: np.ndarray) -> np.ndarray:
        """Each point's place in `variants`."""
        return np.broadcast_to(self._variant_numbers, self.design.shape).flat[points]

    def cells_in(self, tile: tuple[int, ...]) -> list[int]:
        """About how many points of each variant a tile of the design holds."""
        numbers = self._variant_numbers
        if self.design.dims == ("point",) and numbers.size > 1:
            return np.ceil(np.bincount(numbers) * tile[0] / self.design.size).astype(int).tolist()
        cells = math.prod(size for size, variants in zip(tile, numbers.shape, strict=True) if variants == 1)
        return [cells] * len(self.variants)

    @functools.cached_property
    def variants(self) -> list[Model]:
        """The model at each combination of swept static values, each checked with all of its numbers."""
        static, variants = self.design.static_names(self.model), []
        for values in self.design.variants(self.model, self._variant_numbers):
            dataclasses.replace(self.model, **as_fields(self.model, values))
            first = {name: value if name in static else value.flat[0] for name, value in values.items()}
            variants.append(dataclasses.replace(self.model, **as_fields(self.model, first)))
        return variants

    def shapes(self, variant: Model) -> Shapes:
        return shapes_of(Program.of(variant, self.results))

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        variables = {}
        shapes = self.shapes(self.variants[0]).results
        for name in self.results:
            result, shape = self.model.results()[name], shapes[name].shape
            if len(result.all_dims) != len(shape):
                axes = len(shape) - result.per_round
                raise InputError(f"result {name} returns {axes} axes, but @result names {len(result.dims)}")
            variables[name] = Variable(result.all_dims, shape, np.dtype(shapes[name].dtype))
        if "rounds_run" in shapes:
            variables["rounds_run"] = Variable((), (), np.dtype(np.int32))
        return variables

    @property
    def bytes_per_run(self) -> int:
        return self.shapes(self.variants[0]).result_bytes

    def non_finite(self, arrays: Mapping[str, np.ndarray]) -> int:
        """Count the runs with a NaN or an infinity where none belongs."""
        failed = np.False_
        for name in self.results:
            result, values = self.model.results()[name], arrays[name]
            if values.dtype.kind != "f" or np.isfinite(values).all():
                continue
            wrong = np.isinf(values) if result.nan_ok else ~np.isfinite(values)
            if result.per_round and "rounds_run" in arrays:
                rounds = self._inner_labels()["round"]
                wrong = wrong.reshape(*values.shape[:3], -1).any(-1) & (
                    rounds <= arrays["rounds_run"][..., None]
                )
            failed = failed | wrong.reshape(*values.shape[:2], -1).any(-1)
        return int(failed.sum())

    def empty_arrays(self, points: int, replications: int) -> dict[str, np.ndarray]:
        return {
            name: np.empty((points, replications, *variable.shape), variable.dtype)
            for name, variable in self.variables.items()
        }

    def labels(self, environment: Mapping[str, Any]) -> xr.Dataset:
        """The dataset without its results."""
        coords = (
            self.design.coords() | {"replication": pd.RangeIndex(self.replications)} | self._inner_labels()
        )
        attributes = model_attributes(self.model, self.design.columns) | {
            "seed": self.seed,
            "record": " ".join(self.record),
            "shared_draws": int(self.shared_draws),  # netCDF has no booleans
            **environment,
        }
        return xr.Dataset(coords=coords, attrs=attributes)

    def dataset(self, arrays: Mapping[str, np.ndarray], environment: Mapping[str, Any]) -> xr.Dataset:
        """Label results of shape [points, replications, …]."""
        labels = self.labels(environment)
        variables = {
            name: ((*self.dims, *variable.dims), arrays[name].reshape(*self.shape, *variable.shape))
            for name, variable in self.variables.items()
        }
        return xr.Dataset(
            variables, labels.coords, labels.attrs | {"non_finite_runs": self.non_finite(arrays)}
        )

    def _inner_labels(self) -> dict[str, np.ndarray]:
        model = self.variants[0]
        labels: dict[str, np.ndarray] = {}
        for name, variable in self.variables.items():
            for dim, size in zip(variable.dims, variable.shape, strict=True):
                start = last_round(model) + 1 - size if dim == "round" else 0
                values = np.asarray(model.labels().get(dim, np.arange(start, start + size)))
                if dim in (*self.design.dims, *self.design.columns, *self.variables, "replication"):
                    raise InputError(f"result {name} has a dimension {dim}, but that name is taken")
                if len(labels.setdefault(dim, values)) != size:
                    raise InputError(f"result {name} has {size} values along {dim}, not {len(labels[dim])}")
        return labels

    def _check_shapes_agree(self) -> None:
        first, *others = self.variants
        if {"every_round", "every_state"} <= {self.model.results()[name].when for name in self.results}:
            raise InputError(
                "results of every_round and every_state number the rounds differently; record one kind"
            )
        self._inner_labels()
        for other in others:
            for name, expected in self.shapes(first).results.items():
                if self.shapes(other).results[name] != expected:
                    axes = [
                        a for a in self.design.static_names(first) if getattr(first, a) != getattr(other, a)
                    ]
                    raise InputError(
                        f"{' and '.join(axes)} cannot be swept with the result {name}, whose shape "
                        "would change; run one sweep for each value"
                    )


def _check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"model must be an instance of a jaxsim.Model, such as jaxsim.Dictator(); got {model!r}"
        )
    if is_traced(model):
        raise InputError("sweep cannot run under jit, grad or vmap; use init and step there")
    if "rounds" not in model.parameters():
        raise InputError(f"{type(model).__name__} needs @dataclass(frozen=True) and a field rounds: int")
    whole_number("rounds", getattr(model, "rounds"), 1, MAX_ROUNDS)  # noqa: B009
    if "max_rounds" in model.parameters() and "converged" not in model.results():
        raise InputError(f"{type(model).__name__} has max_rounds, so it needs a result named converged")
    for name, parameter in model.parameters().items():
        is_number = parameter.kind in ("number", "weights") and (value := getattr(model, name)) is not None
        if is_number and np.ndim(value) != (parameter.kind == "weights"):
            raise InputError(f"{name} holds several values; give them to sweep as an axis")


def _checked_record(model: Model, record: Iterable[str]) -> tuple[str, ...]:
    recorded = [record] if isinstance(record, str) else list(record)
    for name in recorded:
        if name not in model.results():
            raise unknown("result", name, model.results())
    if not recorded and not any(result.default for result in model.results().values()):
        raise InputError(f"{type(model).__name__} has no results; mark a method with @jaxsim.result()")
    return tuple(dict.fromkeys(recorded))
