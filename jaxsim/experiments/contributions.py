"""A public goods experiment: who gave what, in which group and round."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.experiments import groups, wide
from jaxsim.experiments.records import Moved, Tally, Where, most_common, moved, read_amounts, require
from jaxsim.models.public_goods import PublicGoods
from jaxsim.tables import ENCODING, Source, to_numbers
from jaxsim.tables.cells import ROUND
from jaxsim.tables.headers import MissingColumnError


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
        """The most common size of a group."""
        return int(most_common(self.group_sizes))

    @property
    def rounds(self) -> int:
        """The rounds of the longest group."""
        return int(self.decisions.turn.max()) + 1

    def moved(self, levels: Sequence[float] = PublicGoods.levels) -> Moved:
        """How many amounts lie between a model's levels, and what moving them does to the mean."""
        return moved(self.decisions.share.to_numpy(), relative_levels(levels), self.endowment)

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


def relative_levels(levels: Sequence[float]) -> np.ndarray:
    if levels[0] < 0:
        raise InputError(f"levels must not be negative to be compared with an experiment; got {levels[0]}")
    return np.asarray(levels) / levels[-1]


def read_contributions(
    source: Source,
    *,
    group: str | Sequence[str],
    participant: str | Sequence[str],
    round: str | None = None,
    amount: str,
    endowment: float | str,
    where: Where = None,
    kept: bool = False,
    encoding: str = ENCODING,
    sheet: str | None = None,
) -> Contributions:
    """Read a public goods experiment from a table with a row for each person and round.

    If each round has its own columns, write `*` for the round's number in their names, and leave `round` out.

    Args:
        source: a DataFrame, delimited text, or a file of Excel, Stata, SPSS, R or z-Tree.
        group: the column, or columns, that name a group. Groups must stay together.
        participant: the column, or columns, that name a person within the group.
        round: the column of round numbers.
        amount: the column of contributions. An empty cell is a missing decision.
        endowment: the most that one could give: a number, or a column. A row where it is 0 is skipped.
        where: keeps the rows in which each of these columns has this value, or one of a list.
        kept: the amounts are what people kept.
        encoding: of a text file.
        sheet: a workbook's sheet, R's data frame or z-Tree's table.

    >>> lab = pd.DataFrame({"g": 1, "p": [1, 2, 1, 2], "r": [1, 1, 2, 2], "gave": [4, 10, None, 20]})
    >>> data = read_contributions(lab, group="g", participant="p", round="r", amount="gave", endowment=20)
    >>> print(data.rows)
    Rows: 3 used, 1 skipped as empty.
    """
    group_columns, person_columns = _columns("group", group), _columns("participant", participant)
    if round is None and "*" not in str(amount):
        raise InputError(
            "name the column of round numbers (round, --round) or, if each round has a column of amounts, "
            "put * for its number, as in gave*"
        )
    try:
        amounts = read_amounts(
            source,
            amount,
            endowment,
            kept,
            where,
            numeric=[] if round is None else [round],
            labels=[*group_columns, *person_columns],
            known=groups.DESIGN_COLUMNS,
            is_wide=round is None or "*" in str(round),
            encoding=encoding,
            sheet=sheet,
        )
    except MissingColumnError as error:
        if round is not None and (pattern := wide.pattern_of(amount, error.headers)):
            raise InputError(
                f"{error}; for a column in each round write {pattern}, and leave round out"
            ) from None
        raise
    table, shares = amounts.table, amounts.shares
    round = ROUND if round is None else round
    if round not in table:
        raise InputError(f"{amount} is a single column, so name the column of round numbers (round, --round)")
    wide.note_other_rounds(table, amount, round)
    decided = ~np.isnan(shares)
    rounds = to_numbers(table, round, flags=False)
    require(table, ~decided | (np.isfinite(rounds) & (rounds == np.floor(rounds))), round, rounds, "whole")
    labels = groups.labels_of(table, [*group_columns, *person_columns], decided)
    rows = pd.DataFrame(
        {
            "group": groups.numbered(labels[group_columns]),
            "label": groups.numbered(labels[person_columns]),
            "round": rounds,
            "share": shares,
            "decided": decided,
        }
    )
    rows = rows[(rows.group >= 0) & (rows.label >= 0) & rows["round"].notna()]
    groups.check_hidden_columns(table, rows)
    # Some tables repeat a decision on several rows, as for each person whom its maker could punish.
    repeats = rows.index[rows.duplicated()]
    rows = rows.drop(repeats)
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
    decisions = {"person": person, "turn": turn[rows.decided].to_numpy(), "share": played.share.to_numpy()}
    return Contributions(
        decisions=pd.DataFrame(decisions, table.index[played.index]).sort_values(["person", "turn"]),
        people=labels.iloc[first_rows].astype(str).reset_index(drop=True),
        group=pd.factorize(played.group[first_rows])[0],
        group_sizes=sizes,
        endowment=amounts.endowment,
        rows=amounts.tally(np.isin(np.arange(len(table)), repeats)),
    )


def _columns(role: str, names: str | Sequence[str]) -> list[str]:
    columns = list(dict.fromkeys(names)) if pd.api.types.is_list_like(names) else [names]
    if not columns:
        raise InputError(f"{role} needs at least one column")
    return columns  # type: ignore[return-value]
