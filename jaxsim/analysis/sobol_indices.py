"""Sobol indices of a noisy model's mean result.

The estimators are Saltelli's (2010) and Jansen's (1999), with each product taken between two different
replications. Their noise is independent, so it drops out. `scipy.stats.sobol_indices` multiplies a run by
itself, and so would credit noise to every input's total index.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from jaxsim.checks import whole_number
from jaxsim.errors import InputError, unknown
from jaxsim.memory import require_memory
from jaxsim.models.base import Model
from jaxsim.sweeps.api import all_runs, machines_at
from jaxsim.sweeps.plan import Plan
from jaxsim.sweeps.progress import progress_bar
from jaxsim.sweeps.samples import MAX_SAMPLES, Bounds, corners, scaled, unit_sobol

BATCHES = 16  # independent in their points and their draws; the intervals come from their spread
CONFIDENCE = 0.95
_RUNS_AT_ONCE = 2**21  # batches are run together up to here, which fills a card


def sensitivity(
    model: Model,
    bounds: Bounds,
    output: str,
    *,
    at: Mapping[str, Any] | None = None,
    samples: int = 2048,
    replications: int = 2,
    seed: int = 0,
    scheduler: Any = None,
    progress: bool | None = None,
) -> xr.Dataset:
    """Share out the variance of a result's mean among fields that are uniform within their bounds.

    Args:
        model: gives the value of every other field.
        bounds: (low, high) for each input, or a `range` for one of whole numbers.
        output: the name of a result, default or not. No other is computed.
        at: a label for each further dimension of that result, such as `{"round": 14}`.
        samples: base points, a power of 2. The cost is samples × (inputs + 2) × replications runs.
        replications: runs at each point, at least 2.

    Returns:
        `first_order` and `total` over `input`, each with the `_low` and `_high` end of a 95% interval. The
        attribute `noise_share` is the part of a single run's variance that is due to chance.
    """
    whole_number("samples", samples, 256, MAX_SAMPLES)
    if samples & (samples - 1):
        raise InputError(f"samples must be a power of 2, such as {1 << samples.bit_length()}; got {samples}")
    whole_number("replications", replications, 2, 10**6)
    at = dict(at or {})
    _check_inputs_and_output(model, bounds, output, at, seed)

    inputs, size = len(bounds), samples // BATCHES
    runs, family = samples * (inputs + 2) * replications, size * (inputs + 2)
    seeds = np.random.SeedSequence(seed).generate_state(BATCHES).tolist()
    together = max(1, _RUNS_AT_ONCE // (family * replications))
    batches = []
    with machines_at(scheduler) as machines, progress_bar(runs, progress) as advance:
        for first in range(0, BATCHES, together):
            unit_points = np.vstack([_batch(inputs, size, own) for own in seeds[first : first + together]])
            plan = Plan.checked(
                model, scaled(unit_points, bounds), replications, seed, (), True, only=[output]
            )
            # A batch's points share their draws, and no others do.
            plan = dataclasses.replace(plan, family=family, first_point=first * family)
            require_memory(
                plan.runs * plan.bytes_per_run, f"{output} of {plan.runs:,} runs", "use fewer samples"
            )
            values = all_runs(plan, machines, advance)[output].sel(at).to_numpy()
            if not np.isfinite(values).all():
                raise InputError(f"{output} is not finite everywhere within the bounds, so it has no indices")
            batches.append(values.astype(float).reshape(-1, inputs + 2, size, replications))

    label = ", ".join([output, *(f"{name} {value}" for name, value in at.items())])
    variables, noise_share = _estimates(np.concatenate(batches), label)
    attributes = {"output": label, "noise_share": noise_share, "runs": runs, "seed": seed}
    return xr.Dataset(
        {name: ("input", v) for name, v in variables.items()}, {"input": list(bounds)}, attributes
    )


def _batch(inputs: int, size: int, seed: int) -> np.ndarray:
    """Points in the unit cube: a, b, and then a with each input in turn from b."""
    a, b = np.hsplit(unit_sobol(2 * inputs, size, seed), 2)
    return np.vstack([a, b, *np.where(np.eye(inputs, dtype=bool)[:, None], b, a)])


def _check_inputs_and_output(
    model: Model, bounds: Bounds, output: str, at: dict[str, Any], seed: int
) -> None:
    table = corners(bounds)
    for name, parameter in getattr(model, "parameters", dict)().items():
        if name in bounds and parameter.kind in ("count", "flag") and not isinstance(bounds[name], range):
            raise InputError(
                f"{name} does not vary continuously; set it, or in Python give a range as its bounds"
            )
    plan = Plan.checked(model, table, seed=seed, only=[output])
    dims, labels = plan.variables[output].dims, plan.labels({})
    for name in at:
        if name not in dims:
            raise unknown(f"dimension of {output}", name, dims or ["none"])
    for dim in dims:
        if at.get(dim) not in labels.indexes[dim]:
            first, last = labels[dim].to_numpy()[[0, -1]]
            raise InputError(
                f"{output} needs one {dim}, from {first} to {last}: say which (--at {dim}={last})"
            )


def _across(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean over points of the product of two different replications. Axes: […, point, replication]."""
    count = first.shape[-1]
    return (first.sum(-1) * second.sum(-1) - (first * second).sum(-1)).mean(-1) / (count * (count - 1))


def _estimates(values: np.ndarray, label: str) -> tuple[dict[str, np.ndarray], float]:
    """`values` has the axes [batch, a or b or a mixture, point, replication]."""
    noise = values.var(-1, ddof=1).mean()
    # A batch's points share their draws, so this also removes the part of the noise that is common to them.
    centred = values - values[:, :2].mean((1, 2), keepdims=True)
    base, a, b, mixed = centred[:, :2], centred[:, :1], centred[:, 1:2], centred[:, 2:]
    variance = _across(base, base).mean(1, keepdims=True)
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, BATCHES - 1)
    if variance.mean() <= quantile * stats.sem(variance.ravel()):
        raise InputError(
            f"the mean {label} varies too little within the bounds to tell from noise; "
            "widen them, or use more samples or replications"
        )
    estimates: dict[str, np.ndarray] = {}
    for name, part in {
        "first_order": _across(b, mixed - a),
        "total": _across(a - mixed, a - mixed) / 2,
    }.items():
        index = part.mean(0) / variance.mean()
        margin = quantile * stats.sem(part - index * variance) / variance.mean()  # the delta method
        estimates |= {name: index, f"{name}_low": index - margin, f"{name}_high": index + margin}
    return estimates, float(noise / (noise + variance.mean()))
