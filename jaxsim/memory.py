"""Refusing work that would not fit in memory, before it starts."""

import psutil

from jaxsim.errors import InputError


def free_bytes() -> int:
    return psutil.virtual_memory().available


def require_memory(needed: int, what: str, advice: str) -> None:
    if needed > 0.9 * (free := free_bytes()):
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free; {advice}"
        )
