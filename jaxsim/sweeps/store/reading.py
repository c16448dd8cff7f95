"""Opening a store, which must be finished."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.store.description import Description
from jaxsim.sweeps.store.folder import Folder
from jaxsim.sweeps.store.guarded import GuardedStore
from jaxsim.sweeps.store.marks import Marks
from jaxsim.sweeps.store.metadata import finished_attributes


def read(path: Path) -> xr.Dataset:
    return open_runs(Folder(path))


def open_runs(folder: Folder) -> xr.Dataset:
    """The sizes of the results' files are checked now, and their contents when they are read."""
    description = Description.read(folder)
    status, seals = Marks(folder, description).survey(thorough=False)
    if status.missing_runs or status.damaged_files:
        state = "damaged" if status.damaged_files else "unfinished"
        raise InputError(f"{folder.path} is {state}: {status}. {description.advice}")
    stored = xr.open_zarr(
        GuardedStore(folder, description, seals),
        chunks=None,
        decode_cf=False,
        consolidated=True,
        zarr_format=3,
        drop_variables=["replication"],  # as a range, ten million of these take no memory
    )
    for name, dtype in description.dtypes.items():
        stored[name].attrs = finished_attributes(dtype)
    runs = xr.decode_cf(stored).drop_encoding()
    labels = {name: (v.dims, np.array(v.values.tolist())) for name, v in runs.coords.items()}
    labels["replication"] = ("replication", pd.RangeIndex(runs.sizes["replication"]))
    attributes = {name: value for name, value in runs.attrs.items() if name in description.attributes}
    attributes["non_finite_runs"] = status.non_finite_runs
    return xr.Dataset({name: runs[name].variable for name in description.dtypes}, labels, attributes)
