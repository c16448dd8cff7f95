"""One offline page for browsing a sweep. Its numbers are computed here; its script only looks them up."""

import base64
import importlib.util
import json
import math
import string
from collections.abc import Iterable, Mapping
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jaxsim.analysis.herding import MEASURES
from jaxsim.analysis.selection import design_dims, is_summarised, marks, varied
from jaxsim.analysis.statistics import estimate
from jaxsim.errors import InputError, unknown
from jaxsim.memory import require_memory
from jaxsim.paths import PathLike, check_new_file, replacing
from jaxsim.plot import style
from jaxsim.plot.figure_data import arranged, inner_dims, result_values
from jaxsim.plot.labels import short_forms

MOST_BYTES = 100e6
INSTALL = "install the extra explore, or pip install plotly"
_BINS = 20
_TEXT_PER_BYTE = 4 / 3  # in base64


def can_explore() -> bool:
    return importlib.util.find_spec("plotly") is not None


def explore(
    runs: xr.Dataset,
    out: PathLike,
    *,
    results: Iterable[str] = (),
    title: str = "Sweep",
    overwrite: bool = False,
) -> None:
    """Write a page on which one picks a result and two axes, and clicks a point to look inside it.

    Args:
        runs: a sweep of any model, or its summary.
        out: an `.html` file. It needs no other file and no network.
        results: those to show. By default all that are not given for each agent.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} must end in .html")
    check_new_file(path, overwrite)
    if not can_explore():
        raise InputError(f"a page needs Plotly; {INSTALL}")
    from plotly.offline import get_plotlyjs

    data = json.dumps(
        _contents(runs, [results] if isinstance(results, str) else list(results)), allow_nan=False
    )
    template, script = (
        resources.files(__package__).joinpath(f"browsing.{ending}").read_text("utf-8")
        for ending in ("html", "js")
    )
    page = string.Template(template).substitute(
        title=escape(title),
        data=data.replace("<", r"\u003c"),  # so that no label can close the script element
        plotly=get_plotlyjs(),
        script=script,
    )
    with replacing(path, overwrite) as draft:
        draft.write_text(page, "utf-8")


def _contents(runs: xr.Dataset, wanted: list[str]) -> dict[str, Any]:
    if not isinstance(runs, xr.Dataset):
        raise InputError(f"runs must be a dataset, as from jaxsim.sweep; got {type(runs).__name__}")
    fields, is_grid = varied(runs)
    design = list(fields) if is_grid else [dim for dim in design_dims(runs) if runs.sizes[dim] > 1]
    inner = _chosen(runs, wanted)
    _check_size(runs, inner)
    axes: dict[str, Any] = {}
    results = []
    for name, dims in inner.items():
        values = arranged(result_values(runs, name), design, dims)
        axes |= {dim: _axis(values[dim]) for dim in (*design, *dims) if dim not in axes}
        results.append(_result(name, values, dims))
    if not is_grid:  # the columns of a table that fills no grid
        for name in (name for name in fields if name not in axes):
            axes[name] = _axis(runs[name].sortby(runs[name].dims[0]))
    return {
        "design": design,
        "axes": list(axes.values()),
        "results": results,
        "about": _about(runs, inner, axes),
        "colours": {"line": style.BLUE, "none": style.NO_VALUE},
        **{name: _marks(runs, name, design) for name in marks(runs)},
    }


def _chosen(runs: xr.Dataset, wanted: list[str]) -> dict[str, list[str]]:
    """The results for the page, those with the fewest dimensions of their own first."""
    inner = inner_dims(runs, design_dims(runs))
    if "level" in inner.get("counts", ()) and "round" in runs.dims and not is_summarised(runs):
        inner |= {name: inner["polarisation"] for name in MEASURES if name not in inner}
    for name in wanted:
        if name not in inner:
            raise unknown("result", name, inner)
    names = wanted or sorted(
        (name for name in inner if "agent" not in inner[name]), key=lambda n: len(inner[n])
    )
    if not names:
        raise InputError(
            f"the sweep has only results for each agent; name one of {', '.join(inner)} (--result)"
        )
    return {name: inner[name] for name in names}


def _check_size(runs: xr.Dataset, inner: Mapping[str, list[str]]) -> None:
    points = math.prod(runs.sizes[dim] for dim in design_dims(runs))
    sizes = {}
    for name, dims in inner.items():
        histogram = 4 * _BINS + 16 if _has_histogram(runs, dims) else 0
        sizes[name] = _TEXT_PER_BYTE * points * (16 * math.prod(runs.sizes[dim] for dim in dims) + histogram)
    if (total := sum(sizes.values())) > MOST_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"a page of {points:,} points would take {total / 1e6:,.0f} MB, and the limit is "
            f"{MOST_BYTES / 1e6:,.0f} MB; keep one value of an axis or one round (--select), or fewer "
            f"results (--result): {largest} takes {sizes[largest] / 1e6:,.0f} MB"
        )
    largest_read = max(runs[name if name in runs else "counts"].size for name in inner)
    require_memory(40 * largest_read, "reading these runs", "summarise them first (jaxsim export --summary)")


def _has_histogram(runs: xr.Dataset | xr.DataArray, dims: list[str]) -> bool:
    return runs.sizes.get("replication", 0) > 1 and dims in ([], ["round"])


def _axis(labels: xr.DataArray) -> dict[str, Any]:
    """An axis or a table's column. Its `places` are its values if they are numbers, and else their ranks."""
    values = labels.to_numpy()
    is_numeric = values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
    places = values if is_numeric else np.arange(len(values))
    if not is_numeric and labels.name not in labels.dims:
        places = np.unique(values, return_inverse=True)[1]
    return {
        "name": labels.name,
        "dim": labels.dims[0],
        "labels": short_forms(values),
        "places": places.tolist(),
        "numeric": is_numeric,
    }


