"""Refusing work that would not fit in memory, before it starts."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from jaxsim.errors import InputError

_NEGLIGIBLE = 2**20  # bytes; a small sweep would spend half of its time asking for the limits
_PROCESS = Path("/proc/self")
# For each version of control groups: the files of the limit and of the use, and the statistics' prefix.
_CGROUP_FILES = {
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": ("memory.max", "memory.current", ""),
}


def free_bytes() -> int:
    """What this process may still take: the least that the machine, its container and its job allow."""
    return max(0, min([psutil.virtual_memory().available, *_left_in_cgroups(), *_left_to_process()]))


def require_memory(needed: int, what: str, advice: str, free: int | None = None) -> None:
    """`free` is for memory other than this process's own, such as a card's."""
    if free is None and needed < _NEGLIGIBLE:
        return
    free = free_bytes() if free is None else free
    if needed > 0.9 * free:
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free; {advice}"
        )


def _left_to_process() -> Iterator[int]:
    process = psutil.Process()
    used = process.memory_info()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        yield limit - used.vms
    # Some clusters enforce a job's memory by watching it, without a control group. 0 means all of a node's.
    per_node, per_cpu, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        yield megabytes * 2**20 - used.rss


def _left_in_cgroups() -> Iterator[int]:
    for version, folder in _cgroups():
        limit_file, use_file, prefix = _CGROUP_FILES[version]
        with contextlib.suppress(OSError, ValueError):  # a group without a limit has no file, or says "max"
            limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
            statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            # Files that were read or written count as used, but give way when the memory is needed.
            cache = sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
            yield limit - max(0, used - cache)


def _cgroups() -> Iterator[tuple[str, Path]]:
    """The version and folder of this process's control groups, and of those above them."""
    try:
        memberships, mounts = (
            os.fsdecode((_PROCESS / name).read_bytes()).splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:  # not Linux
        return
    groups = {
        "cgroup" if controllers else "cgroup2": Path(group)
        for _, controllers, group in (line.split(":", 2) for line in memberships)
        if not controllers or "memory" in controllers.split(",")
    }
    for mount in mounts:
        place, _, system = mount.partition(" - ")
        (root, folder), (version, *_, options) = place.split(" ")[3:5], system.split(" ")
        if version in groups and (version == "cgroup2" or "memory" in options.split(",")):
            # A container sees only its own part of the tree, which starts at `root`.
            group = groups[version]
            inner = group.relative_to(root) if group.is_relative_to(root) else Path()
            yield from ((version, folder / level) for level in (inner, *inner.parents))


def share_the_card() -> None:
    """For a process of jaxsim's own, before JAX starts: it would take three quarters of a GPU's memory."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
