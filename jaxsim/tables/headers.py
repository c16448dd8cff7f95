"""Finding a table's header among its first rows, and matching its names to the wanted ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from jaxsim.errors import InputError

HEAD_ROWS = 200  # the header is looked for in these


class Header(NamedTuple):
    """A candidate for the header. The greatest is the best."""

    matches: int
    fits_rows_below: bool
    cells: int
    height: int  # minus the row's position, so that the first of equals wins

    @property
    def position(self) -> int:
        return -self.height


def plain(name: object) -> str:
    """A name without its case and spacing. R turns spaces into dots, and Stata into underscores."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"(?<!\d) | (?!\d)", "", re.sub(r"[\s_.\-\ufeff\u200b]+", " ", text))


def best_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> Header:
    """The row with the most wanted names. Among equals, a title is narrower than the rows below it."""
    names = {plain(name) for name in wanted}
    filled = {position: row for position, row in enumerate(rows) if any(cell.strip() for cell in row)}
    usual_width = Counter(len(row) for row in reversed(filled.values())).most_common(1)
    candidates = [
        Header(
            len(names.intersection(map(plain, row))),
            len(row) == usual_width[0][0],
            sum(any(map(str.isalpha, cell)) for cell in row),
            -position,
        )
        for position, row in filled.items()
    ]
    return max(candidates, default=Header(0, False, 0, 0))


def match(
    headers: Sequence[str], required: Collection[str], known: Collection[str], origin: str
) -> dict[str, int]:
    """Map each column's name to its position. Wanted columns take the caller's spelling; unnamed ones go."""
    found: dict[str, int] = {}
    spellings = [plain(header) for header in headers]
    for name in dict.fromkeys([*required, *known]):
        places = [place for place, header in enumerate(headers) if header == name] or [
            place for place, spelling in enumerate(spellings) if spelling == plain(name)
        ]
        if len(places) > 1:
            twins = " and ".join(repr(headers[place]) for place in places)
            raise InputError(f"{origin} has the column {name} more than once ({twins}); rename or remove one")
        if places:
            found[name] = places[0]
        elif name in required:
            present = ", ".join(" ".join(header.split()) for header in headers if header)[:2000]
            raise InputError(f"{origin} has no column {name!r}; its columns are {present or 'unnamed'}")
    for place, header in enumerate(headers):
        if header and place not in found.values():
            found[f"{header} (column {place + 1})" if header in found else header] = place
    return dict(sorted(found.items(), key=lambda item: item[1]))


def named(body: pd.DataFrame, places: dict[str, int]) -> pd.DataFrame:
    return body.iloc[:, list(places.values())].set_axis(list(places), axis="columns")
