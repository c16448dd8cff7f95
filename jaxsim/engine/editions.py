"""Noticing that a model's code has changed in a running process, as it does in a notebook.

JAX would go on with the program that it first traced, and so with the old rules.
"""

import functools
import inspect
import types
import zlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

_LIBRARIES = ("jaxsim", "jax", "jaxlib", "numpy", "scipy", "builtins")  # what these refer to stays as it is
_known: dict[type, tuple[int, list[Any]]] = {}


def edition(kind: type) -> int:
    """Count the changes to a class's methods, and to the functions and values that they refer to."""
    found = list(_contents(kind, frozenset(), {}))
    number, known = _known.setdefault(kind, (0, found))
    if found != known:
        jax.clear_caches()  # a jitted `step` holds the rules that it called
        _known[kind] = number + 1, found
    return _known[kind][0]


def _contents(value: Any, names: frozenset[str], seen: dict[Any, Any]) -> Iterator[Any]:
    """`names` are those that the referring code uses, and so the attributes that it may read."""
    if isinstance(value, int | float | str | np.generic | None):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield value.shape, zlib.crc32(value.tobytes())
    elif isinstance(value, jax.Array):
        yield _Identity(value)
    else:
        if isinstance(value := _unwrapped(value), types.FunctionType):
            yield value.__code__
            names = frozenset(_names(value.__code__))
        if (visit := (id(value), None if isinstance(value, type) else names)) not in seen:
            seen[visit] = value  # held, so that its id is not used again
            for part in _parts(value, names):
                yield from _contents(part, names, seen)


def _parts(value: Any, names: frozenset[str]) -> list[Any]:
    if isinstance(value, tuple | list | dict):
        return list(value.items() if isinstance(value, dict) else value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type):
        members = [member for base in value.__mro__ for member in vars(base).items()]
        return [member for name, member in members if not name.startswith("__")]
    home = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    if str(home).partition(".")[0] in _LIBRARIES:
        return []
    if isinstance(value, types.FunctionType):
        own = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
        return [value.__defaults__, *own, *(value.__globals__.get(name) for name in sorted(names))]
    # A module, or an object that holds settings.
    return [getattr(value, "__dict__", {}).get(name) for name in sorted(names)]


def _unwrapped(value: Any) -> Any:
    if isinstance(value, property | classmethod | staticmethod):
        value = value.fget if isinstance(value, property) else value.__func__
    return value if isinstance(value, type) or not callable(value) else inspect.unwrap(value)


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner)


class _Identity:
    """An array that cannot change equals itself alone."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.array is self.array
