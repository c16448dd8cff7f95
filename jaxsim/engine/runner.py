"""The one compiled program behind every sweep: a chunk of runs, from first state to results.

A chunk is rows × lanes. A row has one key, and its lanes are cells that use it. Whatever a model draws
from the key alone is thus drawn once a row.
"""

import contextlib
import copy
import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.checks import check_seed, whole_number
from jaxsim.engine.lanes import vmap_last
from jaxsim.models.base import Model

EXTRA_ROUNDS = 10  # a run that has not converged goes on in blocks of this many


def run_key(seed: int, replication: int, point: int | None = None) -> Array:
    """Return the key of one run of a sweep, to repeat it with `init` and `step`.

    Split it in two: the first half goes to `init`, and the second is split into one key a round. Give
    `point`, the run's position in the flattened design, if the sweep had `shared_draws=False`.
    """
    root = np.array(
        [0 if point is None else whole_number("point", point, 0, 2**31 - 1) + 1, check_seed(seed)]
    )
    return _key(root.astype(np.uint32), np.uint32(whole_number("replication", replication, 0, 2**31 - 1)))


def _key(root: Any, replication: Any) -> Array:
    return jax.random.fold_in(jax.random.wrap_key_data(root, impl="threefry2x32"), replication)


@contextlib.contextmanager
def fixed_settings() -> Iterator[None]:
    """Override, in this thread, the JAX settings that would change a run's numbers."""
    with jax.enable_x64(False), jax.threefry_partitionable(True), jax.default_prng_impl("threefry2x32"):
        yield


def with_values(model: Model, values: dict[str, Any]) -> Model:
    """`dataclasses.replace` without the checks, for values that have had them."""
    changed = copy.copy(model)
    for name, value in values.items():
        object.__setattr__(changed, name, value)
    return changed


def last_round(model: Any) -> int:
    return getattr(model, "max_rounds", None) or model.rounds


class Program(NamedTuple):
    """Everything about a model that a compilation depends on. It hashes, so it keys the caches."""

    structure: Any  # of the model as a pytree, which includes its class and static fields
    leaves: tuple[jax.ShapeDtypeStruct, ...]
    results: tuple[str, ...]

    @classmethod
    def of(cls, model: Model, results: tuple[str, ...]) -> "Program":
        leaves, structure = jax.tree.flatten(model)
        with fixed_settings():
            types = [jax.typeof(leaf) for leaf in leaves]
        return cls(structure, tuple(jax.ShapeDtypeStruct(kind.shape, kind.dtype) for kind in types), results)

    @property
    def model(self) -> Any:
        """The model, with shapes in place of its numbers."""
        return jax.tree.unflatten(self.structure, self.leaves)

    def inputs(self, rows: int, lanes: int) -> tuple[Any, ...]:
        """The shapes of `run_chunk`'s array arguments."""
        per_run, shared = split_fields(self.model, self.results)
        stacked = {
            name: jax.ShapeDtypeStruct((rows, *v.shape, lanes), v.dtype) for name, v in per_run.items()
        }
        return stacked, shared, jax.ShapeDtypeStruct((rows, 3), np.uint32)


def static_fields(model: Model, results: tuple[str, ...]) -> frozenset[str]:
    """The fields that need a compilation for each of their values."""
    return frozenset(name for name, parameter in model.parameters().items() if parameter.static)


