from pathlib import Path
from typing import Annotated

import typer

import jaxsim
from jaxsim.cli import options, values
from jaxsim.errors import InputError
from jaxsim.paths import check_new_file


def sensitivity(
    model: options.ModelName,
    bounds: options.Bounds,
    output: Annotated[str, typer.Option(metavar="RESULT", help="The result to explain.")],
    at: Annotated[
        list[str] | None, typer.Option(metavar="DIMENSION=LABEL", help="One value of it, as in round=14.")
    ] = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    network: options.NetworkFile = None,
    network_header: options.NetworkHeader = None,
    drop_weights: options.DropWeights = False,
    samples: Annotated[int, typer.Option(metavar="N", help="Base points: a power of 2, from 256.")] = 2048,
    replications: Annotated[int, typer.Option(metavar="N", help="Runs at each point, at least 2.")] = 2,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Save the indices, and a .png plot beside them.")
    ] = None,
    overwrite: options.Overwrite = False,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = "utf-8-sig",
) -> None:
    """Estimate the first-order and total Sobol indices of a result."""
    if out:
        if out.suffix.lower() != ".csv":
            raise InputError(f"{out} must end in .csv")
        for path in (out, out.with_suffix(".png")):
            check_new_file(path, overwrite)
    limits = values.all_bounds(bounds)
    lows = {name: low for name, (low, _) in limits.items()}
    built = options.build_model(
        model,
        preset,
        settings,
        lows,
        network,
        encoding=encoding,
        header=network_header,
        drop_weights=drop_weights,
    )
    indices = jaxsim.sensitivity(
        built,
        limits,
        output,
        at=values.labels(at),
        samples=samples,
        replications=replications,
        seed=seed,
        scheduler=scheduler,
        progress=True,
    )
    table = indices.to_dataframe().reset_index()
    options.print_network(built)
    print(f"Sobol indices of {indices.attrs['output']}, with 95% intervals, from {indices.runs:,} runs")
    print(table.to_string(index=False, float_format="{:z.3f}".format))
    print(
        f"Noise, which the indices leave out, is {indices.noise_share:.1%} of the variance of a single run."
    )
    if out:
        from jaxsim.plot.sobol_indices import sobol_indices
        from jaxsim.plot.style import save
        from jaxsim.tables import write_table

        write_table(table, out, overwrite=overwrite)
        save(sobol_indices(indices), out.with_suffix(".png"), overwrite=overwrite)
        print(f"Saved to {out} and {out.with_suffix('.png')}")
