"""The machine that figures come from, and holding it to a narrower one."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.peers import CORES

_NUMPY_TARGETS = "import numpy; print(*numpy.show_config(mode='dicts')['SIMD Extensions'].get('found', []))"
_WIDTHS = {"avx512f": "AVX-512, 512", "avx2": "AVX2, 256", "sse2": "SSE, 128", "asimd": "NEON, 128"}


def _described(trait: str) -> str:
    path = Path("/proc/cpuinfo")
    found = re.search(rf"^(?:{trait})\s*: (.*)", path.read_text() if path.exists() else "", re.MULTILINE)
    return found[1] if found else ""


def hold_to_avx2() -> None:
    """For this process and its children. Call this before importing NumPy, Numba or JAX."""
    if "avx2" not in _described("flags").split():
        raise SystemExit("--avx2 needs Linux and a CPU with AVX2")
    targets = subprocess.check_output([sys.executable, "-c", _NUMPY_TARGETS], text=True).split()
    os.environ["NPY_DISABLE_CPU_FEATURES"] = " ".join(name for name in targets if re.search("512|V4", name))
    os.environ.update(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="")
    for name, flag in {"XLA_FLAGS": "--xla_cpu_max_isa=AVX2", "CFLAGS": "-mno-avx512f"}.items():
        os.environ[name] = f"{os.environ.get(name, '')} {flag}".strip()


def describe(held_to_avx2: bool) -> str:
    import jax

    flags = _described("flags|Features").split()
    widths = [f"{width}-bit vectors" for flag, width in _WIDTHS.items() if flag in flags]
    vectors = f"held to {_WIDTHS['avx2']}-bit vectors" if held_to_avx2 else [*widths, "unknown vectors"][0]
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", "numba", "mesa"))
    return (
        f"{_described('model name') or platform.processor()} ({vectors}), {CORES} cores; "
        f"device {jax.devices()[0].device_kind}\nPython {platform.python_version()}, {versions}"
    )
