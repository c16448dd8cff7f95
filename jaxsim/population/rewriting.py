"""What turns plain `jax.numpy` rules into a fast and repeatable program, without changing what they mean."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.draws.bits import jaxs_threefry
from jaxsim.draws.rounding import rounded
from jaxsim.draws.sorting import order_of_words
from jaxsim.draws.storing import settled, stored
from jaxsim.population.agents import look_up
from jaxsim.tracing import Operation, Trace

Function = TypeVar("Function", bound=Callable[..., Any])

_SHORT = 16  # a sum of so few terms is written out, and an array of so few elements is not worth storing
_FREE = (
    "broadcast_in_dim",
    "convert_element_type",
    "random_unwrap",
    "random_wrap",
    "reshape",
    "slice",
    "squeeze",
)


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
        is_random = bool(operands) and makers.get(operation.inputs[0]) == "random_bits"
        outputs = _replacement(operation, operands, is_random) or operation.bind(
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
    """The values that XLA would compute again and again, or inside a kernel that has no vectors."""

    def size(number: int) -> int:
        return math.prod(trace.types[number].shape)

    found: set[int] = set()
    varying, computed, ready = set(trace.inputs), set[int](), set[int]()
    for operation in trace.operations:
        name, inputs, outputs = operation.name, operation.inputs, operation.outputs
        if name == "gather":
            found.add(inputs[0])
        elif name.startswith("scatter") and inputs[2] not in ready:
            found.add(inputs[2])
        elif name == "settled":
            found.update(inputs)
            ready.update(outputs)
        elif name == "concatenate" and size(outputs[0]) > _SHORT:
            found.update(inputs, outputs)
        elif name not in ("stack", "concatenate") and outputs:  # what is spread over a larger array
            found.update(
                number for number in inputs if number in computed and size(number) < size(outputs[0])
            )
        if not varying.isdisjoint(inputs):
            varying.update(outputs)
            if name not in _FREE or not computed.isdisjoint(inputs):
                computed.update(outputs if name != "stored" else ())
    return {n for n in found & varying if not jnp.issubdtype(trace.types[n].dtype, jax.dtypes.extended)}


def _replacement(operation: Operation, operands: list[Any], is_random: bool) -> Sequence[Any] | None:
    name, params = operation.name, operation.params
    if name == "optimization_barrier":
        return settled(operands)
    sorts_a_line = name == "sort" and params["num_keys"] == len(operation.shape) == 1 < operation.shape[0]
    if sorts_a_line and is_random and operands[0].dtype == jnp.uint32:
        (order,) = order_of_words(operands[0])
        return [look_up(stored(operand), order) for operand in operands]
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
    left, right = jaxs_threefry(data[0], data[1], jnp.uint32(0), index)
    if operation.name == "random_bits":
        return stored(left ^ right)
    is_left = lax.broadcasted_iota(jnp.int32, (*shape, 2), len(shape)) == 0
    data = stored(jnp.where(is_left, left[..., None], right[..., None]))
    return jax.random.wrap_key_data(data, impl="threefry2x32")
