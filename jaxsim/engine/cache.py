"""Compiled programs, kept on disk from one command to the next.

JAX decides what is the same program: its key covers the computation, the compiler's options, `XLA_FLAGS` and
its own version. Only its storage is replaced, which writes in place and never mends a damaged entry.
"""

import contextlib
import hashlib
import os
import platform
import re
import warnings
from pathlib import Path

import jax
import platformdirs

from jaxsim.paths import draft_beside

MAX_BYTES = 2**28
_SUFFIX = ".jaxsim-program"  # nothing else in the folder is ever deleted
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def keep_compiled_programs() -> None:
    """From now on, look for each of this process's compilations in the user's cache folder first.

    `JAXSIM_CACHE` names another folder, or is `off`. A user who has set up JAX's own cache keeps that.
    """
    chosen = os.environ.get("JAXSIM_CACHE")
    if chosen == "off" or jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = Path(chosen).absolute() if chosen else platformdirs.user_cache_path("jaxsim") / "programs"
    with contextlib.suppress(ImportError):  # a later JAX may move this private module
        from jax._src import compilation_cache

        compilation_cache._cache = ProgramFolder(folder, _processor())  # type: ignore[assignment]
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")  # these have no bound
        # JAX compiles anew after either, and that replaces the entry.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


class ProgramFolder:
    """A file for each program, checked when it is read. Past the limit, the longest unused are deleted.

    Processes share it without a lock, since a file appears whole or not at all. Any failure is a miss.
    """

    def __init__(self, path: Path, processor: str, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._processor, self._max_bytes = path, processor, max_bytes
        self._room = 0  # what may be written before the folder is measured again

    def get(self, key: str) -> bytes | None:
        file = self._file(key)
        try:
            stored = file.read_bytes()
        except OSError:
            return None
        checksum, program = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(file, program):
            return None
        with contextlib.suppress(OSError):
            os.utime(file)
        return program

    def put(self, key: str, program: bytes) -> None:
        file = self._file(key)
        draft = draft_beside(file)
        with contextlib.suppress(OSError):
            self._path.mkdir(0o700, parents=True, exist_ok=True)  # entries are machine code
            try:
                self._room -= draft.write_bytes(_checksum(file, program) + program)
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)
            if self._room < 0:
                self._room = self._max_bytes // 16
                self._trim_to(self._max_bytes - self._room)

    def _file(self, key: str) -> Path:
        return self._path / (hashlib.sha256(f"{self._processor} {key}".encode()).hexdigest() + _SUFFIX)

    def _trim_to(self, allowed: int) -> None:
        found = {}
        for file in self._path.glob(f"*{_SUFFIX}"):  # with the drafts of processes that were killed
            with contextlib.suppress(FileNotFoundError):
                found[file] = file.stat()
        for file in sorted(found, key=lambda file: found[file].st_mtime_ns, reverse=True):
            allowed -= found[file].st_size
            if allowed < 0:
                file.unlink(missing_ok=True)


def _checksum(file: Path, program: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + program).digest()


def _processor() -> str:
    """What machine code depends on: a cluster's nodes share a home folder, but not a kind of CPU."""
    described = Path("/proc/cpuinfo")
    text = described.read_text() if described.exists() else ""
    traits = set(re.findall(r"^(?:model|flags|Features|CPU part).*", text, re.MULTILINE))
    return " ".join([platform.machine(), *(sorted(traits) or [platform.node()])])
