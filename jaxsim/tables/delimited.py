"""Text tables. The first rows show the delimiter and the header; pandas' C parser then reads the rest."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd

from jaxsim.errors import InputError
from jaxsim.tables import ztree
from jaxsim.tables.cells import is_numeral
from jaxsim.tables.headers import HEAD_ROWS, Wanted, best_header, match, named

# In order of preference. A file of one column gets the semicolon, which leaves decimal commas whole.
DELIMITERS = ";\t,|"


def read(path: Path, wanted: Wanted, encoding: str, sheet: str | None) -> pd.DataFrame:
    lines = first_lines(path, encoding)
    delimiter = _delimiter(lines, wanted)
    rows = list(split(lines, delimiter))
    if ztree.wrote(rows):
        table = ztree.table(read_cells(path, encoding, delimiter), wanted, sheet, str(path))
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    else:
        position = best_header(rows, wanted).position
        top, *below = rows[position:] or [[]]
        headers = [cell.strip() for cell in top]
        if has_row_names(lines[position + 1 :], below, len(headers)):
            headers.insert(0, "")
        places = match(headers, wanted, str(path))
        labels = [places[name] for name in wanted.expanded(headers).text if name in places]
        # Semicolons come from places that write 1.000 for a thousand, so `to_numbers` must see the spelling.
        as_text = None if delimiter == ";" and len(headers) > 1 else labels
        body = read_cells(path, encoding, delimiter, position + 1, len(headers), as_text)
        if (spilled := body.iloc[:, len(headers) :].notna().any(axis="columns")).any():
            raise InputError(
                f"{path}, row {spilled.idxmax()}: more cells than the header has; a decimal comma or a text "
                "that holds the delimiter needs quotes"
            )
        table = named(body, places)
    table.attrs["comma_locale"] = delimiter == ";" and any(len(row) > 1 for row in rows)
    return table


def first_lines(path: Path, encoding: str) -> list[str]:
    with path.open(encoding=encoding, newline="") as file:
        return list(itertools.islice(file, HEAD_ROWS))


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(
        2**31 - 1
    )  # under a wrong delimiter, oTree's widest header is one cell of over 128 kB
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def sniff(lines: list[str], delimiters: str) -> str | None:
    """The first of these that splits the last lines evenly. Earlier ones may be a title."""
    filled = [re.sub(" +", " ", line.strip()) for line in lines if line.strip()]
    # The sniffer would take an apostrophe, or a quotation inside a comment, for the file's own quoting.
    sample = re.sub(r'"[^"]*"|["\']', "x", "\n".join(filled[len(filled) // 2 :][-20:]))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(delimiters)
    try:
        return sniffer.sniff(sample, delimiters).delimiter
    except csv.Error:
        return None


def read_cells(
    path: Path,
    encoding: str,
    delimiter: str,
    skip: int = 0,
    width: int = 1,
    as_text: Collection[int] | None = None,
) -> pd.DataFrame:
    """The rows after the first `skip`, indexed by their number in the file. By default all is text."""
    widths = itertools.islice(_widths(path, encoding, delimiter), skip, None)
    cells = pd.read_csv(
        path,
        sep=r"\s+" if delimiter == " " else delimiter,
        encoding=encoding,
        compression=None,
        header=None,
        names=range(max(width, max(widths, default=0))),
        skiprows=skip,
        dtype=str if as_text is None else dict.fromkeys(as_text, str),
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    return cells.set_axis(pd.RangeIndex(skip + 1, skip + 1 + len(cells)))


def has_row_names(lines: list[str], rows: list[list[str]], headers: int) -> bool:
    """R's write.table starts each row with its quoted name, for which the header has no cell."""
    rows = [row for row in rows if row]
    return (
        all(line.startswith('"') for line in lines if line.strip())
        and {len(row) for row in rows} == {headers + 1}
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1] for row in rows)
    )


def _delimiter(lines: list[str], wanted: Wanted) -> str:
    """The one that brings out the wanted names. Spaces also stand in names, so rows must agree on them."""
    candidates = DELIMITERS + (sniff(lines, " ") or "")
    matches = {each: best_header(list(split(lines, each)), wanted).matches for each in candidates}
    if any(matches.values()):
        return max(matches, key=matches.__getitem__)
    worded = "".join(line for line in lines if any(map(str.isalpha, line)))
    return sniff(lines, "".join(each for each in candidates if each in worded)) or DELIMITERS[0]


def _widths(path: Path, encoding: str, delimiter: str) -> Iterator[int]:
    """How many cells each row has. Without quotation marks, counting is far faster than splitting."""
    if delimiter == " " or b'"' in path.read_bytes():
        yield from map(len, _checked_rows(path, encoding, delimiter))
        return
    with path.open(encoding=encoding, newline="") as file:
        yield from (line.count(delimiter) + 1 for line in file)


def _checked_rows(path: Path, encoding: str, delimiter: str) -> Iterator[list[str]]:
    """Every row, provided that no stray quotation mark has made one cell of several rows."""
    taken: list[str] = []

    def noting(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    above: list[str] = []
    with path.open(encoding=encoding, newline="") as file:
        # Only an open quotation takes in the empty line that is added at the end.
        for number, row in enumerate(split(noting(itertools.chain(file, [""])), delimiter), 1):
            if len(taken) > 1 and not taken[-1]:
                raise InputError(f"{path}, row {number}: a quote opens and never closes")
            if len(taken) > 1 and _are_rows(taken, row, above, delimiter):
                raise InputError(
                    f"{path}, row {number}: a stray quotation mark makes one cell of {len(taken):,} "
                    "lines that look like rows; remove it or, if they are one text, its line breaks"
                )
            taken.clear()
            above = row or above
            yield row


def _are_rows(lines: list[str], row: list[str], above: list[str], delimiter: str) -> bool:
    """Whether several of a row's lines are as wide as a row, with numbers in the same column."""
    unquoted = split((line.replace('"', "'") for line in lines), delimiter)
    whole = [cells for cells in unquoted if len(cells) >= min(len(row), len(above) or len(row))]
    numeric = Counter(
        place for cells in [above, *whole] for place, cell in enumerate(cells) if is_numeral(cell.strip("' "))
    )
    return len(whole) > 1 and max(numeric.values(), default=0) > 1
