"""How a model names the results of a run."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

from jaxsim.errors import unknown

When = Literal["end", "last_round", "every_round", "every_state", "against_first", "first_true"]
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Result:
    dims: tuple[str, ...]
    when: When
    default: bool
    nan_ok: bool

    @property
    def per_round(self) -> bool:
        return self.when in ("every_round", "every_state", "against_first")

    @property
    def all_dims(self) -> tuple[str, ...]:
        return ("round", *self.dims) if self.per_round else self.dims


def result(
    *dims: str, when: When = "end", default: bool = True, nan_ok: bool = False
) -> Callable[[Method], Method]:
    """Mark a model's method as a result that sweeps compute on the device, under the method's name.

    Args:
        dims: a name for each axis of the array that the method returns.
        when: what the method is called with.
            `"end"`: the final state. `"last_round"`: the states before and after the last round.
            `"every_round"`: each round's new state and info, which adds the dimension `round`, from 1.
            `"every_state"`: the first state and each later one, which adds `round`, from 0.
            `"against_first"`: the first round's info and each round's, which adds `round`, from 1.
            `"first_true"`: each round's new state and info. The method returns a condition, and the result
            is the first round in which it holds, or NaN if there is none.
        default: False leaves the result out unless `record` names it.
        nan_ok: True if NaN is an ordinary value here, and so no sign of a failed run.
    """
    if when not in get_args(When):
        raise unknown("moment", when, get_args(When))

    def mark(method: Method) -> Method:
        method.jaxsim_result = Result(dims, when, default, nan_ok or when == "first_true")  # type: ignore[attr-defined]
        return method

    return mark
