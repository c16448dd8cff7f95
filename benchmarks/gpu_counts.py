"""Compiles the models for an H100 without a card, and counts what a round will cost there."""

import functools
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from benchmarks import hlo
from benchmarks.table import print_head, print_row

# XLA's description of its target, with the figures of an H100 SXM.
_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 13 }
dnn_version_info { major: 9 minor: 22 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 84942979072  memory_bandwidth: 3352320000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""


class Job(NamedTuple):
    model: str
    fields: dict[str, Any]
    rounds: tuple[int, int]  # what the two programs differ by is the cost of the rounds between
    points: int
    shared_draws: bool
    goal: str


JOBS = {
    "dictator_independent": Job("Dictator", {}, (100, 200), 256, False, "150 bytes"),
    "dictator_shared": Job("Dictator", {}, (100, 200), 256, True, "40 bytes"),
    "public_goods": Job("PublicGoods", {"agents": 1000}, (14, 28), 256, False, "10 launches"),
}


def load_cuda_compiler() -> None:
    """Install the CUDA plugin of this JAX, once, and have JAX find it. Call this before importing JAX."""
    release = version("jaxlib")
    folder = platformdirs.user_cache_path("jaxsim") / f"cuda-{release}-{sys.implementation.cache_tag}"
    if not folder.exists():
        print(f"Installing XLA's CUDA compiler, about 0.7 GB, into {folder}", file=sys.stderr)
        plugin = [f"jax-cuda13-{part}=={release}" for part in ("pjrt", "plugin")]
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "plugin")
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", draft]
            subprocess.run([*install, *plugin, "nvidia-cuda-nvcc==13.*", "nvidia-nvvm==13.*"], check=True)
            if not folder.exists():  # another process may have been quicker
                draft.rename(folder)
    sys.path.append(str(folder))
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"
    flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={folder / 'nvidia' / 'cu13'} {flags}"


@functools.cache
def h100() -> Any:
    from jax.experimental import topologies

    return topologies.get_topology_desc("h100", "cuda", target_config=_H100, topology="1x1x1").devices[0]


def _count(name: str, job: Job, keep: Path | None) -> bool:
    """Print the job's row, and say whether any part of its program waits for the host."""
    import jaxsim
    from jaxsim import engine

    models = [getattr(jaxsim, job.model)(rounds=rounds, **job.fields) for rounds in job.rounds]
    results = tuple(name for name, result in models[0].results().items() if result.default)
    programs = [engine.Program.of(model, results) for model in models]
    rows, lanes = engine.chunk_shape(
        programs[0], job.points, 4096, can_share=job.shared_draws, workers=1, device=h100()
    )
    texts = [engine.compiled_text(program, rows, lanes, h100()) for program in programs]
    if keep:
        (keep / f"{name}.hlo").write_text(texts[0])
    short, long = map(hlo.cost, texts, job.rounds)
    extra_rounds = job.rounds[1] - job.rounds[0]
    each = hlo.Cost(*((more - less) / extra_rounds for less, more in zip(short, long, strict=True)))
    for_each_run = each.bytes / (rows * lanes)
    print_row(
        [
            name,
            f"{rows:,} × {lanes}",
            each.launches,
            for_each_run / models[0].agents,
            f"{for_each_run:,.0f}",
            each.waits,
            f"{job.goal}, no waits",
            f"{short.launches:,}",
        ]
    )
    return short.waits + long.waits > 0


def run(names: list[str], keep: Path | None) -> None:
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
    print("\nA round on an H100, counted from the compiled program. These are no timings.")
    print_head(
        "Program",
        "Runs in a call",
        "Launches",
        "Bytes for each agent",
        "Bytes for each run",
        "Waits for the host",
        "Goal",
        "Launches in the whole call",
    )
    if waiting := [name for name in names if _count(name, JOBS[name], keep)]:
        raise SystemExit(f"a loop or branch waits for the host in {', '.join(waiting)}")
