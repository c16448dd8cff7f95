from pathlib import Path
from typing import Annotated

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.errors import unknown


def export(
    source: Annotated[Path, typer.Argument(metavar="SWEEP", help="A store or a saved sweep.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .nc or .csv file.")],
    result: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Keep only these results.")] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Write each point's mean, sd, error and runs, not the runs.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a saved sweep as netCDF or CSV, for R and other tools."""
    runs = jaxsim.load(source)
    for name in (kept := options.names(result)):
        if name not in runs.data_vars:
            raise unknown("result", name, map(str, runs.data_vars))
    runs = runs[kept] if kept else runs
    jaxsim.save(jaxsim.summarise(runs) if summary else runs, out, overwrite=overwrite)
    print(f"Saved to {out}")
