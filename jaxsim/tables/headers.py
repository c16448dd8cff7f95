"""Finding a table's header among its first rows, and matching its names to the wanted ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from jaxsim.errors import InputError, listing

HEAD_ROWS = 200  # the header is looked for in these
_LONGEST_NAME = 300  # a whole line, under a wrong delimiter, is none


class MissingColumnError(InputError):
    """A table lacks a required column. `headers` has those that it does have."""

    headers: Sequence[str] = ()


class Wanted(NamedTuple):
    """The names that a caller looks for, as `read_table` describes them."""

    required: Collection[str] = ()
    known: Collection[str] = ()
    text: Collection[str] = ()

    def found_in(self, headers: Iterable[str]) -> set[str]:
        names = {plain(name): name for name in [*self.known, *self.required]}
        if any("*" in name for name in names):
            headers = [spelling for header in set(headers) for spelling in (header, *starred(header))]
        return {names[spelling] for spelling in map(plain, set(headers)) if spelling in names}

    def expanded(self, headers: Sequence[str]) -> "Wanted":
        """With a name for each column that a `*` stands for, unless a header really has that `*`."""
        spellings = set(map(plain, headers))

        def expand(name: str) -> list[str]:
            numbers = numbers_of(name, headers) if "*" in name and plain(name) not in spellings else []
            return [name.replace("*", number) for number in numbers] or [name]

        return Wanted(*([each for name in names for each in expand(name)] for names in self))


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


def starred(header: str) -> dict[str, str]:
    """Each way to write one of a header's numbers as `*`, with that number.

    >>> starred("game2.10.gave")
    {'game*.10.gave': '2', 'game2.*.gave': '10'}
    """
    runs = re.finditer("[0-9]+", header) if len(header) <= _LONGEST_NAME else ()
    return {f"{header[: run.start()]}*{header[run.end() :]}": run[0] for run in runs}


def numbers_of(name: str, headers: Iterable[str]) -> list[str]:
    """The numbers that stand in the headers where `name` has its `*`."""
    ways = (way for header in headers for way in starred(header).items())
    return [number for spelling, number in ways if plain(spelling) == plain(name)]


def first_rows(cells: pd.DataFrame) -> list[list[str]]:
    return [
        [str(cell).strip() for cell in row] for row in cells.head(HEAD_ROWS).to_numpy(object, na_value="")
    ]


def best_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> Header:
    """The row with the most wanted names. Among equals, a title is narrower than the rows below it."""
    filled = {position: row for position, row in enumerate(rows) if any(cell.strip() for cell in row)}
    usual_width = Counter(len(row) for row in reversed(filled.values())).most_common(1)
    candidates = []
    for position, row in filled.items():
        words = [cell for cell in row if any(map(str.isalpha, cell))]
        fits = bool(words) and len(row) == usual_width[0][0]
        candidates.append(Header(len(wanted.found_in(row)), fits, len(words), -position))
    return max(candidates, default=Header(0, False, 0, 0))


def match(headers: Sequence[str], wanted: Wanted, origin: str) -> dict[str, int]:
    """Map each column's name to its position. Wanted columns take the caller's spelling; unnamed ones go."""
    found: dict[str, int] = {}
    required, known, _ = wanted.expanded(headers)
    spellings = [plain(header) for header in headers]
    for name in dict.fromkeys([*required, *known]):
        places = [place for place, header in enumerate(headers) if header == name] or [
            place for place, spelling in enumerate(spellings) if spelling == plain(name)
        ]
        if len(places) > 1:
            twins = " and ".join(repr(headers[place]) for place in places[:2])
            raise InputError(f"{origin} has the column {name} more than once ({twins}); rename or remove one")
        if places:
            found[name] = places[0]
        elif name in required:
            present = listing(filter(None, headers), near=name) or "unnamed"
            error = MissingColumnError(f"{origin} has no column {name!r}; its columns are {present}")
            error.headers = headers
            raise error
    for place, header in enumerate(headers):
        if header and place not in found.values():
            found[f"{header} (column {place + 1})" if header in found else header] = place
    return dict(sorted(found.items(), key=lambda item: item[1]))


def named(body: pd.DataFrame, places: dict[str, int]) -> pd.DataFrame:
    return body.iloc[:, list(places.values())].set_axis(list(places), axis="columns")


def renamed(table: pd.DataFrame, wanted: Wanted, origin: str) -> pd.DataFrame:
    return named(table, match([str(header).strip() for header in table.columns], wanted, origin))


def pick(
    headers: dict[str, list[str]], wanted: Wanted, sheet: str | None, origin: str, kind: str = "sheet"
) -> str:
    """Of a file's several tables, the one that `sheet` names, or else the only one that has the columns."""
    if not headers:
        raise InputError(f"{origin} has no rows of data")
    if sheet is not None:
        if sheet not in headers:
            raise InputError(f"{origin} has no {kind} {sheet!r}; it has {listing(headers, near=sheet)}")
        return sheet
    found = {name: wanted.found_in(names) for name, names in headers.items()}
    best = max(found, key=lambda name: (found[name] >= set(wanted.required), len(found[name])))
    # Optional columns choose only where none is required: they must not settle which treatment is meant.
    rivals = [name for name in found if found[name] >= (set(wanted.required) or found[best])]
    if len(rivals) > 1 and found[best]:
        raise InputError(f"{origin} has such a table in the {kind}s {listing(rivals)}; pick one (--sheet)")
    return best
