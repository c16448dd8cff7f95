"""What both readers do: pick rows, and turn amounts into shares of the endowment."""

import dataclasses
import decimal
import numbers
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxsim.errors import InputError, listing
from jaxsim.experiments import wide
from jaxsim.tables import Source, read_table, row_error, to_labels, to_numbers

Where = Mapping[str, Any] | None
ROUNDING = 1e-9  # of a share: 0.3 / 3 must count as midway between 0 and 0.2
_SUMMARY_WORDS = ("total", "sum", "mean", "average", "median", "sd", "stdev")
_SUMMARY_ROWS = 10


@dataclasses.dataclass(frozen=True)
class Tally:
    """What became of a table's rows."""

    used: int
    empty: int
    filtered: int
    other_endowment: int  # used rows whose endowment is not the most common one
    repeated: int = 0
    nothing_to_give: int = 0  # rows whose endowment is 0

    def __str__(self) -> str:
        parts = [f"{self.used:,} used", f"{self.empty:,} skipped as empty"]
        parts += [f"{self.filtered:,} filtered out"] * (self.filtered > 0)
        parts += [f"{self.repeated:,} skipped as repeats of a decision"] * (self.repeated > 0)
        parts += [f"{self.nothing_to_give:,} skipped for having nothing to give"] * (self.nothing_to_give > 0)
        scaled = f" {self.other_endowment:,} with another endowment count as shares of this one."
        return f"Rows: {', '.join(parts)}." + scaled * (self.other_endowment > 0)


class Moved(NamedTuple):
    """The effect of putting amounts on levels. Means are in the units of the endowment."""

    rows: int  # that lie between two levels
    mean_before: float
    mean_after: float
    midway: int  # those of them that count half for each neighbour

    def __str__(self) -> str:
        if not self.rows:
            return f"No row moved to a level; the mean is {self.mean_before:.4g}."
        halved = f"{self.midway:,} midway between levels, counted half for each"
        if self.midway == self.rows:
            return f"{halved}; the mean is {self.mean_before:.4g}."
        shift = round(self.mean_after - self.mean_before, 9)
        return f"{halved}. " * (self.midway > 0) + (
            f"{self.rows - self.midway:,} moved to the nearest level, which moved the mean from "
            f"{self.mean_before:.4g} to {self.mean_after:.4g} ({shift:+z.2g})."
        )


class Amounts(NamedTuple):
    table: pd.DataFrame  # the rows that pass the filter
    shares: np.ndarray  # given, of the endowment; NaN where the amount is empty or the endowment is 0
    endowment: float  # the most common one
    has_other_endowment: np.ndarray
    has_nothing: np.ndarray  # with an endowment of 0 there is no decision, whatever was recorded
    filtered: int

    def tally(self, repeated: np.ndarray) -> Tally:
        """`repeated` marks the rows whose decision an earlier row holds."""
        decided = ~np.isnan(self.shares)
        used = decided & ~repeated
        return Tally(
            used=int(used.sum()),
            empty=int((~decided & ~self.has_nothing).sum()) + self.table.attrs["blank_cells"],
            filtered=self.filtered,
            other_endowment=int(self.has_other_endowment[used].sum()),
            repeated=int((decided & repeated).sum()),
            nothing_to_give=int(self.has_nothing.sum()),
        )


def read_amounts(
    source: Source,
    amount: str,
    endowment: float | str,
    kept: bool,
    where: Where,
    *,
    numeric: Collection[str],
    labels: Collection[str],
    known: Collection[str],
    is_wide: bool = False,
    **file_options: Any,
) -> Amounts:
    """`numeric` and `labels` are further columns that must be there, and `known` ones that may be.

    `is_wide` lets a name with a `*` stand for a column in each round.
    """
    if not isinstance(endowment, str) and not (is_number(endowment) and 0 < endowment < np.inf):
        raise InputError(f"endowment must be a positive number or a column's name; got {endowment!r}")
    if not isinstance(kept, bool | np.bool_):
        raise InputError(f"kept must be True or False; got {kept!r}")
    if not isinstance(where, Mapping | None):
        raise InputError(f"where must be a dict from column to value; got {where!r}")
    where = where or {}
    columns = [*labels, *numeric, amount, *([endowment] if isinstance(endowment, str) else []), *where]
    if unnamed := [name for name in columns if not isinstance(name, str)]:
        raise InputError(f"a column's name must be text; got {unnamed[0]!r}")
    whole = read_table(source, columns, known=known, text=[*labels, *known, *where], **file_options)
    if patterns := [name for name in columns if name not in whole]:
        if not is_wide:
            raise InputError(
                f"{patterns[0]} stands for several columns; name one or, for public goods, put the * in "
                "amount and leave round out"
            )
        whole = wide.stacked(whole, [*columns, *(name for name in known if name in whole)])
    table = whole
    for name, wanted in where.items():
        table = table[_matches(table, name, wanted)]

    amounts = to_numbers(table, amount, flags=False)
    given = ~np.isnan(amounts)
    if not given.any():
        raise InputError(f"{table.attrs['origin']}: {amount} is empty in all {len(table):,} rows")
    for position in np.flatnonzero(given)[-_SUMMARY_ROWS:]:
        _refuse_summary_row(table, position)
    if isinstance(endowment, str):
        endowments = to_numbers(table, endowment, flags=False)
        require(
            table, ~given | ((endowments >= 0) & (endowments < np.inf)), endowment, endowments, "0 or more"
        )
    else:
        endowments = np.full(len(table), float(endowment))
    decided = given & (endowments > 0)
    shares = amounts / np.where(decided, endowments, np.nan)
    if (outside := (shares < 0) | (shares > 1 + ROUNDING)).any():
        first = outside.argmax()
        others = f" ({outside.sum():,} rows are)" * int(outside.sum() > 1)
        cause = f"{amount} is {amounts[first]:.10g}, outside 0 to the endowment of {endowments[first]:.10g}"
        raise row_error(table, first, cause + others)
    if not decided.any():
        raise InputError(f"{table.attrs['origin']}: {endowment} is 0 in every row that has an amount")
    shares = np.minimum(shares, 1)
    usual = most_common(endowments[decided])
    shares = 1 - shares if kept else shares
    return Amounts(table, shares, usual, endowments != usual, given & ~decided, len(whole) - len(table))


