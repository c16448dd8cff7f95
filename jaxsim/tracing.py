"""All that jaxsim needs of JAX's internals: reading a traced function, and defining an operation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend import core
from jax.interpreters import ad, batching, mlir


class Operation(NamedTuple):
    """One line of a trace. Values go by their numbers."""

    equation: Any
    inputs: list[int]
    outputs: list[int]

    @property
    def name(self) -> str:
        return self.equation.primitive.name

    @property
    def params(self) -> dict[str, Any]:
        return self.equation.params

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the outputs."""
        return [var.aval.shape for var in self.equation.outvars]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shapes[0]

    def bind(self, *operands: Any, **changes: Any) -> list[Any]:
        """Apply the operation to other operands, with some of its parameters changed."""
        primitive = self.equation.primitive
        with self.equation.ctx.manager:
            outputs = primitive.bind(*operands, **primitive.get_bind_params(self.params | changes))
        return outputs if primitive.multiple_results else [outputs]

    def bodies(self) -> Iterator["Trace"]:
        """What a loop or a branch holds."""
        for name in _BODIES.get(self.name, ()):
            yield from map(Trace, self.params[name] if name == "branches" else [self.params[name]])

    def with_bodies(self, rewrite: Callable[["Trace", Sequence[Any]], list[Any]]) -> dict[str, Any]:
        """The parameters for `bind` that put rewritten bodies into a loop or a branch."""

        def rewritten(body: Any) -> Any:
            new = jax.make_jaxpr(lambda *inputs: rewrite(Trace(body), inputs))(*body.in_avals)
            return body if new.consts else new  # a body has no place for constants of its own

        return {name: jax.tree.map(rewritten, self.params[name]) for name in _BODIES.get(self.name, ())}


_BODIES = {"scan": ("jaxpr",), "while": ("cond_jaxpr", "body_jaxpr"), "cond": ("branches",)}


class Trace:
    """A traced function as a flat list of operations: calls are written out, and unused lines dropped."""

    def __init__(self, closed: Any, calls: Iterable[str] = ()) -> None:
        self._calls = {"jit", *calls}
        self.types: list[Any] = []  # each value's shape and dtype
        self.constants: dict[int, Any] = {}
        self.operations: list[Operation] = []
        self.inputs = [self._new(aval) for aval in closed.in_avals]
        self.outputs = self._read(closed, self.inputs)
        needed = self.sources(self.outputs)
        self.operations = [op for op in self.operations if op.equation.effects or needed & {*op.outputs}]

    @classmethod
    def of(
        cls, function: Callable[..., Any], *arguments: Any, calls: Iterable[str] = ()
    ) -> tuple["Trace", Any]:
        """Also return the shapes of what the function returns. `calls` names more kinds to write out."""
        closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        return cls(closed, calls), shapes

    def sources(self, values: Iterable[int]) -> set[int]:
        """These values and all that they are computed from."""
        found = set(values)
        for operation in reversed(self.operations):
            if operation.equation.effects or not found.isdisjoint(operation.outputs):
                found.update(operation.inputs)
        return found

    def evaluate(
        self, inputs: Sequence[Any], apply: Callable[[Operation, list[Any]], Sequence[Any]]
    ) -> list[Any]:
        values = self.constants | dict(zip(self.inputs, inputs, strict=True))
        for operation in self.operations:
            outputs = apply(operation, [values[number] for number in operation.inputs])
            values.update(zip(operation.outputs, outputs, strict=True))
        return [values[number] for number in self.outputs]

    def _new(self, aval: Any) -> int:
        self.types.append(aval)
        return len(self.types) - 1

    def _constant(self, aval: Any, value: Any) -> int:
        self.constants[number := self._new(aval)] = value
        return number

    def _read(self, closed: Any, inputs: list[int]) -> list[int]:
        jaxpr = closed.jaxpr
        numbers = dict(zip(jaxpr.invars, inputs, strict=True))
        numbers |= {
            var: self._constant(var.aval, c) for var, c in zip(jaxpr.constvars, closed.consts, strict=True)
        }

        def number(atom: Any) -> int:
            return self._constant(atom.aval, atom.val) if isinstance(atom, core.Literal) else numbers[atom]

        for equation in jaxpr.eqns:
            operands = [number(atom) for atom in equation.invars]
            if equation.primitive.name in self._calls:
                outputs = self._read(equation.params.get("call_jaxpr") or equation.params["jaxpr"], operands)
            else:
                outputs = [self._new(var.aval) for var in equation.outvars]
                self.operations.append(Operation(equation, operands, outputs))
            numbers.update(zip(equation.outvars, outputs, strict=True))
        return [number(atom) for atom in jaxpr.outvars]


def define(
    name: str,
    function: Callable[..., Any],
    dtypes: Sequence[Any],
    *,
    on_cpu: Callable[..., Any] | None = None,
    batch_axis: int | None = None,
) -> Callable[..., Any]:
    """Make a function one operation, whose code is chosen last: for the device, and for a whole batch.

    Its operands are broadcast to one shape, which its outputs have too, in `dtypes`. `vmap` adds an axis at
    `batch_axis`, or anywhere if the function works element by element.
    """
    primitive = _primitive(name, function, on_cpu)
    primitive.def_abstract_eval(lambda first, *_: [first.update(dtype=t, weak_type=False) for t in dtypes])

    def batched(operands: Sequence[Array], axes: Sequence[int | None]) -> tuple[Any, Any]:
        leader, found = next((x, axis) for x, axis in zip(operands, axes, strict=True) if axis is not None)
        to = found if batch_axis is None else batch_axis % leader.ndim
        aligned = [
            jnp.expand_dims(operand, to) if axis is None else jnp.moveaxis(operand, axis, to)
            for operand, axis in zip(operands, axes, strict=True)
        ]
        return call(*aligned), [to] * len(dtypes)

    def call(*operands: Array) -> Any:
        shape = lax.broadcast_shapes(*(jnp.shape(operand) for operand in operands))
        return primitive.bind(*(x if jnp.shape(x) == shape else jnp.broadcast_to(x, shape) for x in operands))

    batching.primitive_batchers[primitive] = batched
    return call


def define_hint(
    name: str, function: Callable[..., Any], on_cpu: Callable[..., Any] | None = None
) -> Callable[[Any], Any]:
    """The same for a function that returns its arrays as they are, and only steers the compiler."""
    primitive = _primitive(name, function, on_cpu)
    primitive.def_abstract_eval(lambda *operands: operands)
    batching.primitive_batchers[primitive] = lambda operands, axes: (primitive.bind(*operands), axes)
    ad.primitive_jvps[primitive] = lambda operands, tangents: (primitive.bind(*operands), list(tangents))
    ad.primitive_transposes[primitive] = lambda cotangents, *_: cotangents

    def call(arrays: Any) -> Any:
        leaves, structure = jax.tree.flatten(arrays)
        return jax.tree.unflatten(structure, primitive.bind(*leaves)) if leaves else arrays

    return call


def _primitive(name: str, function: Callable[..., Any], on_cpu: Callable[..., Any] | None) -> Any:
    primitive = core.Primitive(name)
    primitive.multiple_results = True
    mlir.register_lowering(primitive, mlir.lower_fun(function))
    if on_cpu:
        mlir.register_lowering(primitive, mlir.lower_fun(on_cpu), platform="cpu")
    compiled = jax.jit(primitive.bind)

    def eagerly(*operands: Array) -> Any:
        with jax.disable_jit(False):
            return compiled(*operands)

    primitive.def_impl(eagerly)
    return primitive
