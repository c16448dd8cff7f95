import shlex

import labs
import pandas as pd
import pytest

import jaxsim

COLUMNS = "--group group --participant participant --round round --amount contribution"
FIT = f"fit public-goods lab.csv {COLUMNS} --endowment 10"


@pytest.fixture(autouse=True)
def lab(tmp_path):
    table = jaxsim.simulate_contributions(labs.TRUTH, labs.GROUPS)
    table.to_csv(tmp_path / "lab.csv", index=False)
    return table


def test_it_saves_a_fit_and_prints_the_sweep_of_it(cli, refused, lab, tmp_path):
    status, out, _ = cli(f"{FIT} --preset C --fix prior --set memory=inf --draws 39 --out", "my fit")
    expected = jaxsim.fit(
        jaxsim.PublicGoods.preset("C", memory=float("inf")),
        labs.read(lab),
        fixed=["prior", "memory"],
        draws=39,
    )
    assert status == 0
    assert out.startswith(repr(expected))
    folder = tmp_path / "my fit"
    assert {path.stem for path in folder.iterdir()} == {*expected.TABLES, "report", "fit"}
    pd.testing.assert_frame_equal(pd.read_csv(folder / "draws.csv"), expected.draws)

    assert cli("", *shlex.split(out.splitlines()[-1])[1:], "--out", "runs.nc").status == 0
    runs = jaxsim.sweep(expected.model, expected.draws, replications=100, shared_draws=False)
    assert jaxsim.load(tmp_path / "runs.nc").counts.equals(runs.counts)

    assert "already exists" in refused(f"{FIT} --amount nothing --out", "my fit")
    assert cli(f"{FIT} --draws 0 --no-compare --overwrite --out", "my fit").out.count("best.csv") == 1


def test_a_dictator_histogram(cli, tmp_path):
    (tmp_path / "gifts.csv").write_text("Kept;N;Pie;Arm\n10;30;10;a\n7;25;10;b\n5;15;10;a\n99;1;10;c\n")
    status, out, _ = cli(
        "fit dictator gifts.csv --amount kept --kept --endowment pie --weight n --where arm=a --where arm=b "
        "--set agents=200 --set rounds=30 --bounds free_riders=0:1 --runs 2000 --out fit"
    )
    assert status == 0
    assert "Donations: 70." in out
    assert pd.read_csv(tmp_path / "fit/histogram.csv").data[[0, 3, 5]].tolist() == pytest.approx(
        [30 / 70, 25 / 70, 15 / 70]
    )
    assert "--set agents=200 --set rounds=30 --points fit/draws.csv" in out


def test_a_network_is_fitted_and_handed_on(cli, tmp_path):
    (tmp_path / "ring.txt").write_text("".join(f"{node} {(node + 1) % 20} 2\n" for node in range(20)))
    status, out, _ = cli(
        "fit dictator lab.csv --amount contribution --endowment 10 --network ring.txt --runs 500 --out fit "
        "--drop-weights --no-network-header"
    )
    assert status == 0
    assert out.startswith("Network: 20 nodes, 20 edges.")
    assert "--set network=ring.txt" in out
    assert out.endswith("--no-network-header --drop-weights\n")


def test_a_column_for_each_round(cli, lab, tmp_path):
    wide = lab.pivot(index=["group", "participant"], columns="round", values="contribution")
    wide.add_prefix("gave").to_csv(tmp_path / "wide.csv")
    options = "--endowment 10 --draws 0 --no-compare"
    outcome = cli(
        f"fit public-goods wide.csv --group group --participant participant --amount gave* {options}"
    )
    assert outcome.status == 0
    assert outcome == cli(f"{FIT} {options}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FIT.replace("--round round", ""), "needs --round"),
        (FIT.replace("lab.csv", "none.csv"), "none.csv does not exist"),
        (FIT.replace("public-goods", "dictator"), "--group does not apply to dictator"),
        (
            "fit dictator lab.csv --amount contribution --endowment 10 --no-compare",
            "--no-compare does not apply",
        ),
        (f"{FIT} --bounds tremble=0:1", "bounds are for a subclass's own fields"),
        (f"{FIT} --sample-size 5", "--sample-size does not apply"),
        (f"{FIT} --set agents=5", "comes from the experiment"),
        (f"{FIT} --endowment 5", "lab.csv, row "),
        (f"{FIT} --where group", "NAME=VALUE"),
        (f"{FIT} --out lab.csv", "not a folder"),
        (f"{FIT} --out no/such/folder", "cannot write"),
    ],
)
def test_refusals(refused, line, message):
    assert message in refused(line)
