"""CSV files, which hold one tidy table: the design, `replication`, any further dimensions, then results."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.models import BUILT_IN
from jaxsim.models.base import Model
from jaxsim.sweeps.files import summary_table, texts
from jaxsim.sweeps.files.columns import (
    SLAB_BYTES,
    design_dims,
    gridded,
    label_columns,
    scalar_labels,
    write_tables,
)
from jaxsim.sweeps.moments import STATISTICS
from jaxsim.sweeps.provenance import find_model
from jaxsim.sweeps.summaries import is_summary
from jaxsim.sweeps.tiles import slabs
from jaxsim.tables import read_table


def write(runs: xr.Dataset, path: Path) -> None:
    """The first recorded result, or else the first, sets the rows. Others join it where they fit."""
    if is_summary(runs):
        write_tables(summary_table.pieces(runs), runs, path)
        return
    lead = runs[next(name for name in [*runs.attrs.get("record", "").split(), *runs] if name in runs)]
    kept = [name for name, result in runs.items() if set(result.dims) <= set(lead.dims)]
    if left_out := [str(name) for name in runs if name not in kept]:
        message = (
            f"a CSV holds one table, so it leaves out {', '.join(left_out)}; a .nc file holds everything"
        )
        warnings.warn(message, JaxsimWarning, stacklevel=3)

    columns = [*scalar_labels(lead), *label_columns(lead, lead.dims), *kept]
    parts = (runs[kept].isel(dict(zip(lead.dims, slab, strict=True))) for slab in slabs(lead, SLAB_BYTES))
    write_tables((part.to_dataframe(lead.dims).reset_index()[columns] for part in parts), runs, path)


def read(path: Path) -> xr.Dataset:
    kinds = [find_model(name) for name in BUILT_IN]
    names = [name for kind in kinds for name in (*kind.parameters(), *kind.results())]
    inner = [dim for kind in kinds for result in kind.results().values() for dim in result.all_dims]
    table = read_table(
        path, known={*names, *inner, "point", "replication", "rounds_run", "result", *STATISTICS}
    )
    table.columns = pd.Index([name.removeprefix("'") for name in table])
    if summary_table.holds_summary(table):
        return summary_table.read(table, path)
    if "replication" not in table:
        raise InputError(f"{path} is not a saved sweep: it has no column replication")
    columns = list(table)
    design = columns[: columns.index("replication")]
    outer, within, results = design_dims(table, design), ["replication"], columns[len(design) + 1 :]
    while table.duplicated(outer + within).any():
        if len(results) < 2:
            raise InputError(f"{path} has the same run twice, or its columns are no longer in their order")
        within.append(results.pop(0))
    while len(results) > 1 and _is_short_dimension(table, results[0]):
        within.append(results.pop(0))
    # Blank rows or semicolons hide which columns held integers, as `replication` shows.
    runs = gridded(table, design, within, results, path, retype=table["replication"].dtype.kind != "i")
    return _as_swept(runs, [dim for dim in within[1:] if dim in inner], kinds)


def _is_short_dimension(table: pd.DataFrame, name: str) -> bool:
    """A dimension of length 1 tells no rows apart, so only its name or a text shows that it is no result."""
    kinds, dims, results = [Model], {"round"}, set[str]()
    for kind in kinds:
        kinds += kind.__subclasses__()  # the user's own too, once imported
        results.update(kind.results())
        dims.update(dim for result in kind.results().values() for dim in result.all_dims)
    is_named = name in dims and (name == "round" or name not in results)
    return (is_named or texts.is_text(table[name])) and table[name].nunique() == 1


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
            break  # a variant has its base model's results too
    return runs
