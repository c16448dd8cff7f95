from pathlib import Path
from typing import Annotated

import typer

import jaxsim
from jaxsim.cli import options, values


def replay(
    source: Annotated[Path, typer.Argument(metavar="SWEEP", help="A store or a .nc file.")],
    at: Annotated[
        list[str] | None, typer.Option(metavar="DIMENSION=LABEL", help="Which run, as in replication=3.")
    ] = None,
    record: options.Record = None,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="A .nc or .csv file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run one run of a saved sweep again, with more recorded."""
    options.find_models_here()
    runs, labels = jaxsim.load(source), values.labels(at)
    for dim, text in values.assignments("--at", at).items():
        if dim in runs.coords and runs[dim].dtype.kind in "UO":
            labels[dim] = text  # a graph may be labelled 0.10
    run = jaxsim.replay(runs, labels, record=options.names(record))
    print("The replay agrees with the saved run.")
    for name, result in run.items():
        if not result.dims:
            print(f"  {name}: {result.item():.6g}")
    if out:
        jaxsim.save(run.expand_dims("replication"), out, overwrite=overwrite)
        print(f"Saved to {out}")
