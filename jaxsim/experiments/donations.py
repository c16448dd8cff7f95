"""A dictator experiment: how many people gave each amount."""

import dataclasses
import re

import numpy as np

from jaxsim.errors import InputError
from jaxsim.experiments.records import (
    Moved,
    Tally,
    Where,
    is_number,
    moved,
    nearest_levels,
    read_amounts,
    require,
)
from jaxsim.tables import ENCODING, Source, to_numbers

MOST_STEPS = 1000
_USUAL_STEPS = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Donations:
    """The distribution of donations over the amounts that a dictator could choose."""

    amounts: np.ndarray  # the grid, as evenly spaced shares of the endowment from 0 to 1
    frequencies: np.ndarray  # the share of dictators at each; one who gave a midway amount is half at each
    sample_size: int | None  # unknown for a histogram of shares
    endowment: float  # the most common one
    rows: Tally
    moved: Moved

    @property
    def mean(self) -> float:
        """The mean donation, as a share of the endowment."""
        return float(self.amounts @ self.frequencies)

    def __repr__(self) -> str:
        size = "not given" if self.sample_size is None else f"{self.sample_size:,}"
        return (
            f"Donations: {size}. Endowment: {self.endowment:g}, in steps of "
            f"{self.endowment * self.amounts[1]:.4g}.\n{self.rows} {self.moved}"
        )


def read_donations(
    source: Source,
    *,
    amount: str,
    endowment: float | str,
    where: Where = None,
    kept: bool = False,
    weight: str | None = None,
    sample_size: int | None = None,
    step: float | None = None,
    encoding: str = ENCODING,
    sheet: str | None = None,
) -> Donations:
    """Read a dictator experiment from a table with a row for each decision, or from a histogram.

    `source`, `endowment`, `where`, `kept`, `encoding` and `sheet` are as in `read_contributions`.

    Args:
        amount: the column of donations. A row with an empty cell is skipped.
        weight: for a histogram, the column with the count or the share of people who gave the row's amount.
        sample_size: the number of decisions, which a fit needs if the weights are not counts.
        step: between the amounts that one could give. By default it is read off the amounts.

    >>> import pandas as pd
    >>> read_donations(pd.DataFrame({"kept": [10, 5, 7, None]}), amount="kept", endowment=10, kept=True)
    Donations: 3. Endowment: 10, in steps of 1.
    Rows: 3 used, 1 skipped as empty. No row moved to a level; the mean is 2.667.
    """
    if sample_size is not None and not (
        is_number(sample_size) and 1 <= sample_size <= 1e12 and sample_size % 1 == 0
    ):
        raise InputError(f"sample_size must be a whole number from 1 to 10^12; got {sample_size!r}")
    group = _otree_group(amount)
    amounts = read_amounts(
        source,
        amount,
        endowment,
        kept,
        where,
        numeric=[] if weight is None else [weight],
        labels=[],
        known=group,
        encoding=encoding,
        sheet=sheet,
    )
    table, shares, usual_endowment = amounts.table, amounts.shares, amounts.endowment
    given = ~np.isnan(shares)
    repeated = np.zeros(len(table), bool)
    if group and all(name in table for name in group):
        repeated = given & table.duplicated([*group, amount]).to_numpy()
    used = given & ~repeated
    weights = np.ones(len(table)) if weight is None else to_numbers(table, weight, flags=False)
    require(table, ~used | ((weights >= 0) & (weights < np.inf)), str(weight), weights, "0 or more")
    shares, weights = shares[used], weights[used]
    if not (total := weights.sum()):
        raise InputError(f"{table.attrs['origin']}: every {weight} is 0")
    # Whole weights that sum to about 100 may be percentages.
    are_counts = weight is None or (not (weights % 1).any() and total != 1 and abs(total - 100) > 2)
    if sample_size is None and are_counts:
        sample_size = int(total)

    steps = _steps_seen(shares, usual_endowment) if step is None else _steps_of(step, usual_endowment)
    grid = np.arange(steps + 1) / steps
    return Donations(
        amounts=grid,
        frequencies=np.bincount(nearest_levels(shares, grid).ravel(), np.tile(weights, 2), len(grid))
        / (2 * total),
        sample_size=None if sample_size is None else int(sample_size),
        endowment=usual_endowment,
        rows=amounts.tally(repeated),
        moved=moved(shares, grid, usual_endowment, weights),
    )


def _otree_group(amount: str) -> list[str]:
    """The columns that name a group, if the amount is a group's field: oTree repeats it on each player's row.

    >>> _otree_group("dictator.1.group.kept")  # the wide export puts the app and round first
    ['session.code', 'dictator.1.subsession.round_number', 'dictator.1.group.id_in_subsession']
    """
    if not (parts := re.match(r"(.+[._]\d+[._])?group", str(amount).strip(), re.IGNORECASE)):
        return []
    app = parts[1] or ""
    return ["session.code", f"{app}subsession.round_number", f"{app}group.id_in_subsession"]


def _steps_seen(shares: np.ndarray, endowment: float) -> int:
    """The coarsest grid that holds every amount, but not so coarse that piles at 0, ½ and 1 fill it."""
    distinct = np.unique(shares)[: 2 * MOST_STEPS]
    steps = np.arange(1, MOST_STEPS + 1)
    places = steps[:, None] * distinct
    holding = steps[(np.abs(places - places.round()) < 1e-6).all(1)]
    if not holding.size:
        return MOST_STEPS
    whole_units = holding[endowment % holding == 0] if endowment > 1 else holding[:0]
    if whole_units.size:
        return int(next(iter(whole_units[whole_units >= _USUAL_STEPS]), whole_units[-1]))
    return int(holding[0]) if holding[0] > 2 else _USUAL_STEPS


def _steps_of(step: float, endowment: float) -> int:
    steps = endowment / step if is_number(step) and step > 0 else 0
    if not 1 <= steps < MOST_STEPS + 1 or abs(steps - round(steps)) > 1e-4:
        raise InputError(
            f"step must divide the endowment of {endowment:g} into 1 to {MOST_STEPS:,} parts; got {step!r}"
        )
    return round(steps)
