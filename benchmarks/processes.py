"""Whole commands, each in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.timing import Measured

# A process starts with its parent's peak, so the command's parent must be a small one.
_WATCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "jaxsim", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments: str, folder: str | None = None, **environment: str) -> tuple[float, str, str]:
    """Return the seconds, output and errors. No compiled program is kept unless `environment` says so."""
    usual = {"PYTHONPATH": str(Path(__file__).parent.parent), "JAXSIM_CACHE": "off"}
    command, environment = [sys.executable, *arguments], os.environ | usual | environment
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"python {' '.join(arguments)} failed:\n{done.stderr}")
    return time.perf_counter() - started, done.stdout, done.stderr


def with_compilations(line: str, folder: str, cache: str) -> Measured:
    """Time a `jaxsim` command, and count the programs that it did not find in the cache."""
    options = {"JAXSIM_CACHE": cache, "JAX_LOG_COMPILES": "1"}
    seconds, _, log = python("-m", "jaxsim", *line.split(), folder=folder, **options)
    needed, found = log.count("Finished XLA compilation"), log.count("Persistent compilation cache hit")
    return Measured(seconds, f"compiled {needed - found} of {needed} programs")


def with_peak_memory(line: str, folder: str) -> tuple[float, int]:
    """The seconds and megabytes of a `jaxsim` command."""
    seconds, peak, _ = python("-c", _WATCHER, *line.split(), folder=folder)
    return seconds, int(peak) // (10**6 if sys.platform == "darwin" else 977)
