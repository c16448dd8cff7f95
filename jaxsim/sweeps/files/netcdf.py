"""netCDF-4 files, which hold a whole dataset."""

from pathlib import Path

import numpy as np
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.sweeps.memory import require_memory
from jaxsim.sweeps.tiles import slabs


def write(runs: xr.Dataset, path: Path) -> None:
    import h5netcdf

    # xarray would load each result whole, and one from a store may not fit. So it writes only the labels.
    skeleton = runs.drop_vars(list(runs.data_vars)).drop_encoding().reset_coords()
    # R warns of every attribute with 64 bits.
    small = {name: np.int32(v) for name, v in runs.attrs.items() if type(v) is int and abs(v) < 2**31}
    skeleton.assign_attrs(small).to_netcdf(path, engine="h5netcdf")
    with h5netcdf.File(path, "a") as file:
        file.dimensions.update({dim: size for dim, size in runs.sizes.items() if dim not in file.dimensions})
        for name, result in runs.data_vars.items():
            is_flag = result.dtype == bool  # netCDF has none; xarray reads them back by this attribute
            stored = file.create_variable(name, result.dims, np.int8 if is_flag else result.dtype)
            stored.attrs.update(result.attrs | ({"dtype": "bool"} if is_flag else {}))
            if labels := [str(label) for label in result.coords if label not in result.dims]:
                stored.attrs["coordinates"] = " ".join(labels)
            for slab in slabs(result):
                stored[slab] = result.variable[slab].to_numpy().astype(stored.dtype, copy=False)


def read(path: Path) -> xr.Dataset:
    try:
        runs = xr.open_dataset(path, engine="h5netcdf")
    except OSError as error:
        raise InputError(f"{path} is not a whole netCDF-4 file") from error
    with runs:
        require_memory(runs.nbytes, str(path), "open it lazily with xarray.open_dataset")
        runs.load()
    runs.attrs = {name: np.asarray(value).tolist() for name, value in runs.attrs.items()}
    return runs.drop_encoding()
