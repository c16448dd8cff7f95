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

    Strand i has the `stride` rows from i × `stride`, of which the first `lengths[i]` count.
    """

    def by_strand(values: Array) -> tuple[Array, Array]:
        values = values[: lengths.size * stride].reshape(lengths.size, stride, *values.shape[1:])
        row = lax.broadcasted_iota(lengths.dtype, values.shape, 1)
        return values, row < lax.broadcast_in_dim(lengths, values.shape, (0,))

    moments, failed = totals
    if checks:
        failed += jnp.logical_and(*by_strand(failed_runs(checks, outputs, jnp))).sum(1, dtype=failed.dtype)
    return {
        name: merged(earlier, _of_strands(*by_strand(outputs[name]), len(earlier) > 3), jnp)
        for name, earlier in moments.items()
    }, failed


def _of_strands(values: Array, counted: Array, extremes: bool) -> Array:
    def reduce(operation: Any, start: float, *terms: Array) -> Any:
        # Several operands make one pass, which on a CPU is also faster than XLA's sum of one.
        masked = [jnp.where(counted, term, start) for term in terms]
        return lax.reduce(masked, [start] * len(terms), lambda a, b: list(map(operation, a, b)), (1,))

    is_float = jnp.issubdtype(values.dtype, jnp.floating)
    counted = counted & jnp.isfinite(values) if is_float else counted
    values = values.astype(jnp.float64)
    ends = reduce(lax.max, -np.inf, values, -values) if is_float or extremes else [values[:, 0]]
    # Measured from one of the values, the squares lose nothing to a mean that is far larger than the spread.
    origin = jnp.where(jnp.isfinite(ends[0]), ends[0], 0.0)
    gaps = values - origin[:, None]
    count, total, squares = reduce(lax.add, 0.0, jnp.ones_like(gaps), gaps, gaps * gaps)
    shift = total / jnp.maximum(count, 1.0)
    mean = jnp.where(count > 0, origin + shift, 0.0)
    return jnp.stack([count, mean, jnp.maximum(squares - total * shift, 0.0), *(ends if extremes else ())])
