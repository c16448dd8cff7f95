"""Running one run of a saved sweep again."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

from jaxsim.draws import DRAWS_VERSION
from jaxsim.errors import InputError, unknown
from jaxsim.models.base import Model
from jaxsim.paths import PathLike
from jaxsim.sweeps.blocks import Block, Layout
from jaxsim.sweeps.files import load
from jaxsim.sweeps.local import ThisMachine
from jaxsim.sweeps.plan import Plan, names_in
from jaxsim.sweeps.provenance import find_model, model_from, run_dims, same_results
from jaxsim.sweeps.summaries import is_summary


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
            f"these runs used version {version} of the draws, and this jaxsim has {DRAWS_VERSION}; "
            f"use jaxsim {runs.attrs['jaxsim_version']}, which made them, to replay them"
        )
    if is_summary(runs):
        raise InputError("a summary holds no single runs to replay; sweep again without summary to keep them")
    index = _position(runs, at or {})
    saved = runs.isel(index)
    swept = {str(name): label.item() for name, label in saved.coords.items() if not label.dims}
    replication, point = swept.pop("replication"), _place_in_design(saved)

    only = runs.attrs.get("only", "").split()
    plan = Plan.checked(
        model_from(model or find_model(runs.attrs["model"]), runs.attrs, swept),
        None,
        seed=runs.attrs["seed"],
        record=() if only else [*runs.attrs["record"].split(), *names_in(record)],
        only=[*only, *names_in(record)] if only else None,
        shared_draws=bool(runs.attrs["shared_draws"]),
    )
    plan, machine = dataclasses.replace(plan, first_point=int(point)), ThisMachine()
    block = Block(0, (slice(replication, replication + 1),), range(1))
    ((block, arrays),) = machine.compute(plan, Layout.whole(plan), [block], lambda runs: None)
    again = plan.dataset(arrays, machine.environment, block.non_finite_runs)
    again = again.isel(replication=0).assign_coords(saved.coords)

    for name in saved:
        if name in again and not same_results(again[name].to_numpy(), saved[name].to_numpy()):
            changed = [
                f"{key} was {runs.attrs[key]}"
                for key, now in machine.environment.items()
                if runs.attrs[key] != now
            ]
            cause = ", ".join(changed) or "the model's code or the dataset has changed"
            raise InputError(f"the replay gives another {name} than the sweep holds: {cause}")
    return again


def _place_in_design(run: xr.Dataset) -> int:
    """By the axes as they were swept. With shared draws there are none, since the place does not matter."""
    place = 0
    for dim, labels in json.loads(run.attrs.get("axes", "{}")).items():
        if dim not in run.coords:
            raise InputError(f"these runs have lost their label {dim}, which a replay needs")
        if isinstance(labels, int):  # a table's points are labelled with their positions
            place = place * labels + run[dim].item()
        elif (label := run[dim].to_numpy().astype(str).item()) in labels:
            place = place * len(labels) + labels.index(label)
        else:
            raise InputError(f"the sweep had no {dim} of {label}")
    return place


def _position(runs: xr.Dataset, at: Mapping[str, Any]) -> dict[str, int]:
    dims, index = run_dims(runs), {}
    for name in at:
        if name not in dims:
            raise unknown("dimension", name, dims)
    for dim in dims:
        if dim not in at and runs.sizes[dim] > 1:
            raise InputError(f"say which {dim} to replay")
        label = str(at.get(dim)) if runs[dim].dtype.kind in "UO" else at.get(dim)
        found = runs.indexes[dim].get_indexer([label])[0] if dim in at else 0
        if found < 0:
            raise InputError(f"the sweep has no {dim} of {at[dim]}")
        index[dim] = int(found)
    return index
