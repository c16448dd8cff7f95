"""Summaries and skipped points in files and stores."""

import contextlib
import errno
import re
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dice import Dice, assert_same_summary

import jaxsim
from jaxsim import InputError, JaxsimWarning, PublicGoods
from jaxsim.engine import ChunkShape
from jaxsim.sweeps import blocks, local
from jaxsim.sweeps.store.folder import Folder
from jaxsim.sweeps.store.ledger import StoredLedger

OVER = {"spread": [0.2, 0.5, 0.8], "chance": [0.1, 0.5]}
PRECISE = {"precision": {"value": 0.02}}
either_kind = pytest.mark.parametrize("options", [{}, PRECISE], ids=["plain", "precision"])
pytestmark = pytest.mark.filterwarnings("ignore:.*fell short")


def run(out=None, replications=1000, **options):
    return jaxsim.sweep(Dice(), OVER, replications=replications, summary=True, out=out, **options)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A path for a store with tiles of four points and of two, computed 400 replications at a time."""
    monkeypatch.setattr(local, "chunk_shape", lambda *_, **__: ChunkShape(128, 1))
    for name, value in {"_SHARING_POINTS": 4, "_LEAST_WORK": 1600, "_MOST_WORK": 1600}.items():
        monkeypatch.setattr(blocks, name, value)
    return tmp_path / "summary.zarr"


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the blocks that are filed in a store."""
    sizes, add = [], StoredLedger.add
    monkeypatch.setattr(StoredLedger, "add", lambda *call: (add(*call), sizes.append(call[1].runs)))
    return sizes


def sizes(store):
    return {file: file.stat().st_size for file in store.rglob("*") if file.is_file()}


@either_kind
def test_an_extension_runs_only_what_is_new_and_takes_no_more_room(store, computed, options):
    room = []
    for replications in (100, 384, 384, 500, 3000):
        assert_same_summary(run(store, replications, **options), run(None, replications, **options))
        assert sum(computed) == 6 * replications
        room.append(sizes(store))
    assert len(room[-1]) <= len(room[0]) + 1  # `precise` has a file once a point is
    assert sum(room[-1].values()) < 1.1 * sum(room[0].values())
    xr.testing.assert_equal(xr.open_zarr(store).value, jaxsim.load(store).value)


@either_kind
def test_a_failure_at_any_write_counts_no_run_twice(store, monkeypatch, options):
    expected, allowed = run(**options), [np.inf]

    def failing(method):
        def wrapped(folder, *arguments):
            allowed[0] -= "tally" in str([*arguments[0]] if isinstance(arguments[0], dict) else arguments[0])
            if allowed[0] < 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            method(folder, *arguments)

        return wrapped

    for name in ("put", "remove"):
        monkeypatch.setattr(Folder, name, failing(getattr(Folder, name)))
    for writes in (0, 1, 2, 3, 6, 7):
        allowed[0] = writes
        with pytest.raises(OSError, match="No space"):
            run(store, overwrite=True, **options)
        allowed[0] = np.inf
        with pytest.raises(InputError, match="is unfinished"):
            jaxsim.load(store)
        assert_same_summary(run(store, **options), expected)
        assert len(list(store.glob("progress/tally.*"))) == 2


@either_kind
def test_shards_may_be_repeated_and_mixed(store, options):
    assert not run(store, shard=(1, 3), **options).data_vars
    assert jaxsim.status(store).missing_shards == (0, 2)
    for shard in [(1, 3), (0, 2), (0, 3), (1, 2)]:
        run(store, shard=shard, **options)
    assert_same_summary(jaxsim.load(store), run(**options))
    for index in range(4):
        run(store, 2500, shard=(index, 4), **options)
    assert_same_summary(jaxsim.load(store), run(None, 2500, **options))


def test_shards_share_out_the_replications_of_one_point(store, computed):
    for index in range(3):
        jaxsim.sweep(Dice(), replications=1200, summary=True, out=store, shard=(index, 3))
        assert sum(computed) == 400 * (index + 1)
    assert_same_summary(jaxsim.load(store), jaxsim.sweep(Dice(), replications=1200, summary=True))


@either_kind
@pytest.mark.parametrize("twin", [{}, {"shard": (0, 3)}, {"replications": 1500}])
def test_a_second_writer_counts_no_run_twice(store, monkeypatch, options, twin):
    write = StoredLedger.write

    def interrupted(*call):
        monkeypatch.setattr(StoredLedger, "write", write)
        write(*call)
        run(store, **twin, **options)

    monkeypatch.setattr(StoredLedger, "write", interrupted)
    replications = twin.get("replications", 1000)
    with pytest.raises(InputError, match="changed") if replications > 1000 else contextlib.nullcontext():
        run(store, **options)
    assert_same_summary(jaxsim.load(store), run(None, replications, **options))


