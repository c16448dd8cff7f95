"""The Zarr side of a store: creating it, describing its arrays, and opening them."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from jaxsim.errors import InputError
from jaxsim.sweeps.blocks import Arrays, Block, Layout
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.provenance import check_format
from jaxsim.sweeps.store.guarded import GuardedStore
from jaxsim.sweeps.tiles import tiles

MARKS = "progress"  # the group that holds the marks of finished blocks
_RESULTS = "jaxsim_results"  # attribute: each result's name and type, in order
_LABELS_AT_ONCE = 2**20
_FLAT_NAMES: Any = {"name": "default", "separator": "."}  # nested names would add a folder for each file


def _missing(dtype: np.dtype) -> Any:
    """What a run that is not finished holds."""
    if dtype.kind == "f":
        return np.nan
    return int(np.iinfo(dtype).min or np.iinfo(dtype).max)


def create(path: Path, plan: Plan, layout: Layout, environment: dict[str, Any]) -> None:
    labels = plan.labels(environment).drop_vars("replication")
    labels.attrs[_RESULTS] = [[name, variable.dtype.name] for name, variable in plan.variables.items()]
    texts = {name: label.astype(object) for name, label in labels.coords.items() if label.dtype.kind == "U"}
    labels.assign_coords(texts).to_zarr(path, zarr_format=3, consolidated=False)
    group = zarr.open_group(path)
    group.create_group(MARKS)
    options: dict[str, Any] = {
        "compressors": BloscCodec(clevel=1, shuffle="shuffle"),
        "chunk_key_encoding": _FLAT_NAMES,
    }
    group.create_array(
        "replication",
        shape=(0,),
        chunks=(_LABELS_AT_ONCE,),
        dtype="int64",
        dimension_names=["replication"],
        **options,
    )
    for name, variable in plan.variables.items():
        dtype = np.dtype(np.int8) if variable.dtype == bool else variable.dtype  # a flag needs a third value
        group.create_array(
            name,
            shape=(*layout.shape, *variable.shape),
            chunks=(*layout.tile, *variable.shape),
            dtype=dtype,
            fill_value=_missing(dtype),
            dimension_names=(*plan.dims, *variable.dims),
            **options,
        )
    describe(path, plan.replications, finished=False)


def describe(path: Path, replications: int, finished: bool) -> None:
    """Set the number of replications, and whether all runs are there.

    Readers go by the consolidated metadata, one file that is replaced last, so this can be cut short.
    """
    group: Any = zarr.open_group(path, use_consolidated=False)
    for name, dtype in group.attrs[_RESULTS]:
        array = group[name]
        axis = array.metadata.dimension_names.index("replication")
        array.resize((*array.shape[:axis], replications, *array.shape[axis + 1 :]))
        # xarray reads integers with a `_FillValue` as floats with NaN: right for gaps, wrong without them.
        needs_mask = not finished and array.dtype.kind != "f"
        array.attrs.put({"_FillValue": _missing(array.dtype)} if needs_mask else _finished_attributes(dtype))
    if not finished:
        numbers = group["replication"]
        numbers.resize((replications,))
        for (cut,) in tiles([replications], [_LABELS_AT_ONCE]):
            numbers[cut] = np.arange(cut.start, cut.stop)
    with warnings.catch_warnings():
        # Zarr warns that this metadata is its own extension, and that the marks are not arrays.
        warnings.filterwarnings("ignore", "Consolidated metadata|Object at .* is not recognized")
        zarr.consolidate_metadata(path)


def _finished_attributes(dtype: str) -> dict[str, str]:
    return {"dtype": "bool"} if dtype == "bool" else {}


class StoredArrays:
    """A store's results, as its metadata stood when it was opened."""

    def __init__(self, path: Path, mode: Literal["r", "r+"] = "r") -> None:
        self.path = path
        try:
            group: Any = zarr.open_group(path, mode=mode, zarr_format=3, use_consolidated=True)
        except (FileNotFoundError, NotADirectoryError, ValueError) as error:
            raise InputError(f"{path} is not a jaxsim store") from error
        check_format(group.attrs, path)
        if _RESULTS not in group.attrs:
            raise InputError(f"{path} is not a jaxsim store")
        self.dtypes = dict(group.attrs[_RESULTS])
        self._results = {name: group[name] for name in self.dtypes}
        first = next(iter(self._results.values()))
        run_axes = first.metadata.dimension_names.index("replication") + 1
        self.layout = Layout(first.shape[:run_axes], first.chunks[:run_axes])
        self.is_masked = any("_FillValue" in array.attrs for array in self._results.values())

    def foreign_files(self) -> list[str]:
        """What else lies in the store's folder, but for hidden files and the remains of a cut write."""
        return sorted(
            entry.name
            for entry in self.path.iterdir()
            if not (entry.name.startswith((".", "zarr.")) or (entry / "zarr.json").is_file())
        )

    def chunk_files(self, block: Block) -> Iterator[tuple[str, str]]:
        """The folder and name of each file of a block."""
        index = tuple(cut.start // size for cut, size in zip(block.box, self.layout.tile, strict=True))
        for name, array in self._results.items():
            yield name, array.metadata.encode_chunk_key(index + (0,) * (array.ndim - len(index)))

    def write(self, block: Block, arrays: Arrays) -> None:
        for name, array in self._results.items():
            # Zarr would skip a chunk of fill values, and a chunk without a file counts as lost.
            whole = array.with_config({"write_empty_chunks": True})
            whole[block.box] = block.boxed(arrays[name]).astype(array.dtype, copy=False)

    def dataset(self) -> xr.Dataset:
        """Open lazily, in the types of a finished sweep, whether or not it is one."""
        source = GuardedStore(self.path, f"{MARKS}/zarr.json")
        # As a range, ten million replication numbers take no memory.
        stored = xr.open_zarr(source, chunks=None, decode_cf=False, drop_variables=["replication"])
        for name, dtype in self.dtypes.items():
            stored[name].attrs = _finished_attributes(dtype)
        runs = xr.decode_cf(stored).drop_encoding()
        labels = {name: (v.dims, np.array(v.values.tolist())) for name, v in runs.coords.items()}
        labels["replication"] = ("replication", pd.RangeIndex(runs.sizes["replication"]))
        attributes = {name: value for name, value in runs.attrs.items() if name != _RESULTS}
        return xr.Dataset({name: runs[name].variable for name in self.dtypes}, labels, attributes)
