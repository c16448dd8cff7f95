"""Every file of a store but its results and marks. They follow from the sweep, so they can be made again."""

import hashlib
import json
import warnings
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from jaxsim.sweeps.blocks import Layout
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.store.description import CHECKSUM, MARKS, RECORD, RESULTS, ROOT, SPARE, checksum
from jaxsim.sweeps.store.folder import Folder, seal
from jaxsim.sweeps.tiles import tiles

_LABELS_AT_ONCE = 2**20
_OPTIONS: dict[str, Any] = {
    "compressors": BloscCodec(clevel=1, shuffle="shuffle"),
    "chunk_key_encoding": {
        "name": "default",
        "separator": ".",
    },  # nested names would add a folder to each file
}


def label_digests(labels: xr.Dataset) -> dict[str, str]:
    """They tell whether two sweeps have the same labels, even if the files of one are lost."""

    def spelled(values: np.ndarray) -> bytes:
        is_text = values.dtype.kind in "UO"
        return json.dumps(values.tolist()).encode() if is_text else (values.astype("<f8") + 0.0).tobytes()

    return {
        str(name): hashlib.sha256(spelled(label.to_numpy())).hexdigest()
        for name, label in labels.coords.items()
        if name != "replication"
    }


def finished_attributes(dtype: str) -> dict[str, Any]:
    return {"dtype": "bool"} if dtype == "bool" else {}


def _missing(dtype: np.dtype) -> Any:
    """What a run that is not finished holds."""
    if dtype.kind == "f":
        return np.nan
    return int(np.iinfo(dtype).min or np.iinfo(dtype).max)


def describe(
    folder: Folder, plan: Plan, labels: xr.Dataset, layout: Layout, record: dict[str, Any], finished: bool
) -> None:
    """Write whichever files are not as they should be. The root comes last, so this can be cut short.

    A finished summary is written here too: give it as `labels`.
    """
    files = _zarr_files(plan, labels.drop_vars("replication", errors="ignore"), layout, finished)
    seals = {
        name: seal(data)
        for name, data in files.items()
        if not name.endswith(ROOT) and not name.startswith("replication/")
    }
    document = json.loads(files.pop(ROOT))
    document["attributes"] |= {
        RESULTS: [
            [name, "float64" if plan.summary else own.dtype.name] for name, own in plan.variables.items()
        ],
        RECORD: json.dumps(record | {"finished": finished, "seals": seals}, sort_keys=True),
    }
    document["attributes"][CHECKSUM] = checksum(document)
    root = json.dumps(document, indent=2).encode()
    stages = files | {SPARE: root}, {ROOT: root}
    folder.put(*({name: data for name, data in each.items() if folder.read(name) != data} for each in stages))


def _zarr_files(plan: Plan, labels: xr.Dataset, layout: Layout, finished: bool) -> dict[str, bytes]:
    files: dict[str, Any] = {}
    memory: Any = MemoryStore(files)
    texts = {name: label.astype(object) for name, label in labels.coords.items() if label.dtype.kind == "U"}
    labels.drop_vars(list(labels)).assign_coords(texts).to_zarr(memory, zarr_format=3, consolidated=False)
    group = zarr.open_group(memory)
    group.create_group(MARKS)
    if plan.summary:
        _add_summary(group, plan, labels, layout)
    else:
        _add_runs(group, plan, layout, finished)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")  # that it is Zarr's own extension
        zarr.consolidate_metadata(memory)
    return {name: buffer.to_bytes() for name, buffer in files.items()}


def _add_summary(group: zarr.Group, plan: Plan, summary: xr.Dataset, layout: Layout) -> None:
    for name, dims in plan.result_dims.items():
        inner = (summary.sizes["statistic"], *plan.variables[name].shape)
        array = group.create_array(
            name,
            shape=(*plan.design.shape, *inner),
            chunks=(*layout.tile[:-1], *inner),
            dtype="float64",
            fill_value=np.nan,
            dimension_names=dims,
            **_OPTIONS,
        )
        if name in summary:
            array[...] = summary[name].to_numpy()


def _add_runs(group: zarr.Group, plan: Plan, layout: Layout, finished: bool) -> None:
    numbers = group.create_array(
        "replication",
        shape=layout.shape[-1:],
        chunks=(_LABELS_AT_ONCE,),
        dtype="int64",
        dimension_names=["replication"],
        **_OPTIONS,
    )
    for (cut,) in tiles(numbers.shape, numbers.chunks):
        numbers[cut] = np.arange(cut.start, cut.stop)
    for name, variable in plan.variables.items():
        dtype = np.dtype(np.int8) if variable.dtype == bool else variable.dtype  # a flag needs a third value
        # xarray reads integers with a `_FillValue` as floats with NaN: right for gaps, wrong without them.
        is_masked = not finished and dtype.kind != "f"
        mask = {"_FillValue": _missing(dtype)}
        group.create_array(
            name,
            shape=(*layout.shape, *variable.shape),
            chunks=(*layout.tile, *variable.shape),
            dtype=dtype,
            fill_value=_missing(dtype),
            dimension_names=(*plan.dims, *variable.dims),
            attributes=mask if is_masked else finished_attributes(variable.dtype.name),
            **_OPTIONS,
        )
