"""A summary's progress in a store.

Each tally is one file, named `tally.tile.start.stop` for the replications that it holds. It is written whole
or not at all and never changed, so no interruption or second writer can make a run count twice.
"""

import io
import math
import re
import zlib

import numpy as np

from jaxsim.sweeps.blocks import Block, Layout
from jaxsim.sweeps.store.description import MARKS, Description
from jaxsim.sweeps.store.folder import Folder
from jaxsim.sweeps.store.marks import Marks, Status
from jaxsim.sweeps.tallies import Ledger, Span, Tally


class LostTallyError(Exception):
    """Its file is damaged, or another process has merged it into a longer one."""


class StoredLedger(Ledger):
    """The tallies that were there when this was made, and those that it has written since."""

    def __init__(self, folder: Folder, description: Description, layout: Layout) -> None:
        super().__init__(layout)
        self.folder, self.description = folder, description
        for name in folder.names(MARKS):
            if (parts := re.fullmatch(r"tally\.(\d+)\.(\d+)\.(\d+)", name)) and int(parts[1]) < len(
                self.tiles
            ):
                self.spans[int(parts[1])].add(Span(int(parts[2]), int(parts[3])))

    def _file(self, tile: int, span: Span) -> str:
        return f"{MARKS}/tally.{tile}.{span.start}.{span.stop}"

    def _checksum(self, file: str, data: bytes) -> bytes:
        """It also tells a file that was renamed, or copied from another store."""
        return zlib.crc32(data, zlib.crc32(f"{self.description.record['identity']}{file}".encode())).to_bytes(
            4
        )

    def read(self, tile: int, span: Span) -> Tally:
        if (tile, span) in self._held:
            return super().read(tile, span)
        data = self.folder.read(file := self._file(tile, span))
        if not data or data[-4:] != self._checksum(file, data[:-4]):
            raise LostTallyError(file)
        with np.load(io.BytesIO(data[:-4])) as arrays:
            failed, tried, *moments = arrays.values()
        return Tally(dict(zip(self.description.dtypes, moments, strict=True)), tried, int(failed))

    def write(self, tile: int, span: Span, tally: Tally) -> None:
        self.folder.require_in_place()
        file, packed = self._file(tile, span), io.BytesIO()
        np.savez(packed, tally.non_finite_runs, tally.tried, *tally.moments.values())
        self.folder.put({file: packed.getvalue() + self._checksum(file, packed.getvalue())})
        super().write(tile, span, tally)

    def remove(self, tile: int, span: Span) -> None:
        self.folder.remove(self._file(tile, span))
        super().remove(tile, span)

    def take_up(self, parts: list[Block]) -> None:
        """Read the tallies that these parts build on. Damaged ones go, so their runs are computed again."""
        for part in parts:
            for span in list(self.spans[part.number]):
                if span.start < part.replications.stop and span.stop > part.replications.start:
                    try:
                        self._held[part.number, span] = self.read(part.number, span)
                    except LostTallyError:
                        self.remove(part.number, span)

    def is_complete(self) -> bool:
        return not any(any(self.gaps(tile)) for tile in self.tiles)

    def compact(self) -> None:
        whole = Span(0, self.replications)
        for tile, spans in enumerate(self.spans):
            total = self.total(tile)
            if whole not in spans:
                self.write(tile, whole, total)
            self._held[tile, whole] = total
            for span in [span for span in spans if span != whole and span.stop <= whole.stop]:
                self.remove(tile, span)


def finished_ledger(folder: Folder, description: Description, layout: Layout) -> StoredLedger | None:
    """If all runs are there, merge each tile's tallies into one. Several shards may do so at once."""
    lost = set()
    while (ledger := StoredLedger(folder, description, layout)).is_complete():
        try:
            ledger.compact()
            return ledger
        except LostTallyError as error:
            if str(error) in lost:  # so it is damaged, and not merged by another
                break
            lost.add(str(error))
    return None


def survey(folder: Folder, description: Description) -> Status:
    """Read every tally."""
    ledger, marks = StoredLedger(folder, description, description.layout), Marks(folder, description)
    damaged, failed = marks.damaged(description.record["seals"], thorough=True), {}
    for tile, spans in enumerate(ledger.spans):
        for span in list(spans):
            try:
                failed[tile, span] = ledger.read(tile, span).non_finite_runs
            except LostTallyError as lost:
                spans.remove(span)
                damaged += [str(lost)] if folder.stat(str(lost)) else []
    shards, runs = marks.latest_shards(), math.prod(description.layout.shape)
    parts = ledger.parts(shards or 1, "precision" in description.attributes)
    missing = [sum(gap.runs for gap in ledger.gaps(part)) for part in parts]
    return Status(
        runs - sum(missing),
        runs,
        sum(failed[tile.number, span] for tile in ledger.tiles for span in ledger.chain(tile.number)),
        shards,
        tuple(sorted({number % shards for number, left in enumerate(missing) if left})) if shards else (),
        tuple(damaged),
    )
