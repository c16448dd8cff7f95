"""One run: how it starts, plays a round and ends, each traced once for every way of batching it."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.engine.keys import key_of
from jaxsim.engine.program import Program, fixed_settings, last_round, split_fields
from jaxsim.errors import InputError
from jaxsim.models.base import Model
from jaxsim.population.rewriting import rewritten
from jaxsim.tracing import Trace

Results = dict[str, Array]

# For each element, in plain operations. Others count as 1.
_COSTS = {"threefry": 8, "gaussians": 8, "shuffle": 24, "sort": 200, "multinomials": 40}


class Carried(NamedTuple):
    """What goes from round to round."""

    state: Any
    first_info: Any  # None, unless a result asks for it
    firsts: Results  # the round in which each condition first held


class Shapes(NamedTuple):
    results: dict[str, jax.ShapeDtypeStruct]  # of one run
    largest_state: int  # elements in the state's largest array
    state_bytes: int
    largest_array: int  # elements, among all that a run computes
    work: int  # in one round, roughly in operations on single numbers
    shareable: float  # the part of that work which depends on the key alone

    @property
    def result_bytes(self) -> int:
        return sum(result.size * result.dtype.itemsize for result in self.results.values())


class Run:
    """`start`, `play`, `finish` and `converged` take a run's `fields`, the pair that `split_fields` gives."""

    def __init__(self, program: Program) -> None:
        self.program, model = program, program.model
        self.described = {name: model.results()[name] for name in program.results}
        self.needs_before = model.max_rounds is not None or self._wants("last_round")
        self.start, self.finish, self.converged = map(
            _traced_once, (self._start, self._finish, self._converged)
        )

        fields, key = split_fields(model), jax.eval_shape(key_of, np.zeros(3, np.uint32))
        number = jax.ShapeDtypeStruct((), np.int32)
        starting, (carried, _) = Trace.of(self.start, fields, key)
        whole_round = _traced_once(self._play)
        playing, (played, self.seen) = Trace.of(whole_round, fields, carried, key, number)
        _check_alike(type(model).__name__, carried.state, played.state)
        finishing, results = Trace.of(self.finish, fields, carried.state, carried)

        # Which parts of the state matter? A sweep leaves the others as they are.
        count, offset = len(jax.tree.leaves(carried)), len(jax.tree.leaves(fields))
        parts = len(jax.tree.leaves(carried.state))
        at_end = finishing.sources(finishing.outputs)
        live = {i % parts for i in range(2 * parts) if finishing.inputs[offset + i] in at_end}
        live |= {
            *range(parts, count),
            *(range(parts) if model.max_rounds and not self._wants("last_round") else ()),
        }
        while True:
            needed = playing.sources([*(playing.outputs[i] for i in live), *playing.outputs[count:]])
            if (more := {i for i in range(count) if playing.inputs[offset + i] in needed}) <= live:
                break
            live |= more

        def play(fields: Any, old: Carried, key: Array, number: Array) -> tuple[Carried, Results]:
            new, seen = whole_round(fields, old, key, number)
            leaves = zip(jax.tree.leaves(new), jax.tree.leaves(old), strict=True)
            kept = [pair[i not in live] for i, pair in enumerate(leaves)]
            return jax.tree.unflatten(jax.tree.structure(old), kept), seen

        self.play = play
        for name, seen in self.seen.items():
            rounds = last_round(model) + (self.described[name].when == "every_state")
            results[name] = jax.ShapeDtypeStruct(
                (rounds, *seen.shape), np.float32 if model.max_rounds else seen.dtype
            )
        if model.max_rounds:
            results["rounds_run"] = number
        state = jax.tree.leaves(carried.state)
        numbers = len(jax.tree.leaves(fields[0]))
        own = {*playing.inputs[:numbers], *playing.inputs[offset : offset + count]}
        work, shareable = _work(playing, needed, own)
        self.shapes = Shapes(
            results={name: jax.ShapeDtypeStruct(value.shape, value.dtype) for name, value in results.items()},
            largest_state=max((array.size for array in state), default=1),
            state_bytes=sum(array.size * array.dtype.itemsize for array in state),
            largest_array=max(
                [1, *(size for trace in (starting, playing, finishing) for size in _sizes(trace))]
            ),
            work=max(1, work),
            shareable=shareable / max(1, work),
        )

    def _wants(self, when: str) -> bool:
        return any(result.when == when for result in self.described.values())

    def _measure(self, model: Model, when: str, *arguments: Any) -> Results:
        wanted = [name for name, result in self.described.items() if result.when == when]
        return {name: jnp.asarray(getattr(model, name)(*arguments)) for name in wanted}

    def _start(self, fields: Any, key: Array) -> tuple[Carried, Results]:
        model = self.program.model_with(*fields)
        state = jax.tree.map(jnp.asarray, model.init(key))
        first_info, firsts = None, {}
        if self._wants("against_first") or self._wants("first_true"):
            after, info = model.step(state, key)  # for their shapes alone
            first_info = jax.tree.map(jnp.zeros_like, info) if self._wants("against_first") else None
            for name, holds in self._measure(model, "first_true", after, info).items():
                if holds.dtype != bool:
                    raise InputError(f"result {name} must return a condition; got {holds.dtype}")
                firsts[name] = jnp.full(holds.shape, jnp.nan, jnp.float32)
        return Carried(state, first_info, firsts), self._measure(model, "every_state", state)

    def _play(self, fields: Any, old: Carried, key: Array, number: Array) -> tuple[Carried, Results]:
        """`key` is for all rounds, and `number` counts those before this one."""
        model = self.program.model_with(*fields)
        # The same as `split(key, rounds)[number]`, without holding every round's key.
        state, info = model.step(old.state, jax.random.fold_in(key, number))
        seen = self._measure(model, "every_round", state, info) | self._measure(model, "every_state", state)
        first_info = None
        if self._wants("against_first"):
            first_info = jax.tree.map(functools.partial(jnp.where, number == 0), info, old.first_info)
            seen |= self._measure(model, "against_first", first_info, info)
        firsts = {
            name: jnp.where(
                holds & jnp.isnan(old.firsts[name]), (number + 1).astype(jnp.float32), old.firsts[name]
            )
            for name, holds in self._measure(model, "first_true", state, info).items()
        }
        return Carried(state, first_info, firsts), seen

    def _finish(self, fields: Any, before: Any, end: Carried) -> Results:
        model = self.program.model_with(*fields)
        at_end = self._measure(model, "end", end.state) | self._measure(
            model, "last_round", before, end.state
        )
        return at_end | end.firsts

    def _converged(self, fields: Any, before: Any, state: Any) -> Array:
        return self.program.model_with(*fields).converged(before, state)


