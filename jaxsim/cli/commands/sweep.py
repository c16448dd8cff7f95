import re
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError, unknown

SAMPLERS = {"lhs": "latin_hypercube", "sobol": "sobol"}


def sweep(
    model: options.ModelName,
    grid: Annotated[
        str | None, typer.Option(metavar="paper", help="Sweep the dictator paper's grid.")
    ] = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=VALUES", help="Add an axis: a list, 1,10,inf, or start:stop:step."),
    ] = None,
    points: Annotated[Path | None, typer.Option(metavar="FILE", help="Sweep the rows of a table.")] = None,
    sample: Annotated[
        str | None, typer.Option(metavar="lhs:N|sobol:N", help="Sweep N sampled points within --bounds.")
    ] = None,
    bounds: options.Bounds = None,
    network: options.NetworkFile = None,
    replications: Annotated[int, typer.Option(metavar="N", help="Runs at each point.")] = 1,
    seed: options.Seed = 0,
    record: options.Record = None,
    shared_draws: Annotated[
        bool, typer.Option(help="Give all points the same random numbers, to compare them in pairs.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .nc or .csv file, or a .zarr store, which resumes.")
    ] = None,
    overwrite: options.Overwrite = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Fill part I of N of a store, from 0.")
    ] = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = "utf-8-sig",
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet that holds --points.")] = None,
) -> None:
    """Run a model over a grid, a table or a sample of parameters."""
    started = time.perf_counter()
    if sum(map(bool, (grid or vary, points, sample or bounds))) > 1:
        raise InputError(
            "choose one design: a grid (--grid, --vary), a table (--points) or a sample (--sample)"
        )
    over: Any
    if points:
        from jaxsim.cli.inputs import read_points

        over = read_points(points, options.model_class(model), encoding=encoding, sheet=sheet)
    else:
        over = _sample(sample, bounds, seed) if sample or bounds else _axes(model, grid, vary)
    varied = {name: over[name][0] for name in over}
    built = options.build_model(model, preset, settings, varied, network, encoding)
    if bounds:
        from jaxsim.sweeps.design import Design
        from jaxsim.sweeps.samples import corners

        Design.of(built, corners(values.all_bounds(bounds)))  # a small sample may miss an end that is refused
    runs = jaxsim.sweep(
        built,
        over,
        replications=replications,
        seed=seed,
        record=options.names(record),
        shared_draws=shared_draws,
        out=out,
        overwrite=overwrite,
        shard=None if shard is None else _shard(shard),
        scheduler=scheduler,
        progress=True,
    )
    if shard and out:
        print(f"Shard {shard} is done, on {runs.attrs['device']}. In {out}, {jaxsim.status(out)}")
        return
    from jaxsim.cli.summary import summary

    print(*summary(runs, time.perf_counter() - started), sep="\n")
    print(f"Saved to {out}" if out else "Not saved: --out names a file.")


def _axes(model: str, grid: str | None, vary: list[str] | None) -> dict[str, Any]:
    axes = {name: values.axis(name, text) for name, text in values.assignments("--vary", vary).items()}
    if grid is None:
        return axes
    if grid != "paper":
        raise unknown("grid", grid, ["paper"])
    if not issubclass(options.model_class(model), jaxsim.Dictator):
        raise InputError(f"--grid paper is a grid of the dictator model, not of {model}")
    if both := [name for name in axes if name in jaxsim.PAPER_GRID]:
        raise InputError(f"--grid paper already varies {both[0]}")
    return {**jaxsim.PAPER_GRID, **axes}


def _sample(sample: str | None, bounds: list[str] | None, seed: int) -> Any:
    if not (parts := re.fullmatch(r"(lhs|sobol):(\d+)", sample or "")) or not bounds:
        raise InputError(
            "a sample needs --sample lhs:N or sobol:N, and --bounds FIELD=LOW:HIGH for each field"
        )
    return getattr(jaxsim, SAMPLERS[parts[1]])(values.all_bounds(bounds), int(parts[2]), seed=seed)


def _shard(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise InputError(f"--shard takes I/N, such as 0/8; got {text!r}")
    return int(parts[1]), int(parts[2])
