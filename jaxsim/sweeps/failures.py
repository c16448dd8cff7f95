"""Finding the runs with a NaN or an infinity where none belongs."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Check(NamedTuple):
    result: str
    nan_ok: bool
    first_round: int | None  # if a run may end before the result's last round


def failed_runs(checks: tuple[Check, ...], outputs: Mapping[str, Any], xp: Any) -> Any:
    """bool[rows, lanes], or False if nothing is checked. `xp` is NumPy or `jax.numpy`."""
    failed = False
    for name, nan_ok, first_round in checks:
        values = outputs[name]
        wrong = xp.isinf(values) if nan_ok else ~xp.isfinite(values)
        if first_round is not None:
            rounds = xp.arange(first_round, first_round + values.shape[2], dtype=xp.int32)[None, None]
            wrong = wrong.reshape(*values.shape[:3], -1).any(-1) & (
                rounds <= outputs["rounds_run"][..., None]
            )
        failed = failed | wrong.reshape(*values.shape[:2], -1).any(-1)
    return failed
