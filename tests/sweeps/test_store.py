import dataclasses
import errno
import json
import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
import time

import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from counting import Counter

import jaxsim
from jaxsim import InputError, PublicGoods
from jaxsim.sweeps import blocks, local
from jaxsim.sweeps.store import resuming
from jaxsim.sweeps.store.arrays import StoredArrays
from jaxsim.sweeps.store.description import CHECKSUM, checksum
from jaxsim.sweeps.store.folder import Folder

MODEL, OVER = PublicGoods(rounds=3), {"tremble": [0, 0.1, 0.2], "memory": [1, 9]}


def run(out=None, model=MODEL, over=OVER, replications=10, **options):
    return jaxsim.sweep(model, over, replications=replications, out=out, **options)


def contents(folder):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()
    }


@pytest.fixture
def store(tmp_path, monkeypatch):
    """A path for a store with blocks of 24 runs: here, all 6 points by 4 replications."""
    monkeypatch.setattr(blocks, "_MOST_BYTES", 24 * 84)
    return tmp_path / "runs.zarr"


@pytest.fixture
def computed(monkeypatch):
    """The sizes of the blocks that are written."""
    sizes, write = [], StoredArrays.write
    monkeypatch.setattr(StoredArrays, "write", lambda *call: (sizes.append(call[1].runs), write(*call)))
    return sizes


@pytest.mark.parametrize("most_bytes", [84, 84 * 2, 84 * 5])
@pytest.mark.parametrize("shared_draws", [True, False])
def test_any_cut_into_blocks_gives_the_same_result(store, monkeypatch, most_bytes, shared_draws):
    monkeypatch.setattr(blocks, "_MOST_BYTES", most_bytes)
    options = {"over": OVER | {"agents": [10, 100]}, "replications": 2, "shared_draws": shared_draws}
    xr.testing.assert_identical(run(store, **options), run(**options))


def test_more_replications_extend_a_store_and_only_they_are_run(store, computed):
    for replications in (3, 10, 10, 13):
        xr.testing.assert_identical(run(store, replications=replications), run(replications=replications))
    assert computed == [18, 6, 24, 12, 12, 6]
    xr.testing.assert_equal(xr.open_zarr(store), run(replications=13))


