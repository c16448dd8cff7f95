from pathlib import Path
from typing import Annotated

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.cli.commands.plot import Selection, load_selected


def explore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved sweep or summary.")],
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="By default NAME.html, beside the file.")
    ] = None,
    select: Selection = None,
    result: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Keep only these results.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a page for browsing a sweep, which works offline."""
    runs = load_selected(file, select)
    file = file.expanduser().absolute()
    out = out or file.with_suffix(".html")
    jaxsim.plot.explore(runs, out, results=options.names(result), title=file.name, overwrite=overwrite)
    print(f"Open {out}")
