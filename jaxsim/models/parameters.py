"""How a model declares its fields, and how their values are checked."""

import dataclasses
import inspect
import math
import numbers
import sys
import types
import typing
from collections.abc import Callable
from typing import Any, Literal

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxsim.errors import InputError

# number: a traced float. weights: a traced vector. data: traced arrays that all runs of a sweep share.
# count, flag, setting: static, so each value compiles anew.
Kind = Literal["number", "weights", "data", "count", "flag", "setting"]

# Sums and products of values in this range stay far from float32's overflow and underflow.
LARGEST, SMALLEST = 1e15, 1e-15


@dataclasses.dataclass(frozen=True)
class Parameter:
    """What is known about one field of a model."""

    kind: Kind
    meaning: str = ""
    low: float = -math.inf
    high: float = math.inf
    allow_inf: bool = False
    optional: bool = False
    convert: Callable[[Any], Any] | None = None
    traceable: bool = False  # a count that sets no shape, so that it may be traced or an array after all

    @property
    def static(self) -> bool:
        return self.kind in ("count", "flag", "setting")

    @property
    def scalar(self) -> bool:
        return self.kind in ("number", "count", "flag")

    @property
    def allowed(self) -> str:
        """The valid values in words, or nothing where `meaning` has to give them."""
        if self.kind == "flag":
            return "true or false"
        if self.kind == "count":
            return f"a whole number from {max(self.low, -LARGEST):,.0f} to {min(self.high, LARGEST):,.0f}"
        if self.kind in ("number", "weights"):
            span = f"from {max(self.low, -LARGEST):g} to {min(self.high, LARGEST):g}"
            return span + (", or inf" if self.allow_inf else "")
        return ""

    def checked(self, name: str, value: Any) -> Any:
        """Return the value in its standard type, or refuse it. Traced values pass unchecked."""
        if value is None and self.optional:
            return None
        if self.convert:
            return self.convert(value)
        if self.traceable and is_traced(value):
            return jax.numpy.asarray(value, np.int32)
        if self.traceable and isinstance(value, np.ndarray | jax.Array) and value.dtype.kind in "iuf":
            if not (valid := self.fits(value := np.asarray(value))).all():
                raise self.refusal(name, value[~valid].flat[0])
            return value.astype(np.int32) if value.ndim else int(value)
        if self.static and is_traced(value):
            raise InputError(f"{name} sets shapes or structure, so it cannot be traced; pass a Python value")
        if self.kind in ("number", "weights"):
            return self._checked_floats(name, value)
        if self.kind in ("flag", "count"):
            is_flag = isinstance(value, bool | np.bool_)
            is_number = self.kind == "flag" if is_flag else isinstance(value, numbers.Real)
            if not is_number or not self.fits(value):
                raise self.refusal(name, value)
            return bool(value) if self.kind == "flag" else int(value)
        return value

    def _checked_floats(self, name: str, value: Any) -> Any:
        if is_traced(value):
            return jax.numpy.asarray(value)
        array = np.asarray(value)
        if array.dtype.kind not in "iuf" and not isinstance(value, numbers.Real):
            raise InputError(f"{name} must be numeric, {self.allowed}; got {value!r}".replace("\n", ""))
        array = array.astype(float)
        if not (valid := self.fits(array)).all():
            raise self.refusal(name, array[~valid].flat[0])
        if array.ndim == 0:
            return float(array)
        return tuple(array.tolist()) if self.kind == "weights" and array.ndim == 1 else array

    def fits(self, value: Any) -> Any:
        """Whether a number is allowed, or which of an array's are."""
        if self.kind == "flag":
            return (value == 0) | (value == 1)
        finite = (value >= max(self.low, -LARGEST)) & (value <= min(self.high, LARGEST))
        if self.kind == "count":
            with np.errstate(invalid="ignore"):
                return finite & (value % 1 == 0)
        return finite | (self.allow_inf & (value == math.inf))

    def refusal(self, name: str, value: Any) -> InputError:
        shown = f"{value:.10g}" if isinstance(value, float) else str(value)
        return InputError(f"{name} must be {self.allowed}; got {shown}")


def parameter(default: Any, meaning: str = "", *, kind: Kind | None = None, **limits: Any) -> Any:
    """Declare a model's field with its meaning and its range (`low`, `high`, `allow_inf`).

    The kind follows from the annotation: a `float` is traced and swept without compiling, while an `int`
    or a `bool` is static.
    """
    declared = {"meaning": meaning, "optional": default is None, **limits} | ({"kind": kind} if kind else {})
    return dataclasses.field(default=default, metadata={"jaxsim": declared})


def describe(model: type, field: dataclasses.Field[Any]) -> Parameter:
    """Read a dataclass field. One that a subclass gives a new default keeps its meaning and its range."""
    declared = {"optional": field.default is None}
    for base in reversed(model.__mro__):
        if (own := vars(base).get("__dataclass_fields__", {}).get(field.name)) is not None:
            declared |= own.metadata.get("jaxsim", {})
    owner = next(base for base in model.__mro__ if field.name in inspect.get_annotations(base))
    kind = _kind(_members(field.type, owner), field.default)
    return Parameter(**{"kind": kind, **declared})  # type: ignore[arg-type]


def _members(annotation: Any, owner: type) -> set[Any]:
    """The types that an annotation allows, however it is spelled."""
    if isinstance(annotation, str | typing.ForwardRef):
        text = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        # Names may be imported for a type checker alone, so the usual ones are supplied.
        known = {
            **vars(typing),
            "jax": jax,
            "jnp": jax.numpy,
            "np": np,
            "Array": jax.Array,
            "ArrayLike": ArrayLike,
        }
        try:
            return _members(
                eval(text, known | getattr(sys.modules.get(owner.__module__), "__dict__", {})), owner
            )
        except NameError:
            return set()
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        return {member for argument in arguments for member in _members(argument, owner)}
    if origin in (typing.Annotated, typing.Final):
        return _members(arguments[0], owner)
    return {origin or annotation} - {type(None)}


def _kind(members: set[Any], default: Any) -> Kind:
    """By the annotation or, where that says nothing of it, by the default."""
    classes = {member for member in members if isinstance(member, type) and member not in (Any, object)}
    arrays = {member for member in classes if issubclass(member, jax.Array | np.ndarray)}
    numeric = {member for member in classes if issubclass(member, numbers.Number | np.bool_)}
    if classes == {bool} or classes == {int}:
        return "flag" if bool in classes else "count"
    if classes - arrays - numeric and not isinstance(default, jax.Array):
        return "setting"
    if any(issubclass(member, float | np.floating) or member is numbers.Real for member in classes):
        return "data" if arrays and np.ndim(default) else "number"
    if arrays or isinstance(default, jax.Array):
        return "setting" if isinstance(default, tuple) else "data"
    return "number" if isinstance(default, float) else "setting"


def is_traced(*values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))
