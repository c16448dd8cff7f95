"""The attributes that say how a dataset was made, and the way back from them to the model."""

import dataclasses
import json
import pkgutil
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import xarray as xr

import jaxsim
from jaxsim.draws import DRAWS_VERSION
from jaxsim.errors import InputError, unknown
from jaxsim.models import BUILT_IN
from jaxsim.models.base import Model
from jaxsim.sweeps.design import Design, as_fields, sweepable
from jaxsim.sweeps.summaries import is_summary

FORMAT_VERSION = 2


def model_attributes(model: Model, design: Design) -> dict[str, Any]:
    kind = type(model)
    is_public = getattr(jaxsim, kind.__name__, None) is kind  # such a name outlives a move inside the package
    fields = {name: getattr(model, name) for name in model.parameters() if name not in design.columns}
    attributes = {
        "model": f"{'jaxsim' if is_public else kind.__module__}:{kind.__qualname__}",
        "fields": json.dumps({name: _plain(value) for name, value in fields.items()}),
    }
    for name, values in design.labelled.items():
        attributes[f"{name}_by_label"] = json.dumps({label: _plain(value) for label, value in values.items()})
    return attributes


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, float) and np.isinf(value):
        return str(value)  # strict JSON, which R reads, has no infinity
    plain = np.asarray(value).tolist()
    return plain if isinstance(plain, bool | int | float | str | list | None) else repr(value)


def unswept_fields(attributes: Mapping[str, Any]) -> dict[str, Any]:
    fields = json.loads(attributes["fields"])
    return {name: float(value) if value == "inf" else value for name, value in fields.items()}


def model_from(kind: type[Model], attributes: Mapping[str, Any], swept: Mapping[str, Any]) -> Model:
    """Rebuild the model at one point of a sweep."""
    fields = unswept_fields(attributes) | {name: v for name, v in swept.items() if name in kind.parameters()}
    for name, value in fields.items():
        if name in swept and f"{name}_by_label" in attributes:
            fields[name] = value = json.loads(attributes[f"{name}_by_label"])[value]
        if isinstance(value, list):
            fields[name] = np.asarray(value) if kind.parameters()[name].kind == "data" else tuple(value)
    model = kind(**fields)
    values = {name: value for name, value in swept.items() if name in sweepable(model)}  # not other labels
    return dataclasses.replace(model, **as_fields(model, values))


def run_dims(runs: xr.Dataset) -> list[str]:
    """The dimensions that tell runs apart: the design's, then `replication`, or `statistic` in a summary."""
    last = "statistic" if is_summary(runs) else "replication"
    dims = next((result.dims for result in runs.values() if last in result.dims), None)
    if dims is None:
        raise InputError("these runs have no dimension replication")
    return [str(dim) for dim in dims[: dims.index(last) + 1]]


def same_results(first: np.ndarray, second: np.ndarray) -> bool:
    """What the seed rules promise: equal counts, and floats within 1e-5."""
    if first.dtype.kind != "f" or first.shape != second.shape:
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=1e-5, atol=1e-5, equal_nan=True)


def find_model(name: str) -> type[Model]:
    """Import a model's class from `module:Class`, or from a built-in model's short name."""
    if ":" not in name and name not in BUILT_IN:
        raise unknown("model", name, BUILT_IN)
    try:
        kind = pkgutil.resolve_name(BUILT_IN.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the model {name}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Model)):
        raise InputError(f"{name} is not a subclass of jaxsim.Model")
    return kind


def environment(device: Any) -> dict[str, Any]:
    return {
        "device": device.device_kind,
        "jax_version": jax.__version__,
        "jaxsim_version": jaxsim.__version__,
        "draws_version": DRAWS_VERSION,
        "format_version": FORMAT_VERSION,
    }


def check_format(attributes: Mapping[str, Any], path: object) -> None:
    if (version := attributes.get("format_version", 0)) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this jaxsim reads up to {FORMAT_VERSION}; upgrade it"
        )
