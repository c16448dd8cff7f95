"""Values as typed on the command line: numbers, fractions, lists and ranges."""

import contextlib
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from jaxsim.errors import InputError

MAX_RANGE = 10_000_000
_WORDS = {"true": True, "false": False, "none": None}


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, str]:
    """Split each NAME=TEXT."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE; got {text!r}")
        if name in found:
            raise InputError(f"{option} names {name} twice")
        found[name] = value
    return found


def value(name: str, text: str) -> Any:
    """A number, a fraction such as 1/3, inf, true, false or none."""
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    try:
        return float(Fraction(word) if "/" in word else word)
    except (ValueError, ArithmeticError):
        raise InputError(f"{name} needs a number; got {text!r}") from None


def axis(name: str, text: str) -> list[Any]:
    """A comma-separated list of values and of ranges start:stop:step, with the stop included."""
    if not text:
        raise InputError(f"axis {name} is empty")
    parts = (_range(name, part) if ":" in part else [value(name, part)] for part in text.split(","))
    return [item for part in parts for item in part]


def bounds(name: str, text: str) -> tuple[float, float]:
    """LOW:HIGH."""
    if text.count(":") != 1:
        raise InputError(f"the bounds of {name} must be LOW:HIGH; got {text!r}")
    low, high = text.split(":")
    return value(name, low), value(name, high)


def whole_range(name: str, text: str) -> range:
    """LOW:HIGH or LOW:HIGH:STEP, with both ends included."""
    numbers = [value(name, part) for part in text.split(":")]
    if len(numbers) in (2, 3) and all(n is not None and abs(n) < 2**53 and n % 1 == 0 for n in numbers):
        low, high, step, *_ = *map(int, numbers), 1
        if 0 < step <= high - low:
            return range(low, high + 1, step)
    raise InputError(f"the bounds of {name} must be whole numbers, LOW:HIGH or LOW:HIGH:STEP; got {text!r}")


def all_bounds(texts: Iterable[str] | None) -> dict[str, tuple[float, float]]:
    return {name: bounds(name, text) for name, text in assignments("--bounds", texts).items()}


def labels(texts: Iterable[str] | None) -> dict[str, Any]:
    """Each DIMENSION=LABEL. A label is a number where it reads as one."""
    found: dict[str, Any] = assignments("--at", texts)
    for name, text in found.items():
        with contextlib.suppress(InputError):
            number = value(name, text)
            found[name] = int(number) if isinstance(number, float) and number.is_integer() else number
    return found


def _range(name: str, text: str) -> list[float]:
    parts = text.split(":")
    numbers = [value(name, part) for part in parts]
    if len(parts) != 3 or not all(isinstance(number, float) and math.isfinite(number) for number in numbers):
        raise InputError(f"a range for {name} must be three finite numbers, start:stop:step; got {text!r}")
    # In exact fractions, 0.2:0.3:0.025 ends on the very float that 0.3 is.
    start, stop, step = (Fraction(p if "/" in p else repr(n)) for p, n in zip(parts, numbers, strict=True))
    if step == 0:
        raise InputError(f"the range {text} for {name} has a step of zero")
    steps = (stop - start) / step
    if steps < 0:
        raise InputError(f"the range {text} for {name} has a step of the wrong sign")
    if 0 < steps < 1:
        raise InputError(f"the range {text} for {name} passes its stop at once; a range is start:stop:step")
    if steps >= MAX_RANGE:
        raise InputError(f"the range {text} for {name} has more than {MAX_RANGE:,} values")
    unit = math.lcm(start.denominator, step.denominator)
    first, stride = int(start * unit), int(step * unit)
    return [(first + index * stride) / unit for index in range(math.floor(steps) + 1)]
