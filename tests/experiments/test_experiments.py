import numpy as np
import pandas as pd
import pytest

import jaxsim
from jaxsim import InputError

COLUMNS = {"group": "group", "participant": "id", "round": "round", "amount": "gave", "endowment": 20}


def lab(groups=2, size=2, rounds=3):
    group, seat, turn = np.indices((groups, size, rounds)).reshape(3, -1)
    gave = (4.0 * (group + 2 * seat + turn)) % 24
    return pd.DataFrame({"group": group + 1, "id": group * size + seat + 1, "round": turn + 1, "gave": gave})


def read(table, **options):
    return jaxsim.read_contributions(table, **(COLUMNS | options))


def donations(amounts, endowment=10, **options):
    table = amounts if isinstance(amounts, pd.DataFrame) else pd.DataFrame({"gave": amounts})
    return jaxsim.read_donations(table, amount="gave", endowment=endowment, **options)


def assert_same(data, other):
    np.testing.assert_allclose(data.decisions, other.decisions)
    assert data.group.tolist() == other.group.tolist()


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig")),
        ("a.tsv", lambda table, path: table.rename(columns=str.upper).to_csv(path, sep="\t", index=False)),
        ("a.xlsx", lambda table, path: table.to_excel(path, startrow=3, index=False)),
        ("a.dta", lambda table, path: table.to_stata(path)),
    ],
)
def test_every_format_and_order_gives_the_same_data(tmp_path, name, save):
    table = lab(11).assign(gave=lambda table: table.gave / 8)
    save(table.sample(frac=1, random_state=0), tmp_path / name)
    assert_same(read(tmp_path / name), read(table))


def test_kept_amounts_endowment_columns_and_filters():
    table = lab().assign(total=lambda table: 20 * table.group, game="PG")
    table["gave"] = table.total - table.gave * table.group
    other = table.assign(game="other", gave="text")
    data = read(pd.concat([other, table]), endowment="total", kept=True, where={"Game": "pg"})
    assert_same(data, read(lab()))
    assert "12 used, 0 skipped as empty, 12 filtered out. 6 with another endowment" in repr(data)
    assert read(lab(), where={"round": [1, "2.0"]}).rounds == 2


@pytest.mark.parametrize(("one", "other"), [("0.5", "0.50"), ("1", "01"), ("0,25", ".250")])
def test_a_filter_never_drops_another_spelling_of_its_number(one, other):
    table = pd.DataFrame({"arm": [other, one, other, "7", None], "gave": 1})
    with pytest.raises(InputError, match=f"arm holds both {one} and {other}"):
        donations(table, where={"arm": one})
    sizes = [donations(table, where={"arm": arms}).sample_size for arms in ([one, other], 7, None)]
    assert sizes == [3, 1, 1]


def test_uneven_groups_dropouts_and_empty_cells():
    table = pd.concat(
        [lab(2, 3, 4), lab(1, 2, 2).assign(group=9, id=lambda table: table.id + 90)], ignore_index=True
    )
    table = table.drop([2, 3])
    table.loc[5, "gave"] = np.nan
    data = read(table)
    assert (data.group_sizes.tolist(), data.group_size, data.rounds) == ([3, 3, 2], 3, 4)
    assert (data.rows.used, data.rows.empty) == (25, 1)
    assert data.decisions.share.sum() * 20 == pytest.approx(table.gave.sum())


def test_amounts_go_to_the_nearest_level_and_midway_ones_half_to_each():
    data = read(lab(1, 2, 2).assign(gave=[0.3, 0.9, 0.2, 3]), endowment=3)
    assert data.moved() == pytest.approx((3, 4.4 / 4, (0.3 + 0.9 + 0 + 3) / 4, 2))
    assert "2 midway between levels, counted half for each. 1 moved to the nearest level" in repr(data)


def test_labels_may_repeat_across_groups_and_sessions():
    sessions = pd.concat([lab().assign(session=name) for name in "ab"], ignore_index=True)
    assert len(read(sessions, group=["session", "group"]).people) == 8
    seats = lab(50, 4, 10).assign(id=lambda table: table.id % 4).sample(frac=0.8, random_state=0)
    assert len(read(seats).people) == 200
    with pytest.raises(InputError, match="add session to the group's columns"):
        read(sessions, participant=["session", "id"])
    with pytest.raises(InputError, match="add session.id to the group's columns"):
        read(sessions.rename(columns={"session": "SessionID"}), participant=["SessionID", "id"])
    assert len(read(seats.assign(participant_code=4 * seats.group + seats.id)).people) == 200


def rematched(swap_in):
    table = lab(2, 4, 6)
    moves = table["round"].isin(swap_in) & table.id.isin([1, 5])
    return table.assign(group=table.group.mask(moves, 3 - table.group))


