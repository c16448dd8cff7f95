import os
from types import SimpleNamespace

import psutil
import pytest

from jaxsim import InputError, memory

GB = 10**9
V1 = "36 1 0:36 {root} {folder} rw shared:1 - cgroup cgroup rw,memory"
V2 = "37 1 0:37 {root} {folder} rw - cgroup2 cgroup2 rw"


@pytest.fixture(autouse=True)
def process(tmp_path, monkeypatch):
    """A process without limits, of 1 GB in 3 GB of addresses, on a machine with 100 GB free."""
    process = SimpleNamespace(
        memory_info=lambda: SimpleNamespace(rss=GB, vms=3 * GB), rlimit=lambda _: (-1, -1)
    )
    monkeypatch.setattr(psutil, "Process", lambda: process)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return process


def v1(limit, used, cache=0):
    stat = f"inactive_file 1\ntotal_active_file {cache // 2}\ntotal_inactive_file {cache // 2}\n"
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": stat}


def v2(limit, used, cache=0):
    stat = f"file {used}\nactive_file {cache // 2}\ninactive_file {cache // 2}\n"
    return {"memory.max": limit, "memory.current": used, "memory.stat": stat}


@pytest.mark.parametrize(
    ("membership", "mount", "root", "groups", "free"),
    [
        ("0::/", V2, "/", {".": v2(4 * GB, GB)}, 3),
        ("0::/", V2, "/", {".": v2(4 * GB, 4 * GB, cache=2 * GB)}, 2),
        ("0::/", V2, "/", {".": v2(4 * GB, 5 * GB)}, 0),
        ("0::/job/step", V2, "/", {"job": v2(8 * GB, 3 * GB), "job/step": v2("max", GB)}, 5),
        ("0::/job", V2, "/", {"job": v2("max", GB), "other": v2(GB, 0)}, 100),
        ("4:memory:/a/b\n1:cpu:/\n0::/", V1, "/", {"a": v1(6 * GB, 4 * GB, 2 * GB), "a/b": v1(2**63, GB)}, 4),
        ("4:memory:/docker/a", V1, "/docker/a", {".": v1(2 * GB, GB)}, 1),
    ],
)
def test_a_control_groups_limit_is_seen(tmp_path, membership, mount, root, groups, free):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / "mountinfo").write_text(mount.format(root=root, folder=tmp_path / "groups"))
    for group, files in groups.items():
        (folder := tmp_path / "groups" / group).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(f"{content}".strip() + "\n")
    assert memory.free_bytes() == free * GB


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="only Linux enforces it")
def test_a_limit_on_addresses_is_seen(process):
    process.rlimit = lambda kind: {psutil.RLIMIT_AS: (5 * GB, -1)}[kind]
    assert memory.free_bytes() == 2 * GB


@pytest.mark.parametrize(
    ("variables", "free"),
    [
        ({"MEM_PER_NODE": "4096"}, 2**32 - GB),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "4"}, 2**32 - GB),
        ({"MEM_PER_NODE": "0"}, 100 * GB),
    ],
)
def test_a_slurm_jobs_memory_is_seen(monkeypatch, variables, free):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert memory.free_bytes() == free


def test_other_memory_can_be_given():
    memory.require_memory(50 * GB, "this", "do less")
    with pytest.raises(InputError, match="this would take 50.0 GB, and 0.0 GB are free; do less"):
        memory.require_memory(50 * GB, "this", "do less", free=0)
