"""The same small experiment, in the forms that labs save."""

import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from labs import FIELD

import jaxsim
from jaxsim import InputError, JaxsimWarning

LONG = {"group": "team", "participant": "person", "round": "period", "amount": "gave", "endowment": 20}
WIDE = LONG | {"round": None, "amount": "gave*"}
ZTREE = LONG | {"group": "Group", "participant": "Subject"}
OTREE = WIDE | {
    "group": "pg.*.group.id_in_subsession",
    "participant": "participant.code",
    "amount": "pg.*.player.contribution",
}
GAVE = [[4, 0, 0], [8, 8, 4], [12, 8, 4], [20, 16, 8]]  # by person and round


def lab():
    person, period = np.indices((4, 3)).reshape(2, -1)
    return pd.DataFrame({"team": person // 2, "person": person, "period": period, "gave": np.ravel(GAVE)})


def assert_is_the_lab(source, columns):
    data = jaxsim.read_contributions(source, **columns)
    gave = 20 * data.decisions.pivot(index="person", columns="turn", values="share")
    np.testing.assert_allclose(gave, GAVE)
    assert (data.group.tolist(), data.rows.used, data.rows.empty) == ([0, 0, 1, 1], 12, 0)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("ztree.xls", ZTREE),
        ("ztree_saved_as.csv", ZTREE | {"group": ["session", "Group"], "where": {"treatment": 1}}),
        ("otree_wide.csv", OTREE),
        ("otree_wide.csv", OTREE | {"round": "pg.*.subsession.round_number"}),
        ("wide_rounds.csv", WIDE),
        *((f"lab.{ending}", LONG) for ending in ("rda", "rds", "sav", "xls")),
    ],
)
def test_files_from_the_field(name, columns):
    assert_is_the_lab(FIELD / name, columns)


def test_ztree_in_a_workbook(tmp_path):
    pd.read_csv(FIELD / "ztree_saved_as.csv", header=None).to_excel(
        tmp_path / "z.xlsx", header=False, index=False
    )
    assert_is_the_lab(tmp_path / "z.xlsx", ZTREE)


def test_ztree_with_other_treatments_and_sessions(tmp_path):
    def part(start, *rows):
        return "".join(f"{start} {row}\n".replace(" ", "\t") for row in rows)

    path = tmp_path / "z.xls"
    text = part("300101_0900 0 subjects", "Period Subject Group Quiz", "1 1 1 7")
    text += (FIELD / "ztree.xls").read_text() + part("300101_0900 1 session", "Subject Paid", "1 9")
    text += part("300101_0900 2 subjects", "Period Gave Group Subject", "1 2 1 1", "1 - 1 2", "1 6 1 3")
    path.write_text(text)
    assert_is_the_lab(path, ZTREE | {"where": {"treatment": 1}})
    assert jaxsim.read_contributions(
        path, **ZTREE, where={"treatment": 2}
    ).moved().mean_before == pytest.approx(4)
    assert jaxsim.read_donations(path, amount="Paid", endowment=10).mean == pytest.approx(0.9)
    with pytest.raises(InputError, match=r"row 27: .* after row 6, .* keep one treatment"):
        jaxsim.read_contributions(path, **ZTREE)
    with pytest.raises(InputError, match="no column 'Gift'; its columns are .*Subject"):
        jaxsim.read_contributions(path, **ZTREE | {"amount": "Gift"})
    path.write_text(text.replace("0900\t2", "1100\t1"))
    with pytest.raises(InputError, match="add session to the group's columns"):
        jaxsim.read_contributions(path, **ZTREE)


@pytest.mark.parametrize("name", ["q1_{}", "R{:02} gave", "game2.{}.gave"])
def test_rounds_go_by_their_numbers(tmp_path, name):
    table = pd.read_csv(FIELD / "wide_rounds.csv").assign(q12=99, pie9=20, pie10=20, pie11=20)
    table = table.rename(columns={f"gave{turn + 1}": name.format(9 + turn) for turn in range(3)})
    table.iloc[:, ::-1].to_csv(tmp_path / "wide.csv", sep=";")
    amount = name.replace("{}", "*").replace("{:02}", "*")
    for source in (table, tmp_path / "wide.csv"):
        assert_is_the_lab(source, WIDE | {"amount": amount.upper(), "endowment": "pie*"})


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        (LONG, {}, r"no column 'period'.* write gave\*, and leave round out"),
        (LONG | {"amount": "gave1"}, {}, r"write gave\*"),
        (WIDE | {"round": "team"}, {}, "leave round out"),
        (WIDE | {"amount": "gift*"}, {}, r"no column 'gift\*'"),
        (WIDE, {"gave2": [0, 8, 21, 8]}, r"row 2, round 2: gave\* is 21"),
        (WIDE, {"gave01": 4}, "two columns for one round"),
        (
            WIDE | {"group": "team*"},
            {"team1": [1, 1, 2, 2]},
            r"round 2: there is an amount, but team\* is empty",
        ),
    ],
)
def test_refusals_of_wide_tables(columns, cells, message):
    with pytest.raises(InputError, match=message):
        jaxsim.read_contributions(pd.read_csv(FIELD / "wide_rounds.csv").assign(**cells), **columns)


