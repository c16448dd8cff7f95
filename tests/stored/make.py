"""Make the samples of the current format: `python tests/stored/make.py`.

Run it when FORMAT_VERSION rises, and again if the draws change before that format is released. The samples
of a released format are never made again.
"""

import shutil
import warnings
from pathlib import Path

import jaxsim
from jaxsim.sweeps.provenance import FORMAT_VERSION

SWEEPS = {
    "dictator": {"model": jaxsim.Dictator(10, 3), "over": {"w_emp_neg": [0, 1]}},
    "public_goods": {"model": jaxsim.PublicGoods(rounds=2), "over": {"memory": [1, float("inf")]}},
    "summary": {
        "model": jaxsim.PublicGoods(rounds=2, cooperators=0.5),
        "over": {"free_riders": [0, 0.25, 0.75]},
        "replications": 1000,
        "only": ["mean_contribution"],
        "summary": True,
        "precision": {"mean_contribution": 0.02},
        "skip_invalid": True,
    },
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "a CSV holds one table")
    folder = Path(__file__).parent / str(FORMAT_VERSION)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, sweep in SWEEPS.items():
        runs = jaxsim.sweep(**{"replications": 2} | sweep, seed=7, out=folder / f"{name}.zarr")
        for ending in ("nc", "csv"):
            jaxsim.save(runs, folder / f"{name}.{ending}")
