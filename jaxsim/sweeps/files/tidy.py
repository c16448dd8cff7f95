"""CSV files, which hold one tidy table: the design, `replication`, any further dimensions, then results."""

import math
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.models import BUILT_IN
from jaxsim.models.base import Model
from jaxsim.sweeps.files import texts
from jaxsim.sweeps.provenance import find_model
from jaxsim.sweeps.tiles import slabs
from jaxsim.tables import read_table, row_error, to_numbers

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
    # A carriage return in a label is quoted only if lines end with one.
    worded = (v.to_numpy() for v in runs.variables.values() if v.dtype.kind in "UO")
    ending = "\r\n" if any("\r" in str(text) for values in worded for text in values.flat) else "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, slab in enumerate(slabs(lead, _SLAB_BYTES)):
            table = runs[kept].isel(dict(zip(lead.dims, slab, strict=True))).to_dataframe(lead.dims)
            table = table.reset_index()[columns + kept]
            table = texts.escaped(table)
            for flag in table.select_dtypes(bool):
                table[flag] = np.where(table[flag], "TRUE", "FALSE")  # R would take True for text
            table.to_csv(file, header=number == 0, index=False, lineterminator=ending)


def read(path: Path) -> xr.Dataset:
    kinds = [find_model(name) for name in BUILT_IN]
    names = [name for kind in kinds for name in (*kind.parameters(), *kind.results())]
    inner = [dim for kind in kinds for result in kind.results().values() for dim in result.all_dims]
    table = read_table(path, known={*names, *inner, "point", "replication", "rounds_run"})
    if "replication" not in table:
        raise InputError(f"{path} is not a saved sweep: it has no column replication")
    table.columns = pd.Index([name.removeprefix("'") for name in table])
    columns = list(table)
    design = columns[: columns.index("replication")]
    dims = [*(["point"] if "point" in design else design), "replication"]
    results = columns[len(design) + 1 :]
    while table.duplicated(dims).any():
        if len(results) < 2:
            raise InputError(f"{path} has the same run twice, or its columns are no longer in their order")
        dims.append(results.pop(0))
    while len(results) > 1 and _is_short_dimension(table, results[0]):
        dims.append(results.pop(0))

    codes, labels = zip(
        *(_labels(table, dim, keep_order=dim in design and dim != "point") for dim in dims), strict=True
    )
    shape = tuple(map(len, labels))
    if math.prod(shape) != len(table):
        raise InputError(f"{path} is incomplete: it has {len(table):,} rows of {math.prod(shape):,}")
    order = np.argsort(np.ravel_multi_index(codes, shape))
    runs = xr.Dataset(
        {name: (dims, _values(table, name)[order].reshape(shape)) for name in results},
        dict(zip(dims, labels, strict=True)),
    )
    if "point" in design:
        first_rows = order[:: len(table) // shape[0]]
        runs = runs.assign_coords({name: ("point", _values(table, name)[first_rows]) for name in design})
    return _as_swept(runs, [dim for dim in dims[dims.index("replication") + 1 :] if dim in inner], kinds)


def _is_short_dimension(table: pd.DataFrame, name: str) -> bool:
    """A dimension of length 1 tells no rows apart, so only its name or a text shows that it is no result."""
    kinds, dims, results = [Model], {"round"}, set[str]()
    for kind in kinds:
        kinds += kind.__subclasses__()  # the user's own too, once imported
        results.update(kind.results())
        dims.update(dim for result in kind.results().values() for dim in result.all_dims)
    is_named = name in dims and (name == "round" or name not in results)
    return (is_named or texts.is_text(table[name])) and table[name].nunique() == 1


def _values(table: pd.DataFrame, name: str) -> np.ndarray:
    if texts.is_text(table[name]):
        return texts.restored(table, name)
    if table[name].dtype.kind in "iub":
        return table[name].to_numpy()
    numbers = to_numbers(table, name)
    # Blank rows or semicolons hide which columns held integers, as `replication` shows.
    was_integer = (
        table["replication"].dtype.kind != "i" and (np.isfinite(numbers) & (numbers == numbers.round())).all()
    )
    if was_integer and set(table[name].astype(str).str.strip().str.lower().unique()) <= {"true", "false"}:
        return numbers.astype(bool)
    return numbers.astype(int) if was_integer else numbers


def _labels(table: pd.DataFrame, dim: str, keep_order: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place along a dimension, and the dimension's labels."""
    cells = _values(table, dim)
    codes, labels = pd.factorize(cells, sort=not (cells.dtype.kind == "U" or keep_order))
    if codes.min() < 0:
        raise row_error(table, codes.argmin(), f"{dim} is empty")
    return codes, np.array(labels.tolist())


def _as_swept(runs: xr.Dataset, inner_dims: list[str], kinds: list[type[Model]]) -> xr.Dataset:
    """Give a built-in model's results their own types and dimensions, which a table does not record."""
    for described in (kind.results() for kind in kinds):
        if set(runs) <= {*described, "rounds_run"}:
            for name, values in runs.items():
                own = described[str(name)].all_dims if name in described else ()
                once = values.isel({dim: 0 for dim in inner_dims if dim not in own}, drop=True)
                only_repeats = once.variable.broadcast_equals(values.variable)
                values = once if only_repeats else values
                runs[name] = values.astype(
                    {"f": np.float32, "i": np.int32}.get(values.dtype.kind, values.dtype)
                )
    return runs
