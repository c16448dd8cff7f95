"""`sweep`: many runs of a model, as one labelled dataset."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import JaxsimWarning
from jaxsim.models.base import Model
from jaxsim.paths import PathLike, check_new_file
from jaxsim.sweeps import files
from jaxsim.sweeps.local import compute, require_memory, usable_devices
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar
from jaxsim.sweeps.provenance import environment


def sweep(
    model: Model,
    over: Mapping[str, Any] | pd.DataFrame | None = None,
    *,
    replications: int = 1,
    seed: int = 0,
    record: Iterable[str] = (),
    shared_draws: bool = True,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> xr.Dataset:
    """Run a model at each point of a design, on every core or GPU that the process may use.

    Args:
        model: gives the value of each field that is not swept.
        over: a dict of axes (a full grid), a DataFrame with a row for each point, or nothing (one point).
        replications: runs at each point.
        seed: from 0 to 2³² − 1. A run depends only on it, its replication number and its parameters.
        record: results to add to the model's default ones.
        shared_draws: True gives replication r the same random numbers at every point, which makes a grid
            cheap and contrasts sharp. Take standard errors across replications, never across points.
        out: a `.nc` or `.csv` file to save to.
        overwrite: replace that file if it exists.
        progress: show a bar. By default a slow sweep shows one in a terminal or notebook.

    >>> import jaxsim
    >>> runs = sweep(jaxsim.PublicGoods(), {"free_riders": [0, 0.1]}, replications=3)
    >>> runs.counts.dims, runs.counts.shape
    (('free_riders', 'replication', 'round', 'level'), (2, 3, 14, 6))
    """
    path = None if out is None else Path(out).expanduser()
    if path:
        files.format_of(path)
        check_new_file(path, overwrite)
    plan = Plan.checked(model, over, replications, seed, record, shared_draws)
    require_memory(plan.runs * plan.bytes_per_run, f"the results of {plan.runs:,} runs", "ask for fewer")
    with progress_bar(plan.runs, progress) as advance:
        arrays = compute(plan, np.arange(plan.design.size), range(plan.replications), advance)
    runs = plan.dataset(
        arrays, environment(usable_devices()[0]) | {"non_finite_runs": plan.non_finite(arrays)}
    )
    if path:
        files.save(runs, path, overwrite=overwrite)
    if failed := runs.attrs["non_finite_runs"]:
        message = f"{failed:,} of {plan.runs:,} runs gave NaN or infinite results; all runs are kept"
        warnings.warn(message, JaxsimWarning, stacklevel=2)
    return runs
