import re
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError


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
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Sweep the rows of a table, crossed with any axes.")
    ] = None,
    sample: Annotated[
        str | None, typer.Option(metavar="lhs:N|sobol:N", help="Sweep N sampled points within --bounds.")
    ] = None,
    bounds: options.Bounds = None,
    network: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Who can hear whom: an edge list, GML, GraphML or Pajek. Several make an axis.",
        ),
    ] = None,
    network_header: options.NetworkHeader = None,
    drop_weights: options.DropWeights = False,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Leave out the points that the model refuses.")
    ] = False,
    replications: Annotated[int, typer.Option(metavar="N", help="Runs at each point.")] = 1,
    seed: options.Seed = 0,
    record: options.Record = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="RESULT", help="Compute these results and no others.")
    ] = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Keep each point's mean, sd, error and runs, not the runs.")
    ] = False,
    precision: Annotated[
        list[str] | None,
        typer.Option(metavar="RESULT=ERROR", help="With --summary, stop each point at this standard error."),
    ] = None,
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
    if points and (sample or bounds):
        raise InputError("choose one table of points: a file (--points) or a sample (--sample)")
    from jaxsim.cli import designs, inputs
    from jaxsim.sweeps.design import Design
    from jaxsim.sweeps.samples import corners

    kind, paths, fixed = options.model_class(model), network or [], values.assignments("--set", settings)
    if paths and "network" in fixed:
        raise InputError("give the network once, with --network")
    over, limits = designs.axes(model, kind, grid, vary), designs.sample_bounds(kind, bounds)
    columns = dict(over)
    if points or sample or bounds:
        over["point"] = (
            inputs.read_points(points, kind, encoding=encoding, sheet=sheet)
            if points
            else designs.sample(sample, limits, seed)
        )
        columns |= {name: column.to_numpy() for name, column in over["point"].items()}
    reading: dict[str, Any] = {"encoding": encoding, "header": network_header, "drop_weights": drop_weights}
    first = paths[0] if paths else None
    built = designs.at_some_point(
        lambda varied: options.build_model(model, preset, settings, varied, first, **reading), kind, columns
    )
    if limits:
        Design.of(built, corners(limits), skip_invalid)  # a small sample may miss an end that is refused
    if len(paths) > 1:
        over["network"] = designs.graphs(paths, built, "agents" in fixed, **reading)
    targets = {
        name: values.value(name, text) for name, text in values.assignments("--precision", precision).items()
    }
    runs = jaxsim.sweep(
        built,
        over,
        replications=replications,
        seed=seed,
        record=options.names(record),
        only=None if only is None else options.names(only),
        summary=summary,
        precision=targets or None,
        skip_invalid=skip_invalid,
        shared_draws=shared_draws,
        out=out,
        overwrite=overwrite,
        shard=None if shard is None else _shard(shard),
        scheduler=scheduler,
        progress=True,
    )
    for label, graph in over.get("network", {}).items():
        print(f"Network {label}: {graph.agents:,} nodes, {graph.edges:,} edges.")
    if "network" not in over:
        options.print_network(built)
    if shard and out:
        print(f"Shard {shard} is done, on {runs.attrs['device']}. In {out}, {jaxsim.status(out)}")
        return
    from jaxsim.cli.summary import summary as describe

    print(*describe(runs, time.perf_counter() - started), sep="\n")
    print(f"Saved to {out}" if out else "Not saved: --out names a file.")


def _shard(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise InputError(f"--shard takes I/N, such as 0/8; got {text!r}")
    return int(parts[1]), int(parts[2])