def split_fields(model: Model, results: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the traced fields that may differ between runs, and those that all runs share."""
    per_run: dict[str, Any] = {}
    shared: dict[str, Any] = {}
    for name, parameter in model.parameters().items():
        if not parameter.static and (value := getattr(model, name)) is not None:
            (shared if parameter.kind == "data" else per_run)[name] = value
    return per_run, shared


class Shapes(NamedTuple):
    results: dict[str, jax.ShapeDtypeStruct]  # of one run
    largest_state: int  # elements in the state's largest array
    state_bytes: int

    @property
    def result_bytes(self) -> int:
        return sum(result.size * result.dtype.itemsize for result in self.results.values())


@functools.lru_cache(maxsize=1024)
def shapes_of(program: Program) -> Shapes:
    """Trace one run, without computing it."""
    with fixed_settings():
        state = jax.eval_shape(lambda model: model.init(jax.random.key(0)), program.model)
        chunk = jax.eval_shape(functools.partial(run_chunk, program, 1), *program.inputs(1, 1))
    results = {name: jax.ShapeDtypeStruct(value.shape[2:], value.dtype) for name, value in chunk.items()}
    arrays = jax.tree.leaves(state)
    largest = max((array.size for array in arrays), default=1)
    return Shapes(results, largest, sum(array.size * array.dtype.itemsize for array in arrays))


@functools.lru_cache(maxsize=256)
def compile_chunk(program: Program, rows: int, lanes: int, device: Any) -> Callable[..., dict[str, Array]]:
    """Return a function of `run_chunk`'s arrays and of an event, which asks a long call to give up."""
    placement = jax.sharding.make_single_device_sharding(device)
    function = jax.jit(
        functools.partial(run_chunk, program, lanes), in_shardings=placement, out_shardings=placement
    )
    with fixed_settings():
        lowered = function.lower(*program.inputs(rows, lanes))
        compiled = lowered.compile(_cpu_options(lowered) if device.platform == "cpu" else None)
    return lambda per_run, shared, identities, stop: compiled(per_run, shared, identities)


def _cpu_options(lowered: jax.stages.Lowered) -> dict[str, Any]:
    skipped = [
        "cpu-parallel-task-assigner"
    ]  # it would split kernels over cores that our threads already fill
    # JAX 0.10 drops `optimization_barrier` before it has had its effect, unless this pass is skipped. But it
    # cannot then compile one in a loop that touches less than 1 KiB, where barriers gain nothing anyway.
    barriers = re.findall(r"optimization_barrier .*?tensor<((?:\d+x)*)", lowered.as_text())
    if all(math.prod(map(int, shape.split("x")[:-1])) >= 256 for shape in barriers):
        skipped.append("cse_barrier_expander")
    return {"xla_cpu_prefer_vector_width": 512, "xla_disable_hlo_passes": ",".join(skipped)}


class _Progress(NamedTuple):
    played: Array
    before: Any  # the states before the last round played
    state: Any
    records: dict[str, Array]  # [round, rows, …, lanes]


def run_chunk(
    program: Program, lanes: int, per_run: dict[str, Array], shared: dict[str, Any], identities: Array
) -> dict[str, Array]:
    """Return each result as [rows, lanes, …].

    `per_run` holds arrays [rows, …, lanes]. `identities` is uint32[rows, 3]: a root key and a replication.
    """
    model = program.model
    described = {name: model.results()[name] for name in program.results}

    def each_run(function: Callable[..., Any], *arguments: Any, keys: Array | None = None) -> Any:
        """Call function(model, *arguments[, key]) for every run of the chunk."""

        def one_run(mapped: Any, unmapped: Any) -> Any:
            (values, arguments), (data, key) = mapped, unmapped
            return function(with_values(model, values | data), *arguments, *([] if key is None else [key]))

        return jax.vmap(lambda mapped, key: vmap_last(one_run, mapped, (shared, key), lanes))(
            (per_run, arguments), keys
        )

    def measure(model: Model, when: str, *arguments: Any) -> dict[str, Array]:
        wanted = [name for name, result in described.items() if result.when == when]
        return {name: jnp.asarray(getattr(model, name)(*arguments)) for name in wanted}

    def step(model: Model, state: Any, key: Array) -> tuple[Any, dict[str, Array]]:
        state, info = model.step(state, key)
        return state, measure(model, "every_round", state, info) | measure(model, "every_state", state)

    keys = jax.vmap(lambda identity: jax.random.split(_key(identity[:2], identity[2])))(identities)
    first = each_run(lambda model, key: model.init(key), keys=keys[:, 0])

    @jax.jit  # so that it is traced once, for its shapes and for the loop
    def play_round(state: Any, number: Array) -> tuple[Any, dict[str, Array]]:
        # The same as `split(key, rounds)[number]`, without holding every round's key.
        return each_run(step, state, keys=jax.vmap(jax.random.fold_in, (0, None))(keys[:, 1], number))

    def advance(progress: _Progress, stop: Array) -> tuple[_Progress, None]:
        def body(number: Array, carry: tuple[Any, dict[str, Array]]) -> tuple[Any, dict[str, Array]]:
            state, seen = play_round(carry[0], number)
            return state, {
                name: lax.dynamic_update_index_in_dim(carry[1][name], seen[name], number, 0) for name in seen
            }

        state, records = lax.fori_loop(progress.played, stop, body, (progress.state, progress.records))
        return _Progress(stop, progress.state, state, records), None

    def play_to(progress: _Progress, stop: Array) -> _Progress:
        # Two stretches, the second of one round: `before` then costs one copy, not one in every round.
        return lax.scan(advance, progress, jnp.stack([stop - 1, stop]))[0]

    _, seen = jax.eval_shape(play_round, first, jnp.int32(0))
    blank = {name: jnp.zeros((last_round(model), *value.shape), value.dtype) for name, value in seen.items()}
    progress = _Progress(jnp.int32(0), first, first, blank)
    if getattr(model, "max_rounds", None) is None:
        progress, results = play_to(progress, jnp.int32(model.rounds)), {}
    else:
        progress, rounds_run = _until_converged(model, progress, play_to, each_run, (len(identities), lanes))
        results = {"rounds_run": rounds_run}

    results |= each_run(
        lambda model, before, state: (
            measure(model, "end", state) | measure(model, "last_round", before, state)
        ),
        progress.before,
        progress.state,
    )
    starts = each_run(lambda model, state: measure(model, "every_state", state), first)
    for name, record in progress.records.items():
        whole = jnp.concatenate([starts[name][None], record]) if name in starts else record
        results[name] = jnp.moveaxis(whole, 0, 1)
    return {name: jnp.moveaxis(value, -1, 1) for name, value in results.items()}


def _until_converged(
    model: Any,
    start: _Progress,
    play_to: Callable[..., _Progress],
    each_run: Callable[..., Any],
    shape: tuple[int, int],
) -> tuple[_Progress, Array]:
    """Play `rounds`, then blocks while any run needs them. A run that has converged keeps its state."""

    def keep(_: Model, going: Array, new: Any, old: Any) -> Any:
        return jax.tree.map(functools.partial(lax.select, going), new, old)

    def block(carry: tuple[_Progress, Array, Array, Array]) -> tuple[_Progress, Array, Array, Array]:
        old, stop, going, rounds_run = carry
        new = play_to(old, stop)
        before, state = each_run(keep, going, (new.before, new.state), (old.before, old.state))
        converged = each_run(lambda model, before, state: model.converged(before, state), before, state)
        kept = new._replace(before=before, state=state)
        return kept, stop + EXTRA_ROUNDS, going & ~converged, jnp.where(going, stop, rounds_run)

    carry = (start, jnp.int32(model.rounds), jnp.ones(shape, bool), jnp.zeros(shape, jnp.int32))
    end, _, _, rounds_run = lax.while_loop(lambda c: c[2].any() & (c[1] <= model.max_rounds), block, carry)

    def blank_after_end(_: Model, record: Array, rounds: Array) -> Array:
        return jnp.where(
            lax.broadcasted_iota(jnp.int32, record.shape, 0) < rounds, record.astype(float), jnp.nan
        )

    records = {
        name: jnp.moveaxis(each_run(blank_after_end, jnp.moveaxis(record, 0, 1), rounds_run), 1, 0)
        for name, record in end.records.items()
    }
    return end._replace(records=records), rounds_run
