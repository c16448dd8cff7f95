"""What stands above an edge list's first edge: comments, a title, a header or a line of counts."""

import re

import pandas as pd

from jaxsim.tables.cells import is_numeral, row_error
from jaxsim.tables.headers import first_rows, plain

COMMENT = re.compile(r'\s*"?(%|#+(\s|$))')  # #tag may be a node
_END_NAMES = (("source", "target"), ("from", "to"), ("src", "dst"), ("ego", "alter"))
_NUMBERED_ENDS = re.compile(r"(v|x|var|col|column|node|vertex|agent|id)[01a],\1[12b]")
_MOST_TITLE_ROWS = 10
_SETTLE = "give --network-header if so, or --no-network-header if it is an edge"


def find_header(cells: pd.DataFrame, header: bool | None) -> tuple[int, list[str]]:
    """How many rows are surely no edges, and the header among them, if there is one."""
    rows = first_rows(cells)
    filled = [[cell for cell in row if cell] for row in rows]
    is_title = [
        not row or COMMENT.match(row[0]) or (len(row) == 1 and not is_numeral(row[0])) for row in filled
    ]
    start = next((place for place, title in enumerate(is_title) if not title), len(rows))
    if sum(len(row) == 1 and not COMMENT.match(row[0]) for row in filled[:start]) > len(cells) - start:
        return 0, []  # so many single cells are no title
    if start == len(rows):
        return start, []

    def are_apart(end: int) -> bool:
        """Whether the rows before `end` name no node of the later ones."""
        words = {cell for row in filled[start:end] for cell in row[:2] if not is_numeral(cell)}
        later = cells.iloc[end:, :2]
        return not _holds(later[(later != cells.iloc[end - 1, :2]).any(axis="columns")], words)

    places = range(start, min(start + _MOST_TITLE_ROWS, len(rows)))
    for place in places if header is not False else ():
        if _is_usual_header(rows[place], cells.iloc[place + 1 :]) and are_apart(place + 1):
            return place + 1, rows[place]
    # Over numbered nodes, any words are a title or a header. Half a number is a mistyped edge, and must stay.
    numerals = [sum(map(is_numeral, row[:2])) for row in filled]
    first = next((at for at in places if not is_title[at] and numerals[at] > (len(filled[at]) > 2)), start)
    if first > start and 2 * numerals[first:].count(2) > len(rows) - first and are_apart(first):
        return first, [] if is_title[first - 1] else rows[first - 1]
    if header and not all(map(is_numeral, filled[start])):
        return start + 1, rows[start]
    return start, []


def judge_first_row(cells: pd.DataFrame, header: bool | None, above: list[str]) -> tuple[bool, int | None]:
    """Whether the first row under `find_header`'s is no edge either, and the nodes that it counts."""
    if header is False or _is_usual_header(above, cells):
        return False, None
    first, below = list(cells.iloc[0].dropna()), cells.iloc[1:, :2]
    if len(below) > 1 and all(map(str.isdecimal, first)):
        counts = [int(cell) for cell in first]
        # A file may list each edge in both directions, and Matrix Market's gives the nodes twice.
        if edges := [count for count in counts if len(below) in (count, 2 * count)]:
            counts.remove(edges[-1])
        if not counts:
            return True, None
        if (edges or len(first) == 1) and len(set(counts)) == 1 and counts[0] >= below.stack().nunique():
            if header or len(first) != cells.iloc[1].count():
                return True, counts[0]
            raise row_error(cells, 0, f"{' '.join(first)} may be the numbers of nodes and edges; {_SETTLE}")
    if header or above:
        return not above, None
    # Two names that no other row has are a header, or a pair on its own. pandas heads its columns 0 and 1.
    is_numbered = all(is_numeral(cell) for row in first_rows(below) for cell in row if cell)
    is_unlike = not is_numbered or not any(map(is_numeral, first[:2]))
    if len(first) > 1 and len(below) and is_unlike and not _holds(below, set(first[:2])):
        raise row_error(cells, 0, f"{first[0]!r} and {first[1]!r} may be a header; {_SETTLE}")
    return False, None


def end_columns(header: list[str]) -> list[int]:
    """The positions of the two columns of nodes. R and pandas put row names first, without a header."""
    return _named_ends(header) or ([1, 2] if len(header) > 2 and not header[0] else [0, 1])


def _named_ends(row: list[str]) -> list[int]:
    names = [plain(cell.lstrip("#")) for cell in row]
    return next((sorted(map(names.index, pair)) for pair in _END_NAMES if set(pair) <= set(names)), [])


def _is_usual_header(row: list[str], below: pd.DataFrame) -> bool:
    if row[:3] == ["", "0", "1"]:  # as pandas saves an array
        return True
    if not (found := _NUMBERED_ENDS.fullmatch(",".join([plain(cell) for cell in row if cell][:2]))):
        return bool(_named_ends(row))
    # V1,V2 is an edge if other nodes are called V3 and so on.
    labels = pd.Series(pd.unique(below.to_numpy().ravel())).dropna()
    return not labels.str.fullmatch(rf"{found[1]}[\W_]*(\d+|[a-z])", case=False).any()


def _holds(cells: pd.DataFrame, labels: set[str]) -> bool:
    return bool(labels) and cells.isin(labels).any(axis=None)
