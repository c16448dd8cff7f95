"""Hints on which values a compiled program keeps in memory. They change no number."""

import contextlib
import contextvars
from collections.abc import Iterator

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim import tracing

# An array of up to so many elements cannot hide the cost of a kernel, so a batch of them is laid out last.
SMALL = 512
# JAX 0.10 cannot compile a barrier in a loop that touches less than 1 KiB, where it gains nothing anyway.
_LEAST_BYTES = 1024

_barriers_hold = contextvars.ContextVar("barriers_hold", default=jax.__version_info__ >= (0, 12))


@contextlib.contextmanager
def keeping_barriers() -> Iterator[str]:
    """For lowering a program that will be compiled without the pass that this yields.

    On an older JAX, that pass drops each barrier before it has had its effect on a CPU.
    """
    token = _barriers_hold.set(True)
    try:
        yield "cse_barrier_expander"
    finally:
        _barriers_hold.reset(token)


def _on_cpu(*arrays: Array) -> tuple[Array, ...]:
    largest = max(range(len(arrays)), key=lambda nth: arrays[nth].nbytes)
    if arrays[largest].nbytes < _LEAST_BYTES:
        return arrays
    if _barriers_hold.get():
        return lax.optimization_barrier(arrays)

    # In a user's own program, a loop does the same: it never runs, but the compiler cannot tell.
    def never(arrays: tuple[Array, ...]) -> Array:
        first = jnp.real(arrays[largest][(0,) * arrays[largest].ndim]).astype(jnp.float32)
        return (first > 1) & (first < 0)

    return lax.while_loop(never, lambda arrays: tuple(map(jnp.zeros_like, arrays)), arrays)


# A value, computed once. On a CPU, XLA would compute it anew inside each kernel that reads it.
stored = tracing.define_hint("stored", lambda *arrays: arrays, _on_cpu)
# Values that are all computed before any of them is used, on every device.
settled = tracing.define_hint("settled", lambda *arrays: lax.optimization_barrier(arrays), _on_cpu)
