"""Saving and loading sweeps. A path's ending picks the format."""

from pathlib import Path

import xarray as xr

from jaxsim.errors import InputError
from jaxsim.paths import PathLike, replacing
from jaxsim.sweeps import store
from jaxsim.sweeps.files import netcdf, tidy
from jaxsim.sweeps.provenance import check_format

FORMATS = {".nc": netcdf, ".csv": tidy}
_RUNS_ARE_KEPT = "In Python, this error's attribute `runs` holds the runs"


class SaveError(OSError):
    """A file could not be written. `runs` holds the dataset, so that it can be saved elsewhere."""

    runs: xr.Dataset


def format_of(path: Path) -> str:
    if (ending := path.suffix.lower()) not in FORMATS:
        raise InputError(
            f"{path} must end in {' or '.join(FORMATS)}, or in {store.SUFFIX} for a sweep's own store"
        )
    return ending


def save(runs: xr.Dataset, path: PathLike, *, overwrite: bool = False) -> None:
    """Write runs as netCDF (`.nc`) or as one tidy table (`.csv`), which warns of results it leaves out.

    If that fails, the error has them as its attribute `runs`.
    """
    if not isinstance(runs, xr.Dataset):
        raise InputError(f"runs must be a Dataset, such as runs[['counts']]; got a {type(runs).__name__}")
    path = Path(path).expanduser()
    file_format = FORMATS[format_of(path)]
    try:
        with replacing(path, overwrite) as draft:
            file_format.write(runs, draft)
    except OSError as error:
        failure = SaveError(f"cannot write {path}: {error.strerror or error}. {_RUNS_ARE_KEPT}")
        failure.errno, failure.runs = error.errno, runs
        raise failure from error
    except Exception as error:  # such as a name that was taken while the sweep ran
        vars(error)["runs"] = runs
        error.add_note(_RUNS_ARE_KEPT)
        raise


def load(path: PathLike) -> xr.Dataset:
    """Open a saved sweep. A file is read whole; a store is read as its values are used."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        from jaxsim.sweeps.store.reading import read  # Zarr is slow to import

        return read(path)
    runs = FORMATS[format_of(path)].read(path)
    check_format(runs.attrs, path)
    return runs
