"""`vmap` that keeps the batch axis last in every intermediate array.

`jax.vmap` moves the batch axis to the front as soon as a batched scalar meets an array, whatever `in_axes`
says, and so do its rules for joining, reshaping and indexing. With the batch last, fetching an agent copies
one contiguous row and arithmetic fills whole vectors. What has no rule here goes to `jax.vmap`.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxsim.draws.rounding import stored
from jaxsim.population.agents import IN_BOUNDS
from jaxsim.tracing import Operation, Trace

# Operations with several operands. `jax.vmap` leaves the batch of a single one where it is.
_ELEMENTWISE = frozenset(
    "add add_any and atan2 clamp complex div eq ge gt le lt max min mul mulhi ne nextafter or pow rem select_n "
    "shift_left shift_right_arithmetic shift_right_logical sub threefry xor".split()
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

    def apply(operation: Operation, operands: list[Any]) -> list[Value]:
        values = [_as_value(operand) for operand in operands]
        if not any(value.batched for value in values):
            return [Value(output, False) for output in operation.bind(*(value.array for value in values))]
        outputs = _by_rule(operation, values, lanes) or jax.vmap(
            operation.bind, [-1 if value.batched else None for value in values], -1
        )(*(value.array for value in values))
        return [Value(output, True) for output in outputs]

    outputs = [_as_value(output).spread(lanes) for output in trace.evaluate(inputs, apply)]
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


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
        return _gather(operation, *values, lanes=lanes)
    if name.startswith("scatter"):
        return _scatter(operation, *values, lanes=lanes)
    return None


def _gather(operation: Operation, operand: Value, indices: Value, lanes: int) -> list[Any] | None:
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
    operation: Operation, operand: Value, indices: Value, updates: Value, lanes: int
) -> list[Any] | None:
    numbers, params = operation.params["dimension_numbers"], operation.params
    axes = numbers.scatter_dims_to_operand_dims
    is_plain = len(indices.shape) == 2 and axes == numbers.inserted_window_dims == (len(operand.shape) - 1,)
    is_plain &= updates.shape == (*operand.shape[:-1], indices.shape[0]) and not numbers.operand_batching_dims
    is_plain &= numbers.update_window_dims == tuple(range(len(operand.shape) - 1))
    if indices.batched:
        if not is_plain or len(operand.shape) > 1:
            return None
        places = indices.array[:, 0].astype(jnp.int32)
        places = jnp.clip(
            places,
            *(
                (0, operand.shape[0] - 1)
                if params["mode"] == lax.GatherScatterMode.CLIP
                else (-1, operand.shape[0])
            ),
        )
        flat = (
            operand.spread(lanes).ravel(),
            stored(_flat(places, lanes)).reshape(-1, 1),
            updates.spread(lanes).ravel(),
        )
        return [operation.bind(*flat, indices_are_sorted=False)[0].reshape(*operand.shape, lanes)]
    if (
        is_plain
        and operation.name == "scatter"
        and params["update_jaxpr"] is None
        and os.environ.get("MERGE") == "select"
    ):
        # Each place looks its new row up: XLA's scatter moves one number at a time.
        nowhere, count = jnp.full(operand.shape[-1], -1, jnp.int32), indices.shape[0]
        options = {name: params[name] for name in ("unique_indices", "mode")}
        origin = stored(
            lax.scatter(
                nowhere,
                indices.array,
                lax.iota(jnp.int32, count),
                lax.ScatterDimensionNumbers((), (0,), (0,)),
                **options,
            )
        )
        new = updates.spread(lanes).at[..., jnp.maximum(origin, 0), :].get(**IN_BOUNDS)
        return [
            lax.select(
                lax.broadcast_in_dim(origin >= 0, new.shape, (new.ndim - 2,)), new, operand.spread(lanes)
            )
        ]
    numbers = numbers._replace(update_window_dims=(*numbers.update_window_dims, len(updates.shape)))
    return operation.bind(
        operand.spread(lanes), indices.array, updates.spread(lanes), dimension_numbers=numbers
    )


def _flat(places: Any, lanes: int) -> Any:
    """Where each lane's own places lie in an array [places, lanes] that is read as one line."""
    return places * lanes + lax.broadcasted_iota(jnp.int32, places.shape, places.ndim - 1)
