"""From a user's sweep to exactly the dimensions that a figure shows. No other axis is averaged away."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.analysis.herding import MEASURES
from jaxsim.analysis.selection import across, is_summarised, marks, result_of, select
from jaxsim.analysis.statistics import Estimate, estimate
from jaxsim.errors import InputError, unknown
from jaxsim.memory import require_memory
from jaxsim.plot.labels import counted, plain, setting, texts

INTERVAL = ", with its 95% interval"
_FEWEST_FILLED = 0.25  # of the grid that a table's points span; below this, they are a scatter and not a grid


def result_values(runs: xr.Dataset, name: str) -> xr.DataArray:
    """A stored result, or a measure that follows from `counts`."""
    if name in MEASURES and name not in runs and "counts" in runs:
        if is_summarised(runs) and name != "polarisation":
            raise InputError(
                f"the mean {name} does not follow from a summary of counts; record it (--record)"
            )
        return linear_in_counts(MEASURES[name], runs).rename(name)
    values = result_of(runs, name)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} is not numeric, so it cannot be drawn")
    return values


def linear_in_counts(measure: Callable[[xr.Dataset], xr.DataArray], runs: xr.Dataset) -> xr.DataArray:
    """A measure of each run. Of a summary, only the mean of a linear one follows, and not its spread."""
    counts = result_of(runs, "counts")
    if not is_summarised(runs):
        return measure(runs)
    mean = measure(select(counts, {"statistic": "mean"}).to_dataset())
    if "statistic" not in counts.dims:
        return mean
    mean = mean.drop_vars("statistic")
    return Estimate(mean, mean * np.nan, estimate(counts).runs.min("level")).as_summary()


def inner_dims(runs: xr.Dataset, design: Sequence[str]) -> dict[str, list[str]]:
    """Each result that can be drawn, with those of its own dimensions that have several values."""
    inner = {
        str(name): [
            str(dim) for dim in values.dims if dim not in (*design, across(runs)) and runs.sizes[dim] > 1
        ]
        for name, values in runs.items()
        if across(runs) in values.dims and values.dtype.kind in "biuf"
    }
    if "level" in inner.get("counts", ()):
        inner.setdefault("polarisation", [dim for dim in inner["counts"] if dim != "level"])
    return inner


def arranged(
    values: xr.DataArray, shown: Sequence[str | None] = (), inner: Sequence[str] = ()
) -> xr.DataArray:
    """Return floats over the axes `shown`, then `replication` or `statistic`, then the dimensions `inner`.

    Axes are sorted, and a table's columns become axes, with NaN where it has no point. The attribute
    `caption` says what was selected, and what else a reader should know.
    """
    axes = [name for name in shown if name is not None]
    wanted = [*axes, across(values), *inner]
    if len(set(wanted)) < len(wanted):
        raise InputError(
            f"the axes of a figure must differ, and cannot be {across(values)}; got {', '.join(axes)}"
        )
    for name in [*axes, *inner]:
        if name not in values.coords and name not in values.dims:
            raise unknown(f"axis of {values.name}", name, map(str, {*values.dims, *values.coords}))
    for name in wanted:
        if name not in values.dims and (name not in values.coords or not values[name].dims):
            values = values.expand_dims(name)
    values = _without_other_axes(values, {dim for name in wanted for dim in values[name].dims})

    require_memory(40 * values.size, f"drawing {values.name}", "select less of it, or summarise it first")
    values, notes = _without_unknown(values.compute().astype(float))
    others = {
        name: np.unique(labels)
        for name, labels in values.coords.items()
        if name not in (*values.dims, *wanted, "point") and "replication" not in labels.dims
    }
    fixed = [setting(name, *texts(labels)) for name, labels in others.items() if len(labels) == 1]
    varying = [name for name, labels in others.items() if len(labels) > 1]
    if varying:
        notes.append(f"also varying: {', '.join(map(plain, varying))}")

    values = _as_grid(values.drop_vars(others), [name for name in axes if name not in values.dims], varying)
    numeric = [name for name in wanted if values[name].dtype.kind in "biuf" and name in values.coords]
    values = (values.sortby(numeric) if numeric else values).transpose(*wanted)
    values.attrs = {"caption": "; ".join(filter(None, [", ".join(fixed), *notes]))}
    return values


def _without_unknown(values: xr.DataArray) -> tuple[xr.DataArray, list[str]]:
    """Put NaN at skipped points and for infinities, and say in words what is missing."""
    valid, precise = (marks(values).get(name, xr.DataArray(True)) for name in ("valid", "precise"))
    finite = values.copy(data=np.isfinite(values.to_numpy()))
    shown = select(finite, {"statistic": "mean"}) if across(values) == "statistic" else finite
    counts = [
        (~valid, "skipped point", ""),
        (valid & ~precise, "point", " short of the precision asked for"),
        (~shown & valid, "NaN or infinite value", " left out"),
    ]
    notes = [counted(int(where.sum()), noun) + rest for where, noun, rest in counts if where.any()]
    return values.where(finite & valid).drop_vars(marks(values)), notes


def _without_other_axes(values: xr.DataArray, used: set[Hashable]) -> xr.DataArray:
    others = [dim for dim in values.dims if dim not in used]
    if several := [str(dim) for dim in others if values.sizes[dim] > 1]:
        example = ", ".join(f"{dim}={values[dim].to_numpy().tolist()[-1]!r}" for dim in several)
        raise InputError(
            f"{values.name} also varies over {' and '.join(several)}; "
            f"select first, as in runs.sel({example.replace('=inf', '=np.inf')})"
        )
    return values.squeeze(others)


def _as_grid(values: xr.DataArray, columns: list[str], varying: list[Hashable]) -> xr.DataArray:
    if not columns:
        return values
    dim = str(values[columns[0]].dims[0])
    if any(values[name].dims != (dim,) for name in columns):
        raise InputError(f"{' and '.join(columns)} are not columns of one table of points")
    table = values.coords.to_dataset()[columns].reset_coords().to_dataframe()[columns]
    if table.duplicated().any():
        advice = f"select one value of {' and '.join(map(str, varying))}" if varying else "drop the repeats"
        raise InputError(f"several points have the same {' and '.join(columns)}; {advice}, or use plot.dots")
    if len(table) < _FEWEST_FILLED * math.prod(table.nunique()):
        raise InputError(f"the points do not form a grid over {' and '.join(columns)}; use plot.dots")
    if len(columns) == 1:
        return values.swap_dims({dim: columns[0]}).drop_vars(dim, errors="ignore")
    index: Any = {dim: columns}
    return values.drop_vars(dim, errors="ignore").set_index(index).unstack(dim)


def caption(values: xr.DataArray, *notes: str) -> str:
    """The caption of arranged values, with more notes."""
    return "; ".join(filter(None, [values.attrs["caption"], *notes]))


def mean_note(values: xr.DataArray, errors: str = "") -> str:
    """Say that a figure shows a mean across replications, where it does, and of how many."""
    if across(values) == "statistic":
        _, sd, runs = estimate(values)
        errors = errors if sd.notnull().any() else errors and "; the summary gives no interval for it"
    else:
        runs = values.count("replication")
    most, fewest = int(runs.max()), int(runs.where(runs > 0, runs.max()).min())
    return f"mean of {f'{fewest:,} to ' * (fewest < most)}{most:,} runs{errors}" if most > 1 else ""
