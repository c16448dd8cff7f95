"""Filling a folder with many files, so that a failure or an interruption leaves it as it was."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxsim.errors import InputError
from jaxsim.paths import check_new_file, check_writable, draft_beside


@contextlib.contextmanager
def filling(folder: Path, overwrite: bool, subfolders: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a draft folder, whose files move into `folder` once all are written.

    A folder that holds anything needs `overwrite`. Even then, only files of the same name are replaced.
    """
    check_writable(folder / "file" if folder.is_dir() else folder)
    for path in (folder, *(folder / name for name in subfolders)):
        if (path.exists() or path.is_symlink()) and not path.is_dir():
            raise InputError(f"cannot write {path}: it exists and is not a folder")
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; choose another name, or write into it (--overwrite)")
    draft = draft_beside(folder / "draft" if folder.is_dir() else folder)
    draft.mkdir()
    try:
        for name in subfolders:
            (draft / name).mkdir()
        yield draft
        moves = {file: folder / file.relative_to(draft) for file in draft.rglob("*") if file.is_file()}
        for target in moves.values():
            target.parent.mkdir(parents=True, exist_ok=True)
            check_new_file(target, overwrite)
        for file, target in moves.items():
            shutil.move(file, target)
    finally:
        shutil.rmtree(draft)
