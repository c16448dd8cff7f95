import dataclasses
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from counting import Counter

import jaxsim
from jaxsim import Dictator, InputError, PublicGoods
from jaxsim.sweeps.files import netcdf

SMALL = Dictator(agents=10, rounds=3)
SWEEPS = {
    "grid": (SMALL, {"w_emp_neg": [1, 1 / 3, 0.3], "coupled": [True, False]}, ["mean_susceptibility"]),
    "table": (SMALL, pd.DataFrame({"agents": [10, 12, 10], "noise_emp": [0.1, 0.1 + 0.2, 0.1]}), []),
    "network": (Dictator(agents=10, rounds=1, network=nx.cycle_graph(10)), None, ["donation"]),
    "types": (PublicGoods(rounds=2), {"memory": [1, np.inf], "prior_0": [2]}, ["counts_by_type"]),
}


@pytest.fixture(params=SWEEPS)
def run(request):
    model, over, record = SWEEPS[request.param]
    return lambda **options: jaxsim.sweep(
        model, over, replications=3, seed=2**32 - 1, record=record, **options
    )


def assert_kept(found, expected):
    xr.testing.assert_equal(found, expected)
    assert {name: v.dtype for name, v in found.variables.items()} == {
        name: v.dtype for name, v in expected.variables.items()
    }
    assert list(found) == list(expected)


@pytest.mark.parametrize("names", [["runs.nc"], ["runs.zarr"], ["runs.zarr", "copy.nc"]], ids=" to ".join)
def test_everything_is_kept(run, tmp_path, names):
    run(out=tmp_path / names[0])
    if len(names) > 1:
        jaxsim.save(jaxsim.load(tmp_path / names[0]), tmp_path / names[1])
    found, expected = jaxsim.load(tmp_path / names[-1]), run()
    assert_kept(found, expected)
    assert found.attrs == expected.attrs
    assert sorted(file.name for file in tmp_path.iterdir()) == sorted(names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["runs.nc", "runs.zarr"])
def test_plain_xarray_reads_it(run, tmp_path, name):
    run(out=tmp_path / name)
    with (xr.open_zarr if name.endswith("zarr") else xr.open_dataset)(tmp_path / name) as found:
        xr.testing.assert_equal(found, run())
        assert found.dtypes == run().dtypes


@pytest.mark.filterwarnings("ignore:a CSV holds one table")
def test_a_csv_keeps_the_results_that_fit_one_table(run, tmp_path):
    runs = run(out=tmp_path / "runs.csv")
    assert_kept(jaxsim.load(tmp_path / "runs.csv"), runs.drop_dims("bin", errors="ignore"))


def test_a_csv_is_tidy_and_says_what_it_left_out(tmp_path):
    with pytest.warns(jaxsim.JaxsimWarning, match="leaves out donation_histogram, susceptibility_histogram"):
        runs = jaxsim.sweep(SMALL, {"w_emp_neg": [1, 0]}, replications=3, out=tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert list(table)[:3] == ["w_emp_neg", "replication", "mean_donation"]
    assert table.w_emp_neg.tolist() == [1, 1, 1, 0, 0, 0]
    np.testing.assert_array_equal(table.mean_donation.astype("float32"), runs.mean_donation.values.ravel())


def test_a_csv_of_a_users_model_loads(tmp_path):
    runs = jaxsim.sweep(Counter(), {"stride": [2, 0.5]}, record=["path"], out=tmp_path / "runs.csv")
    xr.testing.assert_equal(jaxsim.load(tmp_path / "runs.csv").path, runs.path)


def test_a_csv_survives_a_spreadsheet_but_not_lost_rows(tmp_path):
    path = tmp_path / "runs.csv"
    runs = jaxsim.sweep(PublicGoods(rounds=2), {"tremble": [0.25, 0.5]}, replications=2, out=path)
    table = pd.read_csv(path).sort_values(["tremble", "counts"])
    table.rename(columns=str.title).to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert_kept(jaxsim.load(path), runs)
    table[1:].to_csv(path, index=False)
    with pytest.raises(InputError, match="incomplete: it has 47 rows of 48"):
        jaxsim.load(path)


def test_a_failed_overwrite_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(runs, path):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "runs.nc").write_text("old")
    monkeypatch.setattr(netcdf, "write", fail)
    with pytest.raises(OSError, match="cannot write .*runs.nc: No space.*attribute `runs`") as failure:
        jaxsim.sweep(Counter(), out=tmp_path / "runs.nc", overwrite=True)
    assert failure.value.runs.total == 7
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"runs.nc": "old"}


