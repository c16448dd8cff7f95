"""Checks of arguments that every layer takes."""

import numbers
from typing import Any

from jaxsim.errors import InputError


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}; got {value!r}")
    return int(value)


def check_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**32 - 1)
