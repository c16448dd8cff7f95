"""A store's folder: files that are whole and on disk before they have their names."""

import contextlib
import dataclasses
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from jaxsim.errors import InputError
from jaxsim.paths import draft_beside

Seal = list[int]  # a file's size and checksum
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


def seal(data: bytes) -> Seal:
    return [len(data), zlib.crc32(data)]


@dataclasses.dataclass(frozen=True)
class Folder:
    """With a descriptor, names are looked up in the folder that was opened, whatever is at `path` by now."""

    path: Path
    descriptor: int | None = None

    def _at(self, name: str) -> Path:
        return self.path / name if self.descriptor is None else Path(name)

    def _open(self, name: str, mode: str) -> BinaryIO:
        def opener(file: str, flags: int) -> int:
            return os.open(file, flags, 0o666, dir_fd=self.descriptor)

        return open(self._at(name), mode, opener=opener)  # type: ignore[return-value]

    @contextlib.contextmanager
    def _inner(self, name: str) -> Iterator[int]:
        descriptor = os.open(name, os.O_RDONLY, dir_fd=self.descriptor)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def read(self, name: str, most: int = -1) -> bytes:
        """A lost file reads as an empty one."""
        with contextlib.suppress(*_ABSENT), self._open(name, "rb") as file:
            return file.read(most)
        return b""

    def stat(self, name: str) -> os.stat_result | None:
        with contextlib.suppress(*_ABSENT):
            return os.stat(self._at(name), dir_fd=self.descriptor)
        return None

    def size(self, name: str) -> int:
        return found.st_size if (found := self.stat(name)) else 0

    def names(self, name: str) -> list[str]:
        with contextlib.suppress(*_ABSENT):
            if self.descriptor is None:
                return [entry.name for entry in (self.path / name).iterdir()]
            with self._inner(name) as inner:
                return os.listdir(inner)  # noqa: PTH208
        return []

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._at(name), dir_fd=self.descriptor)

    def put(self, *stages: Mapping[str, bytes]) -> None:
        """Write files, so that even after a power failure none is there without the stages before its own.

        Nothing is replaced until all are written, so a full disk leaves the old files as they were.
        """
        drafts = {name: draft_beside(Path(name)).as_posix() for stage in stages for name in stage}
        try:
            for stage in stages:
                for parent in _parents(stage):
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(self._at(parent), dir_fd=self.descriptor)
                for name, data in stage.items():
                    with self._open(drafts[name], "xb") as file:
                        file.write(data)
                        file.flush()
                        os.fsync(file.fileno())
            for stage in stages:
                for name in stage:
                    here = self.descriptor
                    os.replace(self._at(drafts[name]), self._at(name), src_dir_fd=here, dst_dir_fd=here)
                    del drafts[name]
                for parent in _parents(stage) if self.descriptor is not None else ():
                    # Some network file systems cannot flush a folder; the checksums still stand guard there.
                    with self._inner(parent) as inner, contextlib.suppress(OSError):
                        os.fsync(inner)
        finally:
            for draft in drafts.values():
                self.remove(draft)

    def require_in_place(self) -> None:
        with contextlib.suppress(*_ABSENT):
            if self.descriptor is None or os.path.samestat(os.fstat(self.descriptor), self.path.stat()):
                return
        raise InputError(f"{self.path} was replaced or removed while this sweep wrote to it, so it stopped")


def _parents(files: Mapping[str, bytes]) -> list[str]:
    """Outer ones first."""
    return [str(parent) for parent in sorted({parent for name in files for parent in Path(name).parents})]


@contextlib.contextmanager
def held(path: Path) -> Iterator[Folder]:
    """Open a folder for writing, so that no write can reach another that takes its place."""
    folder = Folder(path, os.open(path, os.O_RDONLY) if os.open in os.supports_dir_fd else None)
    try:
        yield folder
        folder.require_in_place()
    except (OSError, InputError):
        folder.require_in_place()  # the true cause, if files vanished
        raise
    finally:
        if folder.descriptor is not None:
            os.close(folder.descriptor)
