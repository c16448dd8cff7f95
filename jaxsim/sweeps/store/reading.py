"""Opening a store, which must be finished, or asking how far it is."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.paths import PathLike
from jaxsim.sweeps.store import ledger
from jaxsim.sweeps.store.description import Description
from jaxsim.sweeps.store.folder import Folder
from jaxsim.sweeps.store.guarded import GuardedStore
from jaxsim.sweeps.store.marks import Marks, Status
from jaxsim.sweeps.store.metadata import finished_attributes


def read(path: Path) -> xr.Dataset:
    return open_runs(Folder(path))


def open_runs(folder: Folder) -> xr.Dataset:
    """The sizes of the results' files are checked now, and their contents when they are read."""
    description = Description.read(folder)
    marks = Marks(folder, description)
    if description.is_summary:
        seals = description.record["seals"]
        if not description.record["finished"] or marks.damaged(seals, thorough=True):
            raise _not_whole(folder, description, ledger.survey(folder, description))
    else:
        found, seals = marks.survey(thorough=False)
        if found.missing_runs or found.damaged_files:
            raise _not_whole(folder, description, found)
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
    attributes = {name: value for name, value in runs.attrs.items() if name in description.attributes}
    if not description.is_summary:
        labels["replication"] = ("replication", pd.RangeIndex(runs.sizes["replication"]))
        attributes["non_finite_runs"] = found.non_finite_runs
    runs = xr.Dataset({name: runs[name].variable for name in description.dtypes}, labels, attributes)
    return runs.load() if description.is_summary else runs  # an extension would change its values


def _not_whole(folder: Folder, description: Description, found: Status) -> InputError:
    state = "damaged" if found.damaged_files else "unfinished"
    return InputError(f"{folder.path} is {state}: {found}. {description.advice}")


def status(path: PathLike) -> Status:
    """Report how much of a store is finished, which shards are missing, and which files are damaged.

    This reads the whole store.
    """
    if not (path := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist")
    folder = Folder(path)
    description = Description.read(folder)
    if description.is_summary:
        return ledger.survey(folder, description)
    return Marks(folder, description).survey(thorough=True)[0]
