"""Edge lists: two columns of nodes, under a header, a line of counts or neither."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.paths import PathLike
from jaxsim.tables import delimited, workbooks
from jaxsim.tables.cells import row_error, to_labels
from jaxsim.tables.edge_headers import COMMENT, end_columns, find_header, judge_first_row
from jaxsim.tables.headers import plain
from jaxsim.tables.opening import ENCODING, opened
from jaxsim.tables.reading import without_blank_rows

MOST_NODES = 10**8
DROP_WEIGHTS = "networks here are unweighted, so give --drop-weights to count every edge alike"
NO_TIE = "which may mean that there is no edge; remove such edges, or all the weights"


class Edges(NamedTuple):
    ends: np.ndarray  # [edges, 2]: whole numbers if every node is one, and else names
    nodes: int | None  # with those that have no edge, if the file says


def read_edges(
    source: PathLike, *, header: bool | None = None, drop_weights: bool = False, encoding: str = ENCODING
) -> Edges:
    """`header` says whether the first row is a header or a line of counts. None refuses a doubtful one."""
    with opened(source, encoding) as path:
        if workbooks.is_workbook(path):
            cells = next(iter(workbooks.read_sheets(path).values()), pd.DataFrame())
        else:
            cells = _from_text(path, encoding)
    cells = without_blank_rows(cells.dropna(how="all", axis="columns"), str(path))
    if cells.shape[1] < 2:
        raise InputError(f"{path} has one column; an edge list has two")
    cells = cells.set_axis([f"column {place + 1}" for place in range(cells.shape[1])], axis="columns")
    cells = cells.assign(**{name: to_labels(cells, name).astype(object) for name in cells})
    cells = cells.mask(cells == "{}")  # NetworkX's mark for an edge without attributes

    start, names = find_header(cells, header)
    if names:  # files that were joined repeat their header
        cells = cells.mask((cells.fillna("") == names).all(axis="columns"), axis="index")
    cells = without_blank_rows(cells.iloc[start:], str(path))
    is_no_edge, nodes = judge_first_row(cells, header, names)
    cells = without_blank_rows(cells.iloc[int(is_no_edge) :], str(path))
    ends = end_columns(names)
    _check_weights(cells, cells.drop(columns=cells.columns[ends]), names, drop_weights)
    return Edges(_nodes(cells.iloc[:, ends]), nodes)


def _from_text(path: Path, encoding: str) -> pd.DataFrame:
    lines = delimited.first_lines(path, encoding)
    comments = next((place for place, line in enumerate(lines) if not COMMENT.match(line)), 0)
    lines, candidates = lines[comments:], f"{delimited.DELIMITERS} "
    delimiter = delimited.sniff(lines, candidates) or next(filter("".join(lines).count, candidates), " ")
    cells = delimited.read_cells(path, encoding, delimiter, comments)
    if (broken := cells.iloc[:, :2].apply(lambda end: end.str.contains("[\r\n]")).any(axis="columns")).any():
        raise InputError(
            f"{path}, row {broken.idxmax()}: a stray quotation mark makes one node of several rows"
        )
    top, *below = list(delimited.split(lines, delimiter)) or [[]]
    if len(top) > 1 and delimited.has_row_names(lines[1:], below, len(top)):
        cells.iloc[0] = cells.iloc[0].shift()
    return cells


def _check_weights(cells: pd.DataFrame, others: pd.DataFrame, names: list[str], drop_weights: bool) -> None:
    if names and not names[0]:  # R and pandas write their row names there
        others = others.drop(columns=cells.columns[0], errors="ignore")
    others = others.dropna(how="all", axis="columns")
    numbers = others.apply(lambda column: pd.to_numeric(column.str.replace(",", "."), errors="coerce"))
    if 2 < others.shape[1] <= len(cells) <= others.shape[1] + 2 and (numbers == 0).any().all():
        raise InputError(
            f"{cells.attrs['origin']} looks like a matrix; list its edges, a pair of nodes in each row"
        )
    headers = dict(zip(cells.columns, map(plain, names), strict=False))
    for name in others:
        if (others.shape[1] == 1 or headers.get(name) == "weight") and (zero := numbers[name] == 0).any():
            raise row_error(cells, zero.argmax(), f"the weight is 0, {NO_TIE}")
        if not drop_weights and (weighted := others[name].notna() & (numbers[name] != 1)).any():
            raise row_error(cells, weighted.argmax(), f"more than two cells; {DROP_WEIGHTS}")


def _nodes(pairs: pd.DataFrame) -> np.ndarray:
    if (loose := pairs.isna().any(axis="columns")).any():
        raise row_error(pairs, loose.argmax(), "an edge needs two nodes")
    codes, labels = pd.factorize(pairs.to_numpy().ravel())
    numbers = pd.to_numeric(labels, errors="coerce")  # R writes node 100000 as 1e+05
    is_whole = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
    numbered = is_whole[codes].reshape(-1, 2).all(1)
    if 0.5 < numbered.mean() < 1:
        raise row_error(pairs, numbered.argmin(), "a node is not a whole number, unlike most of the others")
    return (numbers if numbered.all() else labels)[codes].reshape(-1, 2)
