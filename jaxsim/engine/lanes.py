"""`vmap` that keeps the batch axis last in every intermediate array.

`jax.vmap` moves the batch axis to the front as soon as a batched scalar meets an array, whatever `in_axes`
says. With cells last, fetching an agent copies one contiguous row, and a dictator grid runs about four
times faster. So the few primitives that matter are batched here, and every other one by `jax.vmap`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend import core

_ELEMENTWISE = frozenset(
    "abs add and convert_element_type div eq exp ge gt le log lt max min mul ne neg not or select_n sqrt sub"
    .split()
)  # fmt: skip

# An array, and whether its last axis is the batch.
Value = tuple[Any, bool]


def vmap_last(function: Callable[..., Any], mapped: Any, shared: Any, lanes: int) -> Any:
    """Call `function(mapped, shared)` for each index of the last axis of `mapped`, stacking results there."""
    if lanes == 1:
        outputs = function(jax.tree.map(lambda leaf: lax.squeeze(leaf, (-1,)), mapped), shared)
        return jax.tree.map(lambda leaf: jnp.expand_dims(leaf, -1), outputs)
    one_lane = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[:-1], leaf.dtype), mapped)
    jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(one_lane, shared)
    inputs = [(leaf, True) for leaf in jax.tree.leaves(mapped)]
    inputs += [(leaf, False) for leaf in jax.tree.leaves(shared)]
    outputs = [_spread(output, shape.shape, lanes) for output, shape in
               zip(_evaluate(jaxpr, inputs, lanes), jax.tree.leaves(shapes), strict=True)]  # fmt: skip
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def _spread(value: Value, shape: tuple[int, ...], lanes: int) -> Any:
    array, batched = value
    kept = range(len(shape) + 1 - jnp.ndim(array), len(shape) + 1) if batched else range(jnp.ndim(array))
    return lax.broadcast_in_dim(array, (*shape, lanes), tuple(kept))


def _evaluate(closed: Any, inputs: Sequence[Value], lanes: int) -> list[Value]:
    jaxpr = closed.jaxpr
    values = {var: (const, False) for var, const in zip(jaxpr.constvars, closed.consts, strict=True)}
    values.update(zip(jaxpr.invars, inputs, strict=True))

    def read(atom: Any) -> Value:
        return (atom.val, False) if isinstance(atom, core.Literal) else values[atom]

    for equation in jaxpr.eqns:
        outputs = _apply(equation, [read(atom) for atom in equation.invars], lanes)
        values.update(zip(equation.outvars, outputs, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _apply(equation: Any, inputs: list[Value], lanes: int) -> list[Value]:
    primitive, params = equation.primitive, equation.params
    arrays, batched = [array for array, _ in inputs], [flag for _, flag in inputs]

    def bind(*operands: Any, **changes: Any) -> list[Any]:
        with equation.ctx.manager:
            outputs = primitive.bind(*operands, **primitive.get_bind_params({**params, **changes}))
        return outputs if primitive.multiple_results else [outputs]

    if not any(batched):
        return [(output, False) for output in bind(*arrays)]
    if primitive.name == "jit":
        return _evaluate(params["jaxpr"], inputs, lanes)
    if primitive.name in _ELEMENTWISE:
        outputs = bind(*(_spread(value, equation.outvars[0].aval.shape, lanes) for value in inputs))
    elif primitive.name == "broadcast_in_dim":
        shape = params["shape"]
        outputs = [
            lax.broadcast_in_dim(arrays[0], (*shape, lanes), (*params["broadcast_dimensions"], len(shape)))
        ]
    elif primitive.name == "gather" and not batched[1]:
        numbers = params["dimension_numbers"]
        numbers = numbers._replace(offset_dims=(*numbers.offset_dims, equation.outvars[0].aval.ndim))
        outputs = bind(*arrays, dimension_numbers=numbers, slice_sizes=(*params["slice_sizes"], lanes))
    elif primitive.name == "dynamic_slice" and len(arrays) > 1 and not any(batched[1:]):
        start = jnp.zeros_like(arrays[1])
        outputs = bind(*arrays, start, slice_sizes=(*params["slice_sizes"], lanes))
    else:
        outputs = jax.vmap(bind, [-1 if flag else None for flag in batched], -1)(*arrays)
    return [(output, True) for output in outputs]
