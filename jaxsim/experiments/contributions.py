"""A public goods experiment: who gave what, in which group and round."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.experiments import groups
from jaxsim.experiments.records import Moved, Tally, Where, most_common, moved, read_amounts, require
from jaxsim.models.public_goods import PublicGoods
from jaxsim.tables import ENCODING, Source, to_numbers


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Contributions:
    """Checked decisions. Groups and people are numbered from 0, and each group's rounds from its first."""

    decisions: pd.DataFrame  # `person`, `turn` and `share` of the endowment, indexed by the source's row
    people: pd.DataFrame  # each person's labels in the source
    group: np.ndarray  # int[people], rising
    group_sizes: np.ndarray  # int[groups]
    endowment: float  # the most common one
    rows: Tally

    @property
    def group_size(self) -> int:
        """The most common one."""
        return int(most_common(self.group_sizes))

    @property
    def rounds(self) -> int:
        """Of the longest group."""
        return int(self.decisions.turn.max()) + 1

    def moved(self, levels: Sequence[float] = PublicGoods.levels) -> Moved:
        """How many amounts lie between a model's levels, and what moving them does to the mean."""
        return moved(self.decisions.share.to_numpy(), level_shares(levels), self.endowment)

    def describe(self, levels: Sequence[float] = PublicGoods.levels) -> str:
        low, high = self.group_sizes.min(), self.group_sizes.max()
        sizes = f"{low:,}" if low == high else f"{low:,} to {high:,} (most often {self.group_size:,})"
        return (
            f"People: {len(self.people):,}. Groups: {len(self.group_sizes):,}, of {sizes}. "
            f"Rounds: {self.rounds:,}. Endowment: {self.endowment:g}. Levels: {len(levels)}.\n"
            f"{self.rows} {self.moved(levels)}"
        )

    def __repr__(self) -> str:
        return self.describe()


def level_shares(levels: Sequence[float]) -> np.ndarray:
    if levels[0] < 0:
        raise InputError(f"levels must not be negative to be compared with an experiment; got {levels[0]}")
    return np.asarray(levels) / levels[-1]


def read_contributions(
    source: Source,
    *,
    group: str | Sequence[str],
    participant: str | Sequence[str],
    round: str,
    amount: str,
    endowment: float | str,
    where: Where = None,
    kept: bool = False,
    encoding: str = ENCODING,
    sheet: str | None = None,
) -> Contributions:
    """Read a public goods experiment from a table with a row for each person and round.

    Args:
        source: a DataFrame, or a CSV, TSV, `.xlsx` or `.dta` file.
        group: the column, or columns, that name a group. Groups must stay together.
        participant: the column, or columns, that name a person within the group.
        round: the column of round numbers.
        amount: the column of contributions. An empty cell is a missing decision.
        endowment: the most that one could give: a number, or a column.
        where: keeps the rows in which each of these columns has this value, or one of a list.
        kept: the amounts are what people kept.
        encoding: of a text file.
        sheet: of a workbook.

    >>> lab = pd.DataFrame({"g": 1, "p": [1, 2, 1, 2], "r": [1, 1, 2, 2], "gave": [4, 10, None, 20]})
    >>> data = read_contributions(lab, group="g", participant="p", round="r", amount="gave", endowment=20)
    >>> print(data.rows)
    Rows: 3 used, 1 skipped as empty.
    """
    group_columns, person_columns = _columns("group", group), _columns("participant", participant)
    table, shares, usual_endowment, unusual, filtered = read_amounts(
        source,
        amount,
        endowment,
        kept,
        where,
        numeric=[round],
        labels=[*group_columns, *person_columns],
        known=groups.DESIGN_COLUMNS,
        encoding=encoding,
        sheet=sheet,
    )
    decided = ~np.isnan(shares)
    rounds = to_numbers(table, round, flags=False)
    require(table, ~decided | (np.isfinite(rounds) & (rounds == np.floor(rounds))), round, rounds, "whole")
    labels = groups.labels_of(table, [*group_columns, *person_columns], decided)
    rows = pd.DataFrame(
        {
            "group": groups.numbered(labels[group_columns]),
            "label": groups.numbered(labels[person_columns]),
            "round": rounds,
            "decided": decided,
        }
    )
    rows = rows[(rows.group >= 0) & (rows.label >= 0) & rows["round"].notna()]
    groups.check_design(table, rows, labels[group_columns], labels[person_columns])

    played = rows[rows.decided]
    rows = rows[rows.group.isin(played.group) & rows["round"].isin(played["round"])]
    order = rows["round"].rank(method="dense").astype(int)
    turn = order - order.groupby(rows.group).transform("min")
    person = groups.numbered(played[["group", "label"]])
    first_rows = played.index[np.unique(person, return_index=True)[1]]
    sizes = groups.group_sizes(rows).to_numpy()
    if most_common(sizes) < 2:
        raise InputError(f"most groups have one person; is {' and '.join(group_columns)} really the group?")
    decisions = {"person": person, "turn": turn[rows.decided].to_numpy(), "share": shares[decided]}
    return Contributions(
        decisions=pd.DataFrame(decisions, table.index[decided]).sort_values(["person", "turn"]),
        people=labels.iloc[first_rows].astype(str).reset_index(drop=True),
        group=pd.factorize(played.group[first_rows])[0],
        group_sizes=sizes,
        endowment=usual_endowment,
        rows=Tally(len(played), len(table) - len(played), filtered, int(unusual[decided].sum())),
    )


def _columns(role: str, names: str | Sequence[str]) -> list[str]:
    columns = list(dict.fromkeys(names)) if pd.api.types.is_list_like(names) else [names]
    if not columns:
        raise InputError(f"{role} needs at least one column")
    return columns  # type: ignore[return-value]
