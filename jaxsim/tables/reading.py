"""`read_table`: from a file or a DataFrame to columns under the caller's names."""

from collections.abc import Collection
from typing import TypeAlias

import pandas as pd

from jaxsim.errors import InputError
from jaxsim.paths import PathLike
from jaxsim.tables import delimited, statistical, workbooks
from jaxsim.tables.headers import Wanted, first_rows, plain, renamed
from jaxsim.tables.opening import ENCODING, opened

Source: TypeAlias = PathLike | pd.DataFrame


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
        source: a DataFrame, a workbook, a file of Stata, SPSS, R or z-Tree, or delimited text.
        columns: names that must be there. They match a header whatever its case and spacing. One with a `*`
            matches every header with a number in that place, and gives a column for each.
        known: names that may be there, matched likewise. Other columns keep their header.
        text: those of both that hold labels, so that 1.1 and 1.10 stay apart.
        encoding: of a text file.
        sheet: a workbook's sheet, R's data frame or z-Tree's table. By default, the one that has the columns.
    """
    wanted = Wanted(columns, known, text)
    if isinstance(source, pd.DataFrame):
        origin = "the table"
        if set(columns) & (set(source.index.names) - set(source.columns)):
            source = source.reset_index()
        table = renamed(source, wanted, origin)
    else:
        with opened(source, encoding) as path:
            origin = str(path)
            if workbooks.is_workbook(path):
                table = workbooks.read(path, wanted, sheet)
            elif path.suffix.lower() in statistical.ENDINGS:
                table = statistical.read(path, wanted, sheet)
            else:
                table = delimited.read(path, wanted, encoding, sheet)
    return without_blank_rows(table.iloc[_qualtrics_rows(table) :], origin)


def without_blank_rows(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    rows = len(table)
    if table.iloc[:, :1].isna().any(axis=None):
        table = table.dropna(how="all")
    if table.empty:
        raise InputError(f"{origin} has no rows of data")
    # In a table of one column, a blank row is also an empty cell.
    table.attrs |= {"origin": origin, "blank_cells": (rows - len(table)) * (table.shape[1] == 1)}
    return table


def _qualtrics_rows(table: pd.DataFrame) -> int:
    """Under its header Qualtrics puts the questions' wording and, in text files, a row of import codes."""
    extra = [
        position + 1
        for position, row in enumerate(first_rows(table.head(4)))
        if any(plain(cell) in ("responseid", "startdate") or '"ImportId":' in cell for cell in row)
    ]
    return max(extra, default=0)