def test_any_damaged_file_is_harmless_or_named_and_then_mended(store):
    expected = run(store, **PRECISE)
    files = ["zarr.json", "value/c.0.0.0", "precise/c/0/0", "statistic/c/0", "progress/tally.1.0.1000"]
    for name, damage in zip(files * 2, [Path.unlink, lambda file: file.write_bytes(b"cut")] * 5, strict=True):
        damage(store / name)
        if "tally" in name:
            assert_same_summary(jaxsim.load(store), expected)
            assert jaxsim.status(store).missing_runs == 2000
        else:
            with pytest.raises(InputError, match=f"damaged files: {name}"):
                jaxsim.load(store)
        assert_same_summary(run(store, **PRECISE), expected)
        assert not jaxsim.status(store).damaged_files


def test_another_stores_tally_is_not_counted(store):
    other = store.with_stem("other")
    expected, _ = run(store), run(other, seed=1)
    shutil.copy(other / "progress/tally.0.0.1000", store / "progress")
    assert jaxsim.status(store).damaged_files == ("progress/tally.0.0.1000",)
    assert_same_summary(run(store), expected)


def test_a_summary_is_resumed_only_as_itself(store):
    run(store, **PRECISE)
    for options, message in [
        ({"summary": False}, "summary is True there and False here"),
        ({"summary": True}, "precision is .* there and empty here"),
        ({"summary": True, "precision": {"value": 0.1}}, "precision is"),
        ({"summary": True, "replications": 999} | PRECISE, "replications is 1000 there and 999 here"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxsim.sweep(Dice(), OVER, out=store, **{"replications": 1000} | options)
    assert_same_summary(run(store, overwrite=True), run())


def test_failed_runs_are_counted_over_extensions(store):
    for replications in (50, 900):
        with pytest.warns(JaxsimWarning, match="gave NaN or infinite"):
            summary = run(store, replications, only=["broken"])
    left_out = 6 * 900 - summary.broken.sel(statistic="runs").sum()
    assert summary.attrs["non_finite_runs"] == jaxsim.status(store).non_finite_runs == left_out


CROSSED = {"point": pd.DataFrame({"cooperators": [0.6, 0, 0.6]}), "free_riders": [0.6, 0], "memory": [np.inf]}


@pytest.mark.parametrize("ending", ["nc", "zarr", "csv"])
@pytest.mark.parametrize("summary", [False, True])
def test_skipped_points_of_a_crossed_table_load_back(tmp_path, ending, summary):
    options = {"replications": 2, "skip_invalid": True, "summary": summary}
    expected = jaxsim.sweep(PublicGoods(rounds=2), CROSSED, **options)
    jaxsim.sweep(PublicGoods(rounds=2), CROSSED, out=tmp_path / f"s.{ending}", **options)
    found = jaxsim.load(tmp_path / f"s.{ending}")
    xr.testing.assert_allclose(found, expected, rtol=1e-12)
    assert (found.valid.dtype, found["round"].dtype.kind) == (bool, "i")
    assert found.attrs == ({} if ending == "csv" else expected.attrs)


@pytest.mark.parametrize(
    "over", [None, {"network": {"=ring": nx.cycle_graph(10), "0.10": nx.path_graph(10)}}]
)
def test_one_csv_holds_all_of_a_summary(cli, over):
    runs = jaxsim.sweep(jaxsim.Dictator(10, 5), over, replications=2, out="runs.zarr")
    assert cli("export runs.zarr --summary --out summary.csv")[::2] == (0, "")
    table, text = pd.read_csv("summary.csv"), Path("summary.csv").read_text()
    assert list(table) == [*(over or ()), "result", "bin", "mean", "sd", "error", "runs"]
    assert not re.search("(^|,)=", text, re.M)
    found = jaxsim.load("summary.csv")
    xr.testing.assert_allclose(found, jaxsim.summarise(runs), rtol=1e-12)
    assert list(found) == list(runs)

    Path("spreadsheet.csv").write_text(text.replace(",", ";") + "\n\n")
    xr.testing.assert_allclose(jaxsim.load("spreadsheet.csv"), found, rtol=1e-12)
    for rows, message in [(table[:-1], "incomplete"), (pd.concat([table, table[:1]]), "same row twice")]:
        rows.to_csv("edited.csv", index=False)
        with pytest.raises(InputError, match=message):
            jaxsim.load("edited.csv")


@pytest.mark.parametrize("over", [None, OVER])
@pytest.mark.parametrize("ending", ["nc", "zarr", "csv"])
def test_a_precise_summary_loads_back(tmp_path, ending, over):
    options = {"replications": 1000, "summary": True, **PRECISE}
    jaxsim.sweep(Dice(), over, out=tmp_path / f"s.{ending}", **options)
    xr.testing.assert_allclose(jaxsim.load(tmp_path / f"s.{ending}"), jaxsim.sweep(Dice(), over, **options))