@pytest.mark.parametrize("extending", [False, True])
def test_a_full_disk_at_any_write_loses_nothing(store, monkeypatch, extending):
    flush, expected, allowed = os.fsync, run(), [np.inf]

    def flush_until_full(descriptor):
        allowed[0] -= stat.S_ISREG(os.fstat(descriptor).st_mode)
        if allowed[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        flush(descriptor)

    monkeypatch.setattr(os, "fsync", flush_until_full)
    monkeypatch.setattr(resuming, "digest", lambda *_: "")  # to trace the model for each of these is slow
    if extending:
        run(store, replications=3)
    for writes in range(100):
        path = store.with_stem(str(writes))
        if extending:
            shutil.copytree(store, path)
        allowed[0] = writes
        try:
            run(path)
            break
        except OSError:
            allowed[0] = np.inf
        assert not list(store.parent.rglob(".*"))
        assert not extending or jaxsim.status(path).finished_runs >= 18
        if path.exists() and not jaxsim.status(path).missing_runs:
            found = jaxsim.load(path)
            xr.testing.assert_identical(found, expected.sel(replication=found.replication))
        xr.testing.assert_identical(run(path), expected)
        assert xr.open_zarr(path).counts.dtype == np.int32
    assert 10 < writes < 99


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.study
def test_a_killed_sweep_resumes_on_other_cores(tmp_path, monkeypatch, computed, stop):
    store = tmp_path / "runs.zarr"
    command = f"sweep dictator --set agents=500 --replications 3000 --out {store}"
    # Tests that a shell runs in the background inherit an ignored Ctrl-C.
    program = (
        "import signal, jaxsim.cli; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "import jaxsim.sweeps.blocks as b; b._LEAST_WORK = 2**24; jaxsim.cli.launch()"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", program, *command.split()], stderr=subprocess.PIPE, text=True
    )
    while not any(store.glob("progress/0.*")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    missing = jaxsim.status(store).missing_runs
    assert 0 < missing < 3000
    with pytest.raises(InputError, match=f"{missing:,} are missing"):
        jaxsim.load(store)
    monkeypatch.setattr(local, "usable_cores", lambda: 3)
    model = jaxsim.Dictator(agents=500)
    xr.testing.assert_allclose(run(store, model, None, 3000), run(None, model, None, 3000), atol=1e-6)
    assert sum(computed) == missing


def test_unfinished_runs_never_read_as_data(store, cli):
    assert not run(store, shard=(1, 3)).data_vars
    with pytest.raises(InputError, match="are missing; missing shards of 3: 0,2"):
        jaxsim.load(store)
    assert "18 of 60 runs are finished" in cli("status", store).out
    plain = xr.open_zarr(store)
    for name in plain:
        xr.testing.assert_equal(plain[name].dropna("replication"), run()[name].sel(replication=[3, 4, 5]))
    xr.testing.assert_identical(run(store), run())


def test_an_unfinished_flag_reads_as_missing(store):
    run(store, jaxsim.Dictator(10, 2), None, replications=4, shard=(0, 2))
    assert xr.open_zarr(store).converged.isnull().values.tolist() == [False, False, True, True]


def test_a_lost_file_is_noticed_and_made_again(store, computed):
    run(store)
    (store / "counts" / "c.0.0.1.0.0").unlink()
    with pytest.raises(InputError, match="24 are missing"):
        jaxsim.load(store)
    xr.testing.assert_identical(run(store), run())
    assert computed[3:] == [24]


@pytest.mark.study
def test_shards_may_start_and_extend_at_the_same_instant(tmp_path):
    store = tmp_path / "runs.zarr"
    program = f"""if True:
        import sys, jaxsim, jaxsim.sweeps.store.writing
        model, over = jaxsim.PublicGoods(rounds=3), {OVER}
        jaxsim.sweep(model, over)
        while print(flush=True) or (replications := int(input())):
            shard = (int(sys.argv[1]), 3)
            jaxsim.sweep(model, over, replications=replications, out={str(store)!r}, shard=shard)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    shards = [subprocess.Popen([sys.executable, "-c", program, str(index)], **pipes) for index in range(3)]
    for replications in (None, 10, 20):
        for shard in shards if replications else ():
            print(replications, file=shard.stdin, flush=True)
        assert [shard.stdout.readline() for shard in shards] == ["\n"] * 3
    for shard in shards:
        shard.communicate("0\n")
    xr.testing.assert_identical(jaxsim.load(store), run(replications=20))
    assert [path.name for path in tmp_path.iterdir()] == ["runs.zarr"]


def test_a_slow_sweep_cannot_blank_the_runs_of_an_extension(store, monkeypatch):
    write = StoredArrays.write

    def extend_first(*call):
        monkeypatch.setattr(StoredArrays, "write", write)
        run(store)
        write(*call)

    monkeypatch.setattr(StoredArrays, "write", extend_first)
    with pytest.raises(InputError, match="another sweep changed the replications"):
        run(store, replications=3)
    xr.testing.assert_identical(jaxsim.load(store), run())


@pytest.mark.parametrize("moment", ["progress/0.4.0", "progress/2.10.0", "zarr.json"])
@pytest.mark.parametrize("old_store", ["erased", "moved"])
def test_no_write_reaches_a_store_that_took_the_writers_place(store, monkeypatch, moment, old_store):
    put, new = Folder.put, {}

    def replace_first(folder, *stages):  # after every check that the writer could make
        if folder.path == store and moment in stages[-1]:
            monkeypatch.setattr(Folder, "put", put)
            if old_store == "moved":
                store.rename(store.with_stem("moved"))
            run(store, seed=1, overwrite=True)
            new.update(contents(store))
        put(folder, *stages)

    monkeypatch.setattr(Folder, "put", replace_first)
    with pytest.raises(InputError, match="was replaced or removed while this sweep wrote"):
        run(store)
    assert contents(store) == new
    assert not list(store.parent.glob(".*"))
    xr.testing.assert_identical(jaxsim.load(store), run(seed=1))


def test_a_blocks_files_and_their_names_are_on_disk_before_its_mark(store, monkeypatch):
    flushed, named, replace, marks = set(), {}, os.replace, []

    def flush(descriptor):
        flushed.add(os.fstat(descriptor).st_ino)
        named.pop(os.fstat(descriptor).st_ino, None)

    def rename(draft, name, **folders):
        assert os.stat(draft, dir_fd=folders["src_dir_fd"]).st_ino in flushed
        if name.match("progress/*.*.*"):
            marks.append(list(named.values()))
        replace(draft, name, **folders)
        named[os.stat(name.parent, dir_fd=folders["dst_dir_fd"]).st_ino] = name

    monkeypatch.setattr(os, "fsync", flush)
    monkeypatch.setattr(os, "replace", rename)
    run(store)
    assert marks == [[], [], []]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed is 0 there and 1 here"),
        ({"replications": 9}, "replications is 10 there and 9 here"),
        ({"shared_draws": True}, "shared_draws is 0 there and 1 here"),
        ({"record": ["counts_by_type"]}, "record is empty there and counts_by_type here"),
        ({"model": PublicGoods(rounds=3, agents=99)}, "agents is 100 there and 99 here"),
        ({"model": Counter(), "over": None}, "model is jaxsim:PublicGoods there"),
        ({"over": OVER | {"memory": [9, 1]}}, "the values of memory differ"),
        ({"over": dict(reversed(OVER.items()))}, "the list of dimensions"),
    ],
)
def test_any_other_difference_is_refused_with_the_store_untouched(store, change, message):
    run(store)
    before = contents(store)
    with pytest.raises(InputError, match=message):
        run(store, **{"replications": 20} | change)
    assert contents(store) == before


@pytest.mark.parametrize("name", ["draws_version", "jax_version", "device", "format_version"])
def test_a_store_from_elsewhere_is_not_resumed(store, name):
    run(store)
    metadata = json.loads((store / "zarr.json").read_text())
    del metadata["attributes"][CHECKSUM]
    metadata["attributes"][name] = 99
    metadata["attributes"][CHECKSUM] = checksum(metadata)
    (store / "zarr.json").write_text(json.dumps(metadata))
    with pytest.raises(
        InputError, match="has format 99" if name == "format_version" else f"{name} is 99 there"
    ):
        run(store)


def test_edited_model_code_is_noticed_even_at_one_point(store):
    def version(bonus, module="first"):
        @dataclasses.dataclass(frozen=True)
        class Edited(Counter):
            def step(self, state, key):
                return state + self.stride + jnp.where(self.stride == 1, bonus, 0.0), None

        Edited.__module__ = module
        return Edited()

    over = {"stride": range(7)}
    run(store, version(0.0), over)
    assert run(store, version(0.0, "moved"), over, replications=11).total.max() == 42
    with pytest.raises(InputError, match="the model's code or data has changed"):
        run(store, version(1.0), over, replications=11)


def test_an_edited_built_in_model_is_noticed(store, monkeypatch):
    run(store)
    step = PublicGoods.step
    monkeypatch.setattr(
        PublicGoods, "step", lambda self, state, key: step(self, step(self, state, key)[0], key)
    )
    with pytest.raises(InputError, match="the model's code or data has changed"):
        run(store)


DAMAGES = {
    "lost": None,
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "changed": lambda data: (
        data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_any_damaged_file_is_read_right_or_named_and_is_mended(store, monkeypatch, damage):
    monkeypatch.setattr(blocks, "_MOST_BYTES", 8)
    sweep = {"model": Counter(), "over": {"stride": [1, 2]}, "replications": 2}
    expected = run(store, **sweep).load()
    whole = {file: data for file, (data, _) in contents(store).items()}
    assert len(whole) == 12
    for file, data in whole.items():
        file.write_bytes(DAMAGES[damage](data)) if DAMAGES[damage] else file.unlink()
        name = file.relative_to(store).as_posix()
        if file.match("progress/*.*.*"):
            name = name.partition(".")[0]
        try:
            report = str(jaxsim.status(store))
        except InputError as error:
            report = str(error)
        if name == "zarr.json" or name.startswith(("total/c", "stride/c", "progress/0", "progress/1")):
            assert f"damaged files: {name}" in report
            with pytest.raises(InputError, match=f"damaged files: {name}.*Run the same sweep again"):
                jaxsim.load(store).load()
        else:
            assert report == "4 of 4 runs are finished"
            xr.testing.assert_identical(jaxsim.load(store), expected)
        xr.testing.assert_identical(run(store, **sweep), expected)
        assert {file: data for file, (data, _) in contents(store).items()} == whole


@pytest.mark.parametrize("lost", ["progress", "counts", "tremble"])
def test_a_lost_folder_is_named_and_mended_but_not_by_another_sweep(store, lost):
    run(store)
    shutil.rmtree(store / lost)
    with pytest.raises(InputError, match=f"damaged files: {lost}/"):
        jaxsim.load(store)
    with pytest.raises(InputError, match="the values of tremble differ"):
        run(store, over=OVER | {"tremble": [0, 0.1, 0.3]})
    xr.testing.assert_identical(run(store), run())


def test_metadata_that_still_parses_is_not_believed(store):
    run(store)
    root = store / "zarr.json"
    root.write_text(root.read_text().replace('"seed": 0', '"seed": 1'))
    with pytest.raises(InputError, match="damaged files: zarr.json"):
        jaxsim.load(store)
    with pytest.raises(InputError, match="seed is"):
        run(store, seed=1)


def test_files_of_another_store_do_not_count(store):
    run(store)
    run(other := store.with_stem("other"), seed=1)
    for folder in ("counts", "mean_contribution"):
        shutil.copytree(other / folder, store / folder, dirs_exist_ok=True)
    shutil.copy(other / "progress" / "0.4.0", store / "progress")
    assert jaxsim.status(store).finished_runs == 0


def test_non_finite_runs_are_counted_over_extensions(store):
    for replications in (2, 5):
        with pytest.warns(jaxsim.JaxsimWarning, match=f"{replications} of {2 * replications} runs"):
            run(store, Counter(), {"stride": [0, 1]}, replications, record=["inverse"])
    assert jaxsim.load(store).attrs["non_finite_runs"] == jaxsim.status(store).non_finite_runs == 5


def test_overwrite_replaces_a_store_and_nothing_else(store, tmp_path):
    run(store)
    xr.testing.assert_identical(run(store, seed=1, overwrite=True), run(seed=1))
    (tmp_path / "notes.zarr").mkdir()
    (tmp_path / "notes.zarr" / "thesis.tex").write_text("mine")
    (tmp_path / "file.zarr").write_text("mine")
    xr.Dataset({"x": 1}).to_zarr(tmp_path / "foreign.zarr", consolidated=False)
    before = contents(tmp_path)
    for name in ("notes.zarr", "file.zarr", "foreign.zarr"):
        with pytest.raises(InputError, match="is not a jaxsim store"):
            run(tmp_path / name, overwrite=True)
    assert contents(tmp_path) == before


def test_overwrite_spares_a_users_file_inside_a_store(store):
    jaxsim.save(run(store), store / "table.csv")
    before = contents(store)
    with pytest.raises(InputError, match="also holds table.csv"):
        run(store, seed=1, overwrite=True)
    assert contents(store) == before


def test_open_runs_outlive_an_extension_but_never_show_another_sweep(store):
    short = run(store, replications=3)
    stale, loaded = run(store), run(store).load()
    xr.testing.assert_identical(pickle.loads(pickle.dumps(short)), run(replications=3))
    fresh = run(store, seed=1, overwrite=True)
    xr.testing.assert_identical(loaded, run())
    with pytest.raises(InputError, match="was replaced or removed"):
        stale.counts.mean()
    shutil.rmtree(store)
    with pytest.raises(InputError, match="was replaced or removed"):
        fresh.counts.mean()
