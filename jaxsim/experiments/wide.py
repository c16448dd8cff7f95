"""Tables with a column for each round, in whose names `*` stands for the round's number."""

import warnings
from collections.abc import Collection, Iterable

import pandas as pd

from jaxsim.errors import InputError, JaxsimWarning
from jaxsim.tables.cells import ROUND
from jaxsim.tables.headers import numbers_of, starred


def stacked(table: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """These columns with a row for each round, whose number is in `ROUND`. Rows keep their file's number."""
    headers = {name: _by_round(table, name) for name in names if name not in table}
    same = table[[name for name in dict.fromkeys(names) if name in table]]
    rounds = [
        same.assign(
            **{name: table.get(columns.get(number)) for name, columns in headers.items()}, **{ROUND: number}
        )
        for number in sorted(set().union(*headers.values()))
    ]
    long = pd.concat(part.astype(dict.fromkeys(headers, object)) for part in rounds).infer_objects()
    long.attrs = table.attrs
    return long


def pattern_of(name: str, headers: Iterable[str]) -> str | None:
    """How to write `name` with a `*`, if the headers have such a column for several rounds."""
    headers = list(headers)
    ways = [*reversed(starred(name)), f"{name}*"]
    return next((way for way in ways if len(numbers_of(way, headers)) > 1), None)


def note_other_rounds(table: pd.DataFrame, amount: str, round: str) -> None:
    """oTree's wide export has a column of round numbers for each round, so one round reads like the whole."""
    pattern = pattern_of(amount, table.columns)
    if pattern and any(len(numbers_of(way, table.columns)) > 1 for way in starred(round)):
        note = f"{amount} holds only one round; for all of them write {pattern}, and leave round out"
        warnings.warn(note, JaxsimWarning, stacklevel=3)


def _by_round(table: pd.DataFrame, name: str) -> dict[int, str]:
    numbers = numbers_of(name, table.columns)
    columns = {int(number): name.replace("*", number) for number in numbers}
    if len(columns) < len(numbers):
        raise InputError(f"{table.attrs['origin']}: {name} matches two columns for one round; rename one")
    return columns
