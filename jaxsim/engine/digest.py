"""A digest of what runs compute: the traced program, its constants, and the model's data.

It is the same in every process with the same JAX, whatever the code's comments, files and local names.
"""

import dataclasses
import functools
import hashlib
import re
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax.extend import core

from jaxsim.engine import Program, fixed_settings, run_chunk, split_fields
from jaxsim.models.base import Model

_ONLY_FOR_MESSAGES = frozenset({"name", "debug_info", "name_and_src_info", "origin"})


def digest(models: Iterable[Model], results: tuple[str, ...]) -> str:
    """Cover all that decides these models' results, except for a run's key and its traced numbers."""
    traced = functools.cache(_trace)
    parts = [
        (traced(Program.of(model, results)), _hash(jax.tree.leaves(split_fields(model)[1])))
        for model in models
    ]
    return _hash(parts)


def _trace(program: Program) -> str:
    with fixed_settings(), jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        trace = jax.make_jaxpr(functools.partial(run_chunk, program, 1), return_shape=True)
        closed, results = trace(*program.inputs(1, 1))
    return _hash([closed, sorted(results)])


def _hash(value: Any) -> str:
    summed = hashlib.sha256()
    for word in _words(value):
        data = word.encode() if isinstance(word, str) else word
        summed.update(b"%d:%b" % (len(data), data))
    return summed.hexdigest()


def _words(value: Any) -> Iterator[str | bytes]:
    """Spell a value out. A program's printed form would not do: it has names, and omits large constants."""
    if isinstance(value, core.Jaxpr | core.ClosedJaxpr):
        yield from _program_words(value)
    elif isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        yield from _words(jax.random.key_data(value))
    elif hasattr(value, "__array__") and not isinstance(value, type):
        array = np.asarray(value)
        yield f"{array.dtype.name}{array.shape}"
        yield repr(array.tolist()) if array.dtype == object else array.tobytes()
    elif isinstance(value, Mapping):
        yield from _words([(key, value[key]) for key in sorted(value) if key not in _ONLY_FOR_MESSAGES])
    elif isinstance(value, set | frozenset):
        yield from sorted(map(_hash, value))
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items"
        for item in value:
            yield from _words(item)
    elif isinstance(value, types.CodeType):
        yield from _words([value.co_code.hex(), value.co_names, value.co_consts])
    elif isinstance(value, type):
        yield value.__name__
    elif callable(value):
        yield "function"  # a rule for gradients or batches, whose effect on a run is in the program itself
    elif dataclasses.is_dataclass(value):
        yield from _words({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    else:
        yield re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _program_words(program: Any) -> Iterator[str | bytes]:
    jaxpr = getattr(program, "jaxpr", program)
    numbers: dict[Any, int] = {}

    def numbered(atoms: Iterable[Any]) -> list[Any]:
        return [
            np.asarray(atom.val, getattr(atom.aval, "dtype", None))
            if isinstance(atom, core.Literal)
            else f"{numbers.setdefault(atom, len(numbers))} {atom.aval.str_short()}"
            for atom in atoms
        ]

    yield from _words([list(getattr(program, "consts", ())), numbered([*jaxpr.constvars, *jaxpr.invars])])
    for step in jaxpr.eqns:
        yield from _words([step.primitive.name, numbered(step.invars), numbered(step.outvars), step.params])
        if step.primitive.name in ("pure_callback", "io_callback"):
            yield from _words(_python_code(step.params["callback"].callback_func))
    yield from _words(numbered(jaxpr.outvars))


def _python_code(function: Any) -> Any:
    """A callback is not traced, so its own instructions, and the values that they name, stand for it."""
    if isinstance(function, functools.partial):
        return [_python_code(function.func), function.args, function.keywords]
    if not hasattr(function, "__code__"):
        return getattr(function, "__name__", type(function).__name__)
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    values = [value for value in (*named, *enclosed) if isinstance(value, int | float | np.ndarray)]
    return [function.__code__, function.__defaults__, values]