@functools.lru_cache(maxsize=64)
def run_of(program: Program) -> Run:
    with fixed_settings():
        return Run(program)


@functools.lru_cache(maxsize=1024)
def shapes_of(program: Program) -> Shapes:
    """Trace one run, without computing it."""
    return run_of(program).shapes


def _traced_once(function: Callable[..., Any]) -> Callable[..., Any]:
    return jax.jit(rewritten(function))


def _check_alike(model: str, first: Any, later: Any) -> None:
    def described(state: Any) -> list[str]:
        leaves = jax.tree.leaves_with_path(state)
        return [
            f"state{jax.tree_util.keystr(path)} as {leaf.dtype}{list(leaf.shape)}" for path, leaf in leaves
        ]

    for given, returned in itertools.zip_longest(
        described(first), described(later), fillvalue="nothing more"
    ):
        if given != returned:
            raise InputError(f"{model}.init gives {given}, but step returns {returned}")


def _sizes(trace: Trace) -> Iterator[int]:
    for operation in trace.operations:
        if operation.outputs and operation.name not in ("broadcast_in_dim", "iota"):
            yield math.prod(operation.shape)
        for body in operation.bodies():
            yield from _sizes(body)


def _work(trace: Trace, needed: set[int], own: set[int]) -> tuple[int, int]:
    """The work for the needed values, and how much of it depends on none of a run's `own` values."""
    total = shareable = 0
    for operation in trace.operations:
        if needed.isdisjoint(operation.outputs):
            continue
        inner = sum(_work(body, body.sources(body.outputs), set())[0] for body in operation.bodies())
        size = max(math.prod(trace.types[number].shape) for number in operation.outputs)
        if operation.name.startswith(("reduce", "arg", "dot")):
            size = max(math.prod(trace.types[number].shape) for number in operation.inputs)
        work = size * _COSTS.get(operation.name, 1) + inner * operation.params.get("length", 1)
        total += work
        if own.isdisjoint(operation.inputs):
            shareable += work
        else:
            own = own | {*operation.outputs}
    return total, shareable
