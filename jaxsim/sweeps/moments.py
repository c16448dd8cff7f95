"""Moments: what a summary needs of many runs, in a form that merges without loss.

They are a float64 array whose first axis holds the count of finite values, their mean, and the sum of their
squared deviations. With `extremes`, the highest value and minus the lowest follow.
"""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.sweeps.failures import Check, failed_runs

STATISTICS = ("mean", "sd", "error", "runs")
_UNROLLED = 16  # XLA writes out a reduction of this length, and so vectorises across the other axes


def empty(shape: tuple[int, ...], extremes: bool = False) -> np.ndarray:
    moments = np.zeros((5 if extremes else 3, *shape))
    moments[3:] = -np.inf
    return moments


def of(values: np.ndarray, axis: int) -> np.ndarray:
    values = values.astype(float)
    finite = np.isfinite(values)
    count = finite.sum(axis, keepdims=True)
    mean = values.sum(axis, where=finite, keepdims=True) / np.maximum(count, 1)
    squares = np.square(values - mean).sum(axis, where=finite, keepdims=True)
    return np.stack([count, mean, squares]).squeeze(axis + 1)


def merged(first: Any, second: Any, xp: Any = np) -> Any:
    """The pairwise update of Chan, Golub and LeVeque. Equal values keep a spread of exactly 0."""
    count, gap = first[0] + second[0], second[1] - first[1]
    shift = gap * (second[0] / xp.maximum(count, 1.0))
    squares = first[2] + second[2] + first[0] * gap * shift
    return xp.stack([count, first[1] + shift, squares, *xp.maximum(first[3:], second[3:])])


def folded(moments: np.ndarray) -> np.ndarray:
    """Merge along the second axis, always in the same order."""
    while (length := moments.shape[1]) > 1:
        half = length // 2
        pairs = merged(moments[:, :half], moments[:, half : 2 * half])
        moments = np.concatenate([pairs, moments[:, 2 * half :]], 1)
    return moments[:, 0]


def statistics(moments: np.ndarray, axis: int) -> np.ndarray:
    """Stack the `STATISTICS` along a new axis."""
    count, mean, squares = moments[:3]
    variance = squares / np.where(count > 1, count - 1, np.nan)
    error = np.sqrt(variance / np.maximum(count, 1))
    return np.stack([np.where(count > 0, mean, np.nan), np.sqrt(variance), error, count], axis)


@functools.partial(
    jax.jit,
    static_argnames=("stride", "checks"),
    donate_argnums=0,
    # The pass would split these small kernels over cores that our threads already fill.
    compiler_options={"xla_disable_hlo_passes": "cpu-parallel-task-assigner"},
)
def accumulate(
    totals: tuple[dict[str, Array], Array],
    outputs: Mapping[str, Array],
    lengths: Array,
    *,
    stride: int,
    checks: tuple[Check, ...],
) -> tuple[dict[str, Array], Array]:
    """Add a chunk to the moments and the count of failed runs of each strand. Call it in x64 mode.

    The strands take turns along the first `stride` × strands rows, and strand i's first `lengths[i]` count.
    `stride` is one of `strides`.
    """
    inner = min(stride, _UNROLLED)

    def by_strand(values: Array) -> tuple[Array, Array]:
        """[inner, outer, strands, lanes × values], and which of them count."""
        values = values[: stride * lengths.size].reshape(inner, stride // inner, lengths.size, -1)
        turn = jnp.arange(stride, dtype=lengths.dtype).reshape(inner, -1, 1, 1)
        return values, jnp.broadcast_to(turn < lengths[None, None, :, None], values.shape)

    moments, failed = totals
    if checks:
        failed += jnp.logical_and(*by_strand(failed_runs(checks, outputs, jnp))).sum((0, 1), failed.dtype)
    added = {}
    for name, earlier in moments.items():
        own = _of_strands(*by_strand(outputs[name]), lengths, extremes=len(earlier) > 3)
        added[name] = merged(earlier, own.reshape(earlier.shape), jnp)
    return added, failed


def strides(most: int) -> np.ndarray:
    """The numbers of rows for each strand that `accumulate` takes."""
    allowed = np.union1d(np.arange(1, _UNROLLED), _UNROLLED * np.arange(1, _UNROLLED + 1))
    return allowed[allowed <= most]


def _of_strands(values: Array, counted: Array, lengths: Array, extremes: bool) -> Array:
    def reduce(operation: Any, start: float, *terms: Array) -> Any:
        # Two short reductions of several operands: a CPU then makes one pass, in vectors.
        partial: Any = [jnp.where(counted, term, start) for term in terms]
        for _ in range(2):
            starts = [np.array(start, term.dtype) for term in terms]
            partial = lax.reduce(partial, starts, lambda a, b: list(map(operation, a, b)), (0,))
        return [part.astype(jnp.float64) for part in partial]

    wide = values.astype(jnp.float64)
    if is_float := jnp.issubdtype(values.dtype, jnp.floating):
        counted &= jnp.isfinite(values)
    narrow = values if is_float else wide
    ends = reduce(lax.max, -np.inf, narrow, -narrow) if is_float or extremes else [wide[0, 0]]
    # Measured from one of the values, the squares lose nothing to a mean that is far larger than the spread.
    origin = jnp.where(jnp.isfinite(ends[0]), ends[0], 0.0)
    gaps = wide - origin[None, None]
    total, squares, *finite = reduce(lax.add, 0, gaps, gaps * gaps, *[jnp.ones_like(gaps)] * bool(is_float))
    count = finite[0] if finite else jnp.broadcast_to(lengths[:, None].astype(jnp.float64), total.shape)
    shift = total / jnp.maximum(count, 1.0)
    mean = jnp.where(count > 0, origin + shift, 0.0)
    return jnp.stack([count, mean, jnp.maximum(squares - total * shift, 0.0), *(ends if extremes else ())])
