"""Lazy reads that check each file.

Zarr reads a chunk by its path. After an overwrite it would give another sweep's numbers under the old
labels, for a lost file fill values, and for a damaged one anything.
"""

import asyncio
import contextlib
from typing import Any

from zarr.buffer import default_buffer_prototype
from zarr.storage import LocalStore

from jaxsim.errors import InputError
from jaxsim.sweeps.store.description import ROOT, Description
from jaxsim.sweeps.store.folder import Folder
from jaxsim.sweeps.store.marks import Marks, Seals, is_whole


class GuardedStore(LocalStore):
    def __init__(self, folder: Folder, description: Description, seals: Seals) -> None:
        super().__init__(folder.path.resolve(), read_only=True)
        self._folder, self._description, self._seals = Folder(self.root), description, seals
        self._opened = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        """All that tells one store without checksums from another."""
        found = self._folder.stat(ROOT)
        return (found.st_ino, found.st_mtime_ns) if found else None

    def _read(self, name: str) -> bytes:
        data = self._folder.read(name)
        if self._description.is_unsealed and self._stamp() != self._opened:
            raise self._gone()
        if is_whole(name, data, self._seals[name]):
            return data
        now = None
        with contextlib.suppress(InputError):
            now = Description.read(self._folder, or_spare=True)
        if now is None or now.record.get("identity") != self._description.record.get("identity"):
            raise self._gone()
        self._seals |= Marks(self._folder, now).survey(thorough=False)[1]  # an extension rewrites some files
        if is_whole(name, data, self._seals[name]):
            return data
        raise InputError(f"{self.root} has lost or damaged files: {name}. {now.advice}")

    def _gone(self) -> InputError:
        return InputError(
            f"{self.root} was replaced or removed after these runs were opened; "
            "to keep runs past that, read them first with .load()"
        )

    def get_sync(self, key: str, *, prototype: Any = None, byte_range: Any = None) -> Any:
        assert byte_range is None, "compressed files are read whole"
        if key != ROOT and key not in self._seals:
            return None
        data = self._description.text if key == ROOT else self._read(key)
        return (prototype or default_buffer_prototype()).buffer.from_bytes(data)

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        return await asyncio.to_thread(self.get_sync, key, prototype=prototype, byte_range=byte_range)
