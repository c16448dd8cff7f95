import os
from pathlib import Path
from typing import NamedTuple

import jax
import pytest

from jaxsim.cli import main
from jaxsim.engine.cache import keep_compiled_programs

# Tests that use the same program compile it once between them, also in other processes.
os.environ.setdefault("JAXSIM_CACHE", str(Path(__file__).parents[1] / ".programs_cache"))
keep_compiled_programs()

# The package must work for users who turn these on, and they catch a silent broadcast or upcast.
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_numpy_dtype_promotion", "strict")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of other people's data that $JAXSIM_DATA names. Tests that need it skip without it."""
    if not os.environ.get("JAXSIM_DATA"):
        pytest.skip("JAXSIM_DATA is not set")
    return Path(os.environ["JAXSIM_DATA"])


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a `jaxsim` command line in `tmp_path`. Further arguments may hold spaces."""
    monkeypatch.chdir(tmp_path)

    def run(line, *arguments):
        with pytest.raises(SystemExit) as ending:
            main([*line.split(), *map(str, arguments)])
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Run a command line that must fail with one line, and return that line."""

    def run(line, *arguments):
        status, out, err = cli(line, *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1), err
        return err

    return run
