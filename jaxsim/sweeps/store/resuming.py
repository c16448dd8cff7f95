"""Whether a sweep is the one that a store holds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from jaxsim.engine.digest import digest
from jaxsim.errors import InputError
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.store.description import Description
from jaxsim.sweeps.store.metadata import label_digests

# A newer jaxsim may go on with a store: where it would give other numbers, the program's digest differs.
_MAY_DIFFER = ("jaxsim_version", "format_version")


def digests(plan: Plan, labels: xr.Dataset) -> dict[str, Any]:
    """What a store records of its sweep, beside the attributes."""
    models = [setup.model for setup in plan.setups.members]
    return {"program": digest(models, plan.results), "labels": label_digests(labels)}


def require_same_sweep(
    path: Path, stored: Description, plan: Plan, labels: xr.Dataset, asked: dict[str, Any]
) -> None:
    """`asked` holds the plan's `digests`."""
    if stored.is_unsealed:
        raise InputError(f"{path} has the draws of an earlier version. {stored.advice}")
    if difference := next(_differences(stored, plan, labels.attrs, asked), None):
        raise InputError(f"{path} holds another sweep: {difference}. Choose another path, or overwrite it")


def _differences(
    stored: Description, plan: Plan, attributes: dict[str, Any], asked: dict[str, Any]
) -> Iterator[str]:
    def compare(name: str, there: Any, here: Any) -> Iterator[str]:
        if there != here:
            texts = ("" if value is None else str(value) for value in (there, here))
            there, here = (text if len(text) <= 60 else f"{text[:60]}…" for text in texts)
            yield f"{name} is {there or 'empty'} there and {here or 'empty'} here"

    models = stored.attributes["model"], attributes["model"]
    if len({model.rpartition(":")[2].rpartition(".")[2] for model in models}) > 1:  # a class may move
        yield from compare("model", *models)
    yield from compare("summary", str(stored.is_summary), str(plan.summary))
    for name in (*attributes, "only", "precision"):
        if name not in ("model", "fields", "axes", "replications", *_MAY_DIFFER):
            yield from compare(name, stored.attributes.get(name), attributes.get(name))
    yield from compare("the list of results", list(stored.dtypes), list(plan.variables))
    yield from compare("the list of dimensions", stored.dims, list(plan.dims))
    there, here = json.loads(stored.attributes["fields"]), json.loads(attributes["fields"])
    for name in there | here:
        yield from compare(name, there.get(name, "swept"), here.get(name, "swept"))
    there, here = stored.record["labels"], asked["labels"]
    for name in sorted(there | here):
        if there.get(name) != here.get(name):
            yield f"the values of {name} differ"
    if plan.replications < stored.layout.shape[-1]:
        yield from compare("replications", stored.layout.shape[-1], plan.replications)
    if stored.record["program"] != asked["program"]:
        yield "the model's code or data has changed since it was started"
