"""Refusing some of the values that a model was given as arrays, so that a sweep can leave out just those."""

from typing import Any

import numpy as np

from jaxsim.errors import InputError


class RefusedValues(InputError):
    """`where` is True for each refused element of the model's arrays, or None if that is not known."""

    where: Any = None


def refuse_where(where: Any, message: str) -> None:
    """In a model's `__post_init__`: raise an `InputError` if the condition holds for any element."""
    if np.any(where):
        error = RefusedValues(message)
        error.where = where
        raise error
