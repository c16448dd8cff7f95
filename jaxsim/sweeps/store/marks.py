"""Which runs of a store are finished.

A block's files are written first, and then its mark: a file named `block.replications.non_finite` that holds
their sizes and checksums. Making one is atomic and needs no lock, so shards can share a store.
"""

import dataclasses
import itertools
import json
import math
import re
from typing import NamedTuple

from jaxsim.sweeps.blocks import Block
from jaxsim.sweeps.store import unsealed
from jaxsim.sweeps.store.description import MARKS, Description
from jaxsim.sweeps.store.folder import Folder, Seal, seal

Seals = dict[str, Seal | None]  # by file; None in a store without checksums


class Mark(NamedTuple):
    block: int
    reached: int  # the block is finished up to this replication, exclusive
    non_finite_runs: int

    @property
    def file(self) -> str:
        return f"{MARKS}/{self.block}.{self.reached}.{self.non_finite_runs}"


class Finding(NamedTuple):
    """How far a block is finished, and what vouches for that."""

    mark: Mark
    seals: Seals
    damaged_files: list[str]


@dataclasses.dataclass(frozen=True)
class Status:
    """How far a store has come. `shards` is the N of the latest `shard=(I, N)`, if there was one."""

    finished_runs: int
    runs: int
    non_finite_runs: int
    shards: int | None
    missing_shards: tuple[int, ...]
    damaged_files: tuple[str, ...] = ()  # or lost. Runs that need one count as missing.

    @property
    def missing_runs(self) -> int:
        return self.runs - self.finished_runs

    def __str__(self) -> str:
        text = f"{self.finished_runs:,} of {self.runs:,} runs are finished"
        text += f"; {self.missing_runs:,} are missing" if self.missing_runs else ""
        text += f"; {self.non_finite_runs:,} gave NaN or infinite results" if self.non_finite_runs else ""
        if self.missing_shards:
            text += f"; missing shards of {self.shards}: {_spans(self.missing_shards)}"
        if files := self.damaged_files:
            text += f"; lost or damaged files: {', '.join(files[:5])}"
            text += f" and {len(files) - 5:,} more" if files[5:] else ""
        return text


def _spans(numbers: tuple[int, ...]) -> str:
    """1,4-6, as a job array's option takes them."""
    runs = ([n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def is_whole(name: str, data: bytes, expected: Seal | None) -> bool:
    return unsealed.unpacks(name, data) if expected is None else seal(data) == expected


class Marks:
    """The marks that were there when this was made."""

    def __init__(self, folder: Folder, description: Description) -> None:
        self.folder, self.description = folder, description
        self._names = folder.names(MARKS)
        self._written: dict[int, list[Mark]] = {}
        for name in self._names:
            if re.fullmatch(r"\d+\.\d+\.\d+", name):
                mark = Mark(*map(int, name.split(".")))
                self._written.setdefault(mark.block, []).append(mark)

    def cover(self, blocks: list[Block]) -> bool:
        """Whether these blocks are marked as finished, without a look at their files."""
        return all(
            any(mark.reached >= block.replications.stop for mark in self._written.get(block.number, ()))
            for block in blocks
        )

    def examine(self, block: Block, thorough: bool) -> Finding:
        """Find the furthest mark that the files bear out: by size or, if `thorough`, by content."""
        damaged: list[str] = []
        for mark in sorted(self._written.get(block.number, ()), reverse=True):
            seals = self._seals(block, mark)
            wrong = self.damaged(seals, thorough) if seals else [mark.file]
            if not wrong:
                return Finding(mark, seals, [])
            damaged = damaged or wrong
        if not damaged and self.description.record.get("finished"):
            damaged = [f"{MARKS}/{block.number}.*"]
        return Finding(Mark(block.number, block.replications.start, 0), {}, damaged)

    def _seals(self, block: Block, mark: Mark) -> Seals:
        """Nothing, if the mark is damaged or another store's."""
        files = self.description.chunk_files(block)
        if self.description.is_unsealed:
            return dict.fromkeys(files)
        try:
            seals = json.loads(self.folder.read(mark.file))[self.description.record["identity"]]
            return {name: [int(seals[name][0]), int(seals[name][1])] for name in files}
        except (ValueError, LookupError, TypeError):
            return {}

    def damaged(self, seals: Seals, thorough: bool) -> list[str]:
        def is_sound(name: str, expected: Seal | None) -> bool:
            if thorough:
                return is_whole(name, self.folder.read(name), expected)
            size = self.folder.size(name)
            return (
                size == expected[0] if expected else unsealed.has_its_length(self.folder.read(name, 16), size)
            )

        return [name for name, expected in seals.items() if not is_sound(name, expected)]

    def add(self, mark: Mark, files: dict[str, bytes]) -> None:
        """Write a block's files, and then its mark."""
        seals = {self.description.record["identity"]: {name: seal(data) for name, data in files.items()}}
        self.folder.put(files, {mark.file: json.dumps(seals).encode()})
        self.keep_only(mark)

    def keep_only(self, mark: Mark) -> None:
        """Remove the block's other marks."""
        written = self._written.get(mark.block, [])
        for outdated in set(written) - {mark}:
            self.folder.remove(outdated.file)
            written.remove(outdated)

    def note_shards(self, count: int) -> None:
        self.folder.put({f"{MARKS}/shards.{count}": b""})

    def latest_shards(self) -> int | None:
        notes = [
            (found.st_mtime_ns, int(name.removeprefix("shards.")))
            for name in self._names
            if re.fullmatch(r"shards\.[1-9]\d*", name) and (found := self.folder.stat(f"{MARKS}/{name}"))
        ]
        return max(notes)[1] if notes else None

    def survey(self, thorough: bool) -> tuple[Status, Seals]:
        """Examine the labels and every block. Also return the seals of the files that a reader needs."""
        description, shards = self.description, self.latest_shards()
        seals: Seals = (
            dict.fromkeys(unsealed.label_files(self.folder, description))
            if description.is_unsealed
            else dict(description.record["seals"])
        )
        damaged = self.damaged(seals, thorough=True)
        finished, non_finite, missing_shards = 0, 0, set()
        for block in description.layout.blocks():
            found = self.examine(block, thorough)
            seals |= found.seals
            damaged += found.damaged_files
            finished += block.between(
                block.replications.start, min(found.mark.reached, block.replications.stop)
            ).runs
            non_finite += found.mark.non_finite_runs
            if shards and found.mark.reached < block.replications.stop:
                missing_shards.add(block.number % shards)
        runs = math.prod(description.layout.shape)
        return Status(
            finished, runs, non_finite, shards, tuple(sorted(missing_shards)), tuple(damaged)
        ), seals