def _result(name: str, values: xr.DataArray, dims: list[str]) -> dict[str, Any]:
    summary = estimate(values)
    known = summary.mean.to_numpy()[summary.mean.notnull()]
    result: dict[str, Any] = {
        "name": name,
        "inner": dims,
        "range": [known.min(), known.max()] if known.size else None,
        "mean": _packed(summary.mean, "f8"),
        "error": _packed(summary.error, "f4"),
        "runs": _packed(summary.runs, "u4"),
    }
    if _has_histogram(values, dims):
        ends, counts = _histograms(values.isel(round=-1) if dims else values)
        result |= {"bins": _BINS, "ends": _packed(ends, "f8"), "counts": _packed(counts, "u4")}
    return result


def _histograms(values: xr.DataArray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, its lowest and highest run, and how many runs lie in each equal step between them."""
    runs = values.to_numpy().reshape(-1, values.sizes["replication"])
    ends = np.stack([np.fmin.reduce(runs, 1), np.fmax.reduce(runs, 1)], 1)
    point, run = np.nonzero(np.isfinite(runs))
    low, span = ends[point, 0], np.diff(ends)[point, 0]
    step = np.minimum(_BINS * (runs[point, run] - low) / np.where(span, span, 1), _BINS - 1).astype(int)
    return ends, np.bincount(point * _BINS + step, minlength=len(runs) * _BINS)


def _marks(runs: xr.Dataset, mark: str, design: list[str]) -> dict[str, str]:
    points = xr.broadcast(runs[mark], *(runs[dim] for dim in design_dims(runs)))[0]
    return _packed(arranged(points.drop_vars(marks(points)), design), "u1")


def _packed(values: Any, kind: str) -> dict[str, str]:
    return {
        "kind": kind,
        "base64": base64.b64encode(np.asarray(values).astype(f"<{kind}").tobytes()).decode(),
    }


def _about(runs: xr.Dataset, shown: Mapping[str, Any], axes: Mapping[str, Any]) -> str:
    made = [f"{name}: {runs.attrs[name]}" for name in ("model", "seed") if name in runs.attrs]
    others = {
        str(name): np.unique(runs[name]) for name in runs.coords if name not in (*marks(runs), "replication")
    }
    fixed = [f"{name} = {short_forms(values)[0]}" for name, values in others.items() if len(values) == 1]
    notes = ["; ".join([*made, *fixed]), "Each value is a mean ± its standard error across replications"]
    if varying := [
        name for name, values in others.items() if len(values) > 1 and name not in (*axes, *runs.dims)
    ]:
        notes.append(f"Also varying: {', '.join(varying)}")
    if runs.attrs.get("shared_draws"):
        notes.append("The points share their draws, so their errors do not give the error of a difference")
    if left_out := [str(name) for name in runs if name not in shown]:
        notes.append(f"Not shown: {', '.join(left_out)}")
    return ". ".join(filter(None, notes)) + "."
