"""The columns of a sweep's CSV: how labels become cells, and cells labels again."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.files import texts
from jaxsim.tables import row_error, to_numbers

SLAB_BYTES = 2**22  # of one column
FLAGS = ("valid", "precise")  # labels over all of a design's dimensions


def label_columns(values: xr.DataArray, dims: Sequence[Any]) -> list[Any]:
    """Each of these dimensions, followed by the labels that run along it and no later one."""
    labels = {name: label.dims for name, label in values.coords.items() if name not in values.dims}
    columns = []
    for place, dim in enumerate(dims):
        along = [name for name, own in labels.items() if dim in own and set(own) <= set(dims[: place + 1])]
        columns += [dim, *(name for name in along if len(labels[name]) == 1 or name in FLAGS)]
    return columns


def scalar_labels(values: xr.DataArray) -> list[Any]:
    return [name for name, label in values.coords.items() if not label.dims]


def write_tables(tables: Iterable[pd.DataFrame], runs: xr.Dataset, path: Path) -> None:
    """Write the pieces of one table."""
    # A carriage return in a label is quoted only if lines end with one.
    worded = (v.to_numpy() for v in runs.variables.values() if v.dtype.kind in "UO")
    ending = "\r\n" if any("\r" in str(text) for values in worded for text in values.flat) else "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(map(texts.escaped, tables)):
            for flag in table.select_dtypes(bool):
                table[flag] = np.where(table[flag], "TRUE", "FALSE")  # R would take True for text
            table.to_csv(file, header=number == 0, index=False, lineterminator=ending)


def design_dims(table: pd.DataFrame, design: list[str]) -> list[str]:
    """Which of the design's columns are dimensions. After `point` come the table's own, and then any axes."""
    names = [name for name in design if name not in FLAGS]
    if "point" not in names:
        return names
    later = names[names.index("point") + 1 :]
    is_axis = table.groupby("point")[later].nunique().gt(1).any().cummax()
    return ["point", *(name for name in later if is_axis[name])]


def gridded(
    table: pd.DataFrame, design: list[str], inner: list[str], results: list[str], path: Path, retype: bool
) -> xr.Dataset:
    """Arrange a table's rows along the design's dimensions and the inner ones.

    With `retype`, columns of whole numbers become integers.
    """
    outer = design_dims(table, design)
    dims = [*outer, *inner]
    found = [_labels(table, dim, dim in outer and dim != "point", retype) for dim in dims]
    shape = tuple(len(labels) for _, labels in found)
    places = np.ravel_multi_index([codes for codes, _ in found], shape) if dims else np.zeros(len(table), int)
    if pd.Index(places).has_duplicates:
        raise InputError(f"{path} has the same row twice, or its columns are no longer in their order")
    if (size := int(np.prod(shape))) != len(table):
        raise InputError(f"{path} is incomplete: it has {len(table):,} rows of {size:,}")
    order = np.argsort(places)

    def column(name: str, along: list[str]) -> tuple[list[str], np.ndarray]:
        first_rows = order.reshape(*shape[: len(along)], -1)[..., 0]
        return along, values_of(table, name, retype)[first_rows]

    coords: dict[str, Any] = {dim: labels for dim, (_, labels) in zip(dims, found, strict=True)}
    coords |= {
        name: column(name, outer if name in FLAGS else ["point"]) for name in design if name not in dims
    }
    return xr.Dataset({name: column(name, dims) for name in results}, coords)


def values_of(table: pd.DataFrame, name: str, retype: bool) -> np.ndarray:
    if texts.is_text(table[name]):
        return texts.restored(table, name)
    if table[name].dtype.kind in "iub":
        return table[name].to_numpy()
    numbers = to_numbers(table, name)
    if not (retype and (np.isfinite(numbers) & (numbers == numbers.round())).all()):
        return numbers
    is_flag = set(table[name].astype(str).str.strip().str.lower().unique()) <= {"true", "false"}
    return numbers.astype(bool if is_flag else int)


def _labels(table: pd.DataFrame, dim: str, keep_order: bool, retype: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place along a dimension, and the dimension's labels."""
    cells = values_of(table, dim, retype)
    codes, labels = pd.factorize(cells, sort=not (cells.dtype.kind == "U" or keep_order))
    if codes.min() < 0:
        raise row_error(table, codes.argmin(), f"{dim} is empty")
    return codes, np.array(labels.tolist())
