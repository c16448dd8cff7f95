"""The attributes that say how a dataset was made, and the way back from them to the model."""

import json
import pkgutil
from collections.abc import Collection, Mapping
from typing import Any

import jax
import numpy as np

import jaxsim
from jaxsim.draws import DRAWS_VERSION
from jaxsim.errors import InputError, unknown
from jaxsim.models import BUILT_IN
from jaxsim.models.base import Model

FORMAT_VERSION = 1


def model_attributes(model: Model, swept: Collection[str]) -> dict[str, str]:
    kind = type(model)
    is_public = getattr(jaxsim, kind.__name__, None) is kind  # such a name outlives a move inside the package
    fields = {name: getattr(model, name) for name in model.parameters() if name not in swept}
    return {
        "model": f"{'jaxsim' if is_public else kind.__module__}:{kind.__qualname__}",
        "fields": json.dumps({name: _plain(value) for name, value in fields.items()}),
    }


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
