"""`vmap` that keeps the batch axis last in every intermediate array.

`jax.vmap` moves the batch axis to the front as soon as a batched scalar meets an array, whatever `in_axes`
says, and so do its rules for joining, reshaping and indexing. With the batch last, fetching an agent copies
one contiguous row and arithmetic fills whole vectors. What has no rule here goes to `jax.vmap`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxsim.draws.indexing import IN_BOUNDS
from jaxsim.draws.storing import stored
from jaxsim.tracing import Operation, Trace

# Operations with several operands. `jax.vmap` leaves the batch of a single one where it is.
_ELEMENTWISE = frozenset(
    "add add_any and atan2 clamp complex div eq ge gt le lt max min mul mulhi ne nextafter or pow rem "
    "select_n shift_left shift_right_arithmetic shift_right_logical sub threefry16 threefry20 xor".split()
)  # fmt: skip
# Their parameters name axes from the front, so one more axis at the end changes nothing.
_ALONG_AN_AXIS = frozenset(
    "argmax argmin concatenate cumlogsumexp cummax cummin cumprod cumsum reduce_and reduce_max reduce_min "
    "reduce_or reduce_prod reduce_sum rev split squeeze stack unstack".split()
)  # fmt: skip
_CALLS = ("custom_jvp_call", "custom_vjp_call", "closed_call")  # a sweep takes no gradient


class Value(NamedTuple):
    array: Any
    batched: bool  # along its last axis

    @property
    def shape(self) -> tuple[int, ...]:
        """In one lane."""
        return jnp.shape(self.array)[: -1 if self.batched else None]

    def spread(self, lanes: int, shape: tuple[int, ...] | None = None) -> Any:
        shape = self.shape if shape is None else shape
        kept = (*range(len(self.shape)), *[len(shape)] * self.batched)
        return lax.broadcast_in_dim(self.array, (*shape, lanes), kept)


def vmap_last(function: Callable[..., Any], mapped: Any, shared: Any, lanes: int) -> Any:
    """Call `function(mapped, shared)` for each index of the last axis of `mapped`, stacking results there."""
    one_lane = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[:-1], leaf.dtype), mapped)
    trace, shapes = Trace.of(function, one_lane, shared, calls=_CALLS)
    inputs = [Value(leaf, True) for leaf in jax.tree.leaves(mapped)]
    inputs += [Value(leaf, False) for leaf in jax.tree.leaves(shared)]
    outputs = [output.spread(lanes) for output in _evaluate(trace, inputs, lanes)]
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def _evaluate(trace: Trace, inputs: list[Value], lanes: int) -> list[Value]:
    def apply(operation: Operation, operands: list[Any]) -> list[Value]:
        values = [_as_value(operand) for operand in operands]
        arrays, axes = [value.array for value in values], [-1 if value.batched else None for value in values]
        if not any(axes):
            return [Value(output, False) for output in operation.bind(*arrays)]
        if operation.name == "scan":
            return _scan(operation, values, lanes)
        outputs = _by_rule(operation, values, lanes) or jax.vmap(operation.bind, axes, -1)(*arrays)
        return [Value(output, True) for output in outputs]

    return [_as_value(output) for output in trace.evaluate(inputs, apply)]


def _as_value(operand: Any) -> Value:
    return operand if isinstance(operand, Value) else Value(operand, False)


def _by_rule(operation: Operation, values: list[Value], lanes: int) -> list[Any] | None:
    name, params, first = operation.name, operation.params, values[0]
    if name in _ELEMENTWISE:
        return operation.bind(*(value.spread(lanes, operation.shape) for value in values))
    if name in _ALONG_AN_AXIS:
        return operation.bind(*(value.spread(lanes) for value in values))
    if name == "broadcast_in_dim":
        shape = params["shape"]
        return [
            lax.broadcast_in_dim(first.array, (*shape, lanes), (*params["broadcast_dimensions"], len(shape)))
        ]
    if name == "reshape" and params["dimensions"] is None:
        return [lax.reshape(first.array, (*operation.shape, lanes))]
    if name == "transpose":
        return [lax.transpose(first.array, (*params["permutation"], len(first.shape)))]
    if name == "tile":
        return operation.bind(first.array, reps=(*params["reps"], 1))
    if name == "dynamic_slice" and len(values) > 1 and not any(value.batched for value in values[1:]):
        starts = [value.array for value in values[1:]]
        sizes = (*params["slice_sizes"], lanes)
        return operation.bind(first.array, *starts, jnp.zeros_like(starts[0]), slice_sizes=sizes)
    if name == "dynamic_update_slice" and len(values) > 2 and not any(value.batched for value in values[2:]):
        starts = [value.array for value in values[2:]]
        return operation.bind(
            first.spread(lanes), values[1].spread(lanes), *starts, jnp.zeros_like(starts[0])
        )
    if name == "gather":
        return _gather(operation, lanes, *values)
    if name.startswith("scatter"):
        return _scatter(operation, lanes, *values)
    return None


def _scan(operation: Operation, values: list[Value], lanes: int) -> list[Value]:
    """Operands are constants, the carry, and what is scanned over. A counter in the carry stays shared."""
    (body,), params = operation.bodies(), operation.params
    ranks = [len(body.types[number].shape) for number in (*body.inputs, *body.outputs)]
    scanned = sum(len(value.shape) > rank for value, rank in zip(values, ranks, strict=False))
    carried = sum(
        len(shape) == rank for shape, rank in zip(operation.shapes, ranks[len(values) :], strict=True)
    )
    end = len(values) - scanned
    first, flags = end - carried, [value.batched for value in values]
    for _ in range(carried):
        for nth, output in enumerate(body.outputs[:carried]):
            sources = body.sources([output])
            flags[first + nth] |= any(
                flag for flag, n in zip(flags, body.inputs, strict=True) if n in sources
            )

    def as_carry(carry: list[Value]) -> list[Any]:
        return [value.spread(lanes) if flags[first + nth] else value.array for nth, value in enumerate(carry)]

    def step(carry: list[Any], slices: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = _evaluate(body, [*values[:first], *map(Value, (*carry, *slices), flags[first:])], lanes)
        return as_carry(outputs[:carried]), [output.spread(lanes) for output in outputs[carried:]]

    options = {name: params[name] for name in ("length", "reverse", "unroll")}
    carry, stacked = lax.scan(
        step, as_carry(values[first:end]), [value.array for value in values[end:]], **options
    )
    return [*map(Value, carry, flags[first:]), *(Value(array, True) for array in stacked)]


def _gather(operation: Operation, lanes: int, operand: Value, indices: Value) -> list[Any] | None:
    numbers, params = operation.params["dimension_numbers"], operation.params
    if not indices.batched:
        numbers = numbers._replace(offset_dims=(*numbers.offset_dims, len(operation.shape)))
        sizes = (*params["slice_sizes"], lanes)
        return operation.bind(operand.array, indices.array, dimension_numbers=numbers, slice_sizes=sizes)
    is_plain = len(operand.shape) == 1 and numbers.collapsed_slice_dims == numbers.start_index_map == (0,)
    if not is_plain or params["mode"] == lax.GatherScatterMode.FILL_OR_DROP:
        return None
    places = jnp.clip(indices.array[..., 0, :].astype(jnp.int32), 0, operand.shape[0] - 1)
    places = _flat(places, lanes) if operand.batched else places
    return [jnp.ravel(operand.array).at[stored(places)].get(**IN_BOUNDS)]


def _scatter(
    operation: Operation, lanes: int, operand: Value, indices: Value, updates: Value
) -> list[Any] | None:
    numbers = operation.params["dimension_numbers"]
    old, new = operand.spread(lanes), updates.spread(lanes)
    if not indices.batched:
        numbers = numbers._replace(update_window_dims=(*numbers.update_window_dims, len(updates.shape)))
        return operation.bind(old, indices.array, new, dimension_numbers=numbers)
    is_plain = len(operand.shape) == len(updates.shape) == 1 and indices.shape == (*updates.shape, 1)
    if not is_plain or not numbers.inserted_window_dims == numbers.scatter_dims_to_operand_dims == (0,):
        return None
    spare = int(operation.params["mode"] != lax.GatherScatterMode.CLIP)  # what is outside stays so
    places = jnp.clip(indices.array[:, 0].astype(jnp.int32), -spare, operand.shape[0] - 1 + spare)
    places = stored(_flat(places, lanes)).reshape(-1, 1)
    return [operation.bind(old.ravel(), places, new.ravel(), indices_are_sorted=False)[0].reshape(old.shape)]


def _flat(places: Any, lanes: int) -> Any:
    """Where each lane's own places lie in an array [places, lanes] that is read as one line."""
    return places * lanes + lax.broadcasted_iota(jnp.int32, places.shape, places.ndim - 1)
