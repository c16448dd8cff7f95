"""The one loop behind every sweep: a chunk of runs, from first state to results.

A chunk is rows × lanes. A row has one key, and its lanes are points that use it. Whatever a model draws
from the key alone is thus drawn once a row.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint

from jaxsim.draws.storing import SMALL
from jaxsim.engine.keys import key_of
from jaxsim.engine.lanes import vmap_last
from jaxsim.engine.program import Program, last_round
from jaxsim.engine.run import Carried, Results, run_of
from jaxsim.population.rewriting import rewritten

EXTRA_ROUNDS = 10  # a run that has not converged goes on in blocks of this many

Inputs = tuple[dict[str, Array], dict[str, Any], Array]


class Progress(NamedTuple):
    played: Array
    carried: Carried
    before: Any  # the states before the last stretch of rounds
    records: Results  # [round, …]
    rounds_run: Array | None  # with `max_rounds`: 0 while a run goes on


class Loop:
    """`start`, `advance` and `finish` take a chunk's inputs: `per_run`, `shared` and `identities`.

    `per_run` holds arrays [rows, …, lanes], and `identities` is uint32[rows, 3]. The rows are batched in
    one of three ways: as the lanes of a single row, as a first axis, or one after another.
    """

    def __init__(self, program: Program, rows: int, lanes: int, on_cpu: bool) -> None:
        self.model, self.run, self.on_cpu = program.model, run_of(program), on_cpu
        self.rows_as_lanes = lanes == 1 < rows and self.run.shapes.largest_state <= SMALL
        self.rows_first = not on_cpu and not self.rows_as_lanes and rows > 1
        self.lanes = rows if self.rows_as_lanes else lanes
        self.rows = rows
        extra = (last_round(self.model) - self.model.rounds) // EXTRA_ROUNDS
        self.end = self.model.rounds + extra * EXTRA_ROUNDS

    def whole(self, inputs: Inputs) -> Results:
        """Return each result as [rows, lanes, …]."""
        return self._gathered(
            self._in_turn(lambda row: self._finish(row, self._advance(row, self._start(row))), inputs)
        )

    def start(self, inputs: Inputs) -> Progress:
        return self._in_turn(self._start, inputs)

    def advance(self, inputs: Inputs, progress: Progress, limit: Array) -> Progress:
        """Play on, up to round `limit`."""
        return self._in_turn(functools.partial(self._advance, limit=limit), inputs, progress)

    def finish(self, inputs: Inputs, progress: Progress) -> Results:
        return self._gathered(self._in_turn(self._finish, inputs, progress))

    def _in_turn(self, function: Callable[..., Any], inputs: Inputs, *more: Any) -> Any:
        """Call the function for each batch of rows. What it takes and returns gains a first axis."""
        per_run, shared, identities = inputs
        if self.rows_as_lanes:
            per_run, identities = jax.tree.map(lambda v: jnp.swapaxes(v, 0, -1), per_run), identities.T[None]
        elif self.lanes == 1:
            per_run = jax.tree.map(lambda values: values[..., 0], per_run)
        if self.rows_first:
            per_run, identities = jax.tree.map(lambda values: values[None], (per_run, identities))

        def one(batch: Any) -> Any:
            per_run, identities, *more = batch
            split = rewritten(lambda identity: jax.random.key_data(jax.random.split(key_of(identity))))
            split = jax.vmap(split, -1, -1) if self.rows_as_lanes else split
            return function(
                (per_run, shared, (jax.vmap(split) if self.rows_first else split)(identities)), *more
            )

        if len(identities) > 1:
            return lax.map(one, (per_run, identities, *more))
        return jax.tree.map(
            lambda x: x[None], one(jax.tree.map(lambda x: x[0], (per_run, identities, *more)))
        )

    def _gathered(self, results: Results) -> Results:
        def arranged(values: Array) -> Array:
            if self.rows_as_lanes:
                return jnp.moveaxis(values, -1, 0)
            values = values[0] if self.rows_first else values
            return jnp.moveaxis(values, -1, 1) if self.lanes > 1 else values[:, None]

        return jax.tree.map(arranged, results)

    def _each_run(self, function: Callable[..., Any], row: Inputs, *arguments: Any) -> Any:
        """Call function(fields, keys, *arguments) for each run. The keys are for `init` and the rounds."""
        per_run, shared, keys = row

        def one_run(own: Any, common: Any) -> Any:
            (values, arguments, own_keys), (data, common_keys) = own, common
            words = common_keys if own_keys is None else own_keys
            keys = [jax.random.wrap_key_data(words[half], impl="threefry2x32") for half in (0, 1)]
            return function((values, data), keys, *arguments)

        def one_row(values: Any, arguments: Any, keys: Array) -> Any:
            own = (values, arguments, keys if self.rows_as_lanes else None)
            common = (shared, None if self.rows_as_lanes else keys)
            return vmap_last(one_run, own, common, self.lanes) if self.lanes > 1 else one_run(own, common)

        return (jax.vmap(one_row) if self.rows_first else one_row)(per_run, arguments, keys)

    def _start(self, row: Inputs) -> Progress:
        def start(fields: Any, keys: list[Array]) -> tuple[Carried, Results, Array]:
            return *self.run.start(fields, keys[0]), jnp.int32(0)

        carried, starts, zeros = self._each_run(start, row)
        records = {}
        for name, seen in self.run.seen.items():
            shape = (*zeros.shape[: self.rows_first], *seen.shape, *zeros.shape[self.rows_first :])
            records[name] = jnp.zeros((self.run.shapes.results[name].shape[0], *shape), seen.dtype)
            if name in starts:
                records[name] = records[name].at[0].set(starts[name])
        before = carried.state if self.run.needs_before else None
        return Progress(jnp.int32(0), carried, before, records, zeros if self.model.max_rounds else None)

    def _stretch(self, row: Inputs, progress: Progress, first: Any, stop: Any) -> Progress:
        """Play the rounds from `first` up to `stop`, counted from 0."""

        def play_round(number: Array, old: tuple[Carried, Results]) -> tuple[Carried, Results]:
            carried, seen = self._each_run(
                lambda fields, keys, carried: self.run.play(fields, carried, keys[1], number), row, old[0]
            )
            records = {
                name: lax.dynamic_update_index_in_dim(
                    record,
                    seen[name],
                    number + len(record) - last_round(self.model),
                    0,
                    allow_negative_indices=False,
                )
                for name, record in old[1].items()
            }
            return (carried, records) if self.on_cpu else jax.tree.map(_as_written, (carried, records))

        carried, records = lax.fori_loop(first, stop, play_round, (progress.carried, progress.records))
        before = progress.carried.state if self.run.needs_before else None
        return progress._replace(played=jnp.int32(stop), carried=carried, before=before, records=records)

    def _advance(self, row: Inputs, progress: Progress, limit: Array | None = None) -> Progress:
        """A round whose `before` is needed is a stretch of its own, so that the others copy no state."""
        rounds, tests = self.model.rounds, self.model.max_rounds is not None
        if limit is None and not tests and not self.run.needs_before:
            return self._stretch(row, progress, 0, rounds)
        if (
            limit is None and not tests and not self.on_cpu
        ):  # a GPU waits for the host unless it knows the trips
            return self._stretch(row, self._stretch(row, progress, 0, rounds - 1), rounds - 1, rounds)
        limit = jnp.minimum(self.end if limit is None else limit, self.end)

        def goes_on(progress: Progress) -> Array:
            return (progress.played < limit) & (
                progress.rounds_run is None or (progress.rounds_run == 0).any()
            )

        def stretch(old: Progress) -> Progress:
            goal = rounds + jnp.maximum(0, (old.played - rounds) // EXTRA_ROUNDS + 1) * EXTRA_ROUNDS
            stop = jnp.minimum(limit, jnp.where(old.played < goal - 1, goal - 1, goal))
            new = self._stretch(row, old, old.played, stop)
            return self._tested(row, old, new, stop == goal) if tests else new

        return lax.while_loop(goes_on, stretch, progress)

    def _tested(self, row: Inputs, old: Progress, new: Progress, is_due: Array) -> Progress:
        """A run that had stopped keeps its state. Another stops if a test is due and it has converged."""

        def test(fields: Any, _: Any, rounds_run: Array, now: Any, earlier: Any) -> tuple[Any, ...]:
            carried, before = jax.tree.map(functools.partial(lax.select, rounds_run == 0), now, earlier)
            has_converged = is_due & self.run.converged(fields, before, carried.state)
            stops = (rounds_run == 0) & (has_converged | (new.played == self.end))
            return carried, before, jnp.where(stops, new.played, rounds_run)

        states = [(progress.carried, progress.before) for progress in (new, old)]
        carried, before, rounds_run = self._each_run(test, row, old.rounds_run, *states)
        return new._replace(carried=carried, before=before, rounds_run=rounds_run)

    def _finish(self, row: Inputs, progress: Progress) -> Results:
        def finish(
            fields: Any, _: Any, before: Any, carried: Carried, records: Results, played: Any
        ) -> Results:
            results = self.run.finish(fields, carried.state if before is None else before, carried)
            if played is None:
                return results | records
            for name, record in records.items():
                number = (
                    lax.broadcasted_iota(jnp.int32, record.shape, 0)
                    + 1
                    + last_round(self.model)
                    - len(record)
                )
                results[name] = jnp.where(number <= played, record.astype(jnp.float32), jnp.nan)
            return results | {"rounds_run": played}

        records = {
            name: jnp.moveaxis(record, 0, self.rows_first) for name, record in progress.records.items()
        }
        return self._each_run(finish, row, progress.before, progress.carried, records, progress.rounds_run)


def _as_written(values: Array) -> Array:
    """XLA would lay a GPU's arrays out anew, and then transpose them in every round."""
    if values.ndim < 2 or jnp.issubdtype(values.dtype, jax.dtypes.prng_key):
        return values
    return with_layout_constraint(values, Layout(tuple(range(values.ndim))))


def run_chunk(program: Program, lanes: int, *inputs: Any, on_cpu: bool = True) -> Results:
    """Return each result as [rows, lanes, …], from the three arrays that `Program.inputs` describes."""
    return Loop(program, len(inputs[2]), lanes, on_cpu).whole(inputs)
