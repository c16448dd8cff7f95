"""Opening a store, which must be finished."""

from pathlib import Path

import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.store.arrays import StoredArrays
from jaxsim.sweeps.store.marks import Marks


def read(path: Path) -> xr.Dataset:
    stored = StoredArrays(path)
    status = Marks(stored).status()
    if status.missing_runs:
        raise InputError(f"{path} is unfinished: {status}. Run the same sweep again to finish it")
    return stored.dataset().assign_attrs(non_finite_runs=status.non_finite_runs)
