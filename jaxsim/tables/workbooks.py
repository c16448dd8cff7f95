"""Excel's workbooks."""

import contextlib
import io
import itertools
import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from jaxsim.tables import ztree
from jaxsim.tables.cells import FAILED, UNCALCULATED
from jaxsim.tables.headers import Wanted, best_header, first_rows, match, named, pick
from jaxsim.tables.opening import damage_refused


def is_workbook(path: Path) -> bool:
    if path.suffix.lower() == ".xls":  # z-Tree gives this ending to text
        import xlrd

        with damage_refused(path):
            return xlrd.inspect_format(path) is not None
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read(path: Path, wanted: Wanted, sheet: str | None) -> pd.DataFrame:
    sheets = read_sheets(path)
    tops = {name: first_rows(cells) for name, cells in sheets.items()}
    positions = {name: best_header(rows, wanted).position for name, rows in tops.items()}
    name = pick({name: tops[name][positions[name]] for name in sheets}, wanted, sheet, str(path))
    if ztree.wrote(tops[name]):
        return ztree.table(sheets[name], wanted, None, str(path))
    return named(
        sheets[name].iloc[positions[name] + 1 :], match(tops[name][positions[name]], wanted, str(path))
    )


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Each sheet's cells, indexed by row number."""
    with damage_refused(path):
        is_binary = path.suffix.lower() == ".xls" and not zipfile.is_zipfile(path)
        sheets = _xls_sheets(path) if is_binary else _xlsx_sheets(path)
    return {
        name: cells.mask(cells == "").set_axis(cells.index + 1)
        for name, cells in sheets.items()
        if cells.notna().any(axis=None)
    }


def _xls_sheets(path: Path) -> dict[str, pd.DataFrame]:
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO())
    values: dict[int, Any] = {
        xlrd.XL_CELL_ERROR: lambda _: FAILED,
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_DATE: lambda days: xlrd.xldate_as_datetime(days, book.datemode),
        xlrd.XL_CELL_NUMBER: lambda number: int(number) if number.is_integer() else number,
    }
    return {
        sheet.name: _padded([[values.get(cell.ctype, str)(cell.value) for cell in row] for row in sheet])
        for sheet in book.sheets()
    }


def _xlsx_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """openpyxl gives either formulas or their stored values, and only both show a formula without one."""
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    with zipfile.ZipFile(content) as archive:
        # XlsxWriter stores 0 for every formula, and leaves this request to calculate them.
        is_pending = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))

    def value(stored: Any, written: Any) -> Any:
        is_absent = stored.value is None and stored.data_type != "str"  # a formula may give empty text
        if written.data_type == "f" and (is_absent or (is_pending and stored.value == 0)):
            return UNCALCULATED
        return FAILED if stored.data_type == "e" else stored.value

    def rows(sheet: Any) -> Any:
        sheet.reset_dimensions()  # some programs state a wrong size
        return sheet.rows

    with (
        contextlib.closing(openpyxl.load_workbook(content, read_only=True, data_only=True)) as values,
        contextlib.closing(openpyxl.load_workbook(content, read_only=True)) as formulas,
    ):
        return {
            sheet.title: _padded(
                [
                    list(map(value, *both))
                    for both in zip(rows(sheet), rows(formulas[sheet.title]), strict=True)
                ],
            )
            for sheet in values.worksheets
        }


def _padded(rows: list[list[Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(itertools.zip_longest(*rows)), dtype=object).T
