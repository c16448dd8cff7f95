"""Files of every format version open whole. The samples in stored/ are never made again.

Each version's folder holds two sweeps in three formats. The CSV, read by pandas, says what all three hold.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize("name", SWEEPS)
def test_a_seed_gives_the_same_run_until_the_draws_version_changes(name):
    runs = jaxsim.load(STORED / f"{FORMAT_VERSION}/{name}.nc")
    assert runs.attrs["draws_version"] == DRAWS_VERSION, "add a sample of the new draws, and replay that"
    at = {SWEEPS[name][0]: 1, "replication": 1}
    again = jaxsim.replay(runs, at)
    for result in runs:
        np.testing.assert_allclose(again[result], runs[result].sel(at), atol=1e-5)
