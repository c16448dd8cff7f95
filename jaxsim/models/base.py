"""The protocol that a model follows, and its registration as a pytree."""

import dataclasses
import functools
import inspect
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import jax
import numpy as np
from jax import Array

from jaxsim.errors import InputError, unknown
from jaxsim.models.parameters import Parameter, describe
from jaxsim.models.results import Result

MAX_ROUNDS = 1_000_000
_EXACT = 2**24  # a sweep hands traced whole numbers over as float32


class _Leaf:
    """Stands among the static fields for one that is a leaf."""


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """Base of every model: a frozen dataclass whose numbers are the leaves of a pytree.

    A subclass has a field `rounds`, the methods `init` and `step`, and methods marked with `result`. Whole
    numbers are static, unless the class names them, as in `class Mine(Model, traced=["agents"])`, and so
    promises to use them as int32 arrays and never as shapes. Its subclasses have to promise that again.
    """

    if TYPE_CHECKING:

        @property
        def rounds(self) -> int:
            """The field that every model has."""

        @property
        def max_rounds(self) -> int | None:
            """A field, if runs are to go on past `rounds` until `converged` holds."""

    else:
        max_rounds = None

    _traced_counts: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, traced: Iterable[str] = ()) -> None:
        jax.tree_util.register_pytree_with_keys(cls, cls._flatten, cls._unflatten)
        cls._traced_counts = (traced,) if isinstance(traced, str) else tuple(traced)
        for name in ("__eq__", "__hash__"):  # or `dataclass` writes its own, which arrays would break
            setattr(cls, name, getattr(cls, name) or getattr(Model, name))
        inherited = {name for base in cls.__bases__ if issubclass(base, Model) for name in base.parameters()}
        if bare := sorted(inherited & vars(cls).keys() - inspect.get_annotations(cls).keys()):
            raise InputError(
                f"{cls.__name__} sets {bare[0]} without an annotation, which would leave its default as it "
                f"was; write it as in `{bare[0]}: {type(vars(cls)[bare[0]]).__name__} = …`"
            )

    def __new__(cls, *_: Any, **fields: Any) -> Self:
        cls.parameters()
        cls.require_fields(fields)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, parameter in self.parameters().items():
            object.__setattr__(self, name, parameter.checked(name, getattr(self, name)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and type(self) is type(other) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def _values(self) -> tuple[Any, ...]:
        leaves, structure = jax.tree.flatten(self)
        return structure, *((np.shape(leaf), *np.ravel(leaf).tolist()) for leaf in leaves)

    def init(self, key: Array) -> Any:
        """Return the first state, a pytree of arrays."""
        raise NotImplementedError(f"{type(self).__name__} needs a method init(key)")

    def step(self, state: Any, key: Array) -> tuple[Any, Any]:
        """Play one round. Return the next state, and whatever else the round showed."""
        raise NotImplementedError(f"{type(self).__name__} needs a method step(state, key)")

    def converged(self, before: Any, after: Any) -> Array:
        """With `max_rounds`: whether a run may stop, from the states before and after its last round."""
        raise NotImplementedError(f"{type(self).__name__} needs a result named converged")

    def labels(self) -> dict[str, Sequence[Any]]:
        """Label the dimensions of results, from static fields. Others are numbered from 0."""
        return {}

    @classmethod
    @functools.cache
    def parameters(cls) -> dict[str, Parameter]:
        """Describe each field, by name."""
        if "__dataclass_fields__" not in vars(cls):  # left undecorated, it would have its parent's fields
            dataclasses.dataclass(frozen=True)(cls)
        parameters = {field.name: describe(cls, field) for field in dataclasses.fields(cls)}
        for name in cls._traced_counts:
            if name not in parameters or parameters[name].kind != "count" or name in ("rounds", "max_rounds"):
                raise InputError(f"{cls.__name__} cannot trace {name}: name whole numbers that set no shape")
            low, high = max(parameters[name].low, -_EXACT), min(parameters[name].high, _EXACT)
            parameters[name] = dataclasses.replace(parameters[name], traceable=True, low=low, high=high)
        for field in dataclasses.fields(cls):
            owner = next(b for b in cls.__mro__ if field.name in {*vars(b), *inspect.get_annotations(b)})
            if (
                owner is not Model
                and vars(owner).get("__dataclass_fields__", {}).get(field.name) is not field
            ):
                raise InputError(
                    f"{cls.__name__} would lose {owner.__name__}'s default of {field.name}; repeat it there"
                )
        return parameters

    @classmethod
    @functools.cache
    def results(cls) -> dict[str, Result]:
        """Describe each result, by name, base classes first. A plain override keeps its description."""
        members = [member for base in reversed(cls.__mro__) for member in vars(base).items()]
        return {name: method.jaxsim_result for name, method in members if hasattr(method, "jaxsim_result")}

    @classmethod
    def changed_rules(cls, base: type["Model"]) -> set[str]:
        """The names of `base`'s methods, other than its results, that this subclass has replaced."""
        methods = [name for name in dir(base) if callable(getattr(base, name))]
        rules = {name for name in methods if not name.startswith("__")} - {*base.results(), "labels"}
        return {n for n in rules if inspect.getattr_static(cls, n) is not inspect.getattr_static(base, n)}

    @classmethod
    def require_fields(cls, names: Iterable[str]) -> None:
        for name in names:
            if name not in cls.parameters():
                raise unknown(f"{cls.__name__} field", name, cls.parameters())

    def _flatten(self) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        leaves, static = [], []
        for name, parameter in self.parameters().items():
            value = getattr(self, name)
            if parameter.static and not (parameter.traceable and not isinstance(value, int | None)):
                static.append(value)
            else:
                static.append(_Leaf)
                # Weights are kept as a tuple, so that models compare and hash, but are one leaf.
                is_vector = parameter.kind == "weights" and isinstance(value, tuple)
                leaves.append((jax.tree_util.GetAttrKey(name), np.array(value) if is_vector else value))
        return leaves, tuple(static)

    @classmethod
    def _unflatten(cls, static: tuple[Any, ...], leaves: Iterable[Any]) -> Self:
        # No checks here: JAX also unflattens gradients, shapes and axis numbers into a model.
        model = object.__new__(cls)
        leaves = iter(leaves)
        for name, value in zip(cls.parameters(), static, strict=True):
            object.__setattr__(model, name, next(leaves) if value is _Leaf else value)
        return model
