"""A checked description of a sweep: what to run, and the dataset that it will give."""

import dataclasses
import functools
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.checks import check_seed, whole_number
from jaxsim.engine import Program, Shapes, last_round, shapes_of, static_fields
from jaxsim.errors import InputError, unknown
from jaxsim.models.base import MAX_ROUNDS, Model
from jaxsim.models.parameters import is_traced
from jaxsim.sweeps import moments
from jaxsim.sweeps.design import Design, Over
from jaxsim.sweeps.failures import Check
from jaxsim.sweeps.precision import checked_targets
from jaxsim.sweeps.provenance import model_attributes
from jaxsim.sweeps.setups import Setup, Setups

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
    setups: Setups
    replications: int
    seed: int
    record: tuple[str, ...]
    only: tuple[str, ...]
    results: tuple[str, ...]  # the model's results that are computed
    shared_draws: bool
    summary: bool
    precision: dict[str, float] = dataclasses.field(default_factory=dict)
    first_point: int = 0  # its position in the sweep that this one is a part of
    family: int | None = None  # with shared draws, share them only among each so many points in turn

    @classmethod
    def checked(
        cls,
        model: Model,
        over: Over,
        replications: int = 1,
        seed: int = 0,
        record: Iterable[str] = (),
        shared_draws: bool = False,
        *,
        only: Iterable[str] | None = None,
        summary: bool = False,
        precision: Mapping[str, float] | None = None,
        skip_invalid: bool = False,
    ) -> Self:
        """Build a plan, refusing anything that would fail later."""
        _check_model(model)
        for name, flag in {
            "shared_draws": shared_draws,
            "summary": summary,
            "skip_invalid": skip_invalid,
        }.items():
            if not isinstance(flag, bool | np.bool_):
                raise InputError(f"{name} must be True or False; got {flag!r}")
        if precision is not None and not summary:
            raise InputError(
                "precision gives points unequal numbers of runs, so it needs summary=True (--summary)"
            )
        replications, seed = whole_number("replications", replications, 1, MAX_REPLICATIONS), check_seed(seed)
        record, only, results = _checked_results(model, record, only)
        design = Design.of(model, over, skip_invalid)
        setups = Setups.of(model, design, static_fields(model), skip_invalid)
        plan = cls(
            model,
            design,
            setups,
            replications,
            seed,
            record,
            only,
            results,
            bool(shared_draws),
            bool(summary),
        )
        plan._check_shapes_agree()
        if precision is None:
            return plan
        return dataclasses.replace(plan, precision=checked_targets(precision, plan.variables))

    @property
    def runs(self) -> int:
        """With those of skipped points."""
        return self.design.size * self.replications

    @property
    def dims(self) -> tuple[str, ...]:
        return (*self.design.dims, "statistic" if self.summary else "replication")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.design.shape, self.replications)

    @functools.cached_property
    def skipped_points(self) -> int:
        return 0 if self.setups.valid is None else int((~self.setups.valid).sum())

    @functools.cached_property
    def traced_columns(self) -> list[str]:
        return [name for name in self.design.columns if name not in self.setups.names]

    def family_of(self, points: np.ndarray) -> np.ndarray:
        """A number for each point, the same for those that share their draws."""
        if self.shared_draws and self.family is None:
            return np.zeros_like(points)
        return (self.first_point + points) // (self.family or 1)

    def program(self, setup: Setup) -> Program:
        return Program.of(setup.model, self.results)

    def shapes(self, setup: Setup) -> Shapes:
        return shapes_of(self.program(setup))

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        """What is kept of a run."""
        variables = {}
        shapes = self.shapes(self.setups.members[0]).results
        for name in self.only or [*self.results, *shapes.keys() & {"rounds_run"}]:
            if name not in shapes:
                raise InputError(f"{name} needs max_rounds")
            result, shape = self.model.results().get(name), shapes[name].shape
            if result and len(result.all_dims) != len(shape):
                axes = len(shape) - result.per_round
                raise InputError(f"result {name} returns {axes} axes, but @result names {len(result.dims)}")
            dtype = np.dtype(shapes[name].dtype)
            with_nan = np.promote_types(dtype, np.float32) if self.skipped_points else dtype
            variables[name] = Variable(result.all_dims if result else (), shape, with_nan)
        return variables

    @property
    def result_dims(self) -> dict[str, tuple[str, ...]]:
        return {name: (*self.dims, *variable.dims) for name, variable in self.variables.items()}

    @functools.cached_property
    def checks(self) -> tuple[Check, ...]:
        shapes, checks = self.shapes(self.setups.members[0]).results, []
        for name in self.results:
            result = self.model.results()[name]
            if shapes[name].dtype.kind == "f":
                may_end = result.per_round and "rounds_run" in shapes
                first_round = int(self._inner_labels()["round"][0]) if may_end else None
                checks.append(Check(name, result.nan_ok, first_round))
        return tuple(checks)

    @functools.cached_property
    def bytes_per_run(self) -> int:
        return sum(math.prod(shape) * dtype.itemsize for _, shape, dtype in self.variables.values())

    @functools.cached_property
    def bytes_per_point(self) -> int:
        """Of a summary's moments."""
        return max(1, sum(values.nbytes for values in self.empty_moments(()).values()))

    def empty_arrays(self, points: int, replications: int) -> dict[str, np.ndarray]:
        return {
            name: np.empty((points, replications, *variable.shape), variable.dtype)
            for name, variable in self.variables.items()
        }

    def empty_moments(self, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        return {
            name: moments.empty((*shape, *variable.shape), extremes=name in self.precision)
            for name, variable in self.variables.items()
        }

    def labels(self, environment: Mapping[str, Any]) -> xr.Dataset:
        """The dataset without its results."""
        within_point = list(moments.STATISTICS) if self.summary else pd.RangeIndex(self.replications)
        coords = self.design.coords() | {self.dims[-1]: within_point} | self._inner_labels()
        attributes: dict[str, Any] = model_attributes(self.model, self.design) | {
            "seed": self.seed,
            "record": " ".join(self.record),
            "shared_draws": int(self.shared_draws),  # netCDF has no booleans
            **environment,
        }
        if self.design.dims and not (self.shared_draws or self.summary):
            # A run's key goes by its point's position, which a selection or a sort of the dataset would lose.
            columns, dims = self.design.columns, zip(self.design.dims, self.design.shape, strict=True)
            axes = {
                dim: columns[dim].ravel().astype(str).tolist() if dim in columns else n for dim, n in dims
            }
            attributes["axes"] = json.dumps(axes)
        if self.only:
            attributes["only"] = " ".join(self.only)
        if self.summary:
            attributes["replications"] = self.replications
        if self.precision:
            attributes["precision"] = json.dumps(self.precision)
            coords["precise"] = (self.design.dims, np.zeros(self.design.shape, bool))
        if self.setups.valid is not None:
            coords["valid"] = (self.design.dims, self.setups.valid)
            attributes["skipped_points"] = self.skipped_points
        return xr.Dataset(coords=coords, attrs=attributes)

    def dataset(
        self, arrays: Mapping[str, np.ndarray], environment: Mapping[str, Any], non_finite_runs: int
    ) -> xr.Dataset:
        """Label results of shape [points, replications, …]."""
        labels = self.labels(environment)
        variables = {
            name: (dims, arrays[name].reshape(*self.shape, *self.variables[name].shape))
            for name, dims in self.result_dims.items()
        }
        return xr.Dataset(variables, labels.coords, labels.attrs | {"non_finite_runs": non_finite_runs})

    def _inner_labels(self) -> dict[str, np.ndarray]:
        model = self.setups.members[0].model
        labels: dict[str, np.ndarray] = {}
        for name, variable in self.variables.items():
            for dim, size in zip(variable.dims, variable.shape, strict=True):
                start = last_round(model) + 1 - size if dim == "round" else 0
                values = np.asarray(model.labels().get(dim, np.arange(start, start + size)))
                if dim in (*self.dims, *self.design.columns, *self.variables, "replication"):
                    raise InputError(f"result {name} has a dimension {dim}, but that name is taken")
                if len(labels.setdefault(dim, values)) != size:
                    raise InputError(f"result {name} has {size} values along {dim}, not {len(labels[dim])}")
        return labels

    def _check_shapes_agree(self) -> None:
        first, *others = self.setups.members
        if {"every_round", "every_state"} <= {self.model.results()[name].when for name in self.results}:
            raise InputError(
                "results of every_round and every_state number the rounds differently; record one kind"
            )
        ours = {"valid": self.setups.valid is not None, "precise": self.summary, "statistic": self.summary}
        for name in (*self.design.columns, *self.variables, *self._inner_labels()):
            if ours.get(name):
                raise InputError(f"this sweep needs the name {name} for a label; rename the model's")
        expected = self.shapes(first).results
        for other in others:
            found = self.shapes(other).results
            if changed := [name for name in expected if found[name] != expected[name]]:
                axes = [
                    a for a in self.setups.names if _differ(getattr(first.model, a), getattr(other.model, a))
                ]
                raise InputError(
                    f"{' and '.join(axes)} cannot be swept with the result {changed[0]}, whose shape "
                    "would change; run one sweep for each value"
                )


def _differ(first: Any, second: Any) -> bool:
    return first is not second and not np.array_equal(first, second)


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


def _checked_results(
    model: Model, record: Iterable[str], only: Iterable[str] | None
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """`record`, `only`, and the results to compute."""
    recorded, alone = names_in(record), names_in(() if only is None else only)
    if only is not None and not alone:
        raise InputError("only must name at least one result")
    if recorded and alone:
        raise InputError("record adds to the default results and only replaces them; name them all in one")
    for name in (*recorded, *(name for name in alone if name != "rounds_run")):
        if name not in model.results():
            raise unknown("result", name, model.results())
    defaults = [name for name, result in model.results().items() if result.default]
    if not (wanted := alone or (*defaults, *recorded)):
        raise InputError(f"{type(model).__name__} has no results; mark a method with @jaxsim.result()")
    return recorded, alone, tuple(name for name in model.results() if name in wanted)


def names_in(names: Iterable[str]) -> tuple[str, ...]:
    """One name or several, without repeats."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
