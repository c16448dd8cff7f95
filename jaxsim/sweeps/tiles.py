"""Cutting an array into boxes that are each one stretch of its row-major order."""

import itertools
import math
from collections.abc import Iterator, Sequence

import xarray as xr

_SLAB_BYTES = 2**25


def tile_shape(shape: Sequence[int], most: int) -> tuple[int, ...]:
    """The shape of even tiles with at most `most` elements: whole last axes, then part of the next."""
    sizes: list[int] = []
    for length in reversed(shape):
        pieces = math.ceil(length / max(1, most // math.prod(sizes)))
        sizes.insert(0, math.ceil(length / pieces))
        most = most if pieces == 1 else 0
    return tuple(sizes)


def tiles(shape: Sequence[int], tile: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    cuts = [
        [slice(start, min(start + size, length)) for start in range(0, length, size)]
        for length, size in zip(shape, tile, strict=True)
    ]
    return itertools.product(*cuts)


def slabs(results: xr.DataArray, most_bytes: int = _SLAB_BYTES) -> Iterator[tuple[slice, ...]]:
    """Index a result that may lie on disk in pieces that fit in memory, first to last."""
    return tiles(results.shape, tile_shape(results.shape, most_bytes // results.dtype.itemsize))
