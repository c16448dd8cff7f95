"""Files of every format version open whole. stored/make.py makes the samples of a new version.

Each version's folder holds two sweeps, and from version 2 a summary, in three formats. The CSV, read by
pandas, says what all three hold.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from counting import Counter

import jaxsim
from jaxsim.draws import DRAWS_VERSION
from jaxsim.sweeps.provenance import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored"
VERSIONS = range(1, FORMAT_VERSION + 1)
SWEEPS = {"dictator": ("w_emp_neg", 10), "public_goods": ("memory", 100)}  # the axis and the agents


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", SWEEPS)
@pytest.mark.parametrize("ending", ["nc", "zarr", "csv"])
def test_values_are_whole(version, name, ending):
    runs = jaxsim.load(STORED / f"{version}/{name}.{ending}")
    found = runs.drop_dims("bin", errors="ignore").to_dataframe().reset_index()
    expected = pd.read_csv(STORED / f"{version}/{name}.csv")
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False, rtol=1e-6)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", SWEEPS)
def test_attributes_and_histograms_are_whole(version, name):
    runs, store = (jaxsim.load(STORED / f"{version}/{name}.{ending}") for ending in ("nc", "zarr"))
    assert runs.identical(store)
    assert (runs.attrs["seed"], json.loads(runs.attrs["fields"])["agents"]) == (7, SWEEPS[name][1])
    if name == "dictator":
        for histogram in (runs.donation_histogram, runs.susceptibility_histogram):
            np.testing.assert_allclose(histogram.sum("bin"), 1, rtol=1e-6)


@pytest.mark.parametrize("version", VERSIONS[1:])
@pytest.mark.parametrize("ending", ["nc", "zarr", "csv"])
def test_a_summary_is_whole(version, ending):
    summary = jaxsim.load(STORED / f"{version}/summary.{ending}")
    expected = pd.read_csv(STORED / f"{version}/summary.csv").drop(columns="result")
    found = summary.mean_contribution.to_dataset("statistic").to_dataframe().reset_index()
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False, rtol=1e-12)
    if ending == "zarr":
        status = jaxsim.status(STORED / f"{version}/summary.zarr")
        assert (status.missing_runs, status.damaged_files) == (0, ())


@pytest.mark.parametrize("keep", [None, 0, 0.5], ids=["lost", "empty", "cut"])
def test_damage_to_a_store_without_checksums_is_named(tmp_path, keep):
    store = shutil.copytree(STORED / "1/public_goods.zarr", tmp_path / "runs.zarr")
    files = [store / "zarr.json", *store.glob("*/c/0"), *store.glob("*/c.0.0*")]
    assert len(files) == 6
    for file in files:
        data = file.read_bytes()
        file.unlink() if keep is None else file.write_bytes(data[: int(keep * len(data))])
        with pytest.raises(jaxsim.InputError, match=f"damaged files: {file.relative_to(store)}"):
            jaxsim.load(store)
        file.write_bytes(data)


def test_a_label_of_zero_that_was_never_written_is_not_lost(tmp_path):
    store = shutil.copytree(STORED / "1/dictator.zarr", tmp_path / "runs.zarr")
    flags = zarr.create_array(store, name="coupled", shape=(2,), dtype=bool, dimension_names=["w_emp_neg"])
    flags[:] = False
    with pytest.warns(UserWarning):
        zarr.consolidate_metadata(store)
    assert not (store / "coupled/c").exists()
    assert not jaxsim.status(store).damaged_files


def test_a_store_of_the_first_format_is_not_resumed_but_can_be_overwritten(tmp_path):
    store = shutil.copytree(STORED / "1/dictator.zarr", tmp_path / "runs.zarr")
    old = jaxsim.load(store)
    with pytest.raises(jaxsim.InputError, match="Only jaxsim 0.1.0, which made it, can finish it"):
        jaxsim.sweep(Counter(), out=store)
    assert jaxsim.sweep(Counter(), out=store, overwrite=True).total == 7
    with pytest.raises(jaxsim.InputError, match="was replaced or removed"):
        old.load()


@pytest.mark.parametrize("name", SWEEPS)
def test_a_seed_gives_the_same_run_until_the_draws_version_changes(name):
    runs = jaxsim.load(STORED / f"{FORMAT_VERSION}/{name}.nc")
    assert runs.attrs["draws_version"] == DRAWS_VERSION, "add a sample of the new draws, and replay that"
    at = {SWEEPS[name][0]: 1, "replication": 1}
    again = jaxsim.replay(runs, at)
    for result in runs:
        np.testing.assert_allclose(again[result], runs[result].sel(at), atol=1e-5)
