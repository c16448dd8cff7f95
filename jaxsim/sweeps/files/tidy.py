"""CSV files, which hold one tidy table: the design, `replication`, any further dimensions, then results."""

import math
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.models import BUILT_IN
from jaxsim.sweeps.provenance import find_model
from jaxsim.sweeps.tiles import slabs

_SLAB_BYTES = 2**22  # of one column


def write(runs: xr.Dataset, path: Path) -> None:
    """The first recorded result, or else the first, sets the rows. Others join it where they fit."""
    lead = runs[next(name for name in [*runs.attrs.get("record", "").split(), *runs] if name in runs)]
    kept = [name for name, result in runs.items() if set(result.dims) <= set(lead.dims)]
    if left_out := [str(name) for name in runs if name not in kept]:
        message = (
            f"a CSV holds one table, so it leaves out {', '.join(left_out)}; a .nc file holds everything"
        )
        warnings.warn(message, JaxsimWarning, stacklevel=3)

    columns = [name for name, label in lead.coords.items() if not label.dims]
    for dim in lead.dims:
        columns += [
            dim,
            *(name for name, label in lead.coords.items() if label.dims == (dim,) and name != dim),
        ]
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, slab in enumerate(slabs(lead, _SLAB_BYTES)):
            table = runs[kept].isel(dict(zip(lead.dims, slab, strict=True))).to_dataframe(lead.dims)
            table.reset_index()[columns + kept].to_csv(file, header=number == 0, index=False)


def read(path: Path) -> xr.Dataset:
    table = pd.read_csv(path, float_precision="round_trip")
    if "replication" not in table:
        raise InputError(f"{path} is not a saved sweep: it has no column replication")
    columns = list(table)
    design = columns[: columns.index("replication")]
    dims = [*(["point"] if "point" in design else design), "replication"]
    results = columns[len(design) + 1 :]
    while table.duplicated(dims).any():
        if len(results) < 2:
            raise InputError(f"{path} has the same run twice")
        dims.append(results.pop(0))

    codes, labels = zip(*(pd.factorize(table[dim]) for dim in dims), strict=True)
    shape = tuple(map(len, labels))
    if math.prod(shape) != len(table) or any((code < 0).any() for code in codes):
        raise InputError(f"{path} is incomplete: it has {len(table):,} rows of {math.prod(shape):,}")
    order = np.argsort(np.ravel_multi_index(codes, shape))
    runs = xr.Dataset(
        {name: (dims, table[name].to_numpy()[order].reshape(shape)) for name in results},
        {dim: np.array(values.tolist()) for dim, values in zip(dims, labels, strict=True)},
    )
    if "point" in design:
        points = table.drop_duplicates("point")
        runs = runs.assign_coords({name: ("point", points[name].to_numpy()) for name in design})
    return _as_swept(runs, dims[dims.index("replication") + 1 :])


def _as_swept(runs: xr.Dataset, inner_dims: list[str]) -> xr.Dataset:
    """Give a built-in model's results their own types and dimensions, which a table does not record."""
    for described in (find_model(name).results() for name in BUILT_IN):
        if set(runs) <= {*described, "rounds_run"}:
            for name, values in runs.items():
                own = described[str(name)].all_dims if name in described else ()
                values = values.isel({dim: 0 for dim in inner_dims if dim not in own}, drop=True)
                runs[name] = values.astype(
                    {"f": np.float32, "i": np.int32}.get(values.dtype.kind, values.dtype)
                )
    return runs