def require(table: pd.DataFrame, valid: np.ndarray, name: str, values: np.ndarray, allowed: str) -> None:
    if not valid.all():
        value = values[valid.argmin()]
        shown = "empty" if np.isnan(value) else f"{value:.10g}"
        raise row_error(table, valid.argmin(), f"{name} is {shown}, but must be {allowed}")


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def most_common(values: np.ndarray) -> float:
    """The largest of the most common values."""
    return float(pd.Series(values).mode().max())


def nearest_levels(shares: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """int[2, shares]: the index of the nearest of these rising levels twice, or both neighbours if midway."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, [shares - ROUNDING, shares + ROUNDING])


def moved(
    shares: np.ndarray, levels: np.ndarray, endowment: float, weights: np.ndarray | None = None
) -> Moved:
    lower, upper = levels[nearest_levels(shares, levels)]
    placed = (lower + upper) / 2
    before, after = (float(endowment * np.average(values, weights=weights)) for values in (shares, placed))
    return Moved(int((np.abs(lower - shares) > ROUNDING).sum()), before, after, int((lower < upper).sum()))


def _refuse_summary_row(table: pd.DataFrame, position: int) -> None:
    """A spreadsheet's mean, under the data, would pass for one more decision."""
    for name, cell in table.iloc[position].items():
        is_summary = isinstance(cell, str) and cell.strip(" :").lower() in _SUMMARY_WORDS
        if is_summary and (table[name] == cell).sum() == 1:
            advice = "remove the row or, if it is a decision, respell that cell"
            raise row_error(table, position, f"{cell!r} marks a summary; {advice}")


def _matches(table: pd.DataFrame, name: str, wanted: Any) -> np.ndarray:
    """Which rows hold one of the wanted values, in any letter case."""

    def comparable(label: Any) -> Any:
        if pd.isna(label):
            return None
        # 1.00 is 1, but 1.10 is not 1.1: those may be two sessions.
        text = unicodedata.normalize("NFKC", label).casefold().replace(",", ".").rstrip(".")
        return re.sub(r"^(\d+)\.0+$", r"\1", text)

    labels = to_labels(table, name)
    present = [comparable(label) for label in [*labels.categories, None]]
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    keep = np.zeros(len(table), bool)
    for value, label in zip(values, to_labels(pd.DataFrame({name: values}, dtype=object), name), strict=True):
        rows = np.array([cell == comparable(label) for cell in present])[labels.codes]
        if not rows.any():
            seen = listing(labels.categories, near=str(value))
            raise InputError(
                f"no row of {table.attrs['origin']} has {name} = {value}; it holds {seen or 'nothing'}"
            )
        keep |= rows
    if not values:
        raise InputError(f"where gives no value for {name}")
    kept = np.isin(np.arange(len(labels.categories)), labels.codes[keep])
    _refuse_respelled_number(table, name, labels.categories[kept], labels.categories[~kept])
    return keep


def _refuse_respelled_number(table: pd.DataFrame, name: str, kept: pd.Index, dropped: pd.Index) -> None:
    """0.5 and 0.50 may be one treatment, while 1.1 and 1.10 may be two sessions."""

    def by_number(labels: pd.Index) -> dict[decimal.Decimal, str]:
        numeric = labels[labels.str.fullmatch(r"-?\d*[.,]?\d+")]
        return {decimal.Decimal(label.replace(",", ".")): label for label in numeric}

    wanted = by_number(kept)
    for number, label in by_number(dropped).items():
        if number in wanted:
            raise InputError(
                f"{table.attrs['origin']}: {name} holds both {wanted[number]} and {label}; keep both "
                "(--where twice), or spell them alike or more unlike"
            )
