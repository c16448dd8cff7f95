import time
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError, unknown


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
    replications: Annotated[int, typer.Option(metavar="N", help="Runs at each point.")] = 1,
    seed: options.Seed = 0,
    record: options.Record = None,
    shared_draws: Annotated[bool, typer.Option(help="Give all points the same random numbers.")] = True,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="Save to a .nc or .csv file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a model over a grid of parameters."""
    started = time.perf_counter()
    over = _axes(model, grid, vary)
    runs = jaxsim.sweep(
        options.build_model(model, preset, settings, {name: axis[0] for name, axis in over.items()}),
        over,
        replications=replications,
        seed=seed,
        record=options.names(record),
        shared_draws=shared_draws,
        out=out,
        overwrite=overwrite,
        progress=True,
    )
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