def twice(table):
    """A second session, whose people have the same labels."""
    return pd.concat([table, table.assign(group=table.group + 100)], ignore_index=True)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (rematched([6]), {}),
        (rematched([6]).assign(participant_code=lambda table: table.id, id=lambda table: table.id % 4), {}),
        (twice(rematched([4, 5, 6])), {}),
        (twice(lab(2, 4, 6).assign(group=lambda table: table.group + 10 * (table["round"] > 3))), {}),
        (
            lab(4, 4, 6).assign(group=lambda table: table.id * table["round"] % 17 // 4),
            {"participant": ["group", "id"]},
        ),
        (
            lab().assign(group=lambda table: table.group + 10 * table["round"]),
            {"participant": ["group", "id"]},
        ),
    ],
)
def test_rematching_is_refused(table, options):
    with pytest.raises(InputError, match="needs fixed groups"):
        read(table, **options)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("gave", "ten", "row 4: gave is 'ten', which is not a number"),
        ("gave", True, "row 4: gave is 'True'"),
        ("gave", 21, "row 4: gave is 21, outside 0 to the endowment of 20"),
        ("gave", -99, "row 4: gave is -99, outside"),
        ("round", 1, "row 4: participant 2 of group 1 has a second row for round 1, after row 3"),
        ("round", 1.5, "row 4: round is 1.5, but must be whole"),
        ("round", None, "row 4: round is empty"),
        ("group", None, "row 4: there is an amount, but group is empty"),
        ("group", "01", "row 4: group is '01' here and '1' elsewhere"),
    ],
)
def test_a_bad_cell_is_named(column, value, message):
    table = lab().astype(object)
    table.loc[4, column] = value
    with pytest.raises(InputError, match=message):
        read(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amount": "give"}, "no column 'give'; its columns are gave, "),
        ({"endowment": 0}, "endowment must be a positive number"),
        ({"round": None}, "name the column of round numbers"),
        ({"where": {"group": 7}}, "no row of the table has group = 7; it holds 1, 2"),
        ({"group": "id"}, "most groups have one person"),
        ({"kept": "no"}, "kept must be True or False"),
        ({"group": []}, "group needs at least one column"),
        ({"round": 3}, "name must be text"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        read(lab(), **options)


@pytest.mark.parametrize(
    ("amounts", "endowment", "steps"),
    [
        ([0, 3, 5], 10, 10),
        ([0, 5, 10], 10, 10),
        ([0, 2], 4, 4),
        ([0, 10, 50], 100, 10),
        ([0, 33], 100, 100),
        ([0, 2.5, 0.5], 10, 20),
        ([0, 0.5], 1, 10),
        ([0, np.pi], 10, 1000),
    ],
)
def test_the_grid_is_read_off_the_amounts(amounts, endowment, steps):
    assert len(donations(amounts, endowment).amounts) == steps + 1


def test_a_step_moves_amounts_and_says_so():
    data = donations([0, 1, 3, 3.5, None], step=2)
    assert (data.moved, data.rows.empty, data.sample_size) == (pytest.approx((3, 7.5 / 4, 2, 2)), 1, 4)
    assert (4 * data.frequencies).tolist() == [1.5, 1, 1.5, 0, 0, 0]
    with pytest.raises(InputError, match="step must divide"):
        donations([0], step=3)


@pytest.mark.parametrize("below", [["Mean"], ["Mean", "N"], ["SD", "Min", "Max"]])
def test_a_summary_under_the_data_is_no_decision(below):
    with pytest.raises(InputError, match=f"row 2: '{below[0]}' marks a summary"):
        donations(pd.DataFrame({"who": ["a", "b", *below], "gave": 2}))


@pytest.mark.parametrize("app", ["", "dictator.1."])
def test_a_groups_field_counts_once_in_both_otree_exports(app):
    fields = {"group.id_in_subsession": [1, 1, 2, 2], "subsession.round_number": 1, "group.kept": 7}
    table = pd.DataFrame(fields).add_prefix(app).assign(**{"session.code": "a"})
    assert jaxsim.read_donations(table, amount=f"{app}group.kept", endowment=10).sample_size == 2


def test_histograms():
    def histogram(*weights, **options):
        return donations(pd.DataFrame({"gave": [0, 5], "n": weights}), weight="n", **options)

    assert histogram(30, 10).frequencies.tolist() == donations([0, 0, 0, 5]).frequencies.tolist()
    sizes = [histogram(30, 10), histogram(0.75, 0.25), histogram(75, 25), histogram(75, 25, sample_size=8)]
    assert [data.sample_size for data in sizes] == [40, None, None, 8]
    for weight, shown in ((-1, "-1"), (None, "empty")):
        with pytest.raises(InputError, match=f"row 1: n is {shown}, but must be 0 or more"):
            histogram(1, weight)


def test_fraser_and_nettle_need_their_filter(outside_data):
    columns = {"group": "UniqueGroup", "participant": "Participant.Number", "amount": "Contribution"}
    path = outside_data / "fraser_nettle/contributions.csv"
    with pytest.raises(InputError, match=r"row 12: .* second row for round 1, after row 2"):
        read(path, **columns)
    data = read(path, **columns, where={"Punishment.Round": "N"})
    means = 20 * data.decisions.groupby("turn").share.mean()
    assert (len(data.people), *means.iloc[[0, -1]].round(2)) == (264, 9.20, 4.22)
    moved = data.moved()
    assert (round(moved.mean_before, 2), round(moved.midway / data.rows.used, 2)) == (7.10, 0.23)


def test_moblab(outside_data):
    columns = {
        "source": outside_data / "moblab_dictator/decisions.csv",
        "amount": "move",
        "endowment": "Total",
    }
    assert jaxsim.read_donations(**columns).rows.nothing_to_give == 892
    data = jaxsim.read_donations(**columns, where={"Role": "first", "Round": 1, "Total": 100})
    assert (data.sample_size, round(data.mean, 4), data.frequencies[0].round(3)) == (13232, 0.2586, 0.261)


def test_otree_counts_a_groups_decision_once(outside_data):
    columns = {
        "source": outside_data / "otree/dictator.csv",
        "amount": "group.kept",
        "endowment": 100,
        "kept": True,
    }
    data = jaxsim.read_donations(**columns)
    assert (data.rows.used, data.rows.empty, data.rows.repeated) == (29, 32, 29)
    assert data.mean == jaxsim.read_donations(**columns, where={"player.id_in_group": 1}).mean
