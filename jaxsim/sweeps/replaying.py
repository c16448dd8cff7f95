"""Running one run of a saved sweep again."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.draws import DRAWS_VERSION
from jaxsim.errors import InputError, unknown
from jaxsim.models.base import Model
from jaxsim.paths import PathLike
from jaxsim.sweeps.blocks import Block, Layout
from jaxsim.sweeps.files import load
from jaxsim.sweeps.local import ThisMachine
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.provenance import find_model, model_from, run_dims, same_results


def replay(
    runs: xr.Dataset | PathLike,
    at: Mapping[str, Any] | None = None,
    *,
    record: Iterable[str] = (),
    model: type[Model] | None = None,
) -> xr.Dataset:
    """Repeat one run of a sweep alone, with more recorded, and check it against what the sweep holds.

    Args:
        runs: a sweep, or the path of a netCDF file or store.
        at: the run's label on each dimension of the design and on `replication`. One of length 1 needs none.
        record: results to add.
        model: the model's class, if the name in the sweep's attributes can no longer be imported.

    >>> import jaxsim
    >>> runs = jaxsim.sweep(jaxsim.PublicGoods(), {"tremble": [0, 0.1]}, replications=3)
    >>> replay(runs, {"tremble": 0.1, "replication": 2}, record=["counts_by_type"]).counts_by_type.shape
    (14, 3, 6)
    """
    runs = runs if isinstance(runs, xr.Dataset) else load(runs)
    if "draws_version" not in runs.attrs:
        raise InputError("these runs do not say how they were made; a .nc file or a store does, a CSV cannot")
    if (version := runs.attrs["draws_version"]) != DRAWS_VERSION:
        raise InputError(
            f"these runs used version {version} of the draws, and this jaxsim has {DRAWS_VERSION}"
        )
    index = _position(runs, at or {})
    saved = runs.isel(index)
    swept = {str(name): label.item() for name, label in saved.coords.items() if not label.dims}
    replication, point = swept.pop("replication"), swept.pop("point", None)
    if point is None:
        axes = [dim for dim in index if dim != "replication"]
        point = (
            np.ravel_multi_index([index[dim] for dim in axes], [runs.sizes[dim] for dim in axes])
            if axes
            else 0
        )

    variant = model_from(model or find_model(runs.attrs["model"]), runs.attrs, swept)
    recorded = [*runs.attrs["record"].split(), *([record] if isinstance(record, str) else record)]
    plan = Plan.checked(variant, None, 1, runs.attrs["seed"], recorded, bool(runs.attrs["shared_draws"]))
    plan, machine = dataclasses.replace(plan, first_point=int(point)), ThisMachine()
    block = Block(0, (slice(replication, replication + 1),), range(1))
    ((_, arrays),) = machine.compute(plan, Layout.whole(plan), [block], lambda runs: None)
    again = plan.dataset(arrays, machine.environment).isel(replication=0).assign_coords(saved.coords)

    for name in saved:
        if name in again and not same_results(again[name].to_numpy(), saved[name].to_numpy()):
            changed = [
                f"{key} was {runs.attrs[key]}"
                for key, now in machine.environment.items()
                if runs.attrs[key] != now
            ]
            cause = (
                ", ".join(changed) or "the model's code or the dataset has changed, or this is part of a grid"
            )
            raise InputError(f"the replay gives another {name} than the sweep holds: {cause}")
    return again


def _position(runs: xr.Dataset, at: Mapping[str, Any]) -> dict[str, int]:
    dims, index = run_dims(runs), {}
    for name in at:
        if name not in dims:
            raise unknown("dimension", name, dims)
    for dim in dims:
        if dim not in at and runs.sizes[dim] > 1:
            raise InputError(f"say which {dim} to replay")
        found = runs.indexes[dim].get_indexer([at[dim]])[0] if dim in at else 0
        if found < 0:
            raise InputError(f"the sweep has no {dim} of {at[dim]}")
        index[dim] = int(found)
    return index
