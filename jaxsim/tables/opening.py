"""Turning whatever goes wrong in reading a file into one line."""

import contextlib
import csv
from collections.abc import Iterator
from pathlib import Path

from jaxsim.errors import InputError
from jaxsim.paths import PathLike

ENCODING = "utf-8-sig"
_UNREAD = (".ods", ".numbers", ".parquet", ".sas7bdat", ".nc", ".zip", ".gz")


@contextlib.contextmanager
def opened(source: PathLike, encoding: str) -> Iterator[Path]:
    """Yield the path of a file that exists, and refuse it if it is not text in this encoding."""
    try:
        path = Path(source).expanduser()
        "".encode(encoding)
    except TypeError:
        raise InputError(f"a table must be a path or a DataFrame; got {type(source).__name__}") from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if path.suffix.lower() in _UNREAD:
        raise InputError(f"cannot read {path.suffix} files; save {path} as CSV or .xlsx")
    try:
        yield path
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or name its "
            "encoding (--encoding), such as cp1252 or utf-16"
        ) from error
    except (OSError, ValueError, csv.Error) as error:
        raise _unreadable(path, error) from error


@contextlib.contextmanager
def damage_refused(path: Path) -> Iterator[None]:
    """For a library's parser, which may raise anything at a damaged file."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:300]
    return InputError(f"cannot read {path}: {cause or 'it is damaged'}")
