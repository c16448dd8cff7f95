"""Who is who: numbering groups and people, and refusing designs without fixed groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxsim.errors import InputError
from jaxsim.tables import row_error, to_labels

_SESSIONS = ("session.code", "session", "session.id", "session.number")
_PERSON = "participant.code"
DESIGN_COLUMNS = (*_SESSIONS, _PERSON)  # they can show what the user's own columns hide
_FIXED_ONLY = "the likelihood needs fixed groups, so a design that rematches people cannot be fitted"
_MOST_PEOPLE_PER_SEAT = 1.5  # absent rows leave a few seats unseen; one rematch about doubles the people


def labels_of(table: pd.DataFrame, names: Sequence[str], needed: np.ndarray) -> pd.DataFrame:
    """These columns as labels in sorted order, so that numbering does not depend on the order of rows."""
    columns = {}
    for name in names:
        labels = to_labels(table, name)
        if (lacking := labels.isna() & needed).any():
            raise row_error(table, lacking.argmax(), f"there is an amount, but {name} is empty")
        spellings = labels.categories
        loose = spellings.str.casefold().str.replace(" ", "").str.lstrip("0")
        if loose.has_duplicates:
            one, other, *_ = spellings[loose == loose[loose.duplicated()][0]]
            cause = f"{name} is {other!r} here and {one!r} elsewhere; spell them alike, or more unlike"
            raise row_error(table, np.argmax(labels == other), cause)
        columns[name] = labels.reorder_categories(sorted(spellings, key=lambda label: (len(label), label)))
    return pd.DataFrame(columns)


def numbered(labels: pd.DataFrame) -> np.ndarray:
    """One number for each combination of labels, and −1 where one is missing."""
    return labels.groupby(list(labels), observed=True).ngroup().fillna(-1).to_numpy(int)


def check_hidden_columns(table: pd.DataFrame, rows: pd.DataFrame) -> None:
    """Refuse groups and seats that a column of sessions or people shows to be several."""
    # oTree numbers its groups from 1 in every session, which would merge groups that never met.
    for name in _SESSIONS:
        cause = f"its group also has people of another {name}; add {name} to the group's columns"
        _require_one_label(table, rows, name, ["group", "round"], cause)
    cause = (
        f"this seat of the group is another {_PERSON}'s elsewhere; {_FIXED_ONLY} "
        f"(if only seats changed, name {_PERSON} as the participant)"
    )
    _require_one_label(table, rows, _PERSON, ["group", "label"], cause)


def check_design(
    table: pd.DataFrame, rows: pd.DataFrame, groups: pd.DataFrame, participants: pd.DataFrame
) -> None:
    """`rows` has `group`, `label`, `round` and `decided`. It and the labels are indexed by position."""

    def spelled(labels: pd.DataFrame, position: int) -> str:
        return " / ".join(labels.iloc[position])

    keys = ["group", "label", "round"]
    if (again := rows.duplicated(keys)).any():
        second = again.idxmax()
        first = (rows[keys] == rows.loc[second, keys]).all(axis="columns").idxmax()
        raise row_error(
            table,
            second,
            f"participant {spelled(participants, second)} of group {spelled(groups, second)} has a second "
            f"row for round {rows['round'][second]:.0f}, after row {table.index[first]}, with another "
            "amount; keep one treatment (--where), or name more columns for the group",
        )

    decided = rows[rows.decided]
    if (mover := _first_mover(decided)) is not None:
        raise row_error(
            table,
            mover,
            f"participant {spelled(participants, mover)} comes to group {spelled(groups, mover)} from "
            f"another in round {rows['round'][mover]:.0f}; {_FIXED_ONLY} (if these are two people, add a "
            "column that tells them apart to the participant's)",
        )
    people = len(decided.drop_duplicates(["group", "label"]))
    seats = group_sizes(rows[rows.group.isin(decided.group)]).sum()
    if people >= _MOST_PEOPLE_PER_SEAT * seats:
        raise InputError(
            f"{table.attrs['origin']}: {people:,} people take turns in {seats:,} places; {_FIXED_ONLY}"
        )
    if decided["round"].nunique() > 1 and decided.groupby("group")["round"].nunique().max() == 1:
        raise InputError(f"{table.attrs['origin']}: every group lasts one round; {_FIXED_ONLY}")


def group_sizes(rows: pd.DataFrame) -> pd.Series:
    """The most rows that each group has in one round."""
    return rows.groupby(["group", "round"]).size().groupby("group").max()


def _require_one_label(
    table: pd.DataFrame, rows: pd.DataFrame, name: str, within: list[str], cause: str
) -> None:
    """If the table has this column, rows that agree on `within` must agree on it."""
    if name in table:
        marked = rows.assign(mark=to_labels(table, name).codes[rows.index]).query("mark >= 0")
        if (mixed := marked.mark != marked.groupby(within).mark.transform("first")).any():
            raise row_error(table, mixed.idxmax(), cause)


def _first_mover(rows: pd.DataFrame) -> int | None:
    """The position of a row in which someone has changed groups."""
    rows = rows.assign(turn=rows["round"].rank(method="dense")).sort_values("turn", kind="stable")
    arrivals = rows.drop_duplicates(["group", "label"])
    if not rows.duplicated(["label", "round"]).any():
        moved = arrivals.duplicated("label")
    else:
        # Several people share a label. One moved if it leaves a group just as it joins another that is
        # new, or that has more members in all than any group has at once.
        departures = rows.drop_duplicates(["group", "label"], keep="last")
        left = pd.MultiIndex.from_arrays([departures.label, departures.turn + 1])
        turns = arrivals.groupby("group").turn
        has_room = (turns.transform("min") == arrivals.turn) | (
            turns.transform("size") > group_sizes(rows).max()
        )
        moved = has_room & pd.MultiIndex.from_frame(arrivals[["label", "turn"]]).isin(left)
    return moved.idxmax() if moved.any() else None