def test_one_round_of_a_wide_export_does_not_pass_for_the_whole():
    first = {role: str(name).replace("*", "1") for role, name in OTREE.items()}
    first |= {"round": "pg.1.subsession.round_number", "endowment": 20}
    with pytest.warns(JaxsimWarning, match=r"only one round.* pg\.\*\.player\.contribution"):
        assert jaxsim.read_contributions(FIELD / "otree_wide.csv", **first).rounds == 1


def test_an_r_file_of_several_objects(tmp_path):
    path, factors = tmp_path / "lab.RData", lab().astype({"gave": str}).astype({"gave": "category"})
    rdata.write_rda(path, {"pilot": lab().assign(gave=0), "main": factors, "n": np.arange(3)})
    with pytest.raises(InputError, match=r"data frames pilot, main; pick one \(--sheet\)"):
        jaxsim.read_contributions(path, **LONG)
    assert_is_the_lab(path, LONG | {"sheet": "main"})
    rdata.write_rds(tmp_path / "n.rds", np.arange(3))
    with pytest.raises(InputError, match="holds no data frame"):
        jaxsim.read_contributions(tmp_path / "n.rds", **LONG)


def test_spss_labels_and_missing_codes(tmp_path, monkeypatch):
    table = pd.DataFrame({"role": [1, 1, 1, 2], "gift": [0, 6, -99, 9]})
    labels = {"role": {1: "giver", 2: "taker"}, "gift": {0: "nothing"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"gift": [-99]}
    )
    data = jaxsim.read_donations(tmp_path / "a.sav", amount="gift", endowment=10, where={"role": "giver"})
    assert (data.mean, data.rows.empty) == (pytest.approx(0.3), 1)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'pip install "\.\[spss\]"'):
        jaxsim.read_donations(tmp_path / "a.sav", amount="gift", endowment=10)


def test_nothing_to_give_is_no_decision():
    table, columns = pd.read_csv(FIELD / "zero_endowment.csv"), LONG | {"endowment": "wealth"}
    data = jaxsim.read_contributions(table, **columns)
    assert str(data.rows) == "Rows: 11 used, 0 skipped as empty, 1 skipped for having nothing to give."
    assert jaxsim.read_donations(table, amount="gave", endowment="wealth", kept=True).sample_size == 11
    for cells, message in (
        ({"gave": 0, "wealth": 0}, "wealth is 0 in every row"),
        ({"wealth": -1}, "row 0: wealth is -1, but must be 0 or more"),
    ):
        with pytest.raises(InputError, match=message):
            jaxsim.read_contributions(table.assign(**cells), **columns)


def test_repeats_of_a_decision_count_once_if_they_agree():
    table = pd.read_csv(FIELD / "row_per_target.csv")
    data = jaxsim.read_contributions(table, **LONG)
    assert data.group_sizes.tolist() == [4]
    np.testing.assert_allclose(20 * data.decisions.share, np.ravel(GAVE))
    assert str(data.rows) == "Rows: 12 used, 0 skipped as empty, 24 skipped as repeats of a decision."
    table.loc[2, "gave"] = 5
    with pytest.raises(InputError, match="row 2: .* after row 0, with another amount"):
        jaxsim.read_contributions(table, **LONG)


def test_qualtrics(tmp_path):
    table = pd.read_csv(FIELD / "qualtrics.csv")
    table.drop(1).to_excel(tmp_path / "q.xlsx", index=False)  # its workbooks lack the import codes
    for source in (FIELD / "qualtrics.csv", table, tmp_path / "q.xlsx"):
        data = jaxsim.read_donations(source, amount="Q1", endowment=10)
        assert (data.sample_size, data.rows.empty, data.mean) == (4, 0, pytest.approx(0.3))
