"""Whether a sweep is the one that a store holds."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.blocks import Block, Layout, Machines
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.provenance import run_dims, same_results
from jaxsim.sweeps.store.marks import Marks

# A newer jaxsim may go on with a store: where it would give other numbers, `draws_version` differs.
_MAY_DIFFER = ("jaxsim_version", "format_version")


def require_same_sweep(plan: Plan, marks: Marks, machines: Machines) -> None:
    stored = marks.stored.dataset()
    difference = next(_differences(plan, stored, machines.environment), None)
    if not difference and not stored.attrs["model"].startswith("jaxsim:"):
        difference = _changed_code(plan, stored, marks.finished(), machines)
    if difference:
        raise InputError(
            f"{marks.stored.path} holds another sweep: {difference}. Choose another path, or overwrite it"
        )


def _differences(plan: Plan, stored: xr.Dataset, environment: dict[str, Any]) -> Iterator[str]:
    asked = plan.labels(environment)

    def compare(name: str, there: Any, here: Any) -> Iterator[str]:
        if there != here:
            there, here = (
                text if len(text := str(value)) <= 60 else f"{text[:60]}…" for value in (there, here)
            )
            yield f"{name} is {there or 'empty'} there and {here or 'empty'} here"

    for name, value in asked.attrs.items():
        if name not in ("fields", *_MAY_DIFFER):
            yield from compare(name, stored.attrs.get(name), value)
    yield from compare("the list of results", list(stored), list(plan.variables))
    yield from compare("the list of dimensions", run_dims(stored), list(plan.dims))
    there, here = json.loads(stored.attrs["fields"]), json.loads(asked.attrs["fields"])
    for name in there | here:
        yield from compare(name, there.get(name, "swept"), here.get(name, "swept"))
    for name in sorted(map(str, {*stored.coords, *asked.coords} - {"replication"})):
        if (
            name not in stored.coords
            or name not in asked.coords
            or not stored[name].variable.equals(asked[name].variable)
        ):
            yield f"the values of {name} differ"
    if plan.replications < stored.sizes["replication"]:
        yield from compare("replications", stored.sizes["replication"], plan.replications)


def _changed_code(plan: Plan, stored: xr.Dataset, finished: list[Block], machines: Machines) -> str | None:
    """A user may have edited their model since. Nothing records its code, so a few runs are done again."""
    samples = []
    for block in finished[:1] + finished[1:][-1:]:
        for point in {block.points[0], block.points[len(block.points) // 2], block.points[-1]}:
            index = (*map(int, np.unravel_index(point, plan.design.shape)), block.replications.start)
            samples.append(
                Block(block.number, tuple(slice(i, i + 1) for i in index), range(point, point + 1))
            )
    single_runs = Layout(plan.shape, (1,) * len(plan.shape))
    for block, arrays in list(machines.compute(plan, single_runs, samples, lambda runs: None)):
        for name, values in arrays.items():
            if not same_results(block.boxed(values), stored[name].variable[block.box].to_numpy()):
                return f"the model's code now gives another {name}"
    return None
