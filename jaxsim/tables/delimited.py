"""Text tables. The first rows show the delimiter and the header; pandas' C parser then reads the rest."""

import csv
import itertools
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from jaxsim.errors import InputError
from jaxsim.tables.headers import HEAD_ROWS, Header, best_header, match, named

DELIMITERS = (";", "\t", ",", "|")
# From 3.1, pandas always reads floats exactly and warns of this option.
_EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def read(
    path: Path, required: Collection[str], known: Collection[str], text: Collection[str], encoding: str
) -> pd.DataFrame:
    lines = first_lines(path, encoding)
    delimiter, header = _layout(lines, [*required, *known])
    top, *below = split(lines, delimiter)[header.position :] or [[]]
    headers = [cell.strip() for cell in top]
    if _has_row_names(lines[header.position + 1 :], below, len(headers)):
        headers.insert(0, "")
    places = match(headers, required, known, str(path))

    # Semicolons come from places that write 1.000 for a thousand, so `to_numbers` must see the spelling.
    comma_locale = delimiter == ";" and len(headers) > 1
    as_text = range(len(headers)) if comma_locale else [places[name] for name in text if name in places]
    width = max(map(len, [headers, *below]))
    body = read_body(path, encoding, delimiter, header.position + 1, width, as_text)
    if (spilled := body.iloc[:, len(headers) :].notna().any(axis="columns")).any():
        raise _too_many_cells(path, spilled.idxmax())
    table = named(body, places)
    table.attrs["comma_locale"] = comma_locale
    return table


def first_lines(path: Path, encoding: str) -> list[str]:
    with path.open(encoding=encoding, newline="") as file:
        return list(itertools.islice(file, HEAD_ROWS))


def split(lines: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def read_body(
    path: Path, encoding: str, delimiter: str, skip: int, width: int, as_text: Collection[int]
) -> pd.DataFrame:
    """The rows after the first `skip`, indexed by their number in the file."""
    try:
        body = pd.read_csv(
            path,
            sep=r"\s+" if delimiter == " " else delimiter,
            encoding=encoding,
            compression=None,
            header=None,
            names=range(width),
            skiprows=skip,
            dtype=dict.fromkeys(as_text, str),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **_EXACT_FLOATS,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(path, line[1]) from error
        if row := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            raise InputError(f"{path}, row {int(row[1]) + 1}: a quote opens and never closes") from error
        raise
    return body.set_axis(pd.RangeIndex(skip + 1, skip + 1 + len(body)))


def _layout(lines: list[str], wanted: list[str]) -> tuple[str, Header]:
    def quality(delimiter: str) -> tuple[int, bool, Header]:
        rows = split(lines, delimiter)
        header = best_header(rows, wanted)
        # A header of one cell keeps the first delimiter, the semicolon, which leaves decimal commas whole.
        splits = header.cells > 0 and len(rows[header.position]) > 1
        return header.matches, splits and (header.matches > 0 or header.fits_rows_below), header

    qualities = {delimiter: quality(delimiter) for delimiter in DELIMITERS}
    delimiter = max(DELIMITERS, key=lambda delimiter: qualities[delimiter][:2])
    matches, splits, header = qualities[delimiter]
    if not (matches or splits):
        # Spaces also stand inside names and titles, so they delimit only where every row agrees.
        _, _, spaced = quality(" ")
        top, *below = [len(row) for row in split(lines, " ")[spaced.position :] if row] or [0]
        if top > 1 and set(below) in ({top}, {top + 1}):
            return " ", spaced
    return delimiter, header


def _has_row_names(lines: list[str], rows: list[list[str]], headers: int) -> bool:
    """R's write.table starts each row with its quoted name, for which the header has no cell."""
    rows = [row for row in rows if row]
    return (
        all(line.startswith('"') for line in lines if line.strip())
        and {len(row) for row in rows} == {headers + 1}
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1] for row in rows)
    )


def _too_many_cells(path: Path, row: object) -> InputError:
    return InputError(
        f"{path}, row {row}: more cells than the header has; a decimal comma or a text that holds the "
        "delimiter needs quotes"
    )
