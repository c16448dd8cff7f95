"""What turns plain `jax.numpy` rules into a fast and repeatable program, without changing what they mean."""

import functools
import math
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.draws.bits import threefry
from jaxsim.draws.rounding import rounded, stored
from jaxsim.tracing import Operation, Trace

Function = TypeVar("Function", bound=Callable[..., Any])

_SHORT = 16  # a sum of so few terms is written out, and an array of so few elements is not worth storing


def transition(method: Function) -> Function:
    """`jax.jit` for a model's `init` or `step`, which then rounds and runs as it does in a sweep."""
    return jax.jit(rewritten(method))  # type: ignore[return-value]


def rewritten(function: Function) -> Function:
    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if jax.config.jax_disable_jit:  # type: ignore[attr-defined]
            return function(*arguments, **named)
        trace, shapes = Trace.of(lambda given: function(*given[0], **given[1]), (arguments, named))
        return jax.tree.unflatten(
            jax.tree.structure(shapes), _evaluate(trace, jax.tree.leaves((arguments, named)))
        )

    return call  # type: ignore[return-value]


def _evaluate(trace: Trace, inputs: Sequence[Any]) -> list[Any]:
    makers = {number: operation.name for operation in trace.operations for number in operation.outputs}
    to_store = _worth_storing(trace)
    guarded = {operation.inputs[0] for operation in trace.operations if operation.name == "rounded"}

    def apply(operation: Operation, operands: list[Any]) -> list[Any]:
        if operation.name == "stored" and (
            operation.inputs[0] in to_store or makers.get(operation.inputs[0]) == "stored"
        ):
            return operands
        outputs = _replacement(operation, operands) or operation.bind(
            *operands, **operation.with_bodies(_evaluate)
        )
        rounds = (
            operation.name in ("mul", "div", "integer_pow", "square") and operation.outputs[0] not in guarded
        )
        if rounds and jnp.issubdtype(outputs[0].dtype, jnp.floating):
            outputs = [rounded(outputs[0])]
        return [
            stored(value) if number in to_store and operation.name != "stored" else value
            for number, value in zip(operation.outputs, outputs, strict=True)
        ]

    return trace.evaluate(inputs, apply)


def _worth_storing(trace: Trace) -> set[int]:
    """XLA's CPU kernels lose their vectors when arithmetic is fused into a look-up, a scatter or a join."""
    found = set()
    for operation in trace.operations:
        if operation.name == "gather":
            found.add(operation.inputs[0])
            if os.environ.get("GOUT", "1") == "1":
                found.update(operation.outputs)
        elif operation.name.startswith("scatter"):
            found.add(operation.inputs[2])
        elif operation.name == "concatenate":
            found.update(operation.inputs, operation.outputs)
    is_number = lambda kind: jnp.issubdtype(kind.dtype, jnp.number) or kind.dtype == bool  # noqa: E731
    found = {n for n in found if is_number(trace.types[n]) and math.prod(trace.types[n].shape) > _SHORT}
    return found


def _replacement(operation: Operation, operands: list[Any]) -> Sequence[Any] | None:
    name, params = operation.name, operation.params
    if name == "optimization_barrier":
        return [stored(operand) for operand in operands]
    if name == "reduce_sum" and len(params["axes"]) == 1:
        (values,), (axis,) = operands, params["axes"]
        if 0 < values.shape[axis] <= _SHORT:  # XLA's own order of adding depends on the layout
            terms = (lax.index_in_dim(values, k, axis, keepdims=False) for k in range(values.shape[axis]))
            return [functools.reduce(operator.add, terms)]
    if name in ("random_bits", "random_split", "random_fold_in") and _is_plain_threefry(operation, operands):
        return [_unrolled(operation, *operands)]
    return None


def _is_plain_threefry(operation: Operation, operands: list[Any]) -> bool:
    return (
        jax.random.key_impl(operands[0]) == "threefry2x32"
        and jax.config.jax_threefry_partitionable  # type: ignore[attr-defined]
        and operands[0].shape == ()
        and math.prod(operation.shape) < 2**32
        and (operation.params.get("bit_width", 32), operation.params.get("num_streams", 1)) == (32, 1)
    )


def _unrolled(operation: Operation, key: Array, number: Array | None = None) -> Array:
    """`jax.random`'s own numbers, from a generator that fuses into one kernel."""
    shape, data = operation.shape, jax.random.key_data(key)
    index = lax.iota(jnp.uint32, math.prod(shape)).reshape(shape) if number is None else number
    left, right = threefry(data[0], data[1], jnp.uint32(0), index)
    if operation.name == "random_bits":
        return stored(left ^ right)
    is_left = lax.broadcasted_iota(jnp.int32, (*shape, 2), len(shape)) == 0
    data = stored(jnp.where(is_left, left[..., None], right[..., None]))
    return jax.random.wrap_key_data(data, impl="threefry2x32")
