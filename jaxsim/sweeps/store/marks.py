"""Which runs of a store are finished.

A block's files are written first, and then its mark: an empty file named `block.replications.non_finite`.
Making one is atomic on any file system and needs no lock, so shards can share a store.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxsim.errors import InputError
from jaxsim.paths import PathLike
from jaxsim.sweeps.blocks import Block
from jaxsim.sweeps.store.arrays import MARKS, StoredArrays


class Mark(NamedTuple):
    reached: int  # the block is finished up to this replication, exclusive
    non_finite_runs: int


@dataclasses.dataclass(frozen=True)
class Status:
    """How far a store has come. `shards` is the N of the latest `shard=(I, N)`, if there was one."""

    finished_runs: int
    runs: int
    non_finite_runs: int
    shards: int | None
    missing_shards: tuple[int, ...]

    @property
    def missing_runs(self) -> int:
        return self.runs - self.finished_runs

    def __str__(self) -> str:
        text = f"{self.finished_runs:,} of {self.runs:,} runs are finished"
        text += f"; {self.missing_runs:,} are missing" if self.missing_runs else ""
        text += f"; {self.non_finite_runs:,} gave NaN or infinite results" if self.non_finite_runs else ""
        return text + (
            f"; missing shards of {self.shards}: {_spans(self.missing_shards)}" if self.missing_shards else ""
        )


def _spans(numbers: tuple[int, ...]) -> str:
    """1,4-6, as a job array's option takes them."""
    runs = ([n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


class Marks:
    def __init__(self, stored: StoredArrays) -> None:
        self.stored, self.folder = stored, stored.path / MARKS
        self._written: dict[int, list[Mark]] = {}
        for name in _names_in(self.folder):
            if parts := re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", name):
                self._written.setdefault(int(parts[1]), []).append(Mark(int(parts[2]), int(parts[3])))
        # A mark does not vouch for a file that a purge of scratch space or a partial copy has since lost.
        present = {name: _names_in(stored.path / name) for name in stored.dtypes}
        self._valid = {
            block.number: max(self._written[block.number])
            for block in stored.layout.blocks()
            if block.number in self._written
            and all(file in present[name] for name, file in stored.chunk_files(block))
        }

    def _split(self) -> Iterator[tuple[Block, Block]]:
        for block in self.stored.layout.blocks():
            start, stop = block.replications.start, block.replications.stop
            reached = min(stop, self._valid.get(block.number, Mark(start, 0)).reached)
            yield block.between(start, reached), block.between(reached, stop)

    def finished(self) -> list[Block]:
        return [block for block, _ in self._split() if block.runs]

    def missing(self) -> list[Block]:
        return [block for _, block in self._split() if block.runs]

    def add(self, block: Block, non_finite_runs: int) -> None:
        earlier = self._valid.get(block.number, Mark(0, 0))
        mark = Mark(block.replications.stop, earlier.non_finite_runs + non_finite_runs)
        self._file(block.number, mark).touch()
        for outdated in set(self._written.get(block.number, ())) - {mark}:
            self._file(block.number, outdated).unlink(missing_ok=True)

    def remove(self, block: Block) -> None:
        for file in self.folder.glob(f"{block.number}.*"):
            file.unlink(missing_ok=True)

    def remove_if_invalid(self, block: Block) -> None:
        """Before a lost block is written again, or its first new file could make the old mark count."""
        if block.number in self._written and block.number not in self._valid:
            self.remove(block)

    def _file(self, number: int, mark: Mark) -> Path:
        return self.folder / f"{number}.{mark.reached}.{mark.non_finite_runs}"

    def note_shards(self, count: int) -> None:
        (self.folder / f"shards.{count}").touch()

    def status(self) -> Status:
        missing, runs = self.missing(), math.prod(self.stored.layout.shape)
        latest = max(self.folder.glob("shards.*"), key=lambda file: file.stat().st_mtime_ns, default=None)
        shards = int(latest.suffix[1:]) if latest else None
        return Status(
            finished_runs=runs - sum(block.runs for block in missing),
            runs=runs,
            non_finite_runs=sum(mark.non_finite_runs for mark in self._valid.values()),
            shards=shards,
            missing_shards=tuple(sorted({block.number % shards for block in missing})) if shards else (),
        )


def _names_in(folder: Path) -> set[str]:
    return {file.name for file in folder.glob("*")}


def status(path: PathLike) -> Status:
    """Report how much of a store is finished, and which shards are missing."""
    if not (path := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist")
    return Marks(StoredArrays(path)).status()
