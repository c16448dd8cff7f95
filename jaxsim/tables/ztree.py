"""z-Tree's output: several tables in turn, each with its header again in every period."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from jaxsim.tables.headers import Wanted, first_rows, pick, plain, renamed

_FIRST_COLUMNS = ("session", "treatment", "table")  # which start every row, and have no header


def wrote(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a row is such a header: a session named by date and time, a number, a table and a variable."""
    return any(re.fullmatch(r"\d{6}_?\w{2,},\d+,\w+,(Period|Subject)", ",".join(row[:4])) for row in rows)


def table(cells: pd.DataFrame, wanted: Wanted, sheet: str | None, origin: str) -> pd.DataFrame:
    """The rows of one table from every period and treatment that has the wanted columns."""
    cells = cells.mask(cells == "-").dropna(subset=cells.columns[2:4])
    # A row of values starts with the number of its period or subject.
    is_header = cells.iloc[:, 3].astype(str).str.match("[A-Za-z]")
    rows: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    for start, part in cells.groupby(is_header.cumsum()):
        if start:
            [[_, _, name, *variables]] = first_rows(part.head(1))
            rows[name][_header(variables)] += list(part.index[1:])

    def best(name: str) -> list[str]:
        return list(max(rows[name], key=lambda header: len(Wanted(wanted.required).found_in(header))))

    def has_columns(header: Sequence[str]) -> bool:
        return wanted.found_in(header) >= set(wanted.required)

    if sheet is None and any(map(has_columns, rows.get("subjects", ()))):
        sheet = "subjects"
    name = pick({name: best(name) for name in rows}, wanted, sheet, origin, "table")
    # Treatments may have other variables, or the same in another order.
    parts = [
        renamed(cells.loc[rows[name][header]].set_axis(header, axis="columns"), wanted, origin)
        for header in list(filter(has_columns, rows[name])) or [tuple(best(name))]
    ]
    return pd.concat(parts).sort_index()


def _header(variables: list[str]) -> tuple[str, ...]:
    """The experimenter's own variable Session or Treatment keeps its name."""
    own = set(map(plain, variables))
    return (*(f"ztree_{name}" if name in own else name for name in _FIRST_COLUMNS), *variables)
