"""A summary as one tidy table: the design, `result`, any further dimensions, then the statistics.

A row is one value of one result at one point. A dimension that its result lacks is left empty.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.files.columns import SLAB_BYTES, gridded, label_columns, scalar_labels, values_of
from jaxsim.sweeps.moments import STATISTICS
from jaxsim.sweeps.provenance import run_dims
from jaxsim.sweeps.tiles import slabs


def pieces(summary: xr.Dataset) -> Iterator[pd.DataFrame]:
    design, statistics = run_dims(summary)[:-1], summary.statistic.to_numpy().tolist()
    results = {str(name): values for name, values in summary.items() if "statistic" in values.dims}
    first = next(iter(results.values()))
    inner = {
        dim: None for values in results.values() for dim in values.dims if dim not in (*design, "statistic")
    }
    columns = [*scalar_labels(first), *label_columns(first, design), "result", *inner, *statistics]
    if (repeated := pd.Index(columns).duplicated()).any():
        raise InputError(
            f"a summary's CSV would have the column {columns[repeated.argmax()]} twice; save a .nc"
        )
    for name, values in results.items():
        wide = values.to_dataset("statistic").expand_dims(result=[name])
        dims = [*design, "result", *(dim for dim in values.dims if dim in inner)]
        wide = wide.transpose(*dims)
        for slab in slabs(wide[statistics[0]], SLAB_BYTES):
            table = wide.isel(dict(zip(dims, slab, strict=True))).to_dataframe(dims).reset_index()
            counted = {"runs": "Int64"} if "runs" in statistics else {}
            yield table.reindex(columns=columns).astype(counted)


def holds_summary(table: pd.DataFrame) -> bool:
    return "result" in table and "replication" not in table and any(name in table for name in STATISTICS)


def read(table: pd.DataFrame, path: Path) -> xr.Dataset:
    columns = list(table)
    design, later = columns[: columns.index("result")], columns[columns.index("result") + 1 :]
    statistics = [name for name in later if name in STATISTICS]
    # Blank rows or semicolons hide which columns held integers, as `runs` shows.
    retype = "runs" in table and table["runs"].dtype.kind != "i"
    names, results = values_of(table, "result", False), []
    for name in pd.unique(names):
        rows = table[names == name]
        inner = [dim for dim in later if dim not in statistics and _is_filled(rows[dim]).any()]
        wide = gridded(rows, design, inner, statistics, path, retype)
        # So do the empty cells of other results' rows.
        whole = [dim for dim in inner if wide[dim].dtype.kind == "f" and (wide[dim] % 1 == 0).all()]
        wide = wide.assign_coords({dim: wide[dim].astype(int) for dim in whole})
        outer = [dim for dim in wide[statistics[0]].dims if dim not in inner]
        results.append(wide.to_dataarray("statistic", str(name)).astype(float).transpose(*outer, ...))
    try:
        return xr.merge(results, join="exact", compat="equals").assign_coords(statistic=statistics)
    except ValueError as error:
        raise InputError(
            f"{path} is incomplete: its results do not have the same points and labels"
        ) from error


def _is_filled(cells: pd.Series) -> np.ndarray:
    return (cells.notna() & (cells.astype(str).str.strip() != "")).to_numpy()
