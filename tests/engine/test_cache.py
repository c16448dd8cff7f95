import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from jaxsim.engine.cache import ProgramFolder

# A constant and the choice of an argument are both missing from a program's text in some versions of JAX.
SCRIPT = """
import json, sys
import jax, numpy as np
from jaxsim.engine import cache

events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name.rpartition("/")[2]))
constant, argument, turned_on = map(int, sys.argv[1:])
if turned_on:
    cache.keep_compiled_programs()
table = np.full(500, constant, np.float32)
add = jax.jit(lambda *arguments: (arguments[argument] + table).max())
value = float(add(np.float32(10), np.float32(20)))
print(json.dumps([value, events.count("cache_hits")]))
"""


def process(folder, constant=1, argument=0, turned_on=True, **environment):
    """The value that a new process computes, and how many programs it found compiled."""
    command = [sys.executable, "-c", SCRIPT, str(constant), str(argument), str(int(turned_on))]
    environment = os.environ | {"JAXSIM_CACHE": str(folder), "JAX_PLATFORMS": "cpu", **environment}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return tuple(json.loads(done.stdout))


def test_a_new_process_finds_the_program_and_mends_a_damaged_one(tmp_path):
    assert process(tmp_path) == (11, 0)
    (entry,) = tmp_path.iterdir()
    assert entry.suffix == ".jaxsim-program", "this JAX no longer takes a storage as compilation_cache._cache"
    entry.write_bytes(entry.read_bytes()[:-100])
    assert process(tmp_path) == (11, 0)
    assert process(tmp_path) == (11, 1)
    assert process(tmp_path, constant=2, argument=1)[0] == 22
    assert process(tmp_path, XLA_FLAGS="--xla_cpu_enable_fast_min_max=true") == (11, 0)


def test_nothing_is_kept_unless_it_is_turned_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert process(tmp_path, turned_on=False) == (11, 0)
    assert process("off", HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)) == (11, 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:-1], lambda old: old[:-1] + b"?", lambda old: bytes(len(old))],
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(tmp_path, damage):
    folder = ProgramFolder(tmp_path, "cpu")
    folder.put("key", b"program")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert folder.get("key") is None
    folder.put("key", b"program")
    assert folder.get("key") == b"program"


def test_each_kind_of_processor_has_its_own_entries(tmp_path):
    wide, narrow = ProgramFolder(tmp_path, "avx512"), ProgramFolder(tmp_path, "avx2")
    wide.put("key", b"wide")
    assert narrow.get("key") is None
    narrow.put("key", b"narrow")
    assert (wide.get("key"), narrow.get("key")) == (b"wide", b"narrow")


def test_a_folder_that_cannot_be_written_is_a_miss(tmp_path):
    (tmp_path / "file").touch()
    folder = ProgramFolder(tmp_path / "file" / "programs", "cpu")
    folder.put("key", b"program")
    assert folder.get("key") is None


def test_the_longest_unused_go_first_and_other_files_stay(tmp_path):
    (tmp_path / "thesis.tex").write_bytes(bytes(20_000))
    (tmp_path / ".jaxsim-killed.jaxsim-program").write_bytes(bytes(5000))
    folder = ProgramFolder(tmp_path, "cpu", max_bytes=10_000)
    folder.put("favourite", bytes(100))
    for number in range(60):
        for file in tmp_path.iterdir():  # a file system's clock is too coarse to order these calls
            os.utime(file, (file.stat().st_mtime - 1,) * 2)
        folder.put(str(number), bytes(300))
        assert folder.get("favourite")
        assert sum(file.stat().st_size for file in tmp_path.glob("*.jaxsim-program")) <= 10_000
    assert [bool(folder.get(key)) for key in ("0", "40", "59")] == [False, True, True]
    assert [file.name for file in tmp_path.iterdir() if file.stat().st_size > 1000] == ["thesis.tex"]


def test_writers_that_share_a_small_folder_read_only_whole_entries(tmp_path):
    def work(writer):
        folder, found = ProgramFolder(tmp_path, "cpu", max_bytes=50_000), 0
        for number in range(100):
            key = str((writer + number) % 7)
            folder.put(key, key.encode() * 10_000)
            program = folder.get(key)
            assert program in (None, key.encode() * 10_000)
            found += program is not None
        return found

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))
