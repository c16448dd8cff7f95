"""A file for HDF5, which crashes the process if it has to close one after a failed write."""

import io
import os
from pathlib import Path
from typing import Any


class ShieldedFile(io.FileIO):
    """Writes never fail. After an error they go to memory, so call `raise_failure` between large ones."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.failure: BaseException | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def write(self, data: Any, /) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)  # its frames would outlive HDF5's buffer
        if rest:
            self._unwritten.append((self.tell(), bytes(rest)))
            self.seek(len(rest), os.SEEK_CUR)
        return size

    def readinto(self, buffer: Any, /) -> int:
        view, start = memoryview(buffer).cast("B"), self.tell()
        found = super().readinto(view) or 0
        view[found:] = bytes(len(view) - found)
        for place, data in self._unwritten:
            first, last = max(start, place), min(start + len(view), place + len(data))
            if first < last:
                view[first - start : last - start] = data[first - place : last - place]
        self.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0
