"""Edge lists: two columns of node labels, with or without a header."""

import re
from pathlib import Path

import pandas as pd

from jaxsim.errors import InputError
from jaxsim.paths import PathLike
from jaxsim.tables import delimited
from jaxsim.tables.cells import row_error, to_labels
from jaxsim.tables.headers import HEAD_ROWS, plain
from jaxsim.tables.reading import ENCODING, WORKBOOKS, opened, read_sheets, without_blank_rows

ENDS = ("source", "target")
_HEADER = re.compile(r"source,target|from,to|src,dst|ego,alter|(node|agent|id)[1a],(node|agent|id)[2b]")


def read_edges(source: PathLike, *, encoding: str = ENCODING) -> pd.DataFrame:
    """Read the columns `source` and `target` as text, indexed by row number.

    Where nodes are numbers, any rows of text above them are a title or a header. Where they are names, a
    header must be a usual one, such as source,target or from,to.
    """
    with opened(source, encoding) as path:
        if path.suffix.lower() in WORKBOOKS:
            cells = next(iter(read_sheets(path).values()), pd.DataFrame())
            cells = cells.iloc[_first_edge(cells.head(HEAD_ROWS).fillna("").map(str).to_numpy().tolist()) :]
        else:
            cells = _from_text(path, encoding)
    cells = cells.mask(cells.isin(["{}"]))  # NetworkX's mark for an edge without attributes
    table = without_blank_rows(cells.dropna(how="all", axis="columns"), str(path))
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column; an edge list has two")
    if (extra := table.iloc[:, 2:].notna().any(axis="columns")).any():
        raise row_error(table, extra.argmax(), "more than two cells; an edge is two nodes, without a weight")
    table = table.set_axis(list(ENDS), axis="columns")
    table = table.assign(**{end: to_labels(table, end).astype(object) for end in ENDS})
    if (loose := table.isna().any(axis="columns")).any():
        raise row_error(table, loose.argmax(), "an edge needs two nodes")
    numbered = table.source.str.isdecimal() & table.target.str.isdecimal()
    if 0.5 < numbered.mean() < 1:
        raise row_error(table, numbered.argmin(), "a node is not a whole number, unlike most of the others")
    return table


def _from_text(path: Path, encoding: str) -> pd.DataFrame:
    lines = delimited.first_lines(path, encoding)
    splits = {delimiter: delimited.split(lines, delimiter) for delimiter in (*delimited.DELIMITERS, " ")}
    pairs = {delimiter: sum(len(row) > 1 for row in rows) for delimiter, rows in splits.items()}
    # Spaces also stand in titles, in names and after commas, so they count for less.
    delimiter = max(pairs, key=lambda delimiter: pairs[delimiter] / (2 if delimiter == " " else 1))
    start = _first_edge(splits[delimiter])
    width = max([2, *map(len, splits[delimiter][start:])])
    return delimited.read_body(path, encoding, delimiter, start, width, range(width))


def _first_edge(rows: list[list[str]]) -> int:
    cells = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    filled = {
        position: row for position, row in enumerate(cells) if row and not row[0].startswith(("#", "%"))
    }
    for position, row in filled.items():
        if _HEADER.fullmatch(",".join(map(plain, row[:2]))):
            return position + 1
    pairs = [position for position, row in filled.items() if len(row) > 1]
    numeric = [
        position for position in pairs if any(re.fullmatch(r"[\d.]+", cell) for cell in filled[position][:2])
    ]
    whole = [
        position
        for position in numeric
        if all(re.fullmatch(r"[\d.]+", cell) for cell in filled[position][:2])
    ]
    # A first row that is half a number is a mistyped edge, and must not vanish as a title.
    if len(whole) > len(pairs) / 2 or (whole and whole == pairs[-len(whole) :]):
        return min(position for position in numeric if position in whole or len(filled[position]) == 2)
    return pairs[0] if pairs else 0