def test_a_write_past_the_disks_limit_leaves_the_process_its_runs_and_no_file(tmp_path):
    program = """if True:
        import errno, os, resource
        import numpy as np, xarray as xr
        import h5netcdf, jaxsim
        labels = {"name": [f"label {number}" for number in range(100)]}
        runs = xr.Dataset({name: (("name", "replication"), np.ones((100, 100))) for name in "abc"}, labels)
        for name in ("runs.nc", "runs.csv"):
            for limit in (0, 100, 2_000, 30_720, 100_000, 200_000):
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
                try:
                    jaxsim.save(runs, name)
                except OSError as error:
                    print(error.runs is runs and error.errno == errno.EFBIG and not os.listdir())
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        jaxsim.save(runs, "runs.nc")
        print(jaxsim.load("runs.nc").equals(runs))
    """
    done = subprocess.run([sys.executable, "-Bc", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", "True\n" * 13)


def test_a_name_that_was_taken_meanwhile_leaves_the_caller_its_runs(tmp_path):
    runs = jaxsim.sweep(Counter(), out=tmp_path / "runs.nc")
    with pytest.raises(InputError, match="already exists") as failure:
        jaxsim.save(runs, tmp_path / "runs.nc")
    assert failure.value.runs is runs


@dataclasses.dataclass(frozen=True)
class Boxed(Counter):
    @jaxsim.result("box", default=False)
    def boxed(self, state):
        return state[None]


@pytest.mark.parametrize(
    "make",
    [
        lambda: jaxsim.sweep(PublicGoods(rounds=1), replications=2)[["mean_contribution"]],
        lambda: jaxsim.sweep(PublicGoods(rounds=1), replications=2).isel(level=[2]),
        lambda: jaxsim.sweep(Counter(), record=["path"])[["path"]].isel(round=[0]),
        lambda: jaxsim.sweep(Boxed(), record=["boxed"])[["boxed"]],
        lambda: jaxsim.sweep(Counter()).expand_dims(colour=["red"], axis=-1),
        lambda: jaxsim.sweep(Counter(stride=0)).astype(int).assign(other=lambda runs: runs.total),
    ],
)
def test_a_csv_tells_dimensions_of_length_one_from_results(tmp_path, make):
    jaxsim.save(runs := make(), tmp_path / "runs.csv")
    xr.testing.assert_equal(jaxsim.load(tmp_path / "runs.csv"), runs)


FORMULAS = ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "\t=1", "\r=1", '=HYPERLINK("a,b")']
OTHER_TEXTS = ["ring", "3-regular", "'=1", "'", "1", "1.0", "1e3", "true", "NA", "", "a  b ", "a\nb", "é"]


@pytest.mark.parametrize("labels", [FORMULAS + OTHER_TEXTS, ["1", "2"], ["3-regular", "ring"]])
@pytest.mark.parametrize("dim", ["=name", "point"])
def test_labels_stay_text_in_a_csv_and_load_the_same(tmp_path, labels, dim):
    coords = {dim: range(len(labels)), "replication": [0, 1]} | {"=name": (dim, labels)}
    values = np.arange(-1.0, 2 * len(labels) - 1).reshape(-1, 2)
    runs = xr.Dataset({"@result": ((dim, "replication"), values)}, coords)
    jaxsim.save(runs, tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv", dtype=str, na_filter=False)
    assert not any(text.strip().startswith(tuple("=+-@")) for text in [*table, *table["'=name"]])
    assert {"ring", "3-regular"} & set(labels) <= set(table["'=name"])
    xr.testing.assert_equal(jaxsim.load(tmp_path / "runs.csv"), runs)


def test_files_that_cannot_be_loaded_are_named(tmp_path):
    jaxsim.save(jaxsim.sweep(Counter()).assign_attrs(format_version=99), tmp_path / "newer.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "newer.nc").read_bytes()[:2000])
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    (tmp_path / "folder.zarr").mkdir()
    causes = {
        "newer.nc": "has format 99",
        "cut.nc": "is not a whole netCDF-4 file",
        "other.csv": "is not a saved sweep",
        "folder.zarr": "is not a jaxsim store",
        "absent.nc": "does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name} {cause}"):
            jaxsim.load(tmp_path / name)


@pytest.mark.parametrize(
    "change",
    [
        lambda runs: runs.sel(replication=[1]).squeeze(),
        lambda runs: runs.transpose("replication", ...),
        lambda runs: runs.transpose("replication", "level", "round", ...),
        lambda runs: runs.assign(mean_contribution=runs.counts / 2),
    ],
)
def test_a_rearranged_sweep_keeps_every_value_in_a_csv(tmp_path, change):
    runs = change(jaxsim.sweep(PublicGoods(rounds=2), {"tremble": [1, 0]}, replications=2))
    jaxsim.save(runs, tmp_path / "runs.csv")
    found = jaxsim.load(tmp_path / "runs.csv").squeeze().sortby("tremble")
    xr.testing.assert_equal(found, runs.sortby("tremble"), check_dim_order=False)


@pytest.mark.filterwarnings("ignore:a CSV holds one table")
@pytest.mark.parametrize("record", [["donation_histogram"], ["mean_aspiration", "donation"]])
def test_the_first_recorded_result_sets_a_csvs_rows(tmp_path, record):
    runs = jaxsim.sweep(SMALL, record=record, out=tmp_path / "runs.csv")
    assert pd.read_csv(tmp_path / "runs.csv")[record[0]].size == runs[record[0]].size
    assert not np.signbit(runs.donation_histogram).any()  # an empty bin would print as -0.0


def test_a_users_flag_is_saved_and_one_array_is_refused(tmp_path):
    runs = jaxsim.sweep(Counter())
    jaxsim.save(runs.assign_attrs(checked=True), tmp_path / "runs.nc")
    assert jaxsim.load(tmp_path / "runs.nc").attrs["checked"] == 1
    with pytest.raises(InputError, match="must be a Dataset"):
        jaxsim.save(runs.total, tmp_path / "total.nc")
