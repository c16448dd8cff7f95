"""What can be checked in a store of jaxsim 0.1.0, which has no checksums."""

import math
from collections.abc import Iterator

import numcodecs

from jaxsim.sweeps.store.description import MARKS, Description
from jaxsim.sweeps.store.folder import Folder


def label_files(folder: Folder, description: Description) -> Iterator[str]:
    """Those that must exist. A file that would hold only zeros was never written."""
    for name, node in description.nodes.items():
        if name in (*description.dtypes, "replication", MARKS):
            continue
        (size,), (step,) = node["shape"], node["chunk_grid"]["configuration"]["chunk_shape"]
        may_be_zeros = (
            node["fill_value"] != "NaN"
            and name != "round"
            and (size == 1 or node["dimension_names"] != [name])  # an axis repeats no value
            and (size > step or not folder.stat(f"{name}/c"))
        )
        files = (f"{name}/c/{number}" for number in range(math.ceil(size / step)))
        yield from (file for file in files if not may_be_zeros or folder.stat(file))


def has_its_length(start: bytes, size: int) -> bool:
    """A result's file is in Blosc's format, whose first 16 bytes end with its length."""
    return size >= 16 and int.from_bytes(start[12:16], "little") == size


def unpacks(name: str, data: bytes) -> bool:
    is_label = "/c/" in name
    if not (data if is_label else has_its_length(data, len(data))):
        return False
    try:
        (numcodecs.Zstd() if is_label else numcodecs.Blosc()).decode(data)
    except (RuntimeError, ValueError, MemoryError, SystemError):
        return False
    return True
