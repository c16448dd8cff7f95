"""Writing a table as CSV."""

import re
from pathlib import Path

import pandas as pd

from jaxsim.paths import PathLike, replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write the columns without the index. Text that a spreadsheet would run gets an apostrophe first."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    text = safe.to_csv(index=False, lineterminator="\r\n")  # text that holds either character is then quoted
    with replacing(Path(path).expanduser(), overwrite) as draft:
        # Excel reads accents as UTF-8 only after a byte-order mark.
        draft.write_text(text, "utf-8" if text.isascii() else "utf-8-sig", newline="")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
