"""netCDF-4 files, which hold a whole dataset."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr

from jaxsim.errors import InputError
from jaxsim.memory import require_memory
from jaxsim.sweeps.files.shielded import ShieldedFile
from jaxsim.sweeps.tiles import slabs


def write(runs: xr.Dataset, path: Path) -> None:
    """Write piece by piece: xarray would load each result whole, and one from a store may not fit."""
    # Ctrl-C reaches only the main thread, so in another it cannot break off one of HDF5's writes.
    with ShieldedFile(path) as target, ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(_write, runs, target).result()
        except KeyboardInterrupt as interruption:
            target.failure = interruption
            raise
    target.raise_failure()


def _write(runs: xr.Dataset, target: ShieldedFile) -> None:
    import h5netcdf
    import h5py

    with h5netcdf.File(target, "w") as file:
        file.dimensions.update(runs.sizes)
        for name, value in runs.attrs.items():
            # netCDF has no flags, and R warns of every attribute with 64 bits.
            file.attrs[name] = np.int32(value) if isinstance(value, int) and abs(value) < 2**31 else value
        for name in (*runs.coords, *runs.data_vars):
            values = runs[name]
            stand_ins = {"b": np.int8, "U": h5py.string_dtype(), "O": h5py.string_dtype()}
            stored = file.create_variable(name, values.dims, stand_ins.get(values.dtype.kind, values.dtype))
            # netCDF has no flags; xarray reads them back by this attribute.
            stored.attrs.update(values.attrs | ({"dtype": "bool"} if values.dtype == bool else {}))
            if name in runs.data_vars and (
                labels := [str(label) for label in values.coords if label not in values.dims]
            ):
                stored.attrs["coordinates"] = " ".join(labels)
            for slab in slabs(values):
                target.raise_failure()
                piece = values.variable[slab].to_numpy()
                stored[slab] = piece.astype(object if piece.dtype.kind in "UO" else stored.dtype, copy=False)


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
