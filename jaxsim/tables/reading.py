"""`read_table`: from a file or a DataFrame to columns under the caller's names."""

import contextlib
import csv
import struct
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from jaxsim.errors import InputError, unknown
from jaxsim.paths import PathLike
from jaxsim.tables import delimited
from jaxsim.tables.headers import HEAD_ROWS, best_header, match, named

Source: TypeAlias = PathLike | pd.DataFrame
ENCODING = "utf-8-sig"
WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = (".xls", ".ods", ".numbers", ".sav", ".rds", ".rdata", ".parquet", ".nc", ".zip", ".gz")
_DAMAGE = (ValueError, KeyError, csv.Error, struct.error, zipfile.BadZipFile)


def read_table(
    source: Source,
    columns: Collection[str] = (),
    *,
    known: Collection[str] = (),
    text: Collection[str] = (),
    encoding: str = ENCODING,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read every named column, without blank rows. Pass those that hold numbers through `to_numbers`.

    The index is the row's number in the file, as a spreadsheet shows it. A DataFrame keeps its own.

    Args:
        source: a DataFrame, an `.xlsx` or `.dta` file, or delimited text.
        columns: names that must be there. They match a header whatever its case and spacing.
        known: names that may be there, matched likewise. Other columns keep their header.
        text: those of both that hold labels, so that 1.1 and 1.10 stay apart.
        encoding: of a text file.
        sheet: of a workbook. By default, the only one that has the columns.
    """
    if isinstance(source, pd.DataFrame):
        origin = "the table"
        if set(columns) & (set(source.index.names) - set(source.columns)):
            source = source.reset_index()
        table = _renamed(source, columns, known, origin)
    else:
        with opened(source, encoding) as path:
            origin, ending = str(path), path.suffix.lower()
            if ending in WORKBOOKS:
                table = _from_workbook(path, columns, known, sheet)
            elif sheet is not None:
                raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
            elif ending == ".dta":
                table = _from_stata(path, columns, known, text)
            else:
                table = delimited.read(path, columns, known, text, encoding)
    return without_blank_rows(table, origin)


def without_blank_rows(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    rows = len(table)
    if table.iloc[:, :1].isna().any(axis=None):
        table = table.dropna(how="all")
    if table.empty:
        raise InputError(f"{origin} has no rows of data")
    # In a table of one column, a blank row is also an empty cell.
    table.attrs |= {"origin": origin, "blank_cells": (rows - len(table)) * (table.shape[1] == 1)}
    return table


@contextlib.contextmanager
def opened(source: PathLike, encoding: str) -> Iterator[Path]:
    """Yield the file's path, and turn whatever goes wrong in reading it into one line."""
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
        raise InputError(f"cannot read {path.suffix} files; save {path} as CSV, .xlsx or .dta")
    try:
        yield path
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or name its "
            "encoding (--encoding), such as cp1252 or utf-16"
        ) from error
    except (OSError, *_DAMAGE) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"cannot read {path}: {cause}") from error


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Each sheet's cells, indexed by row number."""
    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    # pandas gives NaN for a failed formula, which must not pass for an empty cell.
    return {
        name: cells.mask(cells.isna(), "#ERROR").mask(cells == "").set_axis(cells.index + 1)
        for name, cells in sheets.items()
        if not cells.empty
    }


def _from_workbook(
    path: Path, columns: Collection[str], known: Collection[str], sheet: str | None
) -> pd.DataFrame:
    sheets = read_sheets(path)
    if sheet is not None:
        if sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        sheets = {sheet: sheets[sheet]}
    if not sheets:
        return pd.DataFrame()
    tops = {
        name: cells.head(HEAD_ROWS).fillna("").map(str).to_numpy().tolist() for name, cells in sheets.items()
    }
    headers = {name: best_header(rows, [*columns, *known]) for name, rows in tops.items()}
    most = max(header.matches for header in headers.values())
    name, *others = (name for name, header in headers.items() if header.matches == most)
    if others and most >= max(1, len(set(columns))):
        raise InputError(
            f"{path} has such a table on the sheets {', '.join([name, *others])}; pick one (--sheet)"
        )
    position = headers[name].position
    places = match([cell.strip() for cell in tops[name][position]], columns, known, str(path))
    return named(sheets[name].iloc[position + 1 :], places)


def _from_stata(
    path: Path, columns: Collection[str], known: Collection[str], text: Collection[str]
) -> pd.DataFrame:
    """Labelled values give their label in a text column, and their number elsewhere."""
    stored = pd.read_stata(path, convert_categoricals=False)
    places = match(list(stored), columns, known, str(path))
    table = named(stored, places)
    # Only these are converted: pandas refuses a column in which two values share a label.
    if headers := {name: stored.columns[places[name]] for name in text if name in places}:
        labelled = pd.read_stata(path, columns=list(set(headers.values())))
        table = table.assign(**{name: labelled[header] for name, header in headers.items()})
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _renamed(
    table: pd.DataFrame, columns: Collection[str], known: Collection[str], origin: str
) -> pd.DataFrame:
    return named(table, match([str(header).strip() for header in table.columns], columns, known, origin))
