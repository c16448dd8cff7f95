"""One run: how it starts, plays a round and ends, each traced once for every way of batching it."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.engine import costs
from jaxsim.engine.keys import key_of
from jaxsim.engine.program import Program, fixed_settings, last_round, split_fields
from jaxsim.errors import InputError
from jaxsim.models.base import Model
from jaxsim.population.rewriting import rewritten
from jaxsim.tracing import Trace

Results = dict[str, Array]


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
        self.start, self.finish = _traced_once(self._start), _traced_once(self._finish)
        self.converged, self._whole_round = _traced_once(self._converged), _traced_once(self._play)

        fields, key = split_fields(model), jax.eval_shape(key_of, np.zeros(3, np.uint32))
        number = jax.ShapeDtypeStruct((), np.int32)
        starting, (carried, _) = Trace.of(self.start, fields, key)
        playing, (played, self.seen) = Trace.of(self._whole_round, fields, carried, key, number)
        _check_alike(type(model).__name__, carried.state, played.state)
        finishing, results = Trace.of(self.finish, fields, carried.state, carried)

        state, offset = jax.tree.leaves(carried.state), len(jax.tree.leaves(fields))
        carried_inputs = playing.inputs[offset:-2]
        at_end = finishing.sources(finishing.outputs)
        ends = [nth % len(state) for nth in range(2 * len(state)) if finishing.inputs[offset + nth] in at_end]
        first_wanted = 0 if model.max_rounds else len(state)  # `converged` may read any part
        self._live, needed = _live(
            playing, carried_inputs, {*ends, *range(first_wanted, len(carried_inputs))}
        )

        for name, seen in self.seen.items():
            rounds = last_round(model) + (self.described[name].when == "every_state")
            dtype = np.float32 if model.max_rounds else seen.dtype
            results[name] = jax.ShapeDtypeStruct((rounds, *seen.shape), dtype)
        if model.max_rounds:
            results["rounds_run"] = number
        own = {*playing.inputs[: len(jax.tree.leaves(fields[0]))], *carried_inputs}
        work, shareable = costs.work(playing, needed, own)
        self.shapes = Shapes(
            results={name: jax.ShapeDtypeStruct(value.shape, value.dtype) for name, value in results.items()},
            largest_state=max((array.size for array in state), default=1),
            state_bytes=sum(array.size * array.dtype.itemsize for array in state),
            largest_array=max(map(costs.largest_array, (starting, playing, finishing))),
            work=max(1, work),
            shareable=shareable / max(1, work),
        )

    def play(self, fields: Any, old: Carried, key: Array, number: Array) -> tuple[Carried, Results]:
        """Play one round. The parts of the state that no result depends on are left as they are."""
        new, seen = self._whole_round(fields, old, key, number)
        leaves = enumerate(zip(jax.tree.leaves(new), jax.tree.leaves(old), strict=True))
        kept = [later if nth in self._live else earlier for nth, (later, earlier) in leaves]
        return jax.tree.unflatten(jax.tree.structure(old), kept), seen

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


def _live(playing: Trace, carried: list[int], wanted: set[int]) -> tuple[set[int], set[int]]:
    """The carried arrays that the wanted ones and the records depend on, and all values that they need."""
    while True:
        needed = playing.sources(
            [*(playing.outputs[nth] for nth in wanted), *playing.outputs[len(carried) :]]
        )
        if (more := {nth for nth, number in enumerate(carried) if number in needed}) <= wanted:
            return wanted, needed
        wanted = wanted | more
