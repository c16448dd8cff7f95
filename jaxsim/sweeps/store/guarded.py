"""Lazy reads that notice when their store is gone.

Zarr reads a chunk by its path. After an overwrite it would give another sweep's numbers under the old
labels, and after a removal, fill values.
"""

from pathlib import Path
from typing import Any

from zarr.storage import LocalStore

from jaxsim.errors import InputError


class GuardedStore(LocalStore):
    def __init__(self, root: Path, witness: str) -> None:
        """`witness` names a file of the store that is written once, when the store is made."""
        super().__init__(root.resolve(), read_only=True)
        self._witness = self.root / witness
        self._opened = self._identity()

    def _identity(self) -> tuple[int, int] | None:
        try:
            stat = self._witness.stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def _if_unchanged(self, value: Any) -> Any:
        if self._identity() != self._opened:
            raise InputError(
                f"{self.root} was replaced or removed after these runs were opened; "
                "to keep runs past that, read them first with .load()"
            )
        return value

    async def get(self, *arguments: Any, **options: Any) -> Any:
        return self._if_unchanged(await super().get(*arguments, **options))

    def get_sync(self, *arguments: Any, **options: Any) -> Any:
        return self._if_unchanged(super().get_sync(*arguments, **options))
