"""Putting a block's results into a store."""

from typing import Any

import zarr
from zarr.buffer import cpu
from zarr.storage import MemoryStore

from jaxsim.errors import InputError
from jaxsim.sweeps.blocks import Arrays, Block, Layout
from jaxsim.sweeps.store.description import ROOT, Description
from jaxsim.sweeps.store.marks import Finding, Mark, Marks, is_whole


class StoredArrays:
    """Zarr packs the files in memory, and the folder writes them."""

    def __init__(self, marks: Marks, layout: Layout) -> None:
        self.layout = layout
        self.marks, self.folder, self.description = marks, marks.folder, marks.description
        self._packed: dict[str, Any] = {ROOT: cpu.Buffer.from_bytes(self.description.text)}
        group: Any = zarr.open_group(MemoryStore(self._packed), mode="r+", use_consolidated=True)
        # Zarr would skip a chunk of fill values, and a chunk without a file counts as lost.
        self._results = {
            name: group[name].with_config({"write_empty_chunks": True}) for name in self.description.dtypes
        }

    def write(self, block: Block, arrays: Arrays, earlier: Finding) -> None:
        """Add these runs to the earlier ones of their block."""
        layout, path = self.layout, self.folder.path
        self.folder.require_in_place()
        # After an extension, this write would blank the other sweep's runs of the block.
        if block.replications.stop == layout.shape[-1] and Description.read(self.folder).layout != layout:
            raise InputError(f"another sweep changed the replications of {path}; run that one again")
        kept = {name: self.folder.read(name) for name in earlier.seals}
        if not all(is_whole(name, data, earlier.seals[name]) for name, data in kept.items()):
            if Marks(self.folder, self.description).cover([block]):
                return  # a twin of this sweep was first
            raise InputError(f"the files of {path} changed while this sweep extended them; run it again")
        self._packed.update({name: cpu.Buffer.from_bytes(data) for name, data in kept.items()})
        for name, array in self._results.items():
            array[block.box] = block.boxed(arrays[name]).astype(array.dtype, copy=False)
        self.marks.add(
            Mark(block.number, block.replications.stop, earlier.mark.non_finite_runs + block.non_finite_runs),
            {name: self._packed.pop(name).to_bytes() for name in self.description.chunk_files(block)},
        )
