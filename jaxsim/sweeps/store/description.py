"""What a store says of itself, in the one file of metadata that readers go by."""

import json
import zlib
from typing import Any, Self

from jaxsim.errors import InputError
from jaxsim.sweeps.blocks import Block, Layout
from jaxsim.sweeps.provenance import check_format
from jaxsim.sweeps.store.folder import Folder

ROOT = "zarr.json"
MARKS = "progress"  # the group that holds the marks of finished blocks
SPARE = f"{MARKS}/spare.json"  # a copy of the root, which tells whose store it is if that is lost
# Attributes that belong to the store and not to its runs.
RESULTS = "jaxsim_results"  # each result's name and type, in order
RECORD = "jaxsim_store"  # JSON: identity, finished, digests of the program and labels, seals of label files
CHECKSUM = "jaxsim_checksum"  # of all else in the root
MEND = "Run the same sweep again to mend it"


def checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document, sort_keys=True).encode())


class Description:
    def __init__(self, text: bytes, document: dict[str, Any]) -> None:
        self.text = text
        self.attributes = dict(document["attributes"])
        self.dtypes: dict[str, str] = dict(self.attributes.pop(RESULTS))
        self.record: dict[str, Any] = json.loads(self.attributes.pop(RECORD, "{}"))
        self.nodes: dict[str, Any] = document["consolidated_metadata"]["metadata"]
        first = self.nodes[next(iter(self.dtypes))]
        self.is_summary = "replication" not in first["dimension_names"]
        run_axes = first["dimension_names"].index("statistic" if self.is_summary else "replication") + 1
        self.dims: list[str] = first["dimension_names"][:run_axes]
        tile = first["chunk_grid"]["configuration"]["chunk_shape"]
        shape, tile = first["shape"][:run_axes], tile[:run_axes]
        if self.is_summary:
            shape[-1] = tile[-1] = self.attributes["replications"]
        self.layout = Layout(tuple(shape), tuple(tile))

    @classmethod
    def read(cls, folder: Folder, or_spare: bool = False) -> Self:
        for name in (ROOT, SPARE) if or_spare else (ROOT,):
            text = folder.read(name)
            try:
                document = json.loads(text)
                attributes = document["attributes"]
                is_sealed = CHECKSUM in attributes or RECORD in attributes
                if not is_sealed or attributes.pop(CHECKSUM) == checksum(document):
                    check_format(attributes, folder.path)
                    return cls(text, document)
            except InputError:
                raise
            except (ValueError, LookupError, TypeError):
                continue
        if not (folder.stat(SPARE) or folder.stat(f"{MARKS}/{ROOT}")):
            raise InputError(f"{folder.path} is not a jaxsim store")
        advice = MEND if folder.stat(SPARE) and not or_spare else "Restore it, or delete the store"
        raise InputError(f"{folder.path} has lost or damaged files: {ROOT}. {advice}")

    @property
    def is_unsealed(self) -> bool:
        """Whether jaxsim 0.1.0 wrote the store, without checksums."""
        return not self.record

    @property
    def advice(self) -> str:
        if self.is_unsealed:
            return "Only jaxsim 0.1.0, which made it, can finish it; or start afresh (--overwrite)"
        return "Run the same sweep again to finish or mend it"

    def chunk_files(self, block: Block) -> list[str]:
        index = [cut.start // size for cut, size in zip(block.box, self.layout.tile, strict=True)]
        return [
            ".".join(map(str, [f"{name}/c", *index, *[0] * (len(self.nodes[name]["shape"]) - len(index))]))
            for name in self.dtypes
        ]
