"""Writing output so that nothing is lost: check first, then replace in one step."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from jaxsim.errors import InputError

PathLike = str | os.PathLike[str]


def draft_beside(path: Path) -> Path:
    """An unused hidden name in the same folder, from which a rename is atomic."""
    return path.with_name(f".jaxsim-{uuid.uuid4().hex[:12]}{path.suffix}")


def check_writable(path: Path) -> None:
    try:
        probe = draft_beside(path.resolve())
        probe.touch()
        probe.unlink()
        path.exists()  # raises for a name that is too long
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def check_new_file(path: Path, overwrite: bool) -> None:
    check_writable(path)
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name, or overwrite it (--overwrite)")


@contextlib.contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a name to write to. The file takes the place of `path` only once it is whole."""
    check_new_file(path, overwrite)
    draft = draft_beside(path.resolve())
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power failure could leave an empty file in the old one's place
        check_new_file(path, overwrite)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)
